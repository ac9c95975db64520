import numpy as np
import pytest
from scipy import stats
from trees.twins import draw, responses

import itemsplit
from itemsplit.conditional.item_tests import item_tests
from itemsplit.conditional.mantel_haenszel import EffectSizes, effect_sizes
from itemsplit.conditional.sample import ConditionalSample


def two_groups(rng, n, dif, categories=2, missing=0.0):
    """The right group is one logit abler."""
    right = np.arange(2 * n) >= n
    difficulty = np.linspace(-1, 1.5, len(dif)) + np.outer(right, dif)
    return draw(rng, rng.standard_normal(2 * n) + right, difficulty, categories, missing), ~right


def effects(scores, left, categories=2, **options):
    data = responses(scores, categories)
    return effect_sizes(
        ConditionalSample.of(data), left, itemsplit.conditional_fit(data, model="pcm"), **options
    )


@pytest.mark.parametrize(("categories", "n_dif"), [(2, 0), (2, 4), (3, 4)])
def test_clean_items_stay_clean_when_a_quarter_shift_one_way(categories, n_dif):
    rng, results = np.random.default_rng(0), []
    dif = 0.9 * (np.arange(16) % 4 == 0) * bool(n_dif)
    for _ in range(200):
        scores, left = two_groups(rng, 600, dif, categories)
        fits = [
            itemsplit.conditional_fit(responses(scores[side], categories), model="pcm")
            for side in (left, ~left)
        ]
        results.append(item_tests(*fits))
    flagged = np.array([result.p_adjusted <= 0.05 for result in results])
    assert flagged[:, dif == 0].any(axis=1).mean() <= 0.08  # 5%, and two standard errors
    assert flagged[:, dif > 0].sum() >= 0.95 * 200 * n_dif
    assert np.mean([result.difference for result in results], axis=0) == pytest.approx(dif, abs=0.05)


def test_the_odds_ratio_and_its_test_follow_the_textbook():
    scores, left = two_groups(np.random.default_rng(1), 1500, np.eye(8)[2])
    ours, raw = effects(scores, left, purify=False), scores.sum(axis=1)
    for j in range(8):
        cells = [side & (scores[:, j] == score) for side in (left, ~left) for score in (1, 0)]
        a, b, c, d = (np.bincount(raw[cell], minlength=9)[1:8] for cell in cells)
        n = a + b + c + d
        r, s, p, q = a * d / n, b * c / n, (a + d) / n, (b + c) / n
        robins = p @ r / r.sum() ** 2 + (p @ s + q @ r) / (r.sum() * s.sum()) + q @ s / s.sum() ** 2
        chi_square = (a - (a + b) * (a + c) / n).sum() ** 2 / (
            (a + b) * (c + d) * (a + c) * (b + d) / n**2 / (n - 1)
        ).sum()
        assert ours.delta[j] == pytest.approx(-2.35 * np.log(r.sum() / s.sum()))
        assert ours.se[j] == pytest.approx(2.35 * np.sqrt(robins / 2), rel=0.03)
        assert ours.p[j] == pytest.approx(stats.chi2.sf(chi_square, 1))


@pytest.mark.parametrize("missing", [0, 0.2])
def test_purified_deltas_recover_the_truth(missing):
    dif = np.array([1, 0, 0, 0.53, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0])
    found = effects(*two_groups(np.random.default_rng(2), 40_000, dif, missing=missing))
    assert found.delta == pytest.approx(-2.35 * dif, abs=0.17)
    assert "".join(found.classes) == "CAABAACAAACAAAA"


def test_the_standard_error_of_a_cumulative_odds_ratio_is_its_spread():
    rng = np.random.default_rng(3)
    found = [effects(*two_groups(rng, 300, 0.5 * np.eye(6)[2], 4), 4, purify=False) for _ in range(300)]
    spread = np.std([one.delta for one in found], axis=0)
    assert np.mean([one.se for one in found], axis=0) == pytest.approx(spread, rel=0.12)


def test_the_classes_need_size_and_significance():
    delta, se, p = np.array([[0.9, 0.1, 0], [2, 1.5, 0.2], [-1.4, 0.1, 0], [1.6, 0.5, 0], [-1.6, 0.2, 0]]).T
    assert "".join(EffectSizes(delta, se, p).classes) == "AABBC"
