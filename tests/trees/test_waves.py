"""Trees over change and over items, against simulated truth and against plain fits."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import itemsplit
from itemsplit.cli import main
from itemsplit.study.design.tree_setups import WaveTreeSetup
from itemsplit.study.generators.wave_groups import wave_groups
from itemsplit.study.methods.wave_trees import change_tree, item_tree


def drawn(seed=0, **keys):
    setup = WaveTreeSetup.checked({"persons": 800, "items": 8, "slopes": 1.5, "rho": 0.7, "mu": 0.3} | keys)
    return wave_groups(setup, np.random.default_rng(seed))


def grow(data, over="change", **options):
    return itemsplit.tree(data.responses, pd.DataFrame(data.covariates), over=over, **options)


def splits(tree):
    return [node.split.variable for node in tree.nodes if node.split]


def halves(*sides, **shared):
    """The tree over change of two populations."""
    parts = [itemsplit.simulate(**{"slopes": 1.5, "rho": 0.7, "mu": 0} | shared | own) for own in sides]
    data = replace(parts[0], answers=np.concatenate([part.answers for part in parts]))
    second = np.repeat([False, True], shared["persons"])
    return itemsplit.tree(data, pd.DataFrame({"second": second}), over="change", max_depth=1)


def sampling_errors(tree):
    """Of the leaves' changes, without the linking error, which a stated fit lacks too."""
    return [tree.fit_of(leaf).covariance[-1, -1] ** 0.5 for leaf in tree.leaves]


@pytest.fixture(scope="module")
def changing():
    return drawn(focal_change=0.7, shift=0.3)


def test_the_leaves_agree_with_a_fit_that_knows_the_groups(changing):
    """That fit estimates the items anew, so its standard errors are not quite those of the tree."""
    tree = grow(changing, model="rasch")
    assert tree.predict().tolist() == (2 + changing.true_group).tolist()
    known = replace(changing.responses, groups=("a", "b"), group=changing.true_group)
    theirs = [group["change2"] for group in itemsplit.fit(known, "rasch", joint=True).groups.values()]
    assert tree.coef().change2.tolist() == pytest.approx([each.estimate for each in theirs], abs=0.02)
    assert sampling_errors(tree) == pytest.approx([each.se for each in theirs], rel=0.15)
    assert tree.coef().change2.tolist() == pytest.approx([1.5 * 0.3, 1.5 * 1.0], abs=0.2)


@pytest.mark.parametrize("clusters", [False, True])
def test_a_tree_without_a_split_is_the_final_model_of_an_analysis(changing, clusters):
    data = replace(changing.responses, cluster=np.arange(800) % 20 if clusters else None)
    tree = itemsplit.tree(data, pd.DataFrame(changing.covariates), over="change", max_depth=0)
    ours, theirs = tree.to_dict()["nodes"][0]["population"], itemsplit.analyze(data).final.population["mu2"]
    assert list(ours["change2"].values()) == pytest.approx(list(theirs), abs=0.005 if clusters else 0.001)
    assert ours["mu1"] == {"estimate": 0, "se": None, "lower": None, "upper": None}


@pytest.mark.parametrize(
    ("over", "keys"),
    [
        ("change", {"impact": 1.5, "shift": 0.5, "difficulty": 1}),
        ("change", {"focal_drift": 1.2, "n_affected": 1, "persons": 2000}),
        ("change", {"impact": 1, "effect": 0.4, "focal_change": 0.6, "trait_dependence": 0.8}),
        ("items", {"impact": 1.5, "focal_change": 0.7, "shift": 0.5}),
    ],
)
def test_other_differences_do_not_split(over, keys):
    found = [splits(grow(drawn(seed, items=6, **keys), over, max_depth=1)) for seed in range(10)]
    assert sum(map(bool, found)) <= 2


def test_a_covariate_of_whole_clusters_splits_only_if_they_are_ignored():
    cluster, found = np.arange(960) // 40, {"stated": 0, "unused": 0, "absent": 0}
    columns = {"stated": {"cluster": cluster}, "unused": {"unused": {"site": cluster * 1.0}}, "absent": {}}
    for seed in range(6):
        rng = np.random.default_rng(seed)
        parts = [
            itemsplit.simulate(rng=rng, persons=40, items=6, slopes=1.5, mu=mu)
            for mu in rng.normal(0, 0.8, 24).tolist()
        ]
        data = replace(parts[0], answers=np.concatenate([part.answers for part in parts]))
        for how in found:
            own = replace(data, **columns[how])
            found[how] += bool(
                splits(itemsplit.tree(own, pd.DataFrame({"x": cluster % 4}), over="change", max_depth=1))
            )
    assert found["stated"] == found["unused"] <= 1
    assert found["absent"] >= 4


def test_dif_on_one_side_neither_splits_nor_hides_a_difference_in_change():
    other = np.linspace(-2, 2, 8) + 1.0 * (np.arange(8) % 4 == 2)
    for mu in 0, 0.4:
        tree = halves({}, {"mu": mu, "thresholds": other.tolist()}, persons=800, items=8)
        assert splits(tree) == ["second"] * bool(mu)


def test_the_interval_of_a_leaf_allows_for_items_that_drift_there_only():
    """The drift moves each estimate by over three of its sampling errors."""
    rng, covered = np.random.default_rng(0), 0
    for _ in range(5):
        tree = halves({}, {"mu": 1, "drifting": [5, 6], "drift": 0.8}, rng=rng, persons=2000, items=10)
        changes = [node["population"]["change2"] for node in tree.to_dict()["nodes"][1:]]
        covered += sum(
            own["lower"] < truth < own["upper"] for own, truth in zip(changes, (0, 1), strict=True)
        )
    assert covered >= 8  # of 10


def test_for_whom_the_treatment_works_better():
    tree = grow(drawn(persons=1500, structure="numeric", cut=0.6, effect=0.2, focal_effect=0.9, impact=-0.5))
    assert splits(tree) == ["numeric"]
    assert tree.root.split.cut == pytest.approx(60, abs=5)
    assert tree.coef()["treated: difference2"].tolist() == pytest.approx([0.2, 1.1], abs=0.25)


def test_the_items_that_drift_or_depend_differently_are_named():
    tree = grow(drawn(persons=3000, focal_drift=0.7, focal_shift=0.6, focal_change=0.5), "items")
    assert splits(tree) == ["binary"]
    assert tree.differing_items(1) == {"drift": ["item04", "item05"], "strength": ["item04", "item05"]}
    affected = np.isin(np.arange(8), [3, 4])
    for kind, size in ("drift", 1.5 * 0.7), ("strength", 1.5 * 0.6):
        errors = tree.coef().filter(like=kind).to_numpy() - [0 * affected, size * affected]
        assert np.abs(errors / tree.se().filter(like=kind).to_numpy()).max() < 3.5


@pytest.mark.parametrize("over", ["change", "items"])
@pytest.mark.parametrize(
    ("model", "keys"),
    [("pcm", {"categories": 3}), ("grm", {"categories": 3}), ("2pl", {"waves": 3, "dropout": 0.2})],
)
def test_every_family_with_missing_answers_and_more_waves(over, model, keys):
    data = drawn(
        persons=400, items=5, missing=0.1, focal_change=1, focal_drift=1.5 * (over == "items"), **keys
    )
    tree = grow(data, over, model=model, max_depth=1)
    assert splits(tree) == ["binary"]
    assert np.isfinite(tree.se().to_numpy()).all()
    json.dumps(tree.to_dict(), allow_nan=False)


def test_a_side_may_lack_a_category_or_a_wave():
    data = drawn(persons=400, items=5, categories=3, focal_change=1.5, impact=1.5)
    answers, low = data.responses.answers.copy(), data.true_group == 0
    answers[low] = answers[low].clip(max=1)
    tree = grow(replace(data, responses=replace(data.responses, answers=answers)), model="grm", max_depth=1)
    assert splits(tree) == ["binary"]
    answers[low, 1] = -1
    tree = grow(replace(data, responses=replace(data.responses, answers=answers)), model="grm")
    assert splits(tree) == []


def test_those_held_out_give_the_estimates_and_have_no_say_in_the_tree(changing):
    tree = grow(changing, holdout=0.5, model="rasch")
    held = np.isin(np.arange(800), list(tree.held_out))
    assert (tree.root.n, held.sum()) == (400, 400)
    assert not held[tree.input_rows].any()
    assert tree.predict().tolist() == (2 + changing.true_group).tolist()
    theirs = replace(
        changing.responses,
        answers=changing.responses.answers[held],
        groups=("a", "b"),
        group=changing.true_group[held],
    )
    changes = [group["change2"] for group in itemsplit.fit(theirs, "rasch", joint=True).groups.values()]
    assert tree.coef().change2.tolist() == pytest.approx([each.estimate for each in changes], abs=0.06)
    assert sampling_errors(tree) == pytest.approx([each.se for each in changes], rel=0.15)


def test_the_order_of_rows_changes_nothing_and_stability_finds_the_split(changing):
    frame = changing.responses.to_frame().assign(**changing.covariates)
    frame["numeric"] = pd.cut(frame["numeric"], 3, labels=["young", "middle", "old"]).mask(frame.index < 40)
    one, other = (
        itemsplit.tree(rows, ["binary", "numeric"], over="change", holdout=0.2)
        for rows in (frame, frame[::-1])
    )
    assert np.c_[one.coef(), one.se()] == pytest.approx(np.c_[other.coef(), other.se()], abs=1e-6)
    assert one.predict(frame).tolist() == one.predict().tolist() == other.predict()[::-1].tolist()
    assert one.to_dict()["covariates"]["numeric"]["levels"] == ["young", "middle", "old"]
    assert one.stability(4).at_root == {"binary": 1, "numeric": 0}


def test_a_number_without_an_admissible_cut_is_named(changing):
    tree = itemsplit.tree(changing.responses, pd.DataFrame({"sex": 1 + (np.arange(800) < 29)}), over="change")
    assert "Node 1: sex is not tested: no cut leaves 30 persons on each side." in tree.warnings


def test_pruning_counts_only_what_is_tested():
    data = drawn(impact=2)
    assert splits(grow(data, alpha=0.9999, max_depth=1))
    assert not splits(grow(data, alpha=0.9999, max_depth=1, prune="bic"))


def test_the_methods_of_a_study_judge_their_trees(changing):
    assert change_tree(changing, "2pl").estimates == {
        "detected": 1,
        "leaves": 2,
        "adjusted_rand": 1,
        "recovery": 1,
    }
    assert item_tree(changing, "2pl").estimates["detected"] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--over change", "needs --covariates"),
        ("--covariates binary --over change --stop ets", "--stop is for a Rasch tree"),
        ("--covariates binary --over items --statistic classic", "--statistic is for a Rasch tree"),
        ("--covariates binary --over change --holdout 1", "from 0 to 0.9"),
        ("--covariates binary --over change --holdout 0.0001", "leaves nobody out"),
        ("--covariates binary --over change --waves t1", "wave"),
        ("--covariates binary --holdout 0.5", "--holdout is for a tree with --over"),
        ("--covariates numeric --group binary", "Add --over change"),
    ],
)
def test_options_that_do_not_fit_are_refused(changing, tmp_path, capsys, options, message):
    changing.responses.to_frame().assign(**changing.covariates).to_csv(tmp_path / "waves.csv", index=False)
    assert main(["tree", str(tmp_path / "waves.csv"), *options.split()]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "made", [lambda first: first.sum(1), lambda first: first.sum(1) > 3, lambda first: first[:, ::2].sum(1)]
)
def test_a_covariate_that_is_made_of_the_answers_is_refused(changing, made):
    covariates = pd.DataFrame({"baseline": made(changing.responses.answers[:, 0])})
    with pytest.raises(itemsplit.InputError, match="'baseline' follows from the items' own sum"):
        itemsplit.tree(changing.responses, covariates, over="change")


def test_two_waves_are_not_taken_for_one_test(changing):
    frame = changing.responses.to_frame().assign(age=np.arange(800) % 50)
    with pytest.raises(
        itemsplit.InputError, match="item01_t1 and item01_t2 seem to be one item at two waves"
    ):
        itemsplit.tree(frame, ["age"])
    assert "Not tested: a split needs 500" in str(itemsplit.tree(frame, ["age"], items="*_t1", min_size=500))
