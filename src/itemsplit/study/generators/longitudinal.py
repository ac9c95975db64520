"""The generator of Olsbjerg and Christensen (2015), and its extensions."""

from typing import Any

import numpy as np

from itemsplit.data.responses import MISSING, Responses
from itemsplit.errors import InputError
from itemsplit.model.families import GPCM
from itemsplit.model.treatments import shift_sign
from itemsplit.study.design.setups import Checked, LongitudinalSetup
from itemsplit.study.generators.datasets import DataSet, known_items, scored, stream

CHUNK = 1_000_000  # thresholds met at a time. It bounds the memory, and is part of what fixes the data.


def simulate(
    *,
    seed: int | None = None,
    replication: int | None = None,
    rng: np.random.Generator | None = None,
    **setup: Any,
) -> Responses:
    """One data set: the very one that a study with this seed (2015) gives that replication (1) of this setup.

    The keywords are a config's setup keys, such as `persons=500, n_dependent=6, mu=0.5`.
    A generator of your own passes on its `rng` instead of a seed, and the study gets the truth too.
    """
    checked = LongitudinalSetup.checked(setup)
    given = {
        name: value for name, value in (("seed", seed), ("replication", replication)) if value is not None
    }
    if rng is None:
        address = _Address.checked(given)
        rng = stream(address.seed, checked.canonical(), address.replication)
    elif given or not isinstance(rng, np.random.Generator):
        raise InputError("rng: takes a NumPy Generator, and then there is no `seed` or `replication`.")
    return scored(_answers(checked, rng), checked.item_names, [checked.categories] * checked.items, checked)


class _Address(Checked):
    seed: int = 2015
    replication: int = 1


def longitudinal(setup: LongitudinalSetup, rng: np.random.Generator) -> DataSet:
    answers = scored(_answers(setup, rng), setup.item_names, [setup.categories] * setup.items)
    return DataSet(answers, **known_items(setup))


def _answers(setup: LongitudinalSetup, rng: np.random.Generator) -> np.ndarray:
    answers = np.empty((setup.persons, setup.waves, setup.items), np.int8)
    dependent, drifting = setup.dependent_items, setup.drifting_items
    size = CHUNK // (setup.items * (setup.categories - 1))
    for first in range(0, setup.persons, size):
        _answer(answers[first : first + size], setup, dependent, drifting, rng)
    if setup.dropout:
        _drop_out(answers, setup, rng)
    return answers


def _answer(
    answers: np.ndarray,
    setup: LongitudinalSetup,
    dependent: list[int],
    drifting: list[int],
    rng: np.random.Generator,
) -> None:
    persons = len(answers)
    slopes, locations = np.array(setup.slope_of_items), np.array(setup.locations)
    # The rival of response dependence: what a person has, at every wave, with one particular item.
    affinity = (
        rng.normal(0, setup.trait_dependence, (persons, len(dependent))) if setup.trait_dependence else 0
    )

    # Neither is drawn where it has no effect, so those setups keep their data sets.
    level = np.sqrt(setup.level) * rng.standard_normal(persons) if setup.level else 0
    growth = rng.normal(0, setup.growth, persons) if setup.growth else 0

    z = rng.standard_normal(persons)
    for wave in range(setup.waves):
        if wave:  # a Markov trait: waves s and t correlate rho^|s - t|
            z = setup.rho * z + np.sqrt(1 - setup.rho**2) * rng.standard_normal(persons)
        theta = wave * (setup.mu + growth) + (setup.sigma if wave else 1) * (
            level + np.sqrt(1 - setup.level) * z
        )
        logits = []
        for score, step in enumerate(setup.steps, start=1):
            distance = theta[:, None] - (locations + step)
            distance[:, dependent] += affinity
            if wave:
                distance[:, drifting] -= setup.drift
                distance[:, dependent] += setup.shift * shift_sign(score, answers[:, wave - 1, dependent])
            logits.append(slopes * distance)
        answers[:, wave] = GPCM.draw(logits, rng)

    if setup.missing:  # a lost answer was given all the same, so the next one still depends on it
        answers[rng.random(answers.shape, np.float32) < setup.missing] = MISSING


def _drop_out(answers: np.ndarray, setup: LongitudinalSetup, rng: np.random.Generator) -> None:
    """Missing at random: the odds of leaving for good follow the previous wave's observed sum score."""
    present = np.ones(setup.persons, bool)
    for wave in range(1, setup.waves):
        if not present.any():
            break
        score = np.maximum(answers[present, wave - 1], 0).sum(axis=1)
        standardised = (score - score.mean()) / (score.std() or 1)
        log_odds = np.log(setup.dropout / (1 - setup.dropout)) + setup.dropout_slope * standardised
        present[present] = rng.logistic(size=len(score)) > log_odds
        answers[~present, wave:] = MISSING
