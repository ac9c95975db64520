"""Long files: one row for each person and wave."""

import re
from collections.abc import Sequence

import numpy as np

from itemsplit.data.cells import as_number, as_text, is_missing
from itemsplit.data.names import listing
from itemsplit.data.responses import MAX_WAVES
from itemsplit.errors import InputError
from itemsplit.reading.items import Item, is_fixed, numbered_codes
from itemsplit.reading.order import natural_order, order_waves, wave_key
from itemsplit.reading.persons import Roster, first_repeat, name_person, name_row
from itemsplit.reading.table import RawColumn, RawTable

_WAVE_NAME = re.compile(
    r"wave|time|time.?point|visit|occasion|session|test|phase|.*event_name", re.IGNORECASE
)
_SITE_NAME = re.compile("site|study|cent|school|class|clinic|cohort|sample|country", re.IGNORECASE)
_ID_NAME = re.compile(r"(.*[\W_])?id.*|.*id|subj.*|person.*|participant.*|patient.*|case|code", re.IGNORECASE)


def is_named_like_a_wave(column: RawColumn) -> bool:
    return _WAVE_NAME.fullmatch(column.name) is not None


def long_file_advice(table: RawTable) -> str:
    name = next(filter(_WAVE_NAME.fullmatch, table.names), "COLUMN")
    return f"If each row is one wave of a person, name the column that holds the wave: --wave {name}. "


def no_id_error(table: RawTable) -> InputError:
    likely = next(filter(_ID_NAME.fullmatch, table.names), None)
    return InputError(
        "A long file needs an id that ties each person's rows together, and no column is named 'id'. "
        + (f"Name it, such as --id {likely}." if likely else "Add such a column, or name it with --id.")
    )


def require_waves(persons: Roster, column: RawColumn) -> None:
    if (absent := column.spread(list(map(is_missing, column.values)))).any():
        where = name_row(persons.table, persons.id_columns, int(absent.argmax()))
        raise InputError(f"Column {column.name!r}, {where}: there is no wave. Fill it in, or remove the row.")


def find_waves(persons: Roster, column: RawColumn, stated: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The waves in order, and the wave of each row, -1 where it was not chosen."""
    table = persons.table
    require_waves(persons, column)
    names = _wave_names(column)
    by_code = {wave_key(value): name for value, name in names.items()}
    by_code |= {wave_key(column.value_labels.get(value, name)): name for value, name in names.items()}
    stated = [by_code.get(wave_key(label), label) for label in stated]
    labels = list(dict.fromkeys(names.values()))
    waves = order_waves(labels, stated, f"column {column.name!r}", known=column.ordered)
    if unused := [label for label in labels if label not in waves]:
        table.notes.append(f"Waves not used: {listing(unused)}.")
    rank = {label: k for k, label in enumerate(waves)}
    wave = column.spread([rank.get(names.get(value, ""), -1) for value in column.values], np.int8)
    sizes = np.bincount(wave[wave >= 0])
    if not stated and sizes.min() <= 2 and sizes.max() >= 20 * sizes.min():  # a slip, more likely than a wave
        where = name_row(table, persons.id_columns, int((wave == sizes.argmin()).argmax()))
        raise InputError(
            f"Column {column.name!r}, {where}: almost no other row has the wave {waves[sizes.argmin()]!r}. "
            "Correct it, or list the waves to use with --waves."
        )
    return waves, wave


def wave_codes(column: RawColumn, waves: Sequence[str]) -> dict[str, str]:
    """The values that stand for one of the waves without being its name."""
    return {value: wave for value, wave in _wave_names(column).items() if wave in waves and value != wave}


def _wave_names(column: RawColumn) -> dict[str, str]:
    """The wave that each value stands for."""
    values = [
        value
        for value in (column.levels if column.ordered else sorted(column.counts))
        if value in column.counts
    ]
    # Factors are often numbered by the alphabet (1 = post, 2 = pre), so labels that show an order win.
    labels = [column.value_labels.get(value, "") for value in values]
    if len(values) <= MAX_WAVES and all(labels) and natural_order(labels):
        return dict(zip(values, labels, strict=True))
    usual = {wave_key(value): value for value in sorted(values, key=column.counts.__getitem__)}
    return {
        value: usual[wave_key(value)] if (number := as_number(value)) is None else as_text(number)
        for value in values
    }


def place_rows(persons: Roster, wave_column: RawColumn, wave: np.ndarray, n_waves: int) -> np.ndarray:
    """The row of each person and wave, -1 where there is none."""
    used = np.flatnonzero(wave >= 0)
    rows = np.full((len(persons), n_waves), -1)
    rows[persons.of_row[used], wave[used]] = used
    present = rows >= 0
    if present.sum() < len(used) and (twice := first_repeat(persons.of_row[used] * n_waves + wave[used])):
        first, second = used[list(twice)]
        raise InputError(
            f"Rows {persons.table.rows[first]} and {persons.table.rows[second]} both hold "
            f"{name_person(persons.id_columns, first)} at {wave_column.name} {wave_column.cell(first)}. "
            "A long file has one row for each person and wave, and a column for each item. Remove one row, "
            f"or if several columns make the id, list them: --id {_completing_id(persons, used, wave)}."
        )
    _require_one_spelling(persons, present)
    return rows


def require_a_second_wave(persons: Roster, rows: np.ndarray) -> None:
    if rows.shape[1] > 1 and (rows >= 0).sum(axis=1).max() < 2:
        names = listing(repr(column.name) for column in persons.id_columns)
        raise InputError(f"No id in {names} occurs at two waves. Name the column of persons with --id.")


def _completing_id(persons: Roster, used: np.ndarray, wave: np.ndarray) -> str:
    """The id with a column, such as the site, that would tell all rows apart."""
    names = [column.name for column in persons.id_columns]
    key = persons.of_row[used] * (int(wave.max()) + 1) + wave[used]
    for column in persons.table.columns:
        if _SITE_NAME.search(column.name) and not first_repeat(key * len(column.values) + column.index[used]):
            return ",".join([column.name, *names])
    return ",".join(["COLUMN", *names])


def _require_one_spelling(persons: Roster, present: np.ndarray) -> None:
    """`007` at one wave and `7` at the other is probably one person, but it is not for us to join them."""
    seen: dict[tuple[str, ...], int] = {}
    for person in np.flatnonzero(~present.all(axis=1)).tolist():
        row = persons.first_row[person]
        key = tuple(c.cell(row).casefold().lstrip("0").removesuffix(".0") for c in persons.id_columns)
        other = seen.setdefault(key, person)
        if other != person and not (present[other] & present[person]).any():
            first, second = (
                name_row(persons.table, persons.id_columns, persons.first_row[each])
                for each in (other, person)
            )
            raise InputError(
                f"The ids in {first} and {second} differ only in case or zeros. Write them alike if they are "
                "one person, and more unlike if they are two."
            )


def is_fixed_column(rows: np.ndarray, item: Item) -> bool:
    (cells,) = numbered_codes(list(item.columns.values()))
    return is_fixed(list(np.append(cells, np.nan)[rows.T]))
