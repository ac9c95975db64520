"""What keeps a fit from being a converged, identified, interior maximum, in words."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from itemsplit.data.names import listing
from itemsplit.marginal.design import SD_BOUNDS, Design
from itemsplit.marginal.solution import SINGULAR, Solution, at_bound
from itemsplit.model.names import correlation_name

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
        for g, group in enumerate(groups or [""]):
            mean = f"mu{t + 1} of group {group}" if groups else f"mu{t + 1}"
            if not known.is_seen(g, t):
                yield "not_identified", f"{mean} is not identified: the group has no answers at {wave}."
            elif not known.has_origin(g, t):
                reference = f"wave 1 of group {groups[0]}" if groups else "wave 1"
                yield (
                    "not_identified",
                    f"{mean} is not identified: no threshold ties it to {reference}. {remedy}",
                )
        if not known.has_unit(t):
            yield "not_identified", f"sigma{t + 1} is not identified: no slope ties {wave} to wave 1."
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


def _runaways(solution: Solution) -> Iterator[Finding]:
    if not (runaways := solution.runaways):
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
        z = design.sample.classical[3]
        for i in np.flatnonzero((z.sum(axis=0) < -2 * math.sqrt(len(z))) | (z.min(axis=0) < -3)):
            if z[:, i].max() > 2:
                remedy = f" at wave {z[:, i].argmin() + 1}. If that column's key is reversed, recode it"
            else:
                remedy = ". If its key is reversed, use --reverse"
            yield "negative_slope", f"{items[i]} runs against the other items{remedy}."
        return
    for p, slot in sorted({slot.slope: slot for slot in reversed(design.fitted)}.items()):
        se = solution.standard_error(p)
        if x[p] < 0:
            cause = "If its key is reversed, use --reverse"
            if slot.version:
                cause = f"If the key at wave {slot.wave + 1} is reversed, recode that column"
                cause = cause if x[p] < -2 * se else "Its answers may be few"
            yield "negative_slope", f"The slope of {design.name(slot)} is negative ({x[p]:.2f}). {cause}."
        elif x[p] < se and p not in solution.runaways:
            yield (
                None,
                f"The slope of {design.name(slot)} is within an SE of 0, so its threshold means little.",
            )


def _empty_categories(design: Design) -> Iterator[Finding]:
    data, pooled = design.sample.data, design.sample.frequencies.sum(axis=0).tolist()
    used = [[y for y, n in enumerate(row) if n] for row in pooled]
    for i, scores in enumerate(used):
        if not scores:
            yield "no_variance", f"{data.items[i]} has no answers, and is left out."
        elif 1 < len(scores) < len(codes := data.codes[i]) and (
            ends := codes[: scores[0]] + codes[scores[-1] + 1 :]
        ):
            yield None, f"Nobody answered {listing(ends)} to {data.items[i]}, so it has no threshold there."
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
