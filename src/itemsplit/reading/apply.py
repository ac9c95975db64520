"""Further answers, read with the codebook of earlier ones. No code, wave or group is inferred here."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from itemsplit.data.cells import Code, as_code, fold, is_missing
from itemsplit.data.codebook import Codebook
from itemsplit.data.names import Listed, as_list, choose, listing, lookup
from itemsplit.data.responses import MAX_PERSONS, MAX_WAVES, MISSING, Responses
from itemsplit.errors import InputError, did_you_mean
from itemsplit.progress import working
from itemsplit.reading import long, matching
from itemsplit.reading.codes import Scale
from itemsplit.reading.covariates import missing_values
from itemsplit.reading.items import Item
from itemsplit.reading.opening import missing_codes, note_unused, one_column, open_table, spread_scores
from itemsplit.reading.persons import Roster, find_persons, group_of_persons, name_row, require_one_row_each
from itemsplit.reading.table import RawColumn, RawTable

if TYPE_CHECKING:
    from itemsplit.reading.formats import Source


@working("Reading")
def read_with(
    codebook: Codebook,
    source: Source,
    needs_groups: bool = True,
    *,
    id: Listed = None,
    wave: str | None = None,
    waves: Listed = None,
    group: str | None = None,
    items: Listed = None,
    missing: Listed = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Responses:
    """Answers with the codebook's items, waves, codes and groups. The file may lack waves.

    needs_groups     if not, a group column with blanks is left aside
    id, wave, group  their columns, if these are not named as in the codebook
    waves            the codebook's waves to read; or what the file calls them, from the first on
    items            the items to read, if the file lacks some
    missing          further codes that mean no answer
    """
    layout = codebook.layout
    scales = _scales(codebook)
    known = {code for scale in scales for code in scale.by_code()}
    table, ids = open_table(source, id, sheet, encoding, MAX_PERSONS * MAX_WAVES, layout.id_columns, known)
    absent = missing_codes(missing) | missing_codes(layout.missing)
    wave_column = _stated_or_saved(table, wave, layout.wave_column, "--wave")
    group_column = _stated_or_saved(table, group, layout.group_column, "--group")
    if group_column and not codebook.groups:
        raise InputError("--group: the model has no groups.")
    wanted = choose(as_list(items), codebook.items, "--items", "item") or list(codebook.items)
    taken = [*ids, *filter(None, (wave_column, group_column))]
    free = [column for column in table.columns if column not in taken]
    names = matching.WaveNames(codebook, as_list(waves))

    if wave_column and not ids:
        raise long.no_id_error(table)
    persons = find_persons(table, ids)
    if wave_column:
        wave_of_row = matching.waves_of_rows(persons, wave_column, names)
        rows = long.place_rows(persons, wave_column, wave_of_row, len(codebook.waves))
        found = matching.long_items(codebook, free, wanted)
        for column in (column for item in found for column in item.columns.values()):
            column.blank(wave_of_row < 0)
    else:
        require_one_row_each(persons, long.long_file_advice(table))
        rows, found = None, matching.wide_items(codebook, free, wanted, names, table.notes)
    if layout.id_columns and not ids:
        table.notes.append(f"There is no column {listing(layout.id_columns)}, so persons go by their row.")

    for item, scale in zip(found, scales, strict=True):
        for column in item.columns.values():
            _require_known_codes(persons, item, column, scale, absent, as_list(missing))
            _require_same_meaning(column, layout.answer_labels.get(item.name, {}))
    by_item = spread_scores(len(persons), found, scales, codebook.waves, rows, absent)
    if (by_item == MISSING).all():
        raise InputError("The items hold no answers: every cell is empty or a missing code.")
    note_unused(table, found, taken)
    at_waves = zip(codebook.waves, by_item, strict=True)
    if empty := [label for label, scores in at_waves if (scores == MISSING).all()]:
        table.notes.append(f"Waves with no answers: {listing(empty)}.")
    if group_column and not needs_groups and any(map(is_missing, group_column.counts)):
        group_column = None
    arm = _groups(codebook, persons, group_column, absent) if group_column else None
    return Responses(
        answers=by_item.transpose(2, 0, 1),
        items=codebook.items,
        waves=codebook.waves,
        codes=codebook.codes,
        ids=persons.ids(),
        groups=codebook.groups if group_column else (),
        group=arm,
        notes=tuple(table.notes),
    )


def _scales(codebook: Codebook) -> list[Scale]:
    by_item = zip(codebook.items, codebook.codes, strict=True)
    return [Scale(codes, codebook.layout.merged.get(item, {})) for item, codes in by_item]


def _stated_or_saved(table: RawTable, stated: str | None, saved: str | None, option: str) -> RawColumn | None:
    if stated is None and saved is not None:
        stated = lookup(saved, table.names)
    return one_column(table, stated, option)


def _require_known_codes(
    persons: Roster,
    item: Item,
    column: RawColumn,
    scale: Scale,
    absent: Collection[Code],
    stated: list[str],
) -> None:
    known = scale.by_code()
    for value in column.counts:
        if not (is_missing(value) or as_code(value) in known or as_code(value) in absent):
            where = name_row(persons.table, persons.id_columns, int(column.holds(value).argmax()))
            option = shlex.quote(",".join([*stated, value[:60]]))
            raise InputError(
                f"Column {column.name!r}, {where}: {value[:60]!r} is not one of the model's codes for "
                f"{item.name} ({listing(scale.written, 20)}). Correct it, or if it means that there is no "
                f"answer, add --missing {option}."
            )


def _require_same_meaning(column: RawColumn, saved: Mapping[str, str]) -> None:
    """Where both files label their codes. A label may be reworded, but not move to another code."""
    for code, label in column.value_labels.items():
        theirs = [each for each, text in saved.items() if fold(text) == fold(label)]
        if theirs and code not in theirs and code in saved:
            raise InputError(
                f"Column {column.name!r} codes {label!r} as {code}, and the model's file as {theirs[0]}. "
                "Recode it."
            )


def _groups(codebook: Codebook, persons: Roster, column: RawColumn, absent: Collection[Code]) -> np.ndarray:
    written = {**codebook.layout.group_codes, **{name: name for name in codebook.groups}}
    rank = {as_code(text): codebook.groups.index(name) for text, name in written.items()}
    of_value = dict.fromkeys(missing_values(column, absent, persons.table.notes), -1)
    for value in (value for value in column.counts if value not in of_value):
        label = column.value_labels.get(value, value)  # a file's own label says more than its number
        if (found := rank.get(as_code(label), rank.get(as_code(value)))) is None:
            where = name_row(persons.table, persons.id_columns, int(column.holds(value).argmax()))
            hint = did_you_mean(label, codebook.groups)
            raise InputError(f"Column {column.name!r}, {where}: the model has no group {label!r}. {hint}")
        of_value[value] = found
    of_row = column.spread([of_value.get(value, -1) for value in column.values], np.int64)
    return group_of_persons(persons, column, of_row, codebook.groups)


def recode(data: Responses, codebook: Codebook) -> Responses:
    """Answers that were read without the codebook, matched to it by the names of items, waves and codes."""
    if lacking := [item for item in codebook.items if item not in data.items]:
        raise InputError(f"The answers lack items of the model: {listing(lacking)}.")
    waves = _positions(data.waves, codebook.waves, "wave")
    answers = np.full((len(data.answers), len(codebook.waves), len(codebook.items)), MISSING, np.int8)
    no_answer = missing_codes(codebook.layout.missing)
    for i, (item, scale) in enumerate(zip(codebook.items, _scales(codebook), strict=True)):
        j = data.items.index(item)
        own, scores = data.answers[:, :, j], scale.by_code()
        for score in np.unique(own[own != MISSING]).tolist():
            if (code := as_code(text := data.codes[j][score])) in no_answer:
                continue
            if code not in scores:
                raise InputError(
                    f"{text!r} is not one of the model's codes for {item} ({listing(scale.written, 20)})."
                )
            persons, at = np.nonzero(own == score)
            answers[persons, waves[at], i] = scores[code]
    group = None
    if codebook.groups and data.group is not None:
        group = _positions(data.groups, codebook.groups, "group")[data.group]
    groups = () if group is None else codebook.groups
    return replace(
        data,
        answers=answers,
        items=codebook.items,
        waves=codebook.waves,
        codes=codebook.codes,
        groups=groups,
        group=group,
    )


def _positions(names: Sequence[str], known: Sequence[str], kind: str) -> np.ndarray:
    positions = []
    for name in names:
        if (found := lookup(name, known)) is None:
            raise InputError(f"The model has no {kind} {name!r}. {did_you_mean(name, known)}")
        positions.append(known.index(found))
    return np.array(positions)
