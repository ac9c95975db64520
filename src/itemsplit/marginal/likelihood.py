"""What is asked of a likelihood. The search, the standard errors and the tests use nothing else."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import reduce
from operator import iadd
from typing import Any, NamedTuple, Protocol

import numpy as np

# How an engine integrates over the trait, such as its grid. Others only hand it back.
# For a given rule the log-likelihood is a smooth function of x.
Rule = Any


@dataclass(slots=True)
class Point:
    """The log-likelihood at x, as one rule gives it."""

    x: np.ndarray
    rule: Rule
    loglik: float
    gradient: np.ndarray
    state: Any  # what the likelihood keeps of the evaluation, for its own use


class Precision(Enum):
    """Of the information. An engine may give more than is asked for."""

    COMPLETE = auto()  # as if the trait were observed, which is about right for one item among many
    STEERING = auto()  # enough to choose a step
    CAREFUL = auto()  # the same, where the search is slow
    ONE_ITEM = auto()  # enough for the standard error of a parameter of which little information is missing
    FULL = auto()


class Check(NamedTuple):
    """What a likelihood found when it checked a rule near the maximum."""

    point: Point | None  # the same place under a better rule, if there is one
    settled: bool  # whether to stop refining
    accurate: bool
    # A rule of random error cannot judge itself by the log-likelihood. It is accurate if the better one moves
    # no estimate by more than so many standard errors, which only the search can tell.
    within: float = 0.0


class PersonTerms(NamedTuple):
    """Of some persons. Over all persons, they add up to the log-likelihood and its gradient."""

    rows: np.ndarray  # in the data
    loglik: np.ndarray  # (persons,)
    scores: np.ndarray  # (persons, parameters)


class HasPersons(Protocol):
    def map_persons[Result](
        self, point: Point, function: Callable[[PersonTerms], Result]
    ) -> Iterator[Result]:
        """A function of each block of persons. All their scores at once may not fit in memory."""


class Likelihood(HasPersons, Protocol):
    @property
    def roughness(self) -> float:
        """1 where rules are as good as exact. Above that, a search need not come as close to the maximum."""

    def begin(self, x: np.ndarray, rule: Rule = None) -> Point:
        """The point under this rule or one that suits x, refined if that gives no finite value."""

    def at(self, x: np.ndarray, rule: Rule) -> Point:
        """The value and the gradient."""

    def finer_rule(self, trial: Point) -> Rule | None:
        """The rule that is needed to judge this point, if its own is too coarse for that."""

    def check(self, x: np.ndarray, rule: Rule, expected: float) -> Check:
        """Compare the log-likelihood that `rule` forecasts at x with another rule's."""

    def information(self, point: Point, precision: Precision = Precision.FULL) -> np.ndarray:
        """The observed information, as a new array."""


def score_products(likelihood: HasPersons, point: Point) -> np.ndarray:
    """Between two inverses of the information, they give a covariance that survives a wrong model."""
    return reduce(iadd, likelihood.map_persons(point, lambda block: block.scores.T @ block.scores))
