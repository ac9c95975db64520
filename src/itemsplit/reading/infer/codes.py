"""From the codes that a file writes to scores 0, 1, ...: one mapping for each item, over all its waves."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_low, multimode

import numpy as np

from itemsplit.data.cells import Code, answer_code, as_text, fold, is_missing
from itemsplit.data.codebook import Coding
from itemsplit.data.names import choose, listing
from itemsplit.data.responses import MAX_CATEGORIES
from itemsplit.errors import InputError
from itemsplit.reading.covariates import is_missing_code
from itemsplit.reading.infer import strays, words
from itemsplit.reading.infer.labels import common_labels, labelled_scale
from itemsplit.reading.infer.outliers import lone_end, main_run, shifted_waves
from itemsplit.reading.infer.strays import NOT_AN_ITEM, Stray
from itemsplit.reading.items import Item, answers_of
from itemsplit.reading.persons import Roster, name_cell
from itemsplit.reading.request import Request, as_codes

BLANK = "(blank)"
_RARE = 0.02  # of an item's answers: a slip, more likely than a category
_SAMPLE = 5000  # persons are enough to see where a word belongs


@dataclass(eq=False)
class _Answers:
    """One item, while its scale is found."""

    item: Item
    labels: dict[Code, str]
    recode: dict[str, dict[Code, str]]
    codes: dict[str, dict[str, Code]]  # by wave and value
    tally: Counter[Code]  # without the codes that have been asked about
    missing: list[str]
    scale: list[Code] = field(default_factory=list)  # lowest first, once it is known
    falls: bool = False  # its labels fall as its numbers rise

    @property
    def is_numeric(self) -> bool:
        return 2 * sum(n for code, n in self.tally.items() if isinstance(code, float)) >= self.tally.total()

    def tally_at(self, wave: str) -> Counter[Code]:
        tally: Counter[Code] = Counter()
        for value, code in self.codes[wave].items():
            tally[code] += self.item.columns[wave].counts[value]
        return tally


class Coder:
    """Finds each item's scale from the first of these that gives one: `--codes`, the value labels, an ordered
    categorical, known words, or whole numbers. It asks about every code that fits none."""

    def __init__(
        self,
        persons: Roster,
        items: Sequence[Item],
        request: Request,
        missing: Sequence[str],
        own_missing: Mapping[str, list[str]],
    ) -> None:
        self.persons, self.table, self.request, self.declared = persons, persons.table, request, missing
        self.stated, self.unused_lists = request.code_lists(), request.code_lists()
        self.strays: list[Stray] = []
        self.spelling: dict[Code, str] = {}
        self.all = [self._answers(item, own_missing.get(item.name, [])) for item in items]
        self.everywhere = {code for each in self.all for code in each.tally}
        if not self.everywhere:
            raise InputError("The items hold no answers: every cell is empty or a missing code.")

    def _answers(self, item: Item, own_missing: list[str]) -> _Answers:
        for column in item.columns.values():
            column.require_sound()
        if item.varied:
            raise InputError(
                f"Item {item.name!r} has too many different values: the limit is {MAX_CATEGORIES} "
                f"categories. {NOT_AN_ITEM}"
            )
        absent = as_codes([*self.declared, *own_missing])
        labels, recode = common_labels(item, absent, self.table)
        absent |= {code for code, label in labels.items() if fold(label) in absent}
        labels_left = {code: label for code, label in labels.items() if code not in absent}
        found = _Answers(item, labels_left, recode, {}, Counter(), list(own_missing))
        for wave, column in item.columns.items():
            codes, renamed = answers_of(column, absent), recode.get(wave, {})
            found.codes[wave] = {v: answer_code(renamed[c]) if c in renamed else c for v, c in codes.items()}
            found.tally += found.tally_at(wave)
            for value in sorted(codes, key=column.counts.__getitem__, reverse=True):  # the commonest spelling
                self.spelling.setdefault(found.codes[wave][value], renamed.get(codes[value], value))
        found.missing += [
            as_text(c) for c in labels if c in absent and c not in as_codes([*self.declared, *own_missing])
        ]
        return found

    def codings(self) -> dict[str, Coding]:
        reverse = choose(self.request.listed("reverse"), [a.item.name for a in self.all], "--reverse", "item")
        answered = [each for each in self.all if each.tally]
        is_ticked = self._are_ticks(answered)
        for each in answered:
            if is_ticked:
                each.scale = [BLANK, *each.tally]
            elif not self._stated(each):
                self._without_non_answers(each)
                each.scale = self._labelled(each) or self._categorical(each) or self._worded(each)
        if numeric := [each for each in answered if not each.scale and self._whole_numbers(each)]:
            self._numeric(numeric, reverse)
        self._ask()
        shortest = min((each.scale for each in self.all if each.scale), key=len, default=[0.0, 1.0])
        return {a.item.name: self._coding(a, a.scale or shortest, a.item.name in reverse) for a in self.all}

    def _written(self, code: Code) -> str:
        return self.spelling.get(code, code) if isinstance(code, str) else as_text(code)

    def _coding(self, each: _Answers, scale: Sequence[Code], is_reversed: bool) -> Coding:
        codes = list(map(self._written, scale))
        if len(codes) > MAX_CATEGORIES:
            raise InputError(
                f"Item {each.item.name!r} has {len(codes)} categories ({listing(codes, 6)}), and the "
                f"limit is {MAX_CATEGORIES}. {NOT_AN_ITEM}"
            )
        return Coding(
            scores={code: score for score, code in enumerate(codes)},
            reversed=is_reversed,
            labels={self._written(code): label for code, label in each.labels.items()},
            missing=tuple(each.missing),
            recode={wave: {as_text(c): text for c, text in own.items()} for wave, own in each.recode.items()},
            blank=codes[0] if self.request.blank_is_lowest or scale[0] == BLANK else None,
        )

    def _stray(
        self, each: _Answers, code: Code, fault: str, may_be_missing: bool, scale: Sequence[Code] = ()
    ) -> None:
        """Until the user has said, the code counts as missing."""
        wave, value = next((w, v) for w, codes in each.codes.items() for v in codes if codes[v] == code)
        where, written = name_cell(self.persons, each.item.columns[wave], value), self._written(code)
        codes = list(map(self._written, scale))
        self.strays.append(
            Stray(each.item, code, written, where, each.tally.pop(code), fault, may_be_missing, codes)
        )
        each.missing.append(written)

    def _ask(self) -> None:
        kept = {each.item: each.tally for each in self.all}
        for question in strays.questions(self.strays, kept, self.declared):
            self.table.ask(question)
        for codes in self.unused_lists if not self.strays else ():
            self.table.ask(
                f"--codes: no item has just the answers {listing(codes, 20)}. The items' codes are "
                f"{listing(sorted(map(self._written, self.everywhere)), 20)}."
            )
        shown = self.everywhere | {answer_code(label) for a in self.all for label in a.labels.values()}
        if idle := [text for texts in self.stated for text in texts if answer_code(text) not in shown]:
            self.table.notes.append(f"--codes lists answers that occur nowhere: {listing(idle)}.")
        scales = Counter(tuple(each.scale) for each in self.all if each.scale)
        if scales and not self.stated:
            usual = scales.most_common(1)[0][0]
            by_wave: dict[str, Counter[Code]] = {}
            for each in (each for each in self.all if tuple(each.scale) == usual):
                for wave in each.codes:
                    by_wave.setdefault(wave, Counter()).update(each.tally_at(wave))
            if shifted := shifted_waves(list(map(self._written, usual)), by_wave):
                self.table.ask(shifted)
        by_labels = [
            a.item.name
            for a in self.all
            if a.recode or (a.labels and a.scale != sorted(a.scale, key=_by_number))
        ]
        if by_labels and not self.stated:
            self.table.notes.append(
                f"Scored by their labels, and not by their numbers: {listing(by_labels)}."
            )

    def _are_ticks(self, answered: Sequence[_Answers]) -> bool:
        """Each item has one code, and otherwise empty cells."""
        blanks = all(any("" in column.counts for column in each.item.columns.values()) for each in answered)
        if self.stated or any(len(each.tally) > 1 for each in answered):
            return False
        if blanks and not self.request.blank_is_lowest and sum(a.tally.total() for a in answered) >= 20:
            self.table.ask(
                f"Every item has one answer only ({listing(map(self._written, self.everywhere), 6)}), and "
                "empty cells. If those are boxes that were not ticked, add --blank-is-lowest."
            )
            return True
        return self.request.blank_is_lowest

    def _stated(self, each: _Answers) -> bool:
        """An item takes the first list that holds all its answers, as codes or as labels."""
        by_label = {answer_code(label): code for code, label in each.labels.items()}
        scales = [[by_label.get(code, code) for code in map(answer_code, texts)] for texts in self.stated]
        for texts, scale in zip(self.stated, scales, strict=True):
            self.spelling |= {answer_code(text): text for text in texts}
            if each.tally.keys() <= set(scale):
                each.scale = scale
                self.unused_lists = [other for other in self.unused_lists if other != texts]
                return True
        nearest = max(scales, key=lambda scale: sum(each.tally[code] for code in scale), default=[])
        if not each.tally.keys() & set(nearest):
            return False
        fault = f"is not among the --codes {listing(map(self._written, nearest))}"
        for code in [code for code in each.tally if code not in nearest]:
            self._stray(each, code, fault, self._seems_missing(each, code))
        each.scale = nearest
        return True

    def _seems_missing(self, each: _Answers, code: Code) -> bool:
        if words.means_no_answer(each.labels.get(code, self._written(code))):
            return True
        is_rare = each.tally[code] <= max(1, _RARE * each.tally.total())
        if isinstance(code, str):
            return not re.search(r"[^\W\d_]{2}", code) or (each.is_numeric and not re.search(r"\d", code))
        return is_rare or is_missing_code(code)

    def _without_non_answers(self, each: _Answers) -> None:
        for code in list(each.tally):
            if code in each.labels and words.means_no_answer(each.labels[code]):
                self._stray(
                    each, code, f"is labelled {each.labels[code]!r}, but is not declared missing", True
                )
            elif isinstance(code, str) and words.means_no_answer(code):
                others = [self._written(c) for c in words.steps(each.tally.keys() - {code}, self.everywhere)]
                self._stray(
                    each, code, f"is not one of {listing(others)}" if others else "is no answer", True
                )

    def _labelled(self, each: _Answers) -> list[Code]:
        """Nothing where the numbers will do, if need be turned round."""
        if not (found := labelled_scale(each.labels, each.tally)):
            return []
        named = listing(each.labels[code] for code in found.steps if code in each.labels)
        outside = [code for code in each.tally if code not in found.steps]
        for code in outside:
            label = f" ({each.labels[code]!r})" if code in each.labels else ""
            whole = sorted({*found.steps, *outside}, key=_by_number, reverse=found.direction < 0)
            is_next = found.direction and _is_a_run(whole)
            # An odd number of steps with a middle is a whole scale.
            is_whole = len(found.steps) % 2 and len(found.steps) > 3
            may_be_missing = bool(not is_next or is_whole or self._seems_missing(each, code))
            self._stray(
                each, code, f"{label} is not one of {named}".strip(), may_be_missing, whole if is_next else ()
            )
        steps = [code for code in found.steps if code in self.everywhere or len(found.steps) == 2]
        if found.direction and (_is_a_run(found.steps) or not each.tally.keys() <= each.labels.keys()):
            each.falls = found.direction < 0
            return []
        return steps if len(steps) > 1 else found.steps

    def _categorical(self, each: _Answers) -> list[Code]:
        def levels(item: Item) -> list[list[Code]]:
            lists = [
                [answer_code(v) for v in c.levels if not is_missing(v)]
                for c in item.columns.values()
                if c.ordered
            ]
            absent = as_codes([*self.declared, *each.missing])
            return [
                [c for c in own if c not in absent and not words.means_no_answer(str(c))] for own in lists
            ]

        if not (own := levels(each.item)):
            return []
        self.spelling |= {answer_code(v): v for column in each.item.columns.values() for v in column.levels}
        if each.is_numeric:  # Parquet keeps only the numbers that a column shows
            own += [other for peer in self.all for other in levels(peer.item) if set(other) > set(own[0])]
        scale = max(own, key=len)
        if each.is_numeric and (_is_a_run(scale, rising=True) or any(map(is_missing_code, scale))):
            return []
        agree = all([code for code in scale if code in other] == other for other in own)
        return scale if agree and each.tally.keys() <= set(scale) else []

    def _worded(self, each: _Answers) -> list[Code]:
        if each.is_numeric:
            return []
        scale = words.steps(each.tally, self.everywhere) or words.numbered(each.tally, self.everywhere)
        if not scale:
            self._ask_for_the_order(each)
            return list(each.tally)
        outside = [code for code in each.tally if code not in scale]
        whole = self._order_by_answers(scale, outside) if outside else []
        is_whole = len(outside) == 1 and len(scale) % 2 == 1 and len(scale) > 3 and not whole
        for code in outside:
            may_be_missing = is_whole or self._seems_missing(each, code)
            self._stray(
                each, code, f"is not one of {listing(map(self._written, scale))}", may_be_missing, whole
            )
        return scale

    def _ask_for_the_order(self, each: _Answers) -> None:
        """Once for all items with these answers."""
        alike = [
            other for other in self.all if other.tally.keys() & each.tally.keys() and not other.is_numeric
        ]
        answers = sorted(
            {code for other in alike for code in other.tally if not words.means_no_answer(str(code))}, key=str
        )
        written = list(map(self._written, answers))
        quotes = " Put an answer with a comma in double quotes: --codes '\"No, never\",...'." * any(
            "," in w for w in written
        )
        names = listing(other.item.name for other in alike)
        moved = " Their value labels differ between waves, so the numbers cannot give it." * bool(each.recode)
        self.table.ask(
            f"Items with answers in words, whose order is not known: {names}.{moved} List these from lowest "
            f"to highest with --codes: {listing(map(repr, written), 20)}.{quotes} {NOT_AN_ITEM}"
        )

    def _order_by_answers(self, scale: Sequence[Code], outside: Sequence[Code]) -> list[Code]:
        """The scale with further words, placed by their givers' other answers, if that is clear."""
        codes = [*scale, *outside]
        level: dict[Code, list[np.ndarray]] = {code: [] for code in codes}
        for wave in {wave for each in self.all for wave in each.codes}:
            cells = np.array([self._positions(each, wave, codes) for each in self.all if wave in each.codes])
            known = (cells >= 0) & (cells < len(scale))
            sums, counts = (cells * known).sum(axis=0) - cells * known, known.sum(axis=0) - known
            for k, code in enumerate(codes):
                given = (cells == k) & (counts > 0)
                level[code].append(sums[given] / counts[given])
        rests = {code: np.concatenate(parts) for code, parts in level.items()}
        if min(map(len, rests.values())) < 10:
            return []
        order = sorted(codes, key=lambda code: rests[code].mean())
        gaps = np.diff([rests[code].mean() for code in order])
        errors = np.array([rests[code].std() / len(rests[code]) ** 0.5 for code in order])
        is_clear = (gaps > 2 * np.hypot(errors[1:], errors[:-1])).all()
        return order if is_clear and [code for code in order if code in scale] == list(scale) else []

    @staticmethod
    def _positions(each: _Answers, wave: str, codes: Sequence[Code]) -> np.ndarray:
        column, own = each.item.columns[wave], each.codes[wave]
        positions = [codes.index(own[v]) if own.get(v) in codes else -1 for v in column.values]
        return column.take(slice(_SAMPLE)).spread(positions, np.int64)

    def _whole_numbers(self, each: _Answers) -> bool:
        """Asks about any other code. Whether there are some."""
        odd = {
            c: self._seems_missing(each, c) for c in each.tally if isinstance(c, str) or not c.is_integer()
        }
        whole = sorted(
            (c for c in self.everywhere if not odd.get(c) and not is_missing_code(c)), key=_by_number
        )
        is_placed = all(re.match(r"-?\d", self._written(code)) for code in whole)
        for code, may_be_missing in odd.items():
            fault = (
                "is not a number like the other answers" if isinstance(code, str) else "is not a whole number"
            )
            self._stray(each, code, fault, may_be_missing, whole if is_placed and not may_be_missing else ())
        return bool(each.tally)

    def _numeric(self, items: Sequence[_Answers], reverse: Collection[str]) -> None:
        """A score is the distance from the scale's lowest code, so an unused code keeps its place."""
        self._without_outliers(items)
        ranges = {each: (int(min(each.tally)), int(max(each.tally))) for each in items if each.tally}
        lowest = min(low for low, _ in ranges.values())
        tops = [top for _, top in ranges.values()]
        usual_top = max(multimode(tops))
        for each, (low, top) in ranges.items():
            # Items that reach as high show where the scale starts; 0/1 items say nothing of a 1 to 5 scale.
            starts = [other_low for other_low, other_top in ranges.values() if other_top >= top]
            low = min(low, max(min(starts), 1) if median_low(starts) >= 1 else min(starts))
            if low == top:
                low, top = (low - 1, top) if low > lowest or (low == usual_top == 1) else (low, top + 1)
            # Turned round, an unused top code is the lowest score. But a shorter scale has no such code.
            is_unused = (usual_top - top, tops.count(top)) == (1, 1) or each.tally[
                top
            ] < each.tally.total() / 20
            if (each.item.name in reverse) != each.falls and top - low > 1 and is_unused:
                top = max(top, usual_top)
            each.scale = sorted(map(float, range(low, top + 1)), reverse=each.falls)

    def _without_outliers(self, items: Sequence[_Answers]) -> None:
        counts = {each: {int(code): n for code, n in each.tally.items()} for each in items}
        shown = Counter(code for codes in counts.values() for code in codes)
        low, top = main_run(shown)
        outside = [code for code in sorted(shown) if not low <= code <= top]
        # Steps such as 0, 25, 50, or a long scale with a gap, are answers.
        unusual = [code for code in outside if not is_missing_code(code)]
        are_steps = len(unusual) > 2 or (low == top and len(outside) > 1 and bool(unusual))
        absent = {code for code in outside if not are_steps or (is_missing_code(code) and not 0 < code < 10)}
        whole = [code for code in sorted(shown) if code not in absent]
        if whole[-1] - whole[0] < MAX_CATEGORIES and 1 in np.diff(whole):
            whole = list(range(whole[0], whole[-1] + 1))
        for each, codes in counts.items():
            found = [code for code in codes if code in outside] or lone_end(codes, shown, len(counts))
            rest = sorted(set(codes) - set(found)) or sorted({low, top})
            for code in found:
                fault = f"lies apart from the item's other codes ({listing(map(str, rest))})"
                is_step = code in outside and code not in absent
                self._stray(each, float(code), fault, not is_step, list(map(float, whole)) if is_step else ())


def _by_number(code: Code) -> float:
    """Also of a word that starts with a number, such as `5 or more`."""
    if isinstance(code, float):
        return code
    return float(found[0]) if (found := re.match(r"-?\d+", code)) else np.inf


def _is_a_run(codes: Sequence[Code], rising: bool = False) -> bool:
    steps = (
        set(np.diff(list(map(_by_number, codes))).tolist())
        if all(isinstance(c, float) for c in codes)
        else {0}
    )
    return steps <= {1} or (steps == {-1} and not rising)
