"""The model that frees the flagged items, and what can be said when too few anchors remain."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from itemsplit.marginal.design import Design
from itemsplit.marginal.diagnosis import CLEARLY
from itemsplit.marginal.fitting import fit_design
from itemsplit.marginal.results import Fit
from itemsplit.marginal.sample import Sample
from itemsplit.model.calibration import Calibration
from itemsplit.model.estimates import standard_error
from itemsplit.model.model import Model
from itemsplit.model.treatments import DRIFT, SPLIT_FORMS, Treatment, Varies

FEWEST_ANCHORS, ITEMS_PER_ANCHOR = 3, 5  # a convention for what may carry a mean change
OWN_SLOPE = 100  # the answers that each version of an item needs before its slope is tried
# An item whose estimates are not all finite and sensible takes the next, simpler form. None of these ties a
# threshold to the first wave's, which would make an anchor of a flagged item.
SIMPLER = {
    SPLIT_FORMS["free"]: SPLIT_FORMS["shared_slope"],
    SPLIT_FORMS["shared_slope"]: SPLIT_FORMS["shifted"],
    SPLIT_FORMS["shifted"]: SPLIT_FORMS["penalised"],
    DRIFT: Treatment(Varies.NEVER, Varies.BY_WAVE),
}


@dataclass(frozen=True)
class FinalModel:
    fit: Fit
    anchors: list[str]
    alternatives: dict[str, Fit]  # by assumption; none if enough anchors remain
    shortage: str = ""  # why they are too few


def final_model(
    sample: Sample, unsplit: Model, split: Mapping[int, float], drift: Mapping[int, float]
) -> FinalModel:
    """`split` and `drift` map the flagged items to their test statistics."""
    # An item can tie a wave to an earlier one if it varies, and was asked at both.
    asked = sample.frequencies.sum(axis=2) > 0
    varies = np.count_nonzero(sample.frequencies.sum(axis=0), axis=1) > 1
    links = [
        set(np.flatnonzero(varies & asked[t] & asked[:t].any(axis=0)).tolist()) for t in range(1, len(asked))
    ]
    anchors = set().union(*links).difference(split, drift)
    fit = finite_fit(sample, unsplit, split, drift)
    names = [sample.data.items[i] for i in sorted(anchors)]

    kept, shortage = set(anchors), ""
    least_flagged = [*sorted(split, key=split.__getitem__), *sorted(drift, key=drift.__getitem__)]
    for wave, linking in zip(sample.data.waves[1:], links, strict=True):
        needed = max(FEWEST_ANCHORS, math.ceil(len(linking) / ITEMS_PER_ANCHOR))
        if (count := len(linking & anchors)) < needed and not shortage:
            shortage = f"wave {wave} has {count or 'no'} anchor{'s' * (count != 1)}, and needs {needed}"
        spare = [i for i in least_flagged if i in linking - kept]
        kept.update(spare[: max(needed - len(linking & kept), 0)])
    if not shortage:
        return FinalModel(fit, names, {})

    alternatives = {
        "unsplit": fit_design(Design(sample, unsplit)),
        "least_dependent_anchors": finite_fit(sample, unsplit, set(split) - kept, set(drift) - kept),
    }
    if split:
        symmetric = unsplit.treating(dict.fromkeys(split, SPLIT_FORMS["symmetric"]))
        alternatives["symmetric_shift"] = finite_fit(sample, symmetric, (), drift)
    fit = fit.without_means(f"Too few anchors remain for a mean change: {shortage}. See `alternatives`.")
    return FinalModel(fit, names, alternatives, shortage)


def finite_fit(sample: Sample, base: Model, split: Collection[int], drift: Collection[int]) -> Fit:
    """Free each item in the richest form that its answers support."""
    sizes = sample.counts[1:, :, 1:].sum(axis=3)  # by wave, item and previous answer
    large = np.where(sizes > 0, sizes, OWN_SLOPE).min(axis=(0, 2)) >= OWN_SLOPE
    forms = {i: SPLIT_FORMS["free" if large[i] else "shared_slope"] for i in split}
    forms |= dict.fromkeys(drift, DRIFT)
    while True:
        fit = fit_design(Design(sample, base.treating(forms)))
        simpler = {
            i: SIMPLER[forms[i]] for i in _troubled(fit.calibration, sample) if forms.get(i) in SIMPLER
        }
        if not simpler:
            return fit
        forms |= simpler


def _troubled(calibration: Calibration, sample: Sample) -> set[int]:
    """Items with a version that lacks a category of its wave, or whose own slope or shift is not sensible."""
    runaways = calibration.runaways
    categories = np.count_nonzero(sample.frequencies, axis=2)
    troubled = set()
    for slot in calibration.structure.slots:
        slope, se = calibration.x[slot.slope], standard_error([(slot.slope, 1.0)], calibration.covariance)
        # A slope that is clearly negative is no accident. It stays, and the diagnosis names it.
        poor_slope = slot.slope in runaways or -CLEARLY * se < slope < 0
        if (
            (slot.version.is_later and len(slot.scores) < categories[slot.wave, slot.item])
            or slot.shift in runaways
            or (poor_slope and calibration.model.treatments[slot.item].slope > Varies.NEVER)
        ):
            troubled.add(slot.item)
    return troubled
