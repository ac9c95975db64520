"""Weighted points that stand for a standard normal vector. They are the same in every run."""

from functools import cache

import numpy as np
from scipy.special import ndtri

SETS = 64  # persons get different ones, so that their errors cancel rather than add up
WIDER = 1.1  # than the normal: a posterior's tails are heavier than those of its normal approximation
POINTS_PER_WAVE = 16  # with fewer, no weights have the radius's fourth moment
MATCHES = 12  # rounds of matching that moment and the covariance in turn
_PRIMES = np.array([2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37])


@cache
def point_sets(dimensions: int, points: int) -> tuple[np.ndarray, np.ndarray]:
    """The points by set, dimension and number, and their weights. Their first three moments are exact."""
    pairs = points // 2
    lattice = np.outer(_generator(dimensions, pairs), np.arange(pairs)) / pairs
    shifts = np.outer(np.arange(1, SETS + 1), np.sqrt(_PRIMES[:dimensions]))
    uniform = 1 - np.abs(2 * ((lattice + shifts[:, :, None]) % 1) - 1)  # folded, since a lattice is periodic
    e = WIDER * ndtri(uniform.clip(1e-6, 1 - 1e-6))
    e = np.concatenate([e, -e], axis=2)
    weights = np.exp(-(e**2).sum(axis=1) * (1 - WIDER**-2) / 2)
    weights /= weights.sum(axis=1, keepdims=True)
    for _ in range(MATCHES):
        weights = _tilted(e, weights) if points >= POINTS_PER_WAVE * dimensions else weights
        values, vectors = np.linalg.eigh((e * weights[:, None]) @ e.transpose(0, 2, 1))
        e = vectors / np.sqrt(values[:, None]) @ vectors.transpose(0, 2, 1) @ e
    return e, weights


def _tilted(e: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A step towards weights under which the radius has the normal's second and fourth moments.

    Few points fall short in those in every set alike, and that error would add up over the persons.
    """
    dimensions, square = e.shape[1], (e**2).sum(axis=1)
    misses = np.stack([square / dimensions, square**2 / (dimensions * (dimensions + 2))], axis=1) - 1
    products = (misses * weights[:, None]) @ misses.transpose(0, 2, 1) + 1e-4 * np.eye(misses.shape[1])
    tilt = np.linalg.solve(products, misses @ weights[:, :, None])
    weights = weights * np.exp(-(tilt * misses).sum(axis=1).clip(-1, 1))
    return weights / weights.sum(axis=1, keepdims=True)


def _generator(dimensions: int, size: int) -> list[int]:
    """Of a rank-1 lattice, each component chosen for the least worst-case error (Sloan et al., 2002)."""
    candidates, k = np.arange(1, size // 2 + 1, 2), np.arange(size)
    fraction = np.outer(candidates, k) % size / size
    factors = 1 + 3 * (fraction**2 - fraction + 1 / 6)
    generator, product = [], np.ones(size)
    for _ in range(dimensions):
        best = int(np.round(factors @ product, 8).argmin())
        generator.append(int(candidates[best]))
        product = product * factors[best]
    return generator


def set_of_each(answers: np.ndarray) -> np.ndarray:
    """By a hash of a person's answers, so that the order of the rows and of the items does not matter."""
    cells = np.zeros(answers.shape[:2], np.uint32)
    for t in range(answers.shape[2]):
        cells = (cells + (answers[:, :, t] + 2).astype(np.uint32)) * np.uint32(2654435761)
        cells ^= cells >> 15
    return (cells.sum(axis=1, dtype=np.uint32) >> 8) % SETS
