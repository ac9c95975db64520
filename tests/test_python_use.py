"""What a user's own Python may do to the package."""

import copy
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import itemsplit


@pytest.fixture(scope="module")
def data():
    return itemsplit.simulate(persons=300, items=6, mu=0.5, missing=0.2)


def test_nan_is_no_answer(data):
    for answers in np.where(data.answers < 0, np.nan, data.answers), np.ma.masked_less(data.answers, 0):
        again = itemsplit.Responses(answers, data.items, data.waves, data.codes)
        assert itemsplit.fit(again).population == itemsplit.fit(data).population


@pytest.mark.parametrize("score", [2, -2, 0.5, 257, np.inf])
def test_a_score_out_of_range_is_refused(data, score):
    answers = data.answers.astype(type(score))
    answers[4, 1, 2] = score
    with pytest.raises(
        itemsplit.InputError, match=f"'item03' has the scores 0 to 1, but person 5 has {score}"
    ):
        replace(data, answers=answers)


def test_answers_cannot_change_under_a_fit(data):
    array, clone = data.answers.copy(), copy.deepcopy(data)
    fits = itemsplit.fit(replace(data, answers=array)), itemsplit.fit(clone)
    array[:] = clone.answers[:] = -1
    for fit in fits:
        pd.testing.assert_frame_equal(
            itemsplit.person_scores(fit), itemsplit.person_scores(itemsplit.fit(data))
        )
    with pytest.raises(ValueError, match="read-only"):
        data.answers[0] = 0


def test_simulate_takes_numpys_integers_and_a_generator():
    plain = itemsplit.simulate(seed=3, replication=2, persons=50)
    typed = itemsplit.simulate(seed=np.int64(3), replication=np.int32(2), persons=np.int64(50))
    assert np.array_equal(plain.answers, typed.answers)
    one, same, other = (itemsplit.simulate(rng=np.random.default_rng(seed)).answers for seed in (1, 1, 2))
    assert np.array_equal(one, same)
    assert not np.array_equal(one, other)
    with pytest.raises(itemsplit.InputError, match="no `seed`"):
        itemsplit.simulate(rng=np.random.default_rng(), seed=1)


def test_covariates_are_matched_by_their_index():
    rng = np.random.default_rng(0)
    group = pd.Series(np.arange(600) % 2, name="group")
    logits = rng.normal(size=(600, 1)) + np.outer(group, [2, 0, 0, 0, 0, 0])
    quiz = pd.DataFrame((rng.logistic(size=(600, 6)) < logits).astype(int), columns=list("abcdef"))
    shuffled = group.sample(frac=1, random_state=1)
    expected = itemsplit.andersen_test(quiz, group.to_numpy()).statistic
    assert expected > 40
    assert itemsplit.andersen_test(quiz, shuffled).statistic == pytest.approx(expected)
    assert itemsplit.andersen_test(quiz.loc[shuffled.index], group).statistic == pytest.approx(expected)
    assert len(itemsplit.tree(quiz, shuffled.to_frame()).leaves) == 2
    assert len(itemsplit.tree(quiz.assign(id=quiz.index), shuffled.rename_axis("id").to_frame()).leaves) == 2

    answers = itemsplit.Responses(quiz.to_numpy()[:, None], tuple(quiz), ("t1",), (("0", "1"),) * 6)
    for rows, covariates in (
        (answers, shuffled),
        (quiz.set_axis(quiz.index + 1), group.set_axis(quiz.index + 2)),
    ):
        with pytest.raises(itemsplit.InputError, match="index does not match"):
            itemsplit.tree(rows, covariates.to_frame())


def test_fits_from_a_thread_pool_leave_blas_as_it_was(data):
    itemsplit.fit(data)
    with threadpool_limits(2, "blas"):
        for _ in range(5):
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(itemsplit.fit, [data] * 12))
            assert {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"} == {2}


def test_the_kernel_cache_needs_no_home_and_tells_edits_processors_and_versions_apart(tmp_path):
    (tmp_path / "home").touch()  # a file, under which not even root can write
    (kernels := tmp_path / "kernels").mkdir()
    start = "from itemsplit.compiled import kernel\n"
    (kernels / "outer.py").write_text(f"{start}from inner import inner\n@kernel\ndef outer(): return inner()")

    def run(value, prelude="", **settings):
        (kernels / "inner.py").write_text(f"{start}@kernel\ndef inner(): return {value}")
        code = f"import numba\n{prelude}\nfrom outer import outer\nprint(outer(), outer.stats.cache_path)"
        environment = {
            "PATH": os.defpath,
            "HOME": str(tmp_path / "home"),
            "TMPDIR": str(tmp_path),
            **settings,
        }
        printed = subprocess.check_output(
            [sys.executable, "-B", "-c", code], cwd=kernels, env=environment, text=True
        )
        assert printed.split()[0] == str(value)
        return printed.split(maxsplit=1)[1]

    folders = run(1), run(2), run(2, NUMBA_CPU_NAME="generic"), run(2, "numba.__version__ += '.1'")
    assert len(set(folders)) == 4
    assert run(2) == folders[1]
