"""Draw the ratios of the other benchmarks, for docs/benchmarks.md."""

import json
from pathlib import Path

from matplotlib.ticker import StrMethodFormatter
from timing import RESULTS

from itemsplit.report import figure

KINDS = "fits", "trees", "studies"


@figure.style()
def draw():
    rows = [(row, kind) for kind in KINDS for row in json.loads((RESULTS / f"{kind}.json").read_text())]
    rows.sort(key=lambda pair: pair[0]["Times faster"])
    drawn = figure.new_figure(7.5, 0.24 * len(rows) + 0.9)
    axes = drawn.subplots()
    for kind, colour, marker in zip(KINDS, figure.COLOURS, figure.MARKERS, strict=False):
        places = [at for at, (_, own) in enumerate(rows) if own == kind]
        ratios = [rows[at][0]["Times faster"] for at in places]
        axes.hlines(places, 1, ratios, color=colour, linewidth=0.6)
        axes.plot(ratios, places, marker, color=colour, markersize=5, label=kind.capitalize())
    axes.set_yticks(range(len(rows)), [f"{row['Work']} ({row['Peer']})" for row, _ in rows])
    axes.set(xscale="log", xlabel="Times faster than the peer", ylim=(-0.7, len(rows) - 0.3))
    axes.set_xlim(left=1)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.grid(axis="x", linewidth=0.3)
    axes.legend(loc="lower right")
    return drawn


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs" / "ratios.png").write_bytes(figure.png(draw()))
