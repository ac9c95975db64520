"""From the codes that a file writes to scores 0, 1, ...: one mapping for each item, over all its waves."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from statistics import median_low, multimode
from typing import NoReturn

import numpy as np

from itemsplit.errors import InputError
from itemsplit.responses.cells import Code, as_code, as_text, is_missing
from itemsplit.responses.data import MAX_CATEGORIES, MISSING
from itemsplit.responses.items import Item
from itemsplit.responses.names import listing
from itemsplit.responses.table import Column

_PAIRS = (
    "no/yes n/y false/true f/t incorrect/correct wrong/right wrong/correct fail/pass absent/present "
    "disagree/agree nein/ja nej/ja nee/ja non/oui no/si no/sí falsch/wahr falsch/richtig faux/vrai"
)
_TWO_WORDS = [pair.split("/") for pair in _PAIRS.split()]
_NO_ANSWER = re.compile(
    r"(don.?t|do not) know|refus(ed|al)|missing|not (applicable|answered|asked)|no (answer|response)|n/a",
    re.IGNORECASE,
)
_NOT_AN_ITEM = "If the column is not an item, list the items with --items."


@dataclass(frozen=True)
class Scale:
    written: tuple[str, ...]  # by score

    def scores(self, column: Column, missing: Collection[Code]) -> np.ndarray:
        score = {code: k for k, text in enumerate(self.written) if (code := as_code(text)) not in missing}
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

    def _refuse(self, item: Item, code: Code, fault: str, advice: str = "") -> NoReturn:
        row, column, value = min(
            (
                (int(column.holds(value).argmax()), column, value)
                for column in item.columns.values()
                for value in column.counts
                if as_code(value) == code
            ),
            key=lambda place: place[0],
        )
        declared = [*sorted(map(as_text, self.missing)), as_text(code) if isinstance(code, float) else value]
        option = ",".join(declared)
        option = option if re.fullmatch(r"[\w.,-]+", option) else f'"{option[:60]}"'
        raise InputError(
            f"Column {column.name!r}, {self.name_row(row)}: {value[:60]!r} {fault}. If it means that there is "
            f"no answer, add --missing {option}. {advice}".strip()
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
        if numbers == tally.total() or is_numeric:
            return None

        for column in item.columns.values():
            levels = [v for v in column.levels if not is_missing(v) and as_code(v) not in self.missing]
            if column.ordered and tally.keys() <= set(map(as_code, levels)):
                return levels
        spelling = {as_code(v): v for v in sorted(v for c in item.columns.values() for v in c.counts)}
        everywhere = set().union(*self.tallies.values())
        pairs = sorted(_TWO_WORDS, key=lambda pair: -len(everywhere.intersection(pair)))
        for pair in pairs:
            if tally.keys() <= set(pair):
                return [spelling.get(word, word) for word in pair]
        if near := [pair for pair in pairs if tally.keys() >= set(pair)]:
            self._refuse_outside(item, near, "is neither of")
        words = [spelling[code] for code in sorted(tally, key=str)]
        raise InputError(
            f"Item {item.name!r} has answers in words, whose order is not known: {listing(map(repr, words))}. "
            f'List them from lowest to highest, such as --codes "{",".join(words[:MAX_CATEGORIES])}", and any that '
            f"mean no answer under --missing. {_NOT_AN_ITEM}"
        )

    def _refuse_outside(self, item: Item, lists: Sequence[Sequence[str]], fault: str) -> NoReturn:
        tally = self.tallies[item]
        nearest = max(lists, key=lambda codes: sum(tally[as_code(text)] for text in codes))
        code = min(tally.keys() - set(map(as_code, nearest)), key=lambda code: (tally[code], str(code)))
        advice = "If it is an answer, list all codes from lowest to highest with --codes."
        self._refuse(item, code, f"{fault} {listing(nearest)}", advice)

    def _require_whole_numbers(self, item: Item) -> None:
        for code in self.tallies[item]:
            if isinstance(code, str):
                self._refuse(
                    item, code, "is not a number, as the item's other answers are", "Otherwise correct it."
                )
            if not code.is_integer():
                advice = f"If the scale has such steps, list all its codes with --codes. {_NOT_AN_ITEM}"
                self._refuse(item, code, "is not a whole number", advice)
        for column in item.columns.values():
            for value, label in column.value_labels.items():
                if (
                    value in column.counts
                    and as_code(value) in self.tallies[item]
                    and _NO_ANSWER.fullmatch(label)
                ):
                    fault = f"is labelled {label!r}, but is not declared missing"
                    self._refuse(
                        item, as_code(value), fault, "If it is an answer, list all codes with --codes."
                    )

    def _numeric(self, items: Sequence[Item], reverse: Collection[str]) -> dict[Item, list[str]]:
        """A score is the distance from the scale's lowest code, so a code that nobody chose keeps its place."""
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
        if lowest < 0:
            self.notes.append("Negative codes are read as answers. Declare any that are not with --missing.")
        return written

    def _require_no_outlier(self, counts: dict[Item, dict[int, int]]) -> None:
        shown = Counter(code for codes in counts.values() for code in codes)
        low, top = _main_run(shown, len(counts))
        for item, codes in counts.items():
            strays = [code for code in codes if not low <= code <= top] or _lone_end(
                codes, shown, len(counts)
            )
            if strays:
                code = min(strays, key=lambda code: (codes[code], code))
                rest = [other for other in (shown if not low <= code <= top else codes) if other != code]
                rest = [other for other in rest if low <= other <= top]
                span = f"{min(rest)} to {max(rest)}" if len(rest) > 1 else listing(map(str, rest))
                advice = (
                    f"If it is an answer, list all codes from lowest to highest with --codes. {_NOT_AN_ITEM}"
                )
                if len(others := [str(other) for other in sorted(shown) if not low <= other <= top]) > 1:
                    advice = f"The outlying codes are {listing(others)}. {advice}"
                self._refuse(item, float(code), f"lies apart from the other codes ({span})", advice)


def _main_run(shown: Counter[int], n_items: int) -> tuple[int, int]:
    """The ends of the unbroken run of codes that the items use between them."""
    if sorted(shown) in ([1, 2, 4, 5], [0, 1, 3, 4], [-2, -1, 1, 2]):  # nobody chose the middle
        return min(shown), max(shown)
    low = top = min(shown, key=lambda code: (code < 0, abs(code - 1)))
    while top + 1 in shown:
        top += 1
    while low - 1 in shown:
        low -= 1
    # Negative answers belong to a scale that is symmetric about 0. Other negative codes mean missing.
    if low < 0 <= top and not (low <= -top < 0 and 2 * shown[-1] >= n_items):
        return 0, top
    return (max(low, -top) if low < 0 < top else low), top


def _lone_end(codes: dict[int, int], shown: Counter[int], n_items: int) -> list[int]:
    """An item's first or last code, where it breaks with the item's other answers although it is in the run."""
    total, order = sum(codes.values()), sorted(codes)
    if len(order) < 3 or total < 50:
        return []
    if order[-1] == 9 and order[-2] <= 4 and not shown[8] > n_items / 2:
        return [9]
    for end, neighbour in ((order[0], order[1]), (order[-1], order[-2])):
        # Nearly no other item goes so far, and the item's answers stop short rather than thin out.
        beyond = not any((other - end) * (end - neighbour) > 0 for other in shown)
        alone = shown[end] <= max(1, n_items // 10) and n_items >= 4 and shown[neighbour] >= 0.9 * n_items
        abrupt = codes[end] <= max(1, total / 200) and codes[neighbour] >= max(total / 10, 20 * codes[end])
        if beyond and alone and abrupt:
            return [end]
    return []
