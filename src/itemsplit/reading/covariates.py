"""Columns that describe persons."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from itemsplit.data.cells import Code, as_code, as_number, fold, is_missing
from itemsplit.data.columns import is_numeric
from itemsplit.data.names import listing
from itemsplit.errors import InputError
from itemsplit.reading.table import RawColumn, RawTable

if TYPE_CHECKING:
    import pandas as pd

_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_OPEN_ENDED = re.compile(r"[<>≤≥]=? ?\d+|\d+ ?\+")
_SLIPS = re.compile(r"[\s_\x00-\x1f]|[.,;:](?!\d)")  # but 1.5 is not 15
_UNKNOWN = re.compile(r"\W+|#.*|-?inf|unknown|missing|refused", re.IGNORECASE)


def missing_values(column: RawColumn, missing: Collection[Code], notes: list[str]) -> set[str]:
    """The values that mean missing. The items' missing code 9 is a real age among children of 6 to 12."""
    absent = set(filter(is_missing, column.counts))
    codes = {value: as_code(value) for value in column.counts if value not in absent} if missing else {}
    others = [code for code in codes.values() if isinstance(code, float) and code not in missing]
    for value, code in codes.items():
        if code not in missing:
            continue
        low, high = (min(others) - 1, max(others) + 1) if others else (np.inf, -np.inf)
        if isinstance(code, float) and (max(low, 0) if low >= -1 else low) <= code <= high:
            notes.append(
                f"In column {column.name!r}, {value} lies among the other values and is not missing."
            )
        else:
            notes.append(f"In column {column.name!r}, {value} is read as missing.")
            absent.add(value)
    return absent


class Values(NamedTuple):
    cells: np.ndarray  # what each of the column's `values` means: floats and NaN, or texts and None
    levels: list[str]  # where the file declares them


def interpret(column: RawColumn, absent: Collection[str]) -> Values:
    """Numbers as numbers, text as text, and categories as categories."""
    given = [value for value in column.counts if value not in absent]
    texts: dict[str, str] = {value: value for value in given}
    levels = [level for level in column.levels if level not in absent]
    if given and all(value in column.value_labels for value in given):
        texts = {value: label for value, label in column.value_labels.items() if value in texts}
        levels = list(dict.fromkeys(texts.values()))
    if not levels:
        if len(numbers := _numbers(given)) == len(given):
            return Values(np.array([numbers.get(value, np.nan) for value in column.values], float), [])
        # `Female` and `female` are one level, written as most rows write it.
        usual = {fold(v): v for v in sorted(given, key=lambda value: (column.counts[value], value))}
        texts = {value: usual[fold(value)] for value in given}
    return Values(np.array([texts.get(value) for value in column.values], object), levels)


def checked_values(table: RawTable, column: RawColumn, missing: Collection[Code]) -> Values:
    absent = missing_values(column, missing, table.notes)
    found, given = interpret(column, absent), [value for value in column.counts if value not in absent]
    if is_numeric(found.cells):
        _require_plain_numbers(table, column, given)
    elif not found.levels:
        _require_no_text_among_numbers(table, column, given)
        usual = sorted(set(found.cells) - {None}, key=lambda value: (column.counts[value], value))
        require_distinct(column, usual, "levels")
        rare = [value for value in usual if column.counts[value] == 1]
        if rare and len(table.rows) >= 20 * len(usual):
            table.notes.append(f"In column {column.name!r}, only one person has {listing(map(repr, rare))}.")
    return found


def as_series(table: RawTable, column: RawColumn, missing: Collection[Code]) -> pd.Series:
    import pandas as pd

    values, levels = checked_values(table, column, missing)
    cells = values[column.index]
    if levels:
        return pd.Series(pd.Categorical(cells, categories=levels, ordered=column.ordered))
    if not is_numeric(cells):
        return pd.Series(cells, dtype="str")
    is_whole = (np.abs(cells) < 2**53).all() and (cells % 1 == 0).all()
    return pd.Series(cells.astype(np.int64) if is_whole else cells)


def _numbers(values: Iterable[str]) -> dict[str, float]:
    return {value: number for value in values if (number := as_number(value)) is not None}


def _require_no_text_among_numbers(table: RawTable, column: RawColumn, given: list[str]) -> None:
    numbers = _numbers(given)
    words = [value for value in given if value not in numbers and not _OPEN_ENDED.fullmatch(value)]
    if len(numbers) <= max(10, 5 * len(words)):  # these may be levels, such as 1, 2, 3 and `other`
        words = [value for value in words if len(numbers) > len(words) and _UNKNOWN.fullmatch(value)]
    if words:
        row = table.rows[column.holds(words[0]).argmax()]
        raise InputError(
            f"Column {column.name!r}, row {row}: {words[0]!r} stands among numbers. Correct it, or if it "
            f"means that the value is not known, add --missing '{words[0]}'."
        )


def require_distinct(column: RawColumn, names: Iterable[str], kind: str) -> None:
    """A slip in typing must not make a group or a level of one person."""
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(_SLIPS.sub("", fold(name)), name)) != name:
            raise InputError(
                f"Column {column.name!r} has the {kind} {other!r} and {name!r}. "
                "Write them alike if they are one, and more unlike if they are two."
            )


def _require_plain_numbers(table: RawTable, column: RawColumn, values: list[str]) -> None:
    with_comma = [value for value in values if "," in value]
    if with_comma and all(map(_MAYBE_THOUSANDS.fullmatch, with_comma)):
        row = table.rows[column.holds(with_comma[0]).argmax()]
        raise InputError(
            f"Column {column.name!r}, row {row}: the comma in {with_comma[0]!r} may mark decimals or "
            "thousands. Save the column without thousands separators, or with a decimal point."
        )
