"""Is the scale fit for use? Each wave is judged by its own fit.

Dependence between waves therefore cannot disturb a check.
A finding is serious if it is both large and beyond chance.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc, fdtri, ndtri, stdtrit

from itemsplit.analyses.change.separate_waves import WaveComparison, compare_sample_waves
from itemsplit.data.responses import Responses
from itemsplit.inference.scale import item_fit, precision
from itemsplit.inference.scale.categories import inner_categories
from itemsplit.inference.scale.correlations import FOLDS, Correlations
from itemsplit.inference.scale.structure import (
    FEWEST_FOR_LOADINGS,
    FEWEST_FOR_PAIRS,
    FEWEST_UNUSUAL,
    SMALLEST_SET,
    Dimensions,
    dimensions,
)
from itemsplit.inference.scale.wave import FEWEST_PERSONS, Wave
from itemsplit.marginal.options import FitOptions
from itemsplit.parallel import serial_blas
from itemsplit.prose import scale as prose

ALPHA = 0.01  # of each kind of check, shared out over its waves, items, pairs or splits
LOW_RELIABILITY = 0.5  # a score is then more noise than signal
CROWDED_END = 0.5  # the share of persons at the floor or the ceiling
TWO_TRAITS = 0.8  # the correlation between two sets of items
NO_LOADING, LOW_LOADING = 0.2, 0.3  # an unrelated item's is under the first, and clearly under the second
LARGE_MISFIT = 0.2
LISTED_PAIR, CLOSE_PAIR = 0.2, 0.4  # a close pair's correlation is over the second
SLIGHT_PAIR = 0.1  # and clearly over this
LOW_PEAK = 0.5
MOST_PAIRS = 50  # of a wave
EDGES = np.linspace(-4.2, 4.2, 22)  # of the bins of the trait, in SDs from the wave's mean

COLUMNS = {
    "waves": "persons items reliability alpha unreliable floor ceiling crowded offset between between_se "
    "two_traits",
    "items": "item loading loading_se unrelated s_x2 df p misfit misfits second_set",
    "pairs": "item other correlation se dependent",
    "categories": "item code n peak merge_with rare",
    "targeting": "trait share reliability",
    "thresholds": "item trait",
    "unjudged": "check reason",
}
Row = tuple[str, tuple]  # a table's name, and the values of its columns


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScaleCheck:
    """Every frame begins with the column `wave`. Its true-or-false columns mark what is serious."""

    waves: pd.DataFrame  # reliability, targeting, and the correlation `between` two sets of items
    items: pd.DataFrame  # loadings, item fit, and which items form the smaller of those sets
    pairs: pd.DataFrame  # those whose correlation given the trait is notable
    categories: pd.DataFrame  # those that are nowhere the most likely answer
    targeting: pd.DataFrame  # the share of persons and the reliability, by bin of the trait
    thresholds: pd.DataFrame  # on the same scale: SDs from the wave's mean
    unjudged: pd.DataFrame  # what could not be checked, and why
    remarks: list[str]  # the serious findings, gravest first

    def to_dict(self) -> dict[str, Any]:
        frames = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "remarks"}
        return {"remarks": list(self.remarks)} | {name: _records(frame) for name, frame in frames.items()}

    def __repr__(self) -> str:
        return "\n".join([*(self.remarks or [prose.NOTHING_SERIOUS]), *prose.not_judged(self.unjudged)])


def check_scale(data: Responses | Any, model: str | None = None, **options: Any) -> ScaleCheck:
    """Reliability, targeting, item fit, categories, dependent pairs and a check of one dimension, by wave.

    The `options` are those of `fit`, such as `complete_cases`.
    """
    settings = replace(FitOptions(**options), shared_covariance=True)
    sample, stated = settings.prepare(data, model, finds_entry=True)
    return judge_scale(compare_sample_waves(sample, stated.family, stated.entry), sample.data.waves)


def judge_scale(comparisons: list[WaveComparison], waves: Sequence[str] = ()) -> ScaleCheck:
    """`waves` names all waves, so that one without a fit can be reported as not judged."""
    fits = {each.wave: each.own for each in comparisons}
    rows: dict[str, list[tuple]] = {table: [] for table in COLUMNS}
    with serial_blas():
        for name in waves or fits:
            if name not in fits:
                rows["unjudged"].append((name, "the scale", "no item's answers vary"))
            elif fits[name].calibration.model.entry:
                rows["unjudged"].append(
                    (name, "the scale", "the entry cut-off distorts the items' correlations")
                )
            elif fits[name].n_persons < FEWEST_PERSONS:
                rows["unjudged"].append((name, "the scale", f"fewer than {FEWEST_PERSONS} persons answered"))
            else:
                for table, values in _check_wave(Wave.of(fits[name]), ALPHA / len(fits)):
                    rows[table].append((name, *values))
    frames = {table: pd.DataFrame(rows[table], columns=["wave", *COLUMNS[table].split()]) for table in rows}
    codebook = comparisons[0].rasch.data.codebook if comparisons else None
    facts = frames["waves"], frames["items"], frames["pairs"], frames["categories"]
    return ScaleCheck(**frames, remarks=prose.remarks(*facts, codebook) if codebook else [])


def _check_wave(wave: Wave, alpha: float) -> Iterator[Row]:
    correlations, by_node = Correlations(wave), precision.local_reliability(wave)
    found = dimensions(wave, correlations)
    reliability = _reliability(wave, by_node, correlations, alpha)
    yield "waves", (*wave.answers.shape, *reliability, *_aim(wave, alpha), *_two_traits(found, alpha))
    yield from _items(wave, found, alpha)
    yield from _pairs(wave, found, alpha)
    yield from _categories(wave, alpha)
    yield from _targeting(wave, by_node)
    yield from (("unjudged", obstacle) for obstacle in _obstacles(wave, found))


def _reliability(wave: Wave, by_node: np.ndarray, correlations: Correlations, alpha: float) -> tuple:
    marginal = wave.prior() @ by_node
    cronbach = precision.cronbach_alpha(correlations.observed * np.outer(correlations.sd, correlations.sd))
    # A runaway slope lowers the one and a reversed key the other, so the higher counts. The limit is Feldt's.
    df = np.median(correlations.n.diagonal()) - 1
    upper = 1 - (1 - np.fmax(marginal, cronbach)) * fdtri(df, df * (len(wave.slots) - 1), alpha)
    return marginal, cronbach, bool(upper < LOW_RELIABILITY)


def _aim(wave: Wave, alpha: float) -> tuple:
    ends, n, (mean, sd) = precision.extremes(wave), len(wave.answers), wave.moments()
    crowded = bdtrc(round(max(ends) * n) - 1, n, CROWDED_END) < alpha
    thresholds = [b for i in range(len(wave.slots)) for b in wave.thresholds(i)]
    return *ends, bool(crowded), (np.median(thresholds) - mean) / sd if thresholds else np.nan


def _two_traits(found: Dimensions | None, alpha: float) -> tuple:
    if found is None:
        return np.nan, np.nan, False
    # The data chose the two sets, so alpha is shared out over all ways to split the items.
    (between, se), z = found.between, -ndtri(alpha / 2.0 ** (len(found.items) - 1))
    return between, se, bool(between < TWO_TRAITS and between + z * se < 1)


def _items(wave: Wave, found: Dimensions | None, alpha: float) -> Iterator[Row]:
    n = len(wave.slots)
    loadings, second = np.full((2, n), np.nan), np.zeros(n, bool)
    if found:
        loadings[:, found.items], second[found.items[found.second]] = found.loadings, True
    t = -stdtrit(FOLDS - 1, alpha / n)
    for item, (loading, se), fit, is_second in zip(
        wave.items, loadings.T, item_fit.item_fits(wave), second, strict=True
    ):
        unrelated = bool(loading < NO_LOADING and loading + t * se < LOW_LOADING)
        misfits = bool(fit.misfit > LARGE_MISFIT and fit.p < alpha / n)
        yield "items", (item, loading, se, unrelated, *fit, misfits, is_second)


def _pairs(wave: Wave, found: Dimensions | None, alpha: float) -> Iterator[Row]:
    if found is None:
        return
    (r, se), names = found.pairs, wave.items
    dependent = (r > CLOSE_PAIR) & (r + stdtrit(FOLDS - 1, alpha / math.comb(len(r), 2)) * se > SLIGHT_PAIR)
    listed = np.argwhere(np.triu((r > LISTED_PAIR) & (r > -stdtrit(FOLDS - 1, ALPHA) * se)))
    for i, j in sorted(map(tuple, listed), key=lambda pair: (not dependent[pair], -r[pair]))[:MOST_PAIRS]:
        yield "pairs", (names[found.items[i]], names[found.items[j]], r[i, j], se[i, j], dependent[i, j])


def _categories(wave: Wave, alpha: float) -> Iterator[Row]:
    every, names = list(inner_categories(wave)), wave.items
    for category in (category for category in every if category.peak < 1):
        codes = wave.calibration.codebook.codes[wave.slots[category.item].item]
        upper = category.peak * np.exp(-ndtri(alpha / len(every)) * category.log_se)
        rare = bool(0 < category.peak < LOW_PEAK and upper < 1)
        code, neighbour = codes[category.score], codes[category.neighbour]
        yield "categories", (names[category.item], code, category.n, category.peak, neighbour, rare)


def _targeting(wave: Wave, by_node: np.ndarray) -> Iterator[Row]:
    (mean, sd), centres = wave.moments(), (EDGES[1:] + EDGES[:-1]) / 2
    persons = np.clip((precision.posterior_means(wave) - mean) / sd, centres[0], centres[-1])
    shares = np.histogram(persons, EDGES)[0] / len(persons)
    reliability = np.interp(mean + sd * centres, wave.theta, by_node)
    yield from (("targeting", values) for values in zip(centres, shares, reliability, strict=True))
    for i, item in enumerate(wave.items):
        yield from (("thresholds", (item, (b - mean) / sd)) for b in wave.thresholds(i))


def _obstacles(wave: Wave, found: Dimensions | None) -> Iterator[tuple[str, str]]:
    if reason := item_fit.obstacle(wave):
        yield "item fit", reason
    usable = len(found.items) if found else 0
    loadings, pairs, between = (
        (found.loadings[1], found.pairs[1], found.between[1]) if found else [np.nan] * 3
    )
    for check, fewest, errors in (
        ("loadings", FEWEST_FOR_LOADINGS, loadings),
        ("pairs of items", FEWEST_FOR_PAIRS, pairs),
        ("one dimension", 2 * SMALLEST_SET, between),
    ):
        if usable < fewest:
            yield check, f"it needs {fewest} items whose answers vary enough"
        elif not np.isfinite(errors).any():
            yield check, "the items have too little in common"
    judged = {wave.items[i] for i in found.items} if found else None
    for item in (item for item in wave.calibration.structure.items if judged and item not in judged):
        yield item, f"too few answers, or fewer than {FEWEST_UNUSUAL} besides the commonest"


def _records(frame: pd.DataFrame) -> list[dict]:
    return [
        {key: None if isinstance(v, float) and not math.isfinite(v) else v for key, v in row.items()}
        for row in frame.to_dict("records")
    ]
