import numpy as np
import pytest
from scipy import stats

from itemsplit.study.design import config
from itemsplit.study.summary import conclusions, own_measures, variation
from itemsplit.study.summary.measures import MEASURES, PAIRED, paired, performance


@pytest.fixture(scope="module")
def studies():
    """2,000 studies of 200 replications: bias 0.5, SD 2, and SEs that are noisy and too small.

    The reference has no bias, an SD of 2.5, honest SEs, and a correlation of 0.8 with the method.
    """
    rng, found = np.random.default_rng(1), []
    for _ in range(2000):
        z, other, truth = rng.normal(size=200), rng.normal(size=200), np.full(200, 3.0)
        x, se = 3.5 + 2 * z, 1.6 * np.sqrt(rng.chisquare(10, 200) / 10)
        y = 3 + 2.5 * (0.8 * z + 0.6 * other)
        one, reference = (x, se, x - 2 * se, x + 2 * se, truth), (y, 2.5 + 0 * y, y - 5, y + 5, truth)
        found.append(performance(*one) | paired(one, reference))
    return found


@pytest.mark.parametrize("measure", [*MEASURES, *PAIRED])
def test_a_monte_carlo_se_is_the_spread_over_repeated_studies(studies, measure):
    values, errors = np.transpose([study[measure][:2] for study in studies])
    assert np.mean(errors) == pytest.approx(np.std(values), rel=0.05)


@pytest.mark.parametrize("measure", [*MEASURES, *PAIRED])
def test_influences_give_the_correlation_of_two_measures(studies, measure):
    for other in "bias", "rmse":
        observed = np.corrcoef([[study[name].value for study in studies] for name in (measure, other)])[0, 1]
        stated = [
            np.corrcoef(study[measure].influence, study[other].influence)[0, 1] for study in studies[:200]
        ]
        assert np.mean(stated) == pytest.approx(observed, abs=0.07)


def test_the_measures_estimate_what_they_name(studies):
    def within(shift):
        return stats.nct.cdf(1.6, 10, shift) - stats.nct.cdf(-1.6, 10, shift)

    expected = {"mean": 3.5, "bias": 0.5, "empirical_se": 2, "model_se": 1.6, "rmse": np.hypot(2, 0.5)}
    expected |= {"coverage": within(0.25), "rejection": 1 - within(1.75), "relative_bias": 0.5 / 3}
    expected |= {"relative_se_error": -0.2, "bias_eliminated_coverage": within(0), "median_bias": 0.5}
    expected |= {"interval_width": 4 * 1.6 * stats.chi(10).mean() / np.sqrt(10)}
    expected |= {"bias_difference": 0.5, "relative_precision": 2.5**2 / 4 - 1}
    expected |= {"rmse_difference": np.hypot(2, 0.5) - 2.5, "coverage_difference": within(0.25) - 0.9545}
    expected |= {"rejection_difference": 1 - within(1.75) - stats.norm.sf(0.8) - stats.norm.sf(3.2)}
    found = {name: np.mean([study[name].value for study in studies]) for name in (*MEASURES, *PAIRED)}
    assert found == pytest.approx(expected, abs=0.01)


def test_a_share_that_never_varied_is_not_taken_for_exact():
    def method(width):
        x = np.linspace(2.9, 3.1, 100)
        return x, 0 * x + width / 2, x - width, x + width, 0 * x + 3

    # At this chance, one study in ten has no event in its 100 replications.
    chance = 1 - 0.1 ** (1 / 100)
    found = performance(*method(1)) | paired(method(1), method(2))
    for name in "coverage", "rejection", "bias_eliminated_coverage", "coverage_difference":
        assert found[name].value in (0, 1)
        assert chance < 1.96 * found[name].mcse < 1.5 * chance
    assert paired(method(1), method(1))["coverage_difference"][:2] == (0, 0)


def test_a_users_measure_gets_the_spread_over_repeated_studies():
    def mean_absolute_error(estimate):
        return np.abs(estimate).mean()

    samples = np.random.default_rng(2).standard_t(8, (4000, 100))
    errors = [own_measures.with_mcse(mean_absolute_error, {"estimate": x}, 100)[1] for x in samples[:100]]
    assert np.mean(errors) == pytest.approx(np.abs(samples).mean(axis=1).std(), rel=0.05)


def test_a_factors_share_is_that_of_an_analysis_of_variance_and_has_its_spread():
    a, b = (levels.ravel() for levels in np.mgrid[:4, :3])
    truth, mcse = a + 2.0 * (b == 1) + 0.5 * a * b, 0.1 + 0.1 * a
    rng = np.random.default_rng(3)
    found = [variation.shares(rng.normal(truth, mcse), mcse, {"a": a, "b": b}) for _ in range(2000)]
    explained = {
        name: np.var([truth[levels == level].mean() for level in levels]) / truth.var()
        for name, levels in {"a": a, "b": b}.items()
    }
    for name, share in (explained | {variation.REST: 1 - sum(explained.values())}).items():
        values, errors = np.transpose([each[name] for each in found])
        assert values.mean() == pytest.approx(share, abs=0.01)
        assert errors.mean() == pytest.approx(values.std(), rel=0.07)


@pytest.mark.parametrize("count", [1, 5, 30])
@pytest.mark.parametrize("size", [0, 0.005, 0.05])
def test_the_interval_of_a_root_mean_square_bias_covers(count, size):
    rng = np.random.default_rng(4)
    truth, mcse = size * np.resize([1, -1], count), np.linspace(0.004, 0.008, count)
    covered = []
    for values in rng.normal(truth, mcse, (1000, count)):
        biases = [conclusions.Bias(None, *pair) for pair in zip(values, mcse, strict=True)]
        _, lower, upper = conclusions.root_mean_square(biases)
        covered.append(lower <= size <= upper)
    assert np.mean(covered) > 0.98


@pytest.mark.parametrize(
    ("biases", "verdict"),
    [([0.002, -0.002] * 5, "holds"), ([0.09, -0.09] * 5, "fails"), ([0] * 9 + [0.03], "fails")],
)
def test_opposite_biases_do_not_cancel_and_one_is_not_lost_among_many(biases, verdict):
    study = config.describe({"setups": {"n_dependent": list(range(1, 11))}, "methods": "split"})
    same = {"model": "2pl", "method": "split", "estimand": "mu2", "bias_mcse": 0.002}
    rows = [same | {"bias": bias, **each.labels} for each, bias in zip(study.conditions, biases, strict=True)]
    assert [each["verdict"] for each in conclusions.judge(study, rows)] == [verdict]


def test_failed_fits_are_left_out_but_a_missing_interval_has_not_covered():
    nan, inf = np.nan, np.inf
    columns = [1, 3, 5, nan, inf], [1, 1, nan, 1, 1], [0.9, 2.5, nan, 0, 0], [2.1, 9, nan, 9, 9], [2] * 5
    found = performance(*map(np.array, columns))
    expected = {"mean": 3, "bias": 1, "model_se": 1, "coverage": 1 / 3, "rejection": 2 / 3}
    assert {name: found[name].value for name in expected} == expected
    assert np.isnan([each[:2] for each in performance(*np.full((5, 2), nan)).values()]).all()


@pytest.mark.parametrize(
    ("sign", "interval", "verdict"),
    [
        (1, (0.1, 0.2), "holds"),
        (-1, (0.1, 0.2), "fails"),
        (-1, (-0.2, -0.1), "holds"),
        (1, (-0.1, 0.2), "open"),
        (0, (-0.01, 0.01), "holds"),
        (0, (-0.05, 0.05), "open"),
        (0, (-0.05, -0.02), "fails"),
    ],
)
def test_a_verdict_allows_for_monte_carlo_error(sign, interval, verdict):
    assert conclusions.verdict(sign, *interval) == verdict


def test_a_slope_is_taken_within_strata(tmp_path):
    grids = [{"location": "easy", "n_dependent": [2, 4]}, {"location": "hard", "n_dependent": [8, 10]}]
    study = config.describe({"setups": grids, "methods": "unsplit"}, tmp_path)
    same = {"model": "2pl", "method": "unsplit", "estimand": "rho12", "bias_mcse": 0.002}
    biases = zip(study.conditions, (0.5, 0.52, 0.1, 0.12), strict=True)
    rows = [same | {"bias": bias, **condition.labels} for condition, bias in biases]
    mean, slope = conclusions.judge(study, rows)
    assert mean["interval"] == pytest.approx([0.31 - 0.002576, 0.31 + 0.002576])
    assert slope["interval"] == pytest.approx([0.01 - 0.002576, 0.01 + 0.002576])
