"""The split of one covariate that has the highest likelihood, found without fitting most candidates.

Any parameter values give each candidate a ceiling (`kernels/sums.py`), which is tight for the candidates
whose own estimates are near them. The search fits the candidate with the highest ceiling, lowers the others'
ceilings from its estimates, and stops when none is above the best fit. The ceilings rest on an approximation
with a wide margin, so each fit is checked against its own. If one fails, the search repeats with a wider one.
"""

from dataclasses import dataclass

import numpy as np

from itemsplit.conditional.conditional import Model
from itemsplit.conditional.kernels.sums import ceilings, eigh
from itemsplit.conditional.sample import Maximum
from itemsplit.partition.covariates import Grouping

EXACT_LEVELS = 18  # a nominal covariate with more levels in a node gets a local search

_TOLERANCE = 1e-8
_TIE = 1e-6  # log-likelihoods this close are equal, and the first candidate wins
_NO_SUBSETS = np.empty((0, 0), bool)

# One side of some candidates, as `ceilings` takes it. Right sides come in reverse, so that cuts accumulate.
_Groups = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Division:
    """The levels that go left, and the log-likelihood of the two sides."""

    left: np.ndarray  # one flag for each level of the grouping
    loglik: float
    exact: bool = True


@dataclass(frozen=True, eq=False)
class _Cuts:
    """Candidates that send the levels up to a boundary left."""

    last_left: np.ndarray

    def __len__(self) -> int:
        return len(self.last_left)

    def left(self, candidate: int, n_levels: int) -> np.ndarray:
        return np.arange(n_levels) <= self.last_left[candidate]

    def side(self, chosen: np.ndarray, right: bool, order: np.ndarray, ends: np.ndarray) -> _Groups:
        ends = ends[self.last_left[chosen]]
        return (
            (order[::-1].copy(), len(order) - ends[::-1], _NO_SUBSETS)
            if right
            else (order, ends, _NO_SUBSETS)
        )


@dataclass(frozen=True, eq=False)
class _Subsets:
    """Candidates that send any set of levels left."""

    members: np.ndarray  # (candidates, levels)

    def __len__(self) -> int:
        return len(self.members)

    def left(self, candidate: int, n_levels: int) -> np.ndarray:
        return self.members[candidate].copy()

    def side(self, chosen: np.ndarray, right: bool, order: np.ndarray, ends: np.ndarray) -> _Groups:
        return order, ends, ~self.members[chosen[::-1]] if right else self.members[chosen]


def best_division(model: Model, grouping: Grouping, nominal: bool, min_size: int) -> Division | None:
    """The best admissible division of the persons who have the covariate, or None if there is none."""
    if len(model.steps) < 2:
        return None
    search = _Search(model, grouping, min_size)
    if not nominal:
        return search.exact(search.cuts())
    return search.exact(search.all_subsets()) if len(grouping.ends) <= EXACT_LEVELS else search.local()


class _Search:
    """One covariate in one node."""

    def __init__(self, model: Model, grouping: Grouping, min_size: int) -> None:
        self.model, self.sizes, self.min_size = model, grouping.sizes, min_size
        # A person who is not informative in the node is not on either side, and only counts for the sizes.
        informative = model.informative[grouping.order]
        self.order, self.ends = grouping.order[informative], np.cumsum(informative)[grouping.ends - 1]
        self.level_of = np.repeat(np.arange(len(self.ends)), np.diff(self.ends, prepend=0))
        self.totals, self.counts = model.sample.tally(self.order)

        # The fewer items a person answers, the more the correlations between them depend on the raw score.
        length = self.totals.sum() / max(1.0, self.counts.sum())
        self.slack = 0.15 + 3 / max(1.0, length - 1) ** 2
        if not model.sample.answered.all():  # and a side may have answered other items than the node
            self.slack *= 3
        self.spread = np.sqrt(np.maximum(np.diag(model.information), 1e-12))
        values, vectors = eigh(model.information / np.outer(self.spread, self.spread))
        self.precision = (vectors / np.where(values > 1e-6, values, 1.0)) @ vectors.T

    def admissible(self, n_left: np.ndarray) -> np.ndarray:
        return (n_left >= self.min_size) & (self.sizes.sum() - n_left >= self.min_size)

    def cuts(self) -> _Cuts:
        return _Cuts(np.flatnonzero(self.admissible(np.cumsum(self.sizes))))

    def subsets(self, members: np.ndarray) -> _Subsets:
        return _Subsets(members[self.admissible(members @ self.sizes)])

    def all_subsets(self) -> _Subsets:
        """The last level always goes right."""
        numbers = np.arange(2 ** (len(self.sizes) - 1), dtype="<u4").view(np.uint8).reshape(-1, 4)
        return self.subsets(
            np.unpackbits(numbers, axis=1, count=len(self.sizes), bitorder="little").view(bool)
        )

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
        self, candidates: _Cuts | _Subsets, chosen: np.ndarray, etas: list[np.ndarray], slack: float
    ) -> np.ndarray:
        model, sides = self.model, np.empty((2, len(chosen)))
        for right, eta in enumerate(etas):
            table = (model.passing, model.log_gamma) if eta is model.maximum.eta else model.table(eta)
            persons = model.passed, model.sample.cell_of, *table
            groups = candidates.side(chosen, bool(right), self.order, self.ends)
            ceilings(*persons, model.logits(eta), self.precision, slack, *groups, sides[right])
        return sides[0] + sides[1, ::-1] + 1e-3

    def exact(self, candidates: _Cuts | _Subsets, caution: float = 1.0) -> Division | None:
        """`caution` multiplies the slack. If it is infinite, every candidate is fitted."""
        if len(candidates) == 0:
            return None
        remaining, ceiling = np.arange(len(candidates)), np.zeros(len(candidates))
        etas, logliks = [self.model.maximum.eta] * 2, {}
        best = -np.inf
        while len(remaining):
            if len(remaining) > 1 and np.isfinite(caution):
                ceiling = np.fmin(ceiling, self.ceilings(candidates, remaining, etas, caution * self.slack))
            highest = ceiling.argmax()
            if ceiling[highest] < best - _TIE:
                break
            sides = self.tallies(candidates.left(remaining[highest], len(self.sizes)))
            fits = self.fit(sides)
            logliks[remaining[highest]] = loglik = fits[0].loglik + fits[1].loglik
            if loglik > ceiling[highest] + _TIE:
                return self.exact(candidates, 4 * caution if caution < 16 else np.inf)
            best = max(best, loglik)
            open_still = ceiling >= best - _TIE
            open_still[highest] = False
            remaining, ceiling = remaining[open_still], ceiling[open_still]
            if len(remaining) > 1:
                etas = [self.finite_values(side, fit) for side, fit in zip(sides, fits, strict=True)]
        first = min(candidate for candidate, loglik in logliks.items() if loglik >= best - _TIE)
        return Division(candidates.left(first, len(self.sizes)), best)

    def local(self) -> Division | None:
        """Cut the levels along their scores' main direction, then move single levels while that helps."""
        scores = self.model.scores()
        sums = (
            np.array([scores[rows].sum(axis=0) for rows in np.split(self.order, self.ends[:-1])])
            / self.spread
        )
        direction = np.linalg.svd(sums / np.sqrt(self.sizes)[:, None], full_matrices=False)[2][0]
        ranks = np.argsort(np.argsort(sums @ direction / self.sizes, kind="stable"))
        best = self.exact(self.subsets(ranks <= np.arange(len(ranks))[:, None]))
        while best:
            moved = self.exact(self.subsets(best.left ^ np.eye(len(ranks), dtype=bool)))
            if moved is None or moved.loglik <= best.loglik + _TIE:
                return Division(best.left ^ best.left[-1], best.loglik, exact=False)
            best = moved
        return None
