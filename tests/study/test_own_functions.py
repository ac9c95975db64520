"""A user's generator and methods, failed fits, and replay."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from study.runs import SUMMARY, Project

import itemsplit
from itemsplit.cli import main
from itemsplit.study.design import sources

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
        ("import itemsplit\ndef f(data): return getattr(itemsplit, 'fit')(data)", True),
        ("import itemsplit\ndef f(model): return itemsplit.DataSet(model.fit())", False),
    ],
)
def test_a_function_that_calls_our_estimator_depends_on_its_source(tmp_path, text, depends):
    (tmp_path / "own.py").write_text(text)
    assert any(file.parent.name == "kernels" for file in sources.closure(tmp_path / "own.py")) == depends


def test_a_generator_that_returns_nonsense_is_bad_input(tmp_path):
    project = Project(tmp_path, generator="own.py:scores_too_high", setups={})
    (tmp_path / "own.py").write_text(OWN, encoding="utf-8")
    assert "must give scores from 0 to 19" in project.run(status=2).splitlines()[-1]


def test_two_folders_each_keep_their_own_helper(tmp_path):
    project = Project(tmp_path, methods=["a/one.py:first", "b/two.py:second", "b/two.py:by_name"])
    project.write("a/one.py", "lazy import helper\ndef first(): return {'value': helper.VALUE}")
    project.write(
        "b/two.py",
        "import importlib\ndef second():\n    import helper\n    return {'value': helper.VALUE}\n"
        "def by_name(): return {'value': importlib.import_module('sp' + 'are').VALUE}",
    )
    for name, value in ("a/helper.py", 2), ("b/helper.py", 3), ("b/spare.py", 4):
        project.write(name, f"VALUE = {value}")

    def means():
        project.summarise()
        return project.frame().query("estimand == 'value'").groupby("method")["mean"].mean().to_dict()

    assert means() == {"first": 2, "second": 3, "by_name": 4}
    project.write("b/spare.py", "VALUE = 5")
    assert means()["by_name"] == 5


def test_code_from_elsewhere_must_be_listed(tmp_path):
    project = Project(tmp_path / "study", methods=["far.py:far"])
    project.write(
        "far.py",
        "import sys\nsys.path.append('../lib')\ntry: from tool import V\nexcept ImportError: V = 0\n"
        "def far(): return {'v': V}",
    )
    project.write("../lib/tool.py", "V = 3")
    assert "List it under `inputs`" in project.run(SUMMARY, status=1).splitlines()[-1]
    project.change(inputs=["../lib/tool.py"])
    project.summarise()
    assert set(project.frame()["mean"].dropna()) == {3}


def test_an_edit_during_a_run_never_reaches_the_store(tmp_path):
    """One job waits while the files change, and the later ones start after that."""
    methods = ["mine.py:waiting", "edited.py:constant"]
    project = Project(tmp_path, methods=methods, block_size=10, job_seconds=0.1)
    source = "import helper\ndef constant(): return {'a': 0.1, 'b': helper.B}"
    project.write("edited.py", source)
    project.write("helper.py", "B = 0.1")
    with project.waiting(SUMMARY) as process:
        project.write("edited.py", source.replace("0.1", "0.9"))
        project.write("helper.py", "B = 0.9")
        project.write("study.yaml", "not a config")
    assert process.returncode == 0, process.output
    assert len(list(project.results.glob("jobs/*/fit-*.json"))) > 1
    assert set(project.frame().query("estimand in ['a', 'b']")["mean"]) == {0.1}


def test_an_input_that_changes_during_a_job_stops_it_even_if_the_edit_is_undone(tmp_path):
    project = Project(tmp_path, methods=["reads.py:reads"], inputs=["value.txt"], block_size=5)
    project.write(
        "reads.py",
        "import mine, pathlib\ndef reads(data):\n    mine.waiting(data)\n"
        "    value = float(pathlib.Path('value.txt').read_text())\n"
        "    if value != 0.1: pathlib.Path('value.txt').write_text('0.1')\n    return {'value': value}",
    )
    project.write("value.txt", "0.1")
    with project.waiting(SUMMARY) as process:
        project.write("value.txt", "0.9")
    assert process.returncode == 1
    assert "value.txt changed while the study ran" in process.output.splitlines()[-1]
    project.summarise()
    assert set(project.frame()["mean"].dropna()) == {0.1}


def test_a_generator_that_calls_simulate_brings_its_truth_and_dependent_items(tmp_path):
    design = {"setups": {"persons": 1000}, "methods": ["unsplit", "split"], "model": ["2pl", "rasch"]}
    project = Project(tmp_path, generator="own.py:drawn", item_parameters=True, **design)
    call = "itemsplit.simulate(rng=rng, persons=persons, items=8, n_dependent=4, mu=0.5, slopes=2)"
    project.write("own.py", f"import itemsplit\ndef drawn(rng, persons): return {call}")
    project.summarise()
    rows = project.frame().set_index(["model", "method", "estimand"])
    assert rows.loc[("2pl", "split", "mu2"), "truth"] == 0.5
    assert rows.loc[("rasch", "split", "mu2"), "truth"] == 1  # in logits
    assert rows.loc[("2pl", "split", "item01_slope"), "truth"] == 2
    assert rows.loc[("2pl", "unsplit", "rho12"), "bias"] > 0.15
    split = rows.loc[("2pl", "split", "rho12")]
    assert abs(split["bias"]) < 3 * split["bias_mcse"] < 0.05

    project.write(
        "own.py", f"import itemsplit\ndef drawn(rng, persons): return {call.replace('rng=rng, ', '')}"
    )
    project.change(block_size=1)
    assert "gives identical data sets" in project.run(SUMMARY, status=2).splitlines()[-1]


UNRULY = """
import os, sys, warnings
def negative(): return {"mu2": (0.1, -0.2)}
def swapped(): return {"mu2": (0.1, 0.2, 0.5, -0.3)}
def exits(): sys.exit(0)
def warns(rng):
    warnings.warn(f"the <Hessian> in {__file__} is singular at {rng.random()}")
    return {"mu2": 0.1}
def crashes(): os.abort()
def vanishes(): os._exit(0)
"""


def test_what_a_method_gets_wrong_reaches_the_report(tmp_path):
    names = "negative", "swapped", "exits", "warns"
    project = Project(tmp_path, methods=[f"own.py:{name}" for name in names], setups={"items": 2})
    project.write("own.py", UNRULY)
    project.run("results/s/report.html")
    fits = pd.read_parquet(project.results / "estimates.parquet")
    assert fits.groupby("method", sort=False)["status"].agg(set).tolist() == [{"failed"}] * 3 + [{"ok"}]
    page = (project.results / "report.html").read_text()
    for words in "is negative", "ends swapped", "sys.exit(0)", "10 of the fits</a> gave a warning":
        assert words in page
    assert page.count("the &lt;Hessian&gt; in own.py is singular") == 1

    project.change(methods=["own.py:negative"])
    for _ in range(2):
        assert "all 10 fits failed" in project.run(status=1).splitlines()[-1]
    assert "is negative" in (project.results / "report.html").read_text()


@pytest.mark.parametrize(
    ("name", "how"), [("crashes", "crashed (Aborted)"), ("vanishes", "ended its process")]
)
def test_a_crash_is_blamed_on_the_method(tmp_path, name, how):
    project = Project(tmp_path, methods=[f"own.py:{name}"], setups={"items": 2})
    project.write("own.py", UNRULY)
    message = project.run(status=1).splitlines()[-1]
    assert f"methods: {name}, in replication 1 of" in message
    assert how in message
    assert not project.blocks()


def test_a_setup_in_which_every_fit_failed_keeps_its_line_and_shifts_no_other(tmp_path):
    project = Project(tmp_path, methods=["own.py:unsplit"], setups={"persons": 5, "n_dependent": [1, 2, 8]})
    project.write(
        "own.py",
        "def unsplit(setup, rng):\n    assert setup['n_dependent'] > 1\n"
        "    return {'rho12': 0.5 + 0.01 * setup['n_dependent'] + rng.normal(0, 1e-6)}",
    )
    project.run("results/s/table2.csv", "results/s/conclusions.csv")
    conclusions = pd.read_csv(project.results / "conclusions.csv").set_index("Contrast")
    assert conclusions.loc["bias per item", "Value"] == pytest.approx(0.01, abs=1e-5)
    assert pd.read_csv(project.results / "table2.csv")["n_dependent"].tolist() == [1, 2, 8]
    assert "at worst 10 of 10" in (project.results / "table2.md").read_text()


def test_a_neighbour_that_is_run_from_its_file_is_checked_too(tmp_path):
    project = Project(tmp_path, methods=["runs.py:runs"])
    project.write(
        "runs.py",
        "import mine, runpy\ndef runs(data):\n    mine.waiting(data)\n"
        "    return runpy.run_path('par.py')['K']",
    )
    project.write("par.py", "K = {'value': 0.1}")
    with project.waiting(SUMMARY) as process:
        project.write("par.py", "K = {'value': 0.9}")
    assert "par.py changed while the study ran" in process.output.splitlines()[-1]
    assert not project.blocks()


def test_simulated_answers_that_were_cut_keep_their_dependent_items_but_no_truth():
    data = itemsplit.simulate(persons=5, items=4, waves=3, dependent=[1, 4])
    assert itemsplit.DataSet(data).setup
    cut = itemsplit.DataSet(replace(data, answers=data.answers[:, ::2], waves=data.waves[:2]))
    assert (cut.setup, cut.dependent) == (None, ["item01", "item04"])
