"""The generator for studies of Rasch trees: one wave, covariates, and a focal group."""

import numpy as np

from itemsplit.data.responses import MISSING
from itemsplit.model.families import PCM
from itemsplit.study.design.tree_setups import FocalSetup, TreeSetup
from itemsplit.study.generators.datasets import DataSet, scored

LEVELS = 100  # of a numeric covariate


def focal_group(setup: FocalSetup, rng: np.random.Generator) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The covariates, and whether each person is in the group that they define."""
    covariates = {"binary": rng.integers(0, 2, setup.persons)}
    for name in ["numeric", *(f"noise{number + 1}" for number in range(setup.n_noise))]:
        covariates[name] = rng.integers(1, LEVELS + 1, setup.persons)
    second, high = covariates["binary"] == 1, covariates["numeric"] > round(setup.cut * LEVELS)
    return covariates, {"binary": second, "numeric": high, "interaction": second & high}[setup.structure]


def relative_slopes(setup: FocalSetup, rng: np.random.Generator) -> np.ndarray:
    """Nothing is drawn for equal ones, which leaves those setups their data sets."""
    return rng.lognormal(0, setup.slope_sd, setup.items) if setup.slope_sd else np.ones(setup.items)


def groups(setup: TreeSetup, rng: np.random.Generator) -> DataSet:
    covariates, focal = focal_group(setup, rng)
    slopes = relative_slopes(setup, rng)
    theta = rng.standard_normal(setup.persons) + setup.impact * focal
    distance = theta[:, None] - np.array(setup.locations)
    if has_dif := bool(setup.dif and setup.n_dif):
        distance[:, setup.pick(setup.n_dif, setup.location)] -= setup.dif * focal[:, None]
    answers = PCM.draw([slopes * (distance - step) for step in setup.steps], rng)
    if setup.missing:
        answers[rng.random(answers.shape) < setup.missing] = MISSING
    return DataSet(
        scored(answers[:, None], setup.item_names, setup.item_categories),
        covariates=covariates,
        true_group=(focal & has_dif).astype(np.int8),
    )
