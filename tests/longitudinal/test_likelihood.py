"""The compiled likelihood against its plain twin, and the properties that it must have."""

from dataclasses import replace

import numpy as np
import oracle
import pytest
from itemsplit.marginal.estimates import Estimates
from itemsplit.marginal.grid import Grid
from oracle import draw

import itemsplit
from itemsplit.marginal import likelihood as likelihood_module
from itemsplit.marginal.design import Design
from itemsplit.marginal.kernels.elementary import exp, log
from itemsplit.marginal.likelihood import Likelihood
from itemsplit.marginal.maximise import maximise
from itemsplit.marginal.start import starting_values

SPLIT = {"split": ["i1", "i2"], "drift": ["i3"]}
NEAR_ONE = [[1, 0.98, 0.6], [0.98, 1, 0.6], [0.6, 0.6, 1]]
# name: (how the data are drawn, how they are fitted, the twin's nodes per wave)
CASES = {
    "rasch": ({}, {"model": "rasch"}, 61),
    "split": ({"dependent": [1, 2], "missing": 0.15}, SPLIT, 61),
    "shared_slope": ({"dependent": [1, 2]}, {**SPLIT, "split_form": "shared_slope"}, 61),
    "symmetric": (
        {"categories": 4, "dependent": [1]},
        {"model": "gpcm", **SPLIT, "split_form": "symmetric"},
        101,
    ),
    "penalised": ({"dependent": [1, 2]}, {**SPLIT, "split_form": "penalised"}, 61),
    "categories": ({"categories": 3, "missing": 0.1}, {"model": "gpcm", **SPLIT}, 81),
    "groups": ({"effects": [[0, 0], [0.4, 0.9], [-0.3, 0]], "missing": 0.1}, SPLIT, 61),
    "one_wave": ({"waves": 1}, {}, 201),
    "four_items": ({"items": 4, "persons": 1000, "slopes": [1, 2.5, 1.5, 2]}, {}, 101),
    "long_test": ({"items": 200, "persons": 60}, {"model": "rasch"}, 141),
    "wide_trait": ({"sd": 4, "items": 12}, {"model": "rasch"}, 161),
    "rho_near_one": ({"rho": 0.99, "items": 30, "persons": 400}, {}, 101),
    "rho_one": ({"rho": 1.0, "items": 12, "dependent": [1, 2, 3]}, {}, 101),
    "negative_rho": ({"rho": -0.9, "items": 15}, {"model": "rasch"}, 81),
    "three_waves": ({"waves": 3, "persons": 200, "missing": 0.1}, {"model": "rasch", **SPLIT}, 35),
    "three_near_one": (
        {"waves": 3, "persons": 200, "rho": NEAR_ONE, "dependent": [1]},
        {"model": "rasch"},
        41,
    ),
    "markov": ({"waves": 3, "persons": 200}, {"trait": "markov"}, 41),
    "markov_near_one": ({"waves": 3, "persons": 200, "rho": 1.0}, {"model": "rasch", "trait": "markov"}, 45),
    "four_waves": ({"waves": 4, "persons": 100, "items": 6}, {"model": "rasch"}, 25),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    drawn, fitted, nodes = CASES[request.param]
    return itemsplit.fit(draw(1, **drawn), **fitted), nodes


def test_loglik_is_the_twins(case):
    fit, nodes = case
    assert not {"not_converged", "inaccurate", "not_identified"} & set(fit.flags)
    assert fit.loglik == pytest.approx(oracle.loglik(fit, nodes), abs=1e-3)


def test_gradient_equals_finite_differences(case):
    solution = case[0].solution
    design, grid = solution.design, solution.point.grid
    likelihood, rng = Likelihood(design), np.random.default_rng(2)
    x = solution.x + 0.03 * rng.normal(size=design.size) * design.free
    gradient = likelihood.at(x, grid).gradient
    for direction in rng.normal(size=(3, design.size)) * design.free:
        up, down = (likelihood.at(x + step * direction, grid).loglik for step in (1e-5, -1e-5))
        assert gradient @ direction == pytest.approx((up - down) / 2e-5, rel=1e-5, abs=1e-4)


def test_standard_errors_equal_those_of_finite_differences(case):
    solution = case[0].solution
    design, point = solution.design, solution.point
    likelihood, free = Likelihood(design), design.free
    moved = [likelihood.at(point.x + 1e-6 * unit, point.grid).gradient for unit in np.eye(design.size)[free]]
    information = (point.gradient - np.array(moved))[:, free] / 1e-6
    expected = np.sqrt(np.linalg.inv(information).diagonal())
    assert np.sqrt(solution.covariance.diagonal()[free]) == pytest.approx(expected, rel=2e-3)


def test_doubling_the_grid_moves_no_population_estimate(case):
    fit = case[0]
    solution, grid = fit.solution, fit.solution.point.grid
    doubled = Grid(grid.spacing / 2, grid.reach + 1, grid.blurred)
    point = maximise(Likelihood(solution.design), solution.x, doubled).point
    assert point.grid.size >= min(2 * grid.size, solution.design.correlation.max_nodes)
    again = Estimates(replace(solution, point=point), None).population()
    for name, value in fit.population.items():
        assert again[name].estimate == pytest.approx(value.estimate, abs=1e-4)


def test_order_of_rows_and_columns_does_not_matter():
    data, rng = draw(3, dependent=[1], missing=0.1), np.random.default_rng(3)
    rows, columns = rng.permutation(300), rng.permutation(8)
    shuffled = replace(data, answers=data.answers[rows][:, :, columns], items=tuple(f"i{i}" for i in columns))
    one, other = itemsplit.fit(data, **SPLIT), itemsplit.fit(shuffled, **SPLIT)
    assert other.loglik == pytest.approx(one.loglik, abs=1e-8)
    for name, value in one.population.items():
        assert other.population[name] == pytest.approx(value, abs=1e-7)
    assert other.versions["i1_t2_prev0"].slope == pytest.approx(one.versions["i1_t2_prev0"].slope, abs=1e-6)


def test_equal_split_versions_give_the_unsplit_likelihood():
    unsplit = itemsplit.fit(draw(4, categories=3, persons=2000), "gpcm").solution
    split = itemsplit.fit(unsplit.design.sample.data, "gpcm", **SPLIT).solution.design
    # An item parameter's key is (kind, item, version, ...), and the unsplit version is ().
    keys = [(*key[:2], (), *key[3:]) if key[0] in ("slope", "intercept") else key for key in split.index]
    x = unsplit.x[[unsplit.design.index[key] for key in keys]]
    assert x.size > unsplit.x.size
    assert Likelihood(split).at(x, unsplit.point.grid).loglik == pytest.approx(unsplit.point.loglik, abs=1e-8)


def test_results_depend_neither_on_threads_nor_on_parts(monkeypatch):
    data = draw(5, persons=9000, effects=[[0, 0], [0.2, 0.5]])
    monkeypatch.setattr("itemsplit.parallel.thread_count", lambda: 1)
    alone = itemsplit.fit(data, se="sandwich", **SPLIT)
    monkeypatch.setattr("itemsplit.parallel.thread_count", lambda: 3)
    assert itemsplit.fit(data, se="sandwich", **SPLIT).to_dict() == alone.to_dict()
    monkeypatch.setattr(likelihood_module, "PART", 640)
    in_parts = itemsplit.fit(data, se="sandwich", **SPLIT)
    assert in_parts.groups["b"]["difference2"] == pytest.approx(alone.groups["b"]["difference2"], rel=1e-5)


def test_sandwich_filling_is_the_product_of_person_scores():
    design = itemsplit.fit(draw(6, persons=40, missing=0.1), "rasch", split=["i4"]).solution.design
    likelihood, x, grid = Likelihood(design), starting_values(design), Grid(0.3, 6.0, False)
    scores = []
    for person in range(40):  # each person's gradient, from a sample in which that person stands twice
        data = design.sample.data
        twice = replace(data, answers=np.concatenate([data.answers, data.answers[person : person + 1]]))
        larger = Likelihood(Design(type(design.sample)(twice), design.model))
        scores.append((larger.at(x, grid).gradient - likelihood.at(x, grid).gradient)[design.free])
    products = likelihood.score_products(likelihood.at(x, grid))[np.ix_(design.free, design.free)]
    assert products == pytest.approx(np.transpose(scores) @ scores, abs=1e-4)


def test_exp_and_log_are_as_exact_as_the_librarys():
    values = np.random.default_rng(7).uniform(-300, 300, 2000)
    assert [exp(value) for value in values] == pytest.approx(np.exp(values), rel=1e-13, abs=0)
    assert [log(value) for value in np.exp(values)] == pytest.approx(values, rel=1e-14)
