"""Columns with one value for each person: floats with NaN where there is none, or else texts with None."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from itemsplit.data.cells import as_text
from itemsplit.data.names import listing
from itemsplit.errors import InputError


class Packed(NamedTuple):
    values: np.ndarray  # the distinct ones, and last the one that means missing
    of_person: np.ndarray  # a position in `values`; -1 is the last

    def unpacked(self) -> np.ndarray:
        column = self.values[self.of_person]
        column.flags.writeable = False
        return column


class PackedColumns(Mapping[str, np.ndarray]):
    """A survey may have thousands of columns. Each takes a byte or two a person until it is asked for."""

    def __init__(self, packed: Mapping[str, Packed]) -> None:
        self.packed = packed

    def __getitem__(self, name: str) -> np.ndarray:
        return self.packed[name].unpacked()

    def __iter__(self) -> Iterator[str]:
        return iter(self.packed)

    def __len__(self) -> int:
        return len(self.packed)


def checked_columns(columns: Mapping[str, np.ndarray], persons: int, field: str) -> Mapping[str, np.ndarray]:
    """Locked copies."""
    if isinstance(columns, PackedColumns) and all(
        len(column.of_person) == persons for column in columns.packed.values()
    ):
        return columns
    return {name: _checked(values, persons, f"{name!r} in `{field}`") for name, values in columns.items()}


def _checked(values: np.ndarray, persons: int, what: str) -> np.ndarray:
    column = np.array(values)
    if column.shape != (persons,):
        raise InputError(f"{what} has the shape {column.shape}, not one value for each of {persons} persons.")
    if column.dtype.kind in "biuf":
        column = column.astype(float, copy=False)
        if np.isinf(column).any():
            raise InputError(f"{what} has an infinite value. One that is not known is NaN.")
    else:
        column = column.astype(object, copy=False)
        if not set(map(type, column)) <= {str, type(None)}:
            if not all(value is None or isinstance(value, str) or _is_nan(value) for value in column):
                raise InputError(f"{what} needs either an array of numbers, or texts and None.")
            column = np.array([as_text(value) or None for value in column], object)
    column.flags.writeable = False
    return column


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and value != value


def is_numeric(column: np.ndarray) -> bool:
    return column.dtype.kind == "f"


def is_absent(column: np.ndarray) -> np.ndarray:
    return np.isnan(column) if is_numeric(column) else np.equal(column, np.array(None))


def level_sizes(column: np.ndarray) -> dict[str, int]:
    """Of a categorical column, in sorted order."""
    sizes = Counter(column.tolist())
    return {level: sizes[level] for level in sorted(sizes.keys() - {None})}


def describe(column: np.ndarray) -> str:
    absent = is_absent(column)
    if absent.all():
        return "missing for all"
    if is_numeric(column):
        kind = f"numeric, from {np.nanmin(column):g} to {np.nanmax(column):g}"
    else:
        kind = "categorical, " + listing(f"{level} ({n:,})" for level, n in level_sizes(column).items())
    return f"{kind}; {absent.sum():,} missing"
