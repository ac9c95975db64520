"""CPU time of a whole tree over several waves, beside one R mirt fit of the unsplit model to the same data.

    python benchmarks/tree_waves.py

RSCRIPT_MIRT names an Rscript that has mirt and jsonlite. The data have 2,000 persons, 12 items, two waves
and five covariates. Our time runs from a data frame to `to_dict()`, and is the median of 5 runs after a
first. R's is one fit at mirt's defaults, without standard errors.
"""

import os
import statistics
import sys
import time

import numpy as np
from peer_programs import call, columns
from threadpoolctl import threadpool_limits
from tree_waves_data import Design, simulate

import itemsplit

DESIGN = Design("", 2000, x="numeric", memory=0.3, level=0.5, change=0.5, own_drift=0.6)
TARGET = 5  # for the tree over change


def main():
    os.environ["OMP_NUM_THREADS"] = "1"
    data, covariates = simulate(DESIGN, 1)
    covariates["income"] = np.random.default_rng(2).lognormal(size=DESIGN.n)
    frame, unsplit = data.to_frame().join(covariates), itemsplit.fit(data)
    peer = call(
        "longitudinal.R", {"program": "mirt", "columns": columns(unsplit), "slopes": True, "se": False}
    )
    if abs(peer["loglik"] - unsplit.loglik) > 0.5:
        sys.exit(f"R mirt fitted another model: {peer['loglik']} against {unsplit.loglik}.")

    print("| Tree over | Leaves | itemsplit, CPU s | One R mirt fit, CPU s | Ratio |\n|---|--:|--:|--:|--:|")
    ratios = {}
    for over in "change", "items":
        seconds = []
        for _ in range(6):
            start = time.process_time()
            result = itemsplit.tree(frame, list(covariates), over=over).to_dict()
            seconds.append(time.process_time() - start)
        ours, leaves = statistics.median(seconds[1:]), len(set(result["leaf_of_row"]))
        ratios[over] = peer["cpu_seconds"] / ours
        print(
            f"| {over} | {leaves} | {ours:.2f} | {peer['cpu_seconds']:.2f} | {ratios[over]:.0f} |", flush=True
        )
    sys.exit(0 if ratios["change"] > TARGET else "The tree over change takes more than a fifth of the fit.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
