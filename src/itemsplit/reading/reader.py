"""From a file or a frame to `Responses`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from itemsplit.data.cells import Code, as_code, as_text, fold
from itemsplit.data.codebook import FileLayout
from itemsplit.data.names import Listed, as_list, choose, listing, repeated
from itemsplit.data.responses import MAX_CATEGORIES, MAX_ITEMS, MAX_PERSONS, MAX_WAVES, MISSING, Responses
from itemsplit.errors import InputError
from itemsplit.progress import working
from itemsplit.reading import long, wide
from itemsplit.reading.background import (
    find_clusters,
    find_covariate,
    possible_clusters,
    require_no_other_role,
)
from itemsplit.reading.codes import Coder
from itemsplit.reading.covariates import as_series
from itemsplit.reading.items import Item, note_strangers, pick_items
from itemsplit.reading.merging import Merged, Merges, merge_scores
from itemsplit.reading.opening import missing_codes, note_unused, one_column, open_table, spread_scores
from itemsplit.reading.outliers import require_same_coding
from itemsplit.reading.persons import Roster, find_groups, find_persons, name_row, require_one_row_each
from itemsplit.reading.table import RawColumn, RawTable
from itemsplit.reading.wording import find_wording

if TYPE_CHECKING:
    import pandas as pd

    from itemsplit.reading.formats import Source

# What R, pandas and Parquet call a column that had no name.
_UNNAMED = re.compile(r"|Unnamed: \d+|\.\.\.\d+|__index_level_\d+__")
_ROW_NUMBERS = ("x", "index", "row", "rownames", "#")


@working("Reading")
def read(
    source: Source,
    *,
    items: Listed = None,
    id: Listed = None,
    wave: str | None = None,
    missing: Listed = None,
    reverse: Listed = None,
    group: str | None = None,
    reference: object = None,
    covariates: Listed = None,
    cluster: str | None = None,
    merge: Merges = None,
    single_wave: bool = False,
    waves: Listed = None,
    columns: wide.WaveColumns | None = None,
    codes: Listed = None,
    labels: Source | Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Responses:
    """Read the answers that persons gave at two or more waves. A list may be written as `"a,b"`.

    source     a CSV, Excel, Parquet, SPSS, Stata or SAS file, or a DataFrame
    items      the items; in a wide file, their names without the wave. `first:last` and `q*` work too
    id         the column or columns that identify a person; by default the one named `id`
    wave       the column that holds the wave, in a long file
    missing    codes that mean no answer, besides an empty cell and NA
    reverse    items whose highest code is the lowest score
    group      the column that holds the treatment arm
    reference  the group with which the others are compared
    covariates columns that predict level and change, with one value for each person
    cluster    the column of sites, classes or therapists
    merge      neighbouring answers that get one score: `"2,3"`, for some items `"q5:2,3"`, or a list of these
    single_wave  the file has one wave, with a row for each person and a column for each item
    waves      the waves to use, earliest first
    columns    for each wave the list of its columns, where their names follow no rule
    codes      the answers from lowest to highest, or several such lists
    labels     the items' wording: a mapping, or a table of item names and texts
    sheet      the sheet of a workbook
    encoding   of a text file; by default UTF-8
    """
    if wave is not None and columns:
        raise InputError("--wave is for a long file and --columns for a wide one. Give only one of them.")
    if single_wave and (wave or columns or waves):
        raise InputError(
            "--single-wave is for a file without waves. Choose one of several with --waves alone."
        )
    if reference is not None and group is None:
        raise InputError("--reference names a group, so it needs --group.")
    table, ids = open_table(source, id, sheet, encoding, MAX_PERSONS * (1 if wave is None else MAX_WAVES))
    absent = missing_codes(missing)
    wanted, stated_waves = as_list(items), as_list(waves)
    wave_column, group_column = one_column(table, wave, "--wave"), one_column(table, group, "--group")
    if wave_column and wave_column in (*ids, group_column):
        raise InputError(f"Column {wave_column.name!r} is the wave, so it cannot be the id or the group too.")
    background = table.find(as_list(covariates), "--covariates")
    cluster_column = one_column(table, cluster, "--cluster")
    require_no_other_role(background, "--covariates", ids, wave_column, group_column)
    require_no_other_role([cluster_column], "--cluster", ids, wave_column, group_column)
    named = [*background, *filter(None, (wave_column, group_column, cluster_column))]
    taken = [*ids, *named]
    free = _free_columns(table, taken)

    if single_wave:
        persons, rows, order = find_persons(table, ids), None, ["t1"]
        require_one_row_each(persons, "With --single-wave each person has one row. ")
        found = _column_items(table, wanted, free, order[0])
        found = found if wanted else pick_items(found, absent, lambda _: False)
    elif wave_column is None:
        persons, rows = find_persons(table, ids), None
        require_one_row_each(persons, long.long_file_advice(table))
        if columns:
            found, order = wide.by_lists(table, columns, wanted, stated_waves)
        else:
            found, order = wide.by_names(table, free, wanted, stated_waves, absent)
    else:
        if not ids:
            raise long.no_id_error(table)
        persons = find_persons(table, ids)
        order, wave_of_row = long.find_waves(persons, wave_column, stated_waves)
        rows = long.place_rows(persons, wave_column, wave_of_row, len(order))
        long.require_a_second_wave(persons, rows)
        found = _column_items(table, wanted, free)
        for item in found:
            item.columns[""].blank(wave_of_row < 0)
        if not wanted:
            found = pick_items(found, absent, partial(long.is_fixed_column, rows))
    if not wanted and not columns:
        note_strangers(found, table.notes)

    answers, merged = _score(persons, found, order, rows, taken, absent, codes, reverse, merge)
    groups = find_groups(persons, group_column, reference, absent) if group_column else None
    described = {column.name: find_covariate(persons, column, absent) for column in background}
    clusters = find_clusters(persons, cluster_column, absent, answers) if cluster_column else None
    used = {column for item in found for column in item.columns.values()}.union(named)
    wording = find_wording(found, labels, encoding, table.notes)
    headers = {item.name: {label: column.name for label, column in item.columns.items()} for item in found}
    layout = FileLayout(
        id_columns=tuple(column.name for column in ids),
        wave_column=wave_column.name if wave_column else None,
        group_column=group_column.name if group_column else None,
        columns={} if wave_column else headers,
        missing=tuple(as_list(missing)),
        wave_codes=long.wave_codes(wave_column, order) if wave_column else {},
        group_codes=groups.codes if groups else {},
        answer_labels={
            item.name: dict(column.value_labels)
            for item in found
            for column in item.columns.values()
            if column.value_labels
        },
        waves_chosen=bool(stated_waves),
        cluster_column=cluster_column.name if cluster_column else None,
        merged=merged.into,
    )
    return Responses(
        answers=answers,
        items=tuple(item.name for item in found),
        waves=tuple(order),
        codes=merged.codes,
        ids=persons.ids(),
        groups=groups.names if groups else (),
        group=groups.of_person if groups else None,
        wording=wording,
        notes=tuple(table.notes),
        layout=layout,
        covariates=described,
        merged_entry=merged.entry,
        cluster=clusters,
        unused=possible_clusters(persons, used, absent),
    )


@working("Reading")
def read_single_wave(
    source: Source,
    *,
    covariates: Listed,
    items: Listed = None,
    id: Listed = None,
    missing: Listed = None,
    reverse: Listed = None,
    codes: Listed = None,
    labels: Source | Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> tuple[Responses, pd.DataFrame]:
    """Read one row for each person: the answers, and the covariates in the same order.

    Every column that is not a covariate or an id is an item, unless `items` says otherwise.
    The keywords are those of `read`.
    """
    import pandas as pd

    table, ids = open_table(source, id, sheet, encoding, MAX_PERSONS)
    absent = missing_codes(missing)
    background = table.find(as_list(covariates), "--covariates")
    persons = find_persons(table, ids)
    require_one_row_each(persons, "Each person has one row here. ")
    taken = [*ids, *background]
    found = _column_items(table, as_list(items), _free_columns(table, taken))
    if not as_list(items):
        note_strangers(found, table.notes)
    answers, scored = _score(persons, found, [""], None, taken, absent, codes, reverse)
    frame = pd.DataFrame(
        {column.name: as_series(table, column, absent) for column in background}, pd.RangeIndex(len(persons))
    )
    wording = find_wording(found, labels, encoding, table.notes)
    names = tuple(item.name for item in found)
    data = Responses(
        answers, names, ("t1",), scored.codes, persons.ids(), wording=wording, notes=tuple(table.notes)
    )
    return data, frame


def _free_columns(table: RawTable, taken: Sequence[RawColumn]) -> list[RawColumn]:
    """The columns that could be items."""
    free = [c for c in table.columns if c not in taken and not _UNNAMED.fullmatch(c.name)]
    first = table.columns[0]
    row_numbers = fold(first.name) in _ROW_NUMBERS and len(first.counts) == len(table.rows) > MAX_CATEGORIES
    if row_numbers and first in free:
        free.remove(first)
    return free


def _column_items(
    table: RawTable, wanted: Sequence[str], free: Sequence[RawColumn], wave: str = ""
) -> list[Item]:
    if wanted:
        free = table.find(wanted, "--items")
    elif twice := repeated(fold(column.name) for column in free):
        raise InputError(f"Several columns are named {twice!r}. Rename them, or list the items with --items.")
    return [Item(column.name, {wave: column}) for column in free]


def _code_lists(codes: Listed) -> list[list[str]]:
    """One list of codes, or several."""
    parts = list(codes) if isinstance(codes, Iterable) and not isinstance(codes, str) else None
    nested = parts and all(isinstance(part, Iterable) and not isinstance(part, str) for part in parts)
    lists = list(map(as_list, parts)) if parts and nested else [as_list(codes if parts is None else parts)]
    lists = [each for each in lists if each]
    for each in lists:
        if len(each) < 2 or repeated(as_text(as_code(text)) for text in each):
            raise InputError(
                f"--codes lists two or more different answers, lowest first, not {listing(each)}."
            )
    return lists


def _score(
    persons: Roster,
    items: Sequence[Item],
    waves: Sequence[str],
    rows: np.ndarray | None,
    taken: Sequence[RawColumn],
    missing: set[Code],
    codes: Listed,
    reverse: Listed,
    merge: Merges = None,
) -> tuple[np.ndarray, Merged]:
    """The answers and each item's codes. `rows` places the rows of a long file."""
    table = persons.table
    if not items:
        raise InputError("No column looks like an item: answers in a few codes. Name them with --items.")
    if len(items) > MAX_ITEMS:
        raise InputError(
            f"There are {len(items)} items, and the limit is {MAX_ITEMS}. Choose some with --items."
        )
    used = {column for item in items for column in item.columns.values()}
    if both := [column.name for column in taken if column in used]:
        raise InputError(
            f"Column {both[0]!r} cannot be an item as well as an id, wave, group, cluster or covariate."
        )
    names = [item.name for item in items]
    reversed_items = choose(as_list(reverse), names, "--reverse", "item")
    coder = Coder(
        items, missing, _code_lists(codes), partial(name_row, table, persons.id_columns), table.notes
    )
    scales = coder.scales(reversed_items)

    by_item = spread_scores(len(persons), items, scales, waves, rows, missing)
    written = tuple(scale.written for scale in scales)
    if not coder.stated:
        require_same_coding(by_item, written, waves)
    merged = merge_scores(by_item, items, written, merge, reversed_items, table.notes)
    note_unused(table, items, taken)
    _note_gaps(table, names, waves, by_item != MISSING)
    return by_item.transpose(2, 0, 1), merged


def _note_gaps(table: RawTable, items: Sequence[str], waves: Sequence[str], given: np.ndarray) -> None:
    for label, at_wave in zip(waves, given, strict=True):
        at = f" at wave {label}" if label else ""
        unasked = [item for item, answered in zip(items, at_wave, strict=True) if not answered.any()]
        if len(unasked) == len(items):
            raise InputError(f"There are no answers{at}. Choose the other waves with --waves.")
        if unasked:
            table.notes.append(f"Items with no answers{at}: {listing(unasked)}.")
    if silent := int((~given.any(axis=(0, 1))).sum()):
        table.notes.append(f"Persons with no answers, who change no estimate: {silent:,}.")
