"""With too few anchors there is no headline figure, and each assumption has its own fit."""

import numpy as np
import pandas as pd
import pytest
from quoted.analyses import (
    WITHIN,
    Case,
    assert_finding,
    draw,
    item_names,
    population_rows,
    size_rows,
    stated,
    wide,
)
from quoted.pages import assert_says, assert_table
from quoted.twin import Twin
from quoted.twin_scores import person_scores

import itemsplit

UNSPLIT = "no item depends on its earlier answer or drifts"
WEAKEST = "the items with the weakest signs of dependence or drift are sound anchors"
SYMMETRIC = "an earlier answer pulls equally hard either way and split items do not drift"
SPLIT = "q2", "q3", "q4", "q5"


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    """Four of six items depend on their earlier answer, q4 the least."""
    answers = draw(1, 400, 6, 0.5, shifts={2: 1.3, 3: 1.2, 4: 0.6, 5: 1.3})
    return Case(tmp_path_factory.mktemp("short"), answers, "rasch", dict.fromkeys(SPLIT, "shared_slope"))


@pytest.fixture(scope="module")
def alternatives(short):
    return {
        "Unsplit": short.unsplit,
        "Least dependent anchors": short.final.treating(q4="anchor"),
        "Symmetric shift": short.unsplit.treating(**dict.fromkeys(SPLIT, "symmetric")),
    }


def test_the_finding_gives_the_change_under_each_assumption(short, alternatives):
    unsplit, weakest, symmetric = (stated(twin.population()["mu2"]) for twin in alternatives.values())
    rho, naive = (twin.population()["rho12"] for twin in (short.final, short.unsplit))
    changed = person_scores(alternatives["Symmetric shift"], "wle").significant2
    disputed = (changed != short.scores["unsplit"].significant2).sum()
    expected = [
        "There is no single mean change to report: wave post has 2 anchors, and needs 3. "
        f"The mean change is {unsplit} if {UNSPLIT}; {weakest} if {WEAKEST}; {symmetric} if {SYMMETRIC}.",
        "4 of the 6 items depend on their earlier answer: q2, q3, q4, q5. "
        "No item clearly drifts between waves.",
        f"The latent correlation rho between waves pre and post is {stated(rho)}. "
        f"Ignoring the dependence gives {naive.estimate:.5f}.",
        f"{changed.sum():.0f} of 400 scored persons changed significantly, if {SYMMETRIC}. "
        f"The unsplit model disagrees on {disputed} of the 400.",
    ]
    *paragraphs, caution = short.json["finding"]
    assert_finding(paragraphs, expected)
    assert caution.startswith("A stable person-by-item effect would look the same")


def test_the_table_of_assumptions_has_each_fit_under_its_name(short, alternatives):
    twins = alternatives.values()
    rows = population_rows(twins, brief=True) + size_rows(twins, brief=True)
    headings = [f"{name}: {part}" for name in alternatives for part in ("Estimate", "95% interval")]
    parts = "estimate", "95% interval lower", "95% interval upper"
    names = ["Parameter", *(f"{name} {part}" for name in alternatives for part in parts)]
    grid = short.page.table("The mean change under each assumption")
    assert_table(grid, short.tables / "assumptions", ["Parameter", *headings], rows, WITHIN, names=names)

    assert "The least dependent anchors are q1, q4, q6." in short.page.paragraphs
    for name, assumption in zip(alternatives, (UNSPLIT, WEAKEST, SYMMETRIC), strict=True):
        assert f"{name} assumes that {assumption}." in short.page.paragraphs
        stored = short.json["alternatives"][name.lower().replace(" ", "_")]
        assert stored["loglik"] == pytest.approx(alternatives[name].loglik, abs=WITHIN)


def test_table_5_withholds_the_final_mean_and_no_more(short):
    final = pd.read_csv(short.tables / "table5.csv")["Final estimate"][:4].tolist()
    _, *others = (value.estimate for value in short.final.population().values())
    assert final == pytest.approx([np.nan, *others], abs=WITHIN, nan_ok=True)
    assert short.json["final"]["population"]["mu2"]["estimate"] is None


def test_persons_items_and_curves_are_those_of_the_symmetric_shift(short, alternatives):
    twin = alternatives["Symmetric shift"]
    persons, change = pd.read_csv(short.folder / "persons.csv"), person_scores(twin, "wle").change2
    assert set(persons.assumption) == {"symmetric_shift"}
    assert persons.final_change2.tolist() == pytest.approx(change.tolist(), abs=WITHIN)
    table6 = pd.read_csv(short.tables / "table6.csv", index_col=["Quantity", "Model"])
    assert table6.Mean["Change to wave post", "Symmetric shift"] == pytest.approx(change.mean(), abs=WITHIN)

    table4 = pd.read_csv(short.tables / "table4.csv", index_col="Item")
    drawing = short.page.figure("The split items")
    for item, panel in zip(SPLIT, drawing.panels, strict=True):
        version = f"{item}_t2_prev1"
        assert table4["Later location After 1"][item] == pytest.approx(twin.location(version), abs=WITHIN)
        theta, curve = drawing.points(panel, "After score 1").T
        assert curve == pytest.approx(twin.expected_score(version, theta), abs=WITHIN)
        d = (twin.location(f"{item}_t2_prev0") - twin.location(version)) / 2
        assert short.json["alternatives"]["symmetric_shift"]["shifts"][item]["estimate"] == pytest.approx(
            d, abs=WITHIN
        )


def test_where_all_items_depend_no_anchor_is_left():
    answers = draw(1, 400, 5, 0.5, shifts=dict.fromkeys(range(1, 6), 1.3))
    finding = itemsplit.analyze(itemsplit.read(wide(answers)), "rasch", test="shift").finding
    assert finding[0].startswith(
        "There is no single mean change to report: wave post has no anchors, and needs 3."
    )
    assert finding[1] == "All 5 items depend on their earlier answer."


def test_the_finding_names_the_assumptions_whose_fits_are_flagged():
    answers = draw(1, 400, 6, 0.5, shifts={2: 1.3, 3: 1.2, 4: 0.6, 5: 1.3})
    answers[:, :, 0] = 1
    first = itemsplit.analyze(itemsplit.read(wide(answers)), "rasch", test="shift").finding[0]
    assert "wave post has 1 anchor, and needs 3." in first  # an item that never varies is no anchor
    assert first.endswith("These fits are flagged: unsplit, least dependent anchors, symmetric shift.")


def test_where_items_only_drift_the_weaker_is_the_anchor():
    answers = draw(1, 600, 4, 0.5, drifts={2: 1.3, 3: -0.8})
    twin = Twin(answers, item_names(answers), slopes=False)
    anchored = twin.treating(q2="drift")
    unsplit, weakest = (stated(each.population()["mu2"]) for each in (twin, anchored))
    first, *_, last = itemsplit.analyze(itemsplit.read(wide(answers)), "rasch", test="shift").finding
    expected = (
        "There is no single mean change to report: wave post has 2 anchors, and needs 3. "
        f"The mean change is {unsplit} if {UNSPLIT}; {weakest} if {WEAKEST}."
    )
    assert_says(first, expected, WITHIN)
    changed = person_scores(anchored, "wle").significant2.sum()
    assert last.startswith(f"{changed:.0f} of 600 scored persons changed significantly, if {WEAKEST}.")
