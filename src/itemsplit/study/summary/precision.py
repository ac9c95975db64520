"""How many replications a setup needs for `target_mcse`."""

import math
from collections.abc import Iterable, Iterator

from itemsplit.study.design.config import Study
from itemsplit.study.generators.truth import ITEM_PARAMETER
from itemsplit.study.running import sizes
from itemsplit.study.running.store import Stored
from itemsplit.study.running.work import Worker
from itemsplit.study.summary import series
from itemsplit.study.summary.measures import cautious_mcse, performance
from itemsplit.study.summary.series import Fits


def refine(worker: Worker, stored: Stored) -> None:
    """Add replications until the setup is as precise as the config asks."""
    reached = worker.study.settings.replications
    for count in counts(worker.study, stored):
        for block in sizes.blocks(worker.study, stored, range(reached + 1, count + 1)):
            worker.fit(stored, block)
        reached = count


def counts(study: Study, stored: Stored) -> Iterator[int]:
    """The numbers of replications at which a setup is judged. The last is the one it ends with.

    Each must be stored before the next is asked for. The sequence follows from the estimates alone,
    so it is the same whatever else the store holds.
    """
    step, most = study.settings.replications, study.max_replications
    yield (count := step)
    while count < most:
        excess = imprecision(study, [series.from_store(stored, cell, count)[0] for cell in stored.cells])
        if excess <= 1:
            return
        # Half of the way to the projected need, so that a noisy projection seldom overshoots.
        steps = math.ceil(min(count * (excess**2 - 1) / 2, most) / step)
        yield (count := min(most, count + step * steps))


def imprecision(study: Study, setup: Iterable[Fits]) -> float:
    """The largest ratio of a Monte Carlo SE to its target."""
    rows = [
        (name, performance(*values), cautious_mcse(values.estimate))
        for fits in setup
        for name, values in fits.estimands.items()
        if not ITEM_PARAMETER.fullmatch(name)
    ]
    target = study.settings.target_mcse
    if not isinstance(target, dict):  # every bias; in a study that has none, every rate
        with_bias = [name for name, measures, _ in rows if not math.isnan(measures["bias"].value)]
        names = with_bias or [name for name, _, _ in rows]
        target = dict.fromkeys((name for name in names if name != "leaves"), target or math.inf)
    ratios = [
        max(measures["mean" if math.isnan(measures["bias"].value) else "bias"].mcse, cautious) / target[name]
        for name, measures, cautious in rows
        if name in target
    ]
    return max((ratio for ratio in ratios if not math.isnan(ratio)), default=0)
