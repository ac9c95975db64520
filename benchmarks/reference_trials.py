"""Write tests/data/mirt_trials.json: R mirt's fits with groups and with covariates, and their setups.

python benchmarks/reference_trials.py
"""

import json
from pathlib import Path

from peer_programs import call

import itemsplit

COMMON = {"persons": 400, "items": 6, "slopes": 1.5, "mu": 0.3}
SETUPS = {
    "groups": COMMON | {"effect": 0.4, "effect_sd": 0.8},
    "covariates": COMMON | {"n_covariates": 2, "covariate_level": 0.4, "covariate_change": -0.3},
}

if __name__ == "__main__":
    stored = {}
    for name, setup in SETUPS.items():
        data = itemsplit.simulate(**setup)
        request = {"answers": data.answers.reshape(len(data.answers), -1).tolist()}
        if data.groups:
            request["group"] = data.group.tolist()
        else:
            request["covariates"] = {key: (own - own.mean()).tolist() for key, own in data.covariates.items()}
        stored[name] = {"setup": setup} | call("trial.R", request)
        print(name, stored[name])
    path = Path(__file__).parents[1] / "tests" / "data" / "mirt_trials.json"
    path.write_text(json.dumps(stored, indent=1) + "\n")
