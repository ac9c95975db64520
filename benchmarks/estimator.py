"""CPU time of `itemsplit.fit` beside its peers, on one thread and on the same answers.

    python benchmarks/estimator.py [FILE ...]

Ours is the median of repeated calls, half before and half after the peer's. A peer's time is that of its
fitting call, without start-up or recoding. See peer_programs.py for how the peers are found.
"""

import json
import os
import statistics
import sys
import time
from functools import partial
from pathlib import Path

from peer_programs import call, columns
from tabulate import tabulate

import itemsplit

DATA = Path(__file__).parents[1] / "tests" / "data" / "longitudinal"
FAST_MIRT = {"quadpts": 21, "technical": {"theta_lim": [-5, 5]}}
FAST_PYPI = {"n_quadpts": 21, "tol": 1e-3}
# file, model, whether with SEs, peer, its settings
CASES = [
    ("paper", "2pl", False, "mirt", {}),
    ("paper", "2pl", True, "mirt", {}),
    ("paper", "2pl", False, "mirt", FAST_MIRT),
    ("paper", "rasch", False, "pypi", FAST_PYPI),
    ("paper", "rasch", False, "tam", {}),
    ("missing", "2pl", False, "mirt", {}),
    ("high_rho", "2pl", False, "mirt", {}),
    ("polytomous", "gpcm", False, "mirt", {}),
    ("three_waves", "2pl", False, "mirt", {}),
    ("graded/graded", "grm", False, "mirt", {}),
    ("graded/graded", "grm", True, "mirt", {}),
    ("two_tier/stable", "2pl", False, "two_tier", {}),
    ("two_tier/stable", "2pl", True, "two_tier", {}),
]
SCRIPTS = {
    "mirt": "longitudinal.R",
    "tam": "longitudinal.R",
    "pypi": "pypi_mirt.py",
    "two_tier": "two_tier.R",
}


def cpu_seconds(function, at_least=1.0):
    """The times of as many calls as fill `at_least` seconds."""
    times = []
    while sum(times) < at_least:
        started = time.process_time()
        function()
        times.append(time.process_time() - started)
    return times


def row(name, model, se, peer, settings):
    known = json.loads((DATA / f"{name}.json").read_text())
    if "fits" in known:
        known = next(fit for fit in known["fits"] if fit["model"] == model and fit["split"])
    items = {"split": known.get("split"), "drift": known.get("drift"), "stable": known.get("stable_items")}
    ours = partial(itemsplit.fit, itemsplit.read(DATA / f"{name}.csv"), model, se=se, **items)
    fit = ours()

    times = cpu_seconds(ours)
    request = {"columns": columns(fit), "slopes": model != "rasch", "graded": model == "grm"}
    request |= {"se": se, "program": peer}
    theirs = call(SCRIPTS[peer], request | {"settings": settings})
    seconds = statistics.median(times + cpu_seconds(ours))
    kind = "stable " if fit.stable else "split " * bool(fit.split)
    return [
        f"{name}, {kind}{model}{', with SEs' if se else ''}",
        f"{1000 * seconds:.2f} ms",
        f"{theirs['program']}{', tuned' if settings else ''}",
        f"{theirs['cpu_seconds']:.2f} s",
        f"{theirs['cpu_seconds'] / seconds:,.0f}",
        f"{abs(fit.loglik - known['loglik']):.0e}",
        f"{abs(theirs['loglik'] - known['loglik']):.0e}",
    ]


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    rows = [row(*case) for case in CASES if case[0] in sys.argv[1:] or not sys.argv[1:]]
    headers = ["Fit", "itemsplit", "Peer", "Its time", "Ratio", "Our error in loglik", "Its error"]
    print(tabulate(rows, headers, "github", disable_numparse=True))
