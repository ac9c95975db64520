"""Specifications of tables and figures: their refusals, what a change costs, and the way to a PDF."""

import os
import shutil
import struct
import subprocess

import pytest
import yaml
from study.runs import CLONE, Project, snapshot

import itemsplit
from itemsplit.cli import main
from itemsplit.study.design import config
from itemsplit.study.summary import requests

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("tables: {a: {colums: [mu]}}", "tables: a: colums: unknown key. Did you mean 'columns'"),
        (
            "tables: {a: {columns: [locaton]}}",
            "tables: a: columns: 'locaton' is unknown. Did you mean 'location'",
        ),
        ("tables: {a: {measures: [covrage]}}", "measures: 'covrage' is unknown. Did you mean 'coverage'"),
        ("tables: {a: {setups: {mu: 0.3}}}", "setups: mu: there is no 0.3"),
        ("tables: {a: {setups: {wave: 2}}}", "setups: wave: is no key"),
        ("tables: {a: {methods: joint}}", "methods: there is no 'joint'"),
        ("tables: {a: {estimands: difference2}}", "no method estimates 'difference2'"),
        ("tables: {a: {rows: mu, average: mu}}", "mu can stand in only one place"),
        ("tables: {a: {average: measure}}", "different measures cannot be averaged"),
        ("tables: {a: {measures: seconds_per_fit, average: method}}", "share their data sets"),
        ("tables: {a: {measures: bias, digits: {rmse: 2}}}", "digits: 'rmse' is unknown"),
        ("tables: {a: {measures: bias_difference, methods: unsplit}}", "other than the reference"),
        ("tables: {a: {labels: {mu=1: One}}}", "labels: 'mu=1' is unknown"),
        ("tables: {../a: {}}", "cannot be a name"),
        ("figures: {a: {width: 8}}", "width: should be from 1 to 20 inches, with its unit"),
        ("figures: {a: {x: people}}", "x: 'people' is unknown"),
        ("figures: {zip: {x: mu}}", "has a layout of its own"),
        ("figures: {a: {dashes: n_dependent}}", "4 kinds of line"),
        ("numbers: {rho2: {}}", "only the letters"),
        (
            "numbers: {a: {estimands: mu2, measures: bias, methods: split}}",
            "for each level of mu, n_dependent",
        ),
        ("reference: joint", "reference: 'joint' is unknown"),
        ("sample_size: {estimand: mu2, power: 0.8}", "the true mu2 is 0"),
    ],
)
def test_a_wrong_specification_is_refused_by_name(written, message):
    with pytest.raises(itemsplit.InputError, match=message):
        requests.check(config.describe(yaml.safe_load(written)))


def test_the_refusal_comes_before_any_job(tmp_path):
    project = Project(tmp_path, tables={"a": {"measures": "covrage"}})
    assert "tables: a: measures: 'covrage' is unknown" in project.run(status=2)
    assert not project.results.exists()


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a paper: 100%")
    project = Project(folder, measures=["own.py:largest"], tables={"old": {"measures": "largest"}})
    project.write("own.py", "def largest(estimate): return estimate.max()")
    project.run()
    return project


def test_changing_a_specification_fits_nothing(finished, tmp_path):
    project = Project(shutil.copytree(finished.folder, tmp_path / "copy"), **finished.config)
    project.change(tables={"new": {"measures": "rmse"}}, figures={"a-b": {"width": "3 in", "dpi": 200}})
    assert not project.work().keys() & {"fit", "fits"}
    assert sorted(path.name for path in (project.results / "tables").iterdir()) == [
        "new.csv",
        "new.md",
        "new.tex",
    ]
    assert struct.unpack(">I", (project.results / "figures/a-b.png").read_bytes()[16:20]) == (600,)
    assert project.summary == finished.summary
    assert "Nothing to be done" in project.run()


def test_a_report_takes_new_tables_and_needs_no_code_for_a_stored_measure(finished, tmp_path, capsys):
    moved = shutil.copytree(
        finished.results, tmp_path / "moved", ignore=shutil.ignore_patterns("functions", "store")
    )
    before, other = snapshot(moved), tmp_path / "other.yaml"
    other.write_text("tables: {again: {measures: largest}}")
    assert main(["report", str(moved), "--config", str(other), "--out", str(tmp_path / "out")]) == 0
    assert (tmp_path / "out/tables/again.csv").read_bytes() == before["tables/old.csv"]
    assert snapshot(moved) == before

    other.write_text("measures: [own.py:smallest]\ntables: {}")
    assert main(["report", str(moved), "--config", str(other)]) == 2
    assert "smallest is not stored" in capsys.readouterr().err


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Four waves have nine estimands, and 24 setups too many panels for a page."""
    setups = {"persons": [10, 20], "items": [3, 4, 5], "waves": 4, "mu": [0, 1], "rho": [0.3, 0.6]}
    project = Project(tmp_path_factory.mktemp("wide"), setups=setups, methods="all.py:every", replications=3)
    names = [*(f"rho{a}{b}" for b in (2, 3, 4) for a in range(1, b)), "mu2", "mu3", "mu4"]
    project.write("all.py", f"def every(rng): return {{name: (rng.normal(), 1) for name in {names}}}")
    project.summarise()
    return itemsplit.load_results(project.results), names


def test_no_estimand_vanishes_from_table_2_or_from_the_figure_of_biases(wide):
    results, names = wide
    assert {f"{name}_bias" for name in names} <= set(results.table("table2").frame())
    assert len({axes.get_ylabel() for axes in results.figure("bias").axes} - {""}) == len(names)


@needs_latex
@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_every_layout_compiles_and_stays_on_the_page(wide, tmp_path, columns):
    results, _ = wide
    tables = [results.table("table1"), results.table("table2", width="12 cm")]
    few = {"estimands": ["rho12", "mu2"], "rows": ["persons", "items", "mu", "rho", "estimand", "measure"]}
    tables += [results.table(**few, layout=layout, label=layout) for layout in ("float", "long")]
    tables.append(results.table("table2", layout="float", span="column", label="column"))
    tables.append(results.table(estimands="mu2", average=["persons", "mu", "rho"], layout="tabular"))
    body = "\n\\noindent ".join(table.latex() for table in tables)
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass[{columns}]{{article}}\usepackage{{booktabs,longtable,graphicx}}"
        rf"\begin{{document}}Text.{body}\end{{document}}"
    )
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert run.returncode == 0, run.stdout.decode(errors="replace")[-1500:]
    assert b"Float too large" not in run.stdout
    assert b"Overfull" not in run.stdout


@needs_latex
def test_a_manuscript_is_compiled_again_when_its_text_changes_and_only_then(finished, tmp_path):
    project = Project(shutil.copytree(finished.folder, tmp_path / "a paper, 100%"), **finished.config)
    preamble = r"\pdfcompresslevel=0\documentclass{article}\usepackage{booktabs}\input{numbers}"
    project.write("my paper.tex", preamble + r"\begin{document}\input{part}\input{tables/old}\end{document}")
    project.write("part.tex", r"Fits=\studyFits")
    project.write("numbers.tex", r"\newcommand{\studyFits}{stale}")
    project.change(manuscript="my paper.tex")
    project.run()
    assert b"Fits=20" in (pdf := project.results / "manuscript.pdf").read_bytes()
    assert "Nothing to be done" in project.run()

    project.write("part.tex", r"\unknown")
    assert "Undefined control sequence" in project.run(status=2)
    project.write("part.tex", r"Setups=\studySetups")
    assert project.work() == {"manuscript": 1}
    assert b"Setups=2" in pdf.read_bytes()
    assert str(tmp_path).encode() not in pdf.read_bytes()


def test_the_ready_made_paper_needs_latex_only_for_its_last_step(tmp_path):
    project = Project(tmp_path)
    project.config = yaml.safe_load((CLONE / "workflow/studies/manuscript.yaml").read_text())
    project.change(name="s", replications=3)
    shutil.copy(CLONE / "workflow/studies/manuscript.tex", tmp_path)
    (tmp_path / "bin").mkdir()
    for program in "bash", "sh":
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    project.environment["PATH"] = str(tmp_path / "bin")
    assert "needs pdflatex" in project.run(status=1)
    assert (project.results / "tables/type1.tex").exists()
    if shutil.which("pdflatex"):
        project.environment["PATH"] = os.environ["PATH"]
        assert project.work() == {"manuscript": 1}
