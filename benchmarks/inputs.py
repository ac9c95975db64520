"""The paper's design, with one extreme at a time. It uses only what version 0.1.0 has too."""

import itemsplit

PAPER = {"persons": 500, "items": 24, "n_dependent": 6, "mu": 0.4, "seed": 77}
INPUTS = {
    "50 persons": {"persons": 50},
    "500 × 24": {},
    "10,000 × 30": {"persons": 10_000, "items": 30},
    "100,000 × 30": {"persons": 100_000, "items": 30},
    "1,000,000 × 30": {"persons": 1_000_000, "items": 30},
    "4 items": {"items": 4, "n_dependent": 1},
    "200 items": {"items": 200},
    "50% missing": {"missing": 0.5},
    "ρ = 0.99": {"rho": 0.99},
    "7 categories": {"categories": 7, "shift": 0.3},
    "4 waves": {"waves": 4, "mu": 0.2},
    "3,000 × 20, 4 waves, 4 categories, drop-out": {
        **{"persons": 3000, "items": 20, "waves": 4, "mu": 0.2},
        **{"categories": 4, "shift": 0.3, "dropout": 0.3},
    },
}


def study_data(name, **changes):
    """The data, their model and their dependent items."""
    setup = PAPER | INPUTS[name] | changes
    data = itemsplit.simulate(**setup)
    first = (setup["items"] - setup["n_dependent"]) // 2
    return data, "gpcm" if "categories" in setup else "2pl", data.items[first : first + setup["n_dependent"]]


def warm_up():
    """Import everything and load the kernels, which no table counts."""
    for waves in 2, 3:
        itemsplit.analyze(itemsplit.simulate(persons=200, items=6, n_dependent=1, waves=waves)).to_dict()
