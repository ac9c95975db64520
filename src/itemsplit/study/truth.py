"""True values, on the scale of the fitted model."""

import math
import re

from itemsplit.model.names import correlation_name
from itemsplit.study.setups import LongitudinalSetup, Setup

ITEM_PARAMETER = re.compile(r"item(\d+)(?:_t(\d+))?(?:_prev(\d+))?_(?:slope|threshold(\d+))")


def true_value(setup: Setup | None, model: str, estimand: str) -> float:
    """NaN where there is none."""
    if not isinstance(setup, LongitudinalSetup):
        return math.nan
    # A model without slopes measures in logits, which takes a slope that all items share.
    slopes = setup.slope_of_items
    unit = 1.0 if model in ("2pl", "gpcm") else slopes[0] if len(set(slopes)) == 1 else math.nan

    if match := ITEM_PARAMETER.fullmatch(estimand):
        number, wave, previous, score = (None if part is None else int(part) for part in match.groups())
        if not number or number > setup.items or (score or 0) >= setup.categories:
            return math.nan
        if not score:
            return slopes[number - 1] / unit
        return unit * _threshold(setup, number - 1, wave or 1, previous, score)

    population = {"sigma1": unit}
    for wave in range(2, setup.waves + 1):
        population |= {f"mu{wave}": unit * setup.mu * (wave - 1), f"sigma{wave}": unit * setup.sigma}
        population |= {
            correlation_name(earlier - 1, wave - 1): setup.rho ** (wave - earlier)
            for earlier in range(1, wave)
        }
    return population.get(estimand, math.nan)


def _threshold(setup: LongitudinalSetup, item: int, wave: int, previous: int | None, score: int) -> float:
    """Of one version of an item. An item that the fit holds equal over waves is judged by wave 1."""
    threshold = setup.locations[item] + setup.steps[score - 1]
    if wave > 1 and item in setup.drifting_items:
        threshold += setup.drift
    if wave > 1 and setup.shift and item in setup.dependent_items:
        if previous is None:
            return math.nan
        threshold += -setup.shift if previous >= score else setup.shift
    return threshold
