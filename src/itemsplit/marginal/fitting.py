"""Fit one stated model."""

from typing import Any

import numpy as np

from itemsplit.data.names import Listed
from itemsplit.data.responses import Responses
from itemsplit.errors import require_choice
from itemsplit.marginal.design import Design
from itemsplit.marginal.diagnosis import diagnose
from itemsplit.marginal.kernels.steps import hold
from itemsplit.marginal.likelihood import sandwich
from itemsplit.marginal.maximise import Solution
from itemsplit.marginal.options import FitOptions
from itemsplit.marginal.population import Linking, Population
from itemsplit.marginal.results import Evidence, Fit
from itemsplit.marginal.solution import find_runaways, solve
from itemsplit.model.calibration import Calibration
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
    paired: Listed = (),
    stable: Listed = (),
    joint: bool = False,
    **options: Any,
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
    paired
        Unsplit items whose answers count only after a previous answer, as a split item's do.
        This gives a null model the same answers as the split model that it is compared with.
    stable
        Items on which each person has an effect that is the same at every wave. Each has its own SD.
    joint
        Give every item memory and a stable effect, as `analyze` does. An item under `drift` keeps its slope.
    trait
        The correlations over waves: "free" (the default), "markov", "level" (a stable level and a Markov
        part) or "growth" (a linear growth curve).
    complete_cases
        Use only the persons who gave every answer that was asked for.
    """
    if isinstance(se, str):
        require_choice("kind of standard error", se, ("observed", "sandwich"))
    kind = se if isinstance(se, str) else "observed" if se else None
    sample, stated = FitOptions(**options).prepare(
        data,
        model,
        split=split,
        drift=drift,
        paired=paired,
        stable=stable,
        joint=joint,
        split_form=split_form,
    )
    with working("Fitting"), serial_blas():
        return fit_design(Design(sample, stated), kind)


def fit_design(
    design: Design,
    se: str | None = "observed",
    solution: Solution | None = None,
    linking: Linking | None = None,
) -> Fit:
    solution = solution or solve(design, se is not None)
    point, runaways = solution.point, find_runaways(design, solution)
    covariance = solution.inverse if se else None
    if se == "sandwich" and covariance is not None:
        covariance = sandwich(design.likelihood, point, covariance)
    population = Population(design, solution, runaways, covariance, linking)
    findings = diagnose(design, solution, runaways, population.undetermined)
    x = design.causes.expanded(point.x) if design.causes else point.x.copy()
    if design.causes and covariance is not None:
        covariance = design.causes.expanded_covariance(point.x, covariance)

    calibration = Calibration(
        structure=design.structure,
        codebook=design.sample.data.codebook,
        x=x,
        covariance=covariance,
        se=se,
        reported=population.estimates,
        unidentified=design.identification.unidentified(design.structure.fitted),
        runaways=frozenset(runaways),
        flags=tuple(dict.fromkeys(flag for flag, _ in findings if flag)),
        n_persons=design.sample.n_persons,
        rule=design.engine.describe(point.rule),
    )
    evidence = Evidence(
        sample=design.sample,
        likelihood=design.likelihood,
        point=point,
        loglik=float(point.loglik) + design.prior.value(point.x),
        converged=solution.converged,
        penalised=bool(design.penalised),
        n_parameters=design.n_parameters,
        dimension=design.dimension,
        n_responses=design.n_responses,
        n_left_out=design.n_left_out,
        warnings=tuple(warning for _, warning in findings),
    )
    return Fit(calibration, evidence)


def compile_kernels() -> None:
    """Compile every kernel that a fit uses, or load it from the cache, before parallel jobs start."""
    random = np.random.default_rng(0)
    answers = (random.normal(size=(64, 1, 1)) + random.normal(size=(64, 2, 5)) > 0).astype(np.int8)
    fit(Responses(answers, tuple("abcde"), ("1", "2"), (("0", "1"),) * 5), "rasch")
    hold(np.eye(2), 0)  # only a fit that meets a bound calls it
