"""A Rasch tree, beside Andersen's test on groups that the analyst must name."""

from typing import Any

import numpy as np
import pandas as pd

from itemsplit.analyses import trees
from itemsplit.analyses.rasch_tree import analysis
from itemsplit.analyses.rasch_tree.analysis import compile_kernels
from itemsplit.partition.tree import Tree
from itemsplit.study.generators.datasets import DataSet
from itemsplit.study.methods.outcomes import Outcome

__all__ = ["compile_kernels"]

ALPHA = 0.05


def tree(data: DataSet, model: str, **options: Any) -> Outcome:
    grown = trees.tree(data.responses, pd.DataFrame(data.covariates), model=model, **options)
    return judged(grown, data)


def judged(grown: Tree, data: DataSet) -> Outcome:
    """Whether a tree splits, and how well its leaves match the true groups."""
    leaves = len(grown.leaves)
    estimates: dict[str, float] = {"detected": leaves > 1, "leaves": leaves}
    if data.true_group is not None and (data.true_group != data.true_group[0]).any():
        leaf, group = grown.predict(), np.unique(data.true_group, return_inverse=True)[1]
        estimates["adjusted_rand"] = adjusted_rand(leaf, group)
        # Some groups take several leaves, so each leaf also stands for the group of most of its persons.
        counts = np.zeros((leaf.max() + 1, group.max() + 1))
        np.add.at(counts, (leaf, group), 1)
        estimates["recovery"] = adjusted_rand(counts.argmax(axis=1)[leaf], group)
    return Outcome(estimates, reason=" ".join(grown.warnings), detail=grown)


def andersen_binary(data: DataSet, model: str, alpha: float = ALPHA) -> Outcome:
    return _andersen(data, model, data.covariates["binary"], alpha)


def andersen_median(data: DataSet, model: str, alpha: float = ALPHA) -> Outcome:
    """The usual guess at the cut of a numeric covariate."""
    numeric = data.covariates["numeric"]
    return _andersen(data, model, numeric > np.median(numeric), alpha)


def _andersen(data: DataSet, model: str, group: np.ndarray, alpha: float) -> Outcome:
    test = analysis.andersen_test(data.responses, group, model=model)
    return Outcome({"detected": test.p <= alpha}, reason=" ".join(test.warnings), detail=test)


def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    """Hubert and Arabie (1985): 1 for the same partition, and 0 for what chance would give."""

    def pairs_together(labels: np.ndarray) -> float:
        sizes = np.bincount(labels)
        return float(sizes @ (sizes - 1)) / 2

    first, second = (np.unique(labels, return_inverse=True)[1] for labels in (first, second))
    in_first, in_second = pairs_together(first), pairs_together(second)
    in_both = pairs_together(first * (second.max() + 1) + second)
    by_chance = in_first * in_second / pairs_together(np.zeros_like(first))
    return (in_both - by_chance) / ((in_first + in_second) / 2 - by_chance)
