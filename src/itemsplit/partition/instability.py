"""Do the parameters change with a covariate? A test for each, adjusted for their number."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from itemsplit.partition.covariates import Covariate, Grouping
from itemsplit.partition.protocol import Fitted
from itemsplit.partition.pvalues import adjusted, log_chi_square_tail, log_p_maximum
from itemsplit.partition.statistics import Scores, Statistic, between_levels, largest_cut

# When a factor counts as sparse. validation/rasch_trees.yaml measures the level and power that follow.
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
    corrected: bool = False  # the p-value is that of a second look, which changed the decision
    fractions: np.ndarray | None = field(default=None, repr=False, compare=False)  # of the cuts tested
    n_tests: int = field(default=1, repr=False)

    def at(self, value: float, corrected: bool = True) -> Self:
        """With the p-value of another value of the statistic."""
        assert self.df
        if self.fractions is None:
            log_p = log_chi_square_tail(value, self.df)
        else:
            log_p = log_p_maximum(value, self.df, self.fractions)
        return replace(self, log_p=log_p, p_adjusted=adjusted(log_p, self.n_tests), corrected=corrected)

    def rejects(self, alpha: float) -> bool:
        return self.p_adjusted is not None and self.p_adjusted <= alpha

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


def instability_tests(
    fitted: Fitted,
    covariates: Sequence[Covariate],
    groupings: Sequence[Grouping],
    min_size: int,
    alpha: float,
    trim: float,
    is_root: bool,
) -> tuple[dict[str, InstabilityTest], list[str]]:
    """A test for each covariate, and what the reader should know about them."""
    tests = {covariate.name: InstabilityTest() for covariate in covariates}
    raw, controls = fitted.tested()
    scores = Scores.of(raw, controls)
    rank, k = scores.rank, fitted.estimates.n_parameters
    if rank == 0 or fitted.n_informative <= rank + scores.controls.shape[1]:
        return tests, ["Not tested: too few informative persons for the number of parameters."]
    notes = [] if rank >= k else [f"The score matrix is singular: the tests cover {rank} of {k} parameters."]

    statistics = {}
    for covariate, grouping in zip(covariates, groupings, strict=True):
        if len(grouping.ends) < 2:
            continue
        own, order = scores, grouping.order
        if len(order) < len(raw):  # those who lack the covariate say nothing about it
            own, order = scores.of_persons(order, controls is not None), np.arange(len(order))
        if covariate.kind != "numeric":
            statistics[covariate.name] = between_levels(own, order, grouping.ends)
        elif len(positions := _positions(grouping.ends, min_size, trim)):
            statistics[covariate.name] = largest_cut(own, order, positions)
        elif is_root:  # further down, that is the usual end of a covariate
            notes.append(f"{covariate.name} is not tested: no cut leaves {min_size} persons on each side.")

    statistics = {name: statistic for name, statistic in statistics.items() if statistic.df}
    for name, statistic in statistics.items():
        test = InstabilityTest(
            statistic.value, statistic.df, fractions=statistic.fractions, n_tests=len(statistics)
        )
        tests[name] = test = test.at(statistic.value, corrected=False)
        if test.rejects(alpha) or _is_sparse(statistic):
            checked = test.at(statistic.standardised())
            if checked.rejects(alpha) != test.rejects(alpha):
                tests[name] = checked
                verdict = "is not significant" if test.rejects(alpha) else "is significant only"
                notes.append(f"{name} {verdict} once its groups' unequal variances are allowed for.")
    return tests, notes


def _is_sparse(statistic: Statistic) -> bool:
    """Whether a large node has many rare levels. Their noise hides real DIF as well as it feigns some."""
    sizes = np.diff(statistic.ends, prepend=0)
    return (
        statistic.fractions is None
        and len(statistic.order) >= LARGE_NODE * statistic.scores.rank
        and int((sizes < RARE_LEVEL).sum()) >= max(2, len(sizes) / LEVELS_PER_RARE_ONE)
    )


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
