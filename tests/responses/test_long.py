import numpy as np
import pandas as pd
import pytest

from itemsplit import read


@pytest.mark.parametrize(
    "labels",
    [
        (6, 12, 24),
        (-1, 0.5, 2),
        ("pre", "post"),
        ("Pre-test", "Post-test", "Follow-up"),
        ("test", "retest"),
        ("before", "during", "after"),
        ("T2", "T10"),
        ("week 6", "week 12"),
        ("baseline", "6 weeks", "3 months", "1 year"),
        ("baseline", "FU1", "FU2"),
        ("baseline", "3 month follow-up", "12 month follow-up"),
        ("first", "second", "third", "fourth"),
        ("1st", "2nd"),
        ("visit_2_arm", "visit_10_arm"),
        ("2023-12-01", "2024-02-01"),
    ],
)
def test_waves_in_their_natural_order(make_sample, labels):
    sample = make_sample(waves=len(labels))
    sample.check(sample.long(labels), wave="time")


@pytest.mark.parametrize(
    "labels",
    [("b", "a"), ("spring", "autumn"), ("post", "6 months"), ("pre", "baseline"), ("1/2/24", "2/1/24")],
)
def test_an_order_that_cannot_be_known_is_asked_for(sample, refusal, labels):
    assert "--waves" in refusal(sample.long(labels), wave="time")
    sample.check(sample.long(labels), wave="time", waves=labels)


def test_spellings_of_one_wave(sample):
    frame = sample.long(("pre", "post"))
    frame.loc[0, "time"] = " POST"
    assert sample.check(frame, wave="time").waves == ("pre", "post")


def test_codes_of_waves_that_are_not_used_do_not_count(make_sample):
    sample = make_sample(waves=3)
    frame = sample.long((1, 2, 3))
    frame.loc[frame["time"] == 2, "q1"] = 77
    data = read(frame, wave="time", waves=[1, 3])
    np.testing.assert_array_equal(data.answers, sample.scores[:, ::2])
    assert "Waves not used: 2." in data.notes


def test_the_order_of_rows_and_columns_changes_no_score(likert):
    rng = np.random.default_rng(3)
    likert.scores[:9, 1] = -1
    frame = likert.long(first=1).dropna(thresh=3)
    for _ in range(5):
        shuffled = frame.iloc[rng.permutation(len(frame)), rng.permutation(frame.shape[1])]
        data = read(shuffled, wave="time")
        in_order = data.answers[np.argsort(data.ids["id"])][:, :, np.argsort(data.items)]
        np.testing.assert_array_equal(in_order, likert.scores)


def test_columns_that_describe_persons_are_not_items(sample):
    frame = sample.long()
    data = sample.check(frame.assign(smoker=frame["id"] % 2, age=1, total=3, ward="A"), wave="time")
    assert "Columns not used: smoker, age, total, ward." in data.notes


def test_faults_in_ids_and_waves(sample, refusal):
    frame = sample.long()
    assert "Rows 3 and 121 both hold id 103 at time 2" in refusal(pd.concat([frame, frame[2:3]]), wave="time")
    assert "--wave time" in refusal(frame)
    assert "--id subject" in refusal(frame.rename(columns={"id": "subject"}), wave="time")
    assert "occurs at two waves" in refusal(frame.assign(id=range(120)), wave="time")
    assert "row 1: there is no id" in refusal(frame.assign(id=frame["id"].shift()), wave="time")
    assert "row 1 (id 101): there is no wave" in refusal(
        frame.assign(time=frame["time"].shift()), wave="time"
    )
    assert "only one wave" in refusal(frame[:60], wave="time")
    assert "differ only in case or zeros" in refusal(frame.assign(id=["0101", *frame["id"][1:]]), wave="time")


def test_an_id_of_two_columns(sample, refusal):
    frame = sample.long()
    frame = frame.assign(site=frame["id"] % 2, id=frame["id"] // 2)
    assert "--id site,id" in refusal(frame, wave="time")
    assert list(sample.check(frame, wave="time", id="site,id").ids) == ["site", "id"]


def test_ids_stay_as_written(sample, saved):
    ids = ["007", "7", "12345678901234567890", "=1+1", *map(str, sample.ids[4:])]
    assert read(saved(sample.wide().assign(id=ids).to_csv(index=False))).ids["id"].tolist() == ids
    assert read(sample.wide().assign(id=sample.ids + 2**60)).ids["id"][0] == str(2**60 + 101)


def test_a_person_with_no_answers_keeps_a_row_and_is_counted(sample, saved):
    sample.scores[[4, 59]] = -1
    frame = sample.wide()
    no_ids = frame.drop(columns="id")
    for source in (
        frame,
        no_ids,
        saved(frame.to_csv(index=False)),
        saved(no_ids.to_csv(na_rep="NA"), "b.csv"),
    ):
        assert "Persons with no answers, who change no estimate: 2." in sample.check(source).notes


def test_groups(sample, refusal):
    frame = sample.long()
    frame["arm"] = np.where(frame["id"] % 2, "active", "Placebo")
    data = sample.check(frame, wave="time", group="arm")
    assert data.groups == ("Placebo", "active")
    np.testing.assert_array_equal(data.group, sample.ids % 2)
    assert read(frame, wave="time", group="arm", reference="Active").groups == ("active", "Placebo")
    assert "no group 'sham'" in refusal(frame, wave="time", group="arm", reference="sham")

    at_baseline_only = frame.assign(arm=frame["arm"].where(frame["time"] == 1))
    np.testing.assert_array_equal(read(at_baseline_only, wave="time", group="arm").group, data.group)
    unknown = frame.assign(arm=frame["arm"].where(frame["id"] != 105))
    assert "(id 105): there is no group" in refusal(unknown, wave="time", group="arm")
    frame.loc[0, "arm"] = "Placebo"
    assert "stays in one group" in refusal(frame, wave="time", group="arm")
    frame.loc[0, "arm"] = "active."
    assert "'active' and 'active.'" in refusal(frame, wave="time", group="arm")
    assert "2 to 50 groups" in refusal(frame.assign(arm=frame["id"]), wave="time", group="arm")


def test_a_slip_in_the_wave_column_makes_no_wave(sample, refusal):
    frame = sample.long()
    frame.loc[4, "time"] = 22
    assert "row 5 (id 105): almost no other row has the wave '22'" in refusal(frame, wave="time")
    assert read(frame, wave="time", waves="1,2,22").waves == ("1", "2", "22")
