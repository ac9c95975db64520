"""What a number is the value of. A record prints as the name that users see, and no name is parsed back."""

from enum import StrEnum
from typing import NamedTuple

from itemsplit.model.names import correlation_name


class Kind(StrEnum):
    # The entries of the parameter vector x.
    CONSTANT = "constant"
    MEAN = "mean"
    SD = "sd"
    ANGLE = "angle"  # whose cosine is a correlation, or a partial one
    COEFFICIENT = "coefficient"  # of a standardised covariate, in the mean at a wave
    SLOPE = "slope"
    INTERCEPT = "intercept"
    SHIFT = "shift"  # this and the next four are in logits
    DRIFT = "drift"  # how far all of an item's thresholds have risen at a wave
    GROUP_DRIFT = "group_drift"  # and how much further they have in one group
    STABLE = "stable_variance"  # of a person-by-item effect that is the same at every wave
    STRENGTH = "strength"  # this and the next are the joint model's: see `joint.py`
    SHARE = "stable_share"
    # Functions of those, which are only reported.
    CORRELATION = "correlation"
    CHANGE = "change"  # from the first wave
    DIFFERENCE = "difference"  # in change, from the reference group
    ADJUSTED = "adjusted_difference"  # the same, if the groups' first means differ by chance alone
    ENTRANT_MEAN = "entrant_mu"  # this and the next are of the persons who passed an entry cut-off
    ENTRANT_CHANGE = "entrant_change"
    LEVEL = "level"  # a covariate's effect at the first wave
    LOCATION = "location"  # of a person


_SYMBOLS = {Kind.MEAN: "mu", Kind.SD: "sigma", Kind.LOCATION: "theta"}


class Place(NamedTuple):
    """Where an item version applies. Both are None for the first wave's, and for all that is tied to it."""

    wave: int | None = None
    previous: int | None = None

    @property
    def is_later(self) -> bool:
        return self.wave is not None

    def name(self, item: str) -> str:
        """item05, item05_t2 or item05_t2_prev1."""
        wave = "" if self.wave is None else f"_t{self.wave + 1}"
        return item + wave + ("" if self.previous is None else f"_prev{self.previous}")


FIRST = Place()


class Parameter(NamedTuple):
    """Waves count from 0 here, and from 1 in names. What does not apply is None."""

    kind: Kind
    item: str | None = None
    wave: int | None = None
    previous: int | None = None  # the answer that the item version follows
    category: int | None = None
    group: str | None = None
    earlier: int | None = None  # the other wave of a correlation or an angle
    covariate: str | None = None

    def __str__(self) -> str:
        """mu2, rho12 or item05_t2_prev1_intercept1. Its group or covariate is no part of its name."""
        category = "" if self.category is None else self.category
        if self.item is not None:
            return f"{Place(self.wave, self.previous).name(self.item)}_{self.kind}{category}"
        if self.wave is None:
            return f"{self.kind}{category}"
        if self.earlier is not None:
            rho = correlation_name(self.earlier, self.wave)
            return rho if self.kind is Kind.CORRELATION else f"{rho}_{self.kind}"
        return f"{_SYMBOLS.get(self.kind, self.kind)}{self.wave + 1}"


# x starts with the numbers 0 and 1, to which a model points for what it does not estimate.
# The kernels have these two positions compiled in.
ZERO, ONE = 0, 1
CONSTANTS = Parameter(Kind.CONSTANT, category=0), Parameter(Kind.CONSTANT, category=1)
