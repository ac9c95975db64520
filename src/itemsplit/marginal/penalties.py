"""A likelihood less a prior or another term, whatever its engine."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from itemsplit.marginal.likelihood import Check, Likelihood, PersonTerms, Point, Precision, Rule


class Penalty(Protocol):
    def value(self, x: np.ndarray) -> float: ...

    def gradient(self, x: np.ndarray) -> np.ndarray: ...

    def add_curvature(self, x: np.ndarray, information: np.ndarray) -> None: ...

    def share_out(self, x: np.ndarray, terms: PersonTerms) -> PersonTerms:
        """The persons' terms, less their parts of it. A prior is no person's."""
        return terms


class Belief(NamedTuple):
    """The mean of some parameters is normal, and so is each one's distance from that mean."""

    positions: list[int]  # in x
    mean: float = 0.0
    sd: float = math.inf
    spread: float = math.inf


class NormalPrior(Penalty):
    def __init__(self, beliefs: Sequence[Belief]) -> None:
        self.positions = [p for belief in beliefs for p in belief.positions]
        self.means = np.array([belief.mean for belief in beliefs for _ in belief.positions])
        self.precision, start = np.zeros((len(self.positions),) * 2), 0
        for positions, _, sd, spread in beliefs:
            size, own = len(positions), slice(start, start + len(positions))
            self.precision[own, own] = (np.eye(size) - 1 / size) / spread**2 + (size * sd) ** -2
            start += size

    def value(self, x: np.ndarray) -> float:
        if not self.positions:
            return 0.0
        distance = x[self.positions] - self.means
        return float(distance @ self.precision @ distance) / 2

    def gradient(self, x: np.ndarray) -> np.ndarray:
        gradient = np.zeros(x.size)
        gradient[self.positions] = self.precision @ (x[self.positions] - self.means)
        return gradient

    def add_curvature(self, x: np.ndarray, information: np.ndarray) -> None:
        information[np.ix_(self.positions, self.positions)] += self.precision


@dataclass(frozen=True)
class Penalised:
    """Implements `Likelihood`. A point's state is the point without the penalty."""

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

    def map_persons[Result](
        self, point: Point, function: Callable[[PersonTerms], Result]
    ) -> Iterator[Result]:
        return self.plain.map_persons(
            point.state, lambda terms: function(self.penalty.share_out(point.x, terms))
        )
