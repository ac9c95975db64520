"""A set of persons, grouped by what the conditional likelihood needs to know of them."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from itemsplit.conditional.kernels.likelihood import drop_determined, maximise, tally
from itemsplit.data.responses import MISSING, Responses


class Tally(NamedTuple):
    """The sufficient statistics of some persons."""

    totals: np.ndarray  # how many chose each category
    counts: np.ndarray  # how many are in each cell


@dataclass(frozen=True, eq=False)
class ConditionalSample:
    """Answers, and each person's cell: the pattern of answered items together with the raw score."""

    answers: np.ndarray  # (persons, items)
    offsets: np.ndarray  # item j has the categories offsets[j] to offsets[j + 1] - 1
    answered: np.ndarray  # (patterns, items)
    patterns: np.ndarray  # of each cell, ascending
    raw_scores: np.ndarray  # of each cell
    cell_of: np.ndarray  # of each person

    @classmethod
    def of(cls, data: Responses) -> Self:
        """The persons of a single wave."""
        answers = np.array(data.answers[:, 0], dtype=np.int8, order="C")
        offsets = np.r_[0, np.cumsum(np.maximum(data.categories, 2))]
        present = answers != MISSING
        if present.all():
            answered, pattern_of = present[:1], np.zeros(len(answers), np.int64)
        else:
            packed = np.packbits(present, axis=1)
            keys = packed.view(f"V{packed.shape[1]}").ravel()
            _, examples, pattern_of = np.unique(keys, return_index=True, return_inverse=True)
            answered = present[examples]
        raw = (answers * present).sum(axis=1, dtype=np.int64)
        cells, cell_of = np.unique(pattern_of * offsets[-1] + raw, return_inverse=True)
        return cls(answers, offsets, answered.copy(), cells // offsets[-1], cells % offsets[-1], cell_of)

    def __len__(self) -> int:
        return len(self.answers)

    def take(self, rows: np.ndarray) -> Self:
        """The persons at these positions, with only their cells."""
        cell_of = self.cell_of[rows]
        used = np.bincount(cell_of, minlength=len(self.patterns)) > 0
        return replace(
            self,
            answers=self.answers.take(rows, axis=0),
            patterns=self.patterns[used],
            raw_scores=self.raw_scores[used],
            cell_of=(np.cumsum(used) - 1)[cell_of],
        )

    @property
    def layout(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The arguments with which the kernels describe items and cells."""
        return self.offsets, self.answered, self.patterns, self.raw_scores

    def tally(self, rows: np.ndarray | None = None) -> Tally:
        """Of the persons at these positions, or of all."""
        totals, counts = np.zeros(self.offsets[-1]), np.zeros(len(self.patterns))
        rows = np.arange(len(self)) if rows is None else rows
        tally(self.answers, self.cell_of, rows, self.offsets, totals, counts)
        return Tally(totals, counts)

    def maximum(self, statistics: Tally, start: np.ndarray | None, tolerance: float) -> Maximum:
        """The conditional likelihood's maximum for these sufficient statistics."""
        totals, counts = statistics.totals.copy(), statistics.counts.copy()
        drop_determined(*self.layout, totals, counts)
        eta = np.log(totals + 0.5) if start is None else start.copy()
        loglik, converged = maximise(*self.layout, totals, counts, eta, tolerance)
        if not converged and start is not None:  # a start that has run away lies where the likelihood is flat
            return self.maximum(Tally(totals, counts), None, tolerance)
        return Maximum(loglik, eta, totals, counts, converged)


@dataclass(frozen=True, eq=False)
class Maximum:
    """Its totals and counts leave out the persons whose raw score fixes their answers."""

    loglik: float
    eta: np.ndarray  # the log weight of each category; -inf where it is not used
    totals: np.ndarray
    counts: np.ndarray
    converged: bool
