"""Which columns are items, when the user has not said."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from itemsplit.responses.cells import Code, as_code, fold, is_missing
from itemsplit.responses.data import MAX_CATEGORIES
from itemsplit.responses.names import listing
from itemsplit.responses.table import Column

_BACKGROUND = re.compile(
    r"id|sex|gender|female|male|group|arm|treatment|treat|condition|site|cent(re|er)|study|cohort|"
    r"education|educ?|bmi|weight|height|time|wave|visit|year|duration|comments?|notes?|"
    r"(.*[\W_])?(age|date|dob|total|tot|sum|mean|avg|score|timestamp|complete|completed)([\W_].*)?|"
    r".*(total|sumscore)"
)
_ALSO_SYMPTOMS = {"sex", "weight"}  # items of the Oswestry index and of the Hamilton scale
_FAMILY = 3  # so many names that differ only in a number make a questionnaire
_ENOUGH_PAIRS = 30


@dataclass(eq=False)
class Item:
    name: str
    columns: dict[str, Column] = field(default_factory=dict)  # by wave; a long file has one, under ""

    def tally(self, missing: Collection[Code]) -> Counter[Code]:
        """How often each code is given, over all waves."""
        tally: Counter[Code] = Counter()
        for column in self.columns.values():
            for value, count in column.counts.items():
                if not is_missing(value) and (code := as_code(value)) not in missing:
                    tally[code] += count
        return tally

    @property
    def varied(self) -> bool:
        """Far more distinct values than answers and missing codes could give."""
        return any(len(column.counts) > 3 * MAX_CATEGORIES for column in self.columns.values())


def never_changes(first: np.ndarray, later: np.ndarray) -> bool:
    """Whether two readings of the same persons (NaN where missing) always agree, though persons differ."""
    both = ~np.isnan(first) & ~np.isnan(later)
    if both.sum() < _ENOUGH_PAIRS or (first[both] != later[both]).any():
        return False
    # A rare symptom can be unchanged by chance, so ask for a fair number of persons off the usual value.
    return bool(both.sum() - np.unique(first[both], return_counts=True)[1].max() >= 10)


def _families(items: Collection[Item]) -> set[Item]:
    """Numbered items: q1, q2, q3, or failing a majority of those, also q1_sad, q2_tired, q3_tense."""
    for number in (r"\d+(?:[a-z]\b)?", r"\d+.*"):
        shapes = {item: re.sub(number, "#", fold(item.name)) for item in items}
        sizes = Counter(shapes.values())
        family = {item for item, shape in shapes.items() if "#" in shape and sizes[shape] >= _FAMILY}
        if 2 * len(family) > len(items):
            break
    return family


def note_strangers(items: Sequence[Item], notes: list[str]) -> None:
    family = _families(items)
    if len(items) > len(family) > len(items) / 2:
        names = listing(item.name for item in items if item not in family)
        notes.append(f"Read as items, though named unlike the rest: {names}. --items chooses the items.")


def pick_items(
    candidates: Sequence[Item], missing: Collection[Code], is_stable: Callable[[Item], bool]
) -> list[Item]:
    """Leave out what is known by its name or its values to be something else.

    A numbered item is never left out for its values: a fault in them must be shown, not hidden.
    """
    tallies = {item: Counter[Code]() if item.varied else item.tally(missing) for item in candidates}
    background = {
        item
        for item in candidates
        if _BACKGROUND.fullmatch(name := fold(item.name))
        and not (name in _ALSO_SYMPTOMS and 2 < len(tallies[item]) <= 7)
    }
    if 2 * len(numbered := _families(background)) > len(candidates):  # q1_score, q2_score, ...
        background -= numbered
    rest = [item for item in candidates if item not in background]
    family = _families(rest)
    led = 2 * len(family) > len(rest)
    peers = family if led else [item for item in rest if tallies[item]]
    shown = Counter(code for item in peers for code in tallies[item])
    usual = {code for code, count in shown.items() if led or 2 * count > len(peers)}
    numeric = not usual or any(isinstance(code, float) for code in usual)

    def could_be_answer(code: Code) -> bool:
        if code in usual or led:
            return code in usual
        return code in ("yes", "no") or (numeric and code in range(-3, 11))

    def is_item(item: Item) -> bool:
        tally = tallies[item]
        fitting = sum(count for code, count in tally.items() if could_be_answer(code))
        answers = {code for code in tally if could_be_answer(code)}
        # Many cells of one undeclared missing code do not make an item something else.
        strange = len(tally) - len(answers)
        fits = fitting > (0.9 if led else 0.5) * tally.total() or (len(answers) > 1 and strange == 1)
        return fits and len(tally) <= MAX_CATEGORIES and not is_stable(item)

    return [item for item in rest if item in family or is_item(item)]


def numbered_codes(columns: Sequence[Column]) -> list[np.ndarray]:
    """The cells of several columns as comparable numbers, NaN where missing."""
    numbers: dict[Code, int] = {}
    return [
        column.spread(
            [
                np.nan if is_missing(v) else numbers.setdefault(as_code(v), len(numbers))
                for v in column.values
            ],
            np.float32,
        )
        for column in columns
    ]
