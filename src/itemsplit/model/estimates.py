"""A value with its uncertainty, and the delta method."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

Z95 = 1.959963984540054

Gradient = Sequence[tuple[int, float]]  # a function's derivatives, each with its position in x


class Estimate(NamedTuple):
    """A value with its standard error and 95% interval. What is not known is None."""

    estimate: float | None = None
    se: float | None = None
    lower: float | None = None
    upper: float | None = None

    @classmethod
    def normal(cls, value: float, se: float, df: float | None = None) -> Estimate:
        """With a t interval, if the standard error has few degrees of freedom."""
        reach = se * (Z95 if df is None else t_quantile(df))
        return cls(value, se, value - reach, value + reach)

    @property
    def excludes_zero(self) -> bool:
        return self.lower is not None and self.upper is not None and (self.lower > 0 or self.upper < 0)


class GroupTest(NamedTuple):
    """Whether the groups differ at all in their change to one wave, by Wald's test."""

    estimand: str  # such as difference2 or adjusted_difference2
    statistic: float
    df: int
    p: float
    p_holm: dict[str, float]  # of each group's difference from the reference group, adjusted for their number


@lru_cache(maxsize=64)
def t_quantile(df: float) -> float:
    return float(stdtrit(df, 0.975))


def delta_method(
    value: float, gradient: Gradient, covariance: np.ndarray | None, df: float | None = None
) -> Estimate:
    """A function of the parameters. It has no standard error if it is fixed, or if there is no covariance."""
    if not math.isfinite(value):
        return Estimate()
    se = standard_error(gradient, covariance)
    return Estimate.normal(value, se, df) if se else Estimate(value)


def standard_error(gradient: Gradient, covariance: np.ndarray | None) -> float:
    if covariance is None:
        return 0.0
    entry = covariance.item
    return math.sqrt(max(sum([a * b * entry(p, q) for p, a in gradient for q, b in gradient]), 0.0))


def holm(p: np.ndarray) -> np.ndarray:
    """The p-values, adjusted by Holm's method."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
