"""The trait's distribution: normal, with means, SDs and correlations by group, and covariates in its mean."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from itemsplit.model.correlations import STRUCTURES, Correlation
from itemsplit.model.parameters import CONSTANTS, Kind, Parameter


@dataclass(frozen=True)
class Trait:
    """Its parameters follow the constants in x: the means, the SDs, the angles and the coefficients."""

    waves: int
    groups: tuple[str, ...]  # none if all persons are one group
    structure: str  # of the correlations, as in STRUCTURES. One or two waves are "markov", whatever was asked
    sampled: bool = False  # whether to prefer points to the exact, but slow, grid of four waves
    shared: bool = True  # whether the groups have the same SDs and correlations
    covariates: tuple[str, ...] = ()  # the columns of `data.predictors`

    @property
    def markov(self) -> bool:
        return self.structure == "markov"

    @property
    def name(self) -> str:
        return self.structure if self.waves > 2 else "free"

    @cached_property
    def correlation(self) -> Correlation:
        return STRUCTURES[self.structure](self.waves)

    @property
    def covariances(self) -> range:
        """The groups that own SDs and correlations."""
        return range(1 if self.shared else len(self.groups))

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """The head of x, with the constants."""
        waves, groups, pairs = range(self.waves), self.groups or (None,), self.correlation.pairs
        owners = (None,) if self.shared else groups
        angles = [Parameter(Kind.ANGLE, wave=t, earlier=s) for s, t in pairs]
        angles += [Parameter(Kind.ANGLE, category=k + 1) for k in range(self.correlation.size - len(pairs))]
        return (
            *CONSTANTS,
            *(Parameter(Kind.MEAN, wave=t, group=group) for group in groups for t in waves),
            *(Parameter(Kind.SD, wave=t, group=group) for group in owners for t in waves),
            *(angle._replace(group=group) for group in owners for angle in angles),
            *(Parameter(Kind.COEFFICIENT, wave=t, covariate=name) for name in self.covariates for t in waves),
        )

    # Positions in x. Groups that share a parameter have the same position.

    @cached_property
    def means(self) -> list[list[int]]:
        """By group and wave."""
        return self._by_wave(Kind.MEAN)

    @cached_property
    def sds(self) -> list[list[int]]:
        """By group and wave."""
        return self._by_wave(Kind.SD) * (len(self.means) if self.shared else 1)

    @cached_property
    def coefficients(self) -> list[list[int]]:
        """By covariate and wave."""
        return self._by_wave(Kind.COEFFICIENT)

    @cached_property
    def angles(self) -> list[slice]:
        """By group."""
        first, size = self.all_sds.stop, self.correlation.size
        starts = [first + size * g * (not self.shared) for g in range(len(self.means))]
        return [slice(start, start + size) for start in starts]

    @cached_property
    def all_sds(self) -> slice:
        return slice(self.sds[0][0], self.sds[-1][-1] + 1)

    @cached_property
    def all_angles(self) -> slice:
        return slice(self.angles[0].start, self.angles[-1].stop)

    def _by_wave(self, kind: Kind) -> list[list[int]]:
        positions = [p for p, parameter in enumerate(self.parameters) if parameter.kind is kind]
        return [positions[first : first + self.waves] for first in range(0, len(positions), self.waves)]

    def of_covariance(self, group: int) -> list[int]:
        """A group's SDs and angles."""
        return [*self.sds[group], *range(self.angles[group].start, self.angles[group].stop)]

    def least_eigenvalue(self, x: np.ndarray) -> float:
        """Of any group's correlation matrix."""
        return min([self.correlation.least_eigenvalue(x[self.angles[g]]) for g in self.covariances])

    def covariance(self, x: np.ndarray, group: int) -> np.ndarray:
        sds = x[self.sds[group]]
        return self.correlation.matrix(x[self.angles[group]]) * np.outer(sds, sds)

    def within(self, other: Trait) -> bool:
        """Whether this is a special case of the other."""
        return (
            (other.structure in (self.structure, "free") or (self.markov and other.structure == "level"))
            and (self.shared or not other.shared)
            and set(self.covariates) <= set(other.covariates)
        )


@cache  # the many fits of a study then share what a trait has worked out
def normal_trait(
    waves: int,
    groups: tuple[str, ...],
    structure: str,
    sampled: bool = False,
    shared: bool = True,
    covariates: tuple[str, ...] = (),
) -> Trait:
    structure = structure if waves > 2 else "markov"
    return Trait(waves, groups, structure, sampled, shared or len(groups) < 2, covariates)


def simpler_than_free(waves: int) -> list[str]:
    """The structures that restrict the correlations of so many waves."""
    return [name for name, structure in STRUCTURES.items() if structure(waves).size < math.comb(waves, 2)]
