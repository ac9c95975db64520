import numpy as np
import pandas as pd
import pytest

from itemsplit import InputError
from itemsplit.reading.reader import read_single_wave


@pytest.fixture
def frame(make_sample):
    return make_sample(waves=1).wide("q{item}").assign(age=np.arange(20, 80), sex=["f", "m", "F", None] * 15)


def test_covariates_keep_their_kind(frame, make_sample, saved):
    frame["bmi"] = np.linspace(20, 30, 60)
    for source in (frame, saved(frame.to_csv(sep=";", decimal=","))):
        data, covariates = read_single_wave(source, covariates="sex,age,bmi")
        np.testing.assert_array_equal(data.answers, make_sample(waves=1).scores)
        pd.testing.assert_frame_equal(covariates, frame[["sex", "age", "bmi"]].replace("F", "f"))


def test_categories_are_kept(frame):
    frame["sex"] = pd.Categorical(["b", "a", None] * 20, ["b", "c", "a"], ordered=True)
    pd.testing.assert_series_equal(read_single_wave(frame, covariates=["age", "sex"])[1]["sex"], frame["sex"])


def test_a_missing_code_of_the_items_may_be_a_real_age(frame):
    frame["age"] = [-99, *np.resize(range(6, 13), 59)]
    age = read_single_wave(frame, covariates="age,sex", missing="9,-99")[1]["age"]
    np.testing.assert_array_equal(age, frame["age"].replace(-99, np.nan))


def test_text_among_numbers(frame):
    with pytest.raises(InputError, match="row 1: 'unknown' stands among numbers"):
        read_single_wave(frame.assign(age=["unknown", *frame["age"][1:]]), covariates="age,sex")
    with pytest.raises(InputError, match="decimals or thousands"):
        read_single_wave(frame.assign(age=["1,200", "950"] * 30), covariates="age,sex")
    assert (
        read_single_wave(frame.assign(age=["1", "2", ">2"] * 20), covariates="age,sex")[1]["age"][2] == ">2"
    )


def test_items_are_chosen_as_for_a_fit(frame):
    data = read_single_wave(frame.assign(total=np.arange(60) % 6, Remarks="fine"), covariates="sex")[0]
    assert (len(data.items), data.notes) == (5, ("Columns not used: age, total, Remarks.",))
    with pytest.raises(InputError, match="cannot be an item as well"):
        read_single_wave(frame, covariates="sex,age", items="q1:age")
    assert read_single_wave(frame, covariates="sex", items="q1:q3")[0].items == ("q1", "q2", "q3")
