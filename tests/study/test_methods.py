"""Each method on one large data set, against the truth that the summary would hold it to."""

import math
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from itemsplit.study.design import config
from itemsplit.study.design.setups import LongitudinalSetup
from itemsplit.study.generators.truth import true_value
from itemsplit.study.methods.trees import adjusted_rand
from itemsplit.study.running.replay import replay_in


def once(method, model, setup, **settings):
    study = config.describe({"setups": setup, "methods": method, "model": model, **settings}, Path())
    again = replay_in(study, {}, 1, None, None)
    assert again.error is None
    return study.conditions[0].setup, again


def errors_in_ses(setup, model, row):
    """Of the estimates that have an SE. Entrants' means have no truth, and an adjusted one may have none."""
    names = [name for name in row if not math.isnan(row.get(f"{name}_se", math.nan))]
    truth = {name: row.get(f"{name}_truth", true_value(setup, model, name)) for name in names}
    names = [name for name in names if not ("adjusted" in name and math.isnan(truth[name]))]
    names = [name for name in names if "entrant" not in name]
    return np.array([(row[name] - truth[name]) / row[f"{name}_se"] for name in names])


@pytest.mark.parametrize(
    ("method", "model", "more"),
    [
        ("split", "rasch", {"slopes": 1.7, "sigma": 1.3}),
        ("split", "2pl", {"slopes": {"varied": [0.7, 1, 1.5, 2] * 2}, "rho": -0.3}),
        (
            "split_drift",
            "pcm",
            {"slopes": 0.7, "categories": 4, "n_drifting": 2, "dropout": 0.2, "dropout_slope": 1},
        ),
        ("oversplit_2", "gpcm", {"categories": 3, "missing": 0.1}),
        ("split_shared_slope", "2pl", {"waves": 3, "sigma": 0.8}),
        ("split", "rasch", {"waves": 5, "mu": 0.1, "persons": 1000}),
        ("split_symmetric", "rasch", {"shift": 0.6}),
        ("split", "rasch", {"waves": 3, "level": 0.4, "growth": 0.4, "difficulty": 0.5}),
        ("stable", "2pl", {"shift": 0, "trait_dependence": 1.5}),
        ("joint", "2pl", {"n_dependent": 8, "shift": 0.4, "trait_dependence": 1.2}),
    ],
)
def test_truth_is_on_the_fitted_models_scale(method, model, more):
    design = {"persons": 20_000, "items": 8, "mu": 0.4, "n_dependent": 2, **more}
    setup, again = once(method, model, design, item_parameters=True)
    z = errors_in_ses(setup, model, again.row)
    assert len(z) >= 15
    assert abs(z).max() < 4


def test_a_rasch_fit_of_unequal_slopes_has_no_true_scale():
    setup = LongitudinalSetup.checked({"slopes": [1, 2], "mu": 0.5})
    assert true_value(setup, "rasch", "rho12") == 0.5
    assert np.isnan(
        [true_value(setup, "rasch", name) for name in ("mu2", "sigma2", "item01_threshold1")]
    ).all()


def test_oversplit_adds_clean_items_and_keeps_an_anchor():
    assert once("oversplit", "rasch", {"items": 10, "n_dependent": 2})[1].result.split == [
        f"item{number:02d}" for number in (2, 4, 5, 6, 8, 10)
    ]
    assert len(once("oversplit", "rasch", {"items": 5, "n_dependent": 2})[1].result.split) == 4


def test_selection_is_judged_against_the_planted_items():
    design = {"persons": 3000, "items": 10, "n_dependent": 2, "n_drifting": 1, "drift": 1}
    again = once("selected", "rasch", design, seed=1)[1]
    assert {"item05", "item06"} <= set(again.result.split)
    extra = len(again.result.split) - 2
    rates = [
        again.row[name] for name in ("power", "drift_power", "false_positive_rate", "false_discovery_rate")
    ]
    assert rates == [1, 1, extra / 8, extra / (extra + 2)]
    assert again.row["rho12"] == again.result.final.population["rho12"].estimate

    joint = once("joint", "rasch", design, seed=1)[1].row
    assert [joint[name] for name in ("power", "drift_power", "cause_memory", "cause_stable")] == [1, 1, 1, 0]

    without = once("selected_one_pass", "rasch", design | {"shift": 0})[1]
    assert np.isnan(without.row["power"])
    assert without.row["false_positive_rate"] == len(without.result.split) / 10


def test_a_tree_finds_an_interaction_and_andersen_only_the_group_that_it_is_given():
    design = {"persons": 4000, "items": 8, "dif": 2, "n_dif": 2}
    row = once("tree", "rasch", design | {"structure": "interaction"}, generator="trees")[1].row
    assert (row["detected"], row["leaves"]) == (1, 3)
    assert row["recovery"] > 0.95
    assert row["adjusted_rand"] == pytest.approx(0.5, abs=0.05)  # three leaves cannot be two groups
    for method, detected in ("andersen_binary", 0), ("andersen_median", 1):
        assert (
            once(method, "rasch", design | {"structure": "numeric"}, generator="trees")[1].row["detected"]
            == detected
        )


def test_adjusted_rand_against_counted_pairs():
    rng = np.random.default_rng(0)
    first = rng.integers(3, 7, 60)
    second = np.where(rng.random(60) < 0.7, first % 2, 2)
    together = np.array(
        [[first[i] == first[j], second[i] == second[j]] for i, j in combinations(range(60), 2)]
    )
    agreement, (a, b) = (together[:, 0] == together[:, 1]).mean(), together.mean(axis=0)
    chance = a * b + (1 - a) * (1 - b)
    assert adjusted_rand(first, second) == pytest.approx((agreement - chance) / (1 - chance))
