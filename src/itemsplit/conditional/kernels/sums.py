"""Sums over persons: of their residuals for bounding a split, and of their answers for effect sizes."""

import math

import numpy as np

from itemsplit.compiled import kernel

# In a group of n persons the slack grows by the share SMALL_GROUP / sqrt(n) + TINY_GROUP / n. Like the slack
# itself (see `partitioned`) these are not derived, and every fit is checked against its ceiling.
SMALL_GROUP, TINY_GROUP = 10.0, 60.0
PASSED, EXPECTED, VARIANCE, OTHER = range(4)  # the rows of a group's sums, with a column for each step
LOG_GAMMA, PERSONS = range(2)  # the columns of the row OTHER


@kernel
def _add_persons(
    passed: np.ndarray,
    cell_of: np.ndarray,
    passing: np.ndarray,
    log_gamma: np.ndarray,
    rows: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the persons at `rows` to a group's sums."""
    for row in rows:
        cell = cell_of[row]
        for s in range(passed.shape[1]):
            p = passing[cell, s]
            sums[PASSED, s] += passed[row, s]
            sums[EXPECTED, s] += p
            sums[VARIANCE, s] += p * (1.0 - p)
        sums[OTHER, LOG_GAMMA] += log_gamma[cell]
        sums[OTHER, PERSONS] += 1.0


@kernel
def _ceiling(
    sums: np.ndarray, logits: np.ndarray, precision: np.ndarray, slack: float, z: np.ndarray
) -> float:
    """What a group's log-likelihood can reach: its value at `logits`, and a multiple of a Newton step's gain.

    For a count, the true gain is at most 1 + |move| times the Newton step's, and at most twice it. `slack`
    allows for the group's own correlations between steps, which differ from the node's (`precision` is their
    inverse), the more so in a small group.
    """
    loglik, pearson, moved, statistic = -sums[OTHER, LOG_GAMMA], 1e-300, 0.0, 0.0
    for s in range(len(z)):
        residual, variance = sums[PASSED, s] - sums[EXPECTED, s], max(sums[VARIANCE, s], 1e-12)
        z[s] = residual / math.sqrt(variance)
        loglik += sums[PASSED, s] * logits[s]
        pearson += z[s] ** 2
        moved += z[s] ** 2 * min(1.0, abs(residual) / variance)
    for s in range(len(z)):
        row = 0.0
        for t in range(len(z)):
            row += precision[s, t] * z[t]
        statistic += row * z[s]
    n = sums[OTHER, PERSONS] + 1.0
    factor = (1.0 + moved / pearson) * (1.0 + slack * (1.0 + SMALL_GROUP / math.sqrt(n) + TINY_GROUP / n))
    return min(0.0, loglik + factor * statistic / 2)


@kernel
def ceilings(
    passed: np.ndarray,
    cell_of: np.ndarray,
    passing: np.ndarray,
    log_gamma: np.ndarray,
    logits: np.ndarray,
    precision: np.ndarray,
    slack: float,
    order: np.ndarray,
    ends: np.ndarray,
    subsets: np.ndarray,
    out: np.ndarray,
) -> None:
    """The ceiling of the persons order[:end] at each end, or, given `subsets`, of each union of levels.

    Level c is then order[ends[c - 1] : ends[c]], and subsets[i, c] says whether it belongs to union i.
    """
    k = passed.shape[1]
    sums, z = np.zeros((4, k)), np.empty(k)
    levels = np.zeros((len(ends) if len(subsets) else 0, 4, k))
    start = 0
    for e in range(len(ends)):
        _add_persons(
            passed, cell_of, passing, log_gamma, order[start : ends[e]], levels[e] if len(subsets) else sums
        )
        start = ends[e]
        if len(subsets) == 0:
            out[e] = _ceiling(sums, logits, precision, slack, z)
    for i in range(len(subsets)):
        for c in range(len(ends)):  # neighbouring subsets differ in few levels
            sign = int(subsets[i, c]) - int(i > 0 and subsets[i - 1, c])
            if sign != 0:
                for row in range(4):
                    for s in range(k):
                        sums[row, s] += sign * levels[c, row, s]
        out[i] = _ceiling(sums, logits, precision, slack, z)


@kernel
def cross_tabulate(
    answers: np.ndarray,
    left: np.ndarray,
    anchor: np.ndarray,
    tops: np.ndarray,
    weights: np.ndarray,
    expected: np.ndarray,
    out: np.ndarray,
) -> None:
    """Count out[side, item, score, stratum]. The stratum is the rounded weighted sum of anchor and item.

    Where anchor answers are missing, it is the sum that the person's ability expects on all of them.
    `expected` holds each item's mean score at ascending abilities.
    """
    m, highest, possible = answers.shape[1], out.shape[3] - 1, 0
    of_anchor = np.empty(m)
    for j in range(m):
        possible += anchor[j] * tops[j]
        of_anchor[j] = anchor[j] * weights[j]
    for i in range(len(answers)):
        total, answered = 0.0, 0
        for j in range(m):
            total += of_anchor[j] * max(answers[i, j], 0)
            answered += (anchor[j] & (answers[i, j] >= 0)) * tops[j]
        if answered == 0:
            continue
        side = 0 if left[i] else 1
        if answered == possible:  # nothing to complete, which is the common case and much quicker
            for j in range(m):
                own = np.int64(answers[i, j])
                if own >= 0:
                    rounded = int(total + (weights[j] - of_anchor[j]) * own + 0.5)
                    out[side, j, np.uint64(own), np.uint64(rounded)] += 1.0
            continue
        ability, above = 0, len(expected)
        while above - ability > 1:
            middle, mean = (ability + above) // 2, 0.0
            for j in range(m):
                mean += (answers[i, j] >= 0) * of_anchor[j] * expected[middle, j]
            if mean < total:
                ability = middle
            else:
                above = middle
        for j in range(m):
            total += (answers[i, j] < 0) * of_anchor[j] * expected[ability, j]
        leverage = (possible - answered) / (answered + 1)  # among fewer answers, one moves the ability more
        for j in range(m):
            score, stratum = answers[i, j], total
            if not anchor[j]:
                stratum += weights[j] * (score + leverage * (score - expected[ability, j]))
            if score >= 0:
                out[side, j, score, min(max(int(stratum + 0.5), 0), highest)] += 1.0
