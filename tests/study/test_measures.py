import numpy as np
import pytest

from itemsplit.study.design import config
from itemsplit.study.summary import conclusions
from itemsplit.study.summary.measures import MEASURES, performance


@pytest.fixture(scope="module")
def studies():
    """3,000 studies of 200 replications: bias 0.5, SD 2, and SEs that are noisy and too small."""
    rng = np.random.default_rng(1)
    estimates = rng.normal(3.5, 2, (3000, 200))
    ses = 1.6 * np.sqrt(rng.chisquare(10, estimates.shape) / 10)
    truth = np.full(200, 3.0)
    return [performance(x, se, x - 2 * se, x + 2 * se, truth) for x, se in zip(estimates, ses, strict=True)]


@pytest.mark.parametrize("measure", MEASURES)
def test_a_monte_carlo_se_is_the_spread_over_repeated_studies(studies, measure):
    spread = np.std([study[measure] for study in studies])
    assert np.mean([study[f"{measure}_mcse"] for study in studies]) == pytest.approx(spread, rel=0.05)


def test_the_measures_estimate_what_they_name(studies):
    from scipy.stats import nct

    covered = nct.cdf(1.6, 10, 0.25) - nct.cdf(-1.6, 10, 0.25)
    expected = dict(zip(MEASURES, [3.5, 0.5, 2, 1.6, np.hypot(2, 0.5), covered], strict=True))
    assert {name: np.mean([study[name] for study in studies]) for name in MEASURES} == pytest.approx(
        expected, abs=0.01
    )


def test_failed_fits_are_left_out_but_a_missing_interval_has_not_covered():
    nan, inf = np.nan, np.inf
    columns = [1, 3, 5, nan, inf], [1, 1, nan, 1, 1], [0.9, 2.5, nan, 0, 0], [2.1, 9, nan, 9, 9], [2] * 5
    found = performance(*map(np.array, columns))
    assert (found["mean"], found["bias"], found["model_se"], found["coverage"]) == (3, 1, 1, 1 / 3)
    assert np.isnan(list(performance(*np.full((5, 2), nan)).values())).all()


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
