"""The joint model's likelihood: that of free shifts and variances, tied to strengths and a share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from itemsplit.marginal.likelihood import Check, Likelihood, PersonTerms, Point, Precision, Rule
from itemsplit.model.joint import Causes


@dataclass(frozen=True)
class Tied:
    """Implements `Likelihood`. A point's state is that of the free model."""

    free: Likelihood
    causes: Causes

    @property
    def roughness(self) -> float:
        return self.free.roughness

    def _tied(self, x: np.ndarray, point: Point) -> Point:
        return Point(x, point.rule, point.loglik, self.causes.pulled_back(x, point.gradient), point)

    def begin(self, x: np.ndarray, rule: Rule = None) -> Point:
        return self._tied(x, self.free.begin(self.causes.expanded(x), rule))

    def at(self, x: np.ndarray, rule: Rule) -> Point:
        return self._tied(x, self.free.at(self.causes.expanded(x), rule))

    def finer_rule(self, trial: Point) -> Rule | None:
        return self.free.finer_rule(trial.state)

    def check(self, x: np.ndarray, rule: Rule, expected: float) -> Check:
        found = self.free.check(self.causes.expanded(x), rule, expected)
        return found if found.point is None else found._replace(point=self._tied(x, found.point))

    def information(self, point: Point, precision: Precision = Precision.FULL) -> np.ndarray:
        """Without the bend of the ties. That term has mean 0, and could make it indefinite at w = 0 or 1."""
        half = self.causes.pulled_back(point.x, self.free.information(point.state, precision))
        return self.causes.pulled_back(point.x, half.T)

    def map_persons[Result](
        self, point: Point, function: Callable[[PersonTerms], Result]
    ) -> Iterator[Result]:
        def apply(terms: PersonTerms) -> Result:
            return function(terms._replace(scores=self.causes.pulled_back(point.x, terms.scores)))

        return self.free.map_persons(point.state, apply)
