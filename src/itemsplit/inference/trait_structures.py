"""Whether simpler structures fit a model's free correlations, without fitting them.

Near its maximum the likelihood is normal in the angles. The structure that is nearest by that measure is
about the best, and its distance about the likelihood ratio of `compare_traits`.
"""

import numpy as np
lazy from scipy.optimize import least_squares

from itemsplit.inference.comparison import LikelihoodRatio, chi_square
from itemsplit.model.calibration import Calibration
from itemsplit.model.correlations import STRUCTURES, Correlation
from itemsplit.model.parameters import Kind
from itemsplit.model.traits import simpler_than_free

ROOM = 1e-6  # a structure's matrix is shrunk by this, so that it has angles


def structure_tests(fit: Calibration) -> dict[str, LikelihoodRatio]:
    """None unless every correlation is free and estimated, with more clusters than correlations."""
    trait, names = fit.model.trait, simpler_than_free(fit.model.trait.waves)
    is_known = all(value.se for p, value in fit.reported.items() if p.kind is Kind.CORRELATION)
    if trait.structure != "free" or fit.covariance is None or not is_known or fit.df is not None:
        return {}
    return {name: _test(fit, fit.covariance, STRUCTURES[name](trait.waves)) for name in names}


def _test(fit: Calibration, covariance: np.ndarray, simpler: Correlation) -> LikelihoodRatio:
    trait, free = fit.model.trait, fit.model.trait.correlation
    estimates = fit.x[trait.all_angles].reshape(len(trait.covariances), -1)
    root = np.linalg.cholesky(np.linalg.inv(covariance[trait.all_angles, trait.all_angles])).T

    def residuals(angles: np.ndarray) -> np.ndarray:
        matrices = (simpler.matrix(own) for own in angles.reshape(len(estimates), -1))
        nested = [free.angles((1 - ROOM) * matrix + ROOM * np.eye(trait.waves)) for matrix in matrices]
        return root @ (np.copysign(nested, np.sin(estimates)) - estimates).ravel()

    start = np.concatenate([simpler.angles(free.matrix(own)) for own in estimates])
    return chi_square(least_squares(residuals, start, ftol=1e-4).cost, estimates.size - start.size)
