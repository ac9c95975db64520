"""Measures along one dimension, with colours, kinds of line and panels for the others."""

import math
from collections import defaultdict
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from itemsplit.errors import InputError
from itemsplit.report import figure
from itemsplit.report.study import notes, panels
from itemsplit.report.study.findings import Findings, main_factor
from itemsplit.report.study.names import Names
from itemsplit.study.design.reporting import FigureSpec
from itemsplit.study.summary import requests
from itemsplit.study.summary.requests import DASHES
from itemsplit.study.summary.selection import EXPLAINED_BY, MEASURE, Place, Selection, dimension

PANEL_INCHES = 2.2, 2.1
NARROWEST = 1.4  # inches of a panel, where the figure's width is stated
_OF_Y = ("estimand", MEASURE)  # the dimensions that give an axis its unit


class Layout(NamedTuple):
    """The dimensions in each role."""

    bands: list[str]  # of panels, one under the other
    facets: list[str]  # the panels of a band
    colours: list[str]
    dashes: list[str]
    x: list[str]


def _layout(findings: Findings, spec: FigureSpec, found: Selection) -> Layout:
    """A dimension that varies always gets a place."""

    def own(*names: str | None) -> list[str]:
        return [dimension(findings.study, name) for name in names if name]

    placed = own(*spec.placed)
    keys = [key for key in found.varying(findings.keys) if key not in placed]
    x = own(spec.x or main_factor({key: found.levels[key] for key in keys}))
    arms = [key for key in (*found.varying(["model"]), "method") if key in found.levels and key not in placed]
    return Layout(
        bands=[key for key in _OF_Y if key in found.levels and key not in placed] + own(*spec.rows),
        facets=own(*spec.panels)
        + [key for key in keys if key not in x]
        + (found.varying(arms) if spec.colours else [])
        + own(*spec.columns),
        colours=own(*spec.colours) or arms,
        dashes=own(spec.dashes),
        x=x,
    )


def trends(findings: Findings, spec: FigureSpec) -> panels.Drawn:
    found = findings.select(
        spec if spec.measures else spec.model_copy(update={"measures": _usual(findings, spec)})
    )
    names = notes.names_for(findings, spec, found)
    cautions = notes.cautions(findings, found, names)
    found.cells = {place: cell for place, cell in found.cells.items() if not math.isnan(cell.value)}
    if not found.cells:
        raise InputError("these measures have no value for the chosen results.")
    layout = _layout(findings, spec, found)
    bands, facets = found.parts(layout.bands), found.parts(layout.facets)
    requests.require_few_panels(
        len(bands) * len(facets) if spec.columns else len(found.parts(layout.bands + layout.facets))
    )

    # A band has rows of panels to itself, unless it needs only one panel.
    most = max(1, int(spec.width / NARROWEST)) if spec.width else 4
    if len(facets) > 1 or spec.rows:
        columns = layout.facets[len(layout.facets) - len(spec.columns) :]
        across = len(found.parts(columns)) if columns else min(most, len(facets))
        stride = across * math.ceil(len(facets) / across)
    else:
        across, stride = min(3, most, len(bands)), 1
    down = math.ceil(stride * len(bands) / across)
    painter = Painter(findings, found, layout, names)
    width = max(6, PANEL_INCHES[0] * across + 0.8)
    margins = (
        0.8 + painter.slanted_inches * down + panels.legend_inches(painter.entries(), spec.width or width)
    )
    drawn = panels.canvas(spec, width, PANEL_INCHES[1] * down + margins)
    grid = drawn.add_gridspec(down, across)

    members = defaultdict(list)
    for place in found.cells:
        members[found.part(place, layout.bands), found.part(place, layout.facets)].append(place)
    shared: dict[Place, Axes] = {}
    units = [key for key in _OF_Y if key in layout.bands + layout.facets]
    for (number, band), (at, facet) in product(enumerate(bands), enumerate(facets)):
        if not (places := members.get((band, facet))):
            continue
        unit = found.part(places[0], units)
        axes = drawn.add_subplot(grid[divmod(number * stride + at, across)], sharey=shared.get(unit))
        painter.paint(axes, places)
        # Where the rows repeat the same panels, the first names them and the last names the axis.
        repeats = stride == across and len(members) == len(bands) * len(facets)
        title = "" if repeats and number else names.headings(layout.facets, facet)
        axes.set_title(title.replace(", ", "\n") if len(title) > 30 else title, y=1)
        if layout.x and (not repeats or band == bands[-1]):
            axes.set_xlabel(names.key(layout.x[0]))
        if at % across and unit in shared and not set(units) & set(layout.facets):
            axes.tick_params(labelleft=False)
        elif not at % across or unit not in shared:
            axes.set_ylabel(_y_label(names, layout.bands, band))
        shared.setdefault(unit, axes)
    for unit, axes in shared.items():
        if {"mean", "rejection"} & set(unit) and axes.dataLim.y0 > -0.1:
            axes.set_ylim(bottom=-0.03 * axes.get_ylim()[1])
    panels.legend(drawn, painter.entries())

    measures = ", ".join(names.level(MEASURE, measure) for measure in found.levels[MEASURE])
    hidden = [key for key in found.levels if not any(key in role for role in layout)]
    where = notes.narrowed(findings, found, names, hidden)
    return panels.Drawn(drawn, f"{measures}.", [*where, panels.BARS, *cautions])


def _usual(findings: Findings, spec: FigureSpec) -> list[str]:
    return ["mean" if set(spec.estimands or findings.estimands) <= set(findings.rates) else "bias"]


def _y_label(names: Names, keys: list[str], levels: Place) -> str:
    """The mean of a rate goes by the rate's name."""
    pairs = [pair for pair in zip(keys, levels, strict=True) if pair != (MEASURE, "mean") or len(keys) == 1]
    return "\n".join(names.heading(*pair) for pair in pairs)


class Painter:
    """Draws the lines of a panel, with the same looks and positions in all panels."""

    def __init__(self, findings: Findings, found: Selection, layout: Layout, names: Names) -> None:
        self.found, self.layout, self.names = found, layout, names
        self.colours, self.dashes = found.parts(layout.colours), found.parts(layout.dashes)
        requests.require_few_dashes(len(self.dashes))  # only the fits tell a user's estimands
        # A method has one colour in all figures, whichever others they show.
        whole = found.levels | panels.arms(findings.study)
        self.all_colours = list(product(*(whole[key] for key in layout.colours)))

        levels = [level for part in found.parts(layout.x) for level in part] or [None]
        self.is_quantity = all(isinstance(level, int | float) for level in levels)
        if self.is_quantity:
            doubling = min(levels) > 0 and max(levels) > 8 * min(levels) and len(levels) < 7
            self.positions = {level: math.log(level) if doubling else level for level in sorted(levels)}
        else:
            self.positions = {level: at for at, level in enumerate(levels)}

    def paint(self, axes: Axes, places: list[Place]) -> None:
        found, layout = self.found, self.layout
        lines = defaultdict(list)
        for place in places:
            (level,) = found.part(place, layout.x) or [None]
            line = found.part(place, layout.colours), found.part(place, layout.dashes)
            lines[line].append((self.positions[level], *found.cells[place]))
        gap = min(np.diff(list(self.positions.values())), default=1) * (0.25 if self.is_quantity else 0.6)
        count = len(self.colours) * len(self.dashes)
        for (colour, dash), points in lines.items():
            kind, look = self.dashes.index(dash), self._look(colour)
            x, y, mcse = np.transpose(sorted(points))
            x += gap * ((self.colours.index(colour) * len(self.dashes) + kind + 0.5) / count - 0.5)
            axes.vlines(x, y - 1.96 * mcse, y + 1.96 * mcse, color=look["color"], linewidth=0.8)
            style = DASHES[kind] if self.is_quantity or len(self.dashes) > 2 else ""
            axes.plot(x, y, linestyle=style, markerfacecolor="white" if kind else look["color"], **look)

        measures = {found.part(place, [MEASURE])[0] for place in places}
        for measure in measures & panels.IDEALS.keys() if EXPLAINED_BY not in found.levels else ():
            ideal = panels.IDEALS[measure] * (100 if measure in found.percent else 1)
            axes.axhline(ideal, color=figure.GREY, linewidth=0.6, zorder=0)
        self._ticks(axes)

    @property
    def ticks(self) -> dict[float, str]:
        step = math.ceil(len(self.positions) / 8) if self.is_quantity else 1
        shown = list(self.positions.items())[::step] if self.layout.x else []
        return {at: self.names.level(self.layout.x[0], level) for level, at in shown}

    @property
    def slanted_inches(self) -> float:
        """The height of the ticks' texts, if they are too long to stand level."""
        lengths = list(map(len, self.ticks.values()))
        return 0.035 * max(lengths) if sum(lengths) > 24 else 0

    def _ticks(self, axes: Axes) -> None:
        positions = self.positions
        slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if self.slanted_inches else {}
        axes.set_xticks(list(self.ticks), list(self.ticks.values()), **slant)
        lowest, highest = min(positions.values()), max(positions.values())
        margin = 0.5
        if self.is_quantity and len(positions) > 1:
            margin = (highest - lowest) * (0.15 / (len(positions) - 1) + 0.03)
        axes.set_xlim(lowest - margin, highest + margin)
        axes.locator_params("y", nbins=5)

    def _look(self, colour: Place) -> dict[str, Any]:
        return panels.look(self.all_colours.index(colour))

    def entries(self) -> list[tuple[str, dict[str, Any]]]:
        """For the legend. A method comes before its model."""
        keys = (
            self.layout.colours[::-1] if self.layout.colours == ["model", "method"] else self.layout.colours
        )
        order = [self.layout.colours.index(key) for key in keys]
        found = [
            (self.names.headings(keys, [each[at] for at in order]), self._look(each)) for each in self.colours
        ]
        for style, dash in zip(DASHES, self.dashes if self.layout.dashes else (), strict=False):
            look = {"color": figure.GREY, "linestyle": style}
            if not self.is_quantity:  # there the markers' faces tell them apart
                look |= {"marker": "o", "markerfacecolor": figure.GREY if style == DASHES[0] else "white"}
            found.append((self.names.headings(self.layout.dashes, dash), look))
        return [entry for entry in found if entry[0]]
