"""Fits against those of R mirt, polished on a dense grid."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import itemsplit

FOLDER = Path(__file__).parents[1] / "data" / "longitudinal"
CASES = [
    pytest.param(path.with_suffix(".csv"), known, id=f"{path.stem}-{known['model']}-{len(known['split'])}")
    for path in sorted(FOLDER.glob("*.json"))
    for known in json.loads(path.read_text())["fits"]
]


def assert_matches(fit, known):
    assert fit.loglik == pytest.approx(known["loglik"], abs=0.002)
    for count in {"n_parameters", "n_persons", "n_responses"} & set(known):
        assert getattr(fit, count) == known[count]
    for name, value in known["population"].items():
        assert fit.population[name].estimate == pytest.approx(value["estimate"], abs=0.001)
        if "se" in value:
            assert fit.population[name].se == (value["se"] and pytest.approx(value["se"], rel=0.01))


def test_the_graded_response_model():
    fit = itemsplit.fit(FOLDER / "graded" / "graded.csv", "grm")
    assert fit.status == "ok"
    assert_matches(fit, json.loads((FOLDER / "graded" / "graded.json").read_text()))


@pytest.mark.parametrize("name", ["groups", "covariates"])
def test_groups_and_covariates(name):
    known = json.loads((FOLDER.parent / "mirt_trials.json").read_text())[name]
    fit = itemsplit.fit(itemsplit.simulate(**known["setup"]))
    ours = {}  # by mirt's names
    for group, own in enumerate(fit.groups.values()) if fit.groups else [("all", fit.population)]:
        value = {"mu1": 0.0} | {key: each.estimate for key, each in own.items()}
        one, two = value["sigma1"], value["sigma2"]
        ours |= {
            f"{group} COV_11": one**2,
            f"{group} COV_21": value["rho12"] * one * two,
            f"{group} COV_22": two**2,
        }
        means = ("MEAN_1", "MEAN_2") if fit.groups else ("F1_(Intercept)", "F2_(Intercept)")
        ours |= {f"{group} {mean}": value[f"mu{t}"] for t, mean in enumerate(means, start=1)}
    for covariate, own in fit.covariates.items():
        level, change = own["level"].estimate, own["change2"].estimate
        ours |= {f"all F1_{covariate}": level, f"all F2_{covariate}": level + change}
    assert len(ours) == {"groups": 10, "covariates": 9}[name]
    assert ours == pytest.approx({key: known["values"][key] for key in ours}, abs=0.001)
    assert fit.loglik == pytest.approx(known["loglik"], abs=0.002)


@pytest.mark.parametrize(("path", "known"), CASES)
def test_reference_fit(path, known):
    fit = itemsplit.fit(itemsplit.read(path), known["model"], known["split"], known["drift"])
    if not known["well_conditioned"]:
        assert fit.loglik == pytest.approx(known["loglik"], abs=0.01)
        assert fit.status == "runaway"
        assert any("item02_t2_prev0" in warning for warning in fit.warnings)
        return
    assert fit.status == "ok"
    assert_matches(fit, known)
    assert set(fit.versions) == set(known["items"])
    for name, item in known["items"].items():
        version = fit.versions[name]
        assert version.slope.estimate == pytest.approx(item["a"], abs=0.002)
        assert version.slope.se == (item["se_a"] and pytest.approx(item["se_a"], rel=0.01))
        assert [b.estimate for b in version.thresholds] == pytest.approx(np.ravel(item["b"]), abs=0.003)
        assert [b.se for b in version.thresholds] == pytest.approx(np.ravel(item["se_b"]), rel=0.01)


def test_a_null_model_can_leave_out_what_splitting_does():
    data = itemsplit.read(FOLDER / "missing.csv")
    known = json.loads((FOLDER / "missing.json").read_text())["fits"][1]
    split = itemsplit.fit(data, "rasch", known["split"], known["drift"])
    same = itemsplit.fit(data, "rasch", drift=known["drift"], paired=known["split"])
    every = itemsplit.fit(data, "rasch", drift=known["drift"])

    assert same.loglik == pytest.approx(known["drift_only_null"]["loglik_same_responses"], abs=0.002)
    assert every.loglik == pytest.approx(known["drift_only_null"]["loglik_all_responses"], abs=0.002)
    assert split.n_left_out == every.n_responses - split.n_responses == 177
    statistic = 2 * (known["loglik"] - known["drift_only_null"]["loglik_same_responses"])
    assert itemsplit.likelihood_ratio(split, same)[:2] == pytest.approx((statistic, 6), abs=0.005)
    with pytest.raises(itemsplit.InputError, match=r"identical answers.*item05"):
        itemsplit.likelihood_ratio(split, every)


def test_epi(epi):
    data, reference = epi
    for known in reference["fits"]:
        symmetric = isinstance(known["split"], str)
        fit = itemsplit.fit(
            data,
            known["model"],
            "all" if symmetric else known["split"],
            split_form="symmetric" if symmetric else "free",
            complete_cases="every answer" in known["persons"],
        )
        assert_matches(fit, known)


def test_sleep_and_probability(outside_data):
    def population(**values):
        return {name: {"estimate": value} for name, value in values.items()}

    sleep = itemsplit.read(outside_data / "real" / "cos_sleep_wide.csv", id="idnr")
    known = {"loglik": -4476.633, "population": population(mu2=-0.3478, sigma2=1.1265, rho12=0.8273)}
    assert_matches(itemsplit.fit(sleep, "gpcm"), known)

    path = outside_data / "real" / "pks_probability_wide.csv"
    arms = itemsplit.read(path, id="case", columns=["b101:b112", "b201:b212"], group="learnobj")
    together = itemsplit.fit(replace(arms, group=None, groups=()), "rasch")
    values = population(mu2=0.9259, sigma1=2.0064, sigma2=2.3124, rho12=0.9200)
    assert_matches(together, {"loglik": -3621.356, "population": values})
    assert itemsplit.likelihood_ratio(together, itemsplit.fit(arms, "rasch")).df == 5
    assert itemsplit.likelihood_ratio(together, itemsplit.fit(arms, "rasch", shared_covariance=True)).df == 2
