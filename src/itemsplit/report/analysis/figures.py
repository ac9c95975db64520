"""Figures 2 and 3 of Olsbjerg and Christensen (2015), and the curves of split items."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from itemsplit.analyses.change.analysis import Analysis
from itemsplit.marginal.results import Fit
from itemsplit.report.figure import COLOURS, GREY, MARKERS, new_figure, style

LABELLED = 10  # the items farthest from the diagonal; more names would hide each other
CURVES_PER_FIGURE = 24
DASHES = ("-", "--", ":", "-.")
ALIKE = "joint", "symmetric"  # the forms whose curves are the same at every later wave


@style()
def stability_figure(analysis: Analysis, parameter: str) -> Figure | None:
    """Each item's centred threshold or standardised slope: the first wave against each later one."""
    points = analysis.stability[analysis.stability["parameter"] == parameter]
    if points.empty:
        return None
    waves = points.groupby("wave", sort=False)
    figure, panels = _panels(len(waves), 3, *((4.6, 4.6) if len(waves) == 1 else (3.4, 3.5)))
    what = "Centred threshold" if parameter == "threshold" else "Standardised slope"
    for axes, (wave, own) in zip(panels, waves, strict=True):
        kinds = np.select([own["item"].isin(analysis.drift), own["item"].isin(analysis.split)], [2, 1], 0)
        for kind, name in enumerate(("Anchor", "Dependent" if analysis.joint else "Split", "Drifts")):
            if (chosen := kinds == kind).any():
                x, y = own["first"][chosen], own["later"][chosen]
                axes.plot(x, y, MARKERS[kind], color=COLOURS[kind], label=name, markersize=5)
        low, high = own[["first", "later"]].min().min(), own[["first", "later"]].max().max()
        limits = low - 0.15 * (high - low) - 0.05, high + 0.15 * (high - low) + 0.05
        axes.plot(limits, limits, color=GREY, linewidth=0.8, zorder=0)
        axes.set(xlim=limits, ylim=limits, aspect="equal")
        axes.set(xlabel=f"{what}, wave {analysis.waves[0].wave}", ylabel=f"{what}, wave {wave}")

        placed: list[tuple[float, float]] = []
        farthest = own.loc[(own["later"] - own["first"]).abs().nlargest(LABELLED).index]
        for item, x, y in farthest[["item", "first", "later"]].itertuples(index=False):
            if all(abs(x - u) > 0.2 * (high - low) or abs(y - v) > 0.05 * (high - low) for u, v in placed):
                placed.append((x, y))
                offset, side = ((-4, 4), "right") if y > x else ((4, -8), "left")
                axes.annotate(_short(item), (x, y), offset, textcoords="offset points", ha=side, fontsize=7)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


@style()
def curve_figures(fit: Fit, items: list[str]) -> list[Figure]:
    """Each split item's expected score at its first wave, and after each previous answer."""
    figures = []
    for start in range(0, len(items), CURVES_PER_FIGURE):
        page = items[start : start + CURVES_PER_FIGURE]
        figure, panels = _panels(len(page), 4, *((2.3, 1.8) if len(page) > 2 else (3.6, 2.9)))
        legend: dict[str, Line2D] = {}
        for axes, item in zip(panels, page, strict=True):
            legend |= _draw_curves(axes, fit, item)
        binary = all(len(fit.data.codes[fit.data.items.index(item)]) == 2 for item in page)
        figure.supxlabel("Trait", fontsize=9)
        figure.supylabel("Probability of score 1" if binary else "Expected score", fontsize=9)
        columns = max(1, int(figure.get_figwidth() / (0.7 + 0.07 * max(map(len, legend)))))
        figure.legend(legend.values(), legend, loc="outside upper center", ncols=columns)
        figures.append(figure)
    return figures


def _draw_curves(axes: Axes, fit: Fit, item: str) -> dict[str, Line2D]:
    sd = fit.population["sigma1"].estimate or 1.0
    theta, lines = np.linspace(-3.5 * sd, 3.5 * sd, 71), {}
    is_by_wave = len(fit.data.waves) > 2 and (item in fit.drift or fit.split_forms.get(item) not in ALIKE)
    for version in (version for version in fit.versions.values() if version.item == item):
        if version.wave is None or version.previous is None:
            label, colour, dash = "First wave", "black", "-"
        else:
            label = f"After score {version.previous}"
            colour, dash = COLOURS[version.previous % 6], "-"
            if is_by_wave:
                dash = DASHES[(version.wave - 2) % len(DASHES)]
                label += f", wave {_short(fit.data.waves[version.wave - 1])}"
        if label not in lines:
            lines[label] = axes.plot(theta, version.expected_score(theta), dash, color=colour)[0]
    highest = len(fit.data.codes[fit.data.items.index(item)]) - 1
    axes.set(title=_short(item), ylim=(-0.03 * highest, 1.03 * highest))
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.set_yticks([0, 0.5, 1] if highest == 1 else range(0, highest + 1, math.ceil(highest / 4)))
    return lines


def _panels(count: int, most: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    columns = min(count, most)
    rows = math.ceil(count / columns)
    figure = new_figure(width * columns + 0.3, height * rows + 0.6)
    grid = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(grid[k]) for k in range(count)]


def _short(name: str) -> str:
    return name if len(name) <= 24 else f"{name[:11]}…{name[-12:]}"
