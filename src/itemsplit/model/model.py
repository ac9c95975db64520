"""The statement of a longitudinal model: what each item's parameters may vary with."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from itemsplit.data.names import Listed, as_list, choose
from itemsplit.data.responses import Responses, require_model
from itemsplit.errors import InputError, require_choice

MAX_FREE_WAVES = 4


class Varies(IntEnum):
    NEVER = 0
    BY_WAVE = 1
    BY_PREVIOUS = 2  # by wave and previous answer


class Treatment(NamedTuple):
    """How an item's later waves relate to its first."""

    slope: Varies = Varies.NEVER
    intercepts: Varies = Varies.NEVER
    shift: bool = False  # Andrich and Kreiner's d draws the answer towards the previous one
    paired: bool = False  # an answer counts only if the previous one is there
    penalised: bool = False  # a weak normal prior keeps the shift finite

    @property
    def splits(self) -> bool:
        return self.shift or self.intercepts == Varies.BY_PREVIOUS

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


@dataclass(frozen=True)
class Model:
    name: str  # rasch, 2pl, pcm or gpcm
    treatments: tuple[Treatment, ...]  # one per item
    markov: bool  # true of one or two waves, whatever was asked

    @property
    def has_slopes(self) -> bool:
        return self.name in ("2pl", "gpcm")

    def treating(self, changes: Mapping[int, Treatment]) -> "Model":
        """This model with other treatments for some items."""
        return replace(self, treatments=tuple(changes.get(i, old) for i, old in enumerate(self.treatments)))


def state_model(
    data: Responses,
    model: str,
    split: Listed = None,
    drift: Listed = None,
    paired: Listed = None,
    split_form: str = "free",
    trait: str | None = None,
) -> Model:
    """Check what a user asked for against the data."""
    require_model(data, model)
    require_choice("split form", split_form, SPLIT_FORMS)
    waves = len(data.waves)
    if trait is None:
        trait = "free" if waves <= MAX_FREE_WAVES else "markov"
    require_choice("trait", trait, ("free", "markov"))
    if trait == "free" and waves > MAX_FREE_WAVES:
        raise InputError(
            f"A free correlation matrix is limited to {MAX_FREE_WAVES} waves, and the data have {waves}. "
            "Use --trait markov, or choose waves with --waves."
        )

    split_items, drift_items = _indices(data, "split", split), _indices(data, "drift", drift)
    if both := sorted(split_items & drift_items):
        raise InputError(
            f"{data.items[both[0]]} is listed under both --split and --drift. "
            "List it under --split alone: its free versions allow for drift too."
        )
    treatments = [ANCHOR] * len(data.items)
    for i in drift_items:
        treatments[i] = DRIFT
    for i in split_items:
        treatments[i] = SPLIT_FORMS[split_form]
    for i in _indices(data, "paired", paired):
        treatments[i] = treatments[i]._replace(paired=True)
    return Model(model, tuple(treatments), markov=trait == "markov" or waves <= 2)


def _indices(data: Responses, option: str, names: Listed) -> set[int]:
    wanted = ["*" if name == "all" and name not in data.items else name for name in as_list(names)]
    return set(map(data.items.index, choose(wanted, data.items, f"--{option}", "item"))) if wanted else set()
