"""Which columns are items, when the user has not said."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_low

import numpy as np

from itemsplit.data.cells import Code, as_code, fold, is_missing
from itemsplit.data.names import listing
from itemsplit.data.responses import MAX_CATEGORIES
from itemsplit.reading.table import RawColumn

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
    columns: dict[str, RawColumn] = field(default_factory=dict)  # by wave; a long file has one, under ""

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


Tallies = Mapping[Item, Counter[Code]]


def _never_changes(first: np.ndarray, later: np.ndarray) -> bool:
    """Whether two readings of the same persons (NaN where missing) always agree, though persons differ."""
    both = ~np.isnan(first) & ~np.isnan(later)
    if both.sum() < _ENOUGH_PAIRS or (first[both] != later[both]).any():
        return False
    # A rare symptom can be unchanged by chance, so ask for a fair number of persons off the usual value.
    return bool(both.sum() - np.unique(first[both], return_counts=True)[1].max() >= 10)


def is_fixed(by_wave: Sequence[np.ndarray]) -> bool:
    """Whether cells depend on the person alone, as sex does, or on the wave alone, as a month does."""
    first, *later = by_wave
    values = [np.unique(cells[~np.isnan(cells)]).tolist() for cells in by_wave]
    of_wave = (
        len(first) >= _ENOUGH_PAIRS and all(len(each) == 1 for each in values) and values[0] != values[-1]
    )
    return of_wave or (bool(later) and all(_never_changes(first, other) for other in later))


def _families(items: Collection[Item]) -> dict[Item, str]:
    """Numbered items, by the shape of their names: q1, q2, q3, or else q1_sad, q2_tired, q3_tense."""
    for number in (r"\d+(?:[a-z]\b)?", r"\d+.*"):
        shapes = {item: re.sub(number, "#", fold(item.name)) for item in items}
        sizes = Counter(shapes.values())
        family = {item: shape for item, shape in shapes.items() if "#" in shape and sizes[shape] >= _FAMILY}
        if 2 * len(family) > len(items):
            break
    return family


def note_strangers(items: Sequence[Item], notes: list[str]) -> None:
    family = _families(items)
    if len(items) > len(family) > len(items) / 2:
        names = listing(item.name for item in items if item not in family)
        notes.append(f"Read as items, though named unlike the rest: {names}. --items chooses the items.")


def pick_items(
    candidates: Sequence[Item], missing: Collection[Code], fixed: Callable[[Item], bool]
) -> list[Item]:
    """Leave out what is known by its name or its values to be something else.

    One of several numbered items is never left out for its values: a fault must be shown, not hidden.
    """
    tallies = {item: item.tally(missing) for item in candidates if not item.varied}
    named = _without_background(candidates, tallies)
    rest = _without_long_scales([item for item in named if item.varied or tallies[item]], tallies)
    family = _families(rest)
    led = 2 * len(family) > len(rest)  # the numbered items set the standard
    peers = [item for item in (family if led else rest) if item in tallies]
    shown = Counter(code for item in peers for code in tallies[item])
    usual = {code for code, count in shown.items() if led or 2 * count > len(peers)}
    if not led:
        usual |= {"yes", "no"}
        if 2 * sum(count for code, count in shown.items() if isinstance(code, float)) >= shown.total():
            usual |= set(map(float, range(-3, 11)))

    def is_item(item: Item) -> bool:
        tally = tallies[item]
        answers = tally.keys() & usual
        mostly = sum(tally[code] for code in answers) > (0.9 if led else 0.5) * tally.total()
        # Many cells of one undeclared missing code do not make an item something else.
        return (mostly or len(tally) - 1 == len(answers) > 1) and not fixed(item)

    # If nothing is left, the check of codes can say what is wrong with them.
    return [item for item in rest if item in family or is_item(item)] or named


def _without_background(items: Sequence[Item], tallies: Tallies) -> list[Item]:
    background = {
        item
        for item in items
        if _BACKGROUND.fullmatch(name := fold(item.name))
        and not (name in _ALSO_SYMPTOMS and 2 < len(tallies.get(item, ())) <= 7)
    }
    if 2 * len(numbered := _families(background)) > len(items):  # q1_score, q2_score, ...
        background -= numbered.keys()
    return [item for item in items if item not in background]


def _without_long_scales(items: Sequence[Item], tallies: Tallies) -> list[Item]:
    """Sum scores and measurements take far more values than the items beside them."""
    sizes = {item: len(tallies[item]) for item in items if item in tallies}
    if not sizes:
        return []
    most = max(2 * median_low(sizes.values()), 6)
    short = {item for item, size in sizes.items() if size <= most}
    family = _families(items)
    questionnaires = {family[item] for item in short if item in family}
    return [item for item in items if item in short or family.get(item) in questionnaires]


def numbered_codes(columns: Sequence[RawColumn]) -> list[np.ndarray]:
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
