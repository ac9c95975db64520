"""One cell of a design for trees."""

from typing import Literal, Self

from pydantic import Field, model_validator

from itemsplit.study.design.basics import Count, Location, Logit, Scale, Setup, Share


class FocalSetup(Setup):
    """Covariates, of which some define a focal group."""

    structure: Literal["binary", "numeric", "interaction"] = Field(
        "binary", description="Which covariates define the focal group"
    )
    cut: float = Field(
        0.5,
        ge=0.05,
        le=0.95,
        description="The share of the numeric covariate's range that lies below the cut",
    )
    impact: Logit = Field(0, description="How much abler the focal group is")
    n_noise: int = Field(0, ge=0, le=50, description="The further covariates that have no effect")
    location: Location = Field(
        "middle",
        description="Whether the affected items are the middle, the easiest or the hardest ones",
    )
    slope_sd: float = Field(0, ge=0, le=2, description="The SD of the log slopes, drawn for each data set")


class TreeSetup(FocalSetup):
    """One wave. In the focal group some items are harder."""

    always_shown = ("persons", "items", "structure", "dif", "n_dif")

    dif: Logit = Field(0, description="How much harder the DIF items are for the focal group")
    n_dif: Count = Field(4, description="The DIF items")

    @model_validator(mode="after")
    def _check_dif(self) -> Self:
        if self.dif and self.n_dif >= self.items:
            raise ValueError(
                f"n_dif: must be below the {self.items} items, or the groups differ in ability only."
            )
        return self


class WaveTreeSetup(FocalSetup):
    """Several waves. The focal group changes more, gains more from a treatment, or has items of its own."""

    always_shown = ("persons", "items", "structure", "impact", "focal_change", "focal_drift")

    waves: int = Field(2, ge=2, le=12, description="The occasions of measurement")
    slopes: Scale = Field(1, description="The items' median slope")
    rho: float = Field(0.5, gt=-1, lt=1, description="The correlation of the trait at neighbouring waves")
    mu: Logit = Field(0, description="The change in the trait's mean from each wave to the next")
    effect: Logit | None = Field(None, description="How much more the second of two arms changes per wave")
    shift: float = Field(0, ge=0, le=10, description="Everyone's memory, on every item")
    trait_dependence: float = Field(0, ge=0, le=10, description="The SD of a stable effect on every item")
    dropout: Share = Field(0, description="The chance of leaving at each later wave")
    focal_change: Logit = Field(0, description="How much more the focal group changes per wave")
    focal_effect: Logit = Field(0, description="How much larger the second arm's effect is in it")
    focal_drift: Logit = Field(
        0, description="How much the affected items' thresholds rise in it after wave 1"
    )
    focal_shift: float = Field(0, ge=0, le=10, description="Its memory on the affected items")
    n_affected: Count = Field(2, description="The items that drift, or have memory, in the focal group")

    @model_validator(mode="after")
    def _check_focal(self) -> Self:
        if self.focal_effect and self.effect is None:
            raise ValueError("focal_effect: needs `effect`, which may be 0.")
        if self.focal_shift and (self.shift or self.trait_dependence):
            raise ValueError("focal_shift: cannot be combined with `shift` or `trait_dependence`.")
        if (self.focal_drift or self.focal_shift) and not 0 < self.n_affected < self.items:
            raise ValueError(f"n_affected: must be from 1 to {self.items - 1}.")
        return self
