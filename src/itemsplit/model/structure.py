"""The item versions that a model has on some data, and the place of each parameter in the vector x."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from itemsplit.model.model import Model
from itemsplit.model.parameters import ZERO, Parameter, Place
from itemsplit.model.treatments import shift_sign

# What a slot asks of the previous answer, unless it asks for one score. The kernels have these compiled in.
UNANSWERED, ANY, ANSWERED = -3, -2, -1


class Slot(NamedTuple):
    """An item version at one wave."""

    wave: int
    item: int
    previous: int  # the score that it follows, or one of the three above
    version: Place
    n: int  # the answers that it was fitted to
    scores: tuple[int, ...]  # those that it gives a probability. With only one, it has no parameters
    slope: int  # this and all below are positions in x; ZERO if there is no such parameter
    intercepts: tuple[int, ...]  # for scores[1:]
    shift: int
    drift: int = ZERO
    stable: int = ZERO

    def shift_weight(self, score: int) -> int:
        """The shift's share in a score's intercept: its signs in the steps up from the lowest score."""
        if self.shift == ZERO:
            return 0
        return sum(shift_sign(step, self.previous) for step in range(self.scores[0] + 1, score + 1))

    def intercept_terms(self) -> dict[int, list[tuple[int, float]]]:
        """Each score's intercept, as positions in x and their weights."""
        return {
            y: [(p, 1), (self.shift, self.shift_weight(y)), (self.drift, self.scores[0] - y)]
            for y, p in zip(self.scores, (ZERO, *self.intercepts), strict=True)
        }

    def step_logits(self, x: np.ndarray, theta: np.ndarray, effect: Any = 0.0) -> list[np.ndarray]:
        """What a family needs for the probabilities of `scores` at theta, and this stable effect in SDs."""
        stable = effect * x[self.stable] ** 0.5
        intercepts = [
            y * stable + sum(x[p] * w for p, w in terms) for y, terms in self.intercept_terms().items()
        ]
        return step_logits(x[self.slope], intercepts, self.scores, theta)


def step_logits(
    slope: float, intercepts: Sequence[float], scores: Sequence[int], theta: np.ndarray
) -> list[np.ndarray]:
    """From each score that occurs to the next. There is an intercept for each score, 0 for the lowest."""
    steps = zip(np.diff(scores), np.diff(intercepts, axis=0), strict=True)
    return [width * slope * theta + rise for width, rise in steps]


@dataclass(frozen=True, eq=False)
class Structure:
    model: Model
    items: tuple[str, ...]
    index: Mapping[Parameter, int]  # positions in x, ascending: the trait's parameters, then the items'
    slots: Sequence[Slot]  # item by item

    @cached_property
    def parameters(self) -> list[Parameter]:
        return list(self.index)

    @cached_property
    def fitted(self) -> list[Slot]:
        """The slots that have parameters, wave by wave. The others add nothing to a likelihood."""
        return sorted([slot for slot in self.slots if slot.slope != ZERO])

    def name(self, slot: Slot) -> str:
        return slot.version.name(self.items[slot.item])
