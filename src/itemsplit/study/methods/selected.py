"""Fits of the items that the tests pick, with the error rates and power of that choice."""

from collections.abc import Collection
from statistics import fmean
from typing import Any

from itemsplit.analyses.change.selection import Selection, select
from itemsplit.marginal.fitting import compile_kernels
from itemsplit.study.generators.datasets import DataSet
from itemsplit.study.methods.locating import may_score
from itemsplit.study.methods.outcomes import Outcome

__all__ = ["compile_kernels"]


@may_score
def selected(data: DataSet, model: str, **options: Any) -> Outcome:
    """What `analyze --test shift` does."""
    selection = select(data.responses, model, **options)
    return Outcome(item_rates(selection, data), selection.final, detail=selection)


@may_score
def selected_one_pass(data: DataSet, model: str, test: str = "free", **options: Any) -> Outcome:
    """The paper's rule: each item is tested once, freely split, at an unadjusted 5%."""
    return selected(data, model, test=test, one_pass=True, **options)


def item_rates(selection: Selection, data: DataSet) -> dict[str, float | None]:
    dependent = set() if data.inert else set(data.dependent)
    independent = set(data.responses.items) - dependent
    drifting = set(data.drifting) - dependent
    flagged = set(selection.split)
    rejected = [item for item, test in selection.dependence.items() if test.p <= selection.procedure.alpha]
    return {
        "power": _share(dependent, flagged),
        "false_positive_rate": _share(independent, flagged),
        "any_false_positive": bool(flagged - dependent),
        "false_discovery_rate": _share(flagged, independent) or 0,
        "exact_selection": flagged == dependent,
        "test_size": _share(independent, rejected),
        "drift_power": _share(drifting, selection.drift),
        "drift_false_positive_rate": _share(independent - drifting, selection.drift),
    }


def _share(items: Collection[str], among: Collection[str]) -> float | None:
    return fmean(item in among for item in items) if items else None
