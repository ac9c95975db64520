"""A study's summary: a row for each setup, model, method and estimand."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from itemsplit.study.design.config import Study
from itemsplit.study.summary.measures import Measured, cautious_mcse, paired, performance
lazy from itemsplit.study.summary.series import Fits

Row = dict[str, Any]
type FitsOf = Callable[[int], list[Fits]]  # spelled out in a field, it would load the lazy import
# In a row, the index of the first setup with its data sets. Levels that differ only in name share them.
STREAM = "first setup"
N_PAIRS = "n_pairs"


@dataclass
class Summary:
    study: Study
    fits_of: FitsOf  # by a setup's index. Few tables and figures go back to them.
    rows: list[Row]
    headline: list[str]
    item_parameters: list[str]
    conclusions: list[Row]
    trouble: list[Row]
    imprecise: list[dict[str, Any]]
    replications: list[int]  # by setup
    provenance: dict[str, Any]


def reference(study: Study) -> str:
    """The method that the others are compared with."""
    return study.settings.reference or study.methods[0].name


def measured(study: Study, setup: list[Fits]) -> Iterator[tuple[Fits, str, dict[str, Measured]]]:
    """Each estimand of each method and model, with its measures. A comparison adds the number of pairs."""
    references = {fits.model: fits for fits in setup if fits.method.name == reference(study)}
    for fits in setup:
        for name, series in fits.estimands.items():
            found = performance(*series)
            if fits is not (other := references[fits.model]) and name in other.estimands:
                found |= paired(series, other.estimands[name])
                found[N_PAIRS] = Measured(
                    int(np.isfinite(series.estimate + other.estimands[name].estimate).sum())
                )
            yield fits, name, found


def row_of(fits: Fits, name: str, found: dict[str, Measured], is_cautious: bool) -> Row:
    series = fits.estimands[name]
    usable = np.isfinite(series.estimate)
    truths = series.truth[np.isfinite(series.truth)]  # a user's generator may draw them
    row = {
        "estimand": name,
        "truth": float(truths.mean()) if len(truths) else math.nan,
        "n_ok": int(usable.sum()),
        "n_flagged": int((usable & (fits.status != "ok")).sum()),
        "n_failed": int((~usable).sum()),
        "n_interval": int((usable & ~np.isnan(series.lower)).sum()),
        "replications": len(usable),
    }
    for measure, (value, mcse, _) in found.items():
        row |= {measure: value, f"{measure}_mcse": mcse}
    for column in ("mean_mcse", "bias_mcse") if is_cautious and name != "leaves" else ():
        if row[column] == 0:  # a rate of 0 in 40 is not known exactly
            row[column] = cautious_mcse(series.estimate)
    if not is_cautious and row["coverage"] in (0, 1):
        row["coverage_mcse"] = 0.0
    return fits.labels | {key: rounded(value) for key, value in row.items()}


def rounded(value: Any) -> Any:
    """Ten digits are far beyond Monte Carlo error, and spare the reader 0.30000000000000004."""
    return float(f"{value:.10g}") if isinstance(value, float) else value


def matches(pattern: str, estimand: str) -> bool:
    return bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), estimand))
