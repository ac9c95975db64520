"""From the codes that a file writes to scores 0, 1, ...: one mapping for each item, over all its waves."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_low, multimode
from typing import NoReturn

import numpy as np

from itemsplit.data.cells import Code, as_code, as_text, is_missing
from itemsplit.data.names import listing
from itemsplit.data.responses import MAX_CATEGORIES, MISSING
from itemsplit.errors import InputError
from itemsplit.reading.items import Item
from itemsplit.reading.outliers import lone_end, main_run
from itemsplit.reading.table import RawColumn

_PAIRS = (
    "no/yes n/y false/true f/t incorrect/correct wrong/right wrong/correct fail/pass absent/present "
    "nein/ja nej/ja nee/ja non/oui no/si no/sí falsch/wahr falsch/richtig faux/vrai"
)
_TWO_WORDS = [pair.split("/") for pair in _PAIRS.split()]
# A questionnaire uses some of the steps of a ladder: those that any of its items shows.
_LADDERS = [
    ladder.split("/")
    for ladder in (
        "strongly disagree/disagree/somewhat disagree/neither agree nor disagree/neutral/somewhat agree/"
        "agree/strongly agree",
        "never/almost never/rarely/sometimes/often/very often/almost always/always",
        "none/mild/moderate/severe/very severe",
        "not at all/several days/more than half the days/nearly every day",
        "not at all/a little/a little bit/moderately/quite a bit/very much/extremely",
    )
]
_NO_ANSWER = re.compile(
    r"(don.?t|do not) know|refus(ed|al)|missing|not (applicable|answered|asked)|no (answer|response)|n/a",
    re.IGNORECASE,
)
_LIST_CODES = "If it is an answer, list all codes from lowest to highest with --codes."
_NOT_AN_ITEM = "If the column is not an item, list the items with --items."


@dataclass(frozen=True)
class Scale:
    written: tuple[str, ...]  # by score
    merged: Mapping[str, str] = field(default_factory=dict)  # a code of the file -> the written one

    def by_code(self) -> dict[Code, int]:
        own = {as_code(text): k for k, text in enumerate(self.written)}
        return own | {as_code(text): self.written.index(into) for text, into in self.merged.items()}

    def scores(self, column: RawColumn, missing: Collection[Code]) -> np.ndarray:
        score = {code: k for code, k in self.by_code().items() if code not in missing}
        return column.spread([score.get(as_code(value), MISSING) for value in column.values], np.int8)


@dataclass
class Coder:
    """Finds each item's scale, or refuses at the first cell that holds a code which fits none."""

    items: Sequence[Item]
    missing: Collection[Code]
    stated: Sequence[Sequence[str]]  # the lists of --codes
    name_row: Callable[[int], str]
    notes: list[str]

    def scales(self, reverse: Collection[str]) -> list[Scale]:
        for item in self.items:
            if item.varied:
                raise InputError(
                    f"Item {item.name!r} has too many different values: the limit is {MAX_CATEGORIES} "
                    f"categories. {_NOT_AN_ITEM}"
                )
        self.tallies = {item: item.tally(self.missing) for item in self.items}
        cells: Counter[str] = Counter()
        for item in self.items:
            for column in item.columns.values():
                cells.update(column.counts)
        by_use = sorted(cells, key=lambda value: (cells[value], value))
        self.spelling = {code: v for v in by_use if (code := as_code(v)) not in self.missing}  # the commonest
        if not any(self.tallies.values()):
            raise InputError("The items hold no answers: every cell is empty or a missing code.")
        written = {item: codes for item in self.items if (codes := self._declared(item))}
        numeric = [item for item in self.items if item not in written and self.tallies[item]]
        for item in numeric:
            self._require_whole_numbers(item)
        if numeric:
            written |= self._numeric(numeric, reverse)
        scales = []
        for item in self.items:
            codes = written.get(item) or min(written.values(), key=len)  # an item without answers
            if len(codes) > MAX_CATEGORIES:
                raise InputError(
                    f"Item {item.name!r} has {len(codes)} categories ({listing(codes, 6)}), and the limit is "
                    f"{MAX_CATEGORIES}. {_NOT_AN_ITEM}"
                )
            scales.append(Scale(tuple(codes[::-1] if item.name in reverse else codes)))
        return scales

    def _refuse(self, item: Item, code: Code, fault: str, advice: str = _LIST_CODES) -> NoReturn:
        row, column, value = min(
            (
                (int(column.holds(value).argmax()), column, value)
                for column in item.columns.values()
                for value in column.counts
                if as_code(value) == code
            ),
            key=lambda place: place[0],
        )
        as_typed = as_text(code) if isinstance(code, float) else value[:60]
        option = shlex.quote(",".join([*sorted(map(as_text, self.missing)), as_typed]))
        raise InputError(
            f"Column {column.name!r}, {self.name_row(row)}: {value[:60]!r} {fault}. "
            f"If it means that there is no answer, add --missing {option}. {advice}"
        )

    def _declared(self, item: Item) -> list[str] | None:
        """The codes in an order that the user, the data type or the words themselves give."""
        tally = self.tallies[item]
        if not tally:
            return None
        numbers = sum(count for code, count in tally.items() if isinstance(code, float))
        is_numeric = 2 * numbers >= tally.total()
        for codes in self.stated:
            if tally.keys() <= set(map(as_code, codes)):
                return list(codes)
        if stated := [c for c in self.stated if not is_numeric or any(as_code(text) in tally for text in c)]:
            self._refuse_outside(item, stated, "is not among the --codes")
        if is_numeric:
            return None

        for column in item.columns.values():
            levels = [v for v in column.levels if not is_missing(v) and as_code(v) not in self.missing]
            if column.ordered and tally.keys() <= set(map(as_code, levels)):
                return levels
        spelling, everywhere = self.spelling, self.spelling.keys()
        known = _TWO_WORDS + [[word for word in ladder if word in everywhere] for ladder in _LADDERS]
        known = sorted((w for w in known if len(w) > 1), key=lambda w: -len(everywhere & w))
        for words in known:
            if tally.keys() <= set(words):
                return [spelling.get(word, word) for word in words]
        if near := [words for words in known if 2 * len(tally.keys() & words) > len(tally)]:
            self._refuse_outside(item, near, "is not one of")
        words = [repr(spelling[code]) for code in sorted(tally, key=str)]
        raise InputError(
            f"Item {item.name!r} has answers in words, whose order is not known: {listing(words)}. List them "
            f"from lowest to highest with --codes, and any that mean no answer with --missing. {_NOT_AN_ITEM}"
        )

    def _refuse_outside(self, item: Item, lists: Sequence[Sequence[str]], fault: str) -> NoReturn:
        tally = self.tallies[item]
        nearest = max(lists, key=lambda codes: sum(tally[as_code(text)] for text in codes))
        code = min(tally.keys() - set(map(as_code, nearest)), key=lambda code: (tally[code], str(code)))
        self._refuse(item, code, f"{fault} {listing(nearest)}")

    def _require_whole_numbers(self, item: Item) -> None:
        for code in self.tallies[item]:
            if isinstance(code, str):
                self._refuse(item, code, "is not a number like the other answers", "Otherwise correct it.")
            if not code.is_integer():
                self._refuse(item, code, "is not a whole number", f"{_LIST_CODES} {_NOT_AN_ITEM}")
        for column in item.columns.values():
            for value in column.counts:
                label = column.value_labels.get(value, "")
                if as_code(value) in self.tallies[item] and _NO_ANSWER.fullmatch(label):
                    self._refuse(item, as_code(value), f"is labelled {label!r}, but is not declared missing")

    def _numeric(self, items: Sequence[Item], reverse: Collection[str]) -> dict[Item, list[str]]:
        """A score is the distance from the scale's lowest code, so an unused code keeps its place."""
        counts = {item: {int(code): n for code, n in self.tallies[item].items()} for item in items}
        self._require_no_outlier(counts)
        ranges = {item: (min(codes), max(codes)) for item, codes in counts.items()}
        lowest = min(low for low, _ in ranges.values())
        usual_top = max(multimode(top for _, top in ranges.values()))
        written = {}
        for item, (low, top) in ranges.items():
            # Items that reach as high show where the scale starts; 0/1 items say nothing of a 1 to 5 scale.
            starts = [other_low for other_low, other_top in ranges.values() if other_top >= top]
            low = min(low, max(min(starts), 1) if median_low(starts) >= 1 else min(starts))
            if low == top:
                low, top = (low - 1, top) if low > lowest or (low == usual_top == 1) else (low, top + 1)
            if item.name in reverse and top - low > 1:
                top = max(top, usual_top)
            written[item] = [str(code) for code in range(low, top + 1)]
        return written

    def _require_no_outlier(self, counts: dict[Item, dict[int, int]]) -> None:
        shown = Counter(code for codes in counts.values() for code in codes)
        low, top = main_run(shown)
        outside = [code for code in sorted(shown) if not low <= code <= top]
        for item, codes in counts.items():
            if strays := [code for code in codes if code in outside] or lone_end(codes, shown, len(counts)):
                code = min(strays, key=lambda code: (codes[code], code))
                rest = [other for other in codes if other not in strays] or [low, top]
                fault = f"lies apart from the item's other codes ({listing(map(str, sorted(set(rest))))})"
                if len(outside) > 1:
                    fault += f". The outlying codes of all items are {listing(map(str, outside))}"
                self._refuse(item, float(code), fault, f"{_LIST_CODES} {_NOT_AN_ITEM}")
