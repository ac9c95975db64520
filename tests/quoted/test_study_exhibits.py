"""The tables, figures and numbers that a config specifies, against hand formulas on the stored estimates."""

import math
import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from quoted.pages import assert_table, saved_figure
from quoted.studies import EXACT

import itemsplit

METHODS = "unsplit", "split"


def test_a_table_has_the_chosen_results_in_the_chosen_places(scripted):
    rows = []
    for mu, label in (0, "No change"), (0.5, "0.5"):
        rows.append([label])
        for location, method in product(("hard", "easy"), METHODS):
            setup, arm = {"mu": mu, "location": location, "n_dependent": 4}, ("2pl", method)
            share, mcse = scripted.measures(setup, arm, "mu2")["rejection"]
            rows[-1] += [(100 * share, 100 * mcse), float((scripted.fits(setup, arm).mu2 - mu).abs().max())]
    groups = [f"{where}: {method}" for where in ("Location = hard", "Easy items") for method in METHODS]
    headings = [
        f"{group}: {measure}" for group in groups for measure in ("Rejection rate (%)", "Worst error")
    ]
    names = [
        f"location={location}_{method}_{end}"
        for location, method, end in product(
            ("hard", "easy"), METHODS, ("rejection", "rejection_mcse", "worst_error")
        )
    ]
    grid = scripted.page.table("Rejections")
    assert_table(grid, scripted.folder / "tables/power", ["μ", *headings], rows, 1e-6, names=["mu", *names])
    assert re.fullmatch(r"\d+\.\d \(\d+\.\d\) \d\.\d\d", " ".join(grid[1][1:3]))
    text = (scripted.folder / "tables/power.tex").read_text()
    assert r"\label{tab:power}" in text
    assert "Dependent items: 4." in text  # what is chosen away is stated


def test_an_average_adds_the_setups_variances_and_pairs_the_estimands(scripted):
    rows = []
    for model in "2pl", "rasch":
        rows.append(model)
        for count in 0, 1, 4:
            setups = [setup for setup in scripted.setups if setup["n_dependent"] == count]
            fits = [scripted.fits(setup, (model, "unsplit")).dropna(subset="mu2") for setup in setups]
            errors = [(each.rho12 - each.rho12_truth + each.mu2 - each.mu2_truth) / 2 for each in fits]
            mcse = math.hypot(*(each.sem() for each in errors)) / len(errors)
            rows.append([str(count), (np.mean([each.mean() for each in errors]), mcse)])
    grid, names = scripted.page.table("Pooled"), ["block", "n_dependent", "bias", "bias_mcse"]
    assert_table(
        grid, scripted.folder / "tables/pooled", ["Dependent items", "Bias"], rows, EXACT, names=names
    )
    assert scripted.page.paragraph("Averaged over μ") == (
        "Averaged over μ (No change, 0.5) and Location (middle, Easy items, hard) "
        "and Estimand (Correlation ρ, Mean change μ)."
    )


def test_a_figure_has_the_chosen_results_in_the_chosen_roles(scripted):
    drawing = saved_figure(scripted.page, "Widths.", scripted.folder / "figures/widths")
    (panel,) = drawing.panels
    assert (list(panel.xticks), panel.ylabel) == (
        ["middle", "Easy items", "hard"],
        "Mean change μ\nInterval width",
    )
    for count in 0, 1, 4:
        setups = [
            {"mu": 0.5, "location": where, "n_dependent": count} for where in ("middle", "easy", "hard")
        ]
        widths = [
            scripted.measures(setup, ("rasch", "split"), "mu2")["interval_width"][0] for setup in setups
        ]
        assert drawing.points(panel, f"Dependent items = {count}", dash="None")[:, 1] == pytest.approx(
            widths, abs=EXACT
        )
    caption = re.search(
        r"\\caption\{(.*)\}\\label\{fig:widths\}", (scripted.folder / "figures/widths.tex").read_text()
    )
    assert caption[1].startswith(r"Widths. $\mu$ = 0.5, rasch, split. Bars are")


def test_the_numbers_for_the_text(scripted):
    lowest = min(scripted.measures(setup, ("2pl", "unsplit"), "mu2")["bias"] for setup in scripted.setups)
    shares, errors = np.transpose(
        [scripted.measures(setup, ("2pl", "split"), "rho12")["coverage"] for setup in scripted.setups]
    )
    commands = re.findall(r"\\newcommand\{\\(\w+)\}\{(.*)\}", (scripted.folder / "numbers.tex").read_text())
    assert dict(commands) == {
        **{"studySetups": "18", "studyReplications": "12", "studyFits": "864"},
        "studyFlagged": str((scripted.estimates.status != "ok").sum()),
        **{"lowest": rf"\ensuremath{{-}}{-lowest[0]:.3f}", "lowestMCSE": f"{lowest[1]:.3f}"},
        **{"covers": f"{100 * shares.mean():.1f}", "coversMCSE": f"{100 * np.linalg.norm(errors) / 18:.1f}"},
    }


def test_comparisons_are_paired_over_the_data_sets_that_both_methods_fitted(scripted):
    found = pd.read_csv(scripted.folder / "comparisons.csv")
    assert len(found) == 18 * 2 * 3
    for row in found.to_dict("records"):
        assert (row["method"], row["reference"]) == ("split", "unsplit")
        fits = [scripted.fits(row, (row["model"], method))[row["estimand"]].to_numpy() for method in METHODS]
        pairs = pd.DataFrame(dict(zip(METHODS, fits, strict=True))).dropna()
        differences, ratio = pairs.split - pairs.unsplit, pairs.unsplit.var() / pairs.split.var()
        mcse = (
            2 * ratio * math.sqrt((1 - pairs.split.corr(pairs.unsplit) ** 2) / (len(pairs) - 1))
        )  # rsimsum's
        names = (
            "n_pairs",
            "bias_difference",
            "bias_difference_mcse",
            "relative_precision",
            "relative_precision_mcse",
        )
        expected = len(pairs), differences.mean(), differences.sem(), ratio - 1, mcse
        assert [row[name] for name in names] == pytest.approx(expected, abs=1e-7)


def test_each_factors_share_of_the_variation(scripted):
    biases = pd.DataFrame(
        setup | {"bias": scripted.measures(setup, ("2pl", "unsplit"), "mu2")["bias"][0]}
        for setup in scripted.setups
    )
    expected = {
        key: biases.groupby(key).bias.transform("mean").var() / biases.bias.var() for key in scripted.factors
    }
    found = pd.read_csv(scripted.folder / "variation.csv").set_index("factor")
    found = found.query("model == '2pl' and method == 'unsplit' and estimand == 'mu2' and measure == 'bias'")
    assert found.share.to_dict() == pytest.approx(
        expected | {"the rest": 1 - sum(expected.values())}, abs=1e-7
    )


def test_the_folder_loads_as_frames_tables_and_figures(scripted):
    results = itemsplit.load_results(scripted.folder)
    for name in "summary", "comparisons", "variation", "times":
        stored = pd.read_csv(scripted.folder / f"{name}.csv")
        pd.testing.assert_frame_equal(getattr(results, name), stored, check_dtype=False)
    assert len(results.times) == 18 * 4
    assert (results.times.seconds_per_fit > 0).all()

    keys = [*scripted.factors, "model", "method", "estimand"]
    means = results.estimates.groupby(keys).estimate.mean()
    listed = results.measures.query("measure == 'mean'").set_index(keys).value.sort_index()
    assert means.to_numpy() == pytest.approx(listed.to_numpy(), abs=EXACT)

    assert str(results.table("power")) == (scripted.folder / "tables/power.md").read_text(encoding="utf-8")
    narrowed = results.table("power", methods="split").frame()
    assert [name for name in narrowed if "unsplit" in name] == []
    assert narrowed.equals(results.table("power").frame()[list(narrowed)])
    drawn = results.figure("widths", width="85 mm", height="2 in", dpi=300)
    assert (*drawn.get_size_inches(), drawn.dpi) == pytest.approx((85 / 25.4, 2, 300))
    with pytest.raises(itemsplit.InputError, match="Did you mean 'coverage'"):
        results.table(measures="covrage")
