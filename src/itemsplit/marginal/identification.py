"""What the ties between parameters leave to be estimated."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations, pairwise, starmap
from typing import NamedTuple

from itemsplit.marginal.kernels.layout import Layout
from itemsplit.marginal.sample import Sample
from itemsplit.marginal.slots import REMEMBERED
from itemsplit.model.parameters import ONE
from itemsplit.model.structure import Slot, Structure
from itemsplit.model.ties import components

Pairs = tuple[tuple[int, int], ...]  # of waves


class Term(NamedTuple):
    """A term of a contrast: sign * mean[group, wave]."""

    sign: int
    group: int
    wave: int


class Identification:
    """Groups and waves that share a threshold share an origin, and waves that share a slope share a unit.

    Each tied set needs one mean fixed at 0 and, unless the slopes are 1, one SD fixed at 1.
    Only the set that holds the first group's first wave is on the scale of the results. If some items are
    known, it is the set that holds those, and nothing in it is fixed.
    """

    def __init__(self, structure: Structure, answered: tuple[bytes, ...], apart: tuple[Pairs, ...]) -> None:
        """`answered` says by group and slot whether anybody did. `apart` is as in `identify`."""
        slots, trait, self._groups = structure.pieces, structure.model.trait, len(answered)
        self.apart, waves = list(map(list, apart)), range(trait.waves)

        # Each group at each wave is a cell, numbered wave by wave. All that is known counts as one tie.
        known = structure.known_values
        self._ties = {
            slot.intercepts: () if slot.intercepts[0] in known else slot.intercepts for slot in slots
        }
        uses = {
            (slot.wave * self._groups + g, self._ties[slot.intercepts])
            for g, answers in enumerate(answered)
            for slot, any_answer in zip(slots, answers, strict=True)
            if any_answer
        }
        self._seen = {cell for cell, _ in uses}
        self._origin = components(len(waves) * self._groups, uses)
        self.is_absolute = bool(known)
        self._scale = next((self._origin[cell] for cell, tie in uses if not tie), 0)
        self._on_scale = {tie for cell, tie in uses if self._origin[cell] == self._scale}
        origins = set(self._origin) - ({self._scale} if known else set())
        self.fixed_means = [(cell % self._groups, cell // self._groups) for cell in origins]

        self._unit = components(len(waves), {(s.wave, ONE if s.slope in known else s.slope) for s in slots})
        self._scale_unit = self._unit[self._scale // self._groups]
        self._unit_slopes = slots[0].slope == ONE
        self.empty = sorted(set(waves) - {cell // self._groups for cell in self._seen})
        units = set(self._unit) - ({self._scale_unit} if known else set())
        self.fixed_sds = [(self._first_seen(t), t) for t in (self.empty if self._unit_slopes else units)]
        if not trait.shared:
            self.fixed_sds += [(g, t) for g in range(self._groups) for t in waves if not self.is_seen(g, t)]

    def _first_seen(self, wave: int) -> int:
        return next((g for g in range(self._groups) if self.is_seen(g, wave)), 0)

    def is_seen(self, group: int, wave: int) -> bool:
        return wave * self._groups + group in self._seen

    def has_unit(self, wave: int) -> bool:
        """Whether the wave's SD and slopes are known."""
        return wave not in self.empty and (self._unit_slopes or self._unit[wave] == self._scale_unit)

    def has_origin(self, group: int, wave: int) -> bool:
        """Whether the group's mean at the wave is known."""
        return self.is_seen(group, wave) and self._origin[wave * self._groups + group] == self._scale

    def unidentified(self, slots: Iterable[Slot]) -> frozenset[int]:
        """The positions of the slopes and intercepts that rest on an arbitrary unit or origin."""
        with_unit = set(filter(self.has_unit, range(len(self._unit))))
        found: set[int] = set()
        for slot in slots:
            if slot.wave not in with_unit:
                found.add(slot.slope)
            if self._ties[slot.intercepts] not in self._on_scale:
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
        return not any(
            sign for origin, sign in signs.items() if origin != self._scale or not self.is_absolute
        )


_remembered = lru_cache(maxsize=REMEMBERED)(Identification)


def identify(structure: Structure, sample: Sample, layout: Layout) -> Identification:
    there, trait = layout.masks[layout.first_mask[:-1]], structure.model.trait
    places = [slice(None)] if trait.shared else starmap(slice, pairwise(sample.first_person))
    # The pairs of waves that nobody was seen at, for each group that owns correlations.
    pairs = list(combinations(range(trait.waves), 2))
    apart = tuple(
        tuple((s, t) for s, t in pairs if not (there[s, own] & there[t, own]).any()) for own in places
    )
    return _remembered(structure, tuple(map(bytes, layout.totals[:, layout.first_row[:-1]] > 0)), apart)
