"""A study in a scratch folder, run as a user runs it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import yaml

CLONE = Path(__file__).parents[2]
RELEASED = CLONE / "tests" / "data" / "released"
SUMMARY = "results/s/summary.csv"
# A shell that runs the tests in the background would hand down an ignored Ctrl-C.
INTERRUPTIBLE = {
    "start_new_session": True,
    "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
}

# Quick methods that need no kernel. `waiting` stops at one data set for as long as a file `wait` exists.
FUNCTIONS = """
import pathlib, time
import numpy as np

def sums(data):
    scores = data.responses.answers.sum(axis=2)
    change = (scores[:, 1] - scores[:, 0]) / scores[:, 0].std()
    return {"rho12": np.corrcoef(scores.T)[0, 1], "mu2": (change.mean(), change.std() / len(change) ** 0.5)}

def noisy(rng, setup):
    return {"mu2": rng.normal(setup["mu"], 10 / setup["persons"])}

calls = 0

def waiting(data):
    global calls
    calls += 1
    while calls == 8 and pathlib.Path("wait").exists():
        pathlib.Path("waiting").touch()
        time.sleep(0.05)
    return sums(data)
"""
SMALL = {
    "name": "s",
    "replications": 10,
    "setups": {"persons": 60, "items": 6, "n_dependent": [1, 2]},
    "methods": ["mine.py:sums"],
}


class Project:
    def __init__(self, folder, **config):
        self.folder, self.results = folder, folder / "results" / "s"
        self.environment = dict(os.environ)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "mine.py").write_text(FUNCTIONS)
        self.config = {}
        self.change(**SMALL | config)

    def change(self, **config):
        self.config |= config
        (self.folder / "study.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))

    def start(self, *snakemake, options=("--cores", "1"), **popen):
        command = [sys.executable, "-m", "itemsplit", "run", "study.yaml", *options, "--", *snakemake]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, **streams, **popen)

    def run(self, *snakemake, status=0, **keywords):
        with self.start(*snakemake, **keywords) as process:
            output = process.communicate()[0]
        assert process.returncode == status, output[-1500:]
        return output

    def work(self, *snakemake, **keywords):
        """Run, and count the jobs by rule, and the data sets and fits that they computed."""
        before = self._receipts()
        self.run(*snakemake, **keywords)
        counts = Counter()
        for path, _ in self._receipts() - before:
            receipt = json.loads(path.read_text())
            counts.update(
                {path.stem.split("-")[0]: 1, **{key: receipt.get(key, 0) for key in ("data_sets", "fits")}}
            )
        return dict(+counts)

    def summarise(self, *snakemake, **keywords):
        """As `work`, without the tables and figures."""
        return self.work(SUMMARY, *snakemake, **keywords)

    def planned(self):
        """The jobs of a dry run, by rule."""
        return Counter(
            re.findall(r"^(?:local)?(?:rule|checkpoint) (?!all)(\w+):", self.run("--dry-run"), re.MULTILINE)
        )

    def _receipts(self):
        paths = (path for path in self.results.glob("jobs/run-*/*.json") if path.name != "plan.json")
        return {(path, path.stat().st_mtime_ns) for path in paths}

    def blocks(self, kind="fits"):
        return sorted(self.results.glob(f"store/v1/{kind}/*/*.parquet"))

    @property
    def summary(self):
        return (self.results / "summary.csv").read_bytes()

    def frame(self):
        return pd.read_csv(self.results / "summary.csv")

    def edit_itemsplit(self, file, edit=lambda text: text + "\nEDITED = True\n"):
        """From now on, run a copy of the package in which this file has changed."""
        copy = self.folder.parent / f"copy of {self.folder.name}"
        shutil.rmtree(copy, ignore_errors=True)
        for name in "src", "workflow":
            shutil.copytree(CLONE / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(CLONE / "Snakefile", copy)
        path = copy / "src" / "itemsplit" / file
        path.write_text(edit(path.read_text()))
        self.environment["PYTHONPATH"] = str(copy / "src")

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    @contextmanager
    def waiting(self, *snakemake, **keywords):
        """A run that has reached `waiting`'s data set, and goes on when the block ends."""
        self.write("wait", "")
        (self.folder / "waiting").unlink(missing_ok=True)
        with self.start(*snakemake, **keywords) as process:
            try:
                self.wait_for("waiting", process)
                yield process
            finally:
                (self.folder / "wait").unlink()
                process.output = process.communicate()[0]

    def wait_for(self, name, process):
        deadline = time.monotonic() + 300
        while not (self.folder / name).exists():
            assert process.poll() is None, process.communicate()[0]
            assert time.monotonic() < deadline
            time.sleep(0.05)


def snapshot(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def fits_made(data_sets, fits):
    """The work of a small study's summary: one job of each kind."""
    counts = {"fit": 1, "summarise": 1, "data_sets": data_sets, "fits": fits}
    return {name: count for name, count in counts.items() if count}
