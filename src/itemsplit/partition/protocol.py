"""What partitioning asks of a model: see `conditional.partitioned` and `analyses.wave_tree.partitioned`."""

from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from itemsplit.partition.candidates import Candidates
from itemsplit.partition.covariates import Grouping


class NodeFit(Protocol):
    """What a node keeps of its fit. It holds nothing by person."""

    @property
    def loglik(self) -> float: ...

    @property
    def n_parameters(self) -> int:
        """Those that are tested."""

    @property
    def warnings(self) -> tuple[str, ...]: ...


class Controls(NamedTuple):
    """Columns by person, such as ability, with which a covariate may be related although nothing differs.

    They span the constant, except that a person whose scores must be 0 may have only zeros. Each column
    counts with what the earlier ones leave of it. By default it is wholly taken out of scores and covariate.
    """

    columns: np.ndarray
    taken: np.ndarray | float = 1.0  # by column: the share of the scores' regression on it that is taken out
    doubt: np.ndarray | float = 0.0  # and the share of a covariate's regression that still adds variance


class Sides(Protocol):
    """The likelihood of the two sides of any division of one covariate's levels."""

    def fit(self, left: np.ndarray) -> tuple[float, Any]:
        """The sum of both sides' maxima, and their estimates. `left` has a flag for each level."""

    def ceilings(self, candidates: Candidates, near: Any, caution: float) -> np.ndarray:
        """What each candidate's log-likelihood can reach at most. With zeros, every candidate is fitted.

        They are tightest `near` some estimates from `fit`, or near the node's own if that is None.
        `caution` multiplies their margin.
        """


class Fitted[Kept: NodeFit](Protocol):
    """A model at its maximum for the persons of one node."""

    @property
    def estimates(self) -> Kept: ...

    @property
    def n_informative(self) -> int:
        """The persons whose scores can differ from 0."""

    def tested(self) -> tuple[np.ndarray, Controls | None]:
        """Each person's scores for the parameters that are tested, and any controls."""

    def refit(self, rows: np.ndarray) -> Self:
        """The model at its maximum for some of these persons."""

    def sides(self, grouping: Grouping) -> Sides: ...

    def second_look(self, left: np.ndarray, right: np.ndarray) -> float | None:
        """A chi-square for these rows against those, from a fit of each, if scores can mislead."""

    def negligible(self, left: np.ndarray) -> str:
        """Why the difference between these persons and the rest is too small to matter, or else ""."""


class Answers[Kept: NodeFit](Protocol):
    """The answers of some persons, under a model that can be fitted to them."""

    @property
    def n_items(self) -> int: ...

    def __len__(self) -> int: ...

    def take(self, rows: np.ndarray) -> Self: ...

    def fit(self) -> Fitted[Kept]: ...
