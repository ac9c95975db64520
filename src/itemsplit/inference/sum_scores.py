"""The table from a sum score to the trait, for persons who answer every item of a wave."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from itemsplit.data.responses import MISSING, Responses
from itemsplit.inference.persons import locations
from itemsplit.marginal.sample import Sample
from itemsplit.model.calibration import Calibration
from itemsplit.model.structure import ANY, Slot
from itemsplit.model.sums import curves, narrowest_posterior, sum_probabilities

REACH = 10.0  # SDs of the trait, on each side of its mean
WIDEST_SPACING = 0.1


def sum_score_table(calibration: Calibration) -> tuple[pd.DataFrame, list[str]]:
    """A row for each wave, group and sum, and what the reader should know."""
    structure, codebook = calibration.structure, calibration.codebook
    parts, notes = [], []
    for t, wave in enumerate(codebook.waves):
        slots = [slot for slot in structure.fitted if slot.wave == t]
        groups = [g for g, name in enumerate(codebook.groups or [None]) if calibration.has_scale(name, t)]
        if any(slot.version.previous is not None for slot in slots):
            notes.append(f"Wave {wave} has no table: with split items, a sum depends on the earlier answers.")
            continue
        if not slots or not groups or calibration.ran_away_at(t):
            notes.append(f"Wave {wave} has no table: the model has no known scale there.")
            continue
        counted = {slot.item for slot in slots}
        if others := [item for i, item in enumerate(codebook.items) if i not in counted]:
            notes.append(f"The sum at wave {wave} leaves out items without estimates: {', '.join(others)}.")
        patterns = _pattern_of_each_sum(slots)
        exact = (
            _by_likelihood(calibration, slots, patterns)
            if structure.model.family.has_sufficient_sum
            and not (structure.model.has_stable_effects or calibration.group_drift)
            else {}
        )
        for g in groups:
            labels = {"wave": wave} | ({"group": codebook.groups[g]} if codebook.groups else {})
            posterior = _by_posterior(calibration, slots, g, list(patterns))
            parts.append(pd.DataFrame(labels | {"sum_score": list(patterns)} | exact | posterior))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(), notes


def _pattern_of_each_sum(slots: Sequence[Slot]) -> dict[int, tuple[int, ...]]:
    """For each sum that the model allows, ascending, some answers that give it."""
    patterns: dict[int, tuple[int, ...]] = {0: ()}
    for slot in slots:
        last_step = {total + score: (total, score) for total in patterns for score in slot.scores}
        patterns = {reached: (*patterns[total], score) for reached, (total, score) in last_step.items()}
    return dict(sorted(patterns.items()))


def _by_likelihood(
    calibration: Calibration, slots: Sequence[Slot], patterns: dict[int, tuple[int, ...]]
) -> dict[str, np.ndarray]:
    """Where the sum is sufficient, any person with that sum stands for all."""
    codebook, wave = calibration.codebook, slots[0].wave
    answers = np.full((len(patterns), len(codebook.waves), len(codebook.items)), MISSING, np.int8)
    answers[:, wave, [slot.item for slot in slots]] = list(patterns.values())
    # Here an answer counts without a previous one.
    unpaired = calibration.with_slots([slot._replace(previous=ANY) for slot in slots])
    sample = Sample(Responses(answers, codebook.items, codebook.waves, codebook.codes))
    columns = {}
    for method in ("wle", "ml"):
        found = locations(unpaired, sample, method)
        finite = np.isfinite(found.theta[wave])
        columns[method] = np.where(finite, found.theta[wave], np.nan)
        columns[f"{method}_se"] = np.where(finite, found.se[wave], np.nan)
    return columns


def _by_posterior(
    calibration: Calibration, slots: Sequence[Slot], group: int, sums: list[int]
) -> dict[str, np.ndarray]:
    """The trait's mean and SD among persons with each sum."""
    model, x, wave = calibration.model, calibration.x, slots[0].wave
    mean, sd = x[model.trait.means[group][wave]], calibration.total_sd(group, wave)
    z = np.arange(-REACH, REACH, min(WIDEST_SPACING, narrowest_posterior(slots, x, sd)))
    theta = mean + sd * z

    items = (curves(model.family, slot, x, theta, group) for slot in slots)
    joint = sum_probabilities(items, len(z)) * np.exp(-(z**2) / 2)  # of the sum and theta

    with np.errstate(invalid="ignore"):  # a sum whose probability underflows gets NaN
        posterior = joint[sums] / joint[sums].sum(axis=1, keepdims=True)
    eap = posterior @ theta
    return {"eap": eap, "eap_se": np.sqrt((posterior * (theta - eap[:, None]) ** 2).sum(axis=1))}
