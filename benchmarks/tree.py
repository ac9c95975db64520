"""CPU time of a Rasch tree beside R psychotree, on one thread and on the same data sets.

    python benchmarks/tree.py [CASE ...]

RSCRIPT_PSYCHOTREE names an Rscript that has psychotree and jsonlite. The default is the one on the path.
Our time runs from a data frame to `to_dict()`, so it includes checking the answers, standard errors, item
tests and effect sizes. It is the median of 5 runs after a first. R's is one call of `raschtree` or `pctree`.
"""

import argparse
import io
import os
import statistics
import subprocess
import sys
import time

import pandas as pd
from threadpoolctl import threadpool_limits
from tree_data import RSCRIPT, covariates_of, four_leaves, partial_credit, psychotree, ten_leaves

import itemsplit

_SPISA = 'data(SPISA, package = "psychotree"); write.csv(data.matrix(cbind(unclass(SPISA$spisa), SPISA[-1])))'


def spisa():
    """The SPIEGEL quiz (Trepte & Verbeet, 2010), from the installed psychotree."""
    text = subprocess.run([RSCRIPT, "-e", _SPISA], stdout=subprocess.PIPE, check=True).stdout
    frame = pd.read_csv(io.BytesIO(text), index_col=0).reset_index(drop=True)
    frame.columns = [*(f"i{j + 1:02}" for j in range(45)), *frame.columns[45:]]
    return frame.assign(
        **{name: "level" + frame[name].astype(str) for name in ("gender", "elite")},
        **{name: pd.Categorical(frame[name], ordered=True) for name in ("semester", "spon")},
    )


# name: description, data, model, and whether psychotree finishes within minutes
CASES = {
    "small": ("500 x 15, 20 distinct values", lambda: four_leaves(500, 20, m=15), "rasch", True),
    "spisa": ("SPISA, 1,075 x 45", spisa, "rasch", True),
    "60": ("5,000 x 45, 60 distinct values", lambda: four_leaves(5000, 60), "rasch", True),
    "1000": ("5,000 x 45, 1,000 distinct values", lambda: four_leaves(5000, 1000), "rasch", True),
    "missing": ("1,000 x 20, 10% of answers missing", lambda: four_leaves(1000, 20, 20, 0.1), "rasch", True),
    "pcm": ("2,000 x 8, partial credit, 4 categories", lambda: partial_credit(2000), "pcm", True),
    "slides": ("23,000 x 45, 6 covariates, one with 16 levels", ten_leaves, "rasch", False),
}


def row(description, make, model, peer):
    frame, seconds = make(), []
    for _ in range(6):
        start = time.process_time()
        result = itemsplit.tree(frame, covariates_of(frame), model=model).to_dict()
        seconds.append(time.process_time() - start)
    ours, leaves = statistics.median(seconds[1:]), result["leaf_of_row"]
    cells, same = [description, str(len(set(leaves))), f"{ours:.3f}", "not run", "", ""], True
    if peer:
        theirs = psychotree("tree", frame, model)
        classic = itemsplit.tree(frame, covariates_of(frame), model=model, statistic="classic")
        leaves = classic.to_dict()["leaf_of_row"]  # only that statistic is meant to give psychotree's tree
        pairs = set(zip(leaves, theirs["leaves"], strict=True))
        same = len(pairs) == len(set(leaves)) == len(set(theirs["leaves"]))
        verdict = "yes" if same else f"NO ({len(set(theirs['leaves']))} leaves)"
        cells[3:] = f"{theirs['seconds']:.2f}", f"{theirs['seconds'] / ours:,.0f}", verdict
    print(f"| {' | '.join(cells)} |", flush=True)
    return same


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; default: all")
    names = parser.parse_args().cases or list(CASES)
    if unknown := set(names) - set(CASES):
        parser.error(f"unknown case {min(unknown)}")
    os.environ["OMP_NUM_THREADS"] = "1"
    print("| Tree | Leaves | itemsplit, CPU s | psychotree, CPU s | Ratio | Same leaves, if classic |")
    print("|---|--:|--:|--:|--:|---|")
    with threadpool_limits(1):
        agreed = [row(*CASES[name]) for name in names]
    sys.exit(0 if all(agreed) else "The trees differ.")


if __name__ == "__main__":
    main()
