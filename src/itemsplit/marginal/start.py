"""Where the search for the maximum begins."""

import numpy as np

from itemsplit.marginal.design import Design, Key
from itemsplit.marginal.kernels.moments import start_items

Values = dict[Key, float]


def starting_values(design: Design, similar: Values | None = None) -> np.ndarray:
    """A similar model's estimates where there are any, and otherwise moment estimates."""
    x = _moment_estimates(design)
    if similar:
        x = design.within_bounds(np.array([*map(similar.get, design.index, x.tolist())]))
        x[design.angles] = off_the_bound(design, x)
    return x


def values_of(design: Design, x: np.ndarray) -> Values:
    """The estimates that are worth starting from: not those of an item that ran away."""
    values = dict(zip(design.index, x.tolist(), strict=True))
    wild = {key[1] for key, value in values.items() if key[0] in ("slope", "shift") and abs(value) > 6}
    kinds = ("slope", "intercept", "shift")
    return {key: value for key, value in values.items() if not (key[0] in kinds and key[1] in wild)}


def _moment_estimates(design: Design) -> np.ndarray:
    """These are usually within a few standard errors of the maximum."""
    sample = design.sample
    mean, variance = sample.item_moments
    centre, covariance, item_products, z = sample.classical
    spread = np.sqrt(np.maximum(covariance.diagonal(), 0.02 / variance.mean()))
    typical = float(spread.sum()) / design.waves

    # The logistic slope is steeper than the linear one, by the share of variance that the trait explains.
    # An item's own estimate is shrunk towards the typical one, as far as its noise warrants.
    own = item_products / typical
    evidence = z.sum(axis=0) ** 2 / design.waves
    trust = evidence / (evidence + (2.5 * own / typical) ** 2 + 1e-9) if design.model.has_slopes else 0
    linear = typical + trust * (own - typical)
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
    x = design.within_bounds(x)
    carry = np.concatenate([[0.0], correlation.diagonal(1)])
    start_items(x, design.layout, design.slot_table, np.minimum(np.maximum(slopes, -3.0), 3.0), mean, carry)
    return x


def off_the_bound(design: Design, x: np.ndarray) -> np.ndarray:
    """The angles of x, moved off rho = 1: the gradient in an angle vanishes there, maximum or not."""
    correlation, angles = design.correlation, x[design.angles]
    if correlation.least_eigenvalue(angles) > 0.005:
        return angles
    return correlation.angles(0.98 * correlation.matrix(angles) + 0.02 * np.eye(design.waves))
