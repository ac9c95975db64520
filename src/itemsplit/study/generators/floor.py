"""The items' locations in a setup, which may have to put a stated share of persons at the lowest sum."""

from functools import lru_cache

import numpy as np

from itemsplit.model.families import family_named
from itemsplit.study.design.setups import LongitudinalSetup

NORMAL = np.linspace(-6, 6, 49)
WEIGHTS = np.exp(-(NORMAL**2) / 2) / np.exp(-(NORMAL**2) / 2).sum()
REACH, HALVINGS = 30.0, 30


def locations(setup: LongitudinalSetup) -> np.ndarray:
    return np.array(setup.locations) + (
        _difficulty(setup.model_dump_json(exclude_defaults=True)) if setup.floor else 0
    )


@lru_cache(maxsize=256)
def _difficulty(dumped: str) -> float:
    setup = LongitudinalSetup.model_validate_json(dumped)
    sd, affinity = np.sqrt(1 + setup.n_covariates * setup.covariate_level**2), np.zeros(setup.items)
    affinity[setup.dependent_items] = setup.trait_dependence
    # By theta, stable effect and item.
    distance = sd * NORMAL[:, None, None] + NORMAL[:, None] * affinity - setup.locations
    difficulty, step = 0.0, REACH
    for _ in range(HALVINGS):
        logits = [setup.slope_of_items * (distance - difficulty - each) for each in setup.steps]
        share = WEIGHTS @ (WEIGHTS @ family_named(setup.item_model).probabilities(logits)[0]).prod(axis=1)
        step /= 2
        difficulty += step if share < setup.floor else -step
    return difficulty
