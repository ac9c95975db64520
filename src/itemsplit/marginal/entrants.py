"""The means of the persons who passed an entry cut-off, which are not those of their population."""

import numpy as np

from itemsplit.marginal.design import Design
from itemsplit.marginal.screening import Screening

STEP = 1e-7  # of a finite difference


def head_starts(
    design: Design, screening: Screening, x: np.ndarray, group: int
) -> tuple[np.ndarray, np.ndarray]:
    """By wave: how far they lie above their group's mean, and the gradient of that.

    Later waves keep the share of the first wave's head start that the regression on that wave gives them.
    """
    first, gradient = screening.head_start(design.expanded(x), group)
    gradient = design.causes.pulled_back(x, gradient) if design.causes else gradient

    def shares(at: np.ndarray) -> np.ndarray:
        covariance = design.trait.covariance(at, group)
        return covariance[0] / covariance[0, 0]

    kept = shares(x)
    gradients = np.outer(kept, gradient)
    for p in design.trait.of_covariance(group):
        gradients[:, p] += first * (shares(x + STEP * (np.arange(x.size) == p)) - kept) / STEP
    return first * kept, gradients
