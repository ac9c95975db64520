"""One cell of a design: the values from which data sets are drawn. Only NumPy is imported."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from itemsplit.errors import InputError
from itemsplit.model.families import family_named
from itemsplit.study.design.checked import Checked, plain

MAX_ANSWERS = 1_000_000_000  # in one data set
ARMS = "control", "treated"
GENERATING = "generating"  # as a config's model: in each setup, its own `item_model`

Logit = Annotated[float, Field(ge=-10, le=10)]
Scale = Annotated[float, Field(gt=0, le=10)]
Share = Annotated[float, Field(ge=0, lt=1)]
Count = Annotated[int, Field(ge=0)]
Location = Literal["middle", "easy", "hard"]


class Setup(Checked):
    """What all designs share. A default must never change: random streams are keyed without them."""

    always_shown: ClassVar[tuple[str, ...]] = ()  # columns of the results, named in the config or not
    vectors: ClassVar[tuple[str, ...]] = ("thresholds",)  # keys that take nothing but a vector

    persons: int = Field(500, ge=2, le=10_000_000, description="The persons in a data set")
    items: int = Field(24, ge=2, le=500, description="The items")
    categories: int = Field(2, ge=2, le=20, description="The scores that an item can take")
    thresholds: list[Logit] | None = Field(None, description="The items' locations")
    difficulty: Logit = Field(0, description="What is added to every item's location")
    missing: Share = Field(0, description="The chance that an answer is lost")

    @model_validator(mode="before")
    @classmethod
    def _count_items(cls, values: dict[str, Any]) -> dict[str, Any]:
        vectors = [values[key] for key in ("thresholds", "slopes") if isinstance(values.get(key), list)]
        return {"items": len(vectors[0]), **values} if vectors else values

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        for key in ("thresholds", "slopes"):
            if isinstance(vector := getattr(self, key, None), list) and len(vector) != self.items:
                raise ValueError(f"{key}: {len(vector)} values for {self.items} items.")
        if self.answers > MAX_ANSWERS:
            raise ValueError(f"persons: a data set may hold {MAX_ANSWERS:,} answers, not {self.answers:,}.")
        return self

    @property
    def answers(self) -> int:
        return self.persons * self.items * getattr(self, "waves", 1)

    @property
    def item_names(self) -> tuple[str, ...]:
        return tuple(f"item{number:02d}" for number in range(1, self.items + 1))

    @property
    def locations(self) -> list[float]:
        spread = self.thresholds or [-2 + 4 * item / (self.items - 1) for item in range(self.items)]
        return [location + self.difficulty for location in spread]

    @property
    def steps(self) -> list[float]:
        """An item's thresholds less its location: equidistant from -1 to 1, or 0 if there is only one."""
        count = self.categories - 1
        return [-1 + 2 * step / (count - 1) for step in range(count)] if count > 1 else [0.0]

    def canonical(self) -> dict[str, Any]:
        """The values that differ from their defaults, so that a new key changes no existing stream."""
        return plain(self.model_dump(exclude_defaults=True))

    def shown(self, key: str) -> Any:
        """The value that stands in the results for a key that the config gave no level."""
        return plain(getattr(self, key))

    def pick(self, count: int, location: Location, among: list[int] | None = None) -> list[int]:
        """The indices of the `count` items with the central, the lowest or the highest thresholds."""
        ranked = sorted(range(self.items) if among is None else among, key=self.locations.__getitem__)
        spare = len(ranked) - count
        first = {"easy": 0, "middle": spare // 2, "hard": spare}[location]
        return sorted(ranked[first : first + count])


class LongitudinalSetup(Setup):
    """The paper's design, and its extensions."""

    always_shown = ("persons", "items", "rho", "mu", "n_dependent", "location", "shift")
    vectors = ("thresholds", "dependent", "drifting")

    waves: int = Field(2, ge=2, le=12, description="The occasions of measurement")
    rho: float = Field(0.5, gt=-1, lt=1, description="The correlation of the trait at neighbouring waves")
    mu: Logit = Field(0, description="The change in its mean from each wave to the next")
    sigma: Scale = Field(1, description="Its SD at the later waves; it is 1 at the first")
    level: Share = Field(0, description="The share of the trait's variance that a person keeps at every wave")
    growth: float = Field(
        0, ge=0, le=10, description="The SD of persons' own change from each wave to the next"
    )
    slopes: Scale | list[Scale] = Field(1.0, description="The items' slopes")
    n_dependent: Count = Field(0, description="The items whose answer depends on the previous one")
    location: Location = Field(
        "middle",
        description="Whether the affected items are the middle, the easiest or the hardest ones",
    )
    dependent: list[int] | None = Field(None, description="The numbers of the dependent items")
    shift: Logit = Field(
        1, description="How far a dependent item's thresholds move in favour of the previous answer"
    )
    trait_dependence: float = Field(
        0, ge=0, le=10, description="The SD of a stable person-by-item effect on the dependent items"
    )
    n_drifting: Count = Field(0, description="The items that drift")
    drifting: list[int] | None = Field(None, description="The numbers of the drifting items")
    drift: Logit = Field(0.5, description="How much their thresholds rise after wave 1")
    dropout: Share = Field(
        0, description="The chance of leaving at each later wave, for a person with an average score"
    )
    dropout_slope: Logit = Field(
        0, description="The change in the log-odds of leaving per SD of the previous sum score"
    )

    dropout_trait: Logit = Field(
        0, description="The same per unit of the unseen trait at the wave that a person would miss"
    )
    item_model: Literal["gpcm", "grm"] = Field(
        "gpcm", description="Whether ordered answers follow the partial credit or the graded response model"
    )
    floor: float = Field(
        0, ge=0, le=0.8, description="The share of persons with a first sum of 0, which sets the difficulty"
    )
    entry: Count = Field(0, description="The first sum score that a person needs to enter")
    effect: Logit | None = Field(
        None, description="How much more the second of two randomised arms changes from each wave to the next"
    )
    effect_sd: float = Field(0, ge=0, le=10, description="The SD of that effect among its persons")
    n_arm_drifting: Count = Field(0, description="The items that drift in the second arm alone")
    arm_drift: Logit = Field(0.5, description="How much their thresholds rise there after wave 1")
    n_covariates: int = Field(0, ge=0, le=50, description="The covariates, which are standard normal")
    covariate_level: Logit = Field(0, description="What one unit of each adds to the trait")
    covariate_change: Logit = Field(0, description="What it adds to the change from each wave to the next")
    clusters: Count = Field(0, description="The clusters of equal size. Arms are then randomised by cluster")
    icc: Share = Field(0, description="The share of the trait's variance, and its change's, between clusters")

    @model_validator(mode="after")
    def _check_trial(self) -> Self:
        needs = {"effect": ("effect_sd", "n_arm_drifting"), "clusters": ("icc",)}
        for needed, keys in needs.items():
            for key in keys:
                if getattr(self, key) and getattr(self, needed) == type(self).model_fields[needed].default:
                    raise ValueError(f"{key}: needs `{needed}`{', which may be 0' * (needed == 'effect')}.")
        if self.n_arm_drifting >= self.items:
            raise ValueError(f"n_arm_drifting: must be below the {self.items} items.")
        if self.clusters > self.persons:
            raise ValueError(f"clusters: {self.clusters} is more than the {self.persons} persons.")
        if self.entry >= self.items * (self.categories - 1):
            raise ValueError(f"entry: must be below the highest sum, {self.items * (self.categories - 1)}.")
        if self.floor and self.difficulty:
            raise ValueError("difficulty: has no effect when `floor` sets it. Give one of them.")
        if self.is_graded and self.dependent_items and -self.shift * (self.categories - 2) >= 1:
            raise ValueError(f"shift: {self.shift} would put a graded item's thresholds out of order.")
        return self

    @model_validator(mode="after")
    def _check_items(self) -> Self:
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
        if self.drifting is None and self.n_drifting > (clean := self.items - len(self.dependent_items)):
            raise ValueError(
                f"n_drifting: {self.n_drifting} is more than the {clean} items without dependence."
            )
        return self

    @property
    def is_like_paper(self) -> bool:
        """Whether it has the paper's kind of dependence, and no other fault."""
        faults = (
            self.trait_dependence,
            self.drifting_items,
            self.entry,
            self.n_arm_drifting,
            self.dropout_trait,
        )
        return self.n_dependent > 0 and self.shift > 0 and not any(faults)

    def covariance(self, s: int, t: int, arm: int = 0) -> float:
        """Of the trait at two waves, counted from 0, given any covariates."""
        growth = self.growth**2 + arm * self.effect_sd**2
        sds = (self.sigma if s else 1) * (self.sigma if t else 1)
        return sds * (self.level + (1 - self.level) * self.rho ** abs(t - s)) + s * t * growth

    @property
    def slope_of_items(self) -> list[float]:
        return self.slopes if isinstance(self.slopes, list) else [self.slopes] * self.items

    @property
    def dependent_items(self) -> list[int]:
        if self.dependent is not None:
            return sorted(number - 1 for number in self.dependent)
        return self.pick(self.n_dependent, self.location)

    @property
    def drifting_items(self) -> list[int]:
        """Unless they are listed, the central ones of the items without dependence."""
        if self.drifting is not None:
            return sorted(number - 1 for number in self.drifting)
        clean = sorted(set(range(self.items)) - set(self.dependent_items))
        return self.pick(self.n_drifting, "middle", clean)

    @property
    def is_without_change(self) -> bool:
        """Whether practically nobody's trait changes."""
        sources = self.mu, self.sigma - 1, self.growth, self.effect, self.effect_sd, self.covariate_change
        return self.rho >= 0.999 and not any(sources)

    @property
    def is_graded(self) -> bool:
        return family_named(self.item_model).cumulative

    @property
    def arm_drifting_items(self) -> list[int]:
        return self.pick(self.n_arm_drifting, "middle")

    def shown(self, key: str) -> Any:
        if key == "location" and self.dependent is not None:
            return None
        counts = {"n_dependent": self.dependent_items, "n_drifting": self.drifting_items}
        return len(counts[key]) if key in counts else super().shown(key)


def fitted_model(model: str, setup: Setup | None) -> str:
    """The name of the family that a config's `model` means in a setup."""
    if model != GENERATING:
        return model
    if not isinstance(setup, LongitudinalSetup):
        raise InputError(f"model: {GENERATING} needs the generator `longitudinal`. Name a model.")
    return setup.item_model
