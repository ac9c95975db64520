"""Draws the part of the trait that is a person's own, around the mean of their arm and covariates."""

from collections.abc import Callable, Iterator

import numpy as np

from itemsplit.study.design.setups import LongitudinalSetup

Deviates = Callable[[int], np.ndarray]  # so many independent numbers, of mean 0 and SD 1


def of_clusters(setup: LongitudinalSetup, deviates: Deviates) -> np.ndarray:
    """What the persons of a cluster share, by arm, cluster and wave."""

    def drawn() -> np.ndarray:
        return np.array(list(_parts(setup, setup.n_clusters, deviates))).T

    common, own = drawn(), setup.icc_by_arm
    arms = range(len(setup.arms) or 1)
    return np.array([np.sqrt(1 - own) * common + np.sqrt(own) * drawn() if own else common for _ in arms])


def of_persons(
    setup: LongitudinalSetup, arm: np.ndarray, shared: np.ndarray | None, deviates: Deviates
) -> Iterator[np.ndarray]:
    """Wave by wave. `shared` has each person's row of `of_clusters`."""
    parts = (
        own if shared is None else np.sqrt(1 - setup.icc) * own + np.sqrt(setup.icc) * shared[:, wave]
        for wave, own in enumerate(_parts(setup, len(arm), deviates))
    )
    if _is_chain(setup):
        return parts
    z = np.array(list(parts))
    for own in range(len(setup.arms) or 1):
        # The symmetric root exists at a correlation of 1 too, and no sign of an eigenvector changes it.
        values, vectors = np.linalg.eigh(setup.normal_correlations(own))
        root = vectors * np.sqrt(np.where(values > 1e-12, values, 0)) @ vectors.T
        sds = np.sqrt([[setup.covariance(t, t, own, with_effect=False)] for t in range(setup.waves)])
        z[:, arm == own] = sds * setup.skewed(root @ z[:, arm == own])
    return iter(z)


def _is_chain(setup: LongitudinalSetup) -> bool:
    """Whether all arms have the normal trait that `rho` and `level` describe, with the same SDs."""
    is_shared = all(
        (setup.sd(t, arm), setup.correlation(s, t, arm)) == (setup.sd(t, 0), setup.correlation(s, t, 0))
        for arm in range(1, len(setup.arms))
        for t in range(setup.waves)
        for s in range(t + 1)
    )
    return is_shared and not (setup.skew or setup.correlations)


def _parts(setup: LongitudinalSetup, count: int, deviates: Deviates) -> Iterator[np.ndarray]:
    """By wave: a chain's trait itself, or else independent numbers from which the trait is made."""
    if not _is_chain(setup):
        yield from (deviates(count) for _ in range(setup.waves))
        return
    level = np.sqrt(setup.level) * deviates(count) if setup.level else 0
    growth = setup.growth * deviates(count) if setup.growth else 0
    z = deviates(count)
    for wave in range(setup.waves):
        if wave:  # a Markov trait: waves s and t correlate rho^|s - t|
            z = setup.rho * z + np.sqrt(1 - setup.rho**2) * deviates(count)
        yield wave * growth + setup.sd(wave, 0) * (level + np.sqrt(1 - setup.level) * z)
