"""After any interruption, the next run finishes the work and loses no finished block."""

import json
import os
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pyarrow.parquet as pq
import pytest
from study.runs import INTERRUPTIBLE, SUMMARY, Project, fits_made

import itemsplit

DESIGN = {"methods": ["mine.py:waiting"], "block_size": 5}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("undisturbed"), **DESIGN)
    project.summarise()
    return project.summary


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "study", **DESIGN)


@pytest.mark.parametrize(
    ("send", "how"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGINT), (os.killpg, signal.SIGKILL)]
)
def test_a_run_stops_at_once_and_the_next_goes_on(project, undisturbed, send, how):
    """In the second of four blocks. The method would wait for ever, so the job must have been stopped."""
    with project.waiting(**INTERRUPTIBLE) as process:
        send(process.pid, how)
        process.wait(60)
    assert process.returncode == -how
    assert "Traceback" not in process.output
    assert len(project.blocks()) == 1
    assert project.summarise() == fits_made(10, 15)
    assert project.summary == undisturbed


def test_twenty_interrupts_at_random_moments_leave_no_trace(tmp_path):
    setups = {"persons": 1000, "items": 12, "n_dependent": [2, 4]}
    design = {"setups": setups, "methods": ["unsplit", "split"], "replications": 200, "block_size": 5}
    project, calm = Project(tmp_path / "study", **design), Project(tmp_path / "calm", **design)
    calm.summarise()
    rng = np.random.default_rng(0)
    for number in range(20):
        stored = len(project.blocks())
        with project.start(SUMMARY, **INTERRUPTIBLE) as process:
            # Every other one comes among the fits, however slow the machine is.
            while number % 2 and len(project.blocks()) == stored and process.poll() is None:
                time.sleep(0.01)
            time.sleep(rng.uniform(0, 0.05) if number % 2 else rng.uniform(0.3, 1.5))
            os.killpg(process.pid, signal.SIGINT)
            assert "Traceback" not in process.communicate()[0]
    assert 10 <= len(project.blocks()) < len(calm.blocks())
    project.summarise()
    assert project.summary == calm.summary
    assert not list(project.results.rglob("*.part"))


@pytest.mark.parametrize("words", [["fit"], ["analyze", "--out", "out"], ["tree", "--covariates", "x"]])
def test_ctrl_c_ends_any_command_without_a_traceback(tmp_path, words):
    """A stand-in for a library that takes long to load keeps the command busy."""
    (tmp_path / "slow").mkdir()
    (tmp_path / "slow" / "pyarrow.py").write_text("import time\nprint(flush=True)\ntime.sleep(60)")
    (tmp_path / "answers.csv").write_text("id,a_t1,a_t2\n1,0,1\n")
    command = [sys.executable, "-m", "itemsplit", words[0], "answers.csv", *words[1:]]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "slow")}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, **streams, **INTERRUPTIBLE) as process:
        assert process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate() == (b"", b"")
    assert process.returncode == -signal.SIGINT
    assert not (tmp_path / "out").exists()


def test_in_python_an_interrupt_that_numba_wrapped_is_no_failed_fit(project):
    project.write("mine.py", "def wrapped():\n    raise SystemError from KeyboardInterrupt()")
    project.change(methods=["mine.py:wrapped"])
    with pytest.raises(KeyboardInterrupt):
        itemsplit.replay(project.folder / "study.yaml", replication=1, n_dependent=1)


def test_a_disk_that_fills(tmp_path):
    """A limit on the size of files stands in for it: the second setup's data do not fit."""
    design = {"setups": {"persons": [50, 20_000], "items": 6}, "job_seconds": 1e6}
    project, clean = Project(tmp_path / "full", **design), Project(tmp_path / "clean", **design)
    output = project.run(
        status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))
    )
    assert "File too large" in output
    assert len(project.blocks("data")) == 1
    assert not list(project.results.rglob("*.part"))
    assert project.summarise() == fits_made(10, 10)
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
    (project.results / "table2.tex").unlink()
    assert project.work() == {"tables": 1, "report": 1}
    assert page.read_bytes() == whole


def test_stored_files_say_their_format_and_their_setup(project):
    project.summarise()
    for block in project.blocks("data")[0], project.blocks()[0]:
        facts = json.loads(pq.read_schema(block).metadata[b"itemsplit"])
        assert (facts["format"], facts["seed"], facts["setup"]["persons"]) == (1, 2015, 60)
