"""Data drawn from a saved model, against that model's own estimates."""

import hashlib
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from study.test_methods import errors_in_ses, once

import itemsplit
from itemsplit.cli import main
from itemsplit.data.sampling import sampling_of
from itemsplit.planning.keys import Keys
from itemsplit.report.study import notes
from itemsplit.study.design import config, portable
from itemsplit.study.generators.truth import population

TRIAL = {"effect": 0.4, "effect_sd": 0.7, "mu": 0.3}
PILOTS = {  # the setup that a pilot is drawn from, and how it is fitted
    "split": ({"n_dependent": 2, "mu": 0.4}, {"model": "2pl", "split": ["q3", "q4"], "drift": ["q1"]}),
    "rasch": (
        {"slopes": 1.6, "waves": 3, "mu": 0.3},
        {"model": "rasch", "split": ["q3"], "split_form": "shifted"},
    ),
    "graded": ({"categories": 3, "item_model": "grm", "n_dependent": 1}, {"model": "grm", "split": ["q3"]}),
    "stable": (
        {"n_dependent": 2, "shift": 0, "trait_dependence": 1.5},
        {"model": "2pl", "stable": ["q3", "q4"]},
    ),
    "trial": (TRIAL | {"categories": 3, "n_arm_drifting": 1}, {"model": "pcm", "by_group": ["q3"]}),
    "screened": (TRIAL | {"entry": 2, "slopes": 1.5}, {"model": "rasch", "entry": 2}),
    "covariate": ({"n_covariates": 1, "covariate_level": 0.6, "covariate_change": 0.3}, {"model": "2pl"}),
}


def pilot_fit(name, persons=1000):
    setup, stated = PILOTS[name]
    data = itemsplit.simulate(persons=persons, items=6, **setup)
    return itemsplit.fit(replace(data, items=tuple(f"q{i + 1}" for i in range(6))), **stated)


@pytest.mark.parametrize("name", PILOTS)
def test_a_large_sample_gives_the_pilots_estimates_back(name, tmp_path):
    pilot = pilot_fit(name)
    pilot.save(tmp_path / "pilot.json")
    design = {"pilot": str(tmp_path / "pilot.json"), "persons": 15_000}
    setup, again = once("as_pilot", "generating", design, item_parameters=True)
    z = errors_in_ses(setup, pilot.model, again.row)
    assert len(z) >= 12
    assert abs(z).max() < 4

    # The same without the study's own idea of the truth.
    before, after = (
        np.concatenate([fit.population_table()[["estimate", "se"]], fit.item_table()[["estimate", "se"]]])
        for fit in (pilot, again.result)
    )
    if not pilot.groups and not pilot.covariates:  # a pilot's adjusted difference is no parameter
        assert np.nanmax(abs(after[:, 0] - before[:, 0]) / after[:, 1]) < 4
    truth = population(setup, pilot.model)
    for estimand, found in pilot.population.items():
        assert estimand not in truth or truth[estimand] == pytest.approx(found.estimate, abs=1e-8)
    if pilot.groups:
        assert truth["difference2"] == pytest.approx(
            pilot.groups["treated"]["difference2"].estimate, abs=1e-4
        )


@pytest.mark.parametrize(
    "stated", [{"split": ["item01", "item02", "item03"]}, {"split": "item01", "split_form": "shifted"}]
)
def test_a_small_pilots_wild_estimates_are_drawn_as_the_model_gives_them(stated):
    small = itemsplit.simulate(persons=60, items=8, n_dependent=3, shift=2, location="easy")
    model = itemsplit.fit(small, **stated).calibration
    data = itemsplit.simulate(pilot=model, persons=50_000)
    for slot in model.structure.slots:
        who = data.answers[:, 0, slot.item] == slot.previous if slot.previous >= 0 else slice(None)
        answers, theta = data.answers[who, slot.wave, slot.item], data.theta[who, slot.wave].astype(float)
        assert set(answers) <= set(slot.scores)
        if len(slot.scores) > 1:
            residuals = answers - model.model.family.probabilities(slot.step_logits(model.x, theta))[1]
            for weight in 1, np.sign(theta):
                assert abs(np.mean(residuals * weight)) < 2 / np.sqrt(len(answers))


@pytest.fixture(scope="module")
def pilot():
    return pilot_fit("rasch")


def test_keys_override_the_pilot_on_its_own_scale(pilot):
    data = itemsplit.simulate(pilot=pilot, persons=100_000, mu=0.2, effect=0.5, rho=0.5, waves=4, items=8)
    theta, sds = data.theta.astype(float), [pilot.population[f"sigma{t}"].estimate for t in (1, 2, 3, 3)]
    control, treated = theta[data.group == 0], theta[data.group == 1]
    assert control.mean(axis=0) == pytest.approx([0, 0.2, 0.4, 0.6], abs=0.03)
    assert treated.mean(axis=0) == pytest.approx([0, 0.7, 1.4, 2.1], abs=0.03)
    assert control.std(axis=0) == pytest.approx(sds, abs=0.03)
    assert np.corrcoef(control.T)[0] == pytest.approx([1, 0.5, 0.25, 0.125], abs=0.02)
    assert data.items[5:] == ("q6", "q1_copy1", "q2_copy1")
    assert population(data.setup, "rasch")["difference2"] == pytest.approx(0.5)
    assert population(data.setup, "2pl")["difference2"] == pytest.approx(0.5 / sds[0])


SAMPLED = {"items": 6, "slopes": 1.5, "categories": 3, "effect": 0.3, "cluster_size": 20, "icc": 0.2}


def design_effect(data):
    """Of the arms' difference in the true traits' change."""
    change = np.diff(data.theta.astype(float))[:, 0]
    parts = [(change - change[own].mean()) * own / own.sum() for own in data.members.values()]
    moves = parts[1] - parts[0]
    return np.square(np.bincount(data.cluster, moves)).sum() / (moves @ moves)


@pytest.fixture(scope="module")
def sampled():
    data = itemsplit.simulate(
        persons=8000, allocation=0.3, dropout=0.2, dropout_slope=1, missing=0.1, **SAMPLED
    )
    answers = data.answers.copy()
    answers[np.flatnonzero(data.group == 1)[::4], 1] = -1  # the treated leave more often
    answers[np.flatnonzero((answers[:, 1] >= 0).any(axis=1))[::7], 0] = -1  # and some join late
    return itemsplit.fit(data.with_answers(answers), "pcm")


def test_new_samples_have_the_pilots_arms_absences_and_design_effect(sampled, tmp_path):
    def figures(data):
        given = data.answers >= 0
        present = given.any(axis=2)
        leavers = data.answers[present[:, 0] & ~present[:, 1], 0].clip(0).mean()
        shares = (present[own].mean(axis=0) for own in data.members.values())
        return np.r_[*shares, data.group.mean(), given[present].mean(), leavers]

    sampled.save(tmp_path / "pilot.json")
    drawn = itemsplit.simulate(pilot=tmp_path / "pilot.json", persons=40_000)
    assert figures(drawn) == pytest.approx(figures(sampled.data), abs=0.025)
    assert set(np.bincount(drawn.cluster)) == {20}
    assert design_effect(drawn) == pytest.approx(1 + 19 * 0.2, rel=0.15)

    plain = itemsplit.simulate(pilot=sampled, dropout=0, missing=0, clusters=0, allocation=0.5)
    assert (plain.answers.min(), plain.cluster, plain.group.mean()) == (0, None, 0.5)
    assert itemsplit.simulate(pilot=sampled, clusters=8, waves=3).cluster.max() == 7


@pytest.mark.parametrize("by_arm", [0, 0.5])
def test_a_pilot_that_was_randomised_within_its_clusters_stays_so(by_arm):
    data = itemsplit.simulate(persons=40_000, randomised="persons", icc_by_arm=by_arm, **SAMPLED)
    drawn = itemsplit.simulate(pilot=itemsplit.fit(data, "pcm"), persons=40_000)
    assert set(np.bincount(drawn.cluster, drawn.group)) == {10}
    assert design_effect(drawn) == pytest.approx(1 - 0.2 + 10 * 0.2 * by_arm, rel=0.15)


def test_a_few_clusters_that_are_alike_by_chance_still_get_a_design_effect():
    def icc(replication):
        data = itemsplit.simulate(persons=160, replication=replication, **SAMPLED)
        return sampling_of(data, np.ones((160, 1)), screened=False).clustering.icc

    found = np.array(list(map(icc, range(100))))
    assert found.min() > 0.02
    assert 0.2 < found.mean() < 0.3  # with 8 clusters it errs on the safe side of the true 0.2


def test_the_results_say_what_the_pilot_gave_and_a_file_of_format_1_opens(sampled, tmp_path):
    def said(**keys):
        study = config.opened({"setups": {"pilot": "pilot.json", **keys}}, tmp_path)
        return " ".join(notes.from_pilots(study))

    sampled.save(path := tmp_path / "pilot.json")
    absent = [(sampled.data.answers[own, 1] < 0).all(axis=1).mean() for own in sampled.data.members.values()]
    assert "dropout ({:.0%} and {:.0%} are absent at wave 2)".format(*absent) in said()
    assert "missing 0.1, allocation 0.7 to 0.3, cluster_size 20, icc 0." in said()
    assert "dropout" not in said(dropout=0)

    content = json.loads(path.read_text())
    head = {key: content.pop(key) for key in ("format", "format_version", "written_by", "checksum")}
    del content["sampling"]
    checksum = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
    path.write_text(json.dumps(head | {"format_version": 1, "checksum": checksum} | content))
    assert itemsplit.load(path).population == sampled.population
    assert "does not record" in said()


def test_an_override_takes_out_the_pilots_dependence():
    pilot = pilot_fit("split")
    for keys, dependent in ({"shift": 0}, ["q3", "q4"]), ({"n_dependent": 0}, []):
        data = itemsplit.simulate(pilot=pilot, persons=20_000, **keys)
        assert itemsplit.DataSet(data).dependent == dependent
        shifts = itemsplit.fit(data, split=["q3", "q4"], drift=["q1"], split_form="symmetric").shifts
        assert all(abs(shift.estimate) < 4 * shift.se for shift in shifts.values())


@pytest.mark.parametrize("model", ["gpcm", "grm"])
def test_unseen_scores_a_reversed_item_and_an_unasked_one_stay_so(model):
    data = itemsplit.simulate(persons=600, thresholds=[[-1, 0, 1]] * 4 + [[0], [-1, 1]])
    answers = data.answers.copy()
    answers[:, :, 0][answers[:, :, 0] == 1] = 2
    answers[:, :, 1] = np.clip(answers[:, :, 1], 1, 2)
    answers[:, :, 5], answers[:, 1, 2] = 2 - answers[:, :, 5], -1
    pilot = itemsplit.fit(data.with_answers(answers), model)
    drawn = itemsplit.simulate(pilot=pilot, persons=20_000)
    for item in range(6):
        seen, again = (
            np.bincount(each[:, :, item].ravel() + 1) / len(each) / 2 for each in (answers, drawn.answers)
        )
        assert np.array_equal(seen > 0, again > 0)
        assert again == pytest.approx(seen, abs=0.02)
    assert np.corrcoef(drawn.answers[:, 0, 5], drawn.theta[:, 0])[0, 1] < -0.3
    assert len(itemsplit.score(pilot, drawn)) == 20_000


def test_the_content_keys_the_store_and_the_config_keeps_it(pilot, tmp_path):
    def load(path):
        (tmp_path / "study.yaml").write_text(f"setups: {{pilot: {path}, persons: [50, 60]}}")
        return config.load(tmp_path / "study.yaml")

    pilot.save(tmp_path / "a.json")
    shutil.copy(tmp_path / "a.json", tmp_path / "b.json")
    study = load(tmp_path / "a.json")
    assert study.settings.model == ["rasch"]
    assert Keys(study).shelves == Keys(load("b.json")).shelves
    (tmp_path / "b.json").unlink()
    pilot_fit("rasch", 900).save(tmp_path / "b.json")
    assert Keys(study).shelves != Keys(load("b.json")).shelves

    kept = portable.config(study)
    (tmp_path / "a.json").unlink()
    assert str(tmp_path) not in repr(kept)
    assert config.describe(kept).conditions == study.conditions


@pytest.mark.parametrize(
    ("setups", "message"),
    [
        ("{pilot: absent.json}", "pilot: There is no file"),
        ("{pilot: study.yaml}", "is not a saved model"),
        ("{pilot: 3}", "pilot: should be the path"),
        ("{pilot: p.json, mu: 50}", "setups: mu: should be less than or equal to 10"),
        ("{pilot: p.json, person: 5}", "person: unknown key"),
        ("{pilot: p.json, mu: 1, means: {a: [0, 1, 1]}}", "mu: has no effect when `means`"),
        ("{}\nmethods: as_pilot", "as_pilot needs a `pilot`"),
    ],
)
def test_a_bad_pilot_stops_before_any_job(pilot, tmp_path, monkeypatch, capsys, setups, message):
    monkeypatch.chdir(tmp_path)
    pilot.save("p.json")
    (tmp_path / "study.yaml").write_text(f"setups: {setups}")
    assert main(["run", "study.yaml"]) == 2
    assert message in capsys.readouterr().err
