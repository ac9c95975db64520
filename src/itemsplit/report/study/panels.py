"""What a study's figures share."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from itemsplit.report import figure
from itemsplit.study.design.reporting import FigureSpec

BARS = "Bars are 95% Monte Carlo intervals."


class Drawn(NamedTuple):
    figure: Figure
    caption: str  # unless the specification has one
    notes: list[str]


def canvas(spec: FigureSpec, width: float, height: float) -> Figure:
    """Of the stated size. The others are the inches that the panels ask for."""
    scale = min(1.0, max(0.75, (spec.width or width) / width))
    drawn = figure.new_figure(spec.width or width, spec.height or height * scale)
    drawn.set_dpi(spec.dpi or figure.DPI)
    return drawn


def look(number: int) -> dict[str, Any]:
    """Of the study's method with this number. The marker still tells it apart in print."""
    colours, markers = figure.COLOURS, figure.MARKERS
    return {
        "color": colours[number % len(colours)],
        "marker": markers[(number + number // len(colours)) % len(markers)],
    }


def legend(drawn: Figure, entries: Sequence[tuple[str, dict[str, Any]]]) -> None:
    if not entries:
        return
    handles = [Line2D([], [], **style) for _, style in entries]
    inches = sum(0.65 + 0.06 * len(name) for name, _ in entries) * matplotlib.rcParams["font.size"] / 9
    across = math.ceil(len(entries) / math.ceil(inches / drawn.get_figwidth()))
    drawn.legend(handles, [name for name, _ in entries], loc="outside upper center", ncols=across)
