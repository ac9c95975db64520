"""The twin's person scores, each found by looking at every point of a fine grid."""

import numpy as np
import pandas as pd
from quoted.twin import THETA, Z, one_thread

FINE = np.linspace(-12, 12, 1201)
STEP = FINE[1] - FINE[0]


@one_thread
def person_scores(twin, method):
    """The columns of `itemsplit.person_scores`, with NaN where there is no value."""
    if method == "eap":
        (theta1, se1), (theta2, se2), change_se = _posterior(twin)
    else:
        (theta1, se1), (theta2, se2) = (_mode(twin, wave, method) for wave in (0, 1))
        change_se = np.hypot(se1, se2)
    scores = pd.DataFrame({"theta1": theta1, "se1": se1, "theta2": theta2, "se2": se2})
    scores = scores.assign(change2=theta2 - theta1, change2_se=change_se)
    scores["significant2"] = (abs(scores.change2) > Z * change_se).astype(float).where(scores.change2.notna())
    return scores


def _mode(twin, wave, method):
    """Warm's estimate maximises the likelihood times the root of the information."""
    versions = [version for version in twin.versions if version.wave == wave]
    tables = [twin.log_probabilities(version, FINE) for version in versions]
    height = np.hstack([version.counts for version in versions]) @ np.vstack(tables)
    asked = np.column_stack([version.counts.any(axis=1) for version in versions])
    if method == "wle":
        variances = [twin.scores**2 @ p - (twin.scores @ p) ** 2 for p in np.exp(tables)]
        slopes = np.array([twin.values[version.slope] for version in versions])
        height += np.log(asked * slopes**2 @ variances + 1e-300) / 2

    # A parabola through the highest point and its neighbours gives the peak, and the curvature there.
    top = height.argmax(axis=1)
    inside = asked.any(axis=1) & (top > 1) & (top < len(FINE) - 2)
    near = np.take_along_axis(height[inside], top[inside, None] + np.arange(-2, 3), axis=1)
    below, curvature, above = -np.diff(near, 2).T
    offset = (near[:, 3] - near[:, 1]) / (2 * curvature)
    found = np.full((2, len(height)), np.nan)
    found[:, inside] = (
        FINE[top[inside]] + STEP * offset,
        STEP / np.sqrt(curvature + offset * (above - below) / 2),
    )
    return found


def _posterior(twin):
    first, second = twin.likelihoods(twin.values)[1]
    priors = np.array([twin.prior(twin.values, g)[0] for g in np.unique(twin.group)])
    joint = first[:, :, None] * priors[twin.group] * second[:, None, :]
    joint /= joint.sum(axis=(1, 2), keepdims=True)

    def mean_and_sd(values):
        mean = (joint * values).sum(axis=(1, 2))
        return mean, np.sqrt((joint * values**2).sum(axis=(1, 2)) - mean**2)

    return mean_and_sd(THETA[:, None]), mean_and_sd(THETA[None, :]), mean_and_sd(THETA - THETA[:, None])[1]
