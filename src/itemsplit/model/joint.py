"""The joint model of memory and stable effects, in which no item has to be selected.

Item i has one *strength* s of dependence, and all items share the *stable share* w of it, from 0 to 1:

    p = max(s, 0), smoothed        shift d = s - w p        variance of the stable effect tau^2 = 2 w p

A shift d and a variance 2 d give two answers about the same odds ratio, so s is well determined at any w.
At w = 0 this is Andrich and Kreiner's model, and at w = 1 the two-tier model.
"""

from typing import NamedTuple

import numpy as np

from itemsplit.model.parameters import Kind, Parameter
from itemsplit.model.structure import Structure

SHARE = Parameter(Kind.SHARE)
# Past 1 the shifts are negative. An estimate that stopped at 1 would be biased where 1 is the truth.
MOST_SHARE = 1.5
SMOOTHING = 0.1  # p is half of this at s = 0
# Weak normal priors. The first keeps the strength of an item finite when nobody changes their answer. It is
# around the items' mean, since to draw them all towards 0 would favour memory, which needs less strength.
STRENGTH_PRIOR = 4.0
# This gives w a value and a finite variance where there is no dependence to share out. Its mean is below 1/2,
# because an estimate can pass 1 but not 0, and so is too high on average.
SHARE_PRIOR = 0.25, 1.0
ALIKE = 0.5  # the SD of a group's SD or angle around the groups' mean, which keeps a small group's sensible


class Causes(NamedTuple):
    """Positions in x. The shifts and variances follow from the others, item by item."""

    share: int
    strengths: list[int]
    shifts: list[int]
    variances: list[int]

    def expanded(self, x: np.ndarray) -> np.ndarray:
        """x, with the shifts and variances filled in."""
        s, full = x[self.strengths], x.copy()
        stable = x[self.share] * (s + np.hypot(s, SMOOTHING)) / 2
        full[self.shifts], full[self.variances] = s - stable, 2 * stable
        return full

    def pulled_back(self, x: np.ndarray, derivatives: np.ndarray) -> np.ndarray:
        """From derivatives by the expanded x, along the last axis, to those by x."""
        by_strength, by_share = self._stable_part(x)
        by_shift, found = derivatives[..., self.shifts], derivatives.copy()
        by_stable = 2 * derivatives[..., self.variances] - by_shift
        found[..., self.strengths] += by_shift + by_stable * by_strength
        found[..., self.share] += by_stable @ by_share
        found[..., self.shifts + self.variances] = 0.0
        return found

    def expanded_covariance(self, x: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        jacobian = self.pulled_back(x, np.eye(x.size))
        return jacobian @ covariance @ jacobian.T

    def _stable_part(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The derivatives of w p, by s and by w."""
        s = x[self.strengths]
        root = np.hypot(s, SMOOTHING)
        return x[self.share] * (1 + s / root) / 2, (s + root) / 2


def causes_of(structure: Structure) -> Causes | None:
    """Nothing unless the model is joint, and some item's answers have a predecessor."""
    index = structure.index
    if SHARE not in index:
        return None
    items = [parameter.item for parameter in index if parameter.kind is Kind.STRENGTH]
    kinds = Kind.STRENGTH, Kind.SHIFT, Kind.STABLE
    return Causes(index[SHARE], *([index[Parameter(kind, item)] for item in items] for kind in kinds))
