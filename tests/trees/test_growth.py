import json

import numpy as np
import pandas as pd
import pytest
from trees.twins import as_frame, draw, responses, three_groups

import itemsplit
from itemsplit.conditional.sample import ConditionalSample
from itemsplit.conditional.solution import ConditionalSolution

COVARIATES = ["age", "sex", "school"]


@pytest.fixture(scope="module")
def frame():
    return three_groups()


@pytest.mark.parametrize("missing", [0, 0.15])
def test_the_true_groups_are_found(missing):
    tree = itemsplit.tree(three_groups(missing=missing), COVARIATES)
    assert [tree.rules[leaf.id] for leaf in tree.leaves] == [
        ["sex: f"],
        ["sex: m", "age ≤ 40"],
        ["sex: m", "age > 40"],
    ]
    assert tree.root.n == 900
    assert set(tree.differing_items(3)) == {"i04", "i10"}


def test_persons_are_sorted_alike_from_any_order_of_rows():
    """Few items and codes, so that many persons differ in one of them alone."""
    random = np.random.default_rng(3)
    frame = pd.DataFrame(random.integers(2, size=(400, 4)), columns=["i1", "i2", "i3", "i4"])
    frame["x"] = random.integers(4, size=400)
    one, other = (
        rows.to_numpy()[itemsplit.tree(rows, ["x"], items="i*").input_rows] for rows in (frame, frame[::-1])
    )
    assert np.array_equal(one, other)


def test_row_order_and_threads_change_nothing(monkeypatch):
    frame = three_groups(300, missing=0.05)
    results = []
    for rows, threads in (frame, "1"), (frame.sort_values(["sex", "i03"]), "2"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        tree = itemsplit.tree(rows, COVARIATES)
        results.append(tree.to_dict(tree.stability(12)))
        results[-1]["leaf_of_row"] = dict(zip(rows.index, results[-1]["leaf_of_row"], strict=True))
    assert results[0] == results[1]


def test_the_numeric_statistic_follows_its_definition():
    rng = np.random.default_rng(0)
    data, x = responses(draw(rng, rng.standard_normal(300), np.linspace(-1, 1, 6))), rng.integers(0, 40, 300)
    scores = ConditionalSolution(ConditionalSample.of(data)).scores()[:, 1:]
    inverse = np.linalg.inv(scores.T @ scores)
    sums = {(x <= v).mean(): scores[x <= v].sum(axis=0) for v in np.unique(x)}
    expected = max(s @ inverse @ s / (t * (1 - t)) for t, s in sums.items() if 0.1 <= t <= 0.9)
    tree = itemsplit.tree(data, pd.DataFrame({"x": x}), statistic="classic")
    assert tree.root.tests["x"].statistic == pytest.approx(expected)


@pytest.mark.parametrize("share", [0.5, 0.05])
def test_two_numbers_are_tested_like_two_levels(frame, share):
    coded = frame.assign(x=(np.random.default_rng(0).random(len(frame)) < share) * 1)
    numeric, nominal = (
        itemsplit.tree(coded, ["x"], items="i*", nominal=names).root.tests["x"] for names in ([], ["x"])
    )
    assert (numeric.statistic, numeric.p_adjusted) == pytest.approx(
        (nominal.statistic, nominal.p_adjusted), rel=1e-5
    )


@pytest.mark.parametrize(("mean", "impact", "least"), [(0, 0, 4), (0, 1, 4), (-3, 3, 0)])
def test_few_trees_split_without_dif(mean, impact, least):
    """The last design has a small able group on a hard test, where the plain chi-square mostly rejects."""
    rng, splits = np.random.default_rng(1), 0
    for _ in range(300):
        x = pd.DataFrame({"number": rng.standard_normal(500), "level": rng.choice(list("abcd"), 500)})
        ability = rng.normal(mean, size=500) + impact * (x.number > 1).to_numpy()
        splits += len(itemsplit.tree(responses(draw(rng, ability, np.linspace(-2, 2, 12))), x).leaves) > 1
    assert least <= splits <= 23  # 5% of 300, and two standard errors


def test_rare_levels_neither_feign_nor_hide_dif():
    rng, shares = np.random.default_rng(4), 0.6 ** np.arange(16)

    def root(mean, dif):
        x = rng.choice(16, 500, p=shares / shares.sum())
        difficulty = np.linspace(-2, 2, 20) + dif * np.outer(x == 1, np.arange(20) % 7 == 6)
        data = responses(draw(rng, rng.normal(mean, size=500), difficulty))
        return itemsplit.tree(data, pd.DataFrame({"x": x}), nominal=["x"], max_depth=1).root

    assert sum(bool(root(-2.5, 0).children) for _ in range(300)) <= 23  # 5%, and two standard errors
    changed = [bool(node.children) for node in (root(0, 1) for _ in range(150)) if node.tests["x"].corrected]
    assert sum(changed) > 2 * (len(changed) - sum(changed))


def test_persons_without_a_covariate_are_kept_or_dropped_but_always_counted(frame):
    holes = frame.assign(age=frame.age.mask(frame.index % 10 == 0))
    kept, dropped = (itemsplit.tree(holes, COVARIATES, missing_covariates=rule) for rule in ("keep", "drop"))
    assert (sum(leaf.n for leaf in kept.leaves), dropped.root.n) == (900, 810)
    assert all("age is missing for 90" in tree.warnings[0] for tree in (kept, dropped))
    assert kept.predict(holes).tolist() == kept.predict().tolist()
    larger = max(kept.nodes[2].children, key=lambda child: child.n).id
    assert kept.rules[larger][-1].endswith("or missing")
    assert set(kept.predict()[holes.age.isna() & (holes.sex == "m")]) == {larger}
    assert dropped.to_dict()["leaf_of_row"][::10] == [None] * 90
    assert dropped.coef().to_numpy() == pytest.approx(
        itemsplit.tree(holes.dropna(), COVARIATES).coef().to_numpy()
    )


def test_the_next_covariate_is_tried_when_the_best_cannot_split():
    rng = np.random.default_rng(2)
    rare, half = np.arange(1000) < 90, np.arange(1000) % 2 == 0
    difficulty = (
        np.linspace(-1, 1, 8) + np.outer(rare, [4, -4, 0, 0, 0, 0, 0, 0]) + np.outer(half, np.eye(8)[4])
    )
    data = responses(draw(rng, rng.standard_normal(1000), difficulty))
    root = itemsplit.tree(data, pd.DataFrame({"rare": rare, "half": half}), min_size=100).root
    assert root.tests["rare"].log_p < root.tests["half"].log_p
    assert root.split.variable == "half"
    assert "rare is significant, but no split" in root.notes[0]


def test_limits_on_size_and_depth(frame):
    assert len(itemsplit.tree(frame, COVARIATES, max_depth=0).nodes) == 1
    assert len(itemsplit.tree(frame, COVARIATES, max_depth=1).leaves) == 2
    assert min(leaf.n for leaf in itemsplit.tree(frame, COVARIATES, min_size=150, alpha=0.99).leaves) >= 150


@pytest.mark.parametrize(("criterion", "penalty"), [("aic", 2), ("bic", np.log(900))])
def test_pruning_keeps_only_splits_that_pay(frame, criterion, penalty):
    def price(tree):
        return sum(-2 * leaf.fit.loglik + penalty * 12 for leaf in tree.leaves)

    full, pruned = (
        itemsplit.tree(frame, COVARIATES, alpha=0.999, prune=prune) for prune in (None, criterion)
    )
    assert 2 <= len(pruned.leaves) < len(full.leaves)
    assert price(pruned) < price(full)
    assert [node.id for node in pruned.nodes] == list(range(1, len(pruned.nodes) + 1))


def test_stopping_ignores_a_significant_but_negligible_difference():
    rng = np.random.default_rng(3)
    x = pd.DataFrame({"slight": rng.random(20_000) < 0.5, "large": rng.random(20_000) < 0.02})
    difficulty = (
        np.linspace(-1, 1, 10) + np.outer(x.slight, [0.15, -0.15] * 5) + np.outer(x.large, np.eye(10)[3])
    )
    data = responses(draw(rng, rng.standard_normal(20_000), difficulty))
    assert itemsplit.tree(data, x).root.split.variable == "slight"
    assert [node.split.variable for node in itemsplit.tree(data, x, stop="ets").nodes if node.split] == [
        "large"
    ]


def test_a_singular_score_matrix_is_reported_and_the_tree_still_grows(frame):
    tree = itemsplit.tree(frame.assign(copy=frame.i05), COVARIATES, items="i*,copy")
    assert "singular" in tree.root.notes[0]
    assert tree.root.split.variable == "sex"


@pytest.mark.parametrize("seed", range(40))
def test_degenerate_data_give_a_result_without_nan(seed):
    rng = np.random.default_rng(seed)
    n, m, categories = rng.choice([1, 3, 25, 80]), rng.choice([2, 3, 10]), rng.choice([2, 4])
    x = pd.DataFrame({"a": rng.integers(0, 9, n), "b": rng.choice(list("uvw"), n), "c": np.nan}).mask(
        rng.random((n, 3)) < 0.2
    )
    difficulty = rng.choice([1, 4]) * rng.standard_normal((3, m))[rng.integers(0, 3, n)]
    scores = draw(
        rng, rng.normal(rng.choice([0, 4, 30]), size=n), difficulty, categories, rng.choice([0, 0.5])
    )
    tree = itemsplit.tree(responses(scores, categories), x, model="pcm", alpha=0.999, min_size=2)
    json.dumps(tree.to_dict(tree.stability(2)), allow_nan=False)
    assert sum(leaf.n for leaf in tree.leaves) == n
    assert tree.predict(x).tolist() == tree.predict().tolist()
    assert f"n = {n}" in str(tree)


def test_coef_worth_and_predict(frame):
    tree = itemsplit.tree(frame, COVARIATES)
    women = itemsplit.conditional_fit(frame[frame.sex == "f"], items="i*")
    assert tree.coef().loc[2].to_numpy() == pytest.approx(women.difficulty, abs=1e-6)
    assert tree.se().loc[2].to_numpy() == pytest.approx(women.se, abs=1e-6)
    assert tree.worth().sum(axis=1).tolist() == pytest.approx([1, 1, 1])
    assert np.log(tree.worth().i02 / tree.worth().i01).tolist() == pytest.approx(
        list(tree.coef().i02 - tree.coef().i01)
    )
    assert tree.predict(pd.DataFrame({"sex": ["f", "m", "M"], "age": [70, 40, 40.5]})).tolist() == [2, 4, 5]
    with pytest.raises(itemsplit.InputError, match="no level 'x'"):
        tree.predict(pd.DataFrame({"sex": ["x"], "age": [1]}))
    with pytest.raises(itemsplit.InputError, match="splits on 'age'"):
        tree.predict(pd.DataFrame({"sex": ["m"]}))


def test_cuts_of_a_continuous_covariate_are_shown_briefly_and_summarised(frame):
    exact = frame.assign(age=frame.age + np.random.default_rng(0).uniform(-2.5, 2.5, len(frame)))
    tree = itemsplit.tree(exact, COVARIATES, max_depth=2)
    split = tree.nodes[2].split
    shown = split.sides()[0].removeprefix("≤ ")
    assert len(shown) <= 7
    assert ((exact.age <= float(shown)) == (exact.age <= split.cut)).all()
    assert tree.stability(20).cut_quartiles["age"] == pytest.approx([42.5] * 3, abs=2)


def test_stability_tells_real_splits_from_noise(frame):
    result = itemsplit.tree(frame, COVARIATES).stability(30)
    assert result.at_root["sex"] == 1
    assert result.selected["age"] > 0.9
    assert result.selected["school"] < 0.2
    assert next(iter(result.cuts["age"])) == "≤ 40"


@pytest.mark.parametrize(
    "levels",
    [
        ["1", "2", "9", "10", ">10"],
        ["<18", "18-25", "26-64", "65+"],
        ["under 5 years", "5 to 9 years", "10 years or more"],
        ["1st", "2nd", "3rd", "10th"],
        ["grade 2", "grade 9", "grade 11"],
        ["(-5, 0]", "(0, 5]", "(5, 10]", "(10, 20]"],
        ["0", "1 day", "2 days", "14 days"],
        ["-2", "-1", "0.5", "3"],
        ["Low", "Medium", "High"],
        ["never", "<1/month", "1-3/month", "1/week", "2-3/week", "daily"],
        ["A", "B", "C", "D"],
    ],
)
def test_levels_are_ordered_where_their_text_tells(frame, levels):
    tree = itemsplit.tree(frame.assign(x=np.resize(levels[::-1], 900)), ["x"], ordered=["x"], items="i*")
    assert tree.to_dict()["covariates"]["x"]["levels"] == levels


@pytest.mark.parametrize(
    "levels", [["S", "M", "L"], ["1 cup", "2 pots", "3 cups"], ["900", "1,200", "15,000"]]
)
def test_an_unknown_order_is_asked_for_and_then_used(frame, levels):
    coded = frame.assign(x=np.array(levels)[np.where(frame.sex == "m", 2, frame.index % 2)])
    data = itemsplit.tree(frame, COVARIATES).data
    with pytest.raises(itemsplit.InputError, match="--levels 'x="):
        itemsplit.tree(data, coded[["x"]], ordered=["x"])
    assert (
        itemsplit.tree(data, coded[["x"]], ordered={"x": levels}).root.split.to_dict()["left_levels"]
        == levels[:2]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": ["name"], "items": "i*"}, "900 levels"),
        ({"covariates": [], "items": "i*"}, "at least one covariate"),
        ({"ordered": ["agee"]}, "Did you mean 'age'"),
        ({"ordered": ["age"], "nominal": ["age"]}, "both ordered and nominal"),
        ({"ordered": {"school": ["north", "east"]}}, "lacks 'west'"),
        ({"model": "2pl"}, "equal slopes"),
        ({"alpha": 5}, "alpha"),
        ({"min_size": 0}, "min_size"),
        ({"prune": "cv"}, "prune"),
        ({"items": ["i01"]}, "two"),
    ],
)
def test_bad_options_are_refused(frame, options, message):
    named = frame.assign(name=[f"person {i}" for i in range(900)])
    with pytest.raises(itemsplit.InputError, match=message):
        itemsplit.tree(named, **{"covariates": COVARIATES, "items": "i*"} | options)


def test_rasch_refuses_more_than_two_codes():
    rng = np.random.default_rng(0)
    with pytest.raises(itemsplit.InputError, match="pcm"):
        itemsplit.tree(as_frame(draw(rng, np.zeros(50), np.zeros(4), 3)).assign(x=range(50)), ["x"])
