from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from itemsplit.partition import pvalues


def log_p_supremum(statistic, df, trim):
    """The limit of `log_p_maximum` for all fractions from `trim` to 1 - `trim`."""
    return pvalues._log_p(statistic, df, np.array([2 * np.log((1 - trim) / trim)]), np.array([np.inf]))


def test_the_limit_matches_the_exact_values():
    table = pd.read_csv(Path(__file__).parents[1] / "data" / "suplm_pvalues.csv")
    ours = [np.exp(log_p_supremum(row.stat, row.k, row.trim)) for row in table.itertuples()]
    assert ours == pytest.approx(table.p_exact, rel=0.01)


def along_the_chain(c, k, fractions):
    """The ratios are a Markov chain with noncentral chi-square steps. Quadrature in their square root."""
    nodes, weights = np.polynomial.legendre.leggauss(110)
    root = np.sqrt(c) * (nodes + 1) / 2
    x, weights = root**2, weights * np.sqrt(c) * root
    density, crossed = stats.chi2.pdf(x, k), stats.chi2.sf(c, k)
    odds = fractions / (1 - fractions)
    for q in odds[:-1] / odds[1:]:
        step = stats.ncx2(k, q * x / (1 - q), scale=1 - q)
        crossed += (weights * density) @ step.sf(c)
        density = step.pdf(x[:, None]) @ (weights * density)
    return crossed


@pytest.mark.parametrize(("c", "k"), [(3, 1), (12, 1), (16, 4), (25, 19), (45, 19), (100, 44)])
@pytest.mark.parametrize("fractions", [[0.3, 0.8], [0.1, 0.11, 0.5, 0.52, 0.9], np.linspace(0.1, 0.9, 25)])
def test_few_positions_match_the_markov_chain(c, k, fractions):
    fractions = np.array(fractions)
    assert np.exp(pvalues.log_p_maximum(c, k, fractions)) == pytest.approx(
        along_the_chain(c, k, fractions), rel=0.01
    )


@pytest.mark.parametrize("n", [200, 3000])
def test_many_positions_match_simulated_bridges(n):
    rng, largest = np.random.default_rng(0), []
    t = np.arange(n // 10, n - n // 10 + 1) / n
    for _ in range(20):
        walks = rng.standard_normal((1000, n), np.float32).cumsum(axis=1) / np.sqrt(n)
        bridges = walks[:, n // 10 - 1 : n - n // 10] - t * walks[:, -1:]
        largest += list((bridges**2 / (t * (1 - t))).max(axis=1))
    assert np.exp(pvalues.log_p_maximum(np.median(largest), 1, t)) == pytest.approx(0.5, abs=0.011)


def test_more_positions_raise_the_p_value_towards_the_limit():
    logs = [
        pvalues.log_p_maximum(50, 19, np.linspace(0.1, 0.9, n))
        for n in (2, 10, 100, 1000, 3000, 10_000, 10**6)
    ]
    assert (np.diff(logs) > 0).all()
    assert logs[-1] == pytest.approx(log_p_supremum(50, 19, 0.1), abs=0.01)


@pytest.mark.parametrize("k", [1, 44, 400])
def test_the_far_tail_continues_the_near_one(k):
    fractions, edge = np.linspace(0.1, 0.9, 50), stats.chi2.isf(1e-14, k)
    near, far, *beyond = (
        pvalues.log_p_maximum(edge * factor, k, fractions) for factor in (0.99999, 1.00001, 10, 1e4)
    )
    assert far == pytest.approx(near, abs=0.1)
    assert far > beyond[0] > beyond[1] > -np.inf
