"""Figures with a layout of their own. Most show all setups at once."""

import math
from collections import defaultdict

import numpy as np
from matplotlib.axes import Axes

from itemsplit.errors import InputError
from itemsplit.report import figure
from itemsplit.report.study import notes, panels
from itemsplit.report.study.findings import Findings
from itemsplit.report.study.names import Names
from itemsplit.report.study.panels import Drawn
from itemsplit.study.design.reporting import FigureSpec
from itemsplit.study.summary import sample_size
from itemsplit.study.summary.rows import STREAM, Row
from itemsplit.study.summary.selection import MEASURE, Place, Selection
lazy from itemsplit.study.summary import zips

MOST_POINTS = 20_000
ARM = ["model", "method"]


def _chosen(
    findings: Findings, spec: FigureSpec, measure: str, estimands: list[str]
) -> tuple[Selection, Names, list[str]]:
    """Also what the caption must say of them."""
    found = findings.select(
        spec.model_copy(update={"measures": [measure], "estimands": spec.estimands or estimands})
    )
    names = notes.names_for(findings, spec, found)
    told = [
        *notes.narrowed(findings, found, names, list(spec.setups)),
        *notes.cautions(findings, found, names),
    ]
    found.rows = [row for row in found.rows if not math.isnan(row.get(measure, math.nan))]
    if not found.rows:
        raise InputError(f"the chosen results have no {measure}.")
    return found, names, told


def _by_arm(findings: Findings, found: Selection, names: Names) -> dict[str, list[Row]]:
    """Each method and model that has results, by its name."""
    arms = {
        arm: [row for row in found.rows if (row["model"], row["method"]) == arm] for arm in found.parts(ARM)
    }
    return {findings.arm_name(rows[0], names): rows for rows in arms.values() if rows}


def zip_plot(findings: Findings, spec: FigureSpec) -> Drawn:
    """Morris, White and Crowther (2019): the intervals, ranked by how far they are from the truth."""
    found, names, told = _chosen(findings, spec, "coverage", findings.estimands)
    series, setups = defaultdict(list), defaultdict(list)
    for row in found.rows:
        setups[row[STREAM]].append(row)
    for index, rows in setups.items():
        fits = {(each.model, each.method.name): each for each in findings.fits_of(index)}
        for row in rows:
            estimand = row["estimand"]
            series[findings.arm_name(row, names), estimand].append(
                fits[row["model"], row["method"]].estimands[estimand]
            )

    arms = list(_by_arm(findings, found, names))
    estimands = [name for name in found.levels["estimand"] if any((arm, name) in series for arm in arms)]
    drawn = panels.canvas(spec, max(5, 2.8 * len(estimands) + 0.8), 1.9 * len(arms) + 0.6)
    grid = drawn.subplots(len(arms), len(estimands), sharex="col", sharey=True, squeeze=False)
    for (arm, estimand), members in series.items():
        axes = grid[arms.index(arm), estimands.index(estimand)]
        lower, upper = zips.lines(members)
        colours = np.where((lower <= 0) & (upper >= 0), figure.COLOURS[5], figure.COLOURS[1])
        axes.hlines(np.linspace(0, 100, len(lower)), lower, upper, colors=colours.tolist(), linewidth=0.5)
        axes.axvline(0, color="black", linewidth=0.6)
        axes.axhline(95, color=figure.GREY, linewidth=0.6, linestyle="--")
        axes.set_title(arm, y=1)
    for axes, estimand in zip(grid[-1], estimands, strict=True):
        axes.set_xlabel(f"{names.level('estimand', estimand)}: interval less truth")
    for axes in grid[:, 0]:
        axes.set_ylabel("Centile")
    panels.legend(drawn, [("covers", {"color": figure.COLOURS[5]}), ("misses", {"color": figure.COLOURS[1]})])
    which = "the chosen" if spec.setups else "all"
    caption = f"Zip plot of the 95% intervals of {which} setups, ranked by how far they are from the truth."
    return Drawn(drawn, caption, ["With correct coverage, only those above the dashed line miss it.", *told])


def nested_loop(findings: Findings, spec: FigureSpec) -> Drawn:
    """Rücker and Schwarzer (2014): the setups side by side, above the levels that make them."""
    (measure,) = spec.measures or ["bias" if findings.estimands else "mean"]
    found, names, told = _chosen(findings, spec, measure, findings.estimands or findings.rates)
    if not (keys := found.varying(findings.keys)):
        raise InputError("a nested loop needs a factor that varies.")
    setups, estimands, arms = found.parts(keys), found.levels["estimand"], found.parts(ARM)
    values = {found.part(place, ["estimand", *ARM, *keys]): cell.value for place, cell in found.cells.items()}
    colours = {arm: panels.look_of_arm(findings.study, *arm)["color"] for arm in arms}
    heights = [1.7] * len(estimands) + [0.42 * len(keys)]
    drawn = panels.canvas(spec, 7.4, sum(heights) + 0.6)
    *plots, key = drawn.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    for axes, estimand in zip(plots, estimands, strict=True):
        for arm in arms:
            steps = [values.get((estimand, *arm, *setup), math.nan) for setup in setups]
            axes.stairs(steps, baseline=None, color=colours[arm], linewidth=1.2)
        axes.axhline(panels.IDEALS.get(measure, 0), color=figure.GREY, linewidth=0.6, zorder=0)
        axes.set_ylabel(
            names.level("estimand", estimand) + f"\n{names.level(MEASURE, measure)}" * (measure != "mean")
        )
        axes.set_xticks([])
        axes.spines["bottom"].set_visible(False)
    _loops(key, found, names, keys, setups)
    titles = [findings.arm_name(dict(zip(ARM, arm, strict=True)), names) for arm in arms]
    panels.legend(drawn, [(title, {"color": colours[arm]}) for arm, title in zip(arms, titles, strict=True)])
    return Drawn(
        drawn, "Nested-loop plot.", ["Each step is a setup. The grey lines rise through its levels.", *told]
    )


def _loops(axes: Axes, found: Selection, names: Names, keys: list[str], setups: list[Place]) -> None:
    for depth, key in enumerate(keys):
        levels = found.levels[key]
        steps = [0.45 * levels.index(setup[depth]) / (len(levels) - 1) - depth - 0.9 for setup in setups]
        axes.stairs(steps, baseline=None, color=figure.GREY)
        texts = ", ".join(names.level(key, level) for level in levels[:12]) + ", ..." * (len(levels) > 12)
        axes.text(0, -depth - 0.38, f"{names.key(key)}: {texts}", fontsize="small")
    axes.set(xlim=(0, len(setups)), ylim=(-len(keys), 0))
    axes.set_axis_off()


def item_parameters(findings: Findings, spec: FigureSpec) -> Drawn:
    """The bias of every item parameter in every setup, against its true value."""
    found, names, told = _chosen(findings, spec, "bias", findings.item_parameters)
    kinds = [kind for kind in ("threshold", "slope") if any(kind in row["estimand"] for row in found.rows)]
    if not kinds:
        raise InputError("estimands: none of them is an item's parameter.")
    arms = _by_arm(findings, found, names)
    drawn = panels.canvas(spec, max(5, 2.8 * len(kinds) + 0.8), 1.9 * len(arms) + 0.4)
    grid = drawn.subplots(len(arms), len(kinds), sharex="col", squeeze=False)
    for number, (arm, rows) in enumerate(arms.items()):
        for axes, kind in zip(grid[number], kinds, strict=True):
            chosen = [row for row in rows if kind in row["estimand"]]
            truth, bias, mcse = (
                np.array([row[key] for row in chosen]) for key in ("truth", "bias", "bias_mcse")
            )
            look = panels.look_of_arm(findings.study, rows[0]["model"], rows[0]["method"])
            look |= {"alpha": 0.6, "rasterized": len(chosen) > MOST_POINTS}
            axes.errorbar(truth, bias, 1.96 * mcse, linestyle="", markersize=2.5, elinewidth=0.5, **look)
            axes.axhline(0, color=figure.GREY, linewidth=0.6, zorder=0)
            axes.set(title=arm, xlabel=f"True {kind}", ylabel="Bias")
    caption = "Bias of each item parameter in each setup."
    return Drawn(drawn, caption, ["An unsplit item is judged by its value at wave 1.", panels.BARS, *told])


def power_curve(findings: Findings, spec: FigureSpec) -> Drawn:
    goal = findings.curves[0].goal
    found, names, told = _chosen(findings, spec, "mean", [goal.estimand])
    curves = [
        curve
        for curve in findings.curves
        if all(level in found.levels[key] for key, level in curve.scenario.items())
    ]
    drawn = panels.canvas(spec, 6, 3.6)
    axes, entries = drawn.subplots(), []
    keys = [key for key in found.varying(curves[0].scenario) if key != "method"] + ["method"]
    for number, curve in enumerate(curves):
        look, persons = panels.look(number), [row["persons"] for row in curve.rows]
        values, mcse = np.transpose([sample_size.reached(goal, row) for row in curve.rows])
        axes.errorbar(persons, values, 1.96 * mcse, linestyle="", elinewidth=0.8, **look)
        between = np.linspace(persons[0], persons[-1], 100)
        axes.plot(between, [curve.at(count) for count in between], color=look["color"])
        title = names.headings(keys, [curve.scenario[key] for key in keys])
        if curve.needed:
            axes.axvspan(*curve.needed[1:], color=look["color"], alpha=0.15, linewidth=0)
            axes.axvline(curve.needed[0], color=look["color"], linewidth=0.6)
            title += f": {curve.needed[0]:,} persons"
        entries.append((title, look))
    axes.axhline(goal.power or goal.width or 0, color=figure.GREY, linewidth=0.6, linestyle="--", zorder=0)
    what = "Power" if goal.power else "Width of the 95% interval"
    axes.set(xlabel=names.key("persons"), ylabel=f"{names.level('estimand', goal.estimand)}\n{what}")
    panels.legend(drawn, entries)
    band = "A band is that of the persons needed."
    return Drawn(
        drawn,
        f"{what} by the number of persons.",
        [panels.BARS, band, *told],
    )
