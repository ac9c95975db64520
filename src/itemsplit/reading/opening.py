"""From one source, or a file or sheet for each wave, to one table."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from itemsplit.data.cells import Code, fold
from itemsplit.data.names import Listed, as_list, listing, lookup, repeated
from itemsplit.data.responses import MAX_PERSONS, MAX_WAVES
from itemsplit.errors import InputError
from itemsplit.reading import redcap
from itemsplit.reading.formats import load
from itemsplit.reading.formats.workbook import has_sheet
from itemsplit.reading.headers import item_key, marked_reading
from itemsplit.reading.order import natural_order
from itemsplit.reading.request import Request
from itemsplit.reading.table import NO_ROW, RawColumn, RawTable
lazy from itemsplit.reading.formats import Source

type Sources = Source | Sequence[Source] | Mapping[str, Source]


_NUMBER_AT_END = re.compile(r"(.*[^_.])[_.](\d+)")


def open_table(
    source: Sources, request: Request, usual_ids: Sequence[str] = (), answers: Collection[Code] = ()
) -> tuple[RawTable, list[RawColumn]]:
    """The table without its empty rows, and its id columns.

    A codebook supplies the `usual_ids`, and the codes that are known to be `answers`.
    """
    parts, is_ordered = _parts(source, request.sheet)
    is_wide = not (request.wave or request.item_column or answers)
    max_rows = MAX_PERSONS * (1 if is_wide else MAX_WAVES)
    loaded = {
        name: load(each, sheet, request.encoding, max_rows, answers) for name, (each, sheet) in parts.items()
    }
    tables = {name: table for name, (table, _) in loaded.items()}
    for table in tables.values():
        redcap.blank_unopened_forms(table)
    table = _stacked(tables, is_ordered, request) if len(tables) > 1 else tables.popitem()[1]
    if len(table.columns) == 1 and len(table.rows):
        raise InputError(
            f"The table has only one column, {table.columns[0].name[:40]!r}. If its fields have a fixed "
            "width and no separator, save it with commas between them, and with a header row."
        )
    default = usual_ids if all(lookup(name, table.names) for name in usual_ids) else ()
    names = as_list(request.id) or default or as_list(lookup("id", table.names))
    ids = [] if list(names) == ["none"] and not lookup("none", table.names) else table.find(names, "--id")
    # Without ids, a frame's empty row is a person with no answers, whose place the caller relies on.
    if ids or any(is_sheet for _, is_sheet in loaded.values()):
        empty = table.empty_rows()
        inner = np.trim_zeros(~empty, "b")
        if not ids and not inner.all():
            numbers = listing(map(table.number, np.flatnonzero(~inner).tolist()))
            table.notes.append(f"Empty rows were not counted as persons: {numbers}.")
        table.keep(~empty)
    if not len(table.rows):
        raise InputError("The table has no rows under its header.")
    return table, ids


@contextmanager
def all_problems(table: RawTable) -> Iterator[None]:
    """Ends with one refusal for the table's open questions, and for any fault that stopped the reading."""
    try:
        yield
    except InputError as error:
        table.ask(str(error))
    if len(table.questions) == 1:
        raise InputError(table.questions[0])
    if table.questions:
        numbered = (f"{k}. {question}" for k, question in enumerate(table.questions, 1))
        raise InputError("\n".join([f"The file has {len(table.questions)} problems.", *numbered]))


def _parts(source: Sources, sheet: Listed) -> tuple[dict[str, tuple[Any, str | None]], bool]:
    """Each source with its sheet, by name, and whether the user chose their order."""
    if isinstance(source, Mapping) and source:
        return {str(name): (each, _one(sheet)) for name, each in source.items()}, True
    sources = list(source) if isinstance(source, list | tuple) and source else [source]
    paths = [Path(each).expanduser() for each in sources if isinstance(each, str | os.PathLike)]
    sheets = as_list(sheet)
    if len(sources) == 1:
        if len(sheets) < 2 or (paths and isinstance(sheet, str) and has_sheet(paths[0], sheet)):
            return {"": (sources[0], _one(sheet))}, True
        if twice := repeated(map(fold, sheets)):
            raise InputError(f"--sheet names {twice!r} twice.")
        return {name: (sources[0], name) for name in sheets}, True
    if len(paths) < len(sources):
        return {f"t{k}": (each, _one(sheet)) for k, each in enumerate(sources, 1)}, True
    if twice := repeated(str(path.resolve()) for path in paths):
        raise InputError(f"The file {twice} is given twice.")
    # A shell lists the files of a pattern by the alphabet, which says nothing of time.
    is_sorted = any(paths == sorted(paths, key=key) for key in (str, lambda path: fold(str(path))))
    return {name: (path, _one(sheet)) for name, path in zip(_names(paths), paths, strict=True)}, not is_sorted


def _one(sheet: Listed) -> str | None:
    names = as_list(sheet)
    return sheet if isinstance(sheet, str) and len(names) > 1 else ", ".join(names) or None


def _names(paths: Sequence[Path]) -> list[str]:
    """What tells the files apart: `pre` and `post` of `sleep_pre.csv` and `sleep_post.csv`."""
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    if repeated(stems):
        stems = [path.resolve().parent.name for path in paths]
    if repeated(stems):
        return list(map(str, paths))
    words = [re.split(r"[_ ]", stem) for stem in stems]
    shared = set(words[0]).intersection(*words)
    short = ["_".join(word for word in each if word not in shared) for each in words]
    return short if all(short) and not repeated(short) and not natural_order(stems) else stems


def _stacked(tables: Mapping[str, RawTable], is_ordered: bool, request: Request) -> RawTable:
    """The tables under each other. Unless a column holds the wave, each is one."""
    are_waves = not (request.wave or request.single_wave)
    everywhere = Counter(key for table in tables.values() for key in set(map(item_key, table.names)))
    alike: dict[tuple[str, int], dict[str, RawColumn]] = {}
    for name, table in tables.items():
        if are_waves:
            _drop_wave_from_names([c for c in table.columns if everywhere[item_key(c.name)] == 1])
        seen: Counter[str] = Counter()
        for column in table.columns:
            seen[key := item_key(column.name)] += 1
            alike.setdefault((key, seen[key]), {})[name] = column
    sizes = {name: len(table.rows) for name, table in tables.items()}
    files = RawColumn.of_values("file", sizes, np.repeat(np.arange(len(sizes)), list(sizes.values())))
    files.levels, files.ordered = tuple(sizes), is_ordered and not natural_order(list(sizes))
    return RawTable(
        [_joined(columns, sizes, are_waves) for columns in alike.values()],
        np.concatenate([table.rows for table in tables.values()]),
        [f"{name}: {note}" for name, table in tables.items() for note in table.notes],
        files=files,
        separator=max(table.separator for table in tables.values()),
    )


def _drop_wave_from_names(columns: Sequence[RawColumn]) -> None:
    """`q1_pre` in one file and `q1_post` in the other are one item, and so are `q1_1` and `q1_2`."""
    parts = {column: part for column in columns if (part := marked_reading(column.name))}
    numbered = {c: (found[1], found[2]) for c in columns if (found := _NUMBER_AT_END.fullmatch(c.name))}
    if not parts and len(numbered) > 2:
        parts = numbered
    if len({fold(label) for _, label in parts.values()}) == 1:
        for column, (stem, _) in parts.items():
            column.name = stem


def _joined(columns: Mapping[str, RawColumn], sizes: Mapping[str, int], are_waves: bool) -> RawColumn:
    values, pieces = [NO_ROW], []
    for name, size in sizes.items():
        own = columns.get(name)
        pieces.append(own.index.astype(np.int32) + len(values) if own else np.zeros(size, np.int32))
        values += own.values if own else []
    first, *others = columns.values()
    cells = RawColumn.of_values(first.name, values, np.concatenate(pieces))
    labels = {value: label for each in (*others, first) for value, label in each.value_labels.items()}
    fault = next((each.fault for each in columns.values() if each.fault), "")
    if not are_waves and any(labels[v] != text for each in others for v, text in each.value_labels.items()):
        fault = "has other value labels in one file than in another. Code it alike in all."
    return replace(
        first,
        values=cells.values,
        index=cells.index,
        value_labels=labels,
        ordered=all(each.ordered and each.levels == first.levels for each in columns.values()),
        fault=fault,
        labels_by_file={name: each.value_labels for name, each in columns.items()} if are_waves else {},
    )
