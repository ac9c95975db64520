"""Snakemake as its users know it."""

import os
import pty
import re
import subprocess
import sys
import zipfile
from contextlib import suppress

import pytest
from study.runs import CLONE, SUMMARY, Project, fits_made


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my study")


def test_any_table_or_figure_by_its_path_and_all_figures_in_the_report(project):
    project.change(analyses={"my data": {"simulate": {"persons": 100, "items": 4}}})
    assert project.work("results/s/figures/bias.png") == fits_made(20, 20) | {"figures": 1}
    wanted = ["table2.tex", "figures/zip.pdf", "analyses/my data/tables/table5.tex"]
    project.run(*(f"results/s/{name}" for name in wanted))
    assert all((project.results / name).is_file() for name in wanted)
    assert "no 'nested_loop' among its figures" in project.run("results/s/figures/nested_loop.png", status=2)

    project.run()
    project.run("--report", "all.zip")
    names = {name.split("/")[-1] for name in zipfile.ZipFile(project.folder / "all.zip").namelist()}
    assert names >= {"bias.png", "coverage.png", "zip.png", "figure2.png", "table2.csv"}


def test_forcing_computes_again(project):
    """The method breaks the rules, and reads a file that the config does not list."""
    project.write("sly.py", "def sly(): return {'value': float(open('value').read())}")
    project.change(methods=["sly.py:sly"])
    for value, options, data_sets in (2, [], 20), (3, ["-R", "fit"], 0), (4, ["--forceall"], 20):
        project.write("value", str(value))
        project.change(block_size=value)
        assert project.summarise(*options) == fits_made(data_sets, 20)
        assert set(project.frame()["mean"].dropna()) == {value}
    assert project.summarise() == {}
    assert project.summarise("-R", "summarise") == {"summarise": 1}


@pytest.mark.parametrize(
    ("options", "words"), [(["--cores", "1"], ["--no-hooks"]), (["--cores", "8"], ["-j", "8"])]
)
def test_usual_options(project, options, words):
    assert project.summarise(*words, options=options) == fits_made(20, 20)


@pytest.mark.parametrize(("kind", "suffix"), [("tables", "csv"), ("figures", "png")])
def test_a_table_or_figure_that_fails_says_why_without_a_traceback(project, kind, suffix):
    """Only the fits tell which estimands a user's method has."""
    project.change(**{kind: {"mine": {"estimands": ["mu3"]}}})
    output = project.run(f"results/s/{kind}/mine.{suffix}", status=2)
    assert output.splitlines()[-1].startswith(f"itemsplit: {kind}: mine: estimands: no method estimates")
    assert not re.search(r"Traceback|RuleException|report\.smk", output)


def test_plain_snakemake_needs_no_profile(project):
    command = [sys.executable, "-m", "snakemake", "results/s/table2.csv", "--snakefile", CLONE / "Snakefile"]
    command += ["--configfile", "study.yaml", "--workflow-profile", "none", "--cores", "1"]
    for _ in range(2):
        done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-1500:]
    assert "mu2_bias" in (project.results / "table2.csv").read_text()
    assert len(list(project.results.glob("jobs/*/fit-*.json"))) == 1


def test_one_studys_end_does_not_unlock_another(project):
    project.change(methods=["mine.py:waiting"])
    with project.waiting(SUMMARY) as first:
        project.change(name="other", methods=["mine.py:sums"])
        project.run("results/other/summary.csv")
        project.change(name="s")
        assert "lock" in project.run(SUMMARY, status=1).splitlines()[-1]
    assert first.returncode == 0, first.output


def test_a_terminal_gets_one_bar_and_the_log_the_rest(project):
    project.write("slow.py", "import time\ndef slow():\n    time.sleep(0.1)\n    return {'mu2': 0.5}")
    project.change(methods=["slow.py:slow"])
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "itemsplit", "run", "study.yaml", "--", SUMMARY]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    shown = b""
    with subprocess.Popen(
        command, cwd=project.folder, env=environment, stdout=theirs, stderr=theirs
    ) as process:
        os.close(theirs)
        with suppress(OSError):
            while more := os.read(ours, 4096):
                shown += more
    assert process.returncode == 0
    assert re.search(rb"Fitting: \d+ of 20 fits.*0:00:\d\d.* left", shown)
    assert b"jobid" not in shown
    assert "jobid" in next(project.folder.glob(".snakemake/log/*")).read_text()


def test_a_study_needs_no_home(project, tmp_path):
    (tmp_path / "home").touch()  # a file, under which not even root can write
    project.environment = {"PATH": os.defpath, "HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    output = project.run("results/s/figures/bias.png")
    assert "Matplotlib" not in output + next(project.results.glob("jobs/*/figures-*.log")).read_text()
