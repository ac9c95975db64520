"""The persons that reach a power or a width, from setups that differ in their persons.

On the right scales both curves are nearly straight: the probit of the power against the root of the persons,
and the logarithm of the width against theirs.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from itemsplit.model.estimates import Z95
from itemsplit.study.design.config import Study
from itemsplit.study.design.reporting import Goal
from itemsplit.study.summary.measures import share_mcse
from itemsplit.study.summary.rows import Row

NORMAL = NormalDist()
SCORING_STEPS = 10
FARTHEST = 4.0  # probit, beyond which no count of replications tells powers apart


class Curve(NamedTuple):
    goal: Goal
    scenario: dict[str, Any]  # the setup without its persons, the model and the method
    rows: list[Row]  # by their persons
    line: np.ndarray  # its intercept and slope
    needed: tuple[int, int, int] | None  # the persons, and the ends of their 95% Monte Carlo interval

    def at(self, persons: float) -> float:
        y = self.line @ [1, _stretched(self.goal, persons)]
        return NORMAL.cdf(y) if self.goal.power else math.exp(-y)

    @property
    def nearest(self) -> Row:
        return min(self.rows, key=lambda row: abs(row["persons"] - (self.needed or [math.inf])[0]))


def reached(goal: Goal, row: Row) -> tuple[float, float]:
    """With its Monte Carlo SE. A trial whose fit fails has found nothing."""
    if goal.width:
        return row["interval_width"], row["interval_width_mcse"]
    power = row["rejection"] * row["n_ok"] / row["replications"] if row["n_interval"] else 0.0
    return power, share_mcse(power, row["replications"])


def curves(study: Study, rows: Sequence[Row]) -> list[Curve]:
    if not (goal := study.settings.goal):
        return []
    keys = [key for key in (*study.factors, "model", "method") if key != "persons"]
    scenarios = defaultdict(list)
    for row in sorted(
        (row for row in rows if row["estimand"] == goal.estimand), key=lambda row: row["persons"]
    ):
        scenarios[tuple(row[key] for key in keys)].append(row)
    order = dict.fromkeys(tuple(row[key] for key in keys) for row in rows)
    return [
        fitted(goal, dict(zip(keys, levels, strict=True)), scenarios[levels])
        for levels in order
        if levels in scenarios
    ]


def fitted(goal: Goal, scenario: dict[str, Any], rows: list[Row]) -> Curve:
    """Nothing is extrapolated: the answer must lie among the simulated sizes.

    Least squares with renewed weights give the probit regression, in which a power of 0 or 1 counts too.
    """
    sizes = [_stretched(goal, row["persons"]) for row in rows]
    expected: Sequence[float | None] = [None] * len(rows)
    for _ in range(SCORING_STEPS if goal.power else 1):
        points = np.c_[sizes, [_straightened(goal, *each) for each in zip(rows, expected, strict=True)]]
        x, y, se = points[np.isfinite(points).all(axis=1) & (points[:, 2] > 0)].T
        if len(set(x)) < 2 or len({reached(goal, row)[0] for row in rows}) < 2:
            return Curve(goal, scenario, rows, np.full(2, math.nan), None)
        design = np.column_stack([np.ones(len(x)), x]) / se[:, None]
        covariance = np.linalg.inv(design.T @ design)
        line = covariance @ design.T @ (y / se)
        expected = [line @ [1, size] for size in sizes]
    if len(x) > 2:  # a curve that bends is known less well than its points' errors say
        covariance *= max(1, np.sum((y / se - design @ line) ** 2) / (len(x) - 2))

    target = NORMAL.inv_cdf(goal.power) if goal.power else -math.log(goal.width or 1)
    root = (target - line[0]) / line[1] if line[1] > 0 else math.nan
    if not x.min() <= root <= x.max():
        return Curve(goal, scenario, rows, line, None)
    reach = Z95 * math.sqrt([1, root] @ covariance @ [1, root]) / line[1]
    ends = root, max(0, root - reach), root + reach
    persons, lower, upper = (math.ceil(end**2 if goal.power else math.exp(end)) for end in ends)
    return Curve(goal, scenario, rows, line, (persons, lower, upper))


def guess(goal: Goal, row: Row) -> float:
    """The persons that one size suggests, if errors fall with the root of the persons."""
    if goal.width:
        return row["persons"] * (row["interval_width"] / goal.width) ** 2
    # The means are far more precise than the rate of rejections. But a few wild fits ruin them.
    power, _ = reached(goal, row)
    z = (
        Z95 + NORMAL.inv_cdf(power)
        if 0.15 < power < 0.97
        else 2 * Z95 * abs(row["mean"]) / row["interval_width"]
    )
    return row["persons"] * ((Z95 + NORMAL.inv_cdf(goal.power or 0)) / max(z, 1e-3)) ** 2


def _stretched(goal: Goal, persons: float) -> float:
    return math.sqrt(persons) if goal.power else math.log(persons)


def _straightened(goal: Goal, row: Row, expected: float | None) -> tuple[float, float]:
    """A value that rises with the persons, and its Monte Carlo SE. A power is linearised at `expected`."""
    value, mcse = reached(goal, row)
    if goal.width:
        return (-math.log(value), mcse / value) if value > 0 else (math.nan, math.nan)
    n = row["replications"]
    probit = NORMAL.inv_cdf((value * n + 0.5) / (n + 1)) if expected is None else expected
    probit = min(max(probit, -FARTHEST), FARTHEST)
    power, density = NORMAL.cdf(probit), NORMAL.pdf(probit)
    return probit + (value - power) / density, math.sqrt(power * (1 - power) / n) / density
