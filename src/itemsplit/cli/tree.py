"""`itemsplit tree`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from itemsplit.cli.arguments import Flag, Names
from itemsplit.cli.options import ModelOptions, ReadOptions, sources, split_list
from itemsplit.errors import InputError
from itemsplit.outputs.folder import Folder
lazy from itemsplit.analyses import trees
lazy from itemsplit.partition.stability import check_refits
lazy from itemsplit.report.tree import files_of, write_tree_report


@Parameter(name="*")
@dataclass(kw_only=True)
class TreeReading(ReadOptions):
    covariates: Annotated[
        list[str] | None,
        Parameter(
            help="The columns that may define groups, such as age,gender.", negative=(), json_list=False
        ),
    ] = None


@Parameter(name="*")
@dataclass(kw_only=True)
class TreeModel(ModelOptions):
    model: Annotated[
        str | None,
        Parameter(help="rasch (the default) or pcm. With --over, any model of `fit`, and its default."),
    ] = None


def tree(
    file: Path,
    /,
    *more: Path,
    over: Literal["change", "items"] | None = None,
    ordered: Names = None,
    nominal: Names = None,
    levels: Names = None,
    fitting: TreeModel | None = None,
    statistic: Literal["robust", "classic"] | None = None,
    alpha: float = 0.05,
    min_size: int | None = None,
    max_depth: int | None = None,
    prune: Literal["aic", "bic"] | None = None,
    stop: Literal["ets"] | None = None,
    missing_covariates: Literal["keep", "drop"] = "keep",
    holdout: float = 0.0,
    stability: int | None = None,
    seed: int = 0,
    item_groups: Names = None,
    as_json: Annotated[Flag, Parameter(name="--json")] = False,
    out: Path | None = None,
    reading: TreeReading | None = None,
) -> None:
    """Find the groups of persons for whom items work differently, or who change differently.

    Parameters
    ----------
    file
        One row for each person, with items and covariates as columns. With --over, a file with waves.
    more
        With --over, further files: one for each wave.
    over
        change: for whom does the trait change more, or with --group, the treatment work better?
        items: for whom do items drift, or depend on their earlier answer, differently?
    ordered
        Covariates whose levels have an order.
    nominal
        Covariates whose levels have none, even if they are numbers.
    levels
        The order of a covariate's levels, such as use=never,weekly,daily. Repeat it for another covariate.
    statistic
        Of a Rasch tree. robust, the default, allows for unequal slopes; classic is psychotree's.
    alpha
        A node is split if a covariate's adjusted p-value is at most this.
    min_size
        The fewest persons in a node. The default follows from the number of parameters.
    max_depth
        The most splits between the root and a leaf.
    prune
        Merge leaves that do not improve this criterion.
    stop
        Refuse a split at which every item is in ETS class A.
    missing_covariates
        Keep a person who lacks a covariate, on the larger side of its splits, or drop them.
    holdout
        With --over, the share of persons who are kept from the search, and give honest estimates.
    stability
        Grow the tree again on this many subsamples, and count its choices.
    seed
        Of the subsamples, and of who is held out.
    item_groups
        Colour items in the plots, such as history=i10:i18. Repeat it for each group.
    as_json
        Print the whole result as JSON.
    out
        A folder for the report, the plot and the tables.
    """
    options = (reading or TreeReading()).keywords() | (fitting or TreeModel()).keywords()
    if "covariates" not in options:
        raise InputError("A tree needs --covariates: the columns that may define groups, such as age,gender.")
    if more and not over:
        raise InputError("Several files are several waves. Add --over change or --over items.")
    if stability is not None:
        check_refits(stability, seed=seed)
    if out is not None:
        inputs = [file, *more, *(reading.files() if reading else [])]
        Folder(out).require_free(files_of(over), inputs=inputs, step="tree")
    elif item_groups:
        raise InputError("--item-groups colours the plots, which need --out.")
    if item_groups and over == "change":
        raise InputError("--item-groups colours items, and a tree over change shows none.")
    orders = _named_lists(levels, "--levels", "use=never,weekly,daily")
    groups = _named_lists(item_groups, "--item-groups", "history=i10:i18")
    result = trees.tree(
        sources(file, more),
        over=over,
        ordered=dict.fromkeys(split_list(ordered)) | orders,
        nominal=split_list(nominal),
        statistic=statistic,
        alpha=alpha,
        min_size=min_size,
        max_depth=max_depth,
        prune=prune,
        stop=stop,
        missing_covariates=missing_covariates,
        holdout=holdout,
        seed=seed,
        **options,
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
