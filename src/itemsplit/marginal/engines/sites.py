"""Sites exp(h' theta - theta' A theta / 2) that approximate a person's likelihood f. Each is A and h."""

import numpy as np

from itemsplit.marginal.kernels.cells import Links, Values
from itemsplit.marginal.kernels.curvatures import curvatures

NEAR_THE_MODE = 0.03  # in SDs of the trait
# A step of Newton's method is at most one SD at first. The limit then shrinks, so that none can circle.
SHRINKING, MOST_STEPS = 0.88, 30

Site = tuple[np.ndarray, np.ndarray]


def site_at_mode(
    links: Links, values: Values, codes: np.ndarray, mean: np.ndarray, covariance: np.ndarray
) -> Site:
    """Laplace's: it touches log f where the posterior is highest. Concavity makes that place unique."""
    (persons, waves), sds = mean.shape, np.sqrt(covariance.diagonal())
    theta, active = mean.copy(), np.arange(persons)
    precision, pull = np.empty((persons, waves, waves)), np.empty((persons, waves))
    for number in range(MOST_STEPS):
        gradient, curvature, _ = curvatures(links, values, codes[active], theta[active])
        precision[active], pull[active] = curvature, gradient + times(curvature, theta[active])
        # The mode under this site, without inverting a covariance that may be singular.
        towards = np.linalg.solve(
            np.eye(waves) + curvature @ covariance,
            (pull[active] - times(curvature, mean[active]))[:, :, None],
        )
        step = mean[active] + towards[:, :, 0] @ covariance - theta[active]
        length = np.abs(step / sds).max(axis=1)
        theta[active] += step / np.maximum(length / SHRINKING**number, 1)[:, None]
        if not (active := active[length > NEAR_THE_MODE]).size:
            break
    return _concave(precision), pull


def _concave(precision: np.ndarray) -> np.ndarray:
    """Only the error of a rule can make an eigenvalue negative."""
    values, vectors = np.linalg.eigh(precision)
    return vectors * np.maximum(values, 0)[:, None] @ transposed(vectors)


# For a matrix or a vector by person.


def transposed(matrices: np.ndarray) -> np.ndarray:
    return matrices.transpose(0, 2, 1)


def times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[:, :, None])[:, :, 0]


def outer(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return left[:, :, None] * right[:, None]
