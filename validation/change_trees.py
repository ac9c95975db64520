"""Answers at several waves in which a focal group differs in stated ways, and the trees that look for it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import itemsplit

CHANGE = 0.3  # outside the focal group


class Design(NamedTuple):
    """The covariate `x` defines the focal group. Item effects are in logits, and the others in SDs."""

    persons: int = 500
    items: int = 12
    waves: int = 2
    categories: int = 2
    x: str = "binary"  # or "numeric", whose upper half is focal; "trend", in proportion; "cluster"
    arms: bool = False  # the second changes by 0.4 more
    memory: float = 0.0  # this and the next three are everyone's
    stable: float = 0.0
    drift: float = 0.0  # of the two hardest items
    floor: float = 0.0  # how far the trait lies below the items
    skew: bool = False
    dropout: float = 0.0  # at each wave, and more for a low sum; a tenth of the answers are missing too
    icc: float = 0.0  # of the change, in 25 clusters
    level: float = 0.0  # this and all below are the focal group's
    spread: float = 1.0  # multiplies the SDs of its level and its change
    change: float = 0.0
    effect: float = 0.0  # the further change in its second arm
    dif: float = 0.0  # of two items, at every wave
    own_drift: float = 0.0  # of two items
    own_memory: float = 0.0  # of four items


def draw(rng, design, over, table):
    """The covariates are `x`, and three that have no effect."""
    design = Design(**design)
    n, m = design.persons, design.items
    cluster, arm = np.arange(n) % 25, rng.integers(0, 2, n) * design.arms
    x, focal = _covariate(design.x, cluster, rng)
    noise = {
        "age": rng.integers(18, 66, n),
        "sex": rng.choice(["f", "m"], n),
        "site": rng.choice(list("abcd"), n),
    }

    spread = design.spread ** np.clip(focal, 0, 1)
    z = (rng.gamma(4, 0.5, n) - 2) if design.skew else rng.standard_normal(n)
    step = CHANGE + design.change * focal + arm * (0.4 + design.effect * focal)
    step = step + rng.normal(0, (0.6 * design.icc) ** 0.5, 25)[cluster]
    slopes, locations = 1.3 * rng.lognormal(0, 0.3, m), np.linspace(-1.5, 1.5, m)
    own = rng.normal(0, design.stable, (n, m)) - design.dif * np.outer(
        focal, np.isin(np.arange(m), [2, m - 3])
    )
    drift = design.drift * (np.arange(m) >= m - 2) + design.own_drift * np.outer(
        focal, np.isin(np.arange(m), [3, m - 4])
    )
    memory = design.memory + design.own_memory * np.outer(focal, np.abs(np.arange(m) - m / 2 + 0.5) < 2)

    answers, steps = np.empty((n, design.waves, m), np.int8), np.arange(1, design.categories)
    thresholds = locations[:, None] / len(steps) ** 0.5 + 0.8 * (steps - steps.mean())
    for wave in range(design.waves):
        z = 0.7 * z + 0.51**0.5 * rng.standard_normal(n) if wave else z
        theta = spread * z + design.level * (focal - 0.5) + wave * step / (design.waves - 1) - design.floor
        logits = slopes[:, None] * (theta[:, None, None] - thresholds) + own[:, :, None]
        if wave:
            pull = np.where(answers[:, wave - 1, :, None] >= steps, 1, -1)
            logits += memory[:, :, None] * pull - drift[:, :, None]
        log_weights = np.pad(logits.cumsum(axis=2), [(0, 0), (0, 0), (1, 0)])
        answers[:, wave] = (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=2)
    if design.dropout:
        _lose(answers, design.dropout, rng)
    data = itemsplit.Responses(
        answers,
        tuple(f"item{j + 1:02}" for j in range(m)),
        tuple(f"t{wave + 1}" for wave in range(design.waves)),
        (tuple(map(str, range(design.categories))),) * m,
        groups=("control", "treated") if design.arms else (),
        group=arm if design.arms else None,
        cluster=cluster if design.icc else None,
    )
    return itemsplit.DataSet(data, covariates={"x": x, **noise})


def _covariate(kind, cluster, rng):
    n = len(cluster)
    if kind in ("numeric", "trend"):
        x = rng.standard_normal(n)
        return x, 1.0 * (x > 0) if kind == "numeric" else 0.5 + x / 2
    focal = cluster % 2 if kind == "cluster" else rng.integers(0, 2, n)
    return np.array(["no", "yes"])[focal], 1.0 * focal


def _lose(answers, dropout, rng):
    present = np.ones(len(answers), bool)
    for wave in range(1, answers.shape[1]):
        score = answers[:, wave - 1].clip(0).sum(axis=1)
        present &= (
            rng.logistic(size=len(score))
            > np.log(dropout / (1 - dropout)) - (score - score.mean()) / score.std()
        )
        answers[~present, wave] = -1
    answers[rng.random(answers.shape) < 0.1] = -1


def first_split(data, setup):
    design, covariates = Design(**setup["design"]), pd.DataFrame(data.covariates)
    holdout = 0.5 if setup["table"] == "held out" else 0
    tree = itemsplit.tree(data.responses, covariates, over=setup["over"], max_depth=1, holdout=holdout)
    is_found = bool(tree.root.split) and tree.root.split.variable == "x"
    rates = {"splits": bool(tree.root.split), "found": is_found}
    if is_found and setup["table"] in ("searched", "held out"):
        changes = tree.coef().change2.to_numpy()
        errors = changes - [CHANGE, CHANGE + design.change]
        rates |= {
            "difference": changes[1] - changes[0],
            "covers": np.mean(np.abs(errors) < 1.96 * tree.se().change2),
        }
    return rates
