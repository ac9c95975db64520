"""Tests with and without DIF, whose items need not follow the Rasch model, and what a tree makes of them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import itemsplit


class Design(NamedTuple):
    persons: int = 500
    items: int = 20
    categories: int = 2
    covariates: str = "binary,age"
    focal: str = "binary == 'b'"  # who has the impact and the DIF
    impact: float = 0.0  # logits of ability
    dif: float = 0.0  # logits, on two items
    missing: float = 0.0
    ability: float = 0.0  # the mean, outside the focal group
    slopes: float = 0.0  # the SD of the items' log slopes
    fault: str = ""  # "graded", "guessing", "booklets", or a skewed trait of unequal "spread"

    @property
    def with_dif(self):
        return [self.items // 3, 2 * self.items // 3]


def draw(rng, design, table):
    design = Design(**design)
    persons = _persons(design.persons, rng)
    focal = persons.eval(design.focal).to_numpy()
    difficulty = np.tile(np.linspace(-2, 2, design.items), (design.persons, 1))
    difficulty[:, design.with_dif] += design.dif * focal[:, None]
    ability = rng.normal(design.ability, size=design.persons)
    if design.fault == "spread":
        ability = (rng.gamma(4, 0.5, design.persons) - 2) * (0.7 + 0.7 * focal)
    scores = _scores(design, difficulty, ability + design.impact * focal, rng)

    scores[rng.random(scores.shape) < design.missing] = -1
    if design.fault == "booklets":  # the abler group skips the easiest quarter, and the other the hardest
        quarter = np.arange(design.items) * 4 // design.items
        scores[np.where(focal[:, None], quarter == 0, quarter == 3)] = -1
    return itemsplit.DataSet(scores[:, None], covariates=dict(persons[design.covariates.split(",")]))


def _persons(n, rng):
    shares, rating = 0.6 ** np.arange(16), rng.integers(1, 6, n)
    return pd.DataFrame(
        {
            "binary": rng.choice(["a", "b"], n),
            "age": rng.integers(18, 66, n),
            "income": rng.standard_normal(n),
            "rating": rating,
            "grade": rating,  # the tree takes this one as ordered levels
            "region": rng.choice(list("abcdef"), n),
            "country": rng.choice(list("abcdefghijklmnop"), n, p=shares / shares.sum()),
            "minority": np.where(rng.random(n) < 0.1, "y", "n"),
        }
    )


def _scores(design, difficulty, ability, rng):
    is_ordered = design.categories > 2
    steps = np.linspace(-1, 1, design.categories - 1) * is_ordered
    slopes = rng.lognormal(0, design.slopes, design.items)[:, None]
    logits = slopes * ((ability[:, None] - difficulty / (1 + is_ordered))[:, :, None] - steps)
    if design.fault == "graded":
        return (1.7 * logits > rng.logistic(size=(*difficulty.shape, 1))).sum(axis=2)
    log_weights = np.pad(logits.cumsum(axis=2), [(0, 0), (0, 0), (1, 0)])
    scores = (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=2)
    return scores | (rng.random(scores.shape) < 0.2) if design.fault == "guessing" else scores


def first_split(data, setup, statistic):
    covariates = pd.DataFrame(data.covariates)
    if "grade" in covariates:
        covariates["grade"] = pd.Categorical(covariates["grade"], ordered=True)
    tree = itemsplit.tree(data.responses, covariates, model="pcm", statistic=statistic, max_depth=1)
    if not tree.root.children:
        return {"splits": False}
    flagged = set(tree.differing_items(1))
    with_dif = {data.responses.items[i] for i in Design(**setup["design"]).with_dif}
    return {
        "splits": True,
        "sound_item_flagged": bool(flagged - with_dif),
        "dif_flagged": len(flagged & with_dif) / 2,
    }
