"""Codes that fit no scale. `--missing` is advised only for those that are likely to be no answer."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from itemsplit.data.cells import Code
from itemsplit.data.names import joined, listing, option
from itemsplit.reading.items import Item

_MOST_SHOWN = 8
NOT_AN_ITEM = "If a column is not an item, list the items with --items."


@dataclass(frozen=True)
class Stray:
    item: Item
    code: Code
    written: str
    where: str
    count: int
    fault: str
    may_be_missing: bool
    codes: Sequence[str] = ()  # the scale that has it as an answer, where its place is clear
    is_either: bool = False  # it is more likely an answer, but may be none


def questions(
    strays: Sequence[Stray], answers: Mapping[Item, Collection[Code]], declared: Sequence[str]
) -> list[str]:
    """One for the codes that may mean no answer, and one for the others."""
    asked = []
    if absent := [stray for stray in strays if stray.may_be_missing]:
        it = "it means" if len({stray.code for stray in absent}) == 1 else "these mean"
        advice = _missing_options(absent, answers, declared)
        asked.append(f"{_found(absent)} If {it} that there is no answer, add {advice}. {_as_answers(absent)}")
    if others := [stray for stray in strays if not stray.may_be_missing]:
        asked.append(f"{_found(others)} {_as_answers(others)}")
        if either := [stray for stray in others if stray.is_either]:
            asked[-1] += f" If it is no answer, add {_missing_options(either, answers, declared)} instead."
    return asked


def _by_code(strays: Sequence[Stray]) -> list[list[Stray]]:
    alike: dict[Code, list[Stray]] = {}
    for stray in strays:
        alike.setdefault(stray.code, []).append(stray)
    return list(alike.values())


def _found(strays: Sequence[Stray]) -> str:
    sentences = []
    for first, *others in _by_code(strays):
        cells = first.count + sum(other.count for other in others)
        items = listing((stray.item.name for stray in (first, *others)), 6)
        often = f" It stands in {cells:,} cells, of {items}." if cells > 1 else ""
        sentences.append(f"{first.where}: {first.written[:60]!r} {first.fault}.{often}")
    more = len(sentences) - _MOST_SHOWN
    return " ".join(sentences[:_MOST_SHOWN]) + (f" There are {more} more such codes." if more > 0 else "")


def _missing_options(
    strays: Sequence[Stray], answers: Mapping[Item, Collection[Code]], declared: Sequence[str]
) -> str:
    """A code that is an answer to other items is declared for these alone."""
    everywhere, own = [], []
    for alike in _by_code(strays):
        asked = {stray.item for stray in alike}
        if any(alike[0].code in codes for item, codes in answers.items() if item not in asked):
            names = joined(stray.item.name for stray in alike)
            own.append("--missing " + shlex.quote(f"{names}:{joined([alike[0].written])}"))
        else:
            everywhere.append(alike[0].written)
    return " ".join([option("--missing", [*declared, *everywhere]), *own] if everywhere else own)


def _as_answers(strays: Sequence[Stray]) -> str:
    lists = list(dict.fromkeys(tuple(stray.codes) for stray in strays if stray.codes))
    lists = [each for each in lists if not any(set(each) < set(other) for other in lists)]
    if not lists:
        return f"If it is an answer, correct it, or list all, lowest first, with --codes. {NOT_AN_ITEM}"
    given = " ".join(option("--codes", each) for each in lists[:_MOST_SHOWN])
    return f"If it is an answer, and this is the order, add {given}. {NOT_AN_ITEM}"
