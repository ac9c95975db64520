"""The likelihood of a *cell*, which is an item's answers at all waves, on nodes of the trait.

A stable effect u ties those answers together, so it is integrated out here, item by item:

    f(theta) = sum over u of  weight(u)  product over t of  P(y_t | theta_t, u, y_{t-1})
    P(y | ...) is proportional to  exp(y (a theta_t + tau u) + c_y)

With r = exp(a theta) and q = exp(tau u), the denominator is a polynomial in r q, so one exp serves a wave.
Nodes are always the last axis, along which the loops vectorise.
"""

import math
from typing import NamedTuple

import numpy as np

from itemsplit.compiled import inner_kernel, kernel
from itemsplit.marginal.kernels.elementary import exp, log
from itemsplit.marginal.kernels.products import add_square

REACH = 300.0  # of y a theta, and of y tau u. Their sum cannot overflow
TINY = 1e-300
SCORES = 32  # a code is the slot times this, plus the score. It is -1 for no answer that the model uses
UNSEEN = -28.0  # a node whose log-posterior lies so far below the peak adds under 1e-12 to any sum
NEGLIGIBLE = 3e-6  # a node with less posterior weight is left out of a person's covariance
COLUMNS = 1024  # of the scores' deviations are gathered before they are squared


class Links(NamedTuple):
    """An item numbers its parameters as *rows*, of which row 0 takes what is fixed.

    After an item's rows of parameters, a cell has a row for the derivative by theta at each wave.
    A cell's *codes* say, for each wave and piece of its answer, which slot that meets and with which score.
    """

    n_rows: int
    top: np.ndarray  # by item: its highest score
    variance_row: np.ndarray  # by item
    slope_row: np.ndarray  # this and the next two are by slot
    shift_row: np.ndarray
    drift_row: np.ndarray
    intercept_row: np.ndarray  # by slot and score
    shift_weight: np.ndarray


class Values(NamedTuple):
    """The items at one x."""

    slope: np.ndarray  # by slot
    weight: np.ndarray  # exp(c_y) by slot and score, at most 1. It is 0 for a score that does not occur
    tau: np.ndarray  # by item
    n_effects: np.ndarray  # by item: how many values of u it is integrated on
    effect: np.ndarray  # those values, by item
    effect_weight: np.ndarray
    pull: np.ndarray  # exp(y tau u), by item, value of u and score


class _Work(NamedTuple):
    r: np.ndarray  # by code and node
    inverse: np.ndarray  # of the denominator, by code, value of u and node
    joint: np.ndarray  # by value of u and node
    spare: np.ndarray


class Terms(NamedTuple):
    """Of some persons."""

    loglik: np.ndarray
    posterior: np.ndarray  # by person and node
    scores: np.ndarray  # by person, item and row
    by_theta: np.ndarray  # the derivative of the log-likelihood, by person, wave and node
    missing: np.ndarray  # the sum of the scores' posterior covariances, by item and row on each axis


@kernel
def _work(values: Values, codes: int, nodes: int) -> _Work:
    effects = values.effect.shape[1]
    return _Work(
        np.empty((codes, nodes)),
        np.empty((codes, effects, nodes)),
        np.empty((effects, nodes)),
        np.empty((5, nodes)),
    )


@inner_kernel
def _cell(
    links: Links,
    values: Values,
    i: int,
    codes: np.ndarray,
    theta: np.ndarray,
    work: _Work,
    logf: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill in log f, and its derivatives."""
    waves, nodes = theta.shape
    top, effects, first_wave = links.top[i], values.n_effects[i], len(rows) - waves
    r, inverse, joint = work.r, work.inverse, work.joint
    power, total, by_effect, residual, moment = (
        work.spare[0],
        work.spare[1],
        work.spare[2],
        work.spare[3],
        work.spare[4],
    )
    limit = REACH / top
    for row in range(len(rows)):
        for k in range(nodes):
            rows[row, k] = 0.0
    for j in range(effects):
        for k in range(nodes):
            joint[j, k] = values.effect_weight[i, j]

    # The answers' probability for each u.
    for m in range(codes.size):
        if codes[m] < 0:
            continue
        t, s, given = m * waves // codes.size, codes[m] // SCORES, codes[m] % SCORES
        slope = values.slope[s]
        for k in range(nodes):
            r[m, k] = exp(min(max(slope * theta[t, k], -limit), limit))
            power[k] = 1.0
        for _ in range(given):
            for k in range(nodes):
                power[k] *= r[m, k]
        for j in range(effects):
            highest, lowest = values.weight[s, top] * values.pull[i, j, top], values.weight[s, 0]
            own = values.weight[s, given] * values.pull[i, j, given]
            if top == 1:  # the same in one pass
                for k in range(nodes):
                    share = 1 / (highest * r[m, k] + lowest)
                    inverse[m, j, k] = share
                    joint[j, k] *= own * power[k] * share
                continue
            # Horner's rule. With up to four categories it takes one pass too.
            c1, c2 = values.weight[s, 1] * values.pull[i, j, 1], values.weight[s, 2] * values.pull[i, j, 2]
            if top <= 3:
                c3 = highest if top == 3 else 0.0
                for k in range(nodes):
                    share = 1 / (((c3 * r[m, k] + c2) * r[m, k] + c1) * r[m, k] + lowest)
                    inverse[m, j, k] = share
                    joint[j, k] *= own * power[k] * share
                continue
            coefficient = values.weight[s, top - 1] * values.pull[i, j, top - 1]
            for k in range(nodes):
                total[k] = highest * r[m, k] + coefficient
            for y in range(top - 2, 2, -1):
                coefficient = values.weight[s, y] * values.pull[i, j, y]
                for k in range(nodes):
                    total[k] = total[k] * r[m, k] + coefficient
            for k in range(nodes):
                share = 1 / (((total[k] * r[m, k] + c2) * r[m, k] + c1) * r[m, k] + lowest)
                inverse[m, j, k] = share
                joint[j, k] *= own * power[k] * share

    # Their sum is f, and their shares are the posterior of u.
    for k in range(nodes):
        total[k] = TINY
    for j in range(effects):
        for k in range(nodes):
            total[k] += joint[j, k]
    for k in range(nodes):
        logf[k], total[k], by_effect[k] = log(total[k]), 1 / total[k], 0.0
    for j in range(effects):
        u = values.effect[i, j]
        for k in range(nodes):
            joint[j, k] *= total[k]
            by_effect[k] += u * joint[j, k]

    # Every derivative follows from each score's indicator less its expected probability.
    variance, per_variance = links.variance_row[i], 0.5 / values.tau[i]
    for m in range(codes.size):
        if codes[m] < 0:
            continue
        t, s, given = m * waves // codes.size, codes[m] // SCORES, codes[m] % SCORES
        for k in range(nodes):
            power[k], residual[k] = 1.0, given
            rows[variance, k] += per_variance * given * by_effect[k]
        for y in range(1, top + 1):
            for k in range(nodes):
                power[k], total[k], moment[k] = power[k] * r[m, k], 0.0, 0.0
            for j in range(0, effects, 2):  # two at a time, since to store a sum costs more than to add to it
                after = min(j + 1, effects - 1)
                one, u = values.weight[s, y] * values.pull[i, j, y], values.effect[i, j]
                other, v = (
                    values.weight[s, y] * values.pull[i, after, y] * (after - j),
                    values.effect[i, after],
                )
                for k in range(nodes):
                    first, second = (
                        one * inverse[m, j, k] * joint[j, k],
                        other * inverse[m, after, k] * joint[after, k],
                    )
                    total[k] += first + second
                    moment[k] += u * first + v * second
            intercept, shift, weight = links.intercept_row[s, y], links.shift_row[s], links.shift_weight[s, y]
            is_given = 1.0 if y == given else 0.0
            for k in range(nodes):
                residual[k] -= y * power[k] * total[k]
                total[k] = is_given - power[k] * total[k]
                rows[variance, k] -= per_variance * y * power[k] * moment[k]
            for k in range(nodes):
                rows[intercept, k] += total[k]
            if shift:
                for k in range(nodes):
                    rows[shift, k] += weight * total[k]
        slope, slope_row, drift_row = values.slope[s], links.slope_row[s], links.drift_row[s]
        for k in range(nodes):
            rows[slope_row, k] += theta[t, k] * residual[k]
        for k in range(nodes):
            rows[first_wave + t, k] += slope * residual[k]
        if drift_row:
            for k in range(nodes):
                rows[drift_row, k] -= residual[k]


@kernel
def cell_tables(
    links: Links, values: Values, item: np.ndarray, codes: np.ndarray, theta: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """log f by cell and node, and its derivatives by cell, row and node."""
    waves, nodes = theta.shape
    logf, rows = np.empty((item.size, nodes)), np.empty((item.size, links.n_rows + waves, nodes))
    work = _work(values, codes.shape[1], nodes)
    for c in range(item.size):
        _cell(links, values, item[c], codes[c], theta, work, logf[c], rows[c])
    return logf, rows


@inner_kernel
def _posterior(
    cells: np.ndarray, logf: np.ndarray, log_weight: np.ndarray, posterior: np.ndarray
) -> tuple[float, int, int]:
    """Fill in one person's. Returns the log-likelihood, and the range of nodes outside which it is 0."""
    nodes = posterior.size
    for k in range(nodes):
        posterior[k] = log_weight[k]
    for i in range(0, cells.size - 3, 4):  # four at a time, since to store a sum costs more than to add to it
        a, b, c, d = cells[i], cells[i + 1], cells[i + 2], cells[i + 3]
        for k in range(nodes):
            posterior[k] += logf[a, k] + logf[b, k] + logf[c, k] + logf[d, k]
    for i in range(cells.size - cells.size % 4, cells.size):
        for k in range(nodes):
            posterior[k] += logf[cells[i], k]
    peak, total = posterior[0], 0.0
    for k in range(nodes):
        peak = posterior[k] if posterior[k] > peak else peak
    first, last = 0, nodes
    while first < nodes - 1 and posterior[first] - peak < UNSEEN:
        posterior[first], first = 0.0, first + 1
    while last > first + 1 and posterior[last - 1] - peak < UNSEEN:
        posterior[last - 1], last = 0.0, last - 1
    seen = posterior[first:last]
    for k in range(seen.size):
        seen[k] = exp(seen[k] - peak)
        total += seen[k]
    share = 1 / total
    for k in range(seen.size):
        seen[k] *= share
    return peak + math.log(total), first, last


@inner_kernel
def _add_counts(cells: np.ndarray, posterior: np.ndarray, first: int, last: int, counts: np.ndarray) -> None:
    seen = posterior[first:last]
    for c in cells:
        count = counts[c, first:last]
        for k in range(seen.size):
            count[k] += seen[k]


@kernel
def expected_counts(cells: np.ndarray, logf: np.ndarray, log_weight: np.ndarray) -> tuple[float, np.ndarray]:
    """Of persons who share their nodes: the log-likelihood, and the posteriors summed by cell."""
    loglik, counts, posterior = 0.0, np.zeros(logf.shape), np.empty(log_weight.size)
    for n in range(len(cells)):
        own, first, last = _posterior(cells[n], logf, log_weight, posterior)
        _add_counts(cells[n], posterior, first, last, counts)
        loglik += own
    return loglik, counts


@kernel
def summed_scores(
    links: Links, item: np.ndarray, rows: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient by item and row, and that in theta by wave and node."""
    first_wave, nodes = links.n_rows, counts.shape[1]
    gradient, by_theta = np.zeros((links.top.size, first_wave)), np.zeros((rows.shape[1] - first_wave, nodes))
    for c in range(item.size):
        for row in range(1, first_wave):
            total = 0.0
            for k in range(nodes):
                total += counts[c, k] * rows[c, row, k]
            gradient[item[c], row] += total
        for t in range(len(by_theta)):
            for k in range(nodes):
                by_theta[t, k] += counts[c, k] * rows[c, first_wave + t, k]
    return gradient, by_theta


@kernel
def _empty_terms(
    links: Links, persons: int, waves: int, nodes: int, with_missing: bool
) -> tuple[Terms, np.ndarray]:
    """Also room for the scores' deviations from their means, whose square is the missing information."""
    items = links.top.size
    size = items * (links.n_rows - 1) if with_missing else 0
    terms = Terms(
        np.zeros(persons),
        np.empty((persons, nodes)),
        np.zeros((persons, items, links.n_rows)),
        np.zeros((persons, waves, nodes)),
        np.zeros((size, size)),
    )
    return terms, np.empty((size, COLUMNS + nodes), np.float32)


@inner_kernel
def _add_scores(cells: np.ndarray, rows: np.ndarray, terms: Terms, n: int, first: int, last: int) -> None:
    """From person n's posterior, which is 0 outside first:last."""
    posterior, scores = terms.posterior[n, first:last], terms.scores[n]
    for i in range(cells.size):
        for row in range(1, rows.shape[1]):
            own = rows[cells[i], row, first:last]
            if row < scores.shape[1]:
                mean = 0.0
                for k in range(own.size):
                    mean += posterior[k] * own[k]
                scores[i, row] = mean
            else:
                by_theta = terms.by_theta[n, row - scores.shape[1], first:last]
                for k in range(own.size):
                    by_theta[k] += own[k]


@inner_kernel
def _add_missing(
    cells: np.ndarray,
    rows: np.ndarray,
    terms: Terms,
    n: int,
    deviations: np.ndarray,
    used: int,
    work: np.ndarray,
) -> int:
    """`used` counts the columns of the deviations that wait to be squared, and the new count is returned."""
    posterior, scores = terms.posterior[n], terms.scores[n]
    kept, root, count = work[0], work[1], 0
    for k in range(posterior.size):
        if posterior[k] > NEGLIGIBLE:
            kept[count], root[count], count = k, math.sqrt(posterior[k]), count + 1
    for i in range(cells.size):
        for row in range(1, scores.shape[1]):
            own, mean = rows[cells[i], row], scores[i, row]
            deviation = deviations[i * (scores.shape[1] - 1) + row - 1, used:]
            for k in range(count):
                deviation[k] = root[k] * (own[np.uint32(kept[k])] - mean)
    if used + count < COLUMNS and n < len(terms.loglik) - 1:
        return used + count
    add_square(deviations, used + count, terms.missing)
    return 0


@kernel
def on_shared_nodes(
    links: Links,
    cells: np.ndarray,
    logf: np.ndarray,
    rows: np.ndarray,
    log_weight: np.ndarray,
    with_missing: bool,
) -> Terms:
    """`cells` is by person and item."""
    waves, nodes = rows.shape[1] - links.n_rows, log_weight.size
    terms, deviations = _empty_terms(links, len(cells), waves, nodes, with_missing)
    used, work = np.int64(0), np.empty((2, nodes))
    for n in range(len(cells)):
        terms.loglik[n], first, last = _posterior(cells[n], logf, log_weight, terms.posterior[n])
        _add_scores(cells[n], rows, terms, n, first, last)
        if with_missing:
            used = _add_missing(cells[n], rows, terms, n, deviations, used, work)
    return terms


@kernel
def on_own_nodes(
    links: Links,
    values: Values,
    codes: np.ndarray,
    theta: np.ndarray,
    log_weight: np.ndarray,
    held: np.ndarray,
    with_missing: bool,
) -> Terms:
    """The same where each person has their own. `codes` is by person and item first.

    `held`, unless it is empty, has posteriors to use in place of those that the answers give.
    """
    (persons, waves, nodes), items = theta.shape, codes.shape[1]
    (terms, deviations), used = _empty_terms(links, persons, waves, nodes, with_missing), np.int64(0)
    logf, rows = np.empty((items, nodes)), np.empty((items, links.n_rows + waves, nodes))
    work, cells = _work(values, codes.shape[2], nodes), np.arange(items).astype(np.int32)
    for n in range(persons):
        for i in range(items):
            _cell(links, values, i, codes[n, i], theta[n], work, logf[i], rows[i])
        terms.loglik[n] = _posterior(cells, logf, log_weight[n], terms.posterior[n])[0]
        if held.size:
            for k in range(nodes):
                terms.posterior[n, k] = held[n, k]
        _add_scores(cells, rows, terms, n, np.int64(0), nodes)
        if with_missing:
            used = _add_missing(cells, rows, terms, n, deviations, used, work.spare)
    return terms
