"""The performance measures of Morris, White and Crowther (2019), each with its Monte Carlo SE."""

import math
from typing import NamedTuple

import numpy as np

from itemsplit.model.estimates import Z95

FIRST = ("mean", "bias", "empirical_se", "model_se", "rmse", "coverage")  # in summary.csv, before the counts
MEASURES = (
    *FIRST,
    *("rejection", "relative_bias", "relative_se_error", "bias_eliminated_coverage"),
    *("interval_width", "median_bias"),
)
PAIRED = (
    *("bias_difference", "relative_precision", "rmse_difference"),
    *("coverage_difference", "rejection_difference"),
)
COUNTS = ("n_ok", "n_flagged", "n_failed", "n_interval", "replications")
TIME = "seconds_per_fit"
ROUNDING = 1e-12
SHARES = (  # what `percent` applies to
    *("coverage", "rejection", "relative_bias", "relative_se_error", "bias_eliminated_coverage"),
    *("relative_precision", "coverage_difference", "rejection_difference"),
)


class Measured(NamedTuple):
    value: float = math.nan
    mcse: float = math.nan
    # What each replication adds to the value's error, to first order. Two measures of the same data sets
    # correlate as these do.
    influence: np.ndarray = np.zeros(0)


def performance(
    estimate: np.ndarray, se: np.ndarray, lower: np.ndarray, upper: np.ndarray, truth: np.ndarray
) -> dict[str, Measured]:
    """Over the finite estimates. Each argument has a value per replication, or NaN. So may a measure."""
    usable = np.isfinite(estimate)
    estimate, se, lower, upper = (np.where(usable, each, np.nan) for each in (estimate, se, lower, upper))
    error = estimate - truth
    has_truth = usable.any() and np.isfinite(truth[usable]).all()
    has_intervals = not np.isnan(lower).all()
    found = dict.fromkeys(MEASURES, Measured())

    found["mean"] = mean(estimate)
    found["empirical_se"] = spread = _spread(error if has_truth else estimate)
    found["model_se"] = stated = _root_mean_square(se)
    if spread.value > 0 and stated.value > 0:
        ratio = stated.value / spread.value
        mcse = ratio * math.hypot(stated.mcse / stated.value, spread.mcse / spread.value)
        influence = stated.influence / stated.value - spread.influence / spread.value
        found["relative_se_error"] = Measured(ratio - 1, mcse, ratio * influence)
    if has_truth:
        found["bias"] = mean(error)
        found["median_bias"] = median(error)
        found["rmse"] = _root_mean_square(error)
        if truth[usable].all():
            found["relative_bias"] = mean(error / np.where(usable, truth, 1))
    if has_intervals:
        # A fit without an interval neither covers nor rejects. Leaving it out would select on the outcome.
        centre = truth + found["bias"].value if has_truth else found["mean"].value
        found["rejection"] = _share((lower > 0) | (upper < 0), usable)
        found["bias_eliminated_coverage"] = _share((lower <= centre) & (centre <= upper), usable)
        found["interval_width"] = mean(upper - lower)
        if has_truth:
            found["coverage"] = _share((lower <= truth) & (truth <= upper), usable)
    return found


def paired(one: tuple[np.ndarray, ...], reference: tuple[np.ndarray, ...]) -> dict[str, Measured]:
    """One method less the reference, on the data sets that both have an estimate for.

    Each is the arguments of `performance`.
    """
    both = np.isfinite(one[0]) & np.isfinite(reference[0])
    n = int(both.sum())
    ours, theirs = (performance(np.where(both, each[0], np.nan), *each[1:]) for each in (one, reference))
    found = dict.fromkeys(PAIRED, Measured())
    centre = "mean" if math.isnan(ours["bias"].value + theirs["bias"].value) else "bias"  # a rate has no bias
    is_rate = centre == "mean" and cautious_mcse(one[0]) > 0 and cautious_mcse(reference[0]) > 0
    # Methods whose estimates and intervals agree to the last digit are one method, and differ by exactly 0.
    is_same = not is_rate and np.array_equal(one, reference, equal_nan=True)

    for name, measure in ("bias", centre), ("rmse",) * 2, ("coverage",) * 2, ("rejection",) * 2:
        if not math.isnan(difference := ours[measure].value - theirs[measure].value):
            influence = ours[measure].influence - theirs[measure].influence
            mcse = _mcse(influence, n)
            if (measure in SHARES or is_rate) and mcse < ROUNDING and not is_same:
                mcse = share_mcse(0, n)  # that of the share of pairs which differ otherwise than all did
            found[f"{name}_difference"] = Measured(difference, mcse, influence)

    spread, their_spread = ours["empirical_se"], theirs["empirical_se"]
    if spread.value > 0 and their_spread.value > 0:
        ratio = (their_spread.value / spread.value) ** 2
        correlation = np.corrcoef(ours[centre].influence, theirs[centre].influence)[0, 1]
        mcse = 2 * ratio * math.sqrt(max(0, round(1 - correlation**2, 12)) / (n - 1))
        influence = their_spread.influence / their_spread.value - spread.influence / spread.value
        found["relative_precision"] = Measured(ratio - 1, mcse, 2 * ratio * influence)
    return found


def cautious_mcse(estimate: np.ndarray) -> float:
    """If every estimate is 0 or 1, that of their rate after Agresti and Coull. Otherwise 0."""
    events = estimate[np.isfinite(estimate)]
    is_rate = len(events) and np.isin(events, (0, 1)).all()
    return _agresti_coull(float(events.mean()), len(events)) if is_rate else 0.0


def share_mcse(share: float, n: int) -> float:
    """The binomial one, unless that is 0: a share is not known exactly because it never varied."""
    return math.sqrt(share * (1 - share) / n) or _agresti_coull(share, n)


def _agresti_coull(share: float, n: int) -> float:
    """Agresti and Coull (1998) add two events and two non-events."""
    rate = (share * n + 2) / (n + 4)
    return math.sqrt(rate * (1 - rate) / (n + 4))


def mean(values: np.ndarray) -> Measured:
    """Of those that are finite."""
    finite = np.isfinite(values)
    if not (n := int(finite.sum())):
        return Measured()
    centre = float(values[finite].mean())
    influence = np.where(finite, values - centre, 0) / n
    return Measured(centre, _mcse(influence, n), influence)


def median(values: np.ndarray) -> Measured:
    """Its Monte Carlo SE is from the length of the interval that the ranks give, so it assumes no shape."""
    finite = np.isfinite(values)
    if not (n := int(finite.sum())):
        return Measured()
    reach = min(0.5, Z95 / 2 / math.sqrt(n))
    low, centre, high = np.quantile(values[finite], [0.5 - reach, 0.5, 0.5 + reach]).tolist()
    mcse = (high - low) / (4 * reach * math.sqrt(n)) if n > 1 else math.nan
    return Measured(centre, mcse, np.where(finite, np.sign(values - centre), 0) * mcse / math.sqrt(n))


def _mcse(influence: np.ndarray, n: int) -> float:
    return math.sqrt(influence @ influence * n / (n - 1)) if n > 1 else math.nan


def _share(events: np.ndarray, usable: np.ndarray) -> Measured:
    share, _, influence = mean(np.where(usable, events, np.nan))
    return Measured(share, share_mcse(share, int(usable.sum())), influence)


def _root_mean_square(values: np.ndarray) -> Measured:
    """Its Monte Carlo SE follows from that of the mean square by the delta method."""
    square = mean(values**2)
    root = math.sqrt(square.value)
    return Measured(root, square.mcse / (2 * root), square.influence / (2 * root)) if root else square


def _spread(values: np.ndarray) -> Measured:
    if (n := int(np.isfinite(values).sum())) < 2:
        return Measured()
    root, _, influence = _root_mean_square(values - mean(values).value)
    sd = root * math.sqrt(n / (n - 1))
    return Measured(sd, sd / math.sqrt(2 * (n - 1)), influence)
