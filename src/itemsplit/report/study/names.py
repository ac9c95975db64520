"""What a reader sees for a key, a level, an estimand or a measure."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from itemsplit.study.summary.selection import EXPLAINED_BY, MEASURE

_KEYS = {
    "mu": "μ",
    "rho": "ρ",
    "sigma": "σ",
    "n_dependent": "Dependent items",
    "n_dif": "DIF items",
    "dif": "DIF",
    "n_drifting": "Drifting items",
    "n_noise": "Noise covariates",
    "icc": "ICC",
    MEASURE: "Measure",
}
ESTIMANDS = {
    "rho12": "Correlation ρ",
    "mu2": "Mean change μ",
    "sigma2": "SD at wave 2",
    "difference2": "Arms' difference",
    "adjusted_difference2": "Adjusted difference",
    "treated_rho12": "Treated arm's ρ",
    "treated_change2": "Treated arm's change",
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
_MEASURES = {
    "truth": "True",
    "empirical_se": "Empirical SE",
    "model_se": "Model SE",
    "rmse": "RMSE",
    "rejection": "Rejection rate",
    "relative_se_error": "Relative error of SE",
    "bias_eliminated_coverage": "Bias-eliminated coverage",
    "rmse_difference": "RMSE difference",
    "n_ok": "Usable",
    "n_flagged": "Flagged",
    "n_failed": "Failed",
    "n_interval": "With an interval",
    "replications": "Data sets",
}
_SELF_EVIDENT = ("model", "method", "estimand", MEASURE, EXPLAINED_BY)  # their levels need no key before them


def level_name(level: object) -> str:
    if isinstance(level, int | float):
        return str(level).replace("-", "\N{MINUS SIGN}")
    return "none" if level is None else str(level)


def _in_words(name: str) -> str:
    return name.replace("_", " ").capitalize()


@dataclass(frozen=True)
class Names:
    labels: Mapping[str, str]  # the user's, by a name or by key=level
    percent: frozenset[str] = frozenset()

    def key(self, key: str) -> str:
        return self.labels.get("measure" if key == MEASURE else key, _KEYS.get(key, _in_words(key)))

    def level(self, key: str, level: Any) -> str:
        if key == MEASURE:
            return self.labels.get(level, _MEASURES.get(level, _in_words(level))) + " (%)" * (
                level in self.percent
            )
        if (given := self.given(key, level)) is not None:
            return given
        if key == "estimand" and (wave := re.fullmatch(r"mu([3-9]|1[0-2])", level)):
            return f"Mean at wave {wave[1]}"
        if key == EXPLAINED_BY:
            return self.key(level)
        return ESTIMANDS.get(level, level) if key == "estimand" else level_name(level)

    def given(self, key: str, level: Any) -> str | None:
        return self.labels.get(f"{key}={level}", self.labels.get(str(level)))

    def heading(self, key: str, level: Any) -> str:
        """For a level that stands apart from its key."""
        is_evident = key in _SELF_EVIDENT or self.given(key, level) is not None
        return self.level(key, level) if is_evident else f"{self.key(key)} = {self.level(key, level)}"

    def headings(self, keys: Sequence[str], levels: Sequence[Any]) -> str:
        return ", ".join(self.heading(key, level) for key, level in zip(keys, levels, strict=True))
