"""The conditional likelihood's sufficient statistics, and its maximum. `symmetric` explains the layout."""

import math

import numpy as np

from itemsplit.compiled import kernel
from itemsplit.conditional.kernels.symmetric import moments

_MEMORY = 24  # steps that the quasi-Newton method remembers
_MAX_ITERATIONS = 1000
_MAX_MOVE = 3.0  # logits per iteration


@kernel
def tally(
    answers: np.ndarray,
    cell_of: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    totals: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add the rows to the total of each category and the count of each cell."""
    for row in rows:
        counts[cell_of[row]] += 1.0
        for j in range(answers.shape[1]):
            if answers[row, j] >= 0:
                totals[np.uint64(offsets[j] + answers[row, j])] += 1.0


@kernel
def drop_determined(
    offsets: np.ndarray,
    answered: np.ndarray,
    patterns: np.ndarray,
    raw_scores: np.ndarray,
    totals: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Take out the persons whose raw score fixes every answer, until none is left.

    These have the lowest or highest score that the used categories allow, or just one item that varies.
    Taking them out can empty a category, which can fix the answers of others.
    """
    m = len(offsets) - 1
    lowest, highest = np.empty(m, np.int64), np.empty(m, np.int64)
    dropped = True
    while dropped:
        dropped = False
        for j in range(m):
            lowest[j], highest[j] = -1, -1
            for h in range(offsets[j + 1] - offsets[j]):
                if totals[offsets[j] + h] > 0:
                    lowest[j], highest[j] = h if lowest[j] < 0 else lowest[j], h
        pattern, least, most, varying = -1, 0, 0, 0
        for cell in range(len(counts)):
            if counts[cell] == 0:
                continue
            if patterns[cell] != pattern:
                pattern, least, most, varying = patterns[cell], 0, 0, 0
                for j in range(m):
                    if answered[pattern, j]:
                        least, most = least + lowest[j], most + highest[j]
                        varying += highest[j] > lowest[j]
            r = raw_scores[cell]
            if r in (least, most) or varying < 2:
                for j in range(m):
                    if answered[pattern, j]:
                        totals[offsets[j] + min(lowest[j] + r - least, highest[j])] -= counts[cell]
                counts[cell], dropped = 0.0, True


@kernel
def _inner(x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for c in range(len(x)):
        total += x[c] * y[c]
    return total


@kernel
def _add(x: np.ndarray, factor: float, y: np.ndarray) -> None:
    for c in range(len(x)):
        x[c] += factor * y[c]


@kernel
def maximise(
    offsets: np.ndarray,
    answered: np.ndarray,
    patterns: np.ndarray,
    raw_scores: np.ndarray,
    totals: np.ndarray,
    counts: np.ndarray,
    eta: np.ndarray,
    tolerance: float,
) -> tuple[float, bool]:
    """Move `eta` to the maximum by limited-memory BFGS. Returns the log-likelihood, and whether it converged.

    Every used category has a parameter. The likelihood ignores the surplus, and with it the reciprocal totals
    are close to the inverse information, so few iterations are needed.
    """
    size = len(eta)
    no_steps, nothing = np.empty(0, np.int64), np.empty((0, 0))
    log_gamma, expected = np.empty(len(counts)), np.empty(size)
    gradient, direction, scale = np.empty(size), np.empty(size), np.empty(size)
    moves, changes = np.empty((_MEMORY, size)), np.empty((_MEMORY, size))
    curvatures, shares = np.empty(_MEMORY), np.empty(_MEMORY)
    for c in range(size):
        gradient[c], direction[c], scale[c] = 0.0, 0.0, 1.0 / totals[c] if totals[c] > 0 else 0.0
        if totals[c] == 0:
            eta[c] = -math.inf
    for j in range(len(offsets) - 1):  # an item that nobody answers still needs weights that sum to 1
        if _inner(totals[offsets[j] : offsets[j + 1]], scale[offsets[j] : offsets[j + 1]]) == 0:
            eta[offsets[j]] = 0.0

    best, slope, length, stored, stretch = -math.inf, 0.0, 0.0, 0, 1.25
    for _ in range(_MAX_ITERATIONS):
        moments(
            eta,
            offsets,
            answered,
            patterns,
            raw_scores,
            counts,
            no_steps,
            log_gamma,
            expected,
            nothing,
            nothing,
        )
        loglik = 0.0
        for c in range(size):
            if totals[c] > 0:
                loglik += totals[c] * eta[c]
        for cell in range(len(counts)):
            if counts[cell] > 0:
                loglik -= counts[cell] * log_gamma[cell]
        if not (math.isfinite(loglik) and loglik >= best + 1e-4 * length * slope - 1e-11 * (1 + abs(best))):
            length /= 2
            _add(eta, -length, direction)
            continue
        best = loglik

        slot, spread = stored % _MEMORY, 0.0
        for c in range(size):
            moves[slot, c] = length * direction[c]
            changes[slot, c] = gradient[c] - (totals[c] - expected[c])
            gradient[c] = direction[c] = totals[c] - expected[c]
            spread += scale[c] * changes[slot, c] ** 2
        curvatures[slot] = _inner(moves[slot], changes[slot])
        if curvatures[slot] > 0:
            stored, stretch = stored + 1, curvatures[slot] / spread
        else:  # the first iteration, or one lost in rounding
            stored = 0

        oldest = max(0, stored - _MEMORY)
        for i in range(stored - 1, oldest - 1, -1):
            slot = i % _MEMORY
            shares[slot] = _inner(moves[slot], direction) / curvatures[slot]
            _add(direction, -shares[slot], changes[slot])
        for c in range(size):
            direction[c] *= stretch * scale[c]
        for i in range(oldest, stored):
            slot = i % _MEMORY
            _add(direction, shares[slot] - _inner(changes[slot], direction) / curvatures[slot], moves[slot])

        slope, longest = _inner(gradient, direction), _MAX_MOVE
        if slope < tolerance:  # twice the gain that is still to be had
            return best, True
        for c in range(size):
            longest = max(longest, abs(direction[c]))
        length = _MAX_MOVE / longest
        _add(eta, length, direction)
    return best, False
