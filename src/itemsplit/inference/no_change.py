"""What the estimated change of a person who did not change would be, beyond the noise of their answers.

The arrays are by wave and row of the data, and a change is from the first wave.
"""

import numpy as np

from itemsplit.marginal.engines.engine import Locations
from itemsplit.model.calibration import Calibration

# The variance of the trait that the first wave's leaves open, over a score's posterior variance. Below this,
# a person's answers make up about a tenth of their posterior change, or less.
LEAST_OWN = 0.5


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


def is_borrowed(calibration: Calibration, groups: np.ndarray, se: np.ndarray) -> np.ndarray:
    """Whether a posterior change is hardly more than the population's, as near rho = 1.

    Its SD then vanishes, and a test of it would call everybody changed or nobody.
    """
    trait = calibration.model.trait
    covariances = [trait.covariance(calibration.x, g) for g in range(len(trait.means))]
    unforeseen = np.array([each.diagonal() - each[0] ** 2 / each[0, 0] for each in covariances])
    return LEAST_OWN * se**2 > unforeseen[groups].T
