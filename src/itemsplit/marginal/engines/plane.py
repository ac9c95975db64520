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

from itemsplit.marginal.engines.nodes import NodeEngine, moments
from itemsplit.marginal.kernels.cells import (
    Terms,
    cell_tables,
    expected_counts,
    on_shared_nodes,
    summed_scores,
)
from itemsplit.marginal.likelihood import Check, PersonTerms, Point, Precision, Result
from itemsplit.marginal.sample import Sample
from itemsplit.model.structure import Structure
from itemsplit.parallel import thread_map

# These decide how often the lattice is refined, and not how accurate a result is.
SPACING, WIDEST_SPACING = 1.75, 1.0  # in SDs of the narrowest posterior; and in z
REACH, WIDER = 4.5, 0.5  # the radius of the nodes, and what each refinement adds
FINER = 1.25
TOO_COARSE = 0.6  # a step gets new nodes if they were made for less than this share of its slopes or effects
PROBE = np.linspace(-3, 3, 13)  # the z at which the items' information is looked at

ERROR = 0.01  # in the log-likelihood. A rule that is off by less leaves the finer one off by a tenth of it
JOINT_ERROR = 0.05  # or in SEs of any estimate, for the joint model, whose likelihood serves no ratio test
MOST_REFINEMENTS, FINEST = 5, 0.06
SCORING_LEVEL = 2
PART = 4096  # persons per task


@dataclass(frozen=True, eq=False)
class Lattice:
    spacings: np.ndarray  # of z_1 and z_2
    effects: np.ndarray  # the number of values of u, by item
    level: int  # of refinement
    steepest: float  # the largest slope times SD that it was made for
    checked: "Lattice | None" = None  # the coarser one that it was compared with

    def meeting(self, other: "Lattice", finer: float = 1.0) -> "Lattice":
        """One that can do what either can, or that is finer than the other."""
        spacings = np.maximum(np.minimum(self.spacings, other.spacings / finer), FINEST)
        return Lattice(
            spacings, np.maximum(self.effects, other.effects), self.level, max(self.steepest, other.steepest)
        )

    @cached_property
    def z(self) -> np.ndarray:
        reach = REACH + WIDER * self.level
        axes = [h * np.arange(-(reach // h), reach // h + 1) for h in self.spacings]
        z = np.array([axis.ravel() for axis in np.meshgrid(*axes)])
        return np.ascontiguousarray(z[:, (z**2).sum(axis=0) <= reach**2])

    @cached_property
    def log_weight(self) -> np.ndarray:
        return math.log(self.spacings.prod() / (2 * math.pi)) - (self.z**2).sum(axis=0) / 2

    @property
    def nodes(self) -> int:
        return self.z.shape[1]


class Cells(NamedTuple):
    """The distinct pairs of answers in one group."""

    persons: slice
    item: np.ndarray
    answers: np.ndarray  # by cell and wave
    of_person: np.ndarray  # by person and item


class Tables(NamedTuple):
    logf: np.ndarray
    rows: np.ndarray
    counts: np.ndarray  # the persons' posteriors, summed by cell


class PlaneEngine(NodeEngine):
    roughness = 1.0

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
        code = (
            (np.arange(shape[0], dtype=np.int32) * shape[1] + answers[:, :, 0] + 1) * shape[2]
            + answers[:, :, 1]
            + 1
        )
        occurs = np.bincount(code.ravel()) > 0
        item, *pair = np.unravel_index(np.flatnonzero(occurs), shape)
        number = (np.cumsum(occurs) - 1).astype(np.int32)
        return Cells(persons, item.copy(), np.column_stack(pair).astype(np.int8) - 1, number[code])

    # The value and the gradient

    def _axes(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The matrix from z to the standardised trait, and its derivative by the angle."""
        cosine, sine = (f(x[self.trait.angles.start] / 2) for f in (math.cos, math.sin))
        return np.array([[cosine, -sine], [cosine, sine]]), np.array([[-sine, -cosine], [-sine, cosine]]) / 2

    def _theta(self, x: np.ndarray, rule: Lattice, group: int) -> np.ndarray:
        return x[self.means[group], None] + x[self.trait.sds, None] * self._axes(x)[0] @ rule.z

    def _tables(self, x: np.ndarray, rule: Lattice, group: int) -> tuple[np.ndarray, np.ndarray]:
        cells, values = self.cells[group], self.items.values(x, rule.effects)
        return cell_tables(self.items.links, values, cells.item, cells.answers, self._theta(x, rule, group))

    def _add_trait_scores(
        self, scores: np.ndarray, x: np.ndarray, rule: Lattice, group: int, by_theta: np.ndarray
    ) -> None:
        """By the chain rule. `by_theta` has the posterior weights in it, and is by person, wave and node."""
        (axes, turned), by_axes = self._axes(x), by_theta @ rule.z.T
        scores[:, self.means[group]] += by_theta.sum(axis=2)
        scores[:, self.trait.sds] += (by_axes * axes).sum(axis=2)
        scores[:, self.trait.angles.start] += (by_axes * turned).sum(axis=2) @ x[self.trait.sds]

    def at(self, x: np.ndarray, rule: Lattice) -> Point:
        loglik, gradient, tables = 0.0, np.zeros(self.size), {}
        for group, cells in self.cells.items():
            logf, rows = self._tables(x, rule, group)
            parts = [cells.of_person[start : start + PART] for start in range(0, len(cells.of_person), PART)]
            counts: np.ndarray | float = 0.0
            for value, own in thread_map(
                partial(expected_counts, logf=logf, log_weight=rule.log_weight), parts
            ):
                loglik, counts = loglik + value, counts + own
            by_items, by_theta = summed_scores(self.items.links, cells.item, rows, counts, self.size)
            gradient += by_items
            self._add_trait_scores(gradient[None], x, rule, group, by_theta[None])
            tables[group] = Tables(logf, rows, np.asarray(counts))
        return Point(x, rule, loglik, gradient, tables)

    # The lattice, and its check

    def _needed(self, x: np.ndarray, level: int) -> Lattice:
        sds, fineness = x[self.trait.sds], FINER**level
        peaks, steepest = [], 1e-9
        for t in range(2):
            by_slot = sds[t] ** 2 * self.items.information(x, x[self.means[0, t]] + sds[t] * PROBE)
            by_item = np.zeros((self.answers.shape[1], len(PROBE)))
            np.maximum.at(by_item, self.items.item[self.items.wave == t], by_slot[self.items.wave == t])
            peaks.append(by_item.sum(axis=0).max())
            steepest = max(steepest, by_item.max())
        # The rule must resolve the narrowest posterior, and the steepest curve.
        shares = self._axes(x)[0][0] ** 2
        spacings = SPACING / np.sqrt(1 + shares * max(sum(peaks), 8 * steepest))
        spacings = np.maximum(np.minimum(spacings, WIDEST_SPACING) / fineness, FINEST)
        return Lattice(spacings, self.items.effects_needed(x, fineness), level, self._steepest(x))

    def _steepest(self, x: np.ndarray) -> float:
        return float(np.abs(x[self.items.slope] * x[self.trait.sds][self.items.wave]).max())

    def begin(self, x: np.ndarray, rule: Lattice | None = None) -> Point:
        return self.at(x, (rule and (rule.checked or rule)) or self._needed(x, 0))  # it is checked again

    def finer_rule(self, trial: Point) -> Lattice | None:
        """The check at the end finds any other need, so only a steep rise in one is met on the way."""
        rule, effects = trial.rule, self.items.effects_needed(trial.x, FINER**trial.rule.level)
        if (
            TOO_COARSE * self._steepest(trial.x) < rule.steepest
            and (TOO_COARSE * effects < rule.effects + 2).all()
        ):
            return None
        return self._needed(trial.x, rule.level).meeting(rule)

    def check(self, x: np.ndarray, rule: Lattice, expected: float) -> Check:
        finer = self.at(x, replace(self._needed(x, rule.level + 1).meeting(rule, FINER), checked=rule))
        is_accurate = abs(finer.loglik - expected) < ERROR
        settled = is_accurate or finer.rule.level >= MOST_REFINEMENTS
        return Check(finer, settled, is_accurate, within=JOINT_ERROR if self.is_joint else 0.0)

    # Each person's terms

    def _terms(self, point: Point, block: slice, with_spread: bool = False) -> Terms:
        group = self.group[block.start]
        cells, tables = self.cells[group], point.state[group]
        own = cells.of_person[block.start - cells.persons.start : block.stop - cells.persons.start]
        terms, columns = on_shared_nodes(
            self.items.links, own, tables.logf, tables.rows, point.rule.log_weight, self.size, with_spread
        )
        return terms._replace(spread=terms.spread[:columns])

    def map_persons(self, point: Point, function: Callable[[PersonTerms], Result]) -> Iterator[Result]:
        def apply(block: slice) -> Result:
            terms = self._terms(point, block)
            by_theta = terms.by_theta * terms.posterior[:, None]
            self._add_trait_scores(terms.scores, point.x, point.rule, self.group[block.start], by_theta)
            return function(PersonTerms(self.rows[block], terms.loglik, terms.scores))

        return thread_map(apply, self.blocks(self.size + 4 * point.rule.nodes))

    def information(self, point: Point, precision: Precision = Precision.FULL) -> np.ndarray:
        """The rule that passed the check is fine enough for a standard error."""
        return super().information(
            self.at(point.x, point.rule.checked) if point.rule.checked else point, precision
        )

    def louis(self, point: Point, moved: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        gradients = np.zeros((len(moved), self.size))
        for gradient, x in zip(gradients, moved, strict=True):
            for group, cells in self.cells.items():
                rows = self._tables(x, point.rule, group)[1]
                gradient += summed_scores(
                    self.items.links, cells.item, rows, point.state[group].counts, self.size
                )[0]

        def missing(block: slice) -> np.ndarray:
            spread = self._terms(point, block, with_spread=True).spread
            return spread.T @ spread

        return gradients, reduce(iadd, thread_map(missing, self.blocks(self.size * point.rule.nodes)))

    def describe(self, rule: Lattice) -> Mapping[str, float]:
        return {"level": rule.level}

    def posteriors(self, x: np.ndarray, described: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        point = self.at(x, self._needed(x, max(int(described["level"]), SCORING_LEVEL)))

        def of(block: slice) -> tuple[np.ndarray, np.ndarray]:
            return moments(
                self._theta(x, point.rule, self.group[block.start]), self._terms(point, block).posterior
            )

        means, covariances = zip(*thread_map(of, self.blocks(2 * point.rule.nodes)), strict=True)
        return np.concatenate(means), np.concatenate(covariances)
