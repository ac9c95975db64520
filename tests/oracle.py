"""A slow, plain twin of the estimator's likelihood, and a generator that shares no code with the product's.

The twin reads only what a fit reports. It integrates over independent normal variables, so that rho = 1 is
nothing special to it.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, log_softmax, logsumexp

from itemsplit import Responses


def responses(answers, group=None):
    _, waves, items = answers.shape
    return Responses(
        np.ascontiguousarray(answers, dtype=np.int8),
        tuple(f"i{i}" for i in range(items)),
        tuple(str(t + 1) for t in range(waves)),
        tuple(tuple(str(k) for k in range(max(answers[:, :, i].max() + 1, 2))) for i in range(items)),
        groups=() if group is None else tuple("abcdef"[: group.max() + 1]),
        group=group,
    )


def draw(seed, persons=300, items=8, waves=2, rho=0.6, mu=0.3, sd=1.0, **more):
    """Answers from a generalized partial credit model. `rho` is a step's correlation, or the whole matrix."""
    rng = np.random.default_rng(seed)
    lags = np.abs(np.subtract.outer(range(waves), range(waves)))
    correlation = np.asarray(rho) if np.ndim(rho) else rho**lags
    method = "cholesky" if np.ndim(rho) else "svd"  # equal eigenvalues have other vectors on other machines
    theta = sd * rng.multivariate_normal(np.zeros(waves), correlation, persons, method=method)
    theta += mu * np.arange(waves)
    group = np.arange(persons) % len(more["effects"]) if "effects" in more else None
    if group is not None:
        theta += np.array(more["effects"])[group]
    scores, slopes = np.arange(more.get("categories", 2)), np.resize(more.get("slopes", 1.0), items)
    answers = np.empty((persons, waves, items), int)
    stable = more["stable"] * rng.standard_normal((items, persons, 1)) if "stable" in more else [0] * items
    for t in range(waves):
        for i, location in enumerate(np.linspace(-1.5, 1.5, items)):
            steps = location + 0.6 * (scores[1:] - scores[1:].mean())
            logits = slopes[i] * (scores * theta[:, t, None] - np.r_[0, steps.cumsum()]) + scores * stable[i]
            logits -= scores * t * more.get("drifts", {}).get(i, 0)
            if t and i in more.get("dependent", ()):
                logits -= slopes[i] * more.get("shift", 1.0) * np.abs(scores - answers[:, t - 1, i, None])
            answers[:, t, i] = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    answers[rng.random(answers.shape) < more.get("missing", 0)] = -1
    covariates = {
        f"x{j}": theta[:, j % waves] + rng.normal(0, 2, persons) for j in range(more.get("covariates", 0))
    }
    return replace(responses(answers, group), covariates=covariates)


def version_of(fit, answers, t, i):
    """The version that one person's answer belongs to, or None if it does not count."""
    item = fit.data.items[i]
    first = np.flatnonzero((fit.data.answers[:, :, i] >= 0).any(axis=0))[0]
    if answers[t, i] < 0:
        return None
    if t > first and item in fit.split:
        return fit.versions[f"{item}_t{t + 1}_prev{answers[t - 1, i]}"] if answers[t - 1, i] >= 0 else None
    return fit.versions[f"{item}_t{t + 1}" if t > first and item in fit.drift else item]


def log_probabilities(version, theta):
    """log P(X = k | theta) by category k, for a version in which category 0 occurs."""
    intercepts = np.array([0.0] + [-np.inf if c.estimate is None else c.estimate for c in version.intercepts])
    scores = np.arange(len(intercepts))
    if version.family.name == "grm":
        at_least = expit(version.slope.estimate * theta + np.r_[np.inf, intercepts[1:], -np.inf][:, None])
        return np.log(at_least[:-1] - at_least[1:] + 1e-300)
    return log_softmax(np.outer(scores, version.slope.estimate * theta) + intercepts[:, None], axis=0)


def trait_at(reported, normal):
    """Theta by wave and node, from independent normal variables."""
    value, waves = {name: e.estimate for name, e in reported.items()}, range(len(normal))
    correlation = np.eye(len(waves))
    for s, t in zip(*np.triu_indices(len(waves), 1), strict=True):
        correlation[s, t] = correlation[t, s] = value[f"rho{s + 1}{t + 1}"]
    eigenvalues, vectors = np.linalg.eigh(correlation)
    means, sds = (np.array([[value.get(f"{name}{t + 1}", 0.0)] for t in waves]) for name in ("mu", "sigma"))
    return means + sds * ((vectors * np.sqrt(eigenvalues.clip(0))) @ normal)


def posteriors(fit, nodes, data=None):
    """For each person: theta by wave and node, and the log of prior weight times likelihood.

    The persons are the fit's own, unless `data` has others.
    """
    data = data or fit.data
    waves, axis = len(fit.data.waves), np.linspace(-6.5, 6.5, nodes)
    normal = np.array(np.meshgrid(*[axis] * waves)).reshape(waves, -1)
    log_weights = log_softmax(-(normal**2).sum(axis=0) / 2)
    reported = [fit.population | own for own in fit.groups.values()] or [fit.population]
    thetas = [trait_at(own, normal) for own in reported]

    tables = {}
    for person, answers in enumerate(data.answers):
        g = 0 if data.group is None else data.group[person]
        theta, total = thetas[g], log_weights.copy()
        for name, effects in fit.covariates.items():  # each person then needs tables of their own
            level, *changes = (value.estimate for value in effects.values())
            above = data.covariates[name][person] - fit.data.covariates[name].mean()
            theta, tables = theta + above * (level + np.array([0, *changes]))[:, None], {}
        for t, i in np.ndindex(answers.shape):
            version = version_of(fit, answers, t, i)
            if version and version.slope.estimate is not None:
                if (key := (g, t, id(version))) not in tables:
                    own = fit.calibration.group_drift.get(version.item, {}).get(data.groups[g] if g else None)
                    lower = own[t].estimate / version.slope.estimate if own else 0
                    tables[key] = log_probabilities(version, theta[t] - lower)
                total += tables[key][answers[t, i]]
        yield theta, total


def loglik(fit, nodes=81):
    return sum(logsumexp(total) for _, total in posteriors(fit, nodes))


def covers(value, truth, ses=2.6):
    """Whether an estimate lies within so many standard errors of the truth."""
    return abs(value.estimate - truth) < ses * value.se
