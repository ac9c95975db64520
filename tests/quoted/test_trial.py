"""What the page of a trial says, against its stored estimates, counts made here, and simulated truth."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from oracle import draw
from quoted.analyses import command
from quoted.pages import Page
from quoted.test_joint import numbers

import itemsplit
from itemsplit.inference.trait_structures import structure_tests


def paragraph(finding, start):
    (found,) = (text for text in finding if text.startswith(start))
    return found


def rounded(value, sign=1):
    return [
        round(sign * value[key], 2) for key in ("estimate", "lower", "upper")[:1] + ("lower", "upper")[::sign]
    ]


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """Three arms, of which b rises by 0.6 more. A quarter leave. x0 follows the first trait."""
    folder = tmp_path_factory.mktemp("trial")
    data = draw(1, 600, 6, effects=[[0, 0], [0, 0.6], [0, 0]], slopes=1.5, categories=3, mu=0.5, covariates=1)
    answers = data.answers.copy()
    answers[:150, 1] = -1
    replace(data, answers=answers).to_frame().to_csv(folder / "trial.csv", index=False)
    command(
        "analyze",
        folder / "trial.csv",
        "--group",
        "group",
        "--covariates",
        "x0",
        "--out",
        out := folder / "out",
    )
    return SimpleNamespace(out=out, json=json.loads((out / "analysis.json").read_text(encoding="utf-8")))


def test_the_arms_are_tested_together_and_adjusted_for_baseline(trial):
    final, text = trial.json["final"], paragraph(trial.json["finding"], "If the groups were randomised")
    b, c = (final["groups"][group]["adjusted_difference2"] for group in "bc")
    holm = final["group_tests"][1]["p_holm"]
    assert "The groups then differ in their change (p < 0.001)" in text
    estimate, lower, upper = rounded(c)
    assert f"c {estimate:z.2f} (95% interval {lower:.2f} to {upper:.2f}), p = {holm['c']:.3f}." in text
    assert b["lower"] < 0.6 < b["upper"]
    assert holm["b"] < 0.01 < 0.05 < holm["c"]
    table = pd.read_csv(trial.out / "tables" / "groups.csv").set_index("Group").filter(like="Adjusted")
    assert table.loc["b"].tolist() == pytest.approx([b["estimate"], b["lower"], b["upper"], holm["b"]])


def test_covariates_are_named_where_they_are_clear(trial):
    effects, text = (
        trial.json["final"]["covariates"]["x0"],
        paragraph(trial.json["finding"], "The model allows for x0"),
    )
    assert f"predict the level at wave t1: x0 ({effects['level']['estimate']:+.2g} per unit)" in text
    assert abs(effects["level"]["estimate"] - 1 / 5 / np.sqrt(4 / 5)) < 2.6 * effects["level"]["se"] < 0.07
    table = pd.read_csv(trial.out / "tables" / "covariates.csv")
    assert table["SE"].tolist() == pytest.approx([effects["level"]["se"], effects["change2"]["se"]])
    assert "residual SDs" in trial.json["finding"][0]


def test_the_leavers_would_have_to_make_up_the_lower_end_of_the_interval(trial):
    final, sentences = trial.json["final"], paragraph(trial.json["finding"], "Of the 600 persons").split(". ")
    assert (
        sentences[0]
        == "Of the 600 persons, 150 (25%) have no answers at wave t2, and 25% of group a have none"
    )
    clear = (
        final["population"]["mu2"],
        *(final["groups"]["b"][f"{kind}difference2"] for kind in ("", "adjusted_")),
    )
    for sentence, group, value in zip(sentences[2:], "abb", clear, strict=True):
        needed = f"{value['lower'] / 0.25:.2f} residual SDs lower"
        assert (
            f"no longer be clear if the 50 of 200 who left group {group} had ended {needed} than that"
            in sentence
        )
    assert pd.read_csv(trial.out / "tables" / "dropout.csv")["Clear"].tolist() == [
        "yes",
        "yes",
        "no",
        "yes",
        "no",
    ]
    assert Page(trial.out / "report.html").table("What the leavers could overturn")


def test_an_entry_cut_off_is_found_and_both_fits_are_shown(tmp_path):
    data = itemsplit.simulate(items=7, categories=4, slopes=2, floor=0.08, persons=400, rho=0.95, entry=7)
    analysis = itemsplit.analyze(data)
    own = analysis.final.population["entrant_change2"].estimate
    assert analysis.finding[0].startswith(
        "There is no clear change, beyond regression to the mean. From wave t1 to wave t2 the admitted "
        f"persons' mean changed by {own:z.2f}, and that of the population which"
    )
    text, naive = analysis.finding[1], analysis.ignoring_entry.population["mu2"]
    assert text.startswith("Persons seem to have been admitted by a sum score of at least 7 at wave t1")
    assert f"ignores the cut-off gives a change of {naive.estimate:.2f} baseline SDs" in text
    assert f"With --model grm it is {analysis.entry.other_family.population['mu2'].estimate:z.2f} (" in text
    assert naive.upper < 0
    assert analysis.scale.remarks == []
    itemsplit.write_analysis(analysis, tmp_path)
    row = pd.read_csv(tmp_path / "tables" / "entry.csv").filter(like="estimate").iloc[0]
    assert row.tolist() == pytest.approx([analysis.final.population["mu2"].estimate, naive.estimate])
    assert itemsplit.analyze(data, entry="none").finding[0].startswith("The change is real")


def test_a_cut_off_that_several_break_is_mentioned_and_one_that_merging_would_hide_is_refused():
    setup = {"items": 7, "categories": 4, "slopes": 2, "floor": 0.08}
    data, everybody = itemsplit.simulate(**setup, persons=400, entry=7), itemsplit.simulate(**setup).answers
    below = everybody[everybody[:, 0].sum(axis=1) == 6][:17]
    analysis = itemsplit.analyze(replace(data, answers=np.concatenate([data.answers, below])), "pcm")
    assert analysis.finding[1].startswith("Persons may have been admitted by a sum score of at least 7")
    stated = itemsplit.analyze(analysis.data, "pcm", entry=7)
    assert stated.finding[0].startswith("There is no clear change")
    assert analysis.finding[0].startswith("The change is in doubt")
    assert (
        f"add --entry 7: then the change is {stated.final.population['mu2'].estimate:z.2f} ("
        in analysis.finding[1]
    )
    assert itemsplit.analyze(data, "pcm", one_pass=True).finding[0].startswith("The change is in doubt")
    merged = itemsplit.read(data.to_frame(), merge=[1, 2])
    with pytest.raises(itemsplit.InputError, match=r"at least 7.*Leave out --merge"):
        itemsplit.analyze(merged)
    assert itemsplit.fit(merged, entry="none").status == "ok"


def test_classes_in_an_unused_column_count_as_if_they_were_stated():
    data = itemsplit.simulate(persons=960, items=10, slopes=1.5, clusters=12, icc=0.3, replication=2)
    total = data.answers[:, 1].sum(axis=1) + 20 * (np.arange(960) % 2)
    frame = (
        data.to_frame()
        .rename(columns={"cluster": "class"})
        .assign(age=20 + np.arange(960) // 24, total=total)
    )
    analysis = itemsplit.analyze(itemsplit.read(frame))
    stated = itemsplit.analyze(itemsplit.read(frame, cluster="class"))
    ignoring = itemsplit.analyze(itemsplit.read(frame.drop(columns="class")))
    assert ignoring.unstated_clusters is None
    assert ignoring.finding[0].startswith("The change is real")
    assert stated.finding[0].startswith("There is no clear change")
    assert [analysis.finding[0], *analysis.finding[2:]] == stated.finding
    ours, theirs = analysis.to_dict(), stated.to_dict()
    for key in "final", "unsplit", "split_only":
        assert ours[key]["population"] == theirs[key]["population"]
    assert "puts the persons in 12 sets" in analysis.finding[1]
    assert "as with --cluster class." in analysis.finding[1]
    assert ours["cause"] == theirs["cause"]
    independent = ignoring.final.to_dict()["population"]
    assert ours["unstated_clusters"]["ignoring"]["population"] == independent
    assert (
        numbers(analysis.finding[1].split("independent")[1])
        == numbers(ignoring.finding[0].split(" by ")[1])[:4]
    )


def test_a_number_that_the_change_follows_or_that_most_persons_share_holds_no_clusters():
    parts = [itemsplit.simulate(persons=900, items=6, slopes=2, mu=mu).to_frame() for mu in (0, 1.5)]
    age = 20 + np.arange(1800) // 60
    frame = pd.concat(parts).assign(x=age)
    bands = frame.assign(x=[f"{5 * years}-{5 * years + 4}" for years in age - 20])
    assert itemsplit.analyze(itemsplit.read(bands), "rasch").unstated_clusters is None
    assert itemsplit.analyze(itemsplit.read(frame), "rasch").unstated_clusters is None
    shuffled = frame.assign(x=np.random.default_rng(0).permutation(30)[age - 20])
    assert itemsplit.analyze(itemsplit.read(shuffled), "rasch").unstated_clusters.n_clusters == 30
    for name, is_personal in {"Age band": True, "highest_education": True, "education_centre": False}.items():
        assert (name not in itemsplit.read(shuffled.rename(columns={"x": name})).unused) == is_personal
    lopsided = shuffled.assign(x=np.where(age < 40, 0, shuffled["x"]))
    assert itemsplit.analyze(itemsplit.read(lopsided), "rasch").unstated_clusters is None


def test_the_papers_procedure_doubts_an_effect_that_only_its_shared_spreads_give():
    setup = {"items": 6, "categories": 4, "slopes": 2, "floor": 0.3, "shift": 0, "rho": 0.875}
    data = itemsplit.simulate(**setup, persons=3000, effect=0, effect_sd=1.1)
    analysis = itemsplit.analyze(data, "pcm", one_pass=True)
    assert analysis.final.groups["treated"]["difference2"].excludes_zero
    assert (
        "which is a doubtful difference. This procedure gives all groups the same SDs" in analysis.finding[1]
    )
    estimate, _, lower, upper = numbers(analysis.finding[1].split("treated differs by")[1])
    assert lower < 0 < upper
    assert estimate < analysis.final.groups["treated"]["difference2"].lower


def test_the_tests_of_simpler_correlations_are_near_the_likelihood_ratios():
    data = draw(2, 1500, 6, waves=4, rho=0.35 * np.eye(4) + 0.65, mu=0.1, slopes=1.6)
    fit = itemsplit.fit(data, "rasch")
    tests, ratios = structure_tests(fit.calibration), itemsplit.compare_traits(data, "rasch")
    assert {name: test.df for name, test in tests.items()} == ratios["df"].to_dict()
    assert tests["markov"].p < 0.001
    for name in "level", "growth":
        assert tests[name].statistic == pytest.approx(ratios["statistic"][name], rel=0.15, abs=0.2)
