"""The factors of a graded item's likelihood that are free of theta: 1 - exp(-gap) for each inner answer.

A category's *gap* is the difference of the logits of the steps into it and out of it. These factors go to 0
with the gap, which keeps the thresholds in order. `Slot.pieces` has the rest of the likelihood.
"""

from functools import cached_property

import numpy as np

from itemsplit.marginal.arrays import answers_by_slot
from itemsplit.marginal.likelihood import PersonTerms
from itemsplit.marginal.penalties import Penalty
from itemsplit.marginal.sample import Sample
from itemsplit.model.structure import Structure

# A negative shift could close a category that nobody chose in some version. Below this gap is a barrier.
NARROW = 0.02


class Ordering(Penalty):
    def __init__(self, structure: Structure, sample: Sample) -> None:
        self.structure, self.sample = structure, sample
        rows = []
        for s, slot in enumerate(structure.fitted):
            counts = sample.answers_to(slot).tolist()
            for k in range(1, len(slot.scores) - 1):
                y, above = slot.scores[k : k + 2]
                pull = slot.shift_weight(y) - slot.shift_weight(above)
                rows.append((s, y, counts[y], pull, *slot.intercepts[k - 1 : k + 1], slot.shift))
        table = np.array(rows, int).reshape(-1, 7)
        self.slot, self.score, self.counts, pull = table.T[:4]
        self.positions, self.weights = table[:, 4:], np.c_[np.ones(len(table)), -np.ones(len(table)), pull]

    def _gaps(self, x: np.ndarray) -> np.ndarray:
        return (x[self.positions] * self.weights).sum(axis=1)

    def _barrier(self, gaps: np.ndarray) -> np.ndarray:
        """Its root."""
        return np.log(np.minimum(gaps, NARROW) / NARROW) * (self.counts == 0)

    def value(self, x: np.ndarray) -> float:
        if ((gaps := self._gaps(x)) <= 0).any():
            return np.inf
        return float((self._barrier(gaps) ** 2).sum() / 2 - self.counts @ np.log(-np.expm1(-gaps)))

    def gradient(self, x: np.ndarray) -> np.ndarray:
        gaps = self._gaps(x).clip(1e-9, 300)
        by_gap = self._barrier(gaps) / gaps - self.counts / np.expm1(gaps)
        return np.bincount(self.positions.ravel(), (by_gap[:, None] * self.weights).ravel(), x.size)

    def add_curvature(self, x: np.ndarray, information: np.ndarray) -> None:
        gaps = self._gaps(x).clip(1e-9, 300)
        barrier = self._barrier(gaps)
        bend = (1 - barrier) * (barrier < 0) / gaps**2 + self.counts * np.exp(gaps) / np.expm1(gaps) ** 2
        products = bend[:, None, None] * self.weights[:, :, None] * self.weights[:, None]
        np.add.at(information, (self.positions[:, :, None], self.positions[:, None]), products)

    @cached_property
    def _answers(self) -> np.ndarray:
        """By slot and row of the data."""
        return self.sample.by_row(answers_by_slot(self.structure, self.sample), -1)

    def share_out(self, x: np.ndarray, terms: PersonTerms) -> PersonTerms:
        gaps, jacobian = self._gaps(x).clip(1e-9, 300), np.zeros((len(self.slot), x.size))
        np.add.at(jacobian, (np.arange(len(self.slot))[:, None], self.positions), self.weights)
        chose = self.score == self._answers[:, terms.rows][self.slot].T
        loglik, scores = chose @ np.log(-np.expm1(-gaps)), chose / np.expm1(gaps) @ jacobian
        return PersonTerms(terms.rows, terms.loglik + loglik, terms.scores + scores)
