"""Likelihood ratio tests between nested fits."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from itemsplit.errors import InputError
from itemsplit.marginal.design import Design
from itemsplit.marginal.results import Fit
from itemsplit.marginal.solution import Solution
from itemsplit.model.model import Varies


class LikelihoodRatio(NamedTuple):
    statistic: float
    df: int
    p: float


def likelihood_ratio(one: Fit, other: Fit) -> LikelihoodRatio:
    """Test the smaller of two nested models against the larger. The order of the two does not matter."""
    null, full = sorted((one.solution, other.solution), key=lambda solution: solution.design.dimension)
    _require_same_answers(null.design, full.design)
    if not _is_nested(null.design, full.design):
        raise InputError("Neither model is a special case of the other, so compare them by AIC or BIC.")
    if null.design.dimension == full.design.dimension:
        raise InputError("The two fits are of the same model, so there is nothing to test.")
    if null.design.penalised or full.design.penalised:
        raise InputError("A penalised fit is not at the maximum of its likelihood. Use the form 'shifted'.")
    if not (null.converged and full.converged):
        raise InputError("One of the fits did not converge, so its log-likelihood is not a maximum.")
    return ratio(null, full)


def ratio(null: Solution, full: Solution) -> LikelihoodRatio:
    """The test of two solutions that are known to be nested."""
    return chi_square(full.point.loglik - null.point.loglik, full.design.dimension - null.design.dimension)


def chi_square(gain: float, df: int) -> LikelihoodRatio:
    """The test of a gain in log-likelihood."""
    statistic = max(2 * float(gain), 0.0)
    return (
        LikelihoodRatio(statistic, df, float(chdtrc(df, statistic)))
        if df > 0
        else LikelihoodRatio(0.0, 0, 1.0)
    )


def _require_same_answers(null: Design, full: Design) -> None:
    ours, theirs = null.sample.data, full.sample.data
    if ours.items != theirs.items or not np.array_equal(ours.answers, theirs.answers):
        raise InputError("The fits are not on identical answers: their data differ.")
    if null.sample.n_persons != full.sample.n_persons:
        raise InputError("The fits are not on identical answers: only one is limited to complete cases.")
    used: Counter[int] = Counter()
    for sign, design in ((1, null), (-1, full)):
        for slot in design.slots:
            used[slot.item] += sign * sum(slot.counts)
    if differing := [ours.items[i] for i, surplus in used.items() if surplus]:
        raise InputError(
            f"The fits are not on identical answers ({null.n_responses:,} and {full.n_responses:,}): "
            "splitting leaves out an answer whose previous one is missing. "
            f"Fit both models with paired={differing}."
        )


def _is_nested(null: Design, full: Design) -> bool:
    small, large = null.model, full.model
    groups = null.sample.data.group
    # A Rasch slope is 1 in every version, whatever the treatment allows.
    treatments = [how if small.has_slopes else how._replace(slope=Varies.NEVER) for how in small.treatments]
    return (
        small.has_slopes <= large.has_slopes
        and small.markov >= large.markov
        and (groups is None or np.array_equal(groups, np.asarray(full.sample.data.group)))
        and all(how.within(other) for how, other in zip(treatments, large.treatments, strict=True))
    )
