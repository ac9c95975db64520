"""True values, on the scale of the fitted model."""

import math
import re
from collections.abc import Iterable
from itertools import combinations

from itemsplit.model.families import family_named
from itemsplit.model.names import correlation_name
from itemsplit.model.treatments import shift_sign
from itemsplit.study.design.setups import ARMS, LongitudinalSetup, Setup, fitted_model
from itemsplit.study.generators import floor

ITEM_PARAMETER = re.compile(r"item(\d+)(?:_t(\d+))?(?:_prev(\d+))?_(?:slope|threshold(\d+))")


def true_value(setup: Setup | None, model: str, estimand: str) -> float:
    """NaN where there is none."""
    if not isinstance(setup, LongitudinalSetup):
        return math.nan
    model = fitted_model(model, setup)
    return (population(setup, model) | of_items(setup, model, [estimand])).get(estimand, math.nan)


def population(setup: LongitudinalSetup, model: str) -> dict[str, float]:
    unit = _unit(setup, model)
    values = _spread(setup, 0, unit) | {f"mu{t + 1}": unit * setup.mu * t for t in range(1, setup.waves)}
    for t in range(1, setup.waves):
        for j in range(1, setup.n_covariates + 1):
            values[f"x{j}_level"] = unit * setup.covariate_level
            values[f"x{j}_change{t + 1}"] = unit * setup.covariate_change * t
    if setup.effect is None:
        return values
    own = _spread(setup, 1, unit) | {"mu1": 0.0}
    for t in range(1, setup.waves):
        own[f"mu{t + 1}"] = own[f"change{t + 1}"] = unit * (setup.mu + setup.effect) * t
        values[f"difference{t + 1}"] = values[f"adjusted_difference{t + 1}"] = unit * setup.effect * t
    return values | {f"{ARMS[1]}_{name}": value for name, value in own.items()}


def _spread(setup: LongitudinalSetup, arm: int, unit: float) -> dict[str, float]:
    sds = [math.sqrt(setup.covariance(t, t, arm)) for t in range(setup.waves)]
    values = {f"sigma{t + 1}": unit * sd for t, sd in enumerate(sds)}
    for s, t in combinations(range(setup.waves), 2):
        # Rounded, so that a truth which is simply the setup's rho is that to the last digit.
        values[correlation_name(s, t)] = round(setup.covariance(s, t, arm) / sds[s] / sds[t], 14)
    return values


def of_items(setup: LongitudinalSetup, model: str, estimands: Iterable[str]) -> dict[str, float]:
    """For those of the estimands that are parameters of the setup's items."""
    unit, values = _unit(setup, model), {}
    for match in filter(None, map(ITEM_PARAMETER.fullmatch, estimands)):
        number, wave, previous, score = (None if part is None else int(part) for part in match.groups())
        if not number or number > setup.items or (score or 0) >= setup.categories:
            continue
        if setup.categories > 2 and family_named(model).cumulative != setup.is_graded:
            continue  # the two families' parameters mean different things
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
    threshold = float(floor.locations(setup)[item]) + setup.steps[score - 1]
    if wave > 1 and item in setup.drifting_items:
        threshold += setup.drift
    if wave > 1 and setup.shift and item in setup.dependent_items:
        if previous is None:
            return math.nan
        threshold -= setup.shift * shift_sign(score, previous)
    return threshold
