"""What the engines share that work on nodes of the whole trait (theta_1, ..., theta_T), item by item.

They serve where the chain does not: a stable effect ties an item's answers across waves, and a grid with a
dimension for each of many waves is too large. An engine only has to say where the nodes are.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from itertools import pairwise
from operator import iadd
from typing import Any

import numpy as np

from itemsplit.marginal.engines.budget import Budget
from itemsplit.marginal.engines.engine import Locations
from itemsplit.marginal.engines.items import Items
from itemsplit.marginal.engines.modes import is_seen, modes
from itemsplit.marginal.kernels.cells import Values
from itemsplit.marginal.kernels.lanes import WIDTH
from itemsplit.marginal.likelihood import PersonTerms, Point, Precision, score_products
from itemsplit.marginal.sample import Sample
from itemsplit.model.structure import Structure
from itemsplit.parallel import thread_map
from itemsplit.progress import track

STEP = 1e-6  # of a finite difference
BLOCK_VALUES = 2_000_000  # about the most that one array holds for a block of persons


class NodeEngine(ABC):
    """With what its subclass adds, it implements `Engine` and `Scorer`. A rule has `effects`."""

    budget: Budget
    persons_per_parameter: int  # with fewer, Louis's formula steers: the scores' outer product is too rough

    def __init__(self, structure: Structure, sample: Sample) -> None:
        self.trait, self.sample, self.size = structure.model.trait, sample, len(structure.index)
        self.items = Items(structure, int(sample.by_item.max()) + 1)
        self.group = np.repeat(np.arange(len(sample.group_sizes)), sample.group_sizes)
        self.groups = np.flatnonzero(sample.group_sizes).tolist()
        # A person's *span* is the number of waves up to their last answer. Later waves need no integral.
        seen = sample.by_item.max(axis=1)[:, sample.person >= 0] >= 0
        span = len(seen) - seen[::-1].argmax(axis=0)
        order = np.lexsort([span, self.group])
        self.rows, self.span = sample.rows[order], span[order]
        changes = np.flatnonzero(np.diff(self.group) | np.diff(self.span)) + 1
        self.runs = list(pairwise([0, *changes.tolist(), len(span)]))
        # By person, item and wave.
        self.answers = np.ascontiguousarray(sample.data.answers[self.rows].transpose(0, 2, 1))
        # The origin is fixed, and with slopes so is the unit, unless known items set them.
        origin, unit = self.trait.means[0][0], self.trait.sds[0][: structure.model.family.has_slopes]
        self.fixed = (
            set() if structure.model.known else set(unit if self.trait.covariates else [origin, *unit])
        )

    @abstractmethod
    def falls(self, point: Point, group: int, moved: list[np.ndarray]) -> list[np.ndarray]:
        """How a group's scores fall at each x that has `moved` in the trait. They are summed with the
        weight 1, and then with that of each covariate."""

    @abstractmethod
    def map_persons[Result](
        self, point: Point, function: Callable[[PersonTerms], Result]
    ) -> Iterator[Result]: ...

    @abstractmethod
    def louis(self, point: Point, group: int, moved: list[Values]) -> tuple[np.ndarray, np.ndarray]:
        """For the items' rows, with the group's posteriors held as they are at the point: how the gradient
        falls at each of the `moved` values, and the summed posterior covariances of the scores."""

    @abstractmethod
    def posteriors(self, x: np.ndarray, described: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        """Each person's mean and covariance of theta."""

    def values(self, x: np.ndarray, rule: Any, group: int) -> Values:
        return self.items.values(self.items.by_row(x, group), rule.effects)

    def steepness(self, x: np.ndarray) -> np.ndarray:
        """Each slot's slope, per SD of the trait."""
        return np.abs(x[self.items.slope] * x[self.trait.sds].max(axis=0)[self.items.wave])

    def most_nodes(self, x: np.ndarray) -> float:
        sds = x[self.trait.sds].max(axis=0)[self.items.wave]
        return self.budget.nodes(np.maximum(np.abs(x[self.items.slope]), sds), len(self.rows))

    def blocks(self, values_per_person: int, most: int = 1024, group: int | None = None) -> list[slice]:
        """Of persons of one group and span. They do not depend on the threads, so neither does any sum."""
        size = min(max(BLOCK_VALUES // values_per_person, 1), most)
        return [
            slice(start, min(start + size, end))
            for first, end in self.runs
            if group in (None, self.group[first])
            for start in range(first, end, size)
        ]

    def information(self, point: Point, precision: Precision = Precision.FULL) -> np.ndarray:
        if precision is Precision.STEERING and len(self.rows) >= self.persons_per_parameter * self.size:
            # Far from the maximum the scores' mean is large, and their squares would make every step short.
            return score_products(self, point) - np.outer(point.gradient, point.gradient) / len(self.rows)
        information = reduce(iadd, (self._item_information(point, g) for g in self.groups))
        of_trait = reduce(iadd, (self._trait_information(point, g) for g in self.groups))
        information[: len(of_trait)], information[:, : len(of_trait)] = of_trait, of_trait.T
        return (information + information.T) / 2

    def _item_information(self, point: Point, group: int) -> np.ndarray:
        """By Louis's formula. If theta were known, items would share no information, so one difference of the
        gradient serves a row of every item at once."""
        by_row = self.items.by_row(point.x, group)
        items, rows = by_row.shape
        moved = [self.items.values(by_row + STEP * unit, point.rule.effects) for unit in np.eye(rows)[1:]]
        falls, missing = self.louis(point, group, moved)
        information = np.zeros((items, rows, items, rows))
        information[:, 1:, :, 1:] = -missing.reshape(items, rows - 1, items, rows - 1)
        information[np.arange(items), 1:, np.arange(items)] += falls.transpose(1, 0, 2) / STEP
        return self.items.in_x(np.moveaxis(self.items.in_x(information, group), -1, 0), group)

    def _trait_information(self, point: Point, group: int) -> np.ndarray:
        """The trait's rows. They are few, and Louis's formula fails for them at rho = 1."""
        trait, information = self.trait, np.zeros((len(self.trait.parameters), self.size))
        # A coefficient moves each person's mean by their covariate.
        moves = [
            [p, *(by_wave[t] for by_wave in trait.coefficients)] for t, p in enumerate(trait.means[group])
        ]
        moves = [own for own in moves + [[p] for p in trait.of_covariance(group)] if own[0] not in self.fixed]
        moved = [point.x + STEP * (np.arange(self.size) == own[0]) for own in moves]
        for own, fall in zip(moves, self.falls(point, group, moved), strict=True):
            information[own] = fall[: len(own)] / STEP
        return information

    def locations(self, x: np.ndarray, described: Mapping[str, float], method: str) -> Locations:
        blocks, effects = self.blocks(self.answers[0].size), self.items.effects_needed(x, 1.0)

        def locate(block: slice) -> tuple[np.ndarray, np.ndarray]:
            group, codes = self.group[block.start], self.items.codes(self.answers[block])
            values = self.items.values(self.items.by_row(x, group), effects)
            return modes(self.items, values, codes, x[self.trait.means[group]], warm=method == "wle")

        if method == "eap":
            theta, covariance = self.posteriors(x, described)
        else:
            found = list(track(thread_map(locate, blocks), "Scoring persons", len(blocks)))
            theta, covariance = (np.concatenate(parts) for parts in zip(*found, strict=True))
        for block in blocks:
            theta[block][~is_seen(self.items.codes(self.answers[block]), self.trait.waves)] = np.nan

        se = np.sqrt(np.maximum(np.einsum("ntt->nt", covariance), 1e-300))
        by_row = np.full((3, self.trait.waves, len(self.sample.data.answers)), np.nan)
        by_row[:, :, self.rows] = theta.T, se.T, (covariance[:, 0] / se / se[:, :1]).T
        return Locations(by_row[0], by_row[1], by_row[2], lost=np.zeros(by_row.shape[2], bool))


def in_whole_lanes(nodes: np.ndarray, log_weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With as many more nodes at 0, of no weight, as fill the kernels' last lanes."""
    more = -log_weight.size % WIDTH
    padding = np.zeros((*nodes.shape[:-1], more))
    return np.concatenate([nodes, padding], axis=-1), np.r_[log_weight, [-np.inf] * more]


def moments(theta: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each person's mean and covariance. `theta` is by wave and node, and perhaps first by person."""
    mean = (theta @ weights[:, :, None])[:, :, 0]
    centred = theta - mean[:, :, None]
    return mean, (centred * weights[:, None]) @ centred.transpose(0, 2, 1)
