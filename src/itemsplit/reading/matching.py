"""Which of a codebook's items and waves the columns and rows of another file hold."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum

import numpy as np

from itemsplit.data.cells import fold, is_missing
from itemsplit.data.codebook import Codebook
from itemsplit.data.names import choose, listing, lookup, repeated
from itemsplit.errors import InputError
from itemsplit.reading.background import find_others
from itemsplit.reading.headers import WAVE_NAME, clash_error, item_key, no_id_error, readings
from itemsplit.reading.items import Item, answered_rows
from itemsplit.reading.order import wave_key
from itemsplit.reading.persons import find_groups, name_row
from itemsplit.reading.request import Request, as_codes
from itemsplit.reading.rows import Placed, Roles, find_roles, item_names, place_answers, place_items
from itemsplit.reading.table import RawColumn, RawTable


def locate(
    table: RawTable, ids: list[RawColumn], request: Request, codebook: Codebook, as_listed: bool
) -> tuple[Codebook, Placed]:
    """The codebook with what the options add to it, and its answers in the table.

    `as_listed` takes its columns and waves as final. Otherwise the file may be laid out in another way.
    """
    layout = codebook.layout
    roles = find_roles(
        table,
        ids,
        request.wave or layout.wave_column,
        request.item_column or layout.item_column,
        request.answer_column or layout.answer_column,
        len(codebook.waves) == 1,
    )
    group, cluster, covariates = find_others(
        table,
        roles,
        request.group or layout.group_column,
        request.cluster or layout.cluster_column,
        request.listed("covariates") or list(layout.covariates),
    )
    missing, own = request.missing_codes([*codebook.items, *(column.name for column in covariates)])
    kept = {lookup(name, table.names): codes for name, codes in layout.covariates.items()}
    layout = replace(
        layout,
        id_columns=tuple(column.name for column in ids),
        group_column=group.name if group else None,
        cluster_column=cluster.name if cluster else None,
        missing=tuple(dict.fromkeys([*layout.missing, *missing])),
        codings={
            item: replace(coding, missing=(*coding.missing, *own.get(item, ())))
            for item, coding in zip(codebook.items, codebook.codings, strict=True)
        },
        covariates={c.name: (*kept.get(c.name, ()), *own.get(c.name, ())) for c in covariates},
        decimal=request.decimal or layout.decimal,
        drop_bad_rows=request.drop_bad_rows or layout.drop_bad_rows,
        odd_ids=request.odd_ids or layout.odd_ids,
        blank_waves=request.blank_waves or layout.blank_waves,
    )
    codebook = replace(codebook, layout=layout)
    request = replace(request, drop_bad_rows=layout.drop_bad_rows, odd_ids=layout.odd_ids)
    placed = _place(table, roles, codebook, request, as_listed)
    if group and not codebook.groups:
        names, codes = find_groups(placed.persons, group, None, as_codes(layout.missing))
        codebook = replace(codebook, groups=names, layout=replace(layout, group_codes=codes))
    return codebook, placed


def _place(table: RawTable, roles: Roles, codebook: Codebook, request: Request, as_listed: bool) -> Placed:
    wanted = choose(request.listed("items"), codebook.items, "--items", "item") or list(codebook.items)
    names = WaveNames(codebook, request.listed("waves"), as_listed)
    missing = as_codes(codebook.layout.missing)
    if roles.keys and not roles.ids:
        raise no_id_error(None)
    free = [column for column in table.columns if column not in roles.taken]
    if roles.item:  # its values stand for the names of columns
        free = [RawColumn.of_values(name, []) for name in item_names(roles.item)]
    if as_listed:
        items = _listed_items(codebook, RawTable(free, table.rows), bool(roles.wave))
    elif roles.wave:
        items = long_items(codebook, free, wanted, may_lack=bool(roles.item))
    else:
        items = wide_items(codebook, free, wanted, names, table.notes)
    columns = [column for item in items for column in item.columns.values()]
    if twice := repeated(column.name for column in columns):
        raise InputError(f"Column {twice!r} is listed twice among the items' columns.")
    answered = answered_rows([roles.answer] if roles.answer else columns, missing, len(table.rows))
    wave_of_row = waves_of_rows(table, roles, names, answered) if roles.wave else None
    waves = list(codebook.waves)
    if not roles.item:
        persons, items = place_items(table, roles, items, waves, wave_of_row, missing, request)
        return Placed(persons, waves, items, {*columns, *roles.taken})
    persons, found = place_answers(
        table, roles, [c.name for c in columns], waves if roles.wave else [""], wave_of_row, missing, request
    )
    cut = {column: item.columns for column, item in zip(columns, found, strict=True)}
    for item in items:
        item.columns = {own or at: c for own, column in item.columns.items() for at, c in cut[column].items()}
    return Placed(persons, waves, items, set(roles.taken))


def _listed_items(codebook: Codebook, free: RawTable, is_long: bool) -> list[Item]:
    """An item without columns has one of its own name."""
    items = []
    for name in codebook.items:
        listed = codebook.layout.columns.get(name) or {"": name}
        if ("" in listed) != is_long and len(codebook.waves) > 1:
            needs = (
                "one `column`, since the rows give the wave"
                if is_long
                else "`columns` by wave, or the file a `wave_column`"
            )
            raise InputError(f"--codebook: item {name!r} needs {needs}.")
        strange = [wave for wave in listed if wave not in ("", *codebook.waves)]
        if strange and not listed.keys() >= set(codebook.waves):  # a slip, and not a wave that was taken out
            raise InputError(
                f"--codebook: item {name!r} has columns by wave, but there is no wave {strange[0]!r}."
            )
        found = {wave: free.one(column, "--codebook") for wave, column in listed.items()}
        if not is_long:
            found = {wave or codebook.waves[0]: column for wave, column in found.items()}
        items.append(
            Item(name, {w: column for w, column in found.items() if column and w in ("", *codebook.waves)})
        )
    return items


class WaveNames:
    """What a file may call each of the codebook's waves."""

    def __init__(self, codebook: Codebook, stated: Sequence[str], are_chosen: bool) -> None:
        self.waves, self.stated = codebook.waves, bool(stated)
        self.chosen = self.stated or are_chosen or codebook.layout.waves_chosen  # then a file may have others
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


def waves_of_rows(table: RawTable, roles: Roles, names: WaveNames, answered: np.ndarray) -> np.ndarray:
    """The codebook's wave of each row of a long file, or -1 for one that is not read."""
    assert roles.wave
    column, rank, unused = roles.wave, {}, []
    for value in (value for value in column.counts if not is_missing(value)):
        label = column.label(value)
        if wave := names.wave(label) or names.wave(value):
            rank[value] = names.waves.index(wave)
        else:
            unused.append(value)
    if column is table.files and not rank and len(unused) == len(names.waves) and column.ordered:
        rank, unused = {value: k for k, value in enumerate(column.levels)}, []
    asked = [value for value in unused if value in column.take(answered).counts]
    if asked and not (rank and names.chosen):
        where = name_row(table, roles.ids, int(column.holds(asked[0]).argmax()))
        raise InputError(
            f"Column {column.name!r}, {where}: the model has no wave {asked[0]!r}. {names.advice} "
            "That also leaves out the rows of other waves."
        )
    if unused:
        table.notes.append(f"Waves not used: {listing(unused)}.")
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
        self._by_key = {item_key(name): name for name in codebook.items}
        self._evidence: dict[tuple[str, str], _Evidence] = {}

    def item(self, name: str) -> str | None:
        return name if name in self.items else self._by_key.get(item_key(name))

    def offer(self, item: str, wave: str, column: RawColumn, evidence: _Evidence) -> None:
        held = self._evidence.get((item, wave))
        if item not in self.wanted or (held is not None and held > evidence):
            return
        if held == evidence:
            raise clash_error(item, self.items[item].columns[wave].name, column.name)
        self.items[item].columns[wave], self._evidence[item, wave] = column, evidence


def long_items(
    codebook: Codebook, free: Sequence[RawColumn], wanted: Sequence[str], may_lack: bool
) -> list[Item]:
    found = _Found(codebook, wanted)
    saved = {own[""]: item for item, own in codebook.layout.columns.items() if "" in own}
    for column in free:
        if item := saved.get(column.name) or found.item(column.name):
            exact = column.name == item or column.name in saved
            found.offer(item, "", column, _Evidence.AS_SAVED if exact else _Evidence.ITEM_NAME)
    lacking = [item for item in wanted if not found.items[item].columns]
    # With one row per answer, an item that nobody answered has no row. But its name may have changed.
    is_renamed = any(not found.item(column.name) and column.name not in saved for column in free)
    if lacking and (is_renamed or not may_lack):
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
            for stem, label in readings(column.name):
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
        labels = [column.label(value) for value in column.counts if not is_missing(value)]
        waves = set(map(names.wave, labels))
        is_renamed = not codebook.layout.columns and None not in waves and waves - {names.first}
        if labels and (WAVE_NAME.fullmatch(column.name) or is_renamed):
            raise InputError(
                f"Column {column.name!r} seems to hold the wave. Confirm that with --wave {column.name}, "
                f"or name the wave of all these answers, as in --waves {names.first}."
            )


def _lacking(columns: Sequence[str]) -> InputError:
    return InputError(
        f"The file has no column for {listing(columns)}. Correct its header, add an empty column, or list "
        "the items that it has with --items."
    )
