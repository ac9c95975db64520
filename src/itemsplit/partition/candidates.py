"""The ways to divide a covariate's levels in two."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Cuts:
    """Candidates that send the levels up to a boundary left."""

    last_left: np.ndarray  # ascending
    n_levels: int

    def __len__(self) -> int:
        return len(self.last_left)

    def left(self, candidate: int) -> np.ndarray:
        return np.arange(self.n_levels) <= self.last_left[candidate]

    def take(self, chosen: np.ndarray) -> Self:
        return type(self)(self.last_left[chosen], self.n_levels)

    def n_left(self, sizes: np.ndarray) -> np.ndarray:
        """The persons that each candidate sends left, given those of each level."""
        return np.cumsum(sizes)[self.last_left]


@dataclass(frozen=True, eq=False)
class Subsets:
    """Candidates that send any set of levels left."""

    members: np.ndarray  # (candidates, levels)

    def __len__(self) -> int:
        return len(self.members)

    def left(self, candidate: int) -> np.ndarray:
        return self.members[candidate].copy()

    def take(self, chosen: np.ndarray) -> Self:
        return type(self)(self.members[chosen])

    def n_left(self, sizes: np.ndarray) -> np.ndarray:
        return self.members @ sizes


Candidates = Cuts | Subsets


def all_cuts(n_levels: int) -> Cuts:
    return Cuts(np.arange(n_levels), n_levels)


def all_subsets(n_levels: int) -> Subsets:
    """Candidate k sends left the levels whose bits are set in k. The last level always goes right."""
    in_bytes = np.arange(2 ** (n_levels - 1), dtype="<u4").view(np.uint8).reshape(-1, 4)
    return Subsets(np.unpackbits(in_bytes, axis=1, count=n_levels, bitorder="little").view(bool))
