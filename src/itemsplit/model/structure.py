"""The item versions that a model has on some data, and the place of each parameter in the vector x."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from itemsplit.model.model import Model
from itemsplit.model.parameters import ONE, ZERO, Parameter, Place
from itemsplit.model.treatments import shift_sign

# What a slot asks of the previous answer, unless it asks for one score. The kernels have these compiled in.
UNANSWERED, ANY, ANSWERED = -3, -2, -1
_AFTER = {ANY: slice(None), ANSWERED: slice(1, None), UNANSWERED: slice(1)}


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
    group_drift: tuple[int, ...] = ()  # by group, or none
    cumulative: bool = False  # whether an intercept is that of one step of a graded item

    @property
    def after(self) -> slice:
        """The values of 1 + the previous answer that it follows, where 0 is no answer."""
        return _AFTER.get(self.previous) or slice(self.previous + 1, self.previous + 2)

    def steps(self, score: int) -> range:
        """Those whose logits add up to the score's own."""
        return range(score if self.cumulative and score > self.scores[0] else self.scores[0] + 1, score + 1)

    def shift_weight(self, score: int) -> int:
        """The shift's share in a score's intercept."""
        if self.shift == ZERO:
            return 0
        return sum(shift_sign(step, self.previous) for step in self.steps(score))

    def intercept_terms(self, group: int = 0) -> dict[int, list[tuple[int, float]]]:
        """Each score's intercept, as positions in x and their weights."""
        drifts = self.drift, *self.group_drift[group : group + 1]
        return {
            y: [(p, 1), (self.shift, self.shift_weight(y)), *((d, -len(self.steps(y))) for d in drifts)]
            for y, p in zip(self.scores, (ZERO, *self.intercepts), strict=True)
        }

    def step_logits(self, x: np.ndarray, theta: Any, effect: Any = 0.0, group: int = 0) -> list[np.ndarray]:
        """What a family needs for the probabilities of `scores` at theta, and this stable effect in SDs."""
        intercepts = [sum(x[p] * w for p, w in terms) for terms in self.intercept_terms(group).values()]
        location = x[self.slope] * theta + effect * x[self.stable] ** 0.5
        return step_logits(location, intercepts, self.scores, self.cumulative)

    def pieces(self) -> list[Slot]:
        """Slots of adjacent categories whose likelihoods multiply to this one's.

        With s the logistic curve, a graded answer has the probability

            s(l_k) - s(l_k+1)  =  s(l_k)  (1 - s(l_k+1))  (1 - exp(l_k+1 - l_k))

        So it passes one binary item and fails the next. The last factor is free of theta: see `ordering.py`.
        """
        if not self.cumulative:
            return [self]
        steps = zip(pairwise(self.scores), self.intercepts, strict=True)
        return [self._replace(scores=scores, intercepts=(p,)) for scores, p in steps]


def step_logits(location: Any, intercepts: Sequence, scores: Sequence[int], cumulative: bool) -> list:
    """From each score that occurs to the next. There is an intercept for each score, 0 for the lowest."""
    if cumulative:
        return [location + intercept for intercept in intercepts[1:]]
    steps = zip(pairwise(scores), pairwise(intercepts), strict=True)
    return [(high - low) * location + (upper - lower) for (low, high), (lower, upper) in steps]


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

    @cached_property
    def pieces(self) -> list[Slot]:
        """What the engines work on."""
        if not self.model.family.cumulative:
            return self.fitted
        return [piece for slot in self.fitted for piece in slot.pieces()]

    @cached_property
    def known_values(self) -> dict[int, float]:
        """By position in x: the parameters of the known items."""
        known = {each.item: each for each in self.model.known}
        values: dict[int, float] = {}
        for slot in self.fitted if known else ():
            if (item := known.get(self.items[slot.item])) and not slot.version.is_later:
                values |= dict(zip(slot.intercepts, item.intercepts, strict=True)) | {slot.slope: item.slope}
        return {p: value for p, value in values.items() if p != ONE}

    def name(self, slot: Slot) -> str:
        return slot.version.name(self.items[slot.item])
