"""How a sample came about, in the few figures that the plan of a further study needs. None is by person."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from itemsplit.data.responses import MISSING, Responses

SLOPE_SD = 1.0  # of a prior, since a few leavers can suggest any slope
NEWTON_STEPS = 12
HIGHEST_ICC = 0.95


class Clustering(NamedTuple):
    size: float  # of equal clusters with the same design effect: that of the average person's cluster
    icc: float  # of the trait's change to the last wave, or else of its level
    mixed: bool  # whether most persons share their cluster with another group
    shared: float  # if so, the part of `icc` that a cluster's groups have in common


class Sampling(NamedTuple):
    answered: list[list[int]]  # by group and wave: the persons with an answer
    followed: list[list[int]]  # those with an answer at that wave or a later one
    dropout_slope: float  # in the log-odds of leaving, per SD of the previous score
    missing: float  # among the answers that persons were asked for at a wave in which they took part
    clustering: Clustering | None


def sampling_of(data: Responses, covariates: np.ndarray, screened: bool) -> Sampling:
    """Of the persons with any answer. `covariates` are numbers, by person and column.

    If they were `screened`, their first sums admitted them.
    """
    rows = np.flatnonzero(data.has_answers)
    answers, count = data.answers[rows], len(data.groups) or 1
    group = np.zeros(len(rows), int) if data.group is None else data.group[rows]
    given = answers != MISSING
    present = given.any(axis=2)
    followed = np.logical_or.accumulate(present[:, ::-1], axis=1)[:, ::-1]
    asked = present.sum(axis=0) @ given.any(axis=0).sum(axis=1)

    def by_group(flags: np.ndarray) -> list[list[int]]:
        return [flags[group == g].sum(axis=0).tolist() for g in range(count)]

    clustering = None
    if data.cluster is not None:
        cluster = np.unique(data.cluster[rows], return_inverse=True)[1]
        clustering = _clustering(_residuals(answers, group, covariates[rows], screened), group, cluster)
    slope, missing = _dropout_slope(answers, group, present, followed), float(1 - given.sum() / asked)
    return Sampling(by_group(present), by_group(followed), slope, missing, clustering)


def _centred(values: np.ndarray, given: np.ndarray, group: np.ndarray) -> np.ndarray:
    """By person and item: the distance from the group's mean, and 0 where there is no value."""
    centred = np.where(given, values, 0).astype(float)
    for own in (group == g for g in np.unique(group)):
        centred[own] -= centred[own].sum(axis=0) / np.maximum(given[own].sum(axis=0), 1)
    return centred * given


def _dropout_slope(
    answers: np.ndarray, group: np.ndarray, present: np.ndarray, followed: np.ndarray
) -> float:
    """By logistic regression, with an intercept for each group and wave at which some leave and some stay."""
    cells = []
    for wave in range(answers.shape[1] - 1):
        who = present[:, wave]
        if not (leaves := ~followed[who, wave + 1]).any():
            continue
        given = answers[who, wave] != MISSING
        score = _centred(answers[who, wave], given, 0 * group[who]).sum(axis=1) / given.sum(axis=1)
        score /= score.std() or 1
        members = (group[who] == g for g in np.unique(group))
        cells += [(score[own], leaves[own]) for own in members if 0 < leaves[own].sum() < own.sum()]

    slope, intercepts = 0.0, np.array([np.log(left.sum() / (~left).sum()) for _, left in cells])
    for _ in range(NEWTON_STEPS if cells else 0):
        sums = []
        for (z, left), intercept in zip(cells, intercepts, strict=True):
            chance = (1 + np.tanh((intercept + slope * z) / 2)) / 2
            weight, residual = chance * (1 - chance), left - chance
            sums.append([residual.sum(), residual @ z, weight.sum(), weight @ z, weight @ z**2])
        r, rz, w, wz, wzz = np.transpose(sums)
        step = ((rz - wz * r / w).sum() - slope / SLOPE_SD**2) / ((wzz - wz**2 / w).sum() + 1 / SLOPE_SD**2)
        intercepts += np.clip((r - wz * step) / w, -1, 1)
        slope += float(np.clip(step, -1, 1))
    return slope


def _residuals(answers: np.ndarray, group: np.ndarray, covariates: np.ndarray, screened: bool) -> np.ndarray:
    """By person and item: the change to the last wave, given group and covariates, or NaN."""
    first, last = answers[:, 0], answers[:, -1]
    levels = _centred(first, first != MISSING, group)
    values, given = last - first, (first != MISSING) & (last != MISSING)
    if answers.shape[1] == 1 or not (given.sum(axis=1) > 1).any():
        values, given = first, first != MISSING
    elif screened:
        # A cut-off makes the first answers' errors correlate, but spares what follows given their sum.
        values, covariates = last, np.c_[covariates, levels.sum(axis=1)]
    residuals, seen = _centred(values, given, group), given.any(axis=1)
    design = _centred(covariates[seen], np.ones(covariates[seen].shape, bool), group[seen])
    residuals[seen] -= design @ np.linalg.lstsq(design, residuals[seen])[0]
    is_reversed = levels.sum(axis=1) @ levels < np.square(levels).sum(axis=0)
    return np.where(given, np.where(is_reversed, -residuals, residuals), np.nan)


def _clustering(residuals: np.ndarray, group: np.ndarray, cluster: np.ndarray) -> Clustering:
    """By moments. Two items of a person share the trait's variance, and two persons that of their cluster."""
    totals, counts = np.nansum(residuals, axis=1), np.isfinite(residuals).sum(axis=1)
    of_trait = _ratio(totals @ totals - np.nansum(residuals**2), counts @ (counts - 1))

    def by_cell(weights: np.ndarray | int) -> np.ndarray:
        cells = np.zeros((cluster.max() + 1, group.max() + 1))
        np.add.at(cells, (cluster, group), weights)
        return cells

    # A cluster draws its group's mean towards itself, so its total is raised for that leverage.
    sizes, answered = by_cell(1), by_cell(counts)
    sums = by_cell(totals) / np.sqrt(np.maximum(1 - answered / np.maximum(answered.sum(axis=0), 1), 1e-9))
    products, pairs = sums.T @ sums, answered.T @ answered  # by group and group
    # Few clusters often show no variance by chance, and a plan that assumed none would be too small.
    df = max(np.count_nonzero(answered) - answered.shape[1], 1)
    error = np.sqrt(2 / df) * max(products.trace(), totals @ totals)
    in_a_group = _ratio(_expected(products.trace() - totals @ totals, error), pairs.trace() - counts @ counts)
    across_groups = _ratio(products.sum() - products.trace(), pairs.sum() - pairs.trace())

    whole = sizes.sum(axis=1)
    mixed = bool(whole[np.count_nonzero(sizes, axis=1) > 1].sum() > len(cluster) / 2)
    return Clustering(
        size=float(whole @ whole / len(cluster)),
        icc=min(_ratio(in_a_group, of_trait), HIGHEST_ICC),
        mixed=mixed,
        shared=min(_ratio(across_groups, in_a_group), 1.0) if mixed and in_a_group else 1.0,
    )


def _expected(estimate: float, se: float) -> float:
    """The posterior mean of what cannot be negative, under a flat prior."""
    normal, z = NormalDist(), max(estimate / se, -5.0) if se else 0.0
    return se * (z + normal.pdf(z) / normal.cdf(z))


def _ratio(part: float, whole: float) -> float:
    """A variance, or a share of one, so never below 0."""
    return max(float(part / whole), 0.0) if whole > 0 else 0.0
