"""A study's summary, tables and page, against hand formulas on its stored estimates."""

import pytest
from quoted.pages import assert_grid, assert_table
from quoted.studies import EXACT, assert_summary

HEADINGS = ["μ", "Location", "Dependent items", "Model", "Method"]
NAMES = ["mu", "location", "n_dependent", "model", "method"]
NUMBERED = {"unsplit": "(i) unsplit", "split": "(ii) split"}
SIZE = "12 simulated data sets per setup"


def rows_of(study, cells, methods=NUMBERED):
    return [
        [*map(str, setup.values()), model, NUMBERED[method], *cells(setup, (model, method))]
        for setup in study.setups
        for model, method in study.arms
        if method in methods
    ]


def test_the_summary_has_every_measure_of_every_estimand(scripted):
    own = {
        "unsplit": ["item01_threshold1", "item06_threshold1", "item01_slope"],
        "split": ["power", "test_size"],
    }
    assert_summary(scripted, lambda setup, method: ["rho12", "mu2", "sigma2", *own[method]])


def test_the_estimates_keep_each_fit_with_its_truth_and_interval(scripted):
    fits = scripted.estimates
    assert fits.replication.tolist() == list(range(1, 13)) * (18 * 4)
    assert set(fits.status) == {"ok", "runaway", "failed"}
    assert fits.rho12.isna().tolist() == (fits.status == "failed").tolist()
    assert fits.mu2_truth.tolist() == (fits.mu * fits.model.map({"2pl": 1, "rasch": 2})).tolist()
    fits = fits.dropna(subset="mu2_se")
    for end, reach in (
        ("rho12_lower", -2.5),
        ("rho12_upper", 1.5),
        ("mu2_lower", -1.959964),
        ("mu2_upper", 1.959964),
    ):
        name = end.split("_")[0]
        assert fits[end].to_numpy() == pytest.approx(
            (fits[name] + reach * fits[f"{name}_se"]).to_numpy(), abs=1e-7
        )


def test_table_2_has_the_mean_and_the_bias(scripted):
    def cells(setup, arm):
        rho, mu = (scripted.measures(setup, arm, name) for name in ("rho12", "mu2"))
        return rho["mean"][0], rho["bias"], float(mu["truth"]), mu["mean"][0], mu["bias"]

    # The true change has a column, since in logits it is not the setup's own number.
    headings = ["Correlation ρ: Mean", "Correlation ρ: Bias"]
    headings += [f"Mean change μ: {name}" for name in ("True", "Mean", "Bias")]
    names = ["rho12_mean", "rho12_bias", "rho12_bias_mcse"]
    names += ["mu2_truth", "mu2_mean", "mu2_bias", "mu2_bias_mcse"]
    grid, rows = scripted.page.table(f"Simulation results, {SIZE}"), rows_of(scripted, cells)
    assert_table(
        grid, scripted.folder / "table2", HEADINGS + headings, rows, EXACT, names=NAMES + names, repeated=3
    )


def test_the_notes_of_table_2_give_the_constants_and_the_worst_cell(scripted):
    failed = [
        (scripted.fits(setup, arm).status == "failed").sum()
        for setup in scripted.setups
        for arm in scripted.arms
    ]
    text = (scripted.folder / "table2.md").read_text(encoding="utf-8")
    assert f"Some fits gave no estimate, at worst {max(failed)} of 12 in a cell." in text
    flagged = max((fits.status == "runaway").mean() for fits in scripted.cells.values())
    assert f"Up to {flagged:.0%} of the fits were flagged" in text
    assert "Persons: 20. Items: 6. ρ: 0.4. Shift: 1. Slopes: 2." in text


def test_the_table_of_rates_has_the_estimands_without_a_truth(scripted):
    def cells(setup, arm):
        return [scripted.measures(setup, arm, name)["mean"] for name in ("power", "test_size")]

    headings, names = (
        [*HEADINGS, "Power", "Test size"],
        [*NAMES, "power", "power_mcse", "test_size", "test_size_mcse"],
    )
    grid, rows = scripted.page.table(f"Means over replications, {SIZE}"), rows_of(scripted, cells, ["split"])
    assert_table(grid, scripted.folder / "rates", headings, rows, EXACT, names=names, repeated=3)


@pytest.mark.parametrize(
    ("estimand", "title"), [("rho12", "Correlation ρ"), ("mu2", "Mean change μ"), ("sigma2", "SD at wave 2")]
)
def test_the_page_has_all_measures_under_their_headings(scripted, estimand, title):
    columns = {"Bias": "bias", "Empirical SE": "empirical_se", "Model SE": "model_se", "RMSE": "rmse"}
    columns |= {"Coverage": "coverage", "Rejection rate": "rejection"}
    columns |= {"Usable": "n_ok", "Flagged": "n_flagged", "Failed": "n_failed"}
    rows = rows_of(
        scripted, lambda setup, arm: map(scripted.measures(setup, arm, estimand).get, columns.values())
    )
    assert_grid(scripted.page.table(f"{title}, {SIZE}"), [*HEADINGS, *columns], rows, EXACT, repeated=3)


def test_the_page_counts_fits_setups_and_trouble(scripted):
    troubled = (scripted.estimates.status != "ok").sum()
    assert scripted.page.paragraphs[0] == (
        f"{18 * 12 * 4} fits in 18 setups. Each setup has 12 replications. "
        f"All methods saw the same simulated data sets. {troubled} of the fits were flagged or failed."
    )


def test_table_1_has_the_design_in_every_format(scripted):
    grid = scripted.page.table("Overview of the simulation study")
    assert {key: levels for key, levels, _ in grid[1:]} == {
        "Dependent items": "0, 1, 4",
        "μ": "0, 0.5",
        "Location": "middle, easy, hard",
        **{"Persons": "20", "Items": "6", "ρ": "0.4", "Slopes": "2", "Shift": "1"},
        **{"Model": "2pl, rasch", "Method": "unsplit, split"},
    }
    assert_table(grid, scripted.folder / "table1", ["Factor", "Levels", "Meaning"], grid[1:], 0)
    assert scripted.page.paragraph("Levels are crossed") == f"Levels are crossed. 18 setups, and {SIZE}."


def test_each_kind_of_trouble_has_its_count_and_its_first_fit(scripted):
    troubled, rows = scripted.estimates.query("status != 'ok'"), []
    reasons = {"failed": "ValueError: no maximum", "runaway": "too steep"}
    for (model, method, status), fits in troubled.groupby(["model", "method", "status"], sort=False):
        first = fits.iloc[0]
        setup = f"μ = {first.mu:g}, Location = {first.location}, Dependent items = {first.n_dependent}"
        rows.append(
            [
                f"{method}, {model}",
                status,
                len(fits),
                f"{setup}, replication {first.replication}",
                reasons[status],
            ]
        )
    grid = scripted.page.table("Fits that were flagged or failed")
    assert_grid(grid, ["Method", "Status", "Fits", "First in", "Its reason"], rows, 0)

    first = troubled.iloc[0]
    assert scripted.page.paragraph("itemsplit replay") == (
        f"itemsplit replay CONFIG mu={first.mu:g} location={first.location} n_dependent={first.n_dependent} "
        f"--replication={first.replication} --method={first.method} --model={first.model}"
    )
