"""Longitudinal item response models with item splitting, and Rasch trees."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `itemsplit --help` and the Snakefile import no numerical library.
_HOMES = {
    "DataSet": "study.datasets",
    "InputError": "errors",
    "Outcome": "study.outcomes",
    "Responses": "responses.data",
    "andersen_test": "trees.analysis",
    "conditional_fit": "trees.analysis",
    "tree": "trees.analysis",
    "plot_model_test": "report.tree_figures",
    "plot_tree": "report.tree_figures",
    "write_tree_report": "report.tree",
    "analyze": "longitudinal.analysis",
    "compare_waves": "longitudinal.separate_waves",
    "dependence_tests": "longitudinal.item_tests",
    "drift_tests": "longitudinal.item_tests",
    "item_stability": "longitudinal.separate_waves",
    "person_scores": "longitudinal.persons",
    "select": "longitudinal.selection",
    "write_analysis": "report.analysis.page",
    "fit": "longitudinal.fitting",
    "likelihood_ratio": "longitudinal.comparison",
    "read": "responses.reader",
    "replay": "study.replay",
    "simulate": "study.generate",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'itemsplit' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"itemsplit.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
