"""The profile-likelihood interval of a correlation at its bound, where a standard error means nothing."""

import math

import numpy as np

from itemsplit.marginal.design import Design
from itemsplit.marginal.grid import Grid
from itemsplit.marginal.likelihood import Likelihood, Point
from itemsplit.marginal.maximise import maximise
from itemsplit.marginal.solution import Solution
from itemsplit.marginal.trait import Pair

DROP = 3.841459 / 2  # half the 95% point of chi-square with one degree of freedom


class Pulled(Likelihood):
    """The likelihood with a spring that pulls one correlation. Its maximum lies on the profile curve."""

    def __init__(self, design: Design, pair: Pair, target: float, stiffness: float) -> None:
        super().__init__(design)
        self.pair, self.target, self.stiffness = pair, target, stiffness

    def stretch(self, x: np.ndarray) -> float:
        return float(self.design.correlation.matrix(x[self.design.angles])[self.pair]) - self.target

    def at(self, x: np.ndarray, grid: Grid) -> Point:
        point, stretch, angles = super().at(x, grid), self.stretch(x), self.design.angles
        point.loglik -= self.stiffness * stretch**2 / 2
        point.gradient[angles] -= (
            self.stiffness * stretch * self.design.correlation.jacobian(x[angles])[:, *self.pair]
        )
        return point


def profile_limit(solution: Solution, pair: Pair) -> float:
    """The inner end of the 95% interval of a correlation of 1 or -1."""
    design, correlation = solution.design, solution.design.correlation
    matrix = correlation.matrix(solution.x[design.angles])
    bound, distance = math.copysign(1, matrix[pair]), 0.03
    known: list[tuple[float, float]] = []  # (log distance from the bound, log drop in the log-likelihood)
    for _ in range(10):
        x, shrink = solution.x.copy(), min(distance, 0.9)
        x[design.angles] = correlation.angles((1 - shrink) * matrix + shrink * np.eye(design.waves))
        pulled = Pulled(design, pair, bound * (1 - distance), 30 / distance**2)
        point = maximise(pulled, design.within_bounds(x)).point
        stretch = pulled.stretch(point.x)
        drop = solution.point.loglik - point.loglik - pulled.stiffness * stretch**2 / 2
        if distance == 2 and drop < DROP:
            return -bound
        known.append((math.log(max(distance - bound * stretch, 1e-9)), math.log(max(drop, 1e-3))))

        # The drop grows as a power of the distance, between the first and the second.
        (last, height), (earlier, earlier_height) = known[-1], known[max(len(known) - 2, 0)]
        power = (height - earlier_height) / (last - earlier) if abs(last - earlier) > 1e-6 else 1.5
        change = (math.log(DROP) - height) / min(max(power, 0.5), 3)
        if abs(drop - DROP) < 0.02:
            return bound * (1 - math.exp(last + change))
        distance = min(distance * math.exp(min(change, 1.5)), 2)
    return bound * (1 - distance)
