"""What could overturn a change, and was not stated: clusters, an entry cut-off, and drop-out."""

import re
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from itemsplit.analyses.change.joint_model import JointModel
from itemsplit.data.columns import is_absent, is_numeric
from itemsplit.data.entry import POSSIBLE, apparent_entry
from itemsplit.errors import InputError
from itemsplit.marginal.clusters import FEWEST, Clusters
from itemsplit.marginal.design import Design
from itemsplit.marginal.fitting import fit_design
from itemsplit.marginal.follow_up import FEWEST_IN_A_GROUP
from itemsplit.marginal.linking import Linking
from itemsplit.marginal.results import Fit
from itemsplit.marginal.sample import Sample
from itemsplit.model.calibration import Calibration
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.prose.trial import Leavers

CLEAR_CLUSTERS = 0.05  # a level, shared out over the unused columns that can be tested
CLEAR_TREND = 0.01
FEWEST_CLUSTERS = 10
A_SCORE = 0.7  # a column that explains this share of a wave's mean answer, or of its change, is a score
MANY_GONE = 0.1


class UnstatedClusters(NamedTuple):
    column: str
    n_clusters: int
    p: float  # that their changes differ by chance alone
    clusters: Clusters


def unstated_clusters(joint: JointModel) -> UnstatedClusters | None:
    """The unused column whose groups differ most clearly in their change, if any clearly do."""
    sample = joint.best.design.sample
    data, found = sample.data, []
    if data.cluster is not None or not data.unused:
        return None
    present = data.answers.max(axis=2) >= 0
    rows = sample.rows[present[sample.rows, 0] & present[sample.rows, -1]]
    influence = _influence(joint)[rows]
    means = np.ma.masked_less(data.answers[rows][:, [0, -1]], 0).mean(axis=2).filled()
    for name, column in data.unused.items():
        given = ~is_absent(column[rows])
        if (p := _differing(column[rows][given], influence[given], means[given])) is not None:
            found.append((p, name))
    for p, name in sorted(found):
        if p > CLEAR_CLUSTERS / len(found):
            break
        column, labels = data.unused[name], -1 - np.arange(len(data.answers))  # who has none is by themselves
        levels, labels[~is_absent(column)] = np.unique(column[~is_absent(column)], return_inverse=True)
        try:
            clusters = Clusters(sample, labels)
            clusters.require_enough()
        except InputError:  # a whole group in one cluster
            continue
        return UnstatedClusters(name, len(levels), p, clusters)
    return None


def _influence(joint: JointModel) -> np.ndarray:
    """By row: how far a person pulls their group's change, times the group's size. That is like their own."""
    (design, solution), data = joint.best, joint.fit.data
    first, last = np.array(design.trait.means)[:, [0, -1]].T
    influence, inverse = np.zeros(len(data.answers)), np.asarray(solution.inverse)
    towards = (inverse[last] - inverse[first]).T * design.sample.group_sizes
    for rows, pulls in design.likelihood.map_persons(
        solution.point, lambda own: (own.rows, own.scores @ towards)
    ):
        influence[rows] = pulls[np.arange(len(rows)), 0 if data.group is None else data.group[rows]]
    return influence


def _differing(column: np.ndarray, change: np.ndarray, means: np.ndarray) -> float | None:
    """The p of an analysis of variance, or None for a column that holds no clusters, such as a score.

    A column is a quantity, like age or dose, if the change clearly follows the order of its values. Text can
    be one too, as bands of age are. A weaker trend is left out.
    """
    levels, level, sizes = np.unique(column, return_inverse=True, return_counts=True)
    if len(levels) < FEWEST_CLUSTERS or len(change) < 2 * len(levels):
        return None
    if len(change) ** 2 < FEWEST * sizes @ sizes:  # as with a language: in effect there are too few sets
        return None

    def of_level(values: np.ndarray) -> np.ndarray:
        return (np.bincount(level, values) / sizes)[level]

    if any(of_level(values).var() > A_SCORE * values.var() for values in (*means.T, np.diff(means).ravel())):
        return None
    degree, own, rank = 3, of_level(change), _ranks(levels)[level]
    trend = np.polynomial.Polynomial.fit(rank, change, degree)(rank)
    between, within = len(levels) - degree - 1, len(change) - len(levels)
    along, around, inside = (each.var() + 1e-300 for each in (trend, own - trend, change - own))
    if fdtrc(degree, between, along / degree / (around / between)) < CLEAR_TREND:
        return None
    return float(fdtrc(between, within, around / between / (inside / within)))


def _ranks(levels: np.ndarray) -> np.ndarray:
    """Of sorted values. Text goes by its numbers, so that <5, 5-9 and 10-14 are in order."""
    if is_numeric(levels):
        return np.arange(len(levels))
    numbers = [[*map(float, re.findall(r"\d+(?:\.\d+)?", str(text)))] for text in levels]
    return np.argsort(sorted(range(len(levels)), key=numbers.__getitem__))


def with_possible_entry(
    final: Fit, complete_cases: bool, linking: Linking | None, clusters: Clusters | None
) -> Fit | None:
    """The final model with a cut-off that it lacks, if the first sums hint at one."""
    data = final.data
    if not (entry := apparent_entry(data.answers[:, 0], data.members, POSSIBLE)):
        return None
    design = Design(Sample(data, complete_cases, entry), replace(final.calibration.model, entry=entry))
    return fit_design(design, linking=linking, clusters=clusters)


def with_own_spreads(final: Fit) -> Fit | None:
    """A model whose groups share their SDs and correlations, without that. Only a clear result needs it."""
    sample, model = final.evidence.sample, final.calibration.model
    results = [f"{name}{model.trait.waves}" for name in ("change", "difference")]
    is_clear = any(
        own[name].excludes_zero for own in final.groups.values() for name in results if name in own
    )
    if len(final.groups) < 2 or min(sample.group_sizes) < FEWEST_IN_A_GROUP or not is_clear:
        return None
    return fit_design(Design(sample, replace(model, trait=replace(model.trait, shared=False, sampled=True))))


def have_left(sample: Sample) -> np.ndarray:
    """For each of its rows: whether the person gave no answer at the last wave."""
    return sample.data.answers[sample.rows, -1].max(axis=1) < 0


def leavers(sample: Sample, fit: Calibration) -> list[Leavers]:
    """For the reference group's change, and each other group's difference from it. None if few are gone.

    If a share f of a group ends d away from what their earlier answers predict, its mean moves by f d.
    """
    data, last, is_gone = sample.data, len(sample.data.waves) - 1, have_left(sample)
    group = np.zeros(len(is_gone), int) if data.group is None else data.group[sample.rows]
    sizes = sample.group_sizes
    gone = np.bincount(group[is_gone], minlength=len(sizes)).tolist()
    if all(count <= MANY_GONE * size for count, size in zip(gone, sizes, strict=True)):
        return []
    found = []
    results = [(0, Parameter(Kind.MEAN, wave=last))]
    for kind, (g, name) in product((Kind.DIFFERENCE, Kind.ADJUSTED), list(enumerate(data.groups))[1:]):
        results.append((g, Parameter(kind, wave=last, group=name)))
    for g, parameter in results:
        value, own = fit.reported[parameter], g if gone[g] else 0
        if gone[own] and value.lower is not None and value.upper is not None:
            per_unit = gone[own] / sizes[own] * (1 if own == g else -1)
            lowest, highest = sorted([-value.lower / per_unit, -value.upper / per_unit])
            found.append(
                Leavers(g, own, gone[own], sizes[own], lowest, highest, parameter.kind is Kind.ADJUSTED)
            )
    return found
