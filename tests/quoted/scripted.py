"""Methods for a study that fit nothing. Their biases are set so that each verdict on a conclusion occurs.

Some of their fits fail, some are flagged, and some have no interval.
"""

import itemsplit

RATES = ["power", "test_size", "false_positive_rate", "any_false_positive", "false_discovery_rate"]
RATES += [
    "exact_selection",
    "drift_power",
    "drift_false_positive_rate",
    "recovery",
    "adjusted_rand",
    "leaves",
]


def unsplit(rng, setup, model):
    count, location, unit = setup["n_dependent"], setup["location"], _unit(setup, model)
    rho_bias = 0.02 * count + 0.1 * setup["mu"] * (location == "easy") + 0.01 * (model == "rasch")
    mu_bias = count * {"middle": -0.04 * setup["mu"], "easy": 0.02, "hard": -0.02}[location]
    items = {
        "item01_threshold1": rng.normal(-1.9 * unit, 0.1),
        "item06_threshold1": rng.normal(1.8 * unit, 0.1),
        "item01_slope": rng.normal(2.2 / unit, 0.1),
    }
    return _outcome(rng, setup["rho"] + rho_bias, unit * setup["mu"] + mu_bias, 0.05, items)


def split(rng, setup, model):
    rates = {"power": rng.random() < 0.2 * setup["n_dependent"], "test_size": rng.random() / 10}
    return _outcome(rng, setup["rho"], _unit(setup, model) * setup["mu"], 0.2, rates)


def steady(rng):
    return {"detected": rng.normal(0.5, 0.01)} | {name: rng.random() for name in RATES}


def noisy(rng, setup):
    """The fewer the persons, the more replications its rate needs."""
    return {"detected": rng.normal(0.5, 1 / setup["persons"])}


def _unit(setup, model):
    return setup["slopes"] if model == "rasch" else 1


def _outcome(rng, mean_rho, mean_mu, mu_sd, more):
    if rng.random() < 0.05:
        raise ValueError("no maximum")
    rho, se, mu = rng.normal(mean_rho, 0.03), rng.uniform(0.02, 0.04), rng.normal(mean_mu, mu_sd)
    estimates = {
        "rho12": (rho, se, rho - 2.5 * se, rho + 1.5 * se),
        "mu2": (mu, rng.uniform(0.5, 1.5) * mu_sd) if rng.random() < 0.9 else mu,
        "sigma2": (rng.normal(1, 0.1), 0.1),
    }
    flag = {"status": "runaway", "reason": "too steep"} if rng.random() < 0.1 else {}
    return itemsplit.Outcome(estimates | more, **flag)


def worst_error(estimate, truth):
    """A measure of the user's own."""
    return abs(estimate - truth).max()
