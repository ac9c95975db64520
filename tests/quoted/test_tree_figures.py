"""The plot of a tree and the graphical model test, against R's psychotree."""

import numpy as np
import pytest
from quoted.pages import saved_figure
from quoted.trees import ITEMS, LEAVES, NODES, SPLITS, WITHIN, R, errors

GROUPS = {"early": slice(3), "(other items)": slice(3, None)}
BRANCHES = {2: "f", 5: "m", 3: "east, north", 4: "west", 6: "≤ 40.18", 7: "> 40.18"}


@pytest.fixture(scope="module")
def plot(grown):
    return saved_figure(grown.page, "Each leaf's item difficulties", grown.folder / "tree")


def by_item(values):
    return np.column_stack([np.arange(1, 11), values])


def test_each_leaf_has_its_difficulties_and_their_difference_from_all(plot):
    profiles, differences = plot.panels[1:5], plot.panels[5:]
    assert (profiles[0].ylabel, differences[0].ylabel) == ("Difficulty", "Difference\nfrom all")
    overall = np.array(NODES[1]["difficulty"])
    for leaf, profile, difference in zip(LEAVES, profiles, differences, strict=True):
        assert difference.xticks == {item: number for number, item in enumerate(ITEMS, start=1)}
        assert plot.points(profile, "All persons") == pytest.approx(by_item(overall), abs=WITHIN)
        for name, members in GROUPS.items():
            for panel, values in (profile, leaf["difficulty"]), (difference, leaf["difficulty"] - overall):
                assert plot.points(panel, name) == pytest.approx(by_item(values)[members], abs=WITHIN)


def test_each_branch_leads_to_its_node_and_each_leaf_stands_over_its_panels(plot):
    diagram = plot.panels[0]
    at = {text["text"]: text["at"] for text in diagram.texts}
    boxes = {node["id"]: at[f"[{node['id']}] {node['variable']}\np < 0.001"] for node in SPLITS}
    boxes |= {leaf["id"]: at[f"[{leaf['id']}] leaf\nn = {leaf['n']}"] for leaf in LEAVES}
    joined = [[line["points"][0], line["points"][-1]] for line in diagram.lines]
    for node in SPLITS:
        for child in node["children"]:
            (x, y), (label_x, label_y) = boxes[child], at[BRANCHES[child]]
            assert [boxes[node["id"]], boxes[child]] in joined
            assert label_x == x
            assert y < label_y < boxes[node["id"]][1]
    for leaf, *panels in zip(LEAVES, plot.panels[1:5], plot.panels[5:], strict=True):
        assert all(panel.box[0] < boxes[leaf["id"]][0] / diagram.xlim[1] < panel.box[2] for panel in panels)


def test_the_model_test_sets_high_scorers_against_low_ones(grown):
    drawing = grown.page.figure("The graphical model test")
    (panel,) = drawing.panels
    assert (panel.xlabel, panel.ylabel) == tuple(
        f"Difficulty, median raw score: {side}" for side in ("low", "high")
    )
    points = np.column_stack([R["low"]["difficulty"], R["high"]["difficulty"]])
    reach = 1.96 * np.column_stack([errors(R["low"]), errors(R["high"])])
    for name, members in GROUPS.items():
        assert drawing.points(panel, name) == pytest.approx(points[members], abs=WITHIN)
        half_bars = [reach[members] * axis for axis in np.eye(2)]  # the level ones, then the upright ones
        ends = np.concatenate(
            [np.stack([points[members] - half, points[members] + half], 1) for half in half_bars]
        )
        assert drawing.bars(panel, name) == pytest.approx(ends, abs=WITHIN)

    apart = abs(points[:, 1] - points[:, 0]) > np.hypot(*reach.T)
    assert sorted(text["text"] for text in panel.texts) == np.array(ITEMS)[apart].tolist() != []
    for text in panel.texts:
        assert text["at"] == pytest.approx(points[ITEMS.index(text["text"])], abs=WITHIN)
