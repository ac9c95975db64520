"""Derivatives of a person's likelihood at one theta, with stable effects integrated out as in `cells.py`."""

import numpy as np

from itemsplit.compiled import kernel
from itemsplit.marginal.kernels.cells import REACH, SCORES, TINY, Links, Values
from itemsplit.marginal.kernels.elementary import exp
from itemsplit.marginal.kernels.lanes import WIDTH, everywhere, in_lanes, summed


@kernel
def curvatures(
    links: Links, values: Values, codes: np.ndarray, theta: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At each person's theta: the gradient of log f, minus its Hessian, and each wave's test information.

    That information is for a known u, averaged over u. It comes with its first two derivatives.
    """
    (persons, waves), room = theta.shape, values.effect.shape[1]
    gradient, curvature = np.zeros((persons, waves)), np.zeros((persons, waves, waves))
    information = np.zeros((3, persons, waves))
    # The values of u come in lanes, which j counts.
    prior, pull = in_lanes(values.effect_weight), in_lanes(values.pull)
    p, by_effect = in_lanes(np.empty(pull.shape[1] * WIDTH)), in_lanes(np.empty((2 * waves + 1, room)))
    residual, variance, joint = by_effect[:waves], by_effect[waves:-1], by_effect[-1]
    for n in range(persons):
        for i in range(codes.shape[1]):
            top, effects = links.top[i], (values.n_effects[i] + WIDTH - 1) // WIDTH
            for j in range(effects):
                joint[j] = prior[i, j]
                for t in range(waves):
                    residual[t, j] = variance[t, j] = everywhere(0.0)
            for code in codes[n, i]:
                if code < 0:
                    continue
                s, given = code // SCORES, code % SCORES
                t, a = links.wave[s], values.slope[s]
                r = exp(min(max(a * theta[n, t], -REACH / top), REACH / top))
                for j in range(effects):
                    power, total = 1.0, everywhere(0.0)
                    mean = second = third = fourth = total
                    for y in range(top + 1):
                        p[y] = values.weight[s, y] * power * pull[i, y, j]
                        power, total, mean = power * r, total + p[y], mean + y * p[y]
                    share = 1 / total
                    mean *= share
                    for y in range(top + 1):
                        gap = y - mean
                        square = p[y] * share * gap * gap
                        second, third, fourth = (
                            second + square,
                            third + square * gap,
                            fourth + square * gap * gap,
                        )
                    joint[j] *= p[given] * share
                    residual[t, j] += a * (given - mean)
                    variance[t, j] += a * a * second
                    weight = a * a * prior[i, j]
                    information[0, n, t] += summed(weight * second)
                    information[1, n, t] += a * summed(weight * third)
                    information[2, n, t] += a * a * summed(weight * (fourth - 3 * second * second))
            f = TINY
            for j in range(effects):
                f += summed(joint[j])
            for t in range(waves):
                slope = 0.0
                for j in range(effects):
                    slope += summed(joint[j] * residual[t, j]) / f
                gradient[n, t] += slope
                for j in range(effects):
                    curvature[n, t, t] += summed(joint[j] * variance[t, j]) / f
                    for other in range(waves):
                        curvature[n, t, other] -= (
                            summed(joint[j] * (residual[t, j] - slope) * residual[other, j]) / f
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
                r = exp(min(max(a * theta[n, t], -REACH), REACH))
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
