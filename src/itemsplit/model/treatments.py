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
    stable: bool = False  # each person has an effect on the item that is the same at every wave
    joint: bool = False  # the shift and the stable effect follow from one strength
    offset: bool = False  # at each later wave the thresholds drift, all by the same amount
    by_group: int | None = None  # from this wave on, each group but the first has such an offset of its own

    @property
    def splits(self) -> bool:
        return self.shift or self.intercepts is Varies.BY_PREVIOUS

    @property
    def drifts(self) -> bool:
        return self.offset or (self.intercepts is Varies.BY_WAVE and not self.shift)

    @property
    def form(self) -> str:
        """Of an item that splits."""
        plain = self._replace(stable=False, offset=False, by_group=None)
        return "joint" if self.joint else next(form for form, how in SPLIT_FORMS.items() if how == plain)

    def within(self, other: Treatment) -> bool:
        """Whether this is a special case of the other."""
        return (
            self.slope <= other.slope
            and self.intercepts <= other.intercepts
            and (not self.shift or other.splits)
            and (not self.stable or other.stable)
            and (not self.offset or other.offset or other.intercepts > Varies.NEVER)
            and (self.by_group is None or (other.by_group is not None and other.by_group <= self.by_group))
        )


ANCHOR = Treatment()
DRIFT = Treatment(Varies.BY_WAVE, Varies.BY_WAVE)
JOINT = Treatment(shift=True, stable=True, joint=True)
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
