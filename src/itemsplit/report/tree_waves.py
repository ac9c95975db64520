"""What the report of a tree over several waves has of its own: the leaves' means, or their items."""

from typing import Any

from itemsplit.analyses.wave_tree.result import WORDS, ChangeTree, ItemTree
from itemsplit.model.estimates import Estimate
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.partition.nodes import Node
from itemsplit.partition.tree import Tree
from itemsplit.report.table import Block, Cell, Column, Interval, Table, WithError


def parts(tree: Tree) -> dict[str, Any]:
    """What its template shows. The tables `estimates` and `items` are files too."""
    if isinstance(tree, ChangeTree):
        return {"estimates": _means(tree)}
    assert isinstance(tree, ItemTree)
    splits = [node for node in tree.nodes if node.split]
    return {
        "estimates": _by_item(tree),
        "items": _item_tests(tree, splits, every=True),
        "at_splits": [(n, _item_tests(tree, [n], False), _item_tests(tree, [n], True)) for n in splits],
    }


def _means(tree: ChangeTree) -> Table:
    groups, waves, blocks = tree.data.groups, tree.data.waves, []
    kinds = {Kind.MEAN: "Mean", Kind.CHANGE: f"Change from wave {waves[0]}"}
    if tree.compares_groups:
        kinds[Kind.DIFFERENCE] = f"Change less that of {groups[0]}"
    for leaf in tree.leaves:
        estimates, rows = tree.estimates(leaf), []
        for group in groups or (None,):
            for t, wave in enumerate(waves):
                values = [estimates.get(Parameter(kind, wave=t, group=group)) for kind in kinds]
                rows.append([leaf.id, *[group] * bool(groups), wave, *(c for v in values for c in _cells(v))])
        blocks.append(Block(rows))
    columns = [
        Column("Leaf", once=True, names=("leaf",)),
        *[Column("Group", names=("group",))] * bool(groups),
    ]
    columns.append(Column("Wave", names=("wave",)))
    columns += [column for kind, heading in kinds.items() for column in _columns(heading, kind)]
    return Table(f"Means over time, in {tree.unit}", columns, blocks, [tree.caveat] * bool(tree.caveat))


def _by_item(tree: ItemTree) -> Table:
    blocks, kinds = [], {Kind.DRIFT: "Drift", Kind.STRENGTH: "Dependence"}
    for leaf in tree.leaves:
        estimates, rows = tree.estimates(leaf), []
        for item in tree.data.items:
            rows.append(
                [leaf.id, item, *(c for kind in kinds for c in _cells(estimates.get(Parameter(kind, item))))]
            )
        blocks.append(Block(rows))
    columns = [Column("Leaf", once=True, names=("leaf",)), Column("Item", names=("item",))]
    columns += [column for kind, heading in kinds.items() for column in _columns(heading, kind)]
    return Table("Drift and dependence, in logits", columns, blocks, [tree.caveat] * bool(tree.caveat))


def _columns(heading: str, kind: Kind) -> list[Column]:
    return [
        Column("Estimate (SE)", heading, digits=2, names=(kind, f"{kind}_se")),
        Column("95% interval", heading, digits=2, names=(f"{kind}_lower", f"{kind}_upper")),
    ]


def _cells(value: Estimate | None) -> list[Cell]:
    value = value or Estimate()
    return [WithError(value.estimate, value.se), Interval(value.lower, value.upper)]


def _item_tests(tree: ItemTree, nodes: list[Node], every: bool) -> Table:
    columns = [Column("Node", names=("node",))] * every + [
        Column("Item", names=("item",)),
        Column("In", names=("parameter",)),
        Column("Difference (SE)", digits=2, names=("difference", "se")),
        Column("Adjusted p", p_value=True, names=("p_adjusted",)),
    ]
    rows: list[list[Cell]] = []
    for node in nodes:
        for test in tree.items_at_splits[node.id]:
            if every or test["p_adjusted"] <= tree.settings.alpha:
                named = *[node.id] * every, test["item"], WORDS[test["parameter"]]
                rows.append([*named, WithError(test["difference"], test["se"]), test["p_adjusted"]])
    return Table("All items" if every else "Items that differ", columns, [Block(rows)])
