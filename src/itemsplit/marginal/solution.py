"""A design's maximum likelihood estimates, with their covariance."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri

from itemsplit.marginal.design import Design
from itemsplit.marginal.likelihood import Likelihood, Point
from itemsplit.marginal.maximise import maximise
from itemsplit.marginal.start import off_the_bound, starting_values

STEEP = 4.0  # a slope above this is looked into
SINGULAR = 1e-4  # a correlation matrix with an eigenvalue below this is at its bound


@dataclass
class Solution:
    design: Design
    point: Point
    converged: bool
    accurate: bool
    covariance: np.ndarray | None  # the inverse information; zero for fixed parameters and those at a bound

    @property
    def x(self) -> np.ndarray:
        return self.point.x

    def standard_error(self, p: int) -> float:
        return 0.0 if self.covariance is None else math.sqrt(abs(self.covariance.item(p, p)))

    @cached_property
    def runaways(self) -> list[int]:
        """The parameters at the edge of their box, and large ones that the data do not hold in place."""
        if self.covariance is None:  # the solution was plain
            return []
        design, size, se = self.design, np.abs(self.x), np.sqrt(np.abs(self.covariance.diagonal()))
        loose = design.free & ~interior(design, self.x)
        loose[design.sds] &= size[design.sds] > 1
        wild = np.flatnonzero((size > 2.5 * STEEP) | ((size > STEEP) & (se > size / 4)) | (se > 10)).tolist()
        keys = list(design.index)
        loose[[p for p in wild if keys[p][0] in ("slope", "shift") and p not in design.penalised]] = True
        return np.flatnonzero(loose).tolist()


def solve(design: Design, se: bool) -> Solution:
    """Maximise. The covariance is computed if `se` asks for it, or if the diagnosis may need it."""
    likelihood = Likelihood(design)
    maximum = maximise(likelihood, starting_values(design))
    if not se and maximum.converged and _is_plain(design, maximum.point.x):
        return Solution(design, maximum.point, True, maximum.accurate, None)

    # BFGS can stop early on a long flat ridge, or on a saddle. The information shows both.
    for last_try in (False, True):
        point = maximum.point
        covariance, definite = invert(likelihood.information(point), interior(design, point.x))
        if last_try or (definite and point.gradient @ covariance @ point.gradient < 1e-5):
            break
        x = point.x.copy()
        x[design.angles] = off_the_bound(design, x)
        again = maximise(likelihood, x, point.grid, exact=True)
        if again.point.loglik > point.loglik - 1e-3:
            maximum = again
    return Solution(design, point, maximum.converged, maximum.accurate, covariance)


def interior(design: Design, x: np.ndarray) -> np.ndarray:
    return (design.lower < x) & (x < design.upper)


def at_bound(design: Design, x: np.ndarray) -> bool:
    """Whether the correlation matrix is singular."""
    return design.correlation.least_eigenvalue(x[design.angles]) < SINGULAR


def _is_plain(design: Design, x: np.ndarray) -> bool:
    """Whether the data are many and the estimates tame enough to trust the maximum without its curvature."""
    first_slot = design.layout.first_slot.tolist()
    return (
        min(map(int.__sub__, first_slot[1:], first_slot)) >= 8
        and design.n_responses >= 8 * 100 * design.waves
        and np.abs(x[design.slopes] - STEEP / 2).max(initial=0) < STEEP / 2
        and x[design.sds].min() > 0.4
        and np.array_equal(interior(design, x), design.free)
        and not at_bound(design, x)
    )


def invert(information: np.ndarray, moving: np.ndarray) -> tuple[np.ndarray, bool]:
    """The inverse over the moving parameters, and whether it is definite.

    A flat direction gets a vast variance.
    """
    scale = moving / np.sqrt(np.abs(information.diagonal()) + 1e-6)
    scaled = information * scale * scale[:, None]
    scaled.flat[:: len(scaled) + 1] += ~moving + 1e-10
    root, failed = dpotrf(scaled, lower=True)
    if failed:
        values, vectors = np.linalg.eigh(scaled)
        inverse = (vectors / np.maximum(np.abs(values), 1e-10)) @ vectors.T
    else:
        inverse = dpotri(root, lower=True)[0]
        inverse += np.tril(inverse, -1).T
    return inverse * scale * scale[:, None], not failed
