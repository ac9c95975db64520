"""Stable effects, the joint model and structures of the correlations, against R mirt and a plain twin."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from oracle import draw
from scipy.special import log_softmax, logsumexp

import itemsplit
from itemsplit.marginal.design import Design
from itemsplit.marginal.maximise import maximise
from itemsplit.marginal.options import FitOptions
from itemsplit.marginal.solution import solve

TWO_TIER = Path(__file__).parents[1] / "data" / "longitudinal" / "two_tier"


def reported(fit):
    """All that the twin needs, as one flat mapping. The shifts are in logits."""
    values = {name: value.estimate for name, value in fit.population.items()}
    for item in fit.data.items:
        version = fit.versions[item]
        values[item, "slope"], values[item, "stable"] = version.slope.estimate, 0.0
        values |= {(item, k): c.estimate for k, c in enumerate(version.intercepts, start=1)}
    values |= {(item, "stable"): sd.estimate for item, sd in fit.stable.items()}
    return values | {(item, "pull"): d.estimate * values[item, "slope"] for item, d in fit.shifts.items()}


def twin(values, data, nodes):
    """theta by wave and node, and each person's log of prior weight times likelihood at those nodes."""
    waves = len(data.waves)
    correlation = np.eye(waves)
    for s, t in zip(*np.triu_indices(waves, 1), strict=True):
        correlation[s, t] = correlation[t, s] = values[f"rho{s + 1}{t + 1}"]
    z = np.array(np.meshgrid(*[np.linspace(-5.5, 5.5, nodes)] * waves)).reshape(waves, -1)
    z = z[:, (z**2).sum(axis=0) < 5.6**2]
    theta = np.array([[values[f"sigma{t + 1}"]] for t in range(waves)]) * (
        np.linalg.cholesky(correlation) @ z
    )
    theta += [[values.get(f"mu{t + 1}", 0.0)] for t in range(waves)]
    u = np.linspace(-5.5, 5.5, 19)

    total = np.tile(log_softmax(-(z**2).sum(axis=0) / 2), (len(data.answers), 1))
    for i, item in enumerate(data.items):
        scores = np.arange(data.categories[i])
        intercepts = np.array([values.get((item, k), 0.0) for k in scores])
        logit = values[item, "slope"] * theta[:, None] + values[item, "stable"] * u[:, None]
        patterns, which = np.unique(data.answers[:, :, i], axis=0, return_inverse=True)
        tables, cells = {}, []
        for pattern in patterns:
            cell = log_softmax(-(u**2) / 2)[:, None]
            for t in np.flatnonzero(pattern >= 0):
                previous = pattern[t - 1] if t and (item, "pull") in values else -1
                if (t, previous) not in tables:
                    pull = values[item, "pull"] * np.abs(scores - previous) if previous >= 0 else 0
                    steps = scores[:, None, None] * logit[t] + (intercepts - pull)[:, None, None]
                    tables[t, previous] = log_softmax(steps, axis=0)
                cell = cell + tables[t, previous][pattern[t]]
            cells.append(np.broadcast_to(np.log(np.exp(cell).sum(axis=0)), total.shape[1]))
        total += np.array(cells)[which.ravel()]
    return theta, total


def test_a_stable_effect_on_every_item_is_the_two_tier_model_of_r_mirt():
    known = json.loads((TWO_TIER / "stable.json").read_text())
    fit = itemsplit.fit(itemsplit.read(TWO_TIER / "stable.csv"), stable="all")
    assert (fit.status, fit.n_parameters) == ("ok", known["n_parameters"])
    assert fit.loglik == pytest.approx(known["loglik"], abs=0.002)
    for name, value in known["population"].items():
        assert fit.population[name].estimate == pytest.approx(value["estimate"], abs=0.001)
        assert fit.population[name].se == pytest.approx(value["se"], rel=0.01)
    for item, value in known["stable"].items():
        assert fit.to_dict()["stable"][item]["estimate"] == pytest.approx(value["estimate"], abs=0.005)
        assert fit.stable[item].se == pytest.approx(value["se"], rel=0.01)


def test_three_waves_are_within_a_tenth_of_an_se_of_the_maximum_of_a_twin():
    data = draw(1, persons=400, items=5, waves=3, stable=1.4, slopes=1.3, missing=0.05)
    fit = itemsplit.fit(data, stable="all")
    values = reported(fit)
    at = logsumexp(twin(values, data, 17)[1], axis=1)
    free = [name for name in values if name != "sigma1"]
    moved = [logsumexp(twin(values | {name: values[name] + 1e-6}, data, 17)[1], axis=1) for name in free]
    scores = (np.array(moved) - at) / 1e-6
    covariance = np.linalg.inv(scores @ scores.T)
    ses = np.sqrt(covariance.diagonal())

    assert fit.status == "ok"
    assert np.abs(covariance @ scores.sum(axis=1) / ses).max() < 0.1
    assert fit.loglik == pytest.approx(at.sum(), abs=0.1)
    # The scores' outer product and the observed information agree only up to sampling error.
    for name in "mu3", "rho13":
        assert fit.population[name].se == pytest.approx(ses[free.index(name)], rel=0.15)


@pytest.mark.parametrize(
    ("model", "categories", "waves", "within"),
    [("2pl", 2, 2, 0.002), ("gpcm", 3, 2, 0.002), ("rasch", 2, 3, 0.1)],
)
def test_the_joint_model_has_the_likelihood_and_the_posteriors_of_a_twin(model, categories, waves, within):
    more = {"stable": 1.0, "dependent": range(5), "shift": 0.4, "missing": 0.1, "categories": categories}
    data = draw(2, items=5, waves=waves, **more)
    fit = itemsplit.fit(data, model, joint=True)
    theta, total = twin(reported(fit), data, 45 if waves == 2 else 21)
    assert fit.n_responses == (data.answers >= 0).sum()  # also those without a predecessor
    assert fit.loglik == pytest.approx(logsumexp(total, axis=1).sum(), abs=within)

    posterior, change = np.exp(log_softmax(total, axis=1)), theta[-1] - theta[0]
    scores = itemsplit.person_scores(fit, "eap").dropna(subset=f"change{waves}")
    rows = (data.answers[:, [0, -1]] >= 0).any(axis=2).all(axis=1)
    mean, sd = (posterior @ change)[rows], np.sqrt(posterior @ change**2 - (posterior @ change) ** 2)[rows]
    assert scores[f"change{waves}"].to_numpy() == pytest.approx(mean, abs=within)
    assert scores[f"change{waves}_se"].to_numpy() == pytest.approx(sd, abs=within)


@pytest.mark.parametrize("waves", [2, 3])
def test_the_order_of_rows_changes_nothing(waves):
    data = draw(3, persons=200, items=5, waves=waves, stable=1.2, missing=0.05)
    one, other = (
        itemsplit.fit(each, joint=True) for each in (data, replace(data, answers=data.answers[::-1]))
    )
    for name, value in one.population.items():
        assert other.population[name] == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize("waves", [2, 3])
def test_threads_change_nothing(waves, monkeypatch):
    data, found = draw(6, persons=400, items=4, waves=waves, stable=1.2, effects=[[0], [0.3]]), []
    for threads in 1, 3:
        monkeypatch.setattr("itemsplit.parallel.thread_count", lambda threads=threads: threads)
        found.append(itemsplit.fit(data, "rasch", joint=True).to_dict())
    assert found[0] == found[1]


@pytest.mark.parametrize("waves", [2, 3])
@pytest.mark.parametrize("method", ["wle", "eap"])
def test_a_saved_joint_model_scores_the_fitted_persons_as_the_fit_does(tmp_path, waves, method):
    data = draw(4, persons=150, items=5, waves=waves, stable=1.2, missing=0.05, drifts={0: 1.5})
    fit = itemsplit.analyze(data, "rasch").final
    fit.save(tmp_path / "model.json")
    again, first = (
        itemsplit.score(tmp_path / "model.json", data, method=method),
        itemsplit.person_scores(fit, method),
    )
    columns = ["theta1", "se2", f"change{waves}", f"change{waves}_se"]
    assert fit.drift == ["i0"]
    np.testing.assert_allclose(again[columns], first[columns], atol=1e-6)


def test_five_waves_have_free_correlations_and_their_structure_is_tested():
    data = draw(5, persons=700, items=6, waves=5, rho=0.3 * np.eye(5) + 0.7, mu=0.1, slopes=1.5)
    fit = itemsplit.fit(data, "rasch")
    assert (fit.trait, fit.status) == ("free", "ok")
    assert abs(fit.population["rho15"].estimate - 0.7) < 3 * fit.population["rho15"].se < 0.2
    tests = itemsplit.compare_traits(data, "rasch")
    assert tests["df"].to_dict() == {"markov": 6, "level": 5, "growth": 7}
    assert tests.p["markov"] < 1e-6 < 0.01 < min(tests.p["level"], tests.p["growth"])


def test_a_refit_from_a_checked_rule_does_not_double_its_points():
    data = draw(6, persons=300, items=10, waves=5, rho=0.5)
    design = Design(*FitOptions().prepare(data, "rasch"))
    point = solve(design, se=False).point
    for _ in range(2):
        again = maximise(design.likelihood, design.box, point.x, point.rule).point
        assert again.rule.level == point.rule.level
        point = again


def test_four_waves_that_need_a_vast_grid_are_fitted_on_points():
    data = draw(7, persons=300, items=8, waves=4, rho=0.95, slopes=2, categories=4)
    fit = itemsplit.fit(data, "pcm")
    assert "points" in fit.calibration.rule
    assert abs(fit.population["rho12"].estimate - 0.95) < 3 * fit.population["rho12"].se < 0.06
