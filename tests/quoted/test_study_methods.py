"""The row that each built-in method stores for one replication, as `itemsplit replay` prints it."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml
from quoted.analyses import WITHIN, command
from quoted.twin import Twin

import itemsplit

SETUP = {"persons": 300, "items": 6, "slopes": 1.5, "mu": 0.4, "sigma": 1.2, "rho": 0.6}
SETUP |= {"n_dependent": 2, "shift": 0.3, "n_drifting": 1, "drift": 0.5}
ITEMS = [f"item0{number}" for number in range(1, 7)]
DEPENDENT, DRIFTING, SOUND = {"item03", "item04"}, {"item02"}, {"item01", "item05", "item06"}


def stored_row(folder, replication, *options, **config):
    (folder / "study.yaml").write_text(yaml.safe_dump({"seed": 1, "model": "rasch", **config}))
    return json.loads(command("replay", folder / "study.yaml", "--replication", replication, *options))["row"]


@pytest.mark.parametrize(
    ("method", "forms"),
    [
        ("unsplit", {}),
        ("split", dict.fromkeys(DEPENDENT, "free")),
        ("split_symmetric", dict.fromkeys(DEPENDENT, "symmetric")),
        ("split_drift", dict.fromkeys(DEPENDENT, "free") | dict.fromkeys(DRIFTING, "drift")),
    ],
)
def test_a_fit_stores_the_twins_estimates(tmp_path, method, forms):
    row = stored_row(tmp_path, 3, setups=SETUP, methods=[method], item_parameters=True)
    twin = Twin(itemsplit.simulate(seed=1, replication=3, **SETUP).answers, ITEMS, slopes=False, forms=forms)
    thresholds = {f"{version.name}_threshold1": twin.thresholds(version.name)[0] for version in twin.versions}
    for name, value in (twin.population() | thresholds).items():
        assert [row[name + end] for end in ("", "_se", "_lower", "_upper")] == pytest.approx(
            value, abs=WITHIN
        ), name


def test_the_rates_count_the_items_that_the_selection_flags(tmp_path):
    rows = []
    for replication in range(1, 5):
        data = itemsplit.simulate(seed=1, replication=replication, **SETUP)
        final = itemsplit.select(data, "rasch", test="free", one_pass=True).final
        split, drift = set(final.split), set(final.drift)
        wrong = len(split - DEPENDENT)
        expected = {
            "power": len(split & DEPENDENT) / 2,
            "test_size": wrong / 4,  # one pass flags by the unadjusted p
            "false_positive_rate": wrong / 4,
            "any_false_positive": float(wrong > 0),
            "false_discovery_rate": wrong / max(len(split), 1),
            "exact_selection": float(split == DEPENDENT),
            "drift_power": len(drift & DRIFTING),
            "drift_false_positive_rate": len(drift & SOUND) / 3,
            "rho12": final.population["rho12"].estimate,
        }
        row = stored_row(tmp_path, replication, setups=SETUP, methods=["selected_one_pass"])
        assert {name: row[name] for name in expected} == pytest.approx(expected)
        rows.append(expected)
    assert (pd.DataFrame(rows).nunique() > 1).all()  # or a rate could be a constant


def adjusted_rand(first, second):
    """From the share of pairs of persons on whom two partitions agree, and that share by chance."""
    i, j = np.triu_indices(len(first), 1)
    a, b = first[i] == first[j], second[i] == second[j]
    chance = a.mean() * b.mean() + (1 - a.mean()) * (1 - b.mean())
    return ((a == b).mean() - chance) / (1 - chance)


def test_a_trees_rates_compare_its_leaves_with_the_true_groups(tmp_path):
    setup, file = (
        {"persons": 500, "items": 6, "n_dif": 2, "structure": "interaction", "dif": 3},
        tmp_path / "data.csv",
    )
    row = stored_row(tmp_path, 2, "--data", file, generator="trees", setups=setup, methods=["tree"])
    leaf = np.array(itemsplit.tree(file, ["binary", "numeric"]).to_dict()["leaf_of_row"])
    focal = pd.read_csv(file).eval("binary == 1 and numeric > 50")
    mostly_focal = focal.groupby(leaf).transform("mean") > 0.5
    expected = {
        "detected": 1,
        "leaves": 3,
        "adjusted_rand": adjusted_rand(leaf, focal.to_numpy()),
        "recovery": adjusted_rand(mostly_focal.to_numpy(), focal.to_numpy()),
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)
