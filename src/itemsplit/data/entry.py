"""Entry by a cut-off on the first wave's sum score: as it is stated, and as the data show it.

`first` has that wave's answers, by person and item. `members` maps each group's name to its persons.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
lazy from scipy.special import bdtr

from itemsplit.data.names import listing
from itemsplit.errors import InputError

EXCEPTIONS = 0.05  # the share of persons who may lie beyond a cut-off
FALL = 0.5  # counts that fall by a factor towards a sum are expected to fall by this times its square beyond
WINDOW = 1 / 3  # of the sums' SD
CONSTANT = 0.02  # an answer that fewer give is as good as absent

Members = Mapping[str, np.ndarray]


class Evidence(NamedTuple):
    """What makes a cut-off."""

    share: float  # of the persons who are expected beyond it, at most so many are there
    p: float  # and that is at most so likely
    room: int  # the sums that it rules out, at least. Counts can fall steeply to the lowest anyway


CLEAR, POSSIBLE = Evidence(0.2, 1e-4, 1), Evidence(0.4, 2e-3, 2)


class Entry(NamedTuple):
    """Sums of scores from 0 up. Both ends are included."""

    lowest: int | None = None
    highest: int | None = None
    groups: tuple[str, ...] = ()  # those that were screened, unless all were

    def admits(self, sums: np.ndarray) -> np.ndarray:
        return (sums >= (self.lowest or 0)) & (sums <= (np.inf if self.highest is None else self.highest))

    @property
    def option(self) -> str:
        return ":".join("" if end is None else str(end) for end in self[:2]).removesuffix(":")

    def __str__(self) -> str:
        where = f" in group {listing(self.groups)}" if self.groups else ""
        if self.highest is None:
            return f"at least {self.lowest}{where}"
        return (
            f"at most {self.highest}" if self.lowest is None else f"{self.lowest} to {self.highest}"
        ) + where


def stated_entry(text: str | int, first: np.ndarray, members: Members) -> Entry | None:
    """From 10, 10:20, :20 or none."""
    if str(text).lower() in ("none", "false"):
        return None
    if not (match := re.fullmatch(r"(\d+)?(?::(\d+)?)?", str(text))) or not any(match.groups()):
        raise InputError(
            f"--entry takes a lowest sum (10), a highest (:20), both (10:20) or none, not {text!r}."
        )
    lowest, highest = (int(end) if end else None for end in match.groups())
    if found := _where_it_holds(entry := Entry(lowest, highest), first, members):
        return found
    sums = _sums(first)
    raise InputError(
        f"--entry asks for a first sum of {entry}, but {np.count_nonzero(~entry.admits(sums)):,} of "
        f"{len(sums):,} persons have another. The sums run from {sums.min()} to {sums.max()}, with each item "
        "scored from 0 and after reversing."
    )


def _where_it_holds(entry: Entry, first: np.ndarray, members: Members) -> Entry | None:
    def holds(answers: np.ndarray) -> bool:
        sums = _sums(answers)
        return bool(np.count_nonzero(~entry.admits(sums)) <= EXCEPTIONS * len(sums))

    if holds(first):
        return entry
    groups = tuple(
        name for name, own in members.items() if is_complete(first[own]).any() and holds(first[own])
    )
    return entry._replace(groups=groups) if groups else None


def apparent_entry(first: np.ndarray, members: Members, evidence: Evidence = CLEAR) -> Entry | None:
    """Many persons stand at a sum, and next to none beyond it, though their answers could have led there."""
    for answers in first, *(first[own] for own in members.values()):
        if found := _apparent(answers, evidence):
            return _where_it_holds(found, first, members)
    return None


def _apparent(first: np.ndarray, evidence: Evidence) -> Entry | None:
    # By item and person, since NumPy is slow along a short last axis.
    if (complete := np.maximum(first[is_complete(first)].T, 0, order="C")).size == 0:
        return None
    sums, least, most = (part.sum(axis=0, dtype=int) for part in (complete, complete.min(1), complete.max(1)))
    counts, window = np.bincount(sums - least, minlength=most - least + 1), max(round(WINDOW * sums.std()), 1)
    low, high = _cliff(counts, window, evidence), _cliff(counts[::-1], window, evidence)
    if not (low or high):
        return None
    # An item to which nearly all give the same answer adds to every sum, and makes a cliff of its own.
    usual = np.quantile(complete, [CONSTANT, 1 - CONSTANT], axis=1, method="nearest").sum(axis=1)
    lowest = int(least + low) if low and least + low > usual[0] else None
    highest = int(most - high) if high and most - high < usual[1] else None
    return None if lowest is None and highest is None else Entry(lowest, highest)


def _cliff(counts: np.ndarray, window: int, evidence: Evidence) -> int | None:
    """The sum, counted from the lowest possible, below which far fewer lie than the counts above foretell."""
    below = [0, *counts.cumsum().tolist()]
    total, best, found = below[-1], evidence.p, None
    below += [total] * 2 * window
    for cut in range(evidence.room, len(counts)):
        if below[cut] > EXCEPTIONS * total:
            break
        if below[cut + 1] > below[cut]:
            width = min(window, cut)  # no wider than the room that there is below
            near, far = below[cut + width] - below[cut], below[cut + 2 * width] - below[cut + width]
            odds = FALL * min(near / max(far, 1), 1) ** 2
            is_abrupt = below[cut] <= evidence.share * odds * near
            if is_abrupt and (p := bdtr(below[cut], below[cut] + near, odds / (1 + odds))) < best:
                best, found = p, cut
    return found


def is_complete(first: np.ndarray) -> np.ndarray:
    """By person: whether they answered every item that anybody did."""
    if first.min(initial=0) >= 0:
        return np.ones(len(first), bool)
    asked = first.max(axis=0) >= 0
    return (first[:, asked] >= 0).all(axis=1) & asked.any()


def _sums(first: np.ndarray) -> np.ndarray:
    return np.maximum(first[is_complete(first)], 0).sum(axis=1, dtype=int)
