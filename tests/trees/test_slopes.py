"""Items of unequal slopes, between groups of unequal ability."""

import numpy as np
import pandas as pd
import pytest
from trees.twins import draw, responses

import itemsplit
from itemsplit.partition import statistics
from itemsplit.partition.protocol import Controls

SLOPES = np.exp(0.5 * np.sin(2.4 * np.arange(12)))  # their logs have an SD of 0.35


def answers(rng, ability, categories=2, dif=0.0, missing=0.0):
    difficulty = np.linspace(-1.5, 1.5, 12) + dif
    scaled = draw(rng, np.zeros(len(ability)), SLOPES * (difficulty - ability[:, None]), categories, missing)
    return responses(scaled, categories)


def covariate(kind, rng, n):
    """And the ability that goes with it."""
    x = rng.standard_normal(n) if kind == "numeric" else rng.integers(0, 2 if kind == "binary" else 4, n)
    column = (
        pd.Categorical(x, ordered=True) if kind == "ordered" else x if kind == "numeric" else x.astype(str)
    )
    return pd.DataFrame({"x": column}), rng.standard_normal(n) + 0.5 * (x - x.mean()) / x.std()


@pytest.mark.parametrize(
    ("kind", "categories", "missing"),
    [("binary", 2, 0), ("numeric", 2, 0), ("ordered", 3, 0), ("nominal", 2, 0.15)],
)
def test_a_gap_in_ability_splits_only_the_classic_tree(kind, categories, missing):
    rng, splits = np.random.default_rng(0), {"robust": 0, "classic": 0}
    for number in range(60):
        x, ability = covariate(kind, rng, 2000)
        data = answers(rng, ability, categories, missing=missing)
        for statistic in list(splits)[: 1 + (number < 10)]:
            tree = itemsplit.tree(data, x, model="pcm", statistic=statistic, max_depth=1)
            splits[statistic] += len(tree.leaves) > 1
    assert splits["robust"] <= 7  # 5% of 60, and two and a half standard errors
    assert splits["classic"] >= 8  # of 10


def test_only_the_item_with_dif_is_flagged():
    rng, flagged, sizes = np.random.default_rng(1), {"robust": [], "classic": []}, []
    for _ in range(30):
        x, ability = covariate("binary", rng, 4000)
        data = answers(rng, ability, dif=0.8 * np.outer(x.x == "1", np.arange(12) == 4))
        for statistic, found in flagged.items():
            tree = itemsplit.tree(data, x, statistic=statistic, max_depth=1)
            found.append(list(tree.differing_items(1)))
            sizes += [tree.item_tests().difference] * (statistic == "robust")
    assert flagged["robust"].count(["i05"]) >= 26
    assert flagged["classic"].count(["i05"]) <= 2
    assert np.mean(sizes, axis=0) == pytest.approx(0.8 * SLOPES * (np.arange(12) == 4), abs=0.1)


@pytest.mark.parametrize(("categories", "missing"), [(2, 0), (3, 0), (2, 0.15)])
def test_the_effect_sizes_allow_for_the_slopes(categories, missing):
    rng, has_dif = np.random.default_rng(5), np.arange(12) == 4
    x, ability = covariate("binary", rng, 30_000)
    data = answers(rng, ability, categories, dif=np.outer(x.x == "1", has_dif) / SLOPES, missing=missing)
    robust, classic = (
        itemsplit.tree(data, x, model="pcm", statistic=each).item_tests() for each in ("robust", "classic")
    )
    assert robust.mh_delta[~has_dif].abs().max() < 0.3 < classic.mh_delta[~has_dif].abs().max()
    assert "".join(robust.ets_class) == "AAAACAAAAAAA"
    if categories == 2:
        assert robust.mh_delta[4] == pytest.approx(-2.35, abs=0.2)


def test_the_slopes_are_recovered():
    rng = np.random.default_rng(2)
    x, ability = covariate("binary", rng, 20_000)
    alpha = itemsplit.tree(answers(rng, ability), x).root.fit.slopes.posterior()
    assert 1 + alpha.mean == pytest.approx(SLOPES / SLOPES.mean(), abs=0.15)


def test_statistics_with_controls_are_those_of_a_regression(monkeypatch):
    monkeypatch.setattr(statistics, "_BLOCK", 2)
    rng = np.random.default_rng(3)
    columns, order, ends = np.c_[np.ones(90), rng.normal(size=(90, 2))], rng.permutation(90), np.r_[20:91:14]
    raw = rng.normal(size=(90, 4)) + columns[:, 1:2]

    def residuals(y):
        return y - columns @ np.linalg.lstsq(columns, y, rcond=None)[0]

    def pillai(indicators):
        s, z = residuals(raw), residuals(indicators.astype(float))
        return (90 - 3) * np.trace(np.linalg.pinv(z) @ s @ np.linalg.pinv(s) @ z)

    scores, below = statistics.Scores.of(raw, Controls(columns)), np.argsort(order)[:, None] < ends[:-1]
    assert statistics.between_levels(scores, order, ends).value == pytest.approx(pillai(below))
    largest = max(pillai(below[:, [k]]) for k in range(len(ends) - 1))
    assert statistics.largest_cut(scores, order, ends[:-1]).value == pytest.approx(largest)


@pytest.mark.parametrize("statistic", ["robust", "classic"])
def test_an_item_that_one_side_never_solves_differs_most(statistic):
    rng, right = np.random.default_rng(4), np.arange(600) >= 300
    difficulty = np.linspace(-1, 1, 10) + np.outer(right, 1.5 * np.eye(10)[1] + 50 * np.eye(10)[5])
    data = responses(draw(rng, rng.standard_normal(600), difficulty))
    tree = itemsplit.tree(data, pd.DataFrame({"right": right}), statistic=statistic)
    assert list(tree.differing_items(1).items()) == [("i06", "C"), ("i02", "C")]
    assert "  [1] C: i06, i02" in str(tree)


def test_the_cut_is_where_the_item_changes_and_not_where_the_ability_does():
    rng = np.random.default_rng(3)
    for _ in range(5):
        age = rng.integers(18, 70, 4000)
        dif = np.outer(age > 55, np.arange(12) == 5)
        data = answers(rng, rng.standard_normal(4000) + 1.5 * (age > 35) - 1, dif=dif)
        tree = itemsplit.tree(data, pd.DataFrame({"age": age}), max_depth=1)
        assert abs(tree.to_dict()["nodes"][0]["split"]["left_if_at_most"] - 55) <= 4
