"""Value labels count as the same words would, at every wave."""

from collections.abc import Collection, Mapping
from itertools import combinations, pairwise
from typing import NamedTuple

from itemsplit.data.cells import Code, as_text, fold
from itemsplit.data.names import listing
from itemsplit.reading.items import Item, answers_of, labels_of
from itemsplit.reading.table import RawTable
from itemsplit.reading.words import means_no_answer, ranks


def common_labels(
    item: Item, missing: Collection[Code], table: RawTable
) -> tuple[dict[Code, str], dict[str, dict[Code, str]]]:
    """The labels of an item's codes. Or, if its waves disagree on those, each wave's words."""
    by_wave = {wave: labels_of(column) for wave, column in item.columns.items()}
    if not any(_disagree(*pair) for pair in combinations(by_wave.values(), 2)):
        return {code: label for labels in reversed(by_wave.values()) for code, label in labels.items()}, {}
    used = {wave: set(answers_of(column, missing).values()) for wave, column in item.columns.items()}
    if all(used[wave] <= labels.keys() for wave, labels in by_wave.items()):
        return {}, by_wave
    told = (
        f"{item.columns[wave].name!r} has {_listed(labels)}" for wave, labels in by_wave.items() if labels
    )
    table.ask(
        f"The value labels of item {item.name!r} differ between waves, and some codes have none: "
        f"{'; '.join(told)}. Correct the item's `recode` in a codebook (`itemsplit codebook`)."
    )
    return {}, {
        wave: {code: as_text(code) for code in sorted(codes, key=str)} for wave, codes in used.items()
    }


def _listed(labels: Mapping[Code, str]) -> str:
    return listing(f"{as_text(code)} = {labels[code]}" for code in sorted(labels, key=str))


def _disagree(first: Mapping[Code, str], second: Mapping[Code, str]) -> bool:
    """A label may be reworded, but not move to another code, nor the scale turn round."""
    one, other = ({(code, fold(label)) for code, label in each.items()} for each in (first, second))
    moved = {label for _, label in one - other} & {label for _, label in other - one}
    meaning = {(code, means_no_answer(label)) for code, label in one ^ other}
    turned = {_direction(_known(first)), _direction(_known(second))} == {1, -1}
    return bool(moved) or turned or len(meaning) > len({code for code, _ in meaning})


def _known(labels: Mapping[Code, str]) -> dict[Code, int]:
    known = ranks({code: label for code, label in labels.items() if not means_no_answer(label)})
    return known if len(set(known.values())) > 1 else {}


def _direction(known: Mapping[Code, int]) -> int:
    """1 if the steps rise with the codes, -1 if they fall, and otherwise 0."""
    if not known or not all(isinstance(code, float) for code in known):
        return 0
    moves = {(b > a) - (b < a) for a, b in pairwise(known[code] for code in sorted(known))} - {0}
    return moves.pop() if len(moves) == 1 else 0


class LabelledScale(NamedTuple):
    steps: list[Code]  # lowest first
    direction: int  # 0 if the codes' own order is not that of the labels, nor its reverse
    known: Collection[Code]  # the steps whose labels are on the scale


def labelled_scale(labels: Mapping[Code, str], used: Collection[Code]) -> LabelledScale | None:
    """Where most labels form a known scale. A code between two of its steps is a step too."""
    if not (known := _known(labels)):
        return None
    if not (direction := _direction(known)):
        return LabelledScale(sorted(known, key=lambda code: (known[code], str(code))), 0, known)
    low, high = float(min(known)), float(max(known))
    between = {code for code in (*used, *labels) if isinstance(code, float) and low <= code <= high}
    return LabelledScale(sorted(between, reverse=direction < 0), direction, known)
