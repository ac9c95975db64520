"""A model applied to a sample: its item versions, its parameters, and their layout for the kernels."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from itemsplit.errors import InputError
from itemsplit.marginal.identification import Identification
from itemsplit.marginal.kernels.layout import ONE, TRAIT, ZERO, Layout
from itemsplit.marginal.kernels.recode import ANSWERED, ANY, answer_masks, row_totals, slot_scores
from itemsplit.marginal.sample import Sample
from itemsplit.marginal.trait import Correlation, FreeCorrelation, MarkovCorrelation
from itemsplit.model.model import Model, Treatment, Varies

MAX_PARAMETERS = 6000  # the information matrix is dense
# Past these bounds a parameter has run away: the likelihood is all but flat there.
BOUNDS = {"slope": 15.0, "intercept": 2000.0, "shift": 10.0, "mean": 15.0}
SD_BOUNDS = 0.02, 15.0
SHIFT_PRIOR = 2.0  # the SD of a penalised shift, in logits

Key = tuple  # a parameter: its kind, then what it belongs to


class Slot(NamedTuple):
    """An item version at one wave."""

    wave: int
    item: int
    previous: int  # the score that it follows, or ANY, or ANSWERED
    version: tuple[int, ...]  # (), (wave,) or (wave, previous)
    counts: list[int]  # its answers by score
    scores: list[int]  # the scores that it gives a probability. With only one, it has no parameters
    slope: int  # this and the next two are indices into x; ZERO if there is no such parameter
    intercepts: tuple[int, ...]  # for scores[1:]
    shift: int

    def shift_weight(self, score: int) -> int:
        """The shift's share in an intercept: each step away from the previous answer costs one shift."""
        return abs(self.scores[0] - self.previous) - abs(score - self.previous) if self.shift else 0


class Design:
    def __init__(self, sample: Sample, model: Model) -> None:
        self.sample, self.model = sample, model
        self.waves, self.groups = sample.by_item.shape[0], len(sample.group_sizes)
        correlation = MarkovCorrelation if model.markov else FreeCorrelation
        self.correlation: Correlation = correlation(self.waves)

        # x holds the two constants, the means by group and wave, the SDs, the angles, and then the items.
        self.index: dict[Key, int] = {("constant", 0): ZERO, ("constant", 1): ONE}
        self.means = [[self._parameter("mean", g, t) for t in range(self.waves)] for g in range(self.groups)]
        self.sds = [self._parameter("sd", t) for t in range(self.waves)]
        angles = [self._parameter("angle", k) for k in range(self.correlation.size)]
        self.angles = slice(self.sds[-1] + 1, self.sds[-1] + 1 + len(angles))

        slots = []
        frequencies = sample.frequencies.transpose(1, 0, 2).tolist()
        for i, treatment in enumerate(model.treatments):
            slots += self._item_slots(i, treatment, frequencies[i])
        self.slots = slots
        self.n_responses = sum([sum(slot.counts) for slot in slots])
        self.n_left_out = int(sample.frequencies.sum()) - self.n_responses  # for want of a previous answer
        self.size = len(self.index)
        if self.size > MAX_PARAMETERS:
            raise InputError(f"The model has {self.size} parameters, and the limit is {MAX_PARAMETERS}.")

        self.fitted = sorted([slot for slot in slots if slot.slope])
        if not self.fitted:
            raise InputError("No item has two different answers, so there is nothing to fit.")
        self.slot_table = np.array([n for slot in self.fitted for n in (*slot[:3], slot.scores[0])]).reshape(
            -1, 4
        )
        self.layout = self._layout()
        self.identification = Identification(self.fitted, self.layout)
        self.box = self.lower, self.upper = self._bounds()
        self.free = self.lower < self.upper
        redundant = self.correlation.redundant_angles(self.identification.apart)
        self.n_parameters = int(np.count_nonzero(self.free)) - redundant
        self.penalised = sorted(
            {s.shift for s in self.fitted if s.shift and model.treatments[s.item].penalised}
        )

    def _parameter(self, *key: object) -> int:
        return self.index.setdefault(key, len(self.index))

    def _item_slots(self, i: int, treatment: Treatment, frequencies: list) -> list[Slot]:
        """One item's slots, with their parameters."""
        cells = [(t, ANY, row) for t, row in enumerate(frequencies) if any(row)]  # the answers by score
        if treatment.paired:
            cells[1:] = self._paired_cells(i, [t for t, _, _ in cells[1:]], treatment.splits)
        if treatment.shift and len({previous for _, previous, _ in cells[1:]}) < 2:
            # After a single previous answer, a shift cannot be told from drift.
            treatment = treatment._replace(shift=False, intercepts=Varies.BY_WAVE)

        # A later cell's place is its wave and previous answer. A parameter's owner is as much of the place
        # as the parameter varies with, so () is the first wave and all that is tied to it.
        owners: dict[tuple, list] = {}
        for t, previous, row in cells:
            place = (t, previous) if t > cells[0][0] else ()
            owners.setdefault(place[: treatment.intercepts], []).append((row, t, previous, place))

        slots, index, has_slopes = [], self.index, self.model.has_slopes
        detail = Varies.BY_PREVIOUS if treatment.splits else treatment.intercepts
        for owner, members in owners.items():
            # A score that none of an owner's cells shows has probability 0.
            scores = sorted({y for member in members for y, count in enumerate(member[0]) if count})
            intercepts = tuple([index.setdefault(("intercept", i, owner, y), len(index)) for y in scores[1:]])
            for row, t, previous, place in members:
                slope = shift = ZERO
                if intercepts:
                    slope = self._parameter("slope", i, place[: treatment.slope]) if has_slopes else ONE
                    shift = self._parameter("shift", i) if treatment.shift and place else ZERO
                slots.append(Slot(t, i, previous, place[:detail], row, scores, slope, intercepts, shift))
        return slots

    def _paired_cells(self, i: int, waves: list[int], splits: bool) -> list[tuple]:
        """The answers that follow a previous one: by that answer if the item `splits`, or else together."""
        cells: list[tuple] = []
        for t in waves:
            table = self.sample.counts[t, i, 1:]
            rows = enumerate(table.tolist()) if splits else [(ANSWERED, table.sum(axis=0).tolist())]
            cells += [(t, previous, row) for previous, row in rows if any(row)]
        return cells

    def _layout(self) -> Layout:
        rows: list[int] = []  # six numbers a row: the four links, u and w
        first_row = [0]
        for slot in self.fitted:
            rows += slot.slope, self.sds[slot.wave], ZERO, ZERO, 1, 0
            for y, intercept in zip(slot.scores[1:], slot.intercepts, strict=True):
                rows += slot.slope, self.means[0][slot.wave], intercept, slot.shift
                rows += y - slot.scores[0], slot.shift and slot.shift_weight(y)
            first_row.append(len(rows) // 6)
        table, first_rows = np.array(rows).reshape(-1, 6), np.array(first_row)
        links = np.repeat(table[None, :, :4], self.groups, axis=0)
        for g in range(1, self.groups):
            links[g, table[:, TRAIT] < self.sds[0], TRAIT] += g * self.waves
        u, w = table[:, 4].astype(float), table[:, 5].astype(float)

        first_slot = self.slot_table[:, 0].searchsorted(np.arange(self.waves + 1))
        scores = slot_scores(self.sample.by_item, self.slot_table)
        masks, first_mask, mask_of, share = answer_masks(scores, first_slot)
        totals = row_totals(scores, first_rows, u, self.sample.first_person)
        weight = self.sample.weight
        return Layout(
            scores, masks, weight, first_slot, first_mask, first_rows, mask_of, share, links, u, w, totals
        )

    def _bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The box that x stays in. It has no width where a parameter is fixed."""
        upper = np.array([BOUNDS.get(key[0], np.inf) for key in self.index])
        lower = -upper
        lower[self.sds], upper[self.sds] = SD_BOUNDS
        fixed = {ZERO: 0.0, ONE: 1.0}
        fixed |= {self.means[g][t]: 0.0 for g, t in self.identification.fixed_means}
        fixed |= {self.sds[t]: 1.0 for t in self.identification.fixed_sds}
        unseen = self.correlation.unseen_angles(self.identification.apart)
        fixed |= {self.angles.start + k: np.pi / 3 for k in unseen}
        for p, value in fixed.items():
            lower[p] = upper[p] = value
        return lower, upper

    @cached_property
    def slopes(self) -> np.ndarray:
        """The indices of the estimated slopes."""
        return np.array([p for key, p in self.index.items() if key[0] == "slope"], dtype=int)

    @cached_property
    def dimension(self) -> int:
        """The free parameters, counting the infinite intercept of a category that one version lacks.

        Such a category raises the likelihood like any other parameter, so tests must pay for it.
        """
        categories = np.count_nonzero(self.sample.frequencies.sum(axis=0), axis=1).tolist()
        treatments = self.model.treatments
        lacking = {
            (slot.item, slot.version[: treatments[slot.item].intercepts]): categories[slot.item]
            - len(slot.scores)
            for slot in self.slots
        }
        return self.n_parameters + sum(lacking.values())

    def within_bounds(self, x: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(x, self.lower), self.upper)

    def penalty(self, x: np.ndarray) -> float:
        return sum([float(x[p] / SHIFT_PRIOR) ** 2 / 2 for p in self.penalised])

    def name(self, slot: Slot) -> str:
        """item05, item05_t2 or item05_t2_prev1."""
        name = self.sample.data.items[slot.item]
        if slot.version:
            name += f"_t{slot.wave + 1}"
        return f"{name}_prev{slot.previous}" if len(slot.version) == 2 else name
