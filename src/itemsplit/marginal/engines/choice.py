"""Which engine serves a model."""

from itemsplit.marginal.engines.chain import ChainEngine
from itemsplit.marginal.engines.engine import Engine
from itemsplit.marginal.kernels.layout import Layout
from itemsplit.marginal.sample import Sample
from itemsplit.model.model import Model
from itemsplit.model.structure import Structure

MOST_EXACT_WAVES = 4  # with free correlations, whose grid has a dimension for each wave
MOST_TABLE_VALUES = 50_000_000


def engine_for(structure: Structure, sample: Sample, layout: Layout) -> Engine:
    """The cheapest engine that is accurate for the model.

    The choice may rest on the model alone, since a saved model scores new persons with the same engine.
    """
    trait = structure.model.trait
    if suits_the_chain(structure.model):
        return ChainEngine(structure, sample, layout)
    # They load on first use, since they would slow the start of every job of the paper's study.
    if trait.waves == 2 and _table_values(structure) <= MOST_TABLE_VALUES:
        from itemsplit.marginal.engines.plane import PlaneEngine

        return PlaneEngine(structure, sample)
    from itemsplit.marginal.engines.points import PointsEngine

    return PointsEngine(structure, sample)


def suits_the_chain(model: Model) -> bool:
    """Answers must be independent given the trait and the earlier answers, and the trait fit on a grid."""
    trait = model.trait
    is_tensor = trait.structure == "free" and trait.waves <= MOST_EXACT_WAVES - trait.sampled
    return (trait.markov or is_tensor) and not any(how.stable or how.offset for how in model.treatments)


def _table_values(structure: Structure) -> int:
    """About how many the plane keeps: cells, times their rows, times nodes, which grow with the test."""
    scores = {slot.item: len(slot.scores) for slot in structure.fitted}.values()
    return sum(count**2 * (count + 4) for count in scores) * (50 + 8 * sum(scores))
