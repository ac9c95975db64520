"""Trees beside R, on the same data sets: their CPU time, and how often they split without DIF.

RSCRIPT_PSYCHOTREE names an Rscript that has psychotree and jsonlite. Our time runs from a data frame to
`to_dict()`, so it includes checking the answers, standard errors, item tests and effect sizes. R's is a call
of `raschtree` or `pctree`. Trees over two waves have no peer, and stand beside one fit of the unsplit model.
"""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from peer_programs import call, columns
from timing import beside, publish, seconds
from tree_data import RSCRIPT, covariates_of, four_leaves, framed, partial_credit, psychotree

import itemsplit

sys.path.append(str(Path(__file__).parents[1] / "validation"))
import change_trees
import rasch_trees

DATA_SETS = 200
_HARD = {"persons": 1000, "impact": 3, "ability": -3}
WITHOUT_DIF = {
    "A binary and a numeric covariate": {},
    "Rare levels, on a hard test": {"covariates": "country", "ability": -2.5},
    "A tenth are 3 logits abler, on a hard test": _HARD
    | {"covariates": "minority", "focal": "minority == 'y'"},
    "The richest 15% are 3 logits abler, on a hard test": _HARD
    | {"covariates": "income", "focal": "income > 1.04"},
}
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


CASES = {
    "Rasch tree, 500 × 15": (lambda: four_leaves(500, 20, m=15), "rasch"),
    "Rasch tree, SPISA quiz": (spisa, "rasch"),
    "Rasch tree, 5,000 × 45, 60 values": (lambda: four_leaves(5000, 60), "rasch"),
    "Rasch tree, 5,000 × 45, 1,000 values": (lambda: four_leaves(5000, 1000), "rasch"),
    "Partial credit tree, 2,000 × 8": (lambda: partial_credit(2000), "pcm"),
}


def rasch_tree(work, make, model):
    def grow(**options):
        return itemsplit.tree(frame, covariates_of(frame), model=model, **options).to_dict()["leaf_of_row"]

    frame = make()
    theirs, classic = psychotree("tree", frame, model), grow(statistic="classic")
    if (
        not len(set(zip(classic, theirs["leaves"], strict=True)))
        == len(set(classic))
        == len(set(theirs["leaves"]))
    ):
        sys.exit(f"{work}: the classic statistic does not give psychotree's leaves.")
    return beside(work, "psychotree", seconds(grow), theirs["seconds"])


def times():
    yield from (rasch_tree(work, *case) for work, case in CASES.items())
    design = {"persons": 2000, "x": "numeric", "memory": 0.3, "level": 0.5, "change": 0.5, "own_drift": 0.6}
    data = change_trees.draw(np.random.default_rng(1), design, "", "")
    frame, unsplit = data.responses.to_frame().assign(**data.covariates), itemsplit.fit(data.responses)
    theirs = call(
        "longitudinal.R", {"program": "mirt", "columns": columns(unsplit), "slopes": True, "se": False}
    )
    ours = seconds(lambda: itemsplit.tree(frame, list(data.covariates), over="change").to_dict())
    yield beside("Tree over change, 2,000 × 12", "One fit by R mirt", ours, theirs["cpu_seconds"])


def false_splits():
    for name, design in WITHOUT_DIF.items():
        rng = np.random.default_rng(1)
        drawn = [rasch_trees.draw(rng, design, "") for _ in range(DATA_SETS)]
        frames = [framed(data.responses[:, 0], rng, 0).assign(**data.covariates) for data in drawn]
        ours = [bool(itemsplit.tree(each, covariates_of(each), max_depth=1).root.children) for each in frames]
        p = psychotree("roots", pd.concat(frame.assign(set=number) for number, frame in enumerate(frames)))
        yield {
            "Design": name,
            "itemsplit": 100 * float(np.mean(ours)),
            "psychotree": 100 * float(np.mean(np.array(p) <= 0.05)),
        }


if __name__ == "__main__":
    publish("trees", "Trees", times())
    publish(
        "false_splits", f"Trees that split without DIF, in percent of {DATA_SETS} data sets", false_splits()
    )
