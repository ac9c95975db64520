"""The final model of an analysis: memory and a stable effect on every item, and drift where it is clear."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from itemsplit.errors import InputError
from itemsplit.inference.comparison import LikelihoodRatio, chi_square
from itemsplit.inference.item_tests import ItemTest, adjusted
from itemsplit.inference.score_tests import Extension
from itemsplit.marginal.design import Design
from itemsplit.marginal.fitting import fit_design
from itemsplit.marginal.maximise import maximise
from itemsplit.marginal.population import Linking
from itemsplit.marginal.results import Fit
from itemsplit.marginal.sample import Sample
from itemsplit.marginal.solution import concluded, solve
from itemsplit.marginal.start import starting_values, values_of
from itemsplit.model.calibration import Calibration
from itemsplit.model.estimates import Z95, Estimate, standard_error
from itemsplit.model.joint import SHARE
from itemsplit.model.model import Model
from itemsplit.model.parameters import Kind
from itemsplit.model.treatments import JOINT

CLEAR_CAUSE = 1.644854  # SEs by which the stable share must differ from 0, or from 1: one-sided at 5%
FAR_WEAKER = 0.5  # of the statistic of the first item that is freed


class Cause(NamedTuple):
    verdict: str  # "none", "memory", "stable", "both" or "undecided"
    stable_share: Estimate


@dataclass(frozen=True, kw_only=True)
class JointModel:
    fit: Fit
    cause: Cause
    dependence: dict[int, ItemTest]  # this and the next three are by item
    drift_tests: dict[int, ItemTest]
    dependent: list[int]  # clearly so; the model allows for it in every item
    drifting: list[int]
    linking_error: float  # the part of the SE of the reference group's last change that is due to the items


def joint_model(sample: Sample, unsplit: Model, alpha: float = 0.05) -> JointModel:
    if unsplit.trait.waves < 2:
        raise InputError("Dependence and drift need two waves, and the data have one.")
    items = range(len(unsplit.treatments))

    def with_drift(chosen: Sequence[int]) -> Design:
        return Design(sample, unsplit.treating({i: JOINT._replace(offset=i in chosen) for i in items}))

    design = with_drift([])
    solution = maximise(design.likelihood, design.box, starting_values(design))
    drift = Extension(design, solution.point, with_drift(items))
    linking = _linking(drift, _offsets(drift, sample), len(design.trait.parameters))
    most = (sum(map(bool, _offsets(drift, sample))) - 1) // 2  # most items must hold the scale
    drifting: list[int] = []
    ratios: dict[int, LikelihoodRatio] = {}
    while True:
        freed, ratios, is_done = _drifting(drift, _offsets(drift, sample), drifting, ratios, alpha, most)
        if not freed:
            solution = concluded(design, solution, drift.null_information)
            break
        drifting += freed
        similar, design = values_of(design, solution.point.x), with_drift(drifting)
        if is_done:
            solution = solve(design, True, similar, solution.point.rule)
            break
        solution = maximise(
            design.likelihood, design.box, starting_values(design, similar), solution.point.rule
        )
        drift = Extension(design, solution.point, with_drift(items))

    fit = fit_design(design, "observed", solution, linking)
    strengths = fit.calibration.strengths
    dependence = _wald_tests([strengths.get(item, Estimate()) for item in sample.data.items])
    dependent = [i for i, test in dependence.items() if test.p_adjusted <= alpha]
    return JointModel(
        fit=fit,
        cause=_cause(fit.calibration, any_item=bool(dependent)),
        dependence=dependence,
        drift_tests=adjusted(ratios),
        dependent=dependent,
        drifting=sorted(drifting),
        linking_error=linking.variance([(design.trait.means[0][-1], 1.0)]) ** 0.5,
    )


def _offsets(drift: Extension, sample: Sample) -> list[list[int]]:
    return [[k for k, each in enumerate(drift.added) if each.item == item] for item in sample.data.items]


def _drifting(
    drift: Extension,
    offsets: list[list[int]],
    earlier: list[int],
    ratios: dict[int, LikelihoodRatio],
    alpha: float,
    most: int,
) -> tuple[list[int], dict[int, LikelihoodRatio], bool]:
    """More items to free, every item's test, and whether those tests can be trusted to be the last.

    Items are freed one at a time, since a drifting item displaces the scale for the others. A score test is
    a local approximation, so an item with far weaker evidence than the first waits for a refit.
    """
    freed: list[int] = []

    def of(items: list[int]) -> list[int]:
        return [k for i in items for k in offsets[i]]

    while True:
        found = dict(enumerate(drift.tests(offsets, of(freed))))
        found |= {i: drift.tests([offsets[i]], of([j for j in freed if j != i]))[0] for i in freed}
        found |= {i: ratios[i] for i in earlier}
        flagged = [i for i, test in adjusted(found).items() if test.p_adjusted <= alpha]
        if not (flagged := [i for i in flagged if i not in earlier + freed]) or len(earlier + freed) >= most:
            return freed, found, True
        best = min(flagged, key=lambda i: (found[i].p, -found[i].statistic))
        if freed and found[best].statistic < FAR_WEAKER * found[freed[0]].statistic:
            return freed, found, False
        freed.append(best)


def _linking(drift: Extension, offsets: list[list[int]], size: int) -> Linking:
    """A jackknife over the items: how the trait's parameters move when each in turn stops tying the waves."""
    moves, noise = [], np.zeros((size, size))
    for own in offsets:
        covariance, rank = drift.covariance(drift.precision, own)
        if rank:
            response = drift.response[:size, own]
            moves.append(response @ covariance @ drift.score[own])
            noise += response @ covariance @ response.T
    by_item = np.array(moves).reshape(-1, size)
    # What sampling error alone would give is in the standard error already.
    excess = (by_item.T @ by_item - noise) * (1 - 1 / max(len(moves), 1))
    return Linking(excess, df=max(len(moves) - 1, 1))


def _wald_tests(strengths: list[Estimate]) -> dict[int, ItemTest]:
    ratios = [
        chi_square((s.estimate / s.se) ** 2 / 2, 1) if s.estimate and s.se else chi_square(0, 0)
        for s in strengths
    ]
    return {i: test._replace(size=strengths[i]) for i, test in adjusted(dict(enumerate(ratios))).items()}


def _cause(fit: Calibration, any_item: bool) -> Cause:
    """Dependence may be clear in no one item, and still in all together."""
    share = fit.estimate_of(SHARE)  # not yet cut at 1
    strengths = [p for parameter, p in fit.structure.index.items() if parameter.kind is Kind.STRENGTH]
    if share.estimate is None or not share.se or fit.covariance is None:
        return Cause("undecided", fit.stable_share)
    weights = 1 / fit.covariance.diagonal()[strengths]
    pooled_se = standard_error(list(zip(strengths, weights.tolist(), strict=True)), fit.covariance)
    if not any_item and abs(weights @ fit.x[strengths]) < Z95 * pooled_se:
        return Cause("none", Estimate())
    has_stable, has_memory = (
        distance > CLEAR_CAUSE * share.se for distance in (share.estimate, 1 - share.estimate)
    )
    if has_stable and has_memory:
        return Cause("both", fit.stable_share)
    return Cause("stable" if has_stable else "memory" if has_memory else "undecided", fit.stable_share)
