"""From a file or a frame to `Responses`: infer a codebook from the table, or take one, and apply it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
lazy import pandas as pd

from itemsplit.data.cells import is_missing
from itemsplit.data.codebook import Codebook
from itemsplit.data.columns import is_numeric
from itemsplit.data.names import Listed, listing, lookup
from itemsplit.data.responses import MISSING, Responses
from itemsplit.errors import InputError
from itemsplit.progress import working
from itemsplit.reading.apply import apply
from itemsplit.reading.background import possible_clusters
from itemsplit.reading.covariates import interpret, missing_values
from itemsplit.reading.infer.codebook import infer
from itemsplit.reading.matching import locate
from itemsplit.reading.opening import all_problems, open_table
from itemsplit.reading.request import ByItem, Request, WaveColumns, as_codes
from itemsplit.reading.rows import Placed
from itemsplit.reading.table import RawColumn, RawTable
from itemsplit.reading.wording import find_wording
lazy from itemsplit.data.codebook_file import load_codebook
lazy from itemsplit.reading.formats import Source
lazy from itemsplit.reading.opening import Sources

# What a codebook says of items, and no option beside it can.
_IN_THE_CODEBOOK = ("items", "reverse", "merge", "columns", "codes", "blank_is_lowest", "reference")


def read(
    source: Sources,
    *,
    items: Listed = None,
    id: Listed = None,
    wave: str | None = None,
    item_column: str | None = None,
    answer_column: str | None = None,
    missing: ByItem = None,
    reverse: Listed = None,
    group: str | None = None,
    reference: object = None,
    covariates: Listed = None,
    cluster: str | None = None,
    merge: ByItem = None,
    single_wave: bool = False,
    waves: Listed = None,
    columns: WaveColumns | None = None,
    codes: Listed = None,
    blank_is_lowest: bool = False,
    blank_waves: str | None = None,
    decimal: str | None = None,
    drop_bad_rows: bool = False,
    odd_ids: str | None = None,
    codebook: Codebook | str | os.PathLike[str] | None = None,
    labels: Source | Mapping[str, str] | None = None,
    sheet: Listed = None,
    encoding: str | None = None,
) -> Responses:
    """Read the answers that persons gave at two or more waves. A list may be written as `"a,b"`.

    source     a CSV, Excel, Parquet, SPSS, Stata or SAS file, or a DataFrame; or a list with one per wave
    items      the items; in a wide file, their names without the wave. `first:last` and `q*` work too
    id         the column or columns that identify a person; by default the one named `id`
    wave       the column that holds the wave, in a long file
    item_column, answer_column  the columns of a file with one row per answer
    missing    codes that mean no answer, besides an empty cell and NA; for some items `"q5,q6:5"`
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
    blank_is_lowest  an empty cell is the lowest answer, as a box that was not ticked is
    blank_waves  whether a person's wholly empty wave is then "missing", or "lowest" as by default
    decimal    "." or ",": the decimal mark of the covariates, where 1,900 could be either
    drop_bad_rows  leave out rows that lack an id, wave or item, or repeat another
    odd_ids    "keep" or "drop" the rows whose id is unlike the rest
    codebook   what `itemsplit.codebook` returns, or a file of it. Nothing is then inferred
    labels     the items' wording: a mapping, or a table of item names and texts
    sheet      the sheet of a workbook, or a list of one per wave
    encoding   of a text file; by default UTF-8
    """
    options = locals()
    return _read(source, Request(**{each.name: options[each.name] for each in fields(Request)}))[0]


@working("Reading")
def codebook(source: Sources, **options: Any) -> Codebook:
    """How `read` would read a file with these options. `to_yaml()` gives it as text, to edit and pass back.

    Where `read` would refuse, this is a draft, and `layout.questions` says what must be settled in it.
    """
    request = Request(**options)
    table, ids, given = _open(source, request)
    with all_problems(table):
        found, placed = _placed(table, ids, request, given)
        layout = replace(apply(found, placed).layout, questions=tuple(table.questions))
        table.questions.clear()
    return replace(found, layout=layout)


def read_single_wave(
    source: Sources, *, covariates: Listed, **options: Any
) -> tuple[Responses, pd.DataFrame]:
    """`read_apart` for a file of one wave."""
    return read_apart(source, covariates=covariates, **options | {"single_wave": True})


def read_apart(source: Sources, *, covariates: Listed, **options: Any) -> tuple[Responses, pd.DataFrame]:
    """The answers, and a frame of the covariates, which are then no part of a model."""
    data, table = _read(source, Request(covariates=covariates, **options))
    layout, frame = data.layout, pd.DataFrame(index=pd.RangeIndex(len(data.answers)))
    for column in table.find(list(data.covariates) if covariates else [], "--covariates"):
        cells, own = data.covariates[column.name], as_codes(layout.covariates[column.name])
        if levels := interpret(column, missing_values(column, as_codes(layout.missing), [], own)).levels:
            frame[column.name] = pd.Categorical(cells, categories=levels, ordered=column.ordered)
        elif is_numeric(cells):
            is_whole = (np.abs(cells) < 2**53).all() and (cells % 1 == 0).all()
            frame[column.name] = cells.astype(np.int64 if is_whole else float)
        else:
            frame[column.name] = pd.Series(cells, dtype="str")
    return replace(data, covariates={}), frame


@working("Reading")
def read_with(codebook: Codebook, source: Sources, needs_groups: bool = True, **options: Any) -> Responses:
    """New persons' answers, with a model's items, waves, codes and groups. The file may lack waves.

    needs_groups     if not, a group column with blanks is left aside
    id, wave, group, item_column, answer_column  their columns, if these are not named as in the codebook
    waves            the codebook's waves to read; or what the file calls them, from the first on
    items            the items to read, if the file lacks some
    missing          further codes that mean no answer
    """
    request, layout = Request(**options), codebook.layout
    _require_no_rival(request, [name for name in _IN_THE_CODEBOOK if name != "items"])
    table, ids = open_table(source, request, layout.id_columns, _answers(codebook))
    if request.group and not codebook.groups:
        raise InputError("--group: the model has no groups.")
    saved = ("wave_column", "item_column", "answer_column", "group_column")
    present: dict[str, Any] = {
        key: lookup(name, table.names) for key in saved if (name := getattr(layout, key))
    }
    if not (present.get("item_column") and present.get("answer_column")):
        present |= {"item_column": None, "answer_column": None}
    if layout.id_columns and not ids:
        table.notes.append(f"There is no column {listing(layout.id_columns)}, so persons go by their row.")
    with all_problems(table):
        layout = replace(
            layout, covariates={}, cluster_column=None, drop_bad_rows=False, odd_ids=None, **present
        )
        book, placed = locate(table, ids, request, replace(codebook, layout=layout), as_listed=False)
        group = table.one(book.layout.group_column, "--group")
        if group and not needs_groups and any(map(is_missing, group.counts)):
            book = replace(book, layout=replace(book.layout, group_column=None))
        data = apply(book, placed)
    if empty := [wave for t, wave in enumerate(data.waves) if data.answers[:, t].max() == MISSING]:
        table.notes.append(f"Waves with no answers: {listing(empty)}.")
    return replace(data, notes=tuple(dict.fromkeys(table.notes)))


@working("Reading")
def _read(source: Sources, request: Request) -> tuple[Responses, RawTable]:
    table, ids, given = _open(source, request)
    with all_problems(table):
        found, placed = _placed(table, ids, request, given)
        data = apply(found, placed)
        _note_gaps(table, data)
        if request.decimal and not data.covariates:
            table.notes.append("--decimal changed nothing, since it is for covariates.")
        wording = find_wording(placed.items, request.labels, request.encoding, table.notes)
    named = (found.layout.cluster_column, found.layout.group_column, *found.layout.covariates)
    used = placed.used - {column for column in placed.persons.id_columns if column.name not in named}
    unused = possible_clusters(placed.persons, used, as_codes(found.layout.missing))
    return replace(data, wording=wording, notes=tuple(dict.fromkeys(table.notes)), unused=unused), table


def _open(source: Sources, request: Request) -> tuple[RawTable, list[RawColumn], Codebook | None]:
    """The table, its id columns, and the user's codebook if there is one."""
    if request.codebook is None:
        return *open_table(source, request), None
    _require_no_rival(request, _IN_THE_CODEBOOK)
    given = load_codebook(request.codebook)
    if given.layout.questions:
        raise InputError(
            "The codebook has open `questions`, so parts of it are only provisional. Settle them in it, "
            "and then delete them:\n" + "\n".join(given.layout.questions)
        )
    if request.waves or (request.single_wave and len(given.waves) > 1):
        raise InputError(f"The codebook has the waves {listing(given.waves)}. Choose among them there.")
    table, ids = open_table(source, request, answers=_answers(given))
    return table, ids if request.id else table.find(given.layout.id_columns, "--codebook"), given


def _placed(
    table: RawTable, ids: list[RawColumn], request: Request, given: Codebook | None
) -> tuple[Codebook, Placed]:
    return locate(table, ids, request, given, as_listed=True) if given else infer(table, ids, request)


def _answers(codebook: Codebook) -> set[Any]:
    return as_codes(text for coding in codebook.codings for text in (*coding.scores, *coding.labels.values()))


def _require_no_rival(request: Request, names: Sequence[str]) -> None:
    if rivals := [f"--{name.replace('_', '-')}" for name in names if getattr(request, name)]:
        raise InputError(f"The codebook settles what {listing(rivals)} would. Edit it, or leave it out.")


def _note_gaps(table: RawTable, data: Responses) -> None:
    for label, asked in zip(data.waves, (data.answers != MISSING).any(axis=0), strict=True):
        at = f" at wave {label}" if len(data.waves) > 1 else ""
        if not asked.any():
            raise InputError(f"There are no answers{at}. Choose the other waves with --waves.")
        if not asked.all():
            table.notes.append(f"Items with no answers{at}: {listing(np.array(data.items)[~asked])}.")
    if silent := int((~data.has_answers).sum()):
        table.notes.append(f"Persons with no answers, who change no estimate: {silent:,}.")
