"""A study's summary, arranged for showing."""

import math
from collections.abc import Iterable
from dataclasses import fields
from functools import cached_property
from typing import Any

from itemsplit.report.study.names import ESTIMANDS, Names
from itemsplit.study.design.reporting import Choice
from itemsplit.study.summary import sample_size
from itemsplit.study.summary.rows import Row, Summary
from itemsplit.study.summary.selection import MEASURE, Selection, select

_STATED_BY = {"rho12": "rho", "mu2": "mu"}  # a setup's key that may simply be an estimand's truth


class Findings(Summary):
    def to_dict(self) -> dict[str, Any]:
        found = {field.name: getattr(self, field.name) for field in fields(self)[2:]}
        return {"config": self.study.written, **found}

    @property
    def title(self) -> str:
        return self.study.settings.title or f"Simulation study: {self.study.settings.name}"

    @property
    def fits(self) -> int:
        return sum(self.replications) * len(self.study.methods) * len(self.study.settings.model)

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

    @property
    def failed_methods(self) -> list[str]:
        """What to say of each method whose every fit failed."""
        failed = [row for row in self.flagged if row["status"] == "failed"]
        counts = {
            row["method"]: sum(each["count"] for each in failed if each["method"] == row["method"])
            for row in failed
        }
        reasons = {row["method"]: row["reason"] for row in reversed(failed)}
        return [
            f"all {count:,} fits of {name} failed. The first: {reasons[name]}"
            for name, count in counts.items()
            if count * len(self.study.methods) == self.fits
        ]

    @cached_property
    def curves(self) -> list[sample_size.Curve]:
        return sample_size.curves(self.study, self.rows)

    @cached_property
    def keys(self) -> list[str]:
        """The factors from the slowest to the fastest."""
        main = main_factor(self.study.factors)
        return sorted(self.study.factors, key=lambda key: key == main)

    @cached_property
    def estimands(self) -> list[str]:
        """Those of Table 2, the correlation and the change first."""
        return sorted(self.headline, key=lambda name: name not in ("rho12", "mu2"))

    @cached_property
    def rates(self) -> list[str]:
        """The estimands that have no true value, and so no bias."""
        with_truth = {row["estimand"] for row in self.rows if not math.isnan(row["truth"])}
        names = dict.fromkeys(row["estimand"] for row in self.rows if not row["estimand"].startswith("sigma"))
        rates = [name for name in names if name not in (*with_truth, *self.item_parameters, "none")]
        return [name for name in ESTIMANDS if name in rates] + [
            name for name in rates if name not in ESTIMANDS
        ]

    def having(self, measure: str, estimands: Iterable[str]) -> list[str]:
        found = {row["estimand"] for row in self.rows if not math.isnan(row.get(measure, math.nan))}
        return [name for name in estimands if name in found]

    def select(self, choice: Choice) -> Selection:
        """Unless it says otherwise, a choice is of Table 2's estimands and measures."""
        estimands = choice.estimands or self.estimands or self.rates or [self.rows[0]["estimand"]]
        has_truth = bool(self.estimands) and not set(estimands) <= set(self.rates)
        measures = choice.measures or (["truth", "mean", "bias"] if has_truth else ["mean"])
        found = select(self, choice.model_copy(update={"estimands": estimands, "measures": measures}))
        # A truth that the setup states is not repeated.
        if not choice.measures and "estimand" in found.levels:
            told = {
                row["estimand"]
                for row in found.rows
                if row["truth"] != row.get(_STATED_BY.get(row["estimand"], ""))
            }
            for place in list(found.cells):
                estimand, measure = found.part(place, ["estimand", MEASURE])
                if measure == "truth" and estimand not in told:
                    del found.cells[place]
            found.forget_empty_levels()
        return found

    @cached_property
    def names(self) -> Names:
        ours = {"detected": "Tree splits"} if self.study.generator.name == "wave_trees" else {}
        return Names(ours | self.study.settings.labels)

    def arm_name(self, row: Row, names: Names | None = None) -> str:
        keys = ["method", "model"] if len(self.study.settings.model) > 1 else ["method"]
        return (names or self.names).headings(keys, [row[key] for key in keys])

    def setup_name(self, setup: Row) -> str:
        return self.names.headings(self.keys, [setup[key] for key in self.keys])


def main_factor(factors: dict[str, list[Any]]) -> str | None:
    """What figures run along: the number of dependent items, or else the longest numeric factor."""

    def rank(key: str) -> tuple[bool, bool, bool, int]:
        levels = factors[key]
        numeric = all(isinstance(level, int | float) for level in levels)
        return len(levels) > 2, key == "n_dependent", numeric, len(levels)

    return max(factors, key=rank, default=None)
