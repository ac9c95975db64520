"""The report of a study, as one page."""

import shlex
from collections.abc import Callable

from itemsplit.report import page
from itemsplit.report.study import contents, listings, pivot, specs, tables
from itemsplit.report.study.findings import Findings
from itemsplit.report.table import Block, Column, Table
from itemsplit.study.design import yamlfile

MOST_SETUPS = 300  # with more, the page leaves the full measures to summary.csv


def files(findings: Findings, read: Callable[[str], bytes]) -> dict[str, str]:
    """`read` gives a figure's file by its path in the folder."""
    made = {name: tables.table(findings, name) for name in contents.tables(findings)}
    detailed = findings.headline + findings.having("mean", ["sigma2"]) * ("mu2" in findings.headline)
    html = page.render(
        "study.html.j2",
        title=findings.title,
        findings=findings,
        tables=made,
        own_tables=[table for name, table in made.items() if name.startswith("tables/") or name == "numbers"],
        figures=[
            (read(f"figures/{name}.png"), read(contents.CAPTION.format(name)).decode(), spec.width)
            for name, spec in specs.figures(findings).items()
        ],
        performance=[
            pivot.table(findings, specs.performance(findings, name))
            for name in detailed
            if len(findings.replications) <= MOST_SETUPS
        ],
        flagged=listings.trouble(findings, findings.flagged, "Fits that were flagged or failed"),
        warned=listings.trouble(findings, findings.warned, "Fits that gave a warning"),
        replay=_replay_command(findings),
        provenance=_provenance(findings),
        config=yamlfile.dump(
            {key: value for key, value in findings.study.written.items() if key != "from_files"}
        ),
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
