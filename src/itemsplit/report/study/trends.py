"""A measure against the main factor, with a panel for each level of the others."""

import math
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itemsplit.report import figure
from itemsplit.report.study import contents, panels
from itemsplit.report.study.findings import Findings, Labels, estimand_name, key_name, level_name

ACROSS = 4
DASHES = ("-", "--")


def _trends(name: str, label: str, ideal: float | None, findings: Findings) -> Figure:
    trend = contents.trend(findings, name)
    assert trend, "only a figure among the contents is drawn"
    measure, estimands, arms, dashed, groups = trend

    # An estimand has a row of panels to itself, unless it needs only one.
    across = min(ACROSS, len(groups)) if len(groups) > 1 else min(3, len(estimands))
    stride = across * math.ceil(len(groups) / across) if len(groups) > 1 else 1
    down = math.ceil(stride * len(estimands) / across)
    drawn = figure.new_figure(max(6, 2.2 * across + 0.8), 2.1 * down + 0.8)
    grid = drawn.add_gridspec(down, across)
    levels = findings.factors[dashed] if dashed else [None]
    for number, estimand in enumerate(estimands):
        first = None
        for at, (title, setups) in enumerate(groups.items()):
            axes = drawn.add_subplot(grid[divmod(number * stride + at, across)], sharey=first)
            first = first or axes
            for dash, level in enumerate(levels):
                chosen = [setup for setup in setups if not dashed or setup[dashed] == level]
                for place, arm in enumerate(arms):
                    nudge = (place * len(levels) + dash + 0.5) / (len(arms) * len(levels)) - 0.5
                    rows = [row for setup in chosen if (row := findings.row(setup, arm, estimand))]
                    _line(axes, findings, rows, measure, nudge, panels.look(findings.arms.index(arm)), dash)
            # Where the rows repeat the same panels, the first names them and the last names the axis.
            repeats = stride == across
            _dress(axes, findings, "" if repeats and number else title, ideal)
            if not repeats or estimand == estimands[-1]:
                axes.set_xlabel(key_name(findings.main_factor or ""))
            if at % across:
                axes.tick_params(labelleft=False)
            else:
                axes.set_ylabel("\n".join(filter(None, [estimand_name(estimand), label])))
        if first and measure == "mean" and first.dataLim.y0 > -0.1:
            first.set_ylim(bottom=-0.03 * first.get_ylim()[1])

    entries = [(findings.arm_name(arm), panels.look(findings.arms.index(arm))) for arm in arms]
    for dashes, level in zip(DASHES, levels if dashed else (), strict=False):
        entries.append(
            (findings.setup_name({str(dashed): level}), {"color": figure.GREY, "linestyle": dashes})
        )
    panels.legend(drawn, entries)
    return drawn


DRAWINGS: dict[str, panels.Drawing] = {
    "bias": partial(_trends, "bias", "Bias", 0),
    "coverage": partial(_trends, "coverage", "Coverage", 0.95),
    "rates": partial(_trends, "rates", "", None),
}


def _positions(findings: Findings) -> tuple[dict[Any, float], bool]:
    """Where each level of the main factor stands, and whether it is a quantity."""
    levels: list[Any] = findings.factors[findings.main_factor] if findings.main_factor else [None]
    if not all(isinstance(level, int | float) for level in levels):
        return {level: at for at, level in enumerate(levels)}, False
    doubling = min(levels) > 0 and max(levels) > 8 * min(levels) and len(levels) < 7
    return {level: math.log(level) if doubling else level for level in levels}, True


def _line(
    axes: Axes,
    findings: Findings,
    rows: list[Labels],
    measure: str,
    nudge: float,
    look: dict[str, Any],
    dash: int,
) -> None:
    positions, is_quantity = _positions(findings)
    gap = min(np.diff(sorted(positions.values())), default=1)
    x = [
        positions[row.get(findings.main_factor or "")] + nudge * gap * (0.25 if is_quantity else 0.6)
        for row in rows
    ]
    y, mcse = (np.array([row[measure + end] for row in rows]) for end in ("", "_mcse"))
    axes.vlines(x, y - 1.96 * mcse, y + 1.96 * mcse, color=look["color"], linewidth=0.8)
    face = "white" if dash else look["color"]
    axes.plot(x, y, linestyle=DASHES[dash] if is_quantity else "", markerfacecolor=face, **look)


def _dress(axes: Axes, findings: Findings, title: str, ideal: float | None) -> None:
    positions, is_quantity = _positions(findings)
    if ideal is not None:
        axes.axhline(ideal, color=figure.GREY, linewidth=0.6, zorder=0)
    ticks = list(positions.items())[:: math.ceil(len(positions) / 8)] if findings.main_factor else []
    names = [level_name(level) for level, _ in ticks]
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, names)) > 24 else {}
    axes.set_xticks([at for _, at in ticks], names, **slant)
    lowest, highest = min(positions.values()), max(positions.values())
    margin = (
        0.15 * (highest - lowest) / (len(positions) - 1) + 0.03 * (highest - lowest) if is_quantity else 0.5
    )
    axes.set_xlim(lowest - margin, highest + margin)
    axes.locator_params("y", nbins=5)
    axes.set_title(title.replace(", ", "\n") if len(title) > 30 else title, y=1)
