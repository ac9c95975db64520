"""Drift is known only against other items. Here it is measured against those that agree."""

import numpy as np

from itemsplit.model.estimates import Z95

FLATTEST = 0.2  # slope by which an item's part in a change of the trait is reckoned


def against_the_anchor(drifts: np.ndarray, covariance: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """The matrix that takes out of the drifts the change that the items near the median one imply."""
    slopes = np.copysign(np.maximum(np.abs(slopes), FLATTEST), slopes)
    implied, variances = drifts / slopes, np.maximum(np.nan_to_num(covariance.diagonal()), 1e-12) / slopes**2
    distances = np.abs(implied - np.median(implied))
    anchor = (distances <= Z95 * np.sqrt(variances)) | (distances <= np.median(distances))
    weights = anchor / variances / (anchor / variances).sum()
    return np.eye(len(drifts)) - np.outer(slopes, weights / slopes)
