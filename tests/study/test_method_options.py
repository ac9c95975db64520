"""Methods with options, sum scores, and person scores against the true traits."""

import numpy as np
import pytest
from study.test_methods import once

import itemsplit
from itemsplit.planning.keys import Keys
from itemsplit.study.design import config, portable
from itemsplit.study.methods.sums import sum_scores
from itemsplit.study.running import parquet
from itemsplit.study.running.calls import Caller
from itemsplit.study.running.replay import replay_in
from itemsplit.study.running.store import Shelf


def test_options_reach_the_fit_and_name_the_method():
    again = once({"split": {"se": "sandwich", "split_form": "symmetric"}}, "2pl", {"n_dependent": 2})[1]
    assert (again.result.se, set(again.result.split_forms.values())) == ("sandwich", {"symmetric"})

    listed = ["split", {"split": {"se": "sandwich"}}, {"split": {"name": "robust", "se": "sandwich"}}]
    study = config.describe({"methods": listed})
    assert [method.name for method in study.methods] == ["split", "split(se=sandwich)", "robust"]
    _, plain, unnamed, renamed = Keys(study).shelves[0]
    assert plain != unnamed == renamed


def test_data_sets_and_sum_scores_do_not_depend_on_the_estimator():
    study = config.describe({"methods": ["sum_scores", "split"]})
    files = [Keys(study).of_function(each).files for each in (study.generator, *study.methods)]
    assert [any("marginal" in file.parts for file in each) for each in files] == [False, False, True]


def test_an_own_method_takes_options_too(tmp_path):
    (tmp_path / "m.py").write_text("def times(setup, k): return {'product': k * setup['items']}")
    (tmp_path / "study.yaml").write_text(f"setups: {{}}\nmethods: [{{{tmp_path}/m.py:times: {{k: 3}}}}]")
    study = config.load(tmp_path / "study.yaml")
    row = replay_in(study, {}, 1, "times(k=3)", None).row
    assert (row["product"], row["reason"]) == (72, "")
    assert portable.config(study)["methods"] == [{"functions/m.py:times": {"k": 3}}]


def test_sum_scores_against_plain_formulas():
    data = itemsplit.simulate(persons=300, items=8, effect=0.4, mu=0.3)
    found = sum_scores(itemsplit.DataSet(data), "2pl").estimates
    sums = data.answers.sum(axis=2)
    control, change = sums[data.group == 0], sums[:, 1] - sums[:, 0]
    unit = control[:, 0].std(ddof=1)
    ancova = np.linalg.lstsq(np.c_[data.group, np.ones(300), sums[:, 0]], sums[:, 1], rcond=None)[0][0]
    assert {name: each.estimate for name, each in found.items()} == pytest.approx(
        {
            "rho12": np.corrcoef(control.T)[0, 1],
            "mu2": change[data.group == 0].mean() / unit,
            "sigma2": control[:, 1].std(ddof=1) / unit,
            "difference2": (change[data.group == 1].mean() - change[data.group == 0].mean()) / unit,
            "adjusted_difference2": ancova / unit,
        }
    )


@pytest.mark.parametrize(
    "more",
    [
        {"missing": 0.1, "dropout": 0.2},
        {"clusters": 50, "icc": 0.3, "n_covariates": 1, "covariate_level": 0.5},
    ],
)
def test_the_standard_errors_of_sum_scores_match_their_spread(more):
    draws = (
        itemsplit.simulate(persons=400, items=6, mu=0.8, effect=0.4, replication=r, **more)
        for r in range(400)
    )
    found = np.array([list(sum_scores(itemsplit.DataSet(data), "2pl").estimates.values()) for data in draws])
    assert np.sqrt((found[:, :, 1] ** 2).mean(axis=0)) == pytest.approx(found[:, :, 0].std(axis=0), rel=0.12)


def test_sum_scores_are_judged_in_sds_whatever_the_model():
    # A long test with thresholds far to both sides makes the sum nearly linear in the trait.
    design = {
        "persons": 4000,
        "slopes": 2,
        "mu": 0.5,
        "thresholds": {"wide": np.linspace(-7, 7, 400).tolist()},
    }
    row = once({"sum_scores": {"scores": True}}, "rasch", design)[1].row
    assert (row["mu2_truth"], row["mu2"]) == (0.5, pytest.approx(0.5, abs=4 * row["mu2_se"]))
    assert row["score2_rmse"] < 0.15


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_person_scores_are_judged_on_the_fitted_scale(model):
    design = {"persons": 5000, "items": 16, "slopes": 1.6, "n_dependent": 2, "means": {"up": [0.4, 0.7]}}
    again = once({"split": {"scores": "eap"}}, model, design)[1]
    for name in "score1", "score2", "change_score2":  # a posterior is calibrated
        assert again.row[f"{name}_coverage"] == pytest.approx(0.95, abs=0.012)
        assert abs(again.row[f"{name}_bias"]) < 0.08
    true = (again.data.theta[:, 1] - 0.4) * (1.6 if model == "rasch" else 1)
    error = itemsplit.person_scores(again.result, "eap")["theta2"] - true
    assert again.row["score2_rmse"] == pytest.approx(np.sqrt(np.mean(error**2)))


def test_the_store_keeps_the_traits_and_the_drawn_items(tmp_path):
    study = config.describe({"setups": {"persons": 20, "threshold_sd": 1, "n_dependent": 2}})
    drawn = [Caller(study).draw(study.conditions[0], number) for number in (1, 2)]
    (shelf := Shelf(tmp_path)).put(range(1, 3), parquet.data_block(drawn, range(1, 3)))
    for before, after in zip(drawn, parquet.get_data(shelf, range(1, 3)).values(), strict=True):
        assert np.array_equal(before.theta, after.theta)
        assert (before.setup.thresholds, before.dependent) == (after.setup.thresholds, after.dependent)
