"""The model that frees the flagged items, and what can be said when too few anchors remain."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from itemsplit.longitudinal.design import Design
from itemsplit.longitudinal.diagnosis import runaway_parameters
from itemsplit.longitudinal.fitting import fit_design
from itemsplit.longitudinal.item_tests import ItemTest
from itemsplit.longitudinal.model import DRIFT, SPLIT_FORMS, Model, Treatment, Varies
from itemsplit.longitudinal.results import Fit
from itemsplit.longitudinal.sample import Sample

OWN_SLOPE = 100  # the answers that each version of an item needs before its slope is tried
FREE, SHARED_SLOPE, SHIFTED, SYMMETRIC = (
    SPLIT_FORMS[f] for f in ("free", "shared_slope", "shifted", "symmetric")
)
# An item whose estimates are not all finite and sensible takes the next, simpler form.
SIMPLER = {
    FREE: SHARED_SLOPE,
    SHARED_SLOPE: SHIFTED,
    SHIFTED: SYMMETRIC,
    DRIFT: Treatment(Varies.NEVER, Varies.BY_WAVE),
}


@dataclass(frozen=True)
class FinalModel:
    fit: Fit
    anchors: list[str]
    alternatives: dict[str, Fit]  # by assumption; none if enough anchors remain


def final_model(
    sample: Sample, unsplit: Model, split: Collection[int], drift: Collection[int], tests: dict[int, ItemTest]
) -> FinalModel:
    # Only an item that varies, and that was asked more than once, can tie waves together.
    asked, scores = sample.frequencies.any(axis=2).sum(axis=0), sample.frequencies.any(axis=0).sum(axis=1)
    linking = np.flatnonzero((asked > 1) & (scores > 1)).tolist()
    anchors = [i for i in linking if i not in split and i not in drift]
    fit = finite_fit(sample, unsplit, split, drift)
    names = [sample.data.items[i] for i in anchors]

    needed = max(3, math.ceil(len(linking) / 5))
    if len(anchors) >= needed:
        return FinalModel(fit, names, {})
    ranked = sorted(linking, key=lambda i: (i not in anchors, i in drift, tests[i].statistic))
    kept = set(ranked[:needed])
    alternatives = {
        "unsplit": fit_design(Design(sample, unsplit)),
        "least_dependent_anchors": finite_fit(sample, unsplit, set(split) - kept, set(drift) - kept),
        "symmetric_shift": finite_fit(sample, unsplit.treating(dict.fromkeys(split, SYMMETRIC)), (), drift),
    }
    fit.withhold_means(
        f"Only {len(anchors)} of {len(linking)} items remain as anchors, and a mean change needs {needed}. "
        "See the mean change under each assumption in `alternatives`."
    )
    return FinalModel(fit, names, alternatives)


def finite_fit(sample: Sample, base: Model, split: Collection[int], drift: Collection[int]) -> Fit:
    """Free each item in the richest form that its answers support."""
    sizes = sample.counts[1:, :, 1:].sum(axis=3)  # by wave, item and previous answer
    large = np.where(sizes > 0, sizes, OWN_SLOPE).min(axis=(0, 2)) >= OWN_SLOPE
    forms = {i: FREE if large[i] else SHARED_SLOPE for i in split} | dict.fromkeys(drift, DRIFT)
    open_items = set(forms)
    while True:
        fit = fit_design(Design(sample, base.treating(forms)))
        troubled = _troubled(fit) & open_items
        if not troubled:
            return fit
        for i in troubled:
            if forms[i] in SIMPLER:
                forms[i] = SIMPLER[forms[i]]
            else:  # no form is finite, as when an answer always repeats: assume no more than is needed
                open_items.remove(i)
                forms[i] = SHARED_SLOPE if i in split else forms[i]


def _troubled(fit: Fit) -> set[int]:
    """Items with a later version that lacks a category, or whose own slope or shift is not sensible."""
    design, x = fit.solution.design, fit.solution.x
    runaways = set(runaway_parameters(fit.solution))
    categories = design.sample.frequencies.any(axis=0).sum(axis=1)
    own_slope = [how.slope > Varies.NEVER for how in design.model.treatments]
    return {
        slot.item
        for slot in design.slots
        if (slot.version and len(slot.scores) < categories[slot.item])
        or slot.shift in runaways
        or (own_slope[slot.item] and (slot.slope in runaways or x[slot.slope] < 0))
    }
