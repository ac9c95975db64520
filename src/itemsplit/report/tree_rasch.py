"""What the report of a Rasch tree has of its own: difficulties, item tests and Andersen's test."""

from typing import Any

from itemsplit.analyses.rasch_tree.result import RaschTree
from itemsplit.errors import InputError
from itemsplit.partition.nodes import Node
from itemsplit.report import figure
from itemsplit.report.table import Block, Cell, Column, Table, WithError
from itemsplit.report.tree_figures import ItemGroups, plot_model_test

_ITEM = Column("Item", names=("item",))


def parts(tree: RaschTree, item_groups: ItemGroups | None) -> dict[str, Any]:
    """What its template shows. The tables `estimates` and `items` are files too."""
    try:
        andersen = tree.andersen_test()
        model_test, no_model_test = figure.png(plot_model_test(andersen, item_groups)), ""
    except InputError as error:
        andersen, model_test, no_model_test = None, None, str(error)
    splits = [node for node in tree.nodes if node.split]
    return {
        "estimates": _difficulties(tree),
        "items": _items(tree, splits, every=True),
        "at_splits": [(node, _items(tree, [node], False), _items(tree, [node], True)) for node in splits],
        "thresholds": _thresholds(tree) if (tree.root.fit.steps.upper > 1).any() else None,
        "andersen": andersen,
        "model_test": model_test,
        "no_model_test": no_model_test,
    }


def _items(tree: RaschTree, nodes: list[Node], every: bool) -> Table:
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


def _difficulties(tree: RaschTree) -> Table:
    by_leaf = [
        dict(zip(leaf.fit.items, map(WithError, leaf.fit.difficulty, leaf.fit.se, strict=True), strict=True))
        for leaf in tree.leaves
    ]
    rows: list[list[Cell]] = [[item, *(leaf.get(item) for leaf in by_leaf)] for item in tree.data.items]
    note = "They sum to zero in each leaf. An empty cell could not be estimated."
    if tree.statistic == "robust":
        note += " They assume equal slopes, so a gap in ability can move them. The item tests allow for that."
    return Table("Difficulties (standard errors)", [_ITEM, *_leaf_columns(tree)], [Block(rows)], [note])


def _thresholds(tree: RaschTree) -> Table:
    by_leaf = []
    for fit in (leaf.fit for leaf in tree.leaves):
        steps = zip(fit.steps.item, fit.steps.lower, fit.steps.upper, strict=True)
        by_leaf.append(
            dict(zip(steps, map(WithError, fit.thresholds, fit.threshold_se, strict=True), strict=True))
        )
    rows: list[list[Cell]] = []
    for j, lower, upper in sorted({step for leaf in by_leaf for step in leaf}):
        between = f"{tree.data.codes[j][lower]} to {tree.data.codes[j][upper]}"
        rows.append([tree.data.items[j], between, *(leaf.get((j, lower, upper)) for leaf in by_leaf)])
    return Table("Thresholds (standard errors)", [_ITEM, Column("Step"), *_leaf_columns(tree)], [Block(rows)])


def _leaf_columns(tree: RaschTree) -> list[Column]:
    return [Column(f"Leaf {n.id}", digits=2, names=(f"leaf{n.id}", f"leaf{n.id}_se")) for n in tree.leaves]
