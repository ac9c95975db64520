"""A group with its own SDs and correlations needs some persons at a wave, or its interval there is chance."""

import numpy as np

from itemsplit.marginal.sample import Sample
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.model.traits import Trait

FEWEST_IN_A_GROUP = 5


class FollowUp:
    def __init__(self, sample: Sample, trait: Trait) -> None:
        self.groups, self.waves = trait.groups, sample.data.waves
        self.thin: dict[tuple[str, int], int] = {}  # by group and later wave: some persons, but too few
        for g, group in enumerate(() if trait.shared else self.groups):
            own = sample.by_item[:, :, sample.first_person[g] : sample.first_person[g + 1]]
            counts = enumerate(np.count_nonzero((own >= 0).any(axis=1), axis=1).tolist())
            self.thin |= {(group, t): count for t, count in counts if t and 0 < count < FEWEST_IN_A_GROUP}

    def suffices(self, parameter: Parameter) -> bool:
        """Whether it needs none of the thin cells. A parameter without a group is the reference group's."""
        if not self.thin or parameter.covariate:
            return True
        groups = {parameter.group or self.groups[0]}
        if parameter.kind in (Kind.DIFFERENCE, Kind.ADJUSTED):
            groups.add(self.groups[0])
        return not any(group in groups and t in (parameter.wave, parameter.earlier) for group, t in self.thin)

    def shortfalls(self) -> list[str]:
        return [
            f"Only {count} of the persons in group {group} answered at wave {self.waves[t]}. It takes "
            f"{FEWEST_IN_A_GROUP} to speak for a group, so its change to that wave is not reported, nor "
            "compared with another group's."
            for (group, t), count in self.thin.items()
        ]
