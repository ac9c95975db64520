"""One wave: a Rasch tree, a single conditional fit, and Andersen's test."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemsplit.analyses.rasch_tree.result import RaschTree
from itemsplit.conditional.andersen import AndersenTest, by_raw_score, compare
from itemsplit.conditional.partitioned import ConditionalAnswers
from itemsplit.conditional.sample import ConditionalSample
from itemsplit.conditional.solution import ConditionalFit, ConditionalSolution
from itemsplit.data.names import as_list
from itemsplit.data.responses import Responses
from itemsplit.errors import InputError, did_you_mean, require_choice
from itemsplit.model.families import FAMILIES
from itemsplit.model.model import require_model
from itemsplit.parallel import serial_blas
from itemsplit.partition.covariates import encode, factor
from itemsplit.partition.growth import grow
from itemsplit.partition.nodes import GrowthSettings, Persons
from itemsplit.partition.persons import matched, rows_used
from itemsplit.reading.headers import marked_reading
from itemsplit.reading.reader import read_single_wave

MAX_STEPS = 2000  # a node holds several matrices of this order
_OF_WAVES = {"wave", "waves", "columns", "group", "reference", "cluster"}
_OF_WAVES |= {"trait", "entry", "shared_covariance", "complete_cases"}

type Source = str | Path | pd.DataFrame | Responses


def rasch_tree(
    data: Source,
    covariates: Sequence[str] | pd.DataFrame,
    kinds: dict[str, Any],
    settings: GrowthSettings,
    model: str,
    statistic: str,
    reading: dict[str, Any],
) -> RaschTree:
    """`itemsplit.tree` describes the arguments. `kinds` are its `ordered` and `nominal`."""
    require_choice("statistic", statistic, ("robust", "classic"))
    if of_waves := sorted(reading.keys() & _OF_WAVES):
        raise InputError(
            f"--{of_waves[0].replace('_', '-')} is for answers at several waves. "
            "Add --over change or --over items, or leave it out."
        )
    responses, frame = _load(data, covariates, model, reading)
    if not (isinstance(data, Responses) or reading.get("items") or reading.get("codebook")):
        _refuse_waves(responses.items)
    encoded = encode(frame, **kinds)
    rows, warnings = rows_used(responses, encoded, drop=settings.missing_covariates == "drop")
    sample = ConditionalSample.of(responses).take(rows)
    answers = ConditionalAnswers(responses.items, sample, robust=statistic == "robust")
    persons = Persons(answers, tuple(covariate.take(rows) for covariate in encoded))
    with serial_blas():
        root, settings = grow(persons, settings)
    return RaschTree(
        model=model,
        root=root,
        settings=settings,
        data=responses,
        persons=persons,
        input_rows=rows,
        general_warnings=tuple(warnings),
        sample=sample,
        statistic=statistic,
    )


def _refuse_waves(items: Sequence[str]) -> None:
    """As the items of one test, answers at two waves would turn change into DIF."""
    stem_of = {item: parts[0] for item in items if (parts := marked_reading(item))}
    stems = Counter(stem_of.values())
    if sum(count > 1 for count in stems.values()) > 1 and 2 * stems.total() > len(items):
        commonest = stems.most_common(1)[0][0]
        first, second, *_ = (item for item, stem in stem_of.items() if stem == commonest)
        raise InputError(
            f"{first} and {second} seem to be one item at two waves. Add --over change or --over items, or "
            "name the items of one wave with --items."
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
    settings, covariates = GrowthSettings(alpha=0.99, max_depth=1), pd.DataFrame({"x": x})
    rasch_tree(data, covariates, {}, settings, "rasch", "robust", {}).to_dict()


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
    source = data
    if not isinstance(data, Responses):
        data, frame = read_single_wave(data, covariates=names, **reading)
    elif names or reading:
        raise InputError(
            "Answers that are already read take no options for reading, and a frame of covariates."
        )
    else:
        frame = pd.DataFrame(index=range(len(data.answers)))
    if isinstance(covariates, pd.DataFrame):
        frame = matched(covariates, source, data)
    if len(data.waves) != 1:
        raise InputError(
            f"A Rasch tree takes the answers of one wave, and these have {len(data.waves)}. "
            "A tree over several needs --over change or --over items."
        )
    if len(data.items) < 2:
        raise InputError("Conditional likelihood needs at least two items.")
    require_model(data, model)
    if (steps := int((data.categories - 1).sum())) > MAX_STEPS:
        raise InputError(f"These items have {steps:,} thresholds; at most {MAX_STEPS:,} can be estimated.")
    return data.locked(), frame
