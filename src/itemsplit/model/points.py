"""A difference in the trait, as points on the questionnaire's sum score."""

import numpy as np

from itemsplit.model.calibration import Calibration
from itemsplit.model.sums import curves

NORMAL = np.linspace(-5, 5, 41)
WEIGHTS = np.exp(-(NORMAL**2) / 2) / np.exp(-(NORMAL**2) / 2).sum()


def expected_sum(calibration: Calibration, mean: float) -> float:
    """Of a population with this mean and the first wave's SD, which answers each item for the first time.

    So a difference of two of them holds neither memory nor drift. Each step between answers is a point.
    """
    model, x, total = calibration.model, calibration.x, 0.0
    theta = mean + calibration.total_sd(0, 0) * NORMAL
    for slot in {slot.item: slot for slot in reversed(calibration.structure.fitted)}.values():
        probabilities = curves(model.family, slot, x, theta)
        total += np.arange(len(probabilities)) @ probabilities @ WEIGHTS
    return float(total)
