"""A model and a sample as the arrays that kernels take. `kernels/layout.py` says what they mean."""

from functools import lru_cache

import numpy as np

from itemsplit.marginal.kernels.layout import TRAIT, Layout, SlotTable
from itemsplit.marginal.kernels.recode import HIGHEST, answer_masks, row_totals, slot_scores
from itemsplit.marginal.sample import Sample
from itemsplit.marginal.slots import REMEMBERED
from itemsplit.model.parameters import ZERO
from itemsplit.model.structure import Slot, Structure


@lru_cache(maxsize=REMEMBERED)
def slot_table(structure: Structure) -> SlotTable:
    return _table(structure.pieces)


def _table(slots: list[Slot]) -> SlotTable:
    return SlotTable(
        wave=np.array([slot.wave for slot in slots]),
        item=np.array([slot.item for slot in slots]),
        previous=np.array([slot.previous for slot in slots]),
        lowest=np.array([slot.scores[0] for slot in slots]),
        highest=np.array([slot.scores[-1] for slot in slots]),
        top=np.array([len(slot.steps(slot.scores[-1])) for slot in slots]),
    )


def answers_by_slot(structure: Structure, sample: Sample) -> np.ndarray:
    """The score of each fitted slot and place in the sample, or -1 where the slot is not the person's."""
    slots = _table(structure.fitted)
    least, most = np.zeros_like(slots.lowest), np.full_like(slots.lowest, HIGHEST)
    return slot_scores(sample.by_item, slots._replace(lowest=least, highest=most, top=most))


def lay_out(structure: Structure, slots: SlotTable, sample: Sample) -> Layout:
    trait = structure.model.trait
    first_row, links, u, w = _rows(structure)
    first_slot = slots.wave.searchsorted(np.arange(trait.waves + 1))
    scores = slot_scores(sample.by_item, slots)
    masks, first_mask, mask_of, share = answer_masks(scores, first_slot)
    return Layout(
        scores=scores,
        masks=masks,
        weight=sample.weight,
        first_slot=first_slot,
        first_mask=first_mask,
        first_row=first_row,
        mask_of=mask_of,
        share=share,
        links=links,
        u=u,
        w=w,
        totals=row_totals(scores, first_row, u, sample.first_person),
        tilt=np.empty((0, 0)),
    )


@lru_cache(maxsize=REMEMBERED)
def _rows(structure: Structure) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """`Layout.first_row`, `links`, `u` and `w`."""
    means, sds = structure.model.trait.means, structure.model.trait.sds
    first_row, u, w = [0], [], []
    linked: list[int] = []  # row after row: SLOPE, TRAIT, INTERCEPT, SHIFT
    for slot in structure.pieces:
        linked += slot.slope, sds[0][slot.wave], ZERO, ZERO  # the row A
        u.append(1)
        w.append(0)
        for y, intercept in zip(slot.scores[1:], slot.intercepts, strict=True):  # the rows C_y
            linked += slot.slope, means[0][slot.wave], intercept, slot.shift
            u.append(len(slot.steps(y)))
            w.append(slot.shift_weight(y))
        first_row.append(len(u))

    links = np.array(linked).reshape(1, len(u), -1).repeat(len(means), axis=0)
    for group in range(1, len(means)):  # each further group has its own means, and perhaps SDs
        for reference, own in zip(means[0] + sds[0], means[group] + sds[group], strict=True):
            links[group, links[0, :, TRAIT] == reference, TRAIT] = own
    return np.array(first_row), links, np.array(u, float), np.array(w, float)
