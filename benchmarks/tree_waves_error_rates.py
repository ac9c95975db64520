"""How often a tree over change or over items splits, and how often on the right covariate.

    python benchmarks/tree_waves_error_rates.py [--sets 400] [--only NUMBER ...]

Each data set has the covariate `x` and three that have no effect. `tree_waves_data.py` describes the designs.
"""

import argparse

import numpy as np
from tree_waves_data import Design, simulate

import itemsplit

_FLOOR = {"m": 9, "categories": 3, "floor": 1.5}
DESIGNS = [
    ("change", Design("No dependence, and no difference")),
    ("change", Design("Level 1 SD higher", level=1)),
    ("change", Design("The same, with memory of 0.7", level=1, memory=0.7)),
    ("change", Design("The same, with stable effects of SD 1.5", level=1, stable=1.5)),
    ("change", Design("Level 1.5 SD higher and 1.5 times as spread; floor", level=1.5, spread=1.5, **_FLOOR)),
    (
        "change",
        Design(
            "Level follows a number; skew, drift, drop-out",
            x="trend",
            level=1.5,
            skew=True,
            drift=0.5,
            dropout=0.25,
        ),
    ),
    (
        "change",
        Design("Two arms; higher, and more change in both", arms=True, level=1, change=0.5, memory=0.4),
    ),
    ("change", Design("Clusters, and a covariate of theirs", x="cluster", icc=0.1)),
    ("change", Design("Level 2 SD higher; memory and stable effects", 2000, level=2, memory=0.4, stable=1)),
    ("change", Design("Three waves; level 1 SD higher, memory", 300, 6, 3, level=1, memory=0.5)),
    ("items", Design("No dependence, and no difference")),
    ("items", Design("Level 1 SD higher, and 0.5 more change", level=1, change=0.5)),
    ("items", Design("The same, with memory of 0.7", level=1, change=0.5, memory=0.7)),
    ("items", Design("The same, with stable effects of SD 1.5", level=1, change=0.5, stable=1.5)),
    (
        "items",
        Design("Higher, more spread and more change; floor", level=1.5, spread=1.5, change=0.5, **_FLOOR),
    ),
    (
        "items",
        Design(
            "Level and change follow a number; skew, DIF, drop-out",
            x="trend",
            level=1.5,
            change=0.5,
            skew=True,
            dif=0.7,
            dropout=0.25,
        ),
    ),
    (
        "items",
        Design(
            "2 SD higher, 1 more change; memory and stable effects",
            2000,
            level=2,
            change=1,
            memory=0.4,
            stable=1,
        ),
    ),
    ("change", Design("0.5 more change", 1000, change=0.5)),
    (
        "change",
        Design(
            "The same above a number's median; memory, stable effects",
            1000,
            x="numeric",
            change=0.5,
            memory=0.4,
            stable=1,
        ),
    ),
    ("change", Design("The treatment's effect is 0.5 larger", 1000, arms=True, effect=0.5)),
    ("items", Design("Two items drift by 0.8", 1000, own_drift=0.8)),
    ("items", Design("Four items have memory of 0.6", 1000, own_memory=0.6)),
]


def has_a_split(over, design):
    if over == "items":
        return bool(design.own_drift or design.own_memory)
    return bool(design.effect if design.arms else design.change)


def row(number, sets):
    (over, design), chosen = DESIGNS[number], []
    for replication in range(sets):
        data, covariates = simulate(design, [number, replication])
        split = itemsplit.tree(data, covariates, over=over, model=design.model, max_depth=1).root.split
        chosen.append(split.variable if split else "")
    chosen = np.array(chosen)
    shares = f"{np.mean(chosen != ''):.1%} | {np.mean(chosen == 'x'):.1%}"
    return f"| {over} | {design.name} | {design.n:,} x {design.m} | {shares} |"


def coverage(sets, holdout):
    """Of the 95% interval of each leaf's change, where a weak difference was found."""
    design, covered, gaps = Design("", 500 * (1 + bool(holdout)), change=0.25), [], []
    for replication in range(sets):
        tree = itemsplit.tree(
            *simulate(design, [99, replication]), over="change", max_depth=1, holdout=holdout
        )
        if tree.root.split and tree.root.split.variable == "x":
            errors = tree.coef().change2.to_numpy() - [0.3, 0.3 + design.change]
            covered += list(np.abs(errors) < 1.96 * tree.se().change2)
            gaps.append(design.change + errors[1] - errors[0])
    return f"| {holdout} | {len(covered)} | {np.mean(covered):.1%} | {np.mean(gaps):.2f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sets", type=int, default=400, help="data sets for each design")
    parser.add_argument("--only", type=int, nargs="+", metavar="NUMBER", help="designs, counted from 0")
    options = parser.parse_args()
    for title, should_split in ("Nothing to find", False), ("Something to find", True):
        print(f"\n| Over | {title} | Size | Splits | On `x` |\n|---|---|--:|--:|--:|")
        for number in options.only or range(len(DESIGNS)):
            if has_a_split(*DESIGNS[number]) == should_split:
                print(row(number, options.sets), flush=True)
    if not options.only:
        print("\n| Holdout | Leaves | Covered | Mean difference, for a true 0.25 |\n|--:|--:|--:|--:|")
        print(*(coverage(options.sets, holdout) for holdout in (0, 0.5)), sep="\n")


if __name__ == "__main__":
    main()
