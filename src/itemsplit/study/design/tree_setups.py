"""One cell of a design for trees."""

from typing import Literal, Self

from pydantic import Field, model_validator

from itemsplit.study.design.setups import Count, Location, Logit, Setup


class TreeSetup(Setup):
    """One wave, with covariates. In a focal group some items are harder."""

    always_shown = ("persons", "items", "structure", "dif", "n_dif")

    structure: Literal["binary", "numeric", "interaction"] = Field(
        "binary", description="Which covariates define the focal group"
    )
    cut: float = Field(
        0.5,
        ge=0.05,
        le=0.95,
        description="The share of the numeric covariate's range that lies below the cut",
    )
    dif: Logit = Field(0, description="How much harder the DIF items are for the focal group")
    n_dif: Count = Field(4, description="The DIF items")
    location: Location = Field(
        "middle",
        description="Whether the affected items are the middle, the easiest or the hardest ones",
    )
    impact: Logit = Field(0, description="How much abler the focal group is")
    n_noise: int = Field(0, ge=0, le=50, description="The further covariates that have no effect")

    @model_validator(mode="after")
    def _check_dif(self) -> Self:
        if self.dif and self.n_dif >= self.items:
            raise ValueError(
                f"n_dif: must be below the {self.items} items, or the groups differ in ability only."
            )
        return self
