"""The trait's correlations over waves.

Correlations are stated through angles, rho = cos(angle). Any angles give a valid matrix, and a maximum at
rho = 1 is an ordinary stationary point.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import combinations

import numpy as np
lazy from scipy.optimize import least_squares

from itemsplit.model.ties import components

SINGULAR = 1e-4  # a correlation matrix with an eigenvalue below this is at its bound
JITTER = 1e-6  # the least eigenvalue of a matrix whose root is taken numerically

Pair = tuple[int, int]


class Correlation(ABC):
    def __init__(self, waves: int, pairs: list[Pair], others: int = 0) -> None:
        """Each of the `pairs` of waves has an angle, and some `others` follow those."""
        self.waves, self.pairs, self.size = waves, pairs, len(pairs) + others

    @abstractmethod
    def matrix(self, angles: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def angles(self, matrix: np.ndarray) -> np.ndarray: ...

    def root(self, angles: np.ndarray) -> np.ndarray:
        """Its lower triangular factor. NumPy's takes neither a singular matrix nor a complex step."""
        rest = (1 - JITTER) * self.matrix(angles) + JITTER * np.eye(self.waves)
        root = np.zeros_like(rest)
        for t in range(self.waves):
            root[t:, t] = rest[t:, t] / np.sqrt(rest[t, t])
            rest = rest - np.outer(root[:, t], root[:, t])
        return root

    def least_eigenvalue(self, angles: np.ndarray) -> float:
        return float(np.linalg.eigvalsh(self.matrix(angles))[0])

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
        """d matrix[s, t] / d angles[k] at [k, s, t]."""
        return self._derivatives(self.matrix, angles)

    def root_jacobian(self, angles: np.ndarray) -> np.ndarray:
        return self._derivatives(self.root, angles)

    def _derivatives(self, function: Callable[[np.ndarray], np.ndarray], angles: np.ndarray) -> np.ndarray:
        """By a complex step, which has no rounding error."""
        steps = angles + 1e-20j * np.eye(self.size)
        return np.array([function(step).imag * 1e20 for step in steps]).reshape(-1, self.waves, self.waves)


class MarkovCorrelation(Correlation):
    """Each wave depends on the one before. One or two waves need no more."""

    def __init__(self, waves: int) -> None:
        super().__init__(waves, [(t, t + 1) for t in range(waves - 1)])

    def matrix(self, angles: np.ndarray) -> np.ndarray:
        matrix = np.eye(self.waves, dtype=angles.dtype)
        for t, rho in enumerate(np.cos(angles), start=1):
            matrix[t, :t] = matrix[:t, t] = rho * matrix[t - 1, :t]
        return matrix

    def root(self, angles: np.ndarray) -> np.ndarray:
        root = np.eye(self.waves, dtype=angles.dtype)
        for t, (cosine, sine) in enumerate(zip(np.cos(angles), np.sin(angles), strict=True), start=1):
            root[t, :t], root[t, t] = cosine * root[t - 1, :t], sine
        return root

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
        return (root := self.root(angles)) @ root.T

    def root(self, angles: np.ndarray) -> np.ndarray:
        root = np.eye(self.waves, dtype=angles.dtype)
        for (s, t), cosine, sine in zip(self.pairs, np.cos(angles), np.sin(angles), strict=True):
            root[t, s], root[t, t] = root[t, t] * cosine, root[t, t] * sine
        return root

    def angles(self, matrix: np.ndarray) -> np.ndarray:
        root = np.linalg.cholesky(matrix)
        return np.array([math.atan2(math.hypot(*root[t, s + 1 :]), root[t, s]) for s, t in self.pairs])

    def unknown(self, apart: list[Pair]) -> list[Pair]:
        return apart

    def unseen_angles(self, apart: list[Pair]) -> list[int]:
        return list(range(self.size)) if len(apart) == self.size else []

    def n_identified(self, apart: list[Pair]) -> int:
        return self.size - len(apart)


class _Patterned(Correlation):
    """A few angles give every correlation, so any waves that were seen together speak for the others."""

    def angles(self, matrix: np.ndarray) -> np.ndarray:
        """Those of the nearest such matrix, kept off the ends of their range, where the gradient vanishes."""
        start = np.full(self.size, math.pi / 4)
        return least_squares(
            lambda angles: [*(self.matrix(angles) - matrix).flat, *(angles - start) / 20], start
        ).x

    def unknown(self, apart: list[Pair]) -> list[Pair]:
        return apart if self.unseen_angles(apart) else []

    def unseen_angles(self, apart: list[Pair]) -> list[int]:
        return [] if self.n_identified(apart) else list(range(self.size))

    def n_identified(self, apart: list[Pair]) -> int:
        return min(self.size, math.comb(self.waves, 2) - len(apart))


class LevelCorrelation(_Patterned):
    """A level that a person keeps, with the same share of the variance at every wave, and a Markov part."""

    def __init__(self, waves: int) -> None:
        self.chain = MarkovCorrelation(waves)
        super().__init__(waves, self.chain.pairs, others=1)

    def matrix(self, angles: np.ndarray) -> np.ndarray:
        return np.cos(angles[-1]) ** 2 + np.sin(angles[-1]) ** 2 * self.chain.matrix(angles[:-1])


class GrowthCorrelation(_Patterned):
    """That of a level, a slope over equally spaced waves, and noise of the same variance at every wave."""

    def __init__(self, waves: int) -> None:
        super().__init__(waves, [], others=3)

    def matrix(self, angles: np.ndarray) -> np.ndarray:
        (signal, level, shared), (noise, slope, own) = np.cos(angles), np.sin(angles)
        time = np.linspace(-1, 1, self.waves)
        curve = signal * np.array([level + slope * shared * time, slope * own * time])
        covariance = curve.T @ curve + noise**2 * np.eye(self.waves)
        sds = np.sqrt(covariance.diagonal())
        return covariance / np.outer(sds, sds)


STRUCTURES: dict[str, Callable[[int], Correlation]] = {
    "free": FreeCorrelation,
    "markov": MarkovCorrelation,
    "level": LevelCorrelation,
    "growth": GrowthCorrelation,
}
