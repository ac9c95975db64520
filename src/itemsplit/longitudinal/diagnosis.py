"""What keeps a fit from being a converged, identified, interior maximum, in words."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from itemsplit.longitudinal.design import SD_BOUNDS, Design
from itemsplit.longitudinal.estimates import correlation_name
from itemsplit.longitudinal.kernels.layout import ONE
from itemsplit.longitudinal.solution import SINGULAR, STEEP, Solution, at_bound, interior
from itemsplit.responses.names import listing

Finding = tuple[str | None, str]  # the flag for `status`, if any, and the warning


def diagnose(solution: Solution, undetermined: list[str]) -> list[Finding]:
    design = solution.design
    return [
        *_search(solution),
        *_identification(design, undetermined),
        *_bounds(solution),
        *_runaways(solution),
        *_reversed_keys(solution),
        *_empty_categories(design),
        *_left_out(design),
    ]


def _search(solution: Solution) -> Iterator[Finding]:
    if not solution.converged:
        yield (
            "not_converged",
            "The search stopped before it reached a maximum. The estimates are its last step.",
        )
    if not solution.accurate:
        remedy = (
            "" if solution.design.model.markov else " A Markov trait (--trait markov) allows a finer one."
        )
        yield "inaccurate", f"The largest grid that fits in memory is too coarse for these data.{remedy}"


def _identification(design: Design, undetermined: list[str]) -> Iterator[Finding]:
    known, groups = design.identification, design.sample.data.groups
    remedy = "An anchor would, or a symmetric split."
    for t in range(design.waves):
        wave = f"wave {t + 1}"
        if t in known.empty:
            yield "not_identified", f"No item has two different answers at {wave}, so nothing is known of it."
            continue
        if not known.has_origin(t):
            yield (
                "not_identified",
                f"mu{t + 1} is not identified: no threshold ties {wave} to wave 1. {remedy}",
            )
        if not known.has_unit(t):
            yield "not_identified", f"sigma{t + 1} is not identified: no slope ties {wave} to wave 1."
        for group, seen in zip(groups, known.seen, strict=False):
            if not seen[t]:
                yield (
                    "not_identified",
                    f"Group {group} has no answers at {wave}, so its mean there is unknown.",
                )
    if unknown := [correlation_name(*pair) for pair in design.correlation.unknown(known.apart)]:
        yield (
            "not_identified",
            f"Nobody answered at both waves, so these are not identified: {listing(unknown)}.",
        )
    if undetermined:
        cause = "the items or the persons are too few, or unrelated"
        yield "not_identified", f"The likelihood is flat in {listing(undetermined)}: {cause}."


def _bounds(solution: Solution) -> Iterator[Finding]:
    design, x = solution.design, solution.x
    if at_bound(design, x):
        matrix = design.correlation.matrix(x[design.angles])
        pairs = [pair for pair in combinations(range(design.waves), 2) if abs(matrix[pair]) > 1 - SINGULAR]
        for pair in pairs:
            yield (
                "boundary",
                f"{correlation_name(*pair)} is at its bound of {matrix[pair]:.0f}. It has no standard error, "
                "and its interval is from the profile likelihood. "
                "Items that repeat their earlier answer can cause this.",
            )
        if not pairs:
            yield (
                "boundary",
                "The correlation matrix is singular, which is its bound. Standard errors assume that.",
            )
    for t, p in enumerate(design.sds):
        if x[p] <= SD_BOUNDS[0]:
            yield (
                "boundary",
                f"sigma{t + 1} is at its bound near 0: the items of wave {t + 1} share no variance.",
            )


def runaway_parameters(solution: Solution) -> list[int]:
    """Those at the edge of their box, and large ones that the data do not hold in place."""
    design, x = solution.design, solution.x
    if solution.covariance is None:  # the solution was plain
        return []
    loose = design.free & ~interior(design, x)
    loose[design.sds] &= x[design.sds] > 1
    for key, p in design.index.items():
        size, se = abs(x[p]), math.sqrt(abs(solution.covariance[p, p]))
        if key[0] in ("slope", "shift"):
            loose[p] |= size > 2.5 * STEEP or (size > STEEP and se > size / 4) or se > 10
    return np.flatnonzero(loose).tolist()


def _runaways(solution: Solution) -> Iterator[Finding]:
    if not (runaways := runaway_parameters(solution)):
        return
    design, keys = solution.design, list(solution.design.index)
    for p in runaways:
        kind, value = keys[p][0], f"{solution.x[p]:.1f}"
        if kind in ("mean", "sd"):
            what = "mean" if kind == "mean" else "SD"
            yield (
                "runaway",
                f"The {what} at wave {keys[p][-1] + 1} ran away to {value}: answers there are too alike.",
            )
            continue
        slot = next(slot for slot in design.fitted if p in (slot.slope, slot.shift, *slot.intercepts))
        name = design.sample.data.items[slot.item] if kind == "shift" else design.name(slot)
        simpler = "--split-form shared_slope" if len(slot.version) == 2 else "A model with equal slopes"
        remedy = f" {simpler} avoids this." if kind == "slope" else ""
        yield "runaway", f"The {kind} of {name} ran away to {value}: the data do not determine it.{remedy}"


def _reversed_keys(solution: Solution) -> Iterator[Finding]:
    design, x, items = solution.design, solution.x.tolist(), solution.design.sample.data.items
    if not design.model.has_slopes:  # the slopes cannot show it, but the item-rest covariances do
        if suspects := [items[i] for i in np.flatnonzero(design.sample.classical[3] < -2)]:
            remedy = "If a key is reversed, use --reverse."
            yield "negative_slope", f"These items run against the others: {listing(suspects)}. {remedy}"
        return
    negative = {slot.slope: slot for slot in reversed(design.slots) if slot.slope > ONE and x[slot.slope] < 0}
    for p, slot in sorted(negative.items()):
        cause = "Its answers may be few" if slot.version else "If its key is reversed, use --reverse"
        yield "negative_slope", f"The slope of {design.name(slot)} is negative ({x[p]:.2f}). {cause}."


def _empty_categories(design: Design) -> Iterator[Finding]:
    data, pooled = design.sample.data, design.sample.frequencies.sum(axis=0).tolist()
    used = [[y for y, n in enumerate(row) if n] for row in pooled]
    for i, scores in enumerate(used):
        if not scores:
            yield "no_variance", f"{data.items[i]} has no answers, and is left out."
    reported = set()
    for slot in design.slots:
        lowest, highest = used[slot.item][0], used[slot.item][-1]
        if (slot.slope and len(slot.scores) > highest - lowest) or (name := design.name(slot)) in reported:
            continue
        reported.add(name)
        codes = data.codes[slot.item]
        if not slot.slope:
            yield (
                "no_variance",
                f"{name} has no variance: every answer is {codes[slot.scores[0]]}. It has no estimates.",
            )
        else:
            empty = [codes[y] for y in range(lowest, highest + 1) if y not in slot.scores]
            yield (
                "empty_category",
                f"Nobody answered {listing(empty)} to {name}, so the thresholds there are unknown.",
            )


def _left_out(design: Design) -> Iterator[Finding]:
    sample = design.sample
    if sample.n_without_answers:
        yield None, f"Persons without any answer, who change no estimate: {sample.n_without_answers:,}."
    if sample.n_incomplete:
        yield None, f"Persons left out because an answer is missing: {sample.n_incomplete:,}."
    if design.n_left_out:
        yield None, f"Answers left out because the item's previous answer is missing: {design.n_left_out:,}."
    later = {slot.item for slot in design.slots if slot.version}
    treatments = enumerate(design.model.treatments)
    if idle := [
        sample.data.items[i] for i, how in treatments if i not in later and (how.intercepts or how.shift)
    ]:
        yield None, f"These items have no later answers to split or to let drift: {listing(idle)}."
