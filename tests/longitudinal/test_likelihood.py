"""The compiled likelihood against its plain twin, and the properties that it must have."""

from dataclasses import replace

import numpy as np
import oracle
import pytest
from oracle import draw
from scipy.special import logsumexp

import itemsplit
from itemsplit.marginal.box import Box
from itemsplit.marginal.design import Design
from itemsplit.marginal.engines import chain
from itemsplit.marginal.engines.grid import Grid
from itemsplit.marginal.engines.weights import weights_of
from itemsplit.marginal.kernels.elementary import exp, log
from itemsplit.marginal.likelihood import Check, PersonTerms, Point, score_products
from itemsplit.marginal.maximise import maximise
from itemsplit.marginal.population import Population
from itemsplit.marginal.sample import Sample
from itemsplit.marginal.start import starting_values
from itemsplit.marginal.uncertainty import Uncertainty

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
    "shared_covariance": ({"effects": [[0, 0], [0.4, 0.9]]}, {"shared_covariance": True}, 61),
    "covariates": ({"effects": [[0, 0], [0.4, 0.9]], "covariates": 2, "persons": 200}, SPLIT, 45),
    "graded": ({"categories": 4, "missing": 0.1, "persons": 600}, {"model": "grm", **SPLIT}, 81),
    "graded_shift": (
        {"categories": 4, "dependent": [1], "shift": 0.5},
        {"model": "grm", **SPLIT, "split_form": "shifted"},
        81,
    ),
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


def design_of(fit):
    return Design(fit.evidence.sample, fit.calibration.model)


def test_loglik_is_the_twins_in_all_and_by_person(case):
    fit, nodes = case
    assert not {"not_converged", "inaccurate", "not_identified"} & set(fit.flags)
    twins = np.array([logsumexp(total) for _, total in oracle.posteriors(fit, nodes)])
    assert fit.loglik == pytest.approx(twins.sum(), abs=1e-3)

    blocks = list(fit.evidence.likelihood.map_persons(fit.evidence.point, lambda block: block))
    rows, loglik = np.hstack([block.rows for block in blocks]), np.hstack([block.loglik for block in blocks])
    assert sorted(rows) == list(range(len(twins)))
    assert loglik == pytest.approx(twins[rows], abs=1e-3)
    assert loglik.sum() == pytest.approx(fit.loglik, abs=1e-8)


def test_the_persons_scores_add_up_to_the_gradient(case):
    design, point = design_of(case[0]), case[0].evidence.point
    free = design.box.free
    away = design.likelihood.at(point.x + 0.01 * free, point.rule)
    total = sum(design.likelihood.map_persons(away, lambda block: block.scores.sum(axis=0)))
    total -= design.prior.gradient(away.x)
    assert total[free] == pytest.approx(away.gradient[free], abs=1e-2)


def test_gradient_equals_finite_differences(case):
    design, point = design_of(case[0]), case[0].evidence.point
    grid = point.rule
    likelihood, rng = design.likelihood, np.random.default_rng(2)
    x = point.x + 0.03 * rng.normal(size=design.size) * design.box.free
    gradient = likelihood.at(x, grid).gradient
    for direction in rng.normal(size=(3, design.size)) * design.box.free:
        up, down = (likelihood.at(x + step * direction, grid).loglik for step in (1e-5, -1e-5))
        assert gradient @ direction == pytest.approx((up - down) / 2e-5, rel=1e-5, abs=1e-4)


def test_standard_errors_equal_those_of_finite_differences(case):
    design, point = design_of(case[0]), case[0].evidence.point
    likelihood, free = design.likelihood, design.box.free
    moved = [likelihood.at(point.x + 1e-6 * unit, point.rule).gradient for unit in np.eye(design.size)[free]]
    information = (point.gradient - np.array(moved))[:, free] / 1e-6
    expected = np.sqrt(np.linalg.inv(information).diagonal())
    found = np.sqrt(np.linalg.inv(likelihood.information(point)[np.ix_(free, free)]).diagonal())
    assert found == pytest.approx(expected, rel=2e-3)
    if not case[0].covariates:  # whose means add to the changes' variance
        assert np.sqrt(case[0].calibration.covariance.diagonal()[free]) == pytest.approx(expected, rel=2e-3)


def test_doubling_the_grid_moves_no_population_estimate(case):
    fit = case[0]
    design, grid = design_of(fit), fit.evidence.point.rule
    doubled = Grid(grid.spacing / 2, grid.reach + 1, grid.blurred)
    solution = maximise(design.likelihood, design.box, fit.evidence.point.x, doubled)
    assert solution.point.rule.size >= min(2 * grid.size, weights_of(design.trait).max_nodes)
    population = Population(design, Uncertainty(design, solution, None))
    again = {str(p): value for p, value in population.estimates.items() if not (p.group or p.covariate)}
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
    unsplit = itemsplit.fit(draw(4, categories=3, persons=2000), "gpcm")
    split = design_of(itemsplit.fit(unsplit.data, "gpcm", **SPLIT))
    tied = [p._replace(wave=None, previous=None) if p.item else p for p in split.structure.parameters]
    point = unsplit.evidence.point
    x = point.x[[unsplit.calibration.structure.index[parameter] for parameter in tied]]
    assert x.size > point.x.size
    assert split.likelihood.at(x, point.rule).loglik == pytest.approx(point.loglik, abs=1e-8)


def test_results_depend_neither_on_threads_nor_on_parts(monkeypatch):
    data = draw(5, persons=9000, effects=[[0, 0], [0.2, 0.5]])
    monkeypatch.setattr("itemsplit.parallel.thread_count", lambda: 1)
    alone = itemsplit.fit(data, se="sandwich", **SPLIT)
    monkeypatch.setattr("itemsplit.parallel.thread_count", lambda: 3)
    assert itemsplit.fit(data, se="sandwich", **SPLIT).to_dict() == alone.to_dict()
    monkeypatch.setattr(chain, "PART", 640)
    in_parts = itemsplit.fit(data, se="sandwich", **SPLIT)
    assert in_parts.groups["b"]["difference2"] == pytest.approx(alone.groups["b"]["difference2"], rel=1e-5)


def test_sandwich_filling_is_the_product_of_person_scores():
    design = design_of(itemsplit.fit(draw(6, persons=40, missing=0.1), "rasch", split=["i4"]))
    likelihood, x, grid = design.likelihood, starting_values(design), Grid(0.3, 6.0, False)
    scores = []
    for person in range(40):  # each person's gradient, from a sample in which that person stands twice
        data = design.sample.data
        twice = replace(data, answers=np.concatenate([data.answers, data.answers[person : person + 1]]))
        larger = Design(Sample(twice), design.model).likelihood
        scores.append((larger.at(x, grid).gradient - likelihood.at(x, grid).gradient)[design.box.free])
    products = score_products(likelihood, likelihood.at(x, grid))[np.ix_(design.box.free, design.box.free)]
    assert products == pytest.approx(np.transpose(scores) @ scores, abs=1e-4)


class Regression:
    """A likelihood that has nothing to do with items: least squares, with an error variance of 1."""

    roughness = 1.0

    def __init__(self, design, y):
        self.design, self.y = design, y

    def at(self, x, rule=None):
        residual = self.y - self.design @ x
        return Point(x, None, -residual @ residual / 2, residual @ self.design, residual)

    begin = at

    def finer_rule(self, trial):
        return None

    def check(self, x, rule, expected):
        return Check(None, settled=True, accurate=True)

    def information(self, point, precision=None):
        return self.design.T @ self.design

    def map_persons(self, point, function):
        residual = point.state
        yield function(
            PersonTerms(np.arange(len(self.y)), -(residual**2) / 2, residual[:, None] * self.design)
        )


def test_the_search_and_the_sandwich_need_only_the_protocol():
    rng = np.random.default_rng(8)
    group = np.arange(200) % 2
    y = 3 * group + (1 + 2 * group) * rng.normal(size=200)
    likelihood = Regression(np.c_[np.ones(200), group], y)
    solution = maximise(likelihood, Box(np.full(2, -9.0), np.full(2, 9.0), (0, 0)), np.zeros(2))
    inverse = np.linalg.inv(likelihood.information(solution.point))
    covariance = inverse @ score_products(likelihood, solution.point) @ inverse
    assert solution.converged
    assert solution.point.x[1] == pytest.approx(y[1::2].mean() - y[::2].mean(), abs=1e-4)
    assert covariance[1, 1] == pytest.approx((y[1::2].var() + y[::2].var()) / 100, rel=1e-4)  # Welch's


def test_exp_and_log_are_as_exact_as_the_librarys():
    values = np.random.default_rng(7).uniform(-300, 300, 2000)
    assert [exp(value) for value in values] == pytest.approx(np.exp(values), rel=1e-13, abs=0)
    assert [log(value) for value in np.exp(values)] == pytest.approx(values, rel=1e-14)
