"""What the setups of all generators share: the size of a data set, and its items' thresholds."""

from collections.abc import Mapping
from statistics import fmean
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from itemsplit.study.design.checked import Checked, plain

MAX_ANSWERS = 1_000_000_000  # in one data set
MAX_LOGIT = 10

Logit = Annotated[float, Field(ge=-MAX_LOGIT, le=MAX_LOGIT)]
Scale = Annotated[float, Field(gt=0, le=MAX_LOGIT)]
Spread = Annotated[float, Field(ge=0, le=MAX_LOGIT)]
Share = Annotated[float, Field(ge=0, lt=1)]
Count = Annotated[int, Field(ge=0)]
Location = Literal["middle", "easy", "hard"]


def listed(value: Any) -> list:
    return value if isinstance(value, list) else [value]


def location_of(thresholds: float | list[float]) -> float:
    """Their mean. A pilot's may lie out of all reach, for a score that nobody had, and those do not count."""
    own = listed(thresholds)
    return fmean([threshold for threshold in own if abs(threshold) <= MAX_LOGIT] or own)


class Setup(Checked):
    """One cell of a design. A default must never change: random streams are keyed without them."""

    always_shown: ClassVar[tuple[str, ...]] = ()  # columns of the results, named in the config or not
    vectors: ClassVar[tuple[str, ...]] = ("thresholds",)  # keys that take nothing but a vector

    persons: int = Field(500, ge=2, le=10_000_000, description="The persons in a data set")
    items: int = Field(24, ge=2, le=500, description="The items")
    categories: int = Field(2, ge=2, le=20, description="The scores that an item can take")
    thresholds: list[Logit | list[Logit]] | None = Field(
        None, description="The items' locations, or each item's thresholds"
    )
    difficulty: Logit = Field(0, description="What is added to every item's location")
    missing: Share = Field(0, description="The chance that an answer is lost")

    @classmethod
    def stated(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """From values as a user gave them. `checked` also takes back what `canonical` made of them."""
        return cls.checked(values, where)

    @model_validator(mode="before")
    @classmethod
    def _count_items(cls, values: dict[str, Any]) -> dict[str, Any]:
        vectors = [values[key] for key in ("thresholds", "slopes") if isinstance(values.get(key), list)]
        steps = [len(own) for own in listed(values.get("thresholds")) if isinstance(own, list)]
        counts = {"items": len(vectors[0])} if vectors else {}
        return counts | ({"categories": max(1, *steps) + 1} if steps else {}) | values

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        self._require_length(("thresholds", "slopes"), self.items, "items")
        if [] in (self.thresholds or ()):
            raise ValueError("thresholds: every item needs at least one.")
        if (most := max(self.item_categories)) != self.categories:
            raise ValueError(f"categories: is {self.categories}, but `thresholds` give {most}. Leave it out.")
        if self.answers > MAX_ANSWERS:
            raise ValueError(f"persons: a data set may hold {MAX_ANSWERS:,} answers, not {self.answers:,}.")
        return self

    def _require_length(self, keys: tuple[str, ...], count: int, of: str) -> None:
        for key in keys:
            if isinstance(vector := getattr(self, key, None), list) and len(vector) != count:
                raise ValueError(f"{key}: {len(vector)} values for {count} {of}.")

    def _require_one_of(self, key: str, *others: str) -> None:
        for other in others if self.uses(key) else ():
            if self.uses(other):
                raise ValueError(f"{other}: has no effect when `{key}` sets it. Give one of them.")

    def uses(self, key: str) -> bool:
        return bool(getattr(self, key) != type(self).model_fields[key].default)

    @property
    def answers(self) -> int:
        return self.persons * self.items * getattr(self, "waves", 1)

    @property
    def item_names(self) -> tuple[str, ...]:
        return numbered(self.items)

    @property
    def _own_thresholds(self) -> list[list[float]]:
        """By item and step, if they are stated so."""
        given = self.thresholds or []
        return list(map(listed, given)) if any(isinstance(own, list) for own in given) else []

    @property
    def item_categories(self) -> list[int]:
        return [len(own) + 1 for own in self._own_thresholds] or [self.categories] * self.items

    @property
    def locations(self) -> list[float]:
        spread = self.thresholds or [-2 + 4 * item / (self.items - 1) for item in range(self.items)]
        return [(location_of(own) if isinstance(own, list) else own) + self.difficulty for own in spread]

    @property
    def steps(self) -> np.ndarray:
        """The thresholds less the location, by step and item. A step that an item lacks is infinite.

        Unless they are stated, they are equidistant from -1 to 1, or 0 if there is only one.
        """
        count = self.categories - 1
        steps = np.full((count, self.items), np.inf)
        if not self._own_thresholds:
            steps[:] = [[-1 + 2 * step / (count - 1)] for step in range(count)] if count > 1 else 0.0
        for item, own in enumerate(self._own_thresholds):
            steps[: len(own), item] = np.subtract(own, location_of(own))
        return steps

    def canonical(self) -> dict[str, Any]:
        """The values that differ from their defaults, so that a new key changes no existing stream."""
        return plain(self.model_dump(exclude_defaults=True))

    def shown(self, key: str) -> Any:
        """The value that stands in the results for a key that the config gave no level."""
        return "by item" if isinstance(value := plain(getattr(self, key)), list) else value

    def pick(self, count: int, location: Location, among: list[int] | None = None) -> list[int]:
        """The indices of the `count` items with the central, the lowest or the highest thresholds."""
        if not count:
            return []
        ranked = sorted(range(self.items) if among is None else among, key=self.locations.__getitem__)
        spare = len(ranked) - count
        first = {"easy": 0, "middle": spare // 2, "hard": spare}[location]
        return sorted(ranked[first : first + count])


def numbered(items: int) -> tuple[str, ...]:
    return tuple(f"item{number:02d}" for number in range(1, items + 1))
