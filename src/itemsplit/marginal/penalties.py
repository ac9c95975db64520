"""A likelihood less a penalty, whatever its engine."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from itemsplit.marginal.likelihood import Check, Likelihood, PersonTerms, Point, Precision, Result, Rule


class Penalty(Protocol):
    def value(self, x: np.ndarray) -> float: ...

    def gradient(self, x: np.ndarray) -> np.ndarray: ...

    def add_curvature(self, x: np.ndarray, information: np.ndarray) -> None: ...


class NormalPrior:
    def __init__(self, priors: Mapping[int, tuple[float, float]]) -> None:
        """A mean and an SD for each of some positions in x."""
        self.positions = list(priors)
        self.means, self.sds = np.array(list(priors.values())).reshape(-1, 2).T

    def value(self, x: np.ndarray) -> float:
        return (
            float((((x[self.positions] - self.means) / self.sds) ** 2).sum()) / 2 if self.positions else 0.0
        )

    def gradient(self, x: np.ndarray) -> np.ndarray:
        gradient = np.zeros(x.size)
        gradient[self.positions] = (x[self.positions] - self.means) / self.sds**2
        return gradient

    def add_curvature(self, x: np.ndarray, information: np.ndarray) -> None:
        information[self.positions, self.positions] += self.sds**-2


@dataclass(frozen=True)
class Penalised:
    """Implements `Likelihood`. A point's state is the point without the penalty, which is no person's."""

    plain: Likelihood
    penalty: Penalty

    @property
    def roughness(self) -> float:
        return self.plain.roughness

    def _less_penalty(self, point: Point) -> Point:
        loglik = point.loglik - self.penalty.value(point.x)
        return Point(point.x, point.rule, loglik, point.gradient - self.penalty.gradient(point.x), point)

    def begin(self, x: np.ndarray, rule: Rule = None) -> Point:
        return self._less_penalty(self.plain.begin(x, rule))

    def at(self, x: np.ndarray, rule: Rule) -> Point:
        return self._less_penalty(self.plain.at(x, rule))

    def finer_rule(self, trial: Point) -> Rule | None:
        return self.plain.finer_rule(trial.state)

    def check(self, x: np.ndarray, rule: Rule, expected: float) -> Check:
        found = self.plain.check(x, rule, expected + self.penalty.value(x))
        return found if found.point is None else found._replace(point=self._less_penalty(found.point))

    def information(self, point: Point, precision: Precision = Precision.FULL) -> np.ndarray:
        information = self.plain.information(point.state, precision)
        self.penalty.add_curvature(point.x, information)
        return information

    def map_persons(self, point: Point, function: Callable[[PersonTerms], Result]) -> Iterator[Result]:
        return self.plain.map_persons(point.state, function)
