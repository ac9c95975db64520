"""What is reported of the trait's means: changes, the groups' differences, and covariates' effects."""

from functools import cached_property

import numpy as np
from scipy.special import chdtrc, fdtrc

from itemsplit.marginal.design import Design
from itemsplit.marginal.identification import Term
from itemsplit.marginal.uncertainty import Uncertainty
from itemsplit.model.estimates import Estimate, Gradient, GroupTest
from itemsplit.model.parameters import Kind, Parameter

OF_ENTRANTS = Kind.DIFFERENCE, Kind.ADJUSTED, Kind.ENTRANT_MEAN, Kind.ENTRANT_CHANGE
STEP = 1e-7  # of a finite difference

Reported = dict[Parameter, Estimate]


class Contrasts:
    def __init__(self, design: Design, uncertainty: Uncertainty) -> None:
        self.design, self.trait, self.known = design, design.trait, design.identification
        self.uncertainty, self.x = uncertainty, uncertainty.solution.point.x.tolist()
        self.later = range(1, self.trait.waves)
        self._vectors: dict[Parameter, np.ndarray] = {}  # the differences' gradients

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
        origin = [] if self.known.is_absolute else [Term(-1, 0, 0)]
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
        gradient = [(self.trait.means[term.group][term.wave], float(term.sign)) for term in terms]
        if not self.known.has_contrast(terms):
            return {parameter: Estimate()}
        value, groups = sum([weight * self.x[p] for p, weight in gradient]), {term.group for term in terms}
        if parameter.kind in OF_ENTRANTS:
            terms = (
                terms[:1] if parameter.kind is Kind.ENTRANT_MEAN else terms
            )  # the origin is the population's
            value, self._vectors[parameter] = self._difference(terms, parameter.kind is Kind.ADJUSTED)
            gradient = _sparse(self._vectors[parameter])
        return {parameter: self.uncertainty.estimate(parameter, value, gradient, groups)}

    def _difference(self, terms: list[Term], adjusted: bool) -> tuple[float, np.ndarray]:
        """Randomised groups differ at first by chance alone. The `adjusted` one lacks what that predicts."""
        (value, gradient), inverse = self._of_entrants(terms), self.uncertainty.solution.inverse
        first = [[Term(1, g, 0), Term(-1, 0, 0)] for g in range(1, len(self.trait.means))]
        gaps = [self._of_entrants(own) for own in first if adjusted and self.known.has_contrast(own)]
        if inverse is None or not gaps:
            return value, gradient
        sizes, vectors = map(np.array, zip(*gaps, strict=True))
        slopes = np.linalg.lstsq(vectors @ inverse @ vectors.T, vectors @ inverse @ gradient, rcond=None)[0]
        return float(value - slopes @ sizes), gradient - slopes @ vectors

    def _of_entrants(self, terms: list[Term]) -> tuple[float, np.ndarray]:
        """A contrast of the means of the persons who are in the data, and its gradient.

        After an entry cut-off those are not the population's, in which groups could only be compared by far
        extrapolation.
        """
        x = self.uncertainty.solution.point.x
        gradient = self._vector([(self.trait.means[g][t], sign) for sign, g, t in terms])
        value = float(gradient @ x)
        for sign, g, t in terms if self.design.screening else ():
            (ahead, by_x), own = (
                self._head_starts[g],
                range(self.trait.all_sds.start, self.trait.all_angles.stop),
            )
            kept = self._carried(x, g, t)
            value, gradient = value + sign * kept * ahead, gradient + sign * kept * by_x
            for p in own:
                gradient[p] += (
                    sign * ahead * (self._carried(x + STEP * (np.arange(x.size) == p), g, t) - kept) / STEP
                )
        return value, gradient

    def _carried(self, x: np.ndarray, group: int, wave: int) -> float:
        """The regression of a wave's trait on the first's."""
        covariance = self.trait.covariance(x, group)
        return float(covariance[0, wave] / covariance[0, 0])

    @cached_property
    def _head_starts(self) -> list[tuple[float, np.ndarray]]:
        design, x = self.design, self.uncertainty.solution.point.x
        groups = range(len(self.trait.means))
        found = [design.screening.head_start(design.expanded(x), g) for g in groups if design.screening]
        return [(ahead, design.causes.pulled_back(x, own) if design.causes else own) for ahead, own in found]

    def _vector(self, gradient: Gradient) -> np.ndarray:
        positions, weights = zip(*gradient, strict=True)
        return np.bincount(positions, weights, len(self.x))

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
            vectors = np.array([self._vectors[p] for p in own])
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
        return self.uncertainty.p_value(value, _sparse(self._vectors[difference]), groups)

    def _tail(self, statistic: float, df: int) -> float:
        """With clusters, the statistic is Hotelling's."""
        if (clusters := self.uncertainty.df()) is None:
            return float(chdtrc(df, statistic))
        left = max(clusters - df + 1, 1)
        return float(fdtrc(df, left, statistic * left / (clusters * df)))


def _sparse(vector: np.ndarray) -> list[tuple[int, float]]:
    return [(p, weight) for p, weight in enumerate(vector.tolist()) if weight]


def holm(p: np.ndarray) -> np.ndarray:
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def _change(group: int, wave: int, sign: int = 1) -> list[Term]:
    return [Term(sign, group, wave), Term(-sign, group, 0)]
