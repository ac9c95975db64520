"""Whole numbers that stand among the answers and are none."""

from collections import Counter
from collections.abc import Mapping, Sequence

from itemsplit.data.cells import Code, answer_code
from itemsplit.data.names import option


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


def shifted_waves(codes: Sequence[str], by_wave: Mapping[str, Counter[Code]]) -> str | None:
    """Codes 0 to 3 at one wave and 1 to 4 at another would pass for a large change."""

    def lacking(absent: str, common: str) -> str | None:
        for wave, tally in by_wave.items():
            if not tally[answer_code(absent)] and tally[answer_code(common)] >= max(20, tally.total() / 20):
                return wave
        return None

    low, high = lacking(codes[-1], codes[0]), lacking(codes[0], codes[-1])
    if len(codes) < 3 or low is None or high is None:
        return None
    return (
        f"The waves seem to be coded differently: {codes[0]} to {codes[-2]} at wave {low}, and {codes[1]} to "
        f"{codes[-1]} at wave {high}. Give one of them a `recode` in a codebook (`itemsplit codebook`), or "
        f"if the codes mean the same at each wave, add {option('--codes', codes)}."
    )
