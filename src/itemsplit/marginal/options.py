"""What every longitudinal call takes beside its own arguments, and the checks that all begin with."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from itemsplit.data.entry import Entry, is_complete, stated_entry
from itemsplit.data.predictors import PERSONS_PER_COLUMN
from itemsplit.data.responses import Responses
from itemsplit.errors import InputError
from itemsplit.marginal.clusters import stated_clusters
from itemsplit.marginal.engines.choice import MOST_EXACT_WAVES, suits_the_chain
from itemsplit.marginal.follow_up import FEWEST_IN_A_GROUP
from itemsplit.marginal.sample import Sample, fitting_sample
from itemsplit.model.model import Model, require_model, state_model
lazy from itemsplit.reading.reader import read

A_SUM = 0.95  # covariates that explain this share of a sum score are made of the same answers


@dataclass(frozen=True)
class FitOptions:
    """Keywords of `fit`, which describes them, and of every function that fits.

    A new one is added here, and to `cli.options.ModelOptions`.
    """

    trait: str | None = None
    complete_cases: bool = False
    shared_covariance: bool = False
    entry: int | str | None = None  # None leaves it to the data

    def prepare(
        self, data: Responses | Any, model: str | None, finds_entry: bool = False, **treatments: Any
    ) -> tuple[Sample, Model]:
        """The persons and the model. `treatments` are the lists of items that `state_model` takes."""
        data = as_responses(data)
        require_model(data, model)
        entry = self._entry(data, finds_entry)
        sample = fitting_sample(data, self.complete_cases, entry)
        covariates = _covariates(sample) if data.covariates else ()
        stated = state_model(
            data,
            model,
            trait=self.trait,
            shared_covariance=self.shared_covariance,
            covariates=covariates,
            **treatments,
        )
        if not stated.trait.shared:
            _require_persons(sample)
        if clusters := stated_clusters(sample):
            clusters.require_enough()
        return sample, replace(stated, entry=entry) if entry else stated

    def _entry(self, data: Responses, finds_entry: bool) -> Entry | None:
        if self.entry is not None:
            return stated_entry(self.entry, data.answers[:, 0], data.members)
        if data.merged_entry:
            raise InputError(
                f"Persons seem to have been admitted by a first sum score of {data.merged_entry}, and merged "
                "answers cannot allow for that. Leave out --merge, or say --entry none if there was none."
            )
        return data.apparent_entry if finds_entry else None

    def prepare_scan(
        self, data: Responses | Any, model: str | None, **treatments: Any
    ) -> tuple[Sample, Model]:
        """The paper's tests compare many refits, which takes a trait whose likelihood is exact."""
        data = as_responses(data)
        trait = self.trait or (
            "markov" if len(data.waves) > MOST_EXACT_WAVES - bool(data.covariates) else "free"
        )
        sample, stated = replace(self, trait=trait, shared_covariance=True).prepare(data, model, **treatments)
        if not suits_the_chain(stated):
            raise InputError(
                f"The paper's item tests take --trait markov, or free up to {MOST_EXACT_WAVES} waves. "
                "The default analysis takes any."
            )
        return sample, stated


def _covariates(sample: Sample) -> tuple[str, ...]:
    """Their names. A sum of the items would leave the trait no variance of its own."""
    data, names, values = sample.data, sample.predictors.names, sample.predictors.values
    for t, wave in enumerate(data.waves):
        rows = sample.rows[is_complete(data.answers[sample.rows, t])]
        sums, design = data.answers[rows, t].sum(axis=1), np.c_[np.ones(len(rows)), values[rows]]
        if len(rows) < PERSONS_PER_COLUMN * design.shape[1]:
            continue
        weights = np.linalg.solve(design.T @ design + 1e-9 * np.eye(design.shape[1]), sums @ design)
        if (sums - design @ weights).var() < (1 - A_SUM) * sums.var():
            raise InputError(
                f"Covariate {names[np.abs(weights[1:]).argmax()]!r} is the items' own sum at wave {wave}, or "
                "nearly so. Leave it out of --covariates: the model has each wave in it already, and it "
                "gives the groups' differences adjusted for baseline."
            )
    return names


def _require_persons(sample: Sample) -> None:
    for group, size in zip(sample.data.groups, sample.group_sizes, strict=True):
        if 0 < size < FEWEST_IN_A_GROUP:
            raise InputError(
                f"Group {group} has {size} person{'s' * (size > 1)}, and its SDs and correlations need "
                f"{FEWEST_IN_A_GROUP}. Check its spelling, join it to another, or use --shared-covariance."
            )


def as_responses(data: Responses | Any) -> Responses:
    if isinstance(data, Responses):
        return data.locked()
    return read(data)
