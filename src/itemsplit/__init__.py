"""Longitudinal item response models with item splitting, and Rasch trees."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Names load on first use, so that `itemsplit --help` and the Snakefile import no numerical library.
_HOMES = {
    "DataSet": "study.generators.datasets",
    "InputError": "errors",
    "Outcome": "study.methods.outcomes",
    "Responses": "data.responses",
    "andersen_test": "analyses.rasch_tree.analysis",
    "conditional_fit": "analyses.rasch_tree.analysis",
    "tree": "analyses.trees",
    "plot_model_test": "report.tree_figures",
    "plot_tree": "report.tree_figures",
    "write_tree_report": "report.tree",
    "analyze": "analyses.change.analysis",
    "check_scale": "analyses.change.scale",
    "compare_traits": "inference.comparison",
    "compare_waves": "analyses.change.separate_waves",
    "dependence_tests": "inference.item_tests",
    "drift_tests": "inference.item_tests",
    "item_stability": "analyses.change.separate_waves",
    "person_scores": "inference.persons",
    "select": "analyses.change.selection",
    "write_analysis": "report.analysis.page",
    "fit": "marginal.fitting",
    "likelihood_ratio": "inference.comparison",
    "load": "model.saving",
    "load_results": "report.study.results",
    "score": "analyses.scoring",
    "score_table": "analyses.scoring",
    "codebook": "reading.reader",
    "read": "reading.reader",
    "replay": "study.running.replay",
    "simulate": "study.generators.longitudinal",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'itemsplit' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"itemsplit.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
