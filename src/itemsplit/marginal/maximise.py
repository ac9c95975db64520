"""Newton's method with BFGS updates, under a rule of integration that adapts to where the search goes.

SciPy's optimisers neither start from a given information matrix within bounds nor let the rule change.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from itemsplit.marginal.box import Box
from itemsplit.marginal.kernels.steps import bfgs_update, hold, newton_step
from itemsplit.marginal.likelihood import Likelihood, Point, Precision, Rule

# The decrement g' H^-1 g is the squared distance to the maximum, in standard errors.
CONVERGED = 5e-7  # within 0.001 of them
NEAR = 1e-4  # within 0.01. From here on, the next step is taken under a finer rule, which checks this one
STUCK_NEAR = 1e-2  # within 0.1. A search that can gain nothing more counts as converged from here

# These decide how fast the search is, and not where it ends.
STALE = 12  # slow steps after which the information is computed afresh
FAST = 0.25  # a step is slow unless it leaves this share of the decrement
ONE_STEP = 10  # a step near the maximum divides the decrement by about this, and the check takes one
POOR = 0.9  # as it is after a step whose gain missed the forecast by this fraction
SLOW = 20  # iterations after which only the full information steers
DAMPINGS = (1e-9, 1e-3, 0.01, 0.05, 0.2, 1.0, 4.0, 30.0, 1e3, 1e6)
SHORTER, MAX_SHORTENINGS = 3, 12  # a step that loses is divided by the first, at most so often
FAR_WORSE = 5.0  # a step that loses so much is shortened, whatever rule it would need
ROUNDING = 1e-13  # of a log-likelihood, relative to its size
MAX_ITERATIONS = 300  # and one for each variance, since a step ends where one meets its bound of 0

Steering = Callable[[Point, np.ndarray], np.ndarray]  # an inverse information, of those that may move


class Solution(NamedTuple):
    """Where a search ended."""

    point: Point
    converged: bool
    accurate: bool  # whether the rule passed its check
    inverse: np.ndarray | None = None  # of the information, if `solve` computed it; 0 where x is at a bound


def steered_by(information: np.ndarray) -> Steering:
    return lambda _, moving: steering_inverse(information, moving)


def maximise(
    likelihood: Likelihood,
    box: Box,
    x: np.ndarray,
    rule: Rule = None,
    exact: bool = False,
    steering: Steering | None = None,
    checked: bool = False,
    converged: float = CONVERGED,
) -> Solution:
    """Climb from x. An `exact` search steers by the full information, as ill-conditioned models need.

    What is known of a place nearby may do the first `steering`. A rule that is `checked` already is not
    checked again. The search ends below the decrement `converged`.
    """
    here, last_decrement = likelihood.begin(x, rule), math.inf
    inverse, age, verified, accurate = np.empty(0), STALE, checked, True
    near = max(NEAR, ONE_STEP * converged) * likelihood.roughness
    if steering:
        inverse, age = steering(here, _moving(box, here)), 1

    for iteration in range(MAX_ITERATIONS + np.count_nonzero(box.free & (box.lower == 0))):
        if age >= STALE:
            precision = Precision.CAREFUL if iteration > SLOW else Precision.STEERING
            precision = Precision.FULL if exact else precision
            inverse, age = steering_inverse(likelihood.information(here, precision), _moving(box, here)), 0
        step, decrement, blocking = newton_step(inverse, here.gradient, here.x, *box)
        if blocking >= 0:
            hold(inverse, blocking)
        elif decrement < near and age and _wants_to_leave(box, here, inverse):
            age = STALE
        elif decrement < near and not verified:
            check = likelihood.check(box.nearest(here.x + step), here.rule, here.loglik + decrement / 2)
            here = check.point or here
            accurate = check.accurate or (check.within > 0 and _largest_move(inverse, here) < check.within)
            verified = check.settled or accurate
        elif decrement < converged * likelihood.roughness:
            return Solution(here, converged=True, accurate=accurate)
        elif (there := _line_search(likelihood, box, here, step)) is None:
            if age == 0:
                return Solution(here, converged=decrement < STUCK_NEAR, accurate=verified and accurate)
            age = STALE
        elif there.rule is not here.rule:
            here, verified = there, checked
        else:
            gain = (there.loglik - here.loglik) / (decrement / 2)
            bfgs_update(inverse, there.x - here.x, here.gradient - there.gradient)
            if decrement > 1 and abs(gain - 1) > POOR:
                age = STALE
            elif age == 0 or decrement > FAST * last_decrement:
                age += 1
            here, last_decrement = there, decrement
    return Solution(here, converged=False, accurate=verified and accurate)


def _largest_move(inverse: np.ndarray, here: Point) -> float:
    """Of any parameter in the next step, in its standard errors."""
    return float((np.abs(inverse @ here.gradient) / np.sqrt(np.abs(inverse.diagonal()) + 1e-300)).max())


def _wants_to_leave(box: Box, here: Point, inverse: np.ndarray) -> bool:
    """Whether the gradient draws a parameter from the bound at which it is held."""
    return bool(np.count_nonzero(_moving(box, here) & (inverse.diagonal() == 0)))


def _moving(box: Box, here: Point) -> np.ndarray:
    """The parameters that no bound keeps from following the gradient."""
    return np.where(here.gradient > 0, here.x < box.upper, here.x > box.lower)


def steering_inverse(information: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """Far from the maximum the information can be indefinite. Marquardt's damping mends that."""
    information = information * np.outer(moving, moving)
    diagonal = np.abs(information.diagonal()) + ~moving
    for damping in DAMPINGS:
        np.fill_diagonal(information, diagonal * (1 + damping) + damping)
        root, failed = dpotrf(information.T, lower=True)
        if not failed:
            break
    return inverse_from(root, moving)


def inverse_from(factor: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Of the matrix with this Cholesky factor, with its rows and columns scaled. LAPACK's own is slower."""
    root = dtrtri(factor, lower=True, overwrite_c=True)[0] * scale
    return root.T @ root


def _line_search(likelihood: Likelihood, box: Box, here: Point, step: np.ndarray) -> Point | None:
    """A higher point along the step; or the same point under a finer rule, if the step needs one."""
    for _ in range(MAX_SHORTENINGS):
        there = likelihood.at(box.nearest(here.x + step), here.rule)
        is_far_worse = -math.inf < there.loglik < here.loglik - FAR_WORSE
        if not is_far_worse and (finer := likelihood.finer_rule(there)) is not None:
            again = likelihood.begin(here.x, finer)
            return again if math.isfinite(again.loglik) else None
        if there.loglik >= here.loglik - ROUNDING * abs(here.loglik):
            return there
        step = step / SHORTER
    return None
