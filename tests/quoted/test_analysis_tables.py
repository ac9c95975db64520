"""An analysis's tables of estimates, on the page, in LaTeX and in CSV, against the twin."""

import numpy as np
import pandas as pd
import pytest
from quoted.analyses import WITHIN, estimate_row, population_rows, size_rows
from quoted.pages import assert_table
from quoted.twin import ratio


def test_table_3_compares_equal_and_free_slopes_at_each_wave(case):
    rows = []
    for wave, twins in case.separate_waves.items():
        row = [wave, twins[0].n_persons]
        for twin in twins:
            row += [twin.loglik, -2 * twin.loglik + twin.n_parameters * np.log(twin.n_persons)]
        rows.append([*row, *ratio(*twins)])
    headings = ["Wave", "Persons"]
    headings += [f"{kind} slopes: {name}" for kind in ("Equal", "Free") for name in ("Log-likelihood", "BIC")]
    headings += [f"Likelihood ratio: {name}" for name in ("LR", "df", "p")]
    equal, free = (
        ("partial credit", "generalized partial credit") if case.answers.max() > 1 else ("Rasch", "2PL")
    )
    grid = case.page.table(f"The {equal} model against the {free} model, at each wave by itself")
    assert_table(grid, case.tables / "table3", headings, rows, WITHIN)

    keys = "wave", "loglik_equal_slopes", "loglik_free_slopes", "statistic", "df", "p"
    for stored, row in zip(case.json["waves"], rows, strict=True):
        assert [stored[key] for key in keys] == pytest.approx([row[0], row[2], row[4], *row[6:]], abs=WITHIN)


def test_table_5_has_the_unsplit_and_the_final_population(case):
    twins = case.unsplit, case.final
    labels = {
        "mu1": "Mean at wave pre",
        "mu2": "Mean at wave post",
        "change2": "Change to wave post",
        "difference2": "Difference in change to wave post",
    }
    rows = population_rows(twins)
    for g, arm in enumerate(case.arms):
        unsplit, final = (twin.groups(g) for twin in twins)
        rows += [
            f"Group {arm}",
            *(estimate_row(labels[name], [unsplit[name], final[name]]) for name in final),
        ]
    rows += [""] * bool(len(case.arms)) + size_rows(twins)

    models = "Unsplit", "Final"
    headings = [f"{model}: {name}" for model in models for name in ("Estimate (SE)", "95% interval")]
    parts = "estimate", "SE", "95% interval lower", "95% interval upper"
    names = ["block"] * bool(len(case.arms)) + [
        "Parameter",
        *(f"{m} {part}" for m in models for part in parts),
    ]
    grid = case.page.table("The population under the unsplit and the final model")
    assert_table(grid, case.tables / "table5", ["Parameter", *headings], rows, WITHIN, names=names)

    if len(case.arms):
        assert "The first rows are those of the reference group, control." in case.page.paragraphs
    warned = any("log-likelihoods do not compare" in text for text in case.page.paragraphs)
    assert warned == (case.unsplit.n_responses != case.final.n_responses)


def test_the_json_has_both_fits_and_the_flagged_items(case):
    anchors = [item for item in case.items if item not in case.forms]
    assert [case.json[key] for key in ("split", "drift", "anchors")] == [case.split, case.drift, anchors]
    assert case.json["final"]["split_forms"] == {item: case.forms[item] for item in case.split}
    for name, twin in ("unsplit", case.unsplit), ("final", case.final):
        assert case.json[name]["loglik"] == pytest.approx(twin.loglik, abs=WITHIN)
        for parameter, value in twin.population().items():
            assert case.json[name]["population"][parameter] == pytest.approx(value._asdict(), abs=WITHIN)


def test_the_table_of_items_has_every_version(case):
    twin, rows = case.final, []
    for name, version in {version.name: version for version in twin.versions}.items():
        item = name.split("_")[0]
        if name == item:
            label = "first wave" if item in case.forms else "every wave"
        elif version.previous is None:
            label = "wave post"
        else:
            label = f"wave post, after {version.previous + case.lowest_code}"
        estimates = twin.slope(name), *twin.thresholds(name)
        rows.append([item, label, twin.n_answers(name), *((value.estimate, value.se) for value in estimates)])
    parameters = ["Slope", *(["Threshold 1", "Threshold 2"] if case.answers.max() > 1 else ["Threshold"])]
    first = ["Item", "Version", "Answers"]
    names = first + [name + end for name in parameters for end in ("", " error")]
    grid = case.page.table("Item parameters of the final model")
    assert_table(grid, case.tables / "items", first + parameters, rows, WITHIN, names=names, repeated=1)


def test_every_person_has_the_twins_scores(case):
    persons = pd.read_csv(case.folder / "persons.csv")
    assert persons.id.tolist() == case.frame.id.tolist()
    assert set(persons.method) == {case.method}
    if len(case.arms):
        assert persons.group.tolist() == case.frame.arm.tolist()
    for model, scores in case.scores.items():
        for name, values in scores.items():
            stored = persons[f"{model}_{name}"].astype(float).to_numpy()
            assert stored == pytest.approx(values.to_numpy(), abs=WITHIN, nan_ok=True), (model, name)

    disagree = abs(case.scores["unsplit"].significant2 - case.scores["final"].significant2)
    np.testing.assert_array_equal(persons.disagree.astype(float), disagree)
    assert persons.reason.notna().tolist() == disagree.isna().tolist()
    listed = ", ".join(case.frame.id[disagree == 1])
    assert (
        case.page.paragraph("The models disagree") == f"The models disagree on these persons (id): {listed}."
    )


def test_a_person_without_a_score_has_the_reason(paper):
    sums, reasons = paper.answers.sum(axis=2), pd.read_csv(paper.folder / "persons.csv").reason.fillna("")
    ends = {0: "lowest", len(paper.items): "highest"}
    expected = [
        "; ".join(
            f"the {ends[total]} possible score at wave {wave}"
            for wave, total in zip(("pre", "post"), own, strict=True)
            if total in ends
        )
        for own in sums
    ]
    assert reasons.tolist() == expected


def test_table_6_describes_the_scores_and_their_differences(case):
    rows = []
    labels = {
        "theta1": "Location at wave pre",
        "theta2": "Location at wave post",
        "change2": "Change to wave post",
    }
    for name, label in labels.items():
        unsplit, final = case.scores["unsplit"][name], case.scores["final"][name]
        for model, scores in ("Unsplit", unsplit), ("Final", final), ("Difference", final - unsplit):
            x = scores.dropna().to_numpy()
            rows.append([label, model, len(x), x.mean(), x.std(ddof=1), x.min(), np.median(x), x.max()])
    headings = ["Quantity", "Model", "Persons", "Mean", "SD", "Lowest", "Median", "Highest"]
    grid = case.page.table("Person locations and individual change")
    assert_table(grid, case.tables / "table6", headings, rows, WITHIN, repeated=1)

    method = {"wle": "weighted likelihood", "ml": "maximum likelihood", "eap": "posterior mean"}[case.method]
    assert case.page.paragraph("Scores are").startswith(f"Scores are {method} estimates.")


def test_the_agreement_table_counts_significant_changes(case):
    kinds = "Both", "Unsplit only", "Final only", "Neither"
    headings = ["Change to wave", *(f"Significant at 5% under: {kind}" for kind in kinds), "No score"]
    grid = case.page.table("Persons with a significant change")
    assert_table(grid, case.tables / "agreement", headings, [["post", *case.significant.values()]], 0)
    assert case.json["significant_changes"] == [{"wave": 2, **case.significant}]
