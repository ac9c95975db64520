"""Andersen's likelihood ratio test: are the item parameters the same in given groups?"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from itemsplit.conditional.sample import ConditionalSample
from itemsplit.conditional.solution import ConditionalFit, ConditionalSolution
from itemsplit.data.responses import MISSING, Responses
from itemsplit.errors import InputError
from itemsplit.parallel import serial_blas
from itemsplit.partition.covariates import Covariate
from itemsplit.partition.pvalues import log_chi_square_tail


@dataclass(frozen=True, eq=False, repr=False)
class AndersenTest:
    """The groups' fits are on the same items, so the graphical model test plots them against each other."""

    by: str
    statistic: float
    df: int
    p: float
    fits: dict[str, ConditionalFit]  # by group
    all_items: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def items(self) -> list[str]:
        """The items that the test used."""
        return next(iter(self.fits.values())).items

    def to_dict(self) -> dict[str, Any]:
        """Plain values."""
        return {
            "by": self.by,
            "LR": self.statistic,
            "df": self.df,
            "p": self.p,
            "group_n": [fit.n for fit in self.fits.values()],
            "items_used": self.items,
            "groups": {group: fit.to_dict() for group, fit in self.fits.items()},
            "warnings": list(self.warnings),
        }

    def __repr__(self) -> str:
        line = f"Andersen's test by {self.by}: LR = {self.statistic:.2f}, df = {self.df}, p = {self.p:.3g}"
        return "\n".join([line, *self.warnings])


def by_raw_score(data: Responses, centre: str) -> Covariate:
    """Persons up to the median or mean, and above it. A score counts as a share of the person's maximum."""
    answers = data.answers[:, 0]
    possible = (answers != MISSING) @ (np.maximum(data.categories, 2) - 1)
    shares = answers.clip(0).sum(axis=1)[possible > 0] / possible[possible > 0]
    codes = np.full(len(answers), -1)
    codes[possible > 0] = shares > (np.median if centre == "median" else np.mean)(shares) + 1e-12
    return Covariate(f"{centre} raw score", "ordered", np.array(["low", "high"], dtype=object), codes)


def compare(data: Responses, group: Covariate) -> AndersenTest:
    """An item that lacks a category in some group has no finite estimate there, and is left out."""
    grouping = group.grouping()
    if len(grouping.ends) < 2:
        raise InputError(
            f"Andersen's test needs two or more groups, and {group.name} gives {len(grouping.ends)}."
        )
    lacking = len(group.codes) - len(grouping.order)
    warnings = [f"{lacking:,} persons have no {group.name}, and are left out."] if lacking else []
    parts = [grouping.order, *np.split(grouping.order, grouping.ends[:-1])]

    kept = data
    with serial_blas():
        while True:
            sample = ConditionalSample.of(kept)
            pooled, *fits = (ConditionalSolution(sample.take(rows)).estimates(kept.items) for rows in parts)
            n_steps = [np.bincount(fit.steps.item, minlength=len(kept.items)) for fit in (pooled, *fits)]
            usable = np.flatnonzero((n_steps[0] > 0) & (np.array(n_steps) == n_steps[0]).all(axis=0))
            if len(usable) == len(kept.items):
                break
            if len(usable) < 2:
                raise InputError(
                    f"Fewer than two items can be estimated in every group of {group.name}. "
                    f"The smallest group has {grouping.sizes.min():,} persons."
                )
            items, codes = tuple(kept.items[j] for j in usable), tuple(kept.codes[j] for j in usable)
            kept = replace(kept, answers=kept.answers[:, :, usable], items=items, codes=codes)
    if left_out := [item for item in data.items if item not in kept.items]:
        warnings.append(f"Left out, since a group does not use all their categories: {', '.join(left_out)}.")

    statistic = max(0.0, 2 * (sum(fit.loglik for fit in fits) - pooled.loglik))
    df = pooled.n_parameters * (len(fits) - 1)
    by_group = dict(zip(group.levels[grouping.codes], fits, strict=True))
    p = math.exp(log_chi_square_tail(statistic, df))
    return AndersenTest(group.name, statistic, df, p, by_group, data.items, tuple(warnings))
