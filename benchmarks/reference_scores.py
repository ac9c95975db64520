"""Write tests/data/mirt_scores.json: R mirt's person scores at our item parameters.

python benchmarks/reference_scores.py
"""

import json
from pathlib import Path

import numpy as np
from peer_programs import mirt_scores

import itemsplit

DATA = Path(__file__).parents[1] / "tests" / "data"
KEPT = 80  # persons of each file

if __name__ == "__main__":
    stored = {}
    for name in ("paper", "missing", "polytomous"):
        known = json.loads((DATA / "longitudinal" / f"{name}.json").read_text())["fits"][3]
        statement = {key: known[key] for key in ("model", "split", "drift")}
        fit = itemsplit.fit(DATA / "longitudinal" / f"{name}.csv", **statement)
        theirs = mirt_scores(fit, precise=True)
        stored[name] = {"statement": statement} | {
            method: theirs[method]["scores"][:KEPT] for method in theirs
        }
        for method in theirs:
            ours = itemsplit.person_scores(fit, method)[["theta1", "theta2", "se1", "se2"]].to_numpy()
            gap = np.nanmax(np.abs(ours - np.array(theirs[method]["scores"], dtype=float)), axis=0)
            print(name, method, "largest differences in theta1, theta2, se1, se2:", gap.round(5))
    (DATA / "mirt_scores.json").write_text(json.dumps(stored) + "\n")
