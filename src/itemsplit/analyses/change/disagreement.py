"""How far a change may be off, because the items that hold the scale drift a little, unseen.

Each item implies a change of its own. Most imply the true one. A test finds only large drift, and small drift
of several items one way moves the estimate more than their scatter suggests. So the estimate's error gets
a posterior distribution, which weighs four accounts of the items by how well they fit.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from itemsplit.analyses.change.anchors import Anchoring, offsets_of
from itemsplit.marginal.linking import Link, Linking
from itemsplit.model.parameters import Kind, Parameter

# The prior. Sizes are in baseline SDs. docs/validation.md has the error rates that follow.
NO_DRIFT = {Kind.DRIFT: 0.3, Kind.GROUP_DRIFT: 0.7}
ONE_WAY, EITHER_WAY, ALL_A_LITTLE = 0.6, 0.1, 0.3  # how the rest is shared out
SHARES = 0.15, 0.35  # of the items, where only some drift
SIZES, TYPICAL_SIZE = np.geomspace(0.02, 1.5, 13), 0.5  # half-normal
STRAY, STRAY_SD = 0.02, 1.0  # under every account, so many items go their own way
NODES, REACH = 61, 1.5  # of the errors that are considered. They lie closer around 0
FEWEST_ITEMS = 3


class Implied(NamedTuple):
    """An item's own estimate of a change, less the model's."""

    distance: float
    variance: float
    is_anchor: bool


def linking_of(anchoring: Anchoring) -> Linking:
    """For each later wave: of all groups' means, and of each further group's against the first's."""
    trait, links = anchoring.best.design.trait, []
    for t in range(1, trait.waves):
        links.append(_link(anchoring, Parameter(Kind.DRIFT, wave=t), [own[t] for own in trait.means]))
        for g, group in list(enumerate(trait.groups))[1:]:
            links.append(
                _link(anchoring, Parameter(Kind.GROUP_DRIFT, wave=t, group=group), [trait.means[g][t]])
            )
    return Linking([link for link in links if link])


def _link(anchoring: Anchoring, offset: Parameter, means: list[int]) -> Link | None:
    design, x = anchoring.best.design, anchoring.best.solution.point.x
    slopes = {design.structure.items[slot.item]: x[slot.slope] for slot in design.structure.fitted}
    implied = [_implied(anchoring, offset._replace(item=item), a) for item, a in slopes.items() if a]
    items = [each for each in implied if each and each.variance > 0]
    if sum(each.is_anchor for each in items) < FEWEST_ITEMS:
        return None
    distance, variance, is_anchor = map(np.array, zip(*items, strict=True))
    noise = 1 / (1 / variance[is_anchor]).sum()
    # A freed item's variance has that of the model's estimate in it.
    variance = np.where(is_anchor, variance, np.maximum(variance - noise, variance / 2))
    return link_of(means, offset.kind, distance, variance, noise, unit=x[design.trait.sds[0][0]])


def link_of(
    means: list[int], kind: Kind, distance: np.ndarray, variance: np.ndarray, noise: float, unit: float
) -> Link:
    """From the items' distances from the estimate. `unit` is the baseline SD."""
    errors, probabilities = posterior(distance / unit, variance / unit**2, NO_DRIFT[kind])
    return Link(means, unit * errors, probabilities, noise)


def _implied(anchoring: Anchoring, offset: Parameter, slope: float) -> Implied | None:
    """Thresholds that rise by an offset make the trait look lower by that over the slope."""
    extension, design = anchoring.extension, anchoring.best.design
    index, trait = design.structure.index, design.trait
    if offset in index:
        weights = np.zeros(design.size)
        weights[index[offset]] = 1 / slope
        if (first := offset._replace(wave=0)) in index:
            weights[index[first]] = -1 / slope
        variance = weights @ extension.null_inverse @ weights
        return Implied(-weights @ anchoring.best.solution.point.x, variance, is_anchor=False)

    own = [k for k in offsets_of(extension, offset.kind, str(offset.item)) if extension.added[k].wave]
    weights = np.array([extension.added[k] == offset for k in own]) / slope
    if not weights.any():
        return None
    # When the item is freed, the model's change moves to that of the other items.
    changes = [
        extension.response[means[offset.wave or 0]] - extension.response[means[0]] for means in trait.means
    ]
    moves = changes[trait.groups.index(offset.group)] - changes[0] if offset.group else changes[0]
    covariance, combined = extension.covariance(extension.precision, own)[0], moves[own] - weights
    return Implied(
        combined @ covariance @ extension.score[own], -combined @ covariance @ weights, is_anchor=True
    )


def posterior(distance: np.ndarray, variance: np.ndarray, no_drift: float) -> tuple[np.ndarray, np.ndarray]:
    """The errors that the estimate may have, and their probabilities."""
    width = 2 * (1 / variance).sum() ** -0.5
    steps = np.linspace(-1, 1, NODES) * np.arcsinh(max(REACH / width, 3))
    errors, (prior, share, mean, sd) = width * np.sinh(steps), _accounts(no_drift)

    def density(mean: np.ndarray | float, sd: np.ndarray | float) -> np.ndarray:
        """By account, error and item."""
        total = variance + sd**2
        return np.exp(-((distance - errors[:, None] - mean) ** 2) / total / 2) / np.sqrt(total)

    drifts = share * density(mean, sd)
    either = (
        (1 - STRAY) * (drifts + (1 - share) * density(0.0, 0.0)) + STRAY * density(0.0, STRAY_SD) + 1e-300
    )
    is_minority = ((drifts / either).mean(axis=2) < 0.5) | (share[:, :, 0] == 1)
    loglik = np.log(either).sum(axis=2) + np.log(prior[:, :, 0] * np.cosh(steps))
    return errors, softmax(logsumexp(np.where(is_minority, loglik, -np.inf), axis=0))


@cache
def _accounts(no_drift: float) -> np.ndarray:
    """Each has a prior probability, the share of the items that drift, and the mean and SD of their drift."""
    chances = SIZES * np.exp(-((SIZES / TYPICAL_SIZE) ** 2) / 2)
    accounts = [(no_drift, 0.0, 0.0, 0.0)]
    for size, chance in zip(SIZES, (1 - no_drift) * chances / chances.sum(), strict=True):
        accounts.append((chance * ALL_A_LITTLE, 1.0, 0.0, size / 2))
        for share in SHARES:
            accounts.append((chance * EITHER_WAY / len(SHARES), share, 0.0, size))
            accounts += [(chance * ONE_WAY / len(SHARES) / 2, share, way * size, size / 4) for way in (-1, 1)]
    return np.array(accounts).T[:, :, None, None]
