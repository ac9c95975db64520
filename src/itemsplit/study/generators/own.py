"""Checks what a user's generator returned, and brings it into the form in which it is stored."""

from dataclasses import replace
from typing import Any

import numpy as np

from itemsplit.data.responses import MAX_CATEGORIES, MISSING, Responses
from itemsplit.errors import InputError
from itemsplit.study.design.basics import numbered
from itemsplit.study.generators.datasets import DataSet, scored
lazy from itemsplit.reading.reader import read


def data_set(result: Any) -> DataSet:
    """From a DataSet, or from its answers alone: Responses, a wide DataFrame, or an array of scores."""
    data = result if isinstance(result, DataSet) else DataSet(result)
    responses = _responses(data.responses)
    for name in (*data.dependent, *data.drifting):
        if name not in responses.items:
            raise InputError(f"names {name!r}, but its items are called {responses.items[0]!r} and so on.")
    persons = len(responses.answers)
    by_person = {name: getattr(responses, name) for name in ("groups", "group", "covariates", "cluster")}
    return replace(
        data,
        responses=scored(responses.answers, responses.items, responses.categories.tolist(), **by_person),
        covariates={name: _per_person(name, values, persons) for name, values in data.covariates.items()},
        true_group=None if data.true_group is None else _per_person("true_group", data.true_group, persons),
        theta=None if data.theta is None else _traits(data.theta, responses.answers.shape[:2]),
        truth={name: float(value) for name, value in data.truth.items()},
    )


def _responses(answers: Any) -> Responses:
    if isinstance(answers, Responses):
        return answers
    if hasattr(answers, "columns"):
        return read(answers)
    if not (isinstance(answers, np.ndarray) and answers.ndim == 3 and answers.size):
        raise InputError("must return a DataSet, a wide DataFrame, or an array by person, wave and item.")
    scores = np.nan_to_num(answers.astype(float), nan=MISSING)
    if not np.isin(scores, range(MISSING, MAX_CATEGORIES)).all():
        raise InputError(f"must give scores from 0 to {MAX_CATEGORIES - 1}, with NaN or -1 for no answer.")
    names = numbered(scores.shape[2])
    return scored(scores, names, np.maximum(scores.max(axis=(0, 1)) + 1, 2).astype(int).tolist())


def _traits(values: Any, shape: tuple[int, ...]) -> np.ndarray:
    theta = np.asarray(values)
    if theta.shape != shape or theta.dtype.kind not in "iuf" or not np.isfinite(theta).all():
        raise InputError(f"must give `theta` as finite numbers by person and wave, in the shape {shape}.")
    return theta.astype(np.float32)  # as it is stored


def _per_person(name: str, values: Any, persons: int) -> np.ndarray:
    column = np.asarray(values)
    if column.shape != (persons,):
        raise InputError(
            f"gave {name!r} the shape {column.shape}, not one value for each of {persons} persons."
        )
    if column.dtype.kind in "biuf":
        return column.astype(np.int8) if column.dtype == bool else column
    return column.astype(str).astype(object)
