"""Partitioning works for any model that follows its protocol. Here that is a normal mean."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from itemsplit.partition.covariates import encode
from itemsplit.partition.growth import grow
from itemsplit.partition.nodes import GrowthSettings, Persons
from itemsplit.partition.stability import stability


def loglik(y):
    return -len(y) * y.var() / 2


class Estimates(NamedTuple):
    mean: float
    loglik: float
    n_parameters: int = 1
    warnings: tuple = ()


class Mean:
    """Both the answers and the model at its maximum."""

    n_items = 1

    def __init__(self, y):
        self.y, self.estimates = y, Estimates(y.mean(), loglik(y))
        self.n_informative = len(y)

    def __len__(self):
        return len(self.y)

    def take(self, rows):
        return Mean(self.y[rows])

    refit = take

    def fit(self):
        return self

    def tested(self):
        return (self.y - self.y.mean())[:, None], None

    def second_look(self, left, right):
        return None

    def sides(self, grouping):
        return Sides(self.y[grouping.order], grouping.sizes)


@dataclass
class Sides:
    y: np.ndarray
    sizes: np.ndarray

    def fit(self, left):
        goes_left = np.repeat(left, self.sizes)
        return loglik(self.y[goes_left]) + loglik(self.y[~goes_left]), None

    def ceilings(self, candidates, near, caution):
        return np.zeros(len(candidates))


def test_a_regression_tree_finds_the_simulated_groups():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(20, 60, 900), "site": rng.choice(list("abcd"), 900)})
    older = frame["age"] > 40
    y = rng.normal(size=900) + 4 * older + 2 * (older & frame["site"].isin(["a", "c"]))
    persons = Persons(Mean(y.to_numpy()), tuple(encode(frame)))
    root, settings = grow(persons, GrowthSettings(alpha=0.001))
    assert [node.split.rules()[0] for node in root.walk() if node.split] == ["age ≤ 40", "site: a, c"]
    assert [node.fit.mean for node in root.walk() if not node.split] == pytest.approx([0, 6, 4], abs=0.2)
    assert stability(persons, settings, 3, 0.8, 0).at_root == {"age": 1, "site": 0}
