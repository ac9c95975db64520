"""A column that only recodes another would pass for perfect dependence, or double an item's weight."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from itemsplit.data.cells import Code, fold
from itemsplit.reading.infer.columns import always_agree
from itemsplit.reading.items import Item, numbered_cells

_SAMPLE = 2000  # persons
_LONGEST = 10  # steps: a column with more may fix a short one by chance


def find_copies(items: Sequence[Item], missing: Collection[Code]) -> dict[Item, Item]:
    """Each copy, with its original."""
    short = [item for item in items if not item.varied]
    cells = {
        item: dict(zip(item.columns, numbered_cells(item, missing, _SAMPLE), strict=True)) for item in short
    }
    copies: dict[Item, Item] = {}
    for original, copy in _suspects(cells):
        waves = [wave for wave in cells[copy] if wave in cells[original]]
        if waves and original not in copies and copy not in copies:
            source, own = (np.concatenate([cells[item][wave] for wave in waves]) for item in (original, copy))
            both = (source >= 0) & (own >= 0)
            recoding = np.full(source.max() + 2, -1)
            recoding[source[both]] = own[both]
            if always_agree(recoding[source], own):
                copies[copy] = original
    return copies


def _suspects(cells: dict[Item, dict[str, np.ndarray]]) -> Iterator[tuple[Item, Item]]:
    """Pairs of which one name holds the other, as q3r holds q3; that part the persons alike at a wave; or of
    which one has two or three codes among longer scales."""
    names = {item: fold(item.name) for item in cells}
    for original, name in names.items():
        for copy, longer in names.items():
            if name != longer and name in longer and not longer.partition(name)[2][:1].isdigit():
                yield original, copy
    seen: dict[tuple[str, bytes], Item] = {}
    for item, by_wave in cells.items():
        for wave, own in by_wave.items():
            first = np.full(own.max() + 2, len(own))  # the first person with each answer, and with none
            np.minimum.at(first, own, np.arange(len(own)))
            if (earlier := seen.setdefault((wave, first[own].tobytes()), item)) is not item:
                yield earlier, item
    sizes = {item: max(own.max() for own in by_wave.values()) for item, by_wave in cells.items()}
    usual = np.median(list(sizes.values()) or [0])
    for copy in (item for item, size in sizes.items() if 0 < size < min(usual, 3)):
        yield from ((original, copy) for original in cells if sizes[copy] < sizes[original] <= _LONGEST)
