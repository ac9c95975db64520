"""The tree with each leaf's difficulty profile, and the graphical model test."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from itemsplit.analyses.rasch_tree.result import Tree
from itemsplit.conditional.andersen import AndersenTest
from itemsplit.conditional.solution import ConditionalFit
from itemsplit.data.names import as_list, choose
from itemsplit.errors import InputError
from itemsplit.partition.nodes import Node
from itemsplit.report.figure import COLOURS, GREY, MARKERS, new_figure, style

MOST_PANELS = 24

ItemGroups = Mapping[str, str | Sequence[str]]

# Lengths are in inches.
_MARGIN, _PROFILE, _DIFFERENCE, _GAP, _LINE, _BOX, _LETTER = 0.85, 1.7, 1.1, 0.14, 0.16, 0.44, 0.08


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


def _look(number: int) -> dict:
    marker = MARKERS[(number + number // len(MARKERS)) % len(MARKERS)]
    return {"color": COLOURS[number % len(COLOURS)], "marker": marker, "linestyle": "none"}


@style()
def plot_tree(tree: Tree, item_groups: ItemGroups | None = None) -> Figure:
    """The tree, and under each leaf its difficulties and their distance from those of all persons.

    item_groups: colours the items, as in {"history": ["i10", "i11"], "science": "i37:i45"}.
    """
    groups = item_styles(tree.data.items, item_groups)
    depth = max(node.depth for node in tree.nodes)
    while (
        len(ends := [n for n in tree.nodes if n.depth == depth or (n.depth < depth and not n.children)])
        > MOST_PANELS
    ):
        depth -= 1
    pitch = float(np.clip(9 / len(ends), 1.35, 6))
    width = _MARGIN + pitch * len(ends) + 0.1

    legend = [
        Line2D([], [], label=name, **_look(number)) for number, name in enumerate(groups) if item_groups
    ]
    if len(ends) > 1:
        legend.append(Line2D([], [], color="#b5b5b5", label="All persons"))
    if (tree.root.fit.steps.upper > 1).any():
        legend.append(Line2D([], [], color=GREY, marker="_", linestyle="none", label="Thresholds"))
    longest = max((len(str(entry.get_label())) for entry in legend), default=0)
    columns = max(1, int(width / (0.7 + _LETTER * longest)))
    floor = 0.5 + 0.22 * -(-len(legend) // columns) + 0.075 * _tick_length(tree, pitch)
    profiles = floor + (_DIFFERENCE + _GAP) * (len(ends) > 1)

    diagram = _Diagram(tree, ends, pitch, profiles + _PROFILE + 0.06)
    figure = Figure(figsize=(width, diagram.top))
    canvas = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, diagram.top))
    canvas.set_axis_off()
    diagram.draw(canvas)

    def row(bottom: float, height: float, label: str) -> list[Axes]:
        panels: list[Axes] = []
        for left in _MARGIN + pitch * np.arange(len(ends)):
            box = (
                (left + _GAP / 2) / width,
                bottom / diagram.top,
                (pitch - _GAP) / width,
                height / diagram.top,
            )
            panels.append(figure.add_axes(box, sharey=panels[0] if panels else None))
            panels[-1].tick_params(labelleft=len(panels) == 1, labelbottom=bottom == floor, labelsize=8)
            panels[-1].grid(axis="y", color="#eeeeee")
            panels[-1].set_axisbelow(True)
            _item_axis(panels[-1], tree, pitch, labelled=bottom == floor)
        panels[0].set_ylabel(label)
        return panels

    size = float(np.clip(110 * pitch / len(tree.data.items), 2.6, 5))
    overall = _profile(tree.root.fit)
    for node, axes in zip(ends, row(profiles, _PROFILE, "Difficulty"), strict=True):
        if len(ends) > 1:
            axes.plot(np.arange(len(overall)) + 1, overall, color="#b5b5b5", linewidth=0.7)
        if (node.fit.steps.upper > 1).any():
            axes.plot(node.fit.steps.item + 1, node.fit.thresholds, "_", color=GREY, markersize=size + 1)
        _points(axes, _profile(node.fit), groups, size)
    for node, axes in zip(
        ends, row(floor, _DIFFERENCE, "Difference\nfrom all") if len(ends) > 1 else [], strict=False
    ):
        distance = _profile(node.fit) - overall
        if np.isfinite(distance).any():  # the two may lack different items, which would shift their origins
            distance -= np.nanmean(distance)
        axes.axhline(0, color="#b5b5b5", linewidth=0.7)
        axes.vlines(np.arange(len(distance)) + 1, 0, distance, color="#999999", linewidth=0.6)
        _points(axes, distance, groups, size)
    if legend:
        figure.legend(legend, [str(e.get_label()) for e in legend], loc="lower center", ncols=columns)
    return figure


def _profile(fit: ConditionalFit) -> np.ndarray:
    values = np.full(len(fit.names), np.nan)
    values[np.unique(fit.steps.item)] = fit.difficulty
    return values


def _points(axes: Axes, values: np.ndarray, groups: dict[str, np.ndarray], size: float) -> None:
    for number, members in enumerate(groups.values()):
        axes.plot(members + 1, values[members], markersize=size, markeredgewidth=0, **_look(number))


def _tick_length(tree: Tree, pitch: float) -> int:
    """The letters in the longest item name, or 0 where there is room only to number the items."""
    longest = max(map(len, tree.data.items))
    return longest if len(tree.data.items) * 0.14 <= pitch and longest <= 16 else 0


def _item_axis(axes: Axes, tree: Tree, pitch: float, labelled: bool) -> None:
    m = len(tree.data.items)
    axes.set_xlim(0.5 - m / 50, m + 0.5 + m / 50)
    if _tick_length(tree, pitch):
        axes.set_xticks(np.arange(m) + 1, tree.data.items, rotation=90)
    else:
        ticks = MaxNLocator(int(pitch * 4), integer=True, steps=[1, 2, 5, 10]).tick_values(1, m)
        axes.set_xticks([tick for tick in ticks if 1 <= tick <= m])
        axes.set_xlabel("Item number" if labelled else "", fontsize=8)


class _Diagram:
    """Boxes and branches. Each level is as tall as its longest branch label needs."""

    def __init__(self, tree: Tree, ends: list[Node], pitch: float, bottom: float) -> None:
        self.ends, self.bottom = ends, bottom
        self.inner = [
            node for node in tree.nodes if node.children and node.depth < max(e.depth for e in ends)
        ]
        self.x = {node: _MARGIN + pitch * (place + 0.5) for place, node in enumerate(ends)}
        room = dict.fromkeys(ends, pitch)
        for node in reversed(self.inner):
            self.x[node] = sum(self.x[child] for child in node.children) / 2
            room[node] = min(3.0, sum(room[child] for child in node.children) * 0.7)

        self.labels, self.titles = {}, {}
        lines = [0] * (max(node.depth for node in ends) + 1)
        for node in self.inner:
            assert node.split
            self.titles[node] = _wrapped(node.split.variable, room[node], 1)
            for child, side in zip(node.children, node.split.sides(), strict=True):
                self.labels[child] = _wrapped(side, min(room[child], 3.0), 6)
                lines[child.depth] = max(lines[child.depth], self.labels[child].count("\n") + 1)
        heights = [_BOX + 0.22 + _LINE * count for count in lines[1:]]
        self.y = bottom + _BOX / 2 + np.r_[np.cumsum(heights[::-1])[::-1], 0]  # of each level's boxes
        self.top = float(self.y[0]) + _BOX / 2 + 0.1

    def draw(self, axes: Axes) -> None:
        def write(x: float, y: float, text: str, fill: str, edge: str, va: str = "center") -> None:
            box = {
                "boxstyle": f"round,pad={0.1 if edge == 'none' else 0.3}",
                "fc": fill,
                "ec": edge,
                "lw": 0.8,
            }
            axes.text(x, y, text, ha="center", va=va, bbox=box, fontsize=10)

        for node in self.inner:
            assert node.split
            x, y = self.x[node], self.y[node.depth]
            for child in node.children:
                end = self.y[-1] if child in self.ends else self.y[child.depth]
                axes.plot([x, self.x[child], self.x[child]], [y, y, end], color=GREY, linewidth=1)
                write(self.x[child], y - _BOX / 2 - 0.08, self.labels[child], "white", "none", "top")
            p = node.tests[node.split.variable].p_text
            write(x, y, f"[{node.id}] {self.titles[node]}\n{p}", "#e6f0f7", COLOURS[0])
        for node in self.ends:
            title = f"[{node.id}] {'splits further' if node.children else 'leaf'}"
            write(self.x[node], self.y[-1], f"{title}\nn = {node.n:,}", "#f4f4f4", GREY)


def _wrapped(text: str, inches: float, lines: int) -> str:
    letters = int(inches / _LETTER) - 1
    if lines == 1:
        return text if len(text) <= letters else f"{text[: letters - 1]}…"
    return textwrap.fill(text, letters, max_lines=lines, placeholder=" …", break_on_hyphens=False)


@style()
def plot_model_test(test: AndersenTest, item_groups: ItemGroups | None = None) -> Figure:
    """The graphical model test: each further group's difficulties against the first's, with 95% intervals."""
    (first, reference), *others = test.fits.items()
    groups = item_styles(test.all_items, item_groups)
    shown = np.array([test.all_items.index(item) for item in test.items])
    columns = min(3, len(others))
    rows, side = -(-len(others) // columns), 5.5 if len(others) == 1 else 3.6
    figure = new_figure(side * columns, side * rows + 0.3 * bool(item_groups))
    for place, (name, fit) in enumerate(others, start=1):
        axes = figure.add_subplot(rows, columns, place)
        x, y, x_error, y_error = reference.difficulty, fit.difficulty, 1.96 * reference.se, 1.96 * fit.se
        axes.axline((0, 0), slope=1, color="#b5b5b5", linewidth=0.8)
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
