"""A Rasch tree: its leaves' difficulties, and the items that differ at each split."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from itemsplit.conditional.andersen import AndersenTest, by_raw_score, compare
from itemsplit.conditional.item_tests import item_tests
from itemsplit.conditional.mantel_haenszel import effect_sizes
from itemsplit.conditional.sample import ConditionalSample
from itemsplit.conditional.slopes import alpha_within
from itemsplit.conditional.solution import ConditionalFit
from itemsplit.errors import InputError
from itemsplit.model.families import family_named
from itemsplit.parallel import serial_blas
from itemsplit.partition.nodes import Node
from itemsplit.partition.tree import Tree


@dataclass(frozen=True, eq=False, repr=False)
class RaschTree(Tree[ConditionalFit]):
    """Groups of persons between which the item parameters differ. Printing it gives a summary."""

    sample: ConditionalSample  # the answers of `persons`
    statistic: str

    @property
    def title(self) -> str:
        return f"{family_named(self.model).title.capitalize()} tree"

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
        sample = self.sample.take(np.r_[left.rows, right.rows])
        effects = effect_sizes(
            sample, np.arange(node.n) < left.n, node.fit, alpha_within(left.fit, right.fit)
        )
        wald = item_tests(left.fit, right.fit, effects.p)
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
        """The items whose adjusted p-value at a node's split is at most alpha, each with its ETS class.

        An item that has no finite difference, since one side never or always solves it, comes first.
        """
        if node not in self.items_at_splits:
            raise InputError(f"The tree has no split at node {node!r}.")
        rows = sorted(self.items_at_splits[node].items(), key=lambda pair: pair[1]["difference"] is not None)
        return {
            item: row["ets_class"]
            for item, row in rows
            if row["p_adjusted"] is not None and row["p_adjusted"] <= self.settings.alpha
        }

    def andersen_test(self) -> AndersenTest:
        """Low against high scorers, among all persons: a misfit that no covariate needs to show."""
        return compare(self.data, by_raw_score(self.data, "median"))

    def _about_the_model(self) -> dict[str, Any]:
        return {"statistic": self.statistic}

    def _about(self, node: Node[ConditionalFit]) -> dict[str, Any]:
        tests = {item: dict(row) for item, row in self.items_at_splits.get(node.id, {}).items()}
        return node.fit.to_dict() | {"item_tests": tests or None}

    def _findings(self) -> list[str]:
        lines = ["Items that differ at each split (ETS class C: large, B: moderate, A: negligible):"]
        for number in self.items_at_splits:
            differing = self.differing_items(number)
            by_class = {size: [item for item in differing if differing[item] == size] for size in "CBA"}
            listed = "; ".join(f"{size}: {', '.join(items)}" for size, items in by_class.items() if items)
            lines.append(f"  [{number}] {listed or 'no single item stands out'}")
        return lines if self.items_at_splits else []


_WALD = ("difference", "se", "statistic", "df", "p", "p_adjusted")


def _plain(values: np.ndarray) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
