"""The points and curves of an analysis's figures, against the twin."""

import numpy as np
import pytest
from quoted.analyses import WITHIN
from quoted.pages import saved_figure
from scipy.stats import gmean


def figure(case, name, caption):
    return saved_figure(case.page, caption, case.folder / "figures" / name)


def standardised_slopes(twin):
    slopes = np.array([twin.slope(item).estimate for item in twin.items])
    return slopes / gmean(slopes)


def centred_thresholds(twin):
    """In the unit in which the slopes have a geometric mean of 1."""
    locations = np.array([twin.location(item) for item in twin.items])
    return (locations - locations.mean()) * gmean([twin.slope(item).estimate for item in twin.items])


def assert_scatter(case, drawing, what, points):
    (panel,) = drawing.panels
    assert (panel.xlabel, panel.ylabel) == (f"{what}, wave pre", f"{what}, wave post")
    kinds = np.array([case.finding_of(item).capitalize() or "Anchor" for item in case.items])
    assert set(drawing.legend) == set(kinds)
    for kind in drawing.legend:
        assert drawing.points(panel, kind) == pytest.approx(points[kinds == kind], abs=WITHIN)

    (diagonal,) = (np.array(line["points"]) for line in panel.lines if line["marker"] == "None")
    assert diagonal[:, 0] == pytest.approx(diagonal[:, 1])
    named = {text["text"]: text["at"] for text in panel.texts}
    assert case.items[abs(points[:, 1] - points[:, 0]).argmax()] in named
    for item, at in named.items():
        assert at == pytest.approx(points[case.items.index(item)], abs=WITHIN)


def test_figure_2_has_the_centred_thresholds_of_each_wave(case):
    twins = [free if case.final.slopes else equal for equal, free in case.separate_waves.values()]
    points = np.column_stack([centred_thresholds(twin) for twin in twins])
    assert_scatter(case, figure(case, "figure2", "Figure 2. Thresholds"), "Centred threshold", points)


def test_figure_3_has_the_standardised_slopes_of_each_wave(case):
    points = np.column_stack([standardised_slopes(free) for _, free in case.separate_waves.values()])
    assert_scatter(case, figure(case, "figure3", "Figure 3. Slopes"), "Standardised slope", points)


def test_each_split_item_has_a_curve_for_each_previous_answer(case):
    drawing, scores = figure(case, "curves1", "The split items"), range(case.answers.max() + 1)
    assert [panel.title for panel in drawing.panels] == case.split
    assert drawing.xlabel == "Trait"
    assert drawing.ylabel == ("Probability of score 1" if len(scores) == 2 else "Expected score")
    versions = {"First wave": "", **{f"After score {x}": f"_t2_prev{x}" for x in scores}}
    assert list(drawing.legend) == list(versions)
    for panel in drawing.panels:
        assert panel.ylim[0] <= 0 < scores[-1] <= panel.ylim[1]
        for label, suffix in versions.items():
            theta, curve = drawing.points(panel, label).T
            assert theta.min() < -2 < 2 < theta.max()
            assert curve == pytest.approx(case.final.expected_score(panel.title + suffix, theta), abs=WITHIN)
