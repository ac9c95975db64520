"""A study without a truth has rates and no bias. This one runs each setup until its rate is precise."""

import numpy as np
import pytest
from quoted.pages import assert_table, saved_figure
from quoted.studies import EXACT, Study

TARGET = 0.01
METHODS = {"steady": "(i) steady", "noisy": "(ii) noisy"}
RATES = {
    "power": "Power",
    "test_size": "Test size",
    "false_positive_rate": "False positives",
    "any_false_positive": "Any false positive",
    "false_discovery_rate": "False discoveries",
    "exact_selection": "Exact set",
    "drift_power": "Drift power",
    "drift_false_positive_rate": "Drift false positives",
    "detected": "DIF detected",
    "recovery": "Recovery",
    "adjusted_rand": "Rand index",
    "leaves": "Leaves",
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    config = {
        "generator": "trees",
        "replications": 10,
        "target_mcse": {"detected": TARGET},
        "max_replications": 20,
        "setups": {"items": 6, "structure": ["binary", "numeric"], "persons": [10, 28, 100]},
        "model": ["rasch"],
        "methods": [f"scripted.py:{name}" for name in METHODS],
    }
    return Study(tmp_path_factory.mktemp("rates"), config, ["structure", "persons"], lambda *_: np.nan)


def test_table_2_has_the_rates_and_each_setups_replications(study):
    rows = []
    for setup in study.setups:
        for arm in study.arms:
            means = [study.measures(setup, arm, name)["mean"] for name in RATES]
            rows.append([*map(str, setup.values()), len(study.fits(setup, arm)), METHODS[arm[1]], *means])
    headings = ["Structure", "Persons", "Data sets", "Method", *RATES.values()]
    names = ["structure", "persons", "replications", "method"]
    names += [name + end for name in RATES for end in ("", "_mcse")]
    grid = study.page.table("Means over replications")
    assert_table(grid, study.folder / "table2", headings, rows, EXACT, names=names, repeated=3)


def test_a_setup_stops_when_it_is_precise_and_the_page_names_the_others(study):
    def is_precise(setup, count):
        return all(study.fits(setup, arm).detected[:count].sem() <= TARGET for arm in study.arms)

    counts = [10 if is_precise(setup, 10) else 20 for setup in study.setups]
    assert [len(study.fits(setup, study.arms[0])) for setup in study.setups] == counts
    assert study.page.paragraphs[0] == (
        f"{2 * sum(counts)} fits in 6 setups. Each setup got from 10 to 20 replications, until it met the "
        "target for Monte Carlo error. All methods saw the same simulated data sets. "
        "No fit was flagged and none failed."
    )
    short = [setup for setup in study.setups if not is_precise(setup, 20)]
    assert 0 < len(short) < counts.count(20) < len(counts)  # each of the three ways to end occurs
    names = "; ".join("Structure = {structure}, Persons = {persons}".format(**setup) for setup in short)
    warning = f"{len(short)} of the setups reached max_replications before the target. {names}."
    assert study.page.paragraphs[1] == warning


def test_the_nested_loop_has_the_first_rates(study):
    drawing = saved_figure(study.page, "Nested-loop plot", study.folder / "figures" / "nested_loop")
    assert "It shows 6 of the 12 estimands." in study.page.html
    for panel, name in zip(drawing.panels[:-1], list(RATES)[:6], strict=True):
        assert panel.ylabel == RATES[name]
        means = [study.measures(setup, study.arms[0], name)["mean"][0] for setup in study.setups]
        assert drawing.steps(panel, "steady") == pytest.approx(means, abs=EXACT)


def test_a_factor_that_grows_tenfold_has_each_point_at_its_tick(study):
    drawing = saved_figure(study.page, "Means over replications", study.folder / "figures" / "rates")
    for panel, structure in zip(drawing.panels[:2], ("binary", "numeric"), strict=True):
        assert (panel.title, list(panel.xticks)) == (f"Structure = {structure}", ["10", "28", "100"])
        setups = [{"structure": structure, "persons": int(tick)} for tick in panel.xticks]
        means = [study.measures(setup, study.arms[0], "power")["mean"][0] for setup in setups]
        x, y = drawing.points(panel, "steady").T
        assert x == pytest.approx(list(panel.xticks.values()), abs=0.1)  # the methods stand a little apart
        assert y == pytest.approx(means, abs=EXACT)


def test_a_study_of_another_design_says_nothing_of_the_papers_conclusions(study):
    assert not list(study.folder.glob("conclusions.*"))
