"""Maximum likelihood locations of persons, at all waves at once.

A stable effect makes an item err the same way at every wave, so the errors of a person's locations correlate.
"""

import numpy as np

from itemsplit.marginal.engines.items import Items
from itemsplit.marginal.kernels.cells import SCORES, Values
from itemsplit.marginal.kernels.curvatures import curvatures, graded_information

CONVERGED = 1e-7  # the length of a step
MAX_ITERATIONS = 100
STEP = 1e-5  # of a finite difference
RIDGE = 1e-10  # keeps the curvature of a wave without answers invertible


def modes(
    items: Items, values: Values, codes: np.ndarray, start: np.ndarray, warm: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Theta by person and wave, and its covariance.

    With `warm`, each wave's likelihood gets Warm's (1989) weight, whose logarithm has the slope J / 2 I.
    """
    theta, identity, seen = np.tile(start, (len(codes), 1)), np.eye(len(start)), is_seen(codes, len(start))
    lowest, highest = (seen & end & (not warm) for end in _extremes(items, values, codes, len(start)))
    # An extreme score has its maximum at infinity, where it is certain and says nothing of u.
    fixed = lowest | highest | ~seen
    theta[lowest], theta[highest] = -np.inf, np.inf

    covariance = np.empty((len(theta), *identity.shape))
    active, reach, last = np.arange(len(theta)), np.ones(len(theta)), np.zeros(theta.shape)
    for _ in range(MAX_ITERATIONS):
        gradient, curvature, information = curvatures(items.links, values, codes[active], theta[active])
        moving = ~fixed[active]
        curvature = curvature * moving[:, :, None] * moving[:, None] + (RIDGE + ~moving[:, None]) * identity
        covariance[active] = np.linalg.inv(curvature)
        if warm:
            pull, bend = _weight(items, values, codes[active], theta[active], information)
            gradient += pull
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


def _weight(
    items: Items, values: Values, codes: np.ndarray, theta: np.ndarray, information: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """J / 2 I, and minus its derivative. With adjacent categories, J is the derivative of I."""
    if not items.is_graded:
        first, second = information[1:] / np.maximum(information[0], 1e-300)
        return first / 2, (first**2 - second) / 2
    found = (graded_information(values, codes, at, items.steps) for at in (theta, theta + STEP))
    here, there = (own[1] / np.maximum(own[0], 1e-300) / 2 for own in found)
    return here, (here - there) / STEP


def is_seen(codes: np.ndarray, waves: int) -> np.ndarray:
    """By person and wave: whether there is an answer that the model uses."""
    return codes.reshape(*codes.shape[:2], waves, -1).max(axis=(1, 3)) >= 0


def _extremes(items: Items, values: Values, codes: np.ndarray, waves: int) -> list[np.ndarray]:
    """By person and wave: whether the lowest theta makes every answer certain; and the highest."""
    slots, scores = np.divmod(codes.reshape(*codes.shape[:2], waves, -1), SCORES)
    ends = items.highest * (values.slope <= 0), items.highest * (values.slope > 0)
    return [((scores == end[slots]) | (slots < 0)).all(axis=(1, 3)) for end in ends]
