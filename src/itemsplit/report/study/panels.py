"""What a study's figures share."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from itemsplit import atomic
from itemsplit.report import figure
from itemsplit.report.study.findings import Findings

Drawing = Callable[[Findings], Figure | None]


@figure.style()
def write(drawings: Mapping[str, Drawing], findings: Findings, folder: Path) -> list[Path]:
    """A drawing gives nothing where the design has nothing for it to show."""
    written = []
    for name, draw in drawings.items():
        files = [folder / f"{name}.png", folder / f"{name}.pdf"]
        if drawn := draw(findings):
            atomic.write_together({folder / n: c for n, c in figure.files(drawn, name).items()})
            written += files
        else:  # an earlier design's figure would pass for this one's
            for file in files:
                file.unlink(missing_ok=True)
    return written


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
