"""What a study's figures share."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from itemsplit.report import figure
from itemsplit.report.study.findings import Findings

Drawing = Callable[[Findings], Figure]


def look(number: int) -> dict[str, Any]:
    """Of the study's method with this number. The marker still tells it apart in print."""
    colours, markers = figure.COLOURS, figure.MARKERS
    return {
        "color": colours[number % len(colours)],
        "marker": markers[(number + number // len(colours)) % len(markers)],
    }


def legend(drawn: Figure, entries: Sequence[tuple[str, dict[str, Any]]]) -> None:
    handles = [Line2D([], [], **style) for _, style in entries]
    inches = sum(0.65 + 0.06 * len(name) for name, _ in entries)
    across = math.ceil(len(entries) / math.ceil(inches / drawn.get_figwidth()))
    drawn.legend(handles, [name for name, _ in entries], loc="outside upper center", ncols=across)
