"""Which files a study's folder has. That is known before anything is drawn, and without Matplotlib."""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from itemsplit.report.study import specs
from itemsplit.report.study.findings import Findings
from itemsplit.study.design import catalogue, config, portable
from itemsplit.study.design.config import Study
lazy from itemsplit.study.summary.estimates import Estimates

ESTIMATES, FINDINGS, FILE = "estimates.parquet", "jobs/findings.json", "jobs/contents.json"
TIMES, MANUSCRIPT = "times.csv", "manuscript.pdf"
CAPTION = "jobs/captions/{}.txt"  # of a figure, for the page
SUMMARIES = ("summary.csv", "comparisons.csv", "variation.csv")
SUMMARY_STEPS = {"estimates", "summary"}
SIMULATED = "simulated.csv"  # the data of an analysis that has no file
TABLE_FORMATS, FIGURE_FORMATS = ("csv", "tex", "md"), ("png", "pdf")
TABLES = ("table1", "table2", "rates", "conclusions", "sample_size", "numbers")  # beside those under tables/


def step(rule: str, part: str = "") -> str:
    """Its name in the folder's record."""
    return f"{rule}: {part}" if part else rule


def drawn(steps: Iterable[str]) -> set[str]:
    """Those that follow from a summary. A user may keep other results of itemsplit in the same folder."""
    return {
        name for name in steps if name.partition(": ")[0] in ("tables", "figures", "report", "manuscript")
    }


def read_findings(folder: Path) -> Findings:
    @cache
    def estimates() -> Any:
        return Estimates((folder / ESTIMATES).read_bytes())

    found = json.loads((folder / FINDINGS).read_bytes())
    study = config.describe(found.pop("config"))
    return Findings(study, lambda index: estimates().of_setup(study, index), **found)


def tables(findings: Findings) -> list[str]:
    optional = {
        "conclusions": findings.conclusions,
        "sample_size": findings.curves,
        "numbers": _has_numbers(findings.study),
    }
    return ["table1", *specs.tables(findings), *(name for name, has in optional.items() if has)]


def of(findings: Findings) -> dict[str, Any]:
    """What the plan needs to know of a summary."""
    return {
        "tables": tables(findings),
        "figures": list(specs.figures(findings)),
        "replications": findings.replications,
        "code": findings.provenance.get("code", {}),
        "failure": findings.failure,
        "failed_methods": findings.failed_methods,
    }


def _has_numbers(study: Study) -> bool:
    return bool(study.written.keys() & {"numbers", "tables", "figures", "manuscript", "sample_size"})


def drawn_files(study: Study, tables: Iterable[str], figures: Iterable[str]) -> list[str]:
    """A figure that the config names also gets a float, with its caption."""
    return [
        *(f"{name}.{suffix}" for name in tables for suffix in TABLE_FORMATS),
        *(f"figures/{name}.{suffix}" for name in figures for suffix in FIGURE_FORMATS),
        *(f"figures/{name}.tex" for name in study.settings.figures),
        "report.html",
    ]


def possible_files(study: Study) -> list[str]:
    """All that a run of this config may write, whatever its results."""
    settings, names = study.settings, {method.name for method in study.methods}
    any_estimand = bool(study.own_functions)
    has_rates = any_estimand or any(map(catalogue.rates, study.methods))
    is_like_paper = any(getattr(each.setup, "is_like_paper", False) for each in study.conditions)
    tables = dict.fromkeys(["table1", "table2", *(f"tables/{name}" for name in settings.tables)], True) | {
        "rates": has_rates,
        "conclusions": is_like_paper and names & {"unsplit", "split"},
        "sample_size": settings.goal,
        "numbers": _has_numbers(study),
    }
    figures = dict.fromkeys(
        ["bias", "coverage", "zip"], study.generator.family in ("longitudinal", None) or any_estimand
    ) | {
        "rates": has_rates or settings.item_parameters,
        "item_parameters": any_estimand or settings.item_parameters,
        "nested_loop": len(study.factors) > 1,
        "sample_size": settings.goal,
    }
    return [
        *(ESTIMATES, FINDINGS, FILE, TIMES, *SUMMARIES, "config.yaml", "README.md"),
        *drawn_files(study, filter(tables.get, tables), [*filter(figures.get, figures), *settings.figures]),
        *[MANUSCRIPT] * bool(settings.manuscript),
        *portable.functions(study),
    ]
