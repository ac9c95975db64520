"""Every command, from the wheel, outside the checkout. `make test-wheel` runs this file."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import itemsplit

ROOT = Path(__file__).parents[1]


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """Runs the installed command in a folder with a space, with an empty cache and without it on the path."""
    home = tmp_path_factory.mktemp("a user")
    environment, work = home / "an environment", home / "my study"
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run(
        [*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", home, ROOT], check=True
    )
    venv.create(environment)
    python = environment / "bin" / "python"
    subprocess.run([*pip, "--python", python, "install", "--no-deps", *home.glob("*.whl")], check=True)
    # The dependencies are this environment's. Its link to the checkout is a .pth file, which is not followed.
    packages = next(environment.glob("lib/python*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    work.mkdir()
    data = itemsplit.simulate(persons=300, items=8, n_dependent=2).to_frame()
    data.to_csv(work / "answers.csv", index=False)
    data.filter(like="_t1").assign(age=range(300)).to_csv(work / "quiz.csv", index=False)
    settings = {"PATH": os.defpath, "HOME": str(home), "NUMBA_CACHE_DIR": str(home / "cache")}

    def run(*words):
        done = subprocess.run(
            [python, environment / "bin" / "itemsplit", *words],
            cwd=work,
            env=settings,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done

    where = [python, "-c", "import itemsplit; print(itemsplit.__file__)"]
    assert subprocess.check_output(where, cwd=work, env=settings, text=True).startswith(str(packages))
    run.folder, before = work, snapshot(packages / "itemsplit")
    yield run
    assert snapshot(packages / "itemsplit") == before, "a read-only installation would have failed"


def test_two_first_runs_at_once(command):
    with ThreadPoolExecutor() as pool:
        one, other = pool.map(lambda _: command("fit", "answers.csv", "--json"), range(2))
    assert json.loads(one.stdout) == json.loads(other.stdout)
    assert "compiling" in one.stderr + other.stderr
    assert command("fit", "answers.csv").stderr == ""


@pytest.mark.parametrize(
    "words",
    [["analyze", "answers.csv"], ["tree", "quiz.csv", "--covariates", "age"]],
    ids=lambda words: words[0],
)
def test_reports(command, words):
    command(*words, "--out", words[0])
    assert "data:image/png" in (command.folder / words[0] / "report.html").read_text()


def test_a_study(command):
    (command.folder / "mine.yaml").write_text(command("template", "smoke").stdout)
    command("run", "mine.yaml")
    assert "rho12" in (command.folder / "results" / "smoke" / "summary.csv").read_text()
    command("report", "results/smoke", "--out", "again")
    assert (command.folder / "again" / "table2.md").is_file()
    assert "0 folders" in command("clean", "mine.yaml").stdout


def test_from_a_file_to_a_sample_size(command):
    (command.folder / "codebook.yaml").write_text(command("codebook", "answers.csv").stdout)
    command("fit", "answers.csv", "--codebook", "codebook.yaml", "--save", "pilot.json")
    assert "theta2" in command("score", "pilot.json", "answers.csv").stdout
    assert "Persons" in command("size", "pilot.json", "--width", "0.4", "--replications", "10").stdout
    assert r"\input{numbers}" in command("template", "manuscript.tex").stdout
