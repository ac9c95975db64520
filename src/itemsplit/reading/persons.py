"""Whose row it is: ids and treatment groups."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from itemsplit.data.cells import Code, as_code, fold
from itemsplit.data.names import listing
from itemsplit.data.responses import MAX_GROUPS, MAX_PERSONS
from itemsplit.errors import InputError, did_you_mean
from itemsplit.reading.covariates import missing_values, require_distinct
from itemsplit.reading.table import RawColumn, RawTable, combine

_CONTROL = re.compile(r"(control|ctrl|placebo|sham|usual care|tau|wait[ -]?list)( group| arm)?")


@dataclass(frozen=True)
class Roster:
    table: RawTable
    id_columns: Sequence[RawColumn]
    of_row: np.ndarray  # row -> person, numbered in the order in which they first appear
    first_row: np.ndarray  # person -> row

    def __len__(self) -> int:
        return len(self.first_row)

    def ids(self) -> dict[str, np.ndarray]:
        return {c.name: c.take(self.first_row).spread(c.values, object) for c in self.id_columns}


def name_person(id_columns: Sequence[RawColumn], row: int) -> str:
    return ", ".join(f"{column.name} {column.cell(row)}" for column in id_columns)


def name_row(table: RawTable, id_columns: Sequence[RawColumn], row: int) -> str:
    return f"row {table.number(row)}" + (f" ({name_person(id_columns, row)})" if id_columns else "")


def name_cell(persons: Roster, column: RawColumn, value: str) -> str:
    """Where an item's column first holds a value."""
    person = int(column.holds(value).argmax())
    row = person if column.origin is None else column.origin[person]
    return f"Column {column.name!r}, {name_row(persons.table, persons.id_columns, row)}"


def find_persons(table: RawTable, id_columns: Sequence[RawColumn]) -> Roster:
    of_row: np.ndarray = np.arange(len(table.rows), dtype=np.int32)
    first_row = of_row
    if id_columns:
        key, size = combine(id_columns, len(table.rows))
        first = np.full(size, len(table.rows), np.int32)
        np.minimum.at(first, key, of_row)
        is_first = first[key] == of_row
        first_row = np.flatnonzero(is_first)
        first[key[first_row]] = np.arange(len(first_row))
        of_row = first[key]
    if len(first_row) > MAX_PERSONS:
        raise InputError(f"There are {len(first_row):,} persons, and the limit is {MAX_PERSONS:,}.")
    return Roster(table, id_columns, of_row, first_row)


class Groups(NamedTuple):
    names: tuple[str, ...]  # the reference first
    codes: dict[str, str]  # a cell -> the name that its value label gives it


def find_groups(persons: Roster, column: RawColumn, reference: object, missing: Collection[Code]) -> Groups:
    absent = missing_values(column, missing, persons.table.notes)
    written: dict[Code, str] = {}
    for value in sorted(column.counts.keys() - absent):
        written.setdefault(as_code(value), value)
    require_distinct(column, [value for code, value in written.items() if isinstance(code, str)], "groups")
    if not 2 <= len(written) <= MAX_GROUPS:
        raise InputError(
            f"--group needs 2 to {MAX_GROUPS} groups, and column {column.name!r} has {len(written)}: "
            f"{listing(written.values(), 6)}."
        )
    names = {code: column.label(value) for code, value in written.items()}
    if len(set(names.values())) < len(names):
        names = written
    levels = [as_code(level) for level in column.levels] if column.ordered else []
    order = [code for code in levels if code in names] or sorted(
        names, key=lambda code: (not _CONTROL.fullmatch(fold(names[code])), isinstance(code, str), code)
    )
    if reference is not None:
        wanted = as_code(str(reference).strip())
        chosen = [code for code in order if wanted in (code, as_code(names[code]))]
        if not chosen:
            hint = did_you_mean(reference, names.values())
            raise InputError(f"--reference: column {column.name!r} has no group {reference!r}. {hint}")
        order = list(dict.fromkeys([chosen[0], *order]))

    groups = tuple(names[code] for code in order)
    labelled = {written[code]: names[code] for code in order if written[code] != names[code]}
    return Groups(groups, labelled)


def settle(persons: Roster, of_row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From an index for each row, or -1: each person's, and the rows that contradict it."""
    if len(persons) == len(of_row):
        return of_row, np.zeros(len(of_row), bool)
    of_person = np.full(len(persons), -1, of_row.dtype)
    np.maximum.at(of_person, persons.of_row, of_row)
    return of_person, (of_row >= 0) & (of_row != of_person[persons.of_row])


def group_of_persons(
    persons: Roster, column: RawColumn, of_row: np.ndarray, names: Sequence[str]
) -> np.ndarray:
    """From each row's group, or -1. In a long file it is enough that one row of a person gives it."""
    group, changed = settle(persons, of_row)
    if (lost := group < 0).any():
        where = name_row(persons.table, persons.id_columns, persons.first_row[lost.argmax()])
        persons.table.ask(
            f"Column {column.name!r}, {where}: there is no group. Persons without one: {lost.sum()}. "
            "Fill it in, give them a group of their own, or remove them."
        )
    if changed.any():
        row = int(changed.argmax())
        persons.table.ask(
            f"Column {column.name!r}, {name_row(persons.table, persons.id_columns, row)}: the group is "
            f"{names[of_row[row]]!r}, but {names[group[persons.of_row[row]]]!r} in another "
            "row of this person. A person stays in one group."
        )
    return group.clip(0)
