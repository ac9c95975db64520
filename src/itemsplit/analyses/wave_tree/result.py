"""A tree over several waves: each leaf's means, or its items' drift and dependence."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr

from itemsplit.analyses.wave_tree.drift import against_the_anchor
from itemsplit.analyses.wave_tree.partitioned import WaveAnswers, WaveFit
from itemsplit.analyses.wave_tree.questions import Question
from itemsplit.errors import InputError
from itemsplit.model.estimates import Estimate, holm
from itemsplit.model.families import family_named
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.partition.nodes import Node
from itemsplit.partition.tree import Tree
from itemsplit.prose.finding import unit

FEWEST_HELD_OUT = 10  # in a node, for estimates
WORDS = {"drift": "drift", "strength": "dependence"}  # for an item's parameters

Estimates = dict[Parameter, Estimate]


@dataclass(frozen=True, eq=False, repr=False)
class WaveTree(Tree[WaveFit]):
    question: Question
    held_out: dict[int, int] = field(default_factory=dict)  # the leaf of each such row of the input
    honest: dict[int, WaveFit] = field(default_factory=dict)  # by node, from those persons

    def with_held_out(self, rows: np.ndarray, input_rows: np.ndarray, covariates: pd.DataFrame) -> Self:
        """With estimates from persons who took no part in the search. `rows` are in the question's data."""
        leaves, honest = self.predict(covariates), {}
        for node in self.root.walk():
            own = rows[np.isin(leaves, [below.id for below in node.walk()])]
            if len(own) >= FEWEST_HELD_OUT:
                honest[node.id] = WaveAnswers(self.question, own).fit().estimates
        warnings = [f"Node {k}, held out: {text}" for k, fit in honest.items() for text in fit.warnings]
        if lacking := [str(node.id) for node in self.root.walk() if node.id not in honest]:
            warnings.append(f"Too few of the persons held out reach node {', '.join(lacking)} for estimates.")
        return replace(
            self,
            held_out=dict(zip(input_rows.tolist(), leaves.tolist(), strict=True)),
            honest=honest,
            general_warnings=(*self.general_warnings, *warnings),
        )

    @property
    def title(self) -> str:
        return f"Tree over {self.over}"

    @property
    def caveat(self) -> str:
        """What the leaves' intervals are."""
        if self.held_out:
            return (
                f"The estimates come from {len(self.held_out):,} further persons, who were held out of the "
                "search, so their intervals are honest."
            )
        if not self.root.children:
            return ""
        return (
            "The same persons chose the splits and gave the estimates, so the leaves' differences are too "
            "large and their intervals too optimistic. --holdout 0.5 gives honest ones."
        )

    def fit_of(self, node: Node[WaveFit]) -> WaveFit | None:
        """The fit that is reported: that of the persons held out, if some are."""
        return self.honest.get(node.id) if self.held_out else node.fit

    def estimates(self, node: Node[WaveFit]) -> Estimates:
        """Every value of the question, with its 95% interval."""
        fit, found = self.fit_of(node), dict.fromkeys(self.question.reported, Estimate())
        return found | self._estimates(fit) if fit else found

    def _estimates(self, fit: WaveFit) -> Estimates:
        found = {}
        variances = fit.covariance.diagonal().tolist()
        for p, value, variance in zip(fit.parameters, fit.values.tolist(), variances, strict=True):
            found[p] = Estimate.normal(value, variance**0.5, fit.df) if variance > 1e-10 else Estimate(value)
        return found

    def coef(self) -> pd.DataFrame:
        """The estimates, with a row for each leaf. NaN marks one that its persons cannot tell."""
        return self._by_leaf("estimate")

    def se(self) -> pd.DataFrame:
        return self._by_leaf("se")

    def _by_leaf(self, part: str) -> pd.DataFrame:
        rows = [[getattr(value, part) for value in self.estimates(leaf).values()] for leaf in self.leaves]
        names = [str(p) if p.group is None else f"{p.group}: {p}" for p in self.question.reported]
        return pd.DataFrame(rows, pd.Index([leaf.id for leaf in self.leaves], name="leaf"), names, float)

    def predict(self, frame: pd.DataFrame | None = None) -> np.ndarray:
        """The leaf of each row of `frame`; by default of each of the tree's persons, 0 for one left out."""
        leaves = super().predict(frame)
        if frame is None:
            leaves[list(self.held_out)] = list(self.held_out.values())
        return leaves

    @property
    def model_title(self) -> str:
        return family_named(self.model).title

    def _about_the_model(self) -> dict[str, Any]:
        return {
            "waves": list(self.data.waves),
            "groups": list(self.data.groups),
            "n_held_out": len(self.held_out),
            "intervals": self.caveat or None,
        }

    def _about(self, node: Node[WaveFit]) -> dict[str, Any]:
        fit = self.fit_of(node)
        return {
            "loglik": node.fit.loglik,
            "n_parameters": node.fit.n_parameters,
            "n_estimated": fit.n if fit else 0,
            **self._values(node),
        }

    @abstractmethod
    def _values(self, node: Node[WaveFit]) -> dict[str, Any]: ...


class ChangeTree(WaveTree):
    """Groups of persons whose trait changes differently, or in whom the treatment's effect differs."""

    over = "change"

    @property
    def tested_kind(self) -> Kind:
        return self.question.tested_kind

    @property
    def unit(self) -> str:
        name = unit(self.question.design.model)
        is_a_groups = self.compares_groups and family_named(self.model).has_slopes
        return f"{name} of group {self.data.groups[0]}" if is_a_groups else name

    @property
    def compares_groups(self) -> bool:
        return len(self.data.groups) > 1

    def _estimates(self, fit: WaveFit) -> Estimates:
        found = super()._estimates(fit)
        for parameter, value in found.items():
            gradient = list(enumerate(self.question.reported[parameter].tolist()))
            found[parameter] = fit.linking.widened(value, gradient, fit.df)
        return found

    def _values(self, node: Node[WaveFit]) -> dict[str, Any]:
        by_group: dict[str | None, dict[str, Any]] = {}
        for parameter, value in self.estimates(node).items():
            by_group.setdefault(parameter.group, {})[str(parameter)] = value._asdict()
        return {
            "population": next(iter(by_group.values())),
            "groups": {g: v for g, v in by_group.items() if g},
        }

    def _findings(self) -> list[str]:
        kind, waves = self.tested_kind, self.data.waves
        what = f"Change less that of group {self.data.groups[0]}," if self.compares_groups else "Change"
        lines = [f"{what} from wave {waves[0]}, in {self.unit} (95% interval):"]
        for leaf in self.leaves:
            for group in self.data.groups[1:] if self.compares_groups else self.data.groups or [None]:
                own = [v for p, v in self.estimates(leaf).items() if p.kind is kind and p.group == group]
                texts = "; ".join(f"{wave}: {_text(v)}" for wave, v in zip(waves[1:], own, strict=True))
                lines.append(f"  [{leaf.id}] {f'{group}, ' if group else ''}to wave {texts}")
        return [*lines, *filter(None, [self.caveat])]


class ItemTree(WaveTree):
    """Groups of persons for whom items drift, or depend on their earlier answer, differently."""

    over = "items"

    def _estimates(self, fit: WaveFit) -> Estimates:
        drifts = [k for k, p in enumerate(fit.parameters) if p.kind is Kind.DRIFT]
        slopes = [self._slopes[fit.parameters[k].item] for k in drifts]
        block, aligned = np.ix_(drifts, drifts), np.eye(len(fit.values))
        aligned[block] = against_the_anchor(fit.values[drifts], fit.covariance[block], np.array(slopes))
        covariance = aligned @ fit.covariance @ aligned.T
        return super()._estimates(replace(fit, values=aligned @ fit.values, covariance=covariance))

    @cached_property
    def _slopes(self) -> dict[str | None, float]:
        structure = self.question.design.structure
        return {structure.items[slot.item]: self.question.x.item(slot.slope) for slot in structure.fitted}

    @cached_property
    def items_at_splits(self) -> dict[int, list[dict[str, Any]]]:
        """By node: each item's drift and strength on the right, less those on the left."""
        return {node.id: self._compare(node) for node in self.root.walk() if node.children}

    def _compare(self, node: Node[WaveFit]) -> list[dict[str, Any]]:
        left, right = map(self.fit_of, node.children)
        if not (left and right):
            return []
        df = left.df and right.df and left.df + right.df
        gap = replace(left, values=right.values - left.values, covariance=left.covariance + right.covariance)
        gaps = {parameter: value for parameter, value in self._estimates(gap).items() if value.se}
        z = np.array([-abs((value.estimate or 0) / (value.se or 1)) for value in gaps.values()])
        p = 2 * (stdtr(df, z) if df else ndtr(z))
        return [
            {"item": of.item, "parameter": str(of.kind), "difference": value.estimate, "se": value.se}
            | {"p": own, "p_adjusted": adjusted}
            for (of, value), own, adjusted in zip(gaps.items(), p.tolist(), holm(p).tolist(), strict=True)
        ]

    def item_tests(self) -> pd.DataFrame:
        """For each split, item and parameter: the Wald test of right against left."""
        rows = [{"node": node} | row for node, own in self.items_at_splits.items() for row in own]
        return pd.DataFrame(
            rows, columns=["node", "item", "parameter", "difference", "se", "p", "p_adjusted"]
        )

    def differing_items(self, node: int) -> dict[str, list[str]]:
        """Under "drift" and "strength": the items whose adjusted p-value at a split is at most alpha."""
        if node not in self.items_at_splits:
            raise InputError(f"The tree has no split at node {node!r}.")
        rows = [row for row in self.items_at_splits[node] if row["p_adjusted"] <= self.settings.alpha]
        return {
            kind: [row["item"] for row in rows if row["parameter"] == kind] for kind in ("drift", "strength")
        }

    def _values(self, node: Node[WaveFit]) -> dict[str, Any]:
        estimates = self.estimates(node).items()
        drift, strengths = (
            {p.item: value._asdict() for p, value in estimates if p.kind is kind}
            for kind in (Kind.DRIFT, Kind.STRENGTH)
        )
        tests: dict[str, dict[str, Any]] = {}
        for row in self.items_at_splits.get(node.id, []):
            tests.setdefault(row["item"], {})[row["parameter"]] = {k: row[k] for k in list(row)[2:]}
        return {"drift": drift, "strengths": strengths, "item_tests": tests if node.children else None}

    def _findings(self) -> list[str]:
        lines = ["Items that differ at each split:"]
        for node in self.items_at_splits:
            differing = self.differing_items(node).items()
            listed = "; ".join(f"in {WORDS[kind]}: {', '.join(items)}" for kind, items in differing if items)
            lines.append(f"  [{node}] {listed or 'no single item stands out'}")
        return [*lines, self.caveat] if self.items_at_splits else []


def _text(value: Estimate) -> str:
    if value.estimate is None:
        return "not known"
    interval = "" if value.se is None else f" ({value.lower:z.2f} to {value.upper:z.2f})"
    return f"{value.estimate:z.2f}{interval}"
