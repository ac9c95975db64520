"""CPU time of `itemsplit.fit` beside its peers, on the same answers. peer_programs.py finds the peers.

Ours is the mean of two medians, before and after the peer's run. A peer's time is that of its fitting call,
without start-up or recoding.
"""

import json
import sys
from functools import partial
from pathlib import Path

from inputs import study_data
from peer_programs import call, columns, mirt_scores
from timing import beside, publish, seconds

import itemsplit

DATA = Path(__file__).parents[1] / "tests" / "data" / "longitudinal"
OUR_ERROR, THEIR_ERROR = 0.002, 0.05  # in the log-likelihood, at most
# A peer's name, script, program and settings.
MIRT = "R mirt", "longitudinal.R", "mirt", {}
TUNED = "R mirt, tuned", "longitudinal.R", "mirt", {"quadpts": 21, "technical": {"theta_lim": [-5, 5]}}
TWO_TIER = "R mirt", "two_tier.R", "two_tier", {}
TAM = "TAM", "longitudinal.R", "tam", {}
PYPI = "PyPI mirt, tuned", "pypi_mirt.py", "pypi", {"n_quadpts": 21, "tol": 1e-3}
# The work, its file and model, whether it has SEs, and the peer.
CASES = [
    ("Split 2PL, with SEs", "paper", "2pl", True, MIRT),
    ("Split 2PL", "paper", "2pl", False, MIRT),
    ("Split 2PL", "paper", "2pl", False, TUNED),
    ("Split Rasch", "paper", "rasch", False, TAM),
    ("Split Rasch", "paper", "rasch", False, PYPI),
    ("Split 2PL, answers missing", "missing", "2pl", False, MIRT),
    ("Split 2PL, high ρ", "high_rho", "2pl", False, MIRT),
    ("Split 2PL, three waves", "three_waves", "2pl", False, MIRT),
    ("Split GPCM", "polytomous", "gpcm", False, MIRT),
    ("Graded, with SEs", "graded/graded", "grm", True, MIRT),
    ("Stable effects", "two_tier/stable", "2pl", False, TWO_TIER),
]


def reference_fit(work, name, model, se, peer):
    known = json.loads((DATA / f"{name}.json").read_text())
    if "fits" in known:
        known = next(fit for fit in known["fits"] if fit["model"] == model and fit["split"])
    items = {"split": known.get("split"), "drift": known.get("drift"), "stable": known.get("stable_items")}
    ours = partial(itemsplit.fit, itemsplit.read(DATA / f"{name}.csv"), model, se=se, **items)
    fit, before, (title, script, program, settings) = ours(), seconds(ours), peer
    request = {"columns": columns(fit), "slopes": model != "rasch", "graded": model == "grm", "se": se}
    theirs = call(script, request | {"program": program, "settings": settings})
    errors = abs(fit.loglik - known["loglik"]), abs(theirs["loglik"] - known["loglik"])
    if errors[0] > OUR_ERROR or errors[1] > THEIR_ERROR:
        sys.exit(f"{work}: our log-likelihood and that of {title} are off by {errors}.")
    return beside(work, title, (before + seconds(ours)) / 2, theirs["cpu_seconds"])


def rows():
    yield from (reference_fit(*case) for case in CASES)
    ours = partial(itemsplit.fit, *study_data("10,000 × 30"), se=False)
    theirs = call(
        "longitudinal.R", {"columns": columns(ours()), "slopes": True, "se": False, "program": "mirt"}
    )
    yield beside("Split 2PL, 10,000 × 30", "R mirt", seconds(ours), theirs["cpu_seconds"])
    fit = itemsplit.fit(*study_data("500 × 24"))
    theirs = mirt_scores(fit, precise=False)["wle"]["cpu_seconds"]
    yield beside("Person scores (WLE)", "R mirt", seconds(partial(itemsplit.person_scores, fit)), theirs)


if __name__ == "__main__":
    publish("fits", "Fits", rows())
