"""The weights W of the standardised trait on a grid, and their derivatives by the angles."""

import math
from collections.abc import Callable

import numpy as np

from itemsplit.marginal.engines.budget import Budget
from itemsplit.marginal.engines.grid import Grid, sharpening
from itemsplit.marginal.kernels.posterior import transitions
from itemsplit.model.correlations import Correlation
from itemsplit.model.traits import Trait

BLUR = 0.9  # the variance that a blurred grid adds to a difference of two waves, in squared spacings
# The most nodes a wave, which memory sets: a matrix for each step of a chain, or nodes^waves in a tensor.
CHAIN_NODES = 1024
TENSOR_NODES = {3: 160, 4: 64}
CHAIN_BUDGET, TENSOR_BUDGETS = Budget(64, 12), {3: Budget(32, 0.3), 4: Budget(20, 0.1)}
LEAST_EXPONENT = -300  # keeps products of weights clear of the slow subnormal numbers

Pullback = Callable[[np.ndarray], np.ndarray]  # a gradient in the weights -> the gradient in the angles


class ChainWeights:
    """A Markov trait: a matrix for each step from one wave to the next."""

    max_nodes, budget = CHAIN_NODES, CHAIN_BUDGET

    def __init__(self, waves: int) -> None:
        self.pooled_waves = max(waves - 1, 1)  # how many waves' likelihoods the filter meets as one product

    def at(self, angles: np.ndarray, grid: Grid) -> tuple[np.ndarray, Pullback]:
        weights, derivative = transitions(angles, grid.z, BLUR * grid.spacing**2 if grid.blurred else 0.0)
        if grid.blurred:
            weights, derivative = (part @ sharpening(grid.size, BLUR) for part in (weights, derivative))
        return weights, lambda gradient: np.einsum("tij,tij->t", gradient, derivative)


class TensorWeights:
    """Any correlations of three or four waves: one matrix, of the earlier waves against the last two."""

    pooled_waves = 1

    def __init__(self, correlation: Correlation) -> None:
        self.correlation, self.waves = correlation, correlation.waves
        self.max_nodes, self.budget = TENSOR_NODES[self.waves], TENSOR_BUDGETS[self.waves]

    def at(self, angles: np.ndarray, grid: Grid) -> tuple[np.ndarray, Pullback]:
        blur = BLUR / 2 * grid.spacing**2 if grid.blurred else 0.0
        precision = np.linalg.inv(self.correlation.matrix(angles) + blur * np.eye(self.waves))
        density = self._density(precision, grid)

        def pullback(gradient: np.ndarray) -> np.ndarray:
            # moments[i, j, ...] is the sum of the persons' posterior means of z_1^i z_2^j ...
            moments, powers = self._sharpened(gradient, grid) * density, np.vander(grid.z, 3, increasing=True)
            for _ in range(self.waves):
                moments = np.tensordot(moments, powers, axes=(0, 0))
            unit = np.eye(self.waves, dtype=int)
            second = moments[tuple(unit[:, :, None] + unit[:, None, :])]
            by_entry = (precision @ second @ precision - moments.flat[0] * precision) / 2
            return np.einsum("kst,st->k", self.correlation.jacobian(angles), by_entry)

        return self._sharpened(density, grid).reshape(1, -1, grid.size**2), pullback

    def _density(self, precision: np.ndarray, grid: Grid) -> np.ndarray:
        z = np.ix_(*[grid.z] * self.waves)
        log_cell = self.waves * math.log(grid.spacing / math.sqrt(2 * math.pi))
        exponent = np.array(np.linalg.slogdet(precision).logabsdet / 2 + log_cell)
        for t in range(self.waves):  # wave by wave, so that only the last terms fill the whole tensor
            earlier = sum(precision[s, t] * z[s] for s in range(t))
            exponent = exponent - z[t] * (earlier + precision[t, t] / 2 * z[t])
        np.maximum(exponent, LEAST_EXPONENT, out=exponent)
        return np.exp(exponent, out=exponent)

    def _sharpened(self, tensor: np.ndarray, grid: Grid) -> np.ndarray:
        if grid.blurred:
            for _ in range(self.waves):  # each product moves one axis to the end
                tensor = tensor.reshape(grid.size, -1).T @ sharpening(grid.size, BLUR / 2)
        return tensor.reshape([grid.size] * self.waves)


Weights = ChainWeights | TensorWeights


def weights_of(trait: Trait) -> Weights:
    return ChainWeights(trait.waves) if trait.markov else TensorWeights(trait.correlation)
