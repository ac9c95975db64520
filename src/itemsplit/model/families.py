"""Item families: how an answer follows from the trait. A study's plan looks them up, so only NumPy is loaded.

A family is given an item's *step logits*. Step k leads from score k - 1 to score k, and has the logit
a (theta - b_k). It compares score k with k - 1 or, in a graded item, all from k up with all below.
Each element of the sequence is one step, as an array of any shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from typing import ClassVar

import numpy as np

from itemsplit.errors import require_choice

LARGEST_EXPONENT = 700  # exp overflows a little above it


def _adjacent_weights(logits: Sequence[np.ndarray]) -> list:
    """P(X = k) is proportional to exp(logits[0] + ... + logits[k - 1])."""
    if len(logits) == 1:  # the same rule in a third of the steps
        return [1.0, np.exp(np.minimum(logits[0], LARGEST_EXPONENT))]
    exponents: list = [0.0, *accumulate(logits)]
    highest = reduce(np.maximum, exponents)
    return [np.exp(exponent - highest) for exponent in exponents]


def adjacent_probabilities(logits: Sequence[np.ndarray]) -> np.ndarray:
    """P(X = k) by k, where each logit compares a score with the one below it."""
    weights = np.array(np.broadcast_arrays(*_adjacent_weights(logits)))
    return weights / weights.sum(axis=0)


@dataclass(frozen=True)
class Family:
    """Adjacent-category logits. A family with another rule overrides `probabilities` and `draw`."""

    name: str
    title: str
    has_slopes: bool
    polytomous: bool  # whether it takes items of more than two categories
    cumulative: ClassVar[bool] = False

    @property
    def has_sufficient_sum(self) -> bool:
        """Whether the sum score holds all that the answers say of the trait."""
        return not self.has_slopes

    def probabilities(self, logits: Sequence[np.ndarray]) -> np.ndarray:
        """P(X = k), with k as the first axis."""
        return adjacent_probabilities(logits)

    def draw(self, logits: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        """Scores as int8, from one uniform number each."""
        uniform = rng.random(logits[0].shape)
        *below, total = accumulate(_adjacent_weights(logits))
        reached = uniform * total
        scores = np.zeros(uniform.shape, np.int8)
        for cumulative in below:
            scores += reached > cumulative
        return scores

    def variant(self, *, has_slopes: bool | None = None, polytomous: bool | None = None) -> Family:
        """The first family that differs from this one as stated."""
        wanted = (
            self.has_slopes if has_slopes is None else has_slopes,
            self.polytomous if polytomous is None else polytomous,
        )
        return next(other for other in FAMILIES.values() if (other.has_slopes, other.polytomous) == wanted)

    def within(self, other: Family) -> bool:
        """Whether this is a special case of the other, on answers that both take."""
        same_rule = self.cumulative == other.cumulative or not (self.polytomous and other.polytomous)
        return same_rule and (other.has_slopes or not self.has_slopes)


class Graded(Family):
    """Samejima's (1969) cumulative logits: that of step k is of P(X >= k). They must fall with k."""

    cumulative = True

    def probabilities(self, logits: Sequence[np.ndarray]) -> np.ndarray:
        at_least = np.array([adjacent_probabilities([logit]) for logit in logits])
        below, above = at_least[:, 0], at_least[:, 1]
        # Of two equal differences, the one of small numbers keeps its digits.
        inner = np.where(above[1:] > 0.5, below[1:] - below[:-1], above[:-1] - above[1:])
        return np.concatenate([below[:1], inner, above[-1:]])

    def draw(self, logits: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        return (np.array(logits) > rng.logistic(size=logits[0].shape)).sum(axis=0, dtype=np.int8)


RASCH = Family("rasch", "Rasch", has_slopes=False, polytomous=False)
TWO_PL = Family("2pl", "2PL", has_slopes=True, polytomous=False)
PCM = Family("pcm", "partial credit", has_slopes=False, polytomous=True)
GPCM = Family("gpcm", "generalized partial credit", has_slopes=True, polytomous=True)
GRM = Graded("grm", "graded response", has_slopes=True, polytomous=True)
FAMILIES = {family.name: family for family in (RASCH, TWO_PL, PCM, GPCM, GRM)}


def family_named(name: str) -> Family:
    require_choice("model", name, FAMILIES)
    return FAMILIES[name]
