"""Entry by a cut-off: each person's likelihood is divided by the chance of what admitted them.

    P = integral of  normal(theta; the person's mean, SD)  T(theta)

For a complete first wave, T is the chance of a sum that passes. The sum's generating function is the product
of the items' own, g_i(w) = sum over k of P(X_i = k) w^k, and on the roots of unity it gives the sum's
distribution. Nobody knows by what rule the others were admitted, so their T is the chance of their very
answers, which holds under any rule. Either way T is made of *products*, with one factor for each item that is
linear in its probabilities.

Persons who passed say little of how few others did, and the likelihood can rise all the way to P = 0. So a
fraction of one person's P is left out of the denominator, which is a weak prior against a small P.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from itemsplit.data.entry import Entry, is_complete
from itemsplit.marginal.likelihood import PersonTerms
from itemsplit.marginal.penalties import Penalty
from itemsplit.marginal.sample import Sample
from itemsplit.model.parameters import ONE, ZERO
from itemsplit.model.structure import Slot, Structure

REACH, SPACING = 6.0, 0.18  # of the nodes, in SDs of the trait
MOST_NODES = 400
PRIOR_PERSONS = 0.25
EFFECTS = np.linspace(-5, 5, 21)  # the values of a stable effect, in its SDs
STEP, WIDE_STEP = 1e-7, 1e-4  # of the first and the second differences of an item's curves
LEAST_CHANCE = 1e-10  # a sum over the roots is exact to 1e-16, not to so many digits
TINY = 1e-250
COHORT = 512  # persons with a T of their own who are taken at a time


class _Cohort(NamedTuple):
    """Persons of one group, in *units* that have the same P."""

    group: int
    rows: np.ndarray  # in the data
    unit: np.ndarray  # of each of those
    design: np.ndarray  # by unit: 1, and the covariates
    share: float  # of each person's log P that counts
    mixes: list[np.ndarray]  # by item: from its probabilities to its factor in each product
    passes: np.ndarray | None  # the products' weights in the T of all units. Without them, each unit has one

    @property
    def counts(self) -> np.ndarray:
        return self.share * np.bincount(self.unit)

    def gathered(self, products: np.ndarray) -> np.ndarray:
        """From the last axis but one by product, to that by unit or for all units."""
        return products if self.passes is None else products.real.sum(axis=-2, keepdims=True)


class _Chances(NamedTuple):
    theta: np.ndarray
    factors: list[np.ndarray]  # by item, product and node
    products: np.ndarray
    relative: np.ndarray  # the derivatives of their logarithms, by parameter first
    weights: np.ndarray  # the normal ones, over P. By unit and node
    z: np.ndarray
    log_chance: np.ndarray  # this and the next are by unit
    scores: np.ndarray


class Screening(Penalty):
    def __init__(self, structure: Structure, sample: Sample, entry: Entry) -> None:
        self.family, self.trait = structure.model.family, structure.model.trait
        self.slots = [slot for slot in structure.fitted if slot.wave == 0]
        # An item with one answer only has no slot among those, but it is in the sum.
        certain = sum(slot.scores[0] for slot in structure.slots if slot.wave == 0 and slot.slope == ZERO)
        self.cohorts = list(self._cohorts(sample, entry, certain))
        self._last: tuple[bytes, list[tuple[np.ndarray, np.ndarray]]] = b"", []

    def _cohorts(self, sample: Sample, entry: Entry, certain: int) -> Iterator[_Cohort]:
        size = sum(slot.scores[-1] for slot in self.slots) + 1
        size += 1 - size % 2  # with -1 as a root, an item's g could be 0
        roots = np.exp(-2j * np.pi * np.arange(size // 2 + 1) / size)  # the others are their conjugates
        passes = np.fft.rfft(entry.admits(certain + np.arange(size))).conj() * 2 / size
        passes[0] /= 2
        powers = [roots[:, None] ** np.array(slot.scores) for slot in self.slots]

        first, regressors = sample.data.answers[:, 0], sample.regressors(self.trait)
        passed = is_complete(first) & entry.admits(np.maximum(first, 0).sum(axis=1))
        share = 1 - PRIOR_PERSONS / max(int(passed[sample.rows].sum()), 1)
        for g, rows in enumerate(np.split(sample.rows, np.cumsum(sample.group_sizes)[:-1])):
            if entry.groups and self.trait.groups[g] not in entry.groups:
                continue
            if (own := rows[passed[rows]]).size:
                design, unit = np.unique(regressors[own], axis=0, return_inverse=True)
                yield _Cohort(g, own, unit.ravel(), design, share, powers, passes)
            others = rows[~passed[rows]]
            for own in (others[start : start + COHORT] for start in range(0, len(others), COHORT)):
                answers = [first[own, slot.item, None] for slot in self.slots]
                mixes = [
                    1.0 * ((y == slot.scores) | (y < 0)) for y, slot in zip(answers, self.slots, strict=True)
                ]
                yield _Cohort(g, own, np.arange(len(own)), regressors[own], 1.0, mixes, None)

    def _parameters(self, slot: Slot, group: int) -> list[int]:
        own = slot.slope, *slot.intercepts, slot.stable, *slot.group_drift[group : group + 1]
        return [p for p in own if p > ONE]

    def _positions(self, group: int) -> tuple[list[int], list[int], int]:
        """In x: of the items' parameters, of those in the mean, and of the SD."""
        items = [p for slot in self.slots for p in self._parameters(slot, group)]
        means = [self.trait.means[group][0], *(by_wave[0] for by_wave in self.trait.coefficients)]
        return items, means, self.trait.sds[group][0]

    def _curves(
        self, slot: Slot, group: int, x: np.ndarray, theta: np.ndarray, moves: np.ndarray
    ) -> np.ndarray:
        """By move of the item's parameters, score and node."""
        moved = np.repeat(x[:, None], len(moves), axis=1)
        moved[self._parameters(slot, group)] += moves.T
        effects = EFFECTS if slot.stable != ZERO else np.zeros(1)
        weights = np.exp(-(effects**2) / 2) / np.exp(-(effects**2) / 2).sum()
        logits = slot.step_logits(moved[:, :, None, None], theta[:, None], effects, group)
        return (self.family.probabilities(logits) @ weights).transpose(1, 0, 2) + TINY

    def _chances(self, x: np.ndarray, cohort: _Cohort) -> _Chances:
        items, means, sd = self._positions(cohort.group)
        mean = cohort.design @ x[means]
        low, high = mean.min() - REACH * x[sd], mean.max() + REACH * x[sd]
        theta = np.linspace(low, high, min(int((high - low) / x[sd] / SPACING), MOST_NODES))

        factors, by_item = [], []
        for slot, mix in zip(self.slots, cohort.mixes, strict=True):
            size = len(self._parameters(slot, cohort.group))
            curves = self._curves(slot, cohort.group, x, theta, STEP * np.eye(size + 1, size, -1))
            factors.append(mix @ curves[0])
            by_item.append(mix @ (curves[1:] - curves[0]) / (STEP * factors[-1]))
        products, relative = np.prod(factors, axis=0), np.concatenate(by_item)
        products = products if cohort.passes is None else cohort.passes[:, None] * products

        z, given_theta = (theta - mean[:, None]) / x[sd], cohort.gathered(products)
        normal = np.exp(-(z**2) / 2) * (theta[1] - theta[0]) / (x[sd] * np.sqrt(2 * np.pi))
        chance = np.maximum(
            (normal * given_theta).sum(axis=1), 1e-300 if cohort.passes is None else LEAST_CHANCE
        )
        weights, scores = normal / chance[:, None], np.zeros((len(mean), x.size))
        scores[:, items] = np.einsum("un,pun->up", weights, cohort.gathered(relative * products))
        scores[:, means] = cohort.design * (weights * given_theta * z).sum(axis=1, keepdims=True) / x[sd]
        scores[:, sd] = (weights * given_theta * (z**2 - 1)).sum(axis=1) / x[sd]
        return _Chances(theta, factors, products, relative, weights, z, np.log(chance), scores)

    def _at(self, x: np.ndarray) -> Iterator[tuple[_Cohort, np.ndarray, np.ndarray]]:
        """Each cohort with log P and its scores. They are kept, since value and gradient come in turn."""
        key, found = self._last
        if key != x.tobytes():
            found = [
                (own.log_chance, own.scores) for own in (self._chances(x, each) for each in self.cohorts)
            ]
            self._last = x.tobytes(), found
        return ((cohort, *own) for cohort, own in zip(self.cohorts, found, strict=True))

    def value(self, x: np.ndarray) -> float:
        return float(sum(cohort.counts @ log_chance for cohort, log_chance, _ in self._at(x)))

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return sum((cohort.counts @ scores for cohort, _, scores in self._at(x)), np.zeros(x.size))

    def add_curvature(self, x: np.ndarray, information: np.ndarray) -> None:
        for cohort in self.cohorts:
            self._add_curvature(x, cohort, information)

    def _add_curvature(self, x: np.ndarray, cohort: _Cohort, information: np.ndarray) -> None:
        """The second derivatives of log P are those of P, over P, less the products of the first."""
        items, means, sd = self._positions(cohort.group)
        own, design = self._chances(x, cohort), cohort.design
        weights, z = cohort.counts[:, None] * own.weights, own.z
        information -= own.scores.T * cohort.counts @ own.scores
        by_product = weights if cohort.passes is None else weights.sum(axis=0)
        information[np.ix_(items, items)] += self._item_curvature(x, cohort, own, own.products * by_product)

        # The normal density's derivatives are Hermite polynomials times itself.
        gradient, given_theta = cohort.gathered(own.relative * own.products), cohort.gathered(own.products)
        by_mean, by_sd = (np.einsum("un,pun->up", weights * each, gradient) / x[sd] for each in (z, z**2 - 1))
        cross = np.vstack([design.T @ by_mean, by_sd.sum(axis=0)])
        information[np.ix_([*means, sd], items)] += cross
        information[np.ix_(items, [*means, sd])] += cross.T
        polynomials = z**2 - 1, z**3 - 3 * z, z**4 - 5 * z**2 + 2
        by_means, mixed, by_sd = (
            (weights * each * given_theta).sum(axis=1) / x[sd] ** 2 for each in polynomials
        )
        information[np.ix_(means, means)] += design.T * by_means @ design
        information[means, sd] += mixed @ design
        information[sd, means] += mixed @ design
        information[sd, sd] += by_sd.sum()

    def _item_curvature(
        self, x: np.ndarray, cohort: _Cohort, own: _Chances, weighted: np.ndarray
    ) -> np.ndarray:
        """The second derivatives of the sum of these weighted products."""
        flat = own.relative.reshape(len(own.relative), weighted.size)
        curvature, start = (flat * weighted.ravel() @ flat.T).real, 0
        for slot, mix, factor in zip(self.slots, cohort.mixes, own.factors, strict=True):
            size = len(self._parameters(slot, cohort.group))
            single = WIDE_STEP * np.eye(size + 1, size, -1)
            (one, other), moved = np.triu_indices(size + 1), np.empty((size + 1, size + 1))
            curves = self._curves(slot, cohort.group, x, own.theta, single[one] + single[other])
            moved[one, other] = moved[other, one] = (curves * (mix.T @ (weighted / factor)).real).sum(
                axis=(1, 2)
            )
            block = slice(start, start + size)
            curvature[block, block] = (moved - moved[0] - moved[:, :1] + moved[0, 0])[1:, 1:] / WIDE_STEP**2
            start += size
        return curvature

    def head_start(self, x: np.ndarray, group: int) -> tuple[float, np.ndarray]:
        """How far the first trait of those who were admitted lies above the group's mean, and its gradient.

        That is the variance times the derivative of log P by the mean.
        """
        _, (mean, *_), sd = self._positions(group)
        curvature, slope, persons = np.zeros((x.size, x.size)), 0.0, 0.0
        for cohort, _, scores in self._at(x):
            if cohort.group == group:
                self._add_curvature(x, cohort, curvature)
                slope, persons = slope + cohort.counts @ scores[:, mean], persons + cohort.counts.sum()
        gradient = x[sd] ** 2 * curvature[mean]
        gradient[sd] += 2 * x[sd] * slope
        return x[sd] ** 2 * slope / (persons or 1), gradient / (persons or 1)

    def share_out(self, x: np.ndarray, terms: PersonTerms) -> PersonTerms:
        loglik, scores = terms.loglik.copy(), terms.scores.copy()
        for cohort, log_chance, own in self._at(x):
            _, here, there = np.intersect1d(terms.rows, cohort.rows, assume_unique=True, return_indices=True)
            loglik[here] -= cohort.share * log_chance[cohort.unit[there]]
            scores[here] -= cohort.share * own[cohort.unit[there]]
        return PersonTerms(terms.rows, loglik, scores)
