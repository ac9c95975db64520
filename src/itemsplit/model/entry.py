"""Entry by a cut-off on the first wave's sum score: as it is stated, and as the data show it."""

import re
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from itemsplit.errors import InputError

CLEAR = 1e-4  # the chance that a smooth distribution ends so abruptly at a given sum
EXCEPTIONS = 0.02  # the share of persons who may lie beyond a cut-off that is found; 2.5 times it if stated
FALL = 0.5  # counts that fall by a factor towards a sum are expected to fall by this times its square beyond
ABRUPT = 0.2  # and at a cut-off they are at most this share of what is expected
WINDOW = 1 / 3  # of the sums' SD


class Entry(NamedTuple):
    """Sums of scores from 0 up. Both ends are included."""

    lowest: int | None = None
    highest: int | None = None

    def admits(self, sums: np.ndarray) -> np.ndarray:
        return (sums >= (self.lowest or 0)) & (sums <= (np.inf if self.highest is None else self.highest))

    @property
    def option(self) -> str:
        return ":".join("" if end is None else str(end) for end in self).removesuffix(":")

    def __str__(self) -> str:
        if self.highest is None:
            return f"at least {self.lowest}"
        return f"at most {self.highest}" if self.lowest is None else f"{self.lowest} to {self.highest}"


def stated_entry(text: str | int, first: np.ndarray) -> Entry | None:
    """From 10, 10:20, :20 or none. `first` has the first wave's answers, by person and item."""
    if str(text).lower() in ("none", "false"):
        return None
    if not (match := re.fullmatch(r"(\d+)?(?::(\d+)?)?", str(text))) or not any(match.groups()):
        raise InputError(
            f"--entry takes a lowest sum (10), a highest (:20), both (10:20) or none, not {text!r}."
        )
    entry, sums = Entry(*(int(end) if end else None for end in match.groups())), _complete_sums(first)
    if (outside := np.count_nonzero(~entry.admits(sums))) > 2.5 * EXCEPTIONS * len(sums):
        raise InputError(
            f"--entry asks for a first sum of {entry}, but {outside:,} of {len(sums):,} persons have "
            f"another. The sums run from {sums.min()} to {sums.max()}, with each item scored from 0 and "
            "after reversing."
        )
    return entry


def screened(entry: Entry, first: np.ndarray) -> np.ndarray:
    """The persons who are taken to have passed: all but the exceptions, and those who were not there."""
    asked = first.max(axis=0) >= 0
    answered = np.count_nonzero(first >= 0, axis=1)
    is_exception = (answered == asked.sum()) & ~entry.admits(np.maximum(first, 0).sum(axis=1))
    return (2 * answered > asked.sum()) & ~is_exception


def apparent_entry(first: np.ndarray) -> Entry | None:
    """Many persons stand at a sum, and next to none beyond it, though their answers could have led there."""
    complete = _complete(first)
    if complete.size == 0:
        return None
    sums, least, most = (
        part.sum(axis=-1, dtype=int) for part in (complete, complete.min(0), complete.max(0))
    )
    counts, window = np.bincount(sums - least, minlength=most - least + 1), max(round(WINDOW * sums.std()), 1)
    low, high = _cliff(counts, window), _cliff(counts[::-1], window)
    if not (low or high):
        return None
    # An item to which nearly all give the same answer adds to every sum, and makes a cliff of its own.
    usual = np.quantile(complete, [EXCEPTIONS, 1 - EXCEPTIONS], axis=0, method="nearest").sum(axis=1)
    lowest = int(least + low) if low and least + low > usual[0] else None
    highest = int(most - high) if high and most - high < usual[1] else None
    return None if lowest is None and highest is None else Entry(lowest, highest)


def _cliff(counts: np.ndarray, window: int) -> int | None:
    """The sum, counted from the lowest possible, below which far fewer lie than the counts above foretell."""
    below = [0, *counts.cumsum().tolist()]
    total, best, found = below[-1], CLEAR, None
    below += [total] * 2 * window
    for cut in range(1, len(counts)):
        if below[cut] > EXCEPTIONS * total:
            break
        if below[cut + 1] > below[cut]:
            width = min(window, cut)  # no wider than the room that there is below
            near, far = below[cut + width] - below[cut], below[cut + 2 * width] - below[cut + width]
            odds = FALL * min(near / max(far, 1), 1) ** 2
            is_abrupt = below[cut] <= ABRUPT * odds * near
            if is_abrupt and (p := bdtr(below[cut], below[cut] + near, odds / (1 + odds))) < best:
                best, found = p, cut
    return found


def _complete(first: np.ndarray) -> np.ndarray:
    asked = first.T[first.max(axis=0) >= 0]  # by item, as a sample holds them
    return asked.compress(asked.min(axis=0, initial=0) >= 0, axis=1).T


def _complete_sums(first: np.ndarray) -> np.ndarray:
    return _complete(first).sum(axis=1, dtype=int)
