"""Person scores, judged against the true traits. Each result describes one data set."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from itemsplit.model.estimates import Z95


def judged(scores: Any, theta: np.ndarray | None, on_scale: np.ndarray | None) -> dict[str, float | None]:
    """`scores` are an array by person and wave, or a table as from `person_scores`.

    `on_scale` is theta on the scores' scale. Where that is NaN, only the correlations have a meaning.
    """
    if theta is None or on_scale is None:
        raise ValueError("scores cannot be judged, since the generator gave its DataSet no `theta`")
    found: dict[str, float | None] = {}
    for (kind, wave), (score, se), true, scaled in zip(
        _quantities(theta.shape[1]), _columns(scores, theta.shape), _both(theta), _both(on_scale), strict=True
    ):
        has = np.isfinite(score)
        error = (score - scaled)[has]
        is_known = has.any() and np.isfinite(error).all()
        varies = has.sum() > 1 and np.ptp(score[has]) > 0 and np.ptp(true[has]) > 0
        own = {
            "bias": error.mean() if is_known else None,
            "rmse": np.sqrt(np.mean(error**2)) if is_known else None,
            "coverage": np.mean(np.abs(error) <= Z95 * se[has]) if is_known and se is not None else None,
            "correlation": np.corrcoef(score[has], true[has])[0, 1] if varies else None,
            "share": has.mean(),
        }
        found |= {f"{kind}{wave}_{measure}": value for measure, value in own.items()}
    return found


def _quantities(waves: int) -> list[tuple[str, int]]:
    return [("score", t + 1) for t in range(waves)] + [("change_score", t + 1) for t in range(1, waves)]


def _both(by_wave: np.ndarray) -> np.ndarray:
    """The locations, and then the changes from the first wave."""
    return np.concatenate([by_wave, by_wave[:, 1:] - by_wave[:, :1]], axis=1).T


def _columns(scores: Any, shape: tuple[int, ...]) -> Iterator[tuple[np.ndarray, Any]]:
    """Each quantity's values, with their standard errors if there are any."""
    is_table, waves = "theta1" in getattr(scores, "columns", ()), range(1, shape[1] + 1)
    values = np.asarray(scores[[f"theta{t}" for t in waves]] if is_table else scores, float)
    if values.shape != shape:
        raise ValueError(f"scores need the shape {shape}, by person and wave, not {values.shape}")
    ses = [*(f"se{t}" for t in waves), *(f"change{t}_se" for t in waves[1:])]
    for column, name in zip(_both(np.where(np.isfinite(values), values, np.nan)), ses, strict=True):
        yield column, np.asarray(scores[name], float) if is_table and name in scores.columns else None
