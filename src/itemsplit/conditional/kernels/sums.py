"""Sums over persons: of their scores for the tests, and of their residuals for bounding a split."""

import math

import numpy as np

from itemsplit.compiled import kernel


@kernel
def fingerprints(answers: np.ndarray, out: np.ndarray) -> None:
    """Mix each row's answers into its number in `out`."""
    for i in range(len(out)):
        value = out[i]
        for j in range(answers.shape[1]):
            value = (value ^ np.uint64(answers[i, j] + 2)) * np.uint64(0x9E3779B97F4A7C15)
            value ^= value >> np.uint64(29)
        out[i] = value


@kernel
def squared_sums(
    scores: np.ndarray, order: np.ndarray, ends: np.ndarray, restart: bool, out: np.ndarray
) -> None:
    """The squared length of the sum of scores[order[:end]] at each end, or of the sum since the last end."""
    total, start = np.zeros(scores.shape[1]), 0
    for e in range(len(ends)):
        for i in range(start, ends[e]):
            row = order[i]
            for s in range(len(total)):
                total[s] += scores[row, s]
        start, square = ends[e], 0.0
        for s in range(len(total)):
            square += total[s] ** 2
            if restart:
                total[s] = 0.0
        out[e] = square


@kernel
def _add_persons(
    passed: np.ndarray,
    cell_of: np.ndarray,
    passing: np.ndarray,
    log_gamma: np.ndarray,
    rows: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Rows of `sums`: the steps passed, their expectation, their variance, and (log gamma, persons)."""
    for row in rows:
        cell = cell_of[row]
        for s in range(passed.shape[1]):
            p = passing[cell, s]
            sums[0, s] += passed[row, s]
            sums[1, s] += p
            sums[2, s] += p * (1.0 - p)
        sums[3, 0] += log_gamma[cell]
        sums[3, 1] += 1.0


@kernel
def _ceiling(
    sums: np.ndarray, logits: np.ndarray, precision: np.ndarray, slack: float, z: np.ndarray
) -> float:
    """What a group's log-likelihood can reach: its value at `logits`, and a multiple of a Newton step's gain.

    For a count, the true gain is at most 1 + |move| times the Newton step's, and at most twice it. `slack`
    allows for the group's own correlations between steps, which differ from the node's (`precision` is their
    inverse), the more so in a small group.
    """
    loglik, pearson, moved, statistic = -sums[3, 0], 1e-300, 0.0, 0.0
    for s in range(len(z)):
        residual, variance = sums[0, s] - sums[1, s], max(sums[2, s], 1e-12)
        z[s] = residual / math.sqrt(variance)
        loglik += sums[0, s] * logits[s]
        pearson += z[s] ** 2
        moved += z[s] ** 2 * min(1.0, abs(residual) / variance)
    for s in range(len(z)):
        row = 0.0
        for t in range(len(z)):
            row += precision[s, t] * z[t]
        statistic += row * z[s]
    n = sums[3, 1] + 1.0
    factor = (1.0 + moved / pearson) * (1.0 + slack * (1.0 + 10.0 / math.sqrt(n) + 60.0 / n))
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
    expected: np.ndarray,
    out: np.ndarray,
) -> None:
    """Count out[side, item, score, stratum]. The stratum is the raw score on the anchor and the item.

    Where anchor answers are missing, it is the raw score that the person's ability expects on all of them.
    `expected` holds each item's mean score at ascending abilities.
    """
    m, highest = answers.shape[1], out.shape[3] - 1
    possible = 0
    for j in range(m):
        possible += anchor[j] * tops[j]
    for i in range(len(answers)):
        raw, answered = 0, 0
        for j in range(m):
            if anchor[j] and answers[i, j] >= 0:
                raw += answers[i, j]
                answered += tops[j]
        if answered == 0:
            continue
        ability, above, completed = 0, len(expected), float(raw)
        if answered < possible:
            while above - ability > 1:
                middle, mean = (ability + above) // 2, 0.0
                for j in range(m):
                    mean += (anchor[j] & (answers[i, j] >= 0)) * expected[middle, j]
                if mean < raw:
                    ability = middle
                else:
                    above = middle
            for j in range(m):
                completed += (anchor[j] & (answers[i, j] < 0)) * expected[ability, j]
        side = 0 if left[i] else 1
        leverage = (possible - answered) / (answered + 1)  # among fewer answers, one moves the ability more
        for j in range(m):
            score, stratum = answers[i, j], completed
            if not anchor[j]:
                stratum += score + leverage * (score - expected[ability, j])
            if score >= 0:
                out[side, j, score, min(max(int(stratum + 0.5), 0), highest)] += 1.0


@kernel
def eigh(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """NumPy's, without the interpreter's lock: NumPy keeps it for a small matrix, and other threads wait."""
    return np.linalg.eigh(matrix)
