"""Every feature on small and large inputs, one extreme at a time.

    python benchmarks/features.py TABLE [INPUT ...]

The tables are fits, peers, analyses, joint, covariates, formats, trees, cores and commands.

Times are CPU seconds on one thread with the kernels compiled, except under `cores` and `commands`, which give
wall time. Each row has a process of its own, whose peak memory includes the interpreter and the data.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from peer_programs import call, columns, mirt_scores
from tabulate import tabulate

import itemsplit

PAPER = {"persons": 500, "items": 24, "n_dependent": 6, "mu": 0.4, "seed": 77}
INPUTS = {
    "50 persons": {"persons": 50},
    "500 x 24": {},
    "10,000 x 30": {"persons": 10_000, "items": 30},
    "100,000 x 30": {"persons": 100_000, "items": 30},
    "1,000,000 x 30": {"persons": 1_000_000, "items": 30},
    "4 items": {"items": 4, "n_dependent": 1},
    "200 items": {"items": 200},
    "50% missing": {"missing": 0.5},
    "rho 0.99": {"rho": 0.99},
    "7 categories": {"categories": 7, "shift": 0.3},
    "4 waves": {"waves": 4, "mu": 0.2},
    "12 waves": {"waves": 12, "mu": 0.1},
}
TREES = {
    "50 x 20": {"n": 50, "m": 20},
    "5,000 x 45": {},
    "25,000 x 45": {"n": 25_000},
    "100,000 x 45": {"n": 100_000},
    "1,000,000 x 45": {"n": 1_000_000},
    "4 items": {"m": 4},
    "200 items": {"m": 200},
    "50% missing": {"missing": 0.5},
    "7 categories": {"categories": 7},
}


def seconds(function, clock=time.process_time):
    """The median time of as many calls as fill half a second."""
    times = []
    while sum(times) < 0.5:
        started = clock()
        function()
        times.append(clock() - started)
    return statistics.median(times)


def study_data(name):
    """The data, their model and their dependent items."""
    setup = PAPER | INPUTS[name]
    data = itemsplit.simulate(**setup)
    first = (setup["items"] - setup["n_dependent"]) // 2
    return data, "gpcm" if "categories" in setup else "2pl", data.items[first : first + setup["n_dependent"]]


def tree_frame(name):
    from tree_data import covariates_of, four_leaves, partial_credit

    options = {"n": 5000} | TREES[name]
    frame = partial_credit(**options) if "categories" in options else four_leaves(distinct=60, **options)
    return frame, covariates_of(frame), "pcm" if "categories" in options else "rasch"


def warm_up(folder):
    """Import everything and load the kernels, which the tables leave out."""
    small = itemsplit.simulate(persons=200, items=6, n_dependent=1)
    itemsplit.write_analysis(itemsplit.analyze(small), folder)


def fits(name, folder):
    warm_up(folder)
    data, model, split = study_data(name)
    trait = "markov" if name == "12 waves" else None
    fit = partial(itemsplit.fit, data, model, split, trait=trait)
    return {
        "Generate": seconds(partial(study_data, name)),
        "Equal slopes": seconds(partial(itemsplit.fit, data, "pcm", split, se=False, trait=trait)),
        "Free slopes": seconds(partial(fit, se=False)),
        "With SEs": seconds(fit),
        "Sandwich": seconds(partial(fit, se="sandwich")),
        "Person scores": seconds(partial(itemsplit.person_scores, fit())),
    }


def peers(name, folder):
    """Beside R mirt at its defaults, which gets 100 s."""
    data, model, split = study_data("500 x 24" if name == "Person scores" else name)
    ours = partial(itemsplit.fit, data, model, split, se=False)
    fit, gain = ours(), None
    if name == "Person scores":
        theirs = mirt_scores(fit, precise=False)["wle"]["cpu_seconds"]
        ours = partial(itemsplit.person_scores, fit)
        ours()
    else:
        request = {"columns": columns(fit), "slopes": True, "se": False, "program": "mirt", "settings": {}}
        try:
            answer = call("longitudinal.R", request, timeout=100)
            theirs, gain = answer["cpu_seconds"], fit.loglik - answer["loglik"]
        except subprocess.TimeoutExpired:
            theirs = None
    own = seconds(ours)
    ratio = f"{theirs / own:,.0f}" if theirs else f"over {90 / own:,.0f}"  # 10 s allow for R's start-up
    return {"itemsplit": own, "R mirt": theirs, "Ratio": ratio, "Our log-likelihood less mirt's": gain}


def analyses(name, folder):
    warm_up(folder)
    data, model, _ = study_data(name)
    results = []
    return {
        "One pass of item tests": seconds(partial(itemsplit.dependence_tests, data, model)),
        "Whole analysis": seconds(lambda: results.append(itemsplit.analyze(data, model, test="shift"))),
        "Report": seconds(partial(itemsplit.write_analysis, results[0], folder)),
    }


def joint(name, folder):
    """The default analysis, beside the one that splits flagged items."""
    warm_up(folder)
    data, model, _ = study_data(name)
    return {
        "Joint model": seconds(partial(itemsplit.analyze, data, model)),
        "Splitting": seconds(partial(itemsplit.analyze, data, model, test="shift")),
    }


def covariates(name, folder):
    """Five covariates, beside the fit of the same answers without them."""
    setup = PAPER | INPUTS[name] | {"n_covariates": 5, "covariate_level": 0.2, "covariate_change": 0.1}
    data, (_, model, split) = itemsplit.simulate(**setup), study_data(name)
    fits = [partial(itemsplit.fit, each, model, split) for each in (data, replace(data, covariates={}))]
    for fit in fits:
        fit()
    with_them, without = map(seconds, fits)
    return {"With covariates": with_them, "Without": without, "Ratio": with_them / without}


def formats(name, folder):
    import pandas as pd
    import pyreadstat

    frame = study_data(name)[0].to_frame().astype("int8")
    writers = {
        "csv": partial(frame.to_csv, index=False),
        "parquet": frame.to_parquet,
        "xlsx": partial(frame.to_excel, index=False),
        "sav": partial(pyreadstat.write_sav, frame),
        "dta": partial(pyreadstat.write_dta, frame),
        "xpt": partial(pyreadstat.write_xport, frame),
    }
    row = {"DataFrame": seconds(partial(itemsplit.read, frame))}
    for suffix, write in writers.items():
        if suffix != "xlsx" or len(frame) <= 10_000:  # writing a larger workbook takes minutes
            write(path := folder / f"answers.{suffix}")
            row[suffix] = seconds(partial(itemsplit.read, path))
    return row | {"pandas.read_csv": seconds(partial(pd.read_csv, folder / "answers.csv"))}


def trees(name, folder):
    def grow(frame, covariates, model):
        return itemsplit.tree(frame, covariates, model=model)

    itemsplit.write_tree_report(grow(*tree_frame("4 items")), folder)
    given = tree_frame(name)
    tree = grow(*given)
    return {
        "Tree": seconds(lambda: grow(*given).to_dict()),
        "10 refits for stability": seconds(partial(tree.stability, 10)),
        "Report": seconds(partial(itemsplit.write_tree_report, tree, folder)),
    }


def cores(name, folder):
    if name.startswith("Stability"):
        frame, covariates, _ = tree_frame(name.partition(": ")[2])
        task = partial(itemsplit.tree(frame, covariates).stability, 40)
    else:
        data, model, split = study_data(name.partition(": ")[2])
        task = partial(
            itemsplit.fit if name.startswith("Fit") else itemsplit.dependence_tests, data, model, split
        )
    task()
    times = {"1": [], "2": []}
    for threads in "121212":
        os.environ["OMP_NUM_THREADS"] = threads
        times[threads].append(seconds(task, time.perf_counter))
    one, two = map(statistics.median, times.values())
    return {"One thread": one, "Two threads": two, "Gain": one / two}


def commands(name, folder):
    command, _, size = name.partition(": ")
    arguments = [command]
    if command == "tree":
        frame, covariates, _ = tree_frame(size)
        frame.to_csv(folder / "answers.csv", index=False)
        arguments += ["answers.csv", "--covariates", ",".join(covariates), "--out", "out"]
    elif size:
        data, _, split = study_data(size)
        data.to_frame().to_csv(folder / "answers.csv", index=False)
        arguments += [
            "answers.csv",
            *(["--split", ",".join(split)] if command == "fit" else ["--out", "out"]),
        ]
    del os.environ["OMP_NUM_THREADS"]
    run = partial(subprocess.run, [sys.executable, "-m", "itemsplit", *arguments], cwd=folder, check=True)
    times = [seconds(partial(run, stdout=subprocess.DEVNULL), time.perf_counter) for _ in range(3)]
    return {"Wall time": statistics.median(times), "Peak MB": peak(resource.RUSAGE_CHILDREN)}


TABLES = {
    "fits": (fits, list(INPUTS)),
    "peers": (
        peers,
        [*(name for name in INPUTS if "00,000" not in name and name != "12 waves"), "Person scores"],
    ),
    "analyses": (analyses, [name for name in INPUTS if name != "1,000,000 x 30"]),
    "joint": (joint, ["50 persons", "500 x 24", "10,000 x 30", "4 waves"]),
    "covariates": (covariates, ["500 x 24", "10,000 x 30", "7 categories", "50% missing", "rho 0.99"]),
    "formats": (formats, ["500 x 24", "10,000 x 30", "100,000 x 30"]),
    "trees": (trees, list(TREES)),
    "cores": (
        cores,
        [
            "Fit: 1,000,000 x 30",
            "Item scan: 500 x 24",
            "Item scan: 10,000 x 30",
            "Stability: 5,000 x 45",
            "Stability: 25,000 x 45",
        ],
    ),
    "commands": (
        commands,
        ["--help", "fit: 500 x 24", "fit: 1,000,000 x 30", "analyze: 500 x 24", "tree: 5,000 x 45"],
    ),
}


def peak(who):
    return resource.getrusage(who).ru_maxrss // 1024


def measure(table, name):
    with tempfile.TemporaryDirectory() as folder:
        row = {"Input": name} | TABLES[table][0](name, Path(folder))
    return (
        row
        if table in ("peers", "formats", "cores", "commands")
        else row | {"Peak MB": peak(resource.RUSAGE_SELF)}
    )


def main(table, *names):
    os.environ["OMP_NUM_THREADS"] = "1"
    rows = []
    for name in names or TABLES[table][1]:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows.append(process.submit(measure, table, name).result())
        print(
            *(f"{value:.3g}" if isinstance(value, float) else value for value in rows[-1].values()),
            file=sys.stderr,
        )
    print(tabulate(rows, "keys", "github", floatfmt=".3g"))


if __name__ == "__main__":
    main(*sys.argv[1:])
