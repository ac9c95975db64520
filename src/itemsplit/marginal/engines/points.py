"""Any number of waves, with nodes of each person's own: points around their posterior.

A person's likelihood f(theta) is first approximated by a *site*, exp(h' theta - theta' A theta / 2). With the
trait's normal distribution that gives a normal posterior and its integral in closed form, for any means and
covariance, a singular one too. Points drawn from that posterior then estimate only the ratio f / site:

    L = integral of (site x normal)  x  mean over points of (f / site)

The sites stay fixed while the search climbs, and the points follow the trait's parameters. The check fits the
sites again, takes about twice the points, and measures in standard errors how far that moves the estimates.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import iadd
from typing import NamedTuple

import numpy as np

from itemsplit.marginal.engines.budget import Budget
from itemsplit.marginal.engines.nodes import NodeEngine, moments
from itemsplit.marginal.engines.point_sets import LEVELS, n_points, point_sets, set_of_each
from itemsplit.marginal.engines.sites import outer, site_at_mode, times, transposed
from itemsplit.marginal.kernels.cells import Values
from itemsplit.marginal.kernels.node_sums import Terms, on_own_nodes
from itemsplit.marginal.likelihood import Check, PersonTerms, Point, Precision
from itemsplit.marginal.sample import Sample
from itemsplit.model.structure import Structure
from itemsplit.parallel import thread_map

MOST_POINTS = 4096
ERROR = 0.1  # the most that the next level of points may move any estimate, in its standard errors
SCORING_LEVEL = 4
FINENESS, FINER = 0.3, 1.2  # of the values of u. It rises with the level, so one check covers both
NO_POSTERIOR = np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class Sites:
    precision: np.ndarray  # A, by person
    pull: np.ndarray  # h
    effects: np.ndarray  # the number of values of u, by item
    level: int  # of the points. Those of level 0 only lead the search to where better sites can be fitted
    checks: bool = False  # whether they are the check of the level below


class Placed(NamedTuple):
    """The points of a block of persons. theta = mean + root z, where z has a standard normal prior."""

    root: np.ndarray
    precision: np.ndarray
    residual_pull: np.ndarray  # the site's gradient at the mean
    z_mean: np.ndarray  # of the normal posterior
    z_root: np.ndarray  # upper triangular, with z = z_mean + z_root e
    e: np.ndarray
    theta: np.ndarray
    site_gradient: np.ndarray  # at the points
    log_weight: np.ndarray  # which turn f into the likelihood


class PointsEngine(NodeEngine):
    roughness = 400.0  # the search ends within 0.015 standard errors, and checks from 0.2 on
    persons_per_parameter, budget = 3, Budget(64, 4)

    def __init__(self, structure: Structure, sample: Sample) -> None:
        super().__init__(structure, sample)
        self.point_set, self.codes = set_of_each(self.answers), self.items.codes(self.answers)

    @cached_property
    def regressors(self) -> np.ndarray:
        return self.sample.regressors(self.trait)[self.rows]

    def _blocks(self, rule: Sites, group: int | None = None) -> list[slice]:
        return self.blocks(10 * self._nodes(rule.level) * self.trait.waves, 256, group)

    def _nodes(self, level: int) -> int:
        """Of a person who stayed to the end."""
        return n_points(self.trait.waves, level)

    # The value and the gradient

    def _in_mean(self, group: int) -> np.ndarray:
        """The positions of the regressors' coefficients, by regressor and wave."""
        return np.array([self.trait.means[group], *self.trait.coefficients])

    def _prior(self, x: np.ndarray, block: slice) -> tuple[np.ndarray, np.ndarray]:
        """Each person's mean, and the root of their covariance, within the span. The root is triangular."""
        group, span = self.group[block.start], self.span[block.start]
        root = x[self.trait.sds[group], None] * self.trait.correlation.root(x[self.trait.angles[group]])
        return self.regressors[block] @ x[self._in_mean(group)[:, :span]], root[:span, :span]

    def _place(self, x: np.ndarray, rule: Sites, block: slice) -> Placed:
        (mean, root), waves = self._prior(x, block), self.span[block.start]
        precision, pull = rule.precision[block, :waves, :waves], rule.pull[block, :waves]
        residual_pull = pull - times(precision, mean)
        factor = np.linalg.cholesky(np.eye(waves) + root.T @ precision @ root)
        z_root = transposed(np.linalg.inv(factor))
        half = times(transposed(z_root), residual_pull @ root)
        z_mean = times(z_root, half)
        log_integral = ((pull + residual_pull) * mean + half**2).sum(axis=1) / 2
        log_integral -= np.log(np.einsum("ntt->nt", factor)).sum(axis=1)

        sets, log_base = point_sets(waves, rule.level)
        e = sets[self.point_set[block]]
        theta = (mean + z_mean @ root.T)[:, :, None] + root @ z_root @ e
        site_gradient = pull[:, :, None] - precision @ theta
        log_site = np.einsum("ntk,ntk->nk", theta, pull[:, :, None] + site_gradient) / 2
        log_weight = log_base + log_integral[:, None] - log_site
        return Placed(root, precision, residual_pull, z_mean, z_root, e, theta, site_gradient, log_weight)

    def _terms(
        self,
        values: Values,
        placed: Placed,
        block: slice,
        held: np.ndarray = NO_POSTERIOR,
        with_missing: bool = False,
    ) -> Terms:
        given = self._codes(block), placed.theta, placed.log_weight, held
        return on_own_nodes(self.items.links, values, *given, with_missing)

    def _codes(self, block: slice) -> np.ndarray:
        pieces = self.codes.shape[2] // self.trait.waves
        return np.ascontiguousarray(self.codes[block, :, : pieces * self.span[block.start]])

    def _scorer(self, x: np.ndarray, rule: Sites, group: int) -> Callable[[slice], PersonTerms]:
        """For the blocks of one group."""
        trait, values, in_mean = self.trait, self.values(x, rule, group), self._in_mean(group)
        sds, angles = trait.sds[group], trait.angles[group]
        by_angles = trait.correlation.root_jacobian(x[angles]) * x[sds, None]

        def score(block: slice) -> PersonTerms:
            placed, span = self._place(x, rule, block), self.span[block.start]
            terms = self._terms(values, placed, block)
            (by_mean, by_root), scores = (
                _trait_derivatives(placed, terms),
                self.items.in_x(terms.scores, group),
            )
            scores[:, in_mean[:, :span]] = outer(self.regressors[block], by_mean)
            scores[:, sds[:span]] = (by_root * placed.root).sum(axis=2) / x[sds[:span]]
            scores[:, angles] = np.tensordot(by_root, by_angles[:, :span, :span], ((1, 2), (1, 2)))
            return PersonTerms(self.rows[block], terms.loglik, scores)

        return score

    def map_persons[Result](
        self, point: Point, function: Callable[[PersonTerms], Result]
    ) -> Iterator[Result]:
        score = {g: self._scorer(point.x, point.rule, g) for g in self.groups}
        return thread_map(
            lambda block: function(score[self.group[block.start]](block)), self._blocks(point.rule)
        )

    def at(self, x: np.ndarray, rule: Sites) -> Point:
        point = Point(x, rule, 0.0, np.zeros(self.size), None)
        for loglik, gradient in self.map_persons(
            point, lambda own: (own.loglik.sum(), own.scores.sum(axis=0))
        ):
            point.loglik += float(loglik)
            point.gradient += gradient
        return point

    def falls(self, point: Point, group: int, moved: list[np.ndarray]) -> list[np.ndarray]:
        here, *there = (self._scorer(x, point.rule, group) for x in (point.x, *moved))

        def of(block: slice) -> np.ndarray:
            regressors, prior = self.regressors[block].T, self._prior(point.x, block)
            gradients, falls = (
                regressors @ here(block).scores,
                np.zeros((len(moved), len(regressors), self.size)),
            )
            for fall, x, score in zip(falls, moved, there, strict=True):
                if not all(
                    map(np.array_equal, prior, self._prior(x, block), strict=True)
                ):  # else they left before it acts
                    fall[:] = gradients - regressors @ score(block).scores
            return falls

        return list(reduce(iadd, thread_map(of, self._blocks(point.rule, group))))

    def information(self, point: Point, precision: Precision = Precision.FULL) -> np.ndarray:
        """The points that passed the check are enough for a standard error, and the fewest for a step."""
        # With two waves, few parameters need differences, and all the points are cheap.
        level = point.rule.level - (point.rule.checks and self.trait.waves > 2)
        if precision in (Precision.STEERING, Precision.CAREFUL):
            level = 0
        effects = np.minimum(point.rule.effects, self._effects(point.x, level + 1))
        return super().information(
            replace(point, rule=replace(point.rule, level=level, effects=effects)), precision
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

    def _effects(self, x: np.ndarray, level: int) -> np.ndarray:
        return self.items.effects_needed(x, FINENESS * FINER**level)

    def fitted(self, x: np.ndarray, level: int = 0) -> Sites:
        """Sites that suit x."""
        persons, waves = len(self.rows), self.trait.waves
        rule = Sites(
            np.zeros((persons, waves, waves)), np.zeros((persons, waves)), self._effects(x, level), level
        )
        rough = replace(rule, effects=self._effects(x, 0))
        values = {g: self.values(x, rough, g) for g in self.groups}

        def fit(block: slice) -> None:
            (mean, root), span = self._prior(x, block), self.span[block.start]
            rule.precision[block, :span, :span], rule.pull[block, :span] = site_at_mode(
                self.items.links, values[self.group[block.start]], self._codes(block), mean, root @ root.T
            )

        list(thread_map(fit, self.blocks(self.codes[0].size)))
        return rule

    def begin(self, x: np.ndarray, rule: Sites | None = None) -> Point:
        """A given rule is checked again, from its fewer points. Else each refit would add a level."""
        if rule and rule.checks:
            rule = replace(rule, level=rule.level - 1, checks=False)
        return self.at(x, rule or self.fitted(x))

    def finer_rule(self, trial: Point) -> Sites | None:
        needed = self._effects(trial.x, trial.rule.level)
        if (needed < 2 * trial.rule.effects + 2).all():
            return None
        return replace(trial.rule, effects=np.maximum(needed, trial.rule.effects), checks=False)

    def check(self, x: np.ndarray, rule: Sites, expected: float) -> Check:
        if rule.level == 0:
            return Check(self.at(x, self.fitted(x, 1)), settled=False, accurate=False)
        level = min(rule.level + 1, len(LEVELS) - 1)
        most = min(MOST_POINTS, self.most_nodes(x))
        finer = self.at(x, replace(self.fitted(x, level), checks=True))
        return Check(finer, level == len(LEVELS) - 1 or self._nodes(level) >= most, False, within=ERROR)

    def describe(self, rule: Sites) -> Mapping[str, float]:
        return {"points": self._nodes(rule.level)}

    def posteriors(self, x: np.ndarray, described: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        rule = self.fitted(x, SCORING_LEVEL)
        means, covariances = np.zeros(rule.pull.shape), np.zeros(rule.precision.shape)

        def fill(block: slice) -> None:
            placed, span = self._place(x, rule, block), self.span[block.start]
            posterior = self._terms(self.values(x, rule, self.group[block.start]), placed, block).posterior
            means[block, :span], covariances[block, :span, :span] = moments(placed.theta, posterior)

        list(thread_map(fill, self._blocks(rule)))
        return means, covariances


def _trait_derivatives(placed: Placed, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
    """Of each person's log-likelihood, by the trait's mean and by the root of its covariance."""
    root, z_mean, z_root = placed.root, placed.z_mean, placed.z_root
    z_covariance, bent = z_root @ transposed(z_root), placed.precision @ root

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
