"""Likelihood ratio tests between nested fits."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from itemsplit.errors import InputError
from itemsplit.marginal.results import Fit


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
    if null.evidence.dimension == full.evidence.dimension:
        raise InputError("The two fits are of the same model, so there is nothing to test.")
    if null.evidence.penalised or full.evidence.penalised:
        raise InputError("A penalised fit is not at the maximum of its likelihood. Use the form 'shifted'.")
    if not (null.evidence.converged and full.evidence.converged):
        raise InputError("One of the fits did not converge, so its log-likelihood is not a maximum.")
    return ratio(null, full)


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
