"""Gives a method the option `scores`. It stands apart, so that only such methods depend on the scorer."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

from itemsplit.study.generators.datasets import DataSet
from itemsplit.study.methods.outcomes import outcome_of
lazy from itemsplit.inference.persons import person_scores


def may_score(method: Callable[..., Any]) -> Callable[..., Any]:
    """`scores` adds the person scores of whichever fit the method ends with."""

    @wraps(method)
    def scoring(data: DataSet, model: str, scores: str | bool = False, **options: Any) -> Any:
        result = method(data, model, **options)
        if not scores:
            return result
        outcome = outcome_of(result)
        table = person_scores(outcome.fit, scores if isinstance(scores, str) else "wle")
        return replace(outcome, scores=table, detail=outcome.detail or outcome.fit)

    return scoring
