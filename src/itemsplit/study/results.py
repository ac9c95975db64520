"""The stored fits of one method in one setup, by estimand, and how many replications a setup needs."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from itemsplit.study import catalogue, parquet
from itemsplit.study.config import Study
from itemsplit.study.measures import performance
from itemsplit.study.outcomes import PARTS
from itemsplit.study.store import Cell, Stored
from itemsplit.study.truth import ITEM_PARAMETER, true_value


class Series(NamedTuple):
    """An estimand's values, by replication."""

    estimate: np.ndarray
    se: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    truth: np.ndarray


class Fits(NamedTuple):
    status: np.ndarray
    reason: np.ndarray
    estimands: dict[str, Series]


def read(stored: Stored, cell: Cell, count: int) -> Fits:
    if absent := next(cell.fits.missing(range(1, count + 1)), None):
        raise RuntimeError(
            f"Replication {absent.start} of {cell.method.name} is not stored for {stored.condition.labels}. "
            "The code or the store changed while the study ran. Run it again."
        )
    columns = parquet.get_fits(cell.fits, count)
    status, reason = columns.pop("status"), columns.pop("reason")
    setup = stored.condition.setup

    found = [name for name in columns if not name.endswith((*PARTS[1:], "_truth"))]
    known = catalogue.estimands(cell.method, getattr(setup, "waves", 2))
    # The population has its rows even if no fit estimates it. A rate has one where it is defined.
    names = [name for name in known if name in found or re.fullmatch(r"(rho|mu|sigma)[\d_]+", name)]
    names += sorted(set(found) - set(names), key=_natural)
    names = names or known[:1] or ["none"]

    def series(name: str) -> Series:
        truth = columns.get(f"{name}_truth", np.full(count, true_value(setup, cell.model, name)))
        estimate, se, lower, upper = (columns.get(name + part, np.full(count, np.nan)) for part in PARTS)
        return Series(estimate, se, lower, upper, truth)

    return Fits(status, reason, {name: series(name) for name in names})


def _natural(name: str) -> tuple[int, str]:
    """rho, mu and sigma first, and item 2 before item 10."""
    rank = next((at for at, stem in enumerate(("rho", "mu", "sigma")) if name.startswith(stem)), 3)
    return rank, re.sub(r"\d+", lambda digits: digits[0].zfill(6), name)


def counts(study: Study, stored: Stored) -> Iterator[int]:
    """The numbers of replications at which a setup is judged. The last is the one it ends with.

    Each must be stored before the next is asked for. The sequence follows from the estimates alone,
    so it is the same whatever else the store holds.
    """
    step, most = study.settings.replications, study.max_replications
    yield (count := step)
    while count < most and (excess := imprecision(study, stored, count)) > 1:
        # Half of the way to the projected need, so that a noisy projection seldom overshoots.
        steps = math.ceil(min(count * (excess**2 - 1) / 2, most) / step)
        yield (count := min(most, count + step * steps))


def imprecision(study: Study, stored: Stored, count: int) -> float:
    """The largest ratio of a Monte Carlo SE to its target."""
    target = study.settings.target_mcse
    rows = [
        (name, performance(*series))
        for cell in stored.cells
        for name, series in read(stored, cell, count).estimands.items()
        if not ITEM_PARAMETER.fullmatch(name)
    ]
    if not isinstance(target, dict):  # every bias; in a study that has none, every rate
        with_bias = [name for name, measures in rows if not math.isnan(measures["bias"])]
        target = dict.fromkeys(
            with_bias or [name for name, _ in rows if name != "leaves"], target or math.inf
        )
    ratios = [
        measures["mean_mcse" if math.isnan(measures["bias"]) else "bias_mcse"] / target[name]
        for name, measures in rows
        if name in target
    ]
    return max((ratio for ratio in ratios if not math.isnan(ratio)), default=0)
