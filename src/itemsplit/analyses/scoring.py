"""New persons, scored with a model that was fitted to others."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from itemsplit.data.names import listing
from itemsplit.data.responses import MISSING, Responses
from itemsplit.errors import InputError, require_choice
from itemsplit.inference.persons import METHODS, Causes, score_sample
from itemsplit.inference.sum_scores import sum_score_table
from itemsplit.marginal.arrays import answers_by_slot
from itemsplit.marginal.results import Fit
from itemsplit.marginal.sample import Sample
from itemsplit.model.calibration import Calibration
from itemsplit.model.saving import load
from itemsplit.model.treatments import ANCHOR
from itemsplit.progress import working
from itemsplit.reading.apply import recode
from itemsplit.reading.reader import read_with

type Fitted = Calibration | Fit | str | os.PathLike[str]


@working("Scoring")
def score(model: Fitted, data: Responses | Any, method: str = "wle", **reading: Any) -> pd.DataFrame:
    """The table of `person_scores`, for any persons. `attrs["notes"]` says how they were read and scored.

    model    what `load` returns, the path of a saved model, or a fit
    data     a path or a DataFrame, which is read with the model's codebook; or what `read` returns
    method   "wle", "ml" or "eap", as in `person_scores`
    reading  where the file differs from the model's: id, wave, waves, group, items, missing, sheet and so on
    """
    require_choice("scoring method", method, METHODS)
    calibration = _anchored_at_every_wave(_calibration(model))
    codebook = calibration.codebook
    if method == "eap" and calibration.covariates:
        raise InputError("A model with covariates gives new persons no posterior mean. Use --method wle.")
    differs = "cut-off differs" if (entry := calibration.model.entry) and entry.groups else ""
    differs = "items differ" if calibration.group_drift else differs
    needs_groups = method == "eap" or bool(differs)
    if not isinstance(data, Responses):
        data = read_with(codebook, data, needs_groups, **reading)
    elif reading:
        raise InputError("Answers that are already read take no options for reading.")
    else:
        data = recode(data.locked(), codebook)
    if needs_groups and codebook.groups and data.group is None:
        subject = f"A model whose {differs} by group" if differs else "A posterior mean"
        raise InputError(
            f"{subject} needs each person's group ({listing(codebook.groups)}). "
            f"Name its column with --group{'' if differs else ', or use --method wle'}."
        )

    usable, withheld, notes = _within_the_model(calibration, data)
    scores = score_sample(calibration, Sample(usable), method, withheld)
    scores.attrs["notes"] = [repr(data), *_flags(calibration), *notes]
    return scores


def score_table(model: Fitted) -> pd.DataFrame:
    """From the sum of a wave's scores to the trait, for a person who answers every item.

    `eap` is the trait's mean among persons with that sum. With equal slopes the sum says all, and `wle` and
    `ml` are given too. A wave with split items has no rows, and `attrs["notes"]` says so.
    """
    calibration = _calibration(model)
    table, notes = sum_score_table(calibration)
    if table.empty:
        raise InputError(" ".join(notes))
    table.attrs["notes"] = [*_flags(calibration), *notes]
    return table


def _calibration(model: Fitted) -> Calibration:
    if isinstance(model, Fit):
        return model.calibration
    return model if isinstance(model, Calibration) else load(model)


def _flags(calibration: Calibration) -> list[str]:
    if not calibration.flags:
        return []
    return [f"The model's fit was flagged ({calibration.status}), and the scores rest on it."]


def _anchored_at_every_wave(calibration: Calibration) -> Calibration:
    """An anchor's parameters also hold at a wave at which the fit's persons were not asked it."""
    slots, model = list(calibration.structure.slots), calibration.model
    asked = {(slot.item, slot.wave) for slot in slots}
    anchors = {slot.item: slot for slot in slots if model.treatments[slot.item] == ANCHOR}
    for i, slot in anchors.items():
        slots += [slot._replace(wave=t, n=0) for t in range(model.trait.waves) if (i, t) not in asked]
    return calibration.with_slots(slots)


def _within_the_model(calibration: Calibration, data: Responses) -> tuple[Responses, list[Causes], list[str]]:
    """The answers that have a probability, the persons who gave one that has none, and notes on both.

    To leave such an answer out would bias the score, since it tends to be an extreme one. So its wave gets
    no score, and the other waves' posterior means do without it.
    """
    structure, sample = calibration.structure, Sample(data)
    answers, used = data.answers.copy(), np.zeros(data.answers.shape, bool)
    withheld: list[Causes] = [{} for _ in data.waves]
    for slot, own in zip(structure.fitted, answers_by_slot(structure, sample), strict=True):
        used[sample.person[own != MISSING], slot.wave, slot.item] = True
        if (rows := sample.person[~np.isin(own, [MISSING, *slot.scores])]).size:
            answers[rows, slot.wave, slot.item] = MISSING
            cause = f"an answer to {data.items[slot.item]} that the fit never met"
            withheld[slot.wave].setdefault(cause, np.zeros(len(answers), bool))[rows] = True

    notes = []
    if (unused := np.count_nonzero((data.answers != MISSING) & ~used, axis=(0, 1))).any():
        items = listing(data.items[i] for i in np.flatnonzero(unused))
        notes.append(
            f"Answers left out, since their previous answer is missing or the model has no estimates for "
            f"them: {unused.sum():,}, to {items}."
        )
    return replace(data, answers=answers), withheld, notes
