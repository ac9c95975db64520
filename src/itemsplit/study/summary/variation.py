"""How much of a result's variation over the setups each factor explains."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

REST = "the rest"  # interactions, and Monte Carlo error


def shares(
    values: np.ndarray, mcse: np.ndarray, factors: Mapping[str, Sequence[Any]]
) -> dict[str, tuple[float, float]]:
    """Each factor's sum of squares over the total, with its Monte Carlo SE. All have an entry per setup."""
    centred = values - values.mean()
    total = centred @ centred
    if not total > 1e-20 * (values @ values):
        return dict.fromkeys(factors, (math.nan, math.nan))

    explained, sizes = {}, []
    for factor, levels in factors.items():
        number = {level: at for at, level in enumerate(dict.fromkeys(levels))}
        group = np.array([number[level] for level in levels])
        explained[factor] = (np.bincount(group, centred) / np.bincount(group))[group]
        sizes.append(len(number))
    if math.prod(sizes) == len(values):  # only crossed factors share out the total
        explained[REST] = centred - sum(explained.values())

    found = {}
    for factor, part in explained.items():
        share = part @ part / total
        gradient = 2 * (part - share * centred) / total
        found[factor] = float(share), float(np.linalg.norm(gradient * mcse))
    return found
