"""The item parameters as they are reported: slopes, thresholds, intercepts and shifts."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from itemsplit.model.estimates import Estimate, Gradient, delta_method
from itemsplit.model.families import Family
from itemsplit.model.parameters import ZERO, Place
from itemsplit.model.structure import Slot, Structure, step_logits


@dataclass(frozen=True)
class Version:
    """One set of item parameters: P(X = k) is proportional to exp(k slope theta + intercepts[k - 1]).

    In a graded item, slope theta + intercepts[k - 1] is the logit of P(X >= k).
    """

    item: str
    wave: int | None  # from 1. None for the version of the first wave, and of every wave that is tied to it
    previous: int | None  # the answer that it follows, if it is a split version
    n: int
    scores: list[int]  # those that occur; the others have probability 0
    slope: Estimate
    thresholds: list[Estimate]  # where the logit of the step up to category k is 0
    intercepts: list[Estimate]  # relative to the lowest category that occurs
    family: Family = field(repr=False)

    @property
    def inner_thresholds(self) -> list[Estimate]:
        """Those between the lowest and the highest score that occur."""
        return self.thresholds[self.scores[0] : self.scores[-1]]

    @property
    def location(self) -> float | None:
        """The mean of the inner thresholds, if all are known."""
        known = [b.estimate for b in self.inner_thresholds if b.estimate is not None]
        return sum(known) / len(known) if known and len(known) == len(self.inner_thresholds) else None

    def expected_score(self, theta: np.ndarray) -> np.ndarray:
        """The item's curve. It is NaN where the parameters are not identified."""
        theta = np.ravel(theta)
        if len(self.scores) == 1:
            return np.full(len(theta), float(self.scores[0]))
        slope = np.nan if self.slope.estimate is None else self.slope.estimate
        intercepts = np.array([0.0, *(self.intercepts[y - 1].estimate for y in self.scores[1:])], float)
        logits = step_logits(slope * theta, intercepts.tolist(), self.scores, self.family.cumulative)
        return np.array(self.scores) @ self.family.probabilities(logits)

    def to_dict(self) -> dict[str, Any]:
        return {
            "item": self.item,
            "wave": self.wave,
            "previous": self.previous,
            "n": self.n,
            "scores": list(self.scores),
            "slope": self.slope._asdict(),
            "thresholds": [threshold._asdict() for threshold in self.thresholds],
            "intercepts": [intercept._asdict() for intercept in self.intercepts],
        }


class ItemEstimates:
    """From x and its covariance to the versions, by the delta method."""

    def __init__(
        self,
        structure: Structure,
        x: np.ndarray,
        covariance: np.ndarray | None,
        unidentified: Collection[int],
        df: float | None,
    ) -> None:
        self.df = df
        self.structure, self.covariance, self.unidentified = structure, covariance, unidentified
        self.x: list[float] = x.tolist()

    def versions(self, codes: Sequence[Sequence[str]]) -> dict[str, Version]:
        members: dict[tuple[int, Place], list[Slot]] = {}
        for slot in self.structure.slots:
            members.setdefault((slot.item, slot.version), []).append(slot)
        return {
            self.structure.name(slots[0]): self._version(slots, max(len(codes[i]) - 1, 1))
            for (i, _), slots in members.items()
        }

    def _version(self, slots: list[Slot], n_steps: int) -> Version:
        slot = slots[0]
        slope, thresholds, intercepts = Estimate(), [Estimate()] * n_steps, [Estimate()] * n_steps
        if slot.slope != ZERO and slot.slope not in self.unidentified:
            slope = self._sum([(slot.slope, 1.0)])
        if slot.slope != ZERO and slot.intercepts[0] not in self.unidentified:
            terms = slot.intercept_terms()
            for y in slot.scores[1:]:
                intercepts[y - 1] = self._sum(terms[y])
                if slot.cumulative or y - 1 in terms:  # else, beside an empty category, it is infinite
                    below = [] if slot.cumulative else terms[y - 1]
                    fall = [*below, *((p, -weight) for p, weight in terms[y])]
                    thresholds[y - 1] = self._per_slope(fall, slot)
        return Version(
            item=self.structure.items[slot.item],
            wave=slot.wave + 1 if slot.version.is_later else None,
            previous=slot.version.previous,
            n=sum([member.n for member in slots]),
            scores=list(slot.scores),
            slope=slope,
            thresholds=thresholds,
            intercepts=intercepts,
            family=self.structure.model.family,
        )

    def shifts(self) -> dict[str, Estimate]:
        """Andrich and Kreiner's d: how far each threshold moves in favour of the previous answer."""
        earliest = {slot.item: slot for slot in reversed(self.structure.fitted) if slot.shift != ZERO}
        return {
            self.structure.items[i]: self._per_slope([(slot.shift, 1.0)], slot)
            for i, slot in sorted(earliest.items())
        }

    def stable_sds(self) -> dict[str, Estimate]:
        """Of each stable effect, in logits. The interval is that of the variance, cut at 0."""
        found = {}
        for i, p in sorted(
            {(slot.item, slot.stable) for slot in self.structure.fitted if slot.stable != ZERO}
        ):
            variance, sd = self._sum([(p, 1.0)]), math.sqrt(self.x[p])
            if variance.se and variance.lower is not None and variance.upper is not None and sd:
                ends = math.sqrt(max(variance.lower, 0)), math.sqrt(variance.upper)
                found[self.structure.items[i]] = Estimate(sd, variance.se / (2 * sd), *ends)
            else:
                found[self.structure.items[i]] = Estimate(sd)
        return found

    def _value(self, terms: Gradient) -> float:
        return sum([weight * self.x[p] for p, weight in terms])

    def _sum(self, terms: Gradient) -> Estimate:
        return delta_method(self._value(terms), terms, self.covariance, self.df)

    def _per_slope(self, terms: Gradient, slot: Slot) -> Estimate:
        """A sum of intercepts, in units of theta."""
        slope = self.x[slot.slope]
        if slope == 0 or slot.slope in self.unidentified:
            return Estimate()
        value = self._value(terms) / slope
        gradient = [*((p, weight / slope) for p, weight in terms), (slot.slope, -value / slope)]
        return delta_method(value, gradient, self.covariance, self.df)
