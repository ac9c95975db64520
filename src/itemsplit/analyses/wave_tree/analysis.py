"""From a file with waves to its tree."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from itemsplit.analyses.wave_tree.partitioned import WaveAnswers
from itemsplit.analyses.wave_tree.questions import Question, over_change, over_items
from itemsplit.analyses.wave_tree.result import ChangeTree, ItemTree, WaveTree
from itemsplit.data.names import as_list, choose
from itemsplit.data.responses import Responses
from itemsplit.errors import InputError, require_choice, require_seed
from itemsplit.marginal.options import A_SUM, FitOptions
from itemsplit.marginal.subsample import persons_of
from itemsplit.parallel import serial_blas
from itemsplit.partition.covariates import Covariate, encode
from itemsplit.partition.growth import grow
from itemsplit.partition.nodes import GrowthSettings, Persons
from itemsplit.partition.persons import matched, rows_used
from itemsplit.reading.reader import read_apart

MOST_HELD_OUT = 0.9
MOST_BANDS = 5
PERSONS_PER_TERM = 3  # with fewer, any covariate would follow from the answers
_KINDS = {"change": (over_change, ChangeTree), "items": (over_items, ItemTree)}


def wave_tree(
    source: Any,
    covariates: Sequence[str] | pd.DataFrame,
    kinds: dict[str, Any],
    settings: GrowthSettings,
    over: str,
    model: str | None,
    holdout: float,
    seed: int,
    options: dict[str, Any],
) -> WaveTree:
    """`itemsplit.tree` describes the arguments. `kinds` are its `ordered` and `nominal`."""
    require_choice("value of --over", over, _KINDS)
    if not (isinstance(holdout, Real) and 0 <= holdout <= MOST_HELD_OUT):
        raise InputError(f"holdout is a share of the persons from 0 to {MOST_HELD_OUT}, not {holdout!r}.")
    require_seed(seed)
    fitting = {field.name: options[field.name] for field in fields(FitOptions) if field.name in options}
    data, frame = _load(source, covariates, {key: options[key] for key in options.keys() - fitting.keys()})
    encoded = encode(frame, **kinds)
    _refuse_own_sums(data, encoded)
    rows, warnings = rows_used(data, encoded, drop=settings.missing_covariates == "drop", keeps_blanks=False)

    ask, result = _KINDS[over]
    kept = replace(persons_of(data, rows), unused={name: own[rows] for name, own in data.unused.items()})
    sample, unsplit = FitOptions(**fitting).prepare(kept, model, finds_entry=True)
    if unsplit.entry:
        warnings.append(f"The model allows for entry by a first sum score of {unsplit.entry}.")
    with serial_blas():
        question = ask(sample, replace(unsplit, trait=replace(unsplit.trait, sampled=True)))
        used = np.sort(sample.rows)
        is_held = _held_out(question, used, holdout, seed)
        searched, held = used[~is_held], used[is_held]
        answers = WaveAnswers(question, searched)
        persons = Persons(answers, tuple(covariate.take(rows[searched]) for covariate in encoded))
        root, settings = grow(persons, replace(settings, min_size=settings.min_size or question.min_size))
        grown = result(
            model=unsplit.family.name,
            root=root,
            settings=settings,
            data=data,
            persons=persons,
            input_rows=rows[searched],
            general_warnings=(*warnings, *question.warnings),
            question=question,
        )
        return grown.with_held_out(held, rows[held], frame.iloc[rows[held]]) if holdout else grown


def _load(
    source: Any, covariates: Sequence[str] | pd.DataFrame, reading: dict[str, Any]
) -> tuple[Responses, pd.DataFrame]:
    names = [] if isinstance(covariates, pd.DataFrame) else as_list(covariates)
    if not isinstance(source, Responses):
        data, frame = read_apart(source, covariates=names, **reading)
    elif reading:
        raise InputError("Answers that are already read take no options for reading.")
    else:
        data, names = source.locked(), choose(names, list(source.covariates), "--covariates", "covariate")
        frame = pd.DataFrame({name: data.covariates[name] for name in names})
    if len(data.waves) < 2:
        raise InputError("A tree with --over needs two waves, and the data have one. Leave out --over.")
    if isinstance(covariates, pd.DataFrame):
        frame = matched(covariates, source, data)
    # A column on which the tree may split is no set of clusters.
    return replace(data, unused={name: data.unused[name] for name in data.unused if name not in frame}), frame


def _refuse_own_sums(data: Responses, covariates: Sequence[Covariate]) -> None:
    """Leaves chosen by a wave's answers share its errors, which look like change. Arms share them alike."""
    for t in range(1 if len(data.groups) > 1 else 0, len(data.waves)):
        complete = (data.answers[:, t] >= 0).all(axis=1)
        for covariate in covariates:
            rows = complete & (covariate.codes >= 0)
            answers, codes = data.answers[rows, t], covariate.codes[rows]
            # Real groups, such as patients and controls, can lie far apart. Bands do not overlap at all.
            allowed = 1 - A_SUM if len(covariate.levels) > MOST_BANDS else 1e-9
            if any(left.var() < allowed * codes.var() for left in _unexplained(codes, answers)):
                raise InputError(
                    f"Covariate {covariate.name!r} follows from the items' own sum at wave {data.waves[t]}, "
                    "or from that of some items, or nearly so. Its leaves would seem to change by regression "
                    "to the mean. Leave it out of --covariates, or use a measure from other questions."
                )


def _unexplained(codes: np.ndarray, answers: np.ndarray) -> Iterator[np.ndarray]:
    """What is left by any function of the whole sum, and by any weighted sum, such as a subscale's."""
    sums = answers.sum(axis=1)
    counts = np.bincount(sums)
    if len(sums) > PERSONS_PER_TERM * np.count_nonzero(counts):
        yield codes - (np.bincount(sums, codes) / np.maximum(counts, 1))[sums]
    terms = np.c_[np.ones(len(answers)), answers]
    if len(sums) > PERSONS_PER_TERM * terms.shape[1]:
        yield codes - terms @ np.linalg.lstsq(terms.T @ terms, codes @ terms, rcond=None)[0]


def _held_out(question: Question, rows: np.ndarray, share: float, seed: int) -> np.ndarray:
    """That share of each group. Clusters are held out whole, or the two parts would not be independent."""
    data, cluster = question.design.sample.data, question.cluster
    unit = np.unique(rows if cluster is None else cluster[rows], return_inverse=True)[1]
    group = np.zeros(unit.max() + 1, int)
    group[unit] = 0 if data.group is None else data.group[rows]
    order = np.lexsort((np.random.default_rng(seed).random(len(group)), group))
    is_held = np.empty(len(group), bool)
    is_held[order] = np.diff(np.floor(share * np.arange(len(group) + 1))) > 0
    if share and not is_held.any():
        raise InputError(f"A holdout of {share} leaves nobody out.")
    return is_held[unit]
