"""A study's tables, by their path in the folder."""

from itemsplit.report.study import contents, listings, numbers, pivot, specs
from itemsplit.report.study.findings import Findings
from itemsplit.report.table import Table
from itemsplit.study.summary.requests import naming

_OTHERS = {
    "table1": listings.design,
    "conclusions": listings.conclusions,
    "sample_size": listings.sample_size,
    "numbers": numbers.table,
}


def table(findings: Findings, name: str) -> Table:
    if name in _OTHERS:
        return _OTHERS[name](findings)
    with naming(name.replace("/", ": ")):
        return pivot.table(findings, specs.tables(findings)[name], name)


def files(findings: Findings, name: str) -> dict[str, str]:
    found = table(findings, name).files(name, contents.TABLE_FORMATS)
    return found | {"numbers.tex": numbers.commands(findings)} if name == "numbers" else found
