import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from itemsplit import read
from itemsplit.reading import opening

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "csv.gz": lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv(index=False).encode())),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "sav": lambda frame, path: pyreadstat.write_sav(frame.astype(float), path),
    "por": lambda frame, path: pyreadstat.write_por(frame.astype(float).rename(columns=str.upper), path),
    "dta": lambda frame, path: pyreadstat.write_dta(frame.astype(float), path),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame.astype(float), path),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_answers(likert, tmp_path, suffix):
    for name, frame, options in (
        ("wide", likert.wide(first=1), {}),
        ("long", likert.long(), {"wave": "time"}),
    ):
        WRITERS[suffix](frame, path := tmp_path / f"{name}.{suffix}")
        (ids,) = likert.check(path, **options).ids.values()
        assert ids.tolist() == [str(each) for each in likert.ids]


def spaced(text):
    lines = text.splitlines()
    return "\n".join([*lines[:5], "", ",,,,,,,,,,", "   ", *lines[5:], "", ",,,,,,,,,,"])


SAVED_AS = {
    "semicolons, decimal commas": lambda f: f.astype(float).to_csv(index=False, sep=";", decimal=","),
    "commas in the title": lambda f: (
        "Sleep, 2024\nWard 3, north\n" + f.assign(bmi=2.5).to_csv(sep=";", decimal=",")
    ),
    "byte-order mark, CRLF": lambda f: "\ufeff" + f.to_csv(index=False, lineterminator="\r\n"),
    "CR": lambda f: f.to_csv(index=False, lineterminator="\r"),
    "sep line": lambda f: "sep=;\n" + f.to_csv(index=False, sep=";"),
    "title": lambda f: '"Étude\nsommeil",,,\n\nExported:,today\n' + f.to_csv(index=False),
    "lines of facts": lambda f: "Study\n\nWard 3\n\n" + f.to_csv(index=False),
    "empty rows": lambda f: spaced(f.to_csv(index=False)),
    "NA": lambda f: f.to_csv(index=False, na_rep="NA"),
    "full stop": lambda f: f.to_csv(index=False, na_rep="."),
    "spaces": lambda f: f.to_csv(index=False).replace(",", " , "),
    "row numbers": lambda f: f.to_csv(),
    "write.table": lambda f: f.rename(index=str).to_csv(sep=" ", na_rep="NA", index_label=False, quoting=2),
    "closing separator": lambda f: f.to_csv(index=False).replace("\n", ",\n").replace(",\n", "\n", 1),
    "totals": lambda f: f.to_csv(index=False) + "Total" + ",31" * 10 + "\n\nSource: our own, 2024\n",
    "padded remark": lambda f: f.to_csv(index=False) + "0 = no and 1 = yes" + "," * 10,
    "pasted together": lambda f: f[:20].to_csv(index=False) + f[20:].to_csv(index=False),
    "capitals": lambda f: f.rename(columns={"id": "ID", "q2_t2": " Q2_T2"}).to_csv(index=False),
}


@pytest.mark.parametrize("style", SAVED_AS)
def test_text_as_people_save_it(sample, saved, style):
    sample.check(saved(SAVED_AS[style](sample.wide())))


def test_waves_in_merged_cells_above_the_header(sample, saved):
    body = sample.wide().to_csv(index=False, header=False)
    data = sample.check(saved(",Pre,,,,,Post,,,,\nid" + ",q1,q2,q3,q4,q5" * 2 + "\n" + body))
    assert data.waves == ("Pre", "Post")


def test_a_row_of_questions_under_the_header_gives_the_wording(sample, saved):
    header, body = sample.wide().to_csv(index=False).split("\n", 1)
    questions = ",".join(
        [
            "Your number",
            *[f"Question {letter}?" for letter in "ABCDE"] * 2,
        ]
    )
    longer = questions.replace("?", " now?", 5)
    assert sample.check(saved(f"{header}\n{longer}\n{body}")).wording["q2"] == "Question B now?"


def test_messages_count_rows_as_a_spreadsheet_does(sample, saved, refusal, tmp_path):
    frame = sample.wide()
    frame.loc[9, "q3_t2"] = -99
    assert "row 16 (id 110)" in refusal(saved("Title\n\n" + spaced(frame.to_csv(index=False))))
    frame.to_excel(tmp_path / "a.xlsx", index=False, startrow=3, startcol=1)
    assert "row 14 (id 110)" in refusal(tmp_path / "a.xlsx")


def test_broken_text_is_refused_with_its_cause(sample, saved, refusal):
    text = sample.wide().to_csv(index=False)
    assert "row 62 has 3" in refusal(saved(text + "999,1,0\n"))
    assert "row 62 has 4" in refusal(saved(text + "Ann Lee,1,0,1\n"))
    assert "Add a header row" in refusal(saved(text.split("\n", 1)[1]))
    assert "no rows" in refusal(saved(text.split("\n", 1)[0]))
    assert "empty" in refusal(saved(""))
    open_quote = sample.wide().assign(note="fine").to_csv(index=False).replace(",fine", ',"fine', 1)
    assert "row 2: a quote opens" in refusal(saved(open_quote))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(sample, saved, refusal, encoding):
    path = saved(sample.wide("søvn{item}_t{wave}").to_csv(index=False), encoding=encoding)
    assert "--encoding" in refusal(path)
    assert sample.check(path, encoding=encoding).items[0] == "søvn1"
    assert "not a text encoding" in refusal(path, encoding="latin-99")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "sav", "dta", "sas7bdat", "xpt", "rds", "csv.gz"])
def test_a_damaged_file_is_named(saved, refusal, suffix):
    assert f"damaged.{suffix}" in refusal(saved("no table at all", f"damaged.{suffix}"))


def test_no_file(refusal, tmp_path):
    assert "There is no file" in refusal(tmp_path / "absent.csv")
    assert "DataFrame" in refusal(np.zeros((3, 4)))


def test_sheets(sample, likert, refusal, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        likert.wide().to_excel(book, sheet_name="Pilot", index=False)
        sample.wide().to_excel(book, sheet_name="Main", index=False)
    assert "--sheet" in refusal(path)
    assert "Did you mean 'Main'" in refusal(path, sheet="Mian")
    sample.check(path, sheet="main")


def test_a_formula_error_is_not_a_missing_answer(sample, refusal, tmp_path):
    frame = sample.wide().astype(object)
    frame.loc[0, "q1_t1"] = "#DIV/0!"
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    assert "'#DIV/0!'" in refusal(tmp_path / "a.xlsx")


def test_spss_missing_codes_and_labels(likert, refusal, tmp_path):
    frame = likert.wide(first=1).astype(float).fillna(6)
    path, items = tmp_path / "a.sav", frame.columns[1:]
    pyreadstat.write_sav(
        frame, path, missing_ranges={name: [6] for name in items}, column_labels={"q2_t1": "I sleep badly"}
    )
    assert likert.check(path).wording == {"q2": "I sleep badly"}
    pyreadstat.write_sav(frame, path, variable_value_labels={name: {6: "Don't know"} for name in items})
    assert "--missing 6" in refusal(path)


def test_stata_missing_codes(sample, tmp_path):
    frame = sample.wide().astype(float).astype(object).fillna("a")
    pyreadstat.write_dta(frame, tmp_path / "a.dta", missing_user_values={name: ["a"] for name in frame})
    sample.check(tmp_path / "a.dta")


def test_value_labels_order_the_waves(sample, tmp_path):
    frame = sample.long(labels=(2, 1)).astype(float)
    pyreadstat.write_dta(frame, tmp_path / "a.dta", variable_value_labels={"time": {1: "post", 2: "pre"}})
    assert sample.check(tmp_path / "a.dta", wave="time").waves == ("pre", "post")


def test_ordered_categories_give_the_order(make_sample, tmp_path):
    sample, steps = make_sample(categories=3), ["low", "fair", "high"]
    frame = sample.long(labels=("spring", "autumn"))
    frame["time"] = pd.Categorical(frame["time"], ["spring", "autumn"], ordered=True)
    for name in frame.columns[2:]:
        frame[name] = pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), steps, ordered=True)
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (frame, tmp_path / "a.parquet"):
        assert sample.check(source, wave="time").codes[0] == tuple(steps)


def test_frames_with_an_index_or_pivoted_columns(sample):
    sample.check(sample.long().set_index(["id", "time"]), wave="time")
    sample.check(sample.long().pivot(index="id", columns="time"))
    sample.check(sample.wide().assign(extra=[[1, 2]] * 60))


def test_labels_file(sample, saved, refusal):
    labels = saved('q1,"Sad, or low"\nQ2,Tired\n', "labels.csv")
    data = read(sample.wide(), labels=labels)
    assert data.wording == {"q1": "Sad, or low", "q2": "Tired"}
    assert "q3, q4, q5" in data.notes[-1]
    assert "none of the items" in refusal(sample.wide(), labels={"x": "y"})


def test_too_many_rows_are_refused(sample, saved, refusal, monkeypatch, tmp_path):
    monkeypatch.setattr(opening, "MAX_PERSONS", 50)
    sample.wide().to_parquet(tmp_path / "a.parquet")
    for source in (sample.wide(), saved(sample.wide().to_csv()), tmp_path / "a.parquet"):
        assert "60 rows, and the limit is 50" in refusal(source)


def test_reading_a_csv_file_does_not_import_pandas(sample, saved):
    code = "import itemsplit, sys; print(itemsplit.read(sys.argv[1])); sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, saved(sample.wide().to_csv())], check=True)
