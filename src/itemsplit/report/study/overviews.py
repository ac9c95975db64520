"""Figures that show all setups at once."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itemsplit.report import figure
from itemsplit.report.study import panels
from itemsplit.report.study.findings import Findings, estimand_name, key_name, level_name

MOST_POINTS = 20_000


def zip_plot(findings: Findings) -> Figure:
    """Morris, White and Crowther (2019): the intervals, ranked by how far they are from the truth."""
    zips = {
        ((z["model"], z["method"]), z["estimand"]): z
        for z in findings.zips
        if z["estimand"] in findings.estimands
    }
    arms, estimands = (list(dict.fromkeys(keys)) for keys in zip(*zips, strict=True))
    drawn = figure.new_figure(max(5, 2.8 * len(estimands) + 0.8), 1.9 * len(arms) + 0.6)
    grid = drawn.subplots(len(arms), len(estimands), sharex="col", sharey=True, squeeze=False)
    for (arm, estimand), found in zips.items():
        axes = grid[arms.index(arm), estimands.index(estimand)]
        lower, upper = np.array(found["lower"]), np.array(found["upper"])
        colours = np.where((lower <= 0) & (upper >= 0), figure.COLOURS[5], figure.COLOURS[1])
        axes.hlines(np.linspace(0, 100, len(lower)), lower, upper, colors=colours.tolist(), linewidth=0.5)
        axes.axvline(0, color="black", linewidth=0.6)
        axes.axhline(95, color=figure.GREY, linewidth=0.6, linestyle="--")
        axes.set_title(findings.arm_name(arm), y=1)
    for axes, estimand in zip(grid[-1], estimands, strict=True):
        axes.set_xlabel(f"{estimand_name(estimand)}: interval less truth")
    for axes in grid[:, 0]:
        axes.set_ylabel("Centile")
    panels.legend(drawn, [("covers", {"color": figure.COLOURS[5]}), ("misses", {"color": figure.COLOURS[1]})])
    return drawn


def nested_loop(findings: Findings) -> Figure:
    """Rücker and Schwarzer (2014): the setups side by side, above the levels that make them."""
    measure, estimands = ("bias", findings.estimands) if findings.estimands else ("mean", findings.rates[:3])
    heights = [1.7] * len(estimands) + [0.42 * len(findings.keys)]
    drawn = figure.new_figure(7.4, sum(heights) + 0.6)
    *plots, key = drawn.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    for axes, estimand in zip(plots, estimands, strict=True):
        for number, arm in enumerate(findings.arms):
            rows = [findings.row(setup, arm, estimand) for setup in findings.setups]
            values = [row[measure] if row else math.nan for row in rows]
            axes.stairs(values, baseline=None, color=panels.look(number)["color"], linewidth=1.2)
        axes.axhline(0, color=figure.GREY, linewidth=0.6, zorder=0)
        axes.set_ylabel(estimand_name(estimand) + "\nBias" * (measure == "bias"))
        axes.set_xticks([])
        axes.spines["bottom"].set_visible(False)
    _loops(key, findings)
    entries = [
        (findings.arm_name(arm), {"color": panels.look(at)["color"]}) for at, arm in enumerate(findings.arms)
    ]
    panels.legend(drawn, entries)
    return drawn


def _loops(axes: Axes, findings: Findings) -> None:
    for depth, key in enumerate(findings.keys):
        levels = list(dict.fromkeys(setup[key] for setup in findings.setups))
        steps = [
            0.45 * levels.index(setup[key]) / (len(levels) - 1) - depth - 0.9 for setup in findings.setups
        ]
        axes.stairs(steps, baseline=None, color=figure.GREY)
        names = ", ".join(map(level_name, levels[:12])) + ", ..." * (len(levels) > 12)
        axes.text(0, -depth - 0.38, f"{key_name(key)}: {names}", fontsize=8)
    axes.set(xlim=(0, len(findings.setups)), ylim=(-len(findings.keys), 0))
    axes.set_axis_off()


def item_parameters(findings: Findings) -> Figure:
    """The bias of every item parameter in every setup, against its true value."""
    rows = findings.item_rows
    kinds = [kind for kind in ("threshold", "slope") if any(kind in row["estimand"] for row in rows)]
    arms = list(dict.fromkeys((row["model"], row["method"]) for row in rows))
    drawn = figure.new_figure(max(5, 2.8 * len(kinds) + 0.8), 1.9 * len(arms) + 0.4)
    grid = drawn.subplots(len(arms), len(kinds), sharex="col", squeeze=False)
    for row_of_axes, arm in zip(grid, arms, strict=True):
        for axes, kind in zip(row_of_axes, kinds, strict=True):
            chosen = [row for row in rows if (row["model"], row["method"]) == arm and kind in row["estimand"]]
            truth, bias, mcse = (
                np.array([row[key] for row in chosen]) for key in ("truth", "bias", "bias_mcse")
            )
            look = panels.look(findings.arms.index(arm)) | {
                "alpha": 0.6,
                "rasterized": len(chosen) > MOST_POINTS,
            }
            axes.errorbar(truth, bias, 1.96 * mcse, linestyle="", markersize=2.5, elinewidth=0.5, **look)
            axes.axhline(0, color=figure.GREY, linewidth=0.6, zorder=0)
            axes.set(title=findings.arm_name(arm), xlabel=f"True {kind}", ylabel="Bias")
    return drawn


DRAWINGS: dict[str, panels.Drawing] = {
    "zip": zip_plot,
    "nested_loop": nested_loop,
    "item_parameters": item_parameters,
}
