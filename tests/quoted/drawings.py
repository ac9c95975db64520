"""What a figure shows, as numbers.

`save_description` takes the place of `Figure.savefig`. The "image" that reaches a file or a page is then a
description in JSON, so a test sees which figure went under which name and caption, and nothing is rendered.
"""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np


def save_description(figure, target, **options):
    described = {
        "panels": [_panel(axes) for axes in figure.axes],
        "legend": {
            text.get_text(): _look(handle)
            for legend in figure.legends
            for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=True)
        },
        "xlabel": figure.get_supxlabel(),
        "ylabel": figure.get_supylabel(),
    }
    content = json.dumps(described, default=lambda array: array.tolist()).encode()
    if hasattr(target, "write"):
        target.write(content)
    else:
        Path(target).write_bytes(content)


def _colour(colour):
    from matplotlib.colors import to_hex

    return to_hex(colour)


def _look(line):
    if hasattr(line, "get_x"):  # a filled area
        return {"colour": _colour(line.get_facecolor())}
    if not hasattr(line, "get_marker"):  # the legend shows error bars by their colour
        return {"colour": _colour(line.get_color()[0])}
    return {"colour": _colour(line.get_color()), "marker": line.get_marker(), "dash": line.get_linestyle()}


def _panel(axes):
    ticks = axes.get_xticks()
    return {
        "title": axes.get_title(),
        "xlabel": axes.get_xlabel(),
        "ylabel": axes.get_ylabel(),
        "xticks": dict(zip(axes.xaxis.get_major_formatter().format_ticks(ticks), ticks, strict=True)),
        "xlim": axes.get_xlim(),
        "ylim": axes.get_ylim(),
        "box": axes.get_position().extents,
        "lines": [{"points": line.get_xydata(), **_look(line)} for line in axes.lines],
        "bars": [
            {"ends": ends, "colour": _colour(bars.get_colors()[number % len(bars.get_colors())])}
            for bars in axes.collections
            for number, ends in enumerate(bars.get_segments())
        ],
        "steps": [
            {"values": steps.get_data().values, "colour": _colour(steps.get_edgecolor())}
            for steps in axes.patches
        ],
        "texts": [
            {"text": text.get_text(), "at": getattr(text, "xy", text.get_position())} for text in axes.texts
        ],
    }


class Drawing:
    """A description, read back. Lines and bars are found by the legend's words, as a reader finds them."""

    def __init__(self, content):
        self.content, described = content, json.loads(content)
        self.panels = [SimpleNamespace(**panel) for panel in described["panels"]]
        self.legend, self.xlabel, self.ylabel = (described[key] for key in ("legend", "xlabel", "ylabel"))
        for panel in self.panels:
            _assert_in_view(panel)

    def points(self, panel, name, **unlike_the_legend):
        look = self.legend[name] | unlike_the_legend
        (line,) = (line for line in panel.lines if look.items() <= line.items())
        return np.array(line["points"])

    def steps(self, panel, name):
        (found,) = (steps for steps in panel.steps if steps["colour"] == self.legend[name]["colour"])
        return found["values"]

    def bars(self, panel, name):
        """By bar, end and coordinate."""
        return np.array([bar["ends"] for bar in panel.bars if bar["colour"] == self.legend[name]["colour"]])


def _assert_in_view(panel):
    """Both axes run upwards, and no marked point lies outside them."""
    low, high = np.transpose([panel.xlim, panel.ylim])
    assert (low < high).all()
    for line in panel.lines:
        if line["marker"] != "None" and line["points"]:
            assert not ((line["points"] < low) | (line["points"] > high)).any()
