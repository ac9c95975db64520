"""How far a node's change may be off, because some items drift among its persons only.

The nodes share their items, so such drift passes for change. But only those items then imply the change,
where a true one shows in all. Their disagreement gives a linking error, as it does in `analyze`.
"""

from typing import NamedTuple

import numpy as np

from itemsplit.analyses.change.disagreement import FEWEST_ITEMS, link_of
from itemsplit.marginal.box import Box
from itemsplit.marginal.design import Design
from itemsplit.marginal.likelihood import Point
from itemsplit.marginal.linking import LEAST_OTHER, Link
from itemsplit.marginal.penalties import NormalPrior
from itemsplit.marginal.solution import invert
from itemsplit.model.parameters import Kind, Parameter

LOGITS = 2.0  # the SD of a weak prior on an item's threshold, drift or strength in a node


class Disagreement(NamedTuple):
    """By item: the change that it alone implies, less the node's; and the variance that is its own."""

    distances: np.ndarray
    variances: np.ndarray

    def less(self, other: Disagreement) -> Disagreement:
        """That of other persons."""
        return Disagreement(self.distances - other.distances, self.variances + other.variances)

    def beyond(self, whole: Disagreement) -> Disagreement:
        """That of a larger set, which has these persons in it."""
        variances = np.maximum(self.variances - whole.variances, LEAST_OTHER * self.variances)
        return Disagreement(self.distances - whole.distances, variances)

    def link(self, mean: int, unit: float) -> Link:
        """Of a difference between sets of persons. `unit` is the baseline SD."""
        return link_of([mean], Kind.GROUP_DRIFT, *self, noise=1 / (1 / self.variances).sum(), unit=unit)


def disagreements(design: Design, point: Point, box: Box, prior: NormalPrior) -> dict[int, Disagreement]:
    """By the position in x of each later mean that enough items link. It is one Newton step from a maximum.

    The step frees every item's drift, and its thresholds too, so that DIF is not taken for drift.
    """
    drifting = {i: how._replace(offset=True) for i, how in enumerate(design.model.treatments)}
    larger = Design(design.sample, design.model.treating(drifting))
    index, means = larger.structure.index, larger.trait.means[0]
    shared = [index[parameter] for parameter in design.structure.index]
    x, moving = np.zeros(larger.size), np.zeros(larger.size, bool)
    x[shared], moving[shared] = point.x, box.interior(point.x)
    at = larger.likelihood.at(x, point.rule)
    information, of_items = larger.likelihood.information(at), larger.positions(Kind.INTERCEPT, Kind.DRIFT)
    prior.add_curvature(x, information)  # the trait's positions are the same in both designs
    information[of_items, of_items] += LOGITS**-2  # a weak prior. It fixes the origins, which cancel below
    moving[of_items] = True
    inverse = invert(information, moving)[0]
    step = inverse @ at.gradient

    slopes = {larger.structure.items[slot.item]: x[slot.slope] for slot in larger.structure.fitted}
    found = {}
    for t in range(1, len(means)):
        items = [item for item, a in slopes.items() if a and Parameter(Kind.DRIFT, item, t) in index]
        if len(items) < FEWEST_ITEMS:
            continue
        weights = np.zeros((len(items), larger.size))
        weights[:, [means[0], means[t]]] = -1, 1
        for row, item in zip(weights, items, strict=True):
            row[index[Parameter(Kind.DRIFT, item, t)]] = -1 / slopes[item]
        covariance = weights @ inverse @ weights.T
        common = np.median(covariance[np.triu_indices(len(items), 1)])
        variances = np.maximum(covariance.diagonal() - common, LEAST_OTHER * covariance.diagonal())
        found[means[t]] = Disagreement(weights @ step, variances)
    return found
