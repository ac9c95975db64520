"""Time the workflow. Run it on a quiet machine.

python benchmarks/study.py          a small study here, and in SimDesign with R mirt ($RSCRIPT_MIRT)
python benchmarks/study.py large    300,000 fits: the plan, the summary's memory and the share of time in fits
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import yaml
from peer_programs import PEERS, RSCRIPT
from timing import Seconds, beside, publish

DOZEN = {"replications": 3, "setups": {"persons": 500, "items": 24, "mu": 0.5, "n_dependent": [2, 6]}}
LARGE = {
    "replications": 5000,
    "model": "rasch",  # cheap fits make all else weigh the most
    "setups": {
        "persons": 200,
        "mu": [0, 0.5],
        "n_dependent": [2, 4, 6, 8, 10],
        "location": ["middle", "easy", "hard"],
    },
}


class Run(NamedTuple):
    wall: Seconds
    jobs: pd.DataFrame  # their receipts
    megabytes: int  # on disk


def wall_time(command, **options):
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(done.stderr)
    return Seconds(time.perf_counter() - started)


def whole_study(config, cores, environment=os.environ, compiled=True):
    """From nothing to the report."""
    with tempfile.TemporaryDirectory() as name:
        folder, run = Path(name), [sys.executable, "-m", "itemsplit", "run", "--cores", cores]
        (folder / "study.yaml").write_text(yaml.safe_dump({"name": "timed"} | config))
        if compiled:
            wall_time([*run, "smoke", "--", "results/smoke/summary.csv"], cwd=folder, env=environment)
        else:
            environment = environment | {"NUMBA_CACHE_DIR": str(folder / "cache")}
        wall = wall_time([*run, "study.yaml"], cwd=folder, env=environment)
        receipts = [path for path in folder.glob("results/timed/jobs/run-*/*.json") if path.stem != "plan"]
        jobs = pd.DataFrame(
            json.loads(path.read_text()) | {"rule": path.stem.split("-")[0]} for path in receipts
        )
        return Run(
            wall,
            jobs,
            sum(path.stat().st_size for path in folder.glob("results/timed/**/*.parquet")) // 10**6,
        )


def simdesign():
    """Each program draws its own data sets, and fits the split and the unsplit 2PL with SEs."""
    setups = DOZEN["setups"]
    design = (
        DOZEN["replications"],
        setups["persons"],
        setups["items"],
        ",".join(map(str, setups["n_dependent"])),
    )
    ours, theirs = whole_study(DOZEN, 1).wall, wall_time([RSCRIPT, PEERS / "simdesign.R", *design])
    yield beside("A study of 12 fits", "SimDesign with R mirt", ours, theirs)


def large():
    wall, jobs, megabytes = whole_study(LARGE, 2)
    yield {
        "Wall time": wall,
        "Jobs' CPU time in fits": f"{jobs['seconds_in_fits'].sum() / jobs['cpu_seconds'].sum():.0%}",
        "After the fits": Seconds(jobs.query("rule != 'fit'")["cpu_seconds"].sum()),
        "Peak MB": int(jobs["peak_mb"].max()),
        "MB on disk": megabytes,
    }


if __name__ == "__main__":
    if sys.argv[1:] == ["large"]:
        publish("large", "300,000 Rasch fits of 200 persons, on 2 cores", large())
    else:
        publish("studies", "A whole study with its start-up, in wall time", simdesign())
