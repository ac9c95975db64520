"""The correlations of a wave's items: those observed, their jackknife, and those that the fit implies."""

from collections.abc import Iterator

import numpy as np

from itemsplit.data.responses import MISSING
from itemsplit.inference.scale.wave import FEWEST_PERSONS, Wave

FOLDS = 40


def implied_correlations(wave: Wave) -> np.ndarray:
    prior = wave.prior()
    means, squares = (np.array([np.arange(len(p)) ** power @ p for p in wave.curves]) for power in (1, 2))
    centred = means - (means @ prior)[:, None]
    sd = np.sqrt(np.maximum(squares @ prior - (means @ prior) ** 2, np.finfo(float).eps))
    implied = (centred * prior) @ centred.T / np.outer(sd, sd)
    np.fill_diagonal(implied, 1)
    return implied


class Correlations:
    """Each is from the persons who answered both items. Where they are too few, the implied one stands in."""

    def __init__(self, wave: Wave) -> None:
        self.implied = implied_correlations(wave)
        # Persons are sorted by their answers before they are dealt out, so the order of rows does not matter.
        random = np.random.default_rng(0)
        keys = np.einsum("ni,i->n", wave.answers, random.integers(2**40, size=wave.answers.shape[1]))
        dealt = np.argsort(keys)[random.permutation(len(keys))]
        self.folds = [wave.answers[rows] for rows in np.array_split(dealt, min(FOLDS, len(dealt)))]
        self.totals = np.zeros((4, *self.implied.shape))
        for fold in self.folds:
            self.totals += _sums(fold)

        self.n, sums, squares, _ = self.totals
        self.sd = np.sqrt(squares.diagonal() / self.n.diagonal() - (sums.diagonal() / self.n.diagonal()) ** 2)
        self.observed = self._from(self.totals)

    def without_each_fold(self) -> Iterator[np.ndarray]:
        return (self._from(self.totals - _sums(fold)) for fold in self.folds)

    def _from(self, totals: np.ndarray) -> np.ndarray:
        n, sums, squares, products = totals
        spread = n * squares - sums**2
        scale = np.sqrt(spread * spread.T)
        known = (scale > 0) & (self.n >= FEWEST_PERSONS)
        return np.divide(n * products - sums * sums.T, scale, out=self.implied.copy(), where=known)


def _sums(answers: np.ndarray) -> np.ndarray:
    """Over the persons who answered both i and j: their number, and the sums of x_i, x_i^2 and x_i x_j."""
    given, x = (answers != MISSING).astype(float), np.maximum(answers, 0).astype(float)
    return np.array([given.T @ given, x.T @ given, (x * x).T @ given, x.T @ x])
