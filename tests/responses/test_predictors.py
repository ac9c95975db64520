import subprocess
import sys

import numpy as np
import pytest

from itemsplit import InputError
from itemsplit.data.predictors import predictors
from itemsplit.data.responses import Responses

N = np.arange(100)
A, B, C = np.random.default_rng(1).normal(size=(3, 100))


def build(rows=N, group=None, **covariates):
    answers = np.zeros((100, 2, 1), int)
    arms = {} if group is None else {"groups": ("control", "drug"), "group": group}
    return predictors(
        Responses(answers, ("q",), ("1", "2"), (("0", "1"),), covariates=covariates, **arms), rows
    )


def words(*levels):
    return np.resize(np.array(levels, object), 100)


def lacking(values, who):
    return np.where(who, np.nan, values)


def test_no_covariates():
    assert (build().names, build(group=N % 2).values.shape) == ((), (100, 0))


def test_columns_are_standardised_over_the_rows():
    found = build(N[:80], age=np.resize([20, 30, 40, 50, 60], 100) + 100 * (N >= 80), sex=words("m", "f"))
    assert found.names == ("age", "sex=m")
    assert (*found.centres, *found.scales) == pytest.approx((40, 0.5, 200**0.5, 0.5))
    np.testing.assert_allclose(found.values[[0, 99]], [[-(2**0.5), 1], [120 / 200**0.5, -1]])
    assert found.values.flags.c_contiguous
    assert found.notes == ("The levels of sex are compared with the most frequent, f.",)


def test_the_most_frequent_level_is_the_reference_and_other_rows_add_none():
    job = words("c", "b", "c", "a")
    job[96:] = "rare"
    found = build(N[:96], job=job)
    assert (found.names, found.centres) == (("job=a", "job=b"), (0.25, 0.25))
    assert not found.values[96:].any()


def test_missing_values_get_the_mean_and_from_ten_persons_an_indicator():
    sex = np.where(N < 10, None, words("m", "f"))
    found = build(a=lacking(A, N < 10), b=lacking(B, N > 90), sex=sex)
    assert found.names == ("a", "b", "sex=m", "a=missing")
    assert found.centres == pytest.approx((A[10:].mean(), B[:91].mean(), 0.5, 0.1))
    np.testing.assert_allclose(found.values[0, [0, 2, 3]], [0, 0, 3])
    np.testing.assert_allclose(found.values.std(axis=0), 1)
    assert found.notes[1:] == (
        "Persons who lack a: 10. They are kept with the mean, and a=missing marks them.",
        "Persons who lack b: 9. They are kept with the mean, and are too few for an indicator.",
        "Persons who lack sex: 10. They are kept with the average of the levels, and a=missing marks them.",
    )


def test_a_collinear_indicator_is_left_out():
    assert build(group=N % 2, a=lacking(A, N % 2)).names == ("a",)
    found = build(smoker=words("yes", "no"), packs=lacking(A, N % 2))
    assert found.names == ("smoker=yes", "packs")
    assert "no indicator" in found.notes[-1]


def test_a_level_called_missing_keeps_its_name():
    assert build(s=words("a", "a", "missing", None)).names == ("s=missing", "s=missing value")


def test_a_high_correlation_is_allowed():
    assert build(a=A, b=A + 0.05 * B).names == ("a", "b")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"a": np.full(100, 0.1)}, "'a' does not vary: its only value is 0.1"),
        ({"a": words("yes", None)}, "does not vary.*empty cell"),
        ({"a": N // 90, "rows": N[:90]}, "does not vary"),
        ({"a": np.full(100, np.nan)}, "'a' is missing for all"),
        ({"a": A, "c": C, "b": B, "total": A + B}, "nearly so: a, b, total\\."),
        ({"a": A, "c": C, "b": A + 0.02 * B}, "nearly so: a, b\\."),
        ({"a": A, "site": words("x", "y"), "group": N % 2}, "nearly so: site=y, the group drug\\."),
        ({"a": np.where(N < 4, "x", words("y", "z"))}, "fewer than 5 persons: 'x' \\(4\\)"),
        ({"a": N < 4}, "fewer than 5 persons: '1' \\(4\\)"),
        ({"a": A, "name": N.astype(str)}, "100 columns \\(name: 99, a: 1\\), and the limit is 50"),
        ({"a": A, "b": B, "rows": N[:9]}, "each needs 5 persons, but there are 9"),
        ({"a": np.where(N == 0, 9e307, A)}, "too large"),
    ],
)
def test_refusals(given, cause):
    with pytest.raises(InputError, match=cause):
        build(**given)


def test_pandas_is_not_imported():
    code = "import sys, itemsplit.data.predictors; assert 'pandas' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
