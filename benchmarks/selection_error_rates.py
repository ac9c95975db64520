"""Error rates of the item selection in `select`, and of the candidates for its default.

    python benchmarks/selection_error_rates.py [REPLICATIONS]

Data are the paper's: 24 items with slope 1, rho 0.5, a mean change of 0.5, and a shift of 1.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from tabulate import tabulate

import itemsplit
from itemsplit.parallel import thread_count

PROCEDURES = {"default": {}, "free split": {"test": "free"}, "paper's": {"test": "free", "one_pass": True}}
SPREAD, MIDDLE = tuple(range(2, 24, 3)), tuple(range(8, 18))
# persons, dependent items, procedure
CASES = [
    *((113, items, name) for items in ((), SPREAD) for name in PROCEDURES),
    (500, (), "default"),
    (500, MIDDLE, "default"),
    (2000, MIDDLE, "default"),
]


def is_finite(fit):
    estimates = list(fit.population.values())
    for version in fit.versions.values():
        estimates += [version.slope, *version.thresholds]
    return not {"runaway", "not_converged"} & set(fit.flags) and all(
        e.estimate is not None for e in estimates
    )


def replicate(persons, items, procedure, replication):
    dependent, count = {f"item{number:02d}" for number in items}, len(items)
    data = itemsplit.simulate(persons=persons, dependent=list(items), mu=0.5, replication=replication)
    selection = itemsplit.select(data, **PROCEDURES[procedure])
    found = set(selection.split)
    return (
        bool(found - dependent),
        len(found - dependent) / max(len(found), 1),
        len(found & dependent) / count if count else np.nan,
        bool(selection.drift),
        is_finite(selection.final),
        is_finite(itemsplit.fit(data, split=selection.split)) if count and persons < 200 else np.nan,
        selection.final.population["rho12"].estimate - 0.5,
    )


def main(replications=500):
    rows = []
    with ProcessPoolExecutor(thread_count()) as pool:
        for case in CASES:
            results = np.array(
                list(pool.map(partial(replicate, *case), range(1, replications + 1), chunksize=10))
            )
            *rates, bias = results.mean(axis=0)
            error = results[:, -1].std(ddof=1) / np.sqrt(replications)
            rows.append(
                [
                    case[0],
                    len(case[1]),
                    case[2],
                    *("" if np.isnan(r) else f"{r:.1%}" for r in rates),
                    f"{bias:+.4f} ({error:.4f})",
                ]
            )
            print(*rows[-1], file=sys.stderr, flush=True)
    headers = ["Persons", "Dependent items", "Procedure", "Any false split", "False discovery rate", "Power"]
    headers += ["Any false drift", "Finite", "Finite with free slopes", "Bias of rho (MCSE)"]
    print(tabulate(rows, headers, "github", disable_numparse=True))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
