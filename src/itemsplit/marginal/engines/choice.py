"""Which engine serves a model."""

from itemsplit.marginal.engines.chain import ChainEngine
from itemsplit.marginal.engines.engine import Engine, Scorer
from itemsplit.marginal.kernels.layout import Layout
from itemsplit.marginal.sample import Sample
from itemsplit.model.model import Model
from itemsplit.model.structure import Structure
lazy from itemsplit.marginal.engines.plane import PlaneEngine
lazy from itemsplit.marginal.engines.points import PointsEngine
lazy from itemsplit.marginal.engines.tilted import CovariateEngine

MOST_EXACT_WAVES = 4  # with free correlations, whose grid has a dimension for each wave
TENSOR_NODES = 40  # nodes for each of those. More take many times as long as points do
HANDFUL, HANDFUL_NODES = 20, 24  # persons, whose points cost next to nothing; and the nodes for them
MOST_TABLE_VALUES = 50_000_000


def engine_for(structure: Structure, sample: Sample, layout: Layout) -> Engine:
    """The cheapest engine that is accurate for the model."""
    if not suits_the_chain(structure.model):
        return _on_nodes(structure, sample)
    if not structure.model.trait.covariates:
        return ChainEngine(structure, sample, layout)
    return CovariateEngine(structure, sample, layout)


def put_on_a_budget(engine: Engine) -> None:
    """It may then raise `OverBudget`, and the model is to be fitted on points."""
    if isinstance(engine, ChainEngine) and engine.trait.waves == MOST_EXACT_WAVES and not engine.trait.markov:
        engine.worthwhile = TENSOR_NODES if engine.sample.n_persons > HANDFUL else HANDFUL_NODES


def scorer_for(structure: Structure, sample: Sample, layout: Layout) -> Scorer:
    """The choice rests on the model alone, so that a saved model scores new persons as its fit would."""
    model = structure.model
    if suits_the_chain(model) and not (model.trait.covariates or model.family.cumulative):
        return ChainEngine(structure, sample, layout)
    return _on_nodes(structure, sample)


def _on_nodes(structure: Structure, sample: Sample) -> PlaneEngine | PointsEngine:
    trait = structure.model.trait
    if trait.waves == 2 and not trait.covariates and _table_values(structure) <= MOST_TABLE_VALUES:
        return PlaneEngine(structure, sample)
    return PointsEngine(structure, sample)


def suits_the_chain(model: Model) -> bool:
    """Answers must be independent given the trait and the earlier answers, and the trait fit on a grid."""
    trait = model.trait
    is_slow = trait.sampled or not trait.shared or bool(trait.covariates)
    is_tensor = trait.structure == "free" and trait.waves <= MOST_EXACT_WAVES - is_slow
    is_plain = not any(how.stable or how.offset or how.by_group is not None for how in model.treatments)
    return (trait.markov or is_tensor) and is_plain


def _table_values(structure: Structure) -> int:
    """About how many the plane keeps: cells, times their rows, times nodes, which grow with the test."""
    scores = {slot.item: len(slot.scores) for slot in structure.fitted}.values()
    return sum(count**2 * (count + 4) for count in scores) * (50 + 8 * sum(scores))
