"""Simulated data sets with known groups, for the benchmarks of Rasch trees."""

import numpy as np
import pandas as pd


def answers(difficulty, ability, rng, missing=0.0):
    """Rasch answers, from a difficulty for each person and item."""
    solved = rng.logistic(size=difficulty.shape) < ability[:, None] - difficulty
    frame = pd.DataFrame(solved.astype(np.int8), columns=[f"i{j + 1:02}" for j in range(solved.shape[1])])
    return frame.mask(rng.random(solved.shape) < missing) if missing else frame


def four_leaves(n, distinct, m=45, missing=0.0, seed=1):
    """Men divide at 40% of the range of x, and women by region."""
    rng = np.random.default_rng(seed)
    x, region = rng.integers(1, distinct + 1, n), rng.choice(list("abcdef"), n)
    man = rng.random(n) < 0.5
    difficulty = np.tile(np.linspace(-2, 2, m), (n, 1))
    for first, who in (4, man), (9, man & (x > 0.4 * distinct)), (7, ~man & np.isin(region, ["b", "e"])):
        difficulty[who, first % m :: 10] += 0.8
    frame = answers(difficulty, rng.standard_normal(n), rng, missing)
    return frame.assign(x=x, region=region, sex=np.where(man, "m", "f"))


def ten_leaves(n=23_000, m=45, seed=1):
    """The size of Kopf, Zeileis and Strobl's quiz: six covariates, one of them with 16 nominal levels."""
    rng = np.random.default_rng(seed)
    age, state, reading = rng.integers(16, 70, n), rng.integers(0, 16, n), rng.integers(0, 7, n)
    man, student, school = rng.random(n) < 0.5, rng.random(n) < 0.4, rng.integers(0, 4, n)
    young, west, north = (
        age <= 35,
        np.isin(state, [1, 4, 5, 9, 12, 15]),
        np.isin(state, [0, 3, 4, 7, 8, 10, 13]),
    )
    groups = [
        *(man, man & young, man & young & student, man & ~young & west, man & ~young & ~west & (reading > 3)),
        *(~man & north, ~man & north & (age > 45), ~man & ~north & student, ~man & ~north & ~student & young),
    ]
    difficulty = np.tile(rng.permutation(np.linspace(-2, 2, m)), (n, 1))
    for first, who in enumerate(groups):
        difficulty[who, first::9] += 0.9 if first in (0, 1, 5) else 0.7
    return answers(difficulty, rng.standard_normal(n), rng).assign(
        age=age,
        state=[f"S{number + 1:02}" for number in state],
        sex=np.where(man, "m", "f"),
        student=np.where(student, "yes", "no"),
        reading=pd.Categorical(reading, ordered=True),
        school=np.array(list("abcd"))[school],
    )
