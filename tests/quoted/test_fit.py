"""What `itemsplit fit` prints and a `Fit` holds, with both kinds of standard error, against the twin."""

import json
import re

import numpy as np
import pytest
from quoted.analyses import WITHIN, command, draw, item_names, wide
from quoted.pages import assert_grid, assert_says
from quoted.twin import Twin, ratio

import itemsplit

FREED = {"split": ["q3"], "drift": ["q5"]}


@pytest.fixture(scope="module")
def answers():
    """The model is wrong for these: q2 often repeats q1, and only a fifth of the persons improve."""
    answers = draw(
        1, 400, 6, np.resize([2.5, 0, 0, 0, 0], 400), shifts={3: 0.8}, drifts={5: 0.5}, missing=0.03
    )
    answers[::3, :, 1] = answers[::3, :, 0]
    answers[:10] = -1  # these do not count in the BIC
    return answers


@pytest.fixture(scope="module")
def file(answers, tmp_path_factory):
    path = tmp_path_factory.mktemp("fit") / "answers.csv"
    wide(answers).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def twin(answers):
    return Twin(answers, item_names(answers), slopes=True, forms={"q3": "free", "q5": "drift"})


def criteria(twin):
    return -2 * twin.loglik + 2 * twin.n_parameters, -2 * twin.loglik + np.log(390) * twin.n_parameters


def test_aic_and_bic(file, twin):
    fit = itemsplit.fit(itemsplit.read(file), **FREED)
    # Nine item versions have a slope and a threshold each, and the trait has mu2, sigma2 and rho12.
    expected = {
        "n_parameters": 2 * 9 + 3,
        "n_persons": 390,
        "n_responses": twin.n_responses,
        "loglik": twin.loglik,
    }
    expected["aic"], expected["bic"] = criteria(twin)
    assert {key: getattr(fit, key) for key in expected} == pytest.approx(expected, abs=WITHIN)
    assert {key: fit.to_dict()[key] for key in expected} == pytest.approx(expected, abs=WITHIN)


@pytest.mark.parametrize("se", ["observed", "sandwich"])
def test_the_json_has_the_twins_estimates_and_standard_errors(file, twin, se):
    stored = json.loads(command("fit", file, "--split", "q3", "--drift", "q5", "--se", se, "--json"))
    sandwich = se == "sandwich"
    assert stored["standard_errors"] == se
    for name, value in twin.population(sandwich).items():
        assert stored["population"][name] == pytest.approx(value._asdict(), abs=WITHIN), name
    assert set(stored["items"]) == {version.name for version in twin.versions}
    for name, item in stored["items"].items():
        assert item["n"] == twin.n_answers(name)
        assert item["slope"] == pytest.approx(twin.slope(name, sandwich)._asdict(), abs=WITHIN), name
        assert item["thresholds"] == [pytest.approx(twin.thresholds(name, sandwich)[0]._asdict(), abs=WITHIN)]


def test_the_sandwich_allows_for_the_wrong_model(file):
    """Else the test above could not tell the two kinds apart."""
    observed, sandwich = (itemsplit.fit(itemsplit.read(file), se=se, **FREED) for se in (True, "sandwich"))
    assert sandwich.versions["q1"].slope.se > observed.versions["q1"].slope.se + 10 * WITHIN


def test_the_sandwich_with_groups_and_three_categories(trial):
    data = itemsplit.read(trial.file, group="arm")
    fit = itemsplit.fit(data, "pcm", split=["q3"], se="sandwich", shared_covariance=True)
    expected = trial.final.estimate(lambda p: p["mu2 2"] - p["mu1 2"] - p["mu2 0"], sandwich=True)
    assert fit.to_dict()["groups"]["drug"]["difference2"] == pytest.approx(expected._asdict(), abs=WITHIN)
    for name, version in fit.versions.items():
        errors = [value.se for value in trial.final.thresholds(name, sandwich=True)]
        assert [value.se for value in version.thresholds] == pytest.approx(errors, abs=WITHIN)


def test_the_printed_fit(file, twin):
    *_, head, population, items = command("fit", file, "--split", "q3", "--drift", "q5").strip().split("\n\n")
    title, counts, fitted, *freed = head.splitlines()
    assert title == "Longitudinal 2PL model. Status: ok"
    assert counts == f"390 persons, {twin.n_responses:,} answers, 21 parameters"
    aic, bic = criteria(twin)
    assert_says(fitted, f"Log-likelihood {twin.loglik:.4f}, AIC {aic:.4f}, BIC {bic:.4f}", WITHIN, digits=1)
    assert freed[:2] == ["Split (free): q3", "Drifting: q5"]

    def grid(text):
        headings, _, *rows = (re.split(r"\s{2,}", line.strip()) for line in text.splitlines())
        return [headings, *([cell * (cell != "-") for cell in row] for row in rows)]

    rows = [[name, *value] for name, value in twin.population().items()]
    assert_grid(grid(population), ["Parameter", "Estimate", "SE", "2.5%", "97.5%"], rows, WITHIN)
    rows = []
    for name, version in {version.name: version for version in twin.versions}.items():
        intercept = twin.estimate(lambda p, key=version.intercepts[0]: p[key])
        estimates = twin.slope(name), *twin.thresholds(name), intercept
        rows.append([name, twin.n_answers(name), *((value.estimate, value.se) for value in estimates)])
    headings = ["Item version", "n", "Slope (SE)", "Threshold (SE)", "Intercept (SE)"]
    assert_grid(grid(items), headings, rows, WITHIN)


def test_the_tidy_tables(file, twin):
    fit, columns = itemsplit.fit(itemsplit.read(file), **FREED), ["estimate", "se", "lower", "upper"]
    population, items = fit.population_table(), fit.item_table().set_index(["version", "parameter"])
    assert population.parameter.tolist() == list(twin.population())
    expected = np.array(list(twin.population().values()), dtype=float)
    assert population[columns].to_numpy() == pytest.approx(expected, abs=WITHIN, nan_ok=True)
    for name in fit.versions:
        for parameter, value in ("slope", twin.slope(name)), ("threshold", *twin.thresholds(name)):
            assert items.loc[(name, parameter), columns].tolist() == pytest.approx(value, abs=WITHIN)


def test_the_likelihood_ratio_of_a_split(file, twin):
    data = itemsplit.read(file)
    null = itemsplit.fit(data, drift=["q3", "q5"], paired=["q3"])
    test = itemsplit.likelihood_ratio(null, itemsplit.fit(data, **FREED))
    expected = ratio(twin.treating(q3="paired"), twin)
    assert (test.statistic, test.df, test.p) == pytest.approx(expected, rel=WITHIN, abs=0)
