import inspect
from dataclasses import fields

import pytest

from itemsplit.cli import listed
from itemsplit.cli.options import ReadOptions
from itemsplit.reading.reader import read
from itemsplit.reading.request import Request
from itemsplit.study.design.config import load


def test_options_become_keywords(parse):
    assert parse("") == {}
    assert parse(
        "--missing -99,9 --missing -1 --id a,b --codes -1,0,1 --columns a,b --columns -,d --wave t"
    ) == {
        "missing": ["-99", "9", "-1"],
        "id": ["a", "b"],
        "codes": [["-1", "0", "1"]],
        "columns": [["a", "b"], ["-", "d"]],
        "wave": "t",
    }


def test_every_keyword_has_an_option():
    keywords = set(inspect.signature(read).parameters) - {"source"}
    assert (
        {field.name for field in fields(ReadOptions)} == keywords == {field.name for field in fields(Request)}
    )


def test_a_merge_stays_whole(parse):
    assert parse("--merge -1,0 --merge q1:q3:2,3 --covariates age,sex --cluster class") == {
        "merge": ["-1,0", "q1:q3:2,3"],
        "covariates": ["age", "sex"],
        "cluster": "class",
    }


@pytest.mark.parametrize(
    ("written", "merge"),
    [
        ("[2, 3]", ["2,3"]),
        ("q5:2,3", ["q5:2,3"]),
        ("[[0, 1], [2, 3]]", ["0,1", "2,3"]),
        ("['0,1', 'q5:2,3']", ["0,1", "q5:2,3"]),
    ],
)
def test_a_config_passes_the_options(saved, written, merge):
    saved("")
    options = ("covariates: [age, sex]", "cluster: class", f"merge: {written}")
    text = "name: a\nanalyses:\n  a:\n    file: answers.csv\n    options:\n"
    study = load(saved(text + "".join(f"      {line}\n" for line in options), "config.yaml"))
    found = listed.keywords(study, "a")["reading"].keywords()
    assert found == {"covariates": ["age", "sex"], "cluster": "class", "merge": merge}
