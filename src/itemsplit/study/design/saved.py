"""A saved model's values, in the terms in which a setup states them: slopes, thresholds and moments."""

from typing import Any

import numpy as np
from pydantic import Field

from itemsplit.errors import InputError
from itemsplit.model.parameters import ZERO
from itemsplit.study.design.checked import Checked, plain
from itemsplit.study.design.item_keys import Departure
lazy from itemsplit.data.sampling import Sampling
lazy from itemsplit.model.calibration import Calibration
lazy from itemsplit.model.saving import load
lazy from itemsplit.model.structure import Slot

NEVER = 200.0  # the logits by which a score that the pilot did not see lies below the others
FLATTEST = 1e-4  # a slope of 0 would leave an item no thresholds
DIGITS = 10  # The values key a random stream, so they must not show how a machine rounds.


class SavedItem(Checked):
    name: str
    codes: list[str]
    slope: float
    thresholds: list[float]
    shift: float = 0
    stable: float = 0  # as `trait_dependence`, in units of the trait
    departures: list[Departure] = Field([])
    arm_drifts: list[list[float]] = Field([])  # by wave and arm
    unasked: list[int] = Field([])  # waves
    fitted_as: list[str] = Field([])  # the keywords of `fit` that listed it


class SavedArm(Checked):
    name: str = ""  # none if the persons are one group
    means: list[float]
    sds: list[float] | None = None  # none where a key states them for all arms
    correlations: list[list[float]] | None = None
    leaving: list[float] = Field(
        []
    )  # by wave: the share of those still followed who leave for good before it
    skipping: list[float] = Field([])  # the share of the others who miss it


class Saved(Checked):
    family: str
    persons: int
    waves: list[str]
    items: list[SavedItem]
    arms: list[SavedArm]
    coefficients: list[list[float]] = Field([])  # by covariate and wave
    entry: list[int | None] = Field([])  # the lowest and the highest first sum
    screened: list[str] = Field([])  # the arms to which that applies, unless it does to all
    options: dict[str, Any] = Field({})  # the other keywords of `fit`
    sampling: dict[str, Any] | None = Field({})  # as a setup's keys; none if the file does not say


def values_of(model: Any) -> dict[str, Any]:
    """Those of `Saved`, from a path, a fit or a loaded model."""
    model = model.as_saved() if hasattr(model, "as_saved") else model
    found = model if isinstance(model, Calibration) else load(model)
    if not np.isfinite(found.x).all():
        raise InputError("The model has estimates that are not numbers.")
    stated, trait, x = found.model, found.model.trait, found.x
    arms = [
        {
            "name": name,
            "means": x[trait.means[g]],
            "sds": x[trait.sds[g]],
            "correlations": trait.correlation.matrix(x[trait.angles[g]]) if trait.waves > 1 else [[1]],
            **(_absences(found.sampling, g) if found.sampling else {}),
        }
        for g, name in enumerate(trait.groups or [""])
    ]
    forms = [form for form in found.split_forms.values() if form != "joint"]
    options = {
        "joint": stated.is_joint,
        "split_form": max(forms, key=forms.count, default="free"),
        "trait": trait.name,
        "shared_covariance": trait.shared and len(arms) > 1,
    }
    values = {
        "family": stated.family.name,
        "persons": found.n_persons,
        "waves": found.codebook.waves,
        "items": [_item(found, i) for i in range(len(found.codebook.items))],
        "arms": arms,
        "coefficients": _coefficients(found),
        "entry": stated.entry[:2] if stated.entry else [],
        "screened": stated.entry.groups if stated.entry else [],
        "options": options,
        "sampling": found.sampling and _sampling_keys(found.sampling),
    }
    return plain(Saved.checked(_rounded(plain(values))).model_dump(exclude_defaults=True))


def _absences(sampling: Sampling, group: int) -> dict[str, np.ndarray]:
    answered, followed = np.array(sampling.answered[group]), np.array(sampling.followed[group])
    before = np.r_[followed[0], followed[:-1]]
    shares = {
        "leaving": (before - followed) / np.maximum(before, 1),
        "skipping": (followed - answered) / np.maximum(followed, 1),
    }
    return {name: by_wave for name, by_wave in shares.items() if by_wave.any()}


def _sampling_keys(sampling: Sampling) -> dict[str, Any]:
    """Those that depart from equal arms of independent persons, who give every answer."""
    keys: dict[str, Any] = {"dropout_slope": sampling.dropout_slope, "missing": sampling.missing}
    sizes = np.maximum([by_wave[0] for by_wave in sampling.followed], 1)
    if np.ptp(sizes):
        keys["allocation"] = (sizes / sizes.sum()).tolist()
    if clustering := sampling.clustering:
        keys |= {"cluster_size": clustering.size, "icc": clustering.icc}
        if clustering.mixed:
            keys |= {"randomised": "persons", "icc_by_arm": 1 - clustering.shared}
    return {key: value for key, value in keys.items() if value}


def _coefficients(found: Calibration) -> np.ndarray:
    """The file does not say how the covariates correlate. These explain as much, though they do not."""
    coefficients = found.x[np.array(found.model.trait.coefficients, int)]
    total = np.square(coefficients).sum()
    return coefficients * np.sqrt(np.square(found.explained_sds).sum() / total) if total else coefficients


def _item(found: Calibration, i: int) -> dict[str, Any]:
    x, how, waves = found.x, found.model.treatments[i], range(found.model.trait.waves)
    codes = [*found.codebook.codes[i], "0", "1"][: max(len(found.codebook.codes[i]), 2)]
    slots = sorted(slot for slot in found.structure.slots if slot.item == i)
    slope, thresholds = _version(x, slots[0], len(codes)) if slots else (1.0, np.zeros(len(codes) - 1))

    departures, arm_drifts = {}, np.zeros((len(waves), len(found.model.trait.means)))
    for slot in slots:
        own_slope, own = _version(x, slot, len(codes))
        previous = slot.previous if how.splits and not how.shift and slot.previous >= 0 else None
        if own_slope != slope or (own != thresholds).any():
            version = {"ratio": own_slope / slope, "rises": own - thresholds}
            departures[slot.wave, previous] = {"wave": slot.wave, "previous": previous, **version}
        if slot.group_drift:
            arm_drifts[slot.wave] = x[list(slot.group_drift)] / slope
    listed = {"split": how.splits, "stable": how.stable} if not found.model.is_joint else {}
    listed |= {"drift": how.drifts, "by_group": how.by_group is not None}
    return {
        "name": found.codebook.items[i],
        "codes": codes,
        "slope": slope,
        "thresholds": thresholds,
        "shift": x[max((slot.shift for slot in slots), default=ZERO)] / slope,
        "stable": np.sqrt(x[max((slot.stable for slot in slots), default=ZERO)]) / abs(slope),
        "departures": list(departures.values()),
        "arm_drifts": arm_drifts if arm_drifts.any() else [],
        "unasked": sorted(set(waves) - {slot.wave for slot in slots}),
        "fitted_as": [keyword for keyword, applies in listed.items() if applies],
    }


def _version(x: np.ndarray, slot: Slot, categories: int) -> tuple[float, np.ndarray]:
    """Its slope and thresholds, with its drift but without its shift."""
    slope = (
        1.0 if slot.slope == ZERO else float(np.copysign(max(abs(x[slot.slope]), FLATTEST), x[slot.slope]))
    )
    seen = dict(zip(slot.scores, [0.0, *x[list(slot.intercepts)]], strict=True))
    if slot.cumulative:  # the step to a score that was not seen is that to the next one that was
        seen |= {slot.scores[0]: NEVER, categories: -NEVER}
        logits = np.array([seen[min(y for y in seen if y >= k)] for k in range(1, categories)])
    else:
        logits = np.diff([seen.get(k, -NEVER) for k in range(categories)])
    return slope, (x[slot.drift] - logits) / slope


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return list(map(_rounded, value))
    return round(value, DIGITS) if isinstance(value, float) else value
