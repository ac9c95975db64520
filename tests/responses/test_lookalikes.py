"""Rows, columns and codes that would pass for answers, and the sound files that resemble them."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from itemsplit import read


def with_foot(frame, *rows):
    return pd.concat([frame, pd.DataFrame(rows)]).to_csv(index=False)


@pytest.mark.parametrize("statistics", [["sum"], ["mean"], ["count"], ["sum", "mean"]])
def test_a_foot_without_ids_or_labels(likert, saved, statistics):
    frame = likert.wide().drop(columns="id").astype(float)
    data = likert.check(saved(with_foot(frame, *(frame.agg(name).round(2) for name in statistics))))
    assert "was not read as a person" in data.notes[0]


def test_rounded_means_are_a_person_unless_labelled(likert, saved):
    frame = likert.wide().drop(columns="id").astype(float)
    means = frame.mean().round().to_dict()
    frame.insert(0, "sex", "f")
    likert.check(saved(with_foot(frame, means | {"sex": "Class average"})))
    assert len(read(saved(with_foot(frame, means | {"sex": "f"}))).answers) == 61


@pytest.mark.parametrize(("name", "parts"), [("q_total", 4), ("qsum", 4), ("q7", 6)])
def test_a_total_that_a_pattern_matches(trait, follow, name, parts):
    sample = trait(2)
    sums = sample.scores[:, :, :parts].sum(axis=2)
    wide = sample.wide().assign(**{f"{name}_t1": sums[:, 0], f"{name}_t2": sums[:, 1]})
    follow(sample, wide, f"seem to be totals: {name}.", items="q*")
    long = sample.long().assign(**{name: sums.T[::-1].ravel()})
    follow(sample, long, f"seem to be totals: {name}.", items="q*", wave="time")
    assert read(wide, items=["q*", name]).items[-1] == name


def test_a_longer_item_that_a_pattern_matches(trait):
    sample = trait(2)
    sample.scores[:, :, 5] = trait(5).scores[:, :, 5]
    sample.check(sample.wide(), items="q*")


def test_a_yes_no_fact_beside_numbered_yes_no_items(trait, follow):
    sample, fact = trait(2, persons=80), np.random.default_rng(1).integers(2, size=160)
    follow(sample, sample.long().assign(overweight=fact), "something else: overweight.", wave="time")
    sample.check(sample.long().assign(weight=fact), wave="time")


def test_a_yes_no_item_with_the_name_of_a_fact(trait, follow):
    sample = trait(2)
    follow(sample, sample.long().rename(columns={"q6": "weight"}), "something else: weight.", wave="time")
    follow(sample, sample.wide().rename(columns=lambda name: name.replace("q6", "weight")), "else: weight.")


def test_merged_cells_in_an_ods_file(sample, tmp_path):
    def cell(value, attributes=""):
        if isinstance(value, str):
            attributes += f' office:value-type="string" office:string-value="{value}"'
        elif value is not pd.NA:
            attributes += f' office:value-type="float" office:value="{value}"'
        return f"<table:table-cell {attributes}></table:table-cell>"

    frame, margin = sample.long(), '<table:table-cell table:number-columns-repeated="2"/>'
    rows = ["".join(map(cell, frame.columns))]
    for k, (person, wave, *answers) in enumerate(frame.itertuples(index=False)):
        merged = "<table:covered-table-cell/>" if k % 60 else cell(wave, 'table:number-rows-spanned="60"')
        rows.append(cell(person) + merged + "".join(map(cell, answers)))
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            '<table:table table:name="a">'
            f'<table:table-row table:number-rows-repeated="2">{margin}</table:table-row>'
            + "".join(f"<table:table-row>{margin}{row}</table:table-row>" for row in rows)
            + "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    sample.check(tmp_path / "a.ods", wave="time")


@pytest.mark.parametrize("labels", [(1119, 320), (1220, 1121), (1198, 399)])
def test_months_and_years_that_fall_as_numbers(sample, refusal, labels):
    assert "--waves" in refusal(sample.long(labels), wave="time")
    assert "--waves" in refusal(sample.wide("q{item}_{wave}", labels=labels))
    sample.check(sample.long(labels), wave="time", waves=labels)


@pytest.mark.parametrize("labels", [(319, 920), (101, 102, 201), (180, 270, 360), ("day 112", "day 210")])
def test_other_numbers_of_three_digits(make_sample, labels):
    sample = make_sample(waves=len(labels))
    sample.check(sample.long(labels), wave="time")


@pytest.mark.parametrize("code", [99.9, 999.9, 99.99, -9.9, 88.8])
def test_a_missing_code_with_decimals(sample, follow, code):
    bmi = np.linspace(18, 35, 60).round(1)
    bmi[20:23] = code
    follow(sample, sample.wide().assign(bmi=bmi), f"{code} lies apart", covariates="bmi")


def test_a_percentage_may_be_99_9(sample):
    sample.check(sample.wide().assign(share=np.linspace(40, 99.9, 60).round(1)), covariates="share")
