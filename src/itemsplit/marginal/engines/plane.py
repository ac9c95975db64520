"""Two waves, with nodes that all persons of a group share. A cell is worked out once for all who have it.

The nodes are a lattice in two independent standard normals, along the sum and the difference of the waves:

    theta_1, theta_2 = mu + sigma (cos(angle / 2) z_1 -+ sin(angle / 2) z_2),      rho = cos(angle)

The trapezoidal rule on it is as good as exact, at rho = 1 too, and is checked against a finer one.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import iadd
from typing import NamedTuple

import numpy as np

from itemsplit.marginal.engines.budget import Budget
from itemsplit.marginal.engines.nodes import NodeEngine, in_whole_lanes, moments
from itemsplit.marginal.kernels.cells import Values, cell_tables, summed_derivatives
from itemsplit.marginal.kernels.node_sums import Terms, expected_counts, on_shared_nodes
from itemsplit.marginal.likelihood import Check, PersonTerms, Point, Precision
from itemsplit.marginal.sample import Sample
from itemsplit.model.structure import Structure
from itemsplit.parallel import thread_map

# These decide how often the lattice is refined, and not how accurate a result is.
SPACING, WIDEST_SPACING = 1.75, 1.0  # in SDs of the narrowest posterior; and in z
REACH, WIDER, WIDEST = 4.5, 0.5, 10.0  # the radius of the nodes, what each refinement adds, and its limit
RIM = 0.01  # times the root of the number of persons: so many may lie beyond that radius
JOINT_LEVEL = -1  # of refinement, at which the joint model starts
FINER = 1.25
TOO_COARSE = 0.6  # a step gets new nodes if they were made for less than this share of its slopes or effects
PROBE = np.linspace(-3, 3, 13)  # the z at which the items' information is looked at

ERROR = 0.01  # in the log-likelihood. A rule that is off by less leaves the finer one off by a tenth of it
JOINT_ERROR = 0.05  # or in SEs of any estimate, for the joint model, whose likelihood serves no ratio test
MOST_REFINEMENTS, FINEST = 5, 0.06
SCORING_LEVEL, SCORING_REACH = 2, 6.0
PART = 4096  # persons per task


@dataclass(frozen=True, eq=False)
class Lattice:
    spacings: np.ndarray  # this and the next are of z_1 and z_2
    reach: np.ndarray
    effects: np.ndarray  # the number of values of u, by item
    level: int  # of refinement
    steepest: float  # the largest slope times SD that it was made for
    checked: Lattice | None = None  # the coarser one that it was compared with

    def meeting(self, other: Lattice, finer: float = 1.0) -> Lattice:
        """One that can do what either can, or that is finer than the other."""
        spacings = np.maximum(np.minimum(self.spacings, other.spacings / finer), FINEST)
        effects, steepest = np.maximum(self.effects, other.effects), max(self.steepest, other.steepest)
        return Lattice(spacings, self.reach, effects, self.level, steepest)

    @cached_property
    def _weighted(self) -> tuple[np.ndarray, np.ndarray]:
        axes = [h * np.arange(-(r // h), r // h + 1) for h, r in zip(self.spacings, self.reach, strict=True)]
        z = np.array([axis.ravel() for axis in np.meshgrid(*axes)])
        z = z[:, ((z / self.reach[:, None]) ** 2).sum(axis=0) <= 1]
        return in_whole_lanes(z, math.log(self.spacings.prod() / (2 * math.pi)) - (z**2).sum(axis=0) / 2)

    @property
    def z(self) -> np.ndarray:
        return self._weighted[0]

    @property
    def log_weight(self) -> np.ndarray:
        return self._weighted[1]

    @property
    def nodes(self) -> int:
        return self.z.shape[1]


class Cells(NamedTuple):
    """The distinct pairs of answers in one group."""

    persons: slice
    item: np.ndarray
    codes: np.ndarray
    of_person: np.ndarray  # by person and item


class Tables(NamedTuple):
    """Of one group."""

    loglik: float
    gradient: np.ndarray  # as a matrix of one row
    counts: np.ndarray  # the persons' posteriors, summed by cell


class PlaneEngine(NodeEngine):
    roughness, persons_per_parameter, budget = 1.0, 1, Budget(2000, 60)

    def __init__(self, structure: Structure, sample: Sample) -> None:
        super().__init__(structure, sample)
        self.is_joint = structure.model.is_joint
        ends = np.cumsum(sample.group_sizes).tolist()
        self.cells = {
            g: self._cells(slice(end - n, end))
            for g, (n, end) in enumerate(zip(sample.group_sizes, ends, strict=True))
            if n
        }

    def _cells(self, persons: slice) -> Cells:
        answers, shape = self.answers[persons], (self.answers.shape[1], *[int(self.answers.max()) + 2] * 2)
        first = np.arange(shape[0], dtype=np.int32) * shape[1] + answers[:, :, 0] + 1
        code = first * shape[2] + answers[:, :, 1] + 1
        occurs = np.bincount(code.ravel()) > 0
        item, *pair = np.unravel_index(np.flatnonzero(occurs), shape)
        number = (np.cumsum(occurs) - 1).astype(np.uint32)
        return Cells(
            persons, item.astype(np.uint32), self.items.codes(np.column_stack(pair) - 1, item), number[code]
        )

    # The value and the gradient

    def _axes(self, x: np.ndarray, group: int) -> tuple[np.ndarray, np.ndarray]:
        """The matrix from z to the standardised trait, and its derivative by the angle."""
        cosine, sine = (f(x[self.trait.angles[group].start] / 2) for f in (math.cos, math.sin))
        return np.array([[cosine, -sine], [cosine, sine]]), np.array([[-sine, -cosine], [-sine, cosine]]) / 2

    def _theta(self, x: np.ndarray, rule: Lattice, group: int) -> np.ndarray:
        means, sds = x[self.trait.means[group], None], x[self.trait.sds[group], None]
        return means + sds * self._axes(x, group)[0] @ rule.z

    def _given(self, x: np.ndarray, rule: Lattice, group: int, values: Values | None = None) -> tuple:
        """What the kernels of cells take first."""
        cells, values = self.cells[group], values or self.values(x, rule, group)
        return self.items.links, values, cells.item, cells.codes, self._theta(x, rule, group)

    def _gradients(self, given: tuple, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By item and row, and in theta by wave and node."""
        by_node, n_rows = summed_derivatives(*given, counts), self.items.links.n_rows
        return by_node[:, :n_rows].sum(axis=2), by_node[:, n_rows:].sum(axis=0)

    def _scores(
        self, x: np.ndarray, rule: Lattice, group: int, by_row: np.ndarray, by_theta: np.ndarray
    ) -> np.ndarray:
        """By the chain rule. `by_theta` has the posterior weights in it, and is by person, wave and node."""
        (axes, turned), by_axes = self._axes(x, group), by_theta @ rule.z.T
        scores, sds = self.items.in_x(by_row, group), self.trait.sds[group]
        scores[:, self.trait.means[group]] = by_theta.sum(axis=2)
        scores[:, sds] = (by_axes * axes).sum(axis=2)
        scores[:, self.trait.angles[group].start] = (by_axes * turned).sum(axis=2) @ x[sds]
        return scores

    def _of_group(self, x: np.ndarray, rule: Lattice, group: int) -> Tables:
        cells, given = self.cells[group], self._given(x, rule, group)
        logf = cell_tables(*given, False)[0]
        parts = [cells.of_person[start : start + PART] for start in range(0, len(cells.of_person), PART)]
        loglik, counts = 0.0, np.zeros(())
        for value, own in thread_map(partial(expected_counts, logf=logf, log_weight=rule.log_weight), parts):
            loglik, counts = loglik + value, counts + own
        by_row, by_theta = self._gradients(given, counts)
        return Tables(loglik, self._scores(x, rule, group, by_row[None], by_theta[None]), counts)

    def at(self, x: np.ndarray, rule: Lattice) -> Point:
        tables = {group: self._of_group(x, rule, group) for group in self.groups}
        gradient = np.concatenate([own.gradient for own in tables.values()]).sum(axis=0)
        return Point(x, rule, sum([own.loglik for own in tables.values()]), gradient, tables)

    def falls(self, point: Point, group: int, moved: list[np.ndarray]) -> list[np.ndarray]:
        return [point.state[group].gradient - self._of_group(x, point.rule, group).gradient for x in moved]

    # The lattice, and its check

    def _needed(self, x: np.ndarray, level: int, reach: np.ndarray | None = None) -> Lattice:
        """The rule must resolve the narrowest posterior, and the steepest curve."""
        fineness, narrowest = FINER**level, np.ones(2)
        for g in self.trait.covariances:
            peaks, steepest = 0.0, 1e-9
            for t, (mean, sd) in enumerate(zip(x[self.trait.means[g]], x[self.trait.sds[g]], strict=True)):
                by_slot = sd**2 * self.items.information(x, mean + sd * PROBE)
                by_item = np.zeros((self.answers.shape[1], len(PROBE)))
                np.maximum.at(by_item, self.items.item[self.items.wave == t], by_slot[self.items.wave == t])
                peaks, steepest = peaks + by_item.sum(axis=0).max(), max(steepest, by_item.max())
            shares = self._axes(x, g)[0][0] ** 2
            narrowest = np.minimum(narrowest, 1 / np.sqrt(1 + shares * max(peaks, 8 * steepest)))
        spacings = np.maximum(np.minimum(SPACING * narrowest, WIDEST_SPACING) / fineness, FINEST)
        reach = np.full(2, REACH) if reach is None else reach
        return Lattice(
            spacings, reach, self.items.effects_needed(x, fineness), level, self.steepness(x).max()
        )

    def begin(self, x: np.ndarray, rule: Lattice | None = None) -> Point:
        """A rule that was given is checked again."""
        return self.at(x, (rule and (rule.checked or rule)) or self._needed(x, JOINT_LEVEL * self.is_joint))

    def finer_rule(self, trial: Point) -> Lattice | None:
        """The check at the end finds any other need, so only a steep rise in one is met on the way."""
        rule, effects = trial.rule, self.items.effects_needed(trial.x, FINER**trial.rule.level)
        if (
            TOO_COARSE * self.steepness(trial.x).max() < rule.steepest
            and (TOO_COARSE * effects < rule.effects + 2).all()
        ):
            return None
        finer = self._needed(trial.x, rule.level, rule.reach).meeting(rule)
        return finer if finer.nodes < self.most_nodes(trial.x) else None

    def check(self, x: np.ndarray, rule: Lattice, expected: float) -> Check:
        finer = self._needed(x, rule.level + 1, rule.reach + WIDER).meeting(rule, FINER)
        if finer.nodes > self.most_nodes(x):
            return Check(None, settled=True, accurate=False)
        point = self.at(x, replace(finer, checked=rule))
        # Real traits have heavy tails, above all in their change. Those need a wider lattice only.
        is_short = (self._at_the_rim(point) > RIM * math.sqrt(len(self.rows))) & (rule.reach < WIDEST)
        if is_short.any():
            wider = replace(rule, reach=rule.reach + (WIDER + 1) * is_short, checked=None)
            return Check(self.at(x, wider), settled=False, accurate=False)
        is_accurate = abs(point.loglik - expected) < ERROR
        settled = is_accurate or finer.level >= MOST_REFINEMENTS
        return Check(point, settled, is_accurate, within=JOINT_ERROR if self.is_joint else 0.0)

    def _at_the_rim(self, point: Point) -> np.ndarray:
        """By axis: the persons who are expected at the nodes that the coarser lattice lacks."""
        persons = sum(own.counts.sum(axis=0) for own in point.state.values()) / self.answers.shape[1]
        shares = (point.rule.z / point.rule.checked.reach[:, None]) ** 2
        return np.bincount(shares.argmax(axis=0), persons * (shares.sum(axis=0) > 1), 2)

    # Each person's terms

    def _map[Result](
        self, point: Point, group: int, function: Callable[[Terms, slice], Result], with_missing: bool = False
    ) -> Iterator[Result]:
        """A function of each block of one group."""
        cells, rule = self.cells[group], point.rule
        tables = cell_tables(*self._given(point.x, rule, group), True)

        def apply(block: slice) -> Result:
            own = cells.of_person[block.start - cells.persons.start : block.stop - cells.persons.start]
            return function(
                on_shared_nodes(self.items.links, own, *tables, rule.log_weight, with_missing), block
            )

        return thread_map(apply, self.blocks(self.size + 4 * rule.nodes, 256, group))

    def map_persons[Result](
        self, point: Point, function: Callable[[PersonTerms], Result]
    ) -> Iterator[Result]:
        def apply(terms: Terms, block: slice) -> Result:
            by_theta = terms.by_theta * terms.posterior[:, None]
            scores = self._scores(point.x, point.rule, self.group[block.start], terms.scores, by_theta)
            return function(PersonTerms(self.rows[block], terms.loglik, scores))

        return (result for group in self.groups for result in self._map(point, group, apply))

    def information(self, point: Point, precision: Precision = Precision.FULL) -> np.ndarray:
        """The rule that passed the check is fine enough for a standard error."""
        is_finer = point.rule.checked and precision is not Precision.STEERING
        return super().information(self.at(point.x, point.rule.checked) if is_finer else point, precision)

    def louis(self, point: Point, group: int, moved: list[Values]) -> tuple[np.ndarray, np.ndarray]:
        here, *there = (
            self._gradients(self._given(point.x, point.rule, group, values), point.state[group].counts)[0]
            for values in (None, *moved)
        )
        return here - there, reduce(iadd, self._map(point, group, lambda terms, _: terms.missing, True))

    def describe(self, rule: Lattice) -> Mapping[str, float]:
        return {"level": rule.level, "radius": float(rule.reach.max())}

    def posteriors(self, x: np.ndarray, described: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        level, reach = int(described.get("level", 0)), max(described.get("radius", 0), SCORING_REACH)
        point = self.at(x, self._needed(x, max(level, SCORING_LEVEL), np.full(2, reach)))

        def of(terms: Terms, block: slice) -> tuple[np.ndarray, np.ndarray]:
            return moments(self._theta(x, point.rule, self.group[block.start]), terms.posterior)

        means, covariances = zip(*(own for g in self.groups for own in self._map(point, g, of)), strict=True)
        return np.concatenate(means), np.concatenate(covariances)
