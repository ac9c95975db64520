"""The tables and figures that every study has, as specifications, and those that its config adds."""

from typing import Any

from itemsplit.report.study.findings import Findings, main_factor
from itemsplit.study.design.grids import LABEL
from itemsplit.study.design.reporting import FigureSpec, NumberSpec, TableSpec
from itemsplit.study.summary.requests import KINDS

NUMERALS = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
MANY_PANELS = 48  # beyond this, a figure that nobody specified averages over factors
MANY_ESTIMANDS = 6  # for a figure with a layout of its own
_MEANS = "Means over replications"


def captioned(findings: Findings, text: str) -> str:
    settings = findings.study.settings
    return text if settings.target_mcse else f"{text}, {per_setup(findings.replications)}"


def per_setup(counts: list[int]) -> str:
    fewest, most = min(counts), max(counts)
    return f"{fewest:,} to " * (fewest < most) + f"{most:,} simulated data set{'s' * (most > 1)} per setup"


def our_tables(findings: Findings) -> dict[str, dict[str, Any]]:
    """Without a truth, Table 2 is the table of rates."""
    rates = _by_setup(findings, _MEANS, estimands=findings.rates, measures=["mean"], columns=["estimand"])
    table2 = _by_setup(findings, "Simulation results", mcse=["bias"], columns=["estimand", "measure"])
    if not findings.estimands:
        return {"table2": rates}
    return {"table2": table2, "rates": rates} if findings.rates else {"table2": table2}


def performance(findings: Findings, estimand: str) -> TableSpec:
    measures = ["bias", "empirical_se", "model_se", "rmse", "coverage", "rejection"]
    spec = _by_setup(findings, findings.names.level("estimand", estimand), estimands=[estimand])
    return TableSpec.checked(
        spec | {"measures": [*measures, "n_ok", "n_flagged", "n_failed"], "columns": ["measure"]}
    )


def _by_setup(findings: Findings, caption: str, **more: Any) -> dict[str, Any]:
    study = findings.study
    numbered = {
        f"method={method.name}": f"({numeral}) {findings.names.level('method', method.name)}"
        for method, numeral in zip(study.methods, NUMERALS, strict=False)
    }
    keys = [LABEL] if study.is_labelled and LABEL in findings.keys else findings.keys
    rows = [*keys, *["model"] * (len(study.settings.model) > 1), "method"]
    return {"caption": captioned(findings, caption), "rows": rows, "labels": numbered, **more}


def tables(findings: Findings) -> dict[str, TableSpec]:
    """By their path in the folder, without a suffix."""
    settings, ours = findings.study.settings, our_tables(findings)
    asked = settings.specs("tables", TableSpec, ours)
    return {name: TableSpec.checked(spec) for name, spec in ours.items()} | {
        f"tables/{name}": asked[name] for name in settings.tables
    }


def numbers(findings: Findings) -> dict[str, NumberSpec]:
    return findings.study.settings.specs("numbers", NumberSpec, {})


def figures(findings: Findings) -> dict[str, FigureSpec]:
    """In the page's order: first those that the config names."""
    with_intervals = findings.having("coverage", findings.estimands)
    looped = findings.estimands or findings.rates
    wanted = {
        "sample_size": findings.curves and {},
        "bias": _trend(findings, "bias", findings.estimands, "Bias."),
        "coverage": _trend(
            findings, "coverage", findings.estimands, "Coverage of each fit's own 95% interval."
        ),
        "rates": _trend(findings, "mean", findings.rates, f"{_MEANS}."),
        "item_parameters": findings.having("bias", findings.item_parameters) and {},
        "zip": with_intervals and _first_few(with_intervals),
        "nested_loop": len(findings.keys) > 1 and looped and _first_few(looped),
    }
    ours = {name: KINDS.get(name, {}) | spec for name, spec in wanted.items() if isinstance(spec, dict)}
    settings = findings.study.settings
    found = settings.specs("figures", FigureSpec, KINDS | ours)
    return {name: found[name] for name in (*settings.figures, *ours)}


def _first_few(estimands: list[str]) -> dict[str, Any]:
    note = f"It shows {MANY_ESTIMANDS} of the {len(estimands)} estimands."
    return {"estimands": estimands[:MANY_ESTIMANDS], "notes": [note] * (len(estimands) > MANY_ESTIMANDS)}


def _trend(findings: Findings, measure: str, among: list[str], caption: str) -> dict[str, Any] | None:
    if not (estimands := findings.having(measure, among)):
        return None
    factors = findings.study.factors
    others = [key for key in findings.keys if key != main_factor(factors)]
    dashes = next((key for key in others if len(factors[key]) == 2 and len(others) > 1), None)
    panels, average = [key for key in others if key != dashes], list[str]()

    def count() -> int:
        setups = {tuple(condition.labels[key] for key in panels) for condition in findings.study.conditions}
        return len(estimands) * len(setups)

    while panels and count() > MANY_PANELS:
        average.insert(0, panels.pop())
    spec = {
        "estimands": estimands,
        "measures": [measure],
        "dashes": dashes,
        "average": average,
        "uneven": True,
    }
    return spec | {"caption": caption} | (_first_few(estimands) if count() > 2 * MANY_PANELS else {})
