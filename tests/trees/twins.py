"""Simulated answers, and the conditional likelihood by listing every possible answer pattern."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import logsumexp

from itemsplit.data.responses import Responses


def draw(rng, ability, difficulty, categories=2, missing=0.0):
    steps = np.linspace(-1, 1, categories - 1) * (categories > 2)
    logits = (ability[:, None] - difficulty)[:, :, None] - steps
    log_weights = np.pad(logits.cumsum(axis=2), [(0, 0), (0, 0), (1, 0)])
    scores = (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=2).astype(np.int8)
    scores[rng.random(scores.shape) < missing] = -1
    return scores


def responses(scores, categories=None):
    categories = categories or max(2, int(scores.max()) + 1)
    m = scores.shape[1]
    names = tuple(f"i{j + 1:02}" for j in range(m))
    return Responses(scores[:, None], names, ("t1",), (tuple(map(str, range(categories))),) * m)


def as_frame(scores):
    return pd.DataFrame(scores, columns=responses(scores).items).mask(scores < 0)


def three_groups(n=900, m=12, seed=2, missing=0.0):
    """Items 2 and 7 are harder for men; among men, items 4 and 10 are harder above age 40."""
    rng = np.random.default_rng(seed)
    age, man = 5 * rng.integers(4, 14, n), rng.random(n) < 0.5
    difficulty = np.tile(np.linspace(-1.5, 1.5, m), (n, 1))
    difficulty[np.ix_(man, [1, 6])] += 1.6
    difficulty[np.ix_(man & (age > 40), [3, 9])] += 1.8
    frame = as_frame(draw(rng, rng.standard_normal(n), difficulty, missing=missing))
    return frame.assign(age=age, sex=np.where(man, "m", "f"), school=rng.choice(["north", "east", "west"], n))


def person_logliks(scores, thresholds):
    """thresholds: (items, categories - 1)."""
    m, top = thresholds.shape
    eta = np.pad(-thresholds.cumsum(axis=1), [(0, 0), (1, 0)])
    result = np.zeros(len(scores))
    for answered in np.unique(scores >= 0, axis=0):
        items, rows = np.flatnonzero(answered), ((scores >= 0) == answered).all(axis=1)
        patterns = np.array(list(product(range(top + 1), repeat=len(items))), int)
        weights = np.where(
            patterns.sum(axis=1) == np.arange(m * top + 1)[:, None], eta[items, patterns].sum(axis=1), -np.inf
        )
        given = scores[rows][:, items]
        result[rows] = eta[items, given].sum(axis=1) - logsumexp(weights, axis=1)[given.sum(axis=1)]
    return result


def supremum(scores, categories):
    shape = scores.shape[1], categories - 1
    return -minimize(lambda b: -person_logliks(scores, b.reshape(shape)).sum(), np.zeros(shape).ravel()).fun
