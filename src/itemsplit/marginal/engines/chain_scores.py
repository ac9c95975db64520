"""The locations of a block of persons on the standardised trait z, with the item parameters held fixed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from itemsplit.marginal.engines.engine import Locations
from itemsplit.marginal.engines.grid import Grid
from itemsplit.marginal.kernels.layout import Layout
from itemsplit.marginal.kernels.persons import locate, posterior_moments
from itemsplit.marginal.kernels.posterior import LOST

# Where the answers say little, Warm's weight can have a peak on either side. If any posterior SD of the block
# is above WIDE, the search is repeated from REACH posterior SDs below and above the mean.
WIDE, REACH = 0.55, 3
SAME_PEAK = 1e-6  # two heights this close are one peak, found twice

# The fit's grid was checked on the fit's persons. Near rho = 1, the filter of a blurred grid can fail for
# another whose waves all but contradict each other. Their likelihood is then a tiny part of the waves' peaks,
# and their posterior is taken on finer grids until two agree. The tests hold such persons to a plain twin.
DOUBTFUL = 1e-6
AGREEMENT = 1e-3  # in SDs of the trait


class _Posterior(NamedTuple):
    """By wave and person, but for the last."""

    mean: np.ndarray
    sd: np.ndarray
    correlation: np.ndarray
    likelihood: np.ndarray  # relative to the peaks of the waves' own

    @property
    def lost(self) -> np.ndarray:
        return ~(self.likelihood > LOST)


def locate_block(
    value: np.ndarray,
    layout: Layout,
    start: int,
    stop: int,
    grids: Iterator[tuple[Grid, np.ndarray]],
    method: str,
) -> Locations:
    """`grids` gives ever finer grids, each with its weights."""

    def posterior_on(grid: Grid, weights: np.ndarray) -> _Posterior:
        return _Posterior(*posterior_moments(value, layout, start, stop, grid.z, grid.normal, weights))

    grid, weights = next(grids)
    posterior = posterior_on(grid, weights)
    if method == "eap":
        doubtful = ~(posterior.likelihood > (DOUBTFUL if grid.blurred else LOST))
        while doubtful.any() and (finer := next(grids, None)):
            doubtful = _improve(posterior, posterior_on(*finer), doubtful)
        lost, unanswered = posterior.lost, layout.masks[layout.first_mask[:-1], start:stop] == 0
        posterior.mean[unanswered | lost] = np.nan
        return Locations(posterior.mean, posterior.sd, posterior.correlation, lost)

    # The search starts from the posterior, or without one from the prior.
    z, spread = np.where(posterior.lost, 0.0, posterior.mean), np.where(posterior.lost, 1.0, posterior.sd)
    curvature = [_best_mode(value, layout, t, start, z[t], spread[t], method) for t in range(len(z))]
    return Locations(z, np.maximum(curvature, 1e-12) ** -0.5, np.zeros(z.shape), np.zeros(stop - start, bool))


def _improve(posterior: _Posterior, finer: _Posterior, doubtful: np.ndarray) -> np.ndarray:
    """Take the finer grid's values for the doubtful persons on whom the two disagree, and return those."""
    gap = np.maximum(np.abs(finer.mean - posterior.mean), np.abs(finer.sd - posterior.sd)).max(axis=0)
    disputed = doubtful & (posterior.lost | finer.lost | ~(gap < AGREEMENT))
    for old, new in zip(posterior, finer, strict=True):
        old[..., disputed] = new[..., disputed]
    return disputed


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
