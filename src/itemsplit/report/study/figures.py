"""A study's figures, by name."""

from itemsplit.report import figure
from itemsplit.report.study import overviews, trends
from itemsplit.report.study.findings import Findings


@figure.style()
def files(findings: Findings, name: str) -> dict[str, bytes]:
    return figure.files((trends.DRAWINGS | overviews.DRAWINGS)[name](findings), f"figures/{name}")
