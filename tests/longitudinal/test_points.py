"""Each person's own points, and the lanes in which the kernels take them."""

from dataclasses import replace

import numba
import numpy as np
import pytest

import itemsplit
from itemsplit.marginal.design import Design
from itemsplit.marginal.engines.point_sets import point_sets
from itemsplit.marginal.engines.points import PointsEngine
from itemsplit.marginal.fitting import fit_design
from itemsplit.marginal.kernels.elementary import exp
from itemsplit.marginal.kernels.lanes import in_lanes, largest, summed
from itemsplit.marginal.options import FitOptions


def test_lanes_compute_what_numpy_does():
    @numba.njit
    def in_place(numbers):
        lanes, found = in_lanes(numbers), np.empty((2, len(numbers)))
        for i in range(len(lanes)):
            lanes[i, 1] += 1 / exp(min(lanes[i, 0], 2) - 3) * max(lanes[i, 1], lanes[i, 0])
            found[0, i], found[1, i] = summed(lanes[i, 1]), largest(lanes[i, 1])
        return found

    numbers = np.random.default_rng(0).normal(0, 30, (5, 16))
    first, second = numbers[:, :8], numbers[:, 8:]
    expected = second + 1 / np.exp(np.minimum(first, 2) - 3) * np.maximum(second, first)
    found = in_place(numbers)
    assert second == pytest.approx(expected, rel=1e-13)
    assert found == pytest.approx(np.array([expected.sum(axis=1), expected.max(axis=1)]), rel=1e-12)


@pytest.mark.parametrize("dimensions", [1, 2, 3, 7, 12])
def test_the_points_have_the_moments_of_a_normal_vector(dimensions):
    e, log_weight = point_sets(dimensions, level=2)
    weight = np.exp(log_weight)
    assert e * weight @ e.transpose(0, 2, 1) == pytest.approx(np.tile(np.eye(dimensions), (len(e), 1, 1)))
    assert e**3 @ weight == pytest.approx(0, abs=1e-12)
    assert (e**4 @ weight).mean() == pytest.approx(3, rel=0.01)
    assert (np.exp(e[:, -1]) @ weight).mean() == pytest.approx(np.exp(0.5), rel=0.002)


def test_points_agree_with_the_exact_grid_where_persons_leave_skip_and_come_late():
    data = itemsplit.simulate(persons=600, items=6, waves=3, categories=3, slopes=1.8, mu=0.3, seed=2)
    absent = np.random.default_rng(0).random((600, 3, 1)) < [[0.1], [0.3], [0.4]]
    sample, model = FitOptions().prepare(replace(data, answers=np.where(absent, -1, data.answers)), "gpcm")
    design = Design(sample, model)
    exact = fit_design(design)
    design.engine = design.likelihood = PointsEngine(design.structure, sample)
    found = fit_design(design)
    assert "points" in found.calibration.rule
    assert found.loglik == pytest.approx(exact.loglik, abs=0.1)
    for name in exact.population.keys() - {"sigma1"}:
        estimate, se, *_ = exact.population[name]
        assert found.population[name].estimate == pytest.approx(estimate, abs=0.03 * se)
        assert found.population[name].se == pytest.approx(se, rel=0.01)
