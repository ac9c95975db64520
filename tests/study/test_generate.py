import hashlib

import numpy as np
import pytest
from scipy.special import expit, softmax

import itemsplit
from itemsplit.study.design.setups import LongitudinalSetup
from itemsplit.study.design.tree_setups import TreeSetup
from itemsplit.study.generators.datasets import stream
from itemsplit.study.generators.groups import groups

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(41)
WEIGHTS = WEIGHTS / WEIGHTS.sum()
PERSONS = 200_000
TOLERANCE = 4.5 * 0.5 / np.sqrt(PERSONS)


def probabilities(theta, slope, thresholds):
    steps = slope * (theta[..., None] - np.array(thresholds))
    return softmax(np.concatenate([np.zeros((*theta.shape, 1)), steps.cumsum(-1)], -1), -1)


def cross_table(data, item, first=0, second=1):
    count = len(data.codes[item])
    cells = data.answers[:, first, item] * count + data.answers[:, second, item]
    return np.bincount(cells, minlength=count**2).reshape(count, count) / len(cells)


def integrated(slope, before, after, rho, mu, sigma):
    """The joint distribution of an item's two answers. `after[k]` are its thresholds after a k."""
    theta2 = mu + sigma * (rho * NODES[:, None] + np.sqrt(1 - rho**2) * NODES)
    first = probabilities(NODES, slope, before)
    later = [np.einsum("j,ijk->ik", WEIGHTS, probabilities(theta2, slope, b)) for b in after]
    return np.array([(WEIGHTS * first[:, k]) @ later[k] for k in range(len(after))])


def test_one_data_set_is_pinned():
    answers = itemsplit.simulate(n_dependent=6, mu=0.5, seed=2015, replication=1).answers
    assert hashlib.sha256(answers.tobytes()).hexdigest()[:16] == "d8a2b65cbb29d670"


def test_the_stream_ignores_spelling_and_defaults_but_nothing_else():
    plain = itemsplit.simulate(n_dependent=2).answers
    spelt = itemsplit.simulate(mu=0.0, persons=500.0, n_dependent=np.int64(2), shift=1, location="middle")
    assert np.array_equal(plain, spelt.answers)
    for change in {"seed": 1}, {"replication": 2}, {"mu": 0.5}:
        assert (itemsplit.simulate(n_dependent=2, **change).answers[:, 0] != plain[:, 0]).mean() > 0.3


@pytest.mark.parametrize(
    ("location", "items"), [("middle", [10, 11, 12, 13]), ("easy", [0, 1, 2, 3]), ("hard", [20, 21, 22, 23])]
)
def test_location_picks_items_by_threshold(location, items):
    assert LongitudinalSetup(n_dependent=4, location=location).dependent_items == items
    backwards = LongitudinalSetup.checked(
        {"n_dependent": 4, "location": location, "thresholds": np.linspace(2, -2, 24)}
    )
    assert backwards.dependent_items == sorted(23 - item for item in items)


def test_binary_answers_follow_the_model():
    trait = {"rho": 0.7, "mu": 0.4, "sigma": 1.3}
    items = {"slopes": [0.7, 1.5, 2], "thresholds": [-1, 0.2, 1], "dependent": [2], "drifting": [3]}
    data = itemsplit.simulate(persons=PERSONS, shift=0.8, drift=-0.6, **trait, **items)
    after = [[[-1], [-1]], [[1.0], [-0.6]], [[0.4], [0.4]]]
    for item in range(3):
        expected = integrated(items["slopes"][item], [items["thresholds"][item]], after[item], **trait)
        assert cross_table(data, item) == pytest.approx(expected, abs=TOLERANCE)


def test_a_polytomous_answer_tends_to_return():
    data = itemsplit.simulate(persons=PERSONS, thresholds=[0.5, 0], categories=3, dependent=[1])
    after = [[0.5, 2.5], [-1.5, 2.5], [-1.5, 0.5]]
    assert cross_table(data, 0) == pytest.approx(integrated(1, [-0.5, 1.5], after, 0.5, 0, 1), abs=TOLERANCE)


def test_later_waves_form_a_markov_chain():
    data = itemsplit.simulate(persons=PERSONS, thresholds=[0, 0], slopes=3, waves=3, rho=0.6, mu=0.3)
    expected = integrated(3, [0], [[0], [0]], 0.36, 0.6, 1)
    assert cross_table(data, 0, 0, 2) == pytest.approx(expected, abs=TOLERANCE)


def test_a_level_a_growth_and_a_difficulty_shape_the_trait_and_the_items():
    more = {"waves": 3, "rho": 0.5, "level": 0.4, "growth": 0.5, "difficulty": 0.7}
    data = itemsplit.simulate(persons=PERSONS, thresholds=[0, 0], slopes=3, **more)
    sd = np.sqrt(1 + (2 * 0.5) ** 2)
    expected = integrated(3, [0.7], [[0.7], [0.7]], (0.4 + 0.6 * 0.25) / sd, 0, sd)
    assert cross_table(data, 0, 0, 2) == pytest.approx(expected, abs=TOLERANCE)


def test_trait_dependence_is_a_second_stable_trait():
    data = itemsplit.simulate(persons=PERSONS, thresholds=[0, 0], dependent=[1], shift=0, trait_dependence=2)
    expected = integrated(np.sqrt(5), [0], [[0], [0]], 4.5 / 5, 0, 1)
    assert cross_table(data, 0) == pytest.approx(expected, abs=TOLERANCE)


def test_missing_answers_and_drop_out():
    answers = itemsplit.simulate(persons=50_000, waves=3, missing=0.1, dropout=0.2).answers
    gone = (answers < 0).all(axis=2)
    assert (answers[:, 0] < 0).mean() == pytest.approx(0.1, abs=0.002)
    assert gone.mean(axis=0) == pytest.approx([0, 0.2, 0.36], abs=0.01)
    assert gone[gone[:, 1], 2].all()

    answers = itemsplit.simulate(persons=5000, dropout=0.3, dropout_slope=-1).answers
    score, gone = answers[:, 0].sum(axis=1), answers[:, 1, 0] < 0
    assert score[gone].mean() < score[~gone].mean() - 2


def test_dif_touches_only_the_focal_group_and_its_items():
    setup = TreeSetup(persons=PERSONS, items=3, structure="interaction", cut=0.3, dif=1, n_dif=1, impact=0.5)
    data = groups(setup, stream(1, {}, 1))
    focal = (data.covariates["binary"] == 1) & (data.covariates["numeric"] > 30)
    assert np.array_equal(data.true_group, focal)
    for members, mean, thresholds in (focal, 0.5, [-2, 1, 2]), (~focal, 0, [-2, 0, 2]):
        expected = WEIGHTS @ expit(mean + NODES[:, None] - thresholds)
        assert data.responses.answers[members, 0].mean(axis=0) == pytest.approx(expected, abs=2 * TOLERANCE)


def test_a_wrong_keyword_is_named():
    with pytest.raises(itemsplit.InputError, match=r"person: unknown key\. Did you mean 'persons'"):
        itemsplit.simulate(person=3)
