import numpy as np
import pandas as pd
import pytest

from itemsplit import read

PRE_POST = ("pre", "post")


@pytest.mark.parametrize(
    ("name", "labels", "item"),
    [
        ("q{item}_t{wave}", None, "q1"),
        ("q{item}T{wave}", None, "q1"),
        ("q{item}.{wave}", None, "q1"),
        ("q{item}_{wave}", (0, 1), "q1"),
        ("q{item}_{wave}", (6, 12), "q1"),
        ("q_{item}_{wave}", None, "q_1"),
        ("q{item}_{wave}", PRE_POST, "q1"),
        ("q{item}{wave}", PRE_POST, "q1"),
        ("q{item}_{wave}", ("pre_test", "post_test"), "q1"),
        ("q{item}_{wave}", ("baseline", "fu"), "q1"),
        ("q{item}_{wave}", ("6m", "12m"), "q1"),
        ("q{item}_wave_{wave}", None, "q1"),
        ("Item {item} (Time {wave})", None, "Item 1"),
        ("t{wave}_q{item}", None, "q1"),
        ("W{wave}Q{item}", None, "Q1"),
        ("{wave}_{item}", PRE_POST, "1"),
        ("{wave}Q{item}", PRE_POST, "Q1"),
        ("bdi_t{wave}_{item}", None, "bdi_1"),
        ("q{item}{wave}", ("", ".1"), "q1"),
        ("q{item}{wave}", ("", "_post"), "q1"),
        ("q{item}{wave}", ("", "_2"), "q1"),
        ("test{item}_t{wave}", None, "test1"),
        ("q{item}_score_t{wave}", None, "q1_score"),
    ],
)
def test_wave_names_as_people_write_them(sample, name, labels, item):
    frame = sample.wide(name, labels=labels)
    later_first = frame.iloc[:, [0, 6, 7, 8, 9, 10, 1, 2, 3, 4, 5]]
    assert sample.check(later_first).items[0] == item


def test_a_digit_joined_to_a_word(sample):
    frame = sample.wide()
    words = ["upset", "awake", "slow", "tense", "sad"]
    frame.columns = ["id", *(f"{word}{wave}" for wave in (1, 2) for word in words)]
    assert sample.check(frame.assign(age1=40, time01=5, time02=7, time03=9)).items == tuple(words)


def test_twelve_waves_and_not_thirteen(make_sample, refusal):
    twelve = make_sample(waves=12)
    twelve.check(twelve.wide().sort_index(axis=1))
    assert "limit is 12" in refusal(make_sample(waves=13).wide())


@pytest.mark.parametrize("name", ["q{item}_t{wave}", "phq{item}_{wave}"])
def test_other_columns_are_left_out_and_named(sample, name):
    rng = np.random.default_rng(1)
    smoker = rng.integers(2, size=60)
    others = {"sex": smoker, "date": "2024-01-01"}
    for wave in (1, 2):
        suffix = name.split("}", 1)[1].format(wave=wave)
        others |= {
            f"age{suffix}": rng.integers(2, size=60),
            f"total{suffix}": rng.integers(6, size=60),
            f"phq9_total{suffix}": rng.integers(6, size=60),
            f"smoker{suffix}": smoker,
            f"pulse{suffix}": rng.integers(60, 90, size=60),
            f"schooling{suffix}": rng.integers(5, size=60),
            f"nurse{suffix}": rng.choice(["Ann", "Bo"], 60),
        }
    data = sample.check(sample.wide(name).assign(**others))
    assert data.notes[0] == f"Columns not used: {', '.join(others)}."


def test_an_item_named_unlike_the_rest_is_kept_and_pointed_out(sample):
    data = sample.check(sample.wide().rename(columns=lambda name: name.replace("q5", "mood")))
    assert "unlike the rest: mood" in data.notes[0]


def test_items_asked_at_some_waves(sample):
    sample.scores[:, 1, 0] = -1
    data = sample.check(sample.wide().drop(columns="q1_t2"))
    assert "Items with no answers at wave t2: q1." in data.notes


def test_items_by_name_range_pattern_or_column(sample, refusal):
    frame = sample.wide()
    for items in ("q2,q3", ["Q2", "q3"], "q2:q3", "q2_t1,q3_t1,q2_t2,q3_t2"):
        np.testing.assert_array_equal(read(frame, items=items).answers, sample.scores[:, :, 1:3])
    sample.check(frame, items="q*")
    assert "no item 'qq2'. Did you mean 'q2'?" in refusal(frame, items="q1,qq2")
    assert "no item 'zz'" in refusal(frame, items="zz")
    assert "--reverse: there is no item 'q6'" in refusal(frame, reverse="q6")


def test_joined_numbers_need_the_items(sample, refusal):
    frame = sample.wide("q{item}{wave}")
    assert "--columns" in refusal(frame)
    sample.check(frame, items="q1,q2,q3,q4,q5")


def test_a_wave_inside_the_number(make_sample, refusal):
    sample = make_sample(items=12)
    frame = sample.wide("b{wave}{item:02}")
    assert "--columns" in refusal(frame)
    assert "--columns" in refusal(frame, items="b101:b112")
    assert sample.check(frame, items="b101:b212").items[0] == "b01"


def test_scales_at_one_wave_are_not_taken_for_waves(sample, refusal):
    frame = sample.wide()
    frame.columns = ["id", *(f"phq{k}" for k in range(1, 9)), "gad1", "gad2"]
    assert "two or more waves" in refusal(frame)


def test_items_that_are_named_like_waves(sample, refusal):
    frame = sample.wide("w{item}_{wave}")
    assert "--columns" in refusal(frame)
    sample.check(frame, items="w1:w5")


def test_listed_columns(sample, refusal):
    frame = sample.wide().set_axis(["id", *"abcdefghij"], axis=1)
    assert sample.check(frame, columns=["a:e", list("fghij")]).items == tuple("abcde")
    data = sample.check(frame, columns={"in": "a:e", "out": "f:j"}, items="v,w,x,y,z")
    assert (data.items, data.waves) == (tuple("vwxyz"), ("in", "out"))
    assert "have 5, 4 columns" in refusal(frame, columns=["a:e", "g:j"])
    assert "'e' twice" in refusal(frame, columns=["a:e", "e:i"])
    sample.scores[:, 1, 0] = -1
    sample.check(frame, columns=["a:e", "-,g:j"])


def test_an_unknown_order_is_asked_for(sample, refusal):
    frame = sample.wide("q{item}_{wave}", labels=("home", "clinic"))
    assert "--waves" in refusal(frame)
    sample.check(frame, waves="home,clinic")
    assert "Did you mean 'clinic'" in refusal(frame, waves="home,clinik")


def test_a_wave_with_an_unknown_name_is_not_dropped(make_sample, refusal):
    sample = make_sample(waves=3)
    frame = sample.wide("q{item}_{wave}", labels=("pre", "post", "later"))
    assert "'later'" in refusal(frame)
    np.testing.assert_array_equal(read(frame, waves="pre,later").answers, sample.scores[:, ::2])


def test_repeated_headers(sample, refusal):
    frame = sample.wide()
    assert "both hold item 'q1'" in refusal(frame.assign(Q1_T1=0))
    assert "named 'q1_t1'" in refusal(pd.concat([frame, frame["q1_t1"]], axis=1))
    assert "named 'q1'" in refusal(frame.rename(columns=lambda name: name[:2]))


def test_too_many_items(make_sample, refusal):
    assert "501 items, and the limit is 500" in refusal(make_sample(persons=5, items=501).wide())


def test_sum_scores_under_any_name_are_left_out(likert):
    rng = np.random.default_rng(2)
    words = dict(zip(["q1", "q2", "q3", "q4", "q5"], ["sad", "slow", "tense", "tired", "cross"], strict=True))
    frame = likert.wide().rename(columns=lambda name: words.get(name[:2], name[:2]) + name[2:])
    likert.check(frame.assign(dep_t1=rng.integers(15, size=60), dep_t2=9, months_t1=0, months_t2=3))
    others = {f"sub{k}_t{wave}": rng.integers(15, size=60) for k in (1, 2, 3) for wave in (1, 2)}
    likert.check(likert.wide().assign(**others))


def test_slips_in_a_header(sample, refusal):
    sample.check(sample.wide().rename(columns={"q5_t2": "q05_t2"}))
    assert "'q5_t22' is the only one" in refusal(sample.wide().rename(columns={"q5_t2": "q5_t22"}))
