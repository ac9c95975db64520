"""A tree with each leaf's difficulties, means or items; and the graphical model test."""

import math
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from itemsplit.analyses.rasch_tree.result import RaschTree
from itemsplit.conditional.andersen import AndersenTest
from itemsplit.conditional.solution import ConditionalFit
from itemsplit.data.names import as_list, choose
from itemsplit.errors import InputError
from itemsplit.model.estimates import Z95, Estimate
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.partition.tree import Tree
from itemsplit.report.escape import shortened
from itemsplit.report.figure import COLOURS, GREY, MARKERS, new_figure, style
from itemsplit.report.tree_diagram import Layout
lazy from itemsplit.analyses.wave_tree.result import ChangeTree, ItemTree

ItemGroups = Mapping[str, str | Sequence[str]]

_TALL, _LOW = 1.7, 1.1  # panels, in inches
_PALE = "#b5b5b5"
_LETTERS = 14  # of the name of a wave or an arm


def item_styles(items: Sequence[str], groups: ItemGroups | None) -> dict[str, np.ndarray]:
    """The positions of each group's items. Items in no group come last."""
    positions = {
        str(group): np.array(
            [items.index(item) for item in choose(as_list(names), items, group, "item")], int
        )
        for group, names in (groups or {}).items()
    }
    memberships = np.bincount([j for members in positions.values() for j in members], minlength=len(items))
    if memberships.max() > 1:
        raise InputError(f"The item {items[int(memberships.argmax())]!r} is in more than one group of items.")
    if not memberships.all():
        positions["(other items)" if positions else "Item"] = np.flatnonzero(memberships == 0)
    return positions


def _look(number: int, line: str = "none") -> dict:
    marker = MARKERS[(number + number // len(MARKERS)) % len(MARKERS)]
    return {"color": COLOURS[number % len(COLOURS)], "marker": marker, "linestyle": line}


@style()
def plot_tree(tree: Tree, item_groups: ItemGroups | None = None) -> Figure:
    """The tree, and under each leaf its difficulties, its means over time, or its items' drift and strength.

    item_groups: colours the items, as in {"history": ["i10", "i11"], "science": "i37:i45"}.
    """
    layout, groups = Layout(tree), item_styles(tree.data.items, item_groups)
    legend = [Line2D([], [], label=name, **_look(k)) for k, name in enumerate(groups) if item_groups]
    if isinstance(tree, RaschTree):
        return _with_difficulties(tree, layout, groups, legend)
    if tree.over == "items":
        return _with_items(cast("ItemTree", tree), layout, groups, legend)
    return _with_means(cast("ChangeTree", tree), layout)


def _with_difficulties(
    tree: RaschTree, layout: Layout, groups: dict[str, np.ndarray], legend: list[Line2D]
) -> Figure:
    """And their distance from those of all persons."""
    ends, heights = layout.ends, {"Difficulty": _TALL}
    if len(ends) > 1:
        legend.append(Line2D([], [], color=_PALE, label="All persons"))
        heights["Difference\nfrom all"] = _LOW
    if (tree.root.fit.steps.upper > 1).any():
        legend.append(Line2D([], [], color=GREY, marker="_", linestyle="none", label="Thresholds"))
    figure, rows = _item_panels(tree, layout, heights, legend)

    size, overall = _marker_size(layout), _profile(tree.root.fit)
    for node, axes in zip(ends, rows[0], strict=True):
        if len(ends) > 1:
            axes.plot(np.arange(len(overall)) + 1, overall, color=_PALE, linewidth=0.7)
        if (node.fit.steps.upper > 1).any():
            axes.plot(node.fit.steps.item + 1, node.fit.thresholds, "_", color=GREY, markersize=size + 1)
        _points(axes, _profile(node.fit), groups, size)
    for node, axes in zip(ends, rows[1] if len(ends) > 1 else [], strict=False):
        distance = _profile(node.fit) - overall
        if np.isfinite(distance).any():  # the two may lack different items, which would shift their origins
            distance -= np.nanmean(distance)
        axes.axhline(0, color=_PALE, linewidth=0.7)
        axes.vlines(np.arange(len(distance)) + 1, 0, distance, color="#999999", linewidth=0.6)
        _points(axes, distance, groups, size)
    return figure


def _with_items(
    tree: ItemTree, layout: Layout, groups: dict[str, np.ndarray], legend: list[Line2D]
) -> Figure:
    figure, rows = _item_panels(tree, layout, {"Drift": _TALL, "Dependence": _TALL}, legend)
    for kind, panels in zip((Kind.DRIFT, Kind.STRENGTH), rows, strict=True):
        for node, axes in zip(layout.ends, panels, strict=True):
            estimates = tree.estimates(node)
            values, _, lower, upper = _arrays(
                [estimates.get(Parameter(kind, item)) for item in tree.data.items]
            )
            axes.axhline(0, color=_PALE, linewidth=0.7)
            axes.vlines(np.arange(len(values)) + 1, lower, upper, color="#999999", linewidth=0.8)
            _points(axes, values, groups, _marker_size(layout))
    return figure


def _with_means(tree: ChangeTree, layout: Layout) -> Figure:
    """And below them what the tree tests: the changes, or their differences from the reference group's."""
    waves, arms = [shortened(wave, _LETTERS) for wave in tree.data.waves], tree.data.groups or (None,)
    legend = [Line2D([], [], label=arm, **_look(g, "-")) for g, arm in enumerate(tree.data.groups)]
    tested = (
        f"Change, less\nthat of {shortened(arms[0] or '', _LETTERS)}" if tree.compares_groups else "Change"
    )
    upright = (max(map(len, waves)) + 1) * 0.075 * len(waves) > layout.pitch
    figure, rows = layout.draw({"Mean": _TALL, tested: _TALL}, legend, max(map(len, waves)) * upright)
    places = np.arange(len(waves))
    for kind, panels in zip((Kind.MEAN, tree.tested_kind), rows, strict=True):
        for node, axes in zip(layout.ends, panels, strict=True):
            estimates = tree.estimates(node)
            for g, arm in enumerate(arms):
                if kind is Kind.DIFFERENCE and g == 0:
                    continue
                own = [
                    estimates.get(Parameter(kind, wave=t, group=arm), Estimate(0.0))
                    for t in range(len(waves))
                ]
                (values, _, lower, upper), x = _arrays(own), places + 0.3 * (g + 0.5) / len(arms) - 0.15
                axes.vlines(x, lower, upper, color=_look(g)["color"], linewidth=0.8)
                axes.plot(x, values, **_look(g, "-"))
            axes.set_xticks(places, waves, rotation=90 * upright)
            axes.set_xlim(-0.4, len(waves) - 0.6)
    for axes in rows[1]:
        axes.axhline(0, color=_PALE, linewidth=0.7, zorder=0)
        axes.set_xlabel("Wave", fontsize=8)
    return figure


def _arrays(estimates: Sequence[Estimate | None]) -> np.ndarray:
    """One for each field of an `Estimate`, with NaN for what is not known."""
    return np.array([each or Estimate() for each in estimates], float).T


def _marker_size(layout: Layout) -> float:
    return float(np.clip(110 * layout.pitch / len(layout.tree.data.items), 2.6, 5))


def _profile(fit: ConditionalFit) -> np.ndarray:
    values = np.full(len(fit.names), np.nan)
    values[np.unique(fit.steps.item)] = fit.difficulty
    return values


def _points(axes: Axes, values: np.ndarray, groups: dict[str, np.ndarray], size: float) -> None:
    for number, members in enumerate(groups.values()):
        axes.plot(members + 1, values[members], markersize=size, markeredgewidth=0, **_look(number))


def _item_panels(
    tree: Tree, layout: Layout, heights: dict[str, float], legend: list[Line2D]
) -> tuple[Figure, list[list[Axes]]]:
    """The items are named where there is room, and otherwise numbered."""
    m, longest = len(tree.data.items), max(map(len, tree.data.items))
    is_named = m * 0.14 <= layout.pitch and longest <= 16
    figure, rows = layout.draw(heights, legend, longest * is_named)
    ticks = MaxNLocator(int(layout.pitch * 4), integer=True, steps=[1, 2, 5, 10]).tick_values(1, m)
    for panels in rows:
        for axes in panels:
            axes.set_xlim(0.5 - m / 50, m + 0.5 + m / 50)
            if is_named:
                axes.set_xticks(np.arange(m) + 1, tree.data.items, rotation=90)
            else:
                axes.set_xticks([tick for tick in ticks if 1 <= tick <= m])
                axes.set_xlabel("Item number" if panels is rows[-1] else "", fontsize=8)
    return figure, rows


@style()
def plot_model_test(test: AndersenTest, item_groups: ItemGroups | None = None) -> Figure:
    """The graphical model test: each further group's difficulties against the first's, with 95% intervals."""
    (first, reference), *others = test.fits.items()
    groups = item_styles(test.all_items, item_groups)
    shown = np.array([test.all_items.index(item) for item in test.items])
    columns = min(3, len(others))
    rows, side = math.ceil(len(others) / columns), 5.5 if len(others) == 1 else 3.6
    figure = new_figure(side * columns, side * rows + 0.3 * bool(item_groups))
    for place, (name, fit) in enumerate(others, start=1):
        axes = figure.add_subplot(rows, columns, place)
        x, y, x_error, y_error = reference.difficulty, fit.difficulty, Z95 * reference.se, Z95 * fit.se
        axes.axline((0, 0), slope=1, color=_PALE, linewidth=0.8)
        handles: list = []
        for number, members in enumerate(groups.values()):
            on = np.isin(shown, members)
            handles.append(
                axes.errorbar(x[on], y[on], y_error[on], x_error[on], elinewidth=0.5, **_look(number))
            )
        distance = np.abs(y - x) / np.hypot(x_error, y_error)
        for j in np.argsort(-distance)[: min(12, (distance > 1).sum())]:
            above = y[j] > x[j]
            offset: dict = {"xytext": (-4, 4) if above else (4, -10), "textcoords": "offset points"}
            axes.annotate(test.items[j], (x[j], y[j]), ha="right" if above else "left", fontsize=8, **offset)
        axes.set(xlabel=f"Difficulty, {test.by}: {first}", ylabel=f"Difficulty, {test.by}: {name}")
        axes.set_aspect("equal", adjustable="datalim")
    if item_groups:
        figure.legend(handles, list(groups), loc="outside lower center", ncols=min(4, len(groups)))
    return figure
