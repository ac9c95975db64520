"""The trait's distribution: normal, with a mean by group and wave, an SD by wave, and correlations."""

from dataclasses import dataclass
from functools import cache, cached_property

from itemsplit.model.correlations import Correlation, FreeCorrelation, MarkovCorrelation
from itemsplit.model.parameters import CONSTANTS, Kind, Parameter


@dataclass(frozen=True)
class Trait:
    """Its parameters follow the constants in x: the means, then the SDs, then the angles."""

    waves: int
    groups: tuple[str, ...]  # none if all persons are one group
    markov: bool  # true of one or two waves, whatever was asked

    @property
    def name(self) -> str:
        return "markov" if self.markov and self.waves > 2 else "free"

    @cached_property
    def correlation(self) -> Correlation:
        return MarkovCorrelation(self.waves) if self.markov else FreeCorrelation(self.waves)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """The head of x, with the constants."""
        waves, groups = range(self.waves), self.groups or (None,)
        return (
            *CONSTANTS,
            *(Parameter(Kind.MEAN, wave=t, group=group) for group in groups for t in waves),
            *(Parameter(Kind.SD, wave=t) for t in waves),
            *(Parameter(Kind.ANGLE, wave=t, earlier=s) for s, t in self.correlation.pairs),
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
        return self.markov or not other.markov


@cache  # the many fits of a study then share what a trait has worked out
def normal_trait(waves: int, groups: tuple[str, ...], markov: bool) -> Trait:
    return Trait(waves, groups, markov or waves <= 2)
