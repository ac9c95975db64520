import subprocess
import sys

import pytest
from study.runs import CLONE

from itemsplit.cli import main
from itemsplit.planning.keys import Keys
from itemsplit.planning.plan import Plan
from itemsplit.study.design import config


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text):
        (tmp_path / "study.yaml").write_text(text, encoding="utf-8")
        return config.load(tmp_path / "study.yaml")

    return load


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("replicatons: 5", "replicatons: unknown key. Did you mean 'replications'?"),
        ("persons: 5", "persons: unknown key here"),
        ("setups: {person: 5}", "setups: person: unknown key"),
        ("replications: many", "replications: should be a valid integer"),
        ("replications: 0", "replications:"),
        ("replications: 2.5", "replications:"),
        ("replications: true", "replications:"),
        ("replications:", "replications:"),
        ("seed: -1", "seed:"),
        ("setups: {rho: [0.5, 1.5]}", "setups: rho: should be less than 1, not 1.5"),
        ("setups: {mu: .nan}", "setups: mu:"),
        ("setups:\n  mu: 0,5", "setups: mu: should be a valid number, not '0,5'"),
        ("setups:\n  n_dependent: 1:5", "setups: n_dependent:"),
        ("setups: {mu: []}", "mu: has no levels"),
        ("setups: {mu: [0, 0.0]}", "mu: lists 0 twice"),
        ("setups: []", "setups:"),
        ("setups: 3", "setups:"),
        ("setups: {items: 4, n_dependent: 5}", "setups: n_dependent: 5 is more than the 4 items"),
        ("setups: {location: centre}", "setups: location:"),
        ("setups: {slopes: -1}", "setups: slopes: should be greater than 0"),
        ("setups: {slopes: {a: [1, -1]}}", "setups: slopes: should be greater than 0"),
        ("setups: {items: 4, slopes: {a: [1, 2]}}", "slopes: 2 values for 4 items"),
        ("setups: {slopes: [[1, 2], [1, 1]]}", "slopes: a list is a factor"),
        ("setups: {dependent: [1, 2]}", "dependent: a list is a factor"),
        ("setups: {dependent: {a: [1, 25]}}", "dependent: needs different item numbers"),
        ("setups: {dependent: {a: [1]}, n_dependent: 2}", "n_dependent:"),
        ("setups: [{slopes: {a: [1, 2]}}, {slopes: {a: [2, 1]}}]", "two different setups"),
        ("setups: {persons: 1e7, items: 500}", "persons: a data set may hold"),
        (f"setups: {{persons: {list(range(2, 200))}, items: {list(range(2, 200))}}}", "setups: 39,204"),
        ("setups: {categories: 3}", "model: 2pl cannot fit"),
        ("model: 3pl", "model:"),
        ("methods: [splitt]", "methods: 'splitt' is unknown. Did you mean 'split'?"),
        ("methods: [split, split]", "methods: lists 'split' twice"),
        ("methods: [{split: {see: sandwich}}]", "methods: split: see: unknown key. Did you mean 'se'?"),
        ("methods: [{split: {se: robust}}]", "methods: split: se: should be"),
        ("methods: [{split: sandwich}]", "options go under their method"),
        ("methods: [{unsplit: {split_form: free}}]", "methods: unsplit: split_form: unknown key"),
        ("methods: [{split: {trait: markov}}]", "trait: has no effect"),
        ("methods: [{split: {name: unsplit}}]", "'unsplit' is another method's"),
        ("methods: [{split: {name: a}}, {unsplit: {name: a}}]", "methods: lists 'a' twice"),
        ("methods: [{mine.py:draw: {sise: 3}}]", "methods: draw: sise: draw has no such parameter"),
        ("methods: [tree]", "methods: tree needs"),
        ("methods: [oversplit_20]", "methods: oversplit_20 would leave no anchor"),
        ("methods: [absent.py:f]", "methods: cannot read"),
        ("methods: [mine.py:g]", "has no function 'g'"),
        ("methods: [mine.py:draw]", "methods: draw asks for 'size'"),
        ("generator: mine.py:draw\nsetups: {sise: 3}", "setups: sise:"),
        ("generator: mine.py:draw", "setups: size:"),
        ("max_replications: 500", "max_replications:"),
        ("target_mcse: {rho: 0.01}", "target_mcse: rho:"),
        ("analyses: {a: absent.csv}", "analyses: a: file:"),
        ("analyses: {../a: mine.py}", "analyses:"),
        ("seed: 1\nseed: 2", "seed: given twice, again on line 2"),
        ("setups:\n  mu: 1\n  mu: 2", "mu: given twice"),
        ("setups: [\nseed: 2", "not valid YAML"),
        ("seed: !!python/name:os.getcwd", "not valid YAML"),
        ("setups: &a {mu: *a}", "line 1: an alias stands inside its own anchor"),
        ("seed: " + "[" * 5000 + "]" * 5000, "nested more than 20 levels"),
        ("".join(f"k{n}: &k{n} [{f'*k{n - 1}' if n else 0}]\n" for n in range(2000)), "nested more than 20"),
        (
            "".join(f"k{n}: &k{n} [{f'*k{n - 1}, ' * 30 if n else 0}]\n" for n in range(12)),
            "1,000,000 values",
        ),
        ("analyses: {a: {file: mine.py, options: {one_pass: perhaps}}}", "analyses: a: options: one_pass:"),
        ("", "needs keys and values"),
        *((f"name: '{name}'", "name:") for name in ["../up", "/tmp/x", "a/b", "..", "", "{a}", "reference"]),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_config_stops_before_any_job(tmp_path, monkeypatch, capsys, text, named):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.yaml").write_text(text)
    (tmp_path / "mine.py").write_text("def draw(rng, size): ...")
    assert main(["run", "study.yaml"]) == 2
    assert named in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.py", "study.yaml"]


def test_omitted_keys_take_the_papers_values_one_by_one(load):
    paper = config.load(CLONE / "config.yaml")
    assert len(paper.conditions) == 30
    assert [each.labels for each in load("seed: 2015").conditions] == [
        each.labels for each in paper.conditions
    ]
    (only,) = load("setups: {persons: 200}").conditions
    assert only.labels == paper.conditions[0].labels | {"persons": 200, "n_dependent": 0}


def test_grids_named_levels_and_numbers_as_people_write_them(load):
    study = load(
        "\ufeffname: 2024\r\nreplications: 1e2\r\nsetups:\r\n"
        "  - {slopes: {no: [1, 1, 1], 0.50: [0.5, 1, 2]}, mu: [-.5, 5e-1]}\r\n"
        "  - {persons: 010, dependent: {ends: [1, 24]}}\r\n"
        "  - {persons: 10, dependent: {ends: [1, 24]}}\r\n"
    )
    assert (study.settings.name, study.settings.replications) == ("2024", 100)
    shown = [
        [each.labels[key] for key in ("slopes", "mu", "items", "persons", "n_dependent")]
        for each in study.conditions
    ]
    assert shown == [
        ["no", -0.5, 3, 500, 0],
        ["no", 0.5, 3, 500, 0],
        ["0.50", -0.5, 3, 500, 0],
        ["0.50", 0.5, 3, 500, 0],
        [1, 0, 24, 10, 2],
    ]


@pytest.mark.parametrize(
    "path", sorted((CLONE / "workflow" / "studies").glob("*.yaml")), ids=lambda path: path.stem
)
def test_ready_made_studies_are_valid(path):
    assert config.load(path).settings.name == path.stem


def test_jobs_are_few_balanced_and_sized_by_their_setups(load):
    plan = Plan(Keys(load("replications: 5000")), workers=2)
    tasks = [task for batch in plan.batches for task in batch]
    assert len(set(tasks)) == len(tasks)
    assert sum(last - first + 1 for _, first, last in tasks) == 30 * 5000
    assert len(plan.batches) % 2 == 0
    assert max(map(len, plan.batches)) - min(map(len, plan.batches)) <= 1
    assert len(Plan(plan.keys, workers=1000, where="cluster").batches) < 20

    large = Plan(Keys(load("setups: {persons: 1000000}\njob_seconds: 3600")))
    assert large.mem_mb(0, 1) > plan.mem_mb(0, 1) + 1000
    assert large.minutes(0, 2) > large.minutes(0, 1) > plan.minutes(0, 1)


def test_planning_looks_at_each_stored_block_a_fixed_number_of_times(load):
    """Counted in lines of Python, which no load on the machine changes."""

    def lines(blocks):
        keys = Keys(
            load(f"name: n{blocks}\nreplications: {blocks}\nblock_size: 1\nsetups: {{}}\nmethods: split")
        )
        (folder := Plan(keys).stored[0].cells[0].fits.folder).mkdir(parents=True)
        for number in range(1, blocks):  # an empty file has the checksum 0
            (folder / f"{number:06d}-{number:06d}.00000000.parquet").touch()
        count = 0

        def trace(*_):
            nonlocal count
            count += 1
            return trace

        plan = Plan(keys)
        assert plan.needs_summary
        sys.settrace(trace)
        batches = plan.batches
        sys.settrace(None)
        assert batches == [[(0, blocks, blocks)]]
        return count

    assert lines(2000) < 11 * lines(200)


def test_the_options_of_an_analysis_are_taken_as_written(load):
    from itemsplit.cli import listed

    options = ["missing:", "id: null", "group: arm", "reference: no", "codes: [no, yes]", "waves: [01, 1.50]"]
    options += ["one_pass: yes", "alpha: 1e-2"]
    study = load("\n      ".join(["analyses:\n  a:\n    file: study.yaml\n    options:", *options]))
    found = listed.keywords(study, "a")
    assert (found["one_pass"], found["alpha"]) == (True, 0.01)
    reading = {"group": "arm", "reference": "no", "codes": [["no", "yes"]], "waves": ["01", "1.50"]}
    assert found["reading"].keywords() == reading


def test_plain_snakemake_takes_a_config_file_alone_and_imports_no_numerical_library(tmp_path):
    (tmp_path / "study.yaml").write_text("name: mine\nsetups: {persons: 50}")
    snakemake = [sys.executable, "-X", "importtime", "-m", "snakemake", "-n", "-s", CLONE / "Snakefile"]

    def run(*arguments):
        return subprocess.run([*snakemake, *arguments], cwd=tmp_path, capture_output=True, text=True)

    mine = run("--cores", "8", "--configfile", "study.yaml")
    assert mine.stdout.count("rule fit:") == 1
    assert "results/mine/summary.csv" in mine.stdout
    assert not {"numba", "pandas", "pyarrow", "scipy"} & set(mine.stderr.split())
    refused = run("--config", "setups={rho: 2}")
    assert refused.returncode == 2
    assert "setups: rho: should be less than 1" in refused.stderr
