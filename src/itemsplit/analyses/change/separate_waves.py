"""Each wave fitted by itself: the paper's Table 3, and its Figures 2 and 3."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from itemsplit.data.entry import Entry
from itemsplit.data.responses import MISSING, Responses
from itemsplit.inference.comparison import LikelihoodRatio, ratio
from itemsplit.marginal.fitting import fit
from itemsplit.marginal.options import FitOptions
from itemsplit.marginal.results import Fit
from itemsplit.marginal.sample import Sample
from itemsplit.model.calibration import Calibration
from itemsplit.model.families import Family, family_named

VAGUE = 3.0  # a threshold with a larger standard error would only distort the centre of the others


@dataclass(frozen=True)
class WaveComparison:
    wave: str
    rasch: Fit  # or the partial credit model
    two_pl: Fit  # or its generalization
    test: LikelihoodRatio
    own: Fit  # under the user's family, which is one of those two unless it is graded


def compare_waves(data: Responses | Any, model: str | None = None, **options: Any) -> list[WaveComparison]:
    """Equal slopes against free slopes, at each wave whose answers vary.

    The `options` are those of `fit`, such as `complete_cases`.
    """
    sample, stated = replace(FitOptions(**options), shared_covariance=True).prepare(data, model)
    return compare_sample_waves(sample, stated.family, stated.entry)


def compare_sample_waves(sample: Sample, family: Family, entry: Entry | None) -> list[WaveComparison]:
    data = sample.data
    unused = np.ones(len(data.answers), bool)
    unused[sample.rows] = False

    comparisons = []
    for t in np.flatnonzero((np.count_nonzero(sample.frequencies, axis=2) > 1).any(axis=1)):
        answers = data.answers[:, [t]]
        answers[unused] = MISSING
        alone = replace(data, answers=answers, waves=(data.waves[t],), covariates={}, cluster=None)
        options: dict[str, Any] = {
            "shared_covariance": True,
            "entry": entry.option if entry and t == 0 else "none",
        }
        equal, free = (fit(alone, family.variant(has_slopes=has).name, **options) for has in (False, True))
        own = (
            fit(alone, family.name, **options) if family.cumulative else free if family.has_slopes else equal
        )
        comparisons.append(WaveComparison(data.waves[t], equal, free, ratio(equal, free), own))
    return comparisons


def item_stability(comparisons: list[WaveComparison], model: str = "2pl") -> pd.DataFrame:
    """Each later wave's item parameters beside the first wave's, on a common scale.

    Over the items that are well estimated at both waves, slopes are scaled to a geometric mean of 1,
    and thresholds are put in that unit and centred. An item with several thresholds is placed at their mean.
    """
    rows = []
    for later in comparisons[1:]:
        pair = comparisons[0], later
        for parameter in ("threshold", "slope"):
            free = parameter == "slope" or family_named(model).has_slopes
            fits = [_usable_items((wave.two_pl if free else wave.rasch).calibration) for wave in pair]
            if not (items := [item for item in fits[0] if item in fits[1]]):
                continue
            slopes, thresholds = np.array([[own[item] for own in fits] for item in items]).transpose(2, 0, 1)
            unit = np.exp(np.log(slopes).mean(axis=0))
            values = slopes / unit if parameter == "slope" else (thresholds - thresholds.mean(axis=0)) * unit
            rows += [(parameter, later.wave, item, *both) for item, both in zip(items, values, strict=True)]
    return pd.DataFrame(rows, columns=["parameter", "wave", "item", "first", "later"])


def _usable_items(alone: Calibration) -> dict[str, tuple]:
    """Item -> (slope, mean threshold)."""
    usable = {}
    for slot in alone.structure.fitted:
        version = alone.versions[alone.structure.name(slot)]
        slope = version.slope.estimate or 0
        is_precise = all((threshold.se or VAGUE) < VAGUE for threshold in version.inner_thresholds)
        if slope > 0 and slot.slope not in alone.runaways and is_precise:
            usable[version.item] = slope, version.location
    return usable
