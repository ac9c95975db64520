"""A grown tree of any model, and the questions that every tree answers."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from itemsplit.data.responses import Responses
from itemsplit.errors import InputError, did_you_mean
from itemsplit.partition.nodes import GrowthSettings, Node, Persons
from itemsplit.partition.protocol import NodeFit
from itemsplit.partition.stability import FRACTION, Stability, stability


@dataclass(frozen=True, eq=False, repr=False)
class Tree[Kept: NodeFit](ABC):
    """Groups of persons between which a model differs. Printing it gives a summary."""

    over: ClassVar[str | None] = None  # what is asked of answers at several waves

    model: str
    root: Node[Kept]
    settings: GrowthSettings
    data: Responses
    persons: Persons[Kept]  # those it was grown on, in an order that does not depend on the input's
    input_rows: np.ndarray  # the row of the input that each of them came from
    general_warnings: tuple[str, ...]  # those of no one node

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def coef(self) -> pd.DataFrame:
        """The estimates, with a row for each leaf."""

    @abstractmethod
    def se(self) -> pd.DataFrame:
        """The standard errors of `coef`."""

    @abstractmethod
    def _about_the_model(self) -> dict[str, Any]:
        """Further keys of `to_dict`."""

    @abstractmethod
    def _about(self, node: Node[Kept]) -> dict[str, Any]:
        """A node's estimates and item tests, as plain values."""

    @abstractmethod
    def _findings(self) -> list[str]:
        """The lines that are printed below the nodes."""

    @property
    def warnings(self) -> tuple[str, ...]:
        own = (f"Node {node.id}: {text}" for node in self.root.walk() for text in node.warnings)
        return (*self.general_warnings, *own)

    @property
    def nodes(self) -> list[Node[Kept]]:
        """Depth first, so that node i is nodes[i - 1]."""
        return list(self.root.walk())

    @property
    def leaves(self) -> list[Node[Kept]]:
        return [node for node in self.root.walk() if not node.children]

    @property
    def rules(self) -> dict[int, list[str]]:
        """For each node, the conditions that lead to it."""
        rules: dict[int, list[str]] = {self.root.id: []}
        for node in self.root.walk():
            for child, rule in zip(node.children, node.split.rules() if node.split else (), strict=True):
                rules[child.id] = [*rules[node.id], rule]
        return rules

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

    def stability(self, refits: int = 100, fraction: float = FRACTION, seed: int = 0) -> Stability:
        """Grow the tree again on random subsamples, and count the covariates and cut points chosen."""
        return stability(self.persons, self.settings, refits, fraction, seed)

    def to_dict(self, stability: Stability | None = None) -> dict[str, Any]:
        """What `itemsplit tree --json` prints."""
        return {
            "model": self.model,
            "over": self.over,
            **self._about_the_model(),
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

    def _node_dict(self, node: Node[Kept]) -> dict[str, Any]:
        return {
            "id": node.id,
            "n": node.n,
            **self._about(node),
            "children": [child.id for child in node.children] or None,
            "split": node.split.to_dict() if node.split else None,
            "tests": {name: test.to_dict() for name, test in node.tests.items()},
            "warnings": node.warnings,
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
        for paragraph in self._findings(), [*self.data.notes, *self.warnings]:
            lines += ["", *paragraph] if paragraph else []
        return "\n".join(lines)
