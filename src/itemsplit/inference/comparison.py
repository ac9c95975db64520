"""Likelihood ratio tests between nested fits."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc
lazy import pandas as pd

from itemsplit.data.responses import Responses
from itemsplit.errors import InputError
from itemsplit.marginal import fitting
from itemsplit.marginal.options import as_responses
from itemsplit.marginal.results import Fit
from itemsplit.model.traits import simpler_than_free


class LikelihoodRatio(NamedTuple):
    statistic: float
    df: int
    p: float


def likelihood_ratio(one: Fit, other: Fit) -> LikelihoodRatio:
    """Test the smaller of two nested models against the larger. The order of the two does not matter."""
    null, full = sorted((one, other), key=lambda fit: fit.evidence.dimension)
    _require_same_answers(null, full)
    same_groups = null.data.group is None or np.array_equal(null.data.group, np.asarray(full.data.group))
    if not (same_groups and null.calibration.model.within(full.calibration.model)):
        raise InputError("Neither model is a special case of the other, so compare them by AIC or BIC.")
    if null.calibration.model.is_joint or full.calibration.model.is_joint:
        raise InputError(
            "The joint model has weak priors, so it is no maximum of its likelihood. `analyze` tests it."
        )
    if null.evidence.dimension == full.evidence.dimension:
        raise InputError("The two fits are of the same model, so there is nothing to test.")
    if null.evidence.penalised or full.evidence.penalised:
        raise InputError("A penalised fit is not at the maximum of its likelihood. Use the form 'shifted'.")
    if not (null.evidence.converged and full.evidence.converged):
        raise InputError("One of the fits did not converge, so its log-likelihood is not a maximum.")
    return ratio(null, full)


def compare_traits(data: Responses | Any, model: str | None = None, **options: Any) -> pd.DataFrame:
    """Test each simpler structure of the correlations against the free matrix. `options` are those of `fit`.

    A structure that leaves nothing to test, with these few waves, has no row.
    """
    data = as_responses(data)
    if len(data.waves) < 3:
        raise InputError("Two waves have one correlation, so there is no structure to test.")
    free, rows = fitting.fit(data, model, trait="free", se=False, **options), {}
    for name in simpler_than_free(len(data.waves)):
        simpler = fitting.fit(data, model, trait=name, se=False, **options)
        rows[name] = simpler.loglik, simpler.bic - free.bic, *ratio(simpler, free), simpler.status
    columns = ["loglik", "bic_difference", *LikelihoodRatio._fields, "status"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("trait")


def ratio(null: Fit, full: Fit) -> LikelihoodRatio:
    """The test of two fits that are known to be nested."""
    return chi_square(full.loglik - null.loglik, full.evidence.dimension - null.evidence.dimension)


def chi_square(gain: float, df: int) -> LikelihoodRatio:
    """The test of a gain in log-likelihood."""
    if df <= 0:
        return LikelihoodRatio(0.0, 0, 1.0)
    statistic = max(2 * float(gain), 0.0)
    return LikelihoodRatio(statistic, df, float(chdtrc(df, statistic)))


def _require_same_answers(null: Fit, full: Fit) -> None:
    ours, theirs = null.data, full.data
    if ours.items != theirs.items or not np.array_equal(ours.answers, theirs.answers):
        raise InputError("The fits are not on identical answers: their data differ.")
    if null.n_persons != full.n_persons:
        raise InputError("The fits are not on identical answers: only one is limited to complete cases.")
    used: Counter[int] = Counter()
    for sign, fit in ((1, null), (-1, full)):
        for slot in fit.calibration.structure.slots:
            used[slot.item] += sign * slot.n
    if differing := [ours.items[i] for i, surplus in used.items() if surplus]:
        raise InputError(
            f"The fits are not on identical answers ({null.n_responses:,} and {full.n_responses:,}): "
            "splitting leaves out an answer whose previous one is missing. "
            f"Fit both models with paired={differing}."
        )
