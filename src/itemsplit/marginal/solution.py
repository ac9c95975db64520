"""A design's maximum likelihood estimates, with the inverse of their information.

The constants here are conventions, not measurements. docs/methods.md states those that decide a status.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf

from itemsplit.marginal.box import VAST
from itemsplit.marginal.design import Design
from itemsplit.marginal.likelihood import Rule
from itemsplit.marginal.maximise import Solution, inverse_from, maximise
from itemsplit.marginal.start import Values, off_the_bound, starting_values
from itemsplit.model.correlations import SINGULAR
from itemsplit.model.parameters import Kind

# A slope or a shift has run away if it or its SE is above VAST, or if it is above STEEP and poorly known.
STEEP = 4.0  # at this slope, one SD of the trait multiplies the odds by 55
WELL_KNOWN = 4  # times its SE

AT_THE_TOP = 1e-5  # the decrement under the full information: within 0.003 SEs of the maximum
NO_WORSE = 1e-3  # a second search replaces the first unless it ends lower by more than this

# A fit without standard errors skips the information if it has at least these, and nothing is near a bound.
PLAIN_SLOTS = 8  # at each wave
PLAIN_ANSWERS = 800  # for each wave
PLAIN_SD = 0.4

FLAT = 1e-10  # the curvature that a flat direction is given, relative to its parameters' own
NO_CURVATURE = 1e-6  # keeps the scale of a parameter without information finite


def solve(design: Design, se: bool, similar: Values | None = None, rule: Rule = None) -> Solution:
    """Maximise. The inverse information is computed if `se` asks for it, or if the diagnosis may need it."""
    likelihood, box = design.likelihood, design.box
    solution = maximise(likelihood, box, starting_values(design, similar), rule)
    if not se and solution.converged and is_plain(design, solution.point.x):
        return solution
    return concluded(design, solution, likelihood.information(solution.point))


def concluded(design: Design, solution: Solution, information: np.ndarray) -> Solution:
    """BFGS can stop early on a long flat ridge, or on a saddle. The information shows both."""
    likelihood, box, point = design.likelihood, design.box, solution.point
    inverse, definite = invert(information, box.interior(point.x))
    if not (definite and point.gradient @ inverse @ point.gradient < AT_THE_TOP * likelihood.roughness):
        again = maximise(likelihood, box, off_the_bound(design.trait, point.x), point.rule, exact=True)
        if again.point.loglik > point.loglik - NO_WORSE * likelihood.roughness:
            solution, information = again, likelihood.information(again.point)
            inverse, _ = invert(information, box.interior(again.point.x))
    if design.causes:
        inverse, _ = invert(information, uncertain(design, solution.point.x))
    return solution._replace(inverse=inverse)


def uncertain(design: Design, x: np.ndarray) -> np.ndarray:
    """The parameters that SEs allow for. They would be too small without a stable share at its bound."""
    found = design.box.interior(x)
    if design.causes:
        found[design.causes.share] = True
    return found


def find_runaways(design: Design, solution: Solution) -> list[int]:
    """The parameters at the edge of their box, and large ones that the data do not hold in place."""
    if solution.inverse is None:  # the solution was plain
        return []
    x, sds = solution.point.x, design.trait.all_sds
    size, se = np.abs(x), np.sqrt(np.abs(solution.inverse.diagonal()))
    free = design.box.free
    loose = free & ~design.box.interior(x)
    loose[sds] &= size[sds] > 1  # an SD at its lower bound is a boundary, not a runaway
    if design.model.has_stable_effects:  # nor is a variance of 0, or any share
        loose[design.positions(Kind.STABLE)] &= size[design.positions(Kind.STABLE)] > 1
        loose[design.positions(Kind.SHARE)] = False
    wild = (size > VAST) | (se > VAST) | ((size > STEEP) & (se > size / WELL_KNOWN))
    for p in np.flatnonzero(wild & free).tolist():
        if design.structure.parameters[p].kind in (Kind.SLOPE, Kind.SHIFT) and p not in design.penalised:
            loose[p] = True
    return np.flatnonzero(loose).tolist()


def at_bound(design: Design, x: np.ndarray) -> bool:
    """Whether the correlation matrix is singular."""
    return design.trait.least_eigenvalue(x) < SINGULAR


def is_plain(design: Design, x: np.ndarray) -> bool:
    """Whether the data are many and the estimates tame enough to trust the maximum without its curvature."""
    slopes = x[design.slopes]
    return bool(
        np.diff(design.layout.first_slot).min() >= PLAIN_SLOTS
        and design.n_responses >= PLAIN_ANSWERS * design.trait.waves
        and ((slopes > 0) & (slopes < STEEP)).all()
        and x[design.trait.all_sds].min() > PLAIN_SD
        and np.array_equal(design.box.interior(x), design.box.free)
        and not at_bound(design, x)
        and design.trait.shared
    )


def invert(information: np.ndarray, moving: np.ndarray) -> tuple[np.ndarray, bool]:
    """The inverse over the moving parameters, and whether it is definite.

    A flat direction gets a vast variance.
    """
    scale = moving / np.sqrt(np.abs(information.diagonal()) + NO_CURVATURE)
    scaled = information * scale * scale[:, None]
    np.fill_diagonal(scaled, scaled.diagonal() + (~moving + FLAT))
    factor, failed = dpotrf(scaled.T, lower=True)
    if not failed:
        return inverse_from(factor, scale), True
    values, vectors = np.linalg.eigh(scaled)
    return (vectors / np.maximum(np.abs(values), FLAT)) @ vectors.T * scale * scale[:, None], False
