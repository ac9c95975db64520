"""Each person's locations and change, with the item parameters held at their estimates."""

import numpy as np
import pandas as pd

from itemsplit.errors import require_choice
from itemsplit.marginal.estimates import Z95, Estimate
from itemsplit.marginal.kernels.items import row_values
from itemsplit.marginal.kernels.layout import Layout
from itemsplit.marginal.kernels.persons import locate, posterior_moments
from itemsplit.marginal.kernels.posterior import BLOCK
from itemsplit.marginal.likelihood import Likelihood
from itemsplit.marginal.results import Fit
from itemsplit.parallel import serial_blas, thread_map
from itemsplit.progress import track

METHODS = ("wle", "ml", "eap")
WIDE = 0.55  # a posterior SD, in SDs of the trait


def person_scores(fit: Fit, method: str = "wle") -> pd.DataFrame:
    """One row per person of the data, in their order, indexed by their ids.

    `theta1`, `se1`, ... are the locations. `change2`, `change2_se` and `significant2` compare wave 2 with
    wave 1, at the 5% level. `reason` says why a score is missing.

    "wle" is Warm's weighted likelihood estimate. "ml" has no value for a zero or perfect score.
    "eap" is the posterior mean, which borrows from the person's other waves and group.
    """
    require_choice("scoring method", method, METHODS)
    design, data = fit.solution.design, fit.data
    with serial_blas():
        theta, se, correlation = _locations(fit, method)

    fitted = np.zeros(len(data.answers), bool)
    fitted[design.sample.person[design.sample.person >= 0]] = True
    answered = np.asarray(data.answers.max(axis=2) >= 0)
    reason = np.full(len(fitted), "", object)
    columns: dict[str, object] = {}
    reason[~fitted] = np.where(answered[~fitted].any(axis=1), "; not a complete case", "; no answers")
    group = np.zeros(len(fitted), int) if data.group is None else data.group
    runaways = fit.solution.runaways
    for t in range(design.waves):
        means = [own[f"mu{t + 1}"] for own in fit.groups.values()] or [
            fit.population.get(f"mu{t + 1}", Estimate(0))
        ]
        adrift = design.sds[t] in runaways or any(s.wave == t and s.shift in runaways for s in design.fitted)
        causes = {
            "no answers": ~answered[:, t],
            "a model that ran away": np.full(len(fitted), adrift),
            "no known scale": np.array([mean.estimate is None for mean in means])[group],
            "the lowest possible score": theta[t] == -np.inf,
            "the highest possible score": theta[t] == np.inf,
            "no answer that the model uses": np.isnan(theta[t]),
        }
        scored = fitted.copy()
        for cause, applies in causes.items():
            reason[scored & applies] += f"; {cause} at wave {t + 1}"
            scored &= ~applies
        theta[t, ~scored] = se[t, ~scored] = np.nan
        columns |= {f"theta{t + 1}": theta[t], f"se{t + 1}": se[t]}

    for t in range(1, design.waves):
        change = theta[t] - theta[0]
        variance = se[t] ** 2 + se[0] ** 2 - 2 * correlation[t] * se[t] * se[0]
        error = np.sqrt(np.maximum(variance, 0))
        significant = pd.arrays.BooleanArray(np.abs(change) > Z95 * error, np.isnan(change))
        columns |= {f"change{t + 1}": change, f"change{t + 1}_se": error, f"significant{t + 1}": significant}

    ids = pd.DataFrame(dict(data.ids) or {"row": np.arange(1, len(fitted) + 1)})
    index = pd.MultiIndex.from_frame(ids) if ids.shape[1] > 1 else pd.Index(ids.iloc[:, 0])
    return pd.DataFrame(columns | {"reason": pd.array(reason, dtype="str")}, index).assign(
        reason=lambda scores: scores["reason"].str.removeprefix("; ")
    )


def _locations(fit: Fit, method: str) -> np.ndarray:
    """Theta, its SE, and the correlation of its error with wave 1's: each by wave and person."""
    design, point = fit.solution.design, fit.solution.point
    layout, grid, x = design.layout, point.grid, point.x
    found = np.full((3, design.waves, len(fit.data.answers)), np.nan)

    def score(part: tuple[int, int, int, bool]) -> None:
        group, first, last, _ = part
        value = row_values(x, layout, group)[0]
        means, sds = x[design.means[group], None], x[design.sds, None]
        for start in range(first, last, 2 * BLOCK):
            stop = min(start + 2 * BLOCK, last)
            z, se, correlation = posterior_moments(
                value, layout, start, stop, grid.z, grid.normal, point.weights
            )
            if method == "eap":
                z[layout.masks[layout.first_mask[:-1], start:stop] == 0] = np.nan
            else:  # the search starts from the posterior mean
                curvature = [_best_mode(value, layout, t, start, z[t], se[t], method) for t in range(len(z))]
                se, correlation = np.maximum(curvature, 1e-12) ** -0.5, np.zeros(z.shape)
            person = design.sample.person[start:stop]
            found[:, :, person[person >= 0]] = np.array([means + sds * z, sds * se, correlation])[
                :, :, person >= 0
            ]

    parts = Likelihood(design).parts
    list(track(thread_map(score, parts), "Scoring persons", len(parts)))
    return found


def _best_mode(
    value: np.ndarray, layout: Layout, wave: int, start: int, z: np.ndarray, spread: np.ndarray, method: str
) -> np.ndarray:
    """Move z from the posterior mean to the maximum, and return the curvature there."""
    # Where the answers say little, Warm's weight can have a peak on either side.
    others = [z - 3 * spread, z + 3 * spread] if method == "wle" and spread.max() > WIDE else []
    curvature, height = locate(value, layout, wave, start, z, method == "wle")
    for other in others:
        other_curvature, other_height = locate(value, layout, wave, start, other, True)
        better = other_height > height + 1e-6
        z[better], curvature[better], height[better] = (
            other[better],
            other_curvature[better],
            other_height[better],
        )
    return curvature
