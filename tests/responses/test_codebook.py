"""Further answers are read as the first were, however few they are."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from itemsplit import InputError, read
from itemsplit.reading.apply import recode
from itemsplit.reading.reader import read_with

WORDS = ["never", "rarely", "sometimes", "often", "always"]


def check(codebook, source, scores, **options):
    data = read_with(codebook, source, **options)
    np.testing.assert_array_equal(data.answers, scores)
    return data


def first_wave_only(scores):
    return np.where(np.arange(scores.shape[1])[:, None] == 0, scores, -1)


def test_one_person_keeps_the_scale_the_reversal_and_the_missing_code(likert, saved):
    codebook = read(likert.wide(first=1).fillna(-99), reverse="q2", missing=-99).codebook
    one = saved("id,q5_t1,q4_t1,q3_t1,q2_t1,q1_t1\nAnn,3,3,-99,4,3\n")
    data = check(codebook, one, [[[2, 1, -1, 2, 2], [-1] * 5]])
    assert list(data.ids["id"]) == ["Ann"]
    assert "Waves with no answers: t2." in data.notes


def test_a_few_persons_in_words_are_not_taken_for_a_row_of_questions(likert, saved):
    frame = likert.wide().drop(columns="id").astype(object).replace(dict(enumerate(WORDS)))
    text = "q1,q2,q3,q4,q5\n" + "".join(",".join([word] * 5) + "\n" for word in ("Never", "often", "often"))
    data = check(read(frame).codebook, saved(text), [[[score] * 5, [-1] * 5] for score in (0, 3, 3)])
    assert "read as the first, t1" in data.notes[0]


@pytest.mark.parametrize("first", ["wide", "long"])
@pytest.mark.parametrize("second", ["wide", "long"])
@pytest.mark.parametrize("rows", [slice(None), slice(3, 4)])
def test_either_layout_serves_a_model_of_either(likert, first, second, rows):
    labels = ("pre", "post")
    tables = {"wide": likert.wide("{wave}_q{item}", 1, labels), "long": likert.long(labels, 1)}
    codebook = read(tables[first], wave="time" if first == "long" else None).codebook
    options = {"wave": "time"} if (first, second) == ("wide", "long") else {}
    table = tables[second][tables[second]["id"].isin(likert.ids[rows])]
    check(codebook, table, likert.scores[rows], **options)
    baseline = table[table["time"] == "pre"] if second == "long" else table.filter(regex="id|pre")
    check(codebook, baseline, first_wave_only(likert.scores[rows]), **options)


def test_columns_that_follow_no_rule_are_remembered(sample):
    frame = sample.wide("{wave}{item}x", labels=("a", "b"))
    codebook = read(frame, columns=["a1x:a5x", "b1x:b5x"]).codebook
    check(codebook, frame.iloc[:2, ::-1], sample.scores[:2])


def test_waves_of_other_names_are_listed_and_the_models_own_are_never_moved(sample):
    codebook = read(sample.wide("q{item}_{wave}", labels=("pre", "post"))).codebook
    with pytest.raises(InputError, match="pre, post, list them with --waves"):
        read_with(codebook, sample.wide())
    check(codebook, sample.wide(), sample.scores, waves="t1,t2")
    check(codebook, sample.long((3, 9)), sample.scores, wave="time", waves="3,9")
    late = read_with(codebook, sample.long(("pre", "post")), wave="time", waves="post").answers
    assert (late[:, 0] == -1).all()
    assert (late[:, 1] == sample.scores[:, 1]).all()


def test_a_wave_that_the_fit_left_out_is_left_out_again_and_any_other_is_refused(make_sample):
    sample = make_sample(waves=3)
    frame = sample.long((1, 2, 3))
    frame.loc[frame["time"] == 2, "q1"] = 77
    data = check(read(frame, wave="time", waves="1,3").codebook, frame, sample.scores[:, ::2])
    assert "Waves not used: 2." in data.notes
    with pytest.raises(InputError, match=r"row 61 \(id 101\): the model has no wave '2'"):
        read_with(read(frame[frame["time"] != 2], wave="time").codebook, frame)


def test_a_later_wave_is_not_taken_for_the_first(sample):
    frame = sample.long(("t1", "t2"))
    with pytest.raises(InputError, match="--wave time"):
        read_with(read(sample.wide()).codebook, frame[frame["time"] == "t2"])
    numbered = sample.long((1, 2)).query("time == 2")
    with pytest.raises(InputError, match=r"--wave time, or .* --waves t1"):
        read_with(read(sample.wide()).codebook, numbered)
    with pytest.raises(InputError, match="--wave month"):
        read_with(read(sample.long(), wave="time").codebook, numbered.rename(columns={"time": "month"}))
    sample.scores[:, 0] = -1
    data = check(read(frame, wave="time").codebook, numbered.drop(columns="time"), sample.scores, waves="t2")
    assert "were read as wave t2" in data.notes[0]


def test_a_wide_file_with_a_wave_that_the_model_lacks_is_refused_until_they_are_listed(sample):
    codebook, early = read(sample.wide()).codebook, sample.wide("q{item}_{wave}", labels=("t0", "t1"))
    with pytest.raises(InputError, match=r"no wave 't0'.*--waves"):
        read_with(codebook, early)
    check(codebook, early, sample.scores, waves="t0,t1")


def test_a_label_that_has_moved_to_another_code_keeps_its_score(sample, tmp_path):
    frame = sample.wide().astype(float)
    for name, labels in {"a": ("no", "yes"), "b": ("nein", "ja"), "c": ("Yes", "No")}.items():
        labelled = {column: dict(enumerate(labels)) for column in frame.columns[1:]}
        pyreadstat.write_sav(frame, tmp_path / f"{name}.sav", variable_value_labels=labelled)
    codebook = read(tmp_path / "a.sav").codebook
    check(codebook, tmp_path / "b.sav", sample.scores)
    check(codebook, tmp_path / "c.sav", np.where(sample.scores < 0, -1, 1 - sample.scores))
    check(codebook, frame.astype(object).replace({0: "No", 1: "Yes"}), sample.scores)


@pytest.mark.parametrize("code", ["6", "0", "2.5", "refused"])
def test_an_unknown_code_is_refused_by_name_and_the_advice_works(likert, code):
    codebook = read(likert.wide(first=1)).codebook
    frame = likert.wide(first=1).astype(object)
    frame.loc[4, "q3_t2"] = code
    with pytest.raises(
        InputError, match=rf"'q3_t2', row 5 \(id 105\): '{code}'.*1, 2, 3, 4, 5.*--missing {code}"
    ):
        read_with(codebook, frame)
    likert.scores[4, 1, 2] = -1
    check(codebook, frame, likert.scores, missing=code)


def test_an_item_without_a_column_is_refused_until_the_items_are_listed(sample):
    codebook, frame = read(sample.wide()).codebook, sample.wide().rename(columns={"q2_t2": "qq2_t2"})
    with pytest.raises(InputError, match=r"no column for q2 at wave t2.*--items"):
        read_with(codebook, frame)
    with pytest.raises(InputError, match="both hold item 'q1'"):
        read_with(codebook, pd.concat([sample.wide(), sample.wide()["q1_t1"]], axis=1))
    sample.scores[:, :, 1] = -1
    check(codebook, frame, sample.scores, items="q1,q3:q5")


def test_an_item_that_the_fit_lacked_at_a_wave_may_be_lacking(sample):
    frame = sample.wide().drop(columns="q2_t2")
    sample.scores[:, 1, 1] = -1
    check(read(frame).codebook, frame, sample.scores)


def test_groups_and_waves_go_by_their_labels_or_their_codes(sample, tmp_path):
    frame = (
        sample.long().astype(float).assign(arm=lambda rows: rows["id"] % 2 + 1).rename(columns={"id": "case"})
    )
    labels = {"arm": {1: "drug", 2: "placebo"}, "time": {1: "post", 2: "pre"}}
    pyreadstat.write_sav(frame, path := tmp_path / "trial.sav", variable_value_labels=labels)
    first = read(path, id="case", wave="time", group="arm")
    assert (first.groups, first.waves) == (("placebo", "drug"), ("pre", "post"))
    for source in path, frame, frame.astype(object).replace(labels):
        assert (check(first.codebook, source, first.answers).group == first.group).all()
    treated = read_with(first.codebook, frame[frame["arm"] == 1])
    assert set(treated.group) == {1}
    assert read_with(first.codebook, frame.drop(columns="arm")).group is None
    assert read_with(first.codebook, frame.assign(arm=None), needs_groups=False).group is None
    with pytest.raises(InputError, match=r"no group 'drugs'. Did you mean 'drug'"):
        read_with(first.codebook, frame.assign(arm="drugs"))


def test_answers_that_were_read_alone_are_matched_by_their_codes(likert):
    first = read(likert.wide(first=1), reverse="q2")
    rows = (likert.scores[:, :, 0] > 1).all(axis=1)
    alone = read(likert.wide(first=1)[rows].iloc[:, ::-1])
    np.testing.assert_array_equal(recode(alone, first.codebook).answers, first.answers[rows])
    with pytest.raises(InputError, match="'0' is not one of the model's codes for q1"):
        recode(read(likert.wide()), first.codebook)
