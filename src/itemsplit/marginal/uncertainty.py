"""From a maximum to the standard error and interval of any function of its parameters."""

from collections.abc import Collection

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
        self.kind, self.clusters = ("cluster", clusters) if kind and clusters else (kind, None)
        self.covariance = solution.inverse if kind else None
        self.undetermined: list[Parameter] = []
        if self.covariance is not None and self.kind != "observed":
            filling = self.clusters.products if self.clusters else score_products
            products = filling(design.likelihood, solution.point)
            design.prior.add_curvature(solution.point.x, products)  # or what a prior holds would seem known
            self.covariance = self.covariance @ products @ self.covariance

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
        if any(p in self.runaways for p, _ in gradient):
            return Estimate()
        # The information shows what the data leave open, even if no standard error is wanted.
        if standard_error(gradient, self.solution.inverse) > UNDETERMINED * unit:
            self.undetermined.append(parameter)
            return Estimate()
        found = delta_method(value, gradient, self.covariance, self.df(groups))
        return self.linking.widened(found, gradient, self.df(groups)) if self.linking else found
