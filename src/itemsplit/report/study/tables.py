"""A study's tables, by their path in the folder."""

from dataclasses import replace

from itemsplit.errors import InputError
from itemsplit.report.latex import Typesetting
from itemsplit.report.study import contents, listings, numbers, pivot, specs
from itemsplit.report.study.findings import Findings
from itemsplit.report.table import Table
from itemsplit.study.design.checked import naming
from itemsplit.study.summary.requests import LISTINGS

_OTHERS = {
    "table1": listings.design,
    "conclusions": listings.conclusions,
    "sample_size": listings.sample_size,
    "numbers": numbers.table,
}


def table(findings: Findings, name: str) -> Table:
    if name in _OTHERS:
        return _OTHERS[name](findings)
    if (short := name.removeprefix("tables/")) in LISTINGS:
        if short not in contents.tables(findings):
            raise InputError(f"tables: {short}: this study has no such table. Choose another name.")
        ours, spec = _OTHERS[short](findings), specs.tables(findings)[name]
        how = Typesetting(spec.label or ours.typesetting.label, spec.layout, spec.span, spec.size, spec.width)
        return replace(
            ours, caption=spec.caption or ours.caption, notes=[*ours.notes, *spec.notes], typesetting=how
        )
    with naming(name.replace("/", ": ")):
        return pivot.table(findings, specs.tables(findings)[name], name)


def files(findings: Findings, name: str) -> dict[str, str]:
    found = table(findings, name).files(name, contents.TABLE_FORMATS)
    return found | {"numbers.tex": numbers.commands(findings)} if name == "numbers" else found
