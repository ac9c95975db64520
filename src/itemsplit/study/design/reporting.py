"""The keys of a config that say what is made of the fits. Changing one fits nothing."""

import re
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator
from pydantic_core import PydanticCustomError

from itemsplit.errors import InputError
from itemsplit.study.design.checked import Checked, Listed, Text

LAYOUT = {"rows", "columns", "panels", "x", "colours", "dashes", "average"}
OF_MEASURES = {"caption", "mcse", "digits", "percent"}
TAKEN = (  # the names of commands that a number is likely to be given
    r"(?i:alpha|beta|gamma|delta|eta|theta|lambda|mu|nu|pi|rho|sigma|tau|phi|chi|psi|omega)|.*MCSE|end.*"
    r"|min|max|sum|time|width|study(Setups|Replications|Fits|Flagged|Persons(Lower|Upper)?)"
)
INCHES = {"in": 1, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / 72.27}


def _inches(length: Any) -> float:
    parts = re.fullmatch(rf"(\d+\.?\d*) ?({'|'.join(INCHES)})", str(length))
    if not parts or not 1 <= (inches := float(parts[1]) * INCHES[parts[2]]) <= 20:
        raise PydanticCustomError("length", "should be from 1 to 20 inches, with its unit, as in 8.5 cm")
    return inches


Length = Annotated[float, BeforeValidator(_inches)]
Words = Annotated[str, Text]
Names = Annotated[list[Words], Listed]
Digits = Annotated[int, Field(ge=0, le=10)]


class Choice(Checked):
    """Some of a study's results. What is not narrowed is taken whole."""

    setups: dict[str, Annotated[list[Any], Listed, Field(min_length=1)]] = Field({})
    models: Names = Field([])
    methods: Names = Field([])
    estimands: Names = Field([])  # * stands for any text
    measures: Names = Field([])
    average: Names = Field([])
    uneven: bool = False  # whether the cells may average different sets of results
    percent: bool | Names = False  # true: the measures that are shares

    @property
    def placed(self) -> list[str]:
        """The dimensions that it lays out."""
        return []

    def amended(self, given: dict[str, Any], where: str = "") -> Self:
        """A layout holds together, so it goes as a whole. Other measures need other words."""
        kept = self.model_dump(exclude_unset=True, exclude=set(given))
        if LAYOUT & given.keys():
            kept = {key: value for key, value in kept.items() if key not in LAYOUT}
        if "measures" in given:
            kept = {key: value for key, value in kept.items() if key not in OF_MEASURES}
        lengths = {key: f"{kept[key]} in" for key in ("width", "height") if kept.get(key)}
        return self.checked(kept | lengths | given, where)


class Rounded(Choice):
    digits: Digits | dict[str, Digits] = Field({})


class NumberSpec(Rounded):
    take: Literal["min", "max"] | None = None  # of several cells


class Exhibit(Choice):
    """What tables and figures share."""

    rows: Names = Field([])
    columns: Names = Field([])
    panels: Names = Field([])
    labels: dict[str, Words] = Field({})
    caption: Words | None = None
    label: str | None = Field(None, pattern=r"^[A-Za-z0-9:._-]+$")  # for LaTeX's \ref
    notes: Names = Field([])
    width: Length | None = None

    @property
    def placed(self) -> list[str]:
        return [*self.rows, *self.columns, *self.panels]


class TableSpec(Exhibit, Rounded):
    mcse: bool | Names = True
    layout: Literal["float", "long", "tabular"] | None = None
    span: Literal["column", "page"] | None = None
    size: Literal["normalsize", "small", "footnotesize", "scriptsize", "tiny"] | None = None


class FigureSpec(Exhibit):
    kind: Literal["trend", "zip", "nested_loop", "item_parameters", "sample_size"] = "trend"
    x: Words | None = None
    colours: Names = Field([])
    dashes: Words | None = None
    height: Length | None = None
    dpi: int | None = Field(None, ge=50, le=1200)
    font_size: float | None = Field(None, ge=4, le=24)

    @property
    def placed(self) -> list[str]:
        return [*super().placed, *self.colours, *filter(None, [self.x, self.dashes])]

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        for key in sorted({*LAYOUT, "percent"}):
            if getattr(self, key) and self.kind != "trend":
                raise ValueError(f"{key}: a figure of the kind {self.kind} has a layout of its own.")
        if len(self.measures) > {"trend": len(self.measures), "nested_loop": 1}.get(self.kind, 0):
            raise ValueError(f"measures: a figure of the kind {self.kind} cannot show these.")
        return self


class Goal(Checked):
    """What a sample size is to reach."""

    estimand: str
    power: float | None = Field(None, ge=0.2, le=0.99)
    width: float | None = Field(None, gt=0)  # of the 95% interval

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        if (self.power is None) == (self.width is None):
            raise ValueError("needs either a power or a width.")
        return self


class Reporting(Checked):
    title: Words | None = None
    reference: Words | None = None  # the method that the others are compared with
    measures: Names = Field([])  # the user's own, as file.py:function
    labels: dict[str, Words] = Field({})
    tables: dict[str, Any] = Field({})
    figures: dict[str, Any] = Field({})
    numbers: dict[str, Any] = Field({})
    manuscript: str | None = None
    sample_size: dict[str, Any] | None = None

    @property
    def own_measures(self) -> list[str]:
        return [name.rpartition(":")[2] for name in self.measures]

    @cached_property
    def goal(self) -> Goal | None:
        return None if self.sample_size is None else Goal.checked(self.sample_size, "sample_size: ")

    def specs[Spec: Choice](
        self, key: str, kind: type[Spec], ours: dict[str, dict[str, Any]]
    ) -> dict[str, Spec]:
        """By name. An entry with the name of one of `ours` changes that one."""
        given: dict[str, Any] = getattr(self, key)
        pattern, rule = r"\w[\w-]{0,59}", "up to 60 letters, digits, underscores and hyphens"
        if kind is NumberSpec:
            pattern, rule = "[A-Za-z]{1,60}", "only the letters a to z and A to Z, as LaTeX's commands do"
        for name, values in given.items():
            if not re.fullmatch(pattern, name):
                raise InputError(f"{key}: {name!r} cannot be a name. Use {rule}.")
            if kind is NumberSpec and re.fullmatch(TAKEN, name):
                raise InputError(f"{key}: {name!r} is taken, by LaTeX or by itemsplit. Choose a longer name.")
            if not isinstance(values, dict | None):
                raise InputError(f"{key}: {name}: needs keys, such as `measures: [bias]`.")
        return {
            name: kind.checked(ours.get(name, {})).amended(given.get(name) or {}, f"{key}: {name}: ")
            for name in ours | given
        }
