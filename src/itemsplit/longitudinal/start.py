"""Where the search for the maximum begins."""

import numpy as np

from itemsplit.longitudinal.design import Design
from itemsplit.longitudinal.kernels.moments import start_items


def starting_values(design: Design) -> np.ndarray:
    """Moment estimates, which are usually within a few standard errors of the maximum."""
    sample = design.sample
    mean, variance = sample.item_moments
    centre, covariance, item_products, _ = sample.classical
    spread = np.sqrt(np.maximum(covariance.diagonal(), 0.1))
    typical = float(spread.sum()) / design.waves

    # The logistic slope is steeper than the linear one, by the share of variance that the trait explains.
    linear = item_products / typical if design.model.has_slopes else np.full(mean.size, typical)
    slopes = linear / np.maximum(1 - linear**2 * variance, 0.25)
    unit = 1.0 if design.model.has_slopes else float(slopes @ variance / variance.sum()) * spread[0] / typical

    correlation = np.minimum(np.maximum(covariance / np.outer(spread, spread), -0.9), 0.9)
    correlation.flat[:: design.waves + 1] = 1.0
    while not design.model.markov and np.linalg.eigvalsh(correlation)[0] < 0.08:
        correlation = 0.95 * correlation + 0.05 * np.eye(design.waves)

    x = np.zeros(design.size)
    x[design.means[0][0] : design.sds[0]] = np.tile((centre - centre[0]) / spread[0] * unit, design.groups)
    x[design.sds] = spread / spread[0] * unit
    x[design.angles] = design.correlation.angles(correlation)
    x = np.minimum(np.maximum(x, design.lower), design.upper)
    carry = np.concatenate([[0.0], correlation.diagonal(1)])
    start_items(x, design.layout, design.slot_table, np.minimum(np.maximum(slopes, -3.0), 3.0), mean, carry)
    return x


def values_from(design: Design, other: Design, solution: np.ndarray) -> np.ndarray:
    """A similar model's solution, and moment estimates for the parameters that it lacks."""
    x = starting_values(design)
    shared = [(p, other.index[key]) for key, p in design.index.items() if key in other.index]
    mine, theirs = np.array(shared).T
    interior = (other.lower < solution) & (solution < other.upper)
    x[mine] = np.where(interior[theirs], solution[theirs], x[mine])
    x[design.angles] = off_the_bound(design, x)
    return np.clip(x, design.lower, design.upper)


def off_the_bound(design: Design, x: np.ndarray) -> np.ndarray:
    """The angles of x, moved off rho = 1: the gradient in an angle vanishes there, maximum or not."""
    correlation, angles = design.correlation, x[design.angles]
    if correlation.least_eigenvalue(angles) > 0.005:
        return angles
    return correlation.angles(0.98 * correlation.matrix(angles) + 0.02 * np.eye(design.waves))
