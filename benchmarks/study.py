"""Time the workflow. Each command prints a Markdown table. Run it on a quiet machine.

python benchmarks/study.py default      the paper's study: wall time, and each rule's CPU time and memory
python benchmarks/study.py large        300,000 fits: planning, the summary's memory, the share of CPU in fits
python benchmarks/study.py simdesign    a small study here, and in SimDesign with R mirt ($RSCRIPT_MIRT)
"""

import io
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import yaml
from cyclopts import App

from itemsplit.report.table import Block, Column, Table

app = App(help=__doc__, help_format="plaintext")


class Timed(NamedTuple):
    wall: float
    cpu: float  # of all the command's processes
    output: str


def timed(command: Sequence[object], folder: Path) -> Timed:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    wall, used = time.perf_counter(), cpu()
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return Timed(time.perf_counter() - wall, cpu() - used, done.stdout)


def run(folder: Path, config: str, cores: int, *snakemake: str) -> Timed:
    return timed(
        [sys.executable, "-m", "itemsplit", "run", config, "--cores", cores, "--", *snakemake], folder
    )


@contextmanager
def study(**config: object) -> Iterator[Path]:
    """A scratch folder with this config, after a smoke run that compiles the kernels."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "study.yaml").write_text(yaml.safe_dump(config))
        run(folder, "smoke", 1)
        yield folder


def receipts(folder: Path) -> pd.DataFrame:
    """A row per job."""
    paths = [path for path in folder.glob("results/paper/jobs/run-*/*.json") if path.name != "plan.json"]
    paths.sort(key=lambda path: path.stat().st_mtime)
    return pd.DataFrame(json.loads(path.read_text()) | {"rule": path.stem.split("-")[0]} for path in paths)


def show(caption: str, headings: Sequence[str], rows: Sequence[Sequence], *notes: str) -> None:
    print(
        Table(caption, [Column(heading, digits=1) for heading in headings], [Block(rows)], notes).markdown()
    )


@app.command
def default(*, cores: int = 2, replications: int = 100) -> None:
    """The paper's study from nothing to the report, with the kernels compiled."""
    with study(replications=replications) as folder:
        whole = run(folder, "study.yaml", cores)
        jobs = receipts(folder)
    rows = [
        [rule, len(own), own["cpu_seconds"].sum(), own["peak_mb"].max()]
        for rule, own in jobs.groupby("rule", sort=False)
    ]
    rows.append(["Snakemake", None, whole.cpu - jobs["cpu_seconds"].sum(), None])
    caption = f"{jobs['fits'].sum():,.0f} fits and the report on {cores} cores: {whole.wall:.1f} s"
    show(caption, ["Rule", "Jobs", "CPU seconds", "Peak MB of a job"], rows)


@app.command
def large(*, cores: int = 2, replications: int = 5000, persons: int = 500, model: str = "2pl") -> None:
    """The paper's 30 setups with many replications. Cheaper fits make the share of CPU in fits harder."""
    setups = {
        "persons": persons,
        "mu": [0, 0.5],
        "n_dependent": [2, 4, 6, 8, 10],
        "location": ["middle", "easy", "hard"],
    }
    with study(replications=replications, setups=setups, model=model) as folder:
        planned = run(folder, "study.yaml", cores, "--dry-run")
        whole = run(folder, "study.yaml", cores)
        replanned = run(folder, "study.yaml", cores, "--dry-run")
        jobs = receipts(folder)
        start = json.loads(next(folder.glob("results/smoke/jobs/*/fit-1.json")).read_text())
        start = start["cpu_seconds"] - start["seconds_in_fits"]
        megabytes = sum(path.stat().st_size for path in folder.glob("results/paper/**/*.parquet")) / 1e6

    working = jobs[jobs["rule"] == "fit"]
    shared_out = working["cpu_seconds"].sum() - start * len(working)
    serial = planned.wall + jobs[jobs["rule"] != "fit"]["cpu_seconds"].sum()
    rows = [
        ["Plan, nothing done yet (s)", planned.wall],
        ["Plan, everything done (s)", replanned.wall],
        [f"Whole study on {cores} cores (s)", whole.wall],
        ["CPU time in all (s)", whole.cpu],
        ["Share of it inside fits (%)", 100 * jobs["seconds_in_fits"].sum() / whole.cpu],
        ["Peak memory of the summary (MB)", jobs.query("rule == 'summarise'")["peak_mb"].max()],
        ["Peak memory of any job (MB)", jobs["peak_mb"].max()],
        ["On disk (MB)", round(megabytes)],
        ["Projected for 1,000 cores (s)", serial + start + shared_out / 1000],
        ["of which serial: plan, summary, report (s)", serial],
    ]
    note = (
        "The projection adds the serial steps, a process start and a thousandth of the other work. "
        "It is not measured, and leaves out the queue and a shared file system."
    )
    show(f"A study of {jobs['fits'].sum():,.0f} fits", ["Measure", "Value"], rows, note)


@app.command
def simdesign(*, replications: int = 2, persons: int = 500, items: int = 24) -> None:
    """Two setups, split and unsplit 2PL fits with SEs, one core. Each program draws its own data sets."""
    dependent = [items // 12, items // 4]
    setups = {"persons": persons, "items": items, "mu": 0.5, "n_dependent": dependent}
    script = Path(__file__).resolve().parent / "peers" / "simdesign.R"
    with study(replications=replications, setups=setups) as folder:
        here = run(folder, "study.yaml", 1)
        in_fits = receipts(folder)["seconds_in_fits"].sum()
        ours = pd.read_csv(folder / "results/paper/summary.csv").query("estimand == 'rho12'")
        command = [os.environ.get("RSCRIPT_MIRT", "Rscript"), script, replications, persons, items]
        there = timed([*command, ",".join(map(str, dependent))], folder)
    theirs = pd.read_csv(io.StringIO(there.output))

    def means(rho: pd.Series) -> list[str]:
        return [f"{rho[method]:.2f}" for method in ("unsplit", "split")]

    rows = [
        ["SimDesign with mirt", there.wall, there.cpu, *means(theirs.mean())],
        ["itemsplit run", here.wall, here.cpu, *means(ours.groupby("method")["mean"].mean())],
    ]
    note = f"The fits are {in_fits:.2f} s of itemsplit's time. The rest is start-up, figures and the report."
    headings = ["Program", "Seconds", "CPU seconds", "Mean ρ, unsplit", "Mean ρ, split"]
    show(f"{4 * replications} fits of {persons} persons and {items} items", headings, rows, note)


if __name__ == "__main__":
    app()
