"""From a codebook and a table to answers. Nothing is inferred here."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from itemsplit.data.cells import Code, answer_code, as_code, as_text, fold, is_missing
from itemsplit.data.codebook import Codebook, Coding
from itemsplit.data.entry import Entry, apparent_entry
from itemsplit.data.names import listing, lookup, option
from itemsplit.data.responses import MISSING, Responses
from itemsplit.errors import InputError, did_you_mean
from itemsplit.reading.background import find_clusters, find_covariate
from itemsplit.reading.covariates import missing_values
from itemsplit.reading.items import NO_ANSWERS, Item, filled_cells, labels_of
from itemsplit.reading.persons import Roster, group_of_persons, name_cell, name_row
from itemsplit.reading.request import as_codes
from itemsplit.reading.rows import Placed
from itemsplit.reading.table import RawColumn


def apply(codebook: Codebook, placed: Placed) -> Responses:
    """The answers, and whatever else the codebook says of persons."""
    layout, persons, table = codebook.layout, placed.persons, placed.persons.table
    scorer, missing = _Scorer(persons, layout.missing), as_codes(layout.missing)
    # By wave, item and person, so that writes are contiguous.
    by_item = np.full((len(codebook.waves), len(codebook.items), len(persons)), MISSING, np.int8)
    for i, (item, coding) in enumerate(zip(placed.items, codebook.codings, strict=True)):
        for wave in item.columns:
            by_item[codebook.waves.index(wave), i] = scorer.scores(item, wave, coding)
    scorer.ask()
    if by_item.max() == MISSING:
        raise InputError(NO_ANSWERS)
    if any(coding.blank is not None for coding in codebook.codings):
        _read_blanks(codebook, placed, by_item)
    elif layout.blank_waves:
        table.notes.append("--blank-waves changed nothing, since it is for --blank-is-lowest.")
    answers = by_item.transpose(2, 0, 1)

    group, cluster = table.one(layout.group_column, "--group"), table.one(layout.cluster_column, "--cluster")
    arm = _groups(codebook, persons, group, missing) if group else None
    covariates = {}
    for column, own in zip(
        table.find(list(layout.covariates), "--covariates"), layout.covariates.values(), strict=True
    ):
        absent = missing_values(column, missing, table.notes, as_codes(own))
        covariates[column.name] = find_covariate(persons, column, absent, layout.decimal)
    clusters = find_clusters(persons, cluster, missing, answers) if cluster else None
    unused = [
        column.name or f"column {position} (no name)"
        for position, column in enumerate(table.columns, 1)
        if column not in placed.used and column is not table.arms and (column.name or any(column.counts))
    ]
    if unused:
        table.notes.append(f"Columns not used: {listing(unused, 100)}.")
    return Responses(
        answers=answers,
        items=codebook.items,
        waves=codebook.waves,
        codes=codebook.codes,
        ids=persons.ids(),
        groups=codebook.groups if group else (),
        group=arm,
        layout=replace(layout, unused=tuple(unused)),
        covariates=covariates,
        merged_entry=_entry_before_merging(codebook, placed),
        cluster=clusters,
    )


def _read_blanks(codebook: Codebook, placed: Placed, by_item: np.ndarray) -> None:
    """Counts the empty cells that have a score, and takes it from wholly empty waves if these are missing."""
    are_missing, cells, empty_waves = codebook.layout.blank_waves == "missing", 0, 0
    for scores, wave in zip(by_item, codebook.waves, strict=True):
        empty = (filled_cells(placed.items, wave) == 0) & (scores != MISSING).any(axis=0)
        empty_waves += empty.sum()
        scores[:, empty & are_missing] = MISSING
        for item, own in zip(placed.items, scores, strict=True):
            cells += (item.columns[wave].holds("") & (own != MISSING)).sum() if wave in item.columns else 0
    placed.persons.table.notes.append(
        f"Empty cells that were read as the lowest answer: {cells:,}. Persons' waves that are wholly empty, "
        f"and were read {'as missing' if are_missing else 'so too'}: {empty_waves:,}."
    )


class _Scorer:
    """Scores columns, and keeps count of the values that the codebook does not have."""

    def __init__(self, persons: Roster, missing: Sequence[str]) -> None:
        self.persons, self.missing = persons, missing
        self.unknown: dict[Code, str] = {}  # with a sentence on its first cell
        self.cells: Counter[Code] = Counter()
        self.answers: set[Code] = set()

    def scores(self, item: Item, wave: str, coding: Coding) -> np.ndarray:
        column = item.columns[wave]
        column.require_sound()
        scores = {answer_code(code): score for code, score in coding.final_scores.items()}
        absent, labels = as_codes([*self.missing, *coding.missing]), labels_of(column)
        self.answers.update(scores)
        of_value = {"": scores[answer_code(coding.blank)]} if coding.blank is not None else {}
        for value, code in self._codes(column, wave, coding, absent).items():
            if code in absent or fold(labels.get(answer_code(value), "")) in absent - {""}:
                continue
            if code in scores:
                of_value[value] = scores[code]
                continue
            self.cells[code] += column.counts[value]
            if code not in self.unknown:
                self.unknown[code] = (
                    f"{name_cell(self.persons, column, value)}: {value[:60]!r} is not one of the model's "
                    f"codes for {item.name} ({listing(coding.written(), 20)})."
                )
        return column.spread([of_value.get(value, MISSING) for value in column.values], np.int8)

    def _codes(
        self, column: RawColumn, wave: str, coding: Coding, absent: Collection[Code]
    ) -> dict[str, Code]:
        """The item's code for each value. A file's own label says more than its number."""
        own = {value: answer_code(value) for value in column.counts if not is_missing(value)}
        labels = {code: answer_code(label) for code, label in labels_of(column).items()}
        saved = {answer_code(code): answer_code(label) for code, label in coding.labels.items()}
        by_word = {label: code for code, label in saved.items()} | {
            c: c for c in map(answer_code, coding.scores)
        }
        recode = {answer_code(old): answer_code(new) for old, new in coding.recode.get(wave, {}).items()}
        by_label = {
            c: by_word[word] for c, word in labels.items() if word in by_word and saved.get(c) != word
        }
        if recode:  # the codebook has the last word, unless it only says what its file's labels said
            by_label = {c: new for c, new in by_label.items() if isinstance(recode.get(c, ""), str)}
        elif moved := [(code, new) for code, new in by_label.items() if code != new and code in saved]:
            (code, new), used = moved[0], set(own.values()) - set(absent)
            if any(labels.get(each) not in by_word for each in used):  # the others cannot follow
                self.persons.table.ask(
                    f"Column {column.name!r} codes {labels_of(column)[code]!r} as {as_text(code)}, and the "
                    f"model's file as {as_text(new)}. Recode it."
                )
        return {
            v: c if c in absent else by_label.get(c, recode.get(c, by_word.get(c, c))) for v, c in own.items()
        }

    def ask(self) -> None:
        if not self.unknown:
            return
        found = [f"{text} Such cells: {self.cells[code]:,}." for code, text in self.unknown.items()]
        # What is an answer to another item must not be declared missing for all.
        advice = "Correct it."
        if len(found) <= 3 and not self.unknown.keys() & self.answers:
            codes = option("--missing", [*self.missing, *map(as_text, self.unknown)])
            advice = f"Correct it, or if it means that there is no answer, add {codes}."
        elif len(found) <= 3:
            advice = "Correct it, or if it means that there is no answer, add --missing ITEM:CODE."
        self.persons.table.ask(" ".join([*found[:5], advice]))


def _entry_before_merging(codebook: Codebook, placed: Placed) -> Entry | None:
    """A cut-off that the first sums show, which merging would hide."""
    if all(len(coding.scores) == len(coding.written()) for coding in codebook.codings):
        return None
    scorer, wave = _Scorer(placed.persons, codebook.layout.missing), codebook.waves[0]
    scores = np.full((len(codebook.items), len(placed.persons)), MISSING, np.int8)
    for i, (item, coding) in enumerate(zip(placed.items, codebook.codings, strict=True)):
        if wave in item.columns:
            apart = {code: k for k, code in enumerate(sorted(coding.scores, key=coding.scores.__getitem__))}
            scores[i] = scorer.scores(item, wave, replace(coding, scores=apart))
    return apparent_entry(scores.T, {})


def _groups(codebook: Codebook, persons: Roster, column: RawColumn, absent: Collection[Code]) -> np.ndarray:
    written = {**codebook.layout.group_codes, **{name: name for name in codebook.groups}}
    rank = {as_code(text): codebook.groups.index(name) for text, name in written.items()}
    of_value = dict.fromkeys(missing_values(column, absent, persons.table.notes), -1)
    for value in (value for value in column.counts if value not in of_value):
        label = column.label(value)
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
    for i, (item, coding) in enumerate(zip(codebook.items, codebook.codings, strict=True)):
        no_answer = as_codes([*codebook.layout.missing, *coding.missing])
        j = data.items.index(item)
        own = data.answers[:, :, j]
        scores = {answer_code(code): score for score, code in enumerate(codebook.codes[i])}
        scores |= {answer_code(code): score for code, score in coding.final_scores.items()}
        for score in np.unique(own[own != MISSING]).tolist():
            if (code := answer_code(text := data.codes[j][score])) in no_answer:
                continue
            if code not in scores:
                raise InputError(
                    f"{text!r} is not one of the model's codes for {item} ({listing(codebook.codes[i], 20)})."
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
