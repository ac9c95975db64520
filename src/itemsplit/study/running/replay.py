"""Any single replication of a study, drawn and fitted again."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import pandas as pd

from itemsplit.data.responses import Responses
from itemsplit.errors import InputError, did_you_mean
from itemsplit.study.design import config
from itemsplit.study.design.config import Condition, Study
from itemsplit.study.generators.datasets import DataSet
from itemsplit.study.methods import outcomes
from itemsplit.study.running import parquet
from itemsplit.study.running.calls import Caller


@dataclass(frozen=True)
class Replication:
    data: DataSet
    result: Any  # the fit, selection or tree; for a user's method, what it returned
    row: dict[str, Any]  # as in estimates.parquet
    error: BaseException | None  # what the method raised, with its traceback

    def frame(self) -> pd.DataFrame:
        """The data set, as `itemsplit fit` or `itemsplit tree` reads it."""
        return as_frame(self.data.responses, self.data.covariates)


def as_frame(data: Responses, covariates: Mapping[str, Any]) -> pd.DataFrame:
    persons, waves, _ = data.answers.shape
    names = parquet.answer_columns(data.items, waves) if waves > 1 else list(data.items)
    scores = pd.DataFrame(data.answers.reshape(persons, -1).copy(), columns=names, dtype="Int8")
    design = data.to_frame().iloc[:, : -scores.shape[1]]  # any arm, covariates and cluster
    background = pd.DataFrame({"id": range(1, persons + 1), **design, **covariates})
    return pd.concat([background, scores.mask(scores < 0)], axis=1)


def replay(
    path: str | Path,
    /,
    *,
    replication: int,
    method: str | None = None,
    model: str | None = None,
    **levels: Any,
) -> Replication:
    """`levels` pick the setup, as in `replay("config.yaml", replication=7, method="split", mu=0.5)`."""
    return replay_in(config.load(Path(path)), levels, replication, method, model)


def replay_in(
    study: Study, levels: dict[str, Any], replication: int, method: str | None, model: str | None
) -> Replication:
    if not 1 <= replication <= study.max_replications:
        raise InputError(f"replication: must be from 1 to {study.max_replications}, not {replication}.")
    condition = _find(study, levels)
    methods = {each.name: each for each in study.methods}
    function = methods[_one_of("method", method, list(methods))]
    model = _one_of("model", model, list(study.settings.model))
    caller = Caller(study)
    data = caller.draw(condition, replication)
    row, result, error = caller.attempt(condition, replication, function, model, data)
    if isinstance(result, outcomes.Outcome) and function.family:
        result = result.detail
    return Replication(data, result, row, error)


def _one_of(key: str, given: str | None, known: list[str]) -> str:
    if given is None and len(known) > 1:
        raise InputError(f"{key}: say which of {', '.join(known)}.")
    if given is not None and given not in known:
        raise InputError(f"{key}: {given!r} is not in this study. {did_you_mean(given, known)}")
    return given or known[0]


def _find(study: Study, levels: dict[str, Any]) -> Condition:
    found = study.conditions
    if not found:
        raise InputError("this config has analyses only, and no replications.")
    for key, level in levels.items():
        if key not in found[0].labels:
            raise InputError(f"{key}: is no key of this study's setups. {did_you_mean(key, found[0].labels)}")
        there = ", ".join(dict.fromkeys(str(each.labels[key]) for each in found))
        found = [each for each in found if level in (each.labels[key], str(each.labels[key]))]
        if not found:
            raise InputError(f"{key}: no such setup has {level!r}. Its levels are {there}.")
    if open_keys := [key for key in study.factors if len({each.labels[key] for each in found}) > 1]:
        raise InputError(f"{len(found)} setups match. Give a level for {', '.join(open_keys)}.")
    return found[0]
