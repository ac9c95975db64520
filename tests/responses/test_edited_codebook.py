"""A codebook is printed, edited and passed back."""

import json

import numpy as np
import pytest
import yaml

import itemsplit
from itemsplit import read
from itemsplit.cli import listed, main
from itemsplit.reading.reader import codebook
from itemsplit.study.design.config import load


def test_every_edit_counts(make_sample):
    sample = make_sample(categories=4, waves=3)
    frame = sample.wide(first=1).assign(arm=["a", "b"] * 30, age=[99, *range(20, 79)])
    book = yaml.safe_load(codebook(frame).to_yaml())
    assert (book["format_version"], book["unused"]) == (1, ["arm", "age"])
    q1, q2, q3, q4, _ = book["items"]
    q1 |= {"reversed": True, "name": "sad"}
    q2["missing"] = [4]
    q3["scores"] = {1: 0, 2: 0, 3: 1, 4: 1}
    q4["recode"] = {"t1": {1: 2, 2: 1}}
    book |= {"items": [q1, q2, q3, q4], "waves": ["t3", "t1"], "group_column": "arm"}
    data = read(frame, codebook=book | {"covariates": [{"name": "age", "missing": 99}]})
    expected = sample.scores[:, [2, 0], :4]
    for i, scores in enumerate([[3, 2, 1, 0], [0, 1, 2, -1], [0, 0, 1, 1]]):
        expected[:, :, i] = np.array([*scores, -1])[expected[:, :, i]]
    expected[:, 1, 3] = np.array([1, 0, 2, 3, -1])[expected[:, 1, 3]]
    np.testing.assert_array_equal(data.answers, expected)
    assert (data.items[0], data.groups, np.isnan(data.covariates["age"][0])) == ("sad", ("a", "b"), True)
    assert "q5_t1" in data.codebook.layout.unused


def test_a_draft_is_refused_until_its_questions_are_settled(sample, saved, refusal, capsys):
    path = saved(sample.long(("spring", "autumn")).to_csv(index=False))
    assert main(["codebook", str(path)]) == 0
    draft = capsys.readouterr().out
    assert "open `questions`" in refusal(path, codebook=saved(draft, "book.yaml"))
    book = yaml.safe_load(draft)
    assert len(book.pop("questions")) == 2
    sample.check(path, codebook=saved(yaml.safe_dump(book | {"waves": ["spring", "autumn"]}), "book.yaml"))
    assert main(["codebook", str(path), "--out", str(path)]) == 2


def test_unquoted_words_and_numbers_stay_as_typed(sample, saved):
    frame = sample.long(("01", "02")).astype(object).replace({0: "No", 1: "Yes"})
    items = "".join(f"- {{name: q{k}, scores: {{No: 0, Yes: 1}}}}\n" for k in range(1, 6))
    text = f"id: id\nwave_column: time\nwaves: [01, 02]\nmissing:\nitems:\n{items}"
    assert sample.check(frame, codebook=saved(text, "book.yaml")).waves == ("01", "02")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format_version: 1", "format_version: 2", "Upgrade"),
        ("reversed:", "reverse:", "no key 'reverse'. Did you mean 'reversed'"),
        ("'1': 1", "'1': 2", "without a gap"),
        ("'1': 1", "'0': 1", "'0' is given twice"),
        ("'1': 1", "'2': 1", "'1' is not one of"),
        ("name: q2", "name: q1", "lists 'q1' twice"),
        ("q1_t1", "q1_t9", "no column 'q1_t9'"),
        ("q1_t1", "q2_t1", "'q2_t1' is listed twice"),
        ("{t1: q1_t1", "{tl: q1_t1", "no wave 'tl'"),
        ("items:", "items: [", "not YAML"),
    ],
)
def test_a_slip_in_a_codebook_is_named(sample, saved, refusal, old, new, cause):
    text = read(sample.wide()).codebook.to_yaml().replace(old, new, 1)
    assert cause in refusal(sample.wide(), codebook=saved(text, "book.yaml"))


def test_options_that_rival_it_are_refused(sample, refusal):
    assert "settles what --reverse" in refusal(sample.wide(), codebook=codebook(sample.wide()), reverse="q1")


def test_a_model_keeps_it_and_a_printed_fit_says_what_was_left_out(likert, tmp_path):
    frame = likert.wide(first=1).fillna(9).assign(age=30)
    fit = itemsplit.fit(read(frame, missing={"q*": 9}), "pcm", se=False)
    assert "Columns not used: age." in repr(fit)
    fit.save(path := tmp_path / "model.json")
    assert json.loads(path.read_text())["codebook"]["format_version"] == 1
    likert.check(frame, codebook=path)


def test_a_config_passes_it_and_leaves_an_empty_option_out(saved):
    saved("")
    options = (
        "codebook: book.yaml",
        "reverse:",
        "missing: {q5: [5, 6]}",
        "codes: [['No, never', None]]",
        "sheet: [A, B]",
    )
    text = "name: a\nanalyses:\n  a:\n    file: answers.csv\n    options:\n"
    config = saved(text + "".join(f"      {line}\n" for line in options), "config.yaml")
    assert listed.keywords(load(config), "a")["reading"].keywords() == {
        "codebook": config.parent / "book.yaml",
        "missing": ["q5:5,6"],
        "codes": [["No, never", "None"]],
        "sheet": "A,B",
    }
