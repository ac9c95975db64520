import numpy as np
import pyreadstat
import pytest

import itemsplit
from itemsplit import InputError, read
from itemsplit.reading.apply import recode
from itemsplit.reading.reader import read_with


def rescored(scores, new, items=slice(None)):
    scores = scores.copy()
    scores[:, :, items] = np.array([*new, -1])[scores[:, :, items]]
    return scores


@pytest.mark.parametrize("merge", ["2,3", "3, 2", [2, 3], ["2", "3"], ["2,3"], [[2.0, 3.0]], "q*:2,3"])
def test_the_files_codes_are_merged(likert, merge):
    data = read(likert.wide(first=1), merge=merge)
    np.testing.assert_array_equal(data.answers, rescored(likert.scores, [0, 1, 1, 2, 3]))
    assert "Scores 1 -> 0, 2 or 3 -> 1, 4 -> 2, 5 -> 3: q1, q2, q3, q4, q5" in repr(data)


@pytest.mark.parametrize(
    "merge", ["q2,q3:3,4", "Q2:q3:3,4", {"q2": [3, 4], "q3": "3,4"}, ["q2:3,4", "q3:3,4"]]
)
def test_named_items(likert, merge):
    data = read(likert.long(), wave="time", merge=merge)
    np.testing.assert_array_equal(data.answers, rescored(likert.scores, [0, 1, 2, 3, 3], [1, 2]))


def test_several_merges_and_a_reversed_item(likert):
    data = read(likert.wide(), merge=["1,0", "3,4", "q1:2,3"], reverse="q2")
    assert data.codes[:2] == (("0 or 1", "2 or 3 or 4"), ("3 or 4", "2", "0 or 1"))
    np.testing.assert_array_equal(data.answers[..., 1], rescored(likert.scores, [2, 2, 1, 0, 0])[..., 1])


def test_words_and_value_labels(likert, tmp_path):
    words = dict(enumerate(["never", "rarely", "sometimes", "often", "always"]))
    frame, path = likert.wide().drop(columns="id"), tmp_path / "a.sav"
    pyreadstat.write_sav(frame.astype(float), path, variable_value_labels=dict.fromkeys(frame, words))
    for source, top in ((frame.astype(object).replace(words), "often or always"), (path, "3 or 4")):
        data = read(source, merge="Often,always")
        np.testing.assert_array_equal(data.answers, rescored(likert.scores, [0, 1, 2, 3, 3]))
        assert data.codes[0][-1] == top


def test_an_item_without_the_codes_is_pointed_out(likert):
    frame = likert.wide()
    frame[["q5_t1", "q5_t2"]] %= 2
    assert read(frame, merge="3,4").notes == ("Items that lack one of 3, 4 were not merged: q5.",)


@pytest.mark.parametrize(
    ("merge", "cause"),
    [
        ("1,3", "1, 3 are not neighbouring answers of item 'q1', whose codes are 0, 1, 2, 3, 4"),
        ("2,2", "not neighbouring"),
        ("4,5", "no item has all of 4, 5; 'q1' lacks the code '5'"),
        ("q2:4,5", "item 'q2' lacks the code '5'"),
        ("q9:2,3", "there is no item 'q9'"),
        (["0,1,2", "2,3,4"], "leave item 'q1' with one category"),
        *((merge, "two or more answers") for merge in (2, "2", "", "q1:", "2+3")),
    ],
)
def test_refusals(likert, refusal, merge, cause):
    assert cause in refusal(likert.wide(), merge=merge)


def test_a_saved_model_merges_new_answers(likert, tmp_path):
    frame = likert.wide()
    data = read(frame, merge=["0,1", "q1:3,4"], reverse="q1")
    itemsplit.fit(data, "pcm", se=False).save(tmp_path / "model.json")
    codebook = itemsplit.load(tmp_path / "model.json").codebook
    np.testing.assert_array_equal(read_with(codebook, frame[:1]).answers, data.answers[:1])
    for new in (read_with(codebook, frame), recode(read(frame), codebook), recode(data, codebook)):
        np.testing.assert_array_equal(new.answers, data.answers)
    with pytest.raises(InputError, match="'1 or 2' is not one of the model's codes"):
        recode(read(frame, merge="1,2"), codebook)
