"""What is reported of the trait's means: changes, the groups' differences, and covariates' effects."""

import numpy as np
from scipy.special import chdtrc, fdtrc

from itemsplit.marginal.design import Design
from itemsplit.marginal.entrants import head_starts
from itemsplit.marginal.identification import Term
from itemsplit.marginal.uncertainty import Uncertainty
from itemsplit.model.estimates import Estimate, GroupTest, holm
from itemsplit.model.parameters import Kind, Parameter

Reported = dict[Parameter, Estimate]


class Contrasts:
    def __init__(self, design: Design, uncertainty: Uncertainty) -> None:
        self.design, self.trait, self.known = design, design.trait, design.identification
        self.uncertainty, self.x = uncertainty, uncertainty.solution.point.x.tolist()
        self.later = range(1, self.trait.waves)
        self._gradients: dict[Parameter, np.ndarray] = {}
        point, groups, screening = uncertainty.solution.point, range(len(self.trait.means)), design.screening
        # Groups that were all screened are compared among those who passed. Their populations are less sure.
        self._of_entrants = [Kind.ENTRANT_MEAN, Kind.ENTRANT_CHANGE]
        if design.model.entry and not design.model.entry.groups:
            self._of_entrants += Kind.DIFFERENCE, Kind.ADJUSTED
        self._head_starts = [head_starts(design, screening, point.x, g) for g in groups] if screening else []

    def of_population(self) -> Reported:
        """The reference group's means. Unless items are known the first is 0, and the others are changes."""
        if self.known.is_absolute:
            return self._means(0, None) | self._changes(0, None, Kind.CHANGE) | self._entrants(0, None)
        return self._changes(0, None, Kind.MEAN) | self._entrants(0, None)

    def of_group(self, g: int) -> Reported:
        name = self.trait.groups[g]
        found = self._means(g, name) | self._changes(g, name, Kind.CHANGE) | self._entrants(g, name)
        for kind in (Kind.DIFFERENCE, Kind.ADJUSTED) if g else ():
            for t in self.later:
                found |= self._contrast(
                    Parameter(kind, wave=t, group=name), _change(g, t) + _change(0, t, -1)
                )
        return found

    def _entrants(self, g: int, name: str | None) -> Reported:
        if not self.design.screening:
            return {}
        return self._means(g, name, Kind.ENTRANT_MEAN) | self._changes(g, name, Kind.ENTRANT_CHANGE)

    def _means(self, g: int, name: str | None, kind: Kind = Kind.MEAN) -> Reported:
        origin = [] if self.known.is_absolute or kind is Kind.ENTRANT_MEAN else [Term(-1, 0, 0)]
        found: Reported = {}
        for t in range(self.trait.waves):
            found |= self._contrast(Parameter(kind, wave=t, group=name), [Term(1, g, t), *origin])
        return found

    def _changes(self, g: int, name: str | None, kind: Kind) -> Reported:
        found: Reported = {}
        for t in self.later:
            found |= self._contrast(Parameter(kind, wave=t, group=name), _change(g, t))
        return found

    def _contrast(self, parameter: Parameter, terms: list[Term]) -> Reported:
        origin = [Term(-1, 0, 0)] * (parameter.kind is Kind.ENTRANT_MEAN)  # the population's, which is 0
        if not self.known.has_contrast(terms + origin):
            return {parameter: Estimate()}
        value, gradient = self._sum(terms, parameter.kind in self._of_entrants)
        if parameter.kind is Kind.ADJUSTED:
            value, gradient = self._adjusted(value, gradient)
        self._gradients[parameter], groups = gradient, {term.group for term in terms}
        return {parameter: self.uncertainty.estimate(parameter, value, _sparse(gradient), groups)}

    def _sum(self, terms: list[Term], of_entrants: bool) -> tuple[float, np.ndarray]:
        """And its gradient."""
        value, gradient = 0.0, np.zeros(len(self.x))
        for sign, g, t in terms:
            value += sign * self.x[self.trait.means[g][t]]
            gradient[self.trait.means[g][t]] += sign
            if of_entrants and self._head_starts:
                ahead, by_x = self._head_starts[g]
                value, gradient = value + sign * ahead.item(t), gradient + sign * by_x[t]
        return value, gradient

    def _adjusted(self, value: float, gradient: np.ndarray) -> tuple[float, np.ndarray]:
        """Randomised groups differ at first by chance alone. This takes out what that chance predicts."""
        first = [[Term(1, g, 0), Term(-1, 0, 0)] for g in range(1, len(self.trait.means))]
        gaps = [
            self._sum(terms, Kind.ADJUSTED in self._of_entrants)
            for terms in first
            if self.known.has_contrast(terms)
        ]
        if (inverse := self.uncertainty.solution.inverse) is None or not gaps:
            return value, gradient
        sizes, vectors = map(np.array, zip(*gaps, strict=True))
        slopes = np.linalg.lstsq(vectors @ inverse @ vectors.T, vectors @ inverse @ gradient, rcond=None)[0]
        return float(value - slopes @ sizes), gradient - slopes @ vectors

    def of_covariates(self) -> Reported:
        """Per unit of the covariate as the file has it."""
        found = {}
        for j, (name, by_wave) in enumerate(zip(self.trait.covariates, self.trait.coefficients, strict=True)):
            per_unit = 1 / self.design.sample.predictors.scales[j]
            for t in range(self.trait.waves):
                parameter = Parameter(Kind.CHANGE if t else Kind.LEVEL, wave=t or None, covariate=name)
                gradient = [(by_wave[t], per_unit), *([(by_wave[0], -per_unit)] if t else [])]
                value = sum([weight * self.x[p] for p, weight in gradient])
                found[parameter] = Estimate()
                if self.known.has_unit(t):
                    found[parameter] = self.uncertainty.estimate(parameter, value, gradient, unit=per_unit)
        return found

    def group_tests(self, reported: Reported) -> list[GroupTest]:
        covariance, tests = self.uncertainty.covariance, []
        for kind, t in ((kind, t) for kind in (Kind.DIFFERENCE, Kind.ADJUSTED) for t in self.later):
            own = {p: value for p, value in reported.items() if (p.kind, p.wave) == (kind, t) and value.se}
            if covariance is None or not own:
                continue
            vectors = np.array([self._gradients[p] for p in own])
            estimates, ses = np.array([value[:2] for value in own.values()]).T
            variance = vectors @ covariance @ vectors.T
            np.fill_diagonal(variance, ses**2)  # with any linking error
            statistic = float(estimates @ np.linalg.pinv(variance) @ estimates)
            p_holm = holm(
                np.array([self._p_value(p, value) for p, value in zip(own, estimates, strict=True)])
            )
            by_group = {str(p.group): value for p, value in zip(own, p_holm.tolist(), strict=True)}
            name = str(Parameter(kind, wave=t))
            tests.append(GroupTest(name, statistic, len(own), self._tail(statistic, len(own)), by_group))
        return tests

    def _p_value(self, difference: Parameter, value: float) -> float:
        groups = 0, self.trait.groups.index(str(difference.group))
        return self.uncertainty.p_value(value, _sparse(self._gradients[difference]), groups)

    def _tail(self, statistic: float, df: int) -> float:
        """With clusters, the statistic is Hotelling's."""
        if (clusters := self.uncertainty.df()) is None:
            return float(chdtrc(df, statistic))
        left = max(clusters - df + 1, 1)
        return float(fdtrc(df, left, statistic * left / (clusters * df)))


def _sparse(vector: np.ndarray) -> list[tuple[int, float]]:
    return [(p, vector.item(p)) for p in np.flatnonzero(vector).tolist()]


def _change(group: int, wave: int, sign: int = 1) -> list[Term]:
    return [Term(sign, group, wave), Term(-sign, group, 0)]
