"""What keeps a fit from being a converged, identified, interior maximum, in words."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from itemsplit.data.names import listing, wave_name
from itemsplit.marginal.box import LEAST_SD
from itemsplit.marginal.design import Design
from itemsplit.marginal.maximise import Solution
from itemsplit.model.correlations import SINGULAR
from itemsplit.model.names import correlation_name
from itemsplit.model.parameters import Kind, Parameter

Finding = tuple[str | None, str]  # the flag for `status`, if any, and the warning

# A slope or an item-rest covariance is clearly negative at so many SEs below 0.
CLEARLY = 2
CLEARLY_AT_ONE_WAVE = 3  # more, since every wave is looked at


def diagnose(
    design: Design, solution: Solution, runaways: list[int], undetermined: list[Parameter]
) -> list[Finding]:
    x, has_slopes = solution.point.x, design.model.family.has_slopes
    return [
        *_search(design, solution),
        *_identification(design, undetermined),
        *(("few_follow_ups", shortfall) for shortfall in design.follow_up.shortfalls()),
        *_bounds(design, x),
        *_runaways(design, x, runaways),
        *(_negative_slopes(design, solution, runaways) if has_slopes else _reversed_keys(design)),
        *_empty_categories(design),
        *_left_out(design),
        *((None, note) for note in (design.sample.predictors.notes if design.trait.covariates else ())),
    ]


def _wave(design: Design, t: int) -> str:
    return wave_name(design.sample.data.waves, t)


def _search(design: Design, solution: Solution) -> Iterator[Finding]:
    if not solution.converged:
        yield (
            "not_converged",
            "The search stopped before it reached a maximum. The estimates are its last step.",
        )
    if not solution.accurate:
        remedy = "" if design.trait.markov else " A simpler --trait is easier to integrate."
        yield "inaccurate", f"The finest rule of integration is too coarse for these data.{remedy}"


def _identification(design: Design, undetermined: list[Parameter]) -> Iterator[Finding]:
    known, groups = design.identification, design.trait.groups
    remedy = "An anchor would, or a symmetric split."
    for t in range(design.trait.waves):
        wave, first = _wave(design, t), _wave(design, 0)
        if t in known.empty:
            yield "not_identified", f"No item has two different answers at {wave}, so nothing is known of it."
            continue
        for g, group in enumerate(groups or [""]):
            mean = f"{Parameter(Kind.MEAN, wave=t)}" + (f" of group {group}" if groups else "")
            if not known.is_seen(g, t):
                yield "not_identified", f"{mean} is not identified: the group has no answers at {wave}."
            elif not known.has_origin(g, t):
                reference = f"{first} of group {groups[0]}" if groups else first
                yield (
                    "not_identified",
                    f"{mean} is not identified: no threshold ties it to {reference}. {remedy}",
                )
        if not known.has_unit(t):
            yield (
                "not_identified",
                f"{Parameter(Kind.SD, wave=t)} is not identified: no slope ties {wave} to {first}.",
            )
    for g, apart in enumerate(known.apart):
        if unknown := [correlation_name(*pair) for pair in design.trait.correlation.unknown(apart)]:
            who = f"Nobody{_in_group(design, g)}"
            yield (
                "not_identified",
                f"{who} answered at both waves, so these are not identified: {listing(unknown)}.",
            )
    if undetermined:
        names = [
            f"{each} of {owner}" if (owner := each.group or each.covariate) else str(each)
            for each in undetermined
        ]
        cause = "the items or the persons are too few, or unrelated"
        yield "not_identified", f"The likelihood is flat in {listing(names)}: {cause}."


def _bounds(design: Design, x: np.ndarray) -> Iterator[Finding]:
    trait = design.trait
    remedy = "" if trait.shared else " If the group is small, --shared-covariance avoids this."
    for g in trait.covariances:
        angles, where = x[trait.angles[g]], _in_group(design, g)
        if trait.correlation.least_eigenvalue(angles) < SINGULAR:
            matrix = trait.correlation.matrix(angles)
            pairs = [pair for pair in combinations(range(trait.waves), 2) if abs(matrix[pair]) > 1 - SINGULAR]
            for s, t in pairs:
                yield (
                    "boundary",
                    f"{correlation_name(s, t)} is at its bound of {matrix[s, t]:.0f}{where}, between "
                    f"{_wave(design, s)} and {_wave(design, t)}. It has no standard error, and any "
                    "interval is from the profile likelihood. "
                    f"Items that repeat their earlier answer can cause this.{remedy}",
                )
            if not pairs:
                bound = f"The correlation matrix is singular{where}, which is its bound."
                yield "boundary", f"{bound} Standard errors assume that.{remedy}"
        for t in np.flatnonzero(x[trait.sds[g]] <= LEAST_SD).tolist():
            cause = f"the items of {_wave(design, t)} share no variance"
            yield "boundary", f"{Parameter(Kind.SD, wave=t)} is at its bound near 0{where}: {cause}.{remedy}"


def _in_group(design: Design, g: int) -> str:
    """For what a group owns."""
    return "" if design.trait.shared else f" in group {design.trait.groups[g]}"


def _runaways(design: Design, x: np.ndarray, runaways: list[int]) -> Iterator[Finding]:
    structure = design.structure
    for p in runaways:
        parameter, value = structure.parameters[p], f"{x[p]:.1f}"
        kind = parameter.kind
        if parameter.item is None and parameter.wave is not None:
            what = {Kind.SD: "SD", Kind.MEAN: "mean"}.get(kind, f"effect of {parameter.covariate}")
            what += f" at {_wave(design, parameter.wave)}"
            yield "runaway", f"The {what} ran away to {value}: answers there are too alike."
            continue
        slot = next((slot for slot in structure.fitted if p in (slot.slope, *slot.intercepts)), None)
        name = structure.name(slot) if slot else parameter.item
        is_split = slot and slot.version.previous is not None
        simpler = "--split-form shared_slope" if is_split else "A model with equal slopes"
        remedy = f" {simpler} avoids this." if kind is Kind.SLOPE else ""
        what = f"{kind.replace('_', ' ')} of {name}"
        yield "runaway", f"The {what} ran away to {value}: the data do not determine it.{remedy}"


def _reversed_keys(design: Design) -> Iterator[Finding]:
    """Slopes of 1 cannot show a reversed key, but the item-rest covariances do."""
    z = design.sample.classical.item_rest
    overall = z.sum(axis=0) < -CLEARLY * math.sqrt(len(z))
    for i in np.flatnonzero(overall | (z.min(axis=0) < -CLEARLY_AT_ONE_WAVE)):
        if z[:, i].max() > CLEARLY:
            remedy = (
                f" at {_wave(design, int(z[:, i].argmin()))}. If that column's key is reversed, recode it"
            )
        else:
            remedy = ". If its key is reversed, use --reverse"
        yield "negative_slope", f"{design.structure.items[i]} runs against the other items{remedy}."


def _negative_slopes(design: Design, solution: Solution, runaways: list[int]) -> Iterator[Finding]:
    structure, x = design.structure, solution.point.x
    se = np.zeros(x.size) if solution.inverse is None else np.sqrt(np.abs(solution.inverse.diagonal()))
    for p in design.slopes[x[design.slopes] < se[design.slopes]].tolist():
        slot = next(slot for slot in structure.fitted if slot.slope == p)
        name = structure.name(slot)
        if abs(x[p]) < se[p] and p not in runaways:
            flag = "negative_slope" if x[p] < 0 else None
            yield flag, f"The slope of {name} is within an SE of 0, so its threshold means little."
        elif x[p] < 0:
            if not slot.version.is_later:
                cause = "If its key is reversed, use --reverse"
            elif x[p] < -CLEARLY * se[p]:
                cause = f"If the key at {_wave(design, slot.wave)} is reversed, recode that column"
            else:
                cause = "Its answers may be few"
            yield "negative_slope", f"The slope of {name} is negative ({x[p]:.2f}). {cause}."


def _empty_categories(design: Design) -> Iterator[Finding]:
    data, pooled = design.sample.data, design.sample.frequencies.sum(axis=0).tolist()
    used = [[y for y, n in enumerate(row) if n] for row in pooled]
    for i, scores in enumerate(used):
        if not scores:
            yield "no_variance", f"{data.items[i]} has no answers, and is left out."
        elif len(scores) > 1 and (ends := data.codes[i][: scores[0]] + data.codes[i][scores[-1] + 1 :]):
            yield None, f"Nobody answered {listing(ends)} to {data.items[i]}, so it has no threshold there."
    reported = set()
    for slot in design.structure.slots:
        lowest, highest = used[slot.item][0], used[slot.item][-1]
        if (slot.slope and len(slot.scores) > highest - lowest) or (
            name := design.structure.name(slot)
        ) in reported:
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
    if sample.n_unscreened:
        yield None, f"Persons left out because the cut-off needs their first wave: {sample.n_unscreened:,}."
    if design.model.known and (others := set(sample.data.items) - {each.item for each in design.model.known}):
        yield (
            None,
            f"These items are not among the known ones, and were estimated: {listing(sorted(others))}.",
        )
    if design.n_left_out:
        yield None, f"Answers left out because the item's previous answer is missing: {design.n_left_out:,}."
    later = {slot.item for slot in design.structure.slots if slot.version.is_later}
    freed = [
        i for i, how in enumerate(design.model.treatments) if (how.intercepts or how.shift) and not how.joint
    ]
    if idle := [sample.data.items[i] for i in freed if i not in later]:
        yield None, f"These items have no later answers to split or to let drift: {listing(idle)}."
