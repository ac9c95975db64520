"""Statistics on sums of the persons' decorrelated scores, by a covariate's levels or up to its cuts.

Both the scores and the indicator z of a group are residuals of a regression on the model's `Controls`.
Without any, the only control is the constant, and these are the statistics of R's partykit.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg.blas import sgemm
from scipy.linalg.lapack import dpstrf, dtrtri
from scipy.special import expit, logit

from itemsplit.partition.kernels.sums import group_sums
from itemsplit.partition.protocol import Controls

_BLOCK = 8192  # cuts whose sums are taken at a time, so that no second copy is held
_EXPLAINED = 1e-6  # persons' worth of an indicator that the controls leave, below which it is not tested
_FASTEST = 3.0  # see `largest_cut`


@dataclass(frozen=True, eq=False)
class Scores:
    """Decorrelating is linear, so most scores are summed first."""

    raw: np.ndarray
    controls: np.ndarray  # their outer products sum to the identity
    fitted: np.ndarray  # by control: what is taken out of the scores
    root: np.ndarray  # of the inverse of the outer products of what is left
    doubt: np.ndarray  # by control
    counted: np.ndarray  # 1, or 0 for a person who has no controls, and whose scores are 0
    persons: float  # those counted, less the degrees of freedom that the controls took

    @classmethod
    def of(cls, scores: np.ndarray, controls: Controls | None) -> Self:
        columns, taken, doubt = controls or Controls(np.ones((len(scores), 1)))
        basis, kept = _orthonormal(columns)
        taken, doubt = ((np.zeros(len(kept)) + each)[kept] for each in (taken, doubt))
        explained = basis.T @ scores
        root = _inverse_root(scores.T @ scores - explained.T * (taken * (2 - taken)) @ explained)
        counted = (np.abs(columns) @ np.ones(len(kept)) > 0).astype(float)
        persons = float(counted.sum() - (taken.sum() if controls else 0))
        return cls(scores, basis, taken[:, None] * explained, root, doubt, counted, persons)

    @property
    def rank(self) -> int:
        return self.root.shape[1]

    def of_persons(self, rows: np.ndarray, has_controls: bool) -> Self:
        return self.of(self.raw.take(rows, axis=0), Controls(self.controls[rows]) if has_controls else None)

    @cached_property
    def by_person(self) -> np.ndarray:
        """Decorrelated, in single precision: they only serve to estimate a statistic's moments."""
        root, through = (each.astype(np.float32) for each in (self.root, self.fitted @ self.root))
        values = self.raw.astype(np.float32) @ root
        return sgemm(-1.0, through.T, self.controls.astype(np.float32).T, 1.0, values.T, overwrite_c=True).T

    def by_group(self, order: np.ndarray, ends: np.ndarray) -> Sums:
        """Group g is order[ends[g - 1] : ends[g]]."""
        sizes, raw, controls = (
            group_sums(each, order, ends) for each in (self.counted[:, None], self.raw, self.controls)
        )
        return Sums(sizes[:, 0], (raw - controls @ self.fitted) @ self.root, controls)

    def variances(self, sums: Sums) -> np.ndarray:
        """Of one of each group's summed values.

        It is infinite for a group that the controls explain, whose statistic is then 0.
        """
        left = sums.sizes - sums.controls**2 @ (1 - self.doubt)
        return np.where(left > _EXPLAINED, left, np.inf) / max(self.persons, 1)


class Sums(NamedTuple):
    """By group."""

    sizes: np.ndarray
    values: np.ndarray  # of the decorrelated scores
    controls: np.ndarray

    @property
    def squares(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.values, self.values)


def _orthonormal(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By Gram and Schmidt's method, and whether each column added to the earlier ones."""
    products, weights = columns.T @ columns, np.eye(columns.shape[1])
    for j, own in enumerate(weights):
        own -= weights[:j] @ products[j] @ weights[:j]
        square = own @ products @ own
        own *= square**-0.5 if square > 1e-9 * products[j, j] else 0.0
    kept = np.asarray(weights.any(axis=1))
    return columns @ weights[kept].T, kept


def _inverse_root(products: np.ndarray, least: float = 1e-7) -> np.ndarray:
    """By Cholesky's method, over the columns that add more than `least` to the others."""
    largest = products.diagonal().max(initial=0)
    if not largest > least:
        return np.zeros((len(products), 0))
    factor, order, rank, _ = dpstrf(products, tol=least + 1e-11 * largest)
    root = np.zeros((len(products), rank))
    root[order[:rank] - 1] = np.triu(dtrtri(factor[:rank, :rank])[0])
    return root


def _levels_root(scores: Scores, sizes: np.ndarray, explained: np.ndarray) -> np.ndarray:
    """The root of the inverse of the products of what the controls leave of some groups' indicators."""
    return _inverse_root(np.diag(sizes) - explained * (1 - scores.doubt) @ explained.T, _EXPLAINED)


@dataclass(frozen=True, eq=False)
class Statistic:
    """A statistic, and the groups whose sums of scores it compares."""

    value: float
    df: int
    scores: Scores
    order: np.ndarray
    ends: np.ndarray  # group g is order[ends[g - 1] : ends[g]]
    groups: tuple[np.ndarray, np.ndarray]  # their sizes, and their sums of the controls
    fractions: np.ndarray | None = None  # the places of a Brownian bridge over which it is the maximum

    def standardised(self) -> float:
        """The value, moved from its own null mean and variance to the chi-square's.

        The chi-square takes every person's score to have the same covariance. That fails for a rare level,
        and for a small group of other ability. These moments, under random signs, do not need it.
        The statistic is the sum of H_ij s_i' s_j. Off its diagonal, H is taken to be what it would be without
        controls, scaled to its diagonal. For two groups that is exact.
        """
        scores, (sizes, explained) = self.scores, self.groups
        root, n = _levels_root(scores, sizes, explained), sizes.sum()
        through_controls = (explained * (1 - scores.doubt**0.5)).T @ root
        mean, variance, total = 0.0, 0.0, np.zeros((scores.rank,) * 2)
        for g, rows in enumerate(np.split(self.order, self.ends[:-1])):
            if not 0 < sizes[g] < n:
                continue
            plain = n / sizes[g] - 1  # H within the group, without controls. Between groups it is -1
            residuals = root[g] - scores.controls.take(rows, axis=0) @ through_controls
            own = scores.by_person.take(rows, axis=0)
            own *= np.sqrt(n / plain * np.einsum("ij,ij->i", residuals, residuals), dtype=np.float32)[:, None]
            diagonal = plain * np.einsum("ij,ij->i", own, own).astype(float)
            outer = (own.T @ own).astype(float)
            mean, total = mean + diagonal.sum(), total + outer
            variance += 2 * (plain**2 - 1) * (outer**2).sum() - 2 * diagonal @ diagonal
        variance += 2 * (total**2).sum()
        if variance < 1e-4 * self.df:
            return 0.0
        return max(0.0, self.df + (self.value - mean) * math.sqrt(2 * self.df / variance))


def between_levels(scores: Scores, order: np.ndarray, ends: np.ndarray) -> Statistic:
    sums = scores.by_group(order, ends)
    root = _levels_root(scores, sums.sizes, sums.controls)
    value = scores.persons * float(((root.T @ sums.values) ** 2).sum())
    return Statistic(value, scores.rank * root.shape[1], scores, order, ends, (sums.sizes, sums.controls))


def largest_cut(scores: Scores, order: np.ndarray, positions: np.ndarray) -> Statistic:
    sizes, squares, variances = np.empty((3, len(positions)))
    start, before = 0, [0.0, 0.0, 0.0]
    for own in (slice(first, first + _BLOCK) for first in range(0, len(positions), _BLOCK)):
        between = scores.by_group(order[start:], positions[own] - start)
        sums = Sums(*(each.cumsum(axis=0) + earlier for each, earlier in zip(between, before, strict=True)))
        sizes[own], squares[own], variances[own] = sums.sizes, sums.squares, scores.variances(sums)
        start, before = positions[own][-1], [each[-1] for each in sums]
    ratios = squares / variances
    ends = np.array([positions[ratios.argmax()], len(order)])

    # The less of the indicators is left, the sooner one cut's statistic forgets the last. Time runs faster.
    shares = sizes / max(scores.counted.sum(), 1)
    speed = np.clip(shares * (1 - shares) / variances, 1, _FASTEST)
    times = np.cumsum(np.diff(logit(positions / len(order))) * (speed[1:] + speed[:-1]) / 2)
    fractions = expit(np.r_[0, times] - times.max(initial=0) / 2)
    groups = group_sums(scores.counted[:, None], order, ends)[:, 0], group_sums(scores.controls, order, ends)
    return Statistic(float(ratios.max()), scores.rank, scores, order, ends, groups, fractions)
