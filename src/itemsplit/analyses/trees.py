"""The way in to every tree."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from itemsplit.analyses.rasch_tree.analysis import rasch_tree
from itemsplit.errors import InputError
from itemsplit.partition.covariates import Ordered
from itemsplit.partition.nodes import GrowthSettings
from itemsplit.partition.tree import Tree
from itemsplit.progress import working
lazy from itemsplit.analyses.wave_tree.analysis import wave_tree


@working("Finding groups")
def tree(
    data: Any,
    covariates: Sequence[str] | pd.DataFrame,
    *,
    over: str | None = None,
    ordered: Ordered = (),
    nominal: Iterable[str] = (),
    model: str | None = None,
    statistic: str | None = None,
    alpha: float = 0.05,
    min_size: int | None = None,
    max_depth: int | None = None,
    trim: float = 0.1,
    prune: str | None = None,
    stop: str | None = None,
    missing_covariates: str = "keep",
    holdout: float = 0.0,
    seed: int = 0,
    **options: Any,
) -> Tree:
    """Find the groups, defined by covariates, between which the items or the change differ.

    data: what `itemsplit.read` takes, whose `covariates` are named; or `Responses`, with a frame of them.
        A frame of covariates is matched to the answers by its index, or else by its order.
    over: for answers at several waves. "change" asks for whom the trait changes more, or with `group` for
        whom the treatment works better. "items" asks for whom items drift or depend differently.
        By default there is one wave, and the tree is a Rasch tree.
    ordered, nominal: covariates to treat so. `ordered` may map each name to its levels, lowest first.
    model: "rasch" (the default) or "pcm". With `over`, any model of `itemsplit.fit`, and its default.
    statistic: of a Rasch tree. "robust" (the default) allows for unequal slopes; "classic" is psychotree's.
    alpha: a node is split if a covariate's adjusted p-value is at most this.
    min_size: the fewest persons in a node. The default follows from the number of parameters.
    max_depth: the most splits between the root and a leaf.
    trim: the share of persons at each end of a numeric covariate that its test passes over.
    prune: "aic" or "bic", to merge leaves that do not improve that criterion.
    stop: "ets", to refuse a split of a Rasch tree at which every item is in ETS class A.
    missing_covariates: "keep" sends a person without the value to the larger side; "drop" leaves them out.
    holdout, seed: with `over`, the share of persons who are kept from the search and give the estimates.
    options: those of `itemsplit.read`. With `over`, also `trait`, `entry`, `shared_covariance` and
        `complete_cases`, as in `itemsplit.fit`.
    """
    settings = GrowthSettings(
        alpha=alpha,
        min_size=min_size,
        max_depth=max_depth,
        trim=trim,
        prune=prune,
        stop=stop,
        missing_covariates=missing_covariates,
    )
    kinds = {"ordered": ordered or (), "nominal": nominal or ()}
    if over is None:
        if holdout:
            raise InputError("--holdout is for a tree with --over.")
        return rasch_tree(data, covariates, kinds, settings, model or "rasch", statistic or "robust", options)
    if statistic or stop:
        raise InputError(
            f"--{'stop' if stop else 'statistic'} is for a Rasch tree. Leave it out with --over."
        )
    return wave_tree(data, covariates, kinds, settings, over, model, holdout, seed, options)
