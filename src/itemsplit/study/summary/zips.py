"""The lines of a zip plot."""

import numpy as np

from itemsplit.study.summary.series import Series

LINES = 250


def lines(setups: list[Series]) -> np.ndarray:
    """The lower and the upper ends, less the truth, at evenly spaced ranks of all setups' intervals."""
    intervals = np.concatenate([_intervals(series) for series in setups], axis=1)
    count = intervals.shape[1]
    ranks = np.linspace(0, count - 1, min(count, LINES)).round().astype(int)
    return intervals[:2, np.argsort(intervals[2], kind="stable")[ranks]]


def _intervals(series: Series) -> np.ndarray:
    """Each interval's ends less the truth, and how far off its estimate is in units of its reach."""
    lower, upper = series.lower - series.truth, series.upper - series.truth
    error = series.estimate - series.truth
    with np.errstate(all="ignore"):
        distance = np.abs(error / (error - np.where(error > 0, lower, upper)))
    found = np.array([lower, upper, distance])
    return found[:, np.isfinite(found).all(axis=0)]
