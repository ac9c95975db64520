"""What the engines share that work on nodes of the whole trait (theta_1, ..., theta_T), item by item.

They serve where the chain does not: a stable effect ties an item's answers across waves, and a grid with a
dimension for each of many waves is too large. An engine only has to say where the nodes are.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from itemsplit.marginal.engines.engine import Locations
from itemsplit.marginal.engines.items import Items
from itemsplit.marginal.engines.modes import modes
from itemsplit.marginal.likelihood import PersonTerms, Point, Precision, Result
from itemsplit.marginal.sample import Sample
from itemsplit.model.parameters import ONE, ZERO
from itemsplit.model.structure import Structure
from itemsplit.parallel import thread_map
from itemsplit.progress import track

STEP = 1e-6  # of a finite difference
BLOCK_VALUES = 2_000_000  # about the most that one array holds for a block of persons


class NodeEngine(ABC):
    """With what its subclass adds, it implements `Engine`. A rule has `effects` and `nodes`."""

    def __init__(self, structure: Structure, sample: Sample) -> None:
        self.trait, self.sample, self.size = structure.model.trait, sample, len(structure.index)
        self.items = Items(structure)
        self.rows = sample.rows  # the persons, group by group
        self.group = np.repeat(np.arange(len(sample.group_sizes)), sample.group_sizes)
        self.answers = np.ascontiguousarray(
            sample.data.answers[self.rows].transpose(0, 2, 1)
        )  # by item and wave
        self.means = np.array(self.trait.means)
        # The origin is always fixed, and with slopes so is the unit.
        fixed = {ZERO, ONE, self.means[0, 0], *self.trait.sds[: structure.model.family.has_slopes]}
        self.trait_parameters = sorted(set(range(len(self.trait.parameters))) - fixed)

    @abstractmethod
    def at(self, x: np.ndarray, rule: Any) -> Point: ...

    @abstractmethod
    def map_persons(self, point: Point, function: Callable[[PersonTerms], Result]) -> Iterator[Result]: ...

    @abstractmethod
    def louis(self, point: Point, moved: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """For the items' parameters, with the persons' posteriors held as they are at the point: the gradient
        at each of the `moved` x, and the sum of the posterior covariances of the persons' scores."""

    @abstractmethod
    def posteriors(self, x: np.ndarray, described: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        """Each person's mean and covariance of theta."""

    def blocks(self, values_per_person: int, most: int = 1024) -> list[slice]:
        """Of persons in one group. They do not depend on the threads, so neither does any sum."""
        size, ends = min(max(BLOCK_VALUES // values_per_person, 1), most), np.cumsum(self.sample.group_sizes)
        return [
            slice(start, min(start + size, end))
            for first, end in zip([0, *ends], ends, strict=False)
            for start in range(first, end, size)
        ]

    def information(self, point: Point, precision: Precision = Precision.FULL) -> np.ndarray:
        if precision is Precision.STEERING:  # the scores' outer product estimates it
            return np.sum(list(self.map_persons(point, lambda block: block.scores.T @ block.scores)), axis=0)

        # Louis's formula. If theta were known, items would share no information, so one difference of the
        # gradient serves a parameter of every item at once.
        position = self.items.links.position[:, 1:]
        moved = [point.x + STEP * np.isin(np.arange(self.size), row[row > 0]) for row in position.T]
        gradients, missing = self.louis(point, moved)
        information = -missing
        for own in (row[row > 0] for row in position):
            information[np.ix_(own, own)] += (point.gradient[own] - gradients[: len(own), own]) / STEP

        # The trait's parameters are few, and the formula fails for them at rho = 1.
        for p in self.trait_parameters:
            x = point.x.copy()
            x[p] += STEP
            information[p] = information[:, p] = (point.gradient - self.at(x, point.rule).gradient) / STEP
        return (information + information.T) / 2

    def locations(self, x: np.ndarray, described: Mapping[str, float], method: str) -> Locations:
        answers, links = self.answers, self.items.links
        previous = np.concatenate([np.full_like(answers[:, :, :1], -1), answers[:, :, :-1]], axis=2)
        slots = links.slot_of.astype(np.int32)[
            np.arange(answers.shape[1])[:, None], np.arange(self.trait.waves), previous + 1
        ]
        used = (answers >= 0) & (slots >= 0)
        if method == "eap":
            theta, covariance = self.posteriors(x, described)
        else:
            values, start = self.items.values(x, self.items.effects_needed(x, 1.0)), x[self.means][self.group]

            def locate(block: slice) -> tuple[np.ndarray, np.ndarray]:
                own = np.where(used[block], slots[block], -1)
                return modes(self.items, values, answers[block], own, start[block], warm=method == "wle")

            blocks = self.blocks(answers[0].size)
            found = list(track(thread_map(locate, blocks), "Scoring persons", len(blocks)))
            theta, covariance = (np.concatenate(parts) for parts in zip(*found, strict=True))

        se = np.sqrt(np.maximum(np.einsum("ntt->nt", covariance), 1e-300))
        by_row = np.full((3, self.trait.waves, len(self.sample.data.answers)), np.nan)
        theta[~used.any(axis=1)] = np.nan
        by_row[:, :, self.rows] = theta.T, se.T, (covariance[:, 0] / se / se[:, :1]).T
        return Locations(by_row[0], by_row[1], by_row[2], lost=np.zeros(by_row.shape[2], bool))


def moments(theta: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each person's mean and covariance. `theta` is by wave and node, and perhaps first by person."""
    mean = (theta @ weights[:, :, None])[:, :, 0]
    centred = theta - mean[:, :, None]
    return mean, (centred * weights[:, None]) @ centred.transpose(0, 2, 1)
