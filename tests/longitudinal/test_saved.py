"""A saved model: what it holds, what it refuses, and the scores of new persons."""

import csv
import json
from dataclasses import replace
from itertools import product

import numpy as np
import oracle
import pandas as pd
import pytest
from oracle import draw, responses
from scipy.optimize import brentq
from scipy.special import expit, softmax

import itemsplit
from itemsplit import InputError
from itemsplit.cli import main

SPLIT = {"split": ["i1", "i2"], "drift": ["i3"]}
CASES = {
    "rasch": ({}, {"model": "rasch", "se": False}),
    "split": ({"dependent": [1, 2], "missing": 0.15}, {**SPLIT, "paired": "i5"}),
    "symmetric": ({"categories": 4, "dependent": [1]}, {"model": "gpcm", **SPLIT, "split_form": "symmetric"}),
    "gaps": ({"categories": 5, "persons": 40}, {"model": "pcm", **SPLIT}),
    "groups": ({"effects": [[0, 0], [0.4, 0.9], [-0.3, 0]], "missing": 0.1}, {**SPLIT, "se": "sandwich"}),
    "rho_one": ({"rho": 1.0, "items": 12, "dependent": [1, 2, 3]}, {}),
    "three_waves": ({"waves": 3, "missing": 0.1}, {"model": "rasch", **SPLIT}),
    "markov": ({"waves": 5}, {"split": "i1", "split_form": "penalised", "trait": "markov"}),
    "no_anchor": ({}, {"split": "all"}),
}


def assert_same_scores(found, expected):
    pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-6)


@pytest.fixture
def saved(tmp_path):
    def save(fit):
        fit.save(tmp_path / "model.json")
        return tmp_path / "model.json"

    return save


@pytest.mark.parametrize("name", CASES)
def test_the_fitted_persons_get_their_scores_from_the_saved_model(name, saved, tmp_path):
    drawn, stated = CASES[name]
    data = draw(1, **drawn)
    data.to_frame().to_csv(file := tmp_path / "answers.csv", index_label="id")
    data = itemsplit.read(file, group="group" if data.groups else None)
    fit = itemsplit.fit(data, **stated)
    model = itemsplit.load(saved(fit))
    for method in ("wle", "ml", "eap"):
        expected = itemsplit.person_scores(fit, method)
        assert expected["theta1"].notna().mean() > 0.5
        assert_same_scores(itemsplit.score(model, file, method), expected)
        assert_same_scores(itemsplit.score(model, data, method), expected)

    assert (model.status, model.population, model.groups) == (fit.status, fit.population, fit.groups)
    assert (model.split_forms, model.drift, model.codebook) == (fit.split_forms, fit.drift, data.codebook)
    pd.testing.assert_frame_equal(model.item_table(), fit.item_table(), rtol=1e-9)


def test_a_persons_score_does_not_depend_on_who_else_is_scored(saved):
    data = draw(2, dependent=[1], missing=0.1, effects=[[0, 0], [0.3, 0.8]])
    fit = itemsplit.fit(data, **SPLIT)
    model = itemsplit.load(saved(fit))
    for method, row in product(("wle", "eap"), (0, 7, 299)):
        alone = replace(data, answers=data.answers[[row]], group=data.group[[row]])
        expected = itemsplit.person_scores(fit, method).iloc[[row]].reset_index(drop=True)
        assert_same_scores(itemsplit.score(model, alone, method).reset_index(drop=True), expected)


@pytest.mark.parametrize("rho", [0.6, 1.0])
def test_new_persons_posteriors_are_the_twins(rho, saved):
    fit = itemsplit.fit(draw(3, rho=rho, items=12, persons=500, dependent=[1, 2]), split="i1", drift="i3")
    answers = draw(4, items=12, persons=20, missing=0.2).answers.copy()
    answers[0, 0], answers[0, 1], answers[1, 1] = 0, 1, -1  # a change that the fit never saw, and a drop-out
    new = responses(answers)
    scores = itemsplit.score(saved(fit), new, "eap")
    for (theta, total), found in zip(oracle.posteriors(fit, 101, new), scores["theta1"], strict=True):
        assert found == pytest.approx(softmax(total) @ theta[0], abs=1e-3)


def test_answers_that_the_fits_grid_loses_get_a_finer_one():
    fit = itemsplit.fit(draw(5, rho=1.0, items=60, persons=400, mu=0, slopes=2.0, dependent=[30]), "rasch")
    solved = np.arange(30, 61, 2)[:, None]  # from the same answers at both waves, to none and then all
    new = responses(np.stack([np.arange(60) < 60 - solved, np.arange(60) < solved], axis=1).astype(int))
    scores = itemsplit.score(fit, replace(new, codes=fit.data.codes), "eap")
    for (theta, total), (_, row) in zip(oracle.posteriors(fit, 161, new), scores.iterrows(), strict=True):
        mean = softmax(total) @ theta[0]
        expected = mean, np.sqrt(softmax(total) @ (theta[0] - mean) ** 2)
        assert (row["theta1"], row["se1"]) == pytest.approx(expected, abs=0.01)


def test_an_answer_that_the_fit_never_met_gives_a_reason_and_no_score():
    data = draw(6, categories=3)
    answers = data.answers.copy()
    answers[:, :, 7] = answers[:, :, 7].clip(max=1)
    fit = itemsplit.fit(replace(data, answers=answers), "pcm")
    new = answers[:3].copy()
    new[0, 1, 7], new[2], new[2, 0, 7] = 2, -1, 2
    scores = itemsplit.score(fit, replace(data, answers=new))
    assert list(scores["reason"]) == [
        "an answer to i7 that the fit never met at wave 2",
        "",
        "an answer to i7 that the fit never met at wave 1; no answers at wave 2",
    ]
    assert scores["theta2"].isna().tolist() == [True, False, True]
    assert scores["theta1"].iloc[0] == pytest.approx(itemsplit.person_scores(fit)["theta1"].iloc[0], abs=1e-6)
    assert itemsplit.score(fit, replace(data, answers=new[2:]), "eap")["theta1"].isna().all()


def test_an_anchor_counts_at_a_wave_at_which_the_fit_lacked_it_and_a_drifting_item_does_not():
    data = draw(7)
    answers = data.answers.copy()
    answers[:, 1, :2] = -1
    fit = itemsplit.fit(responses(answers), "rasch", drift="i1")
    scores = itemsplit.score(fit, data, "ml")
    counted = [0, *range(2, 8)]
    b = np.array([fit.versions[f"i{i}"].location for i in counted])
    for total, theta in zip(data.answers[:30, 1, counted].sum(axis=1), scores["theta2"], strict=False):
        assert expit(theta - b).sum() == pytest.approx(total, abs=1e-4) or total in (0, 7)
    assert "300, to i1" in scores.attrs["notes"][-1]


def test_the_table_is_the_mean_over_all_patterns_of_each_sum():
    fit = itemsplit.fit(
        draw(8, items=4, categories=3, slopes=[0.7, 1.6], effects=[[0, 0], [0, 1]]), "gpcm", drift="i3"
    )
    table = itemsplit.score_table(fit).set_index(["wave", "group", "sum_score"])
    assert (list(table), len(table)) == (["eap", "eap_se"], 2 * 2 * 9)
    z = np.linspace(-8, 8, 1601)
    theta = fit.groups["b"]["mu2"].estimate + fit.groups["b"]["sigma2"].estimate * z
    logs = [oracle.log_probabilities(fit.versions[name], theta) for name in ("i0", "i1", "i2", "i3_t2")]
    weights = np.zeros((9, len(z)))
    for pattern in product(range(3), repeat=4):
        weights[sum(pattern)] += np.exp(sum(log[y] for log, y in zip(logs, pattern, strict=True)) - z**2 / 2)
    weights /= weights.sum(axis=1, keepdims=True)
    own = table.loc["2", "b"]
    assert list(own["eap"]) == pytest.approx(weights @ theta, abs=1e-6)
    assert list(own["eap_se"]) == pytest.approx(
        np.sqrt(weights @ theta**2 - (weights @ theta) ** 2), abs=1e-6
    )


def test_with_equal_slopes_the_table_solves_the_score_equations():
    fit = itemsplit.fit(draw(9), "rasch", paired="i4")
    table = itemsplit.score_table(fit).set_index(["wave", "sum_score"]).loc["2"]
    b = np.array([version.location for version in fit.versions.values()])

    def warm(theta, total):
        p = expit(theta - b)
        return total - p.sum() + (p * (1 - p) * (1 - 2 * p)).sum() / (p * (1 - p)).sum() / 2

    assert list(table["wle"]) == pytest.approx(
        [brentq(warm, -9, 9, (total,)) for total in range(9)], abs=1e-5
    )
    p = expit(table["ml"].to_numpy()[1:-1, None] - b)
    assert p.sum(axis=1) == pytest.approx(range(1, 8), abs=1e-5)
    assert list(table["ml_se"])[1:-1] == pytest.approx((p * (1 - p)).sum(axis=1) ** -0.5, abs=1e-5)
    assert table["ml"].iloc[[0, -1]].isna().all()


def test_a_wave_with_split_items_has_no_table():
    table = itemsplit.score_table(itemsplit.fit(draw(9), split="i2"))
    assert set(table["wave"]) == {"1"}
    assert "Wave 2 has no table" in table.attrs["notes"][0]


def test_the_file_holds_no_person(saved, tmp_path):
    frame = (
        draw(10, persons=997, items=12)
        .to_frame()
        .assign(id=[f"Patient{n}" for n in range(997)], ward="Oncology")
    )
    (file := tmp_path / "Smith.csv").write_text(
        frame.to_csv(index=False) + "Left early: Mrs Jones" + "," * 25
    )
    fit = itemsplit.fit(file)
    assert "Mrs Jones" in " ".join(fit.data.notes)
    text = saved(fit).read_text()
    assert not [word for word in ("Patient", "Jones", "Oncology", "Smith") if word in text]

    def longest(value):
        members = list(value.values()) if isinstance(value, dict) else value
        return max([len(members), *map(longest, members)]) if isinstance(members, list) else 0

    assert longest(json.loads(text)) == len(fit.calibration.x)


def edit(text, **changes):
    return json.dumps(json.loads(text) | changes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged.*not complete JSON"),
        (lambda text: "", "damaged"),
        (lambda text: text.replace('"value": 0.', '"value": 1.', 3), "damaged or was edited"),
        (lambda text: text.replace('"slots"', '"slot"'), "damaged or was edited"),
        (lambda text: text.replace('"value": 1.0', '"value": NaN'), "damaged or was edited"),
        (lambda text: edit(text, format_version="1"), "damaged or was edited"),
        (lambda text: edit(text, format_version=3, slots=None), "newer itemsplit, in format 3"),
        (lambda text: '{"status": "ok", "model": "2pl"}', "not a saved model.*--save"),
        (lambda text: "[1, 2]", "not a saved model"),
        (lambda text: "id,q1_t1\n1,0\n", "not a saved model"),
    ],
)
def test_a_file_that_is_not_as_it_was_saved_is_refused(change, message, saved):
    path = saved(itemsplit.fit(draw(11), "rasch"))
    path.write_text(change(path.read_text()))
    with pytest.raises(InputError, match=message):
        itemsplit.load(path)


def test_a_file_that_an_editor_or_git_has_only_reformatted_is_read(saved):
    fit = itemsplit.fit(draw(11))
    text = json.dumps(json.loads((path := saved(fit)).read_text()), indent=4, sort_keys=True)
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert itemsplit.load(path).population == fit.population


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ids = ["=1+1", "007", *(f"p{n}" for n in range(298))]
    draw(12, dependent=[3]).to_frame().assign(id=ids).to_csv("answers.csv", index=False)
    assert main(["fit", "answers.csv", "--split", "i3", "--save", "model.json"]) == 0
    return tmp_path


def test_the_command_writes_the_scores_with_the_id_first_and_as_text(folder, capsys):
    assert main(["score", "model.json", "answers.csv", "--out", "scores.csv", "--method", "eap"]) == 0
    expected = itemsplit.person_scores(itemsplit.fit("answers.csv", split="i3"), "eap")
    with (folder / "scores.csv").open() as file:
        header, *rows = csv.reader(file)
    assert header == ["id", *expected]
    assert [row[0] for row in rows] == ["'=1+1", *expected.index[1:]]
    assert np.array([row[1:7] for row in rows], float) == pytest.approx(
        expected.iloc[:, :6].to_numpy(), abs=1e-6
    )

    capsys.readouterr()
    assert main(["score", "model.json", "answers.csv", "--method", "eap"]) == 0
    assert capsys.readouterr().out == (folder / "scores.csv").read_text()
    assert main(["score", "model.json", "--table", "--out", "sums.csv"]) == 0
    assert list(pd.read_csv("sums.csv")["sum_score"]) == list(range(9))


def test_analyze_saves_the_model_that_scores_its_persons(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw(7, persons=1000, dependent=range(6), mu=0.4).to_frame().to_csv("answers.csv", index=False)
    assert (
        main(
            [
                "analyze",
                "answers.csv",
                "--out",
                "out",
                "--model",
                "rasch",
                "--test",
                "shift",
                "--save",
                "out/model.json",
            ]
        )
        == 0
    )
    persons = pd.read_csv("out/persons.csv")
    assert set(persons["assumption"]) == {"symmetric_shift"}
    scores = itemsplit.score("out/model.json", "answers.csv")
    assert list(scores["change2"]) == pytest.approx(list(persons["final_change2"]), abs=1e-6)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit answers.csv --save answers.csv", "overwrite the input"),
        ("fit absent.csv --save notes.txt", "not written by itemsplit"),
        ("fit answers.csv --save scores.csv", "another result"),
        ("fit answers.csv --save .", "is a folder"),
        ("analyze absent.csv --out out --save notes.txt", "not written by itemsplit"),
        ("analyze answers.csv --out out --save out/analysis.json", "the report needs"),
        ("score model.json answers.csv --out answers.csv", "overwrite the input"),
        ("score model.json answers.csv --out model.json", "overwrite the input"),
        ("score absent.json answers.csv --out notes.txt", "not written by itemsplit"),
        ("score model.json --table --out scores.csv", "another result"),
        ("score model.json answers.csv --table", "no file of answers"),
        ("score model.json answers.csv --out scores.xlsx", "name the file scores.csv"),
        ("score model.json answers.csv --out new/.itemsplit.json", "the folder's record"),
        ("score model.json", "Name the file"),
        ("score answers.csv model.json", "not a saved model"),
    ],
)
def test_a_refusal_comes_first_and_changes_no_file(command, message, folder, capsys):
    (folder / "notes.txt").write_text("mine")
    assert main(["score", "model.json", "answers.csv", "--out", "scores.csv"]) == 0
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_ones_own_files_are_replaced_unless_they_were_edited(folder):
    score = ["score", "model.json", "answers.csv", "--out", "scores.csv"]
    assert main(score) == 0
    first = (folder / "scores.csv").read_text()
    assert main(["fit", "answers.csv", "--model", "rasch", "--save", "model.json"]) == main(score) == 0
    assert (folder / "scores.csv").read_text() != first
    (folder / "scores.csv").write_text(first + "a remark\n")
    assert main(score) == 2
    with pytest.raises(InputError, match="not written by itemsplit"):
        itemsplit.fit("answers.csv").save("answers.csv")
