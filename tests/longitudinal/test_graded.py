"""The graded response model, against twins and simulated truth."""

import numpy as np
import oracle
import pytest
from oracle import covers, draw, responses
from scipy.optimize import brentq
from scipy.special import logsumexp

import itemsplit
from itemsplit import InputError


def test_ordered_items_get_the_generalized_partial_credit_model_but_a_stray_code_is_refused():
    assert itemsplit.fit(draw(10, categories=4)).model == "gpcm"
    answers = draw(10).answers.copy()
    answers[0, 0, 0] = 2
    with pytest.raises(InputError, match="--missing 2"):
        itemsplit.fit(responses(answers))


def test_the_joint_graded_model_recovers_the_truth():
    more = {"n_dependent": 6, "shift": 0.15, "trait_dependence": 0.6, "mu": -0.8, "rho": 0.7}
    data = itemsplit.simulate(persons=1500, items=6, categories=4, slopes=2, item_model="grm", **more)
    fit = itemsplit.fit(data, "grm", joint=True)
    assert covers(fit.population["mu2"], -0.8)
    assert covers(fit.population["rho12"], 0.7)
    assert np.mean([sd.estimate for sd in fit.stable.values()]) == pytest.approx(1.2, abs=0.2)
    assert [b.estimate for b in fit.versions["item03"].thresholds] == pytest.approx(
        [-1.4, -0.4, 0.6], abs=0.12
    )


def test_thresholds_stay_ordered_where_nobody_repeats_an_inner_answer():
    answers = draw(11, 500, 5, categories=3).answers.copy()
    repeats = answers[:, 0, 2] == answers[:, 1, 2]
    answers[repeats, 1, 2] = np.where(answers[repeats, 0, 2] == 0, 2, 0)
    fit = itemsplit.fit(responses(answers), "grm", "i2", split_form="symmetric")
    assert fit.shifts["i2"].estimate < 0
    assert all(np.diff([b.estimate for b in version.thresholds]) > 0 for version in fit.versions.values())
    assert fit.loglik == pytest.approx(oracle.loglik(fit), abs=0.5)


def test_graded_scores_solve_warms_equation_and_the_posterior_is_the_twins():
    fit = itemsplit.fit(draw(12, 120, 5, categories=4), "grm")
    wle, eap = (itemsplit.person_scores(fit, method) for method in ("wle", "eap"))

    def equation(theta, answers, h=1e-3):
        score = information = j = 0
        for version, y in zip(fit.versions.values(), answers, strict=True):
            low, p, high = np.exp(oracle.log_probabilities(version, theta + np.array([-h, 0, h]))).T
            first, second = (high - low) / (2 * h), (high - 2 * p + low) / h**2
            score, information, j = (
                score + first[y] / p[y],
                information + first @ (first / p),
                j + first @ (second / p),
            )
        return score + j / information / 2

    expected = [brentq(equation, -9, 9, (answers,)) for answers in fit.data.answers[:25, 1]]
    assert wle["theta2"][:25].tolist() == pytest.approx(expected, abs=1e-3)
    means = [np.exp(total - logsumexp(total)) @ theta[1] for theta, total in oracle.posteriors(fit, 61)]
    assert eap["theta2"].tolist() == pytest.approx(means, abs=1e-3)
