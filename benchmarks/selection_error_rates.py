"""Error rates of the item selection in `analyze`, and of the candidates for its default.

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
# persons, dependent items, procedure
CASES = [
    *((113, count, name) for count in (0, 8) for name in PROCEDURES),
    (500, 0, "default"),
    (500, 10, "default"),
    (2000, 10, "default"),
    (2000, 10, "paper's"),
]


def is_finite(fit):
    estimates = list(fit.population.values())
    for version in fit.versions.values():
        estimates += [version.slope, *version.thresholds]
    return not {"runaway", "not_converged"} & set(fit.flags) and all(
        e.estimate is not None for e in estimates
    )


def replicate(persons, count, procedure, replication):
    first = 13 - count // 2
    dependent = {f"item{number:02d}" for number in range(first, first + count)}
    data = itemsplit.simulate(persons=persons, n_dependent=count, mu=0.5, replication=replication)
    selection = itemsplit.select(data, **PROCEDURES[procedure])
    found = set(selection.split)
    return (
        bool(found - dependent),
        len(found - dependent) / max(len(found), 1),
        len(found & dependent) / count if count else np.nan,
        bool(selection.drift),
        is_finite(selection.final),
        is_finite(itemsplit.fit(data, split=selection.split)) if count else np.nan,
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
                [*case, *("" if np.isnan(r) else f"{r:.1%}" for r in rates), f"{bias:+.4f} ({error:.4f})"]
            )
            print(*rows[-1], file=sys.stderr, flush=True)
    headers = ["Persons", "Dependent items", "Procedure", "Any false split", "False discovery rate", "Power"]
    headers += ["Any false drift", "Finite", "Finite with free slopes", "Bias of rho (MCSE)"]
    print(tabulate(rows, headers, "github", disable_numparse=True))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
