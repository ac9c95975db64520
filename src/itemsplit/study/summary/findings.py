"""From the estimates to the rows and details that the report shows."""

import math
import re
from collections import defaultdict
from typing import Any

import numpy as np

from itemsplit.study.design.config import Study
from itemsplit.study.generators.truth import ITEM_PARAMETER
from itemsplit.study.summary import conclusions, precision
from itemsplit.study.summary.estimates import Estimates
from itemsplit.study.summary.measures import cautious_mcse, performance
from itemsplit.study.summary.series import Fits, Series

ZIP_LINES = 250
MOST_KINDS = 40  # of trouble that are told apart by their reason
WARNING_START = 120  # the characters that do that


def summarise(study: Study, estimates: Estimates) -> dict[str, Any]:
    rows: list[dict[str, Any]] = []
    trouble: dict[tuple[str, ...], dict[str, Any]] = {}
    errors: dict[tuple[str, str, str], list[np.ndarray]] = defaultdict(list)
    imprecise, counts = [], []
    # A folder keeps its numbers, and 0.1.0 gave a rate that never varied a Monte Carlo SE of 0.
    is_cautious = estimates.version != "0.1.0"
    for setup in estimates.by_setup(study):
        counts.append(len(setup[0].status))
        if study.settings.target_mcse and precision.imprecision(study, setup) > 1:
            imprecise.append(setup[0].condition.labels)
        for fits in setup:
            for name, series in fits.estimands.items():
                rows.append(fits.labels | _measures(name, series, fits, is_cautious))
                if _is_headline(name) and not math.isnan(rows[-1]["coverage"]):
                    errors[fits.model, fits.method.name, name].append(_intervals(series))
            _note_trouble(trouble, fits)

    estimands = list(dict.fromkeys(row["estimand"] for row in rows))
    with_truth = {row["estimand"] for row in rows if not math.isnan(row["truth"])}
    return {
        "rows": rows,
        "headline": [name for name in estimands if name in with_truth and _is_headline(name)],
        "item_parameters": list(filter(ITEM_PARAMETER.fullmatch, estimands)),
        "conclusions": conclusions.judge(study, rows),
        "trouble": list(trouble.values()),
        "zips": [_zip(*key, np.concatenate(found, axis=1)) for key, found in errors.items()],
        "imprecise": imprecise,
        "replications": counts,
        "provenance": {key: value for key, value in estimates.facts.items() if key != "config"},
    }


def _is_headline(estimand: str) -> bool:
    return not (estimand.startswith("sigma") or ITEM_PARAMETER.fullmatch(estimand))


def _measures(name: str, series: Series, fits: Fits, is_cautious: bool) -> dict[str, Any]:
    usable = np.isfinite(series.estimate)
    truths = series.truth[np.isfinite(series.truth)]  # a user's generator may draw them
    row = {
        "estimand": name,
        "truth": float(truths.mean()) if len(truths) else math.nan,
        "n_ok": int(usable.sum()),
    }
    row |= performance(*series)
    for column in ("mean_mcse", "bias_mcse") if is_cautious and name != "leaves" else ():
        if row[column] == 0:  # a rate of 0 in 40 is not known exactly
            row[column] = cautious_mcse(series.estimate)
    row |= {
        "n_flagged": int((usable & (fits.status != "ok")).sum()),
        "n_failed": int((~usable).sum()),
        "n_interval": int((usable & ~np.isnan(series.lower)).sum()),
        "replications": len(usable),
    }
    # Ten digits are far beyond Monte Carlo error, and spare the reader 0.30000000000000004.
    return {key: float(f"{value:.10g}") if isinstance(value, float) else value for key, value in row.items()}


def _note_trouble(trouble: dict[tuple[str, ...], dict[str, Any]], fits: Fits) -> None:
    """Count the fits of each status that is not a silent `ok`, and keep the first as an example."""
    for at in np.flatnonzero((fits.status != "ok") | (fits.reason != "")).tolist():
        status, reason = fits.status[at], fits.reason[at]
        kind = {"model": fits.model, "method": fits.method.name, "status": status}
        example = {"setup": fits.condition.labels, "replication": at + 1, "reason": reason}
        # Warnings differ in their words, not in their numbers. A built-in method's name items, so are many.
        words = "" if fits.method.family else re.sub(r"[\d.-]+", "", reason)[:WARNING_START]
        if len(trouble) >= MOST_KINDS and (*kind.values(), words) not in trouble:
            words = ""
        trouble.setdefault((*kind.values(), words), kind | example | {"count": 0})["count"] += 1


def _intervals(series: Series) -> np.ndarray:
    """Each interval's ends less the truth, and how far off its estimate is in units of its reach."""
    lower, upper = series.lower - series.truth, series.upper - series.truth
    error = series.estimate - series.truth
    with np.errstate(all="ignore"):
        distance = np.abs(error / (error - np.where(error > 0, lower, upper)))
    found = np.array([lower, upper, distance])
    return found[:, np.isfinite(found).all(axis=0)]


def _zip(model: str, method: str, estimand: str, intervals: np.ndarray) -> dict[str, Any]:
    """A zip plot's lines: evenly spaced ranks of the intervals of all setups."""
    count = intervals.shape[1]
    ranks = np.linspace(0, count - 1, min(count, ZIP_LINES)).round().astype(int)
    lower, upper, _ = intervals[:, np.argsort(intervals[2], kind="stable")[ranks]].round(5).tolist()
    return {"model": model, "method": method, "estimand": estimand, "lower": lower, "upper": upper}
