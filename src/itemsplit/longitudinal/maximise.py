"""Newton's method with BFGS updates, on a grid that adapts to where the search goes.

SciPy's optimisers neither start from a given information matrix within bounds nor let the grid change.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from itemsplit.longitudinal.grid import Grid
from itemsplit.longitudinal.likelihood import Likelihood, Point

# The decrement g' H^-1 g is the squared distance to the maximum, in standard errors.
CONVERGED = 5e-7
NEAR = 1e-4  # from here on, the next step is taken on a finer grid, which checks the present one
GRID_ERROR = 2e-3  # a grid that is off by less leaves the finer one off by a tenth of it or less
MAX_ITERATIONS = 300


@dataclass(slots=True)
class Maximum:
    point: Point
    converged: bool
    accurate: bool  # whether two grids agreed
    iterations: int


class Curvature:
    """An inverse information over the parameters that may move: a Cholesky factor, then BFGS updates."""

    def __init__(self, information: np.ndarray, moving: np.ndarray) -> None:
        self.information, self.moving = information, moving
        self.updates: list[tuple[np.ndarray, np.ndarray, float]] = []
        matrix = information * moving * moving[:, None]
        diagonal = matrix.diagonal() + ~moving
        # Far from the maximum the information can be indefinite. Marquardt's damping mends that.
        for damping in (1e-9, 1e-3, 0.01, 0.05, 0.2, 1.0, 4.0, 30.0, 1e3, 1e6):
            matrix.flat[:: len(matrix) + 1] = np.abs(diagonal) * (1 + damping) + damping
            self.root, failed = dpotrf(matrix.T, lower=True)
            if not failed:
                break

    def solve(self, gradient: np.ndarray) -> np.ndarray:
        vector, shares = gradient * self.moving, []
        for step, change, curvature in reversed(self.updates):
            shares.append(step.dot(vector) / curvature)
            vector -= shares[-1] * change
        vector = dpotrs(self.root, vector, lower=True)[0]
        for (step, change, curvature), share in zip(self.updates, reversed(shares), strict=True):
            vector += (share - change.dot(vector) / curvature) * step
        return vector

    def update(self, step: np.ndarray, change: np.ndarray) -> None:
        if (curvature := step.dot(change)) > 0:
            self.updates.append((step, change * self.moving, curvature))


def maximise(likelihood: Likelihood, x: np.ndarray, grid: Grid | None = None, exact: bool = False) -> Maximum:
    """Climb from x. An `exact` search steers by the full information, as ill-conditioned models need."""
    design = likelihood.design
    max_nodes = design.correlation.max_nodes
    here = likelihood.at(x, (grid or likelihood.first_grid(x)).at_most(max_nodes))
    while not math.isfinite(here.loglik) and here.grid.size < max_nodes:
        here = likelihood.at(x, here.grid.finer().at_most(max_nodes))
    curvature, age, verified, accurate = None, 0, False, True

    for iteration in range(MAX_ITERATIONS):
        moving = np.where(here.gradient > 0, here.x < design.upper, here.x > design.lower)
        if curvature is None or age > 8 or (curvature.moving > moving).any():
            degree = None if exact or iteration > 10 else 1
            curvature, age = Curvature(likelihood.information(here, degree), moving), 0
        step = curvature.solve(here.gradient)
        room = np.where(step > 0, design.upper - here.x, here.x - design.lower)
        while (blocked := (room == 0) & (step != 0)).any():  # at a bound, and led outward by the others
            curvature = Curvature(curvature.information, curvature.moving & ~blocked)
            step = curvature.solve(here.gradient)
        decrement = float(step.dot(here.gradient))
        if decrement < CONVERGED and verified:
            return Maximum(here, True, accurate, iteration)

        if decrement < NEAR and not verified:
            here, verified, accurate = _verify(likelihood, here, step, decrement)
            continue

        there = _line_search(likelihood, here, step, room)
        if there is None:
            if age == 0:
                return Maximum(here, decrement < 1e-2, verified and accurate, iteration)
            curvature = None
        elif there.grid is not here.grid:
            here, verified = there, False
        else:
            gain = (there.loglik - here.loglik) / (decrement / 2)
            curvature.update(there.x - here.x, here.gradient - there.gradient)
            here, age = there, age + 1
            if decrement > 1 and not 0.7 < gain < 1.3:  # the quadratic was a poor guide
                curvature = None
    return Maximum(here, False, verified and accurate, MAX_ITERATIONS)


def _line_search(likelihood: Likelihood, here: Point, step: np.ndarray, room: np.ndarray) -> Point | None:
    """A higher point along the step; or the same point on a finer grid, if the step needs one."""
    design = likelihood.design
    # A step goes as far as the first bound, and not so far that the quadratic means nothing.
    reach = 0.7 * (1 + np.abs(here.x))
    reach[design.angles] = 0.35
    length = 1 / max(float((np.abs(step) / np.minimum(reach, room + 1e-9)).max()), 1.0)
    for _ in range(12):
        x = np.minimum(np.maximum(here.x + length * step, design.lower), design.upper)
        there = likelihood.at(x, here.grid)
        # Too coarse a grid can make a likelihood look far higher than it is, most of all near rho = 1.
        needed = likelihood.needed_grid(x, there.wave_information, there.slot_information)
        if here.grid.blurred and not math.isfinite(there.loglik):
            needed = here.grid.finer().finer()
        coarse = needed.spacing < 0.8 * here.grid.spacing and here.grid.size < design.correlation.max_nodes
        if coarse or (needed.blurred and not here.grid.blurred):
            grid = Grid(
                min(needed.spacing, here.grid.spacing),
                max(needed.reach, here.grid.reach),
                needed.blurred or here.grid.blurred,
            ).at_most(design.correlation.max_nodes)
            while not math.isfinite((again := likelihood.at(here.x, grid)).loglik):
                if grid.size >= design.correlation.max_nodes:
                    return None
                grid = grid.finer().at_most(design.correlation.max_nodes)
            return again
        if there.loglik >= here.loglik - 1e-13 * abs(here.loglik):
            return there
        length /= 3
    return None


def _verify(
    likelihood: Likelihood, here: Point, step: np.ndarray, decrement: float
) -> tuple[Point, bool, bool]:
    """A last short step on a finer grid: the point, whether to stop refining, and whether it is accurate."""
    design = likelihood.design
    x = np.minimum(np.maximum(here.x + step, design.lower), design.upper)
    expected = here.loglik + decrement / 2
    if here.grid.size < design.correlation.max_nodes:
        there = likelihood.at(x, here.grid.finer().at_most(design.correlation.max_nodes))
        if math.isfinite(there.loglik):
            return there, abs(there.loglik - expected) < GRID_ERROR, True
    # No finer grid fits in memory. A slightly coarser one overstates the error of this one.
    coarser = likelihood.at(x, here.grid.at_most(here.grid.size - 4))
    return here, True, abs(coarser.loglik - expected) < 5 * GRID_ERROR
