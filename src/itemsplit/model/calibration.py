"""A fitted model without its persons: all that is needed to report it, save it and score with it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
lazy import pandas as pd

from itemsplit.data.codebook import Codebook
from itemsplit.data.names import listing
from itemsplit.data.sampling import Sampling
from itemsplit.model.estimates import Estimate, delta_method
from itemsplit.model.joint import SHARE
from itemsplit.model.model import Model
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.model.structure import Slot, Structure
from itemsplit.model.versions import ItemEstimates, Version


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """A model, its estimates and their covariance, and the codebook of the answers that it takes."""

    structure: Structure
    codebook: Codebook
    x: np.ndarray  # the estimates of `structure.parameters`
    covariance: np.ndarray | None
    se: str | None  # the kind of that covariance: "observed", "sandwich" or "cluster"
    df: float | None  # of that covariance, if clusters leave it few
    explained_sds: tuple[float, ...]  # of the covariates' part in the trait, by wave
    # The trait's estimates as they are reported. They are kept, since a profile interval needs the persons.
    reported: Mapping[Parameter, Estimate]
    unidentified: frozenset[int]  # item parameters in x that rest on an arbitrary origin or unit
    runaways: frozenset[int]
    flags: tuple[str, ...]
    n_persons: int
    rule: Mapping[str, float]  # how the engine integrated, so that scores can be had again to the last digit
    sampling: Sampling | None = None  # only a plan needs it, so `Fit.as_saved` adds it

    def __post_init__(self) -> None:
        for values in self.x, self.covariance:
            if values is not None:
                values.flags.writeable = False

    @property
    def model(self) -> Model:
        return self.structure.model

    @property
    def status(self) -> str:
        return "+".join(self.flags) or "ok"

    @cached_property
    def population(self) -> dict[str, Estimate]:
        """mu2, ..., sigma1, ..., rho12, ... With groups, they are the reference group's."""
        return {str(parameter): value for parameter, value in self.reported_for(None).items()}

    @cached_property
    def groups(self) -> dict[str, dict[str, Estimate]]:
        """Each group's means, changes, differences from the reference group, and own SDs and correlations."""
        return {
            group: {str(parameter): value for parameter, value in self.reported_for(group).items()}
            for group in self.model.trait.groups
        }

    @cached_property
    def covariates(self) -> dict[str, dict[str, Estimate]]:
        """What one unit of each adds to the trait's first `level`, and to `change2`, ..."""
        return {
            name: {str(parameter): value for parameter, value in self.reported_for(None, name).items()}
            for name in self.model.trait.covariates
        }

    def reported_for(self, group: str | None, covariate: str | None = None) -> dict[Parameter, Estimate]:
        """A group's or a covariate's own estimates, or with None those of `population`."""
        return {
            p: value for p, value in self.reported.items() if (p.group, p.covariate) == (group, covariate)
        }

    def has_scale(self, group: str | None, wave: int) -> bool:
        """Whether a location at this wave is on the first wave's scale, whose origin is not reported."""
        mean = self.reported.get(Parameter(Kind.MEAN, wave=wave, group=group))
        return mean is None or mean.estimate is not None

    def total_sd(self, group: int, wave: int) -> float:
        """Of the trait. The reported SD is that among persons with the same covariates."""
        return math.hypot(self.x[self.model.trait.sds[group][wave]], self.explained_sds[wave])

    def ran_away_at(self, wave: int) -> bool:
        """Whether the wave's SD or one of its shifts ran away, which leaves its locations meaningless."""
        shifts = [slot.shift for slot in self.structure.fitted if slot.wave == wave]
        return not self.runaways.isdisjoint([*(sds[wave] for sds in self.model.trait.sds), *shifts])

    @cached_property
    def versions(self) -> dict[str, Version]:
        """The item parameters, by names such as item05, item05_t2 and item05_t2_prev1."""
        return self._item_estimates().versions(self.codebook.codes)

    @cached_property
    def shifts(self) -> dict[str, Estimate]:
        """The d of each item that is split with a shift."""
        return self._item_estimates().shifts()

    @cached_property
    def stable(self) -> dict[str, Estimate]:
        """The SD of each item's stable effect, in logits."""
        return self._item_estimates().stable_sds()

    @cached_property
    def strengths(self) -> dict[str, Estimate]:
        """In the joint model, each item's dependence of either kind, in logits."""
        return {str(p.item): self.estimate_of(p) for p in self.structure.index if p.kind is Kind.STRENGTH}

    @property
    def stable_share(self) -> Estimate:
        """In the joint model, the part of the dependence that stable effects make up."""
        share = self.estimate_of(SHARE)
        estimate, _, lower, upper = (value and min(max(value, 0.0), 1.0) for value in share)
        return Estimate(estimate, share.se, lower, upper)

    def estimate_of(self, parameter: Parameter) -> Estimate:
        if (p := self.structure.index.get(parameter)) is None:
            return Estimate()
        return delta_method(float(self.x[p]), [(p, 1.0)], self.covariance, self.df)

    def _item_estimates(self) -> ItemEstimates:
        return ItemEstimates(self.structure, self.x, self.covariance, self.unidentified, self.df)

    @property
    def split_forms(self) -> dict[str, str]:
        """The form of each split item."""
        treated = zip(self.structure.items, self.model.treatments, strict=True)
        return {item: how.form for item, how in treated if how.splits}

    @property
    def split(self) -> list[str]:
        return list(self.split_forms)

    @property
    def drift(self) -> list[str]:
        treated = zip(self.structure.items, self.model.treatments, strict=True)
        return [item for item, how in treated if how.drifts]

    @cached_property
    def group_drift(self) -> dict[str, dict[str, list[Estimate]]]:
        """By item, group and wave: how far its thresholds lie above the reference group's, in logits."""
        found: dict[str, dict[str, list[Estimate]]] = {}
        for p in self.structure.index:
            if p.kind is Kind.GROUP_DRIFT:
                own = [self.estimate_of(p._replace(wave=t)) for t in range(self.model.trait.waves)]
                found.setdefault(str(p.item), {})[str(p.group)] = own
        return found

    def with_slots(self, slots: Sequence[Slot]) -> Calibration:
        """The same parameters, applied to other answers."""
        return replace(self, structure=replace(self.structure, slots=slots))

    def without_means(self, flag: str) -> Calibration:
        """Less what rests on the anchors. Correlations and differences between groups do not."""

        def rests_on_anchors(parameter: Parameter) -> bool:
            if parameter.kind is Kind.SD:  # with slopes of 1 the unit is the logit at every wave
                return self.model.family.has_slopes and parameter.wave != 0
            return parameter.kind in (Kind.MEAN, Kind.CHANGE) and parameter.covariate is None

        kept = {p: Estimate() if rests_on_anchors(p) else value for p, value in self.reported.items()}
        return replace(self, reported=kept, flags=(flag, *self.flags))

    def population_table(self) -> pd.DataFrame:
        """One row per population parameter, and per group's mean, change and difference in change."""
        rows = [(str(p), p.group, p.covariate, *value) for p, value in self.reported.items()]
        frame = _frame(rows, ["parameter", "group", "covariate"])
        return frame if self.covariates else frame.drop(columns="covariate")

    def item_table(self) -> pd.DataFrame:
        """One row per item version and parameter: the slope, each threshold and intercept, and any shift."""
        rows: list[tuple] = []
        for name, version in self.versions.items():
            head = name, version.item, version.wave, version.previous, version.n
            rows.append((*head, "slope", None, *version.slope))
            for kind, values in (("threshold", version.thresholds), ("intercept", version.intercepts)):
                rows += [(*head, kind, k, *value) for k, value in enumerate(values, start=1)]
        rows += [(item, item, None, None, None, "shift", None, *d) for item, d in self.shifts.items()]
        rows += [(item, item, None, None, None, "stable", None, *sd) for item, sd in self.stable.items()]
        frame = _frame(rows, ["version", "item", "wave", "previous", "n", "parameter", "category"])
        return frame.astype(dict.fromkeys(["wave", "previous", "n", "category"], "Int64"))

    def __repr__(self) -> str:
        lines = [f"{self.model.family.title} model from {self.n_persons:,} persons. Status: {self.status}"]
        lists = {
            "Items": self.codebook.items,
            "Waves": self.codebook.waves,
            "Groups": self.codebook.groups,
            "Split": self.split,
            "Drifting": self.drift,
            "Differing by group": list(self.group_drift),
            "With a stable effect": list(self.stable),
            "Covariates": list(self.covariates),
        }
        lines += [f"{label}: {listing(names)}" for label, names in lists.items() if names]
        return "Longitudinal " + "\n".join(lines)


def _frame(rows: Iterable[tuple], labels: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=[*labels, *Estimate._fields])
    return frame.astype(dict.fromkeys(Estimate._fields, float))
