"""True values, on the scale of the fitted model."""

import math
import re
from collections.abc import Iterable

from itemsplit.model.families import family_named
from itemsplit.model.names import correlation_name
from itemsplit.model.treatments import shift_sign
from itemsplit.study.design.setups import LongitudinalSetup, Setup

ITEM_PARAMETER = re.compile(r"item(\d+)(?:_t(\d+))?(?:_prev(\d+))?_(?:slope|threshold(\d+))")


def true_value(setup: Setup | None, model: str, estimand: str) -> float:
    """NaN where there is none."""
    if not isinstance(setup, LongitudinalSetup):
        return math.nan
    return (population(setup, model) | of_items(setup, model, [estimand])).get(estimand, math.nan)


def population(setup: LongitudinalSetup, model: str) -> dict[str, float]:
    unit = _unit(setup, model)
    sds = [math.sqrt(setup.covariance(t, t)) for t in range(setup.waves)]
    values = {"sigma1": unit}
    for t in range(1, setup.waves):
        values |= {f"mu{t + 1}": unit * setup.mu * t, f"sigma{t + 1}": unit * sds[t]}
        # Rounded, so that a truth which is simply the setup's rho is that to the last digit.
        values |= {
            correlation_name(s, t): round(setup.covariance(s, t) / sds[s] / sds[t], 14) for s in range(t)
        }
    return values


def of_items(setup: LongitudinalSetup, model: str, estimands: Iterable[str]) -> dict[str, float]:
    """For those of the estimands that are parameters of the setup's items."""
    unit, values = _unit(setup, model), {}
    for match in filter(None, map(ITEM_PARAMETER.fullmatch, estimands)):
        number, wave, previous, score = (None if part is None else int(part) for part in match.groups())
        if not number or number > setup.items or (score or 0) >= setup.categories:
            continue
        if score:
            values[match[0]] = unit * _threshold(setup, number - 1, wave or 1, previous, score)
        else:
            values[match[0]] = setup.slope_of_items[number - 1] / unit
    return values


def _unit(setup: LongitudinalSetup, model: str) -> float:
    """A model without slopes measures in logits, which takes a slope that all items share."""
    slopes = setup.slope_of_items
    return 1.0 if family_named(model).has_slopes else slopes[0] if len(set(slopes)) == 1 else math.nan


def _threshold(setup: LongitudinalSetup, item: int, wave: int, previous: int | None, score: int) -> float:
    """Of one version of an item. An item that the fit holds equal over waves is judged by wave 1."""
    threshold = setup.locations[item] + setup.steps[score - 1]
    if wave > 1 and item in setup.drifting_items:
        threshold += setup.drift
    if wave > 1 and setup.shift and item in setup.dependent_items:
        if previous is None:
            return math.nan
        threshold -= setup.shift * shift_sign(score, previous)
    return threshold
