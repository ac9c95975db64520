"""What the estimated change of a person who did not change would be, beyond the noise of their answers.

The arrays are by wave and row of the data, and a change is from the first wave.
"""

import numpy as np

from itemsplit.marginal.engines.engine import Locations
from itemsplit.marginal.sample import Sample
from itemsplit.model.calibration import Calibration


def regression_to_the_mean(calibration: Calibration, groups: np.ndarray, found: Locations) -> np.ndarray:
    """A cut-off admits persons for their first error too. The part that later waves lack then falls away.

    This is its mean given the first score, by Kelley's formula, so it holds wherever the cut-off is.
    """
    trait, entry, theta, se = calibration.model.trait, calibration.model.entry, found.theta, found.se
    assert entry
    means = calibration.x[trait.means][groups, 0]
    sds = np.array([calibration.total_sd(g, 0) for g in range(len(trait.means))])[groups]
    screened = np.isin(trait.groups, entry.groups)[groups] if entry.groups else True
    passing = se[0] ** 2 - found.correlation * se * se[0]
    return np.where(screened, passing * (means - theta[0]) / (sds**2 + se[0] ** 2), 0.0)


def borrowed_error(
    calibration: Calibration, sample: Sample, groups: np.ndarray, theta: np.ndarray
) -> np.ndarray:
    """The SE of the change that the population's means and SDs give to one who keeps their place in it.

    Near rho = 1 a posterior change is that and no more, and its own SD vanishes.
    """
    trait, x, variance = calibration.model.trait, calibration.x, np.zeros(theta.shape)
    if calibration.covariance is None:
        return variance
    for g, (means, sds) in enumerate(zip(trait.means, trait.sds, strict=True)):
        regressors, positions = sample.regressors(trait)[groups == g], np.array([means, *trait.coefficients])
        z = (theta[:, groups == g] - (regressors @ x[positions]).T) / x[sds, None]
        for t in range(1, trait.waves):
            used = [*positions[:, t], sds[t], *positions[:, 0], sds[0]]
            gradient = np.c_[regressors, z[t], -regressors, -z[0]]
            spread = gradient @ calibration.covariance[np.ix_(used, used)]
            variance[t, groups == g] = (spread * gradient).sum(axis=1)
    return np.sqrt(np.maximum(variance, 0))
