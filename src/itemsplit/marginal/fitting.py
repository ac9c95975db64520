"""Fit one stated model."""

from dataclasses import replace
from typing import Any

import numpy as np

from itemsplit.data.entry import Entry
from itemsplit.data.names import Listed
from itemsplit.data.responses import Responses
from itemsplit.errors import require_choice
from itemsplit.marginal.clusters import Clusters, stated_clusters
from itemsplit.marginal.design import Design
from itemsplit.marginal.diagnosis import diagnose
from itemsplit.marginal.engines.choice import put_on_a_budget
from itemsplit.marginal.engines.engine import OverBudget
from itemsplit.marginal.kernels.steps import hold
from itemsplit.marginal.linking import Linking
from itemsplit.marginal.maximise import Solution
from itemsplit.marginal.options import FitOptions, as_responses
from itemsplit.marginal.population import Population
from itemsplit.marginal.results import Evidence, Fit
from itemsplit.marginal.solution import solve
from itemsplit.marginal.uncertainty import Uncertainty
from itemsplit.model.calibration import Calibration
from itemsplit.parallel import serial_blas
from itemsplit.progress import working
lazy from itemsplit.marginal import item_bank


def fit(
    data: Responses | Any,
    model: str | None = None,
    split: Listed = (),
    drift: Listed = (),
    se: bool | str = True,
    *,
    split_form: str = "free",
    paired: Listed = (),
    stable: Listed = (),
    joint: bool = False,
    by_group: Listed = (),
    item_parameters: Any = None,
    **options: Any,
) -> Fit:
    """Marginal maximum likelihood estimates of a longitudinal item response model.

    Parameters
    ----------
    data
        What `read` returns, or a path or a DataFrame that it can read without options.
    model
        "rasch", "2pl", "pcm", "gpcm" or "grm". By default "2pl", or "gpcm" for ordered items.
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
    by_group
        Items whose thresholds differ between the groups, by an amount of its own at each wave.
    item_parameters
        A saved model, a fit, or a table of slopes and thresholds. Its items are fixed, and set the scale.
    shared_covariance
        Give all groups the same SDs and correlations.
    entry
        The first wave's sum score that admitted a person: 10 or more as 10, or "10:20", ":20" or "none".
    trait
        The correlations over waves: "free" (the default), "markov", "level" (a stable level and a Markov
        part) or "growth" (a linear growth curve).
    complete_cases
        Use only the persons who gave every answer that was asked for.
    """
    if isinstance(se, str):
        require_choice("kind of standard error", se, ("observed", "sandwich"))
    kind = se if isinstance(se, str) else "observed" if se else None
    settings = FitOptions(**options)
    if item_parameters is not None:
        item_parameters, model = item_bank.with_family(item_parameters, model, data := as_responses(data))
    sample, stated = settings.prepare(
        data,
        model,
        split=split,
        drift=drift,
        paired=paired,
        stable=stable,
        by_group=by_group,
        joint=joint,
        split_form=split_form,
    )
    if item_parameters is not None:
        stated = replace(stated, known=item_bank.known_items(item_parameters, sample, stated.family))
    with working("Fitting"), serial_blas():
        design = Design(sample, stated)
        put_on_a_budget(design.engine)
        try:
            found = fit_design(design, kind)
        except OverBudget:
            on_points = replace(stated, trait=replace(stated.trait, sampled=True))
            found = fit_design(Design(sample, on_points), kind)
    if settings.entry is None and (entry := sample.data.apparent_entry):
        return found.flagged("entry_cutoff", _unstated(entry))
    return found


def _unstated(entry: Entry) -> str:
    return (
        f"Persons seem to have been admitted by a first sum score of {entry}. Their errors then regress to "
        f"the mean, which looks like change. Allow for it with --entry {entry.option}, or say --entry none."
    )


def fit_design(
    design: Design,
    se: str | None = "observed",
    solution: Solution | None = None,
    linking: Linking | None = None,
    clusters: Clusters | None = None,
) -> Fit:
    """The `clusters` are the sample's, unless others are given."""
    sample, trait = design.sample, design.trait
    solution = solution or solve(design, se is not None)
    uncertainty = Uncertainty(design, solution, se, clusters or stated_clusters(sample), linking)
    point, covariance, population = solution.point, uncertainty.covariance, Population(design, uncertainty)
    findings = diagnose(design, solution, uncertainty.runaways, uncertainty.undetermined)
    x = design.expanded(point.x)
    if design.causes and covariance is not None:
        covariance = design.causes.expanded_covariance(point.x, covariance)
    explained = [0.0] * trait.waves
    if trait.covariates:
        explained = (sample.predictors.values[sample.rows] @ x[trait.coefficients]).std(axis=0).tolist()

    calibration = Calibration(
        structure=design.counted,
        codebook=sample.data.codebook,
        x=x,
        covariance=covariance,
        se=uncertainty.kind,
        df=uncertainty.df(),
        explained_sds=tuple(explained),
        reported=population.estimates,
        unidentified=design.identification.unidentified(design.structure.pieces),
        runaways=frozenset(uncertainty.runaways),
        flags=tuple(dict.fromkeys(flag for flag, _ in findings if flag)),
        n_persons=sample.n_persons,
        rule=design.engine.describe(point.rule),
    )
    evidence = Evidence(
        sample=sample,
        likelihood=design.likelihood,
        point=point,
        loglik=float(point.loglik) + design.prior.value(point.x),
        converged=solution.converged,
        penalised=bool(design.penalised),
        n_parameters=design.n_parameters,
        dimension=design.dimension,
        n_responses=design.n_responses,
        n_left_out=design.n_left_out,
        group_tests=tuple(population.group_tests),
        warnings=tuple(warning for _, warning in findings),
    )
    return Fit(calibration, evidence)


def compile_kernels() -> None:
    """Compile every kernel that a fit uses, or load it from the cache, before parallel jobs start."""
    random = np.random.default_rng(0)
    answers = (random.normal(size=(64, 1, 1)) + random.normal(size=(64, 2, 5)) > 0).astype(np.int8)
    fit(Responses(answers, tuple("abcde"), ("1", "2"), (("0", "1"),) * 5), "rasch")
    hold(np.eye(2), 0)  # only a fit that meets a bound calls it
