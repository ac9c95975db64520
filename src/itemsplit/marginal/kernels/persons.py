"""Each person's standardised trait, given the item parameters."""

import math

import numpy as np

from itemsplit.compiled import kernel
from itemsplit.marginal.kernels.elementary import exp, log
from itemsplit.marginal.kernels.information import covariance_root, polynomials
from itemsplit.marginal.kernels.items import item_tables
from itemsplit.marginal.kernels.layout import Layout
from itemsplit.marginal.kernels.posterior import (
    block_masks,
    cavities,
    normalise,
    scaled_likelihoods,
    wave_likelihoods,
)

SCORE, INFORMATION, THIRD, FOURTH, LOGLIK = range(5)  # the rows of `loglik_derivatives`
TOLERANCE = 1e-6  # of a location, in SDs of the trait
MAX_ITERATIONS = 200


@kernel
def posterior_moments(
    value: np.ndarray,
    layout: Layout,
    start: int,
    stop: int,
    z: np.ndarray,
    initial: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The posterior mean, SD and correlation with wave 1, by wave and person; and `scaled_likelihoods`."""
    log_norm = item_tables(value, layout, z).log_norm
    f, _ = wave_likelihoods(value, log_norm, layout, block_masks(layout, start, stop), start, z)
    posterior = cavities(f, initial, weights, np.int64(0))[0]
    scaled = scaled_likelihoods(f, posterior)
    scale, _ = normalise(f, posterior, layout.weight[start:stop])
    root = covariance_root(f, polynomials(posterior, z, np.int64(1)), scale, initial, weights)
    waves, nodes, persons = f.shape
    mean, sd, correlation = np.zeros((waves, persons)), np.zeros((waves, persons)), np.zeros((waves, persons))
    for t in range(waves):
        square = np.zeros(persons)
        for q in range(nodes):
            for n in range(persons):
                mean[t, n] += posterior[t, q, n] * z[q]
                square[n] += posterior[t, q, n] * z[q] * z[q]
        for n in range(persons):
            sd[t, n] = math.sqrt(max(square[n] - mean[t, n] ** 2, 0.0))
            correlation[t, n] = root[t, 0, n]
    return mean, sd, correlation, scaled


@kernel
def loglik_derivatives(value: np.ndarray, layout: Layout, wave: int, start: int, z: np.ndarray) -> np.ndarray:
    """At each person's own z: the score, the information I, I', I'', and the log-likelihood.

    The first four are sums over the answered slots of A (y - mean), and of A^k times y's k-th cumulant.
    The last lacks its terms in the items alone.
    """
    persons = z.size
    sums, top, moments = np.zeros((5, persons)), np.empty(persons), np.empty((5, persons))
    for s in range(layout.first_slot[wave], layout.first_slot[wave + 1]):
        head, end = layout.first_row[s], layout.first_row[s + 1]
        slope, answer = value[head], layout.scores[s, start : start + persons]
        for n in range(persons):
            top[n] = 0.0
        for r in range(head + 1, end):
            rise, intercept = layout.u[r] * slope, value[r]
            for n in range(persons):
                top[n] = max(top[n], rise * z[n] + intercept)
        for n in range(persons):
            moments[0, n] = exp(-top[n])
        for k in range(1, 5):
            for n in range(persons):
                moments[k, n] = 0.0
        term = np.empty(persons)
        for r in range(head + 1, end):
            y, intercept = layout.u[r], value[r]
            for n in range(persons):
                term[n] = exp(y * slope * z[n] + intercept - top[n])
            for k in range(5):
                power = y**k
                for n in range(persons):
                    moments[k, n] += power * term[n]
        for n in range(persons):
            a, norm = slope if answer[n] >= 0 else 0.0, 1 / moments[0, n]
            m1, m2, m3, m4 = (
                moments[1, n] * norm,
                moments[2, n] * norm,
                moments[3, n] * norm,
                moments[4, n] * norm,
            )
            variance = m2 - m1 * m1
            third = m3 - 3 * m1 * variance - m1 * m1 * m1
            fourth = (
                m4 - 4 * m1 * third - 3 * variance * variance - 6 * m1 * m1 * variance - m1 * m1 * m1 * m1
            )
            sums[SCORE, n] += a * (answer[n] - m1)
            sums[INFORMATION, n] += a * a * variance
            sums[THIRD, n] += a * a * a * third
            sums[FOURTH, n] += a * a * a * a * fourth
        for n in range(persons):
            sums[LOGLIK, n] += (
                answer[n] * slope * z[n] - top[n] - log(moments[0, n]) if answer[n] >= 0 else 0.0
            )
    return sums


@kernel
def locate(value: np.ndarray, layout: Layout, wave: int, start: int, z: np.ndarray, warm: bool) -> tuple:
    """Move z to the maximum of the likelihood or, for Warm (1989), of the likelihood times sqrt(I).

    Returns the curvature there, and the height. Without a maximum, z becomes NaN or, for an extreme score,
    infinite.
    """
    persons = z.size
    above, below = np.zeros(persons, np.bool_), np.zeros(persons, np.bool_)  # the lowest, the highest score
    for s in range(layout.first_slot[wave], layout.first_slot[wave + 1]):
        y, highest = layout.scores[s, start : start + persons], layout.u[layout.first_row[s + 1] - 1]
        up, down = (above, below) if value[layout.first_row[s]] > 0 else (below, above)
        for n in range(persons):
            up[n] |= y[n] > 0
            down[n] |= (y[n] >= 0) & (y[n] < highest)

    # Newton's method, kept inside a bracket of the root.
    lower, upper, curvature = np.full(persons, -np.inf), np.full(persons, np.inf), np.zeros(persons)
    height, searching = np.zeros(persons), np.empty(persons, np.bool_)
    for n in range(persons):
        searching[n] = above[n] | below[n] if warm else above[n] & below[n]
    for iteration in range(MAX_ITERATIONS):
        sums, left = loglik_derivatives(value, layout, wave, start, z), 0
        for n in range(persons):
            if not searching[n]:
                continue
            gradient, information = sums[SCORE, n], max(sums[INFORMATION, n], 1e-12)
            curvature[n], height[n] = information, sums[LOGLIK, n]
            if warm:
                skew = sums[THIRD, n] / information
                gradient += skew / 2
                height[n] += log(information) / 2
                curvature[n] = max(
                    information - (sums[FOURTH, n] / information - skew * skew) / 2, information / 4
                )
            if gradient > 0:
                lower[n] = z[n]
            else:
                upper[n] = z[n]
            step = min(max(gradient / curvature[n], -1.0 - iteration), 1.0 + iteration)
            if abs(step) < TOLERANCE or upper[n] - lower[n] < TOLERANCE:
                searching[n] = False
            else:
                z[n] = z[n] + step if lower[n] < z[n] + step < upper[n] else (lower[n] + upper[n]) / 2
                left += 1
        if not left:
            break
    for n in range(persons):
        if searching[n] or not (above[n] or below[n]):
            z[n] = np.nan
        elif not warm and above[n] != below[n]:
            z[n] = np.inf if above[n] else -np.inf
    return curvature, height
