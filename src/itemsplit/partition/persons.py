"""Whom a tree is grown on: covariates matched to the answers, and the rows in an order of their own."""

import numpy as np
import pandas as pd

from itemsplit.data.responses import MISSING, Responses
from itemsplit.errors import InputError
from itemsplit.partition.covariates import Covariate
from itemsplit.partition.kernels.sums import fingerprints


def matched(covariates: pd.DataFrame, source: object, data: Responses) -> pd.DataFrame:
    """The covariates in the order of the answers, which were read from `source`."""
    # In a long frame a row is no person.
    by_person = isinstance(source, pd.DataFrame) and not data.layout.wave_column
    frame = _aligned(covariates, source.index if by_person else None, data)  # type: ignore[attr-defined]
    if len(frame) != len(data.answers):
        raise InputError(f"There are {len(data.answers):,} persons, but {len(frame):,} rows of covariates.")
    return frame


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


def rows_used(
    data: Responses, covariates: list[Covariate], drop: bool, keeps_blanks: bool = True
) -> tuple[np.ndarray, list[str]]:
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
    may_be_blank = keeps_blanks and data.answers.min(initial=0) == MISSING
    if may_be_blank and (blank := int((data.answers.reshape(len(used), -1).max(axis=1) == MISSING).sum())):
        warnings.append(f"{blank:,} of the persons gave no answer. They count only in the sizes of nodes.")
    return _in_fixed_order(data, covariates, np.flatnonzero(used)), warnings


def _in_fixed_order(data: Responses, covariates: list[Covariate], rows: np.ndarray) -> np.ndarray:
    """The rows sorted by content, so that neither rounding nor subsamples depend on the input's order."""
    prints = np.zeros(len(data.answers), np.uint64)
    columns = [covariate.codes for covariate in sorted(covariates, key=lambda covariate: covariate.name)]
    for codes in (*columns, *(each for each in (data.group, data.cluster) if each is not None)):
        prints = prints * np.uint64(0x100000001B3) + (codes + 1).astype(np.uint64)
    fingerprints(data.answers.reshape(len(prints), -1), prints)
    # In a fingerprint, the first answer can cancel a difference in the codes.
    return rows[np.lexsort((data.answers[rows, 0, 0], prints[rows]))]
