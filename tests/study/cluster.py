"""Through a real sbatch. `make test-cluster` starts a Slurm and names this file; `make test` leaves it."""

import json
import os
import shutil
import signal
import subprocess
import sys

from study.runs import INTERRUPTIBLE, SUMMARY, Project

DESIGN = {"methods": ["split", "mine.py:waiting"], "block_size": 5, "replications": 20, "job_seconds": 0.25}
IMPATIENT = ["--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"]
IMPATIENT += ["--latency-wait", "2"]
SLURM = ("--profile", "slurm")


def slurm(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()


def submitted():
    return set(slurm("squeue", "--noheader", "--states", "all", "--format", "%i"))


def local_summary(folder, **design):
    project = Project(folder / "local", **design)
    project.summarise()
    return project.summary


def test_a_cluster_gives_the_local_summary(tmp_path):
    design = DESIGN | {"target_mcse": {"mu2": 0.03}, "max_replications": 60}
    project, before = Project(tmp_path / "on slurm", **design), submitted()
    done = project.work(*IMPATIENT, options=SLURM)
    assert done["fit"] == 2
    assert len(submitted() - before) == 2
    assert done["fits"] > 80
    assert project.summary == local_summary(tmp_path, **design)
    assert "Nothing to be done" in project.run(options=SLURM)


def test_an_environment_with_a_space_in_its_path_is_refused(tmp_path, monkeypatch):
    (spaced := tmp_path / "an environment").symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(spaced / "bin" / "python"))
    before = submitted()
    assert "that path has a space" in Project(tmp_path / "study").run(options=SLURM, status=2)
    assert submitted() <= before


def test_a_job_is_cancelled_midway_and_the_run_is_repeated(tmp_path):
    project = Project(tmp_path / "on slurm", **DESIGN | {"job_seconds": 1000})
    (project.folder / "wait").touch()
    with project.start(*IMPATIENT, "--retries", "0", options=SLURM) as process:
        project.wait_for("waiting", process)
        slurm("scancel", *slurm("squeue", "--noheader", "--states", "running", "--format", "%i"))
        output = process.communicate()[0]
    assert process.returncode == 1, output
    assert not (project.results / "summary.csv").exists()
    assert len(project.blocks()) == 3  # two of `split`, and one of the method that was waiting

    (project.folder / "wait").unlink()
    assert project.work(*IMPATIENT, options=SLURM)["fits"] == 80 - 15
    assert project.summary == local_summary(tmp_path, **DESIGN)


def test_the_profile_retries_a_cancelled_job_by_itself(tmp_path):
    project = Project(tmp_path / "on slurm", **DESIGN | {"job_seconds": 1000})
    (project.folder / "wait").touch()
    with project.start(*IMPATIENT, options=SLURM) as process:
        project.wait_for("waiting", process)
        slurm("scancel", "--signal", "KILL", *slurm("squeue", "--noheader", "--format", "%i"))
        (project.folder / "wait").unlink()
        output = process.communicate()[0]
    assert process.returncode == 0, output
    assert json.loads((project.results / "jobs/run-0001/fit-1.json").read_text())["fits"] < 80
    assert project.summary == local_summary(tmp_path, **DESIGN)


def test_a_preempted_job_is_retried_with_the_config_and_the_code_that_the_run_began_with(tmp_path):
    project = Project(tmp_path / "on slurm", **DESIGN | {"job_seconds": 1000})
    with project.waiting(SUMMARY, *IMPATIENT, options=SLURM) as process:
        (project.folder / "study.yaml").unlink()
        project.write("mine.py", "def waiting(): return {'mu2': 9}")
        slurm(
            "sbatch", "--wait", "--partition=urgent", "--cpus-per-task=4", "--output=/dev/null", "--wrap=true"
        )
    assert process.returncode == 0, process.output
    assert "was preempted" in process.output
    assert project.summary == local_summary(tmp_path, **DESIGN)


def test_no_attempt_asks_for_more_than_the_partition_allows(tmp_path):
    """The first attempt fits into its 8 minutes and 900 MB. The second would ask for twice that."""
    project = Project(tmp_path / "on slurm", methods=["mine.py:waiting"])
    short = ["--default-resources", "slurm_partition=short"]
    with project.waiting(SUMMARY, *short, *IMPATIENT, options=SLURM) as process:
        slurm("scancel", *slurm("squeue", "--noheader", "--format", "%i"))
    assert process.returncode == 0, process.output
    assert "allows a job 8 minutes" in process.output
    assert "allows a job 900 MB" in process.output


def in_front_of_sbatch(project, before="", after=""):
    """A site's own rules, which would need an accounting database."""
    project.write("bin/sbatch", f'#!/bin/sh\n{before}\nexec {shutil.which("sbatch")} "$@" {after}')
    (project.folder / "bin" / "sbatch").chmod(0o755)
    project.environment["PATH"] = f"{project.folder / 'bin'}:{os.environ['PATH']}"


def test_a_job_that_can_never_start_ends_the_run_with_the_reason(tmp_path):
    project = Project(tmp_path / "on slurm")
    in_front_of_sbatch(project, after="--partition=short --time=600")
    output = project.run(*IMPATIENT, "--retries", "0", options=SLURM, status=1)
    assert "can never start (PartitionTimeLimit)" in output


def test_a_limit_on_submitted_jobs_makes_the_run_wait(tmp_path):
    project = Project(tmp_path / "on slurm", job_seconds=0.1)
    refuse = "echo sbatch: error: QOSMaxSubmitJobPerUserLimit >&2; exit 1"
    in_front_of_sbatch(project, before=f'exec 9<"$0"; flock 9; if [ -n "$(squeue -h)" ]; then {refuse}; fi')
    assert "the run waits" in project.run(SUMMARY, *IMPATIENT, "--retries", "0", options=SLURM)
    assert project.summary == local_summary(tmp_path)


def test_ctrl_c_cancels_the_jobs(tmp_path):
    project = Project(tmp_path / "on slurm", methods=["mine.py:waiting"])
    with project.waiting(*IMPATIENT, options=SLURM, **INTERRUPTIBLE) as process:
        os.killpg(process.pid, signal.SIGINT)
        process.wait(60)
        assert not slurm("squeue", "--noheader", "--states", "running,pending")
    assert "Traceback" not in process.output
