"""Item tests, the choice of the final model, person scores, and what `analyze` writes."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import oracle
import pandas as pd
import pytest
from oracle import draw, responses
from scipy.special import softmax

import itemsplit
from itemsplit.cli import main
from itemsplit.outputs.folder import Folder
from itemsplit.report.analysis.files import STEP

DATA = Path(__file__).parents[1] / "data"


@pytest.mark.parametrize("name", ["paper", "missing", "high_rho", "three_waves", "polytomous"])
def test_the_planted_items_are_found(name):
    known = json.loads((DATA / "longitudinal" / f"{name}.json").read_text())["fits"][3]
    selection = itemsplit.select(DATA / "longitudinal" / f"{name}.csv", known["model"])
    assert (selection.split, selection.drift, selection.settled) == (known["split"], known["drift"], True)
    assert selection.final.loglik == pytest.approx(known["loglik"], abs=0.002)


@pytest.mark.parametrize(("against", "df"), [("drift", 2), ("anchor", 4)])
def test_epi_statistics(epi, against, df):
    data, reference = epi
    known = reference["lr_2pl_complete_cases"][
        "split_against_drift_df2" if df == 2 else "split_against_anchored_df4"
    ]
    tests = itemsplit.dependence_tests(data, test="free", against=against, complete_cases=True)
    assert {item: test.statistic for item, test in tests.items()} == pytest.approx(known, abs=0.1)
    assert {test.df for test in tests.values()} == {df}


def test_a_test_compares_identical_answers_and_measures_the_shift():
    data = draw(1, persons=3000, dependent=[3], missing=0.2, shift=0.8)
    tests = itemsplit.dependence_tests(data, "rasch")
    null, full = itemsplit.fit(data, "rasch", drift="i3", paired="i3"), itemsplit.fit(data, "rasch", "i3")
    assert tests["i3"][:2] == pytest.approx(itemsplit.likelihood_ratio(null, full)[:2], abs=1e-3)
    assert tests["i3"].size.lower < 0.8 < tests["i3"].size.upper < tests["i3"].size.lower + 0.3
    assert tests["i3"].p_adjusted == pytest.approx(8 * tests["i3"].p, rel=1e-9, abs=0)


def test_drift_is_not_taken_for_dependence_nor_the_reverse():
    data = draw(2, persons=20000, items=12, dependent=[1, 2, 3])
    answers = data.answers.copy()
    answers[:, 1, [6, 7]] = answers[:, 1, [7, 6]]  # each becomes another item
    selection = itemsplit.select(responses(answers), "rasch", alpha=0.01)
    assert (selection.split, selection.drift) == (["i1", "i2", "i3"], ["i6", "i7"])


def test_repeating_the_tests_clears_the_items_that_one_pass_wrongly_flags():
    data, dependent = draw(2, persons=20000, items=12, dependent=range(3, 9)), {f"i{i}" for i in range(3, 9)}
    assert set(itemsplit.select(data, "rasch", alpha=0.01, one_pass=True).split) > dependent
    assert set(itemsplit.select(data, "rasch", alpha=0.01).split) == dependent


def test_the_papers_drift_test_is_seeded_and_ignores_row_order():
    data = draw(3, persons=600, missing=0.05)
    shuffled = responses(np.random.default_rng(3).permutation(data.answers))

    def statistics(data, seed):
        return [test.statistic for test in itemsplit.drift_tests(data, test="one_wave", seed=seed).values()]

    assert statistics(shuffled, 1) == pytest.approx(statistics(data, 1), abs=1e-3)
    assert statistics(data, 2) != pytest.approx(statistics(data, 1), abs=0.1)


def test_a_version_without_variance_takes_a_simpler_form():
    data = draw(4, persons=113, items=12, dependent=[5])
    answers = data.answers.copy()
    answers[answers[:, 0, 5] == 1, 1, 5] = 1
    final = itemsplit.select(responses(answers)).final
    assert (final.split_forms["i5"], final.status) == ("penalised", "ok")


def test_a_yes_that_stays_a_yes_is_not_taken_for_change():
    answers = draw(12, persons=2000, items=12, mu=0).answers.copy()
    answers[:, 1, 4:8] |= answers[:, 0, 4:8]
    selection = itemsplit.select(responses(answers))
    change = selection.final.population["mu2"]
    assert selection.split == ["i4", "i5", "i6", "i7"]
    assert abs(change.estimate) < 2 * change.se < 0.1


def test_each_wave_needs_its_own_anchors():
    answers = draw(13, persons=500, items=10, waves=3).answers.copy()
    answers[:, 2, :4] = answers[:, :2, 5:] = -1  # only item 4 is asked at wave 3 and before
    selection = itemsplit.select(responses(answers), "rasch")
    assert selection.model.shortage == "wave 3 has 1 anchor, and needs 3"
    assert selection.final.population["mu3"].estimate is None


def test_a_key_that_is_reversed_at_one_wave_is_named():
    answers = draw(14, persons=800, items=10).answers.copy()
    answers[:, 1, 5] = 1 - answers[:, 1, 5]
    for fit in itemsplit.fit(responses(answers), "rasch"), itemsplit.select(responses(answers)).final:
        assert fit.status == "negative_slope"
        assert any("i5" in warning and "wave 2" in warning for warning in fit.warnings)


def test_wle_is_the_highest_of_several_peaks():
    fit = itemsplit.fit(
        draw(15, persons=500, items=10, dependent=range(10), shift=3), "rasch", "all", split_form="symmetric"
    )
    theta = np.linspace(-12, 12, 4801)
    for answers, score in zip(fit.data.answers[:100], itemsplit.person_scores(fit)["theta2"], strict=False):
        logs = np.array(
            [oracle.log_probabilities(oracle.version_of(fit, answers, 1, i), theta) for i in range(10)]
        )
        weighted = logs[range(10), answers[1]].sum(axis=0) + np.log(np.exp(logs.sum(axis=1)).sum(axis=0)) / 2
        assert np.interp(score, theta, weighted) == pytest.approx(weighted.max(), abs=1e-4)


@pytest.mark.parametrize("second", ["copy", "ones"])
def test_a_model_that_ran_away_scores_no_change(tmp_path, second):
    answers = draw(16, persons=100).answers.copy()
    answers[:, 0], answers[:, 1] = (answers[:, 0], answers[:, 0]) if second == "copy" else (0, 1)
    analysis = itemsplit.analyze(responses(answers), "rasch", test="shift")
    assert analysis.persons["final_change2"].isna().all()
    assert (analysis.persons["reason"] != "").all()
    assert "is real" not in itemsplit.write_analysis(analysis, tmp_path).read_text()


@pytest.mark.parametrize("method", ["ml", "wle", "eap"])
@pytest.mark.parametrize("name", ["paper", "missing", "polytomous"])
def test_person_scores_are_mirts(name, method):
    known = json.loads((DATA / "mirt_scores.json").read_text())[name]
    fit = itemsplit.fit(DATA / "longitudinal" / f"{name}.csv", **known["statement"])
    theirs = np.array(known[method], dtype=float)
    ours = itemsplit.person_scores(fit, method)[["theta1", "theta2", "se1", "se2"]].to_numpy()[: len(theirs)]
    both = np.isfinite(ours + theirs)
    assert both.mean() > 0.7
    assert ours[both] == pytest.approx(theirs[both], abs=1e-3)


@pytest.mark.parametrize("waves", [2, 3])
def test_eap_change_is_the_posteriors(waves):
    fit = itemsplit.fit(draw(5, persons=100, waves=waves, effects=[[0], [0.5]]), "rasch", ["i4"])
    scores = itemsplit.person_scores(fit, "eap")
    for (theta, total), (_, row) in zip(oracle.posteriors(fit, 35), scores.iterrows(), strict=True):
        change, posterior = theta[-1] - theta[0], softmax(total)
        mean = posterior @ change
        expected = mean, np.sqrt(posterior @ (change - mean) ** 2)
        assert (row[f"change{waves}"], row[f"change{waves}_se"]) == pytest.approx(expected, abs=1e-3)


def test_everyone_keeps_a_row_with_a_score_or_a_reason():
    answers = draw(6).answers.copy()
    answers[0], answers[1, 1], answers[2, 0], answers[3, 1] = -1, -1, 1, 0
    fit = itemsplit.fit(responses(answers))
    wle, ml = itemsplit.person_scores(fit), itemsplit.person_scores(fit, "ml")
    assert list(wle["reason"][:4]) == ["no answers", "no answers at wave 2", "", ""]
    assert np.isfinite(wle["change2"][2:]).all()
    assert "highest possible score at wave 1" in ml["reason"].iloc[2]
    assert "lowest possible score at wave 2" in ml["reason"].iloc[3]
    assert (ml["change2"].isna() == (ml["reason"] != "")).all()


def test_without_anchors_there_is_no_single_mean_change():
    analysis = itemsplit.analyze(draw(7, persons=2000, dependent=range(6), mu=0.4), test="shift")
    result = analysis.to_dict()
    assert (len(result["split"]), result["final"]["population"]["mu2"]["estimate"]) == (6, None)
    assert "too_few_anchors" in result["final"]["status"]
    assert list(result["alternatives"]) == ["unsplit", "least_dependent_anchors", "symmetric_shift"]
    assert len(result["alternatives"]["least_dependent_anchors"]["split"]) == 5
    for fit, name, truth in (analysis.final, "rho12", 0.6), (analysis.scoring_fit, "mu2", 0.4):
        assert abs(fit.population[name].estimate - truth) < 3 * fit.population[name].se
    assert set(analysis.persons["assumption"]) == {"symmetric_shift"}
    assert "overcorrects" in repr(analysis)


def test_table_3_and_the_figures_come_from_separate_fits():
    data = draw(8, persons=4000, slopes=[0.6, 1.8], sd=1.3, mu=1.0)
    waves = itemsplit.compare_waves(data)
    assert [(wave.test.df, wave.test.p < 1e-6) for wave in waves] == [(7, True)] * 2
    assert waves[1].two_pl.loglik == pytest.approx(oracle.loglik(waves[1].two_pl), abs=1e-3)
    points = itemsplit.item_stability(waves).set_index("parameter")
    for column in ("first", "later"):
        assert list(points.loc["slope", column]) == pytest.approx([3**-0.5, 3**0.5] * 4, rel=0.2)
        truth = np.linspace(-1.5, 1.5, 8) * np.sqrt(0.6 * 1.8)
        assert list(points.loc["threshold", column]) == pytest.approx(truth, abs=0.25)


def test_the_command_writes_everything_and_keeps_text_as_text(tmp_path, capsys):
    data = draw(9, persons=400, dependent=[3], missing=0.02)
    ids = np.array(["=1+1", "007", *(f"p{n}" for n in range(398))], dtype=object)
    data = replace(data, items=(*data.items[:3], "<b>$a_%", *data.items[4:]), ids={"id": ids})
    data.to_frame().to_csv(path := tmp_path / "answers.csv", index=False)
    (labels := tmp_path / "labels.csv").write_text('item,wording\ni0,"=I <i>feel</i> 100% fine & well"\n')
    out = tmp_path / "o ut"
    Folder(out).publish({STEP: {"tables/assumptions.csv": "of an earlier analysis"}})
    assert (stale := out / "tables" / "assumptions.csv").exists()
    assert main(["analyze", str(path), "--out", str(out), "--labels", str(labels), "--test", "shift"]) == 0

    result = json.loads((out / "analysis.json").read_text())
    assert (result["split"], result["drift"]) == (["<b>$a_%"], [])
    assert result["finding"][0].startswith("The change is real")
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;$a_%" in page
    assert "<b>" not in page
    assert "<i>" not in page
    assert r"100\% fine \& well" in (out / "tables" / "table4.tex").read_text()
    assert "'=I <i>feel" in (out / "tables" / "table4.csv").read_text()
    with (out / "persons.csv").open() as file:
        assert [row["id"] for row in csv.DictReader(file)] == ["'=1+1", *ids[1:]]
    persons, counts = pd.read_csv(out / "persons.csv"), result["significant_changes"][0]
    assert persons["disagree"].sum() == counts["unsplit_only"] + counts["final_only"] > 0
    assert {file.name for file in (out / "figures").glob("*.png")} == {
        "means.png",
        "targeting.png",
        "figure2.png",
        "figure3.png",
        "curves1.png",
    }
    assert not stale.exists()

    assert main(["analyze", str(path), "--out", str(path)]) == 2
    assert "is a file" in capsys.readouterr().err
    assert main(["analyze", str(path.rename(tmp_path / "persons.csv")), "--out", str(tmp_path)]) == 2
    assert "overwrite" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("drawn", "model"),
    [
        ({"waves": 3, "categories": 3, "dependent": [2], "effects": [[0], [0.3]], "missing": 0.1}, "gpcm"),
        ({"persons": 25, "items": 3}, "2pl"),
        ({"waves": 5, "items": 6}, "rasch"),
    ],
)
def test_other_models_and_poor_data_give_a_report(tmp_path, drawn, model):
    analysis = itemsplit.analyze(draw(10, **drawn), model)
    assert "Table 6" in itemsplit.write_analysis(analysis, tmp_path).read_text()
    assert len(pd.read_csv(tmp_path / "persons.csv")) == len(analysis.data.answers)


def test_bad_options_are_refused():
    for options, message in [({"alpha": 5}, "alpha"), ({"scores": "map"}, "map"), ({"seed": -1}, "seed")]:
        with pytest.raises(itemsplit.InputError, match=message):
            itemsplit.analyze(draw(11), **options)
    with pytest.raises(itemsplit.InputError, match="two waves"):
        itemsplit.analyze(draw(11, waves=1))


def followed(data, group, count):
    answers = data.answers.copy()
    answers[np.flatnonzero(data.group == group)[count:], 1] = -1
    return replace(data, answers=answers)


def test_an_arm_with_one_follow_up_gets_no_effect_and_the_others_keep_theirs(tmp_path):
    data = followed(draw(1, 450, effects=[[0, 0], [0, 0.4], [0, 0.2]]), 1, 1)
    analysis = itemsplit.analyze(data, "rasch")
    for fit in analysis.final, analysis.unsplit, itemsplit.fit(data, "rasch"):
        for name in "mu2", "change2", "difference2", "adjusted_difference2":
            assert fit.groups["b"][name].estimate is None
            assert fit.groups["c"][name].se
        assert [(test.df, list(test.p_holm)) for test in fit.group_tests] == [(1, ["c"])] * 2
    assert "few_follow_ups" in analysis.final.flags
    assert analysis.finding[1].startswith("Only 1 of the persons in group b answered at wave 2. It takes 5")
    itemsplit.write_analysis(analysis, tmp_path)


@pytest.mark.parametrize(("count", "is_reported"), [(4, False), (5, True)])
def test_a_reference_arm_needs_five_follow_ups_for_any_effect(count, is_reported, tmp_path):
    data = followed(draw(1, 300, effects=[[0, 0], [0, 0.4]]), 0, count)
    analysis = itemsplit.analyze(data, "rasch")
    assert bool(analysis.final.population["mu2"].se) == is_reported
    assert bool(analysis.final.groups["b"]["difference2"].se) == is_reported
    assert analysis.final.groups["b"]["change2"].se
    itemsplit.write_analysis(analysis, tmp_path)
    tree = itemsplit.tree(data, pd.DataFrame({"x": np.arange(300) % 7}), over="change", model="rasch")
    assert tree.coef()["b: difference2"].notna().all() == is_reported


def test_an_item_of_negative_strength_is_said_to_turn_away_from_its_earlier_answer(tmp_path):
    analysis = itemsplit.analyze(draw(1, 900, dependent=[3], shift=-0.8), "rasch")
    assert (analysis.split, analysis.alternating, analysis.cause.verdict) == (["i3"], ["i3"], "none")
    assert analysis.finding[2].startswith(
        "No item clearly repeats its earlier answer. 1 of the 8 items turns away from its earlier answer: i3."
    )
    itemsplit.write_analysis(analysis, tmp_path)
    assert pd.read_csv(tmp_path / "tables" / "table4.csv")["Finding"].dropna().tolist() == ["alternates"]
