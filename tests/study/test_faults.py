"""After any interruption, the next run finishes the work and loses no finished block."""

import json
import os
import resource
import signal

import pyarrow.parquet as pq
import pytest
from study.runs import Project, fits_made

DESIGN = {"methods": ["mine.py:waiting"], "block_size": 5}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("undisturbed"), **DESIGN)
    project.summarise()
    return project.summary


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "study", **DESIGN)


def interrupt(project, how):
    """In the second of four blocks."""
    (project.folder / "wait").touch()
    # A shell that runs the tests in the background would hand down an ignored Ctrl-C.
    listening = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with project.start(start_new_session=True, preexec_fn=listening) as process:
        try:
            project.wait_for("waiting", process)
        finally:
            os.killpg(process.pid, how)
        process.communicate()
    (project.folder / "wait").unlink()
    assert process.returncode != 0
    assert len(project.blocks()) == 1


def test_ctrl_c(project, undisturbed):
    interrupt(project, signal.SIGINT)
    assert project.summarise() == fits_made(0, 15)
    assert project.summary == undisturbed


def test_kill_9_leaves_a_lock_and_a_message_that_clears_it(project, undisturbed):
    interrupt(project, signal.SIGKILL)
    assert "itemsplit run study.yaml -- --unlock" in project.run(status=1)
    project.run("--unlock")
    assert project.summarise() == fits_made(0, 15)
    assert project.summary == undisturbed


def test_a_disk_that_fills(tmp_path):
    """A limit on the size of files stands in for it: the second setup's data do not fit."""
    design = {"setups": {"persons": [50, 20_000], "items": 6}, "job_seconds": 1e6}
    project, clean = Project(tmp_path / "full", **design), Project(tmp_path / "clean", **design)
    output = project.run(
        status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    )
    assert "File too large" in output
    assert len(project.blocks("data")) == 1
    assert not list(project.results.rglob("*.part"))
    assert project.summarise() == fits_made(10, 20)
    clean.summarise()
    assert project.summary == clean.summary


def test_cut_off_or_altered_files_are_made_again(project, undisturbed):
    project.work()
    first, *_, last = project.blocks()
    first.write_bytes(first.read_bytes()[:-100])
    last.write_bytes(last.read_bytes().replace(b"status", b"statue"))
    for block in project.blocks("data"):
        block.write_bytes(b"")
    assert project.summarise() == fits_made(10, 10)
    assert project.summary == undisturbed

    (project.results / "summary.csv").write_bytes(undisturbed[:300])
    assert "fit" not in project.work()
    assert project.summary == undisturbed

    page = project.results / "report.html"
    whole = page.read_bytes()
    page.write_bytes(whole[:300])
    max(project.results.glob("jobs/*/tables.json")).write_text('{"key": ')
    assert project.work() == {"tables": 1, "report": 1}
    assert page.read_bytes() == whole


def test_stored_files_say_their_format_and_their_setup(project):
    project.summarise()
    for block in project.blocks("data")[0], project.blocks()[0]:
        facts = json.loads(pq.read_schema(block).metadata[b"itemsplit"])
        assert (facts["format"], facts["seed"], facts["setup"]["persons"]) == (1, 2015, 60)
