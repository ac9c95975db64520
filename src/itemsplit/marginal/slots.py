"""The item versions and parameters that a model has on a sample: the paper's Figure 1."""

from typing import NamedTuple

from itemsplit.marginal.sample import Sample
from itemsplit.model.model import Model
from itemsplit.model.parameters import FIRST, ONE, ZERO, Kind, Parameter, Place
from itemsplit.model.structure import ANSWERED, ANY, Slot, Structure
from itemsplit.model.treatments import Treatment, Varies


class _Cell(NamedTuple):
    """An item's answers at one wave, after one kind of previous answer."""

    wave: int
    previous: int
    counts: list[int]  # by score


def structure_of(model: Model, sample: Sample) -> Structure:
    items = tuple(sample.data.items)
    index = {parameter: p for p, parameter in enumerate(model.trait.parameters)}
    frequencies = sample.frequencies.transpose(1, 0, 2).tolist()
    slots = []
    for i, treatment in enumerate(model.treatments):
        cells = [_Cell(t, ANY, counts) for t, counts in enumerate(frequencies[i]) if any(counts)]
        if treatment.paired:
            cells[1:] = _paired_cells(sample, i, [cell.wave for cell in cells[1:]], treatment.splits)
        if treatment.shift and len({cell.previous for cell in cells[1:]}) < 2:
            # After a single previous answer, a shift cannot be told from drift.
            treatment = treatment._replace(shift=False, intercepts=Varies.BY_WAVE)
        if cells:
            slots += _item_slots(i, items[i], cells, treatment, model.family.has_slopes, index)
    return Structure(model, items, index, slots)


def _paired_cells(sample: Sample, i: int, waves: list[int], splits: bool) -> list[_Cell]:
    """The answers that follow a previous one: by that answer if the item `splits`, or else together."""
    cells = []
    for t in waves:
        table = sample.counts[t, i, 1:]
        rows = enumerate(table.tolist()) if splits else [(ANSWERED, table.sum(axis=0).tolist())]
        cells += [_Cell(t, previous, counts) for previous, counts in rows if any(counts)]
    return cells


def _item_slots(
    i: int, item: str, cells: list[_Cell], treatment: Treatment, has_slopes: bool, index: dict[Parameter, int]
) -> list[Slot]:
    """A slot for each cell. The item's parameters are added to `index`."""

    def owner(varies: Varies, cell: _Cell) -> Place:
        return FIRST if cell is cells[0] else varies.owner(cell.wave, cell.previous)

    def position(kind: Kind, place: Place, category: int | None = None) -> int:
        return index.setdefault(Parameter(kind, item, place.wave, place.previous, category), len(index))

    sharing: dict[Place, list[_Cell]] = {}  # the cells that share their intercepts
    for cell in cells:
        sharing.setdefault(owner(treatment.intercepts, cell), []).append(cell)

    slots = []
    version_varies = Varies.BY_PREVIOUS if treatment.splits else treatment.intercepts
    for place, members in sharing.items():
        # A score that none of these cells shows has probability 0.
        scores = tuple(sorted({y for cell in members for y, count in enumerate(cell.counts) if count}))
        intercepts = tuple([position(Kind.INTERCEPT, place, y) for y in scores[1:]])
        for cell in members:
            slope = shift = ZERO
            if intercepts:
                slope = position(Kind.SLOPE, owner(treatment.slope, cell)) if has_slopes else ONE
                shift = position(Kind.SHIFT, FIRST) if treatment.shift and cell is not cells[0] else ZERO
            version, n = owner(version_varies, cell), sum(cell.counts)
            slots.append(Slot(cell.wave, i, cell.previous, version, n, scores, slope, intercepts, shift))
    return slots
