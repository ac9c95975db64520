"""The trait's distribution: normal, with a mean by group and wave, an SD by wave, and correlations."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

from itemsplit.model.correlations import STRUCTURES, Correlation
from itemsplit.model.parameters import CONSTANTS, Kind, Parameter


@dataclass(frozen=True)
class Trait:
    """Its parameters follow the constants in x: the means, then the SDs, then the angles."""

    waves: int
    groups: tuple[str, ...]  # none if all persons are one group
    structure: str  # of the correlations, as in STRUCTURES. One or two waves are "markov", whatever was asked
    sampled: bool = False  # whether to prefer points to the exact, but slow, grid of four waves

    @property
    def markov(self) -> bool:
        return self.structure == "markov"

    @property
    def name(self) -> str:
        return self.structure if self.waves > 2 else "free"

    @cached_property
    def correlation(self) -> Correlation:
        return STRUCTURES[self.structure](self.waves)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """The head of x, with the constants."""
        waves, groups = range(self.waves), self.groups or (None,)
        return (
            *CONSTANTS,
            *(Parameter(Kind.MEAN, wave=t, group=group) for group in groups for t in waves),
            *(Parameter(Kind.SD, wave=t) for t in waves),
            *(Parameter(Kind.ANGLE, wave=t, earlier=s) for s, t in self.correlation.pairs),
            *(
                Parameter(Kind.ANGLE, category=k + 1)
                for k in range(self.correlation.size - len(self.correlation.pairs))
            ),
        )

    @cached_property
    def means(self) -> list[list[int]]:
        """Positions in x, by group and wave."""
        positions = self._positions(Kind.MEAN)
        return [positions[first : first + self.waves] for first in range(0, len(positions), self.waves)]

    @cached_property
    def sds(self) -> list[int]:
        return self._positions(Kind.SD)

    @cached_property
    def angles(self) -> slice:
        return slice(len(self.parameters) - self.correlation.size, len(self.parameters))

    def _positions(self, kind: Kind) -> list[int]:
        return [p for p, parameter in enumerate(self.parameters) if parameter.kind is kind]

    def within(self, other: "Trait") -> bool:
        """Whether its correlations are a special case of the other's."""
        return other.structure in (self.structure, "free") or (self.markov and other.structure == "level")


@cache  # the many fits of a study then share what a trait has worked out
def normal_trait(waves: int, groups: tuple[str, ...], structure: str, sampled: bool = False) -> Trait:
    return Trait(waves, groups, structure if waves > 2 else "markov", sampled)


def simpler_than_free(waves: int) -> list[str]:
    """The structures that restrict the correlations of so many waves."""
    return [name for name, structure in STRUCTURES.items() if structure(waves).size < math.comb(waves, 2)]
