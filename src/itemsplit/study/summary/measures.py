"""The performance measures of Morris, White and Crowther (2019), each with its Monte Carlo SE."""

import math

import numpy as np

MEASURES = ("mean", "bias", "empirical_se", "model_se", "rmse", "coverage")


def performance(
    estimate: np.ndarray, se: np.ndarray, lower: np.ndarray, upper: np.ndarray, truth: np.ndarray
) -> dict[str, float]:
    """Over the finite estimates. Each argument has a value per replication, or NaN. So may a measure."""
    usable = np.isfinite(estimate)
    estimate, se, lower, upper, truth = (values[usable] for values in (estimate, se, lower, upper, truth))
    n = len(estimate)
    error = estimate - truth
    has_truth = n > 0 and np.isfinite(truth).all()
    found = dict.fromkeys(MEASURES, (math.nan, math.nan))

    found["mean"] = _mean(estimate)
    if n > 1:
        spread = float(np.std(error if has_truth else estimate, ddof=1))
        found["empirical_se"] = spread, spread / math.sqrt(2 * (n - 1))
    found["model_se"] = _root_mean_square(se[np.isfinite(se)])
    if has_truth:
        found["bias"] = _mean(error)
        found["rmse"] = _root_mean_square(error)
        if not np.isnan(lower).all():
            # A fit without an interval has not covered. Leaving it out would select on the outcome.
            share = float(np.mean((lower <= truth) & (truth <= upper)))
            found["coverage"] = share, math.sqrt(share * (1 - share) / n)
    return {
        name + end: value
        for name, pair in found.items()
        for end, value in zip(("", "_mcse"), pair, strict=True)
    }


def cautious_mcse(estimate: np.ndarray) -> float:
    """Of a rate, after Agresti and Coull (1998), whose SE is not 0 when no event was seen. Otherwise 0."""
    events = estimate[np.isfinite(estimate)]
    if not len(events) or not np.isin(events, (0, 1)).all():
        return 0.0
    n = len(events) + 4
    rate = (float(events.sum()) + 2) / n
    return math.sqrt(rate * (1 - rate) / n)


def _mean(values: np.ndarray) -> tuple[float, float]:
    n = len(values)
    mcse = float(values.std(ddof=1)) / math.sqrt(n) if n > 1 else math.nan
    return float(values.mean()) if n else math.nan, mcse


def _root_mean_square(values: np.ndarray) -> tuple[float, float]:
    """Its Monte Carlo SE follows from that of the mean square by the delta method."""
    mean_square, mcse = _mean(values**2)
    root = math.sqrt(mean_square)
    return root, mcse / (2 * root) if root else mcse
