"""Each file format, through its own library, to a `RawTable`."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa

from itemsplit.data.cells import Code, as_text
from itemsplit.data.names import choose, listing
from itemsplit.errors import InputError
from itemsplit.reading.delimited import read_delimited
from itemsplit.reading.sheet import HEAD_ROWS, find_header, trim
from itemsplit.reading.table import RawColumn, RawTable, require_size

if TYPE_CHECKING:
    import pandas as pd

    Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_STATISTICS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_NOT_READ = {".rds", ".rda", ".rdata", ".json", ".zip", ".numbers", ".pdf", ".docx", ".feather", ".pkl"}


def load(
    source: Source,
    sheet: str | int | None,
    encoding: str | None,
    max_rows: int,
    answers: Collection[Code] = (),
) -> tuple[RawTable, bool]:
    """The table, and whether it comes from a sheet, where an empty row is only a gap."""
    if not isinstance(source, str | os.PathLike):
        return _read_frame(source, max_rows), False
    path = Path(source).expanduser()
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"There is no file {path}.")
    if suffix in _NOT_READ:
        raise InputError(f"{path}: save the table as CSV, Excel, Parquet, SPSS, Stata or SAS, not {suffix}.")
    if sheet is not None and suffix not in _WORKBOOKS:
        raise InputError(f"--sheet is for workbooks, and {path} is not one.")
    try:
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path, max_rows), False
        if suffix in _STATISTICS:
            return _read_statistics(path, _STATISTICS[suffix], encoding, max_rows), False
        if suffix in _WORKBOOKS:
            table = _read_workbook(path, sheet, max_rows)
        else:
            table = read_delimited(path, encoding, max_rows)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    trim(table, answers)
    return table, True


def _numbered(columns: list[RawColumn]) -> RawTable:
    return RawTable(columns, 1 + np.arange(len(columns[0].index) if columns else 0))


def _read_frame(frame: pd.DataFrame, max_rows: int) -> RawTable:
    import pandas as pd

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


def _read_parquet(path: Path, max_rows: int) -> RawTable:
    import pyarrow.parquet

    columns = []
    with pyarrow.parquet.ParquetFile(path) as file:
        require_size(file.metadata.num_rows, file.metadata.num_columns, max_rows)
        for name in dict.fromkeys(file.schema_arrow.names):  # one at a time, to keep memory low
            for cells in file.read([name]).columns:
                column = RawColumn.of_arrow(name, cells)
                if pa.types.is_dictionary(cells.type):
                    column.levels, column.ordered = tuple(filter(None, column.values)), cells.type.ordered
                columns.append(column)
    return _numbered(columns)


def _read_statistics(path: Path, function: str, encoding: str | None, max_rows: int) -> RawTable:
    """SPSS, Stata and SAS. The library turns declared missing codes into missing values."""
    import pyreadstat

    read = getattr(pyreadstat, function)
    options = {"encoding": encoding} if encoding and function != "read_por" else {}
    try:
        _, meta = read(path, metadataonly=True, **options)
        require_size(meta.number_rows or 0, meta.number_columns, max_rows)
        frame, meta = read(path, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"{path} cannot be read as {path.suffix}: {error}. If its text is at fault, add --encoding."
        ) from error
    table = _read_frame(frame, max_rows)
    for name, column in zip(frame.columns, table.columns, strict=True):
        column.wording = meta.column_names_to_labels.get(name) or ""
        labels = meta.variable_value_labels.get(name, {})
        column.value_labels = {as_text(value): as_text(label) for value, label in labels.items()}
    return table


def _read_workbook(path: Path, sheet: str | int | None, max_rows: int) -> RawTable:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            if sheet is not None:
                names = choose([str(sheet)], book.sheet_names, "--sheet", "sheet")
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
            sheets = [each for each in sheets if each.height]
            # A cover sheet with a few lines of text is no rival to the data.
            tables = [each for each in sheets if each.height > 1 and each.width > 2] or sheets
            if not tables:
                raise InputError(f"{path} is empty.")
            if len(tables) > 1:
                choices = listing(repr(each.name) for each in tables)
                raise InputError(f"{path} has several sheets: {choices}. Name one with --sheet.")
            require_size(tables[0].height - 1, tables[0].width, max_rows)
            # An error such as #DIV/0! must not pass for an empty cell.
            rows = tables[0].to_python(skip_empty_area=False, preserve_errors=True)
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from error
    head = [list(map(as_text, row)) for row in rows[:HEAD_ROWS]]
    at, header = find_header(head)
    body = rows[at + 1 :]
    columns = [RawColumn.of_values(name, (row[k] for row in body)) for k, name in enumerate(header)]
    notes = [f"The sheet {tables[0].name!r} was read."] if len(sheets) > 1 else []
    return RawTable(columns, np.arange(at + 2, len(rows) + 1), notes)
