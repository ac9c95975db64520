"""A group's mean at a later wave is reported only if enough of its persons answered there."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from itemsplit.marginal.clusters import Clusters, stated_clusters
from itemsplit.marginal.contrasts import Contrasts, Reported
from itemsplit.marginal.design import Design
from itemsplit.marginal.fitting import fit_design
from itemsplit.marginal.linking import Linking
from itemsplit.marginal.maximise import Solution
from itemsplit.marginal.results import Fit
from itemsplit.marginal.sample import Sample
from itemsplit.marginal.solution import solve
from itemsplit.marginal.uncertainty import Uncertainty
from itemsplit.model.estimates import Estimate
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.prose.trial import few_follow_ups

FEWEST_FOLLOWED = 10  # a convention: fewer cannot show how a group's persons vary


def thin_cells(sample: Sample) -> dict[tuple[str, int], int]:
    """By group and later wave: the persons with answers, where there are some but too few."""
    data = sample.data
    if data.group is None or len(data.groups) < 2:
        return {}
    answered, group = (data.answers[sample.rows] >= 0).any(axis=2), data.group[sample.rows]
    counts = {
        (name, t): int(np.count_nonzero(answered[group == g, t]))
        for g, name in enumerate(data.groups)
        for t in range(1, len(data.waves))
    }
    return {cell: count for cell, count in counts.items() if 0 < count < FEWEST_FOLLOWED}


def shortfalls(sample: Sample) -> list[str]:
    waves, cells = sample.data.waves, thin_cells(sample).items()
    return [few_follow_ups(group, waves[t], count, FEWEST_FOLLOWED) for (group, t), count in cells]


def rests_on(parameter: Parameter, cells: Collection[tuple[str, int]], design: Design) -> bool:
    """Whether it needs one of these groups at that wave. Without a group, it is the reference group's."""
    is_pooled = design.trait.shared and parameter.kind in (Kind.SD, Kind.CORRELATION)
    if not cells or is_pooled or parameter.covariate:
        return False
    reference = design.trait.groups[0]
    groups = {parameter.group or reference}
    if parameter.kind in (Kind.DIFFERENCE, Kind.ADJUSTED):
        groups.add(reference)
    return any(group in groups and t in (parameter.wave, parameter.earlier) for group, t in cells)


def fit_to_report(
    design: Design,
    solution: Solution | None = None,
    linking: Linking | None = None,
    clusters: Clusters | None = None,
) -> Fit:
    """`fit_design`, less what rests on too few persons. Their answers still count in the likelihood."""
    solution = solution or solve(design, se=True)
    fit = fit_design(design, "observed", solution, linking, clusters)
    if not (cells := thin_cells(design.sample)):
        return fit
    withheld = {p: Estimate() for p in fit.calibration.reported if rests_on(p, cells, design)}
    calibration = replace(fit.calibration, reported={**fit.calibration.reported, **withheld})

    # The test of all groups, and Holm's adjustment, are of the differences that remain.
    uncertainty = Uncertainty(
        design, solution, "observed", clusters or stated_clusters(design.sample), linking
    )
    contrasts = Contrasts(design, uncertainty)
    differences: Reported = {}
    for g in range(1, len(design.trait.groups)):
        differences |= contrasts.of_group(g)
    evidence = replace(fit.evidence, group_tests=tuple(contrasts.group_tests(differences | withheld)))
    return Fit(calibration, evidence).flagged("few_follow_ups", " ".join(shortfalls(design.sample)))
