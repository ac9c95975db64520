"""Arms, covariates, clusters and entry cut-offs, against twins and simulated truth."""

from dataclasses import replace
from itertools import product

import numpy as np
import oracle
import pytest
from oracle import covers, draw, responses
from scipy.special import expit, softmax
from scipy.stats import t as student

import itemsplit
from itemsplit import InputError
from itemsplit.data.entry import Entry, apparent_entry
from itemsplit.marginal.design import Design
from itemsplit.marginal.maximise import maximise
from itemsplit.marginal.options import FitOptions
from itemsplit.marginal.start import starting_values

FLOOR = {"items": 9, "categories": 4, "slopes": 2, "floor": 0.08, "shift": 0}


def admitted(data, lowest):
    kept = data.answers[:, 0].sum(axis=1) >= lowest
    covariates = {name: values[kept] for name, values in data.covariates.items()}
    group = None if data.group is None else data.group[kept]
    return replace(data, answers=data.answers[kept], group=group, covariates=covariates)


# Arms


def test_arms_whose_change_varies_differently_show_no_effect_unless_they_must_share_a_covariance():
    data = itemsplit.simulate(**FLOOR | {"floor": 0.3}, persons=8000, rho=0.875, effect=0, effect_sd=1.1)
    own, shared = (itemsplit.fit(data, shared_covariance=each) for each in (False, True))
    treated = own.groups["treated"]
    assert covers(treated["difference2"], 0)
    assert covers(treated["sigma2"], np.hypot(1, 1.1))
    assert covers(treated["rho12"], 0.875 / np.hypot(1, 1.1))
    assert own.population["rho12"] == own.groups["control"]["rho12"]
    assert shared.groups["treated"]["difference2"].lower > 0.05
    assert "sigma2" not in shared.groups["treated"]


def test_the_adjusted_effect_is_that_of_a_model_with_equal_first_means():
    fit = itemsplit.fit(draw(1, 900, effects=[[0, 0], [0.15, 0.6], [-0.1, 0.1]]), "rasch")
    design = Design(fit.evidence.sample, fit.calibration.model)
    box = design.box.fixing(design.trait.means[1][0], 0).fixing(design.trait.means[2][0], 0)
    x = maximise(design.likelihood, box, box.nearest(fit.calibration.x)).point.x
    for g, group in enumerate("bc", start=1):
        plain, adjusted = (fit.groups[group][f"{kind}difference2"] for kind in ("", "adjusted_"))
        assert adjusted.estimate == pytest.approx(
            x[design.trait.means[g][1]] - x[design.trait.means[0][1]], abs=0.005
        )
        assert adjusted.se < 0.95 * plain.se
    assert abs(fit.groups["b"]["adjusted_difference2"][0] - fit.groups["b"]["difference2"][0]) > 0.03


def test_the_test_of_all_arms_does_not_depend_on_the_reference_and_holm_doubles_the_smaller_p():
    data = draw(2, 900, effects=[[0, 0], [0, 0.35], [0, 0.1]])
    fit, turned = (itemsplit.fit(replace(data, group=(data.group + k) % 3), "rasch") for k in (0, 1))
    test, z = fit.group_tests[0], {group: np.divide(*fit.groups[group]["difference2"][:2]) for group in "bc"}
    assert (test.estimand, test.df) == ("difference2", 2)
    assert test.statistic == pytest.approx(turned.group_tests[0].statistic, rel=0.005)
    assert test.p == pytest.approx(np.exp(-test.statistic / 2))
    assert test.p_holm == pytest.approx(
        {"b": 4 * student.sf(z["b"], 1e9), "c": 2 * student.sf(abs(z["c"]), 1e9)}
    )


@pytest.mark.parametrize("model", ["gpcm", "grm"])
def test_items_that_differ_by_group_have_the_twins_likelihood(model):
    data = draw(3, 200, 5, categories=3, effects=[[0, 0], [0.3, 0.8]], missing=0.1)
    fit = itemsplit.fit(data, model, by_group="i1")
    assert fit.n_parameters == itemsplit.fit(data, model).n_parameters + 2
    assert fit.loglik == pytest.approx(oracle.loglik(fit, 61), abs=0.002)


def test_a_response_shift_is_freed_and_scored_with_the_group(tmp_path):
    data = itemsplit.simulate(persons=3000, items=8, slopes=1.3, effect=0, n_arm_drifting=2, arm_drift=0.7)
    analysis = itemsplit.analyze(data)
    assert (analysis.selection.group_drift, analysis.drift) == (["item04", "item05"], [])
    assert analysis.unsplit.groups["treated"]["difference2"].upper < -0.05
    assert covers(analysis.final.groups["treated"]["difference2"], 0, ses=2)
    first, later = analysis.final.calibration.group_drift["item04"]["treated"]
    assert covers(first, 0)
    assert covers(later, 0.7 * 1.3)
    analysis.final.save(path := tmp_path / "model.json")
    assert itemsplit.score(path, data)["theta2"].tolist() == pytest.approx(
        analysis.persons["final_theta2"].tolist()
    )
    with pytest.raises(InputError, match="differ by group needs each person's group"):
        itemsplit.score(path, replace(data, group=None, groups=()))


def test_an_arm_of_three_is_refused_unless_the_covariance_is_shared():
    data = responses(draw(4).answers, (np.arange(300) < 3).astype(int))
    with pytest.raises(InputError, match=r"Group b has 3 persons.*--shared-covariance"):
        itemsplit.fit(data)
    assert itemsplit.fit(data, shared_covariance=True).groups["b"]["difference2"].se > 0.5


# Covariates


@pytest.mark.parametrize("more", [{}, {"joint": True}])
def test_covariates_recover_their_effects_in_their_own_units(more):
    data = itemsplit.simulate(
        persons=1200, items=8, n_covariates=1, covariate_level=0.5, covariate_change=-0.4
    )
    age = 40 + 10 * data.covariates["x1"]
    sex = np.where(np.arange(1200) % 3, "female", "male").astype(object)
    age[:12] = np.nan
    fit = itemsplit.fit(replace(data, covariates={"age": age, "sex": sex}), **more)
    assert (list(fit.covariates), fit.n_persons) == (["age", "sex=male", "age=missing"], 1200)
    assert covers(fit.covariates["age"]["level"], 0.05)
    assert covers(fit.covariates["age"]["change2"], -0.04)
    assert covers(fit.covariates["sex=male"]["change2"], 0)
    assert any(warning.startswith("Persons who lack age: 12.") for warning in fit.warnings)


def test_a_covariate_of_change_does_not_narrow_the_interval_of_the_mean_change():
    data = itemsplit.simulate(persons=600, items=16, slopes=2, rho=0.8, n_covariates=1, covariate_change=1.0)
    with_it, without = (itemsplit.fit(each, "rasch") for each in (data, replace(data, covariates={})))
    assert with_it.population["mu2"].se == pytest.approx(without.population["mu2"].se, rel=0.05)


def test_the_first_sum_is_refused_as_a_covariate():
    data = draw(5, covariates=1)
    with pytest.raises(InputError, match="'base' is the items' own sum at wave 1"):
        itemsplit.fit(
            replace(data, covariates=data.covariates | {"base": data.answers[:, 0].sum(axis=1) + 7})
        )


def test_covariates_at_a_correlation_of_one_have_the_twins_likelihood():
    data = draw(5, 150, rho=1.0, dependent=[1, 2, 3], covariates=2)
    fit = itemsplit.fit(data, "rasch")
    assert fit.status == "boundary"
    assert fit.loglik == pytest.approx(oracle.loglik(fit, 45), abs=0.1)


# Clusters


def test_clusters_of_copies_give_the_standard_errors_of_the_originals():
    data = draw(6, 150, categories=3)
    once = itemsplit.fit(data, "grm", se="sandwich").population["mu2"]
    copies = replace(data, answers=np.tile(data.answers, (3, 1, 1)), cluster=np.tile(np.arange(150), 3))
    fit = itemsplit.fit(copies, "grm")
    value = fit.population["mu2"]
    assert value.se == pytest.approx(once.se * np.sqrt(150 / 149), rel=0.002)
    assert (fit.se, value.upper) == (
        "cluster",
        pytest.approx(value.estimate + student.ppf(0.975, 149) * value.se),
    )


def test_clustered_standard_errors_are_those_of_a_jackknife_and_each_arm_has_its_own_df():
    data = itemsplit.simulate(persons=600, items=8, clusters=12, icc=0.3, effect=0)
    fit, moved = itemsplit.fit(data, "rasch"), []
    for kept in (data.cluster != c for c in range(12)):
        rest = replace(data, answers=data.answers[kept], group=data.group[kept], cluster=None)
        moved.append(itemsplit.fit(rest, "rasch", se=False).groups["treated"]["difference2"].estimate)
    effect, control = fit.groups["treated"]["difference2"], fit.population["mu2"]
    assert effect.se == pytest.approx(np.sqrt(5 / 6 * 12 * np.var(moved)), rel=0.05)
    reach = [(value.upper - value.estimate) / value.se for value in (effect, control)]
    assert reach == pytest.approx(student.ppf(0.975, [10, 5]))


@pytest.mark.parametrize(
    ("clusters", "cause"),
    [
        (np.arange(300) % 4, "4 clusters are too few"),
        (np.arange(300) % 2 * (np.arange(300) % 20), "all of group a is in one"),
    ],
)
def test_too_few_clusters_are_refused(clusters, cause):
    data = replace(draw(7, effects=[[0], [0]]), cluster=np.unique(clusters, return_inverse=True)[1])
    with pytest.raises(InputError, match=cause):
        itemsplit.fit(data)


# Entry by a cut-off


@pytest.mark.parametrize("model", ["gpcm", "grm"])
def test_entry_divides_each_likelihood_by_the_chance_of_the_patterns_that_pass(model):
    data = admitted(draw(8, 500, 4, categories=3, slopes=1.6, covariates=1), 3)
    fit = itemsplit.fit(data, model, entry=3)
    z, passing = np.linspace(-7, 7, 141), [each for each in product(range(3), repeat=4) if sum(each) >= 3]
    means = fit.covariates["x0"]["level"].estimate * (data.covariates["x0"] - data.covariates["x0"].mean())
    logs = [
        oracle.log_probabilities(version, np.add.outer(means, z).ravel()) for version in fit.versions.values()
    ]
    given_theta = sum(np.exp(sum(log[y] for log, y in zip(logs, each, strict=True))) for each in passing)
    log_chance = np.log(given_theta.reshape(len(means), -1) @ softmax(-(z**2) / 2))
    expected = oracle.loglik(fit, 45) - log_chance.sum() + log_chance.mean() / 4  # with the weak prior
    assert fit.loglik == pytest.approx(expected, abs=0.002)


def test_the_gradient_and_the_information_of_an_entry_equal_finite_differences():
    data = admitted(
        draw(9, 700, 5, categories=3, slopes=1.5, stable=1.0, effects=[[0, 0], [0, 0.5]], covariates=1), 4
    )
    data = replace(
        data, answers=np.where(np.random.default_rng(0).random(data.answers.shape) < 0.05, -1, data.answers)
    )
    sample, model = FitOptions(entry=4).prepare(data, "gpcm", stable="all", by_group="i2")
    design = Design(sample, model)
    screening, x = design.screening, starting_values(design) + 0.05 * design.box.free
    curvature, direction = (
        np.zeros((x.size, x.size)),
        np.random.default_rng(0).normal(size=x.size) * design.box.free,
    )
    screening.add_curvature(x, curvature)
    up, down = x + 1e-3 * direction, x - 1e-3 * direction
    assert screening.gradient(x) @ direction == pytest.approx(
        (screening.value(up) - screening.value(down)) / 2e-3, rel=1e-4
    )
    assert curvature @ direction == pytest.approx(
        (screening.gradient(up) - screening.gradient(down)) / 2e-3, rel=0.002, abs=0.05
    )


def test_fit_flags_a_cut_off_and_allows_for_one_that_is_stated():
    data = itemsplit.simulate(**FLOOR, persons=1000, rho=0.95, entry=8)
    flagged, stated, off = (itemsplit.fit(data, entry=entry) for entry in (None, 8, "none"))
    assert (flagged.status, stated.status, off.status) == ("entry_cutoff", "ok", "ok")
    assert "--entry 8," in flagged.warnings[-1]
    assert flagged.population["mu2"].upper < -0.1
    assert covers(stated.population["mu2"], 0)
    with pytest.raises(InputError, match=r"at least 12, but .* have another\. The sums run from 8 to"):
        itemsplit.fit(data, entry=12)


@pytest.mark.parametrize("rule", ["all answers", "the answered items"])
def test_missing_first_answers_need_no_knowledge_of_the_rule_that_admitted_them(rule):
    answers = itemsplit.simulate(**FLOOR, persons=9000, rho=0.999).answers.copy()
    full = answers[:, 0].sum(axis=1)
    answers[:, 0][np.random.default_rng(2).random((9000, 9)) < 0.06] = -1
    answers[:100, 0] = -1
    kept = (full if rule == "all answers" else np.maximum(answers[:, 0], 0).sum(axis=1)) >= 8
    fit = itemsplit.fit(responses(answers[kept]), entry=8)
    assert fit.n_persons == kept[100:].sum()
    assert abs(fit.population["mu2"].estimate) < 2.6 * fit.population["mu2"].se < 0.12


def test_a_cut_off_in_one_group_is_found_and_allowed_for_there():
    patients, controls = (
        itemsplit.simulate(**FLOOR, persons=700, rho=0.999, entry=cut).answers for cut in (8, 0)
    )
    data = responses(np.concatenate([controls, patients]), np.repeat([0, 1], 700))
    flagged, fit = itemsplit.fit(data), itemsplit.fit(data, entry=8)
    assert "at least 8 in group b" in flagged.warnings[-1]
    assert flagged.groups["b"]["difference2"].upper < 0
    assert covers(fit.groups["b"]["difference2"], 0)


@pytest.mark.parametrize("stable", [0, 0.7])
def test_regression_to_the_mean_is_not_a_persons_change(stable):
    setup = FLOOR | {"n_dependent": 9, "trait_dependence": stable, "persons": 3000, "rho": 0.999}
    fit = itemsplit.fit(itemsplit.simulate(**setup, entry=14), joint=True, entry=14)
    persons = itemsplit.person_scores(fit)
    assert persons["change2"].mean() < -0.1
    assert persons["regression2"].mean() == pytest.approx(persons["change2"].mean(), abs=0.05)
    for side in persons["change2"] < 0, persons["change2"] > 0:
        assert 0.005 < (persons["significant2"] & side).mean() < 0.035


def test_only_a_screened_group_regresses_and_new_persons_must_name_theirs():
    answers = [itemsplit.simulate(**FLOOR, persons=400, entry=cut).answers for cut in (0, 8)]
    data = responses(np.concatenate(answers), np.repeat([0, 1], 400))
    fit = itemsplit.fit(data, entry=8)
    regression = itemsplit.score(fit, data)["regression2"].to_numpy()
    assert not regression[:400].any()
    assert regression[400:].mean() < -0.05
    with pytest.raises(InputError, match="cut-off differs by group needs each person's group"):
        itemsplit.score(fit, responses(answers[1]))


@pytest.mark.parametrize("mu", [0, -0.5])
def test_unchanged_persons_do_not_borrow_a_significant_change_from_the_others(mu):
    shares = []
    for seed in range(15):
        still, moved = (
            itemsplit.simulate(**FLOOR, persons=count, rho=0.999, mu=change, seed=seed).answers
            for count, change in ((350, 0), (150, mu))
        )
        fit = itemsplit.fit(responses(np.concatenate([still, moved])))
        flagged = itemsplit.person_scores(fit, "eap")["significant2"]
        shares.append([flagged[:350].mean(), flagged[350:].mean()])
    wrongly, rightly = np.transpose(shares)
    assert wrongly.max() < 0.06
    assert not mu or rightly.mean() > 2 * wrongly.mean() > 0


def test_arms_are_compared_among_the_admitted():
    data = itemsplit.simulate(**FLOOR, persons=1200, rho=0.7, entry=8, effect=-0.5)
    fit = itemsplit.fit(data, entry=8)
    effect = fit.groups["treated"]["difference2"]
    assert covers(effect, -0.5)
    assert effect.se < fit.groups["treated"]["change2"].se / 1.5
    changes = itemsplit.person_scores(fit, "eap")["change2"].groupby(data.group).mean()
    assert [own["entrant_change2"].estimate for own in fit.groups.values()] == pytest.approx(
        changes, abs=0.002
    )
    assert effect.estimate == pytest.approx(changes[1] - changes[0], abs=0.002)


def test_a_cut_off_is_found_at_either_end_and_despite_an_exception_but_not_in_other_samples():
    first = itemsplit.simulate(**FLOOR, persons=300, entry=10).answers[:, 0]
    assert apparent_entry(first, {}) == apparent_entry(np.vstack([first, 0 * first[:1]]), {}) == Entry(10)
    assert apparent_entry(3 - first, {}) == Entry(None, 17)
    rng, found = np.random.default_rng(1), 0
    for _ in range(600):  # floors, guessing, skew and narrow traits, in short and long tests
        n, items, top = rng.choice([60, 300, 5000]), rng.choice([4, 9, 30]), rng.choice([1, 3])
        theta = rng.uniform(0.3, 2.5) * (
            rng.normal(size=n) if rng.random() < 0.5 else rng.exponential(size=n) - 1
        )
        guess, p = rng.choice([0, 0.25]), expit(theta[:, None] + rng.normal(rng.normal(0, 1.5), 1, items))
        found += apparent_entry(rng.binomial(top, guess + (1 - guess) * p).astype(np.int8), {}) is not None
    assert found < 6
