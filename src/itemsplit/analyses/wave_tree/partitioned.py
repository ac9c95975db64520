"""The marginal likelihood as `partition.protocol` asks for it.

What is tested is each person's *influence* on the question's contrasts: their scores times the inverse
information. To first order that is free of all else in which two groups differ. A large gap in level or
spread is more than first order, so a split stands only if a fit of each side bears it out.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtri, fdtrc

from itemsplit.analyses.wave_tree.linking import Disagreement, disagreements
from itemsplit.analyses.wave_tree.questions import Question, is_known
from itemsplit.marginal.clusters import Clusters
from itemsplit.marginal.likelihood import PersonTerms, Point
from itemsplit.marginal.linking import Linking
from itemsplit.marginal.maximise import maximise
from itemsplit.marginal.penalties import Penalised
from itemsplit.marginal.sample import Sample
from itemsplit.marginal.solution import invert
from itemsplit.marginal.start import off_the_bound
from itemsplit.marginal.subsample import design_of, persons_of
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.partition.covariates import Grouping
from itemsplit.partition.protocol import Controls
from itemsplit.partition.score_sides import ScoreSides

FEWEST_CLUSTERS = 2  # in each group of a node, for a standard error


@dataclass(frozen=True, eq=False)
class WaveFit:
    """What a node keeps: the question's reported values, where its persons can tell them."""

    n: int
    loglik: float
    n_parameters: int
    parameters: list[Parameter]
    values: np.ndarray
    covariance: np.ndarray  # NaN where there are too few clusters
    df: float | None  # of the covariance, with clusters
    linking: Linking
    warnings: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class WaveAnswers:
    """Implements `Answers`."""

    question: Question
    rows: np.ndarray  # in the question's data

    @property
    def n_items(self) -> int:
        return len(self.question.design.structure.items)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.question, self.rows[rows])

    def fit(self) -> WaveNode:
        return WaveNode(self.question, self.rows, self.question.x)


class WaveNode:
    """Implements `Fitted`."""

    def __init__(self, question: Question, rows: np.ndarray, start: np.ndarray) -> None:
        self.question, self.rows, self.n_informative = question, rows, len(rows)
        self.design = design_of(question.design, question.x, rows)
        self.likelihood, box = Penalised(self.design.likelihood, question.prior), question.box
        self.solution = maximise(self.likelihood, box, off_the_bound(self.design.trait, start))
        self.point = self.solution.point
        self.information = self.likelihood.information(self.point)
        self.inverse = invert(self.information, box.interior(self.point.x))[0]
        self._parts: dict[bytes, Self] = {}

    @cached_property
    def estimates(self) -> WaveFit:
        reported = {
            p: row
            for p, row in self.question.reported.items()
            if is_known(self.design, row) and self.design.follow_up.suffices(p)
        }
        weights = np.array(list(reported.values())).reshape(-1, self.design.size)
        is_whole = len(self.rows) == self.question.design.sample.n_persons
        if is_whole:  # their first mean is the origin
            weights[[p.kind is Kind.MEAN for p in reported], self.design.trait.means[0][0]] -= 1
        spread = _spread([(1, self)], weights)
        apart = {} if is_whole else self._apart
        links = [own.beyond(self.question.apart[p]).link(p, self._unit) for p, own in apart.items()]
        faults = {
            "The fit did not converge.": not self.solution.converged,
            "The finest rule of integration failed its check.": not self.solution.accurate,
            "A group has too few clusters for standard errors.": spread.df == 0,
        }
        return WaveFit(
            n=len(self.rows),
            loglik=self.point.loglik
            + sum(p.value(self.point.x) for p in (self.question.prior, self.design.prior)),
            n_parameters=len(self.contrasts),
            parameters=list(reported),
            values=weights @ self.point.x,
            covariance=spread.covariance + spread.of_clusters,
            df=spread.df,
            linking=Linking([*self.question.linking.links, *links]),
            warnings=tuple(text for text, holds in faults.items() if holds),
        )

    @cached_property
    def contrasts(self) -> np.ndarray:
        """Those of the question that these persons can tell."""
        return self.question.tested[[is_known(self.design, weights) for weights in self.question.tested]]

    @cached_property
    def _apart(self) -> dict[int, Disagreement]:
        question = self.question
        return disagreements(self.design, self.point, question.box, question.prior) if question.apart else {}

    @property
    def _unit(self) -> float:
        return self.question.x.item(self.design.trait.sds[0][0])

    def influence(self, weights: np.ndarray) -> np.ndarray:
        """How far each person moves the estimates of some contrasts."""
        found, by_score = np.zeros((len(self.rows), len(weights))), self.inverse @ weights.T
        for rows, own in self.likelihood.map_persons(self.point, lambda t: (t.rows, t.scores @ by_score)):
            found[rows] = own
        return found

    @cached_property
    def _tested(self) -> np.ndarray:
        return self.influence(self.contrasts) * len(self.rows) ** 0.5

    def tested(self) -> tuple[np.ndarray, Controls]:
        """Each group has its own means, so a covariate counts only within the groups."""
        group = self.design.sample.data.group
        members = np.ones((len(self.rows), 1)) if group is None else group[:, None] == np.unique(group)
        return self._tested, Controls(members.astype(float))

    def refit(self, rows: np.ndarray) -> Self:
        if (key := rows.tobytes()) not in self._parts:
            self._parts[key] = type(self)(self.question, self.rows[rows], self.point.x)
        return self._parts[key]

    def sides(self, grouping: Grouping) -> ScoreSides:
        return ScoreSides(self, grouping)

    def second_look(self, left: np.ndarray, right: np.ndarray) -> float:
        """Wald's statistic. With clusters it is Rao and Scott's F, as the chi-square of the same p-value."""
        first, second = self.refit(left), self.refit(right)
        sides = [(-1, first), (1, second)]
        weights = self.contrasts[
            [all(is_known(side.design, row) for _, side in sides) for row in self.contrasts]
        ]
        gap = weights @ (second.point.x - first.point.x)
        covariance, of_clusters, df = _spread(sides, weights)
        if len(weights) == 0 or df == 0:
            return 0.0
        apart = [(p, own.less(first._apart[p])) for p, own in second._apart.items()]
        linking = Linking([own.link(p, self._unit) for p, own in apart])
        covariance = covariance + np.diag([linking.variance(list(enumerate(row))) for row in weights])
        precision, k = np.linalg.pinv(covariance, hermitian=True), len(weights)
        statistic = float(gap @ precision @ gap)
        if df is None:
            return statistic
        design_effect = max(1 + float((precision * of_clusters).sum()) / k, 1e-6)
        return float(chdtri(k, max(fdtrc(k, k * df, statistic / k / design_effect), 1e-300)))

    def negligible(self, left: np.ndarray) -> str:
        return ""


class _Spread(NamedTuple):
    covariance: np.ndarray  # for independent persons
    of_clusters: np.ndarray | float = 0.0  # what clusters add to it
    df: float | None = None


def _spread(nodes: Sequence[tuple[int, WaveNode]], weights: np.ndarray) -> _Spread:
    """Of a signed sum of some nodes' contrasts. No two of the nodes share a person."""
    question = nodes[0][1].question
    covariance = own = np.sum([weights @ node.inverse @ weights.T for _, node in nodes], axis=0)
    if question.covariance is not None:
        # The estimates move with the shared items, whose own estimates rest on these persons too.
        by_scores = np.sum([sign * weights @ node.inverse @ node.information for sign, node in nodes], axis=0)
        by_items = -by_scores * ~question.box.free
        together = by_scores @ question.covariance @ by_items.T
        covariance = own + by_items @ question.covariance @ by_items.T + together + together.T
    data = question.design.sample.data
    if question.cluster is None:
        return _Spread(covariance)

    # For the clusters' leverage and degrees of freedom, each group of each node is a group of its own.
    rows, arms = np.concatenate([node.rows for _, node in nodes]), max(len(data.groups), 1)
    side = np.repeat(np.arange(len(nodes)), [len(node.rows) for _, node in nodes])
    cell = np.unique(side * arms + (0 if data.group is None else data.group[rows]), return_inverse=True)[1]
    persons = replace(persons_of(data, rows), groups=tuple(map(str, range(cell.max() + 1))), group=cell)
    clusters = Clusters(Sample(persons), question.cluster[rows])
    if np.count_nonzero(clusters.sizes, axis=0).min() < FEWEST_CLUSTERS:
        return _Spread(covariance, np.nan, 0)
    influence = _Influence(np.concatenate([sign * node.influence(weights) for sign, node in nodes]))
    anywhere = Point(np.zeros(len(weights)), None, 0.0, np.zeros(len(weights)), None)
    return _Spread(covariance, clusters.products(influence, anywhere) - own, clusters.df())  # type: ignore[arg-type]


class _Influence(NamedTuple):
    """Implements `HasPersons`, with influences in the place of scores."""

    by_person: np.ndarray

    def map_persons[Result](
        self, point: Point, function: Callable[[PersonTerms], Result]
    ) -> Iterator[Result]:
        n = len(self.by_person)
        yield function(PersonTerms(np.arange(n), np.zeros(n), self.by_person))
