"""What R gives for `data/rasch_tree.csv`, and the figures that follow from it by hand."""

import json
from pathlib import Path

import numpy as np
from scipy.stats import chi2

FILE = Path(__file__).parent / "data" / "rasch_tree.csv"
R = json.loads(FILE.with_suffix(".json").read_text())
NODES = {node["id"]: node for node in R["nodes"]}
SPLITS = [node for node in R["nodes"] if "children" in node]
LEAVES = [node for node in R["nodes"] if "children" not in node]
ITEMS = [f"q{number:02}" for number in range(1, 11)]
COVARIATES = ["age", "sex", "school"]
WITHIN = 1e-4  # R's search ends about this near the maximum


def errors(fit):
    return np.sqrt(np.diag(fit["covariance"]))


def wald_tests(node, anchor):
    """Right less left, from the origin that the anchor items give when each is weighted by its precision."""
    left, right = (NODES[child] for child in node["children"])
    gaps, covariance = (
        np.subtract(right["difficulty"], left["difficulty"]),
        np.add(left["covariance"], right["covariance"]),
    )
    weights = np.array(anchor) / np.diag(covariance)
    weights /= weights.sum()
    difference = gaps - weights @ gaps
    se = np.sqrt(np.diag(covariance) - 2 * covariance @ weights + weights @ covariance @ weights)
    p = chi2.sf((difference / se) ** 2, 1)
    holm = [min(1, max((p >= smaller).sum() * smaller for smaller in p[p <= own])) for own in p]
    return {
        "difference": difference,
        "se": se,
        "statistic": (difference / se) ** 2,
        "p": p,
        "p_adjusted": holm,
    }


def mantel_haenszel(node):
    """On the ETS delta scale, with its classes."""
    found = []
    for test in node["mantel_haenszel"]:
        delta, se = -2.35 * np.log(test["odds_ratio"]), 2.35 * test["log_se"]
        negligible, large = (
            abs(delta) < 1 or test["p"] > 0.05,
            abs(delta) >= 1.5 and (abs(delta) - 1) / se > 1.645,
        )
        size = "A" if negligible else "C" if large else "B"
        found.append({"mh_delta": delta, "mh_se": se, "mh_p": test["p"], "ets_class": size})
    return found
