"""Which items to split and which to let drift."""

import math
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from itemsplit.analyses.change.final_model import FinalModel, final_model
from itemsplit.analyses.change.joint_model import JointModel, joint_model
from itemsplit.data.responses import Responses
from itemsplit.errors import InputError, require_choice, require_seed
from itemsplit.inference.item_tests import (
    DEPENDENCE,
    DRIFT_TESTS,
    ItemTest,
    Scan,
    by_name,
    names,
    one_wave_scan,
    without_splits,
)
from itemsplit.marginal.options import FitOptions
from itemsplit.marginal.results import Fit
from itemsplit.model.model import Model
from itemsplit.model.parameters import Kind
from itemsplit.model.treatments import DRIFT
from itemsplit.parallel import serial_blas
from itemsplit.progress import working

MAX_PASSES = 30


@dataclass(frozen=True)
class Procedure:
    """How items are tested and flagged.

    test: "shift" (one parameter of dependence) or "free" (the paper's split).
    drift_test: "full", or "one_wave" (the paper's: a random wave of each person, drawn with `seed`).
    one_pass: as in the paper, test each item once against the unsplit model, with unadjusted p-values.
    """

    test: str = "shift"
    drift_test: str = "full"
    one_pass: bool = False
    alpha: float = 0.05
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("test of dependence", self.test, DEPENDENCE)
        require_choice("test of drift", self.drift_test, DRIFT_TESTS)
        if not 0 < self.alpha < 1:
            raise InputError(f"--alpha must lie between 0 and 1, not {self.alpha}.")
        require_seed(self.seed)

    def flagged(self, tests: dict[int, ItemTest]) -> frozenset[int]:
        return frozenset(
            i for i, t in tests.items() if (t.p if self.one_pass else t.p_adjusted) <= self.alpha
        )


class Freed(NamedTuple):
    split: frozenset[int] = frozenset()
    drift: frozenset[int] = frozenset()


@dataclass(frozen=True, kw_only=True)
class Selection:
    procedure: Procedure
    split: list[str]
    drift: list[str]
    dependence: dict[str, ItemTest]
    drift_tests: dict[str, ItemTest]  # those that decided
    model: FinalModel
    # The paper's procedure repeats its tests. If the flagged set went round in a circle, its largest stands.
    passes: int = 1
    settled: bool = True
    # The joint model also tests whether an item drifts otherwise in some group.
    group_drift: list[str] = field(default_factory=list)
    group_drift_tests: dict[str, ItemTest] = field(default_factory=dict)

    @property
    def final(self) -> Fit:
        return self.model.fit


@working("Selecting items")
def select(
    data: Responses | Any,
    model: str | None = None,
    *,
    sizes: bool = False,
    **options: Any,
) -> Selection:
    """Test the items, free those that are flagged, and fit the final model.

    `sizes` adds each item's size of dependence. The other keywords are the fields of `Procedure`,
    and `trait` and `complete_cases` as in `fit`.
    """
    rules = _take_procedure(options)
    sample, unsplit = FitOptions(**options).prepare_scan(data, model)
    with serial_blas():
        scan = Scan(sample)
        drift_scan = one_wave_scan(scan.sample, rules.seed) if rules.drift_test == "one_wave" else scan

        def test_drift(base: Model) -> dict[int, ItemTest]:
            return drift_scan.drift(base if drift_scan is scan else without_splits(base))

        def freeing(freed: Freed) -> Model:
            changes = dict.fromkeys(freed.split, DEPENDENCE[rules.test]) | dict.fromkeys(freed.drift, DRIFT)
            return unsplit.treating(changes)

        history = [Freed()]
        while True:
            freed, base = history[-1], freeing(history[-1])
            dependence = scan.dependence(base, rules.test)
            split = rules.flagged(dependence)
            if rules.one_pass:
                drift = test_drift(freeing(Freed(split)))
                following = Freed(split, rules.flagged(drift) - split)
            elif split != freed.split:  # dependence looks like drift, so it must settle first
                following = Freed(split, freed.drift - split)
            else:
                drift = test_drift(base)
                following = Freed(split, _drifting(rules.flagged(drift) - split, drift, freed))
            if rules.one_pass or following in history or len(history) == MAX_PASSES:
                break
            history.append(following)

        settled = rules.one_pass or following == freed
        if not settled:
            circle = history[history.index(following) :] if following in history else history[-2:]
            following = max(circle, key=lambda freed: (len(freed.split), len(freed.drift)))
            base = freeing(following)
            dependence, drift = scan.dependence(base, rules.test), test_drift(base)
        if sizes:
            dependence = scan.with_sizes(base, dependence)
        final = final_model(
            sample,
            unsplit,
            split={i: dependence[i].statistic for i in following.split},
            drift={i: drift[i].statistic for i in following.drift},
        )
    return Selection(
        procedure=rules,
        split=names(sample.data, following.split),
        drift=names(sample.data, following.drift),
        dependence=by_name(sample.data, dependence),
        drift_tests=by_name(sample.data, drift),
        passes=len(history),
        settled=settled,
        model=final,
    )


@working("Fitting the joint model")
def select_jointly(
    data: Responses | Any, model: str | None = None, **options: Any
) -> tuple[JointModel, Selection]:
    """The joint model, and what it says of the items in the form that `select` gives."""
    rules = _take_procedure(options)
    sample, unsplit = FitOptions(**options).prepare(data, model, finds_entry=True)
    # The fits that go beside it need be no more exact than it is.
    unsplit = replace(unsplit, trait=replace(unsplit.trait, sampled=True))
    with serial_blas():
        joint = joint_model(sample, unsplit, rules.alpha)
    anchoring, data = joint.anchoring, sample.data
    tested = {fault.item for fault, test in anchoring.tests.items() if test.df}
    selection = Selection(
        procedure=rules,
        split=names(data, joint.dependent),
        drift=names(data, anchoring.items(Kind.DRIFT)),
        group_drift=names(data, anchoring.items(Kind.GROUP_DRIFT)),
        dependence=by_name(data, joint.dependence),
        drift_tests=by_name(data, anchoring.tests_of(Kind.DRIFT)),
        group_drift_tests=by_name(data, anchoring.tests_of(Kind.GROUP_DRIFT)),
        model=FinalModel(joint.fit, names(data, tested - {fault.item for fault in anchoring.freed}), {}),
    )
    return joint, selection


def _take_procedure(options: dict[str, Any]) -> Procedure:
    return Procedure(
        **{each.name: options.pop(each.name) for each in fields(Procedure) if each.name in options}
    )


def _drifting(flagged: frozenset[int], tests: dict[int, ItemTest], freed: Freed) -> frozenset[int]:
    """The flagged items, but at most a third of the anchors at once.

    Drifting anchors displace the scale, and in a large sample that flags the sound anchors too.
    """
    new = sorted(flagged - freed.drift, key=lambda i: -tests[i].statistic / tests[i].df)
    return flagged - set(new[math.ceil((len(tests) - len(freed.drift)) / 3) :])
