"""The report of a tree: one page, with its plot and its tables as files beside it."""

import json
from pathlib import Path

import numpy as np

from itemsplit.analyses.rasch_tree.result import RaschTree
from itemsplit.atomic import Content
from itemsplit.outputs.folder import Folder
from itemsplit.partition.stability import Stability
from itemsplit.partition.tree import Tree
from itemsplit.progress import working
from itemsplit.report import figure, page, tree_rasch
from itemsplit.report.table import Block, Cell, Column, Table
from itemsplit.report.tree_figures import ItemGroups, plot_tree
lazy from itemsplit.report import tree_waves


def files_of(over: str | None) -> list[str]:
    """Those that the report of this kind of tree has."""
    tables = [f"{_estimates_stem(over)}.{suffix}" for suffix in ("csv", "tex", "md")]
    tables += ["persons.csv"] + ["items.csv"] * (over != "change")
    return ["report.html", "tree.json", "tree.png", "tree.pdf", *tables]


def _estimates_stem(over: str | None) -> str:
    return "estimates" if over else "difficulties"


@working("Writing the report")
def write_tree_report(
    tree: Tree,
    folder: str | Path,
    *,
    item_groups: ItemGroups | None = None,
    stability: Stability | None = None,
) -> Path:
    """Write report.html, tree.json, the plot and the tables into a folder. Returns the page's path."""
    Folder(folder).require_free(files_of(tree.over), step="tree")
    drawing = plot_tree(tree, item_groups)
    plot = figure.files(drawing, "tree")
    parts = tree_rasch.parts(tree, item_groups) if isinstance(tree, RaschTree) else tree_waves.parts(tree)
    files: dict[str, Content] = {
        **plot,
        "tree.json": json.dumps(tree.to_dict(stability), allow_nan=False),
        **parts["estimates"].files(_estimates_stem(tree.over)),
        **(parts["items"].files("items", ["csv"]) if "items" in parts else {}),
        "persons.csv": _persons(tree).csv(),
    }
    files["report.html"] = page.render(
        "tree_waves.html.j2" if tree.over else "tree_rasch.html.j2",
        title=tree.title,
        tree=tree,
        variables=list(dict.fromkeys(node.split.variable for node in tree.nodes if node.split)),
        plot=plot["tree.png"],
        plot_inches=drawing.get_figwidth(),
        leaves=_leaves(tree),
        tests=_tests(tree),
        stability=_stability(stability) if stability else None,
        **parts,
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
    notes = ["The persons are those of the search. Others, who were held out, give the estimates."]
    return Table(
        "The leaves" if tree.over else "The groups",
        columns,
        [Block(rows)],
        notes * bool(len(getattr(tree, "held_out", ()))),
    )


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
        causes = (
            "unequal score variances, or by a fit of each side" if tree.over else "unequal score variances"
        )
        notes.append(f"Corrected for rare levels or {causes}: {', '.join(corrected)}.")
    return Table("Instability tests", columns, [Block(rows)], notes)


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
