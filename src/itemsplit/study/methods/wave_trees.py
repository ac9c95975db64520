"""Trees over the longitudinal model."""

from typing import Any

import numpy as np
import pandas as pd

from itemsplit.analyses import trees
from itemsplit.study.design.tree_setups import WaveTreeSetup
from itemsplit.study.generators.datasets import DataSet
from itemsplit.study.generators.wave_groups import wave_groups
from itemsplit.study.methods.outcomes import Outcome
from itemsplit.study.methods.trees import judged


def change_tree(data: DataSet, model: str, **options: Any) -> Outcome:
    return _grown(data, model, "change", options)


def item_tree(data: DataSet, model: str, **options: Any) -> Outcome:
    return _grown(data, model, "items", options)


def _grown(data: DataSet, model: str, over: str, options: dict[str, Any]) -> Outcome:
    covariates = pd.DataFrame(dict(data.covariates or data.responses.covariates))
    return judged(trees.tree(data.responses, covariates, over=over, model=model, **options), data)


def compile_kernels() -> None:
    """Compile or load the kernels, by growing a small tree."""
    setup = WaveTreeSetup.checked({"persons": 200, "items": 6})
    change_tree(wave_groups(setup, np.random.default_rng(0)), "rasch", alpha=0.99, max_depth=1)
