"""No rule resolves a slope that runs away. One is worth trying as far as persons and other items gain."""

import math
from typing import NamedTuple

import numpy as np

from itemsplit.marginal.box import VAST

TOO_FEW = 10  # persons. Their slopes look steep only on their way to run away


class Budget(NamedTuple):
    """Of an engine's nodes."""

    fewest: int
    per_person: float

    def nodes(self, sizes: np.ndarray, persons: int) -> float:
        """At most. `sizes` has the larger of each slot's slope and its wave's SD.

        Items that are only steep are sound, and get all the nodes that they need.
        """
        tame = np.count_nonzero(sizes <= VAST) / sizes.size
        if tame == 1 and persons > TOO_FEW:
            return math.inf
        return self.fewest + self.per_person * persons * tame**2
