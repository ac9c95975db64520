"""The ways in: a tree, a single conditional fit, and Andersen's test."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from itemsplit.analyses.rasch_tree.result import Tree
from itemsplit.conditional.andersen import AndersenTest, by_raw_score, compare
from itemsplit.conditional.kernels.sums import fingerprints
from itemsplit.conditional.partitioned import ConditionalAnswers
from itemsplit.conditional.sample import ConditionalSample
from itemsplit.conditional.solution import ConditionalFit, ConditionalSolution
from itemsplit.data.names import as_list
from itemsplit.data.responses import MISSING, Responses
from itemsplit.errors import InputError, did_you_mean
from itemsplit.model.families import FAMILIES
from itemsplit.model.model import require_model
from itemsplit.parallel import serial_blas
from itemsplit.partition.covariates import Covariate, Ordered, encode, factor
from itemsplit.partition.growth import grow
from itemsplit.partition.nodes import GrowthSettings, Persons
from itemsplit.progress import working
from itemsplit.reading.reader import read_single_wave

MAX_STEPS = 2000  # a node holds several matrices of this order

Source: TypeAlias = str | Path | pd.DataFrame | Responses


@working("Finding groups")
def tree(
    data: Source,
    covariates: Sequence[str] | pd.DataFrame,
    *,
    ordered: Ordered = (),
    nominal: Iterable[str] = (),
    model: str = "rasch",
    alpha: float = 0.05,
    min_size: int | None = None,
    max_depth: int | None = None,
    trim: float = 0.1,
    prune: str | None = None,
    stop: str | None = None,
    missing_covariates: str = "keep",
    **reading: Any,
) -> Tree:
    """Find the groups, defined by covariates, between which the item parameters differ.

    data: a file or a frame with one row per person, whose `covariates` are named;
        or `Responses` of one wave, with a frame of covariates.
        A frame of covariates is matched to the answers by its index, or else by its order.
    ordered, nominal: covariates to treat so. `ordered` may map each name to its levels, lowest first.
    model: "rasch", or "pcm" for the partial credit model.
    alpha: a node is split if a covariate's adjusted p-value is at most this.
    min_size: the fewest persons in a node. By default 10 for each parameter per item.
    max_depth: the most splits between the root and a leaf.
    trim: the share of persons at each end of a numeric covariate that its test passes over.
    prune: "aic" or "bic", to merge leaves that do not improve that criterion.
    stop: "ets", to refuse a split at which every item is in ETS class A.
    missing_covariates: "keep" sends a person without the value to the larger side; "drop" leaves them out.
    reading: `items`, `id`, `missing`, `reverse` and the other options of `itemsplit.read`.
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
    responses, frame = _load(data, covariates, model, reading)
    encoded = encode(frame, ordered or (), nominal or ())
    rows, warnings = _rows_used(responses, encoded, drop=missing_covariates == "drop")
    sample = ConditionalSample.of(responses)
    rows = _in_fixed_order(sample, encoded, rows)
    answers = ConditionalAnswers(responses.items, sample.take(rows))
    persons = Persons(answers, tuple(covariate.take(rows) for covariate in encoded))
    with serial_blas():
        root, settings = grow(persons, settings)
    warnings += [
        f"Node {node.id}: {text}" for node in root.walk() for text in (*node.fit.warnings, *node.notes)
    ]
    return Tree(
        model=model,
        root=root,
        settings=settings,
        data=responses,
        sample=answers.sample,
        persons=persons,
        input_rows=rows,
        warnings=tuple(warnings),
    )


def conditional_fit(data: Source, *, model: str = "rasch", **reading: Any) -> ConditionalFit:
    """Item parameters by conditional maximum likelihood, for all persons together."""
    responses, _ = _load(data, [], model, reading)
    with serial_blas():
        return ConditionalSolution(ConditionalSample.of(responses)).estimates(responses.items)


def andersen_test(data: Source, by: Any = "median", *, model: str = "rasch", **reading: Any) -> AndersenTest:
    """Compare the item parameters of given groups.

    by: "median" or "mean" to divide by raw score, the name of a column, or each person's group.
    """
    if isinstance(by, str) and by in ("median", "mean"):
        responses, _ = _load(data, [], model, reading)
        return compare(responses, by_raw_score(responses, by))
    given = [by] if isinstance(by, str) else pd.Series(by).to_frame(getattr(by, "name", None) or "group")
    responses, frame = _load(data, given, model, reading)
    return compare(responses, factor(str(frame.columns[0]), frame.iloc[:, 0], "nominal"))


def compile_kernels() -> None:
    """Compile or load every kernel, by growing a small tree."""
    x = np.repeat([0.0, 1.0, 2.0], 40)
    answers = np.random.default_rng(0).random((len(x), 1, 4)) < 0.5
    answers[:, 0, 0] &= (x > 0) | (np.arange(len(x)) < 8)
    data = Responses(answers.astype(np.int8), tuple("abcd"), ("1",), (("0", "1"),) * 4)
    tree(data, pd.DataFrame({"x": x}), alpha=0.99, max_depth=1).to_dict()


def _load(
    data: Source, covariates: Sequence[str] | pd.DataFrame, model: str, reading: dict[str, Any]
) -> tuple[Responses, pd.DataFrame]:
    conditional = [name for name, family in FAMILIES.items() if family.has_sufficient_sum]
    if model not in conditional:
        hint = "Conditional likelihood needs equal slopes. " if model in list(FAMILIES) else ""
        choices = did_you_mean("" if hint else model, conditional)
        raise InputError(f"Trees have no model {model!r}. {hint}{choices}")
    given = isinstance(covariates, pd.DataFrame)
    names = [] if given else as_list(covariates)
    rows = data.index if isinstance(data, pd.DataFrame) else None
    if not isinstance(data, Responses):
        data, frame = read_single_wave(data, covariates=names, **reading)
    elif names or reading:
        raise InputError(
            "Answers that are already read take no options for reading, and a frame of covariates."
        )
    else:
        frame = pd.DataFrame(index=range(len(data.answers)))
    if isinstance(covariates, pd.DataFrame):
        frame = _aligned(covariates, rows, data)
    if len(frame) != len(data.answers):
        raise InputError(f"There are {len(data.answers):,} persons, but {len(frame):,} rows of covariates.")
    if len(data.waves) != 1:
        raise InputError(f"A tree takes the answers of one wave, and these have {len(data.waves)}.")
    if len(data.items) < 2:
        raise InputError("Conditional likelihood needs at least two items.")
    require_model(data, model)
    if (steps := int((data.categories - 1).sum())) > MAX_STEPS:
        raise InputError(f"These items have {steps:,} thresholds; at most {MAX_STEPS:,} can be estimated.")
    return data.locked(), frame


def _aligned(covariates: pd.DataFrame, rows: pd.Index | None, data: Responses) -> pd.DataFrame:
    """In the order of the answers, whose frame, if they came in one, has the index `rows`."""
    index, counting = covariates.index, pd.RangeIndex(len(covariates))
    by_id = [_positions(index.astype(str), pd.Index(ids).astype(str)) for ids in data.ids.values()]
    if index.name in data.ids and (named := by_id[list(data.ids).index(index.name)]) is not None:
        return covariates.iloc[named]
    if rows is not None and index.equals(rows):
        return covariates
    by_row = [] if rows is None else [_positions(index, rows)]
    # An index that only counts the rows names no id.
    found = [each for each in by_row + ([] if index.equals(counting) else by_id) if each is not None]
    if found and all(np.array_equal(each, found[0]) for each in found):
        return covariates.iloc[found[0]]
    has_labels = rows is not None and not rows.equals(pd.RangeIndex(len(rows)))
    if not found and (index.equals(counting) or (index.is_monotonic_increasing and not has_labels)):
        return covariates
    raise InputError(
        "The covariates' index does not match the answers' rows. Give both the same index; or, if their "
        "rows are already in the same order, drop the covariates' index with reset_index(drop=True)."
    )


def _positions(index: pd.Index, labels: pd.Index) -> np.ndarray | None:
    """Where each label stands in the index, if that has them all, once."""
    return index.get_indexer(labels) if index.is_unique and labels.isin(index).all() else None


def _rows_used(data: Responses, covariates: list[Covariate], drop: bool) -> tuple[np.ndarray, list[str]]:
    """The persons that the tree uses, and a sentence for each way in which some are incomplete."""
    warnings, used = [], np.ones(len(data.answers), bool)
    for covariate in covariates:
        lacking = covariate.codes < 0
        if lacking.any():
            fate = "are left out" if drop else "are kept, and go to the larger side of a split on it"
            warnings.append(f"{covariate.name} is missing for {lacking.sum():,} of the persons. They {fate}.")
            used &= ~(lacking & drop)
        if len(covariate.levels) < 2:
            warnings.append(f"{covariate.name} does not vary, so it is not tested.")
    if not used.any():
        raise InputError("No person has a value of every covariate, so dropping the others leaves nobody.")
    if blank := int((data.answers[:, 0].max(axis=1) == MISSING).sum()):
        warnings.append(f"{blank:,} of the persons gave no answer. They count only in the sizes of nodes.")
    return np.flatnonzero(used), warnings


def _in_fixed_order(sample: ConditionalSample, covariates: list[Covariate], rows: np.ndarray) -> np.ndarray:
    """The rows sorted by content, so that neither rounding nor subsamples depend on the input's order."""
    prints = np.zeros(len(sample), np.uint64)
    for covariate in sorted(covariates, key=lambda covariate: covariate.name):
        prints = prints * np.uint64(0x100000001B3) + (covariate.codes + 1).astype(np.uint64)
    fingerprints(sample.answers, prints)
    return rows[np.argsort(prints[rows])]
