"""The paper's study, run in full, against a separate implementation's results."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from study.runs import CLONE

import itemsplit


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    run = subprocess.run(
        [sys.executable, "-m", "itemsplit", "run"], cwd=folder, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    return folder / "results" / "paper"


@pytest.fixture(scope="module")
def summary(results):
    return pd.read_csv(results / "summary.csv")


@pytest.mark.parametrize("estimand", ["rho12", "mu2"])
def test_means_agree_within_monte_carlo_error(summary, estimand):
    expected = pd.read_csv(CLONE / "tests" / "data" / "study_expected.csv")
    both = summary[summary["estimand"] == estimand].merge(
        expected, on=["location", "n_dependent", "mu", "method"]
    )
    assert len(both) == 60
    mcse = both[f"{estimand}_sd"] * np.sqrt(1 / 400 + 1 / 100)
    assert (abs(both["mean"] - both[f"{estimand}_mean"]) / mcse).max() < 4


def test_the_split_model_covers_and_hardly_any_fit_fails(summary):
    assert len(summary) == 30 * 2 * 3
    assert summary["n_ok"].min() >= 99
    assert summary.query("method == 'split'").groupby("estimand")["coverage"].mean().between(0.93, 0.97).all()


def test_the_papers_conclusions(results):
    verdicts = pd.read_csv(results / "conclusions.csv")["Verdict"].tolist()
    assert verdicts == ["holds"] * 7 + ["fails", "fails", "holds", "fails"]


def test_a_stored_fit_is_the_fit_of_the_public_generators_data(results):
    fits = pd.read_parquet(results / "estimates.parquet")
    assert len(fits) == 6000
    setup = {"mu": 0.5, "n_dependent": 2, "location": "hard"}
    (_, stored), *_ = fits.merge(pd.DataFrame([setup | {"method": "split", "replication": 37}])).iterrows()
    direct = itemsplit.fit(itemsplit.simulate(replication=37, **setup), split=["item23", "item24"])
    again = itemsplit.replay(CLONE / "config.yaml", replication=37, method="split", **setup).result
    for fit in direct, again:
        assert list(stored[["rho12", "rho12_se", "rho12_lower", "rho12_upper"]]) == list(
            fit.population["rho12"]
        )


def test_verify_accepts_this_run_and_refuses_a_changed_number(results, tmp_path):
    def verify(table):
        return subprocess.run([sys.executable, CLONE / "workflow/scripts/verify.py", table]).returncode

    assert verify(results / "table2.csv") == 0
    changed = pd.read_csv(results / "table2.csv")
    changed.loc[17, "mu2_mean"] += 0.001
    changed.to_csv(tmp_path / "changed.csv", index=False)
    assert verify(tmp_path / "changed.csv") == 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_tables_compile_and_fit_the_page(results):
    preamble = r"\documentclass{article}\usepackage[margin=1.5in]{geometry}\usepackage{booktabs,longtable}"
    (results / "paper.tex").write_text(
        preamble + r"\begin{document}\input{table2}\input{conclusions}\end{document}"
    )
    run = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=results, capture_output=True, input=b"")
    assert run.returncode == 0
    assert b"Overfull" not in run.stdout
