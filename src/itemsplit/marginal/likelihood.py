"""The marginal log-likelihood of a design, with its first and second derivatives."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import iadd

import numpy as np

from itemsplit.marginal.design import SHIFT_PRIOR, Design
from itemsplit.marginal.grid import Demand, Grid
from itemsplit.marginal.kernels.information import score_expansion
from itemsplit.marginal.kernels.items import complete_information, item_tables, row_values
from itemsplit.marginal.kernels.layout import LANES
from itemsplit.marginal.kernels.posterior import expectation
from itemsplit.parallel import thread_map

# Persons per task. The tasks, and so the order of every sum, do not depend on the number of threads.
PART = 4096
ANGLE_STEP = 1e-6


@dataclass(slots=True)
class Point:
    """The log-likelihood at x, less any penalty, as one grid gives it."""

    x: np.ndarray
    grid: Grid
    loglik: float
    gradient: np.ndarray
    weights: np.ndarray
    expectations: list[tuple[np.ndarray, np.ndarray]]  # by group: the rows' gradient and the expected counts
    wave_information: np.ndarray  # by wave and node
    slot_information: float  # the highest peak of one item version


class Likelihood:
    def __init__(self, design: Design) -> None:
        self.design = design
        self.demand = Demand(design.sample.n_persons, design.waves, design.correlation.pooled_waves)
        self.parts = [  # (group, start, stop, whether it leads its group)
            (group, start, min(start + PART, last), start == first)
            for group, (first, last) in enumerate(pairwise(design.sample.first_person.tolist()))
            for start in range(first, last, PART)
        ]

    def at(self, x: np.ndarray, grid: Grid) -> Point:
        design = self.design
        weights, pullback = design.correlation.weights(x[design.angles], grid)
        shared = grid.z, grid.normal, weights
        results = thread_map(lambda part: expectation(x, design.layout, *part, *shared), self.parts)

        loglik, gradient, weight_gradient, rows, counts, information, slot_peak = next(results)
        expectations = [(rows, counts)]
        for (_, _, _, leads), part in zip(self.parts[1:], results, strict=True):
            loglik += part[0]
            gradient += part[1]
            weight_gradient += part[2]
            if leads:
                expectations.append(part[3:5])
            else:
                expectations[-1] = expectations[-1][0] + part[3], expectations[-1][1] + part[4]
        gradient[design.angles] = pullback(weight_gradient)
        if design.penalised:
            loglik -= design.penalty(x)
            gradient[design.penalised] -= x[design.penalised] / SHIFT_PRIOR**2
        return Point(x, grid, loglik, gradient, weights, expectations, information, slot_peak)

    def first_grid(self, x: np.ndarray) -> Grid:
        layout = self.design.layout
        information = item_tables(row_values(x, layout, 0)[0], layout, np.arange(-4.0, 4.0, 0.5))[2:]
        return self.needed_grid(x, *information)

    def needed_grid(self, x: np.ndarray, wave_information: np.ndarray, slot_information: float) -> Grid:
        least = self.design.correlation.least_eigenvalue(x[self.design.angles])
        return self.demand.grid(float(wave_information.max()), slot_information, least)

    def information(self, point: Point, degree: int | None = None) -> np.ndarray:
        """The observed information. Degree 1 gives a cheap one that is good enough to steer by."""
        design, x, grid = self.design, point.x, point.grid
        degree = degree or self.sufficient_degree(point)
        precision = "float32" if degree == 1 else "float64"
        groups = [group for group, _, _, leads in self.parts if leads]
        information = np.zeros((x.size, x.size))
        for group, (rows, counts) in zip(groups, point.expectations, strict=True):
            information += complete_information(x, design.layout, group, grid.z, counts, rows)

        def missing_information(part: tuple[int, int, int, bool]) -> np.ndarray:
            expansions = self._expansions(x, grid, point.weights, part, degree)
            factors = (factor.astype(precision, copy=False) for factor, _ in expansions)
            return reduce(iadd, (factor @ factor.T for factor in factors))

        for missing in thread_map(missing_information, self.parts):
            information -= missing
        for p in design.penalised:
            information[p, p] += SHIFT_PRIOR**-2

        # Louis's formula fails for a correlation at rho = 1, so those rows are differences of the gradient.
        for p, moved in self._moved_angles(x, ANGLE_STEP):
            information[p] = information[:, p] = (point.gradient - self.at(moved, grid).gradient) / ANGLE_STEP
        return information

    def sufficient_degree(self, point: Point) -> int:
        """The polynomials must follow the steepest item across the width of a posterior."""
        variance = float(((1 + point.wave_information) ** -1 @ point.grid.normal).max())
        needed = 1 + math.ceil(7 * math.sqrt(point.slot_information * variance))
        # In a short test more of the information is missing, and more degrees cost little.
        return min(max(needed, 100 // len(self.design.fitted)), 16, point.grid.size // 2)

    def score_products(self, point: Point) -> np.ndarray:
        """The sum of the outer products of the persons' scores: the filling of the sandwich."""
        x, grid, angles = point.x, point.grid, self.design.angles
        moved = {
            p: (there, self.design.correlation.weights(there[angles], grid)[0])
            for p, there in self._moved_angles(x, ANGLE_STEP)
        }

        def products(part: tuple[int, int, int, bool]) -> np.ndarray:
            def person_terms(x: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
                return [
                    np.hstack(term) for term in zip(*self._expansions(x, grid, weights, part, 0), strict=True)
                ]

            scores, loglik = person_terms(x, point.weights)
            for p, there in moved.items():
                scores[p] = (person_terms(*there)[1] - loglik) / ANGLE_STEP
            return scores @ scores.T

        return np.sum(list(thread_map(products, self.parts)), axis=0)

    def _moved_angles(self, x: np.ndarray, step: float) -> Iterator[tuple[int, np.ndarray]]:
        for p in range(self.design.angles.start, self.design.angles.stop):
            moved = x.copy()
            moved[p] += step
            yield p, moved

    def _expansions(
        self, x: np.ndarray, grid: Grid, weights: np.ndarray, part: tuple[int, int, int, bool], degree: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        group, start, stop, _ = part
        block = LANES * max(2, min(16, 1500 // (x.size * self.design.waves * max(degree, 1))))
        for begin in range(start, stop, block):
            end = min(begin + block, stop)
            yield score_expansion(
                x, self.design.layout, group, begin, end, degree, grid.z, grid.normal, weights
            )
