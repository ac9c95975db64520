"""Maximum likelihood locations of persons, at all waves at once.

A stable effect makes an item err the same way at every wave, so the errors of a person's locations correlate.
"""

import numpy as np

from itemsplit.marginal.engines.items import Items
from itemsplit.marginal.kernels.cells import Values, curvatures

CONVERGED = 1e-7  # the length of a step
MAX_ITERATIONS = 100
RIDGE = 1e-10  # keeps the curvature of a wave without answers invertible


def modes(
    items: Items, values: Values, answers: np.ndarray, slots: np.ndarray, start: np.ndarray, warm: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Theta by person and wave, and its covariance. `slots` is each answer's, or -1.

    With `warm`, each wave's likelihood is weighted by the root of its information, after Warm (1989).
    """
    theta, identity = start.copy(), np.eye(start.shape[1])
    lowest, highest = (np.zeros(start.shape, bool),) * 2 if warm else _extremes(items, values, answers, slots)
    # An extreme score has its maximum at infinity, where it is certain and says nothing of u.
    fixed = lowest | highest | (slots < 0).all(axis=1)
    theta[lowest], theta[highest] = -np.inf, np.inf

    covariance = np.empty((len(theta), *identity.shape))
    active, reach, last = np.arange(len(theta)), np.ones(len(theta)), np.zeros(theta.shape)
    for _ in range(MAX_ITERATIONS):
        gradient, curvature, (information, first, second) = curvatures(
            items.links, values, answers[active], theta[active]
        )
        moving = ~fixed[active]
        curvature = curvature * moving[:, :, None] * moving[:, None] + (RIDGE + ~moving[:, None]) * identity
        covariance[active] = np.linalg.inv(curvature)
        if warm:
            information = np.maximum(information, 1e-300)
            gradient += first / information / 2
            bend = ((first / information) ** 2 - second / information) / 2
            curvature += (
                np.maximum(bend, -np.einsum("ntt->nt", curvature) / 4)[:, None] * moving[:, None] * identity
            )
        step = np.linalg.solve(curvature, (gradient * moving)[:, :, None])[:, :, 0]
        step[(step * gradient).sum(axis=1) < 0] *= -1

        # A step that turns back has overshot, and later ones stay within half of it.
        length, before = np.abs(step).max(axis=1), np.abs(last[active]).max(axis=1)
        turned = ((step * last[active]).sum(axis=1) < 0) & (length > before / 2)
        reach[active] = np.where(turned, before / 2, reach[active])
        last[active] = step * np.minimum(1, reach[active] / np.maximum(length, CONVERGED))[:, None]
        theta[active] += last[active]
        if not (active := active[np.minimum(length, reach[active]) > CONVERGED]).size:
            break
    return theta, covariance


def _extremes(
    items: Items, values: Values, answers: np.ndarray, slots: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """By person and wave: whether the lowest theta makes every answer certain; and the highest."""
    least, most = items.occurs.argmax(axis=1), len(items.scores) - 1 - items.occurs[:, ::-1].argmax(axis=1)
    rises, unused = values.slope > 0, slots < 0
    lowest, highest = (
        ((answers == end[slots]) | unused).all(axis=1) & ~unused.all(axis=1)
        for end in (np.where(rises, least, most), np.where(rises, most, least))
    )
    return lowest, highest
