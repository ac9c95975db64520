"""A model applied to a sample: its parameters, which of them are free, and its likelihood."""

import math
from functools import cached_property

import numpy as np

from itemsplit.errors import InputError
from itemsplit.marginal.arrays import lay_out, slot_table
from itemsplit.marginal.box import BOUNDS, FROM_ZERO, LEAST_SD, Box
from itemsplit.marginal.engines.choice import MOST_EXACT_WAVES, engine_for
from itemsplit.marginal.follow_up import FollowUp
from itemsplit.marginal.identification import identify
from itemsplit.marginal.likelihood import Likelihood
from itemsplit.marginal.ordering import Ordering
from itemsplit.marginal.penalties import Belief, NormalPrior, Penalised
from itemsplit.marginal.sample import Sample
from itemsplit.marginal.screening import Screening
from itemsplit.marginal.slots import counted, structure_of
from itemsplit.marginal.tied import Tied
from itemsplit.model.joint import ALIKE, SHARE_PRIOR, STRENGTH_PRIOR, causes_of
from itemsplit.model.model import Model
from itemsplit.model.parameters import ONE, ZERO, Kind, Place
from itemsplit.model.structure import Structure
from itemsplit.model.treatments import SHIFT_PRIOR, Varies

MAX_PARAMETERS = 6000  # the information matrix is dense
# A large model with fewer answers takes many minutes, only to find that hundreds of slopes run away.
LARGE, ANSWERS_PER_PARAMETER = 2500, 10
UNSEEN_ANGLE = math.pi / 3  # any angle serves where the likelihood does not depend on it, but not rho = 1


class Design:
    def __init__(self, sample: Sample, model: Model) -> None:
        self.sample, self.model, self.trait = sample, model, model.trait
        self.structure = structure = structure_of(model, sample)
        self.size = len(structure.index)
        self._require_few_parameters()
        if not structure.fitted:
            raise InputError("No item has two different answers, so there is nothing to fit.")

        self.slot_table = slot_table(structure)
        self.layout = lay_out(structure, self.slot_table, sample)
        self.identification = identify(structure, sample, self.layout)
        self.causes, self.follow_up = causes_of(structure), FollowUp(sample, self.trait)
        self.box = self._box()
        redundant = sum(map(self.trait.correlation.redundant_angles, self.identification.apart))
        self.n_parameters = int(np.count_nonzero(self.box.free)) - redundant

        self.engine = engine_for(structure, sample, self.layout)
        self.likelihood: Likelihood = self.engine
        self.ordering = Ordering(structure, sample) if model.family.cumulative else None
        if self.ordering:
            self.likelihood = Penalised(self.likelihood, self.ordering)
        self.screening = Screening(structure, sample, model.entry) if model.entry else None
        if self.screening:
            self.likelihood = Penalised(self.likelihood, self.screening)
        if self.causes:
            self.likelihood = Tied(self.likelihood, self.causes)
        shifted = [slot for slot in structure.fitted if slot.shift != ZERO]
        self.penalised = sorted({slot.shift for slot in shifted if model.treatments[slot.item].penalised})
        self.prior = self._prior()
        if self.prior.positions:
            self.likelihood = Penalised(self.likelihood, self.prior)

    def _require_few_parameters(self) -> None:
        answers = int(self.sample.frequencies.sum())
        limit = min(max(answers // ANSWERS_PER_PARAMETER, LARGE), MAX_PARAMETERS)
        if self.size > limit:
            given = f" for {answers:,} answers" * (limit < MAX_PARAMETERS)
            is_split = any(how.intercepts is Varies.BY_PREVIOUS for how in self.model.treatments)
            fewer = "Use --split-form shifted or fewer splits, or" if is_split else "Choose fewer items, or"
            raise InputError(
                f"The model has {self.size} parameters, and the limit is {limit}{given}. "
                f"{fewer} join categories with --merge."
            )

    def _prior(self) -> NormalPrior:
        beliefs, trait = [Belief([p], sd=SHIFT_PRIOR) for p in self.penalised], self.trait
        if self.causes:
            beliefs.append(Belief(self.causes.strengths, sd=STRENGTH_PRIOR, spread=STRENGTH_PRIOR))
            beliefs.append(Belief([self.causes.share], *SHARE_PRIOR))
        # The fits beside a joint model get the next prior too, where many waves would leave them singular.
        elif not (trait.sampled and trait.waves >= MOST_EXACT_WAVES):
            return NormalPrior(beliefs)
        owned = [trait.of_covariance(g) for g in trait.covariances]
        if self.model.entry and not self.model.entry.groups:  # it leaves first means as poorly known as SDs
            owned = [[*own, trait.means[g][0]] for g, own in enumerate(owned)]
        alike = [
            [p for p in same if self.box.free[p] or p in (trait.sds[0][0], trait.means[0][0])]
            for same in zip(*owned, strict=True)
        ]
        return NormalPrior(beliefs + [Belief(same, spread=ALIKE) for same in alike if len(same) > 1])

    def expanded(self, x: np.ndarray) -> np.ndarray:
        """With the shifts and variances that follow from the joint model's parameters."""
        return self.causes.expanded(x) if self.causes else x.copy()

    def is_possible(self, x: np.ndarray) -> bool:
        """Whether the thresholds of graded items are in order."""
        return not self.ordering or self.ordering.value(self.expanded(x)) < math.inf

    def _box(self) -> Box:
        trait, known = self.trait, self.identification
        upper = np.array([BOUNDS.get(parameter.kind, np.inf) for parameter in self.structure.index])
        lower = -upper
        lower[trait.all_sds] = LEAST_SD
        fixed = {ZERO: 0.0, ONE: 1.0} | self.structure.known_values
        if self.model.has_stable_effects:
            lower[self.positions(*FROM_ZERO)] = 0.0
        if self.causes:  # these follow from others, so the search leaves them alone
            fixed |= dict.fromkeys(self.causes.shifts + self.causes.variances, 0.0)
        fixed |= {trait.means[g][t]: 0.0 for g, t in known.fixed_means}
        fixed |= {trait.sds[g][t]: 1.0 for g, t in known.fixed_sds}
        for angles, apart in zip(trait.angles, known.apart, strict=False):
            fixed |= {angles.start + k: UNSEEN_ANGLE for k in trait.correlation.unseen_angles(apart)}
        for p, value in fixed.items():
            lower[p] = upper[p] = value
        return Box(lower, upper, (trait.all_angles.start, trait.all_angles.stop))

    @cached_property
    def slopes(self) -> np.ndarray:
        """The positions of the estimated slopes."""
        slopes = self.positions(Kind.SLOPE)
        return slopes[self.box.free[slopes]]

    def positions(self, *kinds: Kind) -> np.ndarray:
        return np.array([p for each, p in self.structure.index.items() if each.kind in kinds], dtype=int)

    @cached_property
    def counted(self) -> Structure:
        return counted(self.structure, self.sample)

    @cached_property
    def n_responses(self) -> int:
        return sum([slot.n for slot in self.counted.slots])

    @property
    def n_left_out(self) -> int:
        """For want of a previous answer."""
        return int(self.sample.frequencies.sum()) - self.n_responses

    @cached_property
    def dimension(self) -> int:
        """The free parameters, counting the infinite intercept of a category that one version lacks.

        Such a category raises the likelihood like any other parameter, so tests must pay for it.
        """
        categories = (self.sample.frequencies.sum(axis=0) > 0).sum(axis=1).tolist()
        lacking: dict[tuple[int, Place], int] = {}  # by the owner of a set of intercepts
        for slot in self.structure.slots:
            if len(slot.scores) < categories[slot.item]:
                varies = (
                    self.model.treatments[slot.item].intercepts if slot.version.is_later else Varies.NEVER
                )
                lacking[slot.item, varies.owner(slot.wave, slot.previous)] = categories[slot.item] - len(
                    slot.scores
                )
        return self.n_parameters + sum(lacking.values())
