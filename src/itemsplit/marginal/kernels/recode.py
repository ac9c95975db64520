"""From answers by item to answers by slot: the paper's Figure 1."""

import numpy as np

from itemsplit.compiled import kernel
from itemsplit.marginal.kernels.layout import SlotTable
from itemsplit.model.structure import ANSWERED, ANY, UNANSWERED

HIGHEST = 127  # no score is above it


@kernel
def transpose(answers: np.ndarray, person: np.ndarray) -> np.ndarray:
    """(persons, waves, items) -> (waves, items, places). `person` is -1 at a place that is padding."""
    _, waves, items = answers.shape
    by_item = np.full((waves, items, person.size), -1, np.int8)
    for n in range(person.size):
        if person[n] >= 0:
            for t in range(waves):
                for i in range(items):
                    by_item[t, i, n] = answers[person[n], t, i]
    return by_item


@kernel
def tabulate(by_item: np.ndarray, categories: int) -> np.ndarray:
    """counts[t, i, 1 + previous answer, answer]. A previous answer that is missing has index 0."""
    waves, items, persons = by_item.shape
    counts = np.zeros((waves, items, categories + 1, categories), np.int64)
    nothing = np.full(persons, -1, np.int8)
    for t in range(waves):
        for i in range(items):
            now, before = by_item[t, i], by_item[t - 1, i] if t else nothing
            for previous in range(-1, categories if t else 0):
                for y in range(categories):
                    count = 0
                    for n in range(persons):
                        count += (now[n] == y) & (before[n] == previous)
                    counts[t, i, previous + 1, y] = count
    return counts


@kernel
def slot_scores(by_item: np.ndarray, slots: SlotTable) -> np.ndarray:
    """`Layout.scores`."""
    scores = np.empty((slots.wave.size, by_item.shape[2]), np.int8)
    for s in range(len(scores)):
        t, i, lowest, highest, top = (
            slots.wave[s],
            slots.item[s],
            slots.lowest[s],
            slots.highest[s],
            slots.top[s],
        )
        least = most = slots.previous[s]  # of the previous answer
        if slots.previous[s] == ANY:
            least, most = -1, HIGHEST
        elif slots.previous[s] == ANSWERED:
            least, most = 0, HIGHEST
        elif slots.previous[s] == UNANSWERED:
            least = most = -1
        now, before, out = by_item[t, i], by_item[max(t - 1, 0), i], scores[s]
        for n in range(out.size):
            belongs = (now[n] >= lowest) & (now[n] <= highest) & (before[n] >= least) & (before[n] <= most)
            out[n] = min(now[n] - lowest, top) if belongs else -1
    return scores


@kernel
def row_totals(
    scores: np.ndarray, first_row: np.ndarray, u: np.ndarray, first_person: np.ndarray
) -> np.ndarray:
    """`Layout.totals`."""
    totals = np.zeros((first_person.size - 1, u.size))
    for g in range(len(totals)):
        for s in range(len(scores)):
            y = scores[s, first_person[g] : first_person[g + 1]]
            for r in range(first_row[s], first_row[s + 1]):
                least, most = (0, HIGHEST) if r == first_row[s] else (int(u[r]), int(u[r]))
                count = 0
                for n in range(y.size):
                    count += (y[n] >= least) & (y[n] <= most)
                totals[g, r] = count
    return totals


@kernel
def answer_masks(scores: np.ndarray, first_slot: np.ndarray) -> tuple[np.ndarray, ...]:
    """`Layout.masks`, `first_mask`, `mask_of` and `share`. A wave's first mask is all who were there."""
    slots, persons = scores.shape
    waves = first_slot.size - 1
    masks = np.zeros((slots + waves, persons), np.int8)
    first_mask, mask_of, share = np.zeros(waves + 1, np.int64), np.zeros(slots, np.int64), np.zeros(slots)
    used = 0
    for t in range(waves):
        there = masks[used]
        used += 1
        for s in range(first_slot[t], first_slot[t + 1]):
            for n in range(persons):
                there[n] |= scores[s, n] >= 0
        for s in range(first_slot[t], first_slot[t + 1]):
            present = answered = 0
            for n in range(persons):
                masks[used, n] = scores[s, n] >= 0
                answered += scores[s, n] >= 0
                present += there[n]
            share[s] = answered / present
            mask_of[s] = first_mask[t] if answered == present else used
            used += answered < present
        if used < len(masks):  # the next wave starts from an empty mask
            for n in range(persons):
                masks[used, n] = 0
        first_mask[t + 1] = used
    return masks[:used], first_mask, mask_of, share
