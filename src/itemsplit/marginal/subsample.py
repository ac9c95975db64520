"""Some of a design's persons, under its very parameters."""

from dataclasses import replace

import numpy as np

from itemsplit.data.responses import Responses
from itemsplit.marginal.design import Design
from itemsplit.marginal.sample import Sample
from itemsplit.model.model import KnownItem
from itemsplit.model.structure import Slot


def design_of(whole: Design, x: np.ndarray, rows: np.ndarray) -> Design:
    """For these rows of the data. Its vector x is laid out as the whole's, whichever answers they lack.

    The items at x count as known, so they set the scale, and no mean or SD has to.
    """
    structure = whole.structure
    first = {slot.item: slot for slot in structure.fitted if not slot.version.is_later}
    known = tuple(
        KnownItem(structure.items[i], slot.scores, x.item(slot.slope), tuple(x[list(slot.intercepts)]))
        for i, slot in first.items()
    )
    return Design(_Part(whole.sample, rows), replace(whole.model, known=known))


def persons_of(data: Responses, rows: np.ndarray) -> Responses:
    """Their answers, groups and clusters."""
    group, cluster = (None if each is None else each[rows] for each in (data.group, data.cluster))
    return replace(
        data, answers=data.answers[rows], group=group, cluster=cluster, ids={}, covariates={}, unused={}
    )


class _Part(Sample):
    """It shows the whole's counts, from which a model's item versions follow."""

    def __init__(self, whole: Sample, rows: np.ndarray) -> None:
        super().__init__(persons_of(whole.data, rows))
        own, self.counts = self.counts, whole.counts
        self._own_counts = np.pad(own, [(0, more) for more in np.subtract(whole.counts.shape, own.shape)])

    def answers_to(self, slot: Slot) -> np.ndarray:
        return self._own_counts[slot.wave, slot.item, slot.after].sum(axis=0)
