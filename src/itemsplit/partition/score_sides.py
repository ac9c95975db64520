"""The search for a split by its score statistic, for a model whose sides differ in more than is tested.

The sides' likelihood would then lead the split to whatever differs most. This one is the node's own, plus
what a Newton step in the tested parameters would gain.
"""

import numpy as np

from itemsplit.partition.candidates import Candidates, Cuts, Subsets
from itemsplit.partition.covariates import Grouping
from itemsplit.partition.protocol import Fitted
from itemsplit.partition.statistics import Scores, Sums


class ScoreSides:
    """Implements `Sides`. Its ceilings are the very values, so the search looks at one candidate."""

    def __init__(self, fitted: Fitted, grouping: Grouping) -> None:
        order, self.loglik = grouping.order, fitted.estimates.loglik
        self.scores = Scores.of(*fitted.tested()).of_persons(order, has_controls=True)
        self.by_level = self.scores.by_group(np.arange(len(order)), grouping.ends)

    def fit(self, left: np.ndarray) -> tuple[float, None]:
        return self.ceilings(Subsets(left[None]), None, 1.0).item(), None

    def ceilings(self, candidates: Candidates, near: None, caution: float) -> np.ndarray:
        if isinstance(candidates, Cuts):
            sums = Sums(*(each.cumsum(axis=0)[candidates.last_left] for each in self.by_level))
        else:
            sums = Sums(*(candidates.members @ each for each in self.by_level))
        return self.loglik + sums.squares / self.scores.variances(sums) / 2
