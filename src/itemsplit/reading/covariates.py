"""Columns that describe persons."""

import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from itemsplit.data.cells import Code, as_code, as_text, fold, is_missing
from itemsplit.data.columns import is_numeric
from itemsplit.data.names import joined, listing, option
from itemsplit.errors import InputError
from itemsplit.reading.numbers import is_ambiguous, is_missing_code, read_numbers, units
from itemsplit.reading.request import as_codes
from itemsplit.reading.table import RawColumn, RawTable
from itemsplit.reading.words import means_no_answer, mentions_no_answer

_OPEN_ENDED = re.compile(r"[<>≤≥]=? ?\d+|\d+ ?\+")
_SLIPS = re.compile(r"[\s_\x00-\x1f]|[.,;:](?!\d)")  # but 1.5 is not 15
_UNKNOWN = re.compile(r"\W+|#.*|-?inf|unknown|missing|refused", re.IGNORECASE)


def missing_values(
    column: RawColumn, missing: Collection[Code], notes: list[str], own: Collection[Code] = ()
) -> set[str]:
    """The values that mean missing. The items' missing code 9 is a real age among children of 6 to 12.

    The column's `own` codes are missing wherever they lie.
    """
    absent = {value for value in column.counts if is_missing(value) or (own and as_code(value) in own)}
    absent |= {v for v, label in column.value_labels.items() if fold(label) in missing or fold(label) in own}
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


def interpret(column: RawColumn, absent: Collection[str], decimal: str | None = None) -> Values:
    """Numbers as numbers, text as text, and categories as categories."""
    given = [value for value in column.counts if value not in absent]
    texts: dict[str, str] = {value: value for value in given}
    levels = [level for level in column.levels if level not in absent]
    if given and all(value in column.value_labels for value in given):
        texts = {value: label for value, label in column.value_labels.items() if value in texts}
        levels = list(dict.fromkeys(texts.values()))
    if not levels:
        if len(numbers := read_numbers(given, decimal)) == len(given):
            return Values(np.array([numbers.get(value, np.nan) for value in column.values], float), [])
        # `Female` and `female` are one level, written as most rows write it.
        usual = {fold(v): v for v in sorted(given, key=lambda value: (column.counts[value], value))}
        texts = {value: usual[fold(value)] for value in given}
    return Values(np.array([texts.get(value) for value in column.values], object), levels)


def checked_values(
    table: RawTable, column: RawColumn, absent: Collection[str], decimal: str | None
) -> np.ndarray:
    found = interpret(column, absent, decimal)
    given = [value for value in column.counts if value not in absent]
    if is_numeric(found.cells):
        _require_plain_numbers(table, column, given, decimal)
    elif not found.levels:
        _require_no_text_among_numbers(table, column, given, decimal)
        usual = sorted(set(found.cells) - {None}, key=lambda value: (column.counts[value], value))
        require_distinct(column, usual, "levels")
        rare = [value for value in usual if column.counts[value] == 1]
        if rare and len(table.rows) >= 20 * len(usual):
            table.notes.append(f"In column {column.name!r}, only one person has {listing(map(repr, rare))}.")
    return found.cells


def ask_about_missing_codes(
    table: RawTable, column: RawColumn, missing: Sequence[str], own: Sequence[str], answers: Collection[Code]
) -> None:
    """An age of -99 or 999. `answers` are the items' codes, which the advice must leave alone."""
    absent = missing_values(column, as_codes(missing), [], as_codes(own))
    if not is_numeric(cells := interpret(column, absent).cells):
        return
    labelled = {
        number: label
        for value, number in zip(column.values, cells.tolist(), strict=True)
        if value in column.counts and value not in absent
        if means_no_answer(label := column.value_labels.get(value, "")) or mentions_no_answer(label)
    }
    apart = _codes_apart([n for n in np.unique(cells[~np.isnan(cells)]).tolist() if n not in labelled])
    if suspects := [*labelled, *apart]:
        codes, rows = list(map(as_text, suspects)), np.isin(cells, suspects)[column.index]
        faults = [f"{as_text(number)} is labelled {label!r}" for number, label in labelled.items()]
        if apart:
            faults.append(f"{listing(map(as_text, apart))} lies apart from the other values")
        advice = option("--missing", [*missing, *codes])
        if labelled or as_codes(codes) & set(answers):
            advice = "--missing " + shlex.quote(f"{joined([column.name])}:{joined(codes)}")
        table.ask(
            f"Column {column.name!r}: {listing(faults)}. Such rows: "
            f"{table.first_rows(rows)}. If it means that the value is not known, add {advice}. If it is a "
            "real value, read the file with a codebook (`itemsplit codebook`)."
        )


def _codes_apart(numbers: list[float]) -> list[float]:
    """Of sorted values: missing codes at either end, which a gap parts from the others."""
    low = [number for number in numbers if number < 0]
    rest = numbers[len(low) :]
    if len(low) > 3 or not all(map(is_missing_code, low)):  # negative values are the column's own
        low = [number for number in low if number <= -77 and is_missing_code(-number)]
        rest = [number for number in numbers if number not in low]
        low = [number for number in low if rest and number < rest[0] - (rest[-1] - rest[0]) / 2]
    elif len(rest) < 2 or (low and low[0] > -7 and (len(rest) < 5 or low[-1] >= rest[0] - 1)):
        low = []  # such as the contrasts -1, 0 and 1
    high: list[float] = []
    for k in range(len(rest) - 1, 1, -1):
        if rest[k] < 0 or not is_missing_code(rest[k]):
            break
        if rest[k] - rest[k - 1] > max(2, (rest[k - 1] - rest[0]) / (2 if rest[k] < 90 else 4)):
            high = rest[k:]
    return low + high


def _require_no_text_among_numbers(
    table: RawTable, column: RawColumn, given: list[str], decimal: str | None
) -> None:
    numbers = read_numbers(given, decimal)
    words = [value for value in given if value not in numbers]
    if len(numbers) <= max(10, 5 * len(words)):  # these may be levels, such as 1, 2, `3+` and `other`
        words = [value for value in words if not _OPEN_ENDED.fullmatch(value)]
        words = [value for value in words if len(numbers) > len(words) and _UNKNOWN.fullmatch(value)]
    if words:
        rows = column.spread([value in words for value in column.values])
        unknown = [word for word in words if not re.search(r"\d", word)]
        advice = (
            f", or if that means that it is not known, add {option('--missing', unknown)}" if unknown else ""
        )
        table.ask(
            f"Column {column.name!r}, row {table.number(int(rows.argmax()))}: {words[0]!r} stands among "
            f"numbers. Such rows: {table.first_rows(rows)}. Correct the value{advice}."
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


def _require_plain_numbers(
    table: RawTable, column: RawColumn, values: list[str], decimal: str | None
) -> None:
    if len(found := units(values)) > 1:
        table.ask(f"Column {column.name!r} mixes {listing(sorted(found))}. Give all its values in one unit.")
    if not decimal and (value := is_ambiguous(values, table.separator)):
        mark, other = (",", ".") if "," in value else (".", ",")
        table.ask(
            f"Column {column.name!r}, row {table.number(int(column.holds(value).argmax()))}: the "
            f"{'comma' if mark == ',' else 'point'} in {value!r} may mark decimals or thousands. If it marks "
            f"thousands, add --decimal '{other}'. If it marks decimals, add --decimal '{mark}'."
        )
