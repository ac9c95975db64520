"""Newton's method with BFGS updates, on a grid that adapts to where the search goes.

SciPy's optimisers neither start from a given information matrix within bounds nor let the grid change.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from itemsplit.marginal.design import Design
from itemsplit.marginal.grid import Grid
from itemsplit.marginal.kernels.steps import bfgs_update, hold, newton_step
from itemsplit.marginal.likelihood import Likelihood, Point

# The decrement g' H^-1 g is the squared distance to the maximum, in standard errors.
CONVERGED = 5e-7
NEAR = 1e-4  # from here on, the next step is taken on a finer grid, which checks the present one
GRID_ERROR = 2e-3  # a grid that is off by less leaves the finer one off by a tenth of it or less
STALE = 12  # steps after which the information is computed afresh
POOR = 0.9  # as it is after a step whose gain missed the forecast by this fraction
MAX_ITERATIONS = 300


@dataclass(slots=True)
class Maximum:
    point: Point
    converged: bool
    accurate: bool  # whether two grids agreed


def maximise(likelihood: Likelihood, x: np.ndarray, grid: Grid | None = None, exact: bool = False) -> Maximum:
    """Climb from x. An `exact` search steers by the full information, as ill-conditioned models need."""
    design = likelihood.design
    here = on_a_fine_enough_grid(likelihood, x, grid or likelihood.first_grid(x))
    inverse, age, verified, accurate = np.empty(0), STALE, False, True

    for iteration in range(MAX_ITERATIONS):
        if age >= STALE:
            information = likelihood.information(here, None if exact or iteration > 15 else 1)
            inverse, age = _steering_inverse(information, _moving(design, here)), 0
        step, decrement, blocking = newton_step(inverse, here.gradient, here.x, *design.box, design.angles)
        if blocking >= 0:
            hold(inverse, blocking)
        elif decrement < NEAR and not verified:
            here, verified, accurate = _verify(likelihood, here, step, decrement)
        elif decrement < CONVERGED:
            if age == 0 or not (_moving(design, here) & (inverse.diagonal() == 0)).any():
                return Maximum(here, True, accurate)
            age = STALE  # a parameter that was held at its bound now wants to leave it
        elif (there := _line_search(likelihood, here, step)) is None:
            if age == 0:
                return Maximum(here, decrement < 1e-2, verified and accurate)
            age = STALE
        elif there.grid is not here.grid:
            here, verified = there, False
        else:
            gain = (there.loglik - here.loglik) / (decrement / 2)
            bfgs_update(inverse, there.x - here.x, here.gradient - there.gradient)
            here, age = there, STALE if decrement > 1 and abs(gain - 1) > POOR else age + 1
    return Maximum(here, False, verified and accurate)


def _moving(design: Design, here: Point) -> np.ndarray:
    """The parameters that no bound keeps from following the gradient."""
    return np.where(here.gradient > 0, here.x < design.upper, here.x > design.lower)


def _steering_inverse(information: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """Far from the maximum the information can be indefinite. Marquardt's damping mends that."""
    information *= np.outer(moving, moving)
    diagonal = np.abs(information.diagonal()) + ~moving
    for damping in (1e-9, 1e-3, 0.01, 0.05, 0.2, 1.0, 4.0, 30.0, 1e3, 1e6):
        information.flat[:: len(moving) + 1] = diagonal * (1 + damping) + damping
        root, failed = dpotrf(information.T, lower=True)
        if not failed:
            break
    root = dtrtri(root, lower=True, overwrite_c=True)[0] * moving
    return root.T @ root


def on_a_fine_enough_grid(likelihood: Likelihood, x: np.ndarray, grid: Grid) -> Point:
    """On a blurred grid that is too coarse, a person's likelihood can come out negative."""
    max_nodes = likelihood.design.correlation.max_nodes
    point = likelihood.at(x, grid.at_most(max_nodes))
    while not math.isfinite(point.loglik) and point.grid.size < max_nodes:
        point = likelihood.at(x, point.grid.finer().at_most(max_nodes))
    return point


def _line_search(likelihood: Likelihood, here: Point, step: np.ndarray) -> Point | None:
    """A higher point along the step; or the same point on a finer grid, if the step needs one."""
    design, grid = likelihood.design, here.grid
    for _ in range(12):
        there = likelihood.at(design.within_bounds(here.x + step), grid)
        # Too coarse a grid can make a likelihood look far higher than it is, most of all near rho = 1.
        needed = likelihood.needed_grid(there.x, there.wave_information, there.slot_information)
        if grid.blurred and not math.isfinite(there.loglik):
            needed = grid.finer().finer()
        coarse = needed.spacing < 0.8 * grid.spacing and grid.size < design.correlation.max_nodes
        if coarse or needed.blurred > grid.blurred:
            again = on_a_fine_enough_grid(likelihood, here.x, grid.meeting(needed))
            return again if math.isfinite(again.loglik) else None
        if there.loglik >= here.loglik - 1e-13 * abs(here.loglik):
            return there
        step = step / 3
    return None


def _verify(
    likelihood: Likelihood, here: Point, step: np.ndarray, decrement: float
) -> tuple[Point, bool, bool]:
    """A last short step on a finer grid: the point, whether to stop refining, and whether it is accurate."""
    max_nodes = likelihood.design.correlation.max_nodes
    x, expected = likelihood.design.within_bounds(here.x + step), here.loglik + decrement / 2
    if here.grid.size < max_nodes:
        there = likelihood.at(x, here.grid.finer().at_most(max_nodes))
        if math.isfinite(there.loglik):
            return there, abs(there.loglik - expected) < GRID_ERROR, True
    # No finer grid fits in memory. A slightly coarser one overstates the error of this one.
    coarser = likelihood.at(x, here.grid.at_most(here.grid.size - 4))
    return here, True, abs(coarser.loglik - expected) < 5 * GRID_ERROR
