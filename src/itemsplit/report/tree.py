"""The report of a tree: one page, with its plot and its tables as files beside it."""

import json
from pathlib import Path

import numpy as np

from itemsplit.analyses.rasch_tree.result import Tree
from itemsplit.atomic import Content
from itemsplit.errors import InputError
from itemsplit.outputs.folder import Folder
from itemsplit.partition.nodes import Node
from itemsplit.partition.stability import Stability
from itemsplit.progress import working
from itemsplit.report import figure, page
from itemsplit.report.table import Block, Cell, Column, Table, WithError
from itemsplit.report.tree_figures import ItemGroups, plot_model_test, plot_tree

FILES = (
    *("report.html", "tree.json", "tree.png", "tree.pdf", "items.csv", "persons.csv"),
    *("difficulties.csv", "difficulties.tex", "difficulties.md"),
)

_ITEM = Column("Item", names=("item",))


@working("Writing the report")
def write_tree_report(
    tree: Tree,
    folder: str | Path,
    *,
    item_groups: ItemGroups | None = None,
    stability: Stability | None = None,
) -> Path:
    """Write report.html, tree.json, the plot and the tables into a folder. Returns the page's path."""
    Folder(folder).require_free(FILES, step="tree")
    drawing = plot_tree(tree, item_groups)
    plot = figure.files(drawing, "tree")
    difficulties = _difficulties(tree)
    splits = [node for node in tree.nodes if node.split]
    files: dict[str, Content] = {
        **plot,
        "tree.json": json.dumps(tree.to_dict(stability), allow_nan=False),
        **difficulties.files("difficulties"),
        "persons.csv": _persons(tree).csv(),
        "items.csv": _items(tree, splits, every=True).csv(),
    }

    try:
        andersen = tree.andersen_test()
        model_test, no_model_test = figure.png(plot_model_test(andersen, item_groups)), ""
    except InputError as error:
        andersen, model_test, no_model_test = None, None, str(error)
    files["report.html"] = page.render(
        "tree.html.j2",
        title=tree.title,
        tree=tree,
        plot=plot["tree.png"],
        plot_inches=drawing.get_figwidth(),
        leaves=_leaves(tree),
        tests=_tests(tree),
        splits=[
            (node, _items(tree, [node], every=False), _items(tree, [node], every=True)) for node in splits
        ],
        difficulties=difficulties,
        thresholds=_thresholds(tree) if (tree.root.fit.steps.upper > 1).any() else None,
        stability=_stability(stability) if stability else None,
        andersen=andersen,
        model_test=model_test,
        no_model_test=no_model_test,
    )
    Folder(folder).publish({"tree": files})
    return Path(folder, "report.html")


def _leaves(tree: Tree) -> Table:
    rules = tree.rules
    rows: list[list[Cell]] = [
        [leaf.id, "; ".join(rules[leaf.id]) or "All persons", leaf.n, leaf.fit.loglik] for leaf in tree.leaves
    ]
    columns = [
        Column("Leaf"),
        Column("Who", wrap_cm=9),
        Column("Persons"),
        Column("Log-likelihood", digits=1),
    ]
    return Table("The groups", columns, [Block(rows)])


def _tests(tree: Tree) -> Table:
    names = [covariate.name for covariate in tree.persons.covariates]
    rows: list[list[Cell]] = [
        [
            node.id,
            node.n,
            node.split.variable if node.split else "",
            *(node.tests[x].p_adjusted for x in names),
        ]
        for node in tree.nodes
        if node.tests
    ]
    columns = [Column("Node"), Column("Persons"), Column("Split on")]
    columns += [Column(name, group="Adjusted p-value", p_value=True) for name in names]
    notes = ["The p-values are adjusted for the number of covariates. An empty cell was not tested."]
    if corrected := [
        f"{name} in node {node.id}"
        for node in tree.nodes
        for name, test in node.tests.items()
        if test.corrected
    ]:
        notes.append(f"Corrected for rare levels or unequal score variances: {', '.join(corrected)}.")
    return Table("Instability tests", columns, [Block(rows)], notes)


def _items(tree: Tree, nodes: list[Node], every: bool) -> Table:
    wording = tree.data.wording
    columns = [Column("Node", names=("node",))] * every + [_ITEM]
    columns += [Column("Wording", wrap_cm=6, names=("wording",))] * bool(wording)
    columns += [
        Column("Difference (SE)", digits=2, names=("difference", "se")),
        Column("Adjusted p", p_value=True, names=("p_adjusted",)),
        Column("MH delta (SE)", digits=2, names=("mh_delta", "mh_se")),
        Column("ETS class", names=("ets_class",)),
        *[Column("Anchor", names=("anchor",))] * every,
    ]
    rows: list[list[Cell]] = []
    for node in nodes:
        differing = tree.differing_items(node.id)
        for item, test in tree.items_at_splits[node.id].items():
            if every or item in differing:
                named = [item, wording.get(item, "")] if wording else [item]
                wald = WithError(test["difference"], test["se"]), test["p_adjusted"]
                row: list[Cell] = [
                    *named,
                    *wald,
                    WithError(test["mh_delta"], test["mh_se"]),
                    test["ets_class"],
                ]
                rows.append([node.id, *row, "yes" if test["anchor"] else "no"] if every else row)
    return Table("All items" if every else "Items that differ", columns, [Block(rows)])


def _difficulties(tree: Tree) -> Table:
    by_leaf = [
        dict(zip(leaf.fit.items, map(WithError, leaf.fit.difficulty, leaf.fit.se), strict=True))
        for leaf in tree.leaves
    ]
    rows: list[list[Cell]] = [[item, *(leaf.get(item) for leaf in by_leaf)] for item in tree.data.items]
    note = "They sum to zero in each leaf. An empty cell could not be estimated."
    return Table("Difficulties (standard errors)", [_ITEM, *_leaf_columns(tree)], [Block(rows)], [note])


def _thresholds(tree: Tree) -> Table:
    by_leaf = []
    for fit in (leaf.fit for leaf in tree.leaves):
        steps = zip(fit.steps.item, fit.steps.lower, fit.steps.upper, strict=True)
        by_leaf.append(dict(zip(steps, map(WithError, fit.thresholds, fit.threshold_se), strict=True)))
    rows: list[list[Cell]] = []
    for j, lower, upper in sorted({step for leaf in by_leaf for step in leaf}):
        between = f"{tree.data.codes[j][lower]} to {tree.data.codes[j][upper]}"
        rows.append([tree.data.items[j], between, *(leaf.get((j, lower, upper)) for leaf in by_leaf)])
    return Table("Thresholds (standard errors)", [_ITEM, Column("Step"), *_leaf_columns(tree)], [Block(rows)])


def _leaf_columns(tree: Tree) -> list[Column]:
    return [Column(f"Leaf {n.id}", digits=2, names=(f"leaf{n.id}", f"leaf{n.id}_se")) for n in tree.leaves]


def _persons(tree: Tree) -> Table:
    ids = dict(tree.data.ids) or {"row": np.arange(len(tree.data.answers)) + 1}
    leaves = [leaf or None for leaf in tree.predict().tolist()]
    rows = list(zip(*(values.tolist() for values in ids.values()), leaves, strict=True))
    return Table("Each person's leaf", [*map(Column, ids), Column("leaf")], [Block(rows)])


def _stability(stability: Stability) -> Table:
    rows: list[list[Cell]] = [
        [name, 100 * share, 100 * stability.at_root[name], stability.commonest_cuts(name, 5)]
        for name, share in stability.selected.items()
    ]
    columns = [Column("Covariate"), Column("Chosen, %", digits=0), Column("At the root, %", digits=0)]
    sizes = ", ".join(f"{count} in {share:.0%}" for count, share in stability.leaves.items())
    return Table(
        f"Choices in {stability.refits} refits, each on {stability.fraction:.0%} of the persons",
        [*columns, Column("Commonest left sides", wrap_cm=8)],
        [Block(rows)],
        [f"Number of leaves: {sizes}."],
    )
