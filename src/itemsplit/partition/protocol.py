"""What partitioning asks of a model. `conditional.partitioned` gives it for the Rasch tree."""

from typing import Any, Protocol, Self, TypeVar

import numpy as np

from itemsplit.partition.candidates import Candidates
from itemsplit.partition.covariates import Grouping


class NodeFit(Protocol):
    """What a node keeps of its fit. It holds nothing by person."""

    @property
    def loglik(self) -> float: ...

    @property
    def n_parameters(self) -> int: ...


Kept = TypeVar("Kept", bound=NodeFit, covariant=True)


class Sides(Protocol):
    """The likelihood of the two sides of any division of one covariate's levels."""

    def fit(self, left: np.ndarray) -> tuple[float, Any]:
        """The sum of both sides' maxima, and their estimates. `left` has a flag for each level."""

    def ceilings(self, candidates: Candidates, near: Any, caution: float) -> np.ndarray:
        """What each candidate's log-likelihood can reach at most. With zeros, every candidate is fitted.

        They are tightest `near` some estimates from `fit`, or near the node's own if that is None.
        `caution` multiplies their margin.
        """


class Fitted(Protocol[Kept]):
    """A model at its maximum for the persons of one node."""

    @property
    def estimates(self) -> Kept: ...

    @property
    def n_informative(self) -> int:
        """The persons whose scores can differ from 0."""

    @property
    def information(self) -> np.ndarray: ...

    def scores(self) -> np.ndarray:
        """Each person's derivatives by the parameters that may differ between nodes. A new array."""

    def refit(self, rows: np.ndarray) -> Self:
        """The model at its maximum for some of these persons."""

    def sides(self, grouping: Grouping) -> Sides: ...

    def negligible(self, left: np.ndarray) -> str:
        """Why the difference between these persons and the rest is too small to matter, or else ""."""


class Answers(Protocol[Kept]):
    """The answers of some persons, under a model that can be fitted to them."""

    @property
    def n_items(self) -> int: ...

    def __len__(self) -> int: ...

    def take(self, rows: np.ndarray) -> Self: ...

    def fit(self) -> Fitted[Kept]: ...
