import numpy as np
import pytest

from itemsplit import InputError, read
from itemsplit.model.model import require_model


def in_words(sample, words):
    frame = sample.wide()
    return frame.assign(**{name: frame[name].map(dict(enumerate(words))) for name in frame.columns[1:]})


@pytest.mark.parametrize(
    "words",
    [
        (1, 2),
        ("0.0", "1,0"),
        ("No", "Yes"),
        (False, True),
        ("wrong", "right"),
        (1, 2, 3, 4, 5),
        (-2, -1, 0, 1, 2),
        tuple(range(11)),
        ("Strongly disagree", "Disagree", "Agree", "Strongly agree"),
        ("None", "Mild", "Moderate", "Severe"),
    ],
)
def test_codes_that_need_no_option(make_sample, words):
    sample = make_sample(categories=len(words))
    sample.check(in_words(sample, words))


@pytest.mark.parametrize("words", [("bad", "so-so", "good"), (0, 50, 100), (-1, 0, 1), (1, 1.5, 2)])
def test_codes_that_must_be_listed(make_sample, refusal, words):
    sample = make_sample(categories=3)
    frame = in_words(sample, words)
    assert "--codes" in refusal(frame)
    sample.check(frame, codes=words)
    assert "not among the --codes" in refusal(frame, codes=words[:2])


def test_several_lists_of_codes(make_sample):
    sample = make_sample(categories=3)
    frame = in_words(sample, "abc")
    frame[["q1_t1", "q1_t2"]] = in_words(sample, "zyx")[["q1_t1", "q1_t2"]]
    frame[["q2_t1", "q2_t2"]] = sample.wide(first=1)[["q2_t1", "q2_t2"]]
    sample.check(frame, codes=[list("abc"), list("zyx")])


@pytest.mark.parametrize("shown", [(0, 1, 3, 4), (1, 2, 3), (3, 4), (4,), (2,), (0,)])
def test_a_code_that_nobody_chose_keeps_its_place(likert, shown):
    likert.scores[:, :, 2] = np.resize(shown, (60, 2))
    likert.check(likert.wide(first=1))


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("score", [0, 1])
def test_an_item_that_everyone_answers_alike(sample, first, score):
    sample.scores[:, :, 0] = score
    assert sample.check(sample.wide(first=first)).codes[0] == (str(first), str(first + 1))


def test_one_mapping_holds_at_all_waves(likert):
    likert.scores[:, 1] = np.maximum(likert.scores[:, 1], 2)
    likert.check(likert.wide(first=1))


def test_items_with_differing_scales(likert):
    likert.scores[:, :, :2] %= 2
    likert.scores[:, :, 2] %= 3
    frame = likert.wide(first=1)
    frame[["q1_t1", "q1_t2"]] -= 1
    assert likert.check(frame).categories.tolist() == [2, 2, 3, 5, 5]


def test_reversing_turns_the_whole_scale(likert):
    likert.scores[:, :, 0] = np.resize([1, 2, 3, 4], (60, 2))
    frame = likert.wide(first=1)
    frame[["q1_t1", "q1_t2"]] = 6 - frame[["q1_t1", "q1_t2"]]
    assert likert.check(frame, reverse="q1").codes[0] == ("5", "4", "3", "2", "1")


@pytest.mark.parametrize(
    ("categories", "first", "code"),
    [(2, 0, code) for code in (-99, -1, 2, 3, 9, 999, 0.5, "?")]
    + [(5, 1, code) for code in (-99, -1, 0, 6, 7, 9, 99, 2.5, "x")],
)
def test_a_stray_code_is_refused_until_it_is_declared(make_sample, refusal, categories, first, code):
    sample = make_sample(categories, persons=200)
    frame = sample.wide(first=first).astype(object)
    frame.loc[6, "q4_t2"] = code
    message = refusal(frame)
    assert f"Column 'q4_t2', row 7 (id 107): '{code}'" in message
    assert "--missing" in message
    sample.scores[6, 1, 3] = -1
    sample.check(frame, missing=code)


@pytest.mark.parametrize("code", [-99, -1, 9, 99])
def test_a_missing_code_that_fills_most_cells(make_sample, refusal, code):
    sample = make_sample(missing=0.6)
    frame = sample.wide().fillna(code).rename(columns=lambda name: name.replace("q5", "mood"))
    assert f"--missing {code}." in refusal(frame)
    sample.check(frame, missing=f"{code}.0")


def test_a_thin_top_category_is_an_answer(make_sample):
    sample = make_sample(persons=200)
    sample.scores[:8, 0] = 2
    sample.scores[9, 0, 0] = 3
    sample.check(sample.wide())


def test_a_stray_word(sample, refusal):
    frame = in_words(sample, ("no", "yes"))
    frame.loc[0, "q1_t1"] = "don't know"
    assert 'row 1 (id 101): "don\'t know" is not one of no, yes' in refusal(frame)


def test_waves_that_are_coded_differently(likert, refusal):
    frame = likert.wide()
    frame.iloc[:, 6:] += 1
    assert "0 to 4 at wave t1, and 1 to 5 at wave t2" in refusal(frame)


def test_too_many_categories(make_sample, refusal):
    assert "limit is 20" in refusal(make_sample(categories=21).wide())
    assert "limit is 20" in refusal(make_sample(categories=200, persons=200).wide())


def test_models_for_two_codes(make_sample):
    sample = make_sample()
    require_model(read(sample.wide()), "rasch")
    sample.scores[[3, 5, 8], 1, 1] = 2
    data = read(sample.wide(first=1))
    require_model(data, "gpcm")
    with pytest.raises(
        InputError, match=r"'q2' has 1, 2, 3.*'3' \(3 of.*id 104 at wave t2.*--missing 3.*gpcm"
    ):
        require_model(data, "2pl")
    with pytest.raises(InputError, match="Did you mean 'rasch'"):
        require_model(data, "rash")


def test_the_description_and_the_frame(sample):
    data = read(sample.wide(first=1).assign(age=3), reverse="q2")
    assert repr(data).splitlines()[1:] == [
        "Scores 1 -> 0, 2 -> 1: q1, q3, q4, q5",
        "Scores 2 -> 0, 1 -> 1: q2",
        "Columns not used: age.",
    ]
    np.testing.assert_array_equal(read(data.to_frame()).answers, data.answers)
