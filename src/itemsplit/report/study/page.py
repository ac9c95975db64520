"""The report of a study, as one page."""

import platform
import shlex
from importlib.metadata import version
from pathlib import Path

import yaml

from itemsplit import __version__, atomic
from itemsplit.report import page
from itemsplit.report.study import tables
from itemsplit.report.study.findings import Findings
from itemsplit.report.table import Block, Column, Table
from itemsplit.study import store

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


def write(findings: Findings, folder: Path) -> Path:
    study = findings.study
    pictures = {caption: folder / "figures" / f"{name}.png" for name, caption in CAPTIONS.items()}
    detailed = findings.headline + ["sigma2"] * ("mu2" in findings.headline)
    html = page.render(
        "study.html.j2",
        title=study.settings.title or f"Simulation study: {study.settings.name}",
        findings=findings,
        design=tables.design(findings),
        conclusions=tables.conclusions(findings),
        table2=tables.table2(findings),
        rates=tables.rates(findings),
        figures={caption: file.read_bytes() for caption, file in pictures.items() if file.exists()},
        performance=[
            tables.performance(findings, name) for name in detailed if len(findings.setups) <= MOST_SETUPS
        ],
        trouble=tables.trouble(findings),
        replay=_replay_command(findings),
        provenance=_provenance(findings),
        config=yaml.safe_dump(study.written, sort_keys=False, default_flow_style=None, allow_unicode=True),
    )
    atomic.write(folder / "report.html", html)
    return folder / "report.html"


def _replay_command(findings: Findings) -> str:
    if not findings.trouble:
        return ""
    first = findings.trouble[0]
    words = ["itemsplit", "replay", "CONFIG", *(f"{key}={first['setup'][key]}" for key in findings.keys)]
    return shlex.join(words + [f"--{key}={first[key]}" for key in ("replication", "method", "model")])


def _provenance(findings: Findings) -> Table:
    study = findings.study
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "snakemake"))
    rows = [
        ["Seed", str(study.settings.seed)],
        ["Versions", f"itemsplit {__version__}, Python {platform.python_version()}, {libraries}"],
        ["Machine", f"{platform.system()} {platform.machine()}"],
        ["Format of the stored results", str(store.FORMAT)],
        [f"Code hash of generator {study.generator.name}", study.generator.digest],
        *([f"Code hash of method {method.name}", method.digest] for method in study.methods),
    ]
    return Table("What made these results", [Column("What"), Column("Value", wrap_cm=10)], [Block(rows)])
