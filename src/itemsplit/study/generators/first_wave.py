"""What a setup implies for the first wave's sum score: the share at its floor, and who passes an entry."""

from functools import lru_cache
from typing import Any

import numpy as np

from itemsplit.model.families import family_named
from itemsplit.model.sums import sum_probabilities
from itemsplit.study.design.setups import LongitudinalSetup

NORMAL = np.linspace(-6, 6, 49)
WEIGHTS = np.exp(-(NORMAL**2) / 2) / np.exp(-(NORMAL**2) / 2).sum()
REACH, HALVINGS = 30.0, 30


def step_logits(slopes: np.ndarray, steps: np.ndarray, distances: Any) -> list[np.ndarray]:
    """From the trait's distance above each step's threshold. A step that an item lacks is never taken."""
    logits = [slopes * distance for distance in distances]
    for step, logit in zip(steps[1:], logits[1:], strict=True):
        logit[..., np.isinf(step)] = -np.inf
    return logits


def locations(setup: LongitudinalSetup) -> np.ndarray:
    """The items' locations, which may have to put a stated share of persons at the lowest sum."""
    moved = _difficulty(type(setup), setup.model_dump_json(exclude_defaults=True)) if setup.floor else 0
    return np.array(setup.locations) + moved


@lru_cache(maxsize=256)
def _difficulty(kind: type[LongitudinalSetup], dumped: str) -> float:
    setup = kind.model_validate_json(dumped)
    theta, weights = _trait(setup, 0)
    difficulty, step = 0.0, REACH
    for _ in range(HALVINGS):
        share = weights @ _curves(setup, theta, np.add(setup.locations, difficulty))[0].prod(axis=1)
        step /= 2
        difficulty += step if share < setup.floor else -step
    return difficulty


def entrants_lead(setup: LongitudinalSetup, arm: int) -> np.ndarray:
    """By wave: how far the trait of an arm's entrants lies above the mean of all, by its regression."""
    if (entry := setup.admission) is None:
        return np.zeros(setup.waves)
    theta, weights = _trait(setup, arm)
    curves = _curves(setup, theta, locations(setup) + setup.arm_drifts(0)[arm])
    sums = sum_probabilities(curves.transpose(2, 0, 1), len(theta))
    weights = weights * sums[entry.admits(np.arange(len(sums)))].sum(axis=0)
    explained = setup.coefficients[:, 0] @ setup.coefficients
    with_first = explained + [setup.covariance(0, t, arm) for t in range(setup.waves)]
    return (weights @ theta / weights.sum() - setup.mean(0, arm)) * with_first / with_first[0]


def _trait(setup: LongitudinalSetup, arm: int) -> tuple[np.ndarray, np.ndarray]:
    """Its nodes and their weights."""
    sd, explained, weights = setup.sd(0, arm), np.linalg.norm(setup.coefficients[:, 0]), WEIGHTS
    if setup.skew and explained:
        nodes, weights = sd * setup.skewed(NORMAL[:, None]) + explained * NORMAL, np.outer(WEIGHTS, WEIGHTS)
    else:
        nodes = np.hypot(sd, explained) * setup.skewed(NORMAL)
    return setup.mean(0, arm) + nodes.ravel(), weights.ravel()


def _curves(setup: LongitudinalSetup, theta: np.ndarray, locations: np.ndarray) -> np.ndarray:
    """The probabilities by score, theta and item, over any stable effect."""
    stable, steps = setup.by_item("trait_dependence"), setup.steps
    effects, weights = (NORMAL, WEIGHTS) if stable.any() else (np.zeros(1), np.ones(1))
    distance = theta[:, None, None] + effects[:, None] * stable - locations
    logits = step_logits(setup.by_item("slopes"), steps, (distance - step for step in steps))
    curves = weights @ family_named(setup.item_model).probabilities(logits)
    guessed = setup.by_item("guessing") * curves[0]
    curves[0] -= guessed
    curves[1] += guessed
    curves[..., setup.unasked(0)] = np.eye(len(curves))[0, :, None, None]
    return curves
