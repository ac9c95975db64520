"""The final model of an analysis: memory and a stable effect on every item, and drift where it is clear."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from itemsplit.analyses.change.anchors import Anchoring, Best, find_anchors
from itemsplit.analyses.change.disagreement import linking_of
from itemsplit.data.responses import Responses
from itemsplit.errors import InputError
from itemsplit.inference.comparison import chi_square
from itemsplit.inference.item_tests import ItemTest, adjusted
from itemsplit.marginal.clusters import Clusters
from itemsplit.marginal.design import Design
from itemsplit.marginal.fitting import fit_design
from itemsplit.marginal.linking import Linking
from itemsplit.marginal.maximise import maximise, steered_by
from itemsplit.marginal.results import Fit
from itemsplit.marginal.sample import Sample
from itemsplit.marginal.solution import concluded
from itemsplit.model.estimates import Z95, Estimate, delta_method, standard_error
from itemsplit.model.model import Model
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.model.treatments import JOINT
from itemsplit.parallel import serial_blas

WELL_KNOWN, BORDER = 0.07, (1.0, 4.0)  # an SE of the share; and the range of z in which Wald's test may err
STRONG = 1.5  # beyond this a strength's likelihood can be flat, so that Wald's test loses its power
COPIED = 50  # so many answers that all repeat are no chance


class Cause(NamedTuple):
    verdict: str  # "none", "memory", "stable", "both" or "undecided"
    stable_share: Estimate


@dataclass(frozen=True, kw_only=True)
class JointModel:
    fit: Fit
    independent: Fit  # the same, but without any clusters that were found and not stated
    dependence: dict[int, ItemTest]  # by item
    dependent: list[int]  # clearly so; the model allows for it in every item
    anchoring: Anchoring
    best: Best  # with the inverse of its information
    linking: Linking

    @property
    def linking_error(self) -> float:
        """The part of the SE of the reference group's last change that is due to unseen drift."""
        return math.sqrt(self.linking.variance([(self.best.design.trait.means[0][-1], 1.0)]))

    @property
    def alternating(self) -> list[int]:
        """The dependent items whose strength is negative."""
        return [i for i in self.dependent if (self.dependence[i].size.estimate or 0) < 0]

    @cached_property
    def cause(self) -> Cause:
        verdict = _cause(self)
        return Cause(verdict, Estimate() if verdict == "none" else self.fit.stable_share)

    def with_clusters(self, clusters: Clusters) -> JointModel:
        return replace(
            self, fit=fit_design(self.best.design, "observed", self.best.solution, self.linking, clusters)
        )


def joint_model(sample: Sample, unsplit: Model, alpha: float = 0.05) -> JointModel:
    if unsplit.trait.waves < 2:
        raise InputError("Dependence and drift need two waves, and the data have one.")
    require_two_answers(sample.data)
    anchoring = find_anchors(
        sample, unsplit.treating(dict.fromkeys(range(len(unsplit.treatments)), JOINT)), alpha
    )
    design, linking = anchoring.best.design, linking_of(anchoring)
    best = Best(design, concluded(design, anchoring.best.solution, anchoring.extension.null_information))
    fit = fit_design(design, "observed", best.solution, linking)
    dependence = _dependence(best, alpha)
    return JointModel(
        fit=fit,
        independent=fit,
        dependence=dependence,
        dependent=[i for i, test in dependence.items() if test.p_adjusted <= alpha],
        anchoring=anchoring,
        best=best,
        linking=linking,
    )


def require_two_answers(data: Responses) -> None:
    for t in range(1, len(data.waves)):
        before, after = data.answers[:, t - 1], data.answers[:, t]
        paired = (before >= 0) & (after >= 0)
        if paired.sum() >= COPIED and (before == after)[paired].all():
            raise InputError(
                f"Every answer at wave {data.waves[t]} is that of wave {data.waves[t - 1]}, so one seems "
                "to be a copy of the other. Check how the file was merged, or choose waves with --waves."
            )


def _dependence(best: Best, alpha: float) -> dict[int, ItemTest]:
    """Of each item's strength."""
    design, (point, _, _, inverse) = best
    items, sizes, tests = design.structure.items, {}, {}
    for i, item in enumerate(items):
        p = design.structure.index.get(Parameter(Kind.STRENGTH, item))
        sizes[i] = Estimate() if p is None else delta_method(point.x.item(p), [(p, 1.0)], inverse)
        value, se = sizes[i].estimate, sizes[i].se
        tests[i] = chi_square((value / se) ** 2 / 2, 1) if value and se else chi_square(0, 0)
        if (value or 0) > STRONG and tests[i].p > alpha / len(items) and best.solution.accurate:
            independent = design.model.treatments[i]._replace(shift=False, stable=False, joint=False)
            tests[i] = best.against(Design(design.sample, design.model.treating({i: independent})))
    return {i: test._replace(size=sizes[i]) for i, test in adjusted(tests).items()}


def _cause(joint: JointModel) -> str:
    """Why answers are repeated. That may be clear in no one item, and still in all together."""
    best, information = joint.best, joint.anchoring.extension.null_information
    causes, (point, _, _, inverse) = best.design.causes, best.solution
    if causes is None or inverse is None:
        return "undecided"
    weights = 1 / np.maximum(inverse.diagonal()[causes.strengths], 1e-12)
    pooled_se = standard_error(list(zip(causes.strengths, weights.tolist(), strict=True)), inverse)
    if joint.dependent == joint.alternating and weights @ point.x[causes.strengths] < Z95 * pooled_se:
        return "none"
    share, se = point.x[causes.share], standard_error([(causes.share, 1.0)], inverse)

    @serial_blas()
    def is_clear(end: float, distance: float) -> bool:
        """A poorly known share's SE depends on the share, and only a likelihood ratio keeps its level."""
        # A likelihood ratio would ignore clusters, so their interval must agree.
        if joint.fit.se == "cluster" and end in joint.fit.stable_share[2:]:
            return False
        if se < WELL_KNOWN or not BORDER[0] < distance / se < BORDER[1]:
            return distance > Z95 * se
        likelihood, box = best.design.likelihood, best.design.box.fixing(causes.share, end)
        held = maximise(
            likelihood, box, box.nearest(point.x), point.rule, steering=steered_by(information), checked=True
        )
        return 2 * (likelihood.at(point.x, held.point.rule).loglik - held.point.loglik) > Z95**2

    has_stable, has_memory = is_clear(0, share), is_clear(1, 1 - share)
    if has_stable and has_memory:
        return "both"
    return "stable" if has_stable else "memory" if has_memory else "undecided"
