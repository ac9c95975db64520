"""Families, the shift rule, typed parameters, and what a calibration holds."""

import gc
import pickle
import re
import subprocess
import sys
from dataclasses import FrozenInstanceError, fields
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace

import numpy as np
import pytest
from oracle import draw
from scipy.special import expit

import itemsplit
from itemsplit.cli.options import ModelOptions
from itemsplit.marginal.options import FitOptions
from itemsplit.model.families import FAMILIES, family_named
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.model.treatments import shift_sign

SOURCE = Path(itemsplit.__file__).parent


@pytest.mark.parametrize("steps", [[0.7], [1.0, -0.4, 0.2], [900.0], [900.0, -900.0]])
def test_a_step_logit_compares_a_score_with_the_one_below(steps):
    p = family_named("gpcm").probabilities([np.array([logit]) for logit in steps])[:, 0]
    assert p.sum() == pytest.approx(1)
    assert p[1:] / (p[1:] + p[:-1]) == pytest.approx(expit(steps))


@pytest.mark.parametrize(
    ("steps", "odds"), [([np.log(3)], [1, 3]), ([np.log(2), np.log(3), -np.log(6)], [1, 2, 6, 1])]
)
def test_drawn_scores_have_their_probabilities(steps, odds):
    evenly = SimpleNamespace(random=lambda shape: (np.arange(shape[0]) + 0.5) / shape[0])
    scores = family_named("pcm").draw([np.full(100 * sum(odds), logit) for logit in steps], evenly)
    assert scores.dtype == np.int8
    assert scores.tolist() == np.repeat(range(len(odds)), 100 * np.array(odds)).tolist()


def test_thresholds_up_to_the_previous_answer_fall():
    assert [shift_sign(step, 2) for step in (1, 2, 3, 4)] == [1, 1, -1, -1]
    assert shift_sign(1, np.array([0, 1], np.int8)).tolist() == [-1, 1]


def test_families_are_looked_up_without_the_heavy_libraries():
    code = "import sys, itemsplit.model.families, itemsplit.model.treatments; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numba", "scipy", "pandas"} & set(loaded.split())
    found = {name: (family.has_slopes, family.polytomous) for name, family in FAMILIES.items()}
    assert found == {
        "rasch": (False, False),
        "2pl": (True, False),
        "pcm": (False, True),
        "gpcm": (True, True),
        "grm": (True, True),
    }


def test_no_model_name_is_tested_outside_the_model_folder():
    names = "|".join(FAMILIES)
    comparison = re.compile(rf"""(==|!=|\bin) [(\[{{]?"({names})"|"({names})" (==|!=|in\b)""")
    files = [path for path in SOURCE.rglob("*.py") if path.relative_to(SOURCE).parts[0] != "model"]
    assert len(files) > 100
    assert [path.name for path in files if comparison.search(path.read_text())] == []


def test_parameters_print_as_their_names():
    names = {
        "mu2": Parameter(Kind.MEAN, wave=1, group="b"),
        "sigma1": Parameter(Kind.SD, wave=0),
        "rho23": Parameter(Kind.CORRELATION, wave=2, earlier=1),
        "rho1_10": Parameter(Kind.CORRELATION, wave=9, earlier=0),
        "difference3": Parameter(Kind.DIFFERENCE, wave=2, group="b"),
        "q5_slope": Parameter(Kind.SLOPE, item="q5"),
        "q5_t2_prev0_intercept1": Parameter(Kind.INTERCEPT, item="q5", wave=1, previous=0, category=1),
    }
    assert list(map(str, names.values())) == list(names)


def test_a_calibration_is_frozen_and_reaches_no_person():
    fit = itemsplit.fit(draw(1, persons=997, effects=[[0, 0], [0, 0.4]]), split="i2")
    calibration = fit.calibration
    with pytest.raises(FrozenInstanceError):
        calibration.n_persons = 1
    with pytest.raises(ValueError, match="read-only"):
        calibration.x[3] = 1

    def largest_axis(root):
        seen, waiting, largest = set(), [root], 0
        while waiting:
            if id(each := waiting.pop()) not in seen and not isinstance(
                each, type | ModuleType | FunctionType
            ):
                seen.add(id(each))
                largest = max([largest, *each.shape]) if isinstance(each, np.ndarray) else largest
                waiting += gc.get_referents(each)
        return largest

    assert largest_axis(calibration) == len(calibration.x) < 997 <= largest_axis(fit)


def test_a_fit_survives_pickling():
    fit = itemsplit.fit(draw(1, dependent=[2]), split="i2", split_form="penalised")
    again = pickle.loads(pickle.dumps(fit))
    assert again.to_dict() == fit.to_dict()
    assert itemsplit.person_scores(again).equals(itemsplit.person_scores(fit))


def test_every_shared_keyword_has_an_option():
    assert {field.name for field in fields(ModelOptions)} == {"model", *(f.name for f in fields(FitOptions))}
