"""Which of a codebook's items and waves the columns and rows of another file hold."""

from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from itemsplit.data.cells import fold, is_missing
from itemsplit.data.codebook import Codebook
from itemsplit.data.names import listing, repeated
from itemsplit.errors import InputError
from itemsplit.reading import long, wide
from itemsplit.reading.items import Item
from itemsplit.reading.order import wave_key
from itemsplit.reading.persons import Roster, name_row
from itemsplit.reading.table import RawColumn


class WaveNames:
    """What a file may call each of the codebook's waves."""

    def __init__(self, codebook: Codebook, stated: Sequence[str]) -> None:
        self.waves, self.stated = codebook.waves, bool(stated)
        self.chosen = self.stated or codebook.layout.waves_chosen  # then the file may have other waves
        own = {wave_key(cell): wave for cell, wave in codebook.layout.wave_codes.items()}
        own |= {wave_key(wave): wave for wave in self.waves}
        keys = list(map(wave_key, stated))
        if repeated(keys) or len(keys) > len(self.waves):
            raise InputError(
                f"--waves takes at most one name for each of the model's waves: {listing(self.waves)}."
            )
        if all(key in own for key in keys):
            kept = {own[key] for key in keys} or set(self.waves)
            self._by_key = {key: wave for key, wave in own.items() if wave in kept}
        else:
            self._by_key = dict(zip(keys, self.waves, strict=False))

    def wave(self, label: str) -> str | None:
        return self._by_key.get(wave_key(label))

    @property
    def first(self) -> str:
        """Of the waves that are read."""
        return min(self._by_key.values(), key=self.waves.index)

    @property
    def advice(self) -> str:
        return f"If the file has other names for the waves {listing(self.waves)}, list them with --waves."


def waves_of_rows(persons: Roster, column: RawColumn, names: WaveNames) -> np.ndarray:
    """The codebook's wave of each row of a long file, or -1 for one that is not read."""
    long.require_waves(persons, column)
    rank, unused = {}, []
    for value in column.counts:
        label = column.value_labels.get(value, value)  # a file's own label says more than its number
        if wave := names.wave(label) or names.wave(value):
            rank[value] = names.waves.index(wave)
        else:
            unused.append(value)
    if unused and not (rank and names.chosen):
        where = name_row(persons.table, persons.id_columns, int(column.holds(unused[0]).argmax()))
        raise InputError(
            f"Column {column.name!r}, {where}: the model has no wave {unused[0]!r}. {names.advice} "
            "That also leaves out the rows of other waves."
        )
    if unused:
        persons.table.notes.append(f"Waves not used: {listing(unused)}.")
    return column.spread([rank.get(value, -1) for value in column.values], np.int8)


class _Evidence(IntEnum):
    """That a column holds an item at a wave. Of two columns, the one with more is read."""

    ITEM_NAME = 0  # it names the item, and no wave
    NAMING_RULE = 1
    AS_SAVED = 2  # the codebook's own file had this column


class _Found:
    """The codebook's items, with the columns that have been found for them."""

    def __init__(self, codebook: Codebook, wanted: Sequence[str]) -> None:
        self.items = {name: Item(name) for name in codebook.items}
        self.wanted = set(wanted)
        self._by_key = {wide.item_key(name): name for name in codebook.items}
        self._evidence: dict[tuple[str, str], _Evidence] = {}

    def item(self, name: str) -> str | None:
        return name if name in self.items else self._by_key.get(wide.item_key(name))

    def offer(self, item: str, wave: str, column: RawColumn, evidence: _Evidence) -> None:
        held = self._evidence.get((item, wave))
        if item not in self.wanted or (held is not None and held > evidence):
            return
        if held == evidence:
            first = self.items[item].columns[wave].name
            raise InputError(
                f"The columns {first!r} and {column.name!r} both hold item {item!r} at the same wave. "
                "Rename or remove one."
            )
        self.items[item].columns[wave], self._evidence[item, wave] = column, evidence


def long_items(codebook: Codebook, free: Sequence[RawColumn], wanted: Sequence[str]) -> list[Item]:
    found = _Found(codebook, wanted)
    for column in free:
        if item := found.item(column.name):
            exact = column.name == item
            found.offer(item, "", column, _Evidence.AS_SAVED if exact else _Evidence.ITEM_NAME)
    if lacking := [item for item in wanted if not found.items[item].columns]:
        raise _lacking(lacking)
    return list(found.items.values())


def wide_items(
    codebook: Codebook, free: Sequence[RawColumn], wanted: Sequence[str], names: WaveNames, notes: list[str]
) -> list[Item]:
    found, first = _Found(codebook, wanted), names.first
    strange: dict[str, set[str]] = defaultdict(set)  # the items that the file has at a wave of another name
    saved = {
        fold(name): (item, label)
        for item, own in codebook.layout.columns.items()
        for label, name in own.items()
    }
    for column in free:
        item, label = saved.get(fold(column.name), (None, ""))
        if item and (wave := names.wave(label)):
            found.offer(item, wave, column, _Evidence.AS_SAVED)
        elif item := found.item(column.name):
            found.offer(item, first, column, _Evidence.ITEM_NAME)
        else:
            for stem, label in wide.readings(column.name):
                if (item := found.item(stem)) and (wave := names.wave(label)):
                    found.offer(item, wave, column, _Evidence.NAMING_RULE)
                    break
                if item:
                    strange[label].add(item)

    present = [wave for wave in codebook.waves if any(wave in item.columns for item in found.items.values())]
    if not present:
        raise InputError(
            f"No column holds an item of the model ({listing(wanted, 6)}) at one of its waves. The file has "
            f"{listing((column.name for column in free), 8) or 'no other columns'}. {names.advice}"
        )
    columns = [column for item in found.items.values() for column in item.columns.values()]
    for label, items in strange.items():
        if items >= set(wanted) and not names.chosen:
            raise InputError(
                f"The model has no wave {label!r}. {names.advice} That also leaves out other waves' columns."
            )
    if bare := [column.name for column in columns if found.item(column.name)]:
        if not names.stated:
            _require_no_wave_column([column for column in free if column not in columns], names, codebook)
        which = "wave" if names.stated else "the first,"
        notes.append(f"The columns {listing(bare, 6)} name no wave, so they were read as {which} {first}.")
    asked = codebook.layout.columns
    if lacking := [
        f"{item} at wave {wave}"
        for wave in present
        for item in wanted
        if wave not in found.items[item].columns and wave in asked.get(item, codebook.waves)
    ]:
        raise _lacking(lacking)
    return list(found.items.values())


def _require_no_wave_column(unused: Sequence[RawColumn], names: WaveNames, codebook: Codebook) -> None:
    """A long file with a row for each person looks like a wide one, and may be of a later wave."""
    for column in unused:
        labels = [column.value_labels.get(value, value) for value in column.counts if not is_missing(value)]
        waves = set(map(names.wave, labels))
        is_renamed = codebook.layout.wave_column and None not in waves and waves - {names.first}
        if labels and (long.is_named_like_a_wave(column) or is_renamed):
            raise InputError(
                f"Column {column.name!r} seems to hold the wave. Confirm that with --wave {column.name}, "
                f"or name the wave of all these answers, as in --waves {names.first}."
            )


def _lacking(columns: Sequence[str]) -> InputError:
    return InputError(
        f"The file has no column for {listing(columns)}. Correct its header, add an empty column, or list "
        "the items that it has with --items."
    )
