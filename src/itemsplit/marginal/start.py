"""Where the search for the maximum begins.

The constants keep a start away from where the likelihood is flat. None is derived, and they decide the number
of steps rather than the end: the search stops by its own rule.
"""

import math

import numpy as np

from itemsplit.marginal.design import Design
from itemsplit.marginal.kernels.moments import start_items
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.model.structure import Slot
from itemsplit.model.traits import Trait

WILD = 6.0  # a slope or shift of a similar model above this has probably run away
LEAST_RELIABLE = 0.02  # the least share of an item's variance that the trait is taken to explain
LEAST_RESIDUAL = 0.25  # and the least that it is taken to leave
SHRINKAGE = 2.5  # one over the relative SD that is assumed of the items' slopes
STEEPEST = 3.0
HIGHEST_RHO = 0.9
MOST_EXPLAINED = 0.8  # by covariates, in any direction
LOGIT_SCALE = 1.7  # a logistic curve is about a normal ogive of this SD
COARSENING = 0.9  # a few categories keep about this much of a correlation
SOME_DEPENDENCE = 0.5  # of a stable variance, a strength and the stable share alike
LEAST_EIGENVALUE, TOWARDS_IDENTITY = 0.08, 0.05  # a free matrix is shrunk by the second to reach the first
NEAR_THE_BOUND, OFF_THE_BOUND = 0.005, 0.02  # a least eigenvalue, and the shrinkage that moves it off 0

Values = dict[Parameter, float]


def starting_values(design: Design, similar: Values | None = None) -> np.ndarray:
    """A similar model's estimates where there are any, and otherwise moment estimates."""
    x = _moment_estimates(design)
    if not similar:
        return x
    own = zip(design.structure.index, x.tolist(), strict=True)
    near = design.box.nearest(np.array([similar.get(parameter, value) for parameter, value in own]))
    return off_the_bound(design.trait, near) if design.is_possible(near) else x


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
    x[trait.means] = (classical.centre - classical.centre[0]) / spread[0] * unit
    x[trait.sds] = spread / spread[0] * unit
    x[trait.all_angles] = np.tile(trait.correlation.angles(correlation), len(trait.covariances))
    x = design.box.nearest(x)
    if design.model.family.cumulative:
        _start_graded(x, design, linear * np.sqrt(variance))
    else:
        carry = np.concatenate([[0.0], correlation.diagonal(1)])
        start_items(x, design.layout, design.slot_table, slopes.clip(-STEEPEST, STEEPEST), mean, carry)
    if trait.covariates:
        _start_covariates(x, design, unit / spread[0])
    if design.model.known:
        x = _on_the_known_scale(x, design)
    elif trait.covariates:
        x = design.box.nearest(x)
    if design.model.has_stable_effects:
        x[design.positions(Kind.STABLE, Kind.STRENGTH, Kind.SHARE)] = SOME_DEPENDENCE
        x = design.box.nearest(x)
    return x


def _start_graded(x: np.ndarray, design: Design, correlations: np.ndarray) -> None:
    """From each item's correlation with the trait, and its cumulative shares, as for a normal ogive."""
    loadings = (correlations / COARSENING).clip(-HIGHEST_RHO, HIGHEST_RHO)
    slopes = LOGIT_SCALE * loadings / np.sqrt(1 - loadings**2)
    sharing: dict[tuple[int, ...], list[Slot]] = {}
    for slot in design.structure.fitted:
        x[slot.slope] = slopes[slot.item]
        sharing.setdefault(slot.intercepts, []).append(slot)
    for intercepts, slots in sharing.items():
        counts, slope = np.array([design.sample.answers_to(slot) for slot in slots]), x[slots[0].slope]
        pooled = np.pad(counts.sum(axis=0), (0, slots[0].scores[-1]))[list(slots[0].scores)] + 0.5
        below = pooled.cumsum()[:-1]
        mean = counts.sum(axis=1) @ x[[design.trait.means[0][slot.wave] for slot in slots]] / counts.sum()
        x[list(intercepts)] = (
            np.log(pooled.sum() / below - 1) * math.hypot(1, slope / LOGIT_SCALE) - slope * mean
        )


def _start_covariates(x: np.ndarray, design: Design, per_unit: float) -> None:
    """Regress each wave's residual sum on them, and take what that explains out of the trait's covariance."""
    sample, trait, (mean, variance) = design.sample, design.trait, design.sample.item_moments
    values = sample.predictors.values[sample.rows]
    coefficients = np.zeros((len(trait.covariates), trait.waves))
    for t in range(trait.waves):
        answers = sample.data.answers[sample.rows, t]
        size = (answers >= 0) @ variance
        residual = (
            np.maximum(answers, 0).sum(axis=1) - (answers >= 0) @ mean - sample.classical.centre[t] * size
        )
        coefficients[:, t] = np.linalg.solve(
            values.T * size @ values + np.eye(len(coefficients)), residual @ values
        )
    coefficients *= per_unit

    total = trait.covariance(x, 0)
    explained = coefficients.T @ (values.T @ values / len(values)) @ coefficients
    share = np.linalg.eigvals(np.linalg.solve(total, explained)).real.max()
    kept = min(1, MOST_EXPLAINED / max(share, 1e-9))
    sds = np.sqrt((rest := total - kept * explained).diagonal())
    unit = sds[0] if design.model.family.has_slopes else 1.0
    x[trait.coefficients], x[trait.sds] = math.sqrt(kept) * coefficients / unit, sds / unit
    x[trait.all_angles] = np.tile(trait.correlation.angles(rest / np.outer(sds, sds)), len(trait.covariances))
    x[trait.means] /= unit
    x[design.positions(Kind.SLOPE)] *= unit


def _on_the_known_scale(x: np.ndarray, design: Design) -> np.ndarray:
    """Rescale the trait, so that the known items' own estimates come close to their known values."""
    known, trait = design.box.nearest(x), design.trait
    slots = [slot for slot in design.structure.pieces if slot.intercepts[0] in design.structure.known_values]
    slopes, last = [slot.slope for slot in slots], [slot.intercepts[-1] for slot in slots]
    steps = [len(slot.steps(slot.scores[-1])) for slot in slots]
    unit = np.abs(x[slopes]).sum() / np.abs(known[slopes]).sum()
    origin = np.median((x[last] - known[last]) / (steps * known[slopes]))
    x[trait.means], x[trait.all_sds] = origin + unit * x[trait.means], unit * x[trait.all_sds]
    x[design.positions(Kind.COEFFICIENT)] *= unit
    x[design.slopes] /= unit
    for slot in {slot.intercepts: slot for slot in design.structure.pieces}.values():
        x[list(slot.intercepts)] -= [len(slot.steps(y)) * x[slot.slope] * origin for y in slot.scores[1:]]
    return design.box.nearest(x)


def off_the_bound(trait: Trait, x: np.ndarray) -> np.ndarray:
    """x, moved off rho = 1: the gradient in an angle vanishes there, maximum or not."""
    x = x.copy()
    for angles in (trait.angles[g] for g in trait.covariances):
        if trait.correlation.least_eigenvalue(x[angles]) <= NEAR_THE_BOUND:
            x[angles] = trait.correlation.shrunk(x[angles], OFF_THE_BOUND)
    return x
