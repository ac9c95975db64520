"""The points, bars and steps of a study's figures, against hand formulas on its stored estimates."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from quoted.pages import saved_figure
from quoted.studies import EXACT

TITLES = {"rho12": "Correlation ρ", "mu2": "Mean change μ", "power": "Power", "test_size": "Test size"}
LOCATIONS, COUNTS = ("middle", "easy", "hard"), (0, 1, 4)


def figure(study, name, caption):
    return saved_figure(study.page, caption, study.folder / "figures" / name)


def name_of(arm):
    return f"{arm[1]}, {arm[0]}"


def levels_of(panel):
    """The heights of the level lines that run across a panel."""
    return [line["points"][0][1] for line in panel.lines if line["marker"] == "None"]


@pytest.mark.parametrize(
    ("name", "caption", "measure", "estimands", "ideal"),
    [
        ("bias", "Bias.", "bias", ["rho12", "mu2"], [0]),
        ("coverage", "Coverage", "coverage", ["rho12", "mu2"], [0.95]),
        ("rates", "Means", "mean", ["power", "test_size"], []),
    ],
)
def test_a_measure_along_the_number_of_dependent_items(scripted, name, caption, measure, estimands, ideal):
    """A row of panels for each estimand, a column for each location, and a kind of line for each mean."""
    drawing = figure(scripted, name, caption)
    arms = [arm for arm in scripted.arms if name != "rates" or arm[1] == "split"]
    assert list(drawing.legend) == [*map(name_of, arms), "μ = 0", "μ = 0.5"]
    assert [panel.title for panel in drawing.panels[:3]] == [f"Location = {where}" for where in LOCATIONS]
    suffix = "" if name == "rates" else f"\n{name.capitalize()}"
    assert [panel.ylabel for panel in drawing.panels[::3]] == [TITLES[each] + suffix for each in estimands]
    assert drawing.panels[-1].xlabel == "Dependent items"

    for panel, (estimand, location) in zip(drawing.panels, product(estimands, LOCATIONS), strict=True):
        assert levels_of(panel) == ideal
        assert panel.xticks == {str(count): count for count in COUNTS}
        for arm, mu in product(arms, (0, 0.5)):
            setups = [{"mu": mu, "location": location, "n_dependent": count} for count in COUNTS]
            values, errors = np.transpose(
                [scripted.measures(setup, arm, estimand)[measure] for setup in setups]
            )
            x, y = drawing.points(panel, name_of(arm), dash=drawing.legend[f"μ = {mu}"]["dash"]).T
            assert x == pytest.approx(COUNTS, abs=0.2)  # the methods stand a little apart
            assert y == pytest.approx(values, abs=EXACT)
            bars = {lower[0]: [lower[1], upper[1]] for lower, upper in drawing.bars(panel, name_of(arm))}
            ends = np.column_stack([values - 1.96 * errors, values + 1.96 * errors])
            assert np.array([bars[at] for at in x]) == pytest.approx(ends, abs=EXACT)


def test_the_zip_plot_ranks_the_intervals_by_their_distance_from_the_truth(scripted):
    drawing = figure(scripted, "zip", "Zip plot")
    assert [panel.xlabel for panel in drawing.panels[-2:]] == [
        f"{TITLES[name]}: interval less truth" for name in ("rho12", "mu2")
    ]
    for panel, (arm, name) in zip(drawing.panels, product(scripted.arms, ["rho12", "mu2"]), strict=True):
        assert panel.title == name_of(arm)
        fits = pd.concat(scripted.fits(setup, arm) for setup in scripted.setups).dropna(
            subset=f"{name}_lower"
        )
        truth = fits[f"{name}_truth"]
        estimate, lower, upper = (np.array(fits[name + end] - truth) for end in ("", "_lower", "_upper"))
        # The factor by which an interval would have to be stretched about its estimate to end at the truth.
        stretch = np.maximum(estimate / (estimate - lower), estimate / (estimate - upper))
        order = np.argsort(stretch)

        ends = np.array([bar["ends"] for bar in panel.bars])
        assert ends[:, :, 0] == pytest.approx(np.column_stack([lower, upper])[order], abs=1e-5)
        assert ends[:, 0, 1] == pytest.approx(np.linspace(0, 100, len(fits)))
        colours = [
            drawing.legend["covers" if factor <= 1 else "misses"]["colour"] for factor in stretch[order]
        ]
        assert [bar["colour"] for bar in panel.bars] == colours
        assert levels_of(panel)[-1] == 95


def test_the_nested_loop_has_each_setups_bias_above_its_levels(scripted):
    drawing = figure(scripted, "nested_loop", "Nested-loop plot")
    *plots, key = drawing.panels
    for panel, estimand in zip(plots, ["rho12", "mu2"], strict=True):
        assert panel.ylabel == f"{TITLES[estimand]}\nBias"
        for arm in scripted.arms:
            biases = [scripted.measures(setup, arm, estimand)["bias"][0] for setup in scripted.setups]
            assert drawing.steps(panel, name_of(arm)) == pytest.approx(biases, abs=EXACT)

    labels = ["μ: 0, 0.5", "Location: middle, easy, hard", "Dependent items: 0, 1, 4"]
    assert [text["text"] for text in key.texts] == labels
    for text, steps, factor in zip(key.texts, key.steps, scripted.factors, strict=True):
        levels = text["text"].split(": ")[1].split(", ")
        ranks = np.unique(steps["values"], return_inverse=True)[1]
        assert [levels[rank] for rank in ranks] == [str(setup[factor]) for setup in scripted.setups]


def test_the_bias_of_item_parameters_stands_at_their_true_values(scripted):
    drawing = figure(scripted, "item_parameters", "Bias of each item parameter")
    kinds = {"threshold": ["item01_threshold1", "item06_threshold1"], "slope": ["item01_slope"]}
    arms = [arm for arm in scripted.arms if arm[1] == "unsplit"]
    for panel, (arm, kind) in zip(drawing.panels, product(arms, kinds), strict=True):
        assert (panel.title, panel.xlabel, panel.ylabel) == (name_of(arm), f"True {kind}", "Bias")
        measures = [scripted.measures(setup, arm, name) for setup in scripted.setups for name in kinds[kind]]
        expected = sorted((each["truth"], *each["bias"]) for each in measures)
        (points,) = (line["points"] for line in panel.lines if line["marker"] != "None")
        errors = [(upper[1] - lower[1]) / 2 / 1.96 for lower, upper in (bar["ends"] for bar in panel.bars)]
        shown = sorted((*point, error) for point, error in zip(points, errors, strict=True))
        assert np.array(shown) == pytest.approx(np.array(expected), abs=EXACT)
