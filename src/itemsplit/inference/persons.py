"""Each person's locations and change, with the item parameters held at their estimates."""

import numpy as np
import pandas as pd

from itemsplit.data.names import wave_name
from itemsplit.data.responses import Responses
from itemsplit.errors import InputError, require_choice
from itemsplit.inference.no_change import is_borrowed, regression_to_the_mean
from itemsplit.marginal.arrays import lay_out, slot_table
from itemsplit.marginal.engines.choice import scorer_for
from itemsplit.marginal.engines.engine import Locations
from itemsplit.marginal.results import Fit
from itemsplit.marginal.sample import Sample
from itemsplit.model.calibration import Calibration
from itemsplit.model.estimates import Z95
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.parallel import serial_blas

METHODS = ("wle", "ml", "eap")

Causes = dict[str, np.ndarray]  # why there is no score, in words -> the persons to whom that applies


def person_scores(fit: Fit, method: str = "wle") -> pd.DataFrame:
    """One row per person of the data, in their order, indexed by their ids.

    `theta1`, `se1`, ... are the locations. `change2`, `change2_se` and `significant2` compare wave 2 with
    wave 1, at the 5% level. After an entry cut-off, the test is against `regression2`, the change that
    regression to the mean gives. `reason` says why a score is missing.

    "wle" is Warm's weighted likelihood estimate. "ml" has no value for a zero or perfect score.
    "eap" is the posterior mean, which borrows from the person's other waves and group.
    """
    if not isinstance(fit, Fit):
        raise InputError("person_scores takes a fit. With a saved model, use itemsplit.score(model, data).")
    return score_sample(fit.calibration, fit.evidence.sample, method)


def quantities(waves: int) -> list[Parameter]:
    """What is estimated of a person. Each prints as the name of its column."""
    locations = [Parameter(Kind.LOCATION, wave=t) for t in range(waves)]
    return locations + [Parameter(Kind.CHANGE, wave=t) for t in range(1, waves)]


def score_sample(
    calibration: Calibration, sample: Sample, method: str, withheld: list[Causes] | None = None
) -> pd.DataFrame:
    """The table of `person_scores`. `withheld` has further causes for no score, by wave."""
    require_choice("scoring method", method, METHODS)
    data, found = sample.data, locations(calibration, sample, method)
    theta, se = found.theta, found.se
    answered = sample.by_row(sample.by_item.max(axis=1) >= 0, False)  # by wave and row

    in_sample = np.zeros(len(data.answers), bool)
    in_sample[sample.rows] = True
    for causes in withheld or ():
        for applies in causes.values():
            in_sample |= applies
    reason = np.full(len(in_sample), "", object)
    is_incomplete = (data.answers[~in_sample] >= 0).any(axis=(1, 2))
    why = "no first wave, which the entry cut-off needs" if sample.n_unscreened else "not a complete case"
    reason[~in_sample] = np.where(is_incomplete, f"; {why}", "; no answers")

    columns: dict[str, object] = {}
    for t in range(len(data.waves)):
        causes = (withheld[t] if withheld else {}) | {"no answers": ~answered[t]}
        scored = in_sample.copy()
        for cause, applies in (causes | _causes(calibration, data, found, t)).items():
            reason[scored & applies] += f"; {cause} at {wave_name(data.waves, t)}"
            scored &= ~applies
        theta[t, ~scored] = se[t, ~scored] = np.nan
        columns |= {f"theta{t + 1}": theta[t], f"se{t + 1}": se[t]}

    groups, regresses = _groups(data), calibration.model.entry and method != "eap"  # a posterior has done so
    expected = regression_to_the_mean(calibration, groups, found) if regresses else np.zeros(theta.shape)
    borrowed = is_borrowed(calibration, groups, se) if method == "eap" else np.zeros(theta.shape, bool)
    own = score_sample(calibration, sample, "wle", withheld) if borrowed[1:].any() else None
    for t in range(1, len(data.waves)):
        change = theta[t] - theta[0]
        variance = se[t] ** 2 + se[0] ** 2 - 2 * found.correlation[t] * se[t] * se[0]
        error = np.sqrt(np.maximum(variance, 0))
        is_clear = np.abs(change - expected[t]) > Z95 * error
        if own is not None:
            is_clear &= ~borrowed[t] | own[f"significant{t + 1}"].to_numpy(bool, na_value=False)
        significant = pd.arrays.BooleanArray(is_clear, np.isnan(change))
        columns |= {f"change{t + 1}": change, f"change{t + 1}_se": error, f"significant{t + 1}": significant}
        if regresses:
            columns[f"regression{t + 1}"] = np.where(np.isnan(change), np.nan, expected[t])

    columns["reason"] = pd.Series(reason, dtype="str").str.removeprefix("; ").array
    return pd.DataFrame(columns, _index(data))


def locations(calibration: Calibration, sample: Sample, method: str) -> Locations:
    structure = calibration.structure
    with serial_blas():
        engine = scorer_for(structure, sample, lay_out(structure, slot_table(structure), sample))
        return engine.locations(calibration.x.copy(), calibration.rule, method)  # kernels take a writable x


def _causes(calibration: Calibration, data: Responses, found: Locations, wave: int) -> Causes:
    """The first that applies is the one that is given."""
    n, theta = len(data.answers), found.theta[wave]
    has_scale = np.array(
        [calibration.has_scale(name, wave) for name in calibration.codebook.groups or [None]]
    )
    return {
        "a model that ran away": np.full(n, calibration.ran_away_at(wave)),
        "no known scale": ~has_scale[_groups(data)],
        "answers that the model rules out": found.lost,
        "the lowest possible score": theta == -np.inf,
        "the highest possible score": theta == np.inf,
        "no answer that the model uses": np.isnan(theta),
    }


def _groups(data: Responses) -> np.ndarray:
    return np.zeros(len(data.answers), int) if data.group is None else data.group


def _index(data: Responses) -> pd.Index:
    ids = dict(data.ids) or {"row": np.arange(1, len(data.answers) + 1)}
    if len(ids) > 1:
        return pd.MultiIndex.from_frame(pd.DataFrame(ids))
    ((name, values),) = ids.items()
    return pd.Index(values, name=name)
