"""What is asked of an engine beside its likelihood, and of one that locates persons."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from itemsplit.marginal.likelihood import Likelihood, Rule


class Locations(NamedTuple):
    """By wave and row of the data. NaN where there is none; theta is infinite where its maximum is."""

    theta: np.ndarray
    se: np.ndarray
    correlation: np.ndarray  # of the error with that at the first wave
    lost: np.ndarray  # by row: no rule gave these answers a probability, so they have no posterior


class OverBudget(Exception):
    """An engine needs a rule that costs more than another engine would."""


class Engine(Likelihood, Protocol):
    def describe(self, rule: Rule) -> Mapping[str, float]:
        """A rule as named numbers, for a calibration to keep. They say nothing of any person."""


class Scorer(Protocol):
    def locations(self, x: np.ndarray, described: Mapping[str, float], method: str) -> Locations:
        """By "wle", "ml" or "eap", under a rule that `describe` gave, perhaps for other persons."""
