"""How often trees on subsamples choose each covariate and each cut point."""

from collections import Counter
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from itemsplit.errors import InputError, require_seed
from itemsplit.parallel import serial_blas, thread_map
from itemsplit.partition.growth import grow
from itemsplit.partition.nodes import GrowthSettings, Persons, Split
from itemsplit.progress import track

FRACTION = 0.8  # of the persons, in each refit
MAX_REFITS = 100_000


class _Choice(NamedTuple):
    covariate: str
    left_side: str
    cut: float | None  # of a numeric covariate


@dataclass(frozen=True)
class Stability:
    """Shares of the refits."""

    refits: int
    fraction: float
    seed: int
    selected: dict[str, float]  # covariate -> the share of trees that split on it
    at_root: dict[str, float]
    cuts: dict[str, dict[str, float]]  # covariate -> left side -> the share of trees with it, highest first
    cut_quartiles: dict[str, list[float]]  # of all cuts on a numeric covariate, which may never repeat
    leaves: dict[int, float]  # number of leaves -> share

    def to_dict(self) -> dict[str, Any]:
        """Plain values."""
        return vars(self) | {"leaves": {str(count): share for count, share in self.leaves.items()}}

    def commonest_cuts(self, covariate: str, most: int) -> str:
        """In words, each with its share; or, where no cut point is common, where most of them lie."""
        cuts = list(self.cuts[covariate].items())
        if covariate in self.cut_quartiles and len(cuts) > 3 * most and cuts[0][1] < 0.25:
            low, median, high = self.cut_quartiles[covariate]
            return f"≤ {median:.4g} at the median, with half of the cuts from {low:.4g} to {high:.4g}"
        return "; ".join(f"{cut} ({share:.0%})" for cut, share in cuts[:most])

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
    require_seed(seed)


def stability(
    persons: Persons, settings: GrowthSettings, refits: int, fraction: float, seed: int
) -> Stability:
    """Persons are drawn without replacement: a person drawn twice would make the tests reject too often."""
    check_refits(refits, fraction, seed)
    n = len(persons)

    def refit(number: int) -> list[_Choice]:
        rows = np.random.default_rng([seed, number]).permutation(n)[: max(1, round(fraction * n))]
        root, _ = grow(persons.take(np.sort(rows)), settings)
        return [_choice(node.split) for node in root.walk() if node.split]

    with serial_blas():
        trees = list(track(thread_map(refit, range(refits)), "Refitting on subsamples", refits))
    names = [covariate.name for covariate in persons.covariates]
    cuts = Counter(
        side for choices in trees for side in sorted({(c.covariate, c.left_side) for c in choices})
    ).most_common()
    points = {x: [c.cut for t in trees for c in t if c.covariate == x and c.cut is not None] for x in names}
    sizes = Counter(len(choices) + 1 for choices in trees)
    return Stability(
        refits=int(refits),
        fraction=float(fraction),
        seed=int(seed),
        selected={name: sum(any(c.covariate == name for c in t) for t in trees) / refits for name in names},
        at_root={name: sum(t[0].covariate == name for t in trees if t) / refits for name in names},
        cuts={name: {cut: count / refits for (on, cut), count in cuts if on == name} for name in names},
        cut_quartiles={x: np.quantile(at, [0.25, 0.5, 0.75]).tolist() for x, at in points.items() if at},
        leaves={size: sizes[size] / refits for size in sorted(sizes)},
    )


def _choice(split: Split) -> _Choice:
    cut = split.cut if split.covariate.kind == "numeric" else None
    return _Choice(split.variable, split.sides(mention_missing=False)[0], cut)
