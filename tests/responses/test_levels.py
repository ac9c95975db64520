import pandas as pd
import pytest

from itemsplit import InputError
from itemsplit.reading.reader import read_single_wave


def read(levels):
    frame = pd.DataFrame({"a": [0, 1] * 40, "b": [1, 1, 0, 0] * 20, "x": (levels + levels[:2] * 40)[:80]})
    return read_single_wave(frame, covariates="x")


def test_a_slip_in_a_level_is_refused():
    with pytest.raises(InputError, match=r"levels .*'female\.'"):
        read(["male", "female", "female."])


def test_a_decimal_point_is_no_slip_and_a_lone_level_is_named():
    data, covariates = read(["1.5 mg", "15 mg", "none"])
    assert set(covariates["x"]) == {"1.5 mg", "15 mg", "none"}
    assert data.notes == ("In column 'x', only one person has 'none'.",)
