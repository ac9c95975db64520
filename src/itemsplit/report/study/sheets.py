"""A study's summary as plain tables, with a row for each result."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np

from itemsplit.errors import InputError
from itemsplit.report.escape import spreadsheet
from itemsplit.report.study.findings import Findings
from itemsplit.study.design.config import Study
from itemsplit.study.design.reporting import TableSpec
from itemsplit.study.summary import measures
from itemsplit.study.summary.measures import COUNTS, FIRST, MEASURES, PAIRED, TIME, Measured
from itemsplit.study.summary.rows import N_PAIRS, reference, rounded
from itemsplit.study.summary.selection import EXPLAINED_BY, MEASURE

Sheet = list[list[Any]]  # the headings, and then the rows
EXPLAINED = ("mean", "bias", "empirical_se", "rmse", "coverage", "rejection")


def _with_mcse(names: Iterable[str]) -> list[str]:
    return [name + end for name in names for end in ("", "_mcse")]


def summary_columns(study: Study) -> list[str]:
    """After the setups' keys. A new column comes last, so the earlier ones keep their places."""
    later = [*MEASURES[len(FIRST) :], *study.settings.own_measures]
    return [
        "model",
        "method",
        "estimand",
        "truth",
        "n_ok",
        *_with_mcse(FIRST),
        *COUNTS[1:],
        *_with_mcse(later),
    ]


def summary(findings: Findings) -> Sheet:
    columns = [*findings.study.conditions[0].labels, *summary_columns(findings.study)]
    return [columns, *([row[name] for name in columns] for row in findings.rows)]


def comparisons(findings: Findings) -> Sheet:
    study = findings.study
    before, after = (
        [*study.conditions[0].labels, "model", "method"],
        ["estimand", N_PAIRS, *_with_mcse(PAIRED)],
    )
    rows = [row for row in findings.rows if N_PAIRS in row]
    return [
        [*before, "reference", *after],
        *(
            [*(row[name] for name in before), reference(study), *(row[name] for name in after)]
            for row in rows
        ),
    ]


def variation(findings: Findings) -> Sheet:
    sheet: Sheet = [["model", "method", "estimand", "measure", "factor", "share", "share_mcse"]]
    estimands = findings.estimands + findings.rates
    if not (findings.keys and estimands):
        return sheet
    try:
        found = findings.select(
            TableSpec.checked({"estimands": estimands, "measures": EXPLAINED, "rows": EXPLAINED_BY})
        )
    except InputError:  # no result varies
        return sheet
    keys = ["model", "method", "estimand", MEASURE, EXPLAINED_BY]
    cells = {found.part(place, keys): cell for place, cell in found.cells.items()}
    return sheet + [[*part, *map(rounded, cells[part])] for part in found.parts(keys)]


def times(study: Study, seconds: Sequence[np.ndarray]) -> Sheet:
    """The median leads, since a job's first fit also loads the kernels."""
    sheet: Sheet = [[*study.conditions[0].labels, "model", "method", "fits", "seconds", *_with_mcse([TIME])]]
    parts = product(study.conditions, study.settings.model, study.methods)
    for (condition, model, method), taken in zip(parts, seconds, strict=True):
        numbers = (float(f"{value:.4g}") for value in (taken.sum(), *measures.median(taken)[:2]))
        sheet.append([*condition.labels.values(), model, method.name, len(taken), *numbers])
    return sheet


def read_times(content: str) -> list[Measured]:
    _, *rows = csv.reader(io.StringIO(content))
    return [Measured(float(row[-2] or "nan"), float(row[-1] or "nan")) for row in rows]


def text(sheet: Sheet) -> str:
    def cell(value: Any) -> Any:
        return spreadsheet(value) if isinstance(value, str) else None if value != value else value

    found = io.StringIO()
    csv.writer(found, lineterminator="\n").writerows(map(cell, row) for row in sheet)
    return found.getvalue()
