"""A binary Rasch tree's JSON and Python results, against R's psychotree."""

import numpy as np
import pandas as pd
import pytest
from quoted.trees import (
    COVARIATES,
    FILE,
    ITEMS,
    LEAVES,
    NODES,
    SPLITS,
    WITHIN,
    R,
    errors,
    mantel_haenszel,
    wald_tests,
)
from scipy.stats import chi2

import itemsplit


def assert_same_fit(ours, theirs):
    assert (ours["n"], ours["n_parameters"], ours["items"]) == (theirs["n"], 9, ITEMS)
    assert ours["loglik"] == pytest.approx(theirs["loglik"], abs=WITHIN)
    assert ours["difficulty"] == pytest.approx(theirs["difficulty"], abs=WITHIN)
    assert ours["se"] == pytest.approx(errors(theirs), abs=WITHIN)


def test_the_nodes_splits_and_fits(grown):
    assert grown.json["leaf_of_row"] == R["leaf_of_row"]
    for ours, theirs in zip(grown.json["nodes"], R["nodes"], strict=True):
        assert (ours["id"], ours["children"]) == (theirs["id"], theirs.get("children"))
        assert_same_fit(ours, theirs)
        split = [(ours["split"] or {}).get(key) for key in ("variable", "left_if_at_most", "left_levels")]
        assert split == [theirs.get(key) for key in ("variable", "cut", "left_levels")]


def test_the_instability_tests(grown):
    for ours, theirs in zip(grown.json["nodes"], R["nodes"], strict=True):
        tests = ours["tests"]
        assert {x: test["statistic"] for x, test in tests.items()} == pytest.approx(
            theirs["statistic"], abs=1e-3
        )
        for x in "sex", "school":
            p = theirs["p_adjusted"][x]
            assert tests[x]["p_adjusted"] == (p and pytest.approx(p, rel=1e-3, abs=0))
        # For a numeric covariate R reads p from approximate tables, so it is only near ours.
        assert tests["age"]["p_adjusted"] == pytest.approx(theirs["p_adjusted"]["age"], abs=0.04)
        tested = sum(p is not None for p in theirs["p_adjusted"].values())
        assert tests["age"]["p_adjusted"] == pytest.approx(
            -np.expm1(tested * np.log1p(-tests["age"]["p"])), rel=1e-12, abs=0
        )


@pytest.mark.parametrize("node", SPLITS, ids=lambda node: node["variable"])
def test_the_item_tests_at_a_split(grown, node):
    ours = pd.DataFrame(grown.json["nodes"][node["id"] - 1]["item_tests"].values(), index=ITEMS)
    expected = wald_tests(node, ours.anchor)
    assert ours.anchor.tolist() == (expected["p"] > 0.05).tolist()
    for name in "difference", "se":
        assert ours[name].tolist() == pytest.approx(expected[name], abs=WITHIN)
    assert ours.statistic.tolist() == pytest.approx(expected["statistic"], rel=1e-3, abs=WITHIN)
    for name in "p", "p_adjusted":
        assert ours[name].tolist() == pytest.approx(expected[name], rel=0.01, abs=0)

    # The items that differ are the planted ones, by about the planted amounts.
    assert ours.index[ours.p_adjusted <= 0.05].tolist() == list(node["planted"])
    for item, size in node["planted"].items():
        assert abs(ours.difference[item] - size) < 3 * ours.se[item]

    theirs = pd.DataFrame(mantel_haenszel(node))
    assert ours.ets_class.tolist() == theirs.ets_class.tolist()
    assert ours.mh_delta.tolist() == pytest.approx(theirs.mh_delta.tolist(), abs=1e-6)
    assert ours.mh_p.tolist() == pytest.approx(theirs.mh_p.tolist(), rel=1e-6, abs=0)
    # R has Robins, Breslow and Greenland's estimator of the same variance.
    assert ours.mh_se.tolist() == pytest.approx(theirs.mh_se.tolist(), rel=0.03)


def test_the_tables_in_python():
    tree, frame = itemsplit.tree(FILE, COVARIATES), pd.read_csv(FILE)
    difficulty = np.array([leaf["difficulty"] for leaf in LEAVES])
    worth = np.exp(difficulty) / np.exp(difficulty).sum(axis=1, keepdims=True)
    for ours, theirs in (tree.coef(), difficulty), (tree.se(), [*map(errors, LEAVES)]), (tree.worth(), worth):
        assert (ours.index.tolist(), ours.columns.tolist()) == ([leaf["id"] for leaf in LEAVES], ITEMS)
        assert ours.to_numpy() == pytest.approx(np.array(theirs), abs=WITHIN)
    assert tree.predict(frame[COVARIATES]).tolist() == R["leaf_of_row"]
    deltas = {
        (node["id"], item): test["mh_delta"]
        for node in SPLITS
        for item, test in zip(ITEMS, mantel_haenszel(node), strict=True)
    }
    assert tree.item_tests().set_index(["node", "item"]).mh_delta.to_dict() == pytest.approx(deltas, abs=1e-6)


def test_one_fit_for_all_persons():
    assert_same_fit(itemsplit.conditional_fit(FILE, items="q*").to_dict(), NODES[1])


@pytest.mark.parametrize(("by", "fits"), [("median", [R["low"], R["high"]]), ("sex", [NODES[2], NODES[5]])])
def test_andersens_test(by, fits):
    ours = itemsplit.andersen_test(FILE, by, items="q*").to_dict()
    statistic = 2 * (sum(fit["loglik"] for fit in fits) - NODES[1]["loglik"])
    assert [ours[key] for key in ("LR", "df", "p")] == pytest.approx(
        [statistic, 9, chi2.sf(statistic, 9)], rel=1e-4, abs=0
    )
    for own, theirs in zip(ours["groups"].values(), fits, strict=True):
        assert_same_fit(own, theirs)


def test_the_refits_find_the_planted_splits(grown):
    stability = grown.json["stability"]
    assert stability["selected"] == {"age": 1, "sex": 1, "school": 1}
    assert stability["at_root"] == {"age": 0, "sex": 1, "school": 0}
    assert stability["cuts"]["school"] == {"east, north": 1}
    assert stability["cut_quartiles"]["age"][1] == pytest.approx(40, abs=1)
    assert stability["leaves"]["4"] >= 0.7
    assert sum(stability["leaves"].values()) == pytest.approx(1)
