"""Which items differ between two groups: Wald tests, after the two scales are aligned on an anchor."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import chdtrc

from itemsplit.conditional.slopes import FLATTEST, ONE_STEP, SlopedFit
from itemsplit.conditional.solution import ConditionalFit, Steps, item_means
from itemsplit.model.estimates import Z95, holm

_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class ItemTests:
    """One value for each item; NaN for an item that is not estimated on both sides."""

    difference: np.ndarray  # the difficulty on the right, less that on the left
    se: np.ndarray
    statistic: np.ndarray  # of all the item's thresholds
    df: np.ndarray
    p: np.ndarray
    p_adjusted: np.ndarray  # by Holm's method
    anchor: np.ndarray  # 1 for an item of the anchor


def item_tests(left: ConditionalFit, right: ConditionalFit, other_p: np.ndarray | None = None) -> ItemTests:
    """`other_p` stands in for an item that has no Wald test, such as one that a side never solves."""
    tests = _wald_tests(left, right)
    if other_p is not None:
        np.copyto(tests.p, other_p, where=np.isnan(tests.p))
    tests.p_adjusted[~np.isnan(tests.p)] = holm(tests.p[~np.isnan(tests.p)])
    return tests


def _wald_tests(left: ConditionalFit, right: ConditionalFit) -> ItemTests:
    """The anchor starts as the item that the Gini criterion picks, and becomes all that agree with it."""
    tests = ItemTests(**{field.name: np.full(len(left.names), np.nan) for field in fields(ItemTests)})
    keys = [(fit.steps.item * 128 + fit.steps.lower) * 128 + fit.steps.upper for fit in (left, right)]
    _, a, b = np.intersect1d(*keys, return_indices=True)
    steps = Steps(left.steps.item[a], left.steps.lower[a], left.steps.upper[a])
    items, item_of = np.unique(steps.item, return_inverse=True)
    if len(items) < 2:
        return tests
    gaps = right.thresholds[b] - left.thresholds[a]
    covariance = left.covariance[np.ix_(a, a)] + right.covariance[np.ix_(b, b)]
    origin = np.ones(len(gaps))  # how the gaps move if the two scales' origins differ
    if isinstance(left, SlopedFit) and isinstance(right, SlopedFit):
        # A steep item is easier for the abler side. The slopes come from within the sides, so DIF is no part.
        alpha, of_alpha, _ = (left.slopes + right.slopes).posterior()
        by_slopes = right.by_slopes[b] - left.by_slopes[a]
        correction = by_slopes @ alpha
        own_error = ONE_STEP**2 * np.outer(correction, correction) * (steps.item[:, None] == steps.item)
        gaps, covariance = gaps + correction, covariance + by_slopes @ of_alpha @ by_slopes.T + own_error
        origin = np.maximum(origin + alpha[steps.item], FLATTEST)
    means = item_means(steps)
    shifts, shift_covariance = means @ gaps, means @ covariance @ means.T

    # The Gini point is one item's, with that item's noise. So the first anchor is the items that lie near it.
    variances = np.maximum(np.diag(shift_covariance), 1e-12)
    anchor = np.abs(shifts - shifts[_gini_item(shifts)]) <= Z95 * np.sqrt(variances)
    tried = set()
    while True:
        weights = anchor / variances / (anchor / variances).sum()
        aligned = np.eye(len(gaps)) - np.outer(origin, weights @ means) / (weights @ means @ origin)
        differences, spread = aligned @ gaps, aligned @ covariance @ aligned.T
        # One matrix holds every item's own block. A lone anchor has no variance, and gets the statistic 0.
        blocks = spread * (item_of[:, None] == item_of) + 1e-10 * np.eye(len(gaps))
        statistic = np.bincount(item_of, differences * np.linalg.solve(blocks, differences))
        df = np.bincount(item_of)
        p = chdtrc(df, statistic)
        tried.add(anchor.tobytes())
        if not (agreeing := p > 0.05).any() or agreeing.tobytes() in tried or len(tried) == _ROUNDS:
            break
        anchor = agreeing

    se = np.sqrt(np.maximum(((means @ spread) * means).sum(axis=1), 0))
    tests.difference[items], tests.se[items] = means @ differences, se
    tests.statistic[items], tests.df[items] = statistic, df
    tests.p[items], tests.anchor[items] = p, anchor
    return tests


def _gini_item(shifts: np.ndarray) -> int:
    """The item that, as the anchor, leaves the distances most unequal: a few large, and many near 0."""
    distances = np.sort(np.abs(shifts[:, None] - shifts), axis=1)
    ranked = distances @ np.arange(len(shifts)) / np.maximum(distances.sum(axis=1), 1e-12)
    return int(ranked.argmax())
