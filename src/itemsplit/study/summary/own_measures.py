"""A user's measures. They are computed when the estimates are collected, and stored with them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from itemsplit.study.design import sources
from itemsplit.study.design.config import Study
from itemsplit.study.running.calls import Caller
from itemsplit.study.summary.series import Fits, Series

RESAMPLES = 200  # which give a Monte Carlo SE to within 5%

Values = dict[str, dict[str, list[float]]]  # a value and its Monte Carlo SE, by estimand and measure


def compute(caller: Caller, study: Study, fits: Fits) -> Values:
    found: Values = {estimand: {} for estimand in fits.estimands}
    for measure in study.measures:
        signature = sources.signature(measure.file, measure.function)
        for estimand, series in fits.estimands.items():
            usable = np.isfinite(series.estimate)
            given = {
                name: values[usable]
                for name, values in zip(Series._fields, series, strict=True)
                if signature.takes_any or name in signature.names
            }
            with caller.calling(
                measure, f"measures: {measure.name}, for {estimand} of {fits.labels},"
            ) as call:
                found[estimand][measure.name] = with_mcse(call, given, int(usable.sum()))
    return found


def with_mcse(function: Callable[..., Any], given: dict[str, np.ndarray], n: int) -> list[float]:
    """Unless the function gives one itself, the Monte Carlo SE is from resampling the replications."""

    def of(chosen: np.ndarray) -> Any:
        return function(**{name: values[chosen] for name, values in given.items()})

    if not n:
        return [math.nan, math.nan]
    if isinstance(result := of(np.arange(n)), tuple | list):
        value, mcse = result
        return [float(value), float(mcse)]
    if n == 1 or not math.isfinite(result):
        return [float(result), math.nan]
    resamples = np.random.default_rng(0)
    again = [float(of(resamples.integers(n, size=n))) for _ in range(RESAMPLES)]
    return [float(result), float(np.std(again, ddof=1))]
