"""Weighted points that stand for a standard normal vector: directions, on a few spheres around 0.

The radii are those of a Gauss rule, since an error in the radius would be alike for all persons and add up.
The directions are evenly spread, and turned at random, so that their errors cancel over the persons. That is
a spherical-radial rule, after Genz and Monahan (1999). The points are the same in every run.
"""

from functools import cache

import numpy as np
from scipy.special import roots_genlaguerre

from itemsplit.marginal.engines.nodes import in_whole_lanes

SETS = 128  # persons get different ones
# By level of refinement: the spheres, and the pairs of opposite points on each, per dimension.
LEVELS = (2, 1), (3, 2), (4, 3), (5, 5), (6, 8), (7, 14), (8, 24), (9, 40)
MOST_SPHERES = 96  # on a line, which has one pair of directions and gets more radii instead
SPREADINGS = 60  # steps in which the directions move apart


def n_points(dimensions: int, level: int) -> int:
    spheres, pairs = _shape(dimensions, level)
    return 2 * spheres * pairs


def _shape(dimensions: int, level: int) -> tuple[int, int]:
    spheres, pairs = LEVELS[level]
    return (spheres, pairs * dimensions) if dimensions > 1 else (min(spheres * pairs, MOST_SPHERES), 1)


@cache
def point_sets(dimensions: int, level: int) -> tuple[np.ndarray, np.ndarray]:
    """The points by set, dimension and number; and their log weights. Three moments are exact."""
    random, (spheres, pairs) = np.random.default_rng(0), _shape(dimensions, level)
    half_squares, weights = roots_genlaguerre(spheres, dimensions / 2 - 1)
    directions = _spread(random.normal(size=(dimensions, pairs)), degree=2 * spheres - 2)
    turns = _orthonormal(random.normal(size=(spheres, SETS, dimensions, dimensions)))
    e = np.concatenate(np.sqrt(2 * half_squares)[:, None, None, None] * turns @ directions, axis=2)
    log_weight = np.log(weights / (2 * pairs * weights.sum())).repeat(pairs)
    return in_whole_lanes(np.concatenate([e, -e], axis=2), np.tile(log_weight, 2))


def _spread(directions: np.ndarray, degree: int) -> np.ndarray:
    """The less the sum of their cosines to this power, the better they average polynomials of that degree."""
    dimensions, pairs = directions.shape
    for _ in range(SPREADINGS):
        directions = directions / np.linalg.norm(directions, axis=0)
        push = directions @ (directions.T @ directions) ** (degree - 1)
        directions = _orthonormal(directions - push / (push * directions).sum(axis=0) / 3)
    return directions * np.sqrt(pairs / dimensions)


def _orthonormal(matrices: np.ndarray) -> np.ndarray:
    """The nearest with orthonormal rows."""
    left, _, right = np.linalg.svd(matrices, full_matrices=False)
    return left @ right


def set_of_each(answers: np.ndarray) -> np.ndarray:
    """By a hash of a person's answers, so that the order of the rows and of the items does not matter."""
    cells = np.zeros(answers.shape[:2], np.uint32)
    for t in range(answers.shape[2]):
        cells = (cells + (answers[:, :, t] + 2).astype(np.uint32)) * np.uint32(2654435761)
        cells ^= cells >> 15
    return (cells.sum(axis=1, dtype=np.uint32) >> 8) % SETS
