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

REACH = 300.0  # of y a theta, and of y tau u. Their sum cannot overflow
TINY = 1e-300
NEGLIGIBLE = 3e-6  # a node with less posterior weight is left out of a person's covariance


class Links(NamedTuple):
    """How slots depend on x. An item numbers its parameters as *rows*, of which row 0 takes what is fixed.

    After an item's rows of parameters, a cell has a row for the derivative by theta at each wave.
    """

    slot_of: np.ndarray  # by item, wave and 1 + previous answer; -1 where the answer is not used
    top: np.ndarray  # by item: its highest score
    position: np.ndarray  # in x, by item and row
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
    r: np.ndarray  # by wave and node
    inverse: np.ndarray  # of the denominator, by wave, value of u and node
    joint: np.ndarray  # by value of u and node
    spare: np.ndarray


class Terms(NamedTuple):
    """Of some persons."""

    loglik: np.ndarray
    posterior: np.ndarray  # by person and node
    scores: np.ndarray  # by person and parameter, for the items' parameters
    by_theta: np.ndarray  # the derivative of the log-likelihood, by person, wave and node
    spread: np.ndarray  # spread' spread is the sum of the scores' posterior covariances


@kernel
def _work(values: Values, waves: int, nodes: int) -> _Work:
    effects = values.effect.shape[1]
    return _Work(
        np.empty((waves, nodes)),
        np.empty((waves, effects, nodes)),
        np.empty((effects, nodes)),
        np.empty((5, nodes)),
    )


@inner_kernel
def slot_at(links: Links, i: int, answers: np.ndarray, t: int) -> int:
    """-1 if there is no answer that the model uses."""
    if answers[t] < 0:
        return -1
    previous = answers[t - 1] if t > 0 else -1
    return links.slot_of[i, t, previous + 1]


@inner_kernel
def _cell(
    links: Links,
    values: Values,
    i: int,
    answers: np.ndarray,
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
    for t in range(waves):
        s = slot_at(links, i, answers, t)
        if s < 0:
            continue
        slope, given = values.slope[s], answers[t]
        for k in range(nodes):
            r[t, k] = exp(min(max(slope * theta[t, k], -limit), limit))
            power[k] = 1.0
        for _ in range(given):
            for k in range(nodes):
                power[k] *= r[t, k]
        for j in range(effects):
            highest, lowest = values.weight[s, top] * values.pull[i, j, top], values.weight[s, 0]
            own = values.weight[s, given] * values.pull[i, j, given]
            if top == 1:  # the same in one pass
                for k in range(nodes):
                    share = 1 / (highest * r[t, k] + lowest)
                    inverse[t, j, k] = share
                    joint[j, k] *= own * power[k] * share
                continue
            second = values.weight[s, top - 1] * values.pull[i, j, top - 1]
            for k in range(nodes):
                total[k] = highest * r[t, k] + second
            for y in range(top - 2, 0, -1):
                coefficient = values.weight[s, y] * values.pull[i, j, y]
                for k in range(nodes):
                    total[k] = total[k] * r[t, k] + coefficient
            for k in range(nodes):
                share = 1 / (total[k] * r[t, k] + lowest)
                inverse[t, j, k] = share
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
    for t in range(waves):
        s = slot_at(links, i, answers, t)
        if s < 0:
            continue
        given = answers[t]
        for k in range(nodes):
            power[k], residual[k] = 1.0, given
            rows[variance, k] += per_variance * given * by_effect[k]
        for y in range(1, top + 1):
            for k in range(nodes):
                power[k], total[k], moment[k] = power[k] * r[t, k], 0.0, 0.0
            for j in range(effects):
                coefficient, u = values.weight[s, y] * values.pull[i, j, y], values.effect[i, j]
                for k in range(nodes):
                    term = coefficient * inverse[t, j, k] * joint[j, k]
                    total[k] += term
                    moment[k] += u * term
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
            rows[first_wave + t, k] = slope * residual[k]
        if drift_row:
            for k in range(nodes):
                rows[drift_row, k] -= residual[k]


@kernel
def cell_tables(
    links: Links, values: Values, item: np.ndarray, answers: np.ndarray, theta: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """log f by cell and node, and its derivatives by cell, row and node. `answers` is by cell and wave."""
    waves, nodes = theta.shape
    logf, rows = np.empty((item.size, nodes)), np.empty((item.size, links.position.shape[1] + waves, nodes))
    work = _work(values, waves, nodes)
    for c in range(item.size):
        _cell(links, values, item[c], answers[c], theta, work, logf[c], rows[c])
    return logf, rows


@inner_kernel
def _posterior(cells: np.ndarray, logf: np.ndarray, log_weight: np.ndarray, posterior: np.ndarray) -> float:
    """Fill in one person's, and return the log-likelihood."""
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
    for k in range(nodes):
        posterior[k] = exp(posterior[k] - peak)
        total += posterior[k]
    share = 1 / total
    for k in range(nodes):
        posterior[k] *= share
    return peak + math.log(total)


@kernel
def expected_counts(cells: np.ndarray, logf: np.ndarray, log_weight: np.ndarray) -> tuple[float, np.ndarray]:
    """Of persons who share their nodes: the log-likelihood, and the posteriors summed by cell."""
    loglik, counts, posterior = 0.0, np.zeros(logf.shape), np.empty(log_weight.size)
    for n in range(len(cells)):
        loglik += _posterior(cells[n], logf, log_weight, posterior)
        for c in cells[n]:
            for k in range(posterior.size):
                counts[c, k] += posterior[k]
    return loglik, counts


@kernel
def summed_scores(
    links: Links, item: np.ndarray, rows: np.ndarray, counts: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient in the items' parameters, and that in theta by wave and node."""
    first_wave, nodes = links.position.shape[1], counts.shape[1]
    gradient, by_theta = np.zeros(size), np.zeros((rows.shape[1] - first_wave, nodes))
    for c in range(item.size):
        for row in range(1, first_wave):
            total = 0.0
            for k in range(nodes):
                total += counts[c, k] * rows[c, row, k]
            gradient[links.position[item[c], row]] += total
        for t in range(len(by_theta)):
            for k in range(nodes):
                by_theta[t, k] += counts[c, k] * rows[c, first_wave + t, k]
    return gradient, by_theta


@kernel
def _empty_terms(persons: int, waves: int, nodes: int, size: int, with_spread: bool) -> Terms:
    spread_rows = persons * nodes if with_spread else 0
    return Terms(
        np.zeros(persons),
        np.empty((persons, nodes)),
        np.zeros((persons, size)),
        np.zeros((persons, waves, nodes)),
        np.empty((spread_rows, size)),
    )


@inner_kernel
def _add_person(links: Links, cells: np.ndarray, rows: np.ndarray, terms: Terms, n: int, used: int) -> int:
    """From their posterior. `used` counts the rows of the spread, and the new count is returned."""
    posterior, scores, by_theta = terms.posterior[n], terms.scores[n], terms.by_theta[n]
    first_wave = links.position.shape[1]
    for i in range(cells.size):
        c = cells[i]
        for row in range(1, first_wave):
            mean = 0.0
            for k in range(posterior.size):
                mean += posterior[k] * rows[c, row, k]
            scores[links.position[i, row]] = mean
        for t in range(len(by_theta)):
            for k in range(posterior.size):
                by_theta[t, k] += rows[c, first_wave + t, k]
    if terms.spread.size == 0:
        return used

    for k in range(posterior.size):
        if posterior[k] > NEGLIGIBLE:
            root, spread = math.sqrt(posterior[k]), terms.spread[used]
            for p in range(spread.size):
                spread[p] = 0.0
            for i in range(cells.size):
                for row in range(1, first_wave):
                    p = links.position[i, row]
                    spread[p] = root * (rows[cells[i], row, k] - scores[p])
            used += 1
    return used


@kernel
def on_shared_nodes(
    links: Links,
    cells: np.ndarray,
    logf: np.ndarray,
    rows: np.ndarray,
    log_weight: np.ndarray,
    size: int,
    with_spread: bool,
) -> tuple[Terms, int]:
    """Also the number of the spread's rows that are used. `cells` is by person and item."""
    waves = rows.shape[1] - links.position.shape[1]
    terms, used = _empty_terms(len(cells), waves, log_weight.size, size, with_spread), 0
    for n in range(len(cells)):
        terms.loglik[n] = _posterior(cells[n], logf, log_weight, terms.posterior[n])
        used = _add_person(links, cells[n], rows, terms, n, used)
    return terms, used


@kernel
def on_own_nodes(
    links: Links,
    values: Values,
    answers: np.ndarray,
    theta: np.ndarray,
    log_weight: np.ndarray,
    held: np.ndarray,
    size: int,
    with_spread: bool,
) -> tuple[Terms, int]:
    """The same where each person has their own. `answers` is by person, item and wave.

    `held`, unless it is empty, has posteriors to use in place of those that the answers give.
    """
    (persons, waves, nodes), items = theta.shape, answers.shape[1]
    terms, used = _empty_terms(persons, waves, nodes, size, with_spread), 0
    logf, rows = np.empty((items, nodes)), np.empty((items, links.position.shape[1] + waves, nodes))
    work, cells = _work(values, waves, nodes), np.arange(items).astype(np.int32)
    for n in range(persons):
        for i in range(items):
            _cell(links, values, i, answers[n, i], theta[n], work, logf[i], rows[i])
        terms.loglik[n] = _posterior(cells, logf, log_weight[n], terms.posterior[n])
        if held.size:
            for k in range(nodes):
                terms.posterior[n, k] = held[n, k]
        used = _add_person(links, cells, rows, terms, n, used)
    return terms, used


@kernel
def curvatures(
    links: Links, values: Values, answers: np.ndarray, theta: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At each person's theta: the gradient of log f, minus its Hessian, and each wave's test information.

    That information is for a known u, averaged over u. It comes with its first two derivatives.
    """
    (persons, waves), items = theta.shape, answers.shape[1]
    gradient, curvature = np.zeros((persons, waves)), np.zeros((persons, waves, waves))
    information = np.zeros((3, persons, waves))
    effects = values.effect.shape[1]
    joint, p = np.empty(effects), np.empty(values.weight.shape[1])
    residual, variance, mean_residual = (
        np.empty((waves, effects)),
        np.empty((waves, effects)),
        np.empty(waves),
    )
    for n in range(persons):
        for i in range(items):
            top, effects = links.top[i], values.n_effects[i]
            for j in range(effects):
                joint[j] = values.effect_weight[i, j]
            residual[:], variance[:] = 0.0, 0.0
            for t in range(waves):
                s = slot_at(links, i, answers[n, i], t)
                if s < 0:
                    continue
                a, given = values.slope[s], answers[n, i, t]
                r = math.exp(min(max(a * theta[n, t], -REACH / top), REACH / top))
                for j in range(effects):
                    power, total, mean, second, third, fourth = 1.0, 0.0, 0.0, 0.0, 0.0, 0.0
                    for y in range(top + 1):
                        p[y] = values.weight[s, y] * values.pull[i, j, y] * power
                        power, total, mean = power * r, total + p[y], mean + y * p[y]
                    share = 1 / total
                    mean *= share
                    for y in range(top + 1):
                        square = p[y] * share * (y - mean) ** 2
                        second, third, fourth = (
                            second + square,
                            third + square * (y - mean),
                            fourth + square * (y - mean) ** 2,
                        )
                    joint[j] *= p[given] * share
                    residual[t, j], variance[t, j] = a * (given - mean), a * a * second
                    weight = values.effect_weight[i, j] * a * a
                    information[0, n, t] += weight * second
                    information[1, n, t] += weight * a * third
                    information[2, n, t] += weight * a * a * (fourth - 3 * second * second)
            total = TINY
            for j in range(effects):
                total += joint[j]
            mean_residual[:] = 0.0
            for j in range(effects):
                joint[j] /= total
                for t in range(waves):
                    mean_residual[t] += joint[j] * residual[t, j]
            for t in range(waves):
                gradient[n, t] += mean_residual[t]
                for j in range(effects):
                    curvature[n, t, t] += joint[j] * variance[t, j]
                    for other in range(waves):
                        curvature[n, t, other] -= (
                            joint[j] * (residual[t, j] - mean_residual[t]) * residual[other, j]
                        )
    return gradient, curvature, information
