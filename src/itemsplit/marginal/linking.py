"""The linking error: what a change owes to the choice of the items that tie the waves and the groups."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr

from itemsplit.model.estimates import Estimate, Gradient

LEAST_OTHER = 0.1  # the share of the sampling variance that is not put down to the items, at least
NEGLIGIBLE = 1e-6  # a probability
HALVINGS = 30  # of the range in which an interval's end is looked for


class Link(NamedTuple):
    """Some means that the same items hold on the scale, and the amounts by which they may all be too low."""

    means: list[int]  # positions in x
    errors: np.ndarray
    probabilities: np.ndarray
    noise: float  # the errors' variance if no item drifted. A standard error has that in it already


class Linking(NamedTuple):
    links: Sequence[Link] = ()

    def _errors(self, gradient: Gradient) -> tuple[np.ndarray, np.ndarray, float]:
        """Of a contrast: its errors, their probabilities, and their noise."""
        errors, probabilities, noise = np.zeros(1), np.ones(1), 0.0
        for link in self.links:
            if abs(weight := sum(own for p, own in gradient if p in link.means)) > 1e-9:
                errors = np.add.outer(errors, weight * link.errors).ravel()
                probabilities = np.outer(probabilities, link.probabilities).ravel()
                errors, probabilities = (each[probabilities > NEGLIGIBLE] for each in (errors, probabilities))
                noise += weight**2 * link.noise
        return errors, probabilities / probabilities.sum(), noise

    def variance(self, gradient: Gradient) -> float:
        """The mean square of a contrast's error, beyond the noise."""
        errors, probabilities, noise = self._errors(gradient)
        return max(float(probabilities @ errors**2) - noise, 0.0)

    def _below(self, se: float, gradient: Gradient, df: float | None) -> Callable[[np.ndarray], np.ndarray]:
        """The probability that the truth lies below the estimate plus each of some distances."""
        errors, probabilities, noise = self._errors(gradient)
        other = math.sqrt(max(se**2 - noise, LEAST_OTHER * se**2))
        cdf = ndtr if df is None else partial(stdtr, df)
        return lambda distances: cdf((distances[:, None] - errors) / other) @ probabilities

    def widened(self, value: Estimate, gradient: Gradient, df: float | None) -> Estimate:
        """The interval reaches further on the side to which the items leave the change open."""
        (estimate, se, lower, upper), (errors, _, noise) = value, self._errors(gradient)
        if estimate is None or lower is None or upper is None or not se or not noise:
            return value
        below, ends = self._below(se, gradient, df), np.zeros(2)
        step = np.abs(errors).max() + 2 * (upper - lower)
        for _ in range(HALVINGS):
            step /= 2
            ends -= step * np.sign(below(ends) - [0.025, 0.975])
        low, high = (estimate + ends).tolist()
        return Estimate(
            estimate, math.sqrt(se**2 + self.variance(gradient)), min(lower, low), max(upper, high)
        )

    def p_value(self, estimate: float, se: float, gradient: Gradient, df: float | None) -> float:
        """Of 0, two-sided. It is below 0.05 where the interval leaves 0 out."""
        tails = [each._below(se, gradient, df)(np.array([-estimate]))[0] for each in (self, Linking())]
        return float(max(2 * min(tail, 1 - tail) for tail in tails))
