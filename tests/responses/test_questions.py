"""A guess may refuse or suggest. It never drops, joins, orders or rescores on weak evidence."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from itemsplit import InputError, read
from itemsplit.reading.reader import read_single_wave

AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
NAMES = dict(zip(["q1", "q2", "q3", "q4", "q5"], ["sad", "slow", "tense", "tired", "cross"], strict=True))


@pytest.mark.parametrize(
    "label",
    [
        "Not sure",
        "Does not apply",
        "Declined",
        "Don't know / Not applicable",
        "6. Don't know",
        "weiß nicht",
        "en osaa sanoa",
    ],
)
def test_a_labelled_non_answer_is_never_a_score(likert, spss, refusal, label):
    path = spss(likert.wide(first=1).fillna(6), dict(enumerate([*AGREE, label], 1)))
    assert "add --missing 6." in refusal(path)
    likert.check(path, missing=6)


def test_a_code_that_other_items_use_is_declared_by_item(likert, spss, refusal, parse, advice):
    likert.scores[:, :, 4] = np.minimum(likert.scores[:, :, 4], 3)
    frame = likert.wide(first=1).fillna({"q5_t1": 5, "q5_t2": 5})
    short = {1: "poor", 2: "fair", 3: "good", 4: "great", 5: "Don't know"}
    path = spss(frame, dict(enumerate(AGREE, 1)), q5_t1=short, q5_t2=short)
    assert advice(refusal(path)) == "--missing q5:5"
    likert.check(path, **parse("--missing q5:5"))
    likert.check(path, missing={"q5": 5})
    assert "no item or covariate 'q55'" in refusal(path, missing="q55:5")


def test_labels_on_the_ends_alone(likert, spss, refusal):
    falling, rising = {1: AGREE[-1], 5: AGREE[0]}, {1: AGREE[0], 5: AGREE[-1]}
    frame = likert.wide(first=1)
    likert.check(spss(frame.assign(**(6 - frame.iloc[:, 1:])), falling))
    message = refusal(spss(frame, rising, q2_t2=falling))
    assert "'q2_t1' has 1 = Strongly disagree" in message
    assert "'q2_t2' has 1 = Strongly agree" in message


def test_unknown_labels_that_flip_are_scored_by_the_listed_words(make_sample, spss, refusal):
    sample, words = make_sample(categories=3), ["schlecht", "mittel", "gut"]
    frame = sample.wide(first=1)
    frame["q2_t2"] = 4 - frame["q2_t2"]
    path = spss(frame, dict(enumerate(words, 1)), q2_t2=dict(enumerate(words[::-1], 1)))
    assert "q2. Their value labels differ between waves" in refusal(path)
    sample.check(path, codes=words)


def test_a_word_outside_a_known_scale_is_placed_for_the_user_to_confirm(make_sample, refusal, parse, advice):
    sample, rng = make_sample(persons=400, items=8), np.random.default_rng(0)
    sample.scores = np.digitize(
        2 * rng.normal(size=(400, 2, 1)) + rng.normal(size=(400, 2, 8)), [-2, -0.7, 0.7, 2]
    )
    frame = (
        sample.wide().set_index("id").map(["Never", "Rarely", "Now, and then", "Often", "Always"].__getitem__)
    )
    message = refusal(frame)
    assert "--missing" not in message
    sample.check(frame, **parse(advice(message)))


@pytest.mark.parametrize(
    "codes", [(0, 25, 50, 100), (10, 20, 30, 40), (0, 2, 4, 6), (0, 0.5, 1, 1.5), (0, 1, 2, "3 or more")]
)
def test_real_answers_are_not_advised_to_be_missing(make_sample, refusal, parse, advice, codes):
    sample = make_sample(categories=4)
    frame = sample.wide().set_index("id").astype(object).replace(dict(enumerate(map(str, codes))))
    message = refusal(frame)
    assert "--missing" not in message
    sample.check(frame, **parse(advice(message)))


def test_options_that_match_nothing_are_named(sample):
    notes = " ".join(read(sample.wide(), missing="-99", codes="0,1,2", decimal=",", drop_bad_rows=True).notes)
    for said in ("nowhere: -99.", "nowhere: 2.", "--decimal changed nothing", "found no row"):
        assert said in notes


@pytest.mark.parametrize(
    "labels",
    [
        (98, 2),
        ("y98", "y02"),
        ("12.2019", "03.2020"),
        ("1298", "0399"),
        ("T-1", "T0"),
        ("D-14", "D-1"),
        ("11.12", "01.02"),
        ("1.9", "1.10"),
        ("28.02", "15.06"),
        ("4.19", "1.20"),
        ("4 weeks pre-op", "1 week pre-op"),
    ],
)
def test_waves_with_two_possible_orders(sample, refusal, labels):
    assert "--waves" in refusal(sample.long(labels), wave="time")
    sample.check(sample.long(labels), wave="time", waves=labels)


@pytest.mark.parametrize(
    "labels",
    [
        (0, 90),
        (24, 72),
        (1.5, 2.5),
        ("week 12", "week 96"),
        (1998, 2002),
        ("2 months ago", "3 weeks ago"),
        ("pre1", "pre2"),
    ],
)
def test_waves_with_one(sample, labels):
    sample.check(sample.long(labels), wave="time")


def test_every_problem_is_named_at_once_and_the_advice_mends_them(make_sample, refusal, parse, advice):
    sample = make_sample(categories=5)
    frame = sample.long(first=1).fillna(-99).astype({"id": object, "time": object})
    frame = pd.concat([frame, frame[:2], frame[:3].assign(id=None), frame[:1].assign(time=None)])
    message = refusal(frame)
    for said in (
        "5 problems",
        "--wave time",
        "3 (rows 123, 124, 125)",
        "earlier one: 2.",
        "'-99'",
        "no wave",
    ):
        assert said in message
    assert "copies of an earlier row: 2" in repr(sample.check(frame, **parse(advice(message))))


def test_rows_that_contradict_each_other_are_all_left_out(sample):
    frame = sample.long()
    other = frame[:1].assign(q1=1 - frame["q1"][:1].fillna(0))
    sample.scores[0, 1] = -1
    data = read(pd.concat([frame, other]), wave="time", drop_bad_rows=True)
    np.testing.assert_array_equal(data.answers[np.argsort(data.ids["id"])], sample.scores)


def test_dropping_is_not_offered_where_most_rows_repeat(sample, refusal):
    assert "--drop-bad-rows" not in refusal(sample.wide().assign(id=np.arange(60) // 3))


def test_an_id_unlike_the_rest(sample, refusal, saved):
    frame = sample.wide().astype({"id": object})
    for name in ("Total (n=60)", "Max", "test1"):
        path = saved(pd.concat([frame, frame[:1].assign(id=name)]).to_csv(index=False))
        assert f"{name!r} among ids such as '101'" in refusal(path)
        sample.check(path, odd_ids="drop")
        assert read(path, odd_ids="keep").ids["id"][-1] == name


def test_an_id_under_another_name_is_checked_for_repeats(sample, refusal, parse, advice):
    frame = sample.wide().rename(columns={"id": "Participant ID"})
    assert not sample.check(frame).ids
    twice = pd.concat([frame, frame[:1]])
    sample.check(twice, **parse(advice(refusal(twice))))
    assert len(read(twice, id="none").answers) == 61


def test_a_name_alone_drops_no_column_with_the_items_codes(trait, refusal):
    likert = trait(5, items=5)
    frame = likert.long().rename(columns=NAMES | {"q1": "mean", "q2": "condition"})
    assert "not used: education." in repr(likert.check(frame.assign(education=frame["id"] % 5), wave="time"))
    one = frame[frame["time"] == 1].drop(columns="time")
    assert "seem to be something else: mean, condition" in refusal(one, single_wave=True)


@pytest.mark.parametrize(("name", "recoding"), [("turned", [4, 3, 2, 1, 0]), ("q2_high", [0, 0, 0, 1, 1])])
def test_a_recoded_copy(likert, refusal, parse, advice, name, recoding):
    frame = likert.long()
    frame[name] = frame["q2"].map(dict(enumerate(recoding)))
    message = refusal(frame, wave="time")
    assert f"{name} of q2" in message
    likert.check(frame, wave="time", **parse(advice(message)))


@pytest.mark.parametrize(
    ("written", "options"),
    [
        (["900", "1,900.50"], {}),
        (["900,0", "1.900,5"], {}),
        (["900", "1 900,5"], {}),
        (["$900", "$1,900.50"], {}),
        (["900 €", "1.900,50 €"], {}),
        (["CHF 900", "CHF 1'900.50"], {}),
        (["900", "1,900.5"], {"decimal": "."}),
    ],
)
def test_quantities(sample, written, options):
    data = read(sample.wide().assign(income=written * 30), covariates="income", **options)
    assert data.covariates["income"][:2].tolist() == [900, 1900.5]


def test_three_decimals_alone_are_no_thousands_and_two_currencies_no_quantity(sample, refusal):
    assert read(sample.wide().assign(x=["1.234", "2.5"] * 30), covariates="x").covariates["x"][0] == 1.234
    assert read(sample.wide().assign(x=["1.234", "2.501"] * 30), covariates="x").covariates["x"][0] == 1.234
    assert "mixes $, €" in refusal(sample.wide().assign(x=["$5", "€7"] * 30), covariates="x")


@pytest.mark.parametrize(
    ("values", "code"), [(range(20, 60), -99), (range(20, 60), 999), (range(20, 60), -1), ((1, 2), 9)]
)
def test_a_covariates_missing_code(sample, refusal, parse, advice, values, code):
    frame = sample.wide().assign(x=[code, *np.resize(values, 59)])
    options = parse(advice(refusal(frame, covariates="x")))
    assert np.isnan(read(frame, covariates="x", **options).covariates["x"]).sum() == 1


@pytest.mark.parametrize(
    "values", [(-1, 0, 1), (-1, 1), range(10), range(60, 100), range(-100, 100, 7), (0, 9)]
)
def test_values_that_are_no_missing_codes(sample, values):
    data = read(sample.wide().assign(x=np.resize(values, 60)), covariates="x")
    assert not np.isnan(data.covariates["x"]).any()


def test_a_column_that_is_not_used_never_makes_a_file_unreadable(sample, saved, tmp_path):
    table = pa.Table.from_pandas(sample.wide())
    far = pa.array([2**62] * 60, pa.timestamp("ms"))
    for name, cells in {
        "far": far,
        "half": pa.array(np.ones(60, np.float16)),
        "raw": pa.array([b"\xff"] * 60),
    }.items():
        table = table.append_column(name, cells)
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    sample.check(tmp_path / "a.parquet")
    with pytest.raises(InputError, match="'far' cannot be read"):
        read_single_wave(tmp_path / "a.parquet", covariates="far")
    comment = "Well.\n" + ", ".join(["and then"] * 20)
    sample.check(saved(sample.wide().assign(comment=comment).to_csv(index=False)))
    frame = sample.long()
    sample.check(pd.concat([frame, *[frame["id"].rename("note")] * 2], axis=1), wave="time")
    sample.wide().assign(total="=B2+C2").to_excel(tmp_path / "a.xlsx", index=False)
    sample.check(tmp_path / "a.xlsx")


def test_names_with_commas(sample, parse):
    frame = sample.long().rename(columns={"q1": "Sad, or low", "q2": 'Feels "blue", often'})
    options = parse("""--wave time --items '"Sad, or low","Feels ""blue"", often",q3:q5'""")
    assert sample.check(frame, **options).items[:2] == ("Sad, or low", 'Feels "blue", often')


def test_blanks_are_the_lowest_answer_only_in_rows_that_exist(sample):
    sample.scores = sample.scores.clip(0)
    frame = sample.long().astype(object).replace({0: None})[3:]
    sample.scores[:3, 1] = -1
    data = read(frame, wave="time", blank_is_lowest=True)
    np.testing.assert_array_equal(data.answers[np.argsort(data.ids["id"])], sample.scores)


@pytest.mark.parametrize("others", [{"device": 2}, {"mean": 5}, {"gad1": 5, "gad2": 5}])
def test_a_column_that_is_only_like_the_numbered_items(likert, refusal, parse, advice, others):
    rng = np.random.default_rng(5)
    frame = likert.long().assign(**{name: rng.integers(size, size=120) for name, size in others.items()})
    likert.check(frame, wave="time", **parse(advice(refusal(frame, wave="time"))))


def test_one_row_per_answer_under_any_names(sample, refusal, advice):
    frame = sample.long().melt(["id", "time"], var_name="Frage", value_name="Antwort")
    assert advice(refusal(frame, wave="time")) == "--item-column Frage --answer-column Antwort"


def test_a_missing_code_next_to_the_answers_is_counted(likert):
    cells = np.count_nonzero(likert.scores == 4)
    assert f"stands in {cells} of their cells" in repr(read(likert.wide(first=1), missing=5))
