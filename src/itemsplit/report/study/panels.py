"""What a study's figures share."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from itemsplit.report import figure
from itemsplit.study.design.config import Study
from itemsplit.study.design.reporting import FigureSpec
from itemsplit.study.summary.measures import PAIRED

BARS = "Bars are 95% Monte Carlo intervals."
IDEALS = dict.fromkeys(["bias", "relative_bias", "median_bias", "relative_se_error", *PAIRED], 0.0)
IDEALS |= {"coverage": 0.95, "bias_eliminated_coverage": 0.95}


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


def arms(study: Study) -> dict[str, list[Any]]:
    return {"model": list(study.settings.model), "method": [method.name for method in study.methods]}


def look_of_arm(study: Study, model: str, method: str) -> dict[str, Any]:
    return look(list(product(*arms(study).values())).index((model, method)))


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
    across = _across(entries, drawn.get_figwidth())
    drawn.legend(handles, [name for name, _ in entries], loc="outside upper center", ncols=across)


def legend_inches(entries: Sequence[tuple[str, dict[str, Any]]], width: float) -> float:
    """Of its lines after the first."""
    return 0.2 * (math.ceil(len(entries) / _across(entries, width)) - 1) if entries else 0


def _across(entries: Sequence[tuple[str, dict[str, Any]]], width: float) -> int:
    each = [(0.65 + 0.065 * len(name)) * matplotlib.rcParams["font.size"] / 9 for name, _ in entries]
    if sum(each) <= width:
        return len(entries)
    lines = math.ceil(len(entries) / max(1, width // max(each)))
    return math.ceil(len(entries) / lines)
