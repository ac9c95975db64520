"""The chain, with covariates. They move a person's standardised trait z from mean 0 to a mean d.

    normal(z; d, R)  =  normal(z; 0, R)  exp(l' z)  exp(-l' d / 2),      l = R^-1 d

So the weights stay those of all persons, and each wave's likelihood is *tilted* by exp(l_t z_t). Near a
singular R the tilt grows without limit, and the points of each person take over.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from itemsplit.marginal.engines.chain import ChainEngine, Part
from itemsplit.marginal.engines.grid import Grid
from itemsplit.marginal.engines.points import PointsEngine
from itemsplit.marginal.kernels.information import Curves
from itemsplit.marginal.kernels.layout import Layout
from itemsplit.marginal.likelihood import Check, PersonTerms, Point, Precision, Rule
from itemsplit.marginal.sample import Sample
from itemsplit.model.structure import Structure

LEAST_EIGENVALUE = 0.005
MOST_TILT = 120  # times the grid's reach. The kernels' exp stops at -340
REACH_STEP = 0.5


class _Moved(NamedTuple):
    """Of some persons of one group."""

    means: np.ndarray  # d, by wave and person
    tilt: np.ndarray
    precision: np.ndarray  # the inverse of R
    sds: np.ndarray


class TiltedChain(ChainEngine):
    may_blur = False  # the filter cannot follow a steep tilt

    def __init__(self, structure: Structure, sample: Sample, layout: Layout) -> None:
        super().__init__(structure, sample, layout)
        self.values = (sample.predictors.values[sample.person] * sample.weight[:, None]).T.copy()
        self.coefficients = np.array(self.trait.coefficients)

    def _moves(self, x: np.ndarray, part: Part) -> _Moved:
        sds = x[self.trait.sds[part.group]]
        means = (x[self.coefficients] / sds).T @ self.values[:, part.start : part.stop]
        matrix = self.trait.correlation.matrix(x[self.trait.angles[part.group]])
        precision = np.linalg.inv(matrix + 1e-12 * np.eye(len(sds)))
        return _Moved(means, precision @ means, precision, sds)

    def _layout(self, x: np.ndarray) -> Layout:
        return self.layout._replace(tilt=np.hstack([self._moves(x, part).tilt for part in self.parts]))

    def is_tame(self, point: Point) -> bool:
        steepest = np.abs(point.state.layout.tilt).max() * point.rule.reach
        return steepest < MOST_TILT and self.trait.least_eigenvalue(point.x) > LEAST_EIGENVALUE

    def _of_owners(self, x: np.ndarray, rule: Grid, owners: Collection[int]) -> Point:
        point = super()._of_owners(x, rule, owners)
        tasks = [(g, part) for g in owners for part in self.parts_of[g]]
        for (g, part), posterior in zip(tasks, point.state.means, strict=True):
            (means, tilt, precision, sds), gradient = self._moves(x, part), point.state.gradients[g]
            by_means = precision @ posterior - tilt
            point.loglik -= float((tilt * means).sum()) / 2
            gradient[self.coefficients] += self.values[:, part.start : part.stop] @ by_means.T / sds
            gradient[self.trait.sds[g]] -= (by_means * means).sum(axis=1) / sds
            jacobian = self.trait.correlation.jacobian(x[self.trait.angles[g]])
            gradient[self.trait.angles[g]] -= (jacobian * ((by_means + tilt / 2) @ tilt.T)).sum(axis=(1, 2))
        point.gradient = np.sum(list(point.state.gradients.values()), axis=0)
        return point

    def _needed_grid(self, x: np.ndarray, wave_information: np.ndarray, slot_information: float) -> Grid:
        """The trait's spread is wider than its SD. A person whose covariates lie far out needs more still."""
        grid = super()._needed_grid(x, wave_information, slot_information)
        means = np.hstack([self._moves(x, part).means for part in self.parts])
        spread = np.sqrt(1 + (means**2).mean(axis=1).max())
        return replace(grid, reach=float(max(grid.reach * spread, np.abs(means).max() + grid.reach * 0.7)))

    def finer_rule(self, trial: Point) -> Grid | None:
        needed = self._needed_grid(trial.x, trial.state.wave_information, trial.state.slot_information)
        if needed.reach > trial.rule.reach + REACH_STEP and trial.rule.size < self.max_nodes:
            return trial.rule.meeting(needed)
        return super().finer_rule(trial)

    def _differenced(self, group: int) -> list[int]:
        return self.trait.of_covariance(group)

    def _logliks(
        self, x: np.ndarray, layout: Layout, weights: np.ndarray, part: Part, grid: Grid
    ) -> np.ndarray:
        moved = self._moves(x, part)
        return super()._logliks(x, layout, weights, part, grid) - (moved.tilt * moved.means).sum(axis=0) / 2

    def _expansion(self, point: Point, curves: Curves, part: Part, degree: int) -> np.ndarray:
        """A coefficient's score is its covariate times R^-1 (z - d) / SD."""
        factor = super()._expansion(point, curves, part, degree)
        moved, size = self._moves(point.x, part), point.x.size
        by_mean = (moved.precision @ factor[size:] - (0 if degree else moved.tilt)) / moved.sds[:, None]
        values = np.tile(self.values[:, part.start : part.stop], factor.shape[1] // (part.stop - part.start))
        factor[self.coefficients] = values[:, None] * by_mean
        return factor[:size]

    def information(self, point: Point, precision: Precision = Precision.FULL) -> np.ndarray:
        information, positions = super().information(point, precision), self.coefficients.ravel()
        for part in self.parts:
            moved, values = self._moves(point.x, part), self.values[:, part.start : part.stop]
            complete = np.kron(values @ values.T, moved.precision / np.outer(moved.sds, moved.sds))
            information[np.ix_(positions, positions)] += complete
        return information


class CovariateEngine:
    """Implements `Likelihood`. A rule is a grid of the tilted chain, until that needs the points."""

    roughness = 1.0

    def __init__(self, structure: Structure, sample: Sample, layout: Layout) -> None:
        self.structure, self.chain = structure, TiltedChain(structure, sample, layout)

    @cached_property
    def points(self) -> PointsEngine:
        return PointsEngine(self.structure, self.chain.sample)

    def _for(self, rule: Rule) -> TiltedChain | PointsEngine:
        return self.chain if rule is None or isinstance(rule, Grid) else self.points

    def begin(self, x: np.ndarray, rule: Rule = None) -> Point:
        point = self._for(rule).begin(x, rule)
        return self.points.begin(x) if self._is_lost(point) else point

    def _is_lost(self, point: Point) -> bool:
        return isinstance(point.rule, Grid) and not self.chain.is_tame(point)

    def at(self, x: np.ndarray, rule: Rule) -> Point:
        return self._for(rule).at(x, rule)

    def finer_rule(self, trial: Point) -> Rule | None:
        return (
            self.points.fitted(trial.x) if self._is_lost(trial) else self._for(trial.rule).finer_rule(trial)
        )

    def check(self, x: np.ndarray, rule: Rule, expected: float) -> Check:
        return self._for(rule).check(x, rule, expected)

    def information(self, point: Point, precision: Precision = Precision.FULL) -> np.ndarray:
        return self._for(point.rule).information(point, precision)

    def map_persons[Result](
        self, point: Point, function: Callable[[PersonTerms], Result]
    ) -> Iterator[Result]:
        return self._for(point.rule).map_persons(point, function)

    def describe(self, rule: Rule) -> Mapping[str, float]:
        return self._for(rule).describe(rule)
