"""The steps that every way of reading shares: opening the table, and scoring its columns."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from itemsplit.data.cells import Code, as_code
from itemsplit.data.names import Listed, as_list, listing, lookup
from itemsplit.data.responses import MISSING
from itemsplit.errors import InputError
from itemsplit.reading.codes import Scale
from itemsplit.reading.formats import load
from itemsplit.reading.items import Item
from itemsplit.reading.table import RawColumn, RawTable

if TYPE_CHECKING:
    from itemsplit.reading.formats import Source


def open_table(
    source: Source,
    id: Listed,
    sheet: str | None,
    encoding: str | None,
    max_rows: int,
    usual_ids: Sequence[str] = (),
    answers: Collection[Code] = (),
) -> tuple[RawTable, list[RawColumn]]:
    """The table without its empty rows, and its id columns.

    A codebook supplies the `usual_ids`, and the codes that are known to be `answers`.
    """
    table, is_sheet = load(source, sheet, encoding, max_rows, answers)
    default = usual_ids if all(lookup(name, table.names) for name in usual_ids) else ()
    ids = table.find(as_list(id) or default or as_list(lookup("id", table.names)), "--id")
    # Without ids, a frame's empty row is a person with no answers, whose place the caller relies on.
    if ids or is_sheet:
        empty = table.rows_where_all([""] * len(table.columns))
        inner = np.trim_zeros(~empty, "b")
        if not ids and not inner.all():
            numbers = listing(map(str, table.rows[np.flatnonzero(~inner)]))
            table.notes.append(f"Empty rows were not counted as persons: {numbers}.")
        table.keep(~empty)
    if not len(table.rows):
        raise InputError("The table has no rows under its header.")
    return table, ids


def one_column(table: RawTable, name: str | None, option: str) -> RawColumn | None:
    if name is None:
        return None
    found = table.find([name] if isinstance(name, str) else as_list(name), option)
    if len(found) != 1:
        raise InputError(f"{option} takes one column.")
    return found[0]


def missing_codes(missing: Listed) -> set[Code]:
    return set(map(as_code, as_list(missing)))


def spread_scores(
    n_persons: int,
    items: Sequence[Item],
    scales: Sequence[Scale],
    waves: Sequence[str],
    rows: np.ndarray | None,
    missing: Collection[Code],
) -> np.ndarray:
    """By wave, item and person, so that writes are contiguous. `rows` places the rows of a long file."""
    by_item = np.full((len(waves), len(items), n_persons), MISSING, np.int8)
    for i, (item, scale) in enumerate(zip(items, scales, strict=True)):
        for label, column in item.columns.items():
            scores = scale.scores(column, missing)
            if rows is None:
                by_item[waves.index(label), i] = scores
            else:
                by_item[:, i] = np.append(scores, np.int8(MISSING))[rows.T]
    return by_item


def note_unused(table: RawTable, items: Sequence[Item], taken: Sequence[RawColumn]) -> None:
    used = {column for item in items for column in item.columns.values()}.union(taken)
    unused = [
        column.name or f"column {position} (no name)"
        for position, column in enumerate(table.columns, 1)
        if column not in used and (column.name or any(column.counts))
    ]
    if unused:
        table.notes.append(f"Columns not used: {listing(unused, 100)}.")
