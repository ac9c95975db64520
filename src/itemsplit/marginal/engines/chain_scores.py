"""The locations of a block of persons on the standardised trait z, with the item parameters held fixed."""

from collections.abc import Iterator

import numpy as np

from itemsplit.marginal.engines.engine import Locations
from itemsplit.marginal.engines.grid import Grid
from itemsplit.marginal.kernels.layout import Layout
from itemsplit.marginal.kernels.persons import locate, posterior_moments

# Where the answers say little, Warm's weight can have a peak on either side. If any posterior SD of the block
# is above WIDE, the search is repeated from REACH posterior SDs below and above the mean.
WIDE, REACH = 0.55, 3
SAME_PEAK = 1e-6  # two heights this close are one peak, found twice


def locate_block(
    value: np.ndarray,
    layout: Layout,
    start: int,
    stop: int,
    grids: Iterator[tuple[Grid, np.ndarray]],
    method: str,
) -> Locations:
    """`grids` gives ever finer grids, each with its weights."""
    posterior = _posterior(value, layout, start, stop, grids)
    z = posterior.theta
    if method == "eap":
        z[layout.masks[layout.first_mask[:-1], start:stop] == 0] = np.nan  # at a wave without answers
        z[:, posterior.lost] = np.nan
        return posterior
    z[:, posterior.lost], posterior.se[:, posterior.lost] = 0.0, 1.0  # the search starts from the prior
    curvature = [_best_mode(value, layout, t, start, z[t], posterior.se[t], method) for t in range(len(z))]
    return Locations(z, np.maximum(curvature, 1e-12) ** -0.5, np.zeros(z.shape), np.zeros(stop - start, bool))


def _posterior(
    value: np.ndarray, layout: Layout, start: int, stop: int, grids: Iterator[tuple[Grid, np.ndarray]]
) -> Locations:
    """Each person's, on the first grid that gives their answers a probability."""

    def on(grid: Grid, weights: np.ndarray) -> Locations:
        return Locations(*posterior_moments(value, layout, start, stop, grid.z, grid.normal, weights))

    found = on(*next(grids))
    while found.lost.any() and (finer := next(grids, None)):
        lost = found.lost.copy()
        for old, new in zip(found, on(*finer), strict=True):
            old[..., lost] = new[..., lost]
    return found


def _best_mode(
    value: np.ndarray, layout: Layout, wave: int, start: int, z: np.ndarray, spread: np.ndarray, method: str
) -> np.ndarray:
    """Move z from the posterior mean to the maximum, and return the curvature there."""
    warm = method == "wle"
    others = [z - REACH * spread, z + REACH * spread] if warm and spread.max() > WIDE else []
    curvature, height = locate(value, layout, wave, start, z, warm)
    for other in others:
        other_curvature, other_height = locate(value, layout, wave, start, other, warm)
        better = other_height > height + SAME_PEAK
        z[better] = other[better]
        curvature[better] = other_curvature[better]
        height[better] = other_height[better]
    return curvature
