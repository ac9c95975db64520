"""The setup key `label`, and what a table's note says of the keys that it does not show."""

import pytest
from study.runs import Project, fits_made

import itemsplit

PLAIN = {"persons": 60, "items": 6}
GRIDS = [PLAIN | {"mu": 0.5}, PLAIN | {"n_drifting": 2, "drift": 1}]


def stub(table):
    """The columns that name a row of Table 2."""
    return table.frame().loc[:, :"method"].drop(columns="method")


def test_a_label_keeps_the_data_sets_and_shortens_the_table_and_its_note(tmp_path):
    project = Project(tmp_path, setups=GRIDS)
    assert project.summarise() == fits_made(20, 20)
    before = itemsplit.load_results(project.results)
    project.change(setups=[GRIDS[0] | {"label": "Change"}, GRIDS[1] | {"label": "Drift"}])
    assert project.summarise() == {"summarise": 1}
    after = itemsplit.load_results(project.results)

    assert after.summary["mean"].equals(before.summary["mean"])
    assert set(stub(before.table("table2"))) == {"mu", "n_drifting", "drift"}
    assert stub(after.table("table2")).to_dict("list") == {"label": ["Change", "Drift"]}
    change, drift = (after.table(setups={"label": label}).notes[0] for label in ("Change", "Drift"))
    assert "Persons: 60." in change
    assert "Drift" not in change
    assert "Drifting items: 2. Drift: 1." in drift


def test_every_setup_keeps_its_row_whatever_its_label(tmp_path):
    setups = [
        PLAIN | {"label": ["a", "b"]},
        PLAIN | {"label": "c", "mu": [0.5, 1]},
        PLAIN | {"label": "c", "rho": 0.7},
        PLAIN | {"items": 8},
    ]
    project = Project(tmp_path, setups=setups)
    assert project.summarise() == fits_made(50, 50)
    results = itemsplit.load_results(project.results)
    table = results.table("table2")
    assert stub(table).columns[0] == "label"
    assert set(stub(table)) == {"label", "mu", "rho"}
    assert list(stub(table)["label"]) == ["a", "b", "c", "c", "c", ""]
    assert sorted(table.frame()["mu2_mean"]) == sorted(results.summary.query("estimand == 'mu2'")["mean"])


def test_to_a_users_generator_it_is_an_argument_like_any_other(tmp_path):
    setups = [{"label": "a", "size": 20}, {"label": "b", "size": 30}]
    project = Project(tmp_path, generator="draw.py:draw", setups=setups)
    project.write("draw.py", "def draw(rng, label, size): return rng.integers(2, size=(size, 2, 4))")
    project.summarise()
    table = itemsplit.load_results(project.results).table(rows=["label", "method"])
    assert set(stub(table)) == {"label", "size"}


@pytest.mark.parametrize(("methods", "has_model"), [([], False), (["mine.py:sums"], True)])
def test_the_note_names_no_model_that_no_method_can_use(tmp_path, methods, has_model):
    project = Project(tmp_path, methods=["sum_scores", *methods])
    project.summarise()
    assert ("Model: 2pl." in itemsplit.load_results(project.results).table("table2").notes[0]) == has_model
