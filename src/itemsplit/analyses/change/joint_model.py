"""The final model of an analysis: memory and a stable effect on every item, and drift where it is clear."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from itemsplit.data.responses import Responses
from itemsplit.errors import InputError
from itemsplit.inference.comparison import LikelihoodRatio, chi_square
from itemsplit.inference.item_tests import ItemTest, adjusted
from itemsplit.inference.score_tests import Extension
from itemsplit.marginal.design import Design
from itemsplit.marginal.fitting import fit_design
from itemsplit.marginal.maximise import Solution, maximise
from itemsplit.marginal.population import Linking
from itemsplit.marginal.results import Fit
from itemsplit.marginal.sample import Sample
from itemsplit.marginal.solution import concluded
from itemsplit.marginal.start import starting_values, values_of
from itemsplit.model.calibration import Calibration
from itemsplit.model.estimates import Z95, Estimate, standard_error
from itemsplit.model.model import Model
from itemsplit.model.parameters import Kind
from itemsplit.model.treatments import ANCHOR, JOINT

CLEAR_CAUSE = 1.644854  # SEs by which the stable share must differ from 0, or from 1: one-sided at 5%
UNTESTED = chi_square(0, 0)
STRONG = 1.5  # beyond this a strength's likelihood can be flat, so that Wald's test loses its power
COPIED = 50  # so many answers that all repeat are no chance
FAR_LOGITS, FAR_SES = 1.0, 2.0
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


class _Best(NamedTuple):
    """A model and its maximum, without standard errors."""

    design: Design
    solution: Solution

    @classmethod
    def of(cls, design: Design, near: "_Best | None" = None) -> "_Best":
        similar = near and values_of(near.design, near.solution.point.x)
        rule = near.solution.point.rule if near else None
        return cls(design, maximise(design.likelihood, design.box, starting_values(design, similar), rule))

    def against(self, null: Design) -> LikelihoodRatio:
        gain = self.solution.point.loglik - _Best.of(null).solution.point.loglik
        return chi_square(gain, max(int(self.design.box.free.sum() - null.box.free.sum()), 1))


def joint_model(sample: Sample, unsplit: Model, alpha: float = 0.05) -> JointModel:
    if unsplit.trait.waves < 2:
        raise InputError("Dependence and drift need two waves, and the data have one.")
    _require_two_answers(sample.data)
    items = range(len(unsplit.treatments))

    def with_drift(chosen: Sequence[int], independent: int | None = None) -> Design:
        forms = {i: (ANCHOR if i == independent else JOINT)._replace(offset=i in chosen) for i in items}
        return Design(sample, unsplit.treating(forms))

    # Gross drift distorts the whole null model, and so misleads a score test. It is judged by refitting.
    drifting = _far_from_the_rest(sample)[: (len(items) - 1) // 2]
    best = _Best.of(with_drift(drifting))
    ratios = {i: best.against(with_drift([j for j in drifting if j != i])) for i in drifting}
    if (clear := [i for i in drifting if ratios[i].p <= alpha / len(items)]) != drifting:
        drifting, best = clear, _Best.of(with_drift(clear), best)

    # A score test is a local approximation, so the last ones are made at the final model.
    while True:
        drift = Extension(best.design, best.solution.point, with_drift(items))
        offsets = _offsets(drift, sample)
        freed, ratios = _drifting(drift, offsets, drifting, ratios, alpha)
        if not freed:
            break
        drifting += freed
        best = _Best.of(with_drift(drifting), best)

    design = best.design
    linking = _linking(drift, offsets, len(design.trait.parameters))
    fit = fit_design(design, "observed", concluded(design, best.solution, drift.null_information), linking)
    strengths = [fit.calibration.strengths.get(item, Estimate()) for item in sample.data.items]
    wald = [
        chi_square((s.estimate / s.se) ** 2 / 2, 1) if s.estimate and s.se else UNTESTED for s in strengths
    ]
    for i, strength in enumerate(strengths):
        if (strength.estimate or 0) > STRONG and wald[i].p > alpha / len(items):
            wald[i] = best.against(with_drift(drifting, independent=i))
    dependence = {i: test._replace(size=strengths[i]) for i, test in adjusted(dict(enumerate(wald))).items()}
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


def _require_two_answers(data: Responses) -> None:
    for t in range(1, len(data.waves)):
        before, after = data.answers[:, t - 1], data.answers[:, t]
        paired = (before >= 0) & (after >= 0)
        if paired.sum() >= COPIED and (before == after)[paired].all():
            raise InputError(
                f"Every answer at wave {data.waves[t]} is that of wave {data.waves[t - 1]}, so one seems "
                "to be a copy of the other. Check how the file was merged, or choose waves with --waves."
            )


def _far_from_the_rest(sample: Sample) -> list[int]:
    """The items whose mean answer, as a logit, changes very unlike the median item's. Farthest first."""
    counts = sample.counts.sum(axis=2)  # by wave, item and score
    n, top = counts.sum(axis=2), np.array(sample.data.categories) - 1
    got = counts @ np.arange(counts.shape[2]) / top + 0.5
    lost = n + 1 - got
    logit, variance = np.ma.masked_where(n == 0, np.log(got / lost)), 1 / got + 1 / lost
    change = logit[1:] - logit[0]
    gap = np.abs(change - np.ma.median(change, axis=1, keepdims=True)).filled(0)
    gap = np.where(gap > FAR_SES * np.sqrt(variance[1:] + variance[0]), gap, 0).max(axis=0)
    return [i for i in np.argsort(-gap).tolist() if gap[i] > FAR_LOGITS]


def _offsets(drift: Extension, sample: Sample) -> list[list[int]]:
    return [[k for k, each in enumerate(drift.added) if each.item == item] for item in sample.data.items]


def _drifting(
    drift: Extension,
    offsets: list[list[int]],
    earlier: list[int],
    ratios: dict[int, LikelihoodRatio],
    alpha: float,
) -> tuple[list[int], dict[int, LikelihoodRatio]]:
    """More items to free, and every item's test.

    Items are freed one at a time, since a drifting item displaces the scale for the others. One with far
    weaker evidence than the first waits for a refit.
    """
    most = (sum(map(bool, offsets)) + len(earlier) - 1) // 2  # most items must hold the scale
    freed: list[int] = []

    def of(items: list[int]) -> list[int]:
        return [k for i in items for k in offsets[i]]

    while True:
        found = dict(enumerate(drift.tests(offsets, of(freed))))
        found |= {i: drift.tests([offsets[i]], of([j for j in freed if j != i]))[0] for i in freed}
        found |= {i: ratios[i] for i in earlier}
        flagged = [i for i, test in adjusted(found).items() if test.p_adjusted <= alpha]
        if not (flagged := [i for i in flagged if i not in earlier + freed]) or len(earlier + freed) >= most:
            return freed, found
        best = min(flagged, key=lambda i: (found[i].p, -found[i].statistic))
        if freed and found[best].statistic < FAR_WEAKER * found[freed[0]].statistic:
            return freed, found
        freed.append(best)


def _linking(drift: Extension, offsets: list[list[int]], size: int) -> Linking:
    """A jackknife over the anchors: how the trait's parameters move when each stops tying the waves."""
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


def _cause(fit: Calibration, any_item: bool) -> Cause:
    """Dependence may be clear in no one item, and still in all together."""
    share = fit.stable_share
    strengths = [p for parameter, p in fit.structure.index.items() if parameter.kind is Kind.STRENGTH]
    if share.estimate is None or not share.se or fit.covariance is None:
        return Cause("undecided", share)
    weights = 1 / fit.covariance.diagonal()[strengths]
    pooled_se = standard_error(list(zip(strengths, weights.tolist(), strict=True)), fit.covariance)
    if not any_item and abs(weights @ fit.x[strengths]) < Z95 * pooled_se:
        return Cause("none", Estimate())
    has_stable, has_memory = (
        distance > CLEAR_CAUSE * share.se for distance in (share.estimate, 1 - share.estimate)
    )
    if has_stable and has_memory:
        return Cause("both", share)
    return Cause("stable" if has_stable else "memory" if has_memory else "undecided", share)
