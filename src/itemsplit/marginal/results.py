"""A fitted model, as users see it."""

import math
import re
from collections.abc import Iterator
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from itemsplit.marginal.diagnosis import diagnose
from itemsplit.marginal.estimates import Estimate, Estimates, Version
from itemsplit.marginal.solution import Solution
from itemsplit.model.model import DRIFT, SPLIT_FORMS

if TYPE_CHECKING:
    import pandas as pd

MODEL_NAMES = {"rasch": "Rasch", "2pl": "2PL", "pcm": "partial credit", "gpcm": "generalized partial credit"}


class Fit:
    """Estimates with standard errors and 95% intervals. `status` is "ok", or names what happened."""

    def __init__(self, solution: Solution, covariance: np.ndarray | None, se: str | None) -> None:
        design, sample = solution.design, solution.design.sample
        self.solution, self.data, self.se = solution, sample.data, se
        self.model = design.model.name
        self.loglik = float(solution.point.loglik) + design.penalty(solution.x)
        self.n_parameters = design.n_parameters
        self.n_persons, self.n_responses, self.n_left_out = (
            sample.n_persons,
            design.n_responses,
            design.n_left_out,
        )

        self._estimates = Estimates(solution, covariance)
        self.population: dict[str, Estimate] = self._estimates.population()
        self.groups: dict[str, dict[str, Estimate]] = self._estimates.groups()

        findings = diagnose(solution, self._estimates.undetermined)
        self.flags = list(dict.fromkeys(flag for flag, _ in findings if flag))
        self.warnings = [warning for _, warning in findings]

    @property
    def status(self) -> str:
        return "+".join(self.flags) or "ok"

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        return math.log(self.n_persons) * self.n_parameters - 2 * self.loglik

    @property
    def split(self) -> list[str]:
        return list(self.split_forms)

    @property
    def drift(self) -> list[str]:
        treatments = self.solution.design.model.treatments
        pairs = zip(self.data.items, treatments, strict=True)
        return [item for item, how in pairs if how.intercepts == DRIFT.intercepts and not how.splits]

    @property
    def split_forms(self) -> dict[str, str]:
        """The form of each split item."""
        forms = {how: form for form, how in SPLIT_FORMS.items()}
        pairs = zip(self.data.items, self.solution.design.model.treatments, strict=True)
        return {item: forms[how] for item, how in pairs if how.splits}

    def withhold_means(self, reason: str) -> None:
        """Take back what rests on too few anchors. Correlations and differences between groups do not."""
        resting = r"(mu|change)\d+" + (r"|sigma(?!1$)\d+" if self.solution.design.model.has_slopes else "")
        for estimates in (self.population, *self.groups.values()):
            estimates.update({name: Estimate() for name in estimates if re.fullmatch(resting, name)})
        self.flags.insert(0, "too_few_anchors")
        self.warnings.insert(0, reason)

    @cached_property
    def versions(self) -> dict[str, Version]:
        """The item parameters, by names such as item05, item05_t2 and item05_t2_prev1."""
        return self._estimates.versions()

    @cached_property
    def shifts(self) -> dict[str, Estimate]:
        """The d of each item that is split symmetrically."""
        return self._estimates.shifts()

    def to_dict(self) -> dict[str, Any]:
        """What `itemsplit fit --json` prints."""
        sample = self.solution.design.sample
        return {
            "status": self.status,
            "model": self.model,
            "loglik": self.loglik if math.isfinite(self.loglik) else None,
            "n_parameters": self.n_parameters,
            "n_persons": self.n_persons,
            "n_responses": self.n_responses,
            "warnings": list(self.warnings),
            "population": _plain(self.population),
            "groups": {group: _plain(estimates) for group, estimates in self.groups.items()},
            "items": {
                name: vars(version)
                | {
                    "slope": version.slope._asdict(),
                    "thresholds": [threshold._asdict() for threshold in version.thresholds],
                    "intercepts": [intercept._asdict() for intercept in version.intercepts],
                }
                for name, version in self.versions.items()
            },
            "shifts": _plain(self.shifts),
            "aic": self.aic if math.isfinite(self.loglik) else None,
            "bic": self.bic if math.isfinite(self.loglik) else None,
            "split": self.split,
            "drift": self.drift,
            "split_forms": self.split_forms,
            "trait": self.trait,
            "standard_errors": self.se,
            "n_responses_left_out": self.n_left_out,
            "n_persons_without_answers": sample.n_without_answers,
            "n_persons_incomplete": sample.n_incomplete,
            "waves": list(self.data.waves),
            "codes": {
                item: list(codes) for item, codes in zip(self.data.items, self.data.codes, strict=True)
            },
            "notes": list(self.data.notes),
        }

    @property
    def trait(self) -> str:
        return "markov" if self.solution.design.model.markov and len(self.data.waves) > 2 else "free"

    def population_table(self) -> "pd.DataFrame":
        """One row per population parameter, and per group's mean, change and difference in change."""
        return _frame(self._population_rows(), ["parameter", "group"])

    def item_table(self) -> "pd.DataFrame":
        """One row per item version and parameter: the slope, each threshold and intercept, and any shift."""
        rows: list[tuple] = []
        for name, version in self.versions.items():
            head = name, version.item, version.wave, version.previous, version.n
            rows.append((*head, "slope", None, *version.slope))
            for kind, values in (("threshold", version.thresholds), ("intercept", version.intercepts)):
                rows += [(*head, kind, k, *value) for k, value in enumerate(values, start=1)]
        rows += [(item, item, None, None, None, "shift", None, *d) for item, d in self.shifts.items()]
        frame = _frame(rows, ["version", "item", "wave", "previous", "n", "parameter", "category"])
        return frame.astype(dict.fromkeys(["wave", "previous", "n", "category"], "Int64"))

    def _population_rows(self) -> list[tuple]:
        rows: list[tuple] = [(name, None, *value) for name, value in self.population.items()]
        return rows + [
            (name, group, *value) for group, own in self.groups.items() for name, value in own.items()
        ]

    def _blocks(self, style: str) -> Iterator[tuple[str, bool]]:
        """The printed fit, piece by piece, each with whether it is a table."""
        from tabulate import tabulate

        def table(rows: list[list[str]], *headers: str) -> tuple[str, bool]:
            align = ["left"] + ["right"] * (len(headers) - 1)
            return tabulate(rows, headers, style, disable_numparse=True, colalign=align), True

        trait = ", Markov trait" if self.trait == "markov" else ""
        lines = [
            f"Longitudinal {MODEL_NAMES[self.model]} model{trait}. Status: {self.status}",
            f"{self.n_persons:,} persons, {self.n_responses:,} answers, {self.n_parameters} parameters",
            f"Log-likelihood {self.loglik:.3f}, AIC {self.aic:.1f}, BIC {self.bic:.1f}",
        ]
        for form in dict.fromkeys(self.split_forms.values()):
            lines.append(
                f"Split ({form}): {', '.join(i for i, own in self.split_forms.items() if own == form)}"
            )
        lines += [f"Drifting: {', '.join(self.drift)}"] if self.drift else []
        yield "\n".join(lines + [f"! {warning}" for warning in self.warnings]), False

        named: list[tuple] = [
            (f"{name} [{group}]" if group else name, *rest) for name, group, *rest in self._population_rows()
        ]
        named += [(f"d of {item}", *d) for item, d in self.shifts.items()]
        rows = [[row[0], *map(_number, row[1:])] for row in named]
        yield table(
            rows, "Parameter", "Estimate", "Sandwich SE" if self.se == "sandwich" else "SE", "2.5%", "97.5%"
        )

        rows = []
        for name, version in self.versions.items():
            for k, (threshold, intercept) in enumerate(
                zip(version.thresholds, version.intercepts, strict=True)
            ):
                head = [name, str(version.n), _with_se(version.slope)] if k == 0 else ["", "", ""]
                rows.append([*head, _with_se(threshold), _with_se(intercept)])
        yield table(rows, "Item version", "n", "Slope (SE)", "Threshold (SE)", "Intercept (SE)")

    def __repr__(self) -> str:
        return "\n\n".join(text for text, _ in self._blocks("simple"))

    def _repr_html_(self) -> str:
        blocks = self._blocks("html")
        return "".join(
            text if is_table else f"<p>{escape(text).replace(chr(10), '<br>')}</p>"
            for text, is_table in blocks
        )


def _plain(estimates: dict[str, Estimate]) -> dict[str, dict]:
    return {name: value._asdict() for name, value in estimates.items()}


def _frame(rows: list[tuple], labels: list[str]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows, columns=[*labels, *Estimate._fields]).astype(
        dict.fromkeys(Estimate._fields, float)
    )


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:z.4f}"


def _with_se(value: Estimate) -> str:
    if value.estimate is None:
        return "-"
    return f"{value.estimate:z.3f}" + ("" if value.se is None else f" ({value.se:.3f})")
