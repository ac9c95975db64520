"""Categories that are nowhere the most likely answer: what disordered thresholds mean, in any family."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from itemsplit.inference.scale.wave import Wave

NODES = 201
TINY = 1e-300


class Category(NamedTuple):
    item: int
    score: int
    n: int
    peak: float  # the most that its probability reaches, as a share of the likeliest other answer's
    log_se: float  # roughly the standard error of log(peak)
    neighbour: int  # the rarer of the two scores beside it


def inner_categories(wave: Wave) -> Iterator[Category]:
    """An item's lowest and highest answer always win at the ends of the trait, so they are left out."""
    for i, slot in enumerate(wave.slots):
        if not (inner := range(slot.scores[0] + 1, slot.scores[-1])):
            continue
        # A flat item's curves cross far outside the persons' range, but never far from its thresholds.
        own = wave.thresholds(i) or [0.0]
        p = np.hstack([wave.curves[i], wave.curves_at(i, np.linspace(min(own), max(own), NODES))]) + TINY
        counts = wave.counts(i)
        for k in inner:
            peak = (p[k] / np.delete(p, k, axis=0).max(axis=0)).max() if counts[k] else 0.0
            # At the peak both neighbours are equally likely, so it is about n / sqrt(below * above).
            below, n, above = counts[k - 1 : k + 2] + 0.5
            log_se = np.sqrt(1 / n + 1 / (4 * below) + 1 / (4 * above))
            yield Category(i, k, int(counts[k]), peak, log_se, k - 1 if below < above else k + 1)
