"""The paper's conclusions, against regressions on the setups' biases and the verdicts that were scripted."""

import numpy as np
import pandas as pd
from quoted.pages import Interval, assert_table

from itemsplit.study.summary.conclusions import Bias, root_mean_square

EQUAL = "Easy and hard items do not differ in their effect on"
ONE_END = "Dependence at one end overestimates the change:"
ALL, RISING_MIDDLE = "n_dependent > 0", "mu > 0 and location == 'middle'"
MEAN, SLOPE, ENDS, RMS = "mean bias", "bias per item", "easy less hard", "RMS bias"

# The claim; its method, estimand, setups and contrast; and the verdict that `scripted.py` brings about.
CLAIMS = [
    ("Without splitting, ρ is overestimated.", "unsplit", "rho12", ALL, MEAN, "holds"),
    ("The more dependent items, the more ρ is overestimated.", "unsplit", "rho12", ALL, SLOPE, "holds"),
    ("Splitting recovers ρ.", "split", "rho12", ALL, RMS, "holds"),
    ("Splitting recovers the mean change.", "split", "mu2", ALL, RMS, "open"),
    (
        "Dependent middle items make a mean change look smaller.",
        "unsplit",
        "mu2",
        RISING_MIDDLE,
        MEAN,
        "holds",
    ),
    ("The more such items, the smaller it looks.", "unsplit", "mu2", RISING_MIDDLE, SLOPE, "holds"),
    (f"{EQUAL} ρ, when the mean stays.", "unsplit", "rho12", "mu == 0", ENDS, "open"),
    (f"{EQUAL} ρ, when the mean rises.", "unsplit", "rho12", "mu > 0", ENDS, "fails"),
    (f"{EQUAL} the mean change.", "unsplit", "mu2", ALL, ENDS, "fails"),
    (f"{ONE_END} easy items.", "unsplit", "mu2", "location == 'easy'", MEAN, "holds"),
    (f"{ONE_END} hard items.", "unsplit", "mu2", "location == 'hard'", MEAN, "fails"),
]


def weights_of(setups, contrast):
    """Each contrast is the first coefficient of a least squares fit to the biases."""
    if contrast == MEAN:
        design = [np.ones(len(setups))]
    elif contrast == SLOPE:
        design = [setups.n_dependent, pd.get_dummies(setups.location + setups.mu.astype(str))]
    else:
        design = [setups.location == "easy", np.ones(len(setups))]
    return np.linalg.pinv(np.column_stack(design).astype(float))[0]


def test_each_conclusion_has_its_contrast_interval_and_verdict(scripted):
    rows = []
    for model in "2pl", "rasch":
        rows.append(model)
        for claim, method, estimand, chosen, contrast, verdict in CLAIMS:
            setups = pd.DataFrame(scripted.setups).query(ALL).query(chosen)
            setups = setups.query("location != 'middle'") if contrast == ENDS else setups
            measures = [
                scripted.measures(setup, (model, method), estimand) for setup in setups.to_dict("records")
            ]
            biases, errors = np.transpose([each["bias"] for each in measures])
            weights = weights_of(setups, contrast)
            value, reach = weights @ biases, 2.5758 * np.linalg.norm(weights * errors)
            ends = value - reach, value + reach
            if contrast == RMS:  # tests/study/test_measures.py checks this interval by simulation
                value, *ends = root_mean_square([Bias(None, *each["bias"]) for each in measures])
            rows.append([claim, verdict, contrast, value, Interval(*ends), len(setups)])

    headings = ["Conclusion", "Verdict", "Contrast", "Value", "99% interval", "Setups"]
    names = ["block", *headings[:4], "99% interval lower", "99% interval upper", "Setups"]
    grid = scripted.page.table("The conclusions of Olsbjerg and Christensen (2015), judged from this run")
    # itemsplit has the normal quantile to three decimals.
    assert_table(grid, scripted.folder / "conclusions", headings, rows, 1e-5, names=names)
    assert "lies within ±0.015" in scripted.page.paragraph("Each conclusion is judged by the 99%")
