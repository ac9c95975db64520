"""Each file format, through its own library, to a `RawTable`."""

import os
from collections.abc import Collection
from pathlib import Path

import pyarrow as pa
lazy import pandas as pd

from itemsplit.data.cells import Code
from itemsplit.errors import InputError
from itemsplit.reading.formats.delimited import read_delimited
from itemsplit.reading.formats.sheet import trim
from itemsplit.reading.formats.typed import STATISTICS, read_frame, read_parquet, read_statistics
from itemsplit.reading.formats.workbook import WORKBOOKS, read_workbook
from itemsplit.reading.table import RawTable

type Source = str | os.PathLike[str] | pd.DataFrame


_NOT_READ = {".rds", ".rda", ".rdata", ".json", ".zip", ".numbers", ".pdf", ".docx", ".feather", ".pkl"}


def load(
    source: Source, sheet: str | None, encoding: str | None, max_rows: int, answers: Collection[Code] = ()
) -> tuple[RawTable, bool]:
    """The table, and whether it comes from a sheet, where an empty row is only a gap."""
    if not isinstance(source, str | os.PathLike):
        return read_frame(source, max_rows), False
    path = Path(source).expanduser()
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"There is no file {path}.")
    if suffix in _NOT_READ:
        raise InputError(f"{path}: save the table as CSV, Excel, Parquet, SPSS, Stata or SAS, not {suffix}.")
    if sheet is not None and suffix not in WORKBOOKS:
        raise InputError(f"--sheet is for workbooks, and {path} is not one.")
    is_parquet = suffix in (".parquet", ".pq")
    try:
        if is_parquet:
            table = read_parquet(path, max_rows)
        elif suffix in STATISTICS:
            return read_statistics(path, encoding, max_rows), False
        elif suffix in WORKBOOKS:
            table = read_workbook(path, sheet, max_rows)
        else:
            table = read_delimited(path, encoding, max_rows)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    if encoding and (is_parquet or suffix in WORKBOOKS):
        table.notes.append(f"--encoding does not apply to a {suffix} file.")
    if not is_parquet:
        trim(table, answers)
    return table, not is_parquet
