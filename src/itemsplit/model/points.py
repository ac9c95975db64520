"""A difference in the trait, as points on the questionnaire's sum score."""

import numpy as np

from itemsplit.model.calibration import Calibration

NORMAL = np.linspace(-5, 5, 41)  # for the trait and for a stable effect alike
WEIGHTS = np.exp(-(NORMAL**2) / 2) / np.exp(-(NORMAL**2) / 2).sum()


def expected_sum(calibration: Calibration, mean: float) -> float:
    """Of a population with this mean and the first wave's SD, which answers each item for the first time.

    So a difference of two of them holds neither memory nor drift. Each step between answers is a point.
    """
    model, x, total = calibration.model, calibration.x, 0.0
    theta, effect = mean + x[model.trait.sds[0]] * NORMAL, NORMAL[:, None]
    for slot in {slot.item: slot for slot in reversed(calibration.structure.fitted)}.values():
        probabilities = model.family.probabilities(slot.step_logits(x, theta, effect))
        total += WEIGHTS @ np.tensordot(slot.scores, probabilities, 1) @ WEIGHTS
    return float(total)
