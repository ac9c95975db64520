"""From the trait's parameters to all that is reported of it. `contrasts.py` has what concerns its means."""

import math
from itertools import combinations

import numpy as np

from itemsplit.marginal.contrasts import Contrasts, Reported
from itemsplit.marginal.design import Design
from itemsplit.marginal.profile import profile_limit
from itemsplit.marginal.uncertainty import Uncertainty
from itemsplit.model.correlations import SINGULAR
from itemsplit.model.estimates import Estimate
from itemsplit.model.parameters import Kind, Parameter

WIDEST = 50  # the half-width of a log SD's interval is cut here, so that its ends stay finite
RELIABILITY = 0.8  # a typical one. Fisher's z is of the correlation as that would attenuate it


class Population:
    """`estimates` is in the order of printing."""

    def __init__(self, design: Design, uncertainty: Uncertainty) -> None:
        self.design, self.trait, self.known = design, design.trait, design.identification
        self.uncertainty, self.point = uncertainty, uncertainty.solution.point
        contrasts, spreads = Contrasts(design, uncertainty), list(map(self._spread, self.trait.covariances))
        self.estimates = contrasts.of_population() | {
            p._replace(group=None): v for p, v in spreads[0].items()
        }
        for g in range(len(self.trait.groups)):
            self.estimates |= contrasts.of_group(g) | ({} if self.trait.shared else spreads[g])
        self.estimates |= contrasts.of_covariates()
        self.group_tests = contrasts.group_tests(self.estimates) if len(self.trait.groups) > 1 else []

    def _spread(self, g: int) -> Reported:
        name, groups = (None, None) if self.trait.shared else (self.trait.groups[g], [g])
        return self._sds(g, name, groups) | self._correlations(g, name, groups)

    def _sds(self, g: int, name: str | None, groups: list[int] | None) -> Reported:
        found = {}
        for t, p in enumerate(self.trait.sds[g]):
            parameter, sd, value = Parameter(Kind.SD, wave=t, group=name), self.point.x.item(p), Estimate()
            if self.known.has_unit(t) and (self.trait.shared or self.known.is_seen(g, t)):
                value = self.uncertainty.estimate(parameter, sd, [(p, 1.0)], groups, unit=max(sd, 1))
            if value.upper is not None:  # an SD's interval is symmetric on the log scale
                factor = math.exp(min(value.upper / sd - 1, WIDEST))
                value = Estimate(sd, value.se, sd / factor, sd * factor)
            found[parameter] = value
        return found

    def _correlations(self, g: int, name: str | None, groups: list[int] | None) -> Reported:
        correlation, own, found = self.trait.correlation, self.trait.angles[g], {}
        unknown, matrix = correlation.unknown(self.known.apart[g]), correlation.matrix(self.point.x[own])
        jacobian = (
            None if self.uncertainty.solution.inverse is None else correlation.jacobian(self.point.x[own])
        )
        for s, t in combinations(range(self.trait.waves), 2):
            parameter, rho = Parameter(Kind.CORRELATION, wave=t, earlier=s, group=name), float(matrix[s, t])
            if (s, t) in unknown or not self.design.follow_up.suffices(parameter):
                value = Estimate()
            elif abs(rho) > 1 - SINGULAR:
                value = self._at_bound(math.copysign(1.0, rho), g, s, t)
            else:
                derivatives = [] if jacobian is None else jacobian[:, s, t].tolist()
                value = self.uncertainty.estimate(
                    parameter, rho, list(enumerate(derivatives, own.start)), groups
                )
                if value.lower is not None and value.upper is not None:
                    ends = np.array([value.lower, value.upper])
                    if self.design.causes:  # a higher estimate has a smaller SE, which Fisher's z allows for
                        steps = RELIABILITY * (ends - rho) / (1 - (RELIABILITY * rho) ** 2)
                        ends = np.tanh(math.atanh(RELIABILITY * rho) + steps) / RELIABILITY
                    value = Estimate(rho, value.se, *ends.clip(-1, 1).tolist())
            found[parameter] = value
        return found

    def _at_bound(self, bound: float, g: int, s: int, t: int) -> Estimate:
        # With slopes that ran away and fewer persons than parameters, a likelihood ratio is not chi-square.
        is_hopeless = self.uncertainty.runaways and self.design.sample.n_persons < self.design.n_parameters
        if self.uncertainty.covariance is None or is_hopeless:
            return Estimate(bound)
        limit = profile_limit(self.design, self.point, g, (s, t))
        return Estimate(bound, None, min(limit, bound), max(limit, bound))
