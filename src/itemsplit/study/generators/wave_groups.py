"""The generator for studies of trees over several waves: two populations of the longitudinal generator."""

from typing import Any

import numpy as np

from itemsplit.study.design.basics import MAX_LOGIT
from itemsplit.study.design.trait_keys import ARMS
from itemsplit.study.design.tree_setups import WaveTreeSetup
from itemsplit.study.generators.datasets import DataSet, scored
from itemsplit.study.generators.groups import focal_group, relative_slopes
from itemsplit.study.generators.longitudinal import simulate

_SHARED = {
    "items",
    "categories",
    "thresholds",
    "difficulty",
    "missing",
    "waves",
    "rho",
    "mu",
    "effect",
    "dropout",
}


def wave_groups(setup: WaveTreeSetup, rng: np.random.Generator) -> DataSet:
    covariates, focal = focal_group(setup, rng)
    others = setup.model_dump(include=_SHARED)
    others["slopes"] = np.minimum(setup.slopes * relative_slopes(setup, rng), MAX_LOGIT).tolist()
    if setup.shift or setup.trait_dependence:
        others |= {
            "n_dependent": setup.items,
            "shift": setup.shift,
            "trait_dependence": setup.trait_dependence,
        }

    answers, arm = np.empty((setup.persons, setup.waves, setup.items), np.int8), np.zeros(setup.persons, int)
    for members, keys in (~focal, others), (focal, others | _of_the_focal_group(setup)):
        drawn, count = simulate(rng=rng, persons=max(int(members.sum()), 2), **keys), members.sum()
        answers[members], arm[members] = (
            drawn.answers[:count],
            0 if drawn.group is None else drawn.group[:count],
        )
    arms: dict[str, Any] = {} if setup.effect is None else {"groups": ARMS, "group": arm}
    differs = setup.focal_change or setup.focal_effect or setup.focal_drift or setup.focal_shift
    return DataSet(
        scored(answers, setup.item_names, setup.item_categories, **arms),
        covariates=covariates,
        true_group=(focal & bool(differs)).astype(np.int8),
    )


def _of_the_focal_group(setup: WaveTreeSetup) -> dict[str, Any]:
    """To be abler is the same as to have easier items."""
    keys: dict[str, Any] = {
        "difficulty": setup.difficulty - setup.impact,
        "mu": setup.mu + setup.focal_change,
    }
    affected = [item + 1 for item in setup.pick(setup.n_affected, setup.location)]
    if setup.effect is not None:
        keys["effect"] = setup.effect + setup.focal_effect
    if setup.focal_drift:
        keys |= {"drifting": affected, "drift": setup.focal_drift}
    if setup.focal_shift:
        keys |= {"dependent": affected, "shift": setup.focal_shift}
    return keys
