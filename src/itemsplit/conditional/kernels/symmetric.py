"""Elementary symmetric functions, and the moments of the answers given the raw score.

Item j has the categories offsets[j] to offsets[j + 1] - 1, with log weights eta; an unused category has
-inf. gamma_r is the coefficient of z^r in prod_j sum_h exp(eta_jh) z^h, over the answered items. A cell is a
pattern of answered items with a raw score, and the cells are sorted by pattern.

The product is built item by item, and its derivatives by walking back. Both only add positive terms, so no
digits cancel. Each item's weights are scaled to be its probabilities at some ability, which makes gamma_r
a probability: it cannot overflow, and a cell in which it would underflow gets an ability of its own.
"""

import math

import numpy as np
from numba import uint64

from itemsplit.compiled import kernel

_TOO_SMALL = 1e-200

# Polynomials lie in flat arrays. Unsigned positions spare the check for negative ones, so loops vectorise.


@kernel
def _dot(x: np.ndarray, x_at: int, y: np.ndarray, y_at: int, length: int) -> float:
    i, j, total = uint64(x_at), uint64(y_at), 0.0
    for s in range(uint64(length)):
        total += x[i + s] * y[j + s]
    return total


@kernel
def _multiply(
    x: np.ndarray, at: int, length: int, weights: np.ndarray, first: int, top: int, to: int
) -> None:
    """x[to:] = the polynomial x[at : at + length] times the item's, weights[first : first + top + 1]."""
    i, j, one = uint64(at), uint64(to), uint64(1)
    w0, w1 = weights[first], weights[first + 1]
    x[j] = w0 * x[i]
    for s in range(uint64(length - 1)):
        x[j + s + one] = w0 * x[i + s + one] + w1 * x[i + s]
    x[to + length] = w1 * x[at + length - 1]
    for h in range(2, top + 1):
        j, w = uint64(to + h), weights[first + h]
        x[to + length + h - 1] = 0.0
        for s in range(uint64(length)):
            x[j + s] += w * x[i + s]


@kernel
def _probabilities(
    eta: np.ndarray, offsets: np.ndarray, ability: float, weights: np.ndarray, log_sums: np.ndarray
) -> None:
    """Each item's category probabilities at an ability, and the log of what its weights were divided by."""
    for j in range(len(log_sums)):
        first, end = offsets[j], offsets[j + 1]
        largest, total = -1e300, 0.0
        for c in range(first, end):
            weights[c] = eta[c] + (c - first) * ability
            largest = max(largest, weights[c])
        for c in range(first, end):
            weights[c] = math.exp(weights[c] - largest)
            total += weights[c]
        for c in range(first, end):
            weights[c] /= total
        log_sums[j] = largest + math.log(total)


@kernel
def _walk_back(
    before: np.ndarray,
    after: np.ndarray,
    starts: np.ndarray,
    items: np.ndarray,
    n_items: int,
    offsets: np.ndarray,
    weights: np.ndarray,
    expected: np.ndarray,
) -> None:
    """From a weight per raw score in the last row of `after`, sum the categories' probabilities."""
    for c in range(len(expected)):
        expected[c] = 0.0
    for a in range(n_items - 1, -1, -1):
        first, end = offsets[items[a]], offsets[items[a] + 1]
        i, j, length = uint64(starts[a]), uint64(starts[a + 1]), uint64(starts[a + 1] - starts[a])
        w0, w1, sum0, sum1 = weights[first], weights[first + 1], 0.0, 0.0
        for s in range(length):
            stay, rise = after[j + s], after[j + s + uint64(1)]
            sum0 += before[i + s] * stay
            sum1 += before[i + s] * rise
            after[i + s] = w0 * stay + w1 * rise
        expected[first] = w0 * sum0
        expected[first + 1] = w1 * sum1
        for c in range(first + 2, end):
            k, w, total = j + uint64(c - first), weights[c], 0.0
            for s in range(length):
                total += before[i + s] * after[k + s]
                after[i + s] += w * after[k + s]
            expected[c] = w * total


@kernel
def _add_pairs(
    before: np.ndarray,
    after: np.ndarray,
    starts: np.ndarray,
    items: np.ndarray,
    n_items: int,
    offsets: np.ndarray,
    weights: np.ndarray,
    expected: np.ndarray,
    pairs: np.ndarray,
) -> None:
    """Expected counts of two items' categories above 0, from the product that leaves both items out.

    For two Rasch items that count follows from their own `expected` counts, unless they are equally hard.
    """
    width = starts[n_items + 1] - starts[n_items]
    for a in range(n_items - 1):
        first_a, top_a = offsets[items[a]], offsets[items[a] + 1] - offsets[items[a]] - 1
        shortcut = width == n_items + 1
        for b in range(a + 1, n_items if shortcut else 0):
            first_b = offsets[items[b]]
            only_a, only_b = weights[first_a + 1] * weights[first_b], weights[first_a] * weights[first_b + 1]
            shortcut &= abs(only_a - only_b) > 1e-5 * (only_a + only_b)
        if shortcut:
            for b in range(a + 1, n_items):
                c, d = first_a + 1, offsets[items[b]] + 1
                only_a, only_b = weights[c] * weights[d - 1], weights[c - 1] * weights[d]
                pairs[c, d] += (only_a * expected[d] - only_b * expected[c]) / (only_a - only_b)
            continue
        at, length = starts[a], starts[a + 1] - starts[a]
        for b in range(a + 1, n_items):
            first_b, top_b = offsets[items[b]], offsets[items[b] + 1] - offsets[items[b]] - 1
            for both in range(2, top_a + top_b + 1):
                rest = _dot(before, at, after, starts[b + 1] + both, length)
                for h in range(max(1, both - top_b), min(top_a, both - 1) + 1):
                    c, d = first_a + h, first_b + both - h
                    pairs[c, d] += weights[c] * weights[d] * rest
            to = starts[n_items + 1] + (b % 2) * width  # two spare rows, used in turn
            _multiply(before, at, length, weights, first_b, top_b, to)
            at, length = to, length + top_b


@kernel
def moments(
    eta: np.ndarray,
    offsets: np.ndarray,
    answered: np.ndarray,
    patterns: np.ndarray,
    raw_scores: np.ndarray,
    counts: np.ndarray,
    steps: np.ndarray,
    log_gamma: np.ndarray,
    expected: np.ndarray,
    passing: np.ndarray,
    pairs: np.ndarray,
) -> None:
    """For the cells with a count, fill `log_gamma` and the `expected` count of each category.

    Unless they are empty, also fill `passing[cell, s]`, the probability of category steps[s] or a higher one,
    and add to the upper triangle of `pairs`, the expected counts of two categories together.
    """
    m, n_categories, n_cells = len(offsets) - 1, len(eta), len(counts)
    size = (m + 3) * (n_categories - m + 1)
    before, after = np.empty(size), np.empty(size)  # products over the items before, and after, each item
    items, starts = np.empty(m, np.int64), np.empty(m + 2, np.int64)
    weights, log_sums, single = np.empty(n_categories), np.empty(m), np.empty(n_categories)
    ability = 0.0
    _probabilities(eta, offsets, ability, weights, log_sums)
    for c in range(n_categories):
        expected[c] = 0.0

    cell, adjusted = 0, -1
    while cell < n_cells:
        if counts[cell] == 0:
            cell += 1
            continue
        n_items, log_scale = np.int64(0), 0.0
        starts[0], starts[1], before[0] = 0, 1, 1.0
        for j in range(m):
            if answered[patterns[cell], j]:
                at, to, top = starts[n_items], starts[n_items + 1], offsets[j + 1] - offsets[j] - 1
                _multiply(before, at, to - at, weights, offsets[j], top, to)
                items[n_items], starts[n_items + 2] = j, to + (to - at) + top
                n_items += 1
                log_scale += log_sums[j]
        gamma, gamma_end = starts[n_items], starts[n_items + 1]

        if before[gamma + raw_scores[cell]] < _TOO_SMALL and adjusted != cell:
            low, high, adjusted = -500.0, 500.0, cell  # bisect for the ability that expects this raw score
            for _ in range(24):
                ability, mean = (low + high) / 2, 0.0
                _probabilities(eta, offsets, ability, weights, log_sums)
                for a in range(n_items):
                    for c in range(offsets[items[a]], offsets[items[a] + 1]):
                        mean += (c - offsets[items[a]]) * weights[c]
                low, high = (ability, high) if mean < raw_scores[cell] else (low, ability)
            continue

        end = cell + 1  # this product serves the following cells of the pattern too
        while end < n_cells and patterns[end] == patterns[cell]:
            if counts[end] > 0 and before[gamma + raw_scores[end]] < _TOO_SMALL:
                break
            end += 1

        for s in range(gamma, gamma_end):
            after[s] = 0.0
        for i in range(cell, end):
            if counts[i] > 0 and len(passing) > 0:
                r = gamma + raw_scores[i]
                after[r] = 1.0 / before[r]
                _walk_back(before, after, starts, items, n_items, offsets, weights, single)
                after[r] = 0.0
                for j in range(m):
                    for c in range(offsets[j + 1] - 2, offsets[j], -1):
                        single[c] += single[c + 1]
                for s in range(len(steps)):
                    passing[i, s] = single[steps[s]]
        for i in range(cell, end):
            if counts[i] > 0:
                r = gamma + raw_scores[i]
                log_gamma[i] = math.log(before[r]) + log_scale - raw_scores[i] * ability
                after[r] = counts[i] / before[r]
        _walk_back(before, after, starts, items, n_items, offsets, weights, single)
        for c in range(n_categories):
            expected[c] += single[c]
        if len(pairs) > 0:
            _add_pairs(before, after, starts, items, n_items, offsets, weights, single, pairs)
        cell = end
