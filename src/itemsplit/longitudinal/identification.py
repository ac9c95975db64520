"""What the ties between parameters leave to be estimated."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations, pairwise
from typing import TYPE_CHECKING

import numpy as np

from itemsplit.longitudinal.kernels.layout import ONE, Layout

if TYPE_CHECKING:
    from itemsplit.longitudinal.design import Slot


class Identification:
    """Waves that share a threshold share an origin, and waves that share a slope share a unit.

    Each set of tied waves needs one mean fixed at 0 and, unless the slopes are 1, one SD fixed at 1.
    Only the set that holds wave 1 is on the scale of the results.
    """

    def __init__(self, slots: Sequence["Slot"], layout: Layout, first_person: np.ndarray) -> None:
        there = layout.masks[layout.first_mask[:-1]]
        waves = range(len(there))
        self.seen = [  # by group and wave
            there[:, first:last].any(axis=1).tolist() for first, last in pairwise(first_person.tolist())
        ]
        self.apart = [(s, t) for s, t in combinations(waves, 2) if not (there[s] & there[t]).any()]

        self.origin = _components(waves, {(slot.wave, slot.intercepts) for slot in slots})
        self.unit = _components(waves, {(slot.wave, slot.slope) for slot in slots})
        self.unit_slopes = slots[0].slope == ONE

        cells = [(g, t) for t in waves for g in range(len(self.seen))]
        self.fixed_means = [(g, t) for g, t in cells if not self.seen[g][t]]
        references: dict[int, tuple[int, int]] = {}
        for g, t in cells:
            if self.seen[g][t]:
                references.setdefault(self.origin[t], (g, t))
        self.fixed_means += references.values()
        self.empty = [t for t in waves if self.origin[t] not in references]
        self.fixed_sds = self.empty if self.unit_slopes else sorted(set(self.unit))

    def has_unit(self, wave: int) -> bool:
        """Whether the wave's SD is known."""
        return wave not in self.empty and (self.unit_slopes or self.unit[wave] == 0)

    def has_origin(self, wave: int) -> bool:
        """Whether the wave's means and thresholds are known."""
        return wave not in self.empty and self.origin[wave] == 0

    def has_contrast(self, terms: Iterable[tuple[int, int, int]]) -> bool:
        """Whether a sum of sign * mean[group, wave] is known: the origins of other scales must cancel."""
        loose: dict[int, int] = {}
        for sign, g, t in terms:
            if not (self.seen[g][t] and self.has_unit(t)):
                return False
            if not (self.has_origin(t) and self.seen[0][0]):
                loose[self.origin[t]] = loose.get(self.origin[t], 0) + sign
        return not any(loose.values())


def _components(waves: range, uses: set[tuple[int, Hashable]]) -> list[int]:
    """For each wave, the earliest that it is tied to through parameters that both use."""
    component = list(waves)
    first_use: dict[Hashable, int] = {}
    for t, s in {(t, first_use.setdefault(parameter, t)) for t, parameter in uses}:
        kept, merged = sorted((component[s], component[t]))
        component = [kept if label == merged else label for label in component]
    return component
