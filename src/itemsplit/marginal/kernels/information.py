"""The missing information of Louis (1982): the posterior covariance of the complete-data scores.

A person's score is a sum over waves of smooth functions of z_t. Each is expanded in the polynomials that are
orthonormal under that person's posterior at that wave. The coefficient of degree 0 is the marginal score, and
the others give the covariance. A posterior is narrow, so a few degrees do the work of the whole grid.
"""

import math

import numpy as np

from itemsplit.compiled import kernel
from itemsplit.marginal.kernels.items import item_tables, row_values
from itemsplit.marginal.kernels.layout import Layout
from itemsplit.marginal.kernels.posterior import (
    block_masks,
    cavities,
    multiply,
    normalise,
    wave_likelihoods,
)
from itemsplit.model.parameters import ONE


@kernel
def polynomials(posterior: np.ndarray, z: np.ndarray, degree: int) -> np.ndarray:
    """phi[t, d, q, n] by the three-term recurrence. Degrees that a posterior cannot carry are zero."""
    waves, nodes, persons = posterior.shape
    phi = np.empty((waves, degree + 1, nodes, persons))
    for t in range(waves):
        p, norm = posterior[t], np.zeros(persons)
        for q in range(nodes):
            for n in range(persons):
                phi[t, 0, q, n] = 1.0
        for d in range(degree):
            older, last, new = phi[t, max(d - 1, 0)], phi[t, d], phi[t, d + 1]
            centre, square = np.zeros(persons), np.zeros(persons)
            for q in range(nodes):
                for n in range(persons):
                    centre[n] += z[q] * p[q, n] * last[q, n] * last[q, n]
            for q in range(nodes):
                for n in range(persons):
                    new[q, n] = (z[q] - centre[n]) * last[q, n] - norm[n] * older[q, n]
                for n in range(persons):
                    square[n] += p[q, n] * new[q, n] * new[q, n]
            for n in range(persons):
                norm[n] = math.sqrt(square[n]) if square[n] > 1e-14 else 0.0
                square[n] = 1 / norm[n] if square[n] > 1e-14 else 0.0
            for q in range(nodes):
                for n in range(persons):
                    new[q, n] *= square[n]
    return phi


@kernel
def covariance_root(
    f: np.ndarray, phi: np.ndarray, scale: np.ndarray, initial: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Each person's Cholesky factor of the posterior covariance of the polynomials, by wave and degree."""
    waves, nodes, persons = f.shape
    degree = phi.shape[1] - 1
    root, tilted = np.zeros((waves * degree, waves * degree, persons)), f.copy()
    for s in range(waves - 1):
        for d in range(degree):
            multiply(f[s], phi[s, d + 1], tilted[s])
            b = cavities(tilted, initial, weights)[0]
            for t in range(s + 1, waves):
                for e in range(degree):
                    cell, other = root[t * degree + e, s * degree + d], phi[t, e + 1]
                    for q in range(nodes):
                        for n in range(persons):
                            cell[n] += b[t, q, n] * f[t, q, n] * scale[n] * other[q, n]
        multiply(f[s], phi[s, 0], tilted[s])

    # At rho = 1 the covariance is singular. A column without variance of its own is left at zero.
    inverse = np.empty(persons)
    for j in range(len(root)):
        for i in range(j, len(root)):
            cell = root[i, j]
            if i == j:
                for n in range(persons):
                    cell[n] = 1.0
            for k in range(j):
                for n in range(persons):
                    cell[n] -= root[i, k, n] * root[j, k, n]
            if i == j:
                for n in range(persons):
                    inverse[n] = 1 / math.sqrt(cell[n]) if cell[n] > 1e-5 else 0.0
            for n in range(persons):
                cell[n] *= inverse[n]
    return root


@kernel
def add_coefficients(
    weighted: np.ndarray,
    expected: np.ndarray,
    jacobian: np.ndarray,
    layout: Layout,
    group: int,
    wave: int,
    start: int,
    constant: bool,
    z: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to out[p, n] the sum over nodes of weighted[q, n] times the wave's score for parameter p.

    `weighted` sums to 1 for the `constant` polynomial, and to 0 for the others.
    """
    persons, links = weighted.shape[1], layout.links[group]
    first, last = layout.first_slot[wave], layout.first_slot[wave + 1]
    offset = layout.first_row[first]
    fitted, moment = np.dot(expected[offset : layout.first_row[last]], weighted), np.zeros(persons)
    for q in range(z.size):
        for n in range(persons):
            moment[n] += z[q] * weighted[q, n]
    if layout.tilt.size:
        for n in range(persons):
            out[len(out) - len(layout.tilt) + wave, n] = moment[n]
    for s in range(first, last):
        y = layout.scores[s, start : start + persons]
        for r in range(layout.first_row[s], layout.first_row[s + 1]):
            residual = fitted[r - offset]
            if r == layout.first_row[s]:
                for n in range(persons):
                    residual[n] = y[n] * moment[n] - residual[n] if y[n] >= 0 else 0.0
            else:
                score = int(layout.u[r]) if constant else -1
                for n in range(persons):
                    residual[n] = (y[n] == score) - residual[n] if y[n] >= 0 else 0.0
            for i in range(4):
                if links[r, i] > ONE and jacobian[r, i] != 0:
                    factor, target = jacobian[r, i], out[links[r, i]]
                    for n in range(persons):
                        target[n] += factor * residual[n]


@kernel
def score_expansion(
    x: np.ndarray,
    layout: Layout,
    group: int,
    start: int,
    stop: int,
    degree: int,
    z: np.ndarray,
    initial: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """For persons start:stop, a matrix F with F F' their missing information.

    With degree 0, F holds their marginal scores instead. After a row for each parameter, it has one for each
    wave's tilt.
    """
    value, jacobian = row_values(x, layout, group)
    tables = item_tables(value, layout, z)
    log_norm, expected = tables.log_norm, tables.expected
    f, _ = wave_likelihoods(value, log_norm, layout, block_masks(layout, start, stop), start, z)
    posterior = cavities(f, initial, weights)[0]
    scale, _ = normalise(f, posterior, layout.weight[start:stop])
    phi = polynomials(posterior, z, degree)

    waves, nodes, persons = f.shape
    terms, size = max(waves * degree, 1), x.size + len(layout.tilt)
    coefficients, weighted = np.zeros((terms, size, persons)), np.empty((nodes, persons))
    for t in range(waves):
        for d in range(min(degree, 1), degree + 1):
            multiply(posterior[t], phi[t, d], weighted)
            out = coefficients[t * degree + d - 1 if degree else 0]
            add_coefficients(weighted, expected, jacobian, layout, group, t, start, d == 0, z, out)

    root = covariance_root(f, phi, scale, initial, weights) if degree else np.ones((1, 1, persons))
    factor = np.zeros((size, terms * persons))
    for p in range(size):
        for j in range(terms):
            column = factor[p, j * persons : (j + 1) * persons]
            for i in range(j, terms):
                if i == j or i >= degree:  # within the first wave the polynomials are uncorrelated
                    for n in range(persons):
                        column[n] += root[i, j, n] * coefficients[i, p, n]
    return factor
