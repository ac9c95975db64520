"""What persons' other answers say of a code or a column. It raises questions and orders their advice."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import numpy as np

from itemsplit.data.cells import Code
from itemsplit.reading.infer.answers import Answers
from itemsplit.reading.items import Item, as_numbers, numbered_cells

_SAMPLE = 5000  # persons are enough to see where a code belongs
_FEWEST = 10  # answers, to give a code a level
_CLEAR_RISE = 0.15  # of the other answers, for each step of a scale whose items are keyed alike
_MOST_COMPARED = 20  # items

# Of a column to the items. A `summary` correlates more than they do. An `alien` is `unrelated` beyond doubt.
Relation = Literal["alike", "summary", "unrelated", "alien", "unclear"]


class Level(NamedTuple):
    """The mean of the other answers of those who gave a code, and its standard error."""

    mean: float
    error: float

    def above(self, other: Level) -> float:
        """In standard errors."""
        return float((self.mean - other.mean) / max(np.hypot(self.error, other.error), 1e-9))


def levels(
    items: Sequence[Answers], scale: Sequence[Code], outside: Collection[Code] = ()
) -> dict[Code, Level]:
    """The level of each code, measured on the `scale`. It is empty if some code is too rare."""
    codes = [*scale, *outside]
    cells = _positions(items, codes)
    known = (cells >= 0) & (cells < len(scale))
    sums, counts = (cells * known).sum(axis=0) - cells * known, known.sum(axis=0) - known
    given = {code: (cells == k) & (counts > 0) for k, code in enumerate(codes)}
    rests = {code: sums[own] / counts[own] for code, own in given.items()}
    if min(map(len, rests.values())) < _FEWEST:
        return {}
    # A person's answers share their rest, so each person counts once at a wave.
    sizes = {code: own.any(axis=0).sum() for code, own in given.items()}
    return {code: Level(own.mean(), own.std() / sizes[code] ** 0.5) for code, own in rests.items()}


def by_level(found: dict[Code, Level]) -> list[Code]:
    return sorted(found, key=found.__getitem__)


def fall_short(found: dict[Code, Level], scale: Sequence[Code], ends: Collection[Code]) -> bool:
    """Whether the levels rise along a scale, and clearly drop at the codes that follow it."""
    if not found or [code for code in by_level(found) if code not in ends] != list(scale):
        return False
    first, last = found[scale[0]], found[scale[-1]]
    rises = last.mean - first.mean > _CLEAR_RISE * (len(scale) - 1)
    return rises and all(last.above(found[end]) > 3 for end in ends)


def run_against(some: Sequence[Answers], others: Sequence[Answers], codes: Sequence[Code]) -> bool:
    """Whether high codes of some items clearly go with low codes of the others."""
    cells = np.ma.masked_less(_positions([*some, *others], codes), 0)
    first, second = cells[: len(some)].mean(axis=0), cells[len(some) :].mean(axis=0)
    products = ((first - first.mean()) * (second - second.mean())).compressed()
    return bool(products.sum() < -2 * np.sqrt((products**2).sum()))


def relations(
    columns: Sequence[Item], items: Sequence[Item], missing: Collection[Code]
) -> dict[Item, Relation]:
    """How each column correlates with the items, beside how these do with each other."""
    items = items[:_MOST_COMPARED]
    waves = list(dict.fromkeys(wave for item in items for wave in item.columns))
    scores = {item: _standardised(item, waves, missing) for item in dict.fromkeys([*items, *columns])}
    standard = np.array([scores[item] for item in items])
    strengths: dict[Item, tuple[float, float]] = {}  # the mean correlation, and how far chance would reach
    for item, own in scores.items():
        products = standard[[other is not item for other in items]] * own
        pairs = np.count_nonzero(~np.isnan(products), axis=1)
        if (enough := pairs >= _FEWEST).any():
            r = np.abs(np.nanmean(products[enough], axis=1)).mean()
            strengths[item] = r, max(2 / pairs[enough].mean() ** 0.5, 0.05)
    theirs = [strengths[item][0] for item in items if item in strengths]

    def relation(item: Item) -> Relation:
        if item not in strengths or len(theirs) < 3:
            return "unclear"
        (own, chance), usual = strengths[item], np.median(theirs)
        if own > max(chance, usual / 2):
            return "summary" if own > max(theirs) + 0.1 else "alike"
        if own > chance or usual < chance:
            return "unclear"
        return "alien" if chance < 0.13 and usual > max(0.15, 3 * own) else "unrelated"

    return {column: relation(column) for column in columns}


def _standardised(item: Item, waves: Sequence[str], missing: Collection[Code]) -> np.ndarray:
    """By wave and person, NaN where there is no number. Two words are as good as two numbers."""
    by_wave = [as_numbers(column, missing, _SAMPLE) for column in item.columns.values()]
    if len(item.tally(missing)) == 2:
        by_wave = [np.where(own < 0, np.nan, own) for own in numbered_cells(item, missing, _SAMPLE)]
    cells = np.full((len(waves), len(by_wave[0])), np.nan)
    for wave, own in zip(item.columns, by_wave, strict=True):
        if wave in waves and len(given := own[~np.isnan(own)]) and given.std():
            cells[waves.index(wave)] = (own - given.mean()) / given.std()
    return cells.ravel()


def _positions(items: Sequence[Answers], codes: Sequence[Code]) -> np.ndarray:
    """By item, and by wave and person: the place of the answer among the codes, or -1."""
    waves = list(dict.fromkeys(wave for each in items for wave in each.codes))
    persons = min(_SAMPLE, len(next(iter(items[0].item.columns.values())).index))
    cells = np.full((len(items), len(waves), persons), -1, np.int16)
    for i, each in enumerate(items):
        for wave, own in each.codes.items():
            column = each.item.columns[wave].take(slice(persons))
            places = [codes.index(own[v]) if own.get(v) in codes else -1 for v in column.values]
            cells[i, waves.index(wave)] = column.spread(places, np.int16)
    return cells.reshape(len(items), -1)
