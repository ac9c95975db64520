"""Sums of the persons' scores, and of their answers."""

import numpy as np

from itemsplit.compiled import kernel


@kernel
def group_sums(scores: np.ndarray, order: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The sum of scores[order[start:end]], from each end to the next."""
    sums, start = np.zeros((len(ends), scores.shape[1])), 0
    for e in range(len(ends)):
        for row in order[start : ends[e]]:
            for s in range(scores.shape[1]):
                sums[e, s] += scores[row, s]
        start = ends[e]
    return sums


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
def eigh(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """NumPy's, without the interpreter's lock: NumPy keeps it for a small matrix, and other threads wait."""
    return np.linalg.eigh(matrix)
