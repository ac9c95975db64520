"""The marginal likelihood and its gradient.

Given the earlier answers, wave t's likelihood f_t depends on z_t alone. A person's marginal likelihood is
the sum over the grid of W(z_1, ..., z_T) f_1 ... f_T. The *cavity* b_t is that sum over all other waves
without f_t, so that the likelihood is the sum of f_t b_t, whatever t, and the posterior is their product.
"""

import math
from typing import NamedTuple

import numpy as np

from itemsplit.compiled import kernel
from itemsplit.marginal.kernels.elementary import exp, log
from itemsplit.marginal.kernels.items import item_tables, row_values
from itemsplit.marginal.kernels.layout import Layout

BLOCK = 128  # persons at a time, so that their arrays stay in the cache
LOST = (
    1e-300  # a person's scaled likelihood must be above this. Too coarse a blurred grid can make it negative
)


class Expectation(NamedTuple):
    """What some persons add to the log-likelihood and its derivatives."""

    loglik: float
    gradient: np.ndarray  # in x, but for the angles
    weight_gradient: np.ndarray
    row_gradient: np.ndarray
    counts: np.ndarray  # the expected number of persons, by mask and node
    wave_information: np.ndarray  # this and the next are those of `ItemTables`
    slot_information: float
    means: np.ndarray  # of the posterior of z, by wave and person, if there is a tilt


@kernel
def transitions(angles: np.ndarray, z: np.ndarray, blur: float) -> tuple[np.ndarray, np.ndarray]:
    """A Markov trait's weights of z_t+1 given z_t, with rho = cos(angle), and their derivatives."""
    weights, derivative = np.empty((angles.size, z.size, z.size)), np.empty((angles.size, z.size, z.size))
    for t in range(angles.size):
        rho, sine = math.cos(angles[t]), math.sin(angles[t])
        variance = sine * sine + blur
        height = (z[1] - z[0]) / math.sqrt(2 * math.pi * variance)
        for i in range(z.size):
            for j in range(z.size):
                residual = z[j] - rho * z[i]
                square = residual * residual / variance
                weight = height * exp(-square / 2) if square < 600 else 0.0
                weights[t, i, j] = weight
                derivative[t, i, j] = weight * sine * (rho * (square - 1) - residual * z[i]) / variance
    return weights, derivative


@kernel
def block_masks(layout: Layout, start: int, stop: int) -> np.ndarray:
    """The masks of persons start:stop, as BLAS wants them."""
    masks = np.empty((len(layout.masks), stop - start))
    for m in range(len(masks)):
        mask = layout.masks[m, start:stop]
        for n in range(mask.size):
            masks[m, n] = mask[n]
    return masks


@kernel
def wave_likelihoods(
    value: np.ndarray, log_norm: np.ndarray, layout: Layout, masks: np.ndarray, start: int, z: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """f[t, q, n], scaled to a maximum of 1 and without the factor exp(sum C_y); each person's log scale."""
    waves, persons = layout.first_slot.size - 1, masks.shape[1]
    f, total, top = np.empty((waves, z.size, persons)), np.empty(persons), np.empty(persons)
    log_scale = np.zeros(persons)
    for t in range(waves):
        # log f = z * (sum of A y) - (sum of log norms over the slots answered)
        for n in range(persons):
            total[n], top[n] = 0.0, -np.inf
        if layout.tilt.size:
            for n in range(persons):
                total[n] = layout.tilt[t, start + n]
        for s in range(layout.first_slot[t], layout.first_slot[t + 1]):
            slope, y = value[layout.first_row[s]], layout.scores[s, start : start + persons]
            for n in range(persons):
                total[n] += slope * max(y[n], 0)
        first, last = layout.first_mask[t], layout.first_mask[t + 1]
        np.dot(log_norm[first:last].T, masks[first:last], f[t])
        for q in range(z.size):
            node, row = z[q], f[t, q]
            for n in range(persons):
                row[n] = node * total[n] - row[n]
                top[n] = max(top[n], row[n])
        for q in range(z.size):
            row = f[t, q]
            for n in range(persons):
                row[n] = exp(row[n] - top[n])
        for n in range(persons):
            log_scale[n] += top[n]
    return f, log_scale


@kernel
def multiply(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    for q in range(out.shape[0]):
        for n in range(out.shape[1]):
            out[q, n] = a[q, n] * b[q, n]


@kernel
def chain_cavities(
    f: np.ndarray, initial: np.ndarray, weights: np.ndarray, first: int
) -> tuple[np.ndarray, ...]:
    """Forward and backward passes along a Markov trait."""
    waves, nodes, persons = f.shape
    b, backward = np.empty(f.shape), np.empty((nodes, persons))
    before, after = np.empty((waves - 1, nodes, persons)), np.empty((waves - 1, nodes, persons))
    for q in range(nodes):
        for n in range(persons):
            b[0, q, n], backward[q, n] = initial[q], 1.0
    for t in range(waves - 1):
        multiply(f[t], b[t], before[t])
        np.dot(weights[t].T, before[t], b[t + 1])
    for t in range(waves - 2, first - 1, -1):
        multiply(f[t + 1], backward, after[t])
        np.dot(weights[t], after[t], backward)
        for q in range(nodes):
            for n in range(persons):
                b[t, q, n] *= backward[q, n]
    return b, before, after


@kernel
def joint_likelihood(f: np.ndarray) -> np.ndarray:
    """The likelihood of one wave, or of two on their product grid."""
    waves, nodes, persons = f.shape
    joint = np.empty((1, nodes**waves, persons))
    for k in range(joint.shape[1]):
        first, second = f[0, k // nodes if waves == 2 else k], f[waves - 1, k % nodes]
        for n in range(persons):
            joint[0, k, n] = first[n] * (second[n] if waves == 2 else 1.0)
    return joint


@kernel
def add_margins(joint: np.ndarray, f: np.ndarray, b: np.ndarray) -> None:
    """From the cavity of one wave or two on their product grid, to each wave's own."""
    waves, nodes, persons = f.shape
    for k in range(len(joint)):
        i, j = k // nodes if waves == 2 else k, k % nodes
        for n in range(persons):
            b[0, i, n] += joint[k, n] * (f[waves - 1, j, n] if waves == 2 else 1.0)
        if waves == 2:
            for n in range(persons):
                b[1, j, n] += joint[k, n] * f[0, i, n]


@kernel
def cavities(f: np.ndarray, initial: np.ndarray, weights: np.ndarray, first: int) -> tuple[np.ndarray, ...]:
    """b from wave `first` on, and the two factors that each matrix of weights joins: before' W after.

    A Markov trait has a matrix per step. A free one has one, the earlier waves against the last two.
    """
    if len(weights) == len(f) - 1:
        return chain_cavities(f, initial, weights, first)
    cut = len(f) - 2
    b, before, after = np.zeros(f.shape), joint_likelihood(f[:cut]), joint_likelihood(f[cut:])
    if first < cut:
        add_margins(np.dot(weights[0], after[0]), f[:cut], b[:cut])
    add_margins(np.dot(weights[0].T, before[0]), f[cut:], b[cut:])
    return b, before, after


@kernel
def scaled_likelihoods(f: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Each person's likelihood, on the scale of f."""
    total = np.zeros(f.shape[2])
    for q in range(f.shape[1]):
        for n in range(total.size):
            total[n] += f[0, q, n] * b[0, q, n]
    return total


@kernel
def normalise(f: np.ndarray, b: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, float]:
    """Turn b into the posterior. Returns weight / likelihood, and the sum of the log-likelihoods."""
    waves, nodes, persons = f.shape
    scale, loglik, lost = scaled_likelihoods(f, b), 0.0, 0
    for n in range(persons):
        lost += not scale[n] > LOST
        loglik += weight[n] * log(scale[n])
        scale[n] = weight[n] / scale[n]
    for t in range(waves):
        for q in range(nodes):
            for n in range(persons):
                b[t, q, n] *= f[t, q, n] * scale[n]
    return scale, -np.inf if lost else loglik


@kernel
def expectation(
    x: np.ndarray,
    layout: Layout,
    group: int,
    start: int,
    stop: int,
    leads: bool,
    z: np.ndarray,
    initial: np.ndarray,
    weights: np.ndarray,
) -> Expectation:
    """The part of the log-likelihood that is due to persons start:stop of one group.

    The part that `leads` its group also carries the terms that depend on the answers through totals alone.
    """
    value, jacobian = row_values(x, layout, group)
    tables = item_tables(value, layout, z)
    log_norm, expected = tables.log_norm, tables.expected
    loglik, row_gradient = 0.0, np.zeros(value.size)
    weight_gradient, counts = np.zeros(weights.shape), np.zeros(log_norm.shape)
    means = np.empty((len(layout.tilt), stop - start))

    for begin in range(start, stop, BLOCK):
        end = min(begin + BLOCK, stop)
        masks = block_masks(layout, begin, end)
        f, log_scale = wave_likelihoods(value, log_norm, layout, masks, begin, z)
        posterior, before, after = cavities(f, initial, weights, np.int64(0))
        scale, log_sum = normalise(f, posterior, layout.weight[begin:end])
        loglik += log_scale.sum() + log_sum
        for k in range(len(weights)):
            for q in range(before.shape[1]):
                for n in range(scale.size):
                    before[k, q, n] *= scale[n]
            add(np.dot(before[k], after[k].T), weight_gradient[k])
        for t in range(len(f)):
            first, last = layout.first_mask[t], layout.first_mask[t + 1]
            add(np.dot(masks[first:last], posterior[t].T), counts[first:last])
            mean = np.zeros(scale.size)
            for q in range(z.size):
                for n in range(mean.size):
                    mean[n] += z[q] * posterior[t, q, n]
            if means.size:
                for n in range(mean.size):
                    means[t, begin - start + n] = mean[n]
            for s in range(layout.first_slot[t], layout.first_slot[t + 1]):
                y, observed = layout.scores[s, begin:end], 0.0
                for n in range(mean.size):
                    observed += mean[n] * max(y[n], 0)
                row_gradient[layout.first_row[s]] += observed

    # Each row's gradient is its observed statistic less its expected one.
    gradient, links, totals = np.zeros(x.size), layout.links[group], layout.totals[group]
    for s in range(len(layout.scores)):
        count = counts[layout.mask_of[s]]
        for r in range(layout.first_row[s], layout.first_row[s + 1]):
            residual = row_gradient[r]
            if leads and r > layout.first_row[s]:
                loglik += totals[r] * value[r]
                residual += totals[r]
            for q in range(z.size):
                residual -= count[q] * expected[r, q]
            row_gradient[r] = residual
            for i in range(4):
                gradient[links[r, i]] += jacobian[r, i] * residual
    return Expectation(
        loglik,
        gradient,
        weight_gradient,
        row_gradient,
        counts,
        tables.wave_information,
        tables.slot_information,
        means,
    )


@kernel
def person_logliks(
    x: np.ndarray,
    layout: Layout,
    group: int,
    start: int,
    stop: int,
    z: np.ndarray,
    initial: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """The log-likelihood of each of persons start:stop."""
    value = row_values(x, layout, group)[0]
    log_norm, loglik = item_tables(value, layout, z).log_norm, np.empty(stop - start)
    for begin in range(start, stop, BLOCK):
        end = min(begin + BLOCK, stop)
        f, log_scale = wave_likelihoods(value, log_norm, layout, block_masks(layout, begin, end), begin, z)
        scaled = scaled_likelihoods(f, cavities(f, initial, weights, np.int64(0))[0])
        for n in range(end - begin):
            loglik[begin - start + n] = log_scale[n] + log(scaled[n]) if scaled[n] > LOST else -np.inf
    for s in range(len(layout.scores)):  # the factors exp(C_y), which f lacks
        y = layout.scores[s, start:stop]
        for r in range(layout.first_row[s] + 1, layout.first_row[s + 1]):
            score, intercept = int(layout.u[r]), value[r]
            for n in range(loglik.size):
                loglik[n] += intercept if y[n] == score else 0.0
    return loglik


@kernel
def add(part: np.ndarray, total: np.ndarray) -> None:
    for i in range(total.shape[0]):
        for j in range(total.shape[1]):
            total[i, j] += part[i, j]
