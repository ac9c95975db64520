"""Statistics on sums of the persons' decorrelated scores, by a covariate's levels or up to its cuts.

Both the scores and the indicator z of a group are residuals of a regression on the model's `Controls`.
Without any, the only control is the constant, and these are the statistics of R's partykit.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from itemsplit.partition.kernels.sums import eigh, group_sums, squared_sums
from itemsplit.partition.protocol import Controls

_BLOCK = 8192  # persons whose scores are transformed at a time, so that no second copy is held
_EXPLAINED = 1e-6  # persons' worth of an indicator that the controls leave, below which it is not tested
_FASTEST = 3.0  # see `largest_cut`


class Scores(NamedTuple):
    """The outer products of the `values` sum to the identity, and so do those of the `controls`."""

    values: np.ndarray
    controls: np.ndarray
    doubt: np.ndarray  # by control
    counted: np.ndarray  # 1, or 0 for a person who has no controls, and whose scores are 0
    persons: float  # those counted, less the degrees of freedom that the controls took

    @classmethod
    def of(cls, scores: np.ndarray, controls: Controls | None) -> Self:
        """Overwrites the scores."""
        n, (columns, taken, doubt) = len(scores), controls or Controls(np.ones((len(scores), 1)))
        basis, kept = _orthonormal(columns)
        taken, doubt = (np.broadcast_to(each, len(kept))[kept] for each in (taken, doubt))
        explained = basis.T @ scores
        root = _inverse_root(scores.T @ scores - explained.T * (taken * (2 - taken)) @ explained)
        # The result shares the scores' memory. A block lands where earlier ones have been read.
        values, explained = (
            scores.reshape(-1)[: n * root.shape[1]].reshape(n, root.shape[1]),
            explained.T * taken,
        )
        for block in (slice(start, start + _BLOCK) for start in range(0, n, _BLOCK)):
            np.subtract(scores[block] @ root, basis[block] @ (explained.T @ root), out=values[block])
        counted = (np.abs(columns) @ np.ones(len(kept)) > 0).astype(float)
        return cls(values, basis, doubt, counted, float(counted.sum() - (taken.sum() if controls else 0)))

    @property
    def rank(self) -> int:
        return self.values.shape[1]

    def of_persons(self, rows: np.ndarray, has_controls: bool) -> Self:
        return self.of(
            self.values.take(rows, axis=0), Controls(self.controls[rows]) if has_controls else None
        )

    def variances(self, sizes: np.ndarray, explained: np.ndarray) -> np.ndarray:
        """Of a decorrelated score's sum over some groups, from their sums of `counted` and of `controls`.

        It is infinite for a group that the controls explain, whose statistic is then 0.
        """
        left = sizes - explained**2 @ (1 - self.doubt)
        return np.where(left > _EXPLAINED, left, np.inf) / max(self.persons, 1)


def _orthonormal(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By Gram and Schmidt's method, and whether each column added to the earlier ones."""
    products, weights = columns.T @ columns, np.eye(columns.shape[1])
    for j, own in enumerate(weights):
        own -= weights[:j] @ products[j] @ weights[:j]
        square = own @ products @ own
        own *= square**-0.5 if square > 1e-9 * products[j, j] else 0.0
    return columns @ weights[kept := weights.any(axis=1)].T, kept


def _inverse_root(products: np.ndarray) -> np.ndarray:
    """In the directions in which they vary."""
    values, vectors = eigh(products)
    varies = values > 1e-7 + 1e-12 * values.max(initial=0)
    return vectors[:, varies] / np.sqrt(values[varies])


class _Groups(NamedTuple):
    """What the controls leave of some groups' indicators."""

    sizes: np.ndarray
    explained: np.ndarray  # by group and control
    root: np.ndarray  # of the inverse of the residuals' products

    @classmethod
    def of(cls, scores: Scores, order: np.ndarray, ends: np.ndarray) -> Self:
        sizes = group_sums(scores.counted[:, None], order, ends)[:, 0]
        explained = group_sums(scores.controls, order, ends)
        values, vectors = eigh(np.diag(sizes) - explained * (1 - scores.doubt) @ explained.T)
        return cls(sizes, explained, vectors[:, values > _EXPLAINED] / np.sqrt(values[values > _EXPLAINED]))


@dataclass(frozen=True, eq=False)
class Statistic:
    """A statistic, and the groups whose sums of scores it compares."""

    value: float
    df: int
    scores: Scores
    order: np.ndarray
    ends: np.ndarray  # group g is order[ends[g - 1] : ends[g]]
    fractions: np.ndarray | None = None  # the places of a Brownian bridge over which it is the maximum

    def standardised(self) -> float:
        """The value, moved from its own null mean and variance to the chi-square's.

        The chi-square takes every person's score to have the same covariance. That fails for a rare level,
        and for a small group of other ability. These moments, under random signs, do not need it.
        The statistic is the sum of H_ij s_i' s_j. Off its diagonal, H is taken to be what it would be without
        controls, scaled to its diagonal. For two groups that is exact.
        """
        scores, groups = self.scores, _Groups.of(self.scores, self.order, self.ends)
        n, through_controls = groups.sizes.sum(), (groups.explained * (1 - scores.doubt**0.5)).T @ groups.root
        mean, variance, total = 0.0, 0.0, np.zeros((scores.rank,) * 2)
        for g, (start, end) in enumerate(pairwise([0, *self.ends])):
            if not 0 < groups.sizes[g] < n:
                continue
            plain, outer = n / groups.sizes[g] - 1, np.zeros_like(total)  # H within the group, and its sum
            for first in range(start, end, _BLOCK):
                rows = self.order[first : min(first + _BLOCK, end)]
                residuals = groups.root[g] - scores.controls.take(rows, axis=0) @ through_controls
                block = scores.values.take(rows, axis=0)
                block *= np.sqrt(n / plain * np.einsum("ij,ij->i", residuals, residuals))[:, None]
                diagonal = plain * np.einsum("ij,ij->i", block, block)
                outer += block.T @ block
                mean, variance = mean + diagonal.sum(), variance - 2 * diagonal @ diagonal
            variance, total = variance + 2 * (plain**2 - 1) * (outer**2).sum(), total + outer
        variance += 2 * (total**2).sum()
        if variance < 1e-6 * self.df:
            return 0.0
        return max(0.0, self.df + (self.value - mean) * math.sqrt(2 * self.df / variance))


def between_levels(scores: Scores, order: np.ndarray, ends: np.ndarray) -> Statistic:
    root = _Groups.of(scores, order, ends).root
    value = scores.persons * float(((root.T @ group_sums(scores.values, order, ends)) ** 2).sum())
    return Statistic(value, scores.rank * root.shape[1], scores, order, ends)


def largest_cut(scores: Scores, order: np.ndarray, positions: np.ndarray) -> Statistic:
    sizes = np.cumsum(scores.counted[order])[positions - 1]
    variances = scores.variances(sizes, group_sums(scores.controls, order, positions).cumsum(axis=0))
    ratios = squared_sums(scores.values, order, positions) / variances
    ends = np.array([positions[ratios.argmax()], len(order)])

    # The less of the indicators is left, the sooner one cut's statistic forgets the last. Time runs faster.
    shares = sizes / max(scores.counted.sum(), 1)
    speed = np.clip(shares * (1 - shares) / variances, 1, _FASTEST)
    times = np.cumsum(np.diff(logit(positions / len(order))) * (speed[1:] + speed[:-1]) / 2)
    fractions = expit(np.r_[0, times] - times.max(initial=0) / 2)
    return Statistic(float(ratios.max()), scores.rank, scores, order, ends, fractions)
