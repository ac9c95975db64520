"""The item versions and parameters that a model has on a sample: the paper's Figure 1."""

from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from itemsplit.marginal.sample import Sample
from itemsplit.model.families import Family
from itemsplit.model.joint import SHARE
from itemsplit.model.model import Model
from itemsplit.model.parameters import FIRST, ONE, ZERO, Kind, Parameter, Place
from itemsplit.model.structure import ANSWERED, ANY, UNANSWERED, Slot, Structure
from itemsplit.model.treatments import Treatment, Varies

REMEMBERED = 4  # structures, and what follows from each


class _Pattern(NamedTuple):
    """Which answers occur: `Sample.counts > 0` by item, or one item's, in a form that a cache can look up."""

    occurs: bytes
    shape: tuple[int, ...]


class _Setting(NamedTuple):
    family: Family
    groups: tuple[str, ...]
    known_scores: tuple[int, ...] | None  # those of an item whose parameters are given


class _Cell(NamedTuple):
    """An item's answers at one wave, after one kind of previous answer."""

    wave: int
    previous: int
    scores: list[int]  # those that occur


def structure_of(model: Model, sample: Sample) -> Structure:
    """Its slots have no counts. `counted` adds those."""
    occurs = np.ascontiguousarray(sample.counts.transpose(1, 0, 2, 3) > 0)
    return _structure(model, tuple(sample.data.items), _Pattern(occurs.tobytes(), occurs.shape))


def counted(structure: Structure, sample: Sample) -> Structure:
    answers = sample.counts.sum(axis=3).tolist()
    slots = [slot._replace(n=sum(answers[slot.wave][slot.item][slot.after])) for slot in structure.slots]
    return replace(structure, slots=slots)


# Slots follow from which answers occur, and not from how often. The fits of a study mostly share all of
# them, and those of a scan all but one item's. To work them out anew would be a tenth of a small fit.
@lru_cache(maxsize=REMEMBERED)
def _structure(model: Model, items: tuple[str, ...], pattern: _Pattern) -> Structure:
    known, size = {each.item: each.scores for each in model.known}, len(pattern.occurs) // len(items)
    parameters, slots = list(model.trait.parameters), list[Slot]()
    for i, treatment in enumerate(model.treatments):
        own_pattern = _Pattern(pattern.occurs[i * size : (i + 1) * size], pattern.shape[1:])
        setting = _Setting(model.family, model.trait.groups, known.get(items[i]))
        own_parameters, own_slots = _item(i, items[i], own_pattern, treatment, setting, len(parameters))
        parameters += own_parameters
        slots += own_slots
    if model.is_joint and any(parameter.kind is Kind.STRENGTH for parameter in parameters):
        parameters.append(SHARE)
    return Structure(model, items, {parameter: p for p, parameter in enumerate(parameters)}, slots)


@lru_cache(maxsize=4096)
def _item(
    i: int, item: str, pattern: _Pattern, treatment: Treatment, setting: _Setting, first: int
) -> tuple[tuple[Parameter, ...], tuple[Slot, ...]]:
    """An item's parameters, which start at position `first` of x, and its slots."""
    cells = _cells(np.frombuffer(pattern.occurs, bool).reshape(pattern.shape), treatment)
    treatment = _supported(treatment, cells)
    index: dict[Parameter, int] = {}

    def owner(varies: Varies, cell: _Cell) -> Place:
        return FIRST if cell is cells[0] else varies.owner(cell.wave, cell.previous)

    def position(kind: Kind, place: Place, category: int | None = None, group: str | None = None) -> int:
        parameter = Parameter(kind, item, place.wave, place.previous, category, group)
        return index.setdefault(parameter, first + len(index))

    sharing: dict[Place, list[_Cell]] = {}  # the cells that share their intercepts
    for cell in cells:
        sharing.setdefault(owner(treatment.intercepts, cell), []).append(cell)

    slots = []
    by_wave = Varies.BY_WAVE if treatment.offset else treatment.intercepts
    for place, members in sharing.items():
        # A score that none of these cells shows has probability 0.
        scores = tuple(sorted({y for cell in members for y in cell.scores}))
        scores = setting.known_scores if setting.known_scores and place == FIRST else scores
        intercepts = tuple(position(Kind.INTERCEPT, place, y) for y in scores[1:])
        for cell in members:
            slope = shift = drift = stable = ZERO
            group_drift: tuple[int, ...] = ()
            is_pulled = treatment.splits and cell.previous >= 0
            if intercepts:
                slope = (
                    position(Kind.SLOPE, owner(treatment.slope, cell)) if setting.family.has_slopes else ONE
                )
                shift = position(Kind.SHIFT, FIRST) if treatment.shift and is_pulled else ZERO
                drift = (
                    position(Kind.DRIFT, Place(cell.wave))
                    if treatment.offset and cell is not cells[0]
                    else ZERO
                )
                stable = position(Kind.STABLE, FIRST) if treatment.stable else ZERO
                if treatment.by_group is not None and cell.wave >= cells[0].wave + treatment.by_group:
                    own = (position(Kind.GROUP_DRIFT, Place(cell.wave), group=g) for g in setting.groups[1:])
                    group_drift = ZERO, *own
                if treatment.joint:
                    position(Kind.STRENGTH, FIRST)
            slots.append(
                Slot(
                    wave=cell.wave,
                    item=i,
                    previous=cell.previous,
                    version=owner(Varies.BY_PREVIOUS if is_pulled else by_wave, cell),
                    n=0,
                    scores=scores,
                    slope=slope,
                    intercepts=intercepts,
                    shift=shift,
                    drift=drift,
                    stable=stable,
                    group_drift=group_drift,
                    cumulative=setting.family.cumulative,
                )
            )
    return tuple(index), tuple(slots)


def _supported(treatment: Treatment, cells: list[_Cell]) -> Treatment:
    """What is left of a treatment on these answers."""
    previous = {cell.previous for cell in cells[1:]} - {UNANSWERED}
    if treatment.joint and len(previous) < 2:
        # The item stays a tie between the waves. Only across a gap can it still show a stable effect.
        has_gap = any(later.wave > cell.wave + 1 for cell, later in pairwise(cells))
        treatment = treatment._replace(shift=False, joint=False, stable=has_gap and not previous)
    elif treatment.shift and len(previous) < 2:
        # After a single previous answer, a shift cannot be told from drift.
        treatment = treatment._replace(shift=False, intercepts=Varies.BY_WAVE)
    return treatment if len(cells) > 1 else treatment._replace(stable=False)


def _cells(occurs: np.ndarray, treatment: Treatment) -> list[_Cell]:
    """Those with answers, earliest first. After its first wave, a paired item needs a previous answer."""
    cells: list[_Cell] = []
    for t, table in enumerate(occurs):
        if not (cells and (treatment.paired or treatment.splits)):
            rows = {ANY: table.any(axis=0)}
        elif treatment.splits:
            rows = dict(enumerate(table[1:])) | ({} if treatment.paired else {UNANSWERED: table[0]})
        else:
            rows = {ANSWERED: table[1:].any(axis=0)}
        cells += [
            _Cell(t, previous, np.flatnonzero(row).tolist()) for previous, row in rows.items() if row.any()
        ]
    return cells
