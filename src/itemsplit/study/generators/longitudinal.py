"""The generator of Olsbjerg and Christensen (2015), and its extensions.

Nothing is drawn for a key that is not in use, so a new key leaves the other setups their data sets.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from itemsplit.data.responses import MISSING
from itemsplit.errors import InputError
from itemsplit.study.design import pilots, saved
from itemsplit.study.design.checked import Checked
from itemsplit.study.design.setups import LongitudinalSetup
from itemsplit.study.design.trait_keys import TraitKeys
from itemsplit.study.generators import traits
from itemsplit.study.generators.datasets import DataSet, Simulated, known_items, scored, stream
from itemsplit.study.generators.items import Items, with_drawn_items

CHUNK = 1_000_000  # thresholds met at a time. It bounds the memory, and is part of what fixes the data.
MOST_SCREENED = 5000  # candidates for one place
MATCHING_STEPS = 20  # for the log-odds at which a stated share leaves
_OF_THE_SAMPLE = {"waves", "clusters", "cluster_size", "randomised", "allocation"}


def simulate(
    *,
    seed: int | None = None,
    replication: int | None = None,
    rng: np.random.Generator | None = None,
    pilot: Any = None,
    deviates: traits.Deviates | None = None,
    theta: Any = None,
    **setup: Any,
) -> Simulated:
    """One data set: the very one that a study with this seed (2015) gives that replication (1) of this setup.

    The keywords are a config's setup keys, such as `persons=500, n_dependent=6, mu=0.5`. The result also has
    the true traits as `theta`, and `with_answers` to change what was drawn.

    Parameters
    ----------
    rng
        A generator of your own passes this on instead of a seed, and the study gets the truth too.
    pilot
        A fit, a saved model or its path. It gives every value that the keywords do not.
    deviates
        A function that draws so many numbers of mean 0 and SD 1. The trait is made of these instead of
        normal ones, so its means, SDs and correlations stay true.
    theta
        The trait itself, by person and wave. Its true values are then yours to state.
    """
    if theta is not None:
        theta, setup = _own_trait(theta, setup)
    if pilot is None:
        checked = LongitudinalSetup.stated(setup)
    else:
        checked = pilots.like(pilot if isinstance(pilot, dict) else saved.values_of(pilot), setup)
    if theta is not None and (deviates or checked.admission):
        raise InputError("theta: fixes every person's trait, so it takes no `deviates` and no `entry`.")
    if deviates and checked.skew:
        raise InputError("skew: is for normal deviates. Give `skew` or `deviates`.")

    given = {
        name: value for name, value in (("seed", seed), ("replication", replication)) if value is not None
    }
    if rng is None:
        address = _Address.checked(given)
        rng = stream(address.seed, checked.canonical(), address.replication)
    elif given or not isinstance(rng, np.random.Generator):
        raise InputError("rng: takes a NumPy Generator, and then there is no `seed` or `replication`.")
    data = _Sampler(with_drawn_items(checked, rng), rng, deviates, theta).responses()
    if isinstance(checked, pilots.PilotSetup):  # as its file wrote them, so that the pilot can score them
        codes = tuple(tuple(item.codes) for item in checked.saved.items)
        return replace(data, codes=codes, waves=tuple(checked.saved.waves))
    return data


class _Address(Checked):
    seed: int = 2015
    replication: int = 1


def _own_trait(theta: Any, setup: dict[str, Any]) -> tuple[np.ndarray, dict[str, Any]]:
    """Its shape gives the persons and the waves."""
    theta = np.asarray(theta)
    if theta.ndim != 2 or theta.dtype.kind not in "iuf" or not np.isfinite(theta).all():
        raise InputError("theta: needs finite numbers, by person and wave.")
    shape = dict(zip(("persons", "waves"), theta.shape, strict=True))
    of_trait = TraitKeys.model_fields.keys() - TraitKeys.__base__.model_fields.keys()  # type: ignore[union-attr]
    for key, value in setup.items():
        if key in shape and value != shape[key]:
            raise InputError(f"{key}: is {value}, but `theta` has {shape[key]}.")
        if key in of_trait - _OF_THE_SAMPLE and not (key == "effect" and value == 0):
            raise InputError(f"{key}: has no effect when `theta` gives the trait.")
    return theta, setup | shape


def longitudinal(setup: LongitudinalSetup, rng: np.random.Generator) -> DataSet:
    drawn = with_drawn_items(setup, rng)
    data = _Sampler(drawn, rng).responses(remembered=False)
    # A data set is stored with a setup only if the design does not say it all.
    return DataSet(data, **known_items(drawn), setup=drawn if setup.draws_items else None)


class _Persons(NamedTuple):
    answers: np.ndarray
    theta: np.ndarray  # by person and wave
    covariates: np.ndarray

    @classmethod
    def empty(cls, setup: LongitudinalSetup, count: int) -> _Persons:
        return cls(
            np.empty((count, setup.waves, setup.items), np.int8),
            np.empty((count, setup.waves), np.float32),
            np.empty((count, setup.n_covariates)),
        )


class _Sampler:
    def __init__(
        self,
        setup: LongitudinalSetup,
        rng: np.random.Generator,
        deviates: traits.Deviates | None = None,
        theta: np.ndarray | None = None,
    ) -> None:
        self.setup, self.rng, self.items = setup, rng, Items(setup)
        self.deviates, self.theta = deviates or rng.standard_normal, theta
        # Clusters take the persons in turn. Arms of equal size take the clusters, or the persons, in turn.
        self.cluster = np.arange(setup.persons) % (setup.n_clusters or setup.persons)
        self.arm = self.cluster % (len(setup.arms) or 1)
        if setup.allocation or setup.randomised == "persons":
            in_order = np.repeat(range(len(setup.arms)), setup.arm_sizes)
            self.arm = in_order if setup.randomised == "persons" else in_order[self.cluster]
        self.shared = traits.of_clusters(setup, self.deviates) if setup.icc else None

    def responses(self, remembered: bool = True) -> Simulated:
        setup, persons = self.setup, _Persons.empty(self.setup, self.setup.persons)
        size = CHUNK // (setup.items * (setup.categories - 1))
        for first in range(0, setup.persons, size):
            self._admit(persons, np.arange(first, min(first + size, setup.persons)))
            if setup.missing:  # a lost answer was given all the same, so the next one still depends on it
                answers = persons.answers[first : first + size]
                answers[self.rng.random(answers.shape, np.float32) < setup.missing] = MISSING
        if setup.dropout or setup.absences("leaving").any():
            self._drop_out(persons)
        if (skipping := setup.absences("skipping")).any():
            persons.answers[self.rng.random(persons.theta.shape) < skipping[self.arm]] = MISSING
        return scored(
            persons.answers,
            setup.item_names,
            setup.item_categories,
            setup=setup if remembered else None,
            theta=persons.theta,
            has_own_trait=self.theta is not None,
            groups=setup.arms,
            group=self.arm if setup.arms else None,
            covariates={f"x{j + 1}": values for j, values in enumerate(persons.covariates.T)},
            cluster=self.cluster if setup.n_clusters else None,
        )

    def _admit(self, persons: _Persons, waiting: np.ndarray) -> None:
        """Fills these places. Whoever fails the entry gives their place to another."""
        entry, arms = self.setup.admission, self.setup.arms
        for _ in range(MOST_SCREENED):
            drawn = self._draw(waiting)
            for whole, part in zip(persons, drawn, strict=True):
                whole[waiting] = part
            if entry is None:
                return
            fails = ~entry.admits(np.maximum(drawn.answers[:, 0], 0).sum(axis=1))
            if entry.groups:
                fails &= np.isin(arms, entry.groups)[self.arm[waiting]]
            if not (waiting := waiting[fails]).size:
                return
        raise InputError(f"entry: hardly anybody has a first sum of {entry}.")

    def _draw(self, who: np.ndarray) -> _Persons:
        setup, rng, arm = self.setup, self.rng, self.arm[who]
        persons, affinity = _Persons.empty(setup, len(who)), self.items.affinities(len(who), rng)
        persons.covariates[:] = rng.standard_normal(persons.covariates.shape)
        effect = (arm > 0) * rng.normal(0, setup.effect_sd, len(who)) if setup.effect_sd else 0
        shared = None if self.shared is None else self.shared[arm, self.cluster[who]]
        explained = persons.covariates @ setup.coefficients
        for wave, own in enumerate(traits.of_persons(setup, arm, shared, self.deviates)):
            means = np.array([setup.mean(wave, each) for each in range(len(setup.arms) or 1)])
            theta = means[arm] + explained[:, wave] + wave * effect + own
            theta = persons.theta[:, wave] = theta if self.theta is None else self.theta[who, wave]
            persons.answers[:, wave] = self.items.answers(
                theta, arm, affinity, persons.answers[:, :wave], rng
            )
        return persons

    def _drop_out(self, persons: _Persons) -> None:
        """The odds of leaving for good follow the previous wave's observed sum, and perhaps the trait."""
        setup, answers, present = self.setup, persons.answers, np.ones(self.setup.persons, bool)
        for wave in range(1, setup.waves):
            if not present.any():
                break
            score, theta = np.maximum(answers[present, wave - 1], 0).sum(axis=1), persons.theta[present, wave]
            standardised = (score - score.mean()) / (score.std() or 1)
            log_odds = setup.dropout_slope * standardised + setup.dropout_trait * (theta - theta.mean())
            if setup.dropout:
                log_odds += _logit(setup.dropout)
            else:
                for arm, share in enumerate(setup.absences("leaving")[:, wave]):
                    own = self.arm[present] == arm
                    log_odds[own] = _with_share(log_odds[own], share)
            present[present] = self.rng.logistic(size=len(score)) > log_odds
            answers[~present, wave:] = MISSING


def _logit(chance: float) -> float:
    return np.log(chance / (1 - chance))


def _with_share(log_odds: np.ndarray, share: float) -> np.ndarray:
    """The log-odds, moved so that the chances average to the share."""
    if share in (0, 1) or not log_odds.size:
        return np.full_like(log_odds, np.inf if share else -np.inf)
    log_odds = log_odds - log_odds.mean()
    for _ in range(MATCHING_STEPS):
        log_odds += _logit(share) - _logit(np.mean(1 + np.tanh(log_odds / 2)) / 2)
    return log_odds
