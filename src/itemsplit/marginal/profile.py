"""The profile-likelihood interval of a correlation at its bound, where a standard error means nothing."""

import math
from dataclasses import dataclass

import numpy as np

from itemsplit.marginal.design import Design
from itemsplit.marginal.likelihood import Point
from itemsplit.marginal.maximise import maximise
from itemsplit.marginal.penalties import Penalised, Penalty
from itemsplit.model.correlations import Correlation, Pair

DROP = 3.841459 / 2  # half the 95% point of chi-square with one degree of freedom
CLOSE_ENOUGH = 0.02  # to that drop. One more step of the interpolation follows
MAX_TRIES = 10
FIRST_DISTANCE, OTHER_BOUND = 0.03, 2  # from the bound
STIFFNESS = 30  # over the squared distance: far more than the profile's own curvature near DROP
STEP = 1e-6  # of the finite differences that give the spring's curvature


@dataclass(frozen=True)
class Spring(Penalty):
    """A penalty that pulls one correlation. The maximum under it lies on the profile curve."""

    correlation: Correlation
    angles: slice
    pair: Pair
    target: float
    stiffness: float

    def stretch(self, x: np.ndarray) -> float:
        return float(self.correlation.matrix(x[self.angles])[self.pair]) - self.target

    def value(self, x: np.ndarray) -> float:
        return self.stiffness * self.stretch(x) ** 2 / 2

    def gradient(self, x: np.ndarray) -> np.ndarray:
        gradient, angles = np.zeros(x.size), self.angles
        gradient[angles] = (
            self.stiffness * self.stretch(x) * self.correlation.jacobian(x[angles])[:, *self.pair]
        )
        return gradient

    def add_curvature(self, x: np.ndarray, information: np.ndarray) -> None:
        gradient = self.gradient(x)
        for p in range(self.angles.start, self.angles.stop):
            moved = x.copy()
            moved[p] += STEP
            information[p] += (self.gradient(moved) - gradient) / STEP


def profile_limit(design: Design, best: Point, group: int, pair: Pair) -> float:
    """The inner end of the 95% interval of a correlation of 1 or -1."""
    correlation, own = design.trait.correlation, design.trait.angles[group]
    angles = best.x[own]
    bound, distance = math.copysign(1, correlation.matrix(angles)[pair]), FIRST_DISTANCE
    known: list[tuple[float, float]] = []  # (log distance from the bound, log drop in the log-likelihood)
    for _ in range(MAX_TRIES):
        x = best.x.copy()
        x[own] = correlation.shrunk(angles, min(distance, 0.9))
        spring = Spring(
            correlation, own, pair, target=bound * (1 - distance), stiffness=STIFFNESS / distance**2
        )
        point = maximise(Penalised(design.likelihood, spring), design.box, design.box.nearest(x)).point
        drop = best.loglik - point.loglik - spring.value(point.x)
        if distance == OTHER_BOUND and drop < DROP:
            return -bound
        reached = distance - bound * spring.stretch(point.x)
        known.append((math.log(max(reached, 1e-9)), math.log(max(drop, 1e-3))))

        # The drop grows as a power of the distance, between the first and the second.
        (last, height), (earlier, earlier_height) = known[-1], known[max(len(known) - 2, 0)]
        power = (height - earlier_height) / (last - earlier) if abs(last - earlier) > 1e-6 else 1.5
        change = (math.log(DROP) - height) / min(max(power, 0.5), 3)
        if abs(drop - DROP) < CLOSE_ENOUGH:
            return bound * (1 - math.exp(last + change))
        distance = min(distance * math.exp(min(change, 1.5)), OTHER_BOUND)
    return bound * (1 - distance)
