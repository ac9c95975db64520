"""Three analyses that between them have every kind of column, row and figure; a study; and a tree."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from quoted.analyses import Case, command, draw
from quoted.pages import Page
from quoted.studies import Study
from quoted.trees import FILE


@pytest.fixture(scope="session")
def default(tmp_path_factory):
    """The 2PL, with the shift test. Under 100 persons fail q1 at first, so that item keeps its slope."""
    answers = draw(
        3, 360, 7, 0.5, shifts={1: 1, 4: 0.9}, drifts={6: -0.8}, slopes=[1.5, 1, 1.3], missing=0.02
    )
    answers[:12, 1] = answers[12] = -1
    forms = {"q1": "shared_slope", "q4": "free", "q6": "drift"}
    return Case(tmp_path_factory.mktemp("default"), answers, "2pl", forms)


@pytest.fixture(scope="session")
def trial(tmp_path_factory):
    """Three arms, three categories with the codes 1 to 3, a mean that falls, and EAP scores."""
    arms = np.resize(["control", "diet", "drug"], 360)
    answers = draw(1, 360, 5, np.where(arms == "drug", -1.2, -0.5), shifts={3: 0.8}, slopes=1, categories=3)
    folder = tmp_path_factory.mktemp("trial")
    return Case(folder, answers, "pcm", {"q3": "shared_slope"}, scores="eap", arms=arms, lowest_code=1)


@pytest.fixture(scope="session")
def paper(tmp_path_factory):
    """The paper's procedure, on Rasch items. The dependence of q6 is too weak to survive an adjustment."""
    answers = draw(3, 250, 7, 0.4, shifts={3: 0.9, 6: 0.3})
    options = "--test", "free", "--one-pass", "--drift-test", "one_wave", "--seed", "4"
    forms, folder = {"q3": "free", "q6": "shared_slope"}, tmp_path_factory.mktemp("paper")
    return Case(folder, answers, "rasch", forms, *options, scores="ml")


@pytest.fixture(params=["default", "trial", "paper"])
def case(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def scripted(tmp_path_factory):
    """The paper's factors under two models, with the methods of `scripted.py`."""
    grid = {"n_dependent": [0, 1, 4], "mu": [0, 0.5], "location": ["middle", "easy", "hard"]}
    config = {
        "replications": 12,
        "setups": {"persons": 20, "items": 6, "slopes": 2, "rho": 0.4, **grid},
        "model": ["2pl", "rasch"],
        "methods": ["scripted.py:unsplit", "scripted.py:split"],
        **yaml.safe_load((Path(__file__).parent / "data" / "exhibits.yaml").read_text(encoding="utf-8")),
    }

    def truth(setup, model, estimand):
        unit = 2 if model == "rasch" else 1  # a Rasch model measures in logits
        items = {"item01_threshold1": -2 * unit, "item06_threshold1": 2 * unit, "item01_slope": 2 / unit}
        return {"rho12": 0.4, "mu2": setup["mu"] * unit, "sigma2": unit, **items}.get(estimand, np.nan)

    return Study(tmp_path_factory.mktemp("scripted"), config, ["mu", "location", "n_dependent"], truth)


@pytest.fixture(scope="session")
def grown(tmp_path_factory):
    """`itemsplit tree` on the data that R grew its tree on."""
    folder = tmp_path_factory.mktemp("tree")
    options = "--covariates", "age,sex,school", "--stability", 10, "--item-groups", "early=q01:q03"
    printed = command("tree", FILE, *options, "--statistic", "classic", "--out", folder)
    stored = json.loads((folder / "tree.json").read_text(encoding="utf-8"))
    return SimpleNamespace(folder=folder, printed=printed, json=stored, page=Page(folder / "report.html"))
