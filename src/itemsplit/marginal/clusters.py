"""Standard errors for persons who come in clusters, such as classes or sites."""

from collections.abc import Collection

import numpy as np

from itemsplit.errors import InputError
from itemsplit.marginal.likelihood import Likelihood, PersonTerms, Point
from itemsplit.marginal.sample import Sample

FEWEST = 5


class Clusters:
    def __init__(self, sample: Sample, labels: np.ndarray) -> None:
        """`labels` is by row of the data."""
        data, rows = sample.data, sample.rows
        self.of_row = np.zeros(len(labels), int)
        self.of_row[rows] = np.unique(labels[rows], return_inverse=True)[1]
        self.sizes = np.zeros((self.of_row.max() + 1, len(sample.group_sizes)))  # by cluster and group
        np.add.at(self.sizes, (self.of_row[rows], 0 if data.group is None else data.group[rows]), 1)
        self.groups = data.groups

    def require_enough(self) -> None:
        if len(self.sizes) < FEWEST:
            raise InputError(
                f"--cluster: {len(self.sizes)} clusters are too few, and a standard error needs {FEWEST}. "
                "Allow for so few with --covariates instead."
            )
        for g in np.flatnonzero(np.count_nonzero(self.sizes, axis=0) == 1).tolist():
            raise InputError(
                f"--cluster: all of group {self.groups[g]} is in one cluster, so the group's effect "
                "cannot be told from that cluster's."
            )

    def products(self, likelihood: Likelihood, point: Point) -> np.ndarray:
        """Of the clusters' summed scores, which is the filling of the sandwich.

        A cluster draws its groups' means towards itself, and so its scores are too small. They are raised for
        that leverage, as Bell and McCaffrey (2002) do.
        """

        def summed(terms: PersonTerms) -> tuple[np.ndarray, np.ndarray]:
            order = np.argsort(cluster := self.of_row[terms.rows], kind="stable")
            present, starts = np.unique(cluster[order], return_index=True)
            return present, np.add.reduceat(terms.scores[order], starts)

        totals = np.zeros((len(self.sizes), point.x.size))
        for present, scores in likelihood.map_persons(point, summed):
            totals[present] += scores
        shares = self.sizes / np.maximum(self.sizes.sum(axis=0), 1)  # of each group
        leverage = (shares * self.sizes).sum(axis=1) / self.sizes.sum(axis=1)
        return totals.T / (1 - leverage) @ totals

    def df(self, groups: Collection[int] | None = None) -> float:
        """For a contrast of these groups' means, or of all.

        It is Kish's effective number of clusters, less one; or less one for each group, if none share any.
        """
        sizes = self.sizes if groups is None else self.sizes[:, sorted(groups)]
        sizes = sizes[:, sizes.any(axis=0)]
        weights = (sizes / sizes.sum(axis=0)).sum(axis=1)
        spent = sizes.shape[1] if np.count_nonzero(sizes, axis=1).max() == 1 else 1
        return max(float(weights.sum() ** 2 / (weights**2).sum()) - spent, 1.0)


def stated_clusters(sample: Sample) -> Clusters | None:
    return None if sample.data.cluster is None else Clusters(sample, sample.data.cluster)
