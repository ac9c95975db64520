"""How much an item differs between two groups: the Mantel-Haenszel odds ratio on the ETS delta scale.

For more than two categories it is Liu and Agresti's cumulative odds ratio, which is the same for two.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, softmax

from itemsplit.responses.data import MISSING
from itemsplit.trees.conditional import ConditionalFit
from itemsplit.trees.kernels.sums import cross_tabulate
from itemsplit.trees.sample import Sample

DELTA_PER_LOGIT = 2.35
_ROUNDS = 10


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
        large = (size >= 1.5) & (size > 1 + 1.645 * self.se)
        return np.where((size >= 1) & (self.p <= 0.05), np.where(large, "C", "B"), "A")

    @property
    def negligible(self) -> bool:
        return bool((self.classes == "A").all())


def effect_sizes(sample: Sample, left: np.ndarray, fit: ConditionalFit, purify: bool = True) -> EffectSizes:
    """Persons are matched on the studied item and the class A items, which are found by repetition."""
    scores = _completed(sample, fit)
    tops = np.diff(sample.offsets) - 1
    anchor, tried = np.ones(len(tops), bool), set()
    while True:
        strata = np.rint(np.einsum("ij,j->i", scores, anchor.astype(np.float32))).astype(np.int64)
        tables = np.zeros((len(tops), strata.max() + tops.max() + 1, 2, tops.max() + 1))
        cross_tabulate(sample.answers, strata, left, anchor, tables)
        effects = _common_odds_ratios(tables[:, :, 0], tables[:, :, 1])
        tried.add(anchor.tobytes())
        anchor = effects.classes == "A"
        if not purify or anchor.tobytes() in tried or anchor.sum() < 2 or len(tried) == _ROUNDS:
            return effects


def _completed(sample: Sample, fit: ConditionalFit) -> np.ndarray:
    """The answers, each missing one replaced by its expectation, so that all persons match on one scale."""
    scores = sample.answers.astype(np.float32)
    missing = sample.answers == MISSING
    if not missing.any():
        return scores
    tops = np.diff(sample.offsets) - 1
    points = np.arange(tops.max() + 1)
    thresholds = np.zeros((len(tops), len(points)))
    thresholds[fit.steps.item, fit.steps.upper] = fit.thresholds * fit.steps.width
    eta = np.where(points <= tops[:, None], -thresholds.cumsum(axis=1), -np.inf)
    abilities = np.linspace(-8, 8, 161)
    expected = softmax(eta + abilities[:, None, None] * points, axis=2) @ points  # (abilities, items)
    for start in range(0, len(scores), 8192):  # each person at the ability that expects their raw score
        block, lacking = scores[start : start + 8192], missing[start : start + 8192]
        nearest = np.abs(~lacking @ expected.T - block.clip(0).sum(axis=1)[:, None]).argmin(axis=1)
        block[lacking] = expected[nearest][lacking]
    return scores


def _common_odds_ratios(left: np.ndarray, right: np.ndarray) -> EffectSizes:
    """From counts by item, stratum and score. The ratio compares every left with every right person."""
    points = np.arange(left.shape[2])
    ahead = np.maximum(points[:, None] - points, 0)  # by how much a left score beats a right one
    n_left, n_right = left.sum(axis=2), right.sum(axis=2)
    n = np.maximum(n_left + n_right, 1)
    wins = (((left @ ahead) * right).sum(axis=2) / n).sum(axis=1)
    losses = (((left @ ahead.T) * right).sum(axis=2) / n).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        odds = wins / losses
        # wins - odds * losses is a two-sample U-statistic with mean 0, and this is its unbiased variance.
        pair = ahead - odds[:, None, None] * ahead.T
        by_left, by_right = right @ pair.transpose(0, 2, 1), left @ pair
        spread = (left * by_left**2 + right * by_right**2 - (left @ pair**2) * right).sum(axis=2)
        se = np.sqrt((spread / n**2).sum(axis=1)) / wins

        both = left + right
        squares = both @ points**2 - (both @ points) ** 2 / n
        null_variance = (n_left * n_right * squares / (n * np.maximum(n - 1, 1))).sum(axis=1)
        p = chdtrc(1, (wins - losses) ** 2 / null_variance)
        return EffectSizes(-DELTA_PER_LOGIT * np.log(odds), DELTA_PER_LOGIT * se, p)
