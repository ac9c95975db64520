"""Entry by a cut-off: each person's likelihood is divided by their chance of a first sum that passes it.

    P = integral of  normal(theta; the person's mean, SD)  T(theta),      T = P(the sum passes | theta)

The sum's generating function is the product of the items' own, g_i(w) = sum over k of P(X_i = k) w^k. On the
roots of unity it gives the sum's distribution, so T and its derivatives are sums of products.

Persons who passed say little of how few others did, and the likelihood can rise all the way to P = 0. So a
fraction of one person's P is left out of the denominator, which is a weak prior against a small P.
"""

from typing import NamedTuple

import numpy as np

from itemsplit.marginal.likelihood import PersonTerms
from itemsplit.marginal.penalties import Penalty
from itemsplit.marginal.sample import Sample
from itemsplit.model.entry import Entry, screened
from itemsplit.model.parameters import ONE, ZERO
from itemsplit.model.structure import Slot, Structure

REACH, SPACING = 6.0, 0.18  # of the nodes, in SDs of the trait
MOST_NODES = 400
PRIOR_PERSONS = 0.25
EFFECTS = np.linspace(-5, 5, 21)  # the values of a stable effect, in its SDs
STEP, WIDE_STEP = 1e-7, 1e-4  # of the first and the second differences of an item's curves
LEAST_CHANCE = 1e-10  # a sum over the roots is exact to 1e-16, not to so many digits


class _Passing(NamedTuple):
    """T on the nodes."""

    chance: np.ndarray
    gradient: np.ndarray  # by parameter and node
    terms: np.ndarray  # by root and node. They add up to T
    relative: np.ndarray  # the derivatives of log g_i, by parameter, root and node
    functions: list[np.ndarray]  # each g_i


class _Persons(NamedTuple):
    """One group's distinct means."""

    theta: np.ndarray
    passing: _Passing
    weights: np.ndarray  # the normal ones, over P. By mean and node
    z: np.ndarray
    log_chance: np.ndarray
    scores: np.ndarray  # of log P, by mean and parameter


class Screening(Penalty):
    def __init__(self, structure: Structure, sample: Sample, entry: Entry) -> None:
        self.family, self.trait = structure.model.family, structure.model.trait
        self.slots = [slot for slot in structure.fitted if slot.wave == 0]
        # An item with one answer only has no slot among those, but it is in the sum.
        certain = sum(slot.scores[0] for slot in structure.slots if slot.wave == 0 and slot.slope == ZERO)
        size = sum(slot.scores[-1] for slot in self.slots) + 1
        size += 1 - size % 2  # with -1 as a root, an item's g could be 0
        self.roots = np.exp(-2j * np.pi * np.arange(size // 2 + 1) / size)  # the others are their conjugates
        self.passes = np.fft.rfft(entry.admits(certain + np.arange(size))).conj() * 2 / size
        self.passes[0] /= 2

        data = sample.data
        rows = sample.rows[screened(entry, data.answers[:, 0])[sample.rows]]
        group = np.zeros(len(rows), int) if data.group is None else data.group[rows]
        self.share = 1 - PRIOR_PERSONS / max(len(rows), 1)
        # By group: the distinct values of 1 and the covariates, and their counts. And each row's place there.
        self.designs: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self.place = np.full((2, len(data.answers)), -1)
        for g in np.unique(group).tolist():
            own = rows[group == g]
            design = sample.regressors(self.trait)[own]
            distinct, place, counts = np.unique(design, axis=0, return_inverse=True, return_counts=True)
            self.designs[g] = distinct, counts * self.share
            self.place[0, own], self.place[1, own] = g, place.ravel()
        self._last: tuple[bytes, dict[int, _Persons]] = b"", {}

    def _parameters(self, slot: Slot, group: int) -> list[int]:
        own = slot.slope, *slot.intercepts, slot.stable, *slot.group_drift[group : group + 1]
        return [p for p in own if p > ONE]

    def _function(
        self, slot: Slot, group: int, x: np.ndarray, theta: np.ndarray, moves: np.ndarray
    ) -> np.ndarray:
        """g, by move of the item's parameters, root and node."""
        moved = np.repeat(x[:, None], len(moves), axis=1)
        moved[self._parameters(slot, group)] += moves.T
        effects = EFFECTS if slot.stable != ZERO else np.zeros(1)
        weights = np.exp(-(effects**2) / 2) / np.exp(-(effects**2) / 2).sum()
        logits = slot.step_logits(moved[:, :, None, None], theta[:, None], effects, group)
        curves = self.family.probabilities(logits) @ weights
        return self.roots[:, None] ** np.array(slot.scores) @ curves.transpose(1, 0, 2)

    def _passing(self, x: np.ndarray, group: int, theta: np.ndarray) -> _Passing:
        functions, relative = [], []
        for slot in self.slots:
            size = len(self._parameters(slot, group))
            g = self._function(slot, group, x, theta, STEP * np.eye(size + 1, size, -1))
            functions.append(g[0])
            relative.append((g[1:] - g[0]) / (STEP * g[0]))
        terms, by_parameter = self.passes[:, None] * np.prod(functions, axis=0), np.concatenate(relative)
        gradient = (by_parameter * terms).real.sum(axis=1)
        return _Passing(terms.real.sum(axis=0), gradient, terms, by_parameter, functions)

    def _positions(self, group: int) -> tuple[list[int], list[int], int]:
        """In x: of the items' parameters, of those in the mean, and of the SD."""
        items = [p for slot in self.slots for p in self._parameters(slot, group)]
        means = [self.trait.means[group][0], *(by_wave[0] for by_wave in self.trait.coefficients)]
        return items, means, self.trait.sds[group][0]

    def _at(self, x: np.ndarray) -> dict[int, _Persons]:
        """The value and the gradient are asked for in turn, so the last answer is kept."""
        key, found = self._last
        if key != x.tobytes():
            found = {g: self._persons(x, g) for g in self.designs}
            self._last = x.tobytes(), found
        return found

    def _persons(self, x: np.ndarray, group: int) -> _Persons:
        (items, means, sd), design = self._positions(group), self.designs[group][0]
        mean = design @ x[means]
        low, high = mean.min() - REACH * x[sd], mean.max() + REACH * x[sd]
        theta = np.linspace(low, high, min(int((high - low) / x[sd] / SPACING), MOST_NODES))
        passing, z = self._passing(x, group, theta), (theta - mean[:, None]) / x[sd]
        normal = np.exp(-(z**2) / 2) * (theta[1] - theta[0]) / (x[sd] * np.sqrt(2 * np.pi))
        chance = np.maximum(normal @ passing.chance, LEAST_CHANCE)
        weights, scores = normal / chance[:, None], np.zeros((len(design), x.size))
        scores[:, items] = weights @ passing.gradient.T
        scores[:, means] = design * ((weights * z) @ passing.chance / x[sd])[:, None]
        scores[:, sd] = (weights * (z**2 - 1)) @ passing.chance / x[sd]
        return _Persons(theta, passing, weights, z, np.log(chance), scores)

    def value(self, x: np.ndarray) -> float:
        return float(sum(self.designs[g][1] @ own.log_chance for g, own in self._at(x).items()))

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return sum((self.designs[g][1] @ own.scores for g, own in self._at(x).items()), np.zeros(x.size))

    def add_curvature(self, x: np.ndarray, information: np.ndarray) -> None:
        for g in self.designs:
            self._add_curvature(x, g, information)

    def _add_curvature(self, x: np.ndarray, g: int, information: np.ndarray) -> None:
        """The second derivatives of log P are those of P, over P, less the products of the first."""
        own = self._at(x)[g]
        (items, means, sd), (design, counts) = self._positions(g), self.designs[g]
        weights, z, chance = counts[:, None] * own.weights, own.z, own.passing.chance
        information -= own.scores.T * counts @ own.scores
        information[np.ix_(items, items)] += self._item_curvature(x, g, own, weights.sum(axis=0))

        # The normal density's derivatives are Hermite polynomials times itself.
        first = np.vstack([design.T @ (weights * z), (weights * (z**2 - 1)).sum(axis=0)]) / x[sd]
        cross = first @ own.passing.gradient.T
        information[np.ix_([*means, sd], items)] += cross
        information[np.ix_(items, [*means, sd])] += cross.T
        polynomials = z**2 - 1, z**3 - 3 * z, z**4 - 5 * z**2 + 2
        by_means, mixed, by_sd = ((weights * each) @ chance / x[sd] ** 2 for each in polynomials)
        information[np.ix_(means, means)] += design.T * by_means @ design
        information[means, sd] += mixed @ design
        information[sd, means] += mixed @ design
        information[sd, sd] += by_sd.sum()

    def _item_curvature(self, x: np.ndarray, group: int, own: _Persons, weights: np.ndarray) -> np.ndarray:
        """The second derivatives of T, summed over the nodes with these weights."""
        terms, relative = own.passing.terms * weights, own.passing.relative
        flat = relative.reshape(len(relative), -1)
        curvature, start = (flat * terms.ravel() @ flat.T).real, 0
        for slot, g in zip(self.slots, own.passing.functions, strict=True):
            size = len(self._parameters(slot, group))
            single = WIDE_STEP * np.eye(size + 1, size, -1)
            (one, other), moved = np.triu_indices(size + 1), np.empty((size + 1, size + 1))
            there = self._function(slot, group, x, own.theta, single[one] + single[other])
            moved[one, other] = moved[other, one] = (there * (terms / g)).real.sum(axis=(1, 2))
            block = slice(start, start + size)
            curvature[block, block] = (moved - moved[0] - moved[:, :1] + moved[0, 0])[1:, 1:] / WIDE_STEP**2
            start += size
        return curvature

    def head_start(self, x: np.ndarray, group: int) -> tuple[float, np.ndarray]:
        """How far the first trait of those who pass lies above the group's mean, and its gradient.

        That is the variance times the derivative of log P by the mean.
        """
        if group not in self.designs:
            return 0.0, np.zeros(x.size)
        (_, (mean, *_), sd), counts = self._positions(group), self.designs[group][1]
        curvature = np.zeros((x.size, x.size))
        self._add_curvature(x, group, curvature)
        slope = counts @ self._at(x)[group].scores[:, mean] / counts.sum()
        gradient = x[sd] ** 2 * curvature[mean] / counts.sum()
        gradient[sd] += 2 * x[sd] * slope
        return x[sd] ** 2 * slope, gradient

    def share_out(self, x: np.ndarray, terms: PersonTerms) -> PersonTerms:
        (group, place), loglik, scores = self.place[:, terms.rows], terms.loglik.copy(), terms.scores.copy()
        for g, own in self._at(x).items():
            loglik[group == g] -= self.share * own.log_chance[place[group == g]]
            scores[group == g] -= self.share * own.scores[place[group == g]]
        return PersonTerms(terms.rows, loglik, scores)
