"""This version beside an earlier one, in turn and with the same libraries.

python benchmarks/release.py [COMMIT]
"""

import os
import statistics
import subprocess
import sys
from pathlib import Path

from study import DOZEN, whole_study
from timing import RESULTS, Seconds, publish

ROOT = Path(__file__).resolve().parents[1]
RELEASED = "150b85e"  # version 0.1.0
PROGRAM = """
import timing, inputs, itemsplit
inputs.warm_up()
data, model, split = inputs.study_data({name!r})
print(float(timing.seconds(lambda: itemsplit.{call})))
"""


def in_python(name, call):
    command = [sys.executable, "-c", PROGRAM.format(name=name, call=call)]
    return lambda source: float(
        subprocess.check_output(command, cwd=ROOT / "benchmarks", env=environment(source))
    )


def in_the_workflow(config, cores, **more):
    return lambda source: whole_study(config, cores, environment(source), **more).wall


def environment(source):
    return os.environ | {"PYTHONPATH": str(source / "src")}


# The work, and how often each version does it.
CASES = {
    "Split 2PL, with SEs": (in_python("500 × 24", "fit(data, model, split)"), 3),
    "`analyze`, 500 × 24": (in_python("500 × 24", "analyze(data)"), 1),
    "`analyze`, 200 items": (in_python("200 items", "analyze(data)"), 1),
    "`analyze`, 100,000 × 30": (in_python("100,000 × 30", "analyze(data)"), 1),
    "A study of 12 fits, 1 core": (in_the_workflow(DOZEN, 1), 3),
    "The same, with the first compilation": (in_the_workflow(DOZEN, 1, compiled=False), 1),
    "The paper's 6,000 fits, 2 cores": (in_the_workflow({}, 2), 1),
}


def rows(earlier):
    for work, (timed, repeats) in CASES.items():
        pairs = [(timed(ROOT), timed(earlier)) for _ in range(repeats)]
        now, before = (Seconds(statistics.median(times)) for times in zip(*pairs, strict=True))
        yield {"Work": work, "Now": now, "Before": before, "Times faster": f"{before / now:.2f}"}


if __name__ == "__main__":
    commit = sys.argv[1] if sys.argv[1:] else RELEASED
    earlier = RESULTS / commit  # a fixed place keeps its compiled kernels
    earlier.mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
    publish("release", f"This version, and commit {commit}", rows(earlier))
