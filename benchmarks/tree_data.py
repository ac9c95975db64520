"""What the benchmarks of Rasch trees share: simulated data with known groups, and the call to R."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

RSCRIPT = os.environ.get("RSCRIPT_PSYCHOTREE", "Rscript")


def answers(difficulty, ability, rng, missing=0.0):
    """Rasch answers, from a difficulty for each person and item."""
    return framed(rng.logistic(size=difficulty.shape) < ability[:, None] - difficulty, rng, missing)


def four_leaves(n, distinct, m=45, missing=0.0, seed=1):
    """Men divide at 40% of the range of x, and women by region."""
    rng = np.random.default_rng(seed)
    x, region = rng.integers(1, distinct + 1, n), rng.choice(list("abcdef"), n)
    man = rng.random(n) < 0.5
    difficulty = np.tile(np.linspace(-2, 2, m), (n, 1))
    for first, who in (4, man), (9, man & (x > 0.4 * distinct)), (7, ~man & np.isin(region, ["b", "e"])):
        difficulty[who, first % m :: 10] += 0.8
    frame = answers(difficulty, rng.standard_normal(n), rng, missing)
    return frame.assign(x=x, region=region, sex=np.where(man, "m", "f"))


def partial_credit(n, m=8, categories=4, missing=0.0, dif=0.7, seed=1):
    """Items 2 and 5 differ by sex, and among men item 7 differs at age 40."""
    rng = np.random.default_rng(seed)
    age, man, school = rng.integers(20, 60, n), rng.random(n) < 0.5, rng.choice(list("abcd"), n)
    location = np.tile(np.linspace(-0.8, 0.8, m), (n, 1))
    location[man, 1:5:3] += dif
    location[man & (age > 40), 6 % m] += 1.5 * dif
    logits = (rng.standard_normal(n)[:, None] - location)[:, :, None] - np.linspace(-1, 1, categories - 1)
    log_weights = np.pad(logits.cumsum(axis=2), [(0, 0), (0, 0), (1, 0)])
    scores = (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=2)
    return framed(scores, rng, missing).assign(age=age, sex=np.where(man, "m", "f"), school=school)


def framed(scores, rng, missing):
    frame = pd.DataFrame(scores.astype(np.int8), columns=[f"i{j + 1:02}" for j in range(scores.shape[1])])
    return frame.mask(rng.random(scores.shape) < missing) if missing else frame


def covariates_of(frame):
    return [name for name in frame.columns if not re.fullmatch(r"i\d+", name)]


def psychotree(task, frame, model="rasch"):
    """What `peers/tree.R` prints for a frame, whose ordered covariates are ordered categoricals."""
    ordered = [name for name in frame.select_dtypes("category") if frame[name].cat.ordered]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        frame.assign(**{name: frame[name].cat.codes for name in ordered}).to_csv(path, index=False)
        command = [RSCRIPT, Path(__file__).parent / "peers" / "tree.R", task, path, model, ",".join(ordered)]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, env=one_thread, check=True).stdout)
