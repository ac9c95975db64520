"""A study's summary, arranged for showing."""

import math
import re
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import product
from typing import Any

from itemsplit.study.design.config import Study

Row = dict[str, Any]
Labels = dict[str, Any]
Arm = tuple[str, str]  # a model and a method

_KEYS = {
    "mu": "μ",
    "rho": "ρ",
    "sigma": "σ",
    "n_dependent": "Dependent items",
    "n_dif": "DIF items",
    "dif": "DIF",
    "n_drifting": "Drifting items",
    "n_noise": "Noise covariates",
}
_ESTIMANDS = {
    "rho12": "Correlation ρ",
    "mu2": "Mean change μ",
    "sigma2": "SD at wave 2",
    **{f"cause_{name}": f"Verdict: {name}" for name in ("none", "memory", "stable", "both", "undecided")},
    "power": "Power",
    "test_size": "Test size",
    "false_positive_rate": "False positives",
    "any_false_positive": "Any false positive",
    "false_discovery_rate": "False discoveries",
    "exact_selection": "Exact set",
    "drift_power": "Drift power",
    "drift_false_positive_rate": "Drift false positives",
    "detected": "DIF detected",
    "recovery": "Recovery",
    "adjusted_rand": "Rand index",
    "leaves": "Leaves",
}


def key_name(key: str) -> str:
    return _KEYS.get(key, key.replace("_", " ").capitalize())


def estimand_name(estimand: str) -> str:
    if wave := re.fullmatch(r"mu([3-9]|1[0-2])", estimand):
        return f"Mean at wave {wave[1]}"
    return _ESTIMANDS.get(estimand, estimand)


def level_name(level: object) -> str:
    if isinstance(level, int | float):
        return str(level).replace("-", "\N{MINUS SIGN}")
    return "none" if level is None else str(level)


@dataclass
class Findings:
    """The fields are those of `study.summary.findings.summarise`."""

    study: Study
    rows: list[Row]
    headline: list[str]
    item_parameters: list[str]
    conclusions: list[Row]
    trouble: list[Row]
    zips: list[Row]
    imprecise: list[Labels]
    replications: list[int]  # by setup
    provenance: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        found = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "study"}
        return {"config": self.study.written, **found}

    @property
    def title(self) -> str:
        return self.study.settings.title or f"Simulation study: {self.study.settings.name}"

    @property
    def factors(self) -> dict[str, list[Any]]:
        return self.study.factors

    @property
    def fits(self) -> int:
        return sum(self.replications) * len(self.arms)

    @property
    def has_functions(self) -> bool:
        """Whether the folder has a copy of the user's."""
        return bool(self.study.own_functions and "version" in self.provenance)

    @property
    def flagged(self) -> list[Row]:
        return [row for row in self.trouble if row["status"] != "ok"]

    @property
    def warned(self) -> list[Row]:
        return [row for row in self.trouble if row["status"] == "ok"]

    @property
    def failure(self) -> str:
        """What to say of a study that has no estimate at all."""
        if any(row["n_ok"] for row in self.rows):
            return ""
        first = next(iter(self.flagged), None)
        why = f" The first, of {first['method']}: {first['reason']}" if first else ""
        return f"all {self.fits:,} fits failed or gave no estimate.{why}"

    @cached_property
    def item_rows(self) -> list[Row]:
        """Those of item parameters that have a bias."""
        names = set(self.item_parameters)
        return [row for row in self.rows if row["estimand"] in names and not math.isnan(row["bias"])]

    @cached_property
    def main_factor(self) -> str | None:
        """What figures run along: the number of dependent items, or else the longest numeric factor."""

        def rank(key: str) -> tuple[bool, bool, bool, int]:
            levels = self.factors[key]
            numeric = all(isinstance(level, int | float) for level in levels)
            return len(levels) > 2, key == "n_dependent", numeric, len(levels)

        return max(self.factors, key=rank, default=None)

    @cached_property
    def keys(self) -> list[str]:
        """The factors from the slowest to the fastest."""
        return sorted(self.factors, key=lambda key: key == self.main_factor)

    @cached_property
    def setups(self) -> list[Labels]:
        distinct = {self._place(row): {key: row[key] for key in self.keys} for row in self.rows}
        return [distinct[place] for place in sorted(distinct)]

    @cached_property
    def arms(self) -> list[Arm]:
        return list(product(self.study.settings.model, [method.name for method in self.study.methods]))

    @property
    def estimands(self) -> list[str]:
        """Those of Table 2: the correlation and the change first, and no more than fit on a page."""
        chosen = sorted(self.headline, key=lambda name: name not in ("rho12", "mu2"))
        return chosen[:2] if len(chosen) > 3 else chosen

    @cached_property
    def rates(self) -> list[str]:
        """The estimands that have no true value, and so no bias."""
        with_truth = {row["estimand"] for row in self.rows if not math.isnan(row["truth"])}
        names = dict.fromkeys(row["estimand"] for row in self.rows if not row["estimand"].startswith("sigma"))
        rates = [name for name in names if name not in (*with_truth, *self.item_parameters, "none")]
        return [name for name in _ESTIMANDS if name in rates] + [
            name for name in rates if name not in _ESTIMANDS
        ]

    def row(self, setup: Labels, arm: Arm, estimand: str) -> Row | None:
        return self._rows.get((self._place(setup), *arm, estimand))

    def arm_name(self, arm: Arm) -> str:
        return f"{arm[1]}, {arm[0]}" if len(self.study.settings.model) > 1 else arm[1]

    def setup_name(self, setup: Labels) -> str:
        return ", ".join(f"{key_name(key)} = {level_name(setup[key])}" for key in self.keys if key in setup)

    @cached_property
    def _rows(self) -> dict[tuple[Any, ...], Row]:
        return {(self._place(row), row["model"], row["method"], row["estimand"]): row for row in self.rows}

    @cached_property
    def _ranks(self) -> dict[str, dict[Any, int]]:
        """Numbers in their order, and names in the config's."""
        ordered = {
            key: sorted(levels) if all(isinstance(level, int | float) for level in levels) else levels
            for key, levels in self.factors.items()
        }
        return {key: {level: at for at, level in enumerate(levels)} for key, levels in ordered.items()}

    def _place(self, setup: Labels) -> tuple[int, ...]:
        return tuple(self._ranks[key][setup[key]] for key in self.keys)
