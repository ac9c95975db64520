"""Every feature on small and large inputs.

    python benchmarks/features.py [sizes] [growth] [degenerate] [tree_sizes] [formats] [commands]

Each row has a process of its own, whose peak memory includes the interpreter and the data.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from inputs import INPUTS, study_data, warm_up
from timing import Seconds, publish, seconds
from tree_data import covariates_of, four_leaves, partial_credit

import itemsplit

TREES = {
    "50 × 20": {"n": 50, "m": 20},
    "5,000 × 45": {},
    "100,000 × 45": {"n": 100_000},
    "200 items": {"m": 200},
    "50% missing": {"missing": 0.5},
    "7 categories": {"categories": 7},
}
# The smaller number of persons, what the data have, and the keywords of the fit.
ENGINES = {
    "Two waves": (10_000, {}, {}),
    "Three free waves": (10_000, {"waves": 3}, {}),
    "Twelve Markov waves": (2000, {"waves": 12, "mu": 0.1}, {"trait": "markov"}),
    "Five covariates": (10_000, {"n_covariates": 5, "covariate_level": 0.2}, {}),
    "Joint model, two waves": (5000, {}, {"joint": True}),
    "Joint model, three waves": (500, {"waves": 3}, {"joint": True}),
}
WAVES = {"Two waves": 2, "Three waves": 3, "Four waves": 4}
COMMANDS = {
    "`fit`": "fit answers.csv --split item10,item11",
    "`analyze`": "analyze answers.csv --out analysis",
    "`tree`, 5,000 × 45": "tree quiz.csv --covariates x,region,sex --out tree",
}


def peak(who=resource.RUSAGE_SELF):
    return resource.getrusage(who).ru_maxrss // 1024


def tree_frame(name):
    options = {"n": 5000} | TREES[name]
    frame = partial_credit(**options) if "categories" in options else four_leaves(distinct=60, **options)
    return frame, covariates_of(frame), "pcm" if "categories" in options else "rasch"


def sizes(name, folder):
    warm_up()
    data, model, split = study_data(name)
    fit, analyze = partial(itemsplit.fit, data, model, split), partial(itemsplit.analyze, data, model)
    return {
        "Split fit, with SEs": seconds(fit),
        "Person scores": seconds(partial(itemsplit.person_scores, fit())),
        "`analyze`": seconds(analyze) if len(data.answers) < 1_000_000 else None,
        "Peak MB": peak(),
    }


def growth(name, folder):
    warm_up()
    persons, setup, options = ENGINES[name]
    times, peaks = [], []
    for count in persons, 10 * persons:
        data, model, split = study_data("500 × 24", persons=count, **setup)
        times.append(
            seconds(partial(itemsplit.fit, data, model, () if "joint" in options else split, **options))
        )
        peaks.append(peak())
    return {
        "Persons": f"{persons:,}",
        "Time": times[0],
        "With ten times as many": times[1],
        "Ratio": times[1] / times[0],
        "Further MB": peaks[1] - peaks[0],
    }


def degenerate(name, folder):
    warm_up()
    simulate = partial(itemsplit.simulate, waves=WAVES[name], n_dependent=2, mu=0.2, seed=77)
    sound = simulate(persons=200)
    steps = sound.with_answers(sound.theta[:, :, None] > np.linspace(-2, 2, len(sound.items)))
    row = {}
    for call in itemsplit.fit, itemsplit.analyze:
        usual, *others = (seconds(partial(call, data)) for data in (sound, simulate(persons=5), steps))
        row[f"`{call.__name__}`, sound data"] = usual
        for case, own in zip(("5 persons", "steps"), others, strict=True):
            row[f"`{call.__name__}`, {case}"] = own / usual
    return row


def tree_sizes(name, folder):
    frame, covariates, model = tree_frame(name)
    grow = partial(itemsplit.tree, frame, covariates, model=model)
    tree = grow()
    return {
        "Tree": seconds(lambda: grow().to_dict()),
        "10 refits for stability": seconds(partial(tree.stability, 10)),
        "Report": seconds(partial(itemsplit.write_tree_report, tree, folder)),
        "Peak MB": peak(),
    }


def formats(name, folder):
    import pandas as pd
    import pyreadstat

    frame = study_data(name)[0].to_frame().astype("int8")
    writers = {
        "csv": partial(frame.to_csv, index=False),
        "parquet": frame.to_parquet,
        "xlsx": partial(frame.to_excel, index=False),
        "sav": partial(pyreadstat.write_sav, frame),
    }
    row = {"DataFrame": seconds(partial(itemsplit.read, frame))}
    for suffix, write in writers.items():
        row[f".{suffix}"] = None
        if suffix != "xlsx" or len(frame) <= 10_000:  # to write a larger workbook takes minutes
            write(path := folder / f"answers.{suffix}")
            row[f".{suffix}"] = seconds(partial(itemsplit.read, path))
    return row | {"`pandas.read_csv`": seconds(partial(pd.read_csv, folder / "answers.csv"))}


def commands(name, folder):
    study_data("500 × 24")[0].to_frame().to_csv(folder / "answers.csv", index=False)
    tree_frame("5,000 × 45")[0].to_csv(folder / "quiz.csv", index=False)
    command, environment = (
        [sys.executable, "-m", "itemsplit", *COMMANDS[name].split()],
        {"NUMBA_CACHE_DIR": str(folder / "cache")},
    )
    run = partial(
        subprocess.run, command, cwd=folder, env=os.environ | environment, check=True, capture_output=True
    )
    started = time.perf_counter()
    run()
    return {
        "First run, which compiles": Seconds(time.perf_counter() - started),
        "Later runs": seconds(run, time.perf_counter),
    }


TABLES = {
    sizes: ("Two waves of the paper's design, with one thing changed", INPUTS),
    growth: ("A fit with SEs, as the persons grow", ENGINES),
    degenerate: ("Degenerate data, as multiples of the time for sound data", WAVES),
    tree_sizes: ("Rasch trees", TREES),
    formats: ("Reading and checking the answers", ["500 × 24", "10,000 × 30", "100,000 × 30"]),
    commands: ("Commands with their start-up and report, in wall time", COMMANDS),
}


def measured(table, name):
    with ProcessPoolExecutor(1, get_context("spawn")) as process, tempfile.TemporaryDirectory() as folder:
        return {"Input": name} | process.submit(table, name, Path(folder)).result()


if __name__ == "__main__":
    for table, (caption, names) in TABLES.items():
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            publish(table.__name__, caption, (measured(table, name) for name in names))
