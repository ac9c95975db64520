"""The options of the built-in methods, so that a config can be checked before any estimator is loaded."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from itemsplit.model.correlations import STRUCTURES
from itemsplit.model.treatments import SPLIT_FORMS
from itemsplit.study.design.checked import Checked, Text, one_of


def _entry(text: str) -> str:
    if not re.fullmatch(r"none|\d+(:\d*)?|:\d+", text):
        raise PydanticCustomError("entry", "should be a lowest sum (10), a highest (:20), both or none")
    return text


Alpha = Annotated[float, Field(gt=0, lt=1)]


class Options(Checked):
    """Only those that a config gives are passed on, so each default here is that of the method itself."""


class Sums(Options):
    scores: bool = False


class Modelled(Options):
    trait: Annotated[str, one_of(STRUCTURES)] = "free"
    complete_cases: bool = False
    entry: Annotated[str, Text, AfterValidator(_entry)] = "none"
    scores: Literal["wle", "ml", "eap"] | bool = False


class Fitted(Modelled):
    se: Literal["observed", "sandwich", False] = "observed"
    shared_covariance: bool = False


class Split(Fitted):
    split_form: Annotated[str, one_of(SPLIT_FORMS)] = "free"


class Oversplit(Split):
    extra: int = Field(4, ge=1, le=999)


class Joint(Modelled):
    alpha: Alpha = 0.05
    shared_covariance: bool = False


class OnePass(Modelled):
    alpha: Alpha = 0.05
    test: Literal["shift", "free"] = "free"
    drift_test: Literal["full", "one_wave"] = "full"


class Selected(OnePass):
    test: Literal["shift", "free"] = "shift"
    one_pass: bool = False


class Test(Options):
    alpha: Alpha = 0.05


class Growth(Test):
    min_size: int | None = Field(None, ge=1)
    max_depth: int | None = Field(None, ge=1)
    trim: float = Field(0.1, gt=0, lt=0.5)
    prune: Literal["aic", "bic"] | None = None


class Tree(Growth):
    stop: Literal["ets"] | None = None
    statistic: Literal["robust", "classic"] = "robust"


def spelt(options: dict[str, Any]) -> str:
    """As a method's name shows them."""
    words = {key: str(value).lower() if isinstance(value, bool) else value for key, value in options.items()}
    return ", ".join(f"{key}={word}" for key, word in words.items())
