"""The table within a sheet: people put titles above it, empty rows in it, and totals and notes below it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, repeat

import numpy as np

from itemsplit.data.cells import Code, as_code, as_number, is_missing
from itemsplit.data.names import listing, repeated
from itemsplit.errors import InputError
from itemsplit.reading.table import RawTable

HEAD_ROWS = 200  # the header is looked for among so many rows
_FOOT_ROWS = 20
_SUMMARY = re.compile(
    r"((grand|column|item) )?(totals?|sums?|means?|averages?|median|count|summe|gesamt|mittelwert):?",
    re.IGNORECASE,
)


def _is_word(cell: str) -> bool:
    return not is_missing(cell) and as_number(cell) is None


def find_header(rows: Sequence[Sequence[str]]) -> tuple[int, list[str]]:
    """The header and its names: the first row that spans most of the table, unless a fuller one follows."""
    filled = {at: cells for at, row in enumerate(rows) if (cells := [cell for cell in row if cell])}
    if not filled:
        raise InputError("The file is empty.")
    widest = max(map(len, filled.values()))
    header, *later = (at for at, cells in filled.items() if 2 * len(cells) > widest)
    for at in later:
        cells = filled[at]
        names = all(map(_is_word, cells)) and 2 * len(set(cells)) >= len(cells)
        if not names or len(cells) <= len(filled[header]) + 1:
            break
        header = at
    numbers = [cell for cell in filled[header] if as_number(cell) is not None]
    if 2 * len(numbers) > len(filled[header]) and repeated(numbers):
        raise InputError(
            f"Row {header + 1} holds answers ({listing(filled[header], 6)}), and no row above it names the "
            "columns. Add a header row."
        )
    above = rows[header - 1] if header else []
    if repeated(filled[header]) and sum(map(bool, above)) > 1:
        return header, _join_headers(above, rows[header])
    return header, list(rows[header])


def _join_headers(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """`Pre` and `Post` in merged cells over q1, q2, q1, q2 give q1_Pre, q2_Pre, q1_Post, q2_Post."""
    counts = Counter(lower)
    names, spanning = [], ""
    for top, name in zip(chain(upper, repeat("")), lower, strict=False):
        spanning = top or spanning
        names.append(f"{name}_{spanning}" if name and spanning and counts[name] > 1 else name or top)
    return names


def is_remark(text: str) -> bool:
    """Whether a cell that is alone in its row reads as a remark, and not as an id."""
    return text.startswith("#") or " " in text or not any(map(str.isalnum, text))


def trim(table: RawTable, answers: Collection[Code]) -> None:
    """Drop the rows that hold no person. `answers` are the codes that are known beforehand, if any."""
    table.keep(~table.rows_where_all([column.name for column in table.columns]))  # files pasted together
    _drop_wording_rows(table, answers)
    _drop_foot(table)


def _drop_wording_rows(table: RawTable, answers: Collection[Code]) -> None:
    """Survey programs put the questions, and sometimes their own keys, in rows under the header."""
    while len(table.rows) > 2:
        cells = [column.cell(0) for column in table.columns]
        if any(as_number(cell) is not None or as_code(cell) in answers for cell in cells):
            return
        own_texts = {
            cell
            for cell, column in zip(cells, table.columns, strict=True)
            if _is_word(cell) and column.counts[cell] == 1 and len(column.counts) < len(table.rows)
        }
        if 2 * len(own_texts) <= len(cells):
            return
        for cell, column in zip(cells, table.columns, strict=True):
            column.wording = column.wording or cell
        table.notes.append(f"Row {table.rows[0]} describes the columns, and was not read as a person.")
        table.keep(table.rows != table.rows[0])


def _drop_foot(table: RawTable) -> None:
    keep = np.ones(len(table.rows), bool)
    occupied = np.flatnonzero(~table.rows_where_all([""] * len(table.columns)))
    for row in occupied[: -_FOOT_ROWS - 1 : -1].tolist():
        (column, first), *others = ((c, cell) for c in table.columns if (cell := c.cell(row)))
        like_first_row = column.cell(occupied[0])
        remark = not others and is_remark(first) and not is_remark(like_first_row)
        if not (remark or _SUMMARY.fullmatch(first)) or column.counts[first] > 1:
            break
        keep[row] = False
        table.notes.append(f"Row {table.rows[row]} ({first[:40]!r}) was not read as a person.")
    table.keep(keep)
