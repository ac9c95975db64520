"""Each design key in a large sample, against the value that was stated or a plain twin."""

import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from study.test_generate import PERSONS, TOLERANCE, cross_table, integrated
from study.test_methods import errors_in_ses, once

import itemsplit
from itemsplit.study.design import config
from itemsplit.study.generators.truth import true_value
from itemsplit.study.running.replay import replay_in

MATRIX = [[1, 0.3, 0.7], [0.3, 1, 0.5], [0.7, 0.5, 1]]


def named(**vectors):
    return {key: {"mine": vector} for key, vector in vectors.items()}


@pytest.mark.parametrize(
    ("method", "model", "more"),
    [
        ("split", "2pl", {"slope_sd": 0.3, "threshold_sd": 0.8, "n_dependent": 2, "location": "easy"}),
        (
            "split",
            "gpcm",
            {"categories": 3, "n_dependent": 1} | named(slope_range=[0.7, 2], threshold_range=[-1, 1]),
        ),
        (
            "split",
            "gpcm",
            named(thresholds=[[-1, 0.5, 0], [0.3], [1, -1], 0, [-2, 0, 1], [0, 1]], dependent=[3]),
        ),
        (
            "unsplit",
            "grm",
            {"item_model": "grm"} | named(thresholds=[[-1, 0, 2], [0.3], [-1, 1], 0, [0, 1], 1]),
        ),
        ("split", "rasch", named(dependent=[5, 2], shift=[0.3, 1.2])),
        ("stable", "2pl", {"shift": 0} | named(trait_dependence=[0, 1, 0, 0, 1.8, 0])),
        ("unsplit", "2pl", named(means=[0.5, 1, 0.2], sds=[1.4, 1, 2], correlations=MATRIX)),
        (
            "unsplit",
            "rasch",
            {"slopes": 1.3, "allocation": 0.75} | named(means=[0, 0.4, 0.5], effects=[0, 0.5, 0.1]),
        ),
    ],
)
def test_the_right_model_recovers_the_truth(method, model, more):
    setup, again = once(method, model, {"persons": 15_000, "items": 6, **more}, item_parameters=True)
    z = errors_in_ses(setup, model, again.row)
    assert len(z) >= 12
    assert abs(z).max() < 4


def test_items_are_drawn_anew_from_the_stated_distributions():
    first, second = (
        itemsplit.simulate(
            persons=2, items=500, slope_sd=0.3, slopes=1.5, threshold_sd=0.8, replication=r
        ).setup
        for r in (1, 2)
    )
    assert stats.kstest(np.log(first.slopes), stats.norm(math.log(1.5), 0.3).cdf).pvalue > 0.01
    assert stats.kstest(first.thresholds, stats.norm(0, 0.8).cdf).pvalue > 0.01
    assert abs(np.corrcoef(first.thresholds, second.thresholds)[0, 1]) < 0.15

    ranges = {"slope_range": [0.5, 2], "threshold_range": [-1, 2]}
    drawn = itemsplit.simulate(persons=2, items=500, n_dependent=3, location="hard", **ranges).setup
    assert stats.kstest(drawn.slopes, stats.uniform(0.5, 1.5).cdf).pvalue > 0.01
    assert stats.kstest(drawn.thresholds, stats.uniform(-1, 3).cdf).pvalue > 0.01
    assert drawn.dependent_items == sorted(np.argsort(drawn.thresholds)[-3:])


def test_drawn_slopes_leave_a_rasch_fit_no_true_scale():
    setup, again = once("unsplit", "rasch", {"slope_sd": 0.3, "mu": 0.5})
    assert np.isnan([again.row["mu2_truth"], true_value(setup, "rasch", "mu2")]).all()


def test_shifts_by_item_go_to_their_items():
    data = itemsplit.simulate(persons=PERSONS, thresholds=[0, 0, 0], dependent=[3, 1], shift=[1.5, -0.5])
    for item, shift in enumerate([-0.5, 0, 1.5]):
        expected = integrated(1, [0], [[shift], [-shift]], 0.5, 0, 1)
        assert cross_table(data, item) == pytest.approx(expected, abs=TOLERANCE)
    assert itemsplit.DataSet(itemsplit.simulate(items=3, shift=[0, 0.4, 0])).dependent == ["item02"]


def test_guessing_and_memory_of_two_waves_back_follow_their_formula():
    design = {"thresholds": [0.5, -0.5], "dependent": [1], "shift": 0.4, "shift_lag2": 0.9, "waves": 3}
    data = itemsplit.simulate(persons=PERSONS, guessing=[0.1, 0.3], **design)
    signs, theta = 2 * data.answers[:, :, 0] - 1, data.theta[:, 2]
    expected = 0.1 + 0.9 * expit(theta - 0.5 + 0.4 * signs[:, 1] + 0.9 * signs[:, 0])
    residuals = {
        (0, 1): data.answers[:, 1, 0] - 0.1 - 0.9 * expit(data.theta[:, 1] - 0.5 + 0.4 * signs[:, 0]),
        (0, 2): data.answers[:, 2, 0] - expected,
        (1, 2): data.answers[:, 2, 1] - 0.3 - 0.7 * expit(theta + 0.5),
    }
    for residual in residuals.values():
        for weight in 1, signs[:, 0], np.sign(data.theta[:, 0]):
            assert abs(np.mean(residual * weight)) < TOLERANCE


@pytest.mark.parametrize("skew", [1.2, -0.8])
def test_a_skewed_trait_keeps_its_true_moments(skew):
    design = {"waves": 3, "rho": 0.6, "level": 0.2, "growth": 0.3, "sigma": 1.2, "mu": 0.3}
    data = itemsplit.simulate(persons=PERSONS, items=2, skew=skew, **design)
    theta = data.theta.astype(float)
    assert stats.skew(theta) == pytest.approx([skew] * 3, abs=0.06)
    found = {"mu3": theta[:, 2].mean(), "sigma2": theta[:, 1].std(), "rho13": np.corrcoef(theta.T)[0, 2]}
    assert found == pytest.approx({name: true_value(data.setup, "2pl", name) for name in found}, abs=0.012)


def test_a_floor_allows_for_skew_guessing_and_the_first_mean():
    design = {"skew": 1.5, "guessing": 0.05, "means": [1, 1], "n_covariates": 1, "covariate_level": 0.5}
    answers = itemsplit.simulate(persons=PERSONS, items=5, floor=0.3, **design).answers
    assert (answers[:, 0].sum(axis=1) == 0).mean() == pytest.approx(0.3, abs=TOLERANCE)


def test_arms_have_their_stated_shares_of_persons_or_clusters():
    assert np.bincount(itemsplit.simulate(persons=90, effect=0, allocation=2 / 3).group).tolist() == [30, 60]
    data = itemsplit.simulate(persons=100, effect=0, allocation=0.3, clusters=10)
    assert [len(set(data.cluster[data.group == arm])) for arm in (0, 1)] == [7, 3]


def test_drop_out_follows_the_unseen_trait():
    data = itemsplit.simulate(persons=PERSONS, items=2, dropout=0.2, dropout_trait=0.8)
    theta = data.theta[:, 1]
    residual = (data.answers[:, 1, 0] < 0) - expit(math.log(0.25) + 0.8 * (theta - theta.mean()))
    assert [residual.mean(), residual @ theta / PERSONS] == pytest.approx([0, 0], abs=TOLERANCE)


@pytest.mark.parametrize(
    ("spelt", "plain"),
    [
        ({"means": [0, 0], "sds": [1, 1], "guessing": [0] * 24, "skew": 0, "slope_sd": 0}, {}),
        ({"means": [0, 0.1, 0.2, 0.3]}, {"mu": 0.1, "waves": 4}),
        ({"correlations": [[1, 0.5], [0.5, 1]]}, {}),
        ({"effects": [0, 0.3], "allocation": 0.5}, {"effect": 0.3}),
        ({"n_dependent": 2, "shift": [1, 1], "trait_dependence": [0, 0]}, {"n_dependent": 2}),
    ],
)
def test_a_vector_that_says_nothing_new_keeps_the_data_sets(spelt, plain):
    assert np.array_equal(itemsplit.simulate(**spelt).answers, itemsplit.simulate(**plain).answers)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"means": [0, 1], "mu": 0.2}, "mu: has no effect when `means`"),
        ({"means": [0, 1], "waves": 3}, "means: 2 values for 3 waves"),
        ({"correlations": [[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]]}, "correlations: needs"),
        ({"skew": 5, "rho": -0.8}, "skew: .* cannot correlate"),
        ({"allocation": 0.3}, "allocation: needs `effect`"),
        ({"allocation": 0.01, "effect": 0, "clusters": 10}, "none of the 10 clusters"),
        ({"clusters": 10, "cluster_size": 5}, "cluster_size: has no effect when `clusters`"),
        ({"randomised": "persons", "effect": 0}, "randomised: needs `clusters` or `cluster_size`"),
        ({"icc_by_arm": 0.5, "effect": 0, "clusters": 10}, "needs `randomised: persons`"),
        ({"shift_lag2": 1, "n_dependent": 2}, "shift_lag2: has no effect with two waves"),
        ({"shift_lag2": 1, "waves": 3}, "shift_lag2: has no effect without `n_dependent`"),
        ({"dropout_trait": 1}, "dropout_trait: has no effect without `dropout`"),
        ({"shift": [1, 2], "n_dependent": 3}, "shift: 2 values for 24 items"),
        ({"shift": [1, 2, 0], "items": 3, "dependent": [1]}, "item 2, which is not dependent"),
        ({"guessing": 0.2, "categories": 3}, "guessing: is for items of two"),
        ({"guessing": 0.2, "floor": 0.1}, "floor: with this `guessing`"),
        ({"slope_range": [1, 2], "slopes": 2}, "slopes: has no effect when `slope_range`"),
        ({"threshold_range": [1, -1]}, "lower end first"),
        ({"thresholds": [[0, 1], [0]], "categories": 4}, "categories: is 4, but `thresholds` give 3"),
        ({"thresholds": [[1, 0], [0]], "item_model": "grm"}, "must rise, unlike item 1's"),
        ({"theta": np.zeros((9, 2)), "rho": 0.3}, "rho: has no effect when `theta`"),
    ],
)
def test_keys_that_contradict_or_do_nothing_are_refused(keys, message):
    with pytest.raises(itemsplit.InputError, match=message):
        itemsplit.simulate(**keys)


def test_a_generator_changes_one_thing_and_keeps_what_is_still_true():
    rng = np.random.default_rng(0)
    design = {"persons": 100_000, "items": 3, "dependent": [2]}
    heavy = itemsplit.simulate(rng=rng, deviates=lambda n: rng.laplace(0, 0.5**0.5, n), rho=0.7, **design)
    assert stats.kurtosis(heavy.theta[:, 0]) == pytest.approx(3, abs=0.4)
    assert np.cov(heavy.theta.T) == pytest.approx(np.array([[1, 0.7], [0.7, 1]]), abs=0.03)

    data = itemsplit.DataSet(heavy.with_answers(1 - heavy.answers))
    assert (data.setup.rho, data.dependent, data.theta is heavy.theta) == (0.7, ["item02"], True)

    given = itemsplit.DataSet(itemsplit.simulate(rng=rng, theta=np.ones((100_000, 2)), **design))
    assert (given.setup, given.dependent) == (None, ["item02"])
    assert given.responses.answers[:, 0].mean(axis=0) == pytest.approx(expit([3, 1, -1]), abs=0.006)


GENERATOR = """
import math, itemsplit
SIZE = 40
def draw(rng, persons=SIZE, mu=0.5, steps=(1, 2), rho=math.sqrt(0.25)):
    return itemsplit.simulate(rng=rng, persons=persons, mu=mu, rho=rho)
def seen(setup):
    return {"seen": setup["mu"]}
"""


def test_an_own_generators_default_is_a_level_like_any_other(tmp_path):
    def load(setups):
        (tmp_path / "study.yaml").write_text(f"generator: g.py:draw\nmethods: g.py:seen\nsetups: {setups}")
        return config.load(tmp_path / "study.yaml")

    (tmp_path / "g.py").write_text(GENERATOR)
    before = replay_in(load("{}"), {}, 1, None, None)
    study = load("[{mu: [0, 0.5], persons: 40}, {rho: 0.2, steps: {long: [1, 5]}}]")
    after = replay_in(study, {"mu": 0.5, "steps": "[1, 2]"}, 1, None, None)
    assert np.array_equal(before.data.responses.answers, after.data.responses.answers)
    assert after.row["seen"] == 0.5

    (tmp_path / "g.py").unlink()
    assert [list(each.labels.values()) for each in config.describe(study.written).conditions] == [
        [0, 40, "math.sqrt(0.25)", "[1, 2]"],
        [0.5, 40, "math.sqrt(0.25)", "[1, 2]"],
        [0.5, 40, 0.2, "long"],
    ]
