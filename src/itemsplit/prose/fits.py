"""A fit as it is printed."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

lazy from tabulate import tabulate

from itemsplit.model.calibration import Calibration
from itemsplit.model.estimates import Estimate, GroupTest

TRAITS = {
    "free": "any correlations between the waves",
    "markov": "Markov correlations",
    "level": "a stable level and a Markov part",
    "growth": "a straight line for each person, and noise at each wave",
}


class Summary(NamedTuple):
    """What is printed of a fit's evidence."""

    n_responses: int
    n_parameters: int
    loglik: float
    aic: float
    bic: float
    warnings: Sequence[str]
    group_tests: Sequence[GroupTest]
    notes: Sequence[str] = ()  # the reader's, which say what it left out


def as_text(calibration: Calibration, summary: Summary) -> str:
    head = "\n".join(_head(calibration, summary))
    return "\n\n".join([head, _population(calibration, "simple"), _items(calibration, "simple")])


def as_html(calibration: Calibration, summary: Summary) -> str:
    head = "<br>".join(map(escape, _head(calibration, summary)))
    return f"<p>{head}</p>" + _population(calibration, "html") + _items(calibration, "html")


def _head(calibration: Calibration, summary: Summary) -> list[str]:
    model, forms = calibration.model, calibration.split_forms
    trait = "" if model.trait.name == "free" else f", trait with {TRAITS[model.trait.name]}"
    lines = [
        f"Longitudinal {model.family.title} model{trait}. Status: {calibration.status}",
        f"{calibration.n_persons:,} persons, {summary.n_responses:,} answers, "
        f"{summary.n_parameters} parameters",
        f"Log-likelihood {summary.loglik:.3f}, AIC {summary.aic:.1f}, BIC {summary.bic:.1f}",
    ]
    for form in dict.fromkeys(forms.values()):
        lines.append(f"Split ({form}): {', '.join(item for item, own in forms.items() if own == form)}")
    if calibration.drift:
        lines.append(f"Drifting: {', '.join(calibration.drift)}")
    lists = {"Differing by group": calibration.group_drift, "Fixed": [each.item for each in model.known]}
    lines += [f"{label}: {', '.join(items)}" for label, items in lists.items() if items]
    if model.entry:
        lines.append(f"Conditional on a first sum score of {model.entry}")
    lines += [
        f"All groups, {test.estimand}: Wald {test.statistic:.2f} on {test.df} df, p = {test.p:.4f}"
        for test in summary.group_tests
        if test.df > 1
    ]
    return [*lines, *summary.notes, *(f"! {warning}" for warning in summary.warnings)]


def _population(calibration: Calibration, style: str) -> str:
    named = [
        (f"{p} [{owner}]" if (owner := p.group or p.covariate) else str(p), value)
        for p, value in calibration.reported.items()
    ]
    per_unit = {name for (name, _), p in zip(named, calibration.reported, strict=True) if p.covariate}
    named += [(f"d of {item}", d) for item, d in calibration.shifts.items()]
    named += [(f"stable SD of {item}", sd) for item, sd in calibration.stable.items()]
    named += [("stable share", calibration.stable_share)] if calibration.strengths else []
    rows = [[name, *(_number(each, name in per_unit) for each in value)] for name, value in named]
    se = {"sandwich": "Sandwich SE", "cluster": "Cluster SE"}.get(calibration.se or "", "SE")
    return _table(rows, ["Parameter", "Estimate", se, "2.5%", "97.5%"], style)


def _items(calibration: Calibration, style: str) -> str:
    rows = []
    for name, version in calibration.versions.items():
        head = [name, str(version.n), _with_se(version.slope)]
        for threshold, intercept in zip(version.thresholds, version.intercepts, strict=True):
            rows.append([*head, _with_se(threshold), _with_se(intercept)])
            head = ["", "", ""]
    return _table(rows, ["Item version", "n", "Slope (SE)", "Threshold (SE)", "Intercept (SE)"], style)


def _table(rows: list[list[str]], headers: list[str], style: str) -> str:
    align = ["left"] + ["right"] * (len(headers) - 1)
    return tabulate(rows, headers, style, disable_numparse=True, colalign=align)


def _number(value: float | None, is_per_unit: bool) -> str:
    """A covariate's effect per dollar needs an exponent."""
    return "-" if value is None else f"{value:.2e}" if abs(value) < 5e-4 and is_per_unit else f"{value:z.4f}"


def _with_se(value: Estimate) -> str:
    if value.estimate is None:
        return "-"
    return f"{value.estimate:z.3f}" + ("" if value.se is None else f" ({value.se:.3f})")
