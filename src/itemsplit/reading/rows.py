"""Which row holds whose answers. Every layout ends here, as a column of persons for each item and wave."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from itemsplit.data.cells import Code, fold, is_missing
from itemsplit.data.names import listing, repeated
from itemsplit.data.responses import MAX_CATEGORIES
from itemsplit.errors import InputError
from itemsplit.reading import odd_ids, redcap
from itemsplit.reading.items import Item, answered_rows
from itemsplit.reading.persons import Roster, find_persons, name_person, name_row
from itemsplit.reading.request import Request
from itemsplit.reading.table import RawColumn, RawTable, combine

_SHOWN = 3


@dataclass
class Roles:
    """The columns that say what a row holds."""

    ids: list[RawColumn]
    wave: RawColumn | None = None
    item: RawColumn | None = None  # this and the next, with one row per answer
    answer: RawColumn | None = None
    others: list[RawColumn] = field(default_factory=list)  # the group, the cluster and the covariates

    @property
    def keys(self) -> list[RawColumn]:
        return [column for column in (self.wave, self.item) if column]

    @property
    def taken(self) -> list[RawColumn]:
        return [*self.ids, *self.keys, *filter(None, [self.answer]), *self.others]


def find_roles(
    table: RawTable,
    ids: list[RawColumn],
    wave: str | None,
    item: str | None,
    answer: str | None,
    is_one_wave: bool,
) -> Roles:
    """Several files are the waves, unless a column is."""
    roles = Roles(
        ids, table.one(wave, "--wave"), table.one(item, "--item-column"), table.one(answer, "--answer-column")
    )
    if twice := repeated(column.name for column in roles.taken):
        raise InputError(f"Column {twice!r} can be only one of the id, the wave, the item and the answer.")
    if roles.wave:
        redcap.add_arms(table, roles.wave)
    elif not is_one_wave:
        roles.wave = table.files
    return roles


def item_names(column: RawColumn) -> list[str]:
    """Of a file with one row per answer. Numbered ones are in the order of their numbers."""
    names = list({fold(v): v for v in reversed(column.counts) if not is_missing(v)}.values())[::-1]
    parts = {name: re.split(r"(\d+)", fold(name)) for name in names}
    if 2 * sum(len(own) > 1 for own in parts.values()) > len(names):
        names.sort(
            key=lambda name: (len(parts[name]) == 1, [p.zfill(20) if p.isdigit() else p for p in parts[name]])
        )
    return names


@dataclass
class Placed:
    persons: Roster
    waves: list[str]
    items: list[Item]  # each column has a cell for each person
    used: set[RawColumn]  # of the table


def place_items(
    table: RawTable,
    roles: Roles,
    items: Sequence[Item],
    waves: Sequence[str],
    wave_of_row: np.ndarray | None,
    missing: Collection[Code],
    request: Request,
) -> tuple[Roster, list[Item]]:
    """For items that are columns of the table. `wave_of_row` is -1 for a wave that is not read."""
    columns = [column for item in items if not item.doubtful for column in item.columns.values()]
    if wave_of_row is None:
        slot = np.zeros(len(table.rows), np.int8)
        return _Placing(table, roles, columns, missing, request, slot).rows(1)[0], list(items)
    persons, rows = _Placing(table, roles, columns, missing, request, wave_of_row).rows(len(waves))
    _check_ids_over_waves(persons, roles, waves, rows >= 0)
    placed = []
    for item in items:
        column = item.columns[""]
        by_wave = {wave: _cut(table, column, at, column.name) for wave, at in zip(waves, rows, strict=True)}
        placed.append(replace(item, columns=by_wave))
    return persons, placed


def place_answers(
    table: RawTable,
    roles: Roles,
    names: Sequence[str],
    waves: Sequence[str],
    wave_of_row: np.ndarray | None,
    missing: Collection[Code],
    request: Request,
) -> tuple[Roster, list[Item]]:
    """For one row per answer. Without a wave column there is one wave."""
    assert roles.item
    assert roles.answer
    position = {fold(name): k for k, name in enumerate(names)}
    slot = roles.item.spread([position.get(fold(value), -1) for value in roles.item.values], np.int32)
    if wave_of_row is not None:
        slot = np.where((slot < 0) | (wave_of_row < 0), -1, slot * len(waves) + wave_of_row)
    placing = _Placing(table, roles, [roles.answer], missing, request, slot)
    persons, rows = placing.rows(len(names) * len(waves))
    rows = rows.reshape(len(names), len(waves), len(persons))
    _check_ids_over_waves(persons, roles, waves, rows.max(axis=0) >= 0)
    return persons, [
        Item(name, {wave: _cut(table, roles.answer, at, name) for wave, at in zip(waves, own, strict=True)})
        for name, own in zip(names, rows, strict=True)
    ]


def _cut(table: RawTable, column: RawColumn, rows: np.ndarray, name: str) -> RawColumn:
    cut = column.cut(rows, name)
    if column.labels_by_file and table.files:
        cut.value_labels = column.labels_by_file.get(table.files.cell(rows.max()), {})
    return cut


@dataclass
class _Placing:
    """A row without answers is never at fault. Any other needs an id, and a place of its own."""

    table: RawTable
    roles: Roles
    answers: Sequence[RawColumn]
    missing: Collection[Code]
    request: Request
    slot: np.ndarray  # by row: its wave, or its item and wave; -1 if it is not read

    def rows(self, n_slots: int) -> tuple[Roster, np.ndarray]:
        """The persons, and the row of each slot and person, -1 where there is none."""
        before = len(self.table.rows)
        gaps = self.table.rows[1:][np.diff(self.table.rows) > 1]  # the rows that follow an empty one
        self._require_keys()
        self._require_ids()
        self._require_usual_ids(int(gaps[0]) if len(gaps) == 1 and not self.table.files else None)
        while True:
            if not len(self.table.rows):
                raise InputError("No row is left to read.")
            persons = find_persons(self.table, self.roles.ids)
            read = np.flatnonzero(self.slot >= 0).astype(np.int32)
            place = self.slot[read].astype(np.int64) * len(persons) + persons.of_row[read]
            rows = np.full(n_slots * len(persons), -1, np.int32)
            rows[place] = read
            if not (displaced := rows[place] != read).any():
                if self.request.drop_bad_rows and len(self.table.rows) == before:
                    self.table.notes.append("--drop-bad-rows found no row to leave out.")
                return persons, rows.reshape(n_slots, len(persons))
            rows[place[displaced]] = -1
            shared = rows[place] < 0
            self._settle_repeats(read[shared], place[shared])

    @cached_property
    def answered(self) -> np.ndarray:
        return answered_rows(self.answers, self.missing, len(self.table.rows))

    def _marked(self, rows: np.ndarray) -> np.ndarray:
        marked = np.zeros(len(self.table.rows), bool)
        marked[rows] = True
        return marked

    def _drop(self, rows: np.ndarray, why: str) -> None:
        if rows.any():
            self.table.notes.append(f"Rows left out, since they {why}: {self.table.first_rows(rows)}.")
            self.slot = self.slot[~rows]
            self.table.keep(~rows)
            vars(self).pop("answered", None)

    def _way_out(self) -> str:
        """The option is printed once, since it can be given only once."""
        is_offered = any("--drop-bad-rows" in question for question in self.table.questions)
        return "leave these out in the same way" if is_offered else "leave such rows out with --drop-bad-rows"

    def _refuse_or_drop(self, rows: np.ndarray, where: str, kind: str) -> None:
        if not self.request.drop_bad_rows:
            self.table.ask(
                f"{where}: there is no {kind}. Rows with answers and without one: "
                f"{self.table.first_rows(rows)}. Fill it in, or {self._way_out()}."
            )
        self._drop(rows, f"have no {kind}")

    def _require_keys(self) -> None:
        for column, kind in ((self.roles.wave, "wave"), (self.roles.item, "item")):
            if column and (lacking := ~column.given()).any() and (lacking := lacking & self.answered).any():
                where = name_row(self.table, self.roles.ids, int(lacking.argmax()))
                self._refuse_or_drop(lacking, f"Column {column.name!r}, {where}", kind)

    def _require_ids(self) -> None:
        for column in self.roles.ids:
            if (lacking := _lacks_id(column)).any():
                self._drop(lacking & ~(self.answered & (self.slot >= 0)), "have no id and no answers to read")
            if (lacking := _lacks_id(column)).any():
                where = f"Column {column.name!r}, row {self.table.number(int(lacking.argmax()))}"
                self._refuse_or_drop(lacking, where, "id")

    def _require_usual_ids(self, set_off: int | None) -> None:
        """A row such as `Class average`. `set_off` is the row after the table's only empty one."""
        table = self.table
        column = self.roles.ids[-1] if self.roles.ids else table.columns[0]
        if self.request.odd_ids == "keep" or len(column.values) <= MAX_CATEGORIES or column in self.answers:
            return
        if not (odd := odd_ids.find(table, column, set_off)):
            return
        rows = column.spread([value in odd for value in column.values]) & self.answered
        usual = [value for value in column.counts if value not in odd and not is_missing(value)]
        is_id = self.roles.ids or len(usual) >= 0.9 * (len(table.rows) - rows.sum())
        if not (rows.any() and usual and is_id):
            return
        if self.request.odd_ids is None:
            table.ask(odd_ids.question(table, column, rows, usual[0], set_off))
        self._drop(rows, "have an id unlike the rest")

    def _settle_repeats(self, rows: np.ndarray, place: np.ndarray) -> None:
        """For rows that share a place. Afterwards fewer do."""
        first = self._firsts(place, self.answered[rows])
        if (idle := self._marked(rows[~first & ~self.answered[rows]])).any():
            if self.roles.keys:  # such a row, as of another form, may still give the group or covariates
                self.table.notes.append(f"Repeated rows without answers: {self.table.first_rows(idle)}.")
                self.slot = np.where(idle, -1, self.slot)
            else:
                self._drop(idle, "repeat an id and have no answers")
            return
        if not self.request.drop_bad_rows:
            self._ask_about_repeats(rows, place, first)
        cells, size = combine([column.take(rows) for column in self.answers], len(rows))
        is_copy = ~self._firsts(np.unique(place, return_inverse=True)[1] * size + cells, first)
        differ = np.isin(place, place[~first & ~is_copy])
        if differ.any():
            self._drop(self._marked(rows[differ]), "repeat each other with other answers")
        else:
            self._drop(self._marked(rows[is_copy]), "are copies of an earlier row")

    @staticmethod
    def _firsts(keys: np.ndarray, preferred: np.ndarray) -> np.ndarray:
        """Marks one row of each key: the first that is preferred, or else the first."""
        order = np.lexsort((~preferred, keys))
        first = np.zeros(len(keys), bool)
        first[order] = np.diff(keys[order], prepend=-1) != 0
        return first

    def _ask_about_repeats(self, rows: np.ndarray, place: np.ndarray, first: np.ndarray) -> None:
        table, keys, pairs = self.table, self.roles.keys, []
        for k in np.flatnonzero(~first)[:_SHOWN]:
            earlier = rows[(place == place[k]).argmax()]
            who = name_person(self.roles.ids, earlier)
            what = f"both hold {who} at {name_person(keys, earlier)}" if keys else f"have the same id ({who})"
            pairs.append(f"Rows {table.number(earlier)} and {table.number(rows[k])} {what}.")
        question = f"{' '.join(pairs)} Rows that repeat an earlier one: {(~first).sum():,}."
        if (~first).sum() > max(_SHOWN, len(table.rows) / 4):  # then the rows are not the fault
            raise InputError(
                f"{question} If several columns make the id, list them with --id. If a row is one wave of a "
                "person, name its column with --wave; if one answer, add --item-column and --answer-column."
            )
        table.ask(
            f"{question} Correct them, or {self._way_out()}. Of equal rows one is then kept, "
            "and of rows that differ none."
        )


def _lacks_id(column: RawColumn) -> np.ndarray:
    return column.holds("") | column.holds("NA") | column.holds(".")


def _check_ids_over_waves(persons: Roster, roles: Roles, waves: Sequence[str], present: np.ndarray) -> None:
    """`present` is by wave and person. `007` and `7` are probably one person, but we do not join them."""
    table, partial = persons.table, ~present.all(axis=0)
    seen: dict[tuple[str, ...], int] = {}
    pairs = []
    for person in np.flatnonzero(partial).tolist():
        row = persons.first_row[person]
        key = tuple(c.cell(row).casefold().lstrip("0").removesuffix(".0") for c in persons.id_columns)
        other = seen.setdefault(key, person)
        if other != person and not (present[:, other] & present[:, person]).any():
            pairs.append([other, person])
    if pairs:
        named = (
            [name_row(table, roles.ids, row) for row in persons.first_row[pair]] for pair in pairs[:_SHOWN]
        )
        table.ask(
            f"The ids in {'; '.join(map(' and '.join, named))} differ only in case or zeros. Such pairs: "
            f"{len(pairs):,}. Write them alike if they are one person, and more unlike if they are two."
        )
    if roles.wave and roles.wave is table.files:
        lacking = [f"{(~at).sum():,} are not in {wave}" for wave, at in zip(waves, present, strict=True)]
        counts = f" Of the others, who are kept, {listing(lacking)}." if partial.any() else ""
        table.notes.append(f"Joined on the id: {(~partial).sum():,} persons are in every wave.{counts}")
