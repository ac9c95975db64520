"""Numbers for a manuscript's running text, as LaTeX commands."""

import math

from itemsplit.errors import InputError
from itemsplit.report.study import pivot, specs
from itemsplit.report.study.findings import Findings
from itemsplit.report.table import Block, Cell, Column, Table, shown
from itemsplit.study.design.checked import naming
from itemsplit.study.design.reporting import NumberSpec
from itemsplit.study.summary import requests

Number = tuple[float, int]  # and its decimals


def of(findings: Findings) -> dict[str, Number]:
    """By the command's name."""
    found: dict[str, Number] = {
        "studySetups": (len(findings.replications), 0),
        "studyReplications": (min(findings.replications), 0),
        "studyFits": (findings.fits, 0),
        "studyFlagged": (sum(row["count"] for row in findings.flagged), 0),
    }
    if len(findings.curves) == 1 and (needed := findings.curves[0].needed):
        found |= {
            f"studyPersons{end}": (count, 0)
            for end, count in zip(("", "Lower", "Upper"), needed, strict=True)
        }
    for name, spec in specs.numbers(findings).items():
        with naming(f"numbers: {name}"):
            value, mcse, digits = _number(findings, spec)
        found[name] = value, digits
        if not math.isnan(mcse):
            found[f"{name}MCSE"] = mcse, digits
    return found


def _number(findings: Findings, spec: NumberSpec) -> tuple[float, float, int]:
    found = findings.select(spec)
    if len(found.cells) > 1 and not spec.take:
        raise InputError(requests.several(found.varying(found.levels)))
    if not (cells := [cell for cell in found.cells.values() if not math.isnan(cell.value)]):
        raise InputError(f"{spec.measures[0]} has no value there.")
    value, mcse = min(cells) if spec.take == "min" else max(cells)
    return value, mcse, pivot.digits(spec, found, spec.measures[0])


def table(findings: Findings) -> Table:
    found = of(findings)
    rows: list[list[Cell]] = [[name, value] for name, (value, _) in found.items()]
    block = Block(rows, digits=[digits for _, digits in found.values()])
    return Table(
        "Numbers for the text",
        [Column("Command", names=("name",)), Column("Value", names=("value",))],
        [block],
    )


def commands(findings: Findings) -> str:
    """They work in text and in formulas."""
    lines = []
    for name, number in of(findings).items():
        text = shown(*number).replace("\N{MINUS SIGN}", r"\ensuremath{-}").replace(",", "{,}")
        lines.append(rf"\newcommand{{\{name}}}{{{text}}}")
    return "\n".join(lines) + "\n"
