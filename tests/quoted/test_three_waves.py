"""An analysis of three waves names the right wave beside each number. The numbers are R mirt's."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from quoted.analyses import WITHIN, assert_finding, command, stated
from quoted.pages import Page
from quoted.twin import Estimate, Twin, Z
from scipy.special import expit

STORED = Path(__file__).parents[1] / "data" / "longitudinal"
UNSPLIT, FINAL = json.loads((STORED / "three_waves.json").read_text())["fits"][:2]  # the two Rasch fits


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("three_waves")
    # At 5%, an item would be flagged for drift by chance, and the final model would not be the stored one.
    options = "--model", "rasch", "--test", "shift", "--alpha", "0.001"
    command("analyze", STORED / "three_waves.csv", *options, "--out", folder)
    return folder


def wald(fit, name):
    estimate, se = (fit["population"][name][key] for key in ("estimate", "se"))
    return Estimate(estimate, se, estimate - Z * se, estimate + Z * se)


def significant(persons, model, wave):
    change = persons[f"{model}_theta{wave}"] - persons[f"{model}_theta1"]
    assert persons[f"{model}_change{wave}"].tolist() == pytest.approx(change.tolist(), abs=2e-6)
    return abs(change) > Z * np.hypot(persons[f"{model}_se{wave}"], persons[f"{model}_se1"])


def test_the_finding_is_of_the_last_wave_and_rho_of_the_first_two(folder):
    persons = pd.read_csv(folder / "persons.csv")
    unsplit, final = (significant(persons, model, 3) for model in ("unsplit", "final"))
    expected = [
        "The change is real, with the flagged items allowed for. From wave t1 to wave t3 the mean moved by "
        f"{stated(wald(FINAL, 'mu3'), ' logits')}. "
        f"The unsplit model, which treats every item as an anchor, gives {stated(wald(UNSPLIT, 'mu3'))}.",
        "2 of the 12 items depend on their earlier answer: item05, item08. "
        "No item clearly drifts between waves.",
        f"The latent correlation rho between waves t1 and t2 is {stated(wald(FINAL, 'rho12'))}. "
        f"Ignoring the dependence gives {wald(UNSPLIT, 'rho12').estimate:.5f}.",
        f"{final.sum()} of 600 scored persons changed significantly. "
        f"The unsplit model disagrees on {(final != unsplit).sum()} of the 600.",
    ]
    assert_finding(json.loads((folder / "analysis.json").read_text())["finding"], expected)


def test_table_5_labels_each_wave_and_pair_of_waves(folder):
    table = pd.read_csv(folder / "tables" / "table5.csv", index_col="Parameter")
    labels = {f"mu{t}": f"Mean change, wave t{t}" for t in (2, 3)}
    labels |= {f"sigma{t}": f"SD at wave t{t}" for t in (1, 2, 3)}
    labels |= {f"rho{s}{t}": f"ρ, waves t{s} and t{t}" for s, t in ((1, 2), (1, 3), (2, 3))}
    for model, fit in ("Unsplit", UNSPLIT), ("Final", FINAL):
        for name, label in labels.items():
            shown = table.loc[label, [f"{model} estimate", f"{model} SE"]].tolist()
            assert shown == pytest.approx(wald(fit, name)[:2], abs=WITHIN)


def test_persons_are_counted_at_each_later_wave(folder):
    persons, expected = pd.read_csv(folder / "persons.csv"), []
    disagree = np.zeros(len(persons), bool)
    for wave in 2, 3:
        unsplit, final = (significant(persons, model, wave) for model in ("unsplit", "final"))
        expected.append([f"t{wave}", *pd.crosstab(~unsplit, ~final).to_numpy().ravel(), 0])
        disagree |= unsplit != final
    assert pd.read_csv(folder / "tables" / "agreement.csv").to_numpy().tolist() == expected
    assert persons.disagree.tolist() == disagree.tolist()
    listed = ", ".join(map(str, persons.id[disagree][:50]))
    assert (
        Page(folder / "report.html")
        .paragraph("The models disagree")
        .endswith(f"{listed}, and {disagree.sum() - 50} more.")
    )


def test_table_6_has_each_wave_and_each_change(folder):
    persons, table = pd.read_csv(folder / "persons.csv"), pd.read_csv(folder / "tables" / "table6.csv")
    labels = {f"Location at wave t{t}": f"theta{t}" for t in (1, 2, 3)}
    labels |= {f"Change to wave t{t}": f"change{t}" for t in (2, 3)}
    means = {label: persons[f"final_{name}"].mean() for label, name in labels.items()}
    assert table[table.Model == "Final"].set_index("Quantity").Mean.to_dict() == pytest.approx(
        means, abs=1e-6
    )


def test_items_and_curves_name_the_wave_and_the_previous_answer(folder):
    table = pd.read_csv(folder / "tables" / "items.csv", index_col=["Item", "Version"])
    drawing = Page(folder / "report.html").figure("The split items")
    for item, panel in zip(FINAL["split"], drawing.panels, strict=True):
        for wave, previous in (2, 0), (2, 1), (3, 0), (3, 1):
            threshold = FINAL["items"][f"{item}_t{wave}_prev{previous}"]["b"]
            assert table.Threshold[item, f"wave t{wave}, after {previous}"] == pytest.approx(
                threshold, abs=WITHIN
            )
            theta, curve = drawing.points(panel, f"After score {previous}, wave t{wave}").T
            assert curve == pytest.approx(expit(theta - threshold), abs=WITHIN)


def test_figure_2_sets_each_later_wave_against_the_first(folder):
    drawing = Page(folder / "report.html").figure("Figure 2")
    answers = pd.read_csv(STORED / "three_waves.csv")
    for wave, panel in zip(("t2", "t3"), drawing.panels, strict=True):
        assert (panel.xlabel, panel.ylabel) == (
            "Centred threshold, wave t1",
            f"Centred threshold, wave {wave}",
        )
        points = drawing.points(panel, "Split")
        for column, name in enumerate(("t1", wave)):
            alone = answers.filter(like=f"_{name}").to_numpy()
            twin = Twin(
                np.stack([alone, np.full_like(alone, -1)], axis=1), [f"i{i}" for i in range(12)], False
            )
            thresholds = np.array([twin.location(item) for item in twin.items])
            assert points[:, column] == pytest.approx((thresholds - thresholds.mean())[[4, 7]], abs=WITHIN)
