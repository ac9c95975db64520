"""From a maximum to the standard error and interval of any function of its parameters."""

from collections.abc import Collection

import numpy as np

from itemsplit.marginal.clusters import Clusters
from itemsplit.marginal.design import Design
from itemsplit.marginal.likelihood import score_products
from itemsplit.marginal.linking import Linking
from itemsplit.marginal.maximise import Solution
from itemsplit.marginal.solution import find_runaways
from itemsplit.model.estimates import Estimate, Gradient, delta_method, standard_error
from itemsplit.model.parameters import Parameter

UNDETERMINED = 5.0  # a mean, a log SD or a correlation with a standard error above this is not known at all


class Uncertainty:
    """`kind` is "observed", "sandwich", "cluster" or None. In the `undetermined`, the likelihood is flat."""

    def __init__(
        self,
        design: Design,
        solution: Solution,
        kind: str | None,
        clusters: Clusters | None = None,
        linking: Linking | None = None,
    ) -> None:
        self.solution, self.runaways, self.linking = solution, find_runaways(design, solution), linking
        self.clusters = clusters if kind else None
        self.kind = "cluster" if self.clusters else kind
        self.covariance = solution.inverse if kind else None
        self.trait_size, self.follow_up = len(design.trait.parameters), design.follow_up
        self.undetermined: list[Parameter] = []
        if self.covariance is not None and self.kind != "observed":
            filling = self.clusters.products if self.clusters else score_products
            products = filling(design.likelihood, solution.point)
            design.prior.add_curvature(solution.point.x, products)  # or what a prior holds would seem known
            self.covariance = self.covariance @ products @ self.covariance
        if self.covariance is not None and design.trait.covariates:
            self.covariance = self.covariance + self._of_centring(design)

    def _of_centring(self, design: Design) -> np.ndarray:
        """A change is that at the covariates' means, and another sample would have had other means."""
        trait, x, rows = design.trait, self.solution.point.x, design.sample.rows
        effects = x[trait.coefficients] - (0 if design.model.known else x[trait.coefficients][:, :1])
        moves = design.sample.predictors.values[rows] @ effects / len(rows)  # by person and wave
        if self.clusters:
            moves = np.array([np.bincount(self.clusters.of_row[rows], own) for own in moves.T]).T
        added, means = np.zeros((x.size, x.size)), np.ravel(trait.means)
        added[np.ix_(means, means)] = np.tile(moves.T @ moves, (len(trait.means), len(trait.means)))
        return added

    def df(self, groups: Collection[int] | None = None) -> float | None:
        return self.clusters.df(groups) if self.clusters else None

    def estimate(
        self,
        parameter: Parameter,
        value: float,
        gradient: Gradient,
        groups: Collection[int] | None = None,
        unit: float = 1,
    ) -> Estimate:
        """`groups` are those that it rests on."""
        ran_away = any(p in self.runaways and p < self.trait_size for p, _ in gradient)
        if ran_away or not self.follow_up.suffices(parameter):
            return Estimate()
        # The information shows what the data leave open, even if no standard error is wanted.
        if standard_error(gradient, self.solution.inverse) > UNDETERMINED * unit:
            self.undetermined.append(parameter)
            return Estimate()
        found = delta_method(value, gradient, self.covariance, self.df(groups))
        return self.linking.widened(found, gradient, self.df(groups)) if self.linking else found

    def p_value(self, value: float, gradient: Gradient, groups: Collection[int]) -> float:
        se = standard_error(gradient, self.covariance)
        return (self.linking or Linking()).p_value(value, se, gradient, self.df(groups))
