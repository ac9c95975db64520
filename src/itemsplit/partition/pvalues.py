"""Tail probabilities of the instability tests, as logarithms, so that tiny ones can still be ranked."""

import math

import numpy as np
from scipy.special import chdtrc, chdtri, gammaln, ndtr

from itemsplit.partition.kernels.diffusion import crossing_mass

_WIDTH = 0.04  # of a cell, on the scale of the statistic's square root
_FAR_TAIL, _UNREMARKABLE = math.log(1e-14), math.log(0.002)


def _log_density(x: float | np.ndarray, df: int) -> np.ndarray:
    return (df / 2 - 1) * np.log(x / 2) - x / 2 - gammaln(df / 2) - math.log(2)


def log_chi_square_tail(statistic: float, df: int) -> float:
    """The log of the probability that a chi-square variable exceeds the statistic."""
    if (tail := chdtrc(df, max(statistic, 0.0))) > 1e-300:
        return math.log(tail)
    return float(_log_density(statistic, df)) + math.log(2 * statistic / (statistic - df + 2))


def log_p_maximum(statistic: float, df: int, fractions: np.ndarray) -> float:
    """For the largest |B(t)|^2 / (t (1 - t)) at these fractions t. B is a df-dimensional Brownian bridge."""
    times = np.log(fractions / (1 - fractions))
    # Looks that follow each other within a step of the grid are pooled, so the work is bounded.
    stretch = np.floor((times - times[0]) / (2 * _WIDTH**2))
    wide = np.diff(times) >= _WIDTH**2
    kept = np.flatnonzero(np.r_[True, wide] | np.r_[wide | (np.diff(stretch) > 0), True])
    return _log_p(statistic, df, np.diff(times[kept]), np.diff(kept).astype(float))


def _log_p(statistic: float, df: int, gaps: np.ndarray, looks: np.ndarray) -> float:
    """In the time ln(t / (1 - t)), the ratio's root is a stationary diffusion with unit variance."""
    at_first_look = log_chi_square_tail(statistic, df)
    if len(gaps) == 0 or at_first_look > -1e-4:
        return at_first_look
    if at_first_look < _FAR_TAIL:
        return float(np.logaddexp(at_first_look, _log_rare_crossings(statistic, df, gaps, looks)))

    root = math.sqrt(statistic)
    # Cells twice as wide cost an eighth. They serve where the looks are far apart, and p is not small.
    coarse = at_first_look > _UNREMARKABLE and (gaps / looks).min() > (4 * _WIDTH) ** 2
    width = root / math.ceil(root / (_WIDTH * (1 + coarse)))  # both 0 and the wall fall between cells
    lowest, highest = np.sqrt(chdtri(df, [1 - 1e-7, 1e-5 * math.exp(at_first_look)]))
    inside = math.ceil((root - lowest) / width)
    centres = root + width * (np.arange(-inside, math.ceil((highest - root) / width)) + 0.5)
    density = 2 * centres * np.exp(_log_density(centres**2, df))
    # These rates leave the chi distribution stationary. The cap keeps the steps near 0 stable.
    odds = np.sqrt(density[1:] / density[:-1])
    rate = 0.5 * np.minimum(1.0, 2.0 / odds)
    up, down, mass = np.zeros((3, len(centres) + 2))
    up[1:-2], down[2:-1], mass[1 : inside + 1] = rate * odds, rate / odds, width * density[:inside]
    crossed = crossing_mass(mass, up, down, inside + 1, gaps / width**2, looks)
    return min(0.0, math.log(math.exp(at_first_look) + crossed))


def _log_rare_crossings(statistic: float, df: int, gaps: np.ndarray, looks: np.ndarray) -> float:
    """Far out, crossings are rare and short. Siegmund's factor nu is the share of them that the looks see."""
    half = np.maximum((statistic - df) / (2 * math.sqrt(statistic)) * np.sqrt(gaps / looks), 1e-6)
    nu = (ndtr(half) - 0.5) / half / (half * ndtr(half) + np.exp(-(half**2) / 2) / math.sqrt(2 * math.pi))
    return float(_log_density(statistic, df)) + math.log((statistic - df) * (gaps @ nu))


def adjusted(log_p: float, n_tests: int) -> float:
    """Sidak's adjustment for the number of covariates tested."""
    return 1.0 if log_p > -1e-15 else -math.expm1(n_tests * math.log1p(-math.exp(log_p)))
