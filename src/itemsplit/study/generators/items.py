"""Draws a replication's item parameters, and the answers to its items."""

from typing import Any

import numpy as np

from itemsplit.data.responses import MISSING
from itemsplit.model.families import family_named
from itemsplit.model.treatments import shift_sign
from itemsplit.study.design.basics import MAX_LOGIT, location_of
from itemsplit.study.design.item_keys import DEPENDENCE, DRAWN
from itemsplit.study.design.setups import LongitudinalSetup
from itemsplit.study.generators import first_wave


def with_drawn_items(setup: LongitudinalSetup, rng: np.random.Generator) -> LongitudinalSetup:
    """The setup that states this replication's parameters, and so its truth."""
    if not setup.draws_items:
        return setup
    drawn: dict[str, Any] = {key: type(setup).model_fields[key].default for key in DRAWN}
    if setup.slope_range:
        drawn["slopes"] = rng.uniform(min(setup.slope_range), max(setup.slope_range), setup.items).tolist()
    elif setup.slope_sd:
        slopes = setup.by_item("slopes") * rng.lognormal(0, setup.slope_sd, setup.items)
        drawn["slopes"] = np.minimum(slopes, MAX_LOGIT).tolist()
    if setup.threshold_range or setup.threshold_sd:
        stated = setup.thresholds or [0.0] * setup.items
        if setup.threshold_range:
            low, high = setup.threshold_range
            moves = rng.uniform(low, high, setup.items) - list(map(location_of, stated))
        else:
            moves = rng.normal(0, setup.threshold_sd, setup.items)
        reaches = (max(MAX_LOGIT, np.abs(own).max()) for own in stated)
        drawn["thresholds"] = [
            np.clip(own + move, -reach, reach).tolist()
            for own, move, reach in zip(stated, moves, reaches, strict=True)
        ]
    return setup.model_copy(update=drawn)


class Items:
    """A setup's items, as arrays."""

    def __init__(self, setup: LongitudinalSetup) -> None:
        self.setup, self.family, self.dependent = setup, family_named(setup.item_model), setup.dependent_items
        self.slopes, self.guessing = setup.by_item("slopes"), setup.by_item("guessing")
        self.thresholds = first_wave.locations(setup) + setup.steps
        *self.shifts, self.stable = (setup.by_item(key)[self.dependent] for key in DEPENDENCE)

    def affinities(self, count: int, rng: np.random.Generator) -> np.ndarray | float:
        """The rival of response dependence: what a person has, at every wave, with one particular item."""
        return rng.normal(0, self.stable, (count, len(self.dependent))) if self.stable.any() else 0

    def answers(
        self, theta: np.ndarray, arm: np.ndarray, affinity: Any, earlier: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """At the wave that follows the `earlier` answers, which are by person, wave and item."""
        scores = range(1, len(self.thresholds) + 1)
        distances = (self._distance(score, theta, arm, affinity, earlier) for score in scores)
        answers = self.family.draw(first_wave.step_logits(self.slopes, self.thresholds, distances), rng)
        if self.guessing.any():
            answers |= rng.random(answers.shape) < self.guessing
        answers[:, self.setup.unasked(earlier.shape[1])] = MISSING
        return answers

    def _distance(
        self, score: int, theta: np.ndarray, arm: np.ndarray, affinity: Any, earlier: np.ndarray
    ) -> np.ndarray:
        """Of the trait above the threshold of the step to this score, by person and item."""
        setup, wave = self.setup, earlier.shape[1]
        distance = theta[:, None] - self.thresholds[score - 1]
        for item, own in setup.departures:
            if own.wave == wave and score <= len(own.rises):
                who = slice(None) if own.previous is None else earlier[:, -1, item] == own.previous
                distance[who, item] = own.ratio * (distance[who, item] - own.rises[score - 1])
        distance[:, self.dependent] += affinity
        if wave:
            distance[:, setup.drifting_items] -= setup.drift
        if setup.arms and (rises := setup.arm_drifts(wave)).any():
            distance -= rises[arm]
        for lag, shift in enumerate(self.shifts[:wave], start=1):
            if shift.any():
                remembered = earlier[:, -lag, self.dependent]
                distance[:, self.dependent] += shift * (shift_sign(score, remembered) * (remembered >= 0))
        return distance
