"""The persons who enter a fit or are scored, arranged once for every model that meets them."""

import math
from functools import cached_property

import numpy as np

from itemsplit.data.entry import Entry
from itemsplit.data.predictors import Predictors, predictors
from itemsplit.data.responses import Responses
from itemsplit.errors import InputError
from itemsplit.marginal.kernels.layout import LANES
from itemsplit.marginal.kernels.moments import ClassicalMoments, classical_moments
from itemsplit.marginal.kernels.recode import tabulate, transpose
from itemsplit.model.structure import Slot
from itemsplit.model.traits import Trait


class Sample:
    """Answers by wave and item, with each group's persons side by side."""

    def __init__(self, data: Responses, complete_cases: bool = False, entry: Entry | None = None) -> None:
        self.data = data
        answers = data.answers
        used = answered = (answers.reshape(len(answers), -1) >= 0).any(axis=1)
        if complete_cases:
            asked = answers.max(axis=0) >= 0
            used = answered & (answers[:, asked].min(axis=1, initial=0) >= 0)
        self.n_unscreened = 0
        if entry:  # they were admitted by answers that are not there, so nothing puts them on the scale
            lacking = used & (answers[:, 0].max(axis=1) < 0)
            if entry.groups:
                lacking &= np.any([data.members[name] for name in entry.groups], axis=0)
            used, self.n_unscreened = used & ~lacking, int(np.count_nonzero(lacking))
        self.n_persons = int(np.count_nonzero(used))
        self.n_without_answers = len(answers) - int(np.count_nonzero(answered))
        self.n_incomplete = len(answers) - self.n_without_answers - self.n_unscreened - self.n_persons

        groups = [used] if data.group is None else [used & (data.group == g) for g in range(len(data.groups))]
        members = [np.flatnonzero(group) for group in groups]
        self.group_sizes = [len(rows) for rows in members]
        self.first_person = np.cumsum([0] + [math.ceil(size / LANES) * LANES for size in self.group_sizes])
        self.person = np.full(self.first_person[-1], -1)  # each place's row in the data
        for first, rows in zip(self.first_person, members, strict=False):
            self.person[first : first + len(rows)] = rows
        self.weight = (self.person >= 0).astype(float)

        self.by_item = transpose(answers, self.person)

    @cached_property
    def counts(self) -> np.ndarray:
        """By wave, item, 1 + previous answer, and answer. A previous answer that is missing has index 0."""
        return tabulate(self.by_item, int(self.by_item.max()) + 1)

    @cached_property
    def frequencies(self) -> np.ndarray:
        """By wave, item and score."""
        return self.counts.sum(axis=2)

    def answers_to(self, slot: Slot) -> np.ndarray:
        """Their counts by score."""
        return self.counts[slot.wave, slot.item, slot.after].sum(axis=0)

    @cached_property
    def predictors(self) -> Predictors:
        return predictors(self.data, self.rows)

    def regressors(self, trait: Trait) -> np.ndarray:
        """By row of the data: 1, and the covariates if the trait has them."""
        ones = np.ones((len(self.data.answers), 1))
        return np.hstack([ones, self.predictors.values]) if trait.covariates else ones

    @property
    def rows(self) -> np.ndarray:
        """The rows of the data that are in the sample."""
        return self.person[self.person >= 0]

    @cached_property
    def _place(self) -> np.ndarray:
        """Of each row of the data, or -1."""
        place = np.full(len(self.data.answers), -1)
        place[self.rows] = np.flatnonzero(self.person >= 0)
        return place

    def by_row(self, values: np.ndarray, others: float) -> np.ndarray:
        """The last axis, from the sample's places to the data's rows. Rows not in it get `others`."""
        last = np.full((*values.shape[:-1], 1), others, values.dtype)
        return np.concatenate([values, last], axis=-1).take(self._place, axis=-1)

    @cached_property
    def item_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each item's mean and variance over all waves."""
        pooled = self.frequencies.sum(axis=0)
        scores, answers = np.arange(pooled.shape[1]), np.maximum(pooled.sum(axis=1), 1)
        mean = pooled @ scores / answers
        return mean, pooled @ scores**2 / answers - mean**2

    @cached_property
    def classical(self) -> ClassicalMoments:
        return classical_moments(self.by_item, *self.item_moments)


def fitting_sample(data: Responses, complete_cases: bool = False, entry: Entry | None = None) -> Sample:
    sample = Sample(data, complete_cases, entry)
    if sample.n_persons < 2:
        kind = "every answer" if complete_cases else "an answer"
        raise InputError(f"A model needs at least two persons with {kind}; there are {sample.n_persons}.")
    return sample
