"""The answers that the items show, while their scales are found."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from itemsplit.data.cells import Code, answer_code, as_text, fold
from itemsplit.data.responses import MAX_CATEGORIES
from itemsplit.errors import InputError
from itemsplit.reading.infer.labels import common_labels
from itemsplit.reading.infer.strays import NOT_AN_ITEM, Stray
from itemsplit.reading.items import NO_ANSWERS, Item, answers_of
from itemsplit.reading.numbers import is_missing_code
from itemsplit.reading.persons import Roster, name_cell
from itemsplit.reading.request import as_codes
from itemsplit.reading.words import means_no_answer

RARE = 0.02  # of the answers: a slip, more likely than a category


@dataclass(eq=False)
class Answers:
    item: Item
    labels: dict[Code, str]
    recode: dict[str, dict[Code, str]]
    missing: list[str]  # its own codes
    codes: dict[str, dict[str, Code]] = field(default_factory=dict)  # by wave and value
    tally: Counter[Code] = field(default_factory=Counter)  # without the codes that have been asked about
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

    def seems_missing(self, code: Code) -> bool:
        """Whether a code that fits no scale is more likely no answer than one."""
        if means_no_answer(self.labels.get(code, as_text(code))):
            return True
        is_rare = self.tally[code] <= max(1, RARE * self.tally.total())
        if isinstance(code, str):
            is_a_sign = not re.search(r"[^\W\d_]{2}", code)
            return is_a_sign or (is_rare and self.is_numeric and not re.search(r"\d", code))
        return is_rare or is_missing_code(code)


class Questionnaire:
    """All items together, since each helps to show the others' scale."""

    def __init__(
        self, persons: Roster, items: Sequence[Item], missing: Sequence[str], own: Mapping[str, list[str]]
    ) -> None:
        self.persons, self.table, self.missing = persons, persons.table, missing
        self.strays: list[Stray] = []
        self.spelling: dict[Code, str] = {}
        self.all = [self._answers(item, own.get(item.name, [])) for item in items]
        self.everywhere = {code for each in self.all for code in each.tally}
        if not self.everywhere:
            raise InputError(NO_ANSWERS)

    def _answers(self, item: Item, own_missing: list[str]) -> Answers:
        for column in item.columns.values():
            column.require_sound()
        if item.varied:
            raise InputError(
                f"Item {item.name!r} has too many different values: the limit is {MAX_CATEGORIES} "
                f"categories. {NOT_AN_ITEM}"
            )
        absent = as_codes([*self.missing, *own_missing])
        labels, recode = common_labels(item, absent, self.table)
        by_label = [code for code, label in labels.items() if fold(label) in absent and code not in absent]
        absent.update(by_label)
        labels = {code: label for code, label in labels.items() if code not in absent}
        found = Answers(item, labels, recode, [*own_missing, *map(as_text, by_label)])
        for wave, column in item.columns.items():
            codes, renamed = answers_of(column, absent), recode.get(wave, {})
            found.codes[wave] = {v: answer_code(renamed[c]) if c in renamed else c for v, c in codes.items()}
            found.tally += found.tally_at(wave)
            for value in sorted(codes, key=column.counts.__getitem__, reverse=True):  # the commonest spelling
                self.spelling.setdefault(found.codes[wave][value], renamed.get(codes[value], value))
        return found

    def written(self, code: Code) -> str:
        return self.spelling.get(code, code) if isinstance(code, str) else as_text(code)

    def texts(self, codes: Iterable[Code]) -> list[str]:
        return list(map(self.written, codes))

    def stray(
        self, each: Answers, code: Code, fault: str, may_be_missing: bool, scale: Sequence[Code] = ()
    ) -> None:
        """A code to ask about. Until the user has said, it counts as missing."""
        self.strays.append(self._stray(each, code, fault, may_be_missing, scale))
        del each.tally[code]
        each.missing.append(self.written(code))

    def doubt(self, each: Answers, code: Code, fault: str, scale: Sequence[Code]) -> None:
        """A code that may be no answer. Until the user has said, it is a step of this scale."""
        self.strays.append(replace(self._stray(each, code, fault, False, scale), is_either=True))
        each.scale = list(scale)

    def _stray(
        self, each: Answers, code: Code, fault: str, may_be_missing: bool, scale: Sequence[Code]
    ) -> Stray:
        wave, value = next((w, v) for w, codes in each.codes.items() for v in codes if codes[v] == code)
        where, written = name_cell(self.persons, each.item.columns[wave], value), self.written(code)
        return Stray(
            each.item, code, written, where, each.tally[code], fault, may_be_missing, self.texts(scale)
        )
