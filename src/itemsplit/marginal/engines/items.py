"""A model's items as `kernels/cells.py` takes them, with the values that integrate a stable effect."""

import math
from functools import cache, lru_cache

import numpy as np

from itemsplit.data.responses import MAX_CATEGORIES
from itemsplit.marginal.kernels.cells import REACH, Links, Values
from itemsplit.model.parameters import ONE, ZERO
from itemsplit.model.structure import ANSWERED, ANY, UNANSWERED, Structure

LEAST_VARIANCE = 1e-8  # added, since the derivative by a variance divides that by the SD by twice the SD
# An item's *steepness* is tau times the SD that its summed scores may have. Up to these, so many
# Gauss-Hermite values give a cell's probability to about 1e-6. Beyond, equal spacing suits the steep curve.
GAUSS_HERMITE = {3: 0.12, 5: 0.33, 7: 0.52, 9: 0.7}
SPACING = 1.4  # over the root of 1 + steepness^2, which is the narrowest posterior SD of u
EFFECT_REACH = 4.9
MOST_EFFECTS = 121
MOST_PREVIOUS = MAX_CATEGORIES + 1  # no answer, and each score
_AFTER: dict[int, slice | int] = {ANY: slice(None), ANSWERED: slice(1, None), UNANSWERED: 0}


class Items:
    def __init__(self, structure: Structure) -> None:
        slots, n_items, waves = structure.fitted, len(structure.items), structure.model.trait.waves
        top = np.ones(n_items, np.int64)
        for slot in slots:
            top[slot.item] = max(top[slot.item], slot.scores[-1])
        self.scores = np.arange(top.max() + 1)

        # Positions in x.
        self.item = np.array([slot.item for slot in slots])
        self.wave = np.array([slot.wave for slot in slots])
        self.slope, self.shift, self.drift = np.array([(s.slope, s.shift, s.drift) for s in slots]).T
        self.variance = np.zeros(n_items, np.int64)
        self.intercept = np.zeros((len(slots), len(self.scores)), np.int64)
        self.occurs, shift_weight = np.zeros(self.intercept.shape, bool), np.zeros(self.intercept.shape)
        slot_of = np.full((n_items, waves, MOST_PREVIOUS), -1)
        rows: list[dict[int, int]] = [{ZERO: 0} for _ in range(n_items)]
        for s, slot in enumerate(slots):
            scores = list(slot.scores)
            self.variance[slot.item], self.occurs[s, scores] = slot.stable, True
            self.intercept[s, scores[1:]] = slot.intercepts
            shift_weight[s, scores] = [slot.shift_weight(y) for y in scores]
            slot_of[slot.item, slot.wave, _AFTER.get(slot.previous, slot.previous + 1)] = s
            for p in (slot.slope, *slot.intercepts, slot.shift, slot.drift, slot.stable):
                if p != ONE:
                    rows[slot.item].setdefault(p, len(rows[slot.item]))

        position = np.zeros((n_items, max(map(len, rows))), np.int64)
        row = np.zeros(len(structure.index), np.int64)
        for i, own in enumerate(rows):
            position[i, : len(own)], row[list(own)] = list(own), list(own.values())
        by_role = row[self.variance], row[self.slope], row[self.shift], row[self.drift], row[self.intercept]
        self.links = Links(slot_of, top, position, *by_role, shift_weight)
        self.waves = (slot_of >= 0).any(axis=2).sum(axis=1)  # at which each item is asked

    def effects_needed(self, x: np.ndarray, fineness: float) -> np.ndarray:
        """How many values of u each item needs. A `fineness` above 1 asks for more."""
        # A score's variance is at most 1/4 with two categories. With m + 1 it is seldom above m (m + 2) / 12,
        # which is that of equally likely ones.
        top = self.links.top
        steepness = fineness * np.sqrt(np.maximum(x[self.variance], 0) * self.waves * top * (top + 2) / 12)
        spaced = 2 * np.ceil(EFFECT_REACH * np.sqrt(fineness**2 + steepness**2) / SPACING - 0.5) + 1
        needed = np.clip(spaced, max(GAUSS_HERMITE) + 2, MOST_EFFECTS).astype(np.int64)
        for count, most in reversed(GAUSS_HERMITE.items()):
            needed[steepness <= most] = count
        return np.where(self.variance == ZERO, 1, needed)

    def values(self, x: np.ndarray, n_effects: np.ndarray) -> Values:
        links = self.links
        intercept = (
            x[self.intercept] + links.shift_weight * x[self.shift, None] - self.scores * x[self.drift, None]
        )
        intercept[~self.occurs] = -np.inf
        weight = np.exp(intercept - intercept.max(axis=1, keepdims=True))
        tau = np.sqrt(np.maximum(x[self.variance], 0) + LEAST_VARIANCE)
        effect, effect_weight = _effects(tuple(n_effects.tolist()))
        limit = REACH / links.top[:, None]
        logit = np.minimum(np.maximum(tau[:, None] * effect, -limit), limit)
        pull = np.exp(logit[:, :, None] * np.minimum(self.scores, links.top[:, None, None]))
        return Values(x[self.slope], weight, tau, n_effects, effect, effect_weight, pull)

    def information(self, x: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """Each slot's, at each of these locations, for a known u. An unknown one leaves less."""
        with np.errstate(divide="ignore"):
            intercept = np.log(self.values(x, np.ones(len(self.variance), np.int64)).weight)
        exponent = intercept[:, :, None] + np.multiply.outer(np.outer(x[self.slope], self.scores), theta)
        p = np.exp(exponent - exponent.max(axis=1, keepdims=True))
        p /= p.sum(axis=1, keepdims=True)
        return x[self.slope, None] ** 2 * (self.scores**2 @ p - (self.scores @ p) ** 2)


@lru_cache(maxsize=64)
def _effects(counts: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    values, weights = np.zeros((2, len(counts), max(counts)))
    for i, count in enumerate(counts):
        values[i, :count], weights[i, :count] = _standard_normal(count)
    return values, weights


@cache
def _standard_normal(count: int) -> tuple[np.ndarray, np.ndarray]:
    values: np.ndarray
    if count <= max(GAUSS_HERMITE):
        values, weights = np.polynomial.hermite_e.hermegauss(count)
    else:
        values = (np.arange(count) - count // 2) * (2 * EFFECT_REACH / count)
        weights = np.exp(-(values**2) / 2)
    weights = weights / weights.sum()
    return values / math.sqrt(weights @ values**2 or 1), weights
