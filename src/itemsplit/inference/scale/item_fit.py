"""Item fit given the sum score: Orlando and Thissen's S-X2, in Kang and Chen's form for ordered items."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from itemsplit.data.responses import MISSING
from itemsplit.inference.scale.wave import FEWEST_PERSONS, Wave
from itemsplit.model.sums import with_item

LEAST_EXPECTED = 1.0  # in a cell
FEWEST_ITEMS = 3
HIGHEST_SUM = 500  # beyond it the recursion takes many seconds


class ItemFit(NamedTuple):
    statistic: float = np.nan
    df: float = np.nan
    p: float = np.nan
    misfit: float = np.nan  # how far the mean answer at a sum lies from the model's, in SDs of the item


def complete(wave: Wave) -> np.ndarray:
    """The persons who have a sum score."""
    return (wave.answers != MISSING).all(axis=1)


def obstacle(wave: Wave) -> str | None:
    """Why item fit cannot be judged, if so."""
    if len(wave.curves) < FEWEST_ITEMS:
        return f"it needs {FEWEST_ITEMS} items whose answers vary"
    if sum(len(p) - 1 for p in wave.curves) > HIGHEST_SUM:
        return f"the sum score runs above {HIGHEST_SUM}"
    if complete(wave).sum() < FEWEST_PERSONS:
        return f"fewer than {FEWEST_PERSONS} persons answered every item"
    return None


def item_fits(wave: Wave) -> list[ItemFit]:
    if obstacle(wave):
        return [ItemFit()] * len(wave.curves)
    # An item has an intercept for each score but one, and a slope. With equal slopes the SD counts instead.
    # They cost degrees of freedom only as far as they were fitted to the persons in the tables.
    share = complete(wave).mean()
    return [
        ItemFit(*s_x2(observed, expected, round(share * len(slot.scores))), misfit(observed, expected))
        for slot, (observed, expected) in zip(wave.slots, tables(wave), strict=True)
    ]


def tables(wave: Wave) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each item's observed and expected counts, by sum and score."""
    persons = complete(wave)
    answers = wave.answers[persons]
    sums = answers.sum(axis=1)
    for i, rest in enumerate(_without_each(wave.curves, wave.prior(persons)[None])):
        # P(X = k, S = s) is the integral of P(X = k | theta) P(the others sum to s - k | theta).
        scores = len(wave.curves[i])
        joint = np.zeros((len(rest) + scores - 1, scores))
        for k, p in enumerate(wave.curves[i]):
            joint[k : k + len(rest), k] = rest @ p
        observed = np.bincount(sums * scores + answers[:, i], minlength=joint.size).reshape(joint.shape)
        given_sum = joint / np.maximum(joint.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        yield observed, given_sum * observed.sum(axis=1, keepdims=True)


def _without_each(items: list[np.ndarray], outside: np.ndarray) -> Iterator[np.ndarray]:
    """The distribution of the sum without each item in turn. Halving takes n log n steps, not n squared."""
    if len(items) == 1:
        yield outside
        return
    left, right = items[: len(items) // 2], items[len(items) // 2 :]
    yield from _without_each(left, reduce(with_item, right, outside))
    yield from _without_each(right, reduce(with_item, left, outside))


def s_x2(observed: np.ndarray, expected: np.ndarray, parameters: int) -> tuple[float, float, float]:
    """The statistic, its degrees of freedom and p."""
    # The two extreme sums fix the answer. The sums that rule out a score join the nearest that does not.
    top, cells = observed.shape[1] - 1, np.stack([observed, expected], axis=-1)[1:-1]
    cells = np.add.reduceat(cells, [0, *range(top, len(cells) - top + 1)])

    statistic, df = 0.0, -parameters
    for row in _pooled_sums(cells):
        pooled = _pooled_scores(row.tolist())
        statistic += sum([(o - e) ** 2 / e for o, e in pooled])
        df += len(pooled) - 1
    return (statistic, df, chdtrc(df, statistic)) if df > 0 else (np.nan, np.nan, np.nan)


def _pooled_sums(cells: np.ndarray) -> list[np.ndarray]:
    """Neighbouring sums are joined until two scores are expected often enough."""
    rows, pending = [], np.zeros(cells.shape[1:])
    for row in cells:
        pending = pending + row
        if sorted(pending[:, 1].tolist())[-2] >= LEAST_EXPECTED:
            rows.append(pending)
            pending = np.zeros(row.shape)
    return [*rows[:-1], rows[-1] + pending] if rows else []


def _pooled_scores(row: list[list[float]]) -> list[tuple[float, float]]:
    """Neighbouring scores are joined until each is expected often enough."""
    cells, observed, expected = [], 0.0, 0.0
    for o, e in row:
        observed, expected = observed + o, expected + e
        if expected >= LEAST_EXPECTED:
            cells.append((observed, expected))
            observed = expected = 0.0
    return [*cells[:-1], (cells[-1][0] + observed, cells[-1][1] + expected)]


def misfit(observed: np.ndarray, expected: np.ndarray) -> float:
    """The root mean square gap over persons, less what chance gives. Unlike S-X2 it does not grow with n."""
    scores, n = np.arange(observed.shape[1]), np.maximum(observed.sum(axis=1), 1)
    gaps = ((observed - expected) @ scores) ** 2 / n
    chance = expected @ scores**2 / n - (expected @ scores / n) ** 2
    counts = observed.sum(axis=0)
    squares = counts @ (scores - counts @ scores / counts.sum()) ** 2
    return np.sqrt(max((gaps - chance).sum(), 0) / squares) if squares else np.nan
