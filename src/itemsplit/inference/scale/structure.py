"""Does one trait explain the items' correlations? Each item's loading, each pair, and two sets of items.

Free slopes bend towards a dependent pair or a second trait, which hides it from residuals such as Yen's Q3.
So these statistics are ratios of correlations, in which slopes cancel. Items of unequal difficulty correlate
less than their loadings say, and the same statistic of the implied correlations takes that out.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from itemsplit.inference.scale.correlations import Correlations
from itemsplit.inference.scale.wave import FEWEST_PERSONS, Wave

FEWEST_UNUSUAL = 10  # answers besides an item's commonest; with fewer, its correlations rest on a few persons
FEWEST_FOR_LOADINGS, FEWEST_FOR_PAIRS = 3, 4  # items
SMALLEST_SET = 3
LEAST_UNIQUENESS = 0.1
LARGEST_BASELINE = 0.2  # a fit implies more only where a pair has made its own slopes run away


@dataclass(frozen=True, eq=False)
class Dimensions:
    """Values, each with its jackknife standard error as a second row. What cannot be judged is NaN."""

    items: np.ndarray  # those of the wave that are judged; the arrays below are by these
    loadings: np.ndarray
    pairs: np.ndarray  # the correlation of two items given the trait
    second: np.ndarray  # the smaller of the two sets that differ most; empty if there are too few items
    between: np.ndarray  # the correlation between the traits of the two sets


def dimensions(wave: Wave, correlations: Correlations) -> Dimensions | None:
    counts = [wave.counts(i) for i in range(len(wave.slots))]
    items = np.flatnonzero(
        [n.sum() >= FEWEST_PERSONS and n.sum() - n.max() >= FEWEST_UNUSUAL for n in counts]
    )
    if len(items) < FEWEST_FOR_LOADINGS:
        return None
    among = np.ix_(items, items)

    # Items that run against the majority are turned, so that correlations add up.
    signs = np.where(np.linalg.eigh(correlations.observed[among])[1][:, -1] < 0, -1, 1)
    signs *= 1 if signs.sum() >= 0 else -1
    turn = np.outer(signs, signs) - np.eye(len(items))  # it also clears the diagonal
    observed, implied = correlations.observed[among] * turn, correlations.implied[among] * turn

    with np.errstate(divide="ignore", invalid="ignore"):  # unrelated items give NaN
        to_latent = signs / np.array([_attenuation(counts[i]) for i in items])
        is_pair = (turn != 0) & (correlations.n[among] >= FEWEST_PERSONS) & (len(items) >= FEWEST_FOR_PAIRS)
        baseline = np.where(is_pair, np.minimum(partial_correlations(implied), LARGEST_BASELINE), np.nan)
        excess = np.nan_to_num(partial_correlations(observed) - baseline)
        second = _second_set(excess)
        weights = _block_weights(second, excess, implied)
        loadings, pairs, between = _jackknife(
            lambda r: (
                trait_correlations(r) * to_latent,
                partial_correlations(r) - baseline,
                _between(weights @ r.ravel()),
            ),
            observed,
            (r[among] * turn for r in correlations.without_each_fold()),
        )
    return Dimensions(items, loadings, pairs, np.flatnonzero(second), between)


def trait_correlations(r: np.ndarray) -> np.ndarray:
    """Each item's covariance with the sum of the others, over the SD of what those others share."""
    rows, others = r.sum(axis=1), len(r) - 1
    return rows / np.sqrt((rows.sum() - 2 * rows) * others / (others - 1))


def _attenuation(counts: np.ndarray) -> float:
    """The correlation of a score with the normal variable that it cuts into these categories."""
    shares, scores = counts / counts.sum(), np.arange(len(counts))
    cuts = ndtri(counts.cumsum()[:-1] / counts.sum())
    return np.exp(-(cuts**2) / 2).sum() / np.sqrt(2 * np.pi * (shares @ scores**2 - (shares @ scores) ** 2))


def partial_correlations(r: np.ndarray) -> np.ndarray:
    """Given the trait of the other items. With one trait, r_ij = r_ik r_jl / r_kl for any others k and l."""
    rows = r.sum(axis=1)
    with_others = rows[:, None] - r
    among_others = rows.sum() - 2 * (rows[:, None] + rows - r)
    among_others[among_others <= 0] = np.nan
    same_other = r @ r  # the terms with k = l, which the sums must lack
    common = (with_others * with_others.T - same_other) / among_others
    communality = (with_others**2 - same_other.diagonal()[:, None] + r**2) / among_others
    uniqueness = np.maximum(1 - communality, LEAST_UNIQUENESS)
    return (r - common) / np.sqrt(uniqueness * uniqueness.T)


def _second_set(excess: np.ndarray) -> np.ndarray:
    """Cut the items along the first principal component of the excess, where the two sides differ most."""
    n = len(excess)
    if n < 2 * SMALLEST_SET or not excess.any():
        return np.zeros(n, bool)
    component = np.linalg.eigh(excess)[1][:, -1]
    sizes = np.arange(SMALLEST_SET, n - SMALLEST_SET + 1)
    separation = np.sort(component - component.mean()).cumsum()[sizes - 1] ** 2 / (sizes * (n - sizes))
    side = component.argsort().argsort() < sizes[separation.argmax()]
    return side if (side.sum(), side[0]) < ((~side).sum(), ~side[0]) else ~side


def _block_weights(second: np.ndarray, excess: np.ndarray, implied: np.ndarray) -> np.ndarray:
    """Three rows that regress correlations on the implied ones: within each set, and across the two."""
    within = [np.outer(side, side) for side in (~second, second)]
    for block in within:  # one dependent pair is no second trait, so each set's closest is left out
        i, j = np.unravel_index(np.where(block, excess, -np.inf).argmax(), block.shape)
        block[i, j] = block[j, i] = False
    weights = (np.array([*within, np.outer(second, ~second)]) * implied).reshape(3, -1)
    return weights / (weights**2).sum(axis=1, keepdims=True)


def _between(ratios: np.ndarray) -> np.ndarray:
    first, second, across = ratios
    return across / (np.sqrt(first) * np.sqrt(second))


def _jackknife(
    statistics: Callable[[np.ndarray], tuple], whole: np.ndarray, parts: Iterable[np.ndarray]
) -> list[np.ndarray]:
    values = statistics(whole)
    squares, folds = [np.zeros_like(value) for value in values], 0
    for part in parts:
        folds += 1
        for square, value, without in zip(squares, values, statistics(part), strict=True):
            square += (without - value) ** 2
    return [np.array([v, np.sqrt(s * (folds - 1) / folds)]) for v, s in zip(values, squares, strict=True)]
