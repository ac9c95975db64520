"""The generator of Olsbjerg and Christensen (2015), and its extensions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from itemsplit.data.responses import MISSING, Responses
from itemsplit.errors import InputError
from itemsplit.model.families import family_named
from itemsplit.model.treatments import shift_sign
from itemsplit.study.design.checked import Checked
from itemsplit.study.design.setups import ARMS, LongitudinalSetup
from itemsplit.study.generators import floor
from itemsplit.study.generators.datasets import DataSet, known_items, scored, stream

CHUNK = 1_000_000  # thresholds met at a time. It bounds the memory, and is part of what fixes the data.
MOST_SCREENED = 5000  # candidates for one place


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
    return _responses(checked, rng, known=checked)


class _Address(Checked):
    seed: int = 2015
    replication: int = 1


def longitudinal(setup: LongitudinalSetup, rng: np.random.Generator) -> DataSet:
    return DataSet(_responses(setup, rng), **known_items(setup))


class _Persons(NamedTuple):
    answers: np.ndarray
    theta: np.ndarray  # by person and wave
    covariates: np.ndarray


# Nothing is drawn for a key that is not in use, so a new key leaves the other setups their data sets.


def _responses(
    setup: LongitudinalSetup, rng: np.random.Generator, known: LongitudinalSetup | None = None
) -> Responses:
    # Arms and clusters take the persons in turn. With clusters, the arms take those in turn.
    place = np.arange(setup.persons)
    cluster = place % setup.clusters if setup.clusters else place
    arm = cluster % 2 * (setup.effect is not None)
    shared = np.array(list(_trait(setup, setup.clusters, rng))).T if setup.icc else None

    persons = _Persons(
        np.empty((setup.persons, setup.waves, setup.items), np.int8),
        np.empty((setup.persons, setup.waves), np.float32),
        np.empty((setup.persons, setup.n_covariates)),
    )
    size = CHUNK // (setup.items * (setup.categories - 1))
    for first in range(0, setup.persons, size):
        waiting = place[first : first + size]
        for _ in range(MOST_SCREENED):  # whoever fails the entry gives their place to another
            drawn = _draw(setup, arm[waiting], None if shared is None else shared[cluster[waiting]], rng)
            for whole, part in zip(persons, drawn, strict=True):
                whole[waiting] = part
            if not (setup.entry and (waiting := waiting[drawn.answers[:, 0].sum(axis=1) < setup.entry]).size):
                break
        else:
            raise InputError(f"entry: hardly anybody reaches a first sum of {setup.entry}.")
        if setup.missing:  # a lost answer was given all the same, so the next one still depends on it
            answers = persons.answers[first : first + size]
            answers[rng.random(answers.shape, np.float32) < setup.missing] = MISSING
    if setup.dropout:
        _drop_out(persons, setup, rng)
    return scored(
        persons.answers,
        setup.item_names,
        [setup.categories] * setup.items,
        known,
        groups=() if setup.effect is None else ARMS,
        group=None if setup.effect is None else arm,
        covariates={f"x{j + 1}": values for j, values in enumerate(persons.covariates.T)},
        cluster=cluster if setup.clusters else None,
    )


def _trait(setup: LongitudinalSetup, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Wave by wave, around a mean of 0."""
    level = np.sqrt(setup.level) * rng.standard_normal(count) if setup.level else 0
    growth = rng.normal(0, setup.growth, count) if setup.growth else 0
    z = rng.standard_normal(count)
    for wave in range(setup.waves):
        if wave:  # a Markov trait: waves s and t correlate rho^|s - t|
            z = setup.rho * z + np.sqrt(1 - setup.rho**2) * rng.standard_normal(count)
        yield wave * growth + (setup.sigma if wave else 1) * (level + np.sqrt(1 - setup.level) * z)


def _draw(
    setup: LongitudinalSetup, arm: np.ndarray, shared: np.ndarray | None, rng: np.random.Generator
) -> _Persons:
    """`shared` is the trait of each person's cluster."""
    count, dependent, family = len(arm), setup.dependent_items, family_named(setup.item_model)
    slopes, locations = np.array(setup.slope_of_items), floor.locations(setup)
    # The rival of response dependence: what a person has, at every wave, with one particular item.
    affinity = rng.normal(0, setup.trait_dependence, (count, len(dependent))) if setup.trait_dependence else 0
    covariates = rng.standard_normal((count, setup.n_covariates))
    effect = arm * ((setup.effect or 0) + (rng.normal(0, setup.effect_sd, count) if setup.effect_sd else 0))
    level = setup.covariate_level * covariates.sum(axis=1)
    change = setup.mu + effect + setup.covariate_change * covariates.sum(axis=1)

    persons = _Persons(
        np.empty((count, setup.waves, setup.items), np.int8), np.empty((count, setup.waves)), covariates
    )
    for wave, own in enumerate(_trait(setup, count, rng)):
        if shared is not None:
            own = np.sqrt(1 - setup.icc) * own + np.sqrt(setup.icc) * shared[:, wave]
        theta = persons.theta[:, wave] = level + wave * change + own
        logits = []
        for score, step in enumerate(setup.steps, start=1):
            distance = theta[:, None] - (locations + step)
            distance[:, dependent] += affinity
            if wave:
                distance[:, setup.drifting_items] -= setup.drift
                distance[:, setup.arm_drifting_items] -= setup.arm_drift * arm[:, None]
                distance[:, dependent] += setup.shift * shift_sign(
                    score, persons.answers[:, wave - 1, dependent]
                )
            logits.append(slopes * distance)
        persons.answers[:, wave] = family.draw(logits, rng)
    return persons


def _drop_out(persons: _Persons, setup: LongitudinalSetup, rng: np.random.Generator) -> None:
    """The odds of leaving for good follow the previous wave's observed sum score, and perhaps the trait."""
    answers, present = persons.answers, np.ones(setup.persons, bool)
    for wave in range(1, setup.waves):
        if not present.any():
            break
        score, theta = np.maximum(answers[present, wave - 1], 0).sum(axis=1), persons.theta[present, wave]
        standardised = (score - score.mean()) / (score.std() or 1)
        log_odds = np.log(setup.dropout / (1 - setup.dropout)) + setup.dropout_slope * standardised
        log_odds += setup.dropout_trait * (theta - theta.mean())
        present[present] = rng.logistic(size=len(score)) > log_odds
        answers[~present, wave:] = MISSING
