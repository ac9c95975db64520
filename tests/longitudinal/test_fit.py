"""What a fit says: statuses, identification, recovery of the truth, and its outputs."""

import json
from dataclasses import replace

import numpy as np
import oracle
import pytest
from oracle import draw, responses
from scipy.optimize import minimize

import itemsplit
from itemsplit import InputError
from itemsplit.cli import main
from itemsplit.marginal.design import Design


def edited(data, where, value):
    answers = data.answers.copy()
    answers[where] = value
    return responses(answers, data.group)


def known(fit):
    return {name for name, value in fit.population.items() if value.estimate is not None}


@pytest.mark.parametrize(
    ("options", "identified", "parameters"),
    [
        ({"split": "all"}, {"sigma1", "rho12"}, 8 * 6 + 1),
        ({"drift": "all"}, {"sigma1", "rho12"}, 8 * 4 + 1),
        ({"split": "all", "split_form": "shared_slope"}, {"sigma1", "sigma2", "rho12"}, 8 * 4 + 2),
        ({"split": "all", "model": "rasch"}, {"sigma1", "sigma2", "rho12"}, 8 * 3 + 3),
        ({"split": "all", "split_form": "symmetric"}, {"mu2", "sigma1", "sigma2", "rho12"}, 8 * 3 + 3),
    ],
)
def test_ties_decide_what_is_identified(options, identified, parameters):
    fit = itemsplit.fit(draw(1, persons=3000, dependent=range(8)), **options)
    assert (known(fit), fit.n_parameters) == (identified, parameters)
    assert ("not_identified" in fit.flags) == ("mu2" not in identified)
    later = next(version for version in fit.versions.values() if version.wave)
    assert (later.thresholds[0].estimate is None) == ("mu2" not in identified)
    if "split" in options:
        assert abs(fit.population["rho12"].estimate - 0.6) < 3 * fit.population["rho12"].se


def test_an_anchor_without_variance_ties_nothing():
    data = edited(draw(2, persons=1000), np.s_[:, :, 0], 1)
    fit = itemsplit.fit(data, "rasch", drift=data.items[1:])
    assert fit.flags == ["not_identified", "no_variance"]
    assert "mu2" not in known(fit)


def test_waves_are_tied_through_other_waves():
    data = edited(edited(draw(3, persons=800, waves=3), np.s_[:, 0, :4], -1), np.s_[:, 2, 4:], -1)
    fit = itemsplit.fit(data, "rasch")
    assert fit.status == "ok"
    assert abs(fit.population["mu3"].estimate - 0.6) < 3 * fit.population["mu3"].se


def test_rho_needs_persons_at_both_waves():
    data = edited(edited(draw(4, persons=1000), np.s_[:500, 0], -1), np.s_[500:, 1], -1)
    fit = itemsplit.fit(data)
    assert (fit.status, known(fit)) == ("not_identified", {"mu2", "sigma1", "sigma2"})


@pytest.mark.parametrize(("trait", "apart", "parameters"), [("markov", 1, 14), ("free", 0, 15)])
def test_a_correlation_that_is_unknown_restricts_no_other(trait, apart, parameters):
    data = draw(20, persons=3000, waves=3, rho=[[1, 0.9, 0.85], [0.9, 1, 0.93], [0.85, 0.93, 1]])
    # Wave 2 is a cohort of its own, or it is only never seen with wave 1.
    data = edited(edited(data, np.s_[:1500, 1], -1), np.s_[1500:, [0, 2] if apart else 0], -1)
    fit = itemsplit.fit(data, "rasch", trait=trait)
    rho = fit.population["rho13"]
    assert (fit.status, fit.n_parameters, "rho12" in known(fit)) == ("not_identified", parameters, False)
    assert abs(rho.estimate - 0.85) < 3 * rho.se < 0.2


def test_groups_without_common_items_are_not_compared():
    data = draw(21, persons=1000, items=20, effects=[[0, 0], [0.5, 0.8]])
    data = edited(edited(data, np.s_[::2, :, ::2], -1), np.s_[1::2, :, 1::2], -1)
    fit = itemsplit.fit(data, "rasch", se=False)
    assert (fit.status, fit.groups["b"]["mu1"].estimate) == ("not_identified", None)
    assert fit.groups["b"]["difference2"].estimate == pytest.approx(0.3, abs=0.25)


def test_a_mean_that_ran_away_has_no_estimate():
    fit = itemsplit.fit(edited(draw(22, effects=[[0, 0], [0, 0]]), np.s_[1::2, 1], 1), "rasch")
    assert fit.status != "ok"
    assert fit.groups["b"]["difference2"].estimate is None
    assert fit.groups["a"]["change2"].se < 0.2


@pytest.mark.parametrize("se", [False, True])
def test_one_item_identifies_nothing(se):
    fit = itemsplit.fit(responses(draw(5, persons=1000).answers[:, :, 3:4]), se=se)
    assert "not_identified" in fit.flags
    assert "rho12" not in known(fit) or "boundary" in fit.flags


def test_at_the_bound_the_interval_is_the_profiles():
    fit = itemsplit.fit(draw(6, persons=150, rho=0.97, dependent=[2, 3, 4]), "rasch")
    rho = fit.population["rho12"]
    assert (fit.status, rho.estimate, rho.se, rho.upper) == ("boundary", 1, None, 1)

    # Another optimiser, with rho held at the interval's end, loses half the 95% point of chi-square.
    design, point = Design(fit.evidence.sample, fit.calibration.model), fit.evidence.point
    x, free = point.x.copy(), design.box.free
    x[design.trait.all_angles], free[design.trait.all_angles] = np.arccos(rho.lower), False

    def objective(values):
        x[free] = values
        there = design.likelihood.at(x, point.rule)
        return -there.loglik, -there.gradient[free]

    assert fit.loglik + minimize(objective, x[free], jac=True).fun == pytest.approx(1.92, abs=0.02)


def test_an_inconsistent_person_does_not_break_the_fit_near_the_bound():
    data = edited(edited(draw(7, persons=2000, items=30, rho=1.0), np.s_[0, 0], 0), np.s_[0, 1], 1)
    fit = itemsplit.fit(data, "rasch", se=False)
    assert fit.loglik == pytest.approx(oracle.loglik(fit, 91), abs=1e-3)


@pytest.mark.parametrize("se", [False, True])
def test_a_copied_item_runs_away(se):
    data = draw(8, items=10)
    fit = itemsplit.fit(edited(data, np.s_[:, :, 4], data.answers[:, :, 5]), se=se)
    assert "runaway" in fit.flags
    assert any("i4" in warning for warning in fit.warnings)


def test_an_item_that_always_repeats_is_named():
    data = draw(9)
    data = edited(data, np.s_[:, 1, 4], data.answers[:, 0, 4])
    free = itemsplit.fit(data, split=["i4"])
    assert free.status == "no_variance"
    assert [warning.split()[0] for warning in free.warnings] == ["i4_t2_prev0", "i4_t2_prev1"]
    assert free.loglik == pytest.approx(itemsplit.fit(edited(data, np.s_[:, 1, 4], -1)).loglik, abs=1e-3)
    assert itemsplit.fit(data, split=["i4"], split_form="symmetric").status == "runaway"


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_a_reversed_key_is_named(model):
    data = draw(10, items=12)
    fit = itemsplit.fit(edited(data, np.s_[:, :, 5], 1 - data.answers[:, :, 5]), model)
    assert fit.status == "negative_slope"
    assert "i5" in fit.warnings[0]


def test_an_empty_category_shifts_no_threshold():
    data = draw(11, persons=3000, categories=4)
    lost = (data.answers[:, 0, 4] == 2) & (data.answers[:, 1, 4] == 1)
    fit = itemsplit.fit(edited(data, np.s_[lost, 1, 4], -1), "pcm", split=["i4"])
    whole = itemsplit.fit(data, "pcm", split=["i4"])
    thresholds = fit.versions["i4_t2_prev2"].thresholds
    assert (fit.status, fit.n_parameters) == ("empty_category", whole.n_parameters - 1)
    assert [b.estimate for b in thresholds[:2]] == [None, None]
    assert abs(thresholds[2].estimate - (np.linspace(-1.5, 1.5, 8)[4] + 0.6)) < 2 * thresholds[2].se < 0.3
    assert fit.loglik == pytest.approx(oracle.loglik(fit, 71), abs=1e-3)


def test_a_person_without_answers_changes_nothing_and_is_counted():
    data = draw(12)
    padded = responses(np.concatenate([np.full((3, 2, 8), -1), data.answers]))
    plain, fit = itemsplit.fit(data), itemsplit.fit(padded)
    assert (fit.status, fit.population, fit.bic) == ("ok", plain.population, plain.bic)
    assert fit.to_dict()["n_persons_without_answers"] == 3


def test_complete_cases_ask_only_for_items_that_were_asked():
    data = edited(draw(13, missing=0.02), np.s_[:, 1, 0], -1)
    complete = (data.answers >= 0).sum(axis=(1, 2)) == 15
    fit = itemsplit.fit(data, complete_cases=True)
    assert fit.population == itemsplit.fit(responses(data.answers[complete])).population


def coverage(estimates, truth):
    values, errors = np.array([value[:2] for value in estimates]).T
    assert abs(values.mean() - truth) < 4 * values.std() / np.sqrt(len(values))
    assert errors.mean() == pytest.approx(values.std(), rel=0.15)
    return np.mean([value.lower <= truth <= value.upper for value in estimates])


def test_groups_and_shifts_recover_the_truth():
    drawn = {
        "persons": 600,
        "effects": [[0, 0], [0.2, 0.6]],
        "dependent": [3],
        "missing": 0.05,
        "slopes": 1.3,
    }
    fits = [itemsplit.fit(draw(seed, **drawn), split=["i3"], split_form="symmetric") for seed in range(400)]
    for name, truth in {"mu1": 0.2, "change2": 0.7, "difference2": 0.4}.items():
        assert 0.92 < coverage([fit.groups["b"][name] for fit in fits], truth) < 0.98
    assert 0.92 < coverage([fit.shifts["i3"] for fit in fits], 1.0) < 0.98


def test_markov_waves_recover_the_truth():
    drawn = {"waves": 6, "rho": 0.7, "mu": 0.1, "dependent": [3], "persons": 400}
    fits = [itemsplit.fit(draw(seed, **drawn), "rasch", ["i3"], trait="markov") for seed in range(300)]
    for name, truth in {"mu6": 0.5, "sigma4": 1, "rho23": 0.7, "rho25": 0.7**3}.items():
        assert 0.91 < coverage([fit.population[name] for fit in fits], truth) < 0.985


def test_twelve_waves_have_unambiguous_names():
    fit = itemsplit.fit(draw(14, waves=12, mu=0.05), "rasch", trait="markov")
    assert (fit.trait, len(fit.population)) == ("markov", 11 + 12 + 66)
    assert {"rho12", "rho1_12", "rho11_12"} <= set(fit.population)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": ["i11"]}, "--split.*i11"),
        ({"split": ["i1"], "drift": ["i1"]}, "i1 is listed under both"),
        ({"split_form": "symetric"}, "Did you mean 'symmetric'"),
        ({"se": "robust"}, "robust"),
        ({"joint": True, "stable": "i1"}, "takes no --split or --stable"),
    ],
)
def test_bad_statements_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        itemsplit.fit(draw(15, waves=5), **options)


def test_likelihood_ratios_need_nested_fits_of_the_same_answers():
    data = draw(16, persons=500)
    rasch, split, drift = (
        itemsplit.fit(data, "rasch", **kind) for kind in ({}, {"split": "i1"}, {"drift": "i2"})
    )
    two_pl = itemsplit.fit(data)
    assert itemsplit.likelihood_ratio(two_pl, rasch)[:2] == (2 * (two_pl.loglik - rasch.loglik), 7)
    for one, other, message in [
        (split, drift, "special case"),
        (split, two_pl, "special case"),
        (rasch, rasch, "same model"),
        (rasch, itemsplit.fit(draw(17, persons=500)), "data differ"),
    ]:
        with pytest.raises(InputError, match=message):
            itemsplit.likelihood_ratio(one, other)


def test_outputs_agree_and_keep_text_as_text():
    data = draw(18, categories=3)
    fit = itemsplit.fit(replace(data, items=("<b>x", *data.items[1:])), "gpcm", drift=["<b>x"])
    version = fit.versions["<b>x_t2"]
    steps = np.cumsum([b.estimate for b in version.thresholds])
    assert [c.estimate for c in version.intercepts] == pytest.approx(-version.slope.estimate * steps)
    table = fit.item_table().set_index(["version", "parameter", "category"]).sort_index()
    assert table.loc[("<b>x_t2", "threshold", 2), "se"] == version.thresholds[1].se
    assert fit.population_table().set_index("parameter").loc["mu2", "upper"] == fit.population["mu2"].upper
    assert "<b>x_t2" in repr(fit)
    assert "<b>" not in fit._repr_html_()


def test_the_command_prints_the_fit_as_json(tmp_path, capsys):
    data = draw(19)
    data.to_frame().to_csv(path := tmp_path / "answers.csv", index=False)
    assert main(["fit", str(path), "--split", "i1,i2", "--model", "rasch", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["population"] == itemsplit.fit(data, "rasch", ["i1", "i2"]).to_dict()["population"]
    assert main(["fit", str(path), "--split", "i9"]) == 2
    assert "i9" in capsys.readouterr().err
