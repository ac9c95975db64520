"""Where the search for the maximum begins.

The constants keep a start away from where the likelihood is flat. None is derived, and they decide the number
of steps rather than the end: the search stops by its own rule.
"""

import numpy as np

from itemsplit.marginal.design import Design
from itemsplit.marginal.kernels.moments import start_items
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.model.traits import Trait

WILD = 6.0  # a slope or shift of a similar model above this has probably run away
LEAST_RELIABLE = 0.02  # the least share of an item's variance that the trait is taken to explain
LEAST_RESIDUAL = 0.25  # and the least that it is taken to leave
SHRINKAGE = 2.5  # one over the relative SD that is assumed of the items' slopes
STEEPEST = 3.0
HIGHEST_RHO = 0.9
SOME_DEPENDENCE = 0.5  # of a stable variance, a strength and the stable share alike
LEAST_EIGENVALUE, TOWARDS_IDENTITY = (
    0.08,
    0.05,
)  # a free matrix is shrunk by the second until it has the first
NEAR_THE_BOUND, OFF_THE_BOUND = 0.005, 0.02  # a least eigenvalue, and the shrinkage that moves it off 0

Values = dict[Parameter, float]


def starting_values(design: Design, similar: Values | None = None) -> np.ndarray:
    """A similar model's estimates where there are any, and otherwise moment estimates."""
    x = _moment_estimates(design)
    if similar:
        own = zip(design.structure.index, x.tolist(), strict=True)
        x = design.box.nearest(np.array([similar.get(parameter, value) for parameter, value in own]))
        x[design.trait.angles] = off_the_bound(design.trait, x)
    return x


def values_of(design: Design, x: np.ndarray) -> Values:
    """The estimates that are worth starting from: not those of an item that ran away."""
    values = dict(zip(design.structure.index, x.tolist(), strict=True))
    wild = {p.item for p, value in values.items() if abs(value) > WILD and p.kind in (Kind.SLOPE, Kind.SHIFT)}
    return {p: value for p, value in values.items() if p.item not in wild} if wild else values


def _moment_estimates(design: Design) -> np.ndarray:
    """These are usually within a few standard errors of the maximum."""
    trait, has_slopes, classical = design.trait, design.model.family.has_slopes, design.sample.classical
    mean, variance = design.sample.item_moments
    spread = np.sqrt(np.maximum(classical.covariance.diagonal(), LEAST_RELIABLE / variance.mean()))
    typical = float(spread.sum()) / trait.waves

    # An item's own estimate is shrunk towards the typical one, as far as its noise warrants.
    own = classical.item_products / typical
    evidence = classical.item_rest.sum(axis=0) ** 2 / trait.waves
    trust = evidence / (evidence + (SHRINKAGE * own / typical) ** 2 + 1e-9) if has_slopes else 0
    linear = typical + trust * (own - typical)
    # The logistic slope is steeper than the linear one, by the share of variance that the trait explains.
    slopes = linear / np.maximum(1 - linear**2 * variance, LEAST_RESIDUAL)
    unit = 1.0 if has_slopes else float(slopes @ variance / variance.sum()) * spread[0] / typical

    correlation = (classical.covariance / np.outer(spread, spread)).clip(-HIGHEST_RHO, HIGHEST_RHO)
    np.fill_diagonal(correlation, 1.0)
    while not trait.markov and np.linalg.eigvalsh(correlation)[0] < LEAST_EIGENVALUE:
        correlation = (1 - TOWARDS_IDENTITY) * correlation + TOWARDS_IDENTITY * np.eye(trait.waves)

    x = np.zeros(design.size)
    for means in trait.means:
        x[means] = (classical.centre - classical.centre[0]) / spread[0] * unit
    x[trait.sds] = spread / spread[0] * unit
    x[trait.angles] = trait.correlation.angles(correlation)
    x = design.box.nearest(x)
    carry = np.concatenate([[0.0], correlation.diagonal(1)])
    start_items(x, design.layout, design.slot_table, slopes.clip(-STEEPEST, STEEPEST), mean, carry)
    if design.model.has_stable_effects:
        x[design.positions(Kind.STABLE, Kind.STRENGTH, Kind.SHARE)] = SOME_DEPENDENCE
        x = design.box.nearest(x)
    return x


def off_the_bound(trait: Trait, x: np.ndarray) -> np.ndarray:
    """The angles of x, moved off rho = 1: the gradient in an angle vanishes there, maximum or not."""
    angles = x[trait.angles]
    if trait.correlation.least_eigenvalue(angles) > NEAR_THE_BOUND:
        return angles
    return trait.correlation.shrunk(angles, OFF_THE_BOUND)
