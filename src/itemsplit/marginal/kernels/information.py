"""The missing information of Louis (1982): the posterior covariance of the complete-data scores.

A person's score is a sum over waves of smooth functions of z_t. Each is expanded in the polynomials that are
orthonormal under that person's posterior at that wave. The coefficient of degree 0 is the marginal score, and
the others give the covariance. A posterior is narrow, so a few degrees do the work of the whole grid.
"""

import math
from typing import NamedTuple

import numpy as np

from itemsplit.compiled import inner_kernel, kernel
from itemsplit.marginal.kernels.layout import Layout
from itemsplit.marginal.kernels.posterior import (
    block_masks,
    cavities,
    multiply,
    normalise,
    wave_likelihoods,
)
from itemsplit.model.parameters import ONE

NEGLIGIBLE = 1e-18  # a product of two larger values is no slow subnormal number in single precision


class Curves(NamedTuple):
    """One group's rows at one x, as `row_values` and `item_tables` give them."""

    value: np.ndarray
    log_norm: np.ndarray
    expected: np.ndarray  # its type, and that of the next, sets the precision of an expansion
    jacobian: np.ndarray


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
    joint = np.empty((nodes, persons))
    for s in range(waves - 1):
        for d in range(degree):
            multiply(f[s], phi[s, d + 1], tilted[s])
            b = cavities(tilted, initial, weights, s + 1)[0]
            for t in range(s + 1, waves):
                multiply(b[t], f[t], joint)
                for e in range(degree):
                    cell, other = root[t * degree + e, s * degree + d], phi[t, e + 1]
                    for q in range(nodes):
                        for n in range(persons):
                            cell[n] += joint[q, n] * other[q, n]
                    for n in range(persons):
                        cell[n] *= scale[n]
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


@inner_kernel
def add_coefficients(
    fitted: np.ndarray,
    moment: np.ndarray,
    jacobian: np.ndarray,
    layout: Layout,
    group: int,
    wave: int,
    start: int,
    degree: int,
    out: np.ndarray,
) -> None:
    """Add to out[p, n] the coefficient of this degree in the wave's score for parameter p.

    `fitted` has that of each row's expected statistic, and `moment` that of z, which ends at degree 1.
    """
    persons, links, offset = moment.size, layout.links[group], layout.first_row[layout.first_slot[wave]]
    zero, one = fitted.dtype.type(0), fitted.dtype.type(1)
    for s in range(layout.first_slot[wave], layout.first_slot[wave + 1]):
        y = layout.scores[s, start : start + persons]
        for r in range(layout.first_row[s], layout.first_row[s + 1]):
            residual = fitted[r - offset]
            if r == layout.first_row[s]:
                for n in range(persons):
                    residual[n] = fitted.dtype.type(y[n]) * moment[n] - residual[n] if y[n] >= 0 else zero
            else:
                score = np.int8(-1 if degree else layout.u[r])
                for n in range(persons):
                    residual[n] = (one if y[n] == score else zero) - residual[n] if y[n] >= 0 else zero
            for i in range(4):
                if links[r, i] > ONE and jacobian[r, i] != 0:
                    factor, target = jacobian[r, i], out[links[r, i]]
                    for n in range(persons):
                        target[n] += factor * residual[n]


@inner_kernel
def combine(coefficients: np.ndarray, root: np.ndarray, degree: int, factor: np.ndarray) -> None:
    """Fill in the coefficients times the root."""
    terms, size, persons = coefficients.shape
    for p in range(size):
        for j in range(terms):
            column = factor[p, j * persons : (j + 1) * persons]
            for n in range(persons):
                column[n] = root[j, j, n] * coefficients[j, p, n]
            for i in range(max(j + 1, degree), terms):  # the first wave's polynomials are uncorrelated
                for n in range(persons):
                    column[n] += root[i, j, n] * coefficients[i, p, n]


@kernel
def score_expansion(
    curves: Curves,
    size: int,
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

    With degree 0, F holds their marginal scores instead. It has a row for each of the `size` parameters, and
    then one for each wave's tilt.
    """
    f, _ = wave_likelihoods(curves.value, curves.log_norm, layout, block_masks(layout, start, stop), start, z)
    posterior = cavities(f, initial, weights, np.int64(0))[0]
    scale, _ = normalise(f, posterior, layout.weight[start:stop])
    phi = polynomials(posterior, z, degree)

    (waves, nodes, persons), real = f.shape, curves.expected.dtype
    coefficients = np.zeros((max(waves * degree, 1), size + len(layout.tilt), persons), real)
    weighted = np.empty((nodes, persons), real)
    for t in range(waves):
        first, last = layout.first_row[layout.first_slot[t]], layout.first_row[layout.first_slot[t + 1]]
        for d in range(min(degree, 1), degree + 1):
            out, moment = coefficients[t * degree + d - 1 if degree else 0], np.zeros(persons, real)
            for q in range(nodes):
                for n in range(persons):
                    weight = posterior[t, q, n] * phi[t, d, q, n]
                    weighted[q, n] = weight if abs(weight) > NEGLIGIBLE else 0.0
                if d <= 1:
                    for n in range(persons):
                        moment[n] += z[q] * weighted[q, n]
            if layout.tilt.size:
                for n in range(persons):
                    out[size + t, n] = moment[n]
            fitted = np.dot(curves.expected[first:last], weighted)
            add_coefficients(fitted, moment, curves.jacobian, layout, group, t, start, d, out)
    if degree == 0:
        return coefficients[0]

    factor = np.empty((coefficients.shape[1], waves * degree * persons), real)
    combine(coefficients, covariance_root(f, phi, scale, initial, weights).astype(real), degree, factor)
    return factor
