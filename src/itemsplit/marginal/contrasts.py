"""What is reported of the trait's means: changes, the groups' differences in them, and covariates' effects."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from itemsplit.marginal.design import Design
from itemsplit.marginal.identification import Term
from itemsplit.marginal.uncertainty import Uncertainty
from itemsplit.model.estimates import Estimate, Gradient
from itemsplit.model.parameters import Kind, Parameter

Reported = dict[Parameter, Estimate]


class GroupTest(NamedTuple):
    """Whether the groups differ at all in their change to one wave, by Wald's test."""

    estimand: str  # such as difference2 or adjusted_difference2
    statistic: float
    df: int
    p: float
    p_holm: dict[str, float]  # of each group's difference from the reference group, adjusted for their number


class Contrasts:
    def __init__(self, design: Design, uncertainty: Uncertainty) -> None:
        self.design, self.trait, self.known = design, design.trait, design.identification
        self.uncertainty, self.x = uncertainty, uncertainty.solution.point.x.tolist()
        self.later = range(1, self.trait.waves)
        self._gradients: dict[Parameter, Gradient] = {}

    def of_population(self) -> Reported:
        """The reference group's means. Unless items are known the first is 0, and the others are changes."""
        if self.known.is_absolute:
            return self._means(0, None) | self._changes(0, None, Kind.CHANGE)
        return self._changes(0, None, Kind.MEAN)

    def of_group(self, g: int) -> Reported:
        name = self.trait.groups[g]
        found = self._means(g, name) | self._changes(g, name, Kind.CHANGE)
        for kind in (Kind.DIFFERENCE, Kind.ADJUSTED) if g else ():
            for t in self.later:
                found |= self._contrast(Parameter(kind, wave=t, group=name), _change(g, t) + _change(0, t, -1))
        return found

    def _means(self, g: int, name: str | None) -> Reported:
        origin, found = [] if self.known.is_absolute else [Term(-1, 0, 0)], {}
        for t in range(self.trait.waves):
            found |= self._contrast(Parameter(Kind.MEAN, wave=t, group=name), [Term(1, g, t), *origin])
        return found

    def _changes(self, g: int, name: str | None, kind: Kind) -> Reported:
        found: Reported = {}
        for t in self.later:
            found |= self._contrast(Parameter(kind, wave=t, group=name), _change(g, t))
        return found

    def _contrast(self, parameter: Parameter, terms: list[Term]) -> Reported:
        gradient = [(self.trait.means[term.group][term.wave], float(term.sign)) for term in terms]
        if not self.known.has_contrast(terms):
            return {parameter: Estimate()}
        if parameter.kind is Kind.ADJUSTED:
            gradient += self._adjustment(gradient)
        self._gradients[parameter] = gradient
        value, groups = sum([weight * self.x[p] for p, weight in gradient]), {term.group for term in terms}
        return {parameter: self.uncertainty.estimate(parameter, value, gradient, groups)}

    def _adjustment(self, gradient: Gradient) -> list[tuple[int, float]]:
        """Randomised groups differ at first by chance alone. This takes out what that chance predicts."""
        means, inverse = self.trait.means, self.uncertainty.solution.inverse
        others = [g for g in range(1, len(means)) if self.known.has_contrast([Term(1, g, 0), Term(-1, 0, 0)])]
        if inverse is None or not others:
            return []
        gaps = np.array([self._vector([(means[g][0], 1), (means[0][0], -1)]) for g in others])
        slopes = np.linalg.lstsq(gaps @ inverse @ gaps.T, gaps @ inverse @ self._vector(gradient), rcond=None)[0]
        return [(p, -weight) for p, weight in enumerate((slopes @ gaps).tolist()) if weight]

    def _vector(self, gradient: Gradient) -> np.ndarray:
        return np.bincount(*zip(*gradient, strict=True), minlength=len(self.x))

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
            vectors = np.array([self._vector(self._gradients[p]) for p in own])
            estimates, ses = np.array([value[:2] for value in own.values()]).T
            variance = vectors @ covariance @ vectors.T
            np.fill_diagonal(variance, ses**2)  # with any linking error
            statistic = float(estimates @ np.linalg.pinv(variance) @ estimates)
            p_holm = holm(np.array([self._tail(z**2, 1) for z in estimates / ses]))
            by_group = {str(p.group): value for p, value in zip(own, p_holm.tolist(), strict=True)}
            name = str(Parameter(kind, wave=t))
            tests.append(GroupTest(name, statistic, len(own), self._tail(statistic, len(own)), by_group))
        return tests

    def _tail(self, statistic: float, df: int) -> float:
        """With clusters, the statistic is Hotelling's."""
        if (clusters := self.uncertainty.df()) is None:
            return float(chdtrc(df, statistic))
        left = max(clusters - df + 1, 1)
        return float(fdtrc(df, left, statistic * left / (clusters * df)))


def holm(p: np.ndarray) -> np.ndarray:
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def _change(group: int, wave: int, sign: int = 1) -> list[Term]:
    return [Term(sign, group, wave), Term(-sign, group, 0)]
