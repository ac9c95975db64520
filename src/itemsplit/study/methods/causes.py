"""Fits that allow for a stable person-by-item effect."""

from typing import Any

import numpy as np

from itemsplit.analyses.change.selection import select_jointly
from itemsplit.inference.persons import person_scores
from itemsplit.marginal import fitting
from itemsplit.marginal.fitting import Fit, fit
from itemsplit.study.design.pilots import PilotSetup
from itemsplit.study.generators.datasets import DataSet, scored
from itemsplit.study.methods.locating import may_score
from itemsplit.study.methods.outcomes import Outcome
from itemsplit.study.methods.selected import item_rates

VERDICTS = ("none", "memory", "stable", "both", "undecided")


@may_score
def stable(data: DataSet, model: str, **options: Any) -> Fit:
    return fit(data.responses, model, stable=data.dependent, **options)


@may_score
def as_pilot(data: DataSet, model: str, **options: Any) -> Fit:
    """The model that the pilot stated, with the same items split, stable or freed."""
    if not isinstance(setup := data.setup, PilotSetup):
        raise TypeError("the data set was not drawn from a pilot")
    stated = dict(setup.saved.options)
    stated["entry"] = setup.admission.option if setup.admission else None
    for keyword in "split", "stable", "drift", "by_group":
        stated[keyword] = [item.name for item in setup.saved.items if keyword in item.fitted_as]
    return fit(data.responses, model, **stated | options)


@may_score
def joint(data: DataSet, model: str, **options: Any) -> Outcome:
    """The final model of `analyze`, with the cause that it names and the items that it flags."""
    found, selection = select_jointly(data.responses, model, **options)
    rates = {f"cause_{verdict}": found.cause.verdict == verdict for verdict in VERDICTS}
    rates["entry_found"] = found.fit.calibration.model.entry is not None
    of_items = item_rates(selection, data)
    if data.responses.groups:
        of_items["arm_drift_share"] = len(selection.group_drift) / len(data.responses.items)
    if data.setup and data.setup.is_without_change:
        of_items["unchanged_flagged"] = person_scores(found.fit)[f"significant{data.setup.waves}"].mean()
    return Outcome(rates | of_items, found.fit, detail=selection)


def compile_kernels() -> None:
    fitting.compile_kernels()
    random = np.random.default_rng(0)
    for waves in 2, 3:  # an engine for each
        answers = random.normal(size=(64, 1, 1)) + random.normal(size=(64, waves, 5)) > 0
        fit(scored(answers, "abcde", [2] * 5), "rasch", joint=True)
