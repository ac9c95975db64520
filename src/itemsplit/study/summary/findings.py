"""From the estimates to the summary."""

import math
import re
from functools import partial
from typing import Any

import numpy as np

from itemsplit.errors import InputError
from itemsplit.study.design.config import Study
from itemsplit.study.generators.truth import ITEM_PARAMETER
from itemsplit.study.summary import conclusions, precision
from itemsplit.study.summary.estimates import Estimates
from itemsplit.study.summary.measures import TIME, Measured
from itemsplit.study.summary.rows import STREAM, Row, Summary, measured, row_of
from itemsplit.study.summary.series import Fits

MOST_KINDS = 40  # of trouble that are told apart by their reason
WARNING_START = 120  # the characters that do that


def summarise(study: Study, estimates: Estimates, times: list[Measured]) -> Summary:
    """`times` are by setup, model and method, or empty where they are not known."""
    rows: list[Row] = []
    trouble: dict[tuple[str, ...], dict[str, Any]] = {}
    imprecise, counts = [], []
    streams: dict[str, int] = {}
    own = estimates.facts.get("measures", [])
    # A folder keeps its numbers, and 0.1.0 gave a rate that never varied a Monte Carlo SE of 0.
    is_cautious = estimates.version != "0.1.0"
    for index, condition in enumerate(study.conditions):
        setup = estimates.of_setup(study, index)
        stream = streams.setdefault(repr(condition.values), index)
        counts.append(len(setup[0].status))
        if study.settings.target_mcse and precision.imprecision(study, setup) > 1:
            imprecise.append(condition.labels)
        parts = {(fits.model, fits.method.name): at for at, fits in enumerate(setup, index * len(setup))}
        for fits, name, found in measured(study, setup):
            part = parts[fits.model, fits.method.name]
            found[TIME] = times[part] if times else Measured()
            for measure in study.settings.own_measures:
                if not own or measure not in own[part][name]:
                    raise InputError(
                        f"measures: {measure} is not stored. `itemsplit run` adds it without a fit."
                    )
                found[measure] = Measured(*own[part][name][measure])
            rows.append(row_of(fits, name, found, is_cautious) | {STREAM: stream})
        for fits in setup:
            _note_trouble(trouble, fits)

    estimands = list(dict.fromkeys(row["estimand"] for row in rows))
    with_truth = {row["estimand"] for row in rows if not math.isnan(row["truth"])}
    return Summary(
        study,
        partial(estimates.of_setup, study),
        rows,
        headline=[name for name in estimands if name in with_truth and _is_headline(name)],
        item_parameters=list(filter(ITEM_PARAMETER.fullmatch, estimands)),
        conclusions=conclusions.judge(study, rows),
        trouble=[row | {"reason": study.without_paths(row["reason"])} for row in trouble.values()],
        imprecise=imprecise,
        replications=counts,
        provenance={
            key: value for key, value in estimates.facts.items() if key not in ("config", "measures")
        },
    )


def _is_headline(estimand: str) -> bool:
    return not (re.match(r"(treated_)?sigma|treated_mu", estimand) or ITEM_PARAMETER.fullmatch(estimand))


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
