"""No rule resolves a slope that runs away. One is worth trying as far as persons and other items gain."""

import math
from typing import NamedTuple

import numpy as np

from itemsplit.marginal.box import VAST

SUSPECT = 6.0  # a slope, per SD of the trait. One such item may be sound, but not half a test of them


class Budget(NamedTuple):
    """Of an engine's nodes."""

    fewest: int
    per_person: float

    def nodes(self, steepness: np.ndarray, persons: int) -> float:
        """At most. `steepness` has each slot's slope, per SD of the trait."""
        if (tame := (steepness < SUSPECT).mean()) > 0.5 and steepness.max() < VAST:
            return math.inf
        return self.fewest + self.per_person * persons * tame**2
