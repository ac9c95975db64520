"""Derivatives of a person's likelihood at one theta, with stable effects integrated out as in `cells.py`."""

import math

import numpy as np

from itemsplit.compiled import kernel
from itemsplit.marginal.kernels.cells import REACH, SCORES, TINY, Links, Values


@kernel
def curvatures(
    links: Links, values: Values, codes: np.ndarray, theta: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At each person's theta: the gradient of log f, minus its Hessian, and each wave's test information.

    That information is for a known u, averaged over u. It comes with its first two derivatives.
    """
    (persons, waves), items = theta.shape, codes.shape[1]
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
            for m in range(codes.shape[2]):
                if codes[n, i, m] < 0:
                    continue
                t, s, given = m * waves // codes.shape[2], codes[n, i, m] // SCORES, codes[n, i, m] % SCORES
                a = values.slope[s]
                r = math.exp(min(max(a * theta[n, t], -REACH / top), REACH / top))
                for j in range(effects):
                    power, total, mean, second, third, fourth = 1.0, 0.0, 0.0, 0.0, 0.0, 0.0
                    for y in range(top + 1):
                        p[y] = values.weight[s, y] * values.pull[i, y, j] * power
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
                    residual[t, j] += a * (given - mean)
                    variance[t, j] += a * a * second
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


@kernel
def graded_information(values: Values, codes: np.ndarray, theta: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """By person and wave: the information I of graded items, and Warm's J, the sum of P' P'' / P.

    `steps` has, for each slot, the first slot of its item version and the one after the last.
    """
    persons, waves = theta.shape
    found = np.zeros((2, persons, waves))
    for n in range(persons):
        for i in range(codes.shape[1]):
            for t in range(waves):
                code = max(codes[n, i, 2 * t], codes[n, i, 2 * t + 1])
                if code < 0:
                    continue
                first, end = steps[code // SCORES]
                a = values.slope[first]
                r = math.exp(min(max(a * theta[n, t], -REACH), REACH))
                for j in range(values.n_effects[i]):
                    weight, at_least = values.effect_weight[i, j] * a * a, 1.0
                    for s in range(first, end + 1):
                        above = 0.0
                        if s < end:
                            odds = values.weight[s, 1] * values.pull[i, 1, j] * r
                            above = odds / (odds + values.weight[s, 0])
                        rise, bend = 1 - at_least - above, at_least * (1 - at_least) + above * (1 - above)
                        found[0, n, t] += weight * (at_least - above) * rise * rise
                        found[1, n, t] += weight * a * (at_least - above) * rise * (rise * rise - bend)
                        at_least = above
    return found
