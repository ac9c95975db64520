"""A plain second estimator for two waves, which takes nothing from itemsplit but the answers.

It sums over a fixed grid of both traits, and leaves the search to SciPy. An answer k has a probability
proportional to exp(k a theta + c_k - s |k - previous answer|), where the shift s is 0 for most items.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import approx_fprime, minimize
from scipy.special import softmax
from scipy.stats import chi2, norm
from threadpoolctl import ThreadpoolController

THETA = np.linspace(-9, 9, 61)
Z = norm.ppf(0.975)
one_thread = ThreadpoolController().wrap(limits=1, user_api="blas")  # more only spin on matrices this small


class Estimate(NamedTuple):
    estimate: float
    se: float | None = None
    lower: float | None = None
    upper: float | None = None


class Version(NamedTuple):
    """The answers to one item at one wave that share their parameters, and the names of those."""

    name: str
    wave: int
    previous: int | None
    counts: np.ndarray  # by person and score: 1 for the answer given
    slope: str
    intercepts: list[str]
    shift: str


def _versions(answers, items, forms):
    """`forms` has the items that are no anchors. "paired" is drift, on the answers that a split keeps."""
    scores = np.arange(answers.max() + 1)
    for i, item in enumerate(items):
        form, (first, second) = forms.get(item, "anchor"), answers[:, :, i].T
        steps = [f"{item} c{k}" for k in scores[1:]]
        yield Version(item, 0, None, first[:, None] == scores, f"{item} a", steps, "0")
        for previous in [None] if form in ("anchor", "drift") else scores:
            counts = (second[:, None] == scores) & (previous is None or (first == previous)[:, None])
            at_wave, after = f"{item}_t2", f"{item}_t2_prev{previous}"
            name, slope, intercepts, shift = {
                "anchor": (item, item, item, "0"),
                "drift": (at_wave, at_wave, at_wave, "0"),
                "paired": (at_wave, at_wave, at_wave, "0"),
                "drift and shift": (after, at_wave, at_wave, f"{item} s"),
                "free": (after, after, after, "0"),
                "shared_slope": (after, item, after, "0"),
                "symmetric": (after, item, item, f"{item} s"),
            }[form]
            steps = [f"{intercepts} c{k}" for k in scores[1:]]
            yield Version(name, 1, previous, counts, f"{slope} a", steps, shift)


class Twin:
    """`answers` are by person, wave and item, with -1 for none. `group` has numbers from 0."""

    def __init__(self, answers, items, slopes, forms=None, group=None, start=None):
        self.answers, self.items, self.slopes, self.forms = answers, items, slopes, forms or {}
        self.group = np.zeros(len(answers), int) if group is None else group
        self.versions = [version for version in _versions(answers, items, self.forms) if version.counts.any()]
        self.scores = np.arange(answers.max() + 1)
        self.n_persons = int((answers >= 0).any(axis=(1, 2)).sum())
        self.n_responses = int(sum(version.counts.sum() for version in self.versions))

        # A mean is named by its wave and group.
        self.trait = [f"mu{t} {g}" for g in range(self.group.max() + 1) for t in (1, 2)]
        self.trait += ["log sigma1", "log sigma2", "atanh rho"]
        used = [name for v in self.versions for name in (v.slope, *v.intercepts, v.shift)]
        self.values = {name: float(name.endswith(" a")) for name in (*self.trait, *used)}
        fixed = {"0", "mu1 0", *(["log sigma1"] if slopes else [version.slope for version in self.versions])}
        if not (answers[:, 1] >= 0).any():
            fixed |= {name for name in self.trait if name.startswith(("mu2", "log sigma2"))}
        if not (answers >= 0).any(axis=2).all(axis=1).any():
            fixed.add("atanh rho")
        self.free = [name for name in self.values if name not in fixed]
        self.n_parameters = len(self.free)
        self._maximise(np.array([(start or {}).get(name, self.values[name]) for name in self.free]))

    def treating(self, **forms):
        """The same answers under a model in which these items have other forms."""
        return Twin(self.answers, self.items, self.slopes, self.forms | forms, self.group, self.values)

    def _at(self, x):
        return self.values | dict(zip(self.free, x, strict=True))

    def log_probabilities(self, version, theta, values=None):
        """By score and theta."""
        values = values or self.values
        intercepts = np.array([0, *(values[name] for name in version.intercepts)])
        intercepts = intercepts - values[version.shift] * abs(self.scores - (version.previous or 0))
        logits = np.outer(self.scores, values[version.slope] * theta) + intercepts[:, None]
        return logits - np.logaddexp.reduce(logits, axis=0)

    def prior(self, values, g):
        """The weights of the grid, and the derivatives of their logarithms by parameter."""
        sd1, sd2, rho = (
            np.exp(values["log sigma1"]),
            np.exp(values["log sigma2"]),
            np.tanh(values["atanh rho"]),
        )
        u, v = (THETA[:, None] - values[f"mu1 {g}"]) / sd1, (THETA[None, :] - values[f"mu2 {g}"]) / sd2
        du, dv = (u - rho * v) / (1 - rho**2), (v - rho * u) / (1 - rho**2)
        weights = softmax(-(u * du + v * dv) / 2)
        slopes = {f"mu1 {g}": du / sd1, f"mu2 {g}": dv / sd2, "log sigma1": u * du, "log sigma2": v * dv}
        slopes["atanh rho"] = (1 - rho**2) * du * dv
        return weights, {name: slope - (weights * slope).sum() for name, slope in slopes.items()}

    def likelihoods(self, values):
        """Each version's probabilities, and the likelihood by wave, person and node."""
        tables = [self.log_probabilities(version, THETA, values) for version in self.versions]
        total = np.zeros((2, len(self.answers), len(THETA)))
        for version, table in zip(self.versions, tables, strict=True):
            total[version.wave] += version.counts @ table
        return np.exp(tables), np.exp(total)

    def _persons(self, x):
        """Each person's log-likelihood, and its derivatives by Fisher's identity."""
        values, n = self._at(x), len(self.answers)
        tables, (first, second) = self.likelihoods(values)
        marginal, posterior, slope = (
            np.zeros(n),
            np.zeros((2, *first.shape)),
            {name: np.zeros(n) for name in values},
        )
        for g in np.unique(self.group):
            (weights, derivatives), own = self.prior(values, g), self.group == g
            posterior[:, own] = first[own] * (second[own] @ weights.T), second[own] * (first[own] @ weights)
            marginal[own] = posterior[0, own].sum(axis=1)
            for name, derivative in derivatives.items():
                slope[name][own] = (first[own] @ (weights * derivative) * second[own]).sum(axis=1) / marginal[
                    own
                ]
        posterior /= marginal[:, None]
        for version, table in zip(self.versions, tables, strict=True):
            own, asked = posterior[version.wave], version.counts.any(axis=1)
            residuals = version.counts - asked[:, None] * (own @ table.T)
            expected = own @ (THETA * (self.scores @ table))
            slope[version.slope] += version.counts @ self.scores * (own @ THETA) - asked * expected
            slope[version.shift] -= residuals @ abs(self.scores - (version.previous or 0))
            for k, name in enumerate(version.intercepts, start=1):
                slope[name] += residuals[:, k]
        return np.log(marginal), np.column_stack([slope[name] for name in self.free])

    @one_thread
    def _maximise(self, x):
        def loss(x):
            logliks, scores = self._persons(x)
            return -logliks.sum(), -scores.sum(axis=0)

        scores = self._persons(x)[1]
        guess = np.linalg.inv(scores.T @ scores + np.eye(len(x)))
        found = minimize(loss, x, jac=True, options={"gtol": 1e-3, "hess_inv0": (guess + guess.T) / 2})
        assert found.success
        self.x, self.values, self.loglik = found.x, self._at(found.x), -found.fun

    @cached_property
    @one_thread
    def covariance(self):
        return np.linalg.inv(-approx_fprime(self.x, lambda x: self._persons(x)[1].sum(axis=0), 1e-6))

    @cached_property
    @one_thread
    def sandwich(self):
        scores = self._persons(self.x)[1]
        return self.covariance @ scores.T @ scores @ self.covariance

    def estimate(self, function, sandwich=False):
        """A function of the parameters by name, with the delta method's SE and a Wald interval."""
        value, gradient = function(self.values), approx_fprime(self.x, lambda x: function(self._at(x)), 1e-7)
        se = np.sqrt(gradient @ (self.sandwich if sandwich else self.covariance) @ gradient)
        return Estimate(value, se, value - Z * se, value + Z * se) if se else Estimate(value)

    def population(self, sandwich=False):
        found = {"mu2": self.estimate(lambda p: p["mu2 0"], sandwich)}
        for name in "sigma1", "sigma2":
            log = self.estimate(lambda p, name=name: p[f"log {name}"], sandwich)
            sd = np.exp(log.estimate)
            found[name] = (
                Estimate(sd, sd * log.se, np.exp(log.lower), np.exp(log.upper)) if log.se else Estimate(sd)
            )
        rho = self.estimate(lambda p: np.tanh(p["atanh rho"]), sandwich)
        return found | {"rho12": rho._replace(upper=min(rho.upper, 1.0)) if rho.se else rho}

    def groups(self, g):
        def change(p, g):
            return p[f"mu2 {g}"] - p[f"mu1 {g}"]

        functions = {
            "mu1": lambda p: p[f"mu1 {g}"],
            "mu2": lambda p: p[f"mu2 {g}"],
            "change2": lambda p: change(p, g),
        }
        if g:
            functions["difference2"] = lambda p: change(p, g) - change(p, 0)
        return {name: self.estimate(function) for name, function in functions.items()}

    def version(self, name):
        return next(version for version in self.versions if version.name == name)

    def n_answers(self, name):
        return int(sum(version.counts.sum() for version in self.versions if version.name == name))

    def slope(self, name, sandwich=False):
        return self.estimate(lambda p: p[self.version(name).slope], sandwich)

    def thresholds(self, name, sandwich=False):
        """Where each category and the one below it are equally likely."""
        version = self.version(name)

        def threshold(p, k):
            log_odds_at_0 = np.diff(self.log_probabilities(version, np.zeros(1), p)[:, 0])
            return -log_odds_at_0[k] / p[version.slope]

        return [self.estimate(lambda p, k=k: threshold(p, k), sandwich) for k in self.scores[:-1]]

    def location(self, name):
        return np.mean([threshold.estimate for threshold in self.thresholds(name)])

    def expected_score(self, name, theta):
        return self.scores @ np.exp(self.log_probabilities(self.version(name), theta))


class Ratio(NamedTuple):
    statistic: float
    df: int
    p: float


def ratio(null, full):
    assert null.n_responses == full.n_responses
    statistic, df = 2 * (full.loglik - null.loglik), full.n_parameters - null.n_parameters
    return Ratio(statistic, df, chi2.sf(statistic, df))
