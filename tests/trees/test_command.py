import json
import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from trees.twins import as_frame, draw, three_groups

import itemsplit
from itemsplit.cli import main


@pytest.fixture
def command(tmp_path):
    three_groups().to_csv(tmp_path / "quiz.csv", index=False)
    return ["tree", str(tmp_path / "quiz.csv"), "--covariates", "age,sex,school"]


def test_json_is_what_python_gives(command, capsys):
    assert main([*command, "--levels", "school=west,north,east", "--json"]) == 0
    expected = itemsplit.tree(
        three_groups(), ["age", "sex", "school"], ordered={"school": ["west", "north", "east"]}
    )
    printed = json.loads(capsys.readouterr().out)
    assert printed == expected.to_dict()
    assert (printed["nodes"][1]["split"], printed["nodes"][1]["children"]) == (None, None)


def test_a_plain_tree_loads_no_heavy_library(command):
    script = f"import sys, itemsplit.cli as c; c.main({command}); "
    script += "print({'scipy.stats', 'matplotlib'} & set(sys.modules))"
    lines = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert (lines[0], lines[-1]) == ("Rasch tree: 900 persons, 12 items, 3 leaves", "set()")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--ordered", "school"], "--levels 'school="),
        (["--levels", "a,b,c"], "a name and a list"),
        (["--stability", "0"], "refits"),
        (["--item-groups", "x=i01"], "--out"),
        (["--item-groups", "x=i99", "--out", "out"], "i99"),
        (["--item-groups", "x=i01", "--item-groups", "y=i01", "--out", "out"], "more than one group"),
        (["--out", "quiz.csv/out"], "is a file"),
    ],
)
def test_bad_options_exit_with_2(command, options, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(command + options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_input_is_never_overwritten(tmp_path, capsys):
    three_groups().to_csv(path := tmp_path / "persons.csv", index=False)
    before = path.read_bytes()
    assert main(["tree", str(path), "--covariates", "age,sex,school", "--out", str(tmp_path)]) == 2
    assert "overwrite" in capsys.readouterr().err
    assert path.read_bytes() == before


def test_the_report_is_self_contained_and_keeps_text_as_text(tmp_path):
    frame = three_groups().rename(columns={"i02": "=1+1", "i07": "<b>$x_$"}).assign(id=range(1000, 1900))
    frame.assign(sex=frame.sex.replace({"m": "<script>$\\frac$"})).to_csv(tmp_path / "quiz.csv", index=False)
    options = ["--covariates", "age,sex,school", "--stability", "5", "--item-groups", "_first=i01,i03"]
    assert main(["tree", str(tmp_path / "quiz.csv"), *options, "--out", str(tmp_path / "out")]) == 0
    page = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert not any(text in page for text in ("<script", "<b>", "http:", "https:"))
    assert page.count("data:image/png") == 2
    assert ",=1+1" not in (tmp_path / "out" / "items.csv").read_text()
    persons = pd.read_csv(tmp_path / "out" / "persons.csv")
    assert persons.id.tolist() == frame.id.tolist()
    assert persons.leaf[frame.sex == "f"].nunique() == 1


@pytest.mark.parametrize(
    ("n", "categories", "finding"), [(300, 3, "no split"), (4, 2, "No covariate was tested")]
)
def test_reports_without_a_split(tmp_path, n, categories, finding):
    rng = np.random.default_rng(0)
    frame = as_frame(draw(rng, rng.standard_normal(n), np.zeros(5), categories)).assign(x=np.arange(n) % 2)
    page = itemsplit.write_tree_report(itemsplit.tree(frame, ["x"], model="pcm"), tmp_path).read_text()
    assert finding in page
    assert ("Thresholds" in page) == (categories > 2)


@pytest.mark.parametrize("groups", [2, 4, 10, 40])
def test_no_label_in_the_plot_covers_another(groups):
    rng = np.random.default_rng(1)
    x = np.repeat(np.arange(groups), 400)
    frame = as_frame(draw(rng, rng.standard_normal(len(x)), 1.2 * rng.standard_normal((groups, 20))[x]))
    name = "federal state in which school was finished"
    tree = itemsplit.tree(frame.assign(**{name: [f"Rheinland-Pfalz {i}" for i in x]}), [name])
    figure = itemsplit.plot_tree(tree)
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [text.get_window_extent(renderer) for text in figure.axes[0].texts]
    assert len(tree.leaves) == groups
    assert (len(figure.axes) == 1 + 2 * groups) if groups <= 24 else (len(figure.axes) <= 49)
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
