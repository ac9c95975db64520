"""The keys of a longitudinal setup that say how its items behave."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from itemsplit.model.families import family_named
from itemsplit.study.design.basics import Count, Location, Logit, Scale, Setup, Share, Spread
from itemsplit.study.design.checked import Checked

DEPENDENCE = "shift", "shift_lag2", "trait_dependence"  # the sizes of it, which may be by item
DRAWN = "slope_sd", "slope_range", "threshold_sd", "threshold_range"
Ends = Field(min_length=2, max_length=2)


class Departure(Checked):
    """An item's version at a later wave: its slope is `ratio` times the first, and its thresholds rise."""

    wave: int
    previous: int | None = None  # the answer that it follows, if it depends on that
    ratio: float = 1
    rises: list[float]  # by step


class ItemKeys(Setup):
    item_model: Literal["gpcm", "grm"] = Field(
        "gpcm", description="Whether ordered answers follow the partial credit or the graded response model"
    )
    slopes: Scale | list[Scale] = Field(1.0, description="The items' slopes")
    guessing: Share | list[Share] = Field(0.0, description="The chance of a 1 at the lowest trait")
    floor: float = Field(
        0, ge=0, le=0.8, description="The share of persons with a first sum of 0, which sets the difficulty"
    )

    slope_sd: float = Field(0, ge=0, le=1, description="The SD of the log slopes, which are drawn anew")
    slope_range: Annotated[list[Scale], Ends] | None = Field(
        None, description="The ends between which slopes are drawn anew"
    )
    threshold_sd: float = Field(0, ge=0, le=3, description="The SD of the locations, which are drawn anew")
    threshold_range: Annotated[list[Logit], Ends] | None = Field(
        None, description="The ends between which locations are drawn anew"
    )

    n_dependent: Count = Field(0, description="The items whose answer depends on the previous one")
    location: Location = Field(
        "middle",
        description="Whether the affected items are the middle, the easiest or the hardest ones",
    )
    dependent: list[int] | None = Field(None, description="The numbers of the dependent items")
    shift: Logit | list[Logit] = Field(
        1.0, description="How far a dependent item's thresholds move in favour of the previous answer"
    )
    shift_lag2: Logit | list[Logit] = Field(
        0.0, description="How far they move in favour of the answer two waves back"
    )
    trait_dependence: Spread | list[Spread] = Field(
        0.0, description="The SD of a stable person-by-item effect on the dependent items"
    )
    n_drifting: Count = Field(0, description="The items that drift")
    drifting: list[int] | None = Field(None, description="The numbers of the drifting items")
    drift: Logit = Field(0.5, description="How much their thresholds rise after wave 1")

    @model_validator(mode="after")
    def _check_affected_items(self) -> Self:
        for key in ("dependent", "drifting"):
            numbers, count = getattr(self, key), getattr(self, f"n_{key}")
            if numbers is None:
                continue
            if len(set(numbers)) < len(numbers) or not all(1 <= number <= self.items for number in numbers):
                raise ValueError(
                    f"{key}: needs different item numbers from 1 to {self.items}, not {numbers}."
                )
            if f"n_{key}" in self.model_fields_set and count != len(numbers):
                raise ValueError(
                    f"n_{key}: is {count}, but `{key}` lists {len(numbers)} items. Give one of them."
                )
        if self.dependent is not None and "location" in self.model_fields_set:
            raise ValueError("location: has no effect when `dependent` lists the items. Give one of them.")
        if self.n_dependent > self.items:
            raise ValueError(f"n_dependent: {self.n_dependent} is more than the {self.items} items.")
        for key in DEPENDENCE:
            self._check_sizes(key)
        if self.drifting is None and self.n_drifting > (clean := self.items - len(self.dependent_items)):
            raise ValueError(
                f"n_drifting: {self.n_drifting} is more than the {clean} items without dependence."
            )
        return self

    def _check_sizes(self, key: str) -> None:
        if not isinstance(sizes := getattr(self, key), list):
            return
        count = self.n_dependent if self.dependent is None else len(self.dependent)
        if len(sizes) not in (self.items, count):
            raise ValueError(
                f"{key}: {len(sizes)} values for {self.items} items, of which `dependent` or `n_dependent` "
                f"names {count}. Give one for each item, or for each of those."
            )
        if len(sizes) == count:
            return
        if count and self.dependent is None and (self.threshold_sd or self.threshold_range):
            raise ValueError(
                f"{key}: needs a value for each of the {count} dependent items, which are drawn."
            )
        if idle := sorted(set(np.flatnonzero(sizes).tolist()) - set(self.dependent_items)):
            raise ValueError(f"{key}: has a value for item {idle[0] + 1}, which is not dependent.")

    @model_validator(mode="after")
    def _check_parameters(self) -> Self:
        self._require_length(("guessing",), self.items, "items")
        self._require_one_of("floor", "difficulty")
        self._require_one_of("slope_range", "slopes", "slope_sd")
        self._require_one_of("threshold_range", "threshold_sd")
        if not self._own_thresholds:  # those by category keep their distances around the drawn location
            self._require_one_of("threshold_range", "thresholds")
        for key in "slope_range", "threshold_range":
            if (ends := getattr(self, key)) and ends[0] >= ends[1]:
                raise ValueError(f"{key}: needs its lower end first, and then a higher one, not {ends}.")
        guessed = np.flatnonzero(self.by_item("guessing"))
        if (np.array(self.item_categories)[guessed] > 2).any():
            raise ValueError("guessing: is for items of two categories.")
        if self.floor and self.floor >= (most := np.prod(1 - self.by_item("guessing"))):
            raise ValueError(f"floor: with this `guessing`, at most {most:.2g} of persons have a sum of 0.")
        if self.is_graded:
            self._check_order()
        return self

    def _check_order(self) -> None:
        """A negative shift brings the thresholds on the two sides of the earlier answer closer."""
        closing = {key: -2 * np.minimum(self.by_item(key), 0) for key in ("shift", "shift_lag2")}
        steps, signs = self.steps, np.sign(self.by_item("slopes"))
        for item, count in enumerate(self.item_categories):
            gaps = signs[item] * np.diff(steps[: count - 1, item])
            if (gaps < 0).any():
                raise ValueError(f"thresholds: those of a graded item must rise, unlike item {item + 1}'s.")
            if (gaps[gaps > 0] <= sum(each[item] for each in closing.values()) + 1e-12).any():
                key = max(closing, key=lambda key: closing[key][item])
                size = self.by_item(key)[item]
                raise ValueError(f"{key}: {size:g} would put a graded item's thresholds out of order.")

    def by_item(self, key: str) -> np.ndarray:
        """A size of dependence is 0 for the other items, and may be given for the dependent ones alone."""
        given, values = getattr(self, key), np.zeros(self.items)
        if key not in DEPENDENCE or (isinstance(given, list) and len(given) == self.items):
            values[:] = given
        elif given:
            values[[number - 1 for number in self.dependent or ()] or self.dependent_items] = given
        return values

    @property
    def departures(self) -> list[tuple[int, Departure]]:
        """With each one's item. Only a pilot has any."""
        return []

    @property
    def dependent_items(self) -> list[int]:
        """Those that are listed or counted, or else those that have a size of their own."""
        if self.dependent is not None:
            return sorted(number - 1 for number in self.dependent)
        if self.n_dependent:
            return self.pick(self.n_dependent, self.location)
        vectors = [sizes for key in DEPENDENCE if isinstance(sizes := getattr(self, key), list)]
        sized = {item for sizes in vectors for item, size in enumerate(sizes) if size}
        return sorted(sized | {item for item, own in self.departures if own.previous is not None})

    @property
    def has_dependence(self) -> bool:
        """Whether it is of any size, on such items as there may be."""
        is_split = any(own.previous is not None for _, own in self.departures)
        return is_split or any(np.any(getattr(self, key)) for key in DEPENDENCE)

    @property
    def drifting_items(self) -> list[int]:
        """Those that `drift` moves. Unless they are listed, the central ones of those without dependence."""
        if self.drifting is not None:
            return sorted(number - 1 for number in self.drifting)
        if not self.n_drifting:
            return []
        return self.pick(
            self.n_drifting, "middle", sorted(set(range(self.items)) - set(self.dependent_items))
        )

    @property
    def is_graded(self) -> bool:
        return family_named(self.item_model).cumulative

    def shown(self, key: str) -> Any:
        if key == "location" and (
            self.dependent is not None or (self.dependent_items and not self.n_dependent)
        ):
            return None
        counts = {"n_dependent": self.dependent_items, "n_drifting": self.drifting_items}
        return len(counts[key]) if key in counts else super().shown(key)
