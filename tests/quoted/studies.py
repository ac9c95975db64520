"""A study, run as a user runs it, and its measures worked out by hand from `estimates.parquet`."""

import math
import os
import shutil
import subprocess
import sys
from functools import cache
from itertools import product
from pathlib import Path
from statistics import fmean, median, stdev

import pandas as pd
import yaml
from quoted.pages import Page

HERE = Path(__file__).parent
EXACT = 1e-8  # summary.csv keeps ten digits
NONE = math.nan, math.nan


class Study:
    """`factors` are the keys that vary, from the slowest to the fastest. `truth` gives the true values."""

    def __init__(self, folder, config, factors, truth):
        self.factors, self.truth = factors, truth
        shutil.copy(HERE / "scripted.py", folder)
        (folder / "study.yaml").write_text(yaml.safe_dump({"name": "s", **config}, sort_keys=False))
        paths = [HERE / "startup", HERE.parent, *filter(None, [os.environ.get("PYTHONPATH")])]
        run = subprocess.run(
            [sys.executable, "-m", "itemsplit", "run", "study.yaml", "--cores", "1"],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))},
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stderr
        self.folder = folder / "results" / "s"
        self.page = Page(self.folder / "report.html")
        self.estimates = pd.read_parquet(self.folder / "estimates.parquet")
        self.setups = [
            dict(zip(factors, levels, strict=True))
            for levels in product(*(config["setups"][key] for key in factors))
        ]
        self.arms = list(product(config["model"], [name.rpartition(":")[2] for name in config["methods"]]))
        self.cells = dict(iter(self.estimates.groupby([*factors, "model", "method"])))
        self._measures = cache(self._measures)

    def fits(self, setup, arm):
        return self.cells[*(setup[key] for key in self.factors), *arm]

    def measures(self, setup, arm, estimand):
        return self._measures(tuple(setup.items()), arm, estimand)

    def _measures(self, levels, arm, estimand):
        return by_hand(self.fits(dict(levels), arm), estimand, self.truth(dict(levels), arm[0], estimand))


def by_hand(fits, estimand, truth):
    """The formulas of the manual, one fit at a time. Each measure comes with its Monte Carlo SE."""
    columns = (fits[estimand + end].tolist() for end in ("", "_se", "_lower", "_upper"))
    usable = [fit for fit in zip(*columns, fits.status, strict=True) if math.isfinite(fit[0])]
    n = len(usable)
    found = dict.fromkeys(["mean", "bias", "empirical_se", "model_se", "rmse", "coverage", "rejection"], NONE)
    found |= {"truth": truth, "replications": len(fits), "n_ok": n, "n_failed": len(fits) - n}
    if not n:
        return found
    estimates, errors, lowers, uppers, statuses = zip(*usable, strict=True)
    found |= {"n_flagged": n - statuses.count("ok"), "n_interval": sum(map(math.isfinite, lowers))}

    sd = stdev(estimates)
    rate = (sum(estimates) + 2) / (n + 4)
    is_constant_rate = set(estimates) in ({0}, {1}) and estimand != "leaves"
    found |= {
        "mean": (
            fmean(estimates),
            math.sqrt(rate * (1 - rate) / (n + 4)) if is_constant_rate else sd / math.sqrt(n),
        ),
        "empirical_se": (sd, sd / math.sqrt(2 * (n - 1))),
    }
    if errors := [se for se in errors if math.isfinite(se)]:
        found["model_se"] = _root_mean_square(errors)
    intervals = [ends for ends in zip(lowers, uppers, strict=True) if math.isfinite(ends[0])]
    if errors:  # as in rsimsum
        stated, stated_mcse = found["model_se"]
        mcse = stated / sd * math.sqrt((stated_mcse / stated) ** 2 + 1 / (2 * (n - 1)))
        found["relative_se_error"] = stated / sd - 1, mcse
    if intervals:
        widths = [upper - lower for lower, upper in intervals]
        found["interval_width"] = fmean(widths), stdev(widths) / math.sqrt(len(widths))
        found["rejection"] = _share(sum(not lower <= 0 <= upper for lower, upper in intervals), n)
        centred = sum(lower <= fmean(estimates) <= upper for lower, upper in intervals)
        found["bias_eliminated_coverage"] = _share(centred, n)
    if math.isfinite(truth):
        found["median_bias"] = median(estimates) - truth
        found["relative_bias"] = (
            (fmean(estimates) / truth - 1, sd / abs(truth) / math.sqrt(n)) if truth else NONE
        )
        found["bias"] = fmean(estimates) - truth, sd / math.sqrt(n)
        found["rmse"] = _root_mean_square([estimate - truth for estimate in estimates])
        if found["n_interval"]:
            found["coverage"] = _share(sum(lower <= truth <= upper for lower, upper in intervals), n)
    return found


def _share(count, n):
    events, trials = (count, n) if 0 < count < n else (count + 2, n + 4)
    return count / n, math.sqrt(events * (trials - events) / trials**3)


def _root_mean_square(values):
    squares = [value**2 for value in values]
    root = math.sqrt(fmean(squares))
    return root, stdev(squares) / (2 * root * math.sqrt(len(values)))


def assert_summary(study, estimands):
    """Every cell of `summary.csv`. `estimands` are by method."""
    rows = pd.read_csv(study.folder / "summary.csv").to_dict("records")
    listed = [
        (*(row[key] for key in study.factors), row["model"], row["method"], row["estimand"]) for row in rows
    ]
    wanted = [
        (*s.values(), *arm, name) for s in study.setups for arm in study.arms for name in estimands(s, arm[1])
    ]
    assert sorted(listed) == sorted(wanted)
    for row in rows:
        setup = {key: row[key] for key in study.factors}
        for name, value in study.measures(setup, (row["model"], row["method"]), row["estimand"]).items():
            pairs = (
                zip((name, f"{name}_mcse"), value, strict=True)
                if isinstance(value, tuple)
                else [(name, value)]
            )
            for column, number in pairs:
                both_blank = math.isnan(row[column]) and math.isnan(number)
                assert both_blank or abs(row[column] - number) < EXACT, (
                    f"{column} should be {number} in {row}"
                )
