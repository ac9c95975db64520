"""Covariates as the columns of a regression. No person is dropped for a value that is missing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from itemsplit.data.columns import is_absent, is_numeric, level_sizes
from itemsplit.data.names import listing
from itemsplit.data.responses import Responses
from itemsplit.errors import InputError

MAX_COLUMNS = 50
MAX_INFLATION = 1000  # of a coefficient's variance, by the other columns
PERSONS_PER_COLUMN = 5
SMALLEST_LEVEL = 5
FEWEST_FOR_INDICATOR = 10  # persons who lack a covariate

_LEAVE_OUT = "leave it out of --covariates"


@dataclass(frozen=True, eq=False)
class Predictors:
    names: tuple[str, ...]  # one for each column: age, sex=male, age=missing
    values: np.ndarray  # (persons, columns), with mean 0 and SD 1 over the rows that are fitted
    centres: tuple[float, ...]
    scales: tuple[float, ...]  # a coefficient per original unit is b / scale
    notes: tuple[str, ...]


class _Column(NamedTuple):
    name: str
    values: np.ndarray
    centre: float
    scale: float


def predictors(data: Responses, rows: np.ndarray) -> Predictors:
    """The columns for all persons of `data`. Only those in `rows` count for levels, means, SDs and checks."""
    persons = len(np.arange(len(data.answers))[rows])
    sizes = {name: _sizes(name, values[rows]) for name, values in data.covariates.items()}
    widths = {name: max(len(levels) - 1, 1) for name, levels in sizes.items()}
    _require_room(widths, persons)

    columns, notes = [], []
    for name, values in data.covariates.items():
        _require_common_levels(name, sizes[name])
        if is_numeric(values):
            columns.append(_standardised(name, values, rows))
            continue
        reference = max(sizes[name], key=sizes[name].__getitem__)
        notes.append(f"The levels of {name} are compared with the most frequent, {reference}.")
        columns += _indicators(name, values, list(sizes[name]), reference, rows)
    arms = _arms(data, rows)
    if involved := _collinear([*columns, *arms], rows):
        raise InputError(
            f"These are collinear, or nearly so: {listing(involved)}. One follows from the others, so their "
            "effects cannot be told apart. Leave such a covariate out of --covariates."
        )

    marked: dict[bytes, str] = {}  # the persons who lack a covariate -> their indicator
    for name, values in data.covariates.items():
        absent = is_absent(values)
        if not (count := int(absent[rows].sum())):
            continue
        who = np.packbits(absent[rows]).tobytes()
        if count >= FEWEST_FOR_INDICATOR and who not in marked:
            label = "missing value" if "missing" in sizes[name] else "missing"
            indicator = _standardised(f"{name}={label}", absent.astype(float), rows)
            if not _collinear([*columns, indicator, *arms], rows):
                columns.append(indicator)
                marked[who] = indicator.name
                widths[name] += 1
        notes.append(_missing_note(name, values, count, marked.get(who)))
    _require_room(widths, persons)

    matrix = np.empty((len(data.answers), len(columns)))
    for k, column in enumerate(columns):
        matrix[:, k] = column.values
    return Predictors(
        names=tuple(column.name for column in columns),
        values=matrix,
        centres=tuple(column.centre for column in columns),
        scales=tuple(column.scale for column in columns),
        notes=tuple(notes),
    )


def _sizes(name: str, values: np.ndarray) -> dict[str, int]:
    """Of a covariate's levels. A numeric one has levels only if it has two values, as 0 and 1."""
    given = values[~is_absent(values)]
    if not len(given):
        raise InputError(f"Covariate {name!r} is missing for all persons. Fill it in, or {_LEAVE_OUT}.")
    if is_numeric(values):
        sizes = {f"{end:.15g}": int((given == end).sum()) for end in (given.min(), given.max())}
    else:
        sizes = level_sizes(given)
    if len(sizes) == 1:
        blanks = " If an empty cell stands for another value, write that." * (len(given) < len(values))
        raise InputError(
            f"Covariate {name!r} does not vary: its only value is {listing(sizes)}, so {_LEAVE_OUT}.{blanks}"
        )
    return sizes if sum(sizes.values()) == len(given) else {}


def _require_room(widths: Mapping[str, int], persons: int) -> None:
    total = sum(widths.values())
    if total <= min(MAX_COLUMNS, persons // PERSONS_PER_COLUMN):
        return
    limit = (
        f"the limit is {MAX_COLUMNS}"
        if total > MAX_COLUMNS
        else f"each needs {PERSONS_PER_COLUMN} persons, but there are {persons:,}"
    )
    widest = listing(f"{name}: {widths[name]:,}" for name in sorted(widths, key=lambda name: -widths[name]))
    raise InputError(
        f"The covariates make {total:,} columns ({widest}), and {limit}. List fewer in --covariates, or join "
        "levels. An id or free text is no covariate, and sites or classes go in --cluster."
    )


def _require_common_levels(name: str, sizes: Mapping[str, int]) -> None:
    if rare := [f"{level!r} ({size})" for level, size in sizes.items() if size < SMALLEST_LEVEL]:
        raise InputError(
            f"Covariate {name!r} has levels with fewer than {SMALLEST_LEVEL} persons: {listing(rare)}. Join "
            f"each to another level, declare it with --missing, or {_LEAVE_OUT}."
        )


def _standardised(name: str, values: np.ndarray, rows: np.ndarray) -> _Column:
    with np.errstate(over="ignore", invalid="ignore"):
        centre = float(np.nanmean(values[rows]))
        centred = np.where(np.isnan(values), 0.0, values - centre)
        scale = float(centred[rows].std())
    if not 0 < scale < np.inf:
        raise InputError(
            f"Covariate {name!r} has values too large or small to compute with, up to "
            f"{np.nanmax(np.abs(values[rows])):g}. Rescale it, or declare a missing code with --missing."
        )
    return _Column(name, centred / scale, centre, scale)


def _indicators(
    name: str, values: np.ndarray, levels: Sequence[str], reference: str, rows: np.ndarray
) -> list[_Column]:
    """A level that only persons outside `rows` have counts as missing."""
    position = {level: k for k, level in enumerate(levels)}
    index = np.array([position.get(value, -1) for value in values.tolist()])
    return [
        _standardised(f"{name}={level}", np.where(index < 0, np.nan, index == k), rows)
        for k, level in enumerate(levels)
        if level != reference
    ]


def _arms(data: Responses, rows: np.ndarray) -> list[_Column]:
    if data.group is None or not data.covariates:
        return []
    sizes = np.bincount(data.group[rows])
    return [
        _standardised(f"the group {data.groups[g]}", (data.group == g).astype(float), rows)
        for g in np.flatnonzero(sizes)
        if g != sizes.argmax()
    ]


def _collinear(columns: Sequence[_Column], rows: np.ndarray) -> list[str]:
    """The columns whose variance is inflated beyond the limit, and those from which the worst follows."""
    if len(columns) < 2:
        return []
    z = np.array([column.values[rows] for column in columns])
    eigenvalues, vectors = np.linalg.eigh(z @ z.T / z.shape[1])
    inverse = vectors / eigenvalues.clip(1e-12) @ vectors.T
    inflation = inverse.diagonal()
    if inflation.max() <= MAX_INFLATION:
        return []
    weights = np.abs(inverse[inflation.argmax()]) / inflation.max()  # in its regression on the others
    return [columns[k].name for k in np.flatnonzero((inflation > MAX_INFLATION) | (weights > 0.05)).tolist()]


def _missing_note(name: str, values: np.ndarray, count: int, indicator: str | None) -> str:
    filled = "the mean" if is_numeric(values) else "the average of the levels"
    if indicator:
        marking = f"{indicator} marks them"
    elif count < FEWEST_FOR_INDICATOR:
        marking = "are too few for an indicator"
    else:
        marking = "have no indicator, as it would be collinear with other columns or the groups"
    return f"Persons who lack {name}: {count:,}. They are kept with {filled}, and {marking}."
