"""The default analysis: its answer against simulated truth, and its page against counts made here."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from oracle import draw, responses
from quoted.analyses import command

import itemsplit

EVERY = {"persons": 1500, "items": 8, "rho": 0.7, "mu": 0.4, "slopes": 1.3}


def numbers(text):
    return [float(each.replace(",", "")) for each in re.findall(r"-?\d[\d,]*(?:\.\d+)?", text)]


@pytest.mark.parametrize(
    ("cause", "more", "words"),
    [
        ("none", {}, "No item clearly depends on its earlier answer."),
        ("memory", {"dependent": range(8), "shift": 0.7}, "The data favour memory"),
        ("stable", {"stable": 2.0}, "The data favour a stable effect"),
        ("both", {"dependent": range(8), "shift": 0.5, "stable": 1.5, "categories": 3}, "The data show both"),
    ],
)
def test_the_change_and_rho_are_right_whatever_the_cause(cause, more, words):
    analysis = itemsplit.analyze(draw(1, **EVERY, **more), "gpcm")
    assert analysis.to_dict()["cause"]["verdict"] == cause
    assert words in " ".join(analysis.finding)
    assert len(analysis.split) == (0 if cause == "none" else 8)
    for name, truth in {"mu2": 0.4, "rho12": 0.7}.items():
        value = analysis.final.population[name]
        assert abs(value.estimate - truth) < 2.6 * value.se < 0.16
    assert (analysis.unsplit.population["rho12"].lower > 0.75) == (cause != "none")


def test_memory_on_a_hard_test_is_not_called_a_change():
    data = itemsplit.simulate(persons=1500, items=8, n_dependent=8, shift=0.5, difficulty=1.5)
    analysis = itemsplit.analyze(data)
    assert analysis.unsplit.population["mu2"].upper < 0
    assert analysis.finding[0].startswith("There is no clear change from wave t1 to wave t2.")


def test_a_dependent_item_is_tested_for_drift_too():
    analysis = itemsplit.analyze(draw(3, **EVERY, stable=1.2, drifts={3: 1.0}))
    assert analysis.drift == ["i3"]
    assert "i3" in analysis.split
    assert all(test.df == 1 for test in analysis.selection.drift_tests.values())
    assert analysis.final.population["mu2"].lower < 0.4 < analysis.final.population["mu2"].upper


def test_items_that_disagree_about_the_change_widen_its_interval():
    drifts = dict(enumerate([0.3, -0.3] * 4))
    calm, torn = (itemsplit.analyze(draw(3, **EVERY, drifts=each)) for each in ({}, drifts))
    # The first is the error of a mean of 8 such drifts, and the second that if either half is sound.
    assert 0.3 / 1.3 / np.sqrt(7) < torn.joint.linking_error < 0.3 / 1.3
    assert torn.final.population["mu2"].se > 1.8 * calm.final.population["mu2"].se
    assert "linking error" in " ".join(torn.finding)
    assert "linking error" not in " ".join(calm.finding)


@pytest.mark.parametrize(("wave", "left"), [(0, 0), (1, 0), (1, 5), (1, 60)])
def test_an_item_that_all_but_vanishes_at_a_wave_counts_as_if_it_were_left_out(wave, left):
    answers = draw(8, mu=-0.5, slopes=1.5).answers.copy()
    without = itemsplit.analyze(responses(np.delete(answers, 3, axis=2))).final.population["mu2"]
    answers[left:, wave, 3] = 0
    analysis = itemsplit.analyze(responses(answers))
    assert analysis.drift == ["i3"]
    assert analysis.final.population["mu2"] == pytest.approx(without, abs=without.se / 2)


def test_an_item_on_which_nobody_changes_is_dependent_and_a_copied_wave_is_refused():
    answers = draw(7, persons=150, items=6, slopes=1.5).answers.copy()
    answers[:, 1, 2] = answers[:, 0, 2]
    assert "i2" in itemsplit.analyze(responses(answers)).split
    answers[:, 1] = answers[:, 0]
    with pytest.raises(itemsplit.InputError, match="a copy of the other"):
        itemsplit.analyze(responses(answers))


def test_strong_memory_is_found_in_a_small_sample():
    assert itemsplit.analyze(itemsplit.simulate(persons=200, items=5, n_dependent=1, shift=2)).split == [
        "item03"
    ]


def test_two_separate_samples_give_the_change_and_no_stable_effect():
    answers = draw(8, slopes=1.5).answers.copy()
    answers[:150, 0] = answers[150:, 1] = -1
    analysis = itemsplit.analyze(responses(answers))
    assert analysis.final.stable == {}
    assert analysis.final.population["mu2"][0] == pytest.approx(
        analysis.unsplit.population["mu2"][0], abs=0.01
    )


@pytest.mark.parametrize("more", [{"stable": 1.5}, {"dependent": range(16), "shift": 0.5}])
def test_unchanged_persons_are_flagged_at_the_nominal_rate(more):
    data = draw(4, persons=1200, items=16, rho=1.0, mu=0.0, slopes=1.3, categories=3, **more)
    assert 0.025 < itemsplit.analyze(data, "gpcm").persons["final_significant2"].mean() < 0.07


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """The drug lowers the mean by 0.8 more than the control does. A tenth leave after the first wave."""
    folder = tmp_path_factory.mktemp("joint")
    data = draw(5, 900, 6, effects=[[0, 0], [0, -0.8]], mu=-0.3, slopes=1.3, categories=3, stable=1.0)
    answers = np.where(data.answers < 0, np.nan, data.answers)
    answers[:90, 1] = np.nan
    names = [f"q{i}_{wave}" for wave in ("pre", "post") for i in range(6)]
    frame = pd.DataFrame(answers.reshape(900, -1), columns=names).astype("Int64")
    frame.assign(arm=np.array(["control", "drug"])[data.group]).to_csv(folder / "trial.csv", index=False)
    out = folder / "out"
    printed = command("analyze", folder / "trial.csv", "--model", "gpcm", "--group", "arm", "--out", out)
    stored = json.loads((out / "analysis.json").read_text(encoding="utf-8"))
    sums = {
        arm: np.nanmean(answers[data.group == g].sum(axis=2), axis=0)
        for g, arm in enumerate(("control", "drug"))
    }
    return SimpleNamespace(out=out, printed=printed, json=stored, sums=sums, group=data.group)


def test_the_answer_names_the_waves_the_groups_and_the_points(trial):
    control, effect = trial.json["finding"][0].split(". ")
    assert control.startswith(
        "The change is real in group control: from wave pre to wave post its mean changed by -0."
    )
    assert effect.startswith("Against group control, the change of group drug differs by -0.")
    assert effect.endswith("points lower, which is a clear difference.")
    final, fell = trial.json["final"], {arm: first - last for arm, (first, last) in trial.sums.items()}
    quoted = [
        (control, final["population"]["mu2"], -0.3, fell["control"]),
        (effect, final["groups"]["drug"]["difference2"], -0.8, fell["drug"] - fell["control"]),
    ]
    for sentence, value, truth, observed in quoted:
        size, _, lower, upper, points, *_ = numbers(sentence)
        assert [size, lower, upper] == [round(value[key], 2) for key in ("estimate", "lower", "upper")]
        assert lower < truth < upper
        assert points == pytest.approx(observed, abs=0.2)
    assert "which is a fall of about" in control
    assert control.endswith("on the sum score of 0 to 12")
    assert "The change is real in group control" in trial.printed


def test_the_page_counts_the_persons_at_each_wave_and_those_who_changed(trial):
    table, persons = pd.read_csv(trial.out / "tables" / "waves.csv"), pd.read_csv(trial.out / "persons.csv")
    assert table["Persons"].tolist() == [450, 405, 450, 405]
    points = table.filter(like="Points").squeeze().tolist()
    assert points == pytest.approx([*trial.sums["control"], *trial.sums["drug"]], abs=0.2)
    z = persons["final_change2"] / persons["final_change2_se"]
    for word, chosen in {"Rose": z > 1.96, "Fell": z < -1.96, "Unclear": z.abs() <= 1.96}.items():
        assert (
            table.filter(like=word).squeeze()[[1, 3]].tolist() == chosen.groupby(trial.group).sum().tolist()
        )
    assert numbers(trial.json["finding"][1]) == [810, (z > 1.96).sum(), (z < -1.96).sum()]
    assert set(persons["reason"].dropna()) == {"no answers at wave post"}


def test_table_5_sets_the_unsplit_and_the_split_only_fit_beside_the_final_one(trial):
    table = pd.read_csv(trial.out / "tables" / "table5.csv").set_index("Parameter")
    rho = table.filter(like="estimate").loc["ρ, waves pre and post"].iloc[0].tolist()
    stored = [
        trial.json[key]["population"]["rho12"]["estimate"] for key in ("unsplit", "split_only", "final")
    ]
    assert rho == pytest.approx(stored)
    assert rho[0] > rho[2] > rho[1]  # ignoring a stable effect inflates rho, and splitting overcorrects
    # It is that of the control arm alone, which has half of the persons.
    assert abs(rho[2] - 0.6) < 2.6 * trial.json["final"]["population"]["rho12"]["se"] < 0.15 * np.sqrt(2)
    assert (trial.json["format_version"], trial.json["alternatives"]) == (2, {})
