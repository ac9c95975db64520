"""Ids that may be no person's, such as `test1` or `Class average`."""

import re
from itertools import islice

import numpy as np

from itemsplit.data.cells import is_missing
from itemsplit.data.names import listing
from itemsplit.reading.table import RawColumn, RawTable

# Among numbered ids: one that starts with a word, as `test1` does; or, if all do, one of words alone.
_WORDS = r"[%#]? ?[^\W\d_](?:[^\W\d_]|[ .:%()/'-])*"
_ODD_IDS = (re.compile(rf"{_WORDS}|[^\W\d_]{{3,}}(\d+| .*)"), re.compile(_WORDS))
_NO_PERSON = re.compile(
    r"(?<![^\W\d_])(totals?|sum|mean|average|median|highest|lowest|test|demo|dummy|preview)(?![^\W\d_])", re.I
)
_FOOT = 10  # rows
_SAMPLE = 1000  # ids are enough to show their pattern
_MOST_SHAPES = 3  # ids of more are random


def find(table: RawTable, column: RawColumn, set_off: int | None) -> set[str]:
    """`set_off` is the row after the table's only empty one."""
    foot = _foot(table, column)
    apart = {value for value, row in foot.items() if set_off and set_off in foot.values() and row >= set_off}
    return _unlike_the_rest(column) | {
        value
        for value in foot
        if re.fullmatch(_WORDS, value) and column.counts[value] == 1
        if _NO_PERSON.search(value) or value in apart
    }


def question(table: RawTable, column: RawColumn, rows: np.ndarray, usual: str, set_off: int | None) -> str:
    """About the marked rows, with the likelier answer first."""
    odd, foot = column.take(rows).counts.keys(), _foot(table, column)
    keep = "If they are persons, add --odd-ids keep."
    drop = "If they are no persons, add --odd-ids drop."
    is_numbered = bool(re.search(r"\d", usual))
    is_plain = all(_NO_PERSON.search(v) or (is_numbered and v in foot and v.isalpha()) for v in odd)
    where = ", after an empty row" if set_off == table.rows[rows][0] else ""
    return (
        f"Column {column.name!r} has {listing(map(repr, sorted(odd)), 5)} among ids such as "
        f"{usual!r}{where}. Such rows: "
        f"{table.first_rows(rows)}. {' '.join((drop, keep) if is_plain else (keep, drop))}"
    )


def _foot(table: RawTable, column: RawColumn) -> dict[str, int]:
    return {column.cell(row): table.rows[row] for row in range(len(table.rows))[-_FOOT:]}


def _unlike_the_rest(column: RawColumn) -> set[str]:
    """A few ids in words, where all others are numbered. Random ids have no pattern but their length."""
    found = ({v for v in filter(form.fullmatch, column.values) if not is_missing(v)} for form in _ODD_IDS)
    if not (odd := next((each for each in found if len(each) <= max(3, len(column.values) / 20)), None)):
        return set()
    usual = list(islice((v for v in column.counts if v not in odd and not is_missing(v)), _SAMPLE))
    if not all(re.search(r"\d", value) for value in usual):
        return set()
    shapes = {value: re.sub(r"\d", "9", re.sub(r"[^\W\d_]+", "a", value)) for value in (*usual, *odd)}
    is_random = len({re.sub("9+", "9", shapes[value]) for value in usual}) > _MOST_SHAPES
    pattern = {value: len(value) if is_random else shape for value, shape in shapes.items()}
    known = {pattern[value] for value in usual}
    return {value for value in odd if pattern[value] not in known or _NO_PERSON.search(value)}
