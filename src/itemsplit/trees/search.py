"""The split of one covariate that has the highest likelihood, found without fitting most candidates.

Any parameter values give each candidate a ceiling (`kernels/sums.py`), which is tight for the candidates
whose own estimates are near them. The search fits the candidate with the highest ceiling, lowers the others'
ceilings from its estimates, and stops when none is above the best fit. The ceilings rest on an approximation
with a wide margin, so each fit is checked against its own. If one fails, the search repeats with a wider one.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from itemsplit.trees.conditional import Model
from itemsplit.trees.covariates import Grouping
from itemsplit.trees.kernels.sums import ceilings
from itemsplit.trees.sample import Maximum

EXACT_LEVELS = 18  # a nominal covariate with more levels in a node gets a local search

_SLACK = 0.15
_TOLERANCE = 1e-8
_TIE = 1e-6  # log-likelihoods this close are equal, and the first candidate wins
_NO_SUBSETS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Division:
    """The levels that go left, and the log-likelihood of the two sides."""

    left: np.ndarray  # one flag for each level of the grouping
    loglik: float
    exact: bool = True


class _Candidates(Protocol):
    def __len__(self) -> int: ...

    def left(self, candidate: int) -> np.ndarray: ...

    def side(self, chosen: np.ndarray, right: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...


class _Cuts:
    """Every boundary between neighbouring levels that leaves enough persons on both sides."""

    def __init__(self, sizes: np.ndarray, order: np.ndarray, ends: np.ndarray, min_size: int) -> None:
        below = np.cumsum(sizes)
        self.last_left = np.flatnonzero((below >= min_size) & (below[-1] - below >= min_size))
        self.order, self.ends = order, ends

    def __len__(self) -> int:
        return len(self.last_left)

    def left(self, candidate: int) -> np.ndarray:
        return np.arange(len(self.ends)) <= self.last_left[candidate]

    def side(self, chosen: np.ndarray, right: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One side of the candidates, as `ceilings` takes it. The right sides come in reverse."""
        ends = self.ends[self.last_left[chosen]]
        if right:
            return self.order[::-1].copy(), len(self.order) - ends[::-1], _NO_SUBSETS
        return self.order, ends, _NO_SUBSETS


class _Subsets:
    """Every division of the levels in two that leaves enough persons on both sides. The last goes right."""

    def __init__(self, sizes: np.ndarray, order: np.ndarray, ends: np.ndarray, min_size: int) -> None:
        persons = np.zeros(1, np.int64)
        for size in sizes[:-1]:
            persons = np.r_[persons, persons + size]
        self.subsets = np.flatnonzero((persons >= min_size) & (sizes.sum() - persons >= min_size))
        self.order, self.ends = order, ends

    def __len__(self) -> int:
        return len(self.subsets)

    def left(self, candidate: int) -> np.ndarray:
        return (self.subsets[candidate] >> np.arange(len(self.ends))) & 1 == 1

    def side(self, chosen: np.ndarray, right: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One side of the candidates, as `ceilings` takes it. The right sides come in reverse."""
        return self.order, self.ends, ~self.subsets[chosen[::-1]] if right else self.subsets[chosen]


def best_division(model: Model, grouping: Grouping, nominal: bool, min_size: int) -> Division | None:
    """The best admissible division of the persons who have the covariate, or None if there is none."""
    search = _Search(model, grouping)
    if nominal and len(search.sizes) > EXACT_LEVELS:
        return search.local(min_size)
    return search.exact((_Subsets if nominal else _Cuts)(search.sizes, search.order, search.ends, min_size))


class _Search:
    def __init__(self, model: Model, grouping: Grouping) -> None:
        self.model, self.sizes = model, grouping.sizes
        # A person who is not informative in the node is not on either side, and only counts for the sizes.
        informative = model.informative[grouping.order]
        self.order, self.ends = grouping.order[informative], np.cumsum(informative)[grouping.ends - 1]
        self.level_of = np.repeat(np.arange(len(self.ends)), np.diff(self.ends, prepend=0))
        self.totals, self.counts = model.sample.tally(self.order)

        spread = np.sqrt(np.maximum(np.diag(model.information), 1e-12))
        values, vectors = np.linalg.eigh(model.information / np.outer(spread, spread))
        self.precision = (vectors / np.where(values > 1e-6, values, 1.0)) @ vectors.T

    def tallies(self, left: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """The sufficient statistics of both sides, from a pass over the smaller."""
        goes_left = left[self.level_of]
        flip = 2 * np.count_nonzero(goes_left) > len(goes_left)
        totals, counts = self.model.sample.tally(self.order[goes_left != flip])
        return [(totals, counts), (self.totals - totals, self.counts - counts)][:: -1 if flip else 1]

    def fit(self, sides: list[tuple[np.ndarray, np.ndarray]]) -> list[Maximum]:
        return [self.model.sample.maximum(*side, self.model.maximum.eta, _TOLERANCE) for side in sides]

    def finite_values(self, side: tuple[np.ndarray, np.ndarray], fit: Maximum) -> np.ndarray:
        """A side's estimates; if some are infinite, those of the side with a trace of the node added."""
        node = self.model.maximum
        same_categories = np.array_equal(fit.totals > 0, node.totals > 0)
        if same_categories and np.abs(self.model.logits(fit.eta) - self.model.logits(node.eta)).max() < 5:
            return fit.eta
        trace = 2 / node.counts.sum()
        mixed = side[0] + trace * node.totals, side[1] + trace * node.counts
        return self.model.sample.maximum(*mixed, node.eta, 1e-3).eta

    def ceilings(
        self, candidates: _Candidates, chosen: np.ndarray, etas: list[np.ndarray], slack: float
    ) -> np.ndarray:
        model, sides = self.model, np.empty((2, len(chosen)))
        for right, eta in enumerate(etas):
            table = (model.passing, model.log_gamma) if eta is model.maximum.eta else model.table(eta)
            persons = model.passed, model.sample.cell_of, *table
            groups = candidates.side(chosen, bool(right))
            ceilings(*persons, model.logits(eta), self.precision, slack, *groups, sides[right])
        return sides[0] + sides[1, ::-1] + 1e-3

    def exact(self, candidates: _Candidates, slack: float = _SLACK) -> Division | None:
        if len(candidates) == 0:
            return None
        remaining, ceiling = np.arange(len(candidates)), np.zeros(len(candidates))
        etas, logliks = [self.model.maximum.eta] * 2, {}
        best = -np.inf
        while len(remaining):
            if len(remaining) > 1 and np.isfinite(slack):
                ceiling = np.fmin(ceiling, self.ceilings(candidates, remaining, etas, slack))
            highest = ceiling.argmax()
            if ceiling[highest] < best - _TIE:
                break
            sides = self.tallies(candidates.left(remaining[highest]))
            fits = self.fit(sides)
            logliks[remaining[highest]] = loglik = fits[0].loglik + fits[1].loglik
            if loglik > ceiling[highest] + _TIE:
                return self.exact(candidates, 4 * slack if slack < 2 else np.inf)
            best = max(best, loglik)
            open_still = ceiling >= best - _TIE
            open_still[highest] = False
            remaining, ceiling = remaining[open_still], ceiling[open_still]
            if len(remaining) > 1:
                etas = [self.finite_values(side, fit) for side, fit in zip(sides, fits, strict=True)]
        return Division(candidates.left(min(c for c in logliks if logliks[c] >= best - _TIE)), best)

    def local(self, min_size: int) -> Division | None:
        """Cut the levels along their scores' main direction, then move single levels while that helps."""
        scores = self.model.scores()
        by_level = np.split(self.order, self.ends[:-1])
        sums = np.array([scores[rows].sum(axis=0) for rows in by_level])
        sums /= np.sqrt(np.maximum(np.diag(self.model.information), 1e-12))
        direction = np.linalg.svd(sums / np.sqrt(self.sizes)[:, None], full_matrices=False)[2][0]
        ranking = np.argsort(sums @ direction / self.sizes, kind="stable")

        def loglik(left: np.ndarray) -> float:
            if min(self.sizes[left].sum(), self.sizes[~left].sum()) < min_size:
                return -np.inf
            return sum(fit.loglik for fit in self.fit(self.tallies(left)))

        levels = np.arange(len(ranking))
        left = max((np.isin(levels, ranking[:cut]) for cut in levels[1:]), key=loglik)
        best, moved = loglik(left), True
        while moved:
            moved = False
            for level in levels:
                if (value := loglik(left ^ (levels == level))) > best + _TIE:
                    left, best, moved = left ^ (levels == level), value, True
        return Division(left ^ left[-1], best, exact=False) if np.isfinite(best) else None
