"""What every longitudinal call takes beside its own arguments, and the checks that all begin with."""

from dataclasses import dataclass, replace
from typing import Any

from itemsplit.data.responses import Responses
from itemsplit.errors import InputError
from itemsplit.marginal.engines.choice import MOST_EXACT_WAVES, suits_the_chain
from itemsplit.marginal.sample import Sample, fitting_sample
from itemsplit.model.model import Model, state_model


@dataclass(frozen=True)
class FitOptions:
    """Keywords of `fit`, which describes them, and of every function that fits.

    A new one is added here, and to `cli.options.ModelOptions`.
    """

    trait: str | None = None
    complete_cases: bool = False

    def prepare(self, data: Responses | Any, model: str, **treatments: Any) -> tuple[Sample, Model]:
        """The persons and the model. `treatments` are the lists of items that `state_model` takes."""
        data = as_responses(data)
        stated = state_model(data, model, trait=self.trait, **treatments)
        return fitting_sample(data, self.complete_cases), stated

    def prepare_scan(self, data: Responses | Any, model: str, **treatments: Any) -> tuple[Sample, Model]:
        """The paper's tests compare many refits, which takes a trait whose likelihood is exact."""
        data = as_responses(data)
        trait = self.trait or ("markov" if len(data.waves) > MOST_EXACT_WAVES else "free")
        sample, stated = replace(self, trait=trait).prepare(data, model, **treatments)
        if not suits_the_chain(stated):
            raise InputError(
                f"The paper's item tests take --trait markov, or free up to {MOST_EXACT_WAVES} waves. "
                "The default analysis takes any."
            )
        return sample, stated


def as_responses(data: Responses | Any) -> Responses:
    if isinstance(data, Responses):
        return data.locked()
    from itemsplit.reading.reader import read  # a study's fits never load the reader's libraries

    return read(data)
