"""Covariates, clusters, and the unused columns that may be clusters."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from itemsplit import InputError, read

AGE = np.r_[np.nan, 21:80]
SEX = ["f", "m", "f", None] * 15
CLASS = np.arange(60) % 12
OPTIONS = {"covariates": "age,sex", "cluster": "class"}


@pytest.fixture
def about(sample):
    return pd.DataFrame({"id": sample.ids, "age": AGE, "sex": SEX, "class": CLASS + 1})


@pytest.fixture
def wide(sample, about):
    return sample.wide().merge(about)


@pytest.fixture
def long(sample, about):
    return sample.long().merge(about)


def check(data):
    np.testing.assert_array_equal(data.covariates["age"], AGE)
    assert data.covariates["sex"].tolist() == SEX
    np.testing.assert_array_equal(data.cluster, CLASS)
    assert data.layout.cluster_column == "class"


def test_wide_and_long_files(sample, wide, long, saved):
    check(sample.check(saved(wide.to_csv(sep=";", decimal=",", index=False)), **OPTIONS))
    check(sample.check(long, wave="time", **OPTIONS))
    long.loc[long["time"] == 2, ["age", "sex", "class"]] = None
    check(sample.check(long, wave="time", **OPTIONS))


@pytest.mark.parametrize(
    ("write", "name"), [(pyreadstat.write_sav, "a.sav"), (pyreadstat.write_dta, "a.dta")]
)
def test_value_labels_are_levels(sample, wide, tmp_path, write, name):
    frame = wide.assign(sex=wide["sex"].map({"f": 1, "m": 2})).astype(float)
    write(frame, tmp_path / name, variable_value_labels={"sex": {1: "f", 2: "m"}})
    check(sample.check(tmp_path / name, **OPTIONS))


def test_missing_codes_apply(sample, wide):
    check(sample.check(wide.fillna({"age": -99, "sex": "refused"}), missing="-99,refused,9", **OPTIONS))


def test_a_named_column_is_no_item(sample, long, refusal):
    long["q6"] = long["q7"] = long["id"] % 2
    assert sample.check(long, wave="time", covariates="q6", cluster="q7").covariates["q6"][0] == 1
    assert "'q7' cannot be an item" in refusal(long, wave="time", items="q*", cluster="q7")


@pytest.mark.parametrize("column", ["age", "class"])
def test_a_change_within_a_person(long, refusal, column):
    long.loc[[62, 65], column] = 99
    message = refusal(long, wave="time", **OPTIONS)
    assert f"Column {column!r} changes within 2 of the persons" in message
    assert "in row 3 (id 103) and '99' in row 63" in message


@pytest.mark.parametrize("option", ["covariates", "cluster"])
@pytest.mark.parametrize(("column", "role"), [("id", "id"), ("time", "wave"), ("arm", "group")])
def test_a_column_with_another_role(long, refusal, option, column, role):
    message = refusal(long.assign(arm=long["id"] % 2), wave="time", group="arm", **{option: column})
    assert message.startswith(f"--{option}: column {column!r} is the {role}, ")


def test_clusters_are_numbered_whatever_the_order_of_rows(wide):
    np.testing.assert_array_equal(read(wide[::-1], cluster="class").cluster, CLASS[::-1])
    wide["class"] = ["10", "3A", "3", "1.10", "03", "1.1", "3a", "3.0", "1_11", "11_1"] * 6
    assert read(wide, cluster="class").cluster[:10].tolist() == [1, 6, 0, 3, 0, 2, 6, 0, 5, 4]


def test_only_a_person_without_answers_may_lack_a_cluster(wide, refusal):
    wide.loc[[4, 7], "class"] = None
    assert "2 of the persons with answers, first in row 5 (id 105), row 8" in refusal(wide, cluster="class")
    wide.loc[[4, 7, 8], "q1_t1":"q5_t2"] = None
    wide.loc[8, "class"] = 0
    data = read(wide, cluster="class")
    assert data.cluster[3:10].tolist() == [3, 0, 5, 6, 0, 0, 9]
    assert "Clusters in class: 12, of 4 to 5 persons" in repr(data)
    assert data.to_frame()["class"].isna().sum() == 3


def test_a_slip_in_a_clusters_name(wide, refusal):
    assert "the clusters 'St Ann' and 'St. Ann'" in refusal(
        wide.assign(s=["St Ann", "St. Ann"] * 30), cluster="s"
    )


def test_which_unused_columns_are_kept(sample, about):
    n = np.arange(60)
    about = about.assign(
        nine=n % 9,
        ten=[f"{'Ss'[k // 40]}ite {k % 10}" for k in n],
        twenty=n % 20,
        too_small=n % 21,
        gaps=np.where(n < 6, -99, n % 10),
        too_empty=np.where(n < 7, np.nan, n % 10),
        untidy=["unknown", "1,200", "a", "a.", *"012345"] * 6,
    )
    long = sample.long().merge(about).assign(moves=np.arange(120) // 11)
    long.loc[long["time"] == 2, "twenty"] = None
    data = sample.check(long, wave="time", items="q*", missing=-99)
    assert list(data.unused) == ["class", "ten", "twenty", "gaps", "untidy"]
    np.testing.assert_array_equal(data.unused["gaps"], np.where(n < 6, np.nan, n % 10))
    assert data.unused["ten"].tolist() == [f"Site {k % 10}" for k in n]
    assert len(data.notes) == 1
    assert not data.to_frame().columns.isin(list(data.unused)).any()
    assert "Site" not in repr(data.codebook)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(data)).locked().unused["class"], CLASS + 1)
    named = read(long, wave="time", items="q*", missing=-99, cluster="class", covariates="t*n,gaps")
    assert list(named.unused) == ["twenty", "untidy"]


def test_a_part_of_the_id(sample):
    long = sample.long().assign(school=lambda f: (f["id"] - 101) // 5, pupil=lambda f: f["id"] % 5)
    options = {"wave": "time", "id": "school,pupil"}
    assert list(sample.check(long, **options).unused) == ["school"]
    data = sample.check(long, cluster="school", **options)
    np.testing.assert_array_equal(data.cluster, np.arange(60) // 5)
    assert not data.unused
    assert data.to_frame()["school"].tolist() == data.ids["school"].tolist()


def test_what_is_printed(wide):
    assert repr(read(wide, **OPTIONS)).splitlines()[2:] == [
        "Covariate age: numeric, from 21 to 79; 1 missing",
        "Covariate sex: categorical, f (30), m (15); 15 missing",
        "Clusters in class: 12, of 5 persons",
    ]


def test_the_frame_reads_back(sample, wide, saved):
    frame = read(wide, **OPTIONS).to_frame()
    check(sample.check(frame, **OPTIONS))
    check(sample.check(saved(frame.to_csv(index=False)), **OPTIONS))
    wide = wide.assign(arm=["a", "b"] * 30, group=pd.Categorical([1, 2, 3] * 20))
    again = read(read(wide, group="arm", covariates="group").to_frame(), group="arm", covariates="group")
    assert (again.groups, again.covariates["group"][:3].tolist()) == (("a", "b"), ["1", "2", "3"])


def test_the_fields_are_checked_copied_and_locked(wide):
    own = np.arange(60)
    data = replace(read(wide), covariates={"n": own, "s": np.array(["a", np.nan] * 30, object)}, cluster=own)
    own[0] = 7
    assert (data.covariates["n"][0], data.covariates["s"][1], data.cluster[0]) == (0.0, None, 0)
    assert not any(a.flags.writeable for a in (*data.covariates.values(), data.cluster, data.unused["class"]))
    assert "cluster" in data.to_frame()
    for wrong, message in (
        ({"covariates": {"n": own[1:]}}, "'n' in `covariates` has the shape"),
        ({"covariates": {"n": np.full(60, np.inf)}}, "infinite"),
        ({"covariates": {"n": own.astype(object)}}, "array of numbers, or texts"),
        ({"cluster": own - 2}, "`cluster` needs"),
        ({"answers": data.answers[1:], "covariates": {}, "cluster": None}, "'class' in `unused`"),
    ):
        with pytest.raises(InputError, match=message):
            replace(data, **wrong)
