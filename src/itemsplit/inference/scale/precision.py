"""Reliability and targeting: how precisely the items measure, and whether they do so where persons are."""

import numpy as np

from itemsplit.data.responses import MISSING
from itemsplit.inference.scale.wave import Wave

STEP = 1e-6  # of the difference that stands for a curve's derivative
TINY = 1e-300
PERSONS_AT_ONCE = 1024


def local_reliability(wave: Wave) -> np.ndarray:
    """I / (I + 1 / variance) at each node, where I = sum of P'^2 / P is the information of all items."""
    information = np.zeros(len(wave.theta))
    for i, p in enumerate(wave.curves):
        derivative = (wave.curves_at(i, wave.theta + STEP) - p) / STEP
        information += np.divide(derivative**2, p, out=np.zeros_like(p), where=p > STEP**2).sum(axis=0)
    return information / (information + wave.moments()[1] ** -2)


def cronbach_alpha(covariance: np.ndarray) -> float:
    items, total = len(covariance), covariance.sum()
    return items / (items - 1) * (1 - covariance.trace() / total) if items > 1 and total > 0 else np.nan


def extremes(wave: Wave) -> tuple[float, float]:
    """The shares of persons with only the lowest answers that the items offer, and with only the highest."""
    codes, absent = wave.calibration.codebook.codes, wave.answers == MISSING
    top = np.array([len(codes[slot.item]) - 1 for slot in wave.slots])
    answered = ~absent.all(axis=1)
    floor, ceiling = (((wave.answers == end) | absent).all(axis=1)[answered].mean() for end in (0, top))
    return floor, ceiling


def posterior_means(wave: Wave) -> np.ndarray:
    # A missing answer is -1, and so picks the last row, which is 0.
    logs = [np.vstack([np.log(p + TINY), np.zeros(len(wave.theta))]) for p in wave.curves]
    log_priors, means = np.log(wave.priors + TINY), []
    for first in range(0, len(wave.answers), PERSONS_AT_ONCE):
        persons = slice(first, first + PERSONS_AT_ONCE)
        log_posterior = log_priors[wave.group[persons]]
        for log, scores in zip(logs, wave.answers[persons].T, strict=True):
            log_posterior += log[scores]
        posterior = np.exp(log_posterior - log_posterior.max(axis=1, keepdims=True))
        means.append(posterior @ wave.theta / posterior.sum(axis=1))
    return np.concatenate(means)
