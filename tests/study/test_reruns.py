"""Never recompute, never go stale."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from study.runs import FUNCTIONS, Project, fits_made

import itemsplit
from itemsplit.study.running.replay import as_frame

DRAWING = {"tables": 2, "figures": 3, "report": 1}

LIST_IMPORTS = """
import atexit, json, os, pathlib, sys

@atexit.register
def note():
    if "itemsplit.job" in sys.orig_argv:
        files = [str(getattr(module, "__file__", "")) for module in list(sys.modules.values())]
        pathlib.Path(f"imports-{os.getpid()}.json").write_text(json.dumps([sys.argv[2], files]))
"""


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my study")


def test_a_finished_study_needs_nothing_whatever_the_file_times(project):
    assert project.work() == fits_made(20, 20) | DRAWING
    assert list(project.results.glob("jobs/*/fit-1.benchmark.tsv"))
    assert "fitted sums" in next(project.results.glob("jobs/*/fit-1.log")).read_text()
    assert "Nothing to be done" in project.run("--dry-run", options=("--cores", "7"))

    for path in sorted(project.folder.rglob("*"), reverse=True):
        os.utime(path)
    assert "Nothing to be done" in project.run()
    shutil.rmtree(project.folder / ".snakemake")
    assert "Nothing to be done" in project.run()

    project.change(title="Another <title>")
    assert project.work() == {"summarise": 1} | DRAWING
    assert "Another &lt;title&gt;" in (project.results / "report.html").read_text()
    shutil.rmtree(project.folder / ".snakemake")
    project.edit_itemsplit("report/study/tables.py")
    assert project.work() == {"tables": 2, "report": 1}


def test_a_growing_study_computes_only_what_is_new(project, tmp_path):
    assert project.summarise() == fits_made(20, 20)
    first = project.summary
    project.change(replications=13)
    assert project.summarise() == fits_made(6, 6)
    project.change(setups={"persons": 60, "items": 6, "n_dependent": [3, 1, 2]})
    assert project.summarise() == fits_made(13, 13)
    project.change(methods=["mine.py:noisy", "mine.py:sums"])
    assert project.summarise() == fits_made(0, 39)

    at_once = Project(tmp_path / "at once", **project.config, block_size=4, job_seconds=0.2)
    assert at_once.summarise(options=("--cores", "2"))["fit"] > 1
    assert at_once.summary == project.summary

    project.change(**Project(tmp_path / "as it began").config)
    assert project.summarise() == {"summarise": 1}
    assert project.summary == first


def test_a_changed_seed_setup_or_function_is_noticed_without_snakemakes_records(project):
    def summarise():
        shutil.rmtree(project.folder / ".snakemake")
        return project.summarise()

    (project.folder / "helper.py").write_text("VALUE = 1\n")
    (project.folder / "other.py").write_text(
        "def fixed():\n    import helper\n    return {'mu2': helper.VALUE}\n"
    )
    project.change(methods=["mine.py:sums", "other.py:fixed"])
    project.summarise()
    first, blocks = project.summary, project.blocks()

    project.change(seed=1)
    assert summarise() == fits_made(20, 40)
    assert project.summary != first
    project.change(setups={"persons": 60, "items": 6, "n_dependent": [1, 4]})
    assert summarise() == fits_made(10, 20)
    (project.folder / "helper.py").write_text("VALUE = 2\n")
    assert summarise() == fits_made(0, 20)
    assert set(project.frame().query("method == 'fixed' and estimand == 'mu2'")["mean"]) == {2}
    project.change(inputs=["bank.csv"])
    for text in "1", "2":
        (project.folder / "bank.csv").write_text(text)
        assert summarise() == fits_made(0, 40)
    assert set(blocks) < set(project.blocks())


def test_an_edit_to_our_source_reruns_what_depends_on_it(tmp_path):
    project = Project(tmp_path / "study", methods=["split", "mine.py:sums"], replications=3)
    project.work()
    shutil.rmtree(project.folder / ".snakemake")
    # What is drawn is known only once the summary is there, so a dry run lists the page alone.
    summary = {"summarise": 1, "report": 1}
    everything = {"fit": 1} | summary
    for file, jobs in {
        "marginal/kernels/__init__.py": everything,
        "study/generators/longitudinal.py": everything,
        "study/running/calls.py": everything,
        "study/running/work.py": everything,
        "study/summary/measures.py": summary,
        "report/study/summary.py": summary,
        "report/figure.py": {"figures": 3, "report": 1},
        "conditional/andersen.py": {},
    }.items():
        project.edit_itemsplit(file)
        assert project.planned() == jobs, file

    project.edit_itemsplit(
        "marginal/fitting.py", lambda text: text.replace('"""', '"""Reworded. ', 1) + "# More"
    )
    project.write("mine.py", '"""My methods."""\n# A remark\n' + FUNCTIONS.replace("axis=2", "axis = 2"))
    assert project.planned() == summary  # the folder's copy of the file is renewed
    project.edit_itemsplit("marginal/fitting.py")
    assert "the code or inputs of method split have changed" in project.run("--dry-run")
    project.change(methods=["mine.py:sums"])
    assert project.summarise() == {"summarise": 1}


def test_every_module_that_a_job_imports_is_in_its_key_or_declared_inert(tmp_path, monkeypatch):
    from itemsplit.planning.keys import MODULES, Keys
    from itemsplit.study.design import config, sources

    designs = [
        {
            "methods": ["split", "selected", "mine.py:sums"],
            "target_mcse": 5,
            "analyses": {"a": {"simulate": {"items": 5}}},
        },
        {
            "generator": "trees",
            "setups": {"persons": 100, "items": 6},
            "methods": ["tree", "andersen_median"],
        },
    ]
    for number, design in enumerate(designs):
        project = Project(tmp_path / str(number), **design)
        project.write("hook/sitecustomize.py", LIST_IMPORTS)
        project.environment["PYTHONPATH"] = f"{project.folder / 'hook'}{os.pathsep}{sources.PACKAGE.parent}"
        project.run(options=("--cores", "2"))
        monkeypatch.chdir(project.folder)
        # These share Snakemake's process. Only in one of their own does it show what they import.
        (orders,) = Path(".snakemake").rglob("orders.json")
        figure = min(project.results.glob("figures/*.png")).stem
        for job in ["summarise"], ["tables", "table2"], ["figures", figure], ["report"]:
            subprocess.run(
                [sys.executable, "-m", "itemsplit.job", orders, *job], env=project.environment, check=True
            )
        study = config.load(project.folder / "study.yaml")
        keys = Keys(study)
        stored = set().union(*(keys.of_function(each).files for each in (study.generator, *study.methods)))
        keyed = {name.partition("-")[0]: causes.files for name, causes in keys.steps.items() if name != "fit"}
        # The rule of `target_mcse` only chooses how many fits the summary uses.
        keyed["fit"] = stored | sources.BY_VALUE | (sources.closure(MODULES["refine"]) & keyed["summarise"])
        lists = [json.loads(path.read_text()) for path in project.folder.glob("imports-*.json")]
        assert {rule for rule, _ in lists} >= {"fit", "summarise", "tables", "figures", "report"}
        for rule, files in lists:
            imported = set(filter(sources.is_ours, map(Path, files)))
            assert sorted(imported - keyed[rule] - sources.INERT) == [], rule


def test_a_listed_analysis_reruns_when_its_file_or_its_code_changes(tmp_path):
    def write_answers(seed):
        frame = as_frame(itemsplit.simulate(persons=200, items=6, n_dependent=1, shift=2, seed=seed), {})
        frame.loc[:5, "item01_t1"] = -9
        frame.rename(columns={"id": "who"}).to_csv(tmp_path / "my answers.csv", index=False)

    def analysis(label):
        return json.loads((project.results / "analyses" / label / "analysis.json").read_text())

    project = Project(tmp_path)
    mine = {
        "file": "my answers.csv",
        "model": "rasch",
        "options": {"id": "who", "missing": [-9], "one_pass": True},
    }
    project.config = {"name": "s"}
    project.change(analyses={"my data": mine, "practice": {"simulate": {"persons": 113, "items": 6}}})
    write_answers(1)
    assert project.work(options=("--cores", "2")) == {"analyse": 2}
    assert "item03" in analysis("my data")["split"]
    assert "practice (simulated data)" in (project.results / "analyses/practice/report.html").read_text()
    assert not (project.results / "summary.csv").exists()

    first = analysis("my data")
    write_answers(1)
    assert project.planned() == {}
    write_answers(2)
    assert project.work() == {"analyse": 1}
    assert analysis("my data") != first
    project.edit_itemsplit("report/analysis/tables.py")
    assert project.planned() == {"analyse": 2}

    project.change(analyses={"my data": mine | {"options": {"mising": 9}}})
    assert "analyses: my data: options:" in project.run(status=2)


def test_each_setup_gets_replications_until_it_is_precise(tmp_path):
    # The estimates have SD 10 / persons, so the setups need about 1, 100 and 2,500 replications.
    design = {
        "setups": {"persons": [1000, 100, 20], "items": 2},
        "methods": ["mine.py:noisy"],
        "replications": 20,
    }
    project = Project(tmp_path / "study", **design, target_mcse=0.01, max_replications=300)
    done = project.work()
    rows = project.frame().query("estimand == 'mu2'")
    easy, middling, hopeless = rows["replications"]
    assert (easy, hopeless) == (20, 300)
    assert 60 <= middling <= 160
    assert list(rows["bias_mcse"] <= 0.01) == [True, True, False]
    assert (
        done["fits"]
        == easy + middling + hopeless
        == len(pd.read_parquet(project.results / "estimates.parquet"))
    )
    assert "1 of the setups reached" in (project.results / "report.html").read_text()
    assert "Nothing to be done" in project.run()

    ample = Project(tmp_path / "ample", **design | {"replications": 300})
    ample.summarise()
    ample.change(**project.config)
    assert "fits" not in ample.summarise()
    assert ample.summary == project.summary


def test_a_rate_that_was_never_seen_is_not_taken_for_exact(tmp_path):
    design = {"setups": {"items": 2, "persons": 5}, "replications": 40, "target_mcse": 0.01}
    project = Project(tmp_path, **design, methods=["rare.py:never"])
    project.write("rare.py", "def never(): return {'rejects': 0}")
    project.summarise()
    row = project.frame().query("estimand == 'rejects'").iloc[0]
    # A rate of 3% shows no event in 40 replications a third of the time.
    assert 0.97 ** row["replications"] < 0.02
    assert row["mean"] == 0
    assert 0.001 < row["mean_mcse"] <= 0.01


def test_clean_deletes_only_unused_results_and_only_when_told(project, monkeypatch, capsys):
    from itemsplit.cli import main

    project.summarise()
    project.change(seed=np.iinfo(np.int64).max)
    project.summarise()
    mine = [project.results / name for name in ("store/v1/fits/notes/a.txt", "store/v2/a/b/c.parquet")]
    mine += [path.with_name("remarks.txt") for path in project.blocks()]
    for path in mine:
        project.write(path, "mine")
    monkeypatch.chdir(project.folder)
    assert main(["clean", "study.yaml"]) == 0
    assert "4 folders" in capsys.readouterr().out
    assert len(project.blocks()) == 4
    assert main(["clean", "study.yaml", "--delete"]) == 0
    assert len(project.blocks()) == 2
    assert project.summarise() == {}
    assert all(path.exists() for path in mine)

    project.write("other.yaml", "name: s")
    assert main(["clean", "other.yaml", "--delete"]) == 0
    assert "those of another config" in capsys.readouterr().out
    assert len(project.blocks()) == 2
    assert main(["clean", "other.yaml", "--delete", "--all"]) == 0
    assert not project.blocks()
