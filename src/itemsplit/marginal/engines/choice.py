"""Which engine serves a model."""

from itemsplit.marginal.engines.chain import ChainEngine
from itemsplit.marginal.engines.engine import Engine
from itemsplit.marginal.kernels.layout import Layout
from itemsplit.marginal.sample import Sample
from itemsplit.model.structure import Structure


def engine_for(structure: Structure, sample: Sample, layout: Layout) -> Engine:
    """The cheapest engine that is accurate for the model.

    The choice may rest on the model alone, since a saved model scores new persons with the same engine.
    The chain serves while answers are independent given the trait and the earlier answers, as in every
    treatment there is.
    """
    return ChainEngine(structure, sample, layout)
