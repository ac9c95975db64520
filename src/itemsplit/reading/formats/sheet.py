"""The table within a sheet: people put titles above it, empty rows in it, and totals and notes below it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import takewhile

import numpy as np

from itemsplit.data.cells import Code, as_code, as_number, is_missing
from itemsplit.data.names import listing, repeated
from itemsplit.errors import InputError
from itemsplit.reading.table import RawColumn, RawTable

HEAD_ROWS = 200  # the header is looked for among so many rows
_FOOT_ROWS = 20
_SUMMARY = re.compile(
    r"((grand|column|item) )?(totals?|sums?|means?|averages?|median|count|summe|gesamt|mittelwert):?",
    re.IGNORECASE,
)
# These may also be a person's name or an answer, so they need more evidence.
_STATISTIC = re.compile(
    r"(min(imum)?|max(imum)?|n|valid n|s\.?d\.?|se|std?\.? ?dev\w*\.?|std|standard deviation|var(iance)?|"
    r"mode|range|avg|missing|(%|percent|proportion)( correct)?):?",
    re.IGNORECASE,
)
_KEY = re.compile(r"(points possible|answer key|max(imum|\.)? (points|score|marks)):?", re.IGNORECASE)
_FEWEST_SUMMED = 5  # rows
_MOST_VALUES = 100  # of a column that may hold answers
_HEADER_ROWS = 10  # a header of several rows is looked for among so many


def _is_word(cell: str) -> bool:
    return not is_missing(cell) and as_number(cell) is None


def find_header(rows: Sequence[Sequence[str]]) -> tuple[int, list[str]]:
    """The header and its names: the first row that spans most of the table, unless a fuller one follows."""
    filled = {at: cells for at, row in enumerate(rows) if (cells := [cell for cell in row if cell])}
    if not filled:
        raise InputError("The file is empty.")
    for at in range(min(len(rows) - 2, _HEADER_ROWS)):
        if names := _pivoted(*rows[at : at + 3]):
            return at + 2, names
        if names := _questions_and_parts(rows[at], rows[at + 1], rows[at + 2 :]):
            return at + 1, names
    widest = max(map(len, filled.values()))
    header, *later = (at for at, cells in filled.items() if 2 * len(cells) > widest)
    for at in later:
        cells = filled[at]
        is_names = all(map(_is_word, cells)) and 2 * len(set(cells)) >= len(cells)
        if not is_names or len(cells) <= len(filled[header]) + 1:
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


def _spanning(cells: Sequence[str]) -> list[str]:
    """A cell spans the empty ones to its right."""
    spans = [""]
    for cell in cells:
        spans.append(cell or spans[-1])
    return spans[1:]


def _pivoted(upper: Sequence[str], lower: Sequence[str], index: Sequence[str]) -> list[str] | None:
    """pandas writes a pivot as a row of items, a row of waves, and a row that names only the ids."""
    ids = list(takewhile(bool, index))
    pairs = list(zip(_spanning(upper[len(ids) :]), lower[len(ids) :], strict=False))
    if not (ids and pairs and len(upper) == len(lower) and all(map(_is_word, ids))) or any(index[len(ids) :]):
        return None
    tops, lows = {top for top, _ in pairs}, {low for _, low in pairs}
    is_grid = len(set(pairs)) == len(pairs) > len(lows) > 1 and len(tops) > 1 and "" not in tops | lows
    is_level_name = not lower[len(ids) - 1] or lower[len(ids) - 1] not in lows
    if is_grid and is_level_name and not any(upper[: len(ids) - 1]):
        return [*ids, *map("_".join, pairs)]
    return None


def _questions_and_parts(
    upper: Sequence[str], lower: Sequence[str], body: Sequence[Sequence[str]]
) -> list[str] | None:
    """SurveyMonkey names a grid in its first column only, and the grid's items in a second row."""
    if len(upper) != len(lower) or sum(map(bool, upper)) < 3 or not upper[0] or lower[0]:
        return None
    parts = [k for k, cell in enumerate(lower) if cell and not all(upper[k : k + 2])]
    texts = [lower[k] for k in parts]
    are_answers = any(row[k] == lower[k] for row in body for k in parts if k < len(row))
    are_names = all(map(_is_word, texts)) and 3 * len(set(texts)) > 2 * len(texts)
    if len(parts) < 2 or are_answers or not are_names:
        return None
    names, questions = list(upper), _spanning(upper)
    several = len({questions[k] for k in parts}) > 1
    for k in parts:
        names[k] = f"{questions[k]} [{lower[k]}]" if several and " " in lower[k] else lower[k]
    return names


def _join_headers(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """`Pre` and `Post` in merged cells over q1, q2, q1, q2 give q1_Pre, q2_Pre, q1_Post, q2_Post."""
    counts, tops = Counter(lower), [*upper, *[""] * len(lower)]
    return [
        f"{name}_{spanning}" if name and spanning and counts[name] > 1 else name or top
        for name, top, spanning in zip(lower, tops, _spanning(tops), strict=False)
    ]


def is_remark(text: str) -> bool:
    """Whether a cell that is alone in its row reads as a remark, and not as an id."""
    return text.startswith("#") or " " in text or not any(map(str.isalnum, text))


def trim(table: RawTable, answers: Collection[Code]) -> None:
    """Drop the rows that hold no person. `answers` are the codes that are known beforehand, if any."""
    table.keep(~table.rows_where_all([column.name for column in table.columns]))  # files pasted together
    _drop_wording_rows(table, answers)
    if len(table.rows) > 1 and _KEY.fullmatch(first := _filled(table, 0)[0][1]):
        _drop(table, {0: first})
    _drop_foot(table)
    _drop_computed_rows(table)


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


def _filled(table: RawTable, row: int) -> list[tuple[RawColumn, str]]:
    return [(c, cell) for c in table.columns if (cell := c.cell(row))] or [(table.columns[0], "")]


def _drop_foot(table: RawTable) -> None:
    occupied = np.flatnonzero(~table.empty_rows())
    foot: dict[int, str] = {}
    for row in occupied[: -_FOOT_ROWS - 1 : -1].tolist():
        (column, first), *others = _filled(table, row)
        like_first_row = column.cell(occupied[0])
        remark = not others and is_remark(first) and not is_remark(like_first_row)
        is_plain = remark or bool(_SUMMARY.fullmatch(first))
        if not (is_plain or _STATISTIC.fullmatch(first)) or column.counts[first] > 1:
            break
        foot[row] = first
    # A person may be called Max. So a lone such row counts only where an empty row sets it off.
    statistics = [row for row, text in foot.items() if _STATISTIC.fullmatch(text)]
    if foot and statistics == [top := min(foot)] and top - 1 in occupied:
        del foot[top]
    _drop(table, foot)


def _drop_computed_rows(table: RawTable) -> None:
    """Last rows that their numbers give away, whether or not a label does."""
    occupied = np.flatnonzero(~table.empty_rows())
    last = occupied[_FEWEST_SUMMED:][-_FOOT_ROWS:].tolist()
    foot = list(takewhile(lambda row: _seems_no_person(table, row), reversed(last)))
    while foot and not all(_is_computed(table, row, above=foot[-1]) for row in foot):
        foot.pop()
    _drop(table, {row: _filled(table, row)[0][1] for row in foot})


def _numbers(table: RawTable, row: int) -> list[tuple[RawColumn, str]]:
    filled = _filled(table, row)
    return [(c, cell) for c, cell in filled if len(c.values) <= _MOST_VALUES and as_number(cell) is not None]


def _seems_no_person(table: RawTable, row: int) -> bool:
    """Means that are rounded to whole numbers are also a typical person's answers, so they need a label."""
    (column, first), numbers = _filled(table, row)[0], _numbers(table, row)
    is_labelled = any(map(_SUMMARY.fullmatch, re.split(r"[\W_]", first))) and column.counts[first] == 1
    unique = sum(c.counts[cell] == 1 for c, cell in numbers)
    return len(numbers) > 2 and (is_labelled or 2 * unique > len(numbers))


def _is_computed(table: RawTable, row: int, above: int) -> bool:
    """Whether each number is its column's sum, count or mean over the rows before `above`."""
    for column, cell in _numbers(table, row):
        counts = column.take(slice(above)).counts
        given = [(number, n) for value, n in counts.items() if (number := as_number(value)) is not None]
        total, count = sum(number * n for number, n in given), sum(n for _, n in given)
        rounding = 0.5 * 0.1 ** len(cell.replace(",", ".").partition(".")[2].rstrip("0")) + 1e-9
        shown = as_number(cell) or 0
        if all(abs(shown - each) > rounding for each in (total, count, total / max(count, 1))):
            return False
    return True


def _drop(table: RawTable, rows: dict[int, str]) -> None:
    """`rows` has the text that shows each to be no person."""
    table.notes += [
        f"Row {table.rows[row]} ({text[:40]!r}) was not read as a person." for row, text in rows.items()
    ]
    keep = np.ones(len(table.rows), bool)
    keep[list(rows)] = False
    table.keep(keep)
