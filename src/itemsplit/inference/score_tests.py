"""Score tests of parameters that a model holds at 0, for any likelihood, without fitting the larger model.

One evaluation of the larger model gives a quadratic in the added parameters, with the others profiled out.
Any set of them can then be freed or tested by linear algebra.
"""

from collections.abc import Sequence

import numpy as np

from itemsplit.inference.comparison import LikelihoodRatio, chi_square
from itemsplit.marginal.design import Design
from itemsplit.marginal.likelihood import Point
from itemsplit.marginal.maximise import Solution, maximise, steered_by
from itemsplit.marginal.solution import invert
from itemsplit.marginal.start import starting_values

UNINFORMED = 1e-4  # a direction that keeps less than this share of its information is not identified


class Extension:
    def __init__(self, null: Design, best: Point, larger: Design) -> None:
        """The two designs must have the same engine."""
        index = larger.structure.index
        shared = [index[parameter] for parameter in null.structure.index]
        self.added = [parameter for parameter in index if parameter not in null.structure.index]
        added = [index[parameter] for parameter in self.added]
        x = np.zeros(larger.size)
        x[shared] = best.x
        point = larger.likelihood.at(x, best.rule)
        information = larger.likelihood.information(point)

        self._at = dict(zip(index, x.tolist(), strict=True))
        self._index, self._information, self._rule = index, information, best.rule
        self.null_information = information[np.ix_(shared, shared)]
        cross = information[np.ix_(shared, added)]
        self.null_inverse = invert(self.null_information, null.box.interior(best.x))[0]
        # How the null model's estimates move with each added parameter.
        self.response = -self.null_inverse @ cross
        self.precision = information[np.ix_(added, added)] + cross.T @ self.response
        self.score = (
            point.gradient[added] + np.where(null.box.interior(best.x), best.gradient, 0) @ self.response
        )
        self.scale = np.sqrt(np.abs(information.diagonal()[added]) + 1e-12)

    def maximum_of(self, between: Design) -> Solution:
        """Of a model between the two. With the information that is known, that takes few steps."""
        own = [self._index[parameter] for parameter in between.structure.index]
        x, information = starting_values(between, self._at), self._information[np.ix_(own, own)]
        return maximise(between.likelihood, between.box, x, self._rule, steering=steered_by(information))

    def tests(self, sets: Sequence[list[int]], freed: list[int]) -> list[LikelihoodRatio]:
        """Of each set of added parameters, while the `freed` ones are estimated. They number `added`."""
        through = self.precision[:, freed] @ self.covariance(self.precision, freed)[0]
        score = self.score - through @ self.score[freed]
        precision = self.precision - through @ self.precision[freed]
        found = []
        for own in sets:
            covariance, rank = self.covariance(precision, own)
            found.append(chi_square(score[own] @ covariance @ score[own] / 2, rank))
        return found

    def covariance(self, precision: np.ndarray, chosen: list[int]) -> tuple[np.ndarray, int]:
        """Of the chosen parameters' estimates, and the number of directions in which they are identified."""
        scale = self.scale[chosen]
        values, vectors = np.linalg.eigh(precision[np.ix_(chosen, chosen)] / np.outer(scale, scale))
        kept = vectors[:, values > UNINFORMED] / scale[:, None]
        return kept / values[values > UNINFORMED] @ kept.T, kept.shape[1]
