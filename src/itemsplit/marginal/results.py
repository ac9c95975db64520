"""A fit: a calibration, and the evidence that it rests on."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

lazy import pandas as pd

from itemsplit.data.responses import Responses
from itemsplit.data.sampling import sampling_of
from itemsplit.marginal.likelihood import Likelihood, Point
from itemsplit.marginal.sample import Sample
from itemsplit.model.calibration import Calibration
from itemsplit.model.estimates import Estimate, GroupTest
from itemsplit.model.versions import Version
from itemsplit.prose import fits
lazy from itemsplit.model.saving import save


@dataclass(frozen=True, eq=False)
class Evidence:
    """The persons of a fit, and their likelihood at the estimates."""

    sample: Sample
    likelihood: Likelihood  # with `point`, it gives the information and each person's scores
    point: Point
    loglik: float  # without any penalty
    converged: bool
    penalised: bool
    n_parameters: int
    dimension: int  # the parameters that a likelihood ratio counts: see `Design.dimension`
    n_responses: int
    n_left_out: int
    group_tests: tuple[GroupTest, ...]
    warnings: tuple[str, ...]


class Fit:
    """Estimates with standard errors and 95% intervals. `status` is "ok", or names what happened."""

    def __init__(self, calibration: Calibration, evidence: Evidence) -> None:
        self.calibration, self.evidence = calibration, evidence
        self.data: Responses = evidence.sample.data
        self.model, self.trait = calibration.model.family.name, calibration.model.trait.name
        self.population, self.groups = calibration.population, calibration.groups
        self.covariates, self.group_tests = calibration.covariates, list(evidence.group_tests)
        self.se, self.status = calibration.se, calibration.status
        self.flags, self.warnings = list(calibration.flags), list(evidence.warnings)
        self.loglik, self.n_parameters = evidence.loglik, evidence.n_parameters
        self.n_persons, self.n_responses = calibration.n_persons, evidence.n_responses
        self.n_left_out = evidence.n_left_out

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        return math.log(self.n_persons) * self.n_parameters - 2 * self.loglik

    @property
    def split(self) -> list[str]:
        return self.calibration.split

    @property
    def drift(self) -> list[str]:
        return self.calibration.drift

    @property
    def split_forms(self) -> dict[str, str]:
        """The form of each split item."""
        return self.calibration.split_forms

    @property
    def versions(self) -> dict[str, Version]:
        """The item parameters, by names such as item05, item05_t2 and item05_t2_prev1."""
        return self.calibration.versions

    @property
    def shifts(self) -> dict[str, Estimate]:
        """The d of each item that is split with a shift."""
        return self.calibration.shifts

    @property
    def stable(self) -> dict[str, Estimate]:
        """The SD of each item's stable effect, in logits."""
        return self.calibration.stable

    @property
    def stable_share(self) -> Estimate:
        """In the joint model, the part of the dependence that stable effects make up."""
        return self.calibration.stable_share

    def population_table(self) -> pd.DataFrame:
        """One row per population parameter, and per group's mean, change and difference in change."""
        return self.calibration.population_table()

    def item_table(self) -> pd.DataFrame:
        """One row per item version and parameter: the slope, each threshold and intercept, and any shift."""
        return self.calibration.item_table()

    def as_saved(self) -> Calibration:
        """With the sample's groups, drop-out and clusters, from which a further study is planned."""
        model = self.calibration.model
        sampling = sampling_of(self.data, self.evidence.sample.regressors(model.trait), bool(model.entry))
        return replace(self.calibration, sampling=sampling)

    def save(self, path: str | Path) -> None:
        """Write the model as JSON, for `itemsplit.load` and `itemsplit score`. It holds no person."""
        save(self.as_saved(), path)

    def without_means(self, reason: str) -> Fit:
        """This fit, less what rests on too few anchors."""
        evidence = replace(self.evidence, warnings=(reason, *self.evidence.warnings))
        return Fit(self.calibration.without_means("too_few_anchors"), evidence)

    def flagged(self, flag: str, warning: str) -> Fit:
        evidence = replace(self.evidence, warnings=(*self.evidence.warnings, warning))
        return Fit(replace(self.calibration, flags=(*self.calibration.flags, flag)), evidence)

    def to_dict(self) -> dict[str, Any]:
        """What `itemsplit fit --json` prints."""
        sample, data, is_finite = self.evidence.sample, self.data, math.isfinite(self.loglik)
        model = self.calibration.model
        return {
            "status": self.status,
            "model": self.model,
            "loglik": self.loglik if is_finite else None,
            "n_parameters": self.n_parameters,
            "n_persons": self.n_persons,
            "n_responses": self.n_responses,
            "warnings": list(self.warnings),
            "population": _plain(self.population),
            "groups": {group: _plain(estimates) for group, estimates in self.groups.items()},
            "group_tests": [test._asdict() for test in self.group_tests],
            "covariates": {name: _plain(estimates) for name, estimates in self.covariates.items()},
            "items": {name: version.to_dict() for name, version in self.versions.items()},
            "shifts": _plain(self.shifts),
            "stable": _plain(self.stable),
            "strengths": _plain(self.calibration.strengths),
            "stable_share": self.stable_share._asdict(),
            "group_drift": {
                item: {group: [value._asdict() for value in by_wave] for group, by_wave in groups.items()}
                for item, groups in self.calibration.group_drift.items()
            },
            "aic": self.aic if is_finite else None,
            "bic": self.bic if is_finite else None,
            "split": self.split,
            "drift": self.drift,
            "split_forms": self.split_forms,
            "trait": self.trait,
            "shared_covariance": model.trait.shared,
            "entry": model.entry and model.entry._asdict(),
            "fixed_items": [each.item for each in model.known],
            "standard_errors": self.se,
            "df": self.calibration.df,
            "n_responses_left_out": self.n_left_out,
            "n_persons_without_answers": sample.n_without_answers,
            "n_persons_incomplete": sample.n_incomplete,
            "waves": list(data.waves),
            "codes": {item: list(codes) for item, codes in zip(data.items, data.codes, strict=True)},
            "notes": list(data.notes),
        }

    def _summary(self) -> fits.Summary:
        return fits.Summary(
            self.n_responses,
            self.n_parameters,
            self.loglik,
            self.aic,
            self.bic,
            self.warnings,
            self.group_tests,
            self.data.notes,
        )

    def __repr__(self) -> str:
        return fits.as_text(self.calibration, self._summary())

    def _repr_html_(self) -> str:
        return fits.as_html(self.calibration, self._summary())


def _plain(estimates: dict[str, Estimate]) -> dict[str, dict]:
    return {name: value._asdict() for name, value in estimates.items()}
