"""Item parameters that a fit takes as given: from a saved model, or from a table such as an item bank's."""

import os
import re
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from itemsplit.data.cells import as_number, fold, is_missing
from itemsplit.data.names import listing
from itemsplit.data.responses import MAX_ITEMS, Responses
from itemsplit.errors import InputError
from itemsplit.marginal.sample import Sample
from itemsplit.model.calibration import Calibration
from itemsplit.model.families import Family
from itemsplit.model.model import KnownItem
from itemsplit.model.saving import load
from itemsplit.reading.formats import load as load_table
from itemsplit.reading.table import RawColumn

MOST_ROWS = 100 * MAX_ITEMS  # a bank may have far more items than one questionnaire
_SLOPE = re.compile(r"slope|discrimination|a1?")
_GUESSING = re.compile(r"c|g|guess(ing)?")
_THRESHOLD = re.compile(r"(?:threshold|difficulty|c?b)[ _]?(\d*)")


def with_family(source: Any, model: str | None, data: Responses) -> tuple[Any, str | None]:
    """The source, as a calibration if it is a model, and the name of the family to fit."""
    if isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".json"):
        source = load(source)
    source = getattr(source, "calibration", source)
    if isinstance(source, Calibration):
        return source, model or source.model.family.name
    if model is None and (data.categories > 2).any():
        raise InputError("--item-parameters: say with --model what the thresholds mean: grm, gpcm or pcm.")
    return source, model


def known_items(source: Any, sample: Sample, family: Family) -> tuple[KnownItem, ...]:
    """Those of the source's items that the sample has. Its other items are estimated."""
    data, saved = sample.data, source if isinstance(source, Calibration) else None
    bank = _of_model(saved, sample, family) if saved else _of_table(source, family)
    found = [bank[fold(item)]._replace(item=item) for item in data.items if fold(item) in bank]
    if not found:
        raise InputError(
            f"--item-parameters has none of the items ({listing(data.items, 5)}), but {listing(bank, 5)}."
        )
    for known in found:
        i = data.items.index(known.item)
        if not saved and len(known.scores) != len(data.codes[i]):
            raise InputError(
                f"--item-parameters gives {known.item} {len(known.intercepts)} thresholds, but it has "
                f"{len(data.codes[i])} codes here: {listing(data.codes[i])}. List them all with --codes."
            )
        if others := set(np.flatnonzero(sample.frequencies[:, i].sum(axis=0)).tolist()) - set(known.scores):
            raise InputError(
                f"--item-parameters has no threshold for answer {data.codes[i][min(others)]} to {known.item}."
            )
    return tuple(found)


def _of_model(saved: Calibration, sample: Sample, family: Family) -> dict[str, KnownItem]:
    own, data, bank = saved.model.family, sample.data, {}
    if not (own.within(family) and family.within(own)):
        raise InputError(f"--item-parameters is a {own.name} model. Leave out --model {family.name}.")
    for slot in saved.structure.fitted:
        item, codes = saved.codebook.items[slot.item], saved.codebook.codes[slot.item]
        if item in data.items and (here := data.codes[data.items.index(item)]) != codes:
            raise InputError(
                f"{item} has the answers {listing(codes)} in --item-parameters, lowest first, but "
                f"{listing(here)} here. Read it in the same way, with --codes or --reverse."
            )
        if not slot.version.is_later and saved.unidentified.isdisjoint([slot.slope, *slot.intercepts]):
            intercepts = tuple(saved.x[list(slot.intercepts)].tolist())
            bank[fold(item)] = KnownItem(item, slot.scores, saved.x.item(slot.slope), intercepts)
    return bank


def _of_table(source: Any, family: Family) -> dict[str, KnownItem]:
    """A row for each item: its name first, its slope, and its thresholds in units of the trait."""
    try:
        table, _ = load_table(source, None, None, MOST_ROWS)
    except InputError as error:
        raise InputError(f"--item-parameters: {error}") from error
    names = next((column for column in table.columns if fold(column.name) == "item"), table.columns[0])
    slopes = [column for column in table.columns if _SLOPE.fullmatch(fold(column.name))]
    numbered = [(_THRESHOLD.fullmatch(fold(column.name)), column) for column in table.columns]
    steps = sorted(
        ((int(match[1] or 1), column) for match, column in numbered if match), key=lambda pair: pair[0]
    )
    has_steps = [k for k, _ in steps] == list(range(1, max(len(steps), 1) + 1))
    if not has_steps or len(slopes) > 1 or (family.has_slopes and not slopes):
        raise InputError(
            "--item-parameters needs the columns item, slope, and threshold1, threshold2, ... "
            f"(or a, b1, b2, ...), not {listing(table.names)}."
        )

    for column in table.columns:
        if _GUESSING.fullmatch(fold(column.name)) and any(map(as_number, column.counts)):
            raise InputError(
                f"--item-parameters: {column.name} seems to hold guessing, which no model here has."
            )

    bank = {}
    for row in (row for row in range(len(table.rows)) if names.cell(row)):
        item, last = names.cell(row), max((k for k, own in steps if not is_missing(own.cell(row))), default=1)
        slope = _number(slopes[0], row, item) if slopes else 1.0
        thresholds = [_number(column, row, item) for _, column in steps[:last]]
        if fold(item) in bank:
            raise InputError(f"--item-parameters lists {item} twice.")
        if slope <= 0 or not (family.has_slopes or slope == 1):
            needed = "above 0" if family.has_slopes else f"1 in the model {family.name}"
            raise InputError(f"--item-parameters: the slope of {item} is {slope:g}, and must be {needed}.")
        if family.cumulative and any(low >= high for low, high in pairwise(thresholds)):
            raise InputError(
                f"--item-parameters: the thresholds of {item} do not rise, as a graded item's must."
            )
        logits = [-slope * threshold for threshold in thresholds]
        intercepts = tuple(logits if family.cumulative else accumulate(logits))
        bank[fold(item)] = KnownItem(item, tuple(range(last + 1)), slope, intercepts)
    return bank


def _number(column: RawColumn, row: int, item: str) -> float:
    if (value := as_number(column.cell(row))) is None:
        raise InputError(f"--item-parameters: {column.name} of {item} is {column.cell(row)!r}, not a number.")
    return value
