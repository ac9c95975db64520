"""True values, on the scale of the fitted model."""

import math
import re
from collections.abc import Iterable
from itertools import combinations

import numpy as np

from itemsplit.model.families import family_named
from itemsplit.model.names import correlation_name
from itemsplit.model.treatments import shift_sign
from itemsplit.study.design.setups import LongitudinalSetup, Setup, fitted_model
from itemsplit.study.generators import first_wave

ITEM_PARAMETER = re.compile(r"item(\d+)(?:_t(\d+))?(?:_prev(\d+))?_(?:slope|threshold(\d+))")


def true_value(setup: Setup | None, model: str, estimand: str) -> float:
    """NaN where there is none, and where each replication has its own."""
    if not isinstance(setup, LongitudinalSetup):
        return math.nan
    model = fitted_model(model, setup)
    return (population(setup, model) | of_items(setup, model, [estimand])).get(estimand, math.nan)


def unit_of(setup: LongitudinalSetup, model: str) -> float:
    """The fit's units in one of the setup's. Its origin is the first arm's first mean.

    A model with slopes measures in that arm's first SD. One without measures in logits, which takes a slope
    that all items share.
    """
    if family_named(model).has_slopes:
        return 1 / setup.sd(0, 0)
    slopes = set(setup.by_item("slopes").tolist())
    differ = setup.slope_sd or setup.slope_range or any(own.ratio != 1 for _, own in setup.departures)
    return math.nan if differ or len(slopes) > 1 else slopes.pop()


def of_persons(setup: LongitudinalSetup, model: str, theta: np.ndarray) -> np.ndarray:
    return unit_of(setup, model) * (theta.astype(float) - setup.mean(0))


def population(setup: LongitudinalSetup, model: str) -> dict[str, float]:
    unit, later = unit_of(setup, model), range(1, setup.waves)
    values = _spread(setup, 0, unit) | {f"mu{t + 1}": unit * _change(setup, t, 0) for t in later}
    for j, by_wave in enumerate(setup.coefficients.tolist(), start=1):
        values[f"x{j}_level"] = unit * by_wave[0]
        values |= {f"x{j}_change{t + 1}": unit * (by_wave[t] - by_wave[0]) for t in later}
    for arm in range(1, len(setup.arms)):
        own = _spread(setup, arm, unit)
        own |= {f"mu{t + 1}": unit * (setup.mean(t, arm) - setup.mean(0)) for t in range(setup.waves)}
        own |= {f"change{t + 1}": unit * _change(setup, t, arm) for t in later}
        differences = _differences(setup, arm, unit)
        named = own | differences if len(setup.arms) > 2 else own
        values |= {f"{setup.arms[arm]}_{name}": value for name, value in named.items()}
        values |= differences if len(setup.arms) == 2 else {}
    return values


def _change(setup: LongitudinalSetup, t: int, arm: int) -> float:
    return setup.mean(t, arm) - setup.mean(0, arm)


def _differences(setup: LongitudinalSetup, arm: int, unit: float) -> dict[str, float]:
    """Arms that were all screened are compared among their entrants, as the fit compares them."""
    leads = [np.array([setup.lead(t, own) if own else 0.0 for t in range(setup.waves)]) for own in (0, arm)]
    if (entry := setup.admission) and not entry.groups:
        leads = [
            lead + first_wave.entrants_lead(setup, own) for lead, own in zip(leads, (0, arm), strict=True)
        ]
    ahead = (leads[1] - leads[0]).round(14).tolist()
    values = {f"difference{t + 1}": unit * (ahead[t] - ahead[0]) for t in range(1, setup.waves)}
    # The adjustment takes a first difference for chance, so it estimates nothing where that is real.
    is_randomised = not any(setup.lead(0, own) for own in range(1, len(setup.arms))) and not ahead[0]
    return values | {
        f"adjusted_{name}": value if is_randomised else math.nan for name, value in values.items()
    }


def _spread(setup: LongitudinalSetup, arm: int, unit: float) -> dict[str, float]:
    sds = [math.sqrt(setup.covariance(t, t, arm)) for t in range(setup.waves)]
    values = {f"sigma{t + 1}": unit * sd for t, sd in enumerate(sds)}
    for s, t in combinations(range(setup.waves), 2):
        # Rounded, so that a truth which is simply the setup's rho is that to the last digit.
        values[correlation_name(s, t)] = round(setup.covariance(s, t, arm) / sds[s] / sds[t], 14)
    return values


def of_items(setup: LongitudinalSetup, model: str, estimands: Iterable[str]) -> dict[str, float]:
    """For those of the estimands that are parameters of the setup's items."""
    matches = list(filter(None, map(ITEM_PARAMETER.fullmatch, estimands)))
    if setup.draws_items or not matches:
        return {}
    if setup.categories > 2 and family_named(model).cumulative != setup.is_graded:
        return {}  # the two families' parameters mean different things
    unit, counts, values = unit_of(setup, model), setup.item_categories, {}
    for match in matches:
        number, wave, previous, score = (None if part is None else int(part) for part in match.groups())
        if number and number <= setup.items and (score or 0) < counts[number - 1]:
            slope, threshold = _version(setup, number - 1, (wave or 1) - 1, previous, score or 1)
            values[match[0]] = unit * (threshold - setup.mean(0)) if score else slope / unit
    return values


def _version(
    setup: LongitudinalSetup, item: int, wave: int, previous: int | None, score: int
) -> tuple[float, float]:
    """Its slope and one threshold. An item that the fit holds equal over waves is judged by wave 1."""
    threshold, ratio = float(first_wave.locations(setup)[item] + setup.steps[score - 1, item]), 1.0
    for own in (own for i, own in setup.departures if (i, own.wave) == (item, wave)):
        if own.previous in (None, previous):
            threshold, ratio = threshold + own.rises[score - 1], own.ratio
        elif previous is None:
            return math.nan, math.nan
    if wave and item in setup.drifting_items:
        threshold += setup.drift / ratio
    if wave and (shift := setup.by_item("shift")[item]):
        threshold -= math.nan if previous is None else shift * shift_sign(score, previous) / ratio
    if wave > 1 and setup.by_item("shift_lag2")[item]:  # no version follows two answers
        threshold = math.nan
    return float(ratio * setup.by_item("slopes")[item]), float(threshold)
