"""What a reader must be told beside a table or a figure."""

import math

from itemsplit.report.study.findings import Findings
from itemsplit.report.study.names import Names, level_name
from itemsplit.study.design import catalogue
from itemsplit.study.design.basics import listed
from itemsplit.study.design.checked import plain
from itemsplit.study.design.config import Study
from itemsplit.study.design.pilots import PilotSetup
from itemsplit.study.design.reporting import Exhibit
from itemsplit.study.summary import rows
from itemsplit.study.summary.measures import COUNTS, PAIRED
from itemsplit.study.summary.rows import Row
from itemsplit.study.summary.selection import EXPLAINED_BY, MEASURE, Selection

MANY_FLAGGED = 0.05  # of a method's fits in a setup
MOST_LEVELS = 8  # that are listed


def names_for(findings: Findings, spec: Exhibit, found: Selection) -> Names:
    labels = {**findings.names.labels, **spec.labels}
    return Names(labels, frozenset(found.percent), are_shares=EXPLAINED_BY in found.levels)


def constants(study: Study, found: Selection, names: Names, shown: list[str]) -> str:
    """The dimensions that have one level, and no place of their own."""
    single = {key: levels[0] for key, levels in found.levels.items() if len(levels) == 1}
    fixed = {key: level for key, level in single.items() if key not in shown and _matters(study, key, level)}
    order = sorted(fixed, key=lambda key: key != "model")
    return " ".join(f"{names.key(key)}: {names.level(key, fixed[key])}." for key in order)


def _matters(study: Study, key: str, level: object) -> bool:
    """Labelled setups differ in many keys, most of which any one of them leaves at the default."""
    if key == "model":
        return any(method.fits_model for method in study.methods)
    kind = catalogue.SETUPS.get(study.generator.family or "")
    if kind and study.is_labelled and key in kind.model_fields and key not in kind.always_shown:
        return level not in (None, kind.model_fields[key].default)
    return level is not None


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
        if len(found.terms) > 1:
            sizes = " to ".join(map(str, dict.fromkeys([found.terms[0], found.terms[-1]])))
            notes.append(
                f"The cells average different sets of {sizes} results, since not all of these exist."
            )
        if set(found.levels[MEASURE]) & set(COUNTS):
            notes.append("Counts are totals.")
        if any(math.isnan(cell.value) for cell in found.cells.values()):
            notes.append("An average is left out where one of its terms has no value.")
    return notes + trouble_in(findings, found.rows)


def trouble_in(findings: Findings, among: list[Row]) -> list[str]:
    def where(row: Row) -> str:
        return ", ".join(filter(None, [findings.arm_name(row), findings.setup_name(row)]))

    notes = []
    if (worst := max(among, key=lambda row: row["n_failed"] / row["replications"]))["n_failed"]:
        notes.append(
            f"Some fits gave no estimate, at worst {worst['n_failed']} of {worst['replications']} in a cell. "
            f"That is {where(worst)}. The measures use the others."
        )
    worst = max(among, key=lambda row: row["n_flagged"] / row["replications"])
    if (share := worst["n_flagged"] / worst["replications"]) >= MANY_FLAGGED:
        notes.append(
            f"Up to {share:.0%} of the fits were flagged ({where(worst)}). The measures include them."
        )
    return notes


def from_pilots(study: Study) -> list[str]:
    """What the samples keep of the way in which a pilot's came about."""
    notes = [
        f"{each.labels['pilot']} {_carried_over(each.setup)}"
        for each in study.conditions
        if isinstance(each.setup, PilotSetup)
    ]
    return [f"The pilot {note}" for note in dict.fromkeys(notes)]


def _carried_over(setup: PilotSetup) -> str:
    if (keys := setup.saved.sampling) is None:
        return (
            "does not record its arms' sizes, drop-out, missing answers or clusters. Fit and save it again."
        )
    parts = [f"{key} {' to '.join(map(_short, listed(value)))}" for key, value in keys.items()]
    if setup.arms and "cluster_size" in keys and setup.randomised == "clusters":
        parts.append("randomised clusters")
    absent = 1 - (1 - setup.absences("leaving")).cumprod(axis=1) * (1 - setup.absences("skipping"))
    if absent.any():
        wave = setup.waves - 1 if absent[:, -1].any() else absent.sum(axis=0).argmax()
        shares = " and ".join(f"{share:.0%}" for share in absent[: len(setup.saved.arms), wave])
        parts.insert(0, f"dropout ({shares} are absent at wave {wave + 1})")
    if not parts:
        return "adds no drop-out, missing answers, unequal arms or clusters."
    return f"gives {', '.join(parts)}. A key of the same name replaces each."


def _short(value: float | str) -> str:
    return value if isinstance(value, str) else level_name(plain(round(value, 2 if abs(value) > 0.1 else 3)))


def narrowed(findings: Findings, found: Selection, names: Names, hidden: list[str]) -> list[str]:
    """Of the dimensions that a figure does not show, those in which it leaves out some of the study."""
    study = findings.study
    whole = {**study.factors, "model": study.settings.model, "method": study.methods, "estimand": ()}
    parts = [
        " or ".join(names.heading(key, level) for level in found.levels[key])
        for key in dict.fromkeys(hidden)
        if key in whole and key in found.levels and len(found.levels[key]) != len(whole[key])
    ]
    return [f"{', '.join(parts)}."] * bool(parts)
