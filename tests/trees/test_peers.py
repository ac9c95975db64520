"""Against R's psychotree, psychotools and eRm."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import itemsplit

STORED = Path(__file__).parent / "data"


def reference(outside_data, name, kind):
    folder = outside_data / "trees"
    return pd.read_csv(folder / f"{name}.csv"), json.loads((folder / f"{name}.{kind}.json").read_text())


def assert_same_fit(ours, theirs):
    for key in "loglik", "difficulty", "se":
        assert ours[key] == pytest.approx(theirs[key], abs=1e-3)
    assert (ours["items"], ours["not_estimable"]) == (theirs["items"], theirs["not_estimable"])


@pytest.mark.parametrize("name", ["difsim", "difsim_missing", "spisa", "raschdat1"])
def test_fits_and_andersens_tests(outside_data, name):
    frame, expected = reference(outside_data, name, "cml")
    items = expected["psychotools"]["items"]
    assert_same_fit(itemsplit.conditional_fit(frame, items=items).to_dict(), expected["psychotools"])
    for by, theirs in expected["eRm"]["andersen_lr"].items():
        ours = itemsplit.andersen_test(frame, by, items=items).to_dict()
        assert ours["LR"] == pytest.approx(theirs["LR"], abs=1e-3)
        assert ours["p"] == pytest.approx(theirs["p"], rel=1e-3, abs=1e-15)
        assert (ours["df"], ours["items_used"]) == (theirs["df"], theirs["items_used"])
        assert sorted(ours["group_n"]) == sorted(theirs["group_n"])


@pytest.mark.parametrize("name", ["difsim", "difsim_missing", "spisa"])
def test_trees(outside_data, name):
    frame, expected = reference(outside_data, name, "tree")
    factors = {x: about for x, about in expected["covariates"].items() if about["type"] != "numeric"}
    for x, about in factors.items():
        frame[x] = pd.Categorical(frame[x].astype(str), about["levels"], ordered=about["type"] == "ordered")
    result = itemsplit.tree(frame, covariates=list(expected["covariates"]), statistic="classic").to_dict()
    assert result["leaf_of_row"] == expected["leaf_of_row"]
    default = itemsplit.tree(frame, covariates=list(expected["covariates"]))
    if name == "spisa":  # R's splits on `spon` separate abler readers, on items whose slopes differ
        assert [node.split.variable for node in default.nodes if node.split] == ["gender", "age"]
    else:
        assert default.predict().tolist() == expected["leaf_of_row"]
    for ours, theirs in zip(result["nodes"], expected["nodes"], strict=True):
        assert_same_fit(ours, theirs)
        assert all(ours[key] == theirs[key] for key in ("id", "n", "n_parameters", "children"))
        assert theirs.get("split", {}).items() <= (ours["split"] or {}).items()
        for x in factors:
            assert ours["tests"][x]["statistic"] == pytest.approx(theirs["tests"][x]["statistic"], rel=1e-3)
            p = theirs["tests"][x]["p_adjusted"]
            assert ours["tests"][x]["p_adjusted"] == (p and pytest.approx(p, rel=0.01, abs=0))
        # R also looks inside runs of tied ages, so its maximum is over more positions.
        assert ours["tests"]["age"]["statistic"] <= theirs["tests"]["age"]["statistic"] * 1.001


def as_pcmodel(fit):
    """The matrix from our thresholds to pcmodel's parameters."""
    cumulative = np.tril(fit.steps.item[:, None] == fit.steps.item) * fit.steps.width
    cumulative[:, 0] -= fit.steps.upper
    return cumulative[1:]


@pytest.mark.parametrize("name", ["complete", "missing", "unused_category"])
def test_partial_credit_trees(name):
    expected = json.loads((STORED / "pctree.json").read_text())[name]
    # With four distinct ages we have more power than R, and would split "missing" once more.
    depth = 1 if name == "missing" else None
    tree, default = (
        itemsplit.tree(
            STORED / f"pcm_{name}.csv", ["age", "sex", "school"], model="pcm", max_depth=depth, statistic=each
        )
        for each in ("classic", None)
    )
    assert tree.predict().tolist() == default.predict().tolist() == expected["leaves"]
    for node, theirs in zip(tree.nodes, expected["nodes"], strict=True):
        assert node.fit.loglik == pytest.approx(theirs["loglik"], abs=1e-3)
        if (name, node.id) == ("unused_category", 4):
            # Only a perfect scorer uses the last category. R's estimate runs away; we report none.
            assert theirs["coef"][-1] > 15
            assert node.fit.n_parameters == len(theirs["coef"]) - 1
            continue
        to_theirs = as_pcmodel(node.fit)
        assert to_theirs @ node.fit.thresholds == pytest.approx(theirs["coef"], abs=1e-3)
        assert np.diag(to_theirs @ node.fit.covariance @ to_theirs.T) ** 0.5 == pytest.approx(
            theirs["se"], abs=1e-3
        )
        for x in node.tests.keys() - {"age"}:
            assert node.tests[x].statistic == pytest.approx(theirs["statistics"][x], rel=1e-3)
