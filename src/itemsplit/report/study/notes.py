"""What a reader must be told beside a table or a figure."""

import math

from itemsplit.report.study.findings import Findings
from itemsplit.report.study.names import Names
from itemsplit.study.design.reporting import Exhibit
from itemsplit.study.summary import rows
from itemsplit.study.summary.measures import PAIRED
from itemsplit.study.summary.selection import EXPLAINED_BY, MEASURE, Selection

MANY_FLAGGED = 0.05  # of a method's fits in a setup
MOST_LEVELS = 8  # that are listed


def names_for(findings: Findings, spec: Exhibit, found: Selection) -> Names:
    return Names(findings.study.settings.labels | spec.labels, frozenset(found.percent))


def constants(found: Selection, names: Names, shown: list[str]) -> str:
    """The dimensions that have one level, and no place of their own."""
    fixed = {key: levels[0] for key, levels in found.levels.items() if key not in shown and levels != [None]}
    order = sorted(fixed, key=lambda key: key != "model")
    return " ".join(f"{names.key(key)}: {names.level(key, fixed[key])}." for key in order)


def cautions(findings: Findings, found: Selection, names: Names) -> list[str]:
    notes = []
    if EXPLAINED_BY in found.levels:
        notes.append(
            "The values are the shares of the variation over the setups that each factor explains alone."
        )
    if set(found.levels[MEASURE]) & set(PAIRED):
        reference = names.level("method", rows.reference(findings.study))
        notes.append(f"Comparisons are with {reference}, on the same data sets.")
    if found.averaged:
        over = [
            f"{names.key(key)} ({', '.join(names.level(key, level) for level in levels)})"
            if len(levels) <= MOST_LEVELS
            else f"{names.key(key)} ({len(levels)} levels)"
            for key, levels in found.averaged.items()
        ]
        notes.append(f"Averaged over {' and '.join(over)}.")
        if any(math.isnan(cell.value) for cell in found.cells.values()):
            notes.append("An average is left out where one of its terms has no value.")
    if (worst := max(found.rows, key=lambda row: row["n_failed"]))["n_failed"]:
        notes.append(
            f"Some fits gave no estimate, at worst {worst['n_failed']} of {worst['replications']} in a cell. "
            "The measures use the others."
        )
    worst = max(found.rows, key=lambda row: row["n_flagged"] / row["replications"])
    if (share := worst["n_flagged"] / worst["replications"]) >= MANY_FLAGGED:
        where = ", ".join(filter(None, [findings.arm_name(worst), findings.setup_name(worst)]))
        notes.append(f"Up to {share:.0%} of the fits were flagged ({where}). The measures include them.")
    return notes
