"""Turns what a method returned into a row."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from itemsplit.model.estimates import Z95
from itemsplit.model.families import family_named

PARTS = ("", "_se", "_lower", "_upper")  # of an estimand's columns


@dataclass(frozen=True)
class Outcome:
    """What a method found. A method may also return just the `fit`, or just the `estimates`."""

    # By estimand: a number, (estimate, se), or (estimate, se, lower, upper).
    estimates: Mapping[str, Any] = field(default_factory=dict)
    fit: Any = None  # a longitudinal fit, whose population estimates and status are recorded
    status: str = "ok"  # any other word flags the fit
    reason: str = ""
    detail: Any = None  # for `replay`; never stored
    scores: Any = None  # person scores to judge: an array by person and wave, or as from `person_scores`


def outcome_of(result: Any) -> Outcome:
    if isinstance(result, Outcome):
        return result
    if isinstance(result, Mapping):
        return Outcome(estimates=result)
    if hasattr(result, "population"):
        return Outcome(fit=result)
    raise TypeError(f"a method returns a dict of estimates, a fit or an Outcome, not {type(result).__name__}")


def row_of(outcome: Outcome, item_parameters: bool, numbers: Mapping[str, str]) -> dict[str, Any]:
    """`numbers` renames items, since the results know a pilot's items by their numbers too."""
    row: dict[str, Any] = {"status": str(outcome.status), "reason": str(outcome.reason)}
    estimates = {}
    if (fit := outcome.fit) is not None:
        if row["status"] == "ok":
            row = {"status": fit.status, "reason": " ".join([row["reason"], *fit.warnings]).strip()}
        estimates = {name: found for name, found in fit.population.items() if name != "sigma1"}
        estimates |= _of_groups_and_covariates(fit)
        if item_parameters:
            estimates |= _item_parameters(fit, numbers)
    for name, found in (estimates | dict(outcome.estimates)).items():
        if name in ("status", "reason") or name.endswith((*PARTS[1:], "_truth")):
            raise ValueError(f"{name!r} cannot name an estimand. Give a standard error as (estimate, se).")
        row |= {name + part: value for part, value in zip(PARTS, _four_numbers(name, found), strict=True)}
    return row


def _of_groups_and_covariates(fit: Any) -> dict[str, Any]:
    """As treated_rho12 or x1_level. The reference group's are the population's, and the differences of two
    groups need no such name."""
    groups, estimates = list(getattr(fit, "groups", {}).items())[1:], {}
    for owner, own in *groups, *getattr(fit, "covariates", {}).items():
        for name, found in own.items():
            estimates[name if "difference" in name and len(groups) == 1 else f"{owner}_{name}"] = found
    return estimates


def _item_parameters(fit: Any, numbers: Mapping[str, str]) -> dict[str, Any]:
    """In a model without slopes, sigma1 stands for their common value."""
    has_slopes = family_named(fit.model).has_slopes
    estimates = {} if has_slopes else {"sigma1": fit.population["sigma1"]}
    for own_name, version in fit.versions.items():
        name = numbers.get(version.item, version.item) + own_name.removeprefix(version.item)
        if has_slopes:
            estimates[f"{name}_slope"] = version.slope
        for score, threshold in enumerate(version.thresholds, start=1):
            estimates[f"{name}_threshold{score}"] = threshold
    return estimates


def _four_numbers(name: str, found: Any) -> list[float]:
    if hasattr(found, "estimate"):
        found = found.estimate, found.se, found.lower, found.upper
    given = found if isinstance(found, tuple | list) else [found]
    if len(given) not in (1, 2, 4):
        raise ValueError(
            f"an estimate is a number, (estimate, se) or (estimate, se, lower, upper), not {found!r}"
        )
    numbers = [math.nan if value is None else float(value) for value in given]
    if len(numbers) == 2:
        numbers += [numbers[0] - Z95 * numbers[1], numbers[0] + Z95 * numbers[1]]
    estimate, se, lower, upper = numbers + [math.nan] * (4 - len(numbers))
    if se < 0:
        raise ValueError(f"the standard error of {name} is negative: {se:.3g}")
    if lower > upper:
        raise ValueError(f"the interval of {name} has its ends swapped: lower {lower:.3g}, upper {upper:.3g}")
    return [estimate, se, lower, upper]


def columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {
        name: np.array(
            [row.get(name, math.nan) for row in rows], object if name in ("status", "reason") else float
        )
        for name in names
    }
