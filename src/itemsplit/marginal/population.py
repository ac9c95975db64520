"""From the trait's parameters to the means, changes, SDs and correlations that are reported."""

import math
from collections.abc import Collection
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from itemsplit.marginal.design import Design
from itemsplit.marginal.identification import Term
from itemsplit.marginal.maximise import Solution
from itemsplit.marginal.profile import profile_limit
from itemsplit.model.correlations import SINGULAR
from itemsplit.model.estimates import Z95, Estimate, Gradient, delta_method, standard_error
from itemsplit.model.parameters import Kind, Parameter

UNDETERMINED = 5.0  # a mean, a log SD or a correlation with a standard error above this is not known at all
WIDEST = 50  # the half-width of a log SD's interval is cut here, so that its ends stay finite


class Linking(NamedTuple):
    """Where items disagree about a change, other items would have given another one."""

    excess: (
        np.ndarray
    )  # the covariance that this adds to the trait's parameters. Noise can make it indefinite
    df: int  # of that estimate

    def variance(self, gradient: Gradient) -> float:
        return standard_error(gradient, self.excess) ** 2

    def widened(self, value: Estimate, gradient: Gradient) -> Estimate:
        """With the degrees of freedom of Satterthwaite (1946), since the items are few."""
        if value.estimate is None or not value.se or not (added := self.variance(gradient)):
            return value
        variance = value.se**2 + added
        reach = float(stdtrit(self.df * (variance / added) ** 2, 0.975)) * math.sqrt(variance)
        return Estimate(value.estimate, math.sqrt(variance), value.estimate - reach, value.estimate + reach)


class Population:
    """`estimates` is in the order of printing. In the `undetermined` ones, the likelihood is flat."""

    def __init__(
        self,
        design: Design,
        solution: Solution,
        runaways: Collection[int],
        covariance: np.ndarray | None,
        linking: Linking | None = None,
    ) -> None:
        self.linking = linking
        self.design, self.trait, self.known = design, design.trait, design.identification
        self.solution, self.runaways, self.covariance = solution, runaways, covariance
        self.x = solution.point.x.tolist()
        self.estimates: dict[Parameter, Estimate] = {}
        self.undetermined: list[Parameter] = []

        for t in range(1, self.trait.waves):
            self._add_contrast(Parameter(Kind.MEAN, wave=t), _change(0, t))
        self._add_sds()
        self._add_correlations()
        for g, group in enumerate(self.trait.groups):
            self._add_group(g, group)

    def _add_sds(self) -> None:
        for t, p in enumerate(self.trait.sds):
            parameter, sd, found = Parameter(Kind.SD, wave=t), self.x[p], Estimate()
            if self.known.has_unit(t):
                found = self._estimate(parameter, sd, [(p, 1.0)], unit=max(sd, 1))
            if found.se:  # an SD's interval is symmetric on the log scale
                factor = math.exp(min(Z95 * found.se / sd, WIDEST))
                found = Estimate(sd, found.se, sd / factor, sd * factor)
            self.estimates[parameter] = found

    def _add_correlations(self) -> None:
        correlation, angles = self.trait.correlation, self.solution.point.x[self.trait.angles]
        unknown, matrix = correlation.unknown(self.known.apart), correlation.matrix(angles)
        jacobian = None if self.solution.inverse is None else correlation.jacobian(angles)
        for s, t in combinations(range(self.trait.waves), 2):
            parameter, rho = Parameter(Kind.CORRELATION, wave=t, earlier=s), float(matrix[s, t])
            if (s, t) in unknown:
                found = Estimate()
            elif abs(rho) > 1 - SINGULAR:
                found = self._at_bound(math.copysign(1.0, rho), s, t)
            else:
                derivatives = [] if jacobian is None else jacobian[:, s, t].tolist()
                found = self._estimate(parameter, rho, list(enumerate(derivatives, self.trait.angles.start)))
                if se := found.se:
                    found = Estimate(rho, se, max(rho - Z95 * se, -1.0), min(rho + Z95 * se, 1.0))
            self.estimates[parameter] = found

    def _at_bound(self, bound: float, s: int, t: int) -> Estimate:
        if self.covariance is None:  # no interval was asked for
            return Estimate(bound)
        limit = profile_limit(self.design, self.solution.point, (s, t))
        return Estimate(bound, None, min(limit, bound), max(limit, bound))

    def _add_group(self, g: int, group: str) -> None:
        later = range(1, self.trait.waves)
        for t in range(self.trait.waves):
            self._add_contrast(Parameter(Kind.MEAN, wave=t, group=group), [Term(1, g, t), Term(-1, 0, 0)])
        for t in later:
            self._add_contrast(Parameter(Kind.CHANGE, wave=t, group=group), _change(g, t))
        if g > 0:
            for t in later:
                terms = _change(g, t) + _change(0, t, sign=-1)
                self._add_contrast(Parameter(Kind.DIFFERENCE, wave=t, group=group), terms)

    def _add_contrast(self, parameter: Parameter, terms: list[Term]) -> None:
        found = Estimate()
        if self.known.has_contrast(terms):
            gradient = [(self.trait.means[term.group][term.wave], float(term.sign)) for term in terms]
            found = self._estimate(parameter, sum([sign * self.x[p] for p, sign in gradient]), gradient)
            found = self.linking.widened(found, gradient) if self.linking else found
        self.estimates[parameter] = found

    def _estimate(self, parameter: Parameter, value: float, gradient: Gradient, unit: float = 1) -> Estimate:
        if any(p in self.runaways for p, _ in gradient):
            return Estimate()
        # The information shows what the data leave open, even if no standard error is wanted.
        if standard_error(gradient, self.solution.inverse) > UNDETERMINED * unit:
            self.undetermined.append(parameter)
            return Estimate()
        return delta_method(value, gradient, self.covariance)


def _change(group: int, wave: int, sign: int = 1) -> list[Term]:
    return [Term(sign, group, wave), Term(-sign, group, 0)]
