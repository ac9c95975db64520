"""The conclusions that Olsbjerg and Christensen (2015) state, each judged from a run.

Most are linear contrasts of the setups' biases. Setups have independent streams, so such a contrast's Monte
Carlo variance is the weighted sum of theirs.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import NormalDist, fmean
from typing import Any, NamedTuple

from itemsplit.study.design.config import Study
from itemsplit.study.design.setups import LongitudinalSetup

Z = 2.576  # of a 99% interval
MARGIN = 0.015  # a third of the SE of one estimate at the paper's size

RULES = (
    "Each conclusion is judged by the 99% Monte Carlo interval of its contrast, pooled over the setups "
    "that it speaks of. A claim of a direction holds if the interval lies on that side of 0, and fails if "
    "it lies on the other. A claim of no bias or no difference holds if the interval lies within "
    f"±{MARGIN}, and fails if it lies outside. Otherwise the run leaves it open. No bias is judged by "
    "the root mean square of the setups' biases, less their Monte Carlo error, so that opposite biases do "
    "not cancel. It also fails if one setup is clearly outside that margin."
)


class Bias(NamedTuple):
    setup: LongitudinalSetup
    value: float
    mcse: float


Weighted = list[tuple[float, Bias]]


def _mean(biases: Sequence[Bias]) -> Weighted:
    return [(1 / len(biases), bias) for bias in biases]


def _strata(biases: Sequence[Bias], free: str) -> list[list[Bias]]:
    """Groups of setups that differ only in one key."""
    groups = defaultdict(list)
    for bias in biases:
        groups[repr(bias.setup.model_dump(exclude={free}))].append(bias)
    return list(groups.values())


def _slope(biases: Sequence[Bias]) -> Weighted:
    """On the number of dependent items, by least squares within strata."""
    centred = []
    for group in _strata(biases, "n_dependent"):
        centre = fmean(bias.setup.n_dependent for bias in group)
        centred += [(bias.setup.n_dependent - centre, bias) for bias in group if len(group) > 1]
    spread = sum(distance**2 for distance, _ in centred)
    return [(distance / spread, bias) for distance, bias in centred] if spread else []


def _easy_less_hard(biases: Sequence[Bias]) -> Weighted:
    by_location = [
        {str(bias.setup.location): bias for bias in group} for group in _strata(biases, "location")
    ]
    pairs = [group for group in by_location if group.keys() >= {"easy", "hard"}]
    return [(sign / len(pairs), pair[end]) for pair in pairs for sign, end in ((1, "easy"), (-1, "hard"))]


def _each(biases: Sequence[Bias]) -> Weighted:
    return [(1, bias) for bias in biases]


class Claim(NamedTuple):
    text: str
    method: str
    estimand: str
    contrast: Callable[[Sequence[Bias]], Weighted]
    sign: int  # 0 claims that the contrast is negligible
    location: str | None = None
    mu_sign: int | None = None


_EQUAL = "Easy and hard items do not differ in their effect on"
CLAIMS = [
    Claim("Without splitting, ρ is overestimated.", "unsplit", "rho12", _mean, 1),
    Claim("The more dependent items, the more ρ is overestimated.", "unsplit", "rho12", _slope, 1),
    Claim("Splitting recovers ρ.", "split", "rho12", _each, 0),
    Claim("Splitting recovers the mean change.", "split", "mu2", _each, 0),
    Claim(
        "Dependent middle items make a mean change look smaller.", "unsplit", "mu2", _mean, -1, "middle", 1
    ),
    Claim("The more such items, the smaller it looks.", "unsplit", "mu2", _slope, -1, "middle", 1),
    Claim(f"{_EQUAL} ρ, when the mean stays.", "unsplit", "rho12", _easy_less_hard, 0, None, 0),
    Claim(f"{_EQUAL} ρ, when the mean rises.", "unsplit", "rho12", _easy_less_hard, 0, None, 1),
    Claim(f"{_EQUAL} the mean change.", "unsplit", "mu2", _easy_less_hard, 0),
    Claim("Dependence at one end overestimates the change: easy items.", "unsplit", "mu2", _mean, 1, "easy"),
    Claim("Dependence at one end overestimates the change: hard items.", "unsplit", "mu2", _mean, 1, "hard"),
]
_CONTRASTS: dict[object, str] = {
    _mean: "mean bias",
    _each: "RMS bias",
    _slope: "bias per item",
    _easy_less_hard: "easy less hard",
}


def judge(study: Study, rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A verdict on each conclusion that the design speaks to, for each model."""
    verdicts = []
    for model in study.settings.model:
        for claim in CLAIMS:
            weighted = claim.contrast(list(_biases(study, rows, model, claim)))
            if not weighted:
                continue
            if claim.contrast is _each:
                value, *interval = root_mean_square([bias for _, bias in weighted])
                is_refuted = _one_is_biased([bias for _, bias in weighted])
            else:
                value = sum(weight * bias.value for weight, bias in weighted)
                mcse = math.sqrt(sum((weight * bias.mcse) ** 2 for weight, bias in weighted))
                interval, is_refuted = [value - Z * mcse, value + Z * mcse], False
            verdicts.append(
                {
                    "model": model,
                    "claim": claim.text,
                    "contrast": _CONTRASTS[claim.contrast],
                    "value": value,
                    "interval": interval,
                    "setups": len(weighted),
                    "verdict": "fails" if is_refuted else verdict(claim.sign, *interval),
                }
            )
    return verdicts


def root_mean_square(biases: Sequence[Bias]) -> list[float]:
    """That of the true biases, and the ends of its interval.

    The observed one is nearly normal, and its square is too large by the setups' Monte Carlo variance.
    """
    count = len(biases)
    square = fmean(bias.value**2 for bias in biases)
    noise = fmean(bias.mcse**2 for bias in biases)
    along = fmean((bias.value * bias.mcse) ** 2 for bias in biases) / square if square else noise
    reach = Z * math.sqrt(max(along, noise) / count)
    observed = math.sqrt(square)
    ends = observed, max(0, observed - reach), observed + reach
    return [math.sqrt(max(0, end**2 - noise * (count - 1) / count)) for end in ends]


def _one_is_biased(biases: Sequence[Bias]) -> bool:
    """By 99% intervals that hold for all setups at once."""
    z = NormalDist().inv_cdf(1 - 0.005 / len(biases))
    return any(abs(bias.value) - z * bias.mcse > MARGIN for bias in biases)


def verdict(sign: int, lower: float, upper: float) -> str:
    if sign > 0:
        holds, fails = lower > 0, upper < 0
    elif sign < 0:
        holds, fails = upper < 0, lower > 0
    else:
        holds, fails = lower > -MARGIN and upper < MARGIN, lower > MARGIN or upper < -MARGIN
    return "holds" if holds else "fails" if fails else "open"


def _biases(study: Study, rows: Sequence[dict[str, Any]], model: str, claim: Claim) -> Iterator[Bias]:
    """Of the setups with the paper's kind of dependence and no other fault, each once."""
    wanted = model, claim.method, claim.estimand
    keys = study.conditions[0].labels
    found = {
        repr([row[key] for key in keys]): row
        for row in rows
        if (row["model"], row["method"], row["estimand"]) == wanted
    }
    distinct = {
        repr(each.values): (each.setup, row)
        for each in study.conditions
        if (row := found.get(repr(list(each.labels.values()))))
    }
    for setup, row in distinct.values():
        if not (isinstance(setup, LongitudinalSetup) and setup.is_like_paper) or math.isnan(row["bias_mcse"]):
            continue
        in_place = claim.location in (None, setup.shown("location"))
        if in_place and claim.mu_sign in (None, (setup.mu > 0) - (setup.mu < 0)):
            yield Bias(setup, row["bias"], row["bias_mcse"])
