"""Longitudinal fits that are told the dependent items. Their `options` are keywords of `fit`."""

from typing import Any

from itemsplit.marginal.fitting import Fit, compile_kernels, fit
from itemsplit.study.generators.datasets import DataSet
from itemsplit.study.methods.locating import may_score

__all__ = ["compile_kernels"]


@may_score
def unsplit(data: DataSet, model: str, **options: Any) -> Fit:
    return fit(data.responses, model, **options)


@may_score
def split(data: DataSet, model: str, **options: Any) -> Fit:
    return fit(data.responses, model, split=data.dependent, **options)


@may_score
def split_drift(data: DataSet, model: str, **options: Any) -> Fit:
    """Also frees the drifting items. A split item's drift is part of its split."""
    return split(data, model, drift=[item for item in data.drifting if item not in data.dependent], **options)


@may_score
def split_shared_slope(data: DataSet, model: str, **options: Any) -> Fit:
    return split(data, model, split_form="shared_slope", **options)


@may_score
def split_symmetric(data: DataSet, model: str, **options: Any) -> Fit:
    return split(data, model, split_form="symmetric", **options)


@may_score
def oversplit(data: DataSet, model: str, extra: int = 4, **options: Any) -> Fit:
    """Also splits `extra` items without dependence, spread evenly over the test. One anchor always stays."""
    clean = [item for item in data.responses.items if item not in data.dependent]
    extra = min(extra, len(clean) - 1)
    needless = [clean[(2 * number + 1) * len(clean) // (2 * extra)] for number in range(extra)]
    return fit(data.responses, model, split=[*data.dependent, *needless], **options)
