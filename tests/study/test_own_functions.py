"""A user's generator and methods, failed fits, and replay."""

import json

import numpy as np
import pandas as pd
import pytest
from study.runs import Project

import itemsplit
from itemsplit.cli import main
from itemsplit.study import sources

OWN = """
import numpy as np
import itemsplit

def coins(rng, persons, chance=0.5, weights=None):
    answers = (rng.random((persons, 2, 3)) < chance).astype(float)
    answers[0, 1, 2] = np.nan
    covariates = {"site": rng.choice(["north", "søuth"], persons), "age": rng.normal(size=persons)}
    return itemsplit.DataSet(answers, covariates=covariates, truth={"share": chance})

def share(data):
    first = data.responses.answers[:, 0].copy()
    data.responses.answers[:] = 0  # must not reach the next method
    if first[0, 0] == 1:
        raise ValueError("the <first> coin")
    return {"share": (first.mean(), first.std() / first.size ** 0.5)}

def facts(data):
    found = {"sum": data.responses.answers.sum(), "age": data.covariates["age"][3]}
    found["chance"] = 7  # also a key of the setups
    found["legacy"] = np.random.rand()
    found["south"] = (data.covariates["site"] == "søuth").sum()
    return itemsplit.Outcome(found, status="odd", reason="always")

def broken(data):
    return 3

def scores_too_high(rng):
    return np.full((5, 2, 3), 99)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    setups = {"persons": 40, "chance": [0.3, 0.6], "weights": {"=flat": [1, 1]}}
    methods = ["own.py:share", "own.py:facts", "own.py:broken"]
    project = Project(
        tmp_path_factory.mktemp("own"), generator="own.py:coins", setups=setups, methods=methods
    )
    (project.folder / "own.py").write_text(OWN, encoding="utf-8")
    project.run()
    return project


def test_a_failed_fit_is_a_row_with_its_reason(project):
    fits = pd.read_parquet(project.results / "estimates.parquet")
    assert len(fits) == 2 * 10 * 3
    assert set(fits.query("method == 'share' and status == 'failed'")["reason"]) == {
        "ValueError: the <first> coin"
    }
    assert fits.query("method == 'broken'")["reason"].str.contains("not int").all()
    assert "the &lt;first&gt; coin" in (project.results / "report.html").read_text()

    summary = project.frame()
    assert set(summary["weights"]) == {"'=flat"}
    assert set(summary.query("method == 'facts' and n_ok > 0")["n_flagged"]) == {10}
    assert set(summary.query("method == 'broken'")["n_failed"]) == {10}
    for _, row in summary.query("method == 'share' and n_ok > 0").iterrows():
        usable = fits[(fits["method"] == "share") & (fits["share_truth"] == row["truth"])]["share"].dropna()
        assert 0 < row["n_ok"] == len(usable) == 10 - row["n_failed"] < 10
        assert row["bias"] == pytest.approx(usable.mean() - row["chance"])


def test_replay_gives_back_what_the_study_stored(project):
    fits = pd.read_parquet(project.results / "estimates.parquet")
    stored = fits.query("method == 'facts' and chance == 0.6 and replication == 7").iloc[0]
    again = itemsplit.replay(project.folder / "study.yaml", replication=7, method="facts", chance=0.6)
    assert stored["chance_estimate"] == 7
    for name in "sum", "age", "south", "legacy":
        assert again.row[name] == stored[name]
    assert again.data.responses.answers[0, 1, 2] == -1


def test_the_replay_command_shows_a_failure_and_writes_its_data(project, tmp_path, capsys):
    fits = pd.read_parquet(project.results / "estimates.parquet")
    failed = fits.query("method == 'share' and status == 'failed'").iloc[0]
    command = [
        "replay",
        str(project.folder / "study.yaml"),
        f"--replication={failed['replication']}",
        "--method=share",
    ]
    assert main(command) == 2
    assert "Give a level for chance" in capsys.readouterr().err

    command += [f"chance={failed['chance']}", "--data", str(tmp_path / "data.csv")]
    assert main(command) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["row"]["status"] == "failed"
    assert 'own.py", line' in printed.err
    data = pd.read_csv(tmp_path / "data.csv")
    assert data["item01_t1"][0] == 1
    assert np.isnan(data["item03_t2"][0])
    assert main(command) == 2  # the file is not overwritten


@pytest.mark.parametrize(
    ("text", "depends"),
    [
        ("import itemsplit as it\ndef f(data): return it.fit(data)", True),
        ("def f(data):\n    from itemsplit import fit", True),
        ("from itemsplit.marginal.fitting import fit", True),
        ("import itemsplit\ndef f(model): return itemsplit.DataSet(model.fit())", False),
    ],
)
def test_a_function_that_calls_our_estimator_depends_on_its_source(tmp_path, monkeypatch, text, depends):
    (tmp_path / "own.py").write_text(text)
    hashed = []
    monkeypatch.setattr(sources, "content", lambda file: hashed.append(file) or "")
    sources.digest(tmp_path / "own.py")
    assert any(file.parent.name == "kernels" for file in hashed) == depends


def test_a_generator_that_returns_nonsense_is_bad_input(tmp_path):
    project = Project(tmp_path, generator="own.py:scores_too_high", setups={})
    (tmp_path / "own.py").write_text(OWN, encoding="utf-8")
    assert "must give scores from 0 to 19" in project.run(status=2).splitlines()[-1]
