"""A table from its specification."""

from collections.abc import Callable
from itertools import groupby
from typing import Any

from itemsplit.report.latex import Typesetting
from itemsplit.report.study import notes, specs
from itemsplit.report.study.findings import Findings
from itemsplit.report.study.names import Names
from itemsplit.report.table import Block, Cell, Column, Table, WithError
from itemsplit.study.design.grids import LABEL
from itemsplit.study.design.reporting import Rounded, TableSpec
from itemsplit.study.summary.measures import COUNTS
from itemsplit.study.summary.rows import N_PAIRS
from itemsplit.study.summary.selection import MEASURE, Selection, dimension


def digits(spec: Rounded, found: Selection, measure: str) -> int:
    if isinstance(spec.digits, int):
        return spec.digits
    return spec.digits.get(measure, 1 if measure in found.percent else 3)


def table(findings: Findings, spec: TableSpec, name: str = "") -> Table:
    found = findings.select(spec)
    names = notes.names_for(findings, spec, found)
    panels, down, across = _layout(findings, spec, found)
    cells = {
        (found.part(place, panels + down), found.part(place, across)): _cell(spec, found, place)
        for place in found.cells
    }
    lines, heads = found.parts(panels + down), found.parts(across)

    def digits_at(keys: list[str], levels: tuple[Any, ...]) -> int:
        return digits(
            spec, found, dict(zip(keys, levels, strict=True)).get(MEASURE, found.levels[MEASURE][0])
        )

    # A block holds the rows that differ only in the last key, or in the model and the method.
    outer = max(0, len(down) - (2 if down[-2:] == ["model", "method"] else 1))
    columns = [Column(names.key(key), once=at < outer, names=(_plain(key),)) for at, key in enumerate(down)]
    data_sets = _data_sets(findings, found, panels + down[:outer])
    columns[outer:outer] = [Column("Data sets", once=True, names=("replications",))] * bool(data_sets)
    stub = len(columns)
    for levels in heads:
        pairs = list(zip(across, levels, strict=True))
        *groups, heading = [names.heading(*pair) for pair in pairs] or ["Value"]
        stem = "_".join(_part_of_name(findings, *pair) for pair in pairs) or "value"
        columns.append(
            Column(heading, tuple(groups), digits_at(across, levels), names=(stem, f"{stem}_mcse"))
        )

    blocks = []
    for start, group in groupby(lines, lambda line: line[: len(panels) + outer]):
        rows, members = [], list(group)
        for line in members:
            row: list[Cell] = [
                _row_label(names, *pair) for pair in zip(down, line[len(panels) :], strict=True)
            ]
            row[outer:outer] = [data_sets(start)] if data_sets else []
            rows.append(row + [cells.get((line, head)) for head in heads])
        by_row = [] if MEASURE in across else [digits_at(panels + down, line) for line in members]
        blocks.append(Block(rows, names.headings(panels, start[: len(panels)]), by_row))

    measures = ", ".join(names.level(MEASURE, measure) for measure in found.levels[MEASURE])
    caption = spec.caption or specs.captioned(findings, measures)
    is_evident = len(found.levels[MEASURE]) > 1 or found.levels[MEASURE] == ["mean"]
    first = [
        "Monte Carlo standard errors are in parentheses."
        * any(type(cell) is WithError for cell in cells.values()),
        notes.constants(findings.study, found, names, [*panels, *down, *across, *[MEASURE] * is_evident]),
        "" if data_sets else _replications(found, caption),
    ]
    label = spec.label or f"tab:{name.removeprefix('tables/')}"
    return Table(
        caption,
        columns,
        blocks,
        [" ".join(filter(None, first)), *notes.cautions(findings, found, names), *spec.notes],
        Typesetting(label, spec.layout, spec.span, spec.size, spec.width, stub),
    )


def _layout(findings: Findings, spec: TableSpec, found: Selection) -> tuple[list[str], list[str], list[str]]:
    """The dimensions of the panels, the rows and the columns. One that varies always gets a place."""
    panels, down, across = (
        [dimension(findings.study, name) for name in names]
        for names in (spec.panels, spec.rows, spec.columns)
    )
    placed = {*panels, *down, *across}
    keys = [key for key in found.varying(findings.keys) if key not in placed]
    first = 0
    if findings.study.is_labelled and LABEL in placed:  # it stands for what all its setups share
        keys = [key for key in keys if len(found.parts([LABEL, key])) > len(found.parts([LABEL]))]
        first = down.index(LABEL) + 1 if LABEL in down else 0
    down[first:first] = keys
    down += [key for key in found.varying(["model", "method"]) if key not in placed]
    across += [key for key in found.varying(["estimand", MEASURE]) if key not in placed]
    spare = [key for key in (MEASURE, "method", "estimand") if key in found.levels]
    spare = [key for key in spare if key not in (*panels, *down, *across)]
    across = across or spare[:1]
    down = down or [key for key in spare if key not in across][:1]
    return panels, down, across


def _cell(spec: TableSpec, found: Selection, place: tuple[Any, ...]) -> Cell:
    (measure,), (value, mcse) = found.part(place, [MEASURE]), found.cells[place]
    wanted = measure in spec.mcse if isinstance(spec.mcse, list) else spec.mcse
    return WithError(value, mcse) if wanted and measure not in ("truth", *COUNTS, N_PAIRS) else value


def _row_label(names: Names, key: str, level: Any) -> str:
    """A number keeps its plain minus, since the CSV has this text too."""
    if isinstance(level, str) or names.given(key, level) is not None:
        return names.level(key, level)
    return "" if level is None else str(level)


def _plain(key: str) -> str:
    return "measure" if key == MEASURE else key


def _part_of_name(findings: Findings, key: str, level: Any) -> str:
    return f"{key}={level}" if key in findings.study.conditions[0].labels else str(level)


def _data_sets(
    findings: Findings, found: Selection, keys: list[str]
) -> Callable[[tuple[Any, ...]], int] | None:
    """Where each block is a setup that ran until it was precise: its replications."""
    if not findings.study.settings.target_mcse or not set(keys) <= findings.study.conditions[0].labels.keys():
        return None
    counts = {(tuple(row[key] for key in keys), row["replications"]) for row in found.rows}
    return dict(counts).__getitem__ if len(dict(counts)) == len(counts) else None


def _replications(found: Selection, caption: str) -> str:
    text = specs.per_setup([row["replications"] for row in found.rows])
    return "" if text in caption else f"{text}."
