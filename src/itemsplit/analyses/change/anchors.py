"""Which items hold the scale: every item is tested for drift, and for a drift of its own in some group."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from itemsplit.inference.comparison import LikelihoodRatio, chi_square
from itemsplit.inference.item_tests import ItemTest, adjusted
from itemsplit.inference.score_tests import Extension
from itemsplit.marginal.design import Design
from itemsplit.marginal.maximise import Solution, maximise
from itemsplit.marginal.sample import Sample
from itemsplit.marginal.start import starting_values, values_of
from itemsplit.model.model import Model
from itemsplit.model.parameters import Kind

FAR_LOGITS, FAR_SES = 1.0, 2.0
FAR_WEAKER = 0.5  # of the evidence against the first item that is freed


class Fault(NamedTuple):
    kind: Kind  # DRIFT or GROUP_DRIFT
    item: int


class Best(NamedTuple):
    """A model and its maximum, without standard errors."""

    design: Design
    solution: Solution

    @classmethod
    def of(cls, design: Design, near: Best | None = None) -> Best:
        similar = near and values_of(near.design, near.solution.point.x)
        rule = near.solution.point.rule if near else None
        return cls(design, maximise(design.likelihood, design.box, starting_values(design, similar), rule))

    def wald(self, inverse: np.ndarray, fault: Fault) -> LikelihoodRatio:
        """Of its offsets."""
        index, item = self.design.structure.index, self.design.structure.items[fault.item]
        own = [p for each, p in index.items() if (each.kind, each.item) == (fault.kind, item)]
        offsets = self.solution.point.x[own]
        return chi_square(offsets @ np.linalg.pinv(inverse[np.ix_(own, own)]) @ offsets / 2, len(own))

    def against(self, null: Design) -> LikelihoodRatio:
        gain = self.solution.point.loglik - Best.of(null).solution.point.loglik
        return chi_square(gain, max(int(self.design.box.free.sum() - null.box.free.sum()), 1))


@dataclass(frozen=True)
class Anchoring:
    best: Best  # the model in which the faults are freed
    extension: Extension  # from there to the model in which all are
    freed: list[Fault]
    tests: dict[Fault, ItemTest]

    def items(self, kind: Kind) -> list[int]:
        return sorted(fault.item for fault in self.freed if fault.kind is kind)

    def tests_of(self, kind: Kind) -> dict[int, ItemTest]:
        return {fault.item: test for fault, test in sorted(self.tests.items()) if fault.kind is kind}


def find_anchors(sample: Sample, base: Model, alpha: float) -> Anchoring:
    items = range(len(base.treatments))
    kinds = [Kind.DRIFT, Kind.GROUP_DRIFT] if len(base.trait.groups) > 1 else [Kind.DRIFT]

    def freeing(faults: Collection[Fault]) -> Design:
        """An item that changes otherwise in some group may have differed there from the start."""
        forms = {
            i: how._replace(
                offset=(Kind.DRIFT, i) in faults, by_group=0 if (Kind.GROUP_DRIFT, i) in faults else None
            )
            for i, how in enumerate(base.treatments)
        }
        return Design(sample, base.treating(forms))

    # Gross drift distorts the whole null model, and so misleads a score test. It is judged once it is freed.
    freed = [Fault(Kind.DRIFT, i) for i in _far_from_the_rest(sample)[: (len(items) - 1) // 2]]
    best, larger = Best.of(freeing(freed)), freeing({Fault(kind, i) for kind in kinds for i in items})
    extension, level, ratios = Extension(best.design, best.solution.point, larger), alpha / len(items), {}
    for fault in freed:
        ratios[fault] = best.wald(extension.null_inverse, fault)
        if ratios[fault].p > level and best.solution.accurate:  # it loses its power where an offset is vast
            ratios[fault] = best.against(freeing(set(freed) - {fault}))
    if (clear := [fault for fault in freed if ratios[fault].p <= level]) != freed:
        freed, best = clear, Best.of(freeing(clear), best)
        extension = Extension(best.design, best.solution.point, larger)

    # A score test is a local approximation, so the last ones are made at the final model.
    while True:
        offsets = {
            Fault(kind, i): offsets_of(extension, kind, sample.data.items[i]) for kind in kinds for i in items
        }
        more, ratios = _more_faults(extension, offsets, {fault: ratios[fault] for fault in freed}, alpha)
        if not more:
            return Anchoring(best, extension, freed, _adjusted(ratios))
        freed = freed + more
        design = freeing(freed)
        best = Best(design, extension.maximum_of(design))
        extension = Extension(design, best.solution.point, larger)


def offsets_of(extension: Extension, kind: Kind, item: str) -> list[int]:
    return [k for k, each in enumerate(extension.added) if each.item == item and each.kind is kind]


def _far_from_the_rest(sample: Sample) -> list[int]:
    """The items whose mean answer, as a logit, changes very unlike the median item's. Farthest first."""
    counts = sample.counts.sum(axis=2)  # by wave, item and score
    n, top = counts.sum(axis=2), np.array(sample.data.categories) - 1
    got = counts @ np.arange(counts.shape[2]) / top + 0.5
    lost = n + 1 - got
    logit, variance = np.ma.masked_where(n == 0, np.log(got / lost)), 1 / got + 1 / lost
    change = logit[1:] - logit[0]
    gap = np.abs(change - np.ma.median(change, axis=1, keepdims=True)).filled(0)
    gap = np.where(gap > FAR_SES * np.sqrt(variance[1:] + variance[0]), gap, 0).max(axis=0)
    return [i for i in np.argsort(-gap).tolist() if gap[i] > FAR_LOGITS]


def _more_faults(
    extension: Extension, offsets: dict[Fault, list[int]], earlier: dict[Fault, LikelihoodRatio], alpha: float
) -> tuple[list[Fault], dict[Fault, LikelihoodRatio]]:
    """More to free, and every test.

    Faults are freed one at a time, since one displaces the scale for the other items. One with far weaker
    evidence than the first waits for a refit.
    """
    # Groups that differ at the first wave alone show no other change, so only later offsets are tested.
    tested = {fault: [k for k in own if extension.added[k].wave] for fault, own in offsets.items()}
    freed: list[Fault] = []

    def of(faults: list[Fault]) -> list[int]:
        return [k for fault in faults for k in offsets[fault]]

    def has_room(kind: Kind) -> bool:  # most items must hold the scale
        own = [fault for fault in offsets if fault.kind is kind and (offsets[fault] or fault in earlier)]
        return sum(fault in earlier or fault in freed for fault in own) < (len(own) - 1) // 2

    while True:
        found = dict(zip(tested, extension.tests(list(tested.values()), of(freed)), strict=True))
        found |= {own: extension.tests([tested[own]], of([f for f in freed if f != own]))[0] for own in freed}
        found |= earlier
        flagged = [
            fault
            for fault, test in _adjusted(found).items()
            if test.p_adjusted <= alpha
            and fault not in earlier
            and fault not in freed
            and has_room(fault.kind)
        ]
        if not flagged:
            return freed, found
        best = min(flagged, key=lambda fault: (found[fault].p, -found[fault].statistic))
        if freed and found[best].statistic < FAR_WEAKER * found[freed[0]].statistic:
            return freed, found
        freed.append(best)


def _adjusted(ratios: dict[Fault, LikelihoodRatio]) -> dict[Fault, ItemTest]:
    """Each kind by itself."""
    return {
        Fault(kind, i): test
        for kind in (Kind.DRIFT, Kind.GROUP_DRIFT)
        for i, test in adjusted({f.item: ratio for f, ratio in ratios.items() if f.kind is kind}).items()
    }
