"""The report of a study, as one page."""

import shlex
from collections.abc import Callable

from itemsplit.report import page
from itemsplit.report.study import contents, tables
from itemsplit.report.study.findings import Findings
from itemsplit.report.table import Block, Column, Table
from itemsplit.study.design import yamlfile

MOST_SETUPS = 300  # with more, the page leaves the full measures to summary.csv
_BARS = "Bars are 95% Monte Carlo intervals."
CAPTIONS = {
    "bias": f"Bias. {_BARS}",
    "coverage": f"Coverage of each fit's own 95% interval. {_BARS}",
    "rates": f"Means over replications. {_BARS}",
    "item_parameters": "Bias of each item parameter in each setup. An unsplit item is judged by its value "
    f"at wave 1. {_BARS}",
    "zip": "Zip plot of the 95% intervals of all setups, ranked by how far they are from the truth. "
    "With correct coverage, only those above the dashed line miss it.",
    "nested_loop": "Nested-loop plot. Each step is a setup. The grey lines rise through its levels.",
}


def files(findings: Findings, read: Callable[[str], bytes]) -> dict[str, str]:
    """`read` gives a figure by its path in the folder."""
    found = contents.of(findings)
    detailed = findings.headline + ["sigma2"] * ("mu2" in findings.headline)
    html = page.render(
        "study.html.j2",
        title=findings.title,
        findings=findings,
        design=tables.design(findings),
        conclusions="conclusions" in found["tables"] and tables.conclusions(findings),
        table2=tables.table2(findings),
        rates="rates" in found["tables"] and tables.rates(findings),
        figures={CAPTIONS[name]: read(f"figures/{name}.png") for name in found["figures"]},
        performance=[
            tables.performance(findings, name) for name in detailed if len(findings.setups) <= MOST_SETUPS
        ],
        flagged=tables.trouble(findings, findings.flagged, "Fits that were flagged or failed"),
        warned=tables.trouble(findings, findings.warned, "Fits that gave a warning"),
        replay=_replay_command(findings),
        provenance=_provenance(findings),
        config=yamlfile.dump(findings.study.written),
    )
    return {"report.html": html}


def _replay_command(findings: Findings) -> str:
    if not findings.flagged:
        return ""
    first = findings.flagged[0]
    words = ["itemsplit", "replay", "CONFIG", *(f"{key}={first['setup'][key]}" for key in findings.keys)]
    return shlex.join(words + [f"--{key}={first[key]}" for key in ("replication", "method", "model")])


def _provenance(findings: Findings) -> Table:
    facts = findings.provenance
    made_with = facts.get("made_with", {"itemsplit 0.1.0, which did not record its libraries": findings.fits})
    rows = [
        ["Seed", str(findings.study.settings.seed)],
        *([f"{count:,} fits were made with", versions] for versions, count in made_with.items()),
        ["Format of the stored results", str(facts["format"])],
        *([f"Code hash of {name}", key] for name, key in facts.get("code", {}).items()),
    ]
    return Table("What made these results", [Column("What"), Column("Value", wrap_cm=10)], [Block(rows)])
