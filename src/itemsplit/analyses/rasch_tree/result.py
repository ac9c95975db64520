"""A grown tree, and the questions that it answers."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from itemsplit.conditional.andersen import AndersenTest, by_raw_score, compare
from itemsplit.conditional.item_tests import item_tests
from itemsplit.conditional.mantel_haenszel import effect_sizes
from itemsplit.conditional.sample import ConditionalSample
from itemsplit.conditional.solution import ConditionalFit
from itemsplit.data.responses import Responses
from itemsplit.errors import InputError, did_you_mean
from itemsplit.model.families import family_named
from itemsplit.parallel import serial_blas
from itemsplit.partition.nodes import GrowthSettings, Node, Persons
from itemsplit.partition.stability import FRACTION, Stability, stability


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """Groups of persons between which the item parameters differ. Printing it gives a summary."""

    model: str
    root: Node[ConditionalFit]
    settings: GrowthSettings
    data: Responses
    persons: Persons[ConditionalFit]  # those used, in an order that does not depend on the input's
    sample: ConditionalSample  # their answers
    input_rows: np.ndarray  # the row of the input that each of them came from
    warnings: tuple[str, ...]

    @property
    def title(self) -> str:
        return f"{family_named(self.model).title.capitalize()} tree"

    @property
    def nodes(self) -> list[Node[ConditionalFit]]:
        """Depth first, so that node i is nodes[i - 1]."""
        return list(self.root.walk())

    @property
    def leaves(self) -> list[Node[ConditionalFit]]:
        return [node for node in self.root.walk() if not node.children]

    @property
    def rules(self) -> dict[int, list[str]]:
        """For each node, the conditions that lead to it."""
        rules: dict[int, list[str]] = {self.root.id: []}
        for node in self.root.walk():
            for child, rule in zip(node.children, node.split.rules() if node.split else (), strict=True):
                rules[child.id] = [*rules[node.id], rule]
        return rules

    def coef(self) -> pd.DataFrame:
        """Difficulties by leaf and item. They sum to 0 in a leaf; NaN marks one that it cannot estimate."""
        return self._by_leaf("difficulty")

    def se(self) -> pd.DataFrame:
        """The standard errors of `coef`."""
        return self._by_leaf("se")

    def worth(self) -> pd.DataFrame:
        """exp(difficulty), scaled to sum to 1 in each leaf."""
        return self._by_leaf("worth")

    def _by_leaf(self, quantity: str) -> pd.DataFrame:
        rows = [dict(zip(leaf.fit.items, getattr(leaf.fit, quantity), strict=True)) for leaf in self.leaves]
        index = pd.Index([leaf.id for leaf in self.leaves], name="leaf")
        return pd.DataFrame(rows, index=index, columns=list(self.data.items), dtype=float)

    def predict(self, frame: pd.DataFrame | None = None) -> np.ndarray:
        """The leaf of each row of `frame`; by default of each row of the tree's data, 0 for one left out."""
        if frame is None:
            leaves = np.zeros(len(self.data.answers), np.int64)
            for leaf in self.leaves:
                leaves[self.input_rows[leaf.rows]] = leaf.id
            return leaves
        columns = {str(name).strip(): column for name, column in frame.items()}
        leaves, positions = np.full(len(frame), self.root.id), {}
        for node in self.root.walk():
            if split := node.split:
                if (name := split.variable) not in columns:
                    raise InputError(
                        f"The tree splits on {name!r}, which is lacking. {did_you_mean(name, columns)}"
                    )
                if name not in positions:
                    positions[name] = split.covariate.positions(columns[name])
                here = leaves == node.id
                leaves[here] = np.where(
                    split.goes_left(positions[name][here]), *(c.id for c in node.children)
                )
        return leaves

    def item_tests(self) -> pd.DataFrame:
        """For each split and item: the Wald test of right against left, and the effect size."""
        rows = [
            {"node": node, "item": item} | row
            for node, items in self.items_at_splits.items()
            for item, row in items.items()
        ]
        columns = ["node", "item", *_WALD, "anchor", "mh_delta", "mh_se", "mh_p", "ets_class"]
        return pd.DataFrame(rows, columns=columns).astype(
            dict.fromkeys([*_WALD, "mh_delta", "mh_se", "mh_p"], float)
        )

    @cached_property
    def items_at_splits(self) -> dict[int, dict[str, dict[str, Any]]]:
        """`item_tests` as plain values, by node and item."""
        with serial_blas():
            return {node.id: self._compare(node) for node in self.root.walk() if node.children}

    def _compare(self, node: Node[ConditionalFit]) -> dict[str, dict[str, Any]]:
        left, right = node.children
        wald = item_tests(left.fit, right.fit)
        sample = self.sample.take(np.r_[left.rows, right.rows])
        effects = effect_sizes(sample, np.arange(node.n) < left.n, node.fit)
        columns: dict[str, list[Any]] = {name: _plain(getattr(wald, name)) for name in _WALD}
        columns["df"] = [None if df is None else int(df) for df in columns["df"]]
        columns["anchor"] = (wald.anchor == 1).tolist()
        columns |= {f"mh_{name}": _plain(getattr(effects, name)) for name in ("delta", "se", "p")}
        columns["ets_class"] = effects.classes.tolist()
        return {
            item: {name: values[j] for name, values in columns.items()}
            for j, item in enumerate(self.data.items)
        }

    def differing_items(self, node: int) -> dict[str, str]:
        """The items whose adjusted p-value at a node's split is at most alpha, each with its ETS class."""
        if node not in self.items_at_splits:
            raise InputError(f"The tree has no split at node {node!r}.")
        return {
            item: row["ets_class"]
            for item, row in self.items_at_splits[node].items()
            if row["p_adjusted"] is not None and row["p_adjusted"] <= self.settings.alpha
        }

    def andersen_test(self) -> AndersenTest:
        """Low against high scorers, among all persons: a misfit that no covariate needs to show."""
        return compare(self.data, by_raw_score(self.data, "median"))

    def stability(self, refits: int = 100, fraction: float = FRACTION, seed: int = 0) -> Stability:
        """Grow the tree again on random subsamples, and count the covariates and cut points chosen."""
        return stability(self.persons, self.settings, refits, fraction, seed)

    def to_dict(self, stability: Stability | None = None) -> dict[str, Any]:
        """What `itemsplit tree --json` prints."""
        return {
            "model": self.model,
            "item_columns": list(self.data.items),
            "covariates": {covariate.name: covariate.to_dict() for covariate in self.persons.covariates},
            "settings": asdict(self.settings),
            "n_rows": len(self.data.answers),
            "n_used": self.root.n,
            "warnings": list(self.warnings),
            "notes": list(self.data.notes),
            "nodes": [self._node_dict(node) for node in self.root.walk()],
            "stability": stability.to_dict() if stability else None,
            "leaf_of_row": [leaf or None for leaf in self.predict().tolist()],
        }

    def _node_dict(self, node: Node[ConditionalFit]) -> dict[str, Any]:
        return {
            "id": node.id,
            **node.fit.to_dict(),
            "children": [child.id for child in node.children] or None,
            "split": node.split.to_dict() if node.split else None,
            "tests": {name: test.to_dict() for name, test in node.tests.items()},
            "item_tests": {item: dict(row) for item, row in self.items_at_splits[node.id].items()}
            if node.split
            else None,
            "warnings": [*node.fit.warnings, *node.notes],
        }

    def __repr__(self) -> str:
        n_leaves, rules = len(self.leaves), self.rules
        size = "no split" if n_leaves == 1 else f"{n_leaves} leaves"
        lines = [f"{self.title}: {self.root.n:,} persons, {len(self.data.items)} items, {size}", ""]
        for node in self.root.walk():
            line = f"{'|   ' * node.depth}[{node.id}] {(rules[node.id] or ['all'])[-1]} (n = {node.n:,})"
            if node.split:
                line += f", split on {node.split.variable}, {node.tests[node.split.variable].p_text}"
            elif n_leaves == 1 and (p := {x: t.log_p for x, t in node.tests.items() if t.log_p is not None}):
                nearest = min(p, key=p.__getitem__)
                line += f", nearest to a split: {nearest}, {node.tests[nearest].p_text}"
            lines.append(line)
        if self.items_at_splits:
            lines += ["", "Items that differ at each split (ETS class C: large, B: moderate, A: negligible):"]
        for number in self.items_at_splits:
            differing = self.differing_items(number)
            by_class = {size: [item for item in differing if differing[item] == size] for size in "CBA"}
            listed = "; ".join(f"{size}: {', '.join(items)}" for size, items in by_class.items() if items)
            lines.append(f"  [{number}] {listed or 'no single item stands out'}")
        if remarks := [*self.data.notes, *self.warnings]:
            lines += ["", *remarks]
        return "\n".join(lines)


_WALD = ("difference", "se", "statistic", "df", "p", "p_adjusted")


def _plain(values: np.ndarray) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
