"""What a tree prints, and the sentences and tables of its report, against R's psychotree."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from quoted.analyses import command
from quoted.pages import Page, assert_csv, assert_grid, assert_says, assert_table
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

RULES = {
    3: "sex: f; school: east, north",
    4: "sex: f; school: west",
    6: "sex: m; age ≤ 40.18",
    7: "sex: m; age > 40.18",
}


def test_the_printed_tree(grown):
    n = {number: node["n"] for number, node in NODES.items()}
    assert grown.printed.splitlines()[:14] == [
        "Rasch tree: 1,200 persons, 10 items, 4 leaves",
        "",
        "[1] all (n = 1,200), split on sex, p < 0.001",
        f"|   [2] sex: f (n = {n[2]}), split on school, p < 0.001",
        f"|   |   [3] school: east, north (n = {n[3]})",
        f"|   |   [4] school: west (n = {n[4]})",
        f"|   [5] sex: m (n = {n[5]}), split on age, p < 0.001",
        f"|   |   [6] age ≤ {NODES[5]['cut']} (n = {n[6]})",
        f"|   |   [7] age > {NODES[5]['cut']} (n = {n[7]})",
        "",
        "Items that differ at each split (ETS class C: large, B: moderate, A: negligible):",
        "  [1] C: q02, q08; B: q06",
        "  [2] C: q09",
        "  [5] C: q05",
    ]


def test_a_tree_without_a_split_names_the_nearest(tmp_path):
    pd.read_csv(FILE)[np.equal(R["leaf_of_row"], 3)].to_csv(tmp_path / "leaf.csv", index=False)
    options = "--covariates", ",".join(COVARIATES), "--statistic", "classic"
    printed = command("tree", tmp_path / "leaf.csv", *options, "--out", tmp_path / "out")
    n, p = NODES[3]["n"], NODES[3]["p_adjusted"]["school"]
    assert printed.splitlines()[0] == f"Rasch tree: {n} persons, 10 items, no split"
    assert_says(
        printed.splitlines()[2], f"[1] all (n = {n}), nearest to a split: school, p = {p}", WITHIN, digits=3
    )
    assert Page(tmp_path / "out" / "report.html").paragraphs[0] == (
        "The tree has no split: it found no groups between which the items work differently. "
        f"The data have {n} persons and 10 items."
    )


def test_the_sentences_of_the_page(grown):
    assert grown.page.paragraphs[0] == (
        "The items work differently in 4 groups, defined by sex, school, age. "
        "Raw scores from different groups are not strictly comparable. "
        "The data have 1,200 persons and 10 items."
    )
    assert [text for text in grown.page.paragraphs if text.startswith("Node ")] == [
        "Node 1: sex: f (left) against sex: m (right)",
        "Node 2: school: east, north (left) against school: west (right)",
        "Node 5: age ≤ 40.18 (left) against age > 40.18 (right)",
    ]
    statistic = 2 * (R["low"]["loglik"] + R["high"]["loglik"] - NODES[1]["loglik"])
    assert chi2.sf(statistic, 9) < 0.001
    assert f"LR = {statistic:.1f} with 9 degrees of freedom (p: <0.001)." in grown.page.paragraph(
        "The model also needs"
    )
    assert "at most 0.05, leaving at least 9 persons on each side" in grown.page.paragraph("Model-based")


def test_the_groups_and_each_persons_leaf(grown):
    rows = [[leaf["id"], RULES[leaf["id"]], leaf["n"], leaf["loglik"]] for leaf in LEAVES]
    assert_grid(grown.page.table("The groups"), ["Leaf", "Who", "Persons", "Log-likelihood"], rows, WITHIN)
    rows = zip(pd.read_csv(FILE).id, R["leaf_of_row"], strict=True)
    assert_csv(grown.folder / "persons.csv", ["id", "leaf"], list(rows), 0)


def test_the_table_of_instability_tests(grown):
    rows = []
    for node, ours in zip(R["nodes"], grown.json["nodes"], strict=True):
        p = node["p_adjusted"] | {"age": ours["tests"]["age"]["p_adjusted"]}  # R's differs on purpose
        rows.append([node["id"], node["n"], node.get("variable", ""), *(p[x] for x in COVARIATES)])
    headings = ["Node", "Persons", "Split on", *(f"Adjusted p-value: {x}" for x in COVARIATES)]
    assert_grid(grown.page.table("Instability tests"), headings, rows, WITHIN)


def test_the_tables_of_items(grown):
    headings = ["Item", "Difference (SE)", "Adjusted p", "MH delta (SE)", "ETS class"]
    tables = zip(SPLITS, grown.page.tables("All items"), grown.page.tables("Items that differ"), strict=True)
    all_rows = []
    for node, every, differing in tables:
        ours = grown.json["nodes"][node["id"] - 1]["item_tests"]
        wald, rows = wald_tests(node, [test["anchor"] for test in ours.values()]), []
        for j, (item, effect) in enumerate(zip(ITEMS, mantel_haenszel(node), strict=True)):
            difference, delta = (
                (wald["difference"][j], wald["se"][j]),
                (effect["mh_delta"], ours[item]["mh_se"]),
            )
            anchor = "yes" if wald["p"][j] > 0.05 else "no"
            rows.append(
                [
                    node["id"],
                    item,
                    difference,
                    float(wald["p_adjusted"][j]),
                    delta,
                    effect["ets_class"],
                    anchor,
                ]
            )
        assert_grid(every, ["Node", *headings, "Anchor"], rows, WITHIN)
        assert_grid(differing, headings, [row[1:-1] for row in rows if row[1] in node["planted"]], WITHIN)
        all_rows += rows
    names = ["node", "item", "difference", "se", "p_adjusted", "mh_delta", "mh_se", "ets_class", "anchor"]
    assert_csv(grown.folder / "items.csv", names, all_rows, WITHIN)


def test_the_table_of_difficulties(grown):
    rows = [
        [item, *((leaf["difficulty"][j], errors(leaf)[j]) for leaf in LEAVES)] for j, item in enumerate(ITEMS)
    ]
    headings = ["Item", *(f"Leaf {leaf['id']}" for leaf in LEAVES)]
    names = ["item", *(f"leaf{leaf['id']}{end}" for leaf in LEAVES for end in ("", "_se"))]
    grid = grown.page.table("Difficulties (standard errors)")
    assert_table(grid, grown.folder / "difficulties", headings, rows, WITHIN, names=names)


def test_the_stability_is_shown_in_per_cent(grown):
    cuts = [f"{cut} ({share:.0%})" for cut, share in grown.json["stability"]["cuts"]["age"].items()]
    assert grown.page.table("Choices in 10 refits, each on 80% of the persons") == [
        ["Covariate", "Chosen, %", "At the root, %", "Commonest left sides"],
        ["age", "100", "0", "; ".join(cuts[:5])],
        ["sex", "100", "100", "f (100%)"],
        ["school", "100", "0", "east, north (100%)"],
    ]
    assert (
        "  school: chosen in 100%, at the root in 0%. Left sides: east, north (100%)"
        in grown.printed.splitlines()
    )


def test_the_thresholds_of_a_partial_credit_tree(tmp_path):
    frame, names = pd.read_csv(FILE), list("abcde")
    sums = frame[ITEMS[::2]].to_numpy() + frame[ITEMS[1::2]].to_numpy()
    pd.DataFrame(sums + 1, columns=names).assign(sex=frame.sex).to_csv(tmp_path / "sums.csv", index=False)
    command("tree", tmp_path / "sums.csv", "--covariates", "sex", "--model", "pcm", "--out", tmp_path / "out")
    page, leaves = Page(tmp_path / "out" / "report.html"), R["partial_credit"]

    rows = [
        [item, step, *((leaf["thresholds"][k], leaf["threshold_se"][k]) for leaf in leaves)]
        for k, (item, step) in enumerate(product(names, ["1 to 2", "2 to 3"]))
    ]
    assert_grid(
        page.table("Thresholds (standard errors)"), ["Item", "Step", "Leaf 2", "Leaf 3"], rows, WITHIN
    )
    rows = [
        [item, *((leaf["difficulty"][j], errors(leaf)[j]) for leaf in leaves)] for j, item in enumerate(names)
    ]
    assert_grid(page.table("Difficulties (standard errors)"), ["Item", "Leaf 2", "Leaf 3"], rows, WITHIN)

    plot = page.figure("Each leaf's item difficulties")
    for leaf, panel in zip(leaves, plot.panels[1:3], strict=True):
        expected = np.column_stack([np.repeat(np.arange(1, 6), 2), leaf["thresholds"]])
        assert plot.points(panel, "Thresholds") == pytest.approx(expected, abs=WITHIN)
