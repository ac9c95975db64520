"""Scales of whole numbers, and the numbers that stand among the answers and are none."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from math import inf
from statistics import median_low, multimode

from itemsplit.data.cells import Code
from itemsplit.data.names import listing
from itemsplit.data.responses import MAX_CATEGORIES
from itemsplit.reading.infer.answers import RARE, Answers, Questionnaire
from itemsplit.reading.numbers import is_missing_code


def by_number(code: Code) -> float:
    """Also of a word that starts with a number, such as `5 or more`."""
    if isinstance(code, float):
        return code
    return float(found[0]) if (found := re.match(r"-?\d+", code)) else inf


def is_a_run(codes: Sequence[Code]) -> bool:
    """Whether they are numbers that rise, or fall, by one."""
    steps = {b - a for a, b in pairwise(map(by_number, codes))}
    return all(isinstance(code, float) for code in codes) and steps in (set(), {1}, {-1})


def find_scales(form: Questionnaire, items: Sequence[Answers], reverse: Collection[str]) -> None:
    """A score is the distance from the scale's lowest code, so an unused code keeps its place."""
    for each in items:
        _ask_about_other_codes(form, each)
    if not (items := [each for each in items if each.tally]):
        return
    _ask_about_outliers(form, items)
    ranges = {each: (int(min(each.tally)), int(max(each.tally))) for each in items if each.tally}
    lowest, tops = min(low for low, _ in ranges.values()), [top for _, top in ranges.values()]
    usual_top = max(multimode(tops))
    for each, (low, top) in ranges.items():
        # Items that reach as high show where the scale starts; 0/1 items say nothing of a 1 to 5 scale.
        starts = [other_low for other_low, other_top in ranges.values() if other_top >= top]
        low = min(low, max(min(starts), 1) if median_low(starts) >= 1 else min(starts))
        if low == top:
            low, top = (low - 1, top) if low > lowest or (low == usual_top == 1) else (low, top + 1)
        # Turned round, an unused top code is the lowest score. But a shorter scale has no such code.
        thins_out = each.tally[top] < each.tally.total() / 20
        is_alone_short = usual_top - top == 1 == tops.count(top)
        if (each.item.name in reverse) != each.falls and top - low > 1 and (thins_out or is_alone_short):
            top = max(top, usual_top)
        each.scale = sorted(map(float, range(low, top + 1)), reverse=each.falls)


def _ask_about_other_codes(form: Questionnaire, each: Answers) -> None:
    odd = {c: each.seems_missing(c) for c in each.tally if isinstance(c, str) or not c.is_integer()}
    whole = sorted((c for c in form.everywhere if not odd.get(c) and not is_missing_code(c)), key=by_number)
    for code, may_be_missing in odd.items():
        fault = "is not a number like the other answers" if isinstance(code, str) else "is not a whole number"
        is_placed = not may_be_missing and by_number(whole[-1]) < inf
        form.stray(each, code, fault, may_be_missing, whole if is_placed else ())


def _ask_about_outliers(form: Questionnaire, items: Sequence[Answers]) -> None:
    counts = {each: {int(code): n for code, n in each.tally.items()} for each in items}
    shown = Counter(code for codes in counts.values() for code in codes)
    cells = sum(map(Counter, counts.values()), Counter[int]())
    low, top = _main_run(shown)
    outside = [code for code in sorted(shown) if not low <= code <= top]
    # Steps such as 0, 25, 50, or a long scale with a gap, are answers.
    unusual = [code for code in outside if not is_missing_code(code)]
    are_steps = len(unusual) > 2 or any(cells[code] > max(1, RARE * cells.total()) for code in unusual)
    absent = {code for code in outside if not are_steps or (is_missing_code(code) and not 0 < code < 10)}
    whole = [code for code in sorted(shown) if code not in absent]
    if whole[-1] - whole[0] < MAX_CATEGORIES and low < top:
        whole = list(range(whole[0], whole[-1] + 1))
    for each, codes in counts.items():
        found = [code for code in codes if code in outside] or _lone_end(codes, shown, len(counts))
        rest = sorted(set(codes) - set(found)) or sorted({low, top})
        for code in found:
            fault = f"lies apart from the item's other codes ({listing(map(str, rest))})"
            is_step = code in outside and code not in absent
            form.stray(each, float(code), fault, not is_step, list(map(float, whole)) if is_step else ())


def _main_run(shown: Counter[int]) -> tuple[int, int]:
    """The ends of the unbroken run of codes that the items use between them."""
    if sorted(shown) in ([1, 2, 4, 5], [0, 1, 3, 4], [-2, -1, 1, 2]):  # nobody chose the middle
        return min(shown), max(shown)
    low = top = min(shown, key=lambda code: (code < 0, abs(code - 1), -code))
    while top + 1 in shown:
        top += 1
    while low - 1 in shown:
        low -= 1
    if low < 0 <= top:
        # Negative answers belong to a symmetric scale. Beside 0 and 1, a -1 as often means missing.
        return -top if low <= -top < -1 else 0, top
    return low, top


def _lone_end(codes: dict[int, int], shown: Counter[int], n_items: int) -> list[int]:
    """An item's first or last code, where it breaks with the item's other answers though it is in the run.

    `codes` counts the item's answers, and `shown` the items that show each code.
    """
    total, order = sum(codes.values()), sorted(codes)
    if len(order) < 3 or total < 50:
        return []
    if order[-1] == 9 and order[-2] <= 4 and 2 * shown[8] <= n_items:
        return [9]
    for end, neighbour in ((order[0], order[1]), (order[-1], order[-2])):
        # Nearly no other item goes so far, and the item's answers stop short rather than thin out.
        outermost = end in (min(shown), max(shown))
        alone = n_items >= 4 and shown[end] <= max(1, n_items // 10) and shown[neighbour] >= 0.9 * n_items
        abrupt = codes[end] <= max(1, total / 200) and codes[neighbour] >= max(total / 10, 20 * codes[end])
        if outermost and alone and abrupt:
            return [end]
    return []
