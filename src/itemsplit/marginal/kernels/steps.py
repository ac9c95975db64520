"""The arithmetic of one step of the search. In NumPy its many small calls cost as much as the likelihood."""

import numpy as np

from itemsplit.compiled import kernel

# The longest step: in an angle, in radians; and in any other parameter, as a share of 1 + its size.
ANGLE_REACH, REACH = 0.35, 0.7


@kernel
def newton_step(
    inverse: np.ndarray,
    gradient: np.ndarray,
    x: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    angles: tuple[int, int],
) -> tuple[np.ndarray, float, int]:
    """The step, cut to a safe length; the decrement of the whole step; and a parameter that blocks it, or -1.

    A step goes as far as the first bound, and not so far that the quadratic means nothing.
    """
    step, decrement, excess = np.dot(inverse, gradient), 0.0, 1.0
    for p in range(x.size):
        decrement += step[p] * gradient[p]
        room = upper[p] - x[p] if step[p] > 0 else x[p] - lower[p]
        if step[p] != 0 and room == 0:
            return step, 0.0, p
        reach = ANGLE_REACH if angles[0] <= p < angles[1] else REACH * (1 + abs(x[p]))
        excess = max(excess, abs(step[p]) / min(reach, room + 1e-9))
    for p in range(x.size):
        step[p] /= excess
    return step, decrement, -1


@kernel
def hold(inverse: np.ndarray, p: int) -> None:
    """Turn an inverse information into that of the other parameters, with p held where it is."""
    column = inverse[p].copy()
    for i in range(column.size):
        for j in range(column.size):
            inverse[i, j] -= column[i] * column[j] / column[p]
    for i in range(column.size):
        inverse[i, p] = inverse[p, i] = 0.0


@kernel
def bfgs_update(inverse: np.ndarray, step: np.ndarray, change: np.ndarray) -> None:
    """Make the inverse map the fall in the gradient to the step, if the likelihood was concave along it."""
    image, curvature, spread = np.dot(inverse, change), 0.0, 0.0
    for p in range(step.size):
        curvature += step[p] * change[p]
        spread += image[p] * change[p]
    if curvature > 0:
        for i in range(step.size):
            along, across = ((1 + spread / curvature) * step[i] - image[i]) / curvature, step[i] / curvature
            for j in range(step.size):
                inverse[i, j] += along * step[j] - across * image[j]
