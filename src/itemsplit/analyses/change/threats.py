"""What could overturn a change, and is no part of the model: clusters that were not stated, and drop-out."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from itemsplit.analyses.change.joint_model import JointModel
from itemsplit.data.columns import is_absent, is_numeric
from itemsplit.errors import InputError
from itemsplit.marginal.clusters import Clusters
from itemsplit.marginal.results import Fit
from itemsplit.marginal.sample import Sample
from itemsplit.model.calibration import Calibration
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.prose.trial import Leavers

CLEAR_CLUSTERS = 0.01  # a level, shared out over the unused columns
FEWEST_CLUSTERS = 10
A_SCORE = 0.7  # a column that explains this share of a wave's mean answer, or of its change, is a score
MANY_GONE = 0.1


class UnstatedClusters(NamedTuple):
    column: str
    n_clusters: int
    p: float  # that their changes differ by chance alone
    fit: Fit  # the final one, with standard errors that allow for them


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
        found.append((_differing(column[rows][given], influence[given], means[given]), name))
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
        return UnstatedClusters(name, len(levels), p, joint.with_clusters(clusters))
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


def _differing(column: np.ndarray, change: np.ndarray, means: np.ndarray) -> float:
    """The p of an analysis of variance. A number may be a quantity, like age, so its trend is left out."""
    levels, level, sizes = np.unique(column, return_inverse=True, return_counts=True)
    if len(levels) < FEWEST_CLUSTERS or len(change) < 2 * len(levels):
        return 1.0

    def of_level(values: np.ndarray) -> np.ndarray:
        return (np.bincount(level, values) / sizes)[level]

    if any(of_level(values).var() > A_SCORE * values.var() for values in (*means.T, np.diff(means).ravel())):
        return 1.0
    degree, own = 3 * is_numeric(column), of_level(change)
    trend = np.polynomial.Polynomial.fit(level, change, degree)(level)
    between, within = len(levels) - degree - 1, len(change) - len(levels)
    ratio = ((own - trend) ** 2).sum() / between / (((change - own) ** 2).sum() / within + 1e-300)
    return float(fdtrc(between, within, ratio))


def leavers(sample: Sample, fit: Calibration) -> list[Leavers]:
    """For the reference group's change, and each other group's difference from it. None if few are gone.

    If a share f of a group ends d away from what their earlier answers predict, its mean moves by f d.
    """
    data, last = sample.data, len(sample.data.waves) - 1
    is_gone = data.answers[sample.rows, last].max(axis=1) < 0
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
