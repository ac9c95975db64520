"""Fit the two-wave Rasch model with PyPI's mirt. It takes the request that longitudinal.R takes.

That package cannot tie slopes across factors, so it has no longitudinal 2PL.
"""

import json
import statistics
import sys
import time
from pathlib import Path

import mirt
import numpy as np
from mirt.estimation.em import EMEstimator
from mirt.estimation.latent_density import GaussianDensity
from mirt.models.multidimensional import MultidimensionalModel

request = json.loads(Path(sys.argv[1]).read_text())
columns = list(request["columns"].values())
answers = np.array([[-1 if y is None else y for y in column["answers"]] for column in columns]).T
loading = np.eye(2)[[column["wave"] - 1 for column in columns]]
by_version = {}
for position, column in enumerate(columns):
    by_version.setdefault(column["version"], []).append(position)
ties = [("intercepts", positions) for positions in by_version.values() if len(positions) > 1]


def fit():
    started = time.process_time()
    model = MultidimensionalModel(len(columns), 2, model_type="confirmatory", loading_pattern=loading)
    model.set_parameters(slopes=loading)
    model.set_free_parameter_masks({"slopes": np.zeros_like(loading, bool)})
    trait = GaussianDensity(n_dimensions=2, estimate_mean=True, estimate_cov=True)
    estimator = EMEstimator(
        latent_density=trait, constraints=ties, compute_standard_errors=request["se"], **request["settings"]
    )
    result = estimator.fit(model, answers, start={"slopes": loading})
    return time.process_time() - started, result.log_likelihood


seconds, logliks = zip(*(fit() for _ in range(4)), strict=True)
answer = {"cpu_seconds": statistics.median(seconds[1:]), "loglik": logliks[-1]}
print(json.dumps(answer | {"program": f"PyPI mirt {mirt.__version__}"}))
