"""What every longitudinal call takes beside its own arguments, and the checks that all begin with."""

from dataclasses import dataclass, replace
from typing import Any

from itemsplit.data.responses import Responses
from itemsplit.errors import InputError
from itemsplit.marginal.clusters import stated_clusters
from itemsplit.marginal.engines.choice import MOST_EXACT_WAVES, suits_the_chain
from itemsplit.marginal.sample import Sample, fitting_sample
from itemsplit.model.entry import Entry, apparent_entry, stated_entry
from itemsplit.model.model import Model, require_model, state_model

FEWEST_IN_A_GROUP = 5


@dataclass(frozen=True)
class FitOptions:
    """Keywords of `fit`, which describes them, and of every function that fits.

    A new one is added here, and to `cli.options.ModelOptions`.
    """

    trait: str | None = None
    complete_cases: bool = False
    shared_covariance: bool = False
    entry: int | str | None = None  # None leaves it to the data

    def prepare(self, data: Responses | Any, model: str | None, **treatments: Any) -> tuple[Sample, Model]:
        """The persons and the model. `treatments` are the lists of items that `state_model` takes."""
        data = as_responses(data)
        require_model(data, model)
        sample = fitting_sample(data, self.complete_cases)
        covariates = sample.predictors.names if data.covariates else ()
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
        if self.entry is not None:
            stated = replace(stated, entry=self.entry_of(sample))
        return sample, stated

    def entry_of(self, sample: Sample) -> Entry | None:
        """The one that is stated, or else the one that the data clearly show."""
        return (
            apparent_entry(sample.first_wave)
            if self.entry is None
            else stated_entry(self.entry, sample.first_wave)
        )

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
    from itemsplit.reading.reader import read  # a study's fits never load the reader's libraries

    return read(data)
