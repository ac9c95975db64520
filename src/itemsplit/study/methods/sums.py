"""What an analyst does without an item response model: regressions and correlations of sum scores.

Each statistic carries every person's influence on it, from which its standard error follows.
"""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from itemsplit.data.predictors import predictors
from itemsplit.data.responses import Responses
from itemsplit.errors import InputError
from itemsplit.model.estimates import Estimate
from itemsplit.model.names import correlation_name
from itemsplit.study.generators.datasets import DataSet
from itemsplit.study.methods.outcomes import Outcome

ENOUGH = 0.5  # the share of a wave's items that a person must answer to have a sum


@dataclass(frozen=True)
class _Statistic:
    value: float
    influence: np.ndarray  # by person

    def __truediv__(self, other: _Statistic) -> _Statistic:
        ratio = self.value / other.value
        return _Statistic(ratio, (self.influence - ratio * other.influence) / other.value)

    def root(self) -> _Statistic:
        return _Statistic(root := math.sqrt(self.value), self.influence / (2 * root))


def sum_scores(data: DataSet, model: str, scores: bool = False) -> Outcome:
    """In units of the first sum's SD, within the first arm and given any covariates."""
    responses, sums = data.responses, _prorated(data.responses)
    persons, waves = sums.shape
    arms = list(responses.members)[1:]
    covariates = predictors(responses, np.arange(persons)).values
    design = np.column_stack([np.ones(persons), *list(responses.members.values())[1:], covariates])
    is_reference = np.ones(persons, bool) if responses.group is None else responses.group == 0

    plain = np.column_stack([np.ones(persons), covariates])

    def covariance(s: int, t: int, among: np.ndarray) -> _Statistic:
        both = among & np.isfinite(sums[:, s] + sums[:, t])
        first, second = (_regression(np.where(both, sums[:, wave], np.nan), plain)[1] for wave in (s, t))
        (mean,), _ = _regression(first * second, plain[:, :1])
        return _Statistic(mean.value * both.sum() / (both.sum() - plain.shape[1]), mean.influence)

    unit = covariance(0, 0, is_reference).root()
    found = {}
    for s, t in combinations(range(waves), 2):
        both = is_reference & np.isfinite(sums[:, s] + sums[:, t])
        sds = [covariance(wave, wave, both).root() for wave in (s, t)]
        found[correlation_name(s, t)] = covariance(s, t, both) / sds[0] / sds[1]
    for t in range(1, waves):
        change = sums[:, t] - sums[:, 0]
        first_arm, *others = _regression(change, design)[0]
        differences, slopes = others[: len(arms)], [each.value for each in others[len(arms) :]]
        # It is the change at the covariates' means, which vary from sample to sample too.
        mean = _Statistic(first_arm.value, first_arm.influence + covariates @ slopes / persons)
        adjusted = _regression(change, np.column_stack([design, sums[:, 0]]))[0][1:] if arms else []
        found |= {f"mu{t + 1}": mean / unit, f"sigma{t + 1}": covariance(t, t, is_reference).root() / unit}
        for arm, plainly, given_first in zip(arms, differences, adjusted, strict=False):
            owner = f"{arm}_" * (len(arms) > 1)
            found[f"{owner}difference{t + 1}"] = plainly / unit
            found[f"{owner}adjusted_difference{t + 1}"] = given_first / unit

    estimates = {name: _estimate(name, each, responses, design.shape[1]) for name, each in found.items()}
    standardised = (sums - np.nanmean(sums[is_reference, 0])) / unit.value
    return Outcome(estimates, scores=standardised if scores else None, detail=sums)


def _prorated(data: Responses) -> np.ndarray:
    """By person and wave. The answered items stand for the others, in proportion to their highest scores."""
    answered, highest = data.answers >= 0, data.categories - 1
    is_enough = answered.sum(axis=2) >= np.maximum(ENOUGH * answered.any(axis=0).sum(axis=1), 1)
    reachable = np.where(is_enough, answered @ highest, np.nan)
    return np.maximum(data.answers, 0).sum(axis=2) * highest.sum() / reachable


def _regression(y: np.ndarray, design: np.ndarray) -> tuple[list[_Statistic], np.ndarray]:
    """Least squares over the persons who have a y: the coefficients, and everybody's residual."""
    x = np.where((used := np.isfinite(y))[:, None], design, 0)
    if used.sum() <= design.shape[1] or np.linalg.matrix_rank(gram := x.T @ x) < design.shape[1]:
        raise InputError("Too few persons have sum scores that vary.")
    weights = np.linalg.solve(gram, x.T)
    coefficients = weights @ np.nan_to_num(y)
    residuals = y - design @ coefficients
    return list(
        map(_Statistic, coefficients.tolist(), weights * np.nan_to_num(residuals), strict=True)
    ), residuals


def _estimate(name: str, statistic: _Statistic, data: Responses, columns: int) -> Estimate:
    """Intervals are symmetric in Fisher's z for a correlation, and in the logarithm for an SD."""
    influence, value = statistic.influence, statistic.value
    if data.cluster is not None:
        influence = np.bincount(np.unique(data.cluster, return_inverse=True)[1], influence)
        columns = len(data.groups) or 1
    df = max(len(influence) - columns, 1)
    se = math.sqrt(influence @ influence * len(influence) / df)
    if name.startswith("rho") and abs(value) < 1:
        ends = Estimate.normal(math.atanh(value), se / (1 - value**2), df)[2:]
        return Estimate(value, se, *np.tanh(np.array(ends)).tolist())
    if name.startswith("sigma"):
        ends = Estimate.normal(math.log(value), se / value, df)[2:]
        return Estimate(value, se, *np.exp(np.array(ends)).tolist())
    return Estimate.normal(value, se, df)
