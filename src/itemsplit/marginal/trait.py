"""The trait's correlations over waves, and its weights on a grid.

Correlations are stated through angles, rho = cos(angle). Any angles give a valid matrix, and a maximum at
rho = 1 is an ordinary stationary point.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import reduce
from itertools import combinations

import numpy as np

from itemsplit.marginal.grid import Grid, sharpening
from itemsplit.marginal.identification import components
from itemsplit.marginal.kernels.posterior import transitions

BLUR = 0.9  # the variance that a blurred grid adds to a difference of two waves, in squared spacings

Pair = tuple[int, int]
Pullback = Callable[[np.ndarray], np.ndarray]  # a gradient in the weights -> the gradient in the angles


class Correlation(ABC):
    max_nodes: int
    pooled_waves: int

    def __init__(self, waves: int, pairs: list[Pair]) -> None:
        self.waves, self.pairs, self.size = waves, pairs, len(pairs)  # each pair has an angle

    @abstractmethod
    def matrix(self, angles: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def angles(self, matrix: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def least_eigenvalue(self, angles: np.ndarray) -> float: ...

    @abstractmethod
    def weights(self, angles: np.ndarray, grid: Grid) -> tuple[np.ndarray, Pullback]: ...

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

    def jacobian(self, angles: np.ndarray) -> np.ndarray:
        """d matrix[s, t] / d angles[k] at [k, s, t], by a complex step, which has no rounding error."""
        steps = angles + 1e-20j * np.eye(self.size)
        return np.array([self.matrix(step).imag * 1e20 for step in steps]).reshape(-1, self.waves, self.waves)


class MarkovCorrelation(Correlation):
    """Each wave depends on the one before. One or two waves need no more."""

    max_nodes = 1024

    def __init__(self, waves: int) -> None:
        super().__init__(waves, [(t, t + 1) for t in range(waves - 1)])
        self.pooled_waves = max(waves - 1, 1)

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

    def weights(self, angles: np.ndarray, grid: Grid) -> tuple[np.ndarray, Pullback]:
        weights, derivative = transitions(angles, grid.z, BLUR * grid.spacing**2 * grid.blurred)
        if grid.blurred:
            weights, derivative = (part @ sharpening(grid.size, BLUR) for part in (weights, derivative))
        return weights, lambda gradient: np.einsum("tij,tij->t", gradient, derivative)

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
    """Any correlation matrix of three or four waves. The rows of its Cholesky factor lie on a sphere."""

    pooled_waves = 1

    def __init__(self, waves: int) -> None:
        super().__init__(waves, list(combinations(range(waves), 2)))
        self.max_nodes = {3: 160, 4: 64}[waves]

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

    def weights(self, angles: np.ndarray, grid: Grid) -> tuple[np.ndarray, Pullback]:
        blur = BLUR / 2 * grid.spacing**2 * grid.blurred
        precision = np.linalg.inv(self.matrix(angles) + blur * np.eye(self.waves))
        z = np.ix_(*[grid.z] * self.waves)

        # The exponent is built up wave by wave, so that only its last terms fill the whole tensor.
        height = np.linalg.slogdet(precision)[1] / 2 + self.waves * math.log(
            grid.spacing / math.sqrt(2 * math.pi)
        )
        density = reduce(
            lambda exponent, t: (
                exponent - z[t] * (sum(precision[s, t] * z[s] for s in range(t)) + precision[t, t] / 2 * z[t])
            ),
            range(self.waves),
            np.array(height),
        )
        np.exp(np.maximum(density, -300, out=density), out=density)

        def sharpen(tensor: np.ndarray) -> np.ndarray:
            for _ in range(self.waves if grid.blurred else 0):  # each product moves one axis to the end
                tensor = tensor.reshape(grid.size, -1).T @ sharpening(grid.size, BLUR / 2)
            return tensor.reshape(density.shape)

        def pullback(gradient: np.ndarray) -> np.ndarray:
            # moments[i, j, ...] is the sum of the persons' posterior means of z_1^i z_2^j ...
            moments, powers = sharpen(gradient) * density, np.vander(grid.z, 3, increasing=True)
            for _ in range(self.waves):
                moments = np.tensordot(moments, powers, axes=(0, 0))
            unit = np.eye(self.waves, dtype=int)
            second = moments[tuple(unit[:, :, None] + unit[:, None, :])]
            by_entry = (precision @ second @ precision - moments.flat[0] * precision) / 2
            return np.einsum("kst,st->k", self.jacobian(angles), by_entry)

        return sharpen(density).reshape(1, -1, grid.size**2), pullback

    def unknown(self, apart: list[Pair]) -> list[Pair]:
        return apart

    def unseen_angles(self, apart: list[Pair]) -> list[int]:
        return list(range(self.size)) if len(apart) == self.size else []

    def n_identified(self, apart: list[Pair]) -> int:
        return self.size - len(apart)
