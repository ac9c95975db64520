"""The split of one covariate that has the highest likelihood, found without fitting most candidates.

The model gives each candidate a ceiling, which is tight for the candidates whose own estimates are near some
known ones. The search fits the candidate with the highest ceiling, lowers the others' ceilings from its
estimates, and stops when none is above the best fit. The ceilings may rest on an approximation, so each fit
is checked against its own. If one fails, the search repeats with a wider margin.
"""

from dataclasses import dataclass

import numpy as np

from itemsplit.partition.candidates import Candidates, Subsets, all_cuts, all_subsets
from itemsplit.partition.covariates import Grouping
from itemsplit.partition.protocol import Fitted

# The subsets double with each level, and 18 levels have 131,072. More levels get a local search.
EXACT_LEVELS = 18
# Log-likelihoods this close are equal, and the first candidate wins. It is above the error of a side's fit.
TIE = 1e-6
# The margins of the ceilings, tried in turn while a fit exceeds its ceiling. The last fits every candidate.
CAUTIONS = (1.0, 4.0, 16.0, np.inf)


@dataclass(frozen=True, eq=False)
class Division:
    """The levels that go left, and the log-likelihood of the two sides."""

    left: np.ndarray  # one flag for each level of the grouping
    loglik: float
    exact: bool = True


def best_division(fitted: Fitted, grouping: Grouping, nominal: bool, min_size: int) -> Division | None:
    """The best admissible division of the persons who have the covariate, or None if there is none."""
    if fitted.estimates.n_parameters == 0:
        return None
    search, n_levels = _Search(fitted, grouping, min_size), len(grouping.ends)
    if not nominal:
        return search.exact(all_cuts(n_levels))
    return search.exact(all_subsets(n_levels)) if n_levels <= EXACT_LEVELS else search.local()


class _Search:
    """One covariate in one node."""

    def __init__(self, fitted: Fitted, grouping: Grouping, min_size: int) -> None:
        self.fitted, self.grouping, self.min_size = fitted, grouping, min_size
        self.sizes = grouping.sizes
        self.sides = fitted.sides(grouping)

    def exact(self, candidates: Candidates) -> Division | None:
        """The best of those candidates that leave enough persons on each side."""
        n_left = candidates.n_left(self.sizes)
        admissible = candidates.take((n_left >= self.min_size) & (self.sizes.sum() - n_left >= self.min_size))
        if len(admissible) == 0:
            return None
        for caution in CAUTIONS:
            if division := self._below_ceilings(admissible, caution):
                break
        return division

    def _below_ceilings(self, candidates: Candidates, caution: float) -> Division | None:
        """The best candidate, or None if a fit shows that the ceilings cannot be trusted."""
        remaining, ceiling = np.arange(len(candidates)), np.zeros(len(candidates))
        logliks: dict[int, float] = {}
        best, near = -np.inf, None
        while len(remaining):
            if len(remaining) > 1 and np.isfinite(caution):
                ceiling = np.fmin(ceiling, self.sides.ceilings(candidates.take(remaining), near, caution))
            highest = ceiling.argmax()
            if ceiling[highest] < best - TIE:
                break
            loglik, near = self.sides.fit(candidates.left(remaining[highest]))
            if loglik > ceiling[highest] + TIE:
                return None
            logliks[remaining[highest]], best = loglik, max(best, loglik)
            still_open = ceiling >= best - TIE
            still_open[highest] = False
            remaining, ceiling = remaining[still_open], ceiling[still_open]
        first = min(candidate for candidate, loglik in logliks.items() if loglik >= best - TIE)
        return Division(candidates.left(first), best)

    def local(self) -> Division | None:
        """Cut the levels along their scores' main direction, then move single levels while that helps."""
        scores = self.fitted.tested()[0]
        by_level = np.split(self.grouping.order, self.grouping.ends[:-1])
        spread = np.sqrt(np.maximum(np.einsum("ij,ij->j", scores, scores), 1e-12))
        sums = np.array([scores[rows].sum(axis=0) for rows in by_level]) / spread
        direction = np.linalg.svd(sums / np.sqrt(self.sizes)[:, None], full_matrices=False).Vh[0]
        ranks = np.argsort(np.argsort(sums @ direction / self.sizes, kind="stable"))
        best = self.exact(Subsets(ranks <= np.arange(len(ranks))[:, None]))
        while best:
            one_level_moved = best.left ^ np.eye(len(ranks), dtype=bool)
            moved = self.exact(Subsets(one_level_moved))
            if moved is None or moved.loglik <= best.loglik + TIE:
                left = ~best.left if best.left[-1] else best.left  # the last level goes right
                return Division(left, best.loglik, exact=False)
            best = moved
        return None
