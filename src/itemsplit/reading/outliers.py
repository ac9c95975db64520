"""Whole numbers that stand among the answers and are none."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from itemsplit.errors import InputError


def main_run(shown: Counter[int]) -> tuple[int, int]:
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


def lone_end(codes: dict[int, int], shown: Counter[int], n_items: int) -> list[int]:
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


def require_same_coding(scores: np.ndarray, codes: Sequence[Sequence[str]], waves: Sequence[str]) -> None:
    """Codes 0 to 3 at one wave and 1 to 4 at another would pass for a large change.

    `scores` is (waves, items, persons).
    """
    usual = Counter(map(tuple, codes)).most_common(1)[0][0]
    alike = [i for i, each in enumerate(codes) if tuple(each) == usual]
    if len(usual) < 3 or len(waves) < 2:
        return
    counts = np.array(
        [[sum(np.count_nonzero(at[i] == k) for i in alike) for k in (0, len(usual) - 1)] for at in scores]
    )
    common = counts >= np.array([[max(20, np.count_nonzero(at[alike] >= 0) / 20)] for at in scores])
    low_only, high_only = (np.flatnonzero(common[:, end] & (counts[:, 1 - end] == 0)) for end in (0, 1))
    if low_only.size and high_only.size:
        raise InputError(
            f"The waves seem to be coded differently: {usual[0]} to {usual[-2]} at wave "
            f"{waves[low_only[0]]}, and {usual[1]} to {usual[-1]} at wave {waves[high_only[0]]}. Recode one "
            f"of them, or if the codes mean the same at each wave, add --codes {','.join(usual)}."
        )
