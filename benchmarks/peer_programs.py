"""Calls of the programs that the longitudinal estimator is measured against.

RSCRIPT_MIRT names an Rscript that has mirt, TAM and jsonlite. PYTHON_MIRT names a Python that has mirt.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

PEERS = Path(__file__).parent / "peers"
RSCRIPT = os.environ.get("RSCRIPT_MIRT", "Rscript")
PYTHON = os.environ.get("PYTHON_MIRT", "python")


def call(script, request, timeout=None):
    """Run a peer's script on one thread. It reads a request and prints its answer, both as JSON."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(request, file)
        file.flush()
        threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"], "1")
        command = [RSCRIPT if script.endswith(".R") else PYTHON, PEERS / script, file.name]
        return json.loads(
            subprocess.run(
                command, stdout=subprocess.PIPE, check=True, timeout=timeout, env=os.environ | threads
            ).stdout
        )


def columns(fit):
    """The answers as the peers need them: a column for each item version at each wave, as in Figure 1."""
    answers, found = fit.data.answers, {}
    for t, i in np.ndindex(answers.shape[1:]):
        own = {name: each for name, each in fit.versions.items() if each.item == fit.data.items[i]}
        of_wave = {name: version for name, version in own.items() if version.wave == t + 1}
        for name, version in (of_wave or {name: v for name, v in own.items() if v.wave is None}).items():
            belongs = answers[:, t, i] >= 0
            if version.previous is not None:
                belongs &= answers[:, t - 1, i] == version.previous
            if len(version.scores) > 1 and belongs.any():
                found[f"{name}_at{t + 1}"] = {
                    "version": name,
                    "wave": t + 1,
                    "answers": np.where(belongs, answers[:, t, i], None).tolist(),
                }
    return found


def mirt_scores(fit, precise):
    """R mirt's ML, WLE and EAP scores for a two-wave fit, with that fit's parameters."""
    versions = columns(fit)
    for column in versions.values():
        version = fit.versions[column["version"]]
        column |= {"slope": version.slope.estimate, "intercepts": [c.estimate for c in version.intercepts]}
    mu, one, two, rho = (value.estimate for value in fit.population.values())
    trait = {"mean": [0, mu], "covariance": [[one * one, rho * one * two], [rho * one * two, two * two]]}
    return call("fscores.R", {"versions": versions, "precise": precise, **trait})
