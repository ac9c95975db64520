"""What a tree is made of: its settings, its persons, nodes and splits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from itemsplit.data.cells import as_text
from itemsplit.errors import InputError, did_you_mean
from itemsplit.partition.covariates import Covariate
from itemsplit.partition.instability import InstabilityTest
from itemsplit.partition.protocol import Answers, NodeFit

ANSWERS_PER_PARAMETER = 10  # in the smallest node, unless its size is stated


@dataclass(frozen=True)
class GrowthSettings:
    """How a tree grows. `itemsplit.tree` describes each setting."""

    alpha: float = 0.05
    min_size: int | None = None
    max_depth: int | None = None
    trim: float = 0.1
    prune: str | None = None
    stop: str | None = None
    missing_covariates: str = "keep"

    def __post_init__(self) -> None:
        for name, value, limit in ("alpha", self.alpha, 1), ("trim", self.trim, 0.5):
            if not (isinstance(value, Real) and 0 < value < limit):
                raise InputError(f"{name} must be above 0 and below {limit}, not {value!r}.")
        for name, count, least in ("min_size", self.min_size, 1), ("max_depth", self.max_depth, 0):
            if count is not None and not (isinstance(count, Integral) and count >= least):
                raise InputError(f"{name} must be a whole number of at least {least}, not {count!r}.")
        choices = {"prune": ["aic", "bic"], "stop": ["ets"], "missing_covariates": ["keep", "drop"]}
        for name, known in choices.items():
            if (choice := getattr(self, name)) not in [*known, None]:
                raise InputError(f"Unknown value {choice!r} for {name}. {did_you_mean(choice, known)}")

    def smallest_node(self, n_parameters: int, n_items: int) -> int:
        return int(self.min_size or max(1, math.ceil(ANSWERS_PER_PARAMETER * n_parameters / n_items)))


@dataclass(frozen=True, eq=False)
class Persons[Kept: NodeFit]:
    """Answers and covariates, row for row."""

    answers: Answers[Kept]
    covariates: tuple[Covariate, ...]

    def __len__(self) -> int:
        return len(self.answers)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.answers.take(rows), tuple(each.take(rows) for each in self.covariates))


@dataclass(frozen=True, eq=False)
class Split:
    """A rule that sends each person left or right."""

    covariate: Covariate  # of the node's persons
    left: np.ndarray  # the codes that the node has on each side, ascending
    right: np.ndarray
    missing_left: bool  # the larger side takes a missing value, and a nominal level new to the node
    exact: bool = True  # no other division has a higher likelihood
    second_look: float | None = None  # the chi-square of its two sides, where the model asks for one

    @property
    def variable(self) -> str:
        return self.covariate.name

    @property
    def cut(self) -> Any:
        """The highest value or level that goes left, unless the covariate is nominal."""
        return self.covariate.levels[self.left[-1]]

    def goes_left(self, positions: np.ndarray) -> np.ndarray:
        """For values as `Covariate.positions` gives them."""
        if self.covariate.kind == "nominal":
            return ~np.isin(positions, self.right) if self.missing_left else np.isin(positions, self.left)
        cut = self.cut if self.covariate.kind == "numeric" else self.left[-1]
        return np.where(np.isnan(positions), self.missing_left, positions <= cut)

    def sides(self, mention_missing: bool = True) -> tuple[str, str]:
        """Each side in words, to follow the covariate's name."""
        if self.covariate.kind == "nominal":
            words = [", ".join(self.covariate.levels[codes]) for codes in (self.left, self.right)]
        else:
            words = [f"{sign} {self._cut_text()}" for sign in "≤>"]
        if mention_missing and (self.covariate.codes < 0).any():
            words[0 if self.missing_left else 1] += " or missing"
        return words[0], words[1]

    def _cut_text(self) -> str:
        """A number gets as few digits, from four on, as still divide the data's values in the same way."""
        if self.covariate.kind == "numeric":
            following = self.covariate.levels[self.left[-1] + 1]
            if len(as_text(self.cut)) > 8:
                for digits in range(4, 16):
                    if self.cut <= (short := float(f"{(self.cut + following) / 2:.{digits}g}")) < following:
                        return as_text(short)
        return as_text(self.cut)

    def rules(self) -> tuple[str, str]:
        """Each side in words, with the covariate's name."""
        name = f"{self.variable}:" if self.covariate.kind == "nominal" else self.variable
        left, right = self.sides()
        return f"{name} {left}", f"{name} {right}"

    def to_dict(self) -> dict[str, Any]:
        levels, result = self.covariate.levels, dict[str, Any](variable=self.variable)
        if self.covariate.kind == "numeric":
            result["left_if_at_most"] = int(self.cut) if self.cut.is_integer() else float(self.cut)
        else:
            nominal = self.covariate.kind == "nominal"
            sides = (
                (levels[self.left], levels[self.right]) if nominal else np.split(levels, [self.left[-1] + 1])
            )
            result["left_levels"], result["right_levels"] = (side.tolist() for side in sides)
        return result | {"missing": "left" if self.missing_left else "right", "exact": self.exact}


@dataclass(eq=False)
class Node[Kept: NodeFit]:
    """A group of persons with its fit. Nodes are numbered from 1, depth first and left first."""

    rows: np.ndarray  # positions among the tree's persons
    fit: Kept
    depth: int
    id: int = 0
    tests: dict[str, InstabilityTest] = field(default_factory=dict)
    split: Split | None = None
    children: tuple[Node[Kept], ...] = ()
    notes: list[str] = field(default_factory=list)

    @property
    def n(self) -> int:
        return len(self.rows)

    @property
    def warnings(self) -> list[str]:
        return [*self.fit.warnings, *self.notes]

    def walk(self) -> Iterator[Node[Kept]]:
        """This node and all below it, depth first and left first."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += node.children[::-1]
