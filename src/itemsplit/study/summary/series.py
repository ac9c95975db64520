"""The fits of one method in one setup, by estimand."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from itemsplit.errors import WorkError
from itemsplit.study.design import catalogue
from itemsplit.study.design.catalogue import Function
from itemsplit.study.design.config import Condition
from itemsplit.study.generators.truth import true_value
from itemsplit.study.methods.outcomes import PARTS
from itemsplit.study.running import parquet
from itemsplit.study.running.store import SECONDS, Cell, Stored


class Series(NamedTuple):
    """An estimand's values, by replication."""

    estimate: np.ndarray
    se: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    truth: np.ndarray


class Fits(NamedTuple):
    condition: Condition
    model: str
    method: Function
    status: np.ndarray
    reason: np.ndarray
    estimands: dict[str, Series]

    @property
    def labels(self) -> dict[str, object]:
        return self.condition.labels | {"model": self.model, "method": self.method.name}


def from_store(stored: Stored, cell: Cell, count: int) -> tuple[Fits, Counter[str], np.ndarray]:
    """The first `count` replications, how many of them each version made, and the seconds that each took."""
    if absent := next(cell.fits.missing(range(1, count + 1)), None):
        raise WorkError(
            f"Replication {absent.start} of {cell.method.name} is not stored for {stored.condition.labels}. "
            "The store changed while the study ran. Run it again."
        )
    columns, made_with = parquet.get_fits(cell.fits, count)
    seconds = columns.pop(SECONDS)
    return from_columns(stored.condition, cell.model, cell.method, columns), made_with, seconds


def from_columns(condition: Condition, model: str, method: Function, given: Mapping[str, np.ndarray]) -> Fits:
    status, reason = given["status"], given["reason"]
    columns = {
        name: values
        for name, values in given.items()
        if values.dtype != object and not np.isnan(values).all()
    }
    found = [name for name in columns if not name.endswith((*PARTS[1:], "_truth"))]
    known = catalogue.estimands(method, getattr(condition.setup, "waves", 2))
    # The population has its rows even if no fit estimates it. A rate has one where it is defined.
    names = [name for name in known if name in found or re.fullmatch(r"(rho|mu|sigma)[\d_]+", name)]
    names += sorted(set(found) - set(names), key=_natural)
    names = names or known[:1] or ["none"]

    def series(name: str) -> Series:
        nothing = np.full(len(status), np.nan)
        truth = columns.get(f"{name}_truth", np.full(len(status), true_value(condition.setup, model, name)))
        estimate, se, lower, upper = (columns.get(name + part, nothing) for part in PARTS)
        return Series(estimate, se, lower, upper, truth)

    return Fits(condition, model, method, status, reason, {name: series(name) for name in names})


def _natural(name: str) -> tuple[int, str]:
    """rho, mu and sigma first, and item 2 before item 10."""
    rank = next((at for at, stem in enumerate(("rho", "mu", "sigma")) if name.startswith(stem)), 3)
    return rank, re.sub(r"\d+", lambda digits: digits[0].zfill(6), name)
