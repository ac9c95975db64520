"""Longitudinal item response models with item splitting, and Rasch trees."""

# Names load on first use, so that `itemsplit --help` and the Snakefile import no numerical library.
lazy from itemsplit.analyses.change.analysis import analyze
lazy from itemsplit.analyses.change.scale import check_scale
lazy from itemsplit.analyses.change.selection import select
lazy from itemsplit.analyses.change.separate_waves import compare_waves, item_stability
lazy from itemsplit.analyses.rasch_tree.analysis import andersen_test, conditional_fit
lazy from itemsplit.analyses.scoring import score, score_table
lazy from itemsplit.analyses.trees import tree
lazy from itemsplit.data.responses import Responses
lazy from itemsplit.errors import InputError
lazy from itemsplit.inference.comparison import compare_traits, likelihood_ratio
lazy from itemsplit.inference.item_tests import dependence_tests, drift_tests
lazy from itemsplit.inference.persons import person_scores
lazy from itemsplit.marginal.fitting import fit
lazy from itemsplit.model.saving import load
lazy from itemsplit.reading.reader import codebook, read
lazy from itemsplit.report.analysis.page import write_analysis
lazy from itemsplit.report.study.results import load_results
lazy from itemsplit.report.tree import write_tree_report
lazy from itemsplit.report.tree_figures import plot_model_test, plot_tree
lazy from itemsplit.study.generators.datasets import DataSet
lazy from itemsplit.study.generators.longitudinal import simulate
lazy from itemsplit.study.methods.outcomes import Outcome
lazy from itemsplit.study.running.replay import replay

__version__ = "0.2.0"

__all__ = [
    "DataSet",
    "InputError",
    "Outcome",
    "Responses",
    "analyze",
    "andersen_test",
    "check_scale",
    "codebook",
    "compare_traits",
    "compare_waves",
    "conditional_fit",
    "dependence_tests",
    "drift_tests",
    "fit",
    "item_stability",
    "likelihood_ratio",
    "load",
    "load_results",
    "person_scores",
    "plot_model_test",
    "plot_tree",
    "read",
    "replay",
    "score",
    "score_table",
    "select",
    "simulate",
    "tree",
    "write_analysis",
    "write_tree_report",
]
