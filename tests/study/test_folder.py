"""A results folder stands alone, and a run touches nothing of the user's in it."""

import re
import shutil

import pandas as pd
import pytest
from study.runs import RELEASED, SUMMARY, Project, snapshot

from itemsplit.cli import main


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """With functions and an input far from the config, named by absolute paths."""
    far = tmp_path_factory.mktemp("far away")
    (far / "helper.py").write_text("ESTIMATE = 0.25")
    (far / "own.py").write_text(
        "lazy import helper\ndef mine(rng): return {'mu2': (helper.ESTIMATE + rng.normal(), 1)}"
    )
    (far / "secret.csv").write_text("a patient's answers")
    design = {"methods": [f"{far}/own.py:mine", "mine.py:sums"], "inputs": [str(far / "secret.csv")]}
    project = Project(tmp_path_factory.mktemp("study"), **design, title="Frist")
    project.run()
    shutil.rmtree(far)
    return project


@pytest.fixture
def moved(finished, tmp_path):
    return shutil.copytree(finished.results, tmp_path / "for the journal")


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(RELEASED / "kept", tmp_path / "results" / "kept")


def test_the_folder_holds_its_functions_and_columns_but_no_path_and_no_input(finished):
    files = snapshot(finished.results)
    for name, content in files.items():
        assert str(finished.folder.parent).encode() not in content, name
        assert b"a patient's answers" not in content, name
    assert {"own.py", "helper.py", "mine.py"} == {
        name.split("/")[-1] for name in files if name.endswith(".py")
    }
    described = files["README.md"].decode()
    for column in [*finished.frame(), *finished.frame()["estimand"], "replication", "status", "reason"]:
        assert re.search(rf"^\| {column} +\| \w", described, re.MULTILINE), column


def test_the_folders_own_config_repeats_the_study(finished, moved, tmp_path):
    again = Project(tmp_path / "elsewhere")
    shutil.copytree(moved / "functions", again.folder / "functions")
    shutil.copy(moved / "config.yaml", again.folder / "study.yaml")
    again.write(
        re.search(r"functions/.*secret.csv", (moved / "config.yaml").read_text())[0], "given on request"
    )
    again.summarise()
    assert again.summary == finished.summary


def test_a_report_needs_only_the_estimates(finished, moved):
    before = snapshot(moved)
    for path in moved.iterdir():
        if path.name != "estimates.parquet":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert main(["report", str(moved)]) == 0
    after = snapshot(moved)
    for name in ("summary.csv", "table2.tex", "figures/bias.png", "report.html", "config.yaml", "README.md"):
        assert after[name] == before[name], name


def test_a_title_is_mended_without_a_fit_and_a_design_is_not(finished, moved, tmp_path, capsys):
    before, config = snapshot(moved), tmp_path / "config.yaml"
    config.write_text((finished.folder / "study.yaml").read_text().replace("Frist", "First"))
    assert main(["report", str(moved), "--config", str(config), "--out", str(tmp_path / "out")]) == 0
    assert "<h1>First</h1>" in (tmp_path / "out" / "report.html").read_text()
    assert (tmp_path / "out" / "summary.csv").read_bytes() == finished.summary
    assert snapshot(moved) == before

    (moved / "config.yaml").write_text(
        edited := before["config.yaml"].decode().replace("Frist", "Second # mine")
    )
    assert main(["report", str(moved)]) == 0
    assert "<h1>Second</h1>" in (moved / "report.html").read_text()
    assert (moved / "config.yaml").read_text() == edited

    config.write_text("replications: 11")
    assert main(["report", str(moved), "--config", str(config)]) == 2
    assert "replications: differs from that of the stored fits" in capsys.readouterr().err


def test_provenance_names_the_versions_that_fitted(moved, monkeypatch):
    import importlib.metadata
    import platform

    fitted = f"Python {platform.python_version()}, numpy {importlib.metadata.version('numpy')}"
    monkeypatch.setattr(platform, "python_version", lambda: "9.9")
    monkeypatch.setattr(importlib.metadata, "version", lambda _: "9.9")
    (moved / "report.html").unlink()
    assert main(["report", str(moved)]) == 0
    assert fitted in (moved / "report.html").read_text()


def _rows_of(latex):
    return [line for line in latex.splitlines() if b"&" in line]


def _goes_on_from(old, new):
    """Each line has its old text, and then the new columns."""
    return all(b.startswith(a + b",") for a, b in zip(old.splitlines(), new.splitlines(), strict=True))


def test_a_folder_of_the_first_release_opens_with_its_numbers(released, tmp_path):
    before, folder = snapshot(released), released.rename(tmp_path / "renamed")
    assert main(["report", str(folder), "--out", str(tmp_path / "out")]) == 0
    assert snapshot(folder) == before
    assert main(["report", str(folder)]) == 0
    for after in snapshot(folder), snapshot(tmp_path / "out"):
        assert after["table2.csv"] == before["table2.csv"]
        assert after["table2.md"].startswith(before["table2.md"])  # a note on flagged fits follows
        assert _rows_of(after["table2.tex"]) == _rows_of(before["table2.tex"])
        assert _goes_on_from(before["summary.csv"], after["summary.csv"])
        changed = set(before["conclusions.csv"].splitlines()) - set(after["conclusions.csv"].splitlines())
        assert all(line.startswith(b"Splitting recovers") for line in changed)  # their rule is stricter now
        assert {name for name in after if "figures/" in name} == {
            name for name in before if "figures/" in name
        }
        assert b"itemsplit 0.1.0, which did not record" in after["report.html"]
    assert (folder / "estimates.parquet").read_bytes() == before["estimates.parquet"]


def test_a_run_in_a_folder_of_the_first_release_says_why_it_refits_and_loses_nothing(released, tmp_path):
    before, project = snapshot(released), Project(tmp_path)
    shutil.copy(RELEASED / "kept.yaml", tmp_path / "study.yaml")
    assert "were made by itemsplit 0.1.0" in project.run("results/kept/summary.csv")
    after = snapshot(released)
    for name, content in before.items():
        assert content in (after.get(name), after.get(f"earlier/0.1.0/{name}")), name
    assert "table2.md" not in after  # it would pass for the new fits'
    old, new = (pd.read_csv(folder / "summary.csv") for folder in (RELEASED / "kept", released))
    old.loc[old.coverage == 1, "coverage_mcse"] = (22 * 2 / 24**3) ** 0.5  # 20 of 20, and two of each more
    pd.testing.assert_frame_equal(old, new[list(old)], atol=1e-4)
    assert main(["report", str(released / "earlier/0.1.0"), "--out", str(tmp_path / "out")]) == 0
    assert _goes_on_from(before["summary.csv"], (tmp_path / "out" / "summary.csv").read_bytes())


def test_a_users_file_is_left_alone_or_the_run_refused(tmp_path):
    project = Project(tmp_path, setups={"persons": 30, "items": 3})
    mine = ["conclusions.md", "figures/nested_loop.pdf", "figures/photo.png", "analyses/mine/report.html"]
    for name in [*mine, "table2.tex"]:
        project.write(f"results/s/{name}", "mine")
    assert "table2.tex was not written by itemsplit" in project.run(status=2)
    assert set(snapshot(project.results)) == {*mine, "table2.tex"}

    (project.results / "table2.tex").unlink()
    project.run()
    assert {snapshot(project.results)[name] for name in mine} == {b"mine"}
    project.write("results/s/table2.tex", edited := (project.results / "table2.tex").read_text() + "% mine")
    project.change(replications=11)
    assert "table2.tex has been edited" in project.run(status=2)
    assert (project.results / "table2.tex").read_text() == edited


def test_outputs_that_the_config_no_longer_has_are_removed(tmp_path):
    analyses = {name: {"simulate": {"persons": 100, "items": 4}} for name in ("old", "kept")}
    project = Project(tmp_path, analyses=analyses)
    project.run(options=("--cores", "2"))
    project.write("results/s/analyses/old/notes.txt", "mine")
    project.write("other.py", "def other(): return {'mu2': 0.5}")
    project.change(methods=["other.py:other"])
    project.run(SUMMARY)
    left = {
        name for name in snapshot(project.results) if not name.startswith(("jobs", "store", "analyses", "."))
    }
    sheets = {f"{name}.csv" for name in ("summary", "comparisons", "variation", "times")}
    assert left == sheets | {"estimates.parquet", "config.yaml", "README.md", "functions/other.py"}

    project.config = {"name": "s"}
    project.change(analyses={"kept": analyses["kept"]})
    assert project.work() == {"tidy": 1}
    left = {
        name for name in snapshot(project.results) if not name.startswith(("jobs", "store", "analyses/kept"))
    }
    assert left == {"analyses/old/notes.txt"}
    assert "Nothing to be done" in project.run()
