"""The boxes and branches of any tree, with room under each leaf for its panels."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from itemsplit.partition.nodes import Node
from itemsplit.partition.tree import Tree
from itemsplit.report.escape import shortened
from itemsplit.report.figure import COLOURS, GREY, new_figure

MOST_PANELS = 24

# Lengths are in inches.
_MARGIN, _GAP, _LINE, _BOX, _LETTER = 0.85, 0.14, 0.16, 0.44, 0.08


class Layout:
    """The nodes that get panels, which are the leaves if they fit, and the width that each has."""

    def __init__(self, tree: Tree) -> None:
        self.tree, nodes = tree, tree.nodes
        for depth in range(max(node.depth for node in nodes), -1, -1):
            self.ends = [n for n in nodes if n.depth == depth or (n.depth < depth and not n.children)]
            if len(self.ends) <= MOST_PANELS:
                break
        self.pitch = float(np.clip(9 / len(self.ends), 1.35, 6))

    def draw(
        self, heights: dict[str, float], legend: Sequence[Line2D], letters: int
    ) -> tuple[Figure, list[list[Axes]]]:
        """The tree, and a row of empty panels for each label in `heights`. Ticks have so many `letters`."""
        width, labels = _MARGIN + self.pitch * len(self.ends) + 0.1, [str(e.get_label()) for e in legend]
        columns = max(1, int(width / (0.7 + _LETTER * max(map(len, labels), default=0))))
        floor = 0.5 + 0.22 * math.ceil(len(legend) / columns) + 0.075 * letters
        top = floor + sum(heights.values()) + _GAP * (len(heights) - 1)

        diagram = _Diagram(self.tree, self.ends, self.pitch, top + 0.06)
        figure = new_figure(width, diagram.top)
        figure.set_layout_engine("none")  # every panel is placed by hand
        canvas = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, diagram.top))
        canvas.set_axis_off()
        diagram.draw(canvas)

        rows: list[list[Axes]] = []
        for label, height in heights.items():
            panels: list[Axes] = []
            rows.append(panels)
            for left in _MARGIN + _GAP / 2 + self.pitch * np.arange(len(self.ends)):
                wide, tall = (self.pitch - _GAP) / width, height / diagram.top
                place = left / width, (top - height) / diagram.top, wide, tall
                axes = figure.add_axes(place, sharey=panels[0] if panels else None)
                axes.tick_params(labelleft=not panels, labelbottom=len(rows) == len(heights), labelsize=8)
                axes.grid(axis="y", color="#eeeeee")
                axes.set_axisbelow(True)
                panels.append(axes)
            panels[0].set_ylabel(label)
            top -= height + _GAP
        if legend:
            figure.legend(legend, labels, loc="lower center", ncols=columns)
        return figure, rows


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
        return shortened(text, letters)
    return textwrap.fill(text, letters, max_lines=lines, placeholder=" …", break_on_hyphens=False)
