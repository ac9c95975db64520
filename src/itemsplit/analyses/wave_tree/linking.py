"""How far two sides' difference in change may be off, because some items drift on one side only.

The sides share their items, so such drift passes for change. But only those items then imply the difference,
where a true one shows in all. Their disagreement gives a linking error, as between the arms of a trial.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from itemsplit.analyses.change.disagreement import FEWEST_ITEMS, link_of
from itemsplit.analyses.wave_tree.questions import LOGITS, Question
from itemsplit.marginal.design import Design
from itemsplit.marginal.likelihood import Point
from itemsplit.marginal.linking import LEAST_OTHER, Linking
from itemsplit.marginal.solution import invert
from itemsplit.model.parameters import Kind, Parameter


class OwnChanges(NamedTuple):
    """By item: the change that it alone implies, and the variance that it shares with no other item."""

    items: list[str]
    values: np.ndarray
    variances: np.ndarray


def own_changes(question: Question, design: Design, point: Point, waves: Sequence[int]) -> list[OwnChanges]:
    """To each of these waves, by one Newton step from a node's maximum.

    The step frees every item's drift, and its thresholds too, so that DIF is not taken for drift.
    """
    drifting = {i: how._replace(offset=True) for i, how in enumerate(design.model.treatments)}
    larger = Design(design.sample, design.model.treating(drifting))
    index, means = larger.structure.index, larger.trait.means[0]
    shared = [index[parameter] for parameter in design.structure.index]
    x, moving = np.zeros(larger.size), np.zeros(larger.size, bool)
    x[shared], moving[shared] = point.x, question.box.interior(point.x)
    at = larger.likelihood.at(x, point.rule)
    information, of_items = larger.likelihood.information(at), larger.positions(Kind.INTERCEPT, Kind.DRIFT)
    question.prior.add_curvature(x, information)  # the trait's positions are the same in both designs
    information[of_items, of_items] += LOGITS**-2  # a weak prior. It fixes the origins, which cancel below
    moving[of_items] = True
    inverse = invert(information, moving)[0]
    step = inverse @ at.gradient

    slopes = {larger.structure.items[slot.item]: x[slot.slope] for slot in larger.structure.fitted}
    found = []
    for t in waves:
        items = [item for item, a in slopes.items() if a and Parameter(Kind.DRIFT, item, t) in index]
        weights = np.zeros((len(items), larger.size))
        weights[:, [means[0], means[t]]] = -1, 1
        for row, item in zip(weights, items, strict=True):
            row[index[Parameter(Kind.DRIFT, item, t)]] = -1 / slopes[item]
        covariance = weights @ inverse @ weights.T
        common = np.median(covariance[np.triu_indices(len(items), 1)]) if len(items) > 1 else 0
        variances = np.maximum(covariance.diagonal() - common, LEAST_OTHER * covariance.diagonal())
        found.append(OwnChanges(items, x[means[t]] - x[means[0]] + weights @ step, variances))
    return found


def linking_variance(left: OwnChanges, right: OwnChanges, gap: float, unit: float) -> float:
    """The mean square error of `gap`, the right side's change less the left's, beyond its sampling error."""
    if len(left.items) < FEWEST_ITEMS:
        return 0.0
    distances, variances = right.values - left.values - gap, left.variances + right.variances
    link = link_of([0], Kind.GROUP_DRIFT, distances, variances, 1 / (1 / variances).sum(), unit)
    return Linking([link]).variance([(0, 1.0)])
