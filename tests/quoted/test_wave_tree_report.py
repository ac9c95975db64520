"""What a tree over several waves prints, draws and tabulates, against a fit that knows the groups."""

import json

import numpy as np
import pytest
from quoted.analyses import command
from quoted.pages import Interval, Page, assert_says, assert_table, saved_figure

import itemsplit
from itemsplit.study.design.tree_setups import WaveTreeSetup
from itemsplit.study.generators.wave_groups import wave_groups

NAME = "<b>sex</b>"
CAVEAT = (
    "The same persons chose the splits and gave the estimates, so the leaves' differences are too large and "
    "their intervals too optimistic. --holdout 0.5 gives honest ones."
)


def grown(folder, *options, **keys):
    setup = WaveTreeSetup.checked({"persons": 1600, "items": 8, "slopes": 1.5, "mu": 0.2} | keys)
    data = wave_groups(setup, np.random.default_rng(1))
    frame = data.responses.to_frame().assign(**{NAME: np.array(["f", "m"])[data.covariates["binary"]]})
    frame.to_csv(folder / "data.csv", index=False)
    printed = command("tree", folder / "data.csv", "--covariates", NAME, *options, "--out", folder / "out")
    nodes = json.loads((folder / "out" / "tree.json").read_text(encoding="utf-8"))["nodes"]
    return frame, printed.splitlines(), Page(folder / "out" / "report.html"), nodes


def cells(value):
    if value is None:
        return [(None, None), Interval(None, None)]
    return [(value["estimate"], value["se"]), Interval(value["lower"], value["upper"])]


def headings(*groups):
    return [f"{group}: {part}" for group in groups for part in ("Estimate (SE)", "95% interval")]


def names(*kinds):
    return [kind + part for kind in kinds for part in ("", "_se", "_lower", "_upper")]


def test_a_tree_over_the_effect_of_a_treatment(tmp_path):
    options = "--over", "change", "--group", "group", "--model", "rasch"
    frame, printed, page, nodes = grown(tmp_path, *options, effect=0.2, focal_effect=0.8)
    assert printed[0] == "Tree over change: 1,600 persons, 8 items, 2 leaves"
    assert printed[6] == "Change less that of group control, from wave t1, in logits (95% interval):"
    assert printed[9] == CAVEAT
    assert page.paragraphs[0] == (
        "The treatment works differently in 2 leaves, "
        f"defined by {NAME}. The tree was grown on 1,600 persons, with 8 items at 2 waves. {CAVEAT}"
    )
    assert NAME not in page.html

    cell = frame.assign(cell=frame[NAME] + frame["group"].astype(str)).drop(columns=["group", NAME])
    fit = itemsplit.fit(itemsplit.read(cell, group="cell"), "rasch", joint=True)
    plot, rows = saved_figure(page, "Each leaf's means", tmp_path / "out" / "tree"), []
    for k, (leaf, sex) in enumerate(zip(nodes[1:], "fm", strict=True)):
        control, treated = (fit.groups[sex + arm]["change2"].estimate for arm in ("control", "treated"))
        effect = leaf["groups"]["treated"]["difference2"]
        assert effect["estimate"] == pytest.approx(treated - control, abs=0.05)
        said = "  [{}] treated, to wave t2: {estimate} ({lower} to {upper})".format(leaf["id"], **effect)
        assert_says(printed[7 + k], said, 1e-9)
        assert plot.points(plot.panels[3 + k], "treated")[:, 1] == pytest.approx([0, effect["estimate"]])
        for arm, own in leaf["groups"].items():
            means = [own["mu1"]["estimate"], own["mu2"]["estimate"]]
            assert plot.points(plot.panels[1 + k], arm)[:, 1] == pytest.approx(means)
            for t in 1, 2:
                values = (own.get(f"{kind}{t}") for kind in ("mu", "change", "difference"))
                rows.append([leaf["id"], arm, f"t{t}", *(each for value in values for each in cells(value))])
    assert_table(
        page.table("Means over time, in logits"),
        tmp_path / "out" / "estimates",
        ["Leaf", "Group", "Wave", *headings("Mean", "Change from wave t1", "Change less that of control")],
        rows,
        1e-9,
        names=["leaf", "group", "wave", *names("mean", "change", "difference")],
        repeated=1,
    )


def test_a_tree_over_items_with_persons_held_out(tmp_path):
    options = "--over", "items", "--holdout", 0.4, "--stability", 2
    _, printed, page, nodes = grown(tmp_path, *options, persons=4000, focal_drift=0.8)
    assert printed[6:9] == [
        "Items that differ at each split:",
        "  [1] in drift: item04, item05",
        "The estimates come from 1,600 further persons, who were held out of the search, so their intervals "
        "are honest.",
    ]
    differing = page.table("Items that differ")[1:]
    assert [row[:2] for row in differing] == [["item04", "drift"], ["item05", "drift"]]
    for row in differing:
        difference, se = (float(part.strip("()")) for part in row[2].split())
        assert difference == pytest.approx(1.5 * 0.8, abs=3 * se)
    rows = [
        [leaf["id"], item, *cells(drift), *cells(leaf["strengths"][item])]
        for leaf in nodes[1:]
        for item, drift in leaf["drift"].items()
    ]
    assert_table(
        page.table("Drift and dependence, in logits"),
        tmp_path / "out" / "estimates",
        ["Leaf", "Item", *headings("Drift", "Dependence")],
        rows,
        1e-9,
        names=["leaf", "item", *names("drift", "strength")],
        repeated=1,
    )
