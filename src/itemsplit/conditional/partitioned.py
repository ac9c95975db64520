"""The conditional likelihood as `partition.protocol` asks for it: the model of a Rasch tree."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from itemsplit.conditional.kernels.sums import ceilings
from itemsplit.conditional.mantel_haenszel import effect_sizes
from itemsplit.conditional.sample import ConditionalSample, Maximum, Tally
from itemsplit.conditional.slopes import UNEQUAL, Slopes, alpha_within
from itemsplit.conditional.solution import ConditionalSolution
from itemsplit.partition.candidates import Candidates, Cuts
from itemsplit.partition.covariates import Grouping
from itemsplit.partition.kernels.sums import eigh
from itemsplit.partition.protocol import Controls, Sides
from itemsplit.partition.score_sides import ScoreSides

# Twice the log-likelihood that a fit may leave ungained.
SIDE_TOLERANCE = 1e-8  # of a candidate's side: far below the search's `TIE`
ROUGH_TOLERANCE = 1e-3  # of values that serve only as a point to take ceilings from

# The margin of a ceiling, as a share of a Newton step's gain. These are not derived: they decide how many
# candidates are fitted, and tests/trees/test_search.py holds them to the result of fitting every candidate.
SLACK = 0.15
SHORT_TEST_SLACK = 3.0  # over the squared test length: with few items, correlations follow the raw score
BOOKLET_FACTOR = 3.0  # with missing answers, a side may have answered other items than the node
ROUNDING = 1e-3  # added to each ceiling, for a candidate that has next to nothing to gain

FAR_OFF = 5.0  # logits from the node's estimate. A side's estimate beyond that is treated as infinite
TRACE = 2.0  # persons' worth of the node's answers, which keep such a side's estimates finite
SINGULAR = 1e-6  # an eigenvalue of the steps' correlations below this is the scale's free origin

_NO_SUBSETS = np.empty((0, 0), bool)


@dataclass(frozen=True, eq=False)
class ConditionalAnswers:
    """Implements `Answers`."""

    items: tuple[str, ...]
    sample: ConditionalSample
    robust: bool = True  # whether the tests allow for unequal slopes

    @property
    def n_items(self) -> int:
        return len(self.items)

    def __len__(self) -> int:
        return len(self.sample)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.items, self.sample.take(rows), self.robust)

    def fit(self) -> ConditionalNode:
        return ConditionalNode(self.items, ConditionalSolution(self.sample), self.robust)


class ConditionalNode:
    """Implements `Fitted`."""

    def __init__(self, items: tuple[str, ...], solution: ConditionalSolution, robust: bool) -> None:
        self.items, self.solution = items, solution
        fit = solution.estimates(items)
        self.slopes = Slopes(solution, fit) if robust else None
        self.estimates = self.slopes.fit if self.slopes else fit
        self.n_informative = self.estimates.n_informative

    def tested(self) -> tuple[np.ndarray, Controls | None]:
        return self.slopes.tested() if self.slopes else (self.solution.scores(), None)

    def refit(self, rows: np.ndarray) -> Self:
        solution = ConditionalSolution(self.solution.sample.take(rows), start=self.solution.maximum.eta)
        return type(self)(self.items, solution, robust=self.slopes is not None)

    def sides(self, grouping: Grouping) -> Sides:
        """Where slopes differ, the Rasch likelihood would cut where the ability changes."""
        if self.slopes and self.slopes.alpha.believed > UNEQUAL:
            return ScoreSides(self, grouping)
        return ConditionalSides(self.solution, grouping)

    def second_look(self, left: np.ndarray, right: np.ndarray) -> None:
        """The instability test needs none."""

    def negligible(self, left: np.ndarray) -> str:
        sides = (self.refit(np.flatnonzero(side)).estimates for side in (left, ~left))
        alpha = alpha_within(*sides) if self.slopes else None
        sizes = effect_sizes(self.solution.sample, left, self.estimates, alpha)
        return "every item is in class A" if sizes.negligible else ""


class _Side(NamedTuple):
    tally: Tally
    maximum: Maximum


class ConditionalSides:
    """Implements `Sides`. A side is fitted from its sufficient statistics."""

    def __init__(self, node: ConditionalSolution, grouping: Grouping) -> None:
        self.node = node
        # A person who is not informative in the node is not on either side, and only counts for the sizes.
        informative = node.informative[grouping.order]
        self.order, self.ends = grouping.order[informative], np.cumsum(informative)[grouping.ends - 1]
        self.level_of = np.repeat(np.arange(len(self.ends)), np.diff(self.ends, prepend=0))
        self.both = node.sample.tally(self.order)

        length = self.both.totals.sum() / max(1.0, self.both.counts.sum())
        self.slack = SLACK + SHORT_TEST_SLACK / max(1.0, length - 1) ** 2
        if not node.sample.answered.all():
            self.slack *= BOOKLET_FACTOR
        spread = np.sqrt(np.maximum(np.diag(node.information), 1e-12))
        values, vectors = eigh(node.information / np.outer(spread, spread))
        self.precision = (vectors / np.where(values > SINGULAR, values, 1.0)) @ vectors.T

    def fit(self, left: np.ndarray) -> tuple[float, list[_Side]]:
        sample, start = self.node.sample, self.node.maximum.eta
        sides = [_Side(tally, sample.maximum(tally, start, SIDE_TOLERANCE)) for tally in self._tallies(left)]
        return sum(side.maximum.loglik for side in sides), sides

    def _tallies(self, left: np.ndarray) -> tuple[Tally, Tally]:
        """Of the left and the right side, from a pass over the smaller."""
        goes_left = left[self.level_of]
        left_is_smaller = 2 * np.count_nonzero(goes_left) <= len(goes_left)
        smaller = self.node.sample.tally(self.order[goes_left if left_is_smaller else ~goes_left])
        larger = Tally(self.both.totals - smaller.totals, self.both.counts - smaller.counts)
        return (smaller, larger) if left_is_smaller else (larger, smaller)

    def ceilings(self, candidates: Candidates, near: list[_Side] | None, caution: float) -> np.ndarray:
        left_eta, right_eta = map(self._finite_values, near) if near else (None, None)
        order, ends, slack = self.order, self.ends, caution * self.slack
        # The right sides are taken from the last candidate to the first, so that those of cuts accumulate.
        if isinstance(candidates, Cuts):
            cuts = ends[candidates.last_left]
            left = self._reach(left_eta, slack, order, cuts, _NO_SUBSETS)
            right = self._reach(right_eta, slack, order[::-1].copy(), len(order) - cuts[::-1], _NO_SUBSETS)
        else:
            left = self._reach(left_eta, slack, order, ends, candidates.members)
            right = self._reach(right_eta, slack, order, ends, ~candidates.members[::-1])
        return left + right[::-1] + ROUNDING

    def _reach(
        self, eta: np.ndarray | None, slack: float, order: np.ndarray, ends: np.ndarray, subsets: np.ndarray
    ) -> np.ndarray:
        """The ceilings of one side, taken from `eta` or from the node's estimates."""
        node = self.node
        passing, log_gamma = (node.passing, node.log_gamma) if eta is None else node.table(eta)
        logits = node.logits(node.maximum.eta if eta is None else eta)
        out = np.empty(len(subsets) or len(ends))
        passed, cell_of = node.passed, node.sample.cell_of
        ceilings(
            passed, cell_of, passing, log_gamma, logits, self.precision, slack, order, ends, subsets, out
        )
        return out

    def _finite_values(self, side: _Side) -> np.ndarray:
        """A side's estimates; if some are infinite, those of the side with a trace of the node added."""
        node, whole, own = self.node, self.node.maximum, side.maximum
        same_categories = np.array_equal(own.totals > 0, whole.totals > 0)
        if same_categories and np.abs(node.logits(own.eta) - node.logits(whole.eta)).max() < FAR_OFF:
            return own.eta
        share = TRACE / whole.counts.sum()
        mixed = Tally(side.tally.totals + share * whole.totals, side.tally.counts + share * whole.counts)
        return node.sample.maximum(mixed, whole.eta, ROUGH_TOLERANCE).eta
