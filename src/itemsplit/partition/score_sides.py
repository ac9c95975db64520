"""The search for a split by its score statistic, for a model whose sides differ in more than is tested.

The sides' likelihood would then lead the split to whatever differs most. This one is the node's own, plus
what a Newton step in the tested parameters would gain.
"""

import numpy as np

from itemsplit.partition.candidates import Candidates, Cuts, Subsets
from itemsplit.partition.covariates import Grouping
from itemsplit.partition.kernels.sums import group_sums
from itemsplit.partition.protocol import Fitted
from itemsplit.partition.statistics import Scores


class ScoreSides:
    """Implements `Sides`. Its ceilings are the very values, so the search looks at one candidate."""

    def __init__(self, fitted: Fitted, grouping: Grouping) -> None:
        order, self.loglik = grouping.order, fitted.estimates.loglik
        self.scores = scores = Scores.of(*fitted.tested()).of_persons(order, has_controls=True)
        columns = np.c_[scores.counted, scores.values, scores.controls]
        self.by_level = group_sums(columns, np.arange(len(order)), grouping.ends)

    def fit(self, left: np.ndarray) -> tuple[float, None]:
        return self.ceilings(Subsets(left[None]), None, 1.0).item(), None

    def ceilings(self, candidates: Candidates, near: None, caution: float) -> np.ndarray:
        if isinstance(candidates, Cuts):
            sums = self.by_level.cumsum(axis=0)[candidates.last_left]
        else:
            sums = candidates.members @ self.by_level
        sizes, values, controls = np.split(sums, [1, 1 + self.scores.rank], axis=1)
        return self.loglik + (values**2).sum(axis=1) / self.scores.variances(sizes[:, 0], controls) / 2
