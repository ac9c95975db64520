"""What the benchmarks share: the clock, and the tables that docs/benchmarks.md quotes."""

import json
import os
import statistics
import time
from pathlib import Path

from tabulate import tabulate

RESULTS = Path(__file__).resolve().parents[1] / "results" / "benchmarks"
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"


class Seconds(float):
    def __str__(self):
        value, unit = (1000 * self, "ms") if self < 0.995 else (self, "s")
        return f"{float(f'{value:.2g}') if value < 99.5 else round(value):g} {unit}"


def seconds(function, clock=time.process_time):
    """The median time of as many calls as fill a second. A first call is left out, unless it is long."""
    times = []
    while sum(times[1:]) < 1 and sum(times[:1]) < 4:
        started = clock()
        function()
        times.append(clock() - started)
    return Seconds(statistics.median(times[1:] or times))


def beside(work, peer, ours, theirs):
    """A row that compares two times."""
    return {
        "Work": work,
        "Peer": peer,
        "itemsplit": Seconds(ours),
        "The peer": Seconds(theirs),
        "Times faster": theirs / ours,
    }


def _cell(value):
    if type(value) is float:
        return f"{value:.1f}" if value < 100 else f"{float(f'{value:.3g}'):,.0f}"
    return "" if value is None else str(value)


def publish(name, caption, rows):
    """Print the rows as they come, and then write them as Markdown and as JSON."""
    kept = []
    for row in rows:
        kept.append(row)
        print(*map(_cell, row.values()), sep=" | ", flush=True)
    sides = ["left" if isinstance(value, str) else "right" for value in kept[0].values()]
    cells = [list(map(_cell, row.values())) for row in kept]
    table = tabulate(cells, list(kept[0]), "pipe", colalign=sides, disable_numparse=True)
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{name}.md").write_text(f"**{caption}**\n\n{table}\n", encoding="utf-8")
    (RESULTS / f"{name}.json").write_text(json.dumps(kept))
