"""Through a real sbatch. `make test-cluster` starts a Slurm and names this file; `make test` leaves it."""

import json
import subprocess

from study.runs import Project

DESIGN = {"methods": ["split", "mine.py:waiting"], "block_size": 5, "replications": 20, "job_seconds": 0.25}
IMPATIENT = ["--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"]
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
    assert done["fit"] == done["refine"] == 2
    assert len(submitted() - before) >= 3  # the kernels, and each batch
    assert done["fits"] > 80
    assert project.summary == local_summary(tmp_path, **design)
    assert "Nothing to be done" in project.run(options=SLURM)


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
