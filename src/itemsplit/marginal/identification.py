"""What the ties between parameters leave to be estimated."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from itemsplit.marginal.kernels.layout import Layout
from itemsplit.model.parameters import ONE
from itemsplit.model.structure import Slot
from itemsplit.model.ties import components


class Term(NamedTuple):
    """A term of a contrast: sign * mean[group, wave]."""

    sign: int
    group: int
    wave: int


class Identification:
    """Groups and waves that share a threshold share an origin, and waves that share a slope share a unit.

    Each tied set needs one mean fixed at 0 and, unless the slopes are 1, one SD fixed at 1.
    Only the set that holds the first group's first wave is on the scale of the results.
    """

    def __init__(self, slots: Sequence[Slot], layout: Layout) -> None:
        there = layout.masks[layout.first_mask[:-1]]
        waves, self._groups = range(len(there)), len(layout.totals)
        self.apart = [(s, t) for s, t in combinations(waves, 2) if not (there[s] & there[t]).any()]

        # Each group at each wave is a cell, numbered wave by wave.
        uses = {
            (slot.wave * self._groups + g, slot.intercepts)
            for g, answers in enumerate(layout.totals[:, layout.first_row[:-1]].tolist())
            for slot, count in zip(slots, answers, strict=True)
            if count
        }
        self._seen = {cell for cell, _ in uses}
        self._origin = components(len(waves) * self._groups, uses)
        self._on_scale = {intercepts for cell, intercepts in uses if self._origin[cell] == 0}
        self.fixed_means = [(cell % self._groups, cell // self._groups) for cell in set(self._origin)]

        self._unit = components(len(waves), {(slot.wave, slot.slope) for slot in slots})
        self._unit_slopes = slots[0].slope == ONE
        self.empty = sorted(set(waves) - {cell // self._groups for cell in self._seen})
        self.fixed_sds = self.empty if self._unit_slopes else sorted(set(self._unit))

    def is_seen(self, group: int, wave: int) -> bool:
        return wave * self._groups + group in self._seen

    def has_unit(self, wave: int) -> bool:
        """Whether the wave's SD and slopes are known."""
        return wave not in self.empty and (self._unit_slopes or self._unit[wave] == 0)

    def has_origin(self, group: int, wave: int) -> bool:
        """Whether the group's mean at the wave is known."""
        return self.is_seen(group, wave) and self._origin[wave * self._groups + group] == 0

    def unidentified(self, slots: Iterable[Slot]) -> frozenset[int]:
        """The positions of the slopes and intercepts that rest on an arbitrary unit or origin."""
        with_unit = set(filter(self.has_unit, range(len(self._unit))))
        found: set[int] = set()
        for slot in slots:
            if slot.wave not in with_unit:
                found.add(slot.slope)
            if slot.intercepts not in self._on_scale:
                found.update(slot.intercepts)
        return frozenset(found)

    def has_contrast(self, terms: Iterable[Term]) -> bool:
        """Whether the sum of these terms is known: the arbitrary origins must cancel."""
        signs: dict[int, int] = {}
        for sign, g, t in terms:
            if not (self.is_seen(g, t) and self.has_unit(t)):
                return False
            origin = self._origin[t * self._groups + g]
            signs[origin] = signs.get(origin, 0) + sign
        return not any(signs.values())
