"""Likelihood ratio tests of each item, for dependence and for drift."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from itemsplit.data.names import Listed
from itemsplit.data.responses import MISSING, Responses
from itemsplit.errors import InputError, require_choice, require_seed
from itemsplit.inference.comparison import LikelihoodRatio, chi_square
from itemsplit.marginal.design import Design
from itemsplit.marginal.likelihood import Point, Precision
from itemsplit.marginal.maximise import NEAR, Steering, maximise, steering_inverse
from itemsplit.marginal.options import FitOptions
from itemsplit.marginal.sample import Sample, fitting_sample
from itemsplit.marginal.solution import STEEP, invert, is_plain
from itemsplit.marginal.start import Values, starting_values, values_of
from itemsplit.model.estimates import Estimate
from itemsplit.model.model import Model
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.model.traits import normal_trait
from itemsplit.model.treatments import ANCHOR, DRIFT, SPLIT_FORMS, Treatment
from itemsplit.parallel import serial_blas, thread_map
from itemsplit.progress import track, working

# The alternatives of the test of dependence. Both allow for drift, as its null model does.
DEPENDENCE = {"shift": DRIFT._replace(shift=True, paired=True), "free": SPLIT_FORMS["free"]}
DRIFT_TESTS = ("full", "one_wave")
THREADED = 60_000  # answers. With fewer, a refit is mostly Python, which threads only slow down


class ItemTest(NamedTuple):
    statistic: float
    df: int  # 0 if the data leave nothing to test
    p: float
    p_adjusted: float  # by Benjamini and Hochberg's method
    size: Estimate = Estimate()  # of dependence: the log-odds that move towards the previous answer

    def to_dict(self, with_size: bool) -> dict[str, Any]:
        test = {"statistic": self.statistic, "df": self.df, "p": self.p, "p_adjusted": self.p_adjusted}
        return test | {"size": self.size._asdict()} if with_size else test


def adjusted(ratios: Mapping[int, LikelihoodRatio]) -> dict[int, ItemTest]:
    """With Benjamini and Hochberg's adjustment, over the items that could be tested."""
    ranked = sorted((i for i, ratio in ratios.items() if ratio.df > 0), key=lambda i: ratios[i].p)
    least, p_adjusted = 1.0, {}
    for rank, i in reversed(list(enumerate(ranked, start=1))):
        least = p_adjusted[i] = min(least, ratios[i].p * len(ranked) / rank)
    return {i: ItemTest(*ratio, p_adjusted.get(i, 1.0)) for i, ratio in ratios.items()}


class Refit(NamedTuple):
    """What a scan keeps of a fit. The design would hold a copy of the answers."""

    loglik: float
    dimension: int
    x: np.ndarray
    values: Values

    @classmethod
    def at(cls, design: Design, point: Point) -> Refit:
        return cls(point.loglik, design.dimension, point.x, values_of(design, point.x))


class Base:
    """The fit from which the models start that differ from it in one item."""

    def __init__(self, design: Design) -> None:
        point = maximise(design.likelihood, design.box, starting_values(design)).point
        self.model, self.refit = design.model, Refit.at(design, point)
        self.items, self.inverse = [each.item for each in design.structure.index], None
        if is_plain(design, point.x):  # else there may be several maxima, and long flat ridges
            information = design.likelihood.information(point, Precision.STEERING)
            self.inverse = steering_inverse(information, design.box.interior(point.x))

    def maximum_of(self, design: Design, item: str, near: Refit) -> Point:
        search = partial(maximise, design.likelihood, design.box, starting_values(design, near.values))
        if self.inverse is None:
            return search().point
        # So near its maximum, a log-likelihood is off by less than the grid makes it.
        return search(steering=self._steering(design, item, self.inverse), converged=NEAR).point

    def _steering(self, design: Design, item: str, of_base: np.ndarray) -> Steering | None:
        """The item steers by its own information, and all else as in the base."""
        is_own = np.array([each.item == item for each in design.structure.index])
        kept = np.flatnonzero([each != item for each in self.items])

        def inverse(point: Point, moving: np.ndarray) -> np.ndarray:
            own, others = np.ix_(is_own, is_own), np.ix_(~is_own, ~is_own)
            found = design.likelihood.information(point, Precision.COMPLETE)
            block = steering_inverse(found[own], moving[is_own])
            found[:], found[own], found[others] = 0, block, of_base[np.ix_(kept, kept)]
            return found * np.outer(moving, moving)

        return inverse if is_own.any() else None


class Scan:
    """Tests of one sample's items, each against a base model in which the other items stay as they are."""

    def __init__(self, sample: Sample) -> None:
        if len(sample.data.waves) < 2:
            raise InputError("Dependence and drift need two waves, and the data have one.")
        self.sample = sample
        self.refits: dict[Model, Refit] = {}
        self._base: Base | None = None
        self._orphans = sample.counts[1:, :, 0].sum(axis=(0, 2))  # by item: answers without a previous one

    def dependence(self, base: Model, test: str = "shift", null: Treatment = DRIFT) -> dict[int, ItemTest]:
        nulls = [null._replace(paired=bool(orphans > 0)) for orphans in self._orphans]
        pairs = {i: (nulls[i], DEPENDENCE[test]) for i in range(len(nulls))}
        return self._compare(base, pairs, "Testing for dependence")

    def drift(self, base: Model) -> dict[int, ItemTest]:
        """Dependence looks like drift, so the items that `base` splits are not tested."""
        pairs = {i: (ANCHOR, DRIFT) for i, how in enumerate(base.treatments) if not how.splits}
        return self._compare(base, pairs, "Testing for drift")

    def with_sizes(self, base: Model, tests: dict[int, ItemTest]) -> dict[int, ItemTest]:
        def size(i: int) -> Estimate:
            design = Design(self.sample, base.treating({i: DEPENDENCE["shift"]}))
            shift = Parameter(Kind.SHIFT, item=self.sample.data.items[i])
            if (p := design.structure.index.get(shift)) is None:
                return Estimate()
            # Little of a shift's information is missing, so the first rule and less precision give its SE.
            x = self._refit(start, i, DEPENDENCE["shift"], start.refit, design).x
            information = design.likelihood.information(design.likelihood.begin(x), Precision.ONE_ITEM)
            se = math.sqrt(invert(information, design.box.interior(x))[0][p, p])
            # If no answer ever changes in one direction, the shift is infinite.
            return Estimate.normal(float(x[p]), se) if 0 < se < STEEP else Estimate()

        start = self._fitted(base)
        sizes = self._map(size, list(tests), "Measuring dependence")
        return {i: test._replace(size=size) for (i, test), size in zip(tests.items(), sizes, strict=True)}

    def _compare(
        self, base: Model, pairs: dict[int, tuple[Treatment, Treatment]], task: str
    ) -> dict[int, ItemTest]:
        start = self._fitted(base)

        def compare(i: int) -> LikelihoodRatio:
            smaller, larger = pairs[i]
            null = self._refit(start, i, smaller, start.refit)
            full = self._refit(start, i, larger, null)
            return chi_square(full.loglik - null.loglik, full.dimension - null.dimension)

        return adjusted(dict(zip(pairs, self._map(compare, list(pairs), task), strict=True)))

    def _fitted(self, model: Model) -> Base:
        if self._base is None or self._base.model != model:
            self._base = Base(Design(self.sample, model))
            self.refits.setdefault(model, self._base.refit)
        return self._base

    def _refit(
        self, base: Base, i: int, treatment: Treatment, near: Refit, design: Design | None = None
    ) -> Refit:
        if (model := base.model.treating({i: treatment})) not in self.refits:
            design = design or Design(self.sample, model)
            self.refits[model] = Refit.at(design, base.maximum_of(design, self.sample.data.items[i], near))
        return self.refits[model]

    def _map(self, function: Any, items: Sequence[int], task: str) -> list:
        mapped = (thread_map if self.sample.by_item.size >= THREADED else map)(function, items)
        return list(track(mapped, task, len(items)))


@working("Testing items")
def dependence_tests(
    data: Responses | Any,
    model: str | None = None,
    split: Listed = (),
    drift: Listed = (),
    *,
    test: str = "shift",
    against: str = "drift",
    **options: Any,
) -> dict[str, ItemTest]:
    """One pass of tests of dependence, with the items in `split` and `drift` freed.

    `test="shift"` adds one parameter that draws the answer towards the previous one; `"free"` splits the
    item as the paper does. `against="anchor"` makes the null model an anchor, which mixes in drift.
    The `options` are `trait` and `complete_cases`, as in `fit`.
    """
    require_choice("test", test, DEPENDENCE)
    require_choice("null model", against, ("drift", "anchor"))
    sample, base = FitOptions(**options).prepare_scan(data, model, split=split, drift=drift)
    with serial_blas():
        scan = Scan(sample)
        tests = scan.dependence(base, test, DRIFT if against == "drift" else ANCHOR)
        return by_name(sample.data, scan.with_sizes(base, tests))


@working("Testing items")
def drift_tests(
    data: Responses | Any,
    model: str | None = None,
    split: Listed = (),
    drift: Listed = (),
    *,
    test: str = "full",
    seed: int = 0,
    **options: Any,
) -> dict[str, ItemTest]:
    """One pass of tests of drift, with the items in `split` and `drift` freed.

    `test="full"` uses every answer and skips the items in `split`. `"one_wave"` is the paper's test: it keeps
    one randomly chosen wave of each person, so that no dependence is left and every item can be tested.
    The `options` are `trait` and `complete_cases`, as in `fit`.
    """
    require_choice("test", test, DRIFT_TESTS)
    sample, base = FitOptions(**options).prepare_scan(data, model, split=split, drift=drift)
    with serial_blas():
        if test == "one_wave":
            return by_name(sample.data, one_wave_scan(sample, seed).drift(without_splits(base)))
        return by_name(sample.data, Scan(sample).drift(base))


def one_wave_scan(sample: Sample, seed: int) -> Scan:
    """A scan of one wave per person, drawn from the waves at which that person answered."""
    require_seed(seed)
    data, rows = sample.data, sample.rows
    # Persons draw in the order of their answers, so that the order of the file's rows changes nothing.
    answers = np.ascontiguousarray(data.answers[rows][:, :, np.argsort(data.items)].reshape(len(rows), -1))
    rows = rows[np.argsort(answers.view(f"V{answers[0].nbytes}").ravel(), kind="stable")]
    there = (data.answers[rows] >= 0).any(axis=2)
    wave = np.where(there, np.random.default_rng(seed).random(there.shape), -1).argmax(axis=1)
    kept = np.full_like(data.answers, MISSING)
    kept[rows, wave] = data.answers[rows, wave]
    return Scan(fitting_sample(replace(data, answers=kept)))


def without_splits(model: Model) -> Model:
    """The model for one wave per person, where nothing can be split and correlations do not enter."""
    chain = normal_trait(model.trait.waves, model.trait.groups, "markov")
    anchored = {i: ANCHOR for i, how in enumerate(model.treatments) if how.splits}
    return replace(model, trait=chain, entry=None).treating(anchored)


def by_name(data: Responses, tests: dict[int, ItemTest]) -> dict[str, ItemTest]:
    return {data.items[i]: test for i, test in tests.items()}


def names(data: Responses, items: Iterable[int]) -> list[str]:
    return [data.items[i] for i in sorted(items)]
