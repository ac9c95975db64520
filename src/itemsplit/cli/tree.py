"""`itemsplit tree`."""

import json
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from itemsplit.cli.arguments import Names
from itemsplit.cli.options import SingleWaveOptions, split_list
from itemsplit.errors import InputError
from itemsplit.outputs.folder import Folder


def tree(
    file: Path,
    /,
    *,
    covariates: Annotated[list[str], Parameter(negative=(), json_list=False)],
    ordered: Names = None,
    nominal: Names = None,
    levels: Names = None,
    model: str = "rasch",
    alpha: float = 0.05,
    min_size: int | None = None,
    max_depth: int | None = None,
    prune: Literal["aic", "bic"] | None = None,
    stop: Literal["ets"] | None = None,
    missing_covariates: Literal["keep", "drop"] = "keep",
    stability: int | None = None,
    seed: int = 0,
    item_groups: Names = None,
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False,
    out: Path | None = None,
    reading: SingleWaveOptions | None = None,
) -> None:
    """Find the groups of persons for whom items work differently.

    Parameters
    ----------
    file
        One row for each person, with items and covariates as columns.
    covariates
        The columns that may define groups, such as age,gender.
    ordered
        Covariates whose levels have an order.
    nominal
        Covariates whose levels have none, even if they are numbers.
    levels
        The order of a covariate's levels, such as use=never,weekly,daily. Repeat it for another covariate.
    model
        rasch, or pcm for the partial credit model.
    alpha
        A node is split if a covariate's adjusted p-value is at most this.
    min_size
        The fewest persons in a node. Default: 10 for each parameter per item.
    max_depth
        The most splits between the root and a leaf.
    prune
        Merge leaves that do not improve this criterion.
    stop
        Refuse a split at which every item is in ETS class A.
    missing_covariates
        Keep a person who lacks a covariate, on the larger side of its splits, or drop them.
    stability
        Grow the tree again on this many subsamples, and count its choices.
    seed
        Of the subsamples.
    item_groups
        Colour items in the plots, such as history=i10:i18. Repeat it for each group.
    as_json
        Print the whole result as JSON.
    out
        A folder for the report, the plot and the tables.
    """
    from itemsplit.analyses.rasch_tree import analysis
    from itemsplit.partition.stability import check_refits

    if stability is not None:
        check_refits(stability, seed=seed)
    if out is not None:
        from itemsplit.report.tree import FILES, write_tree_report

        Folder(out).require_free(FILES, inputs=[file, *(reading.files() if reading else [])], step="tree")
    elif item_groups:
        raise InputError("--item-groups colours the plots, which need --out.")
    orders = _named_lists(levels, "--levels", "use=never,weekly,daily")
    groups = _named_lists(item_groups, "--item-groups", "history=i10:i18")
    result = analysis.tree(
        file,
        split_list(covariates),
        ordered=dict.fromkeys(split_list(ordered)) | orders,
        nominal=split_list(nominal),
        model=model,
        alpha=alpha,
        min_size=min_size,
        max_depth=max_depth,
        prune=prune,
        stop=stop,
        missing_covariates=missing_covariates,
        **(reading.keywords() if reading else {}),
    )
    refits = None if stability is None else result.stability(stability, seed=seed)
    if out is not None:
        page = write_tree_report(result, out, item_groups=groups, stability=refits)
    if as_json:
        print(json.dumps(result.to_dict(refits), allow_nan=False))
    else:
        print(result, *([refits] if refits else []), *([f"Report: {page}"] if out else []), sep="\n\n")


def _named_lists(values: list[str] | None, option: str, example: str) -> dict[str, list[str]]:
    lists = {}
    for value in values or []:
        name, _, members = value.partition("=")
        if not (name.strip() and members.strip()):
            raise InputError(f"{option} takes a name and a list, such as {example}, not {value!r}.")
        lists[name.strip()] = split_list(members)
    return lists
