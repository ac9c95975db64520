"""Which files a study's folder has. That is known before anything is drawn, and without Matplotlib."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from itemsplit.report.study.findings import Arm, Findings, Labels
from itemsplit.study.design import catalogue, config, portable
from itemsplit.study.design.config import Study

ESTIMATES, FINDINGS, FILE = "estimates.parquet", "jobs/findings.json", "jobs/contents.json"
SUMMARY_STEPS = {"estimates", "summary"}
SIMULATED = "simulated.csv"  # the data of an analysis that has no file
TABLE_FORMATS, FIGURE_FORMATS = ("csv", "tex", "md"), ("png", "pdf")
TABLES = ("table2", "rates", "conclusions")
FIGURES = ("bias", "coverage", "rates", "item_parameters", "zip", "nested_loop")  # in the page's order
MOST_PANELS = 12  # beyond this, the nested-loop plot shows the design


def step(rule: str, part: str = "") -> str:
    """Its name in the folder's record."""
    return f"{rule}: {part}" if part else rule


def drawn(steps: Iterable[str]) -> set[str]:
    """Those that follow from a summary. A user may keep other results of itemsplit in the same folder."""
    return {name for name in steps if name.partition(": ")[0] in ("tables", "figures", "report")}


def read_findings(folder: Path) -> Findings:
    found = json.loads((folder / FINDINGS).read_bytes())
    return Findings(config.describe(found.pop("config")), **found)


def of(findings: Findings) -> dict[str, Any]:
    """What the plan needs to know of a summary."""
    has_table = {
        "table2": True,
        "rates": findings.rates and findings.estimands,  # without a truth, Table 2 is the table of rates
        "conclusions": findings.conclusions,
    }
    has_figure = {
        **{name: trend(findings, name) for name in ("bias", "coverage", "rates")},
        "item_parameters": findings.item_rows,
        "zip": any(each["estimand"] in findings.estimands for each in findings.zips),
        "nested_loop": len(findings.keys) > 1 and (findings.estimands or findings.rates),
    }
    return {
        "tables": [name for name in TABLES if has_table[name]],
        "figures": [name for name in FIGURES if has_figure[name]],
        "replications": findings.replications,
        "code": findings.provenance.get("code", {}),
        "failure": findings.failure,
    }


def possible_files(study: Study) -> list[str]:
    """All that a run of this config may write, whatever its results."""
    names = {method.name for method in study.methods}
    any_estimand = bool(study.own_functions)
    has_rates = any_estimand or any(map(catalogue.rates, study.methods))
    is_like_paper = any(getattr(each.setup, "is_like_paper", False) for each in study.conditions)
    tables = {
        "table2": True,
        "rates": has_rates,
        "conclusions": is_like_paper and names & {"unsplit", "split"},
    }
    figures = dict.fromkeys(FIGURES, study.generator.family != "trees" or any_estimand) | {
        "rates": has_rates or study.settings.item_parameters,
        "item_parameters": any_estimand or study.settings.item_parameters,
        "nested_loop": len(study.factors) > 1,
    }
    return [
        *(ESTIMATES, FINDINGS, FILE, "summary.csv", "config.yaml", "README.md", "report.html"),
        *(f"{name}.{suffix}" for name in TABLES if tables[name] for suffix in TABLE_FORMATS),
        *(f"figures/{name}.{suffix}" for name in FIGURES if figures[name] for suffix in FIGURE_FORMATS),
        *portable.functions(study),
    ]


class Trend(NamedTuple):
    """A measure against the main factor, with a panel for each level of the others."""

    measure: str
    estimands: list[str]
    arms: list[Arm]
    dashed: str | None  # a factor whose two levels are told by the kind of line
    panels: dict[str, list[Labels]]  # each one's setups, by its title


def trend(findings: Findings, figure: str) -> Trend | None:
    """Nothing where there are no values, or too many panels."""
    measure, wanted = figure, findings.estimands
    if figure == "rates":
        shown = [name for name in findings.rates if name not in ("any_false_positive", "exact_selection")]
        measure, wanted = "mean", shown[:6]
    rows = [row for row in findings.rows if row["estimand"] in wanted and not math.isnan(row[measure])]
    estimands = [name for name in wanted if any(row["estimand"] == name for row in rows)]
    arms = [arm for arm in findings.arms if any((row["model"], row["method"]) == arm for row in rows)]
    others = [key for key in findings.keys if key != findings.main_factor]
    dashed = next((key for key in others if len(findings.factors[key]) == 2 and len(others) > 1), None)
    panels: dict[str, list[Labels]] = {}
    for setup in findings.setups:
        title = findings.setup_name({key: setup[key] for key in others if key != dashed})
        panels.setdefault(title, []).append(setup)
    return (
        Trend(measure, estimands, arms, dashed, panels) if estimands and len(panels) <= MOST_PANELS else None
    )
