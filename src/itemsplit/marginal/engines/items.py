"""A model's items as `kernels/cells.py` takes them, with the values that integrate a stable effect."""

import math
from collections.abc import Hashable
from functools import cache, lru_cache

import numpy as np

from itemsplit.marginal.kernels.cells import REACH, SCORES, Links, Values
from itemsplit.marginal.kernels.lanes import WIDTH
from itemsplit.model.parameters import ONE, ZERO
from itemsplit.model.structure import Structure

LEAST_VARIANCE = 1e-6  # added, since the derivative by a variance divides that by the SD by twice the SD
# An item's *steepness* is tau times the SD that its summed scores may have. Up to these, so many
# Gauss-Hermite values give a cell's probability to about 1e-6. Beyond, equal spacing suits the steep curve.
GAUSS_HERMITE = {3: 0.12, 5: 0.33, 7: 0.52, 9: 0.7}
SPACING = 1.4  # over the root of 1 + steepness^2, which is the narrowest posterior SD of u
EFFECT_REACH = 4.9
MOST_EFFECTS = 121


class Items:
    """Kernels know an item's parameters by row. In each group a row is the sum of two entries of x."""

    def __init__(self, structure: Structure, categories: int) -> None:
        slots, n_items, trait = structure.pieces, len(structure.items), structure.model.trait
        self.size, self.is_graded = len(structure.index), structure.model.family.cumulative
        self.item, self.wave = np.array([(slot.item, slot.wave) for slot in slots]).T
        self.highest = np.array([len(slot.steps(slot.scores[-1])) for slot in slots])
        top = np.ones(n_items, np.int64)
        np.maximum.at(top, self.item, self.highest)
        self.scores = np.arange(top.max() + 1)

        rows: list[dict[Hashable, int]] = [{ZERO: 0} for _ in range(n_items)]
        sums = []  # item, row, and its two positions in x for each group

        def row(i: int, p: int, by_group: tuple[int, ...] = ()) -> int:
            key = (p, by_group) if by_group else p * (p != ONE)
            if key not in rows[i]:
                rows[i][key] = len(rows[i])
                sums.append((i, rows[i][key], p, *(by_group or [ZERO] * len(trait.means))))
            return rows[i][key]

        self.slope = np.array([slot.slope for slot in slots])
        self.variance, variance_row = np.zeros((2, n_items), np.int64)
        by_role = np.zeros((3, len(slots)), np.int64)
        intercept_row = np.zeros((len(slots), len(self.scores)), np.int64)
        self.occurs, shift_weight = np.zeros(intercept_row.shape, bool), np.zeros(intercept_row.shape)
        # By item, wave, 1 + previous answer, 1 + answer and piece.
        categories = 1 + max(categories, *(max(slot.scores[-1], slot.previous) + 1 for slot in slots))
        self.table = np.full((n_items, trait.waves, categories, categories, 1 + self.is_graded), -1, np.int32)
        for s, slot in enumerate(slots):
            i, own = slot.item, [len(slot.steps(y)) for y in slot.scores]
            by_role[:, s] = row(i, slot.slope), row(i, slot.shift), row(i, slot.drift, slot.group_drift)
            intercept_row[s, own[1:]] = [row(i, p) for p in slot.intercepts]
            self.variance[i], variance_row[i], self.occurs[s, own] = slot.stable, row(i, slot.stable), True
            shift_weight[s, own] = [slot.shift_weight(y) for y in slot.scores]
            for y, score in zip(slot.scores, own, strict=True):
                self.table[i, slot.wave, slot.after, 1 + y, score * self.is_graded] = s * SCORES + score

        n_rows = max(map(len, rows))
        # Unsigned, so that kernels need not look for a negative index.
        indices = top, variance_row, self.wave, *by_role, intercept_row
        self.links = Links._make([n_rows, *(each.astype(np.uint32) for each in indices), shift_weight])
        item, number, *positions = np.array(sums).T
        self.places, self.common, self.by_group = item * n_rows + number, positions[0], positions[1:]
        self.waves = (self.table >= 0).any(axis=(2, 3, 4)).sum(axis=1)  # at which each item is asked
        # For each slot, the range of those that are pieces of the same.
        ends = np.cumsum(counts := [len(slot.pieces()) for slot in structure.fitted])
        self.steps = np.repeat(np.c_[ends - counts, ends], counts, axis=0)

    def codes(self, answers: np.ndarray, item: np.ndarray | None = None) -> np.ndarray:
        """The answers' last axis is the wave. The one before is the item, unless `item` gives those."""
        item = np.arange(len(self.table)) if item is None else item
        previous = np.concatenate([np.full_like(answers[..., :1], -1), answers[..., :-1]], axis=-1)
        found = self.table[item[:, None], np.arange(answers.shape[-1]), previous + 1, answers + 1]
        return np.ascontiguousarray(found.reshape(*answers.shape[:-1], -1))

    def by_row(self, x: np.ndarray, group: int) -> np.ndarray:
        """The values of the parameters, by item and row."""
        values = np.zeros((len(self.table), self.links.n_rows))
        values.flat[self.places] = x[self.common] + x[self.by_group[group]]
        return values

    def in_x(self, derivatives: np.ndarray, group: int) -> np.ndarray:
        """From derivatives by item and row, which are the last two axes, to those by x."""
        own = derivatives.reshape(*derivatives.shape[:-2], -1)[..., self.places]
        found = np.zeros((*own.shape[:-1], self.size))
        found[..., self.common] = found[..., self.by_group[group]] = own
        found[..., ZERO] = 0.0
        return found

    def effects_needed(self, x: np.ndarray, fineness: float) -> np.ndarray:
        """How many values of u each item needs. A `fineness` above 1 asks for more."""
        # An answer tells of u about the variance of a binomial score, and at most 1/3 if it is graded.
        information = self.waves * (1 / 3 if self.is_graded else self.links.top / 4)
        steepness = fineness * np.sqrt(np.maximum(x[self.variance], 0) * information)
        spaced = 2 * np.ceil(EFFECT_REACH * np.sqrt(fineness**2 + steepness**2) / SPACING - 0.5) + 1
        needed = np.clip(spaced, max(GAUSS_HERMITE) + 2, MOST_EFFECTS).astype(np.int64)
        for count, most in reversed(GAUSS_HERMITE.items()):
            needed[steepness <= most] = count
        return np.where(self.variance == ZERO, 1, needed)

    def values(self, by_row: np.ndarray, n_effects: np.ndarray) -> Values:
        links, item = self.links, self.item
        intercept = by_row[item[:, None], links.intercept_row]
        intercept += links.shift_weight * by_row[item, links.shift_row, None]
        intercept -= self.scores * by_row[item, links.drift_row, None]
        intercept[~self.occurs] = -np.inf
        weight = np.exp(intercept - intercept.max(axis=1, keepdims=True))
        slope = by_row[item, links.slope_row] + (links.slope_row == 0)
        tau = np.sqrt(np.maximum(by_row[np.arange(len(by_row)), links.variance_row], 0) + LEAST_VARIANCE)
        effect, effect_weight = _effects(tuple(n_effects.tolist()))
        limit = REACH / links.top[:, None]
        logit = np.minimum(np.maximum(tau[:, None] * effect, -limit), limit)
        pull = np.exp(logit[:, None] * np.minimum(self.scores, links.top[:, None])[:, :, None])
        return Values(slope, weight, tau, n_effects.astype(np.uint32), effect, effect_weight, pull)

    def information(self, x: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """Each slot's, at each of these locations, for a known u. An unknown one leaves less."""
        with np.errstate(divide="ignore"):
            intercept = np.log(self.values(self.by_row(x, 0), np.ones(len(self.variance), np.int64)).weight)
        exponent = intercept[:, :, None] + np.multiply.outer(np.outer(x[self.slope], self.scores), theta)
        p = np.exp(exponent - exponent.max(axis=1, keepdims=True))
        p /= p.sum(axis=1, keepdims=True)
        return x[self.slope, None] ** 2 * (self.scores**2 @ p - (self.scores @ p) ** 2)


@lru_cache(maxsize=64)
def _effects(counts: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    values, weights = np.zeros((2, len(counts), math.ceil(max(counts) / WIDTH) * WIDTH))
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
