"""The formats whose cells have types: a DataFrame, Parquet, SPSS, Stata and SAS."""

import mmap
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pandas as pd
lazy import pyarrow.parquet
lazy import pyreadstat

from itemsplit.data.cells import as_number, as_text
from itemsplit.data.names import listing
from itemsplit.errors import InputError
from itemsplit.reading.table import RawColumn, RawTable, require_size

STATISTICS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_CARD = 80  # a SAS transport file consists of records of so many bytes


def _numbered(columns: list[RawColumn]) -> RawTable:
    return RawTable(columns, 1 + np.arange(len(columns[0].index) if columns else 0))


def read_frame(frame: pd.DataFrame, max_rows: int) -> RawTable:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Give a path or a pandas DataFrame, not {type(frame).__name__}.")
    require_size(len(frame), len(frame.columns), max_rows)
    named_index = [
        (name, frame.index.get_level_values(level))
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    columns = []
    for label, cells in (*named_index, *frame.items()):
        # `pivot` labels its columns (item, wave).
        name = "_".join(filter(None, map(as_text, label if isinstance(label, tuple) else [label])))
        try:
            index, values = cells.array.factorize()  # -1 where missing
        except TypeError:  # cells that hold lists
            index, values = pd.factorize(cells.astype(str))
        column = RawColumn.of_values(name, [*values.tolist(), None], index)
        if isinstance(cells.dtype, pd.CategoricalDtype):
            column.levels = tuple(map(as_text, cells.dtype.categories.tolist()))
            column.ordered = bool(cells.dtype.ordered)
        columns.append(column)
    return _numbered(columns)


def read_parquet(path: Path, max_rows: int) -> RawTable:
    columns = []
    with pyarrow.parquet.ParquetFile(path) as file:
        require_size(file.metadata.num_rows, file.metadata.num_columns, max_rows)
        for name in dict.fromkeys(file.schema_arrow.names):  # one at a time, to keep memory low
            try:
                columns += [_parquet_column(name, cells) for cells in file.read([name]).columns]
            except (pa.ArrowNotImplementedError, OverflowError, ValueError) as error:
                columns.append(RawColumn(name, [""], np.zeros(file.metadata.num_rows, np.uint8)))
                columns[-1].fault = f"cannot be read: {error}. Save it as text or as numbers."
        table = _numbered(columns)
        _mend_orders(table, file)
    return table


def _parquet_column(name: str, cells: pa.ChunkedArray) -> RawColumn:
    column = RawColumn.of_arrow(name, cells)
    if pa.types.is_dictionary(cells.type):
        column.levels, column.ordered = tuple(filter(None, column.values)), cells.type.ordered
    return column


def _mend_orders(table: RawTable, file: Any) -> None:
    """Parquet keeps the order of categories only for texts, and only in a dictionary page."""
    described = (file.schema_arrow.pandas_metadata or {}).get("columns", [])
    ordered = {each["name"] for each in described if (each.get("metadata") or {}).get("ordered")}
    groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
    chunks = (group.column(k) for group in groups for k in range(group.num_columns))
    plain = {chunk.path_in_schema for chunk in chunks if not chunk.has_dictionary_page}
    lost = []
    for column in (column for column in table.columns if column.ordered or column.name in ordered):
        numbers = {value: as_number(value) for value in filter(None, column.counts)}
        if None not in numbers.values() and (column.name in plain or not column.ordered):
            column.levels = tuple(sorted(numbers, key=lambda value: numbers[value] or 0))
            column.ordered = True
        elif column.name in plain:
            column.levels, column.ordered = tuple(sorted(column.levels)), False
            lost.append(column.name)
    if lost:
        table.notes.append(f"The file has not kept the order of the categories of {listing(lost)}.")


def read_statistics(path: Path, encoding: str | None, max_rows: int) -> RawTable:
    """SPSS, Stata and SAS. The library turns declared missing codes into missing values."""
    function = STATISTICS[path.suffix.lower()]
    read = getattr(pyreadstat, function)
    options = {"encoding": encoding} if encoding and function != "read_por" else {}
    try:
        _, meta = read(path, metadataonly=True, **options)
        require_size(meta.number_rows or 0, meta.number_columns, max_rows)
        try:
            frame, meta = read(path, **options)
        except OverflowError:  # a code such as 99999999 in a column of dates, which then stay numbers
            frame, meta = read(path, disable_datetime_conversion=True, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"{path} cannot be read as {path.suffix}: {error}. If its text is at fault, add --encoding."
        ) from error
    if function == "read_xport":
        _require_whole_transport(path, max(1, sum(meta.variable_storage_width.values())))
    table = read_frame(frame, max_rows)
    for name, column in zip(frame.columns, table.columns, strict=True):
        column.wording = meta.column_names_to_labels.get(name) or ""
        labels = meta.variable_value_labels.get(name, {})
        column.value_labels = {as_text(value): as_text(label) for value, label in labels.items()}
    return table


def _require_whole_transport(path: Path, row_bytes: int) -> None:
    """The library stops at the last whole row. A complete file has only blanks after that."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.rfind(b"HEADER RECORD*******OBS") + _CARD
        is_one_table = content.find(b"HEADER RECORD*******OBS") + _CARD == start
        rest = content[len(content) - (len(content) - start) % row_bytes :]
        if len(content) % _CARD or (is_one_table and rest.strip(b" ")):
            raise InputError(f"{path} is cut off: it ends within a row. Copy or export it again.")
