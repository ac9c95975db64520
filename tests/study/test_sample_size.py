"""The search for a sample size, with a method whose power and width are known exactly."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from study.runs import Project

import itemsplit
from itemsplit.cli import main
from itemsplit.cli.size import _of_saved_model, _usual_estimand
from itemsplit.study.design import config
from itemsplit.study.design.reporting import Goal
from itemsplit.study.summary import sample_size

Z = stats.norm.ppf(0.975)
OWN = """
def answers(rng, persons, size):
    return rng.integers(2, size=(4, 2, 2))

def known(rng, setup):
    se = setup["persons"] ** -0.5
    return {"change": (rng.normal(setup["size"], se), se * rng.uniform(0.99, 1.01))}
"""


def test_the_interval_of_the_persons_needed_covers_and_is_no_wider_than_it_must_be():
    goal, rng = Goal.checked({"estimand": "mu2", "power": 0.8}), np.random.default_rng(0)
    persons, truth = np.array([250, 350, 420, 500, 590, 710]), 520
    powers = stats.norm.cdf((Z + stats.norm.ppf(0.8)) * np.sqrt(persons / truth) - Z)
    counts = {"n_ok": 1000, "n_interval": 1000, "replications": 1000}
    found = []
    for rates in rng.binomial(1000, powers, (1000, 6)) / 1000:
        rows = [counts | {"persons": n, "rejection": rate} for n, rate in zip(persons, rates, strict=True)]
        found.append(sample_size.fitted(goal, {}, rows).needed)
    needed, lower, upper = np.transpose(found)
    assert needed.mean() == pytest.approx(truth, abs=2)
    assert 0.94 < np.mean((lower <= truth) & (truth <= upper)) < 0.98


def test_a_size_at_which_every_data_set_rejects_counts_in_the_curve():
    goal, persons = Goal.checked({"estimand": "mu2", "power": 0.95}), np.array([250, 350, 420, 590, 710])
    hits, counts = np.array([35, 41, 45, 50, 50]), {"n_ok": 50, "n_interval": 50, "replications": 50}
    rows = [counts | {"persons": n, "rejection": hit / 50} for n, hit in zip(persons, hits, strict=True)]

    def deviance(line):
        return -stats.binom.logpmf(hits, 50, stats.norm.cdf(line[0] + line[1] * np.sqrt(persons))).sum()

    best = optimize.minimize(deviance, [-2, 0.15], method="Nelder-Mead", options={"xatol": 1e-7}).x
    expected = ((stats.norm.ppf(0.95) - best[0]) / best[1]) ** 2
    assert sample_size.fitted(goal, {}, rows).needed[0] == np.ceil(expected)
    assert sample_size.fitted(goal, {}, rows[3:]).needed is None


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, generator="own.py:answers", methods="own.py:known")
    project.write("own.py", OWN)
    return project


def search(project, *options, status=0):
    command = [
        sys.executable,
        "-m",
        "itemsplit",
        "size",
        "study.yaml",
        "--estimand",
        "change",
        "--cores",
        "1",
    ]
    run = subprocess.run([*command, *options], cwd=project.folder, capture_output=True, text=True)
    assert run.returncode == status, run.stderr[-1500:]
    return run


def test_a_power_is_reached_and_a_second_search_fits_nothing(project):
    project.change(setups={"persons": 500, "size": 0.4})
    printed = search(project, "--power", "0.9").stdout
    folder = project.folder / "results/s-size"
    (persons,) = pd.read_csv(folder / "sample_size.csv").persons
    assert stats.norm.cdf(0.4 * np.sqrt(persons) - Z) == pytest.approx(0.9, abs=0.015)
    assert f" {persons} |" in printed
    assert (folder / "figures/sample_size.png").exists()

    jobs = sorted(folder.glob("jobs/*/fit-*.json"))
    assert search(project, "--power", "0.9").stdout == printed
    assert sorted(folder.glob("jobs/*/fit-*.json")) == jobs
    assert not project.results.exists()  # the study's own folder is left alone


def test_each_setup_gets_its_width_and_a_goal_out_of_reach_is_refused(project):
    project.change(setups={"persons": 100, "size": {"small": 0.2, "large": 1}})
    search(project, "--width", "0.1", "--replications", "30")
    found = pd.read_csv(project.folder / "results/s-size/sample_size.csv").set_index("size").persons
    assert found.to_dict() == pytest.approx(dict.fromkeys(["small", "large"], (2 * Z / 0.1) ** 2), rel=0.005)
    assert (
        "needs more than 20,000"
        in search(project, "--width", "0.01", "--replications", "30", status=2).stderr
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--effect", "0.3"], "Choose one with --method"),
        (["--method", "split"], "the true mu2 is 0"),
        (["--method", "split", "--effect", "0.3", "--power", "80"], "power: should be less than"),
        (
            ["--method", "split", "--effect", "0.3", "--power", "0.8", "--width", "1"],
            "either a power or a width",
        ),
        (["--method", "split", "--set", "efect=1"], "Did you mean 'effect'"),
    ],
)
def test_a_search_that_cannot_succeed_does_not_start(tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.yaml").write_text("setups: {items: 8}")
    assert main(["size", "study.yaml", *options]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("setup", "estimand"),
    [
        ({"mu": 0.3}, "mu2"),
        ({"effect": 0.3}, "difference2"),
        ({"effects": {"late": [0, 0, 1]}}, "difference3"),
    ],
)
def test_arms_are_sized_for_their_difference(setup, estimand):
    assert _usual_estimand(config.describe({"setups": setup})) == estimand


@pytest.mark.parametrize(("joint", "method"), [(False, "as_pilot"), (True, "joint")])
def test_a_joint_pilot_is_planned_with_the_linking_error_that_its_analysis_will_have(tmp_path, joint, method):
    itemsplit.fit(itemsplit.simulate(persons=200, items=6), joint=joint).save(tmp_path / "pilot.json")
    assert [each.function for each in _of_saved_model(tmp_path / "pilot.json", {}).methods] == [method]
