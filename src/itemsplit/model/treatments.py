"""How an item's later waves relate to its first."""

from enum import IntEnum
from typing import Any, NamedTuple

from itemsplit.model.parameters import FIRST, Place

SHIFT_PRIOR = 2.0  # the SD of a penalised shift, in logits


class Varies(IntEnum):
    """What a parameter varies with. Each is a special case of the next."""

    NEVER = 0
    BY_WAVE = 1
    BY_PREVIOUS = 2  # by wave and previous answer

    def owner(self, wave: int, previous: int) -> Place:
        """The version whose parameter serves at a later wave, after this answer."""
        if self is Varies.NEVER:
            return FIRST
        return Place(wave) if self is Varies.BY_WAVE else Place(wave, previous)


class Treatment(NamedTuple):
    slope: Varies = Varies.NEVER
    intercepts: Varies = Varies.NEVER
    shift: bool = False  # Andrich and Kreiner's d draws the answer towards the previous one
    paired: bool = False  # an answer counts only if the previous one is there
    penalised: bool = False  # a weak normal prior keeps the shift finite

    @property
    def splits(self) -> bool:
        return self.shift or self.intercepts is Varies.BY_PREVIOUS

    @property
    def drifts(self) -> bool:
        return self.intercepts is Varies.BY_WAVE and not self.shift

    def within(self, other: "Treatment") -> bool:
        """Whether this is a special case of the other."""
        shift_is_covered = not self.shift or other.splits
        return self.slope <= other.slope and self.intercepts <= other.intercepts and shift_is_covered


ANCHOR = Treatment()
DRIFT = Treatment(Varies.BY_WAVE, Varies.BY_WAVE)
SPLIT_FORMS = {
    "free": Treatment(Varies.BY_PREVIOUS, Varies.BY_PREVIOUS, paired=True),
    "shared_slope": Treatment(Varies.NEVER, Varies.BY_PREVIOUS, paired=True),
    "shifted": Treatment(Varies.NEVER, Varies.BY_WAVE, shift=True, paired=True),
    "penalised": Treatment(Varies.NEVER, Varies.BY_WAVE, shift=True, paired=True, penalised=True),
    "symmetric": Treatment(shift=True, paired=True),
}


def shift_sign(step: int, previous: Any) -> Any:
    """The shift rule: after the answer `previous`, the threshold of a step moves by -d times this.

    Thresholds up to the previous answer fall and the others rise, so that answer tends to return.
    `previous` is a score, or an array of them.
    """
    return 2 * (previous >= step) - 1
