"""Unequal slopes, which the Rasch model denies and real items have.

If item j has the slope 1 + alpha_j, then given the raw score its logits are off by alpha_j times the ability.
Groups that differ in ability alone then seem to differ in their items. One Newton step from the conditional
fit estimates alpha, and that serves the instability tests and the tests of single items.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from itemsplit.conditional.sample import ConditionalSample
from itemsplit.conditional.solution import ConditionalFit, ConditionalSolution
from itemsplit.partition.protocol import Controls

# The SD of alpha is one of these, with these prior odds. The log slopes of real tests have about 0.45.
SLOPE_SDS, PRIOR_ODDS = np.array([0.0, 0.15, 0.3, 0.5]), np.array([3.0, 1.0, 1.0, 1.0])
GRID = np.linspace(-8, 8, 65)  # of ability
STEPS = 5  # for the abilities' mean and SD, which need only be rough
# These are not derived. validation/rasch_trees.yaml measures the level and power that follow.
MOST_DEGREE, PERSONS_PER_DEGREE = 4, 100  # of the polynomial in ability that the tests control for
ONE_STEP = 0.15  # the relative error of alpha, for taking one step only. It tells in large samples
UNEVEN = 2.5  # times the variance of alpha: it lies in a few items, which gives a short test a heavy tail
UNEQUAL = 0.5  # the belief in unequal slopes from which raw scores neither place a split nor match persons
FLATTEST = 0.2  # a slope below this counts as this


class Alpha(NamedTuple):
    """Its posterior."""

    mean: np.ndarray
    covariance: np.ndarray
    believed: float  # the share of the scores' trend in ability that is taken to be real


class SlopeEvidence(NamedTuple):
    """What some persons say about alpha, with their thresholds profiled out. It adds up over groups."""

    score: np.ndarray  # by item
    precision: np.ndarray

    def __add__(self, other: SlopeEvidence) -> SlopeEvidence:  # type: ignore[override]
        return SlopeEvidence(self.score + other.score, self.precision + other.precision)

    def posterior(self) -> Alpha:
        m = len(self.score)
        covariances, evidence = np.zeros((len(SLOPE_SDS), m, m)), np.zeros(len(SLOPE_SDS))
        for k, sd in list(enumerate(SLOPE_SDS))[1:]:
            factor = dpotrf(np.eye(m) + sd**2 * self.precision)[0]
            root = sd * dtrtri(factor)[0]
            covariances[k] = root @ root.T
            evidence[k] = self.score @ covariances[k] @ self.score / 2 - np.log(factor.diagonal()).sum()
        chances = PRIOR_ODDS * np.exp(evidence - evidence.max())
        chances /= chances.sum()
        within, means = np.tensordot(chances, covariances, 1), covariances @ self.score
        apart = means - chances @ means
        believed = (within * self.precision).sum() / max(
            np.count_nonzero(self.precision.diagonal() > 1e-6) - 1, 1
        )
        return Alpha(chances @ means, within + apart.T * chances @ apart, min(max(float(believed), 0.0), 1.0))


@dataclass(frozen=True, eq=False)
class SlopedFit(ConditionalFit):
    """With what a comparison of two groups needs to allow for slopes."""

    slopes: SlopeEvidence
    by_slopes: np.ndarray  # by step and item: how far each threshold is too low, per unit of alpha


def alpha_within(left: ConditionalFit, right: ConditionalFit) -> Alpha | None:
    """From within two groups, so that DIF is no part of it. None for fits that take the slopes as equal."""
    if isinstance(left, SlopedFit) and isinstance(right, SlopedFit):
        return (left.slopes + right.slopes).posterior()
    return None


class Slopes:
    def __init__(self, solution: ConditionalSolution, fit: ConditionalFit) -> None:
        self.solution, sample, steps = solution, solution.sample, solution.steps
        self.ability, self.variance = _abilities(sample, fit)
        self.widths = (steps.item[:, None] == np.arange(len(fit.names))) * steps.width[:, None].astype(float)

        # Alpha enters a step's logit times its width and the ability. That weights the steps' information.
        counts, u = solution.maximum.counts, self.ability - self.ability.min() + 1  # weights must be positive
        once, twice = (solution.weighted_information(counts * u**power) @ self.widths for power in (1, 2))
        lean = solution.inverse_root @ (solution.inverse_root.T @ once)
        self.scores = solution.scores()
        evidence = SlopeEvidence(
            -u[sample.cell_of] @ self.scores @ self.widths, self.widths.T @ twice - once.T @ lean
        )
        at_zero = lean + (self.ability.min() - 1) * self.widths
        self.fit = SlopedFit(
            **fit.fields(), slopes=evidence, by_slopes=(at_zero / steps.width[:, None])[solution.linked]
        )

    @cached_property
    def alpha(self) -> Alpha:
        return self.fit.slopes.posterior()

    def tested(self) -> tuple[np.ndarray, Controls]:
        """The scores, and as their controls a polynomial in the ability that the slopes would give.

        That ability is sufficient: given it, the answers say nothing more about a group without DIF.
        """
        solution, cell_of, scores = self.solution, self.solution.sample.cell_of, self.scores
        alpha = self.alpha
        slopes = self.widths @ (1 + alpha.mean)
        spread = solution.passing * (1 - solution.passing)
        typical = (spread @ slopes + 1e-9) / (spread @ solution.steps.width + 1e-9)  # of a cell's items
        ability = self.ability[cell_of] - (self.variance / np.maximum(typical, FLATTEST))[cell_of] * (
            scores @ slopes
        )

        own = ability[solution.informative]
        # A polynomial of too high a degree would tell a short test's very answers.
        distinct = np.count_nonzero(np.bincount(solution.sample.raw_scores, solution.maximum.counts))
        degree = min(MOST_DEGREE, 1 + len(own) // PERSONS_PER_DEGREE, max(int(distinct) - 1, 0))
        bounded = np.tanh((ability - own.mean()) / (3 * own.std() + 1e-9)) if len(own) else ability
        controls = np.empty((degree + 1, len(ability)))
        controls[0] = solution.informative
        for power in range(degree):
            controls[power + 1] = controls[power] * 2 * bounded
        controls = controls.T.copy()

        # Where the slopes seem equal, the trend in ability is evidence of DIF like any other, and is left in.
        taken, doubt = np.ones(degree + 1), np.zeros(degree + 1)
        if degree:
            taken[1:], doubt[1:] = alpha.believed, 1 - alpha.believed
            doubt[1] += self._unexplained(alpha)
        if not solution.sample.answered.all():
            scores = scores + alpha.believed * (
                self._centred_by_item(scores, controls, spread[cell_of]) - scores
            )
        return scores, Controls(controls, taken, doubt)

    def _unexplained(self, alpha: Alpha) -> float:
        """The variance that the error in alpha adds, per unit of what the ability explains of a covariate.

        At one raw score, an abler group is still abler, by the posterior variance times its share's slope.
        """
        counts, information = self.solution.maximum.counts, self.solution.information
        shares = counts / counts.sum()
        between = shares @ (self.ability - shares @ self.ability) ** 2
        covariance = UNEVEN * alpha.covariance + ONE_STEP**2 * np.outer(alpha.mean, alpha.mean)
        error = (self.widths.T @ information @ self.widths * covariance).sum() / max(len(information) - 1, 1)
        return float((shares @ self.variance) ** 2 * error / (between + 1e-3))

    def _centred_by_item(self, scores: np.ndarray, controls: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """Take the controls out among those who answered an item, since a group may have had others."""
        sample, width, size = self.solution.sample, self.solution.steps.width, controls.shape[1]
        answered = (sample.answers.take(self.solution.steps.item, axis=1) >= 0).astype(float)
        pairs = (controls[:, :, None] * controls[:, None]).reshape(len(controls), -1)
        products = (answered.T @ pairs).reshape(-1, size, size) + 1e-6 * np.eye(size)
        scores = scores - answered * (
            controls @ np.linalg.solve(products, (scores.T @ controls)[:, :, None])[:, :, 0].T
        )
        # A person's raw score is given, so their scores must still cancel.
        return scores - spread * (scores @ width / (spread @ width + 1e-12))[:, None]


def _abilities(sample: ConditionalSample, fit: ConditionalFit) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mean and variance in each cell, in a normal population."""
    log_sums = np.log(np.exp(fit.log_weights(GRID, np.diff(sample.offsets) - 1)).sum(axis=0))
    loglik = sample.raw_scores[:, None] * GRID - (sample.answered @ log_sums.T)[sample.patterns]
    likelihood = np.exp(loglik - loglik.max(axis=1, keepdims=True)) + 1e-200
    shares = np.bincount(sample.cell_of, minlength=len(loglik)) / len(sample)
    mean, variance, powers = 0.0, 2.0, GRID[:, None] ** np.arange(3)
    for _ in range(STEPS):
        prior = np.exp(-((GRID - mean) ** 2) / (2 * variance))
        total, first, second = (likelihood @ (prior[:, None] * powers)).T
        ability, doubt = first / total, second / total - (first / total) ** 2
        # The steps of EM, divided by the reliability, or a short test would need dozens.
        reliability, centre = max(1 - shares @ doubt / variance, 0.2), shares @ ability
        mean = min(max(mean + (centre - mean) / reliability, -5.0), 5.0)
        variance = min(max(shares @ (ability - centre) ** 2 / reliability, 0.25), 16.0)
    return ability, doubt
