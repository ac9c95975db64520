"""The trait's correlations over waves.

Correlations are stated through angles, rho = cos(angle). Any angles give a valid matrix, and a maximum at
rho = 1 is an ordinary stationary point.
"""

import math
from abc import ABC, abstractmethod
from itertools import combinations

import numpy as np

from itemsplit.model.ties import components

SINGULAR = 1e-4  # a correlation matrix with an eigenvalue below this is at its bound

Pair = tuple[int, int]


class Correlation(ABC):
    def __init__(self, waves: int, pairs: list[Pair]) -> None:
        self.waves, self.pairs, self.size = waves, pairs, len(pairs)  # each pair has an angle

    @abstractmethod
    def matrix(self, angles: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def angles(self, matrix: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def least_eigenvalue(self, angles: np.ndarray) -> float: ...

    @abstractmethod
    def unknown(self, apart: list[Pair]) -> list[Pair]:
        """The correlations that are not identified when nobody was seen at both waves of these pairs."""

    @abstractmethod
    def unseen_angles(self, apart: list[Pair]) -> list[int]:
        """The angles that are then fixed. The likelihood does not depend on them."""

    @abstractmethod
    def n_identified(self, apart: list[Pair]) -> int: ...

    def redundant_angles(self, apart: list[Pair]) -> int:
        """How many of the others act only in combination. To fix one would restrict what is identified."""
        return self.size - len(self.unseen_angles(apart)) - self.n_identified(apart) if apart else 0

    def shrunk(self, angles: np.ndarray, share: float) -> np.ndarray:
        """The angles of the matrix whose correlations are smaller by this share."""
        return self.angles((1 - share) * self.matrix(angles) + share * np.eye(self.waves))

    def jacobian(self, angles: np.ndarray) -> np.ndarray:
        """d matrix[s, t] / d angles[k] at [k, s, t], by a complex step, which has no rounding error."""
        steps = angles + 1e-20j * np.eye(self.size)
        return np.array([self.matrix(step).imag * 1e20 for step in steps]).reshape(-1, self.waves, self.waves)


class MarkovCorrelation(Correlation):
    """Each wave depends on the one before. One or two waves need no more."""

    def __init__(self, waves: int) -> None:
        super().__init__(waves, [(t, t + 1) for t in range(waves - 1)])

    def matrix(self, angles: np.ndarray) -> np.ndarray:
        matrix = np.eye(self.waves, dtype=angles.dtype)
        for t, rho in enumerate(np.cos(angles), start=1):
            matrix[t, :t] = matrix[:t, t] = rho * matrix[t - 1, :t]
        return matrix

    def angles(self, matrix: np.ndarray) -> np.ndarray:
        return np.arccos(matrix.diagonal(1))

    def least_eigenvalue(self, angles: np.ndarray) -> float:
        """Of any two neighbouring waves, which is what the grid must resolve."""
        return 1 - max([abs(math.cos(angle)) for angle in angles.tolist()], default=0.0)

    def unknown(self, apart: list[Pair]) -> list[Pair]:
        linked = self._linked(apart) if apart else []
        return [(s, t) for s, t in apart if linked[s] != linked[t]]

    def unseen_angles(self, apart: list[Pair]) -> list[int]:
        seen = self._seen(apart)
        return [step for step in range(self.size) if not any(s <= step < t for s, t in seen)]

    def n_identified(self, apart: list[Pair]) -> int:
        return self.waves - len(set(self._linked(apart)))

    def _seen(self, apart: list[Pair]) -> list[Pair]:
        return [pair for pair in combinations(range(self.waves), 2) if pair not in apart]

    def _linked(self, apart: list[Pair]) -> list[int]:
        """Persons seen at s and t give the product of the steps between them, and products combine."""
        return components(self.waves, [(wave, pair) for pair in self._seen(apart) for wave in pair])


class FreeCorrelation(Correlation):
    """Any correlation matrix. The rows of its Cholesky factor lie on a sphere."""

    def __init__(self, waves: int) -> None:
        super().__init__(waves, list(combinations(range(waves), 2)))

    def matrix(self, angles: np.ndarray) -> np.ndarray:
        root = np.eye(self.waves, dtype=angles.dtype)
        for (s, t), cosine, sine in zip(self.pairs, np.cos(angles), np.sin(angles), strict=True):
            root[t, s], root[t, t] = root[t, t] * cosine, root[t, t] * sine
        return root @ root.T

    def angles(self, matrix: np.ndarray) -> np.ndarray:
        root = np.linalg.cholesky(matrix)
        return np.array([math.atan2(math.hypot(*root[t, s + 1 :]), root[t, s]) for s, t in self.pairs])

    def least_eigenvalue(self, angles: np.ndarray) -> float:
        return float(np.linalg.eigvalsh(self.matrix(angles))[0])

    def unknown(self, apart: list[Pair]) -> list[Pair]:
        return apart

    def unseen_angles(self, apart: list[Pair]) -> list[int]:
        return list(range(self.size)) if len(apart) == self.size else []

    def n_identified(self, apart: list[Pair]) -> int:
        return self.size - len(apart)
