"""How much an item differs between two groups: the Mantel-Haenszel odds ratio on the ETS delta scale.

For more than two categories it is Liu and Agresti's cumulative odds ratio, which is the same for two.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from itemsplit.conditional.kernels.sums import cross_tabulate
from itemsplit.conditional.sample import ConditionalSample
from itemsplit.conditional.slopes import FLATTEST, UNEQUAL, Alpha
from itemsplit.conditional.solution import ConditionalFit

DELTA_PER_LOGIT = 2.35
_ROUNDS = 10
_Z = 1.645
_P_BEYOND_ONE = chdtrc(1, _Z**2 * np.exp(1 / DELTA_PER_LOGIT))


@dataclass(frozen=True, eq=False)
class EffectSizes:
    """One value for each item. A negative delta means that the item is harder on the right."""

    delta: np.ndarray  # infinite or NaN where the groups' answers do not overlap
    se: np.ndarray
    p: np.ndarray  # of Mantel and Haenszel's chi-square, without continuity correction

    @property
    def classes(self) -> np.ndarray:
        """A: below 1, or not significant. C: at least 1.5, and significantly above 1. B: the rest."""
        size = np.abs(self.delta)
        # An infinite delta has no SE. Its test against 1 is that against 0, with the variance that 1 gives.
        beyond_one = np.where(np.isinf(size), self.p < _P_BEYOND_ONE, size > 1 + _Z * self.se)
        large = (size >= 1.5) & beyond_one
        return np.where((size >= 1) & (self.p <= 0.05), np.where(large, "C", "B"), "A")

    @property
    def negligible(self) -> bool:
        return bool((self.classes == "A").all())


def effect_sizes(
    sample: ConditionalSample,
    left: np.ndarray,
    fit: ConditionalFit,
    alpha: Alpha | None = None,
    purify: bool = True,
) -> EffectSizes:
    """Persons are matched on the studied item and the class A items, which are found by repetition.

    Where slopes differ, an abler group is still abler at one raw score, so the slopes weight the answers.
    """
    tops = np.diff(sample.offsets) - 1
    weights = np.ones(len(tops))
    if alpha and alpha.believed > UNEQUAL:
        weights = np.maximum(1 + alpha.mean, FLATTEST)
        weights *= tops.sum() / (weights @ tops)
    complete = sample.answered.all()
    expected = np.zeros((1, len(tops))) if complete else _expected_scores(fit, tops)
    anchor, tried = np.ones(len(tops), bool), set()
    while True:
        tables = np.zeros((2, len(tops), tops.max() + 1, tops.sum() + 1))
        cross_tabulate(sample.answers, left, anchor, tops, weights, expected, tables)
        effects = _common_odds_ratios(tables[0], tables[1])
        tried.add(anchor.tobytes())
        anchor = effects.classes == "A"
        if not purify or anchor.tobytes() in tried or anchor.sum() < 2 or len(tried) == _ROUNDS:
            return effects


def _expected_scores(fit: ConditionalFit, tops: np.ndarray) -> np.ndarray:
    """Each item's mean score on a fine grid of abilities."""
    log_weights = fit.log_weights(np.linspace(-8, 8, 513), tops)
    weights = np.exp(log_weights - log_weights.max(axis=0))
    return np.tensordot(np.arange(len(weights)), weights / weights.sum(axis=0), axes=1)


def _common_odds_ratios(left: np.ndarray, right: np.ndarray) -> EffectSizes:
    """From counts by item, score and stratum. The ratio compares every left with every right person."""
    points = np.arange(left.shape[1], dtype=float)
    ahead = np.maximum(points[:, None] - points, 0)  # by how much a left score beats a right one
    n_left, n_right = left.sum(axis=1), right.sum(axis=1)
    n = np.maximum(n_left + n_right, 1)
    meetings = (left / n[:, None]) @ right.transpose(0, 2, 1)
    wins, losses = (meetings * ahead).sum(axis=(1, 2)), (meetings * ahead.T).sum(axis=(1, 2))
    with np.errstate(divide="ignore", invalid="ignore"):
        odds = wins / losses
        # wins - odds * losses is a two-sample U-statistic with mean 0, and this is its unbiased variance.
        pair = ahead - odds[:, None, None] * ahead.T
        by_left, by_right = pair @ right, pair.transpose(0, 2, 1) @ left
        spread = (left * (by_left**2 - pair**2 @ right) + right * by_right**2).sum(axis=1)
        se = np.sqrt((spread / n**2).sum(axis=1)) / wins

        both = left + right
        squares = points**2 @ both - (points @ both) ** 2 / n
        null_variance = (n_left * n_right * squares / (n * np.maximum(n - 1, 1))).sum(axis=1)
        p = chdtrc(1, (wins - losses) ** 2 / null_variance)
        return EffectSizes(-DELTA_PER_LOGIT * np.log(odds), DELTA_PER_LOGIT * se, p)
