"""A model applied to a sample: its parameters, which of them are free, and its likelihood."""

import math
from functools import cached_property

import numpy as np

from itemsplit.errors import InputError
from itemsplit.marginal.arrays import lay_out, slot_table
from itemsplit.marginal.box import BOUNDS, FROM_ZERO, LEAST_SD, Box
from itemsplit.marginal.engines.choice import engine_for
from itemsplit.marginal.identification import Identification
from itemsplit.marginal.likelihood import Likelihood
from itemsplit.marginal.penalties import NormalPrior, Penalised
from itemsplit.marginal.sample import Sample
from itemsplit.marginal.slots import structure_of
from itemsplit.marginal.tied import Tied
from itemsplit.model.joint import SHARE_PRIOR, STRENGTH_PRIOR, causes_of
from itemsplit.model.model import Model
from itemsplit.model.parameters import ONE, ZERO, Kind, Place
from itemsplit.model.treatments import SHIFT_PRIOR, Varies

MAX_PARAMETERS = 6000  # the information matrix is dense
UNSEEN_ANGLE = math.pi / 3  # any angle serves where the likelihood does not depend on it, but not rho = 1


class Design:
    def __init__(self, sample: Sample, model: Model) -> None:
        self.sample, self.model, self.trait = sample, model, model.trait
        self.structure = structure = structure_of(model, sample)
        self.size = len(structure.index)
        if self.size > MAX_PARAMETERS:
            raise InputError(f"The model has {self.size} parameters, and the limit is {MAX_PARAMETERS}.")
        if not structure.fitted:
            raise InputError("No item has two different answers, so there is nothing to fit.")
        self.n_responses = sum([slot.n for slot in structure.slots])
        self.n_left_out = int(sample.frequencies.sum()) - self.n_responses  # for want of a previous answer

        self.slot_table = slot_table(structure)
        self.layout = lay_out(structure, self.slot_table, sample)
        self.identification = Identification(structure.fitted, self.layout)
        self.causes = causes_of(structure)
        self.box = self._box()
        redundant = self.trait.correlation.redundant_angles(self.identification.apart)
        self.n_parameters = int(np.count_nonzero(self.box.free)) - redundant

        shifted = [slot for slot in structure.fitted if slot.shift != ZERO]
        self.penalised = sorted({slot.shift for slot in shifted if model.treatments[slot.item].penalised})
        priors = dict.fromkeys(self.penalised, (0.0, SHIFT_PRIOR))
        self.engine = engine_for(structure, sample, self.layout)
        self.likelihood: Likelihood = self.engine
        if self.causes:
            priors |= dict.fromkeys(self.causes.strengths, (0.0, STRENGTH_PRIOR))
            priors[self.causes.share] = 0.5, SHARE_PRIOR
            self.likelihood = Tied(self.likelihood, self.causes)
        self.prior = NormalPrior(priors)
        if priors:
            self.likelihood = Penalised(self.likelihood, self.prior)

    def _box(self) -> Box:
        trait, known = self.trait, self.identification
        upper = np.array([BOUNDS.get(parameter.kind, np.inf) for parameter in self.structure.index])
        lower = -upper
        lower[trait.sds] = LEAST_SD
        fixed = {ZERO: 0.0, ONE: 1.0}
        if self.model.has_stable_effects:
            lower[self.positions(*FROM_ZERO)] = 0.0
        if self.causes:  # these follow from others, so the search leaves them alone
            fixed |= dict.fromkeys(self.causes.shifts + self.causes.variances, 0.0)
        fixed |= {trait.means[g][t]: 0.0 for g, t in known.fixed_means}
        fixed |= {trait.sds[t]: 1.0 for t in known.fixed_sds}
        fixed |= {trait.angles.start + k: UNSEEN_ANGLE for k in trait.correlation.unseen_angles(known.apart)}
        for p, value in fixed.items():
            lower[p] = upper[p] = value
        return Box(lower, upper, trait.angles)

    @cached_property
    def slopes(self) -> np.ndarray:
        """The positions of the estimated slopes."""
        return self.positions(Kind.SLOPE)

    def positions(self, *kinds: Kind) -> np.ndarray:
        return np.array([p for each, p in self.structure.index.items() if each.kind in kinds], dtype=int)

    @cached_property
    def dimension(self) -> int:
        """The free parameters, counting the infinite intercept of a category that one version lacks.

        Such a category raises the likelihood like any other parameter, so tests must pay for it.
        """
        categories = np.count_nonzero(self.sample.frequencies.sum(axis=0), axis=1).tolist()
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
