"""A table of any format, held as the distinct texts of each column and an index into them.

An item has a handful of distinct values, so cells are judged on those, whatever the number of rows.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from itemsplit.data.cells import as_text, is_missing
from itemsplit.data.names import as_list, choose, listing
from itemsplit.errors import InputError

MAX_COLUMNS = 20_000
NO_ROW = "NA"  # the cell of a person who has no row at a wave, which is not an empty one


@dataclass(eq=False)
class RawColumn:
    name: str
    values: list[str]  # distinct and trimmed; "" where the format itself says that a cell is missing
    index: np.ndarray  # row -> position in `values`
    wording: str = ""  # the variable label
    value_labels: Mapping[str, str] = field(default_factory=dict)
    levels: tuple[str, ...] = ()  # of a categorical
    ordered: bool = False
    fault: str = ""  # why the cells cannot be trusted, which matters only if the column is used
    origin: np.ndarray | None = None  # of a column that was cut from the table: person -> row, or -1
    labels_by_file: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # with a file per wave

    @classmethod
    def of_values(cls, name: str, values: Iterable[object], index: np.ndarray | None = None) -> Self:
        """From every cell, or from a dictionary of values and its index."""
        positions: dict[str, int] = {}
        merged = [positions.setdefault(as_text(value), len(positions)) for value in values]
        narrow = np.array(merged, np.uint8 if len(positions) <= 256 else np.int32)
        return cls(" ".join(name.split()), list(positions), narrow if index is None else narrow.take(index))

    @classmethod
    def of_arrow(cls, name: str, cells: pa.ChunkedArray) -> Self:
        array, kind = cells.combine_chunks(), cells.type
        is_extension = isinstance(kind, pa.BaseExtensionType)
        array = array.storage if is_extension else array
        if pa.types.is_nested(array.type) or pa.types.is_null(array.type) or not len(array):
            return cls.of_values(name, array.to_pylist())
        if not pa.types.is_dictionary(array.type):
            array = array.dictionary_encode(null_encoding="encode")
        distinct = (
            pa.ExtensionArray.from_storage(kind, array.dictionary) if is_extension else array.dictionary
        )
        values, index = distinct.to_pylist(), array.indices
        if index.null_count:
            index = index.cast(pa.int32()).fill_null(len(values))
            values.append(None)
        # DLPack, because `to_numpy` would import pandas.
        return cls.of_values(name, values, np.from_dlpack(index))

    @cached_property
    def counts(self) -> dict[str, int]:
        """How often each value occurs, for those that do."""
        counts = np.bincount(self.index, minlength=len(self.values)).tolist()
        return {value: count for value, count in zip(self.values, counts, strict=True) if count}

    def cell(self, row: int) -> str:
        return self.values[self.index[row]]

    def label(self, value: str) -> str:
        """A file's own label says more than its number."""
        return self.value_labels.get(value, value)

    def spread(self, per_value: Sequence[object], dtype: type = bool) -> np.ndarray:
        """One result for each distinct value becomes one for each row."""
        return np.array(per_value, dtype)[self.index]

    def holds(self, value: str) -> np.ndarray:
        """Which rows hold this value."""
        if value not in self.values:
            return np.zeros(len(self.index), bool)
        return self.index == self.values.index(value)

    def given(self) -> np.ndarray:
        """Which rows are not missing."""
        return self.spread([not is_missing(value) for value in self.values])

    def require_sound(self) -> None:
        if self.fault:
            raise InputError(f"Column {self.name!r} {self.fault}")

    def blank(self, rows: np.ndarray) -> None:
        """Empty the marked cells."""
        self.values = self.values if "" in self.values else [*self.values, ""]
        self.index = np.where(rows, np.int32(self.values.index("")), self.index)
        vars(self).pop("counts", None)

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, index=self.index[rows])

    def cut(self, rows: np.ndarray, name: str) -> Self:
        """A cell for each person, from their row or -1."""
        index = np.where(rows < 0, np.int32(len(self.values)), self.index[rows])
        shown = np.bincount(index, minlength=len(self.values) + 1) > 0
        values = [self.values[k] if k < len(self.values) else NO_ROW for k in np.flatnonzero(shown).tolist()]
        own = self.of_values(name, values, (np.cumsum(shown) - 1)[index])
        return replace(self, name=name, values=own.values, index=own.index, origin=rows)


@dataclass(eq=False)
class RawTable:
    columns: list[RawColumn]
    rows: np.ndarray  # the number that the user's own program shows beside each row
    notes: list[str] = field(default_factory=list)  # what was decided
    questions: list[str] = field(default_factory=list)  # what cannot be, so that the file is refused
    files: RawColumn | None = None  # each row's file or sheet, if there are several
    arms: RawColumn | None = None  # a column that was made from the names of REDCap's events
    separator: str = ""  # of a text file

    def ask(self, question: str) -> None:
        """Reading goes on with a provisional answer, so that one refusal can name every problem."""
        if question not in self.questions:
            self.questions.append(question)

    def number(self, row: int) -> str:
        return f"{self.rows[row]}" + (f" of {self.files.cell(row)}" if self.files else "")

    def first_rows(self, marked: np.ndarray) -> str:
        """Such as "7 (rows 3, 8, 9, 12, 20, ...)"."""
        rows = np.flatnonzero(marked)
        numbers = listing([*map(self.number, rows[:5]), *["..."] * (len(rows) > 5)])
        return f"{len(rows):,} (row{'s' * (len(rows) > 1)} {numbers})"

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns if column.name]

    def find(self, names: Sequence[str], option: str) -> list[RawColumn]:
        """The columns that an option lists."""
        by_name: dict[str, list[RawColumn]] = {
            name: [] for name in choose(names, self.names, option, "column")
        }
        for column in self.columns:
            if column.name in by_name:
                by_name[column.name].append(column)
        for name, columns in by_name.items():
            if len(columns) > 1:
                raise InputError(f"{len(columns)} columns are named {name!r}. Give each a name of its own.")
            columns[0].require_sound()
        return [columns[0] for columns in by_name.values()]

    def one(self, name: str | None, option: str) -> RawColumn | None:
        if name is None:
            return None
        found = self.find([name] if isinstance(name, str) else as_list(name), option)
        if len(found) != 1:
            raise InputError(f"{option} takes one column.")
        return found[0]

    def keep(self, rows: np.ndarray) -> None:
        """Drop the rows that are not marked. Columns change in place, so references to them stay good."""
        if rows.all():
            return
        self.rows = self.rows[rows]
        for column in filter(None, (*self.columns, self.files)):
            column.index = column.index[rows]
            vars(column).pop("counts", None)

    def empty_rows(self) -> np.ndarray:
        return self.rows_where_all([""] * len(self.columns))

    def rows_where_all(self, cells: Sequence[str]) -> np.ndarray:
        """Which rows consist of exactly these cells."""
        found = np.ones(len(self.rows), bool)
        for column, cell in zip(self.columns, cells, strict=True):
            if not found.any():
                break
            found &= column.holds(cell)
        return found


def combine(columns: Sequence[RawColumn], rows: int) -> tuple[np.ndarray, int]:
    """A number for each row that tells its cells in these columns, and a bound on those numbers."""
    key, size = np.zeros(rows, np.int64), 1
    for column in columns:
        key, size = key * len(column.values) + column.index, size * len(column.values)
        if size > 8 * rows:  # only then is it worth a sort to close the gaps
            distinct, key = np.unique(key, return_inverse=True)
            size = len(distinct)
    return key, size


def require_size(rows: int, columns: int, max_rows: int) -> None:
    if rows > max_rows:
        raise InputError(f"The table has {rows:,} rows, and the limit is {max_rows:,}.")
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Persons belong in rows."
        )
