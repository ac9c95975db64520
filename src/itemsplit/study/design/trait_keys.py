"""The keys of a longitudinal setup that state its persons: their trait, arms, covariates and clusters."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from itemsplit.study.design.basics import Count, Logit, Scale, Setup, Share, Spread
from itemsplit.study.design.checked import plain

ARMS = "control", "treated"
# A key with a value for each wave, and the keys that it stands in for.
BY_WAVE = {"means": ("mu",), "sds": ("sigma",), "correlations": ("rho", "level"), "effects": ("effect",)}
FEWEST_CLUSTERS = 6  # that `cluster_size` makes. A fit refuses fewer than five.
ROUNDING = 1e-8  # by which a singular matrix may seem to be no correlation matrix

Portion = Annotated[float, Field(gt=0, lt=1)]


class TraitKeys(Setup):
    waves: int = Field(2, ge=2, le=12, description="The occasions of measurement")
    rho: float = Field(0.5, gt=-1, lt=1, description="The correlation of the trait at neighbouring waves")
    mu: Logit = Field(0, description="The change in the trait's mean from each wave to the next")
    sigma: Scale = Field(1, description="Its SD at the later waves; it is 1 at the first")
    level: Share = Field(0, description="The share of the trait's variance that a person keeps at every wave")
    growth: Spread = Field(0, description="The SD of persons' own change from each wave to the next")
    means: list[Logit] | None = Field(None, description="The trait's mean at each wave")
    sds: list[Scale] | None = Field(None, description="The trait's SD at each wave")
    correlations: list[list[Annotated[float, Field(ge=-1, le=1)]]] | None = Field(
        None, description="The matrix of the trait's correlations over the waves"
    )
    skew: Logit = Field(0, description="The trait's skewness at every wave")

    effect: Logit | None = Field(
        None, description="How much more the second of two randomised arms changes from each wave to the next"
    )
    effects: list[Logit] | None = Field(None, description="How far the second arm is ahead at each wave")
    effect_sd: Spread = Field(0, description="The SD of that effect among its persons")
    allocation: Portion | list[Portion] | None = Field(
        None, description="The second arm's share of the persons, or each arm's"
    )
    n_covariates: int = Field(0, ge=0, le=50, description="The covariates, which are standard normal")
    covariate_level: Logit = Field(0, description="What one unit of each adds to the trait")
    covariate_change: Logit = Field(0, description="What it adds to the change from each wave to the next")
    clusters: Count = Field(0, description="The clusters of equal size")
    cluster_size: float | None = Field(
        None, ge=1, description="The persons in a cluster, which sets their number"
    )
    icc: Share = Field(0, description="The share of the trait's variance, and its change's, between clusters")
    randomised: Literal["clusters", "persons"] = Field(
        "clusters", description="Whether an arm takes whole clusters, or persons from every cluster"
    )
    icc_by_arm: float = Field(
        0,
        ge=0,
        le=1,
        description="The part of the clusters' variance that each arm of a cluster has for itself",
    )

    @model_validator(mode="before")
    @classmethod
    def _count_waves(cls, values: dict[str, Any]) -> dict[str, Any]:
        vectors = [values[key] for key in BY_WAVE if isinstance(values.get(key), list)]
        return {"waves": max(len(vectors[0]), 2), **values} if vectors else values

    @model_validator(mode="after")
    def _check_trait(self) -> Self:
        self._require_length(tuple(BY_WAVE), self.waves, "waves")
        for key, others in BY_WAVE.items():
            self._require_one_of(key, *others)
        if self.correlations:
            is_square = all(len(row) == self.waves for row in self.correlations)
            if not (is_square and _is_correlation_matrix(np.array(self.correlations))):
                raise ValueError(
                    "correlations: needs a symmetric matrix with a diagonal of 1 and no negative eigenvalue."
                )
        for arm in range(len(self.arms) or 1) if self.skew else ():
            if not _is_correlation_matrix(self.normal_correlations(arm)):
                raise ValueError(f"skew: a trait with a skewness of {self.skew} cannot correlate as stated.")
        return self

    @model_validator(mode="after")
    def _check_arms(self) -> Self:
        for key in "effect_sd", "allocation", "randomised":
            if self.uses(key) and not self.arms:
                raise ValueError(f"{key}: needs `effect`, which may be 0.")
        if self.allocation:
            if len(self._shares) != len(self.arms) or not math.isclose(sum(self._shares), 1, abs_tol=0.011):
                raise ValueError(f"allocation: needs shares for the {len(self.arms)} arms that add up to 1.")
            if not self.arm_sizes.all():
                units = self.randomised if self.n_clusters else "persons"
                raise ValueError(
                    f"allocation: leaves an arm with none of the {self.arm_sizes.sum()} {units}."
                )
        return self

    @model_validator(mode="after")
    def _check_clusters(self) -> Self:
        self._require_one_of("clusters", "cluster_size")
        for key in "icc", "randomised":
            if self.uses(key) and not self.n_clusters:
                raise ValueError(f"{key}: needs `clusters` or `cluster_size`.")
        if self.icc_by_arm and self.randomised != "persons":
            raise ValueError("icc_by_arm: needs `randomised: persons`.")
        if self.clusters > self.persons:
            raise ValueError(f"clusters: {self.clusters} is more than the {self.persons} persons.")
        return self

    @property
    def arms(self) -> tuple[str, ...]:
        return () if self.effect is None and self.effects is None else ARMS

    @property
    def _shares(self) -> list[float]:
        count = len(self.arms) or 1
        given = self.allocation or [1 / count] * count
        return given if isinstance(given, list) else [1 - given, given]

    @property
    def arm_sizes(self) -> np.ndarray:
        """In persons, or in clusters where those are randomised."""
        units = self.n_clusters if self.n_clusters and self.randomised == "clusters" else self.persons
        ends = np.cumsum([0, *self._shares]) / sum(self._shares) * units
        return np.diff(ends.round().astype(int))

    @property
    def n_clusters(self) -> int:
        if not self.cluster_size:
            return self.clusters
        return min(max(round(self.persons / self.cluster_size), self._fewest_clusters), self.persons)

    @property
    def _fewest_clusters(self) -> int:
        """An arm's effect cannot be told from that of its only cluster."""
        return max(FEWEST_CLUSTERS, math.ceil(2 / min(self._shares)) * (self.randomised == "clusters"))

    @property
    def fewest_persons(self) -> int:
        """With which it is still this design, and every arm can be fitted."""
        in_clusters = (self.cluster_size or 0) * self._fewest_clusters
        return math.ceil(max(2 * self.clusters, in_clusters, 10 / min(self._shares)))

    # The trait's distribution, given any covariates. Waves and arms count from 0.

    def mean(self, t: int, arm: int = 0) -> float:
        return (self.means[t] if self.means else self.mu * t) + (self.lead(t, arm) if arm else 0)

    def lead(self, t: int, arm: int) -> float:
        """Of an arm's mean over the first arm's."""
        return self.effects[t] if self.effects else (self.effect or 0) * t

    def sd(self, t: int, arm: int) -> float:
        """This and `correlation` are before any growth."""
        return self.sds[t] if self.sds else self.sigma if t else 1

    def correlation(self, s: int, t: int, arm: int) -> float:
        if self.correlations:
            return self.correlations[s][t]
        return self.level + (1 - self.level) * self.rho ** abs(t - s)

    def covariance(self, s: int, t: int, arm: int = 0, *, with_effect: bool = True) -> float:
        growth = self.growth**2 + (self.effect_sd**2 if arm and with_effect else 0)
        return self.sd(s, arm) * self.sd(t, arm) * self.correlation(s, t, arm) + s * t * growth

    @property
    def coefficients(self) -> np.ndarray:
        """What a unit of a covariate adds to the trait, by covariate and wave."""
        by_wave = self.covariate_level + self.covariate_change * np.arange(self.waves)
        return np.tile(by_wave, (self.n_covariates, 1))

    # A skewed trait is a shifted lognormal one: exp(v z) for a normal z, standardised.

    @property
    def _log_sd(self) -> float:
        """The v at which the skewness, (w + 2) sqrt(w - 1) with w = exp(v^2), is `skew`."""
        root = 2 * math.sinh(math.asinh(self.skew / 2) / 3)  # of r^3 + 3 r = skew, where r^2 = w - 1
        return math.copysign(math.sqrt(math.log1p(root**2)), root)

    def skewed(self, z: np.ndarray) -> np.ndarray:
        if not (v := self._log_sd):
            return z
        return np.expm1(v * z - v**2 / 2) / math.copysign(math.sqrt(math.expm1(v**2)), v)

    def normal_correlations(self, arm: int) -> np.ndarray:
        """Those that normal variables need, to have the trait's once they are `skewed`."""
        waves = range(self.waves)
        matrix = np.array([[self.covariance(s, t, arm, with_effect=False) for t in waves] for s in waves])
        matrix = matrix / np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))
        if not (v := self._log_sd):
            return matrix
        return np.log1p(np.maximum(matrix * math.expm1(v**2), ROUNDING - 1)) / v**2

    @property
    def is_without_change(self) -> bool:
        """Whether practically nobody's trait changes."""
        return not (self.growth or self.effect_sd or np.diff(self.coefficients).any()) and all(
            (self.mean(t, arm), self.sd(t, arm)) == (self.mean(0, arm), self.sd(0, arm))
            and self.correlation(t - 1, t, arm) >= 0.999
            for arm in range(len(self.arms) or 1)
            for t in range(1, self.waves)
        )

    def shown(self, key: str) -> Any:
        is_replaced = any(self.uses(vector) and key == others[0] for vector, others in BY_WAVE.items())
        if is_replaced or (key == "effect" and self.arms and self.effect is None):
            second = {
                "mu": self.mean(1) - self.mean(0),
                "sigma": self.sd(1, 0),
                "rho": self.correlation(0, 1, 0),
                "effect": self.lead(1, 1) - self.lead(0, 1) if self.arms else 0,
            }
            return plain(round(second[key], 3)) if self.waves == 2 else "by wave"
        if key == "allocation" and self.arms:
            return round(self._shares[1], 3) if len(self.arms) == 2 else "by arm"
        if key == "clusters" and self.cluster_size:  # their number is no factor beside `persons`
            return None
        return "by wave" if key in BY_WAVE and self.uses(key) else super().shown(key)


def _is_correlation_matrix(matrix: np.ndarray) -> bool:
    is_formed = np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1)
    return bool(is_formed and np.linalg.eigvalsh(matrix)[0] > -ROUNDING)
