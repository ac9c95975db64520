"""Do the parameters change with a covariate? Tests on sums of the persons' decorrelated scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from itemsplit.partition.covariates import Covariate, Grouping
from itemsplit.partition.kernels.sums import eigh, squared_sums
from itemsplit.partition.protocol import Fitted
from itemsplit.partition.pvalues import adjusted, log_chi_square_tail, log_p_maximum

_BLOCK = 8192  # persons whose scores are transformed at a time, so that no second copy is held
# When a factor counts as sparse. benchmarks/tree_error_rates.py measures the level and power that follow.
RARE_LEVEL = 5  # persons
LEVELS_PER_RARE_ONE = 6
LARGE_NODE = 10  # persons for each parameter


@dataclass(frozen=True)
class InstabilityTest:
    """One covariate in one node. A covariate that could not be tested has no p-value."""

    statistic: float = 0.0
    df: int | None = None
    log_p: float | None = None
    p_adjusted: float | None = None
    corrected: bool = False  # the p-value allows for unequal score variances, which changed the decision

    @property
    def p_text(self) -> str:
        """The adjusted p-value as a reader sees it."""
        if self.p_adjusted is None:
            return "not tested"
        return "p < 0.001" if self.p_adjusted < 0.001 else f"p = {self.p_adjusted:.3f}"

    def to_dict(self) -> dict[str, float | bool | None]:
        """Plain values."""
        return {
            "statistic": self.statistic,
            "df": self.df,
            "p": None if self.log_p is None else math.exp(self.log_p),
            "p_adjusted": self.p_adjusted,
            "corrected": self.corrected,
        }


@dataclass(frozen=True, eq=False)
class _Statistic:
    """A statistic, and the groups whose sums of scores it compares."""

    value: float
    df: int
    scores: np.ndarray
    order: np.ndarray
    ends: np.ndarray  # group g is order[ends[g - 1] : ends[g]]
    fractions: np.ndarray | None = None  # the positions over which it is the maximum

    @property
    def sparse(self) -> bool:
        """Whether a large node has many rare levels. Their noise hides real DIF as well as it feigns some."""
        sizes = np.diff(self.ends, prepend=0)
        large = len(self.order) >= LARGE_NODE * self.scores.shape[1]
        return (
            self.fractions is None
            and large
            and int((sizes < RARE_LEVEL).sum()) >= max(2, len(sizes) / LEVELS_PER_RARE_ONE)
        )

    def log_p(self, value: float) -> float:
        if self.fractions is None:
            return log_chi_square_tail(value, self.df)
        return log_p_maximum(value, self.df, self.fractions)

    def standardised(self) -> float:
        """The value, moved from its own null mean and variance to the chi-square's.

        The chi-square takes every person's score to have the same covariance. That fails for a rare level,
        and for a small group of other ability. These moments, under random signs, do not need it.
        """
        mean, variance = 0.0, 2.0 * self.scores.shape[1]
        for start, end in pairwise([0, *self.ends]):
            weight = len(self.order) / (end - start)
            outer = np.zeros((self.scores.shape[1],) * 2)
            for first in range(start, end, _BLOCK):
                block = self.scores.take(self.order[first : min(first + _BLOCK, end)], axis=0)
                leverages = np.einsum("ij,ij->i", block, block)
                outer += block.T @ block
                mean += (weight - 1) * leverages.sum()
                variance -= 2 * (weight - 1) ** 2 * (leverages @ leverages)
            variance += 2 * weight * (weight - 2) * (outer**2).sum()
        if variance < 1e-6 * self.df:
            return 0.0
        return max(0.0, self.df + (self.value - mean) * math.sqrt(2 * self.df / variance))


def instability_tests(
    fitted: Fitted,
    covariates: Sequence[Covariate],
    groupings: Sequence[Grouping],
    min_size: int,
    alpha: float,
    trim: float,
) -> tuple[dict[str, InstabilityTest], list[str]]:
    """A test for each covariate, and what the reader should know about them."""
    tests = {covariate.name: InstabilityTest() for covariate in covariates}
    scores = _decorrelated(fitted.scores())
    rank, k = scores.shape[1], fitted.estimates.n_parameters
    if rank == 0 or fitted.n_informative <= rank + 1:
        return tests, ["Not tested: too few informative persons for the number of parameters."]
    notes = [] if rank >= k else [f"The score matrix is singular: the tests cover {rank} of {k} parameters."]

    statistics = {}
    for covariate, grouping in zip(covariates, groupings, strict=True):
        if len(grouping.ends) < 2:
            continue
        own, order = scores, grouping.order
        if len(order) < len(scores):  # those who lack the covariate say nothing about it
            own, order = scores.take(order, axis=0), np.arange(len(order))
            own -= own.mean(axis=0)
            own = _decorrelated(own)
        if own.shape[1] == 0:
            continue
        if covariate.kind != "numeric":
            statistics[covariate.name] = _between_levels(own, order, grouping.ends)
        elif len(positions := _positions(grouping.ends, min_size, trim)):
            statistics[covariate.name] = _largest_cut(own, order, positions)

    for name, statistic in statistics.items():
        log_p, corrected = statistic.log_p(statistic.value), False
        significant = adjusted(log_p, len(statistics)) <= alpha
        if significant or statistic.sparse:
            checked = statistic.log_p(statistic.standardised())
            if (adjusted(checked, len(statistics)) <= alpha) != significant:
                log_p, corrected = checked, True
                verdict = "is not significant" if significant else "is significant only"
                notes.append(f"{name} {verdict} once its groups' unequal variances are allowed for.")
        tests[name] = InstabilityTest(
            statistic.value, statistic.df, log_p, adjusted(log_p, len(statistics)), corrected
        )
    return tests, notes


def _decorrelated(scores: np.ndarray) -> np.ndarray:
    """Scores whose outer products sum to the identity, in the directions in which they vary. Overwrites."""
    values, vectors = eigh(scores.T @ scores)
    varies = values > 1e-7 + 1e-12 * values.max(initial=0)
    root = vectors[:, varies] / np.sqrt(values[varies])
    n, rank = len(scores), root.shape[1]
    # The result shares the scores' memory. A block lands where earlier ones have been read.
    result = scores.reshape(-1)[: n * rank].reshape(n, rank)
    for start in range(0, n, _BLOCK):
        result[start : start + _BLOCK] = scores[start : start + _BLOCK] @ root
    return result


def _between_levels(scores: np.ndarray, order: np.ndarray, ends: np.ndarray) -> _Statistic:
    squares = np.empty(len(ends))
    squared_sums(scores, order, ends, True, squares)
    value = float(squares @ (len(order) / np.diff(ends, prepend=0)))
    return _Statistic(value, scores.shape[1] * (len(ends) - 1), scores, order, ends)


def _largest_cut(scores: np.ndarray, order: np.ndarray, positions: np.ndarray) -> _Statistic:
    squares, fractions = np.empty(len(positions)), positions / len(order)
    squared_sums(scores, order, positions, False, squares)
    ratios = squares / (fractions * (1 - fractions))
    ends = np.array([positions[ratios.argmax()], len(order)])
    return _Statistic(float(ratios.max()), scores.shape[1], scores, order, ends, fractions)


def _positions(ends: np.ndarray, min_size: int, trim: float) -> np.ndarray:
    """The boundaries between distinct values that are tested: those that leave `trim` on each side.

    Where a long run of ties covers the edge of that range, the boundary before the run is tested too.
    Otherwise a rare lowest or highest value would go unseen.
    """
    n = ends[-1]
    edge = max(math.ceil(trim * n), min_size)
    sizes = np.diff(ends, prepend=0)
    before_run = (ends[:-1] < edge) & (ends[1:] > 2 * edge) & (ends[:-1] >= min_size)
    after_run = (n - ends[:-1] < edge) & (n - (ends - sizes)[:-1] > 2 * edge) & (n - ends[:-1] >= min_size)
    inside = (ends[:-1] >= edge) & (ends[:-1] <= n - edge)
    return ends[:-1][inside | before_run | after_run]
