import numpy as np
import pytest
from scipy.special import logsumexp
from trees.twins import as_frame, draw, person_logliks, responses, supremum

import itemsplit
from itemsplit.conditional.sample import ConditionalSample
from itemsplit.conditional.solution import ConditionalSolution


@pytest.mark.parametrize(("categories", "m", "missing"), [(2, 5, 0), (2, 5, 0.2), (4, 3, 0), (3, 4, 0.2)])
def test_likelihood_scores_and_information_match_enumeration(categories, m, missing):
    rng = np.random.default_rng(1)
    scores = draw(rng, rng.standard_normal(200), np.linspace(-1, 1, m), categories, missing)
    model = ConditionalSolution(ConditionalSample.of(responses(scores, categories)))
    fit = model.estimates(responses(scores).items)
    b = fit.thresholds.reshape(m, -1)
    steps = 1e-3 * np.eye(b.size).reshape(-1, *b.shape)

    def derivatives(at):
        return (
            np.array([person_logliks(scores, at + h) - person_logliks(scores, at - h) for h in steps]).T
            / 2e-3
        )

    assert fit.loglik == pytest.approx(person_logliks(scores, b).sum(), abs=1e-9)
    assert model.scores() == pytest.approx(derivatives(b), abs=1e-6)
    assert derivatives(b).sum(axis=0) == pytest.approx(0, abs=1e-4)
    curvature = np.array([(derivatives(b - h) - derivatives(b + h)).sum(axis=0) for h in steps]) / 2e-3
    assert model.information == pytest.approx(curvature, abs=1e-3)
    assert fit.covariance == pytest.approx(np.linalg.pinv(curvature, rcond=1e-6), abs=1e-5)


def test_equally_hard_items_have_equal_standard_errors():
    rng = np.random.default_rng(2)
    half = draw(rng, rng.standard_normal(100), np.linspace(-1, 1, 5))
    fit = itemsplit.conditional_fit(responses(np.r_[half, half[:, [1, 0, 2, 3, 4]]]))
    nearly = itemsplit.conditional_fit(responses(np.r_[half, half[:, [1, 0, 2, 3, 4]], [[1, 0, 0, 1, 0]]]))
    assert fit.se[0] == pytest.approx(fit.se[1], rel=1e-7)
    assert fit.se == pytest.approx(nearly.se, rel=0.02)


@pytest.mark.parametrize("seed", range(12))
def test_tiny_samples_reach_the_supremum(seed):
    rng, categories = np.random.default_rng(seed), 2 + seed % 2
    scores = draw(
        rng, 2 * rng.standard_normal(7), np.linspace(-2, 2, 4), categories, missing=0.1 * (seed % 3 == 0)
    )
    fit = itemsplit.conditional_fit(responses(scores, categories), model="pcm")
    assert fit.converged
    assert fit.loglik == pytest.approx(supremum(scores, categories), abs=2e-3)
    assert (np.abs(fit.difficulty) < 8).all()


@pytest.mark.parametrize(("m", "categories", "spread"), [(200, 2, 4), (500, 2, 5), (150, 7, 3)])
def test_long_tests_match_sums_in_logarithms(m, categories, spread):
    rng = np.random.default_rng(3)
    truth = np.linspace(-spread, spread, m)
    scores = draw(rng, 3 * rng.standard_normal(1500), truth, categories)
    fit = itemsplit.conditional_fit(responses(scores, categories), model="pcm")
    eta = np.pad(-fit.thresholds.reshape(m, -1).cumsum(axis=1), [(0, 0), (1, 0)])
    log_gamma = np.zeros(1)
    for weights in eta:
        shifted = [
            np.pad(log_gamma + w, (h, categories - 1 - h), constant_values=-np.inf)
            for h, w in enumerate(weights)
        ]
        log_gamma = logsumexp(shifted, axis=0)
    assert fit.loglik == pytest.approx(
        eta[np.arange(m), scores].sum() - log_gamma[scores.sum(axis=1)].sum(), abs=1e-5
    )
    assert np.std((fit.difficulty - truth) / fit.se) == pytest.approx(1, abs=0.15)


def test_a_constant_item_is_named_and_changes_no_other():
    rng = np.random.default_rng(4)
    frame = as_frame(draw(rng, rng.standard_normal(200), np.linspace(-1, 1, 6)))
    fit, without = (
        itemsplit.conditional_fit(frame.assign(i02=1, i04=0)),
        itemsplit.conditional_fit(frame.drop(columns=["i02", "i04"])),
    )
    assert fit.not_estimable == {"i02": "1", "i04": "0"}
    assert fit.items == without.items
    assert (fit.difficulty, fit.se) == (
        pytest.approx(without.difficulty, abs=1e-6),
        pytest.approx(without.se, abs=1e-6),
    )


def test_booklets_without_a_link_give_no_number_across_the_gap():
    rng = np.random.default_rng(5)
    scores = draw(rng, rng.standard_normal(400), np.linspace(-1, 1, 7))
    scores[:200, 4:], scores[200:, :4] = -1, -1
    fit = itemsplit.conditional_fit(responses(scores))
    assert fit.not_estimable == dict.fromkeys(["i05", "i06", "i07"], "unlinked")
    assert fit.difficulty == pytest.approx(
        itemsplit.conditional_fit(responses(scores[:200, :4])).difficulty, abs=1e-5
    )


def test_andersens_test_holds_its_level_and_sees_unequal_slopes():
    rng = np.random.default_rng(6)
    difficulty = np.linspace(-1, 1, 8)
    samples = [responses(draw(rng, rng.standard_normal(400), difficulty)) for _ in range(200)]
    assert np.mean([itemsplit.andersen_test(data).statistic for data in samples]) == pytest.approx(7, abs=0.8)
    ability = rng.standard_normal(1000)
    scores = np.c_[draw(rng, ability, difficulty), draw(rng, 0.1 * ability, np.zeros(1))]
    assert itemsplit.andersen_test(responses(scores)).p < 1e-6


def test_andersens_test_leaves_out_an_item_that_is_constant_in_a_group():
    rng = np.random.default_rng(7)
    scores, group = draw(rng, rng.standard_normal(300), np.linspace(-1, 1, 5)), np.repeat(list("abc"), 100)
    scores[:100, 4] = 0
    test = itemsplit.andersen_test(responses(scores), group)
    parts = [supremum(part[:, :4], 2) for part in (scores, *np.split(scores, 3))]
    assert (test.df, test.statistic) == (6, pytest.approx(2 * (sum(parts[1:]) - parts[0]), abs=1e-4))
    assert "i05" in test.warnings[0]
    with pytest.raises(itemsplit.InputError, match="two or more groups"):
        itemsplit.andersen_test(responses(scores), ["a"] * 300)
