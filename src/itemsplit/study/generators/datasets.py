"""A simulated data set, and the random stream that it is drawn from."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from itemsplit.data.responses import Responses
from itemsplit.study.design.setups import LongitudinalSetup


@dataclass(frozen=True, eq=False, repr=False)
class Simulated(Responses):
    """Answers that remember the setup from which they were drawn."""

    setup: LongitudinalSetup | None = None
    theta: np.ndarray | None = None  # the true traits, by person and wave
    has_own_trait: bool = False  # a user gave those, so the setup does not describe them

    def with_answers(self, answers: np.ndarray) -> Simulated:
        """The same persons and truth, with other answers. No answer is NaN or -1."""
        return replace(self, answers=answers)


@dataclass(frozen=True, eq=False)
class DataSet:
    """Answers, with what only a simulation knows about them."""

    responses: Responses
    dependent: Sequence[str] = ()  # the items that `split` splits
    drifting: Sequence[str] = ()
    inert: bool = False  # the dependence of those items has size 0, so a test that flags one errs
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)
    true_group: np.ndarray | None = None  # persons with the same number share their item parameters
    truth: Mapping[str, float] = field(default_factory=dict)  # by estimand; for a user's generator
    setup: LongitudinalSetup | None = None  # if `simulate` drew the answers; the rest of the truth follows
    theta: np.ndarray | None = None  # the true traits by person and wave, by which scores are judged

    def __post_init__(self) -> None:
        """What `simulate` knows of its answers holds, unless it is stated otherwise."""
        answers = self.responses
        if not isinstance(answers, Simulated):
            return
        if self.theta is None and np.shape(answers.theta) == answers.answers.shape[:2]:  # type: ignore[arg-type]
            object.__setattr__(self, "theta", answers.theta)
        if answers.setup is None or self.setup:
            return
        known = known_items(answers.setup)
        for name in "dependent", "drifting":
            known[name] = [item for item in known[name] if item in answers.items]
        # With other waves or items, the setup's values may no longer be the truth.
        is_whole = (len(answers.waves), answers.items) == (answers.setup.waves, answers.setup.item_names)
        if is_whole and not answers.has_own_trait:
            known["setup"] = answers.setup
        for name, value in known.items():
            if getattr(self, name) is getattr(DataSet, name):  # its default
                object.__setattr__(self, name, value)


def known_items(setup: LongitudinalSetup) -> dict[str, Any]:
    """The fields of a data set that say which items the setup gives a fault."""
    names = setup.item_names
    drifting = {item for item, own in setup.departures if own.previous is None}
    return {
        "dependent": [names[item] for item in setup.dependent_items],
        "drifting": [
            names[item] for item in sorted(drifting.union(setup.drifting_items * bool(setup.drift)))
        ],
        "inert": not setup.has_dependence,
    }


def stream(seed: int, values: Mapping[str, Any], replication: int) -> np.random.Generator:
    """Depends on nothing else: not on cores, job order, block size or the other setups."""
    key = json.dumps([seed, values, replication], sort_keys=True)
    return np.random.Generator(np.random.PCG64(int.from_bytes(hashlib.sha256(key.encode()).digest())))


def scored(answers: np.ndarray, items: Sequence[str], categories: Sequence[int], **more: Any) -> Simulated:
    """Responses whose codes are their scores. `answers` is by person, wave and item.

    `more` has any further fields, such as those for groups, covariates and clusters.
    """
    codes = {count: tuple(map(str, range(count))) for count in set(categories)}
    return Simulated(
        answers=answers,
        items=tuple(items),
        waves=tuple(f"t{wave + 1}" for wave in range(answers.shape[1])),
        codes=tuple(codes[count] for count in categories),
        **more,
    )
