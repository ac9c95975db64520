"""Conditional maximum likelihood for the Rasch and the partial credit model.

A step leads from one used category of an item to the next used one. Its logit is the difference of their log
weights, and its threshold is minus the logit per score point. A Rasch item has one step.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from itemsplit.conditional.kernels.symmetric import moments
from itemsplit.conditional.sample import ConditionalSample
from itemsplit.partition.kernels.sums import eigh

_TOLERANCE = 1e-13  # twice the log-likelihood left ungained. The tests need scores that sum to 0
_NO_INFORMATION = 1e-3  # a standard error above 30 logits: the estimate has run away, or nothing fixes it


@dataclass(frozen=True, eq=False)
class Steps:
    """The steps that a sample can estimate, item by item."""

    item: np.ndarray
    lower: np.ndarray  # the score that the step starts from
    upper: np.ndarray

    def __len__(self) -> int:
        return len(self.item)

    @property
    def width(self) -> np.ndarray:
        """One score point, or more where a category between is not used."""
        return self.upper - self.lower


@dataclass(frozen=True, eq=False, repr=False)
class ConditionalFit:
    """Item parameters on the scale where the items' difficulties sum to zero."""

    n: int
    n_informative: int  # persons whose raw score leaves their answers open
    loglik: float
    n_parameters: int
    converged: bool
    names: tuple[str, ...]  # of all the items, estimated or not
    steps: Steps
    thresholds: np.ndarray  # of each step
    covariance: np.ndarray  # of the thresholds
    not_estimable: dict[str, str]  # item -> the one score that it has, "unanswered" or "unlinked"
    warnings: tuple[str, ...]

    @cached_property
    def items(self) -> list[str]:
        """The items that have a difficulty."""
        return [self.names[j] for j in np.unique(self.steps.item)]

    @cached_property
    def difficulty(self) -> np.ndarray:
        """Of each of `items`: the mean of its thresholds."""
        return item_means(self.steps) @ self.thresholds

    @cached_property
    def se(self) -> np.ndarray:
        """Of each difficulty."""
        means = item_means(self.steps)
        return np.sqrt(np.maximum(((means @ self.covariance) * means).sum(axis=1), 0))

    @property
    def threshold_se(self) -> np.ndarray:
        """Of each threshold."""
        return np.sqrt(np.diag(self.covariance))

    @property
    def worth(self) -> np.ndarray:
        """exp(difficulty), scaled to sum to 1."""
        return np.exp(self.difficulty) / np.exp(self.difficulty).sum()

    def log_weights(self, abilities: np.ndarray, tops: np.ndarray) -> np.ndarray:
        """By score, ability and item. A threshold that has no estimate counts as 0."""
        points = np.arange(tops.max() + 1)[:, None]
        thresholds = np.zeros((len(points), len(tops)))
        thresholds[self.steps.upper, self.steps.item] = self.thresholds * self.steps.width
        intercepts = np.where(points <= tops, -thresholds.cumsum(axis=0), -np.inf)
        return (points * abilities)[:, :, None] + intercepts[:, None]

    def fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        lines = [f"Conditional ML: {self.n:,} persons, log-likelihood {self.loglik:.3f}", "Difficulty (SE):"]
        width = max(map(len, self.names))
        for item, value, se in zip(self.items, self.difficulty, self.se, strict=True):
            lines.append(f"  {item:<{width}} {value:7.3f} ({se:.3f})")
        return "\n".join([*lines, *self.warnings])

    def to_dict(self) -> dict[str, Any]:
        """Plain values. Thresholds are listed unless they are the difficulties."""
        result: dict[str, Any] = {
            "n": self.n,
            "loglik": self.loglik,
            "n_parameters": self.n_parameters,
            "items": self.items,
            "difficulty": self.difficulty.tolist(),
            "se": self.se.tolist(),
            "not_estimable": self.not_estimable,
            "warnings": list(self.warnings),
        }
        if (self.steps.upper > 1).any():
            se = self.threshold_se
            result["thresholds"] = {item: [] for item in self.items}
            for s, j in enumerate(self.steps.item):
                step = {"from": int(self.steps.lower[s]), "to": int(self.steps.upper[s])}
                values = {"estimate": float(self.thresholds[s]), "se": float(se[s])}
                result["thresholds"][self.names[j]].append(step | values)
        return result


def item_means(steps: Steps) -> np.ndarray:
    """The matrix that averages each item's thresholds over its score points."""
    weights = (np.unique(steps.item)[:, None] == steps.item) * steps.width
    return weights / weights.sum(axis=1, keepdims=True)


class ConditionalSolution:
    """The model at its maximum for one sample, with what the tests and the search for a split need."""

    def __init__(self, sample: ConditionalSample, start: np.ndarray | None = None) -> None:
        self.sample = sample
        tally = sample.tally()
        self.totals = tally.totals
        self.maximum = sample.maximum(tally, start, _TOLERANCE)
        self.informative = self.maximum.counts[sample.cell_of] > 0

        used = np.flatnonzero(self.maximum.totals > 0)
        item = np.searchsorted(sample.offsets, used, side="right") - 1
        score = used - sample.offsets[item]
        joined = item[1:] == item[:-1]
        self.steps = Steps(item[1:][joined], score[:-1][joined], score[1:][joined])
        self._below, self._above = used[:-1][joined], used[1:][joined]
        self._lowest = np.delete(used, np.flatnonzero(joined) + 1)

        pairs = np.zeros((len(self.totals),) * 2)
        self.passing, self.log_gamma = self.table(self.maximum.eta, pairs)
        self.information = self._information(pairs, self.maximum.counts)

        values, vectors = eigh(self.information)
        known = values > _NO_INFORMATION
        self.inverse_root = vectors[:, known] / np.sqrt(values[known])
        self.linked = _largest_linked_set(vectors[:, ~known] / self.steps.width[:, None])

    def logits(self, eta: np.ndarray) -> np.ndarray:
        """Of each step."""
        return eta[self._above] - eta[self._below]

    def table(self, eta: np.ndarray, pairs: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """For each informative cell, the probability of passing each step, and log gamma.

        A person's log-likelihood is the sum of the logits of the steps passed, less log gamma.
        """
        offsets, counts = self.sample.offsets, self.maximum.counts
        base = np.zeros(len(offsets) - 1)
        base[np.searchsorted(offsets, self._lowest, side="right") - 1] = eta[self._lowest]
        eta = eta - np.repeat(base, np.diff(offsets))
        passing, log_gamma = np.zeros((len(counts), len(self.steps))), np.zeros(len(counts))
        pairs = np.empty((0, 0)) if pairs is None else pairs
        moments(eta, *self.sample.layout, counts, self._above, log_gamma, np.empty(len(eta)), passing, pairs)
        return passing, log_gamma

    def weighted_information(self, counts: np.ndarray) -> np.ndarray:
        """The information, if the cells had these counts."""
        eta, pairs, nothing = self.maximum.eta, np.zeros((len(self.totals),) * 2), np.empty((0, 0))
        unused = np.empty(len(counts)), np.empty(len(eta))
        moments(eta, *self.sample.layout, counts, self._above, *unused, nothing, pairs)
        return self._information(pairs, counts)

    def _information(self, pairs: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The covariance of the numbers of persons who pass each step, given their raw scores."""
        between, passed = pairs.take(self._above, axis=0).take(self._above, axis=1), counts @ self.passing
        within = np.diag(passed)
        if self.steps.lower.any():
            same_item = self.steps.item[:, None] == self.steps.item
            implies = np.triu(same_item).astype(float)  # an answer passes its step and the item's lower ones
            between, within = implies @ between @ implies.T, same_item * np.minimum.outer(passed, passed)
        return between + between.T + within - (self.passing.T * counts) @ self.passing

    @cached_property
    def passed(self) -> np.ndarray:
        """Whether each person passed each step; never for one who is not informative."""
        passed = self.sample.answers.take(self.steps.item, axis=1) >= self.steps.upper.astype(np.int8)
        passed[~self.informative] = False
        return passed

    def scores(self) -> np.ndarray:
        """The derivative of each person's log-likelihood by each step's threshold (times its width)."""
        scores = self.passing.take(self.sample.cell_of, axis=0)
        scores -= self.passed
        return scores

    def estimates(self, names: tuple[str, ...]) -> ConditionalFit:
        """Thresholds and their covariance, for the steps whose differences the data determine."""
        linked = self.linked
        steps = Steps(self.steps.item[linked], self.steps.lower[linked], self.steps.upper[linked])

        centre = item_means(steps).mean(axis=0) if len(steps) else np.zeros(0)
        thresholds = -self.logits(self.maximum.eta)[linked] / steps.width
        root = self.inverse_root[linked] / steps.width[:, None]
        root -= centre @ root

        not_estimable, warnings = self._left_out(names, steps)
        if not self.maximum.converged:
            warnings.append("The fit did not converge.")
        return ConditionalFit(
            n=len(self.sample),
            n_informative=int(self.informative.sum()),
            loglik=self.maximum.loglik,
            n_parameters=max(len(self.steps) - 1, 0),
            converged=self.maximum.converged,
            names=names,
            steps=steps,
            thresholds=thresholds - centre @ thresholds,
            covariance=root @ root.T,
            not_estimable=not_estimable,
            warnings=tuple(warnings),
        )

    def _left_out(self, names: tuple[str, ...], steps: Steps) -> tuple[dict[str, str], list[str]]:
        offsets = self.sample.offsets
        n_steps = np.bincount(steps.item, minlength=len(names))
        reasons = {}
        for j in np.flatnonzero(n_steps == 0):
            chosen = np.flatnonzero(self.maximum.totals[offsets[j] : offsets[j + 1]])
            if len(chosen) == 0:
                chosen = np.flatnonzero(self.totals[offsets[j] : offsets[j + 1]])
            if len(chosen) == 1:
                reasons[names[j]] = str(chosen[0])
            else:
                reasons[names[j]] = "unlinked" if len(chosen) else "unanswered"
        if len(steps) == 0:
            return reasons, ["No difficulty can be estimated: the raw scores leave too few answers open."]
        words = {"unanswered": "no answers", "unlinked": "no finite distance from the other items"}
        listed = [f"{item} ({words.get(why, f'always scored {why}')})" for item, why in reasons.items()]
        warnings = [f"No difficulty for {', '.join(listed)}."] if listed else []
        if short := [names[j] for j in np.flatnonzero((n_steps > 0) & (n_steps < np.diff(offsets) - 1))]:
            warnings.append(
                f"Too few answers in a category of {', '.join(short)}: its threshold is left out."
            )
        return reasons, warnings


def _largest_linked_set(free_directions: np.ndarray) -> np.ndarray:
    """The most steps that move as one in every direction that the likelihood leaves open."""
    if free_directions.shape[1] <= 1:  # only the origin of the scale
        return np.arange(len(free_directions))
    squares = (free_directions**2).sum(axis=1)
    together = squares[:, None] + squares - 2 * free_directions @ free_directions.T < 1e-6
    linked = np.flatnonzero(together[together.sum(axis=1).argmax()])
    return linked if len(linked) > 1 else linked[:0]
