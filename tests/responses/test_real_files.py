"""Public data as their owners keep them, against the same answers taken out with pandas."""

import json

import numpy as np
import pandas as pd
import pytest

from itemsplit import InputError, read


def scores(*waves):
    return np.stack([wave.fillna(-1).to_numpy() for wave in waves], axis=1)


def test_epi(outside_data):
    path = outside_data / "real/epiR_long.csv"
    items = json.loads((outside_data / "real/epiR_neuroticism.json").read_text())["items"]
    data = read(path, id="study,id", wave="time", items=items, reverse=items)
    frame = 2 - pd.read_csv(path, dtype={"id": str}).set_index(["time", "study", "id"])[items]
    persons = list(zip(data.ids["study"], data.ids["id"], strict=True))
    assert len(persons) == 474
    np.testing.assert_array_equal(data.answers, scores(*(frame.loc[t].loc[persons] for t in (1, 2))))


def test_sleep(outside_data):
    path = outside_data / "real/cos_sleep_wide.csv"
    frame = pd.read_csv(path)
    for options in ({}, {"id": "idnr"}):
        expected = scores(frame.filter(like="1"), frame.filter(like="2"))
        np.testing.assert_array_equal(read(path, **options).answers, expected)


def test_probability(outside_data, refusal):
    path = outside_data / "real/pks_probability_wide.csv"
    frame = pd.read_csv(path)
    assert "--columns" in refusal(path)
    for options in ({"columns": ["b101:b112", "b201:b212"]}, {"items": "b101:b212"}, {"items": "b*"}):
        data = read(path, id="case", group="learnobj", **options)
        np.testing.assert_array_equal(data.answers, scores(frame.filter(like="b1"), frame.filter(like="b2")))
        assert np.take(data.groups, data.group).tolist() == frame["learnobj"].tolist()


def test_homeostasis(outside_data, refusal):
    path = outside_data / "real/hci_testretest_long.csv"
    assert "needs an id" in refusal(path, wave="test", items="QR*")
    frame = pd.read_csv(path).assign(id=np.arange(90) // 2)
    data = read(frame, wave="test", items="QR*")
    waves = (frame[frame["test"] == label].filter(like="QR") for label in ("test", "retest"))
    np.testing.assert_array_equal(data.answers, scores(*waves))


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("cesd_trial_long", (295, 6, 24)),
        ("cos_sleep_wide", (1318, 2, 4)),
        ("epiR_long", (474, 2, 57)),
        ("msq_film_long", (471, 2, 10)),
        ("phq_gad_wide", (403, 2, 9)),
        ("pks_probability_wide", (504, 2, 12)),
        ("sai_long", (3026, 4, 20)),
        ("sdo_wide", (612, 5, 4)),
    ],
)
def test_one_refusal_is_enough(outside_data, parse, advice, name, shape):
    path = outside_data / f"real/{name}.csv"
    try:
        data = read(path)
    except InputError as error:
        data = read(path, **parse(advice(str(error))))
    assert data.answers.shape == shape
