"""Sums of the persons' scores."""

import numpy as np

from itemsplit.compiled import kernel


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
def eigh(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """NumPy's, without the interpreter's lock: NumPy keeps it for a small matrix, and other threads wait."""
    return np.linalg.eigh(matrix)
