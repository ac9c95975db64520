"""The distribution of a sum score given the trait."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from itemsplit.model.families import Family
from itemsplit.model.parameters import ZERO
from itemsplit.model.structure import Slot

EFFECTS = np.linspace(-6, 6, 121)  # the values of a stable effect, in its SDs


def curves(family: Family, slot: Slot, x: np.ndarray, theta: np.ndarray, group: int = 0) -> np.ndarray:
    """P(X = k | theta) by k from 0 to the slot's highest score, averaged over any stable effect."""
    effects = EFFECTS if slot.stable != ZERO else np.zeros(1)
    weights = np.exp(-(effects**2) / 2)
    found = np.zeros((slot.scores[-1] + 1, len(theta)))
    given_effect = family.probabilities(slot.step_logits(x, theta[:, None], effects, group))
    found[list(slot.scores)] = given_effect @ weights / weights.sum()
    return found


def narrowest_posterior(slots: Iterable[Slot], x: np.ndarray, sd: float) -> float:
    """Its SD, as a share of the trait's. A score's variance is at most a quarter of its squared range."""
    most_information = sum((x[slot.slope] * sd * np.ptp(slot.scores)) ** 2 / 4 for slot in slots)
    return (1 + most_information) ** -0.5


def with_item(sums: np.ndarray, item: np.ndarray) -> np.ndarray:
    """One step of the recursion of Lord and Wingersky (1984). Both are by score and theta."""
    longer = np.zeros((len(sums) + len(item) - 1, sums.shape[1]))
    for score, probability in enumerate(item):
        longer[score : score + len(sums)] += sums * probability
    return longer


def sum_probabilities(items: Iterable[np.ndarray], nodes: int) -> np.ndarray:
    """P(S = s | theta) by s from 0, from the items' `curves`."""
    return reduce(with_item, items, np.ones((1, nodes)))
