"""Write tests/data/mirt_item_fit.json: R mirt's S-X2 and marginal reliability, from its own fits of wave 1.

python benchmarks/reference_item_fit.py
"""

import json
from pathlib import Path

from peer_programs import call

import itemsplit

DATA = Path(__file__).parents[1] / "tests" / "data"
ITEM_TYPES = {"rasch": "Rasch", "pcm": "Rasch", "2pl": "2PL", "gpcm": "gpcm"}
# The file, the model and the number of items. A short test has few sparse cells to pool.
CASES = [
    ("paper", "2pl", 6),
    ("paper", "rasch", 6),
    ("paper", "2pl", 24),
    ("polytomous", "gpcm", 3),
    ("polytomous", "pcm", 3),
    ("polytomous", "gpcm", 10),
]

if __name__ == "__main__":
    stored = []
    for name, model, items in CASES:
        answers = itemsplit.read(DATA / "longitudinal" / f"{name}.csv").answers[:, 0, :items]
        theirs = call("itemfit.R", {"answers": answers.tolist(), "itemtype": ITEM_TYPES[model]})
        stored.append({"file": name, "model": model, "items": items} | theirs)
    (DATA / "mirt_item_fit.json").write_text(json.dumps(stored) + "\n")
