"""One cell of a longitudinal design: the values from which data sets are drawn. Only NumPy is imported."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from itemsplit.data.entry import Entry
from itemsplit.errors import InputError
from itemsplit.study.design.basics import Count, Logit, Setup, Share
from itemsplit.study.design.item_keys import DEPENDENCE, DRAWN, ItemKeys
from itemsplit.study.design.trait_keys import BY_WAVE, TraitKeys

GENERATING = "generating"  # as a config's model: in each setup, its own `item_model`
# A key does nothing without the other. That may still be 0 in some setups of a grid.
NEEDS = {
    "dropout_trait": "dropout",
    "arm_drift": "n_arm_drifting",
    "covariate_level": "n_covariates",
    "covariate_change": "n_covariates",
    "shift_lag2": "n_dependent",
}


class LongitudinalSetup(ItemKeys, TraitKeys):
    """The paper's design, and its extensions."""

    always_shown = ("persons", "items", "rho", "mu", "n_dependent", "location", "shift")
    vectors = ("thresholds", "dependent", "drifting", "slope_range", "threshold_range", *BY_WAVE)

    pilot: None = Field(None, description="The saved model that gives the values which no other key does")
    entry: Count = Field(0, description="The first sum score that a person needs to enter")
    dropout: Share = Field(
        0, description="The chance of leaving at each later wave, for a person with an average score"
    )
    dropout_slope: Logit = Field(
        0, description="The change in the log-odds of leaving per SD of the previous sum score"
    )
    dropout_trait: Logit = Field(
        0, description="The same per unit of the unseen trait at the wave that a person would miss"
    )
    n_arm_drifting: Count = Field(0, description="The items that drift in the second arm alone")
    arm_drift: Logit = Field(0.5, description="How much their thresholds rise there after wave 1")

    @classmethod
    def stated(cls, values: Mapping[str, Any], where: str = "") -> Self:
        setup = cls.checked(values, where)
        given = {*values, *(["n_dependent"] if setup.dependent_items or "dependent" in values else [])}
        for key, needed in NEEDS.items():
            if setup.uses(key) and np.any(getattr(setup, key)) and needed not in given:
                raise InputError(f"{where}{key}: has no effect without `{needed}`.")
        return cls.checked(setup._simplest(), where)

    def _simplest(self) -> dict[str, Any]:
        """The values, with a vector as the one number that says the same, so that both give one stream."""
        values, steps = self.canonical(), np.arange(self.waves)
        for vector, key in ("means", "mu"), ("effects", "effect"):
            if (given := values.get(vector)) and np.allclose(given, given[1] * steps, rtol=0, atol=1e-12):
                values[key] = values.pop(vector)[1]
        if self.sds and self.sds[0] == 1 and len(set(self.sds[1:])) == 1:
            values["sigma"] = values.pop("sds")[1]
        if self.correlations and abs(rho := self.correlations[0][1]) < 1:
            markov = rho ** np.abs(steps[:, None] - steps)
            if np.allclose(self.correlations, markov, rtol=0, atol=1e-12):
                values["rho"] = values.pop("correlations")[0][1]
        if self.allocation and len(set(self._shares)) == 1:
            del values["allocation"]
        if len(set(self.by_item("guessing"))) == 1:
            values["guessing"] = self.by_item("guessing")[0]
        for key in DEPENDENCE:
            sizes = set(self.by_item(key)[self.dependent_items]) or {0.0}
            is_named = self.dependent is not None or self.n_dependent or sizes == {0}
            if isinstance(values.get(key), list) and len(sizes) == 1 and is_named:
                values[key] = sizes.pop()
        return values

    @model_validator(mode="after")
    def _check_sampling(self) -> Self:
        if self.n_arm_drifting and not self.arms:
            raise ValueError("n_arm_drifting: needs `effect`, which may be 0.")
        if self.n_arm_drifting >= self.items:
            raise ValueError(f"n_arm_drifting: must be below the {self.items} items.")
        if self.entry >= (highest := sum(self.item_categories) - self.items):
            raise ValueError(f"entry: must be below the highest sum, {highest}.")
        if np.any(self.shift_lag2) and self.waves < 3:
            raise ValueError("shift_lag2: has no effect with two waves. Set `waves` to 3 or more.")
        return self

    @property
    def is_like_paper(self) -> bool:
        """Whether it has the paper's kind of dependence, and no other fault."""
        faults = (
            "trait_dependence",
            "entry",
            "n_arm_drifting",
            "dropout_trait",
            "shift_lag2",
            "guessing",
            "skew",
        )
        has_fault = self.drifting_items or any(map(self.uses, (*faults, "means")))
        return self.n_dependent > 0 and not isinstance(self.shift, list) and self.shift > 0 and not has_fault

    @property
    def draws_items(self) -> bool:
        return any(map(self.uses, DRAWN))

    @property
    def admission(self) -> Entry | None:
        return Entry(self.entry) if self.entry else None

    @property
    def arm_drifting_items(self) -> list[int]:
        return self.pick(self.n_arm_drifting, "middle")

    def arm_drifts(self, wave: int) -> np.ndarray:
        """How far the thresholds lie above the first arm's, by arm and item."""
        rises = np.zeros((len(self.arms), self.items))
        rises[1:, self.arm_drifting_items] = self.arm_drift * (wave > 0)
        return rises

    def unasked(self, wave: int) -> list[int]:
        """The items that nobody answers."""
        return []

    def absences(self, kind: Literal["leaving", "skipping"]) -> np.ndarray:
        """The shares of a pilot's persons, by arm and wave."""
        return np.zeros((len(self.arms) or 1, self.waves))


def fitted_model(model: str, setup: Setup | None) -> str:
    """The name of the family that a config's `model` means in a setup."""
    if model != GENERATING:
        return model
    if not isinstance(setup, LongitudinalSetup):
        raise InputError(f"model: {GENERATING} needs the generator `longitudinal`. Name a model.")
    return setup.item_model
