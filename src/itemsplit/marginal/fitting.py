"""Fit one stated model."""

from itertools import combinations
from typing import Any

import numpy as np

from itemsplit.data.names import Listed
from itemsplit.data.responses import Responses
from itemsplit.errors import require_choice
from itemsplit.marginal.design import Design
from itemsplit.marginal.estimates import Estimate
from itemsplit.marginal.kernels.steps import hold
from itemsplit.marginal.likelihood import Likelihood
from itemsplit.marginal.profile import profile_limit
from itemsplit.marginal.results import Fit
from itemsplit.marginal.sample import Sample
from itemsplit.marginal.solution import solve
from itemsplit.model.model import state_model
from itemsplit.model.names import correlation_name
from itemsplit.parallel import serial_blas
from itemsplit.progress import working


def fit(
    data: Responses | Any,
    model: str = "2pl",
    split: Listed = (),
    drift: Listed = (),
    se: bool | str = True,
    *,
    split_form: str = "free",
    trait: str | None = None,
    complete_cases: bool = False,
    paired: Listed = (),
) -> Fit:
    """Marginal maximum likelihood estimates of a longitudinal item response model.

    Parameters
    ----------
    data
        What `read` returns, or a path or a DataFrame that it can read without options.
    model
        "rasch", "2pl", "pcm" or "gpcm".
    split
        Items whose later answers get a version for each previous answer. "all" names every item.
    drift
        Items that get a version for each wave. All other items are anchors.
    se
        True for standard errors from the observed information, "sandwich", or False for none.
    split_form
        "free" versions have their own slopes and thresholds. "shared_slope" keeps the item's first slope.
        "symmetric" keeps its first thresholds too, and moves them by d in favour of the previous answer.
        "shifted" moves each wave's own thresholds by d, and "penalised" also keeps d finite by a weak prior.
    trait
        "free" correlations (up to 4 waves, and the default there), or "markov" (up to 12).
    complete_cases
        Use only the persons who gave every answer that was asked for.
    paired
        Unsplit items whose answers count only after a previous answer, as a split item's do.
        This gives a null model the same answers as the split model that it is compared with.
    """
    data = as_responses(data)
    if isinstance(se, str):
        require_choice("kind of standard error", se, ("observed", "sandwich"))
    statement = state_model(data, model, split, drift, paired, split_form, trait)
    with working("Fitting"), serial_blas():
        design = Design(Sample(data, complete_cases), statement)
        return fit_design(design, se if isinstance(se, str) else "observed" if se else None)


def fit_design(design: Design, se: str | None = "observed") -> Fit:
    solution = solve(design, se is not None)
    covariance = solution.covariance if se else None
    if se == "sandwich" and covariance is not None:
        covariance = covariance @ Likelihood(design).score_products(solution.point) @ covariance
    result = Fit(solution, covariance, se)

    for pair in combinations(range(design.waves), 2) if se and "boundary" in result.flags else ():
        rho = result.population[name := correlation_name(*pair)].estimate
        if rho in (-1.0, 1.0):
            result.population[name] = Estimate(rho, None, *sorted((profile_limit(solution, pair), rho)))
    return result


def as_responses(data: Responses | Any) -> Responses:
    if isinstance(data, Responses):
        return data.locked()
    from itemsplit.reading.reader import read

    return read(data)


def compile_kernels() -> None:
    """Compile every kernel that a fit uses, or load it from the cache, before parallel jobs start."""
    random = np.random.default_rng(0)
    answers = (random.normal(size=(64, 1, 1)) + random.normal(size=(64, 2, 5)) > 0).astype(np.int8)
    fit(Responses(answers, tuple("abcde"), ("1", "2"), (("0", "1"),) * 5), "rasch")
    hold(np.eye(2), 0)  # only a fit that meets a bound calls it
