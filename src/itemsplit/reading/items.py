"""An item as a file holds it: a column for each wave."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from itemsplit.data.cells import Code, answer_code, as_number, code_and_label, fold, is_missing
from itemsplit.data.responses import MAX_CATEGORIES
from itemsplit.reading.table import RawColumn

NO_ANSWERS = "The items hold no answers: every cell is empty or a missing code."


@dataclass(eq=False)
class Item:
    name: str
    columns: dict[str, RawColumn] = field(default_factory=dict)  # by wave; under "" until rows are placed
    doubtful: bool = False  # it has the items' codes, and the name of something else

    def tally(self, missing: Collection[Code]) -> Counter[Code]:
        """How often each code is given, over all waves."""
        tally: Counter[Code] = Counter()
        for column in self.columns.values():
            for value, code in answers_of(column, missing).items():
                tally[code] += column.counts[value]
        return tally

    @property
    def fault(self) -> bool:
        return any(column.fault for column in self.columns.values())

    @property
    def varied(self) -> bool:
        """Far more distinct values than answers and missing codes could give."""
        return any(len(column.counts) > 3 * MAX_CATEGORIES for column in self.columns.values())


def labels_of(column: RawColumn) -> dict[Code, str]:
    """By code: the file's value labels, and those that cells such as `1 - Not true` carry."""
    carried = {answer_code(value): code_and_label(value)[1] for value in column.counts}
    declared = {
        answer_code(value): code_and_label(label)[1] or label for value, label in column.value_labels.items()
    }
    return {code: text for code, text in (carried | declared).items() if text and as_number(text) is None}


def answers_of(column: RawColumn, missing: Collection[Code]) -> dict[str, Code]:
    """The code of each value that is an answer. A code is also missing if its label is."""
    codes = {value: answer_code(value) for value in column.counts if not is_missing(value)}
    absent = {code for code, label in labels_of(column).items() if fold(label) in missing} if missing else ()
    return {value: code for value, code in codes.items() if code not in missing and code not in absent}


def answered_rows(columns: Sequence[RawColumn], missing: Collection[Code], rows: int) -> np.ndarray:
    answered = np.zeros(rows, bool)
    for column in columns:
        answers = answers_of(column, missing)
        answered |= column.spread([value in answers for value in column.values])
    return answered


def filled_cells(items: Sequence[Item], wave: str) -> np.ndarray:
    """How many of each person's cells are not empty. A wave without a row has no empty cell."""
    return np.sum([~item.columns[wave].holds("") for item in items if wave in item.columns], axis=0)


def numbered_cells(item: Item, missing: Collection[Code], rows: int | None = None) -> list[np.ndarray]:
    """By wave: the first cells, with a number for each code, and -1 for no answer."""
    numbers: dict[Code, int] = {}
    by_wave = []
    for column in item.columns.values():
        own = {
            value: numbers.setdefault(code, len(numbers))
            for value, code in answers_of(column, missing).items()
        }
        by_wave.append(
            np.array([own.get(value, -1) for value in column.values], np.int32)[column.index[:rows]]
        )
    return by_wave


def as_numbers(column: RawColumn, missing: Collection[Code] = (), rows: int | None = None) -> np.ndarray:
    """The first cells as numbers, NaN where they are missing or words."""
    codes = map(answers_of(column, missing).get, column.values)
    return np.array([code if isinstance(code, float) else np.nan for code in codes])[column.index[:rows]]
