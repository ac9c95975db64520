"""Any number of waves, with nodes of each person's own: quasi-random points around their posterior.

A person's likelihood f(theta) is first approximated by a *site*, exp(h' theta - theta' A theta / 2). With the
trait's normal distribution that gives a normal posterior and its integral in closed form, for any means and
covariance, a singular one too. Points drawn from that posterior then estimate only the ratio f / site:

    L = integral of (site x normal)  x  mean over points of (f / site)

The sites stay fixed while the search climbs, and the points follow the trait's parameters. The check fits the
sites again, doubles the points, and measures in standard errors how far that moves the estimates.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import iadd
from typing import NamedTuple

import numpy as np

from itemsplit.marginal.engines.nodes import NodeEngine, moments
from itemsplit.marginal.engines.point_sets import POINTS_PER_WAVE, point_sets, set_of_each
from itemsplit.marginal.engines.sites import outer, site_at_mode, site_by_regression, times, transposed
from itemsplit.marginal.kernels.cells import Terms, Values, on_own_nodes
from itemsplit.marginal.likelihood import Check, PersonTerms, Point, Precision, Result
from itemsplit.marginal.sample import Sample
from itemsplit.model.structure import Structure
from itemsplit.parallel import thread_map

FEWEST_POINTS, MOST_POINTS = 32, 4096
RUNAWAY_POINTS = 64, 4  # at most, and for each person
MANY_WAVES = 8
ERROR = 0.1  # the most that doubling the points may move any estimate, in its standard errors
SCORING_POINTS = 1024
FINENESS = 0.35  # of the values of u under the fewest points. It rises with them, so one check covers both
RIDGE = 1e-4  # of the trait's variance. Where a posterior is narrower, a site's curvature does not matter
NO_POSTERIOR = np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class Sites:
    precision: np.ndarray  # A, by person
    pull: np.ndarray  # h
    effects: np.ndarray  # the number of values of u, by item
    nodes: int
    is_first: bool = False  # whether they were fitted at the start, far from the maximum
    checks: bool = False  # whether they are the check of half as many points


class Placed(NamedTuple):
    """The points of a block of persons. theta = mean + root z, where z has a standard normal prior."""

    root: np.ndarray
    residual_pull: np.ndarray  # the site's gradient at the mean
    z_mean: np.ndarray  # of the normal posterior
    z_root: np.ndarray  # upper triangular, with z = z_mean + z_root e
    e: np.ndarray
    theta: np.ndarray
    site_gradient: np.ndarray  # at the points
    base: np.ndarray  # their weights under the normal posterior
    log_weight: np.ndarray  # which turn f into the likelihood


class PointsEngine(NodeEngine):
    roughness = 400.0  # the search ends within 0.015 standard errors, and checks from 0.2 on
    persons_per_parameter = 3

    def __init__(self, structure: Structure, sample: Sample) -> None:
        super().__init__(structure, sample)
        self.point_set = set_of_each(self.answers)

    @cached_property
    def regressors(self) -> np.ndarray:
        return self.sample.regressors(self.trait)[self.rows]

    def _blocks(self, rule: Sites, group: int | None = None) -> list[slice]:
        return self.blocks(10 * rule.nodes * self.trait.waves, 128, group)

    # The value and the gradient

    def _in_mean(self, group: int) -> np.ndarray:
        """The positions of the regressors' coefficients, by regressor and wave."""
        return np.array([self.trait.means[group], *self.trait.coefficients])

    def _place(self, x: np.ndarray, rule: Sites, block: slice) -> Placed:
        group, precision, pull = self.group[block.start], rule.precision[block], rule.pull[block]
        mean, waves = self.regressors[block] @ x[self._in_mean(group)], self.trait.waves
        root = x[self.trait.sds[group], None] * self.trait.correlation.root(x[self.trait.angles[group]])
        residual_pull = pull - times(precision, mean)
        factor = np.linalg.cholesky(np.eye(waves) + root.T @ precision @ root)
        z_root = transposed(np.linalg.inv(factor))
        half = times(transposed(z_root), residual_pull @ root)
        z_mean = times(z_root, half)
        log_integral = ((pull + residual_pull) * mean + half**2).sum(axis=1) / 2
        log_integral -= np.log(np.einsum("ntt->nt", factor)).sum(axis=1)

        e, base = (part[self.point_set[block]] for part in point_sets(waves, rule.nodes))
        theta = (mean + z_mean @ root.T)[:, :, None] + root @ z_root @ e
        site_gradient = pull[:, :, None] - precision @ theta
        log_site = np.einsum("ntk,ntk->nk", theta, pull[:, :, None] + site_gradient) / 2
        log_weight = np.log(base) + log_integral[:, None] - log_site
        return Placed(root, residual_pull, z_mean, z_root, e, theta, site_gradient, base, log_weight)

    def _terms(
        self,
        values: Values,
        placed: Placed,
        block: slice,
        held: np.ndarray = NO_POSTERIOR,
        with_missing: bool = False,
    ) -> Terms:
        given = self.items.codes(self.answers[block]), placed.theta, placed.log_weight, held
        return on_own_nodes(self.items.links, values, *given, with_missing)

    def _map(
        self, x: np.ndarray, rule: Sites, groups: list[int], function: Callable[[PersonTerms, slice], Result]
    ) -> Iterator[Result]:
        trait, values = self.trait, {g: self.values(x, rule, g) for g in groups}
        by_angles = {g: trait.correlation.root_jacobian(x[trait.angles[g]]) for g in groups}

        def apply(block: slice) -> Result:
            g, placed = self.group[block.start], self._place(x, rule, block)
            terms = self._terms(values[g], placed, block)
            by_mean, by_root = _trait_derivatives(placed, rule.precision[block], terms)
            scores, sds = self.items.in_x(terms.scores, g), x[trait.sds[g]]
            scores[:, self._in_mean(g)] = outer(self.regressors[block], by_mean)
            scores[:, trait.sds[g]] = (by_root * placed.root).sum(axis=2) / sds
            scores[:, trait.angles[g]] = np.tensordot(by_root, by_angles[g] * sds[:, None], ((1, 2), (1, 2)))
            return function(PersonTerms(self.rows[block], terms.loglik, scores), block)

        return thread_map(apply, [block for g in groups for block in self._blocks(rule, g)])

    def map_persons(self, point: Point, function: Callable[[PersonTerms], Result]) -> Iterator[Result]:
        return self._map(point.x, point.rule, self.groups, lambda terms, _: function(terms))

    def at(self, x: np.ndarray, rule: Sites) -> Point:
        point = Point(x, rule, 0.0, np.zeros(self.size), None)
        for loglik, gradient in self.map_persons(
            point, lambda own: (own.loglik.sum(), own.scores.sum(axis=0))
        ):
            point.loglik += float(loglik)
            point.gradient += gradient
        return point

    def gradients(self, x: np.ndarray, rule: Sites, group: int) -> np.ndarray:
        return reduce(
            iadd, self._map(x, rule, [group], lambda own, block: self.regressors[block].T @ own.scores)
        )

    def information(self, point: Point, precision: Precision = Precision.FULL) -> np.ndarray:
        """A standard error needs far fewer points than an estimate does, and a step fewer still."""
        # With two waves, few parameters need differences, and all the points are cheap.
        nodes = point.rule.nodes // (4 if self.trait.waves > 2 else 1)
        nodes = min(point.rule.nodes, max(2 * self._first_nodes, nodes))
        if precision in (Precision.STEERING, Precision.CAREFUL):
            nodes = self._first_nodes
        effects = np.minimum(point.rule.effects, self.items.effects_needed(point.x, _fineness(2 * nodes)))
        return super().information(
            replace(point, rule=replace(point.rule, nodes=nodes, effects=effects)), precision
        )

    def louis(self, point: Point, group: int, moved: list[Values]) -> tuple[np.ndarray, np.ndarray]:
        rule, here = point.rule, self.values(point.x, point.rule, group)

        def of(block: slice) -> tuple[np.ndarray, np.ndarray]:
            placed = self._place(point.x, rule, block)
            terms = self._terms(here, placed, block, with_missing=True)
            there = (self._terms(values, placed, block, terms.posterior).scores for values in moved)
            return np.array([(terms.scores - scores).sum(axis=0) for scores in there]), terms.missing

        falls, missing = 0.0, 0.0
        for own_falls, own_missing in thread_map(of, self._blocks(rule, group)):
            falls, missing = falls + own_falls, missing + own_missing
        return np.asarray(falls), np.asarray(missing)

    # The sites, and their check

    def _fitted(self, x: np.ndarray, nodes: int, is_first: bool = False) -> Sites:
        """Sites that suit x."""
        persons, waves = len(self.rows), self.trait.waves
        effects = self.items.effects_needed(x, _fineness(nodes))
        rule = Sites(np.empty((persons, waves, waves)), np.empty((persons, waves)), effects, nodes, is_first)
        trial = replace(rule, nodes=min(nodes, 2 * self._first_nodes))  # with the same arrays

        def fit(block: slice) -> None:
            group, answers = self.group[block.start], self.answers[block]
            mean = self.regressors[block] @ x[self._in_mean(group)]
            covariance = self.trait.covariance(x, group)
            values = self.values(x, rule, group)
            at_mode = rule.precision[block], rule.pull[block] = site_at_mode(
                self.items.links, values, self.items.codes(answers), mean, covariance
            )
            if is_first:
                return
            # A skewed posterior is served better by the site with its two moments, if the points find it.
            placed = self._place(x, trial, block)
            before = self._terms(values, placed, block)
            weights, seen = (placed.base + before.posterior) / 2, answers.max(axis=1) >= 0
            rule.precision[block], rule.pull[block] = site_by_regression(
                placed.theta,
                before.by_theta,
                weights,
                at_mode[0],
                seen,
                RIDGE * np.diag(covariance.diagonal()),
            )
            after = self._terms(values, self._place(x, trial, block), block)
            is_worse = ~(
                (after.posterior**2 / placed.base).sum(axis=1)
                < (before.posterior**2 / placed.base).sum(axis=1)
            )
            rule.precision[block][is_worse], rule.pull[block][is_worse] = (part[is_worse] for part in at_mode)

        list(thread_map(fit, self._blocks(trial)))
        return rule

    @property
    def _first_nodes(self) -> int:
        """With many waves, a search on too few points climbs their error and must come all the way back."""
        waves = self.trait.waves
        per_wave = POINTS_PER_WAVE if waves > MANY_WAVES else POINTS_PER_WAVE // 2
        return max(FEWEST_POINTS, 2 ** (per_wave * waves - 1).bit_length())

    def begin(self, x: np.ndarray, rule: Sites | None = None) -> Point:
        """A given rule is checked again, from its fewer points. Else each refit would double them."""
        if rule and rule.checks:
            rule = replace(rule, nodes=rule.nodes // 2, checks=False)
        return self.at(x, rule or self.first_rule(x))

    def first_rule(self, x: np.ndarray) -> Sites:
        return self._fitted(x, self._first_nodes, is_first=True)

    def finer_rule(self, trial: Point) -> Sites | None:
        needed = self.items.effects_needed(trial.x, _fineness(trial.rule.nodes))
        if (needed < 2 * trial.rule.effects + 2).all():
            return None
        return replace(trial.rule, effects=np.maximum(needed, trial.rule.effects), checks=False)

    def check(self, x: np.ndarray, rule: Sites, expected: float) -> Check:
        if rule.is_first:
            return Check(self.at(x, self._fitted(x, 2 * rule.nodes)), settled=False, accurate=False)
        nodes = min(2 * rule.nodes, MOST_POINTS)
        finer = self.at(x, replace(self._fitted(x, nodes), checks=True))
        return Check(
            finer,
            settled=nodes >= min(MOST_POINTS, self.most_nodes(x, *RUNAWAY_POINTS)),
            accurate=False,
            within=ERROR,
        )

    def describe(self, rule: Sites) -> Mapping[str, float]:
        return {"points": rule.nodes}

    def posteriors(self, x: np.ndarray, described: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        rule = self._fitted(x, SCORING_POINTS)

        def of(block: slice) -> tuple[np.ndarray, np.ndarray]:
            placed, values = self._place(x, rule, block), self.values(x, rule, self.group[block.start])
            return moments(placed.theta, self._terms(values, placed, block).posterior)

        means, covariances = zip(*thread_map(of, self._blocks(rule)), strict=True)
        return np.concatenate(means), np.concatenate(covariances)


def _fineness(nodes: int) -> float:
    return FINENESS * (nodes / FEWEST_POINTS) ** 0.25


def _trait_derivatives(placed: Placed, precision: np.ndarray, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
    """Of each person's log-likelihood, by the trait's mean and by the root of its covariance."""
    root, z_mean, z_root = placed.root, placed.z_mean, placed.z_root
    z_covariance, bent = z_root @ transposed(z_root), precision @ root

    # The integral of the site.
    at_centre = placed.residual_pull - times(bent, z_mean)
    by_mean, by_root = at_centre.copy(), outer(at_centre, z_mean) - bent @ z_covariance

    # The ratio f / site, which changes as the points move: with the centre of the posterior, ...
    ratio_gradient = (terms.by_theta - placed.site_gradient) * terms.posterior[:, None]
    by_centre, by_spread = ratio_gradient.sum(axis=2), ratio_gradient @ transposed(placed.e)
    back = times(z_covariance, by_centre @ root)
    moved = by_centre - times(bent, back)
    by_mean += moved
    by_root += outer(moved, z_mean) + outer(at_centre, back)

    # ... and with its spread, root z_root, through the derivative of a Cholesky factor.
    upper = np.triu(transposed(root @ z_root) @ by_spread)
    symmetric = upper + transposed(np.triu(upper, 1))
    by_root += by_spread @ transposed(z_root) - bent @ z_root @ symmetric @ transposed(z_root)
    return by_mean, by_root
