"""From the parameter vector to the quantities that are reported, by the delta method."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from itemsplit.marginal.design import Slot
from itemsplit.marginal.kernels.layout import ZERO
from itemsplit.marginal.solution import SINGULAR, Solution
from itemsplit.model.names import correlation_name

Z95 = 1.959963984540054
UNDETERMINED = 5.0  # a mean, a log SD or a correlation with a standard error above this is not known at all


class Estimate(NamedTuple):
    """A value with its standard error and 95% interval. What is not known is None."""

    estimate: float | None = None
    se: float | None = None
    lower: float | None = None
    upper: float | None = None

    @classmethod
    def normal(cls, value: float, se: float) -> "Estimate":
        return cls(value, se, value - Z95 * se, value + Z95 * se)


@dataclass(frozen=True)
class Version:
    """One set of item parameters: P(X = k) is proportional to exp(k slope theta + intercepts[k - 1])."""

    item: str
    wave: int | None  # None for the version of the first wave, and of every wave that is tied to it
    previous: int | None  # the answer that it follows, if it is a split version
    n: int
    scores: list[int]  # those that occur; the others have probability 0
    slope: Estimate
    thresholds: list[Estimate]  # where category k and the one below it are equally likely
    intercepts: list[Estimate]  # relative to the lowest category that occurs

    @property
    def location(self) -> float | None:
        """The mean of the thresholds between the lowest and the highest score that occur."""
        known = [
            b.estimate for b in self.thresholds[self.scores[0] : self.scores[-1]] if b.estimate is not None
        ]
        return sum(known) / len(known) if known and len(known) == self.scores[-1] - self.scores[0] else None

    def expected_score(self, theta: np.ndarray) -> np.ndarray:
        """The item's curve. It is NaN where the parameters are not identified."""
        scores, slope = np.array(self.scores), self.slope.estimate if len(self.scores) > 1 else 0.0
        intercepts = np.array([0.0, *(self.intercepts[y - 1].estimate for y in self.scores[1:])], dtype=float)
        logits = np.outer(np.array(slope, dtype=float) * theta, scores - scores[0]) + intercepts
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds @ scores / odds.sum(axis=1)


class Estimates:
    def __init__(self, solution: Solution, covariance: np.ndarray | None) -> None:
        self.design, self.covariance, self.x = solution.design, covariance, solution.x.tolist()
        self.known = solution.design.identification
        self.curvature = solution.covariance  # it shows what the data leave open, even if no SE is wanted
        self.runaways = solution.runaways
        self.undetermined: list[str] = []

    def delta(self, value: float, gradient: Iterable[tuple[int, float]]) -> Estimate:
        """A function of the parameters, given its derivatives as (index, derivative)."""
        if not math.isfinite(value):
            return Estimate()
        if not (se := _standard_error(self.covariance, list(gradient))):
            return Estimate(value)
        return Estimate.normal(value, se)

    def _population(
        self, name: str, value: float, gradient: list[tuple[int, float]], unit: float = 1
    ) -> Estimate:
        if any(p in self.runaways for p, _ in gradient):
            return Estimate()
        if _standard_error(self.curvature, gradient) > UNDETERMINED * unit:
            self.undetermined.append(name)
            return Estimate()
        return self.delta(value, gradient)

    def contrast(self, name: str, *terms: tuple[int, int, int]) -> Estimate:
        """A sum of sign * mean[group, wave]."""
        if not self.known.has_contrast(terms):
            return Estimate()
        gradient = [(self.design.means[g][t], float(sign)) for sign, g, t in terms]
        return self._population(name, sum([sign * self.x[p] for p, sign in gradient]), gradient)

    def population(self) -> dict[str, Estimate]:
        design, waves = self.design, range(self.design.waves)
        found = {f"mu{t + 1}": self.contrast(f"mu{t + 1}", (1, 0, t), (-1, 0, 0)) for t in waves[1:]}

        for t, p in enumerate(design.sds):
            name, sd = f"sigma{t + 1}", self.x[p]
            found[name] = (
                self._population(name, sd, [(p, 1.0)], max(sd, 1)) if self.known.has_unit(t) else Estimate()
            )
            if se := found[name].se:  # an SD's interval is symmetric on the log scale
                factor = math.exp(min(Z95 * se / sd, 50))
                found[name] = Estimate(sd, se, sd / factor, sd * factor)

        angles, unknown = np.array(self.x[design.angles]), design.correlation.unknown(self.known.apart)
        matrix = design.correlation.matrix(angles)
        jacobian = None if self.curvature is None else design.correlation.jacobian(angles)
        for s, t in combinations(waves, 2):
            name, rho = correlation_name(s, t), float(matrix[s, t])
            if (s, t) in unknown:
                found[name] = Estimate()
            elif abs(rho) > 1 - SINGULAR:
                found[name] = Estimate(math.copysign(1.0, rho))
            else:
                derivatives = [] if jacobian is None else jacobian[:, s, t].tolist()
                found[name] = self._population(name, rho, list(enumerate(derivatives, design.angles.start)))
                if se := found[name].se:
                    found[name] = Estimate(rho, se, max(rho - Z95 * se, -1.0), min(rho + Z95 * se, 1.0))
        return found

    def groups(self) -> dict[str, dict[str, Estimate]]:
        """Each group's means, its changes from wave 1, and how those differ from the first group's."""
        found: dict[str, dict[str, Estimate]] = {}
        for g, group in enumerate(self.design.sample.data.groups):
            terms: dict[str, list] = {f"mu{t + 1}": [(1, g, t), (-1, 0, 0)] for t in range(self.design.waves)}
            for t in range(1, self.design.waves):
                terms[f"change{t + 1}"] = [(1, g, t), (-1, g, 0)]
            for t in range(1, self.design.waves if g else 0):
                terms[f"difference{t + 1}"] = [(1, g, t), (-1, g, 0), (-1, 0, t), (1, 0, 0)]
            found[group] = {
                name: self.contrast(f"{name} of {group}", *parts) for name, parts in terms.items()
            }
        return found

    def versions(self) -> dict[str, Version]:
        members: dict[tuple, list[Slot]] = {}
        for slot in self.design.slots:
            members.setdefault((slot.item, slot.version), []).append(slot)
        return {self.design.name(slots[0]): self._version(slots) for slots in members.values()}

    def _version(self, slots: list[Slot]) -> Version:
        slot, data = slots[0], self.design.sample.data
        steps = range(1, max(len(data.codes[slot.item]), 2))
        slope, thresholds, intercepts = Estimate(), [Estimate() for _ in steps], [Estimate() for _ in steps]
        if slot.slope and self.known.has_unit(slot.wave):
            slope = self.delta(self.x[slot.slope], [(slot.slope, 1.0)])
        if slot.slope and self.known.has_thresholds(slot):
            terms = {
                y: [(p, 1.0), (slot.shift, slot.shift_weight(y))]
                for y, p in zip(slot.scores, (ZERO, *slot.intercepts), strict=True)
            }
            for y in slot.scores[1:]:
                intercepts[y - 1] = self.delta(self._value(terms[y]), terms[y])
                if y - 1 in terms:  # beside an empty category a threshold is infinite
                    thresholds[y - 1] = self._per_slope(
                        [*terms[y - 1], *((p, -w) for p, w in terms[y])], slot
                    )
        wave = slot.wave + 1 if slot.version else None
        previous = slot.previous if len(slot.version) == 2 else None
        n = sum(sum(member.counts) for member in slots)
        return Version(data.items[slot.item], wave, previous, n, slot.scores, slope, thresholds, intercepts)

    def shifts(self) -> dict[str, Estimate]:
        """Andrich and Kreiner's d: how far each threshold moves in favour of the previous answer."""
        slots = {slot.item: slot for slot in reversed(self.design.fitted) if slot.shift}
        return {
            self.design.sample.data.items[i]: self._per_slope([(slots[i].shift, 1.0)], slots[i])
            for i in sorted(slots)
        }

    def _value(self, terms: list[tuple[int, float]]) -> float:
        return sum([weight * self.x[p] for p, weight in terms])

    def _per_slope(self, terms: list[tuple[int, float]], slot: Slot) -> Estimate:
        """A sum of intercepts, in units of theta."""
        slope = self.x[slot.slope]
        if slope == 0 or not self.known.has_unit(slot.wave):
            return Estimate()
        value = self._value(terms) / slope
        return self.delta(
            value, [*((p, weight / slope) for p, weight in terms), (slot.slope, -value / slope)]
        )


def _standard_error(covariance: np.ndarray | None, gradient: list[tuple[int, float]]) -> float:
    if covariance is None:
        return 0.0
    entry = covariance.item
    return math.sqrt(max(sum([a * b * entry(p, q) for p, a in gradient for q, b in gradient]), 0.0))
