"""How often trees on subsamples choose each covariate and each cut point."""

from collections import Counter
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from itemsplit.errors import InputError
from itemsplit.parallel import serial_blas, thread_map
from itemsplit.progress import track
from itemsplit.trees.growth import grow
from itemsplit.trees.nodes import Node, Persons, Settings

FRACTION = 0.8  # of the persons, in each refit
MAX_REFITS = 100_000
_Choice = tuple[str, str]  # a covariate, and its left side in words


@dataclass(frozen=True)
class Stability:
    """Shares of the refits."""

    refits: int
    fraction: float
    seed: int
    selected: dict[str, float]  # covariate -> the share of trees that split on it
    at_root: dict[str, float]
    cuts: dict[str, dict[str, float]]  # covariate -> left side -> the share of trees with it, highest first
    leaves: dict[int, float]  # number of leaves -> share

    def to_dict(self) -> dict[str, Any]:
        """Plain values."""
        return vars(self) | {"leaves": {str(count): share for count, share in self.leaves.items()}}

    def commonest_cuts(self, covariate: str, most: int) -> str:
        """In words, each with its share."""
        return "; ".join(f"{cut} ({share:.0%})" for cut, share in list(self.cuts[covariate].items())[:most])

    def __str__(self) -> str:
        lines = [f"Stability in {self.refits} refits on {self.fraction:.0%} of the persons:"]
        for name, share in self.selected.items():
            cuts = self.commonest_cuts(name, 3)
            where = f", at the root in {self.at_root[name]:.0%}. Left sides: {cuts}" if cuts else ""
            lines.append(f"  {name}: chosen in {share:.0%}{where}")
        return "\n".join(lines)


def check_refits(refits: int, fraction: float = FRACTION, seed: int = 0) -> None:
    """Refuse what `stability` cannot use."""
    if not (isinstance(refits, Integral) and 1 <= refits <= MAX_REFITS):
        raise InputError(f"The number of refits must be from 1 to {MAX_REFITS:,}, not {refits!r}.")
    if not 0 < fraction < 1:
        raise InputError(f"The fraction of persons in a refit must be above 0 and below 1, not {fraction!r}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"The seed must be a whole number of at least 0, not {seed!r}.")


def stability(persons: Persons, settings: Settings, refits: int, fraction: float, seed: int) -> Stability:
    """Persons are drawn without replacement: a person drawn twice would make the tests reject too often."""
    check_refits(refits, fraction, seed)
    n = len(persons.sample)

    def refit(number: int) -> list[_Choice]:
        rows = np.random.default_rng([seed, number]).permutation(n)[: max(1, round(fraction * n))]
        return _choices(grow(persons.take(np.sort(rows)), settings)[0])

    with serial_blas():
        trees = list(track(thread_map(refit, range(refits)), "Refitting on subsamples", refits))
    names = [covariate.name for covariate in persons.covariates]
    cuts = Counter(choice for choices in trees for choice in sorted(set(choices))).most_common()
    sizes = Counter(len(choices) + 1 for choices in trees)
    return Stability(
        refits=int(refits),
        fraction=float(fraction),
        seed=int(seed),
        selected={name: sum(name in dict(choices) for choices in trees) / refits for name in names},
        at_root={name: sum(name in dict(choices[:1]) for choices in trees) / refits for name in names},
        cuts={name: {cut: count / refits for (on, cut), count in cuts if on == name} for name in names},
        leaves={size: sizes[size] / refits for size in sorted(sizes)},
    )


def _choices(root: Node) -> list[_Choice]:
    return [
        (node.split.variable, node.split.sides(mention_missing=False)[0])
        for node in root.walk()
        if node.split
    ]
