"""Shortcuts that save time must not change a result, and hopeless work is not done."""

import math
from dataclasses import replace

import numpy as np
import pytest

import itemsplit
from itemsplit.marginal.design import Design
from itemsplit.marginal.kernels.products import add_square
from itemsplit.marginal.options import FitOptions
from itemsplit.marginal.start import starting_values


@pytest.mark.parametrize("rows", [1, 2, 3, 7, 80])
def test_the_square_is_numpys(rows):
    rng = np.random.default_rng(rows)
    factor, total = rng.standard_normal((rows, 150), np.float32), np.ones((rows, rows))
    add_square(factor, 101, total)
    used = factor[:, :101].astype(float)
    assert total == pytest.approx(1 + used @ used.T, abs=1e-4)


@pytest.mark.parametrize(
    "options", [{"split": ["item05", "item06"]}, {"joint": True}], ids=["chain", "plane"]
)
def test_single_precision_leaves_standard_errors_free_of_the_order_of_rows(options):
    data = itemsplit.simulate(persons=700, items=10, n_dependent=2, missing=0.1, seed=3)
    shuffled = replace(data, answers=np.random.default_rng(0).permutation(data.answers))
    one, other = (itemsplit.fit(each, **options).item_table()["se"].dropna() for each in (data, shuffled))
    assert len(one) > 20
    assert one.to_numpy() == pytest.approx(other.to_numpy(), rel=1e-5)


def test_a_refit_of_a_scan_reaches_the_maximum_of_a_fit_from_nothing():
    data = itemsplit.simulate(persons=400, items=6, categories=3, n_drifting=1, drift=0.8, seed=4)
    null = itemsplit.fit(data)
    for item, test in itemsplit.drift_tests(data).items():
        ratio = itemsplit.likelihood_ratio(null, itemsplit.fit(data, drift=item))
        assert (test.statistic, test.df) == (pytest.approx(ratio.statistic, abs=0.002), ratio.df)


def test_fits_that_share_a_structure_keep_their_own_counts():
    fits = [itemsplit.fit(itemsplit.simulate(persons=n, items=6), split="item03") for n in (300, 400)]
    for fit in fits:
        after_yes = int(fit.data.answers[:, 0, 2].sum())
        assert (fit.versions["item03_t2_prev1"].n, fit.n_responses) == (after_yes, fit.data.answers.size)


def test_a_large_model_with_few_answers_is_refused_and_the_remedy_works():
    data = itemsplit.simulate(categories=20, n_dependent=6, shift=0.1)
    with pytest.raises(itemsplit.InputError, match=r"2500 for 24,000 answers\. Use --split-form shifted"):
        itemsplit.fit(data, split="all")
    assert itemsplit.fit(data, split="all", split_form="shifted").population["rho12"].se < 0.05


def test_slopes_that_run_away_are_flagged_on_a_lattice_of_bounded_size():
    data = itemsplit.simulate(persons=50, items=12)
    perfect = data.with_answers(data.theta[:, :, None] > np.linspace(-2, 2, 12))
    fit = itemsplit.fit(perfect, joint=True)
    assert "runaway" in fit.flags
    assert fit.evidence.point.rule.nodes < 5000


def test_one_steep_item_gets_all_the_points_that_it_needs():
    slopes = [6.5, 1.5, 1.5, 1.5, 1.5]
    data = itemsplit.simulate(persons=200, waves=3, slopes=slopes, thresholds=[0] * 5, categories=3, seed=1)
    design = Design(*FitOptions().prepare(data, "gpcm", joint=True))
    x = starting_values(design)
    x[design.slopes] = slopes
    assert design.engine.most_nodes(x) == math.inf
    x[design.slopes[0]] = 12
    assert design.engine.most_nodes(x) < 1000


def test_three_waves_whose_slopes_run_away_get_a_small_grid():
    data = itemsplit.simulate(persons=100, items=8, waves=3)
    fit = itemsplit.fit(data.with_answers(data.theta[:, :, None] > np.linspace(-2, 2, 8)))
    assert "runaway" in fit.flags
    assert fit.evidence.point.rule.size < 50


def test_five_persons_get_no_profile_interval():
    fit = itemsplit.fit(itemsplit.simulate(persons=5, items=6, n_dependent=2, mu=0.2, seed=1))
    assert {"boundary", "runaway"} <= set(fit.flags)
    assert fit.population["rho12"][1:] == (None, None, None)


def test_a_test_whose_items_are_all_steep_gets_all_the_nodes_that_it_needs():
    data = itemsplit.simulate(persons=1000, items=20, categories=5, slopes=7, mu=0.3)
    fit = itemsplit.fit(data)
    assert fit.status == "ok"
    assert abs(fit.population["mu2"].estimate - 0.3) < 3 * fit.population["mu2"].se < 0.12
