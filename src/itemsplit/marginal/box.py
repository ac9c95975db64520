"""The bounds that the parameters stay within."""

from typing import NamedTuple

import numpy as np

from itemsplit.model.joint import MOST_SHARE
from itemsplit.model.parameters import Kind

# Past these a parameter has run away: the likelihood is all but flat there.
BOUNDS = {Kind.SLOPE: 15.0, Kind.INTERCEPT: 2000.0, Kind.SHIFT: 10.0, Kind.MEAN: 15.0, Kind.SD: 15.0}
BOUNDS |= {Kind.DRIFT: 20.0, Kind.GROUP_DRIFT: 20.0, Kind.COEFFICIENT: 15.0}
BOUNDS |= {Kind.STRENGTH: 20.0, Kind.STABLE: 8.0**2, Kind.SHARE: MOST_SHARE}
FROM_ZERO = (Kind.STABLE, Kind.SHARE)  # a value of 0 is an ordinary result
LEAST_SD = 0.02
VAST = 10.0  # a slope or a shift above this has run away, though it has not reached its bound


class Box(NamedTuple):
    """It has no width where a parameter is fixed."""

    lower: np.ndarray
    upper: np.ndarray
    angles: tuple[int, int]  # their start and stop. They have no bounds, but a long step comes full circle

    @property
    def free(self) -> np.ndarray:
        return self.lower < self.upper

    def interior(self, x: np.ndarray) -> np.ndarray:
        return (self.lower < x) & (x < self.upper)

    def nearest(self, x: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(x, self.lower), self.upper)

    def fixing(self, p: int, value: float) -> Box:
        is_fixed = np.arange(self.lower.size) == p
        return Box(np.where(is_fixed, value, self.lower), np.where(is_fixed, value, self.upper), self.angles)
