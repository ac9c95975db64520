"""The finding of an analysis by the joint model, for a reader who is no psychometrician."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from itemsplit.data.names import listing
from itemsplit.model.calibration import Calibration
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.model.points import expected_sum
from itemsplit.prose import trial
from itemsplit.prose.finding import (
    OF_CHANGE,
    OF_DIFFERENCE,
    correlation,
    dependent_items,
    drifting_items,
    flagged_fit,
    flagged_items,
    in_reference,
    number,
    stated,
    unit,
    verdict,
)

_MEMORY = "memory (an earlier answer pulls the later one)"
_STABLE = "a stable effect (a person favours an item at every wave)"
CAUSES = {
    "memory": f"The data favour {_MEMORY} over {_STABLE}.",
    "stable": f"The data favour {_STABLE} over {_MEMORY}.",
    "both": f"The data show both {_MEMORY} and {_STABLE}.",
    "undecided": f"The data cannot decide between {_MEMORY} and {_STABLE}.",
}
NOTABLE = 0.4  # a linking error is mentioned if it is this share of the variance


@dataclass(frozen=True, kw_only=True)
class JointFacts:
    final: Calibration
    unsplit: Calibration
    verdict: str
    repeating: list[str]  # the items of clearly positive strength
    alternating: list[str]  # and of clearly negative
    drifting: list[str]
    untested: list[str]  # for drift
    linking_error: float
    persons: Mapping[str, int]  # by their change to the last wave: rose, fell or unclear
    entry: trial.EntryFacts
    # An unused column, its levels, and the final model if it held no clusters.
    clusters: tuple[str, int, Calibration] | None
    overall: Mapping[str, float]
    p_holm: Mapping[str, float]
    leavers: list[trial.Leavers]
    gone: int

    def verdict_on(self, parameter: Parameter, words: Sequence[str]) -> str:
        return verdict(parameter, self.final, [self.entry.possible, self.entry.other_family], words)


def answer(facts: JointFacts) -> list[str]:
    """The first paragraph is the answer, in two sentences."""
    fit = facts.final
    paragraphs = [
        _change(facts),
        trial.unstated_clusters(*facts.clusters) if facts.clusters else "",
        trial.entry(fit, facts.entry),
        _persons(facts),
        trial.arms(fit, facts.overall, facts.p_holm),
        trial.covariates(fit),
        trial.dropout(fit, facts.leavers, facts.gone),
        _dependence(facts),
        _drift(facts),
        correlation(fit, None if facts.verdict == "none" else facts.unsplit, len(fit.codebook.waves) - 1),
        flagged_fit(fit.flags),
    ]
    return [paragraph for paragraph in paragraphs if paragraph]


def _change(facts: JointFacts) -> str:
    fit, waves = facts.final, facts.final.codebook.waves
    parameter, who = Parameter(Kind.MEAN, wave=len(waves) - 1), in_reference(fit)
    change, span = fit.reported[parameter], f"from wave {waves[0]} to wave {waves[-1]}"
    if change.estimate is None or change.se is None:
        return f"The data do not determine the mean change{who} {span}. {_differences(facts)}".strip()
    opening = facts.verdict_on(parameter, OF_CHANGE)
    top, way = sum(len(codes) - 1 for codes in fit.codebook.codes), "rise" if change.estimate > 0 else "fall"
    size = (
        f"changed by {stated(change, unit(fit.model))}, which is a {way} of "
        f"about {_points(fit, 0, change.estimate):.1f} points on the sum score of 0 to {top}"
    )
    if fit.model.entry and (own := fit.population[f"entrant_change{len(waves)}"].estimate) is not None:
        admitted = f"the admitted persons' mean changed by {number(own)}"
        means = f"{span} {admitted}, and that of the population which was screened {size}"
        if who:
            return f"{opening}{who}, beyond regression to the mean: {means}. {_differences(facts)}".strip()
        return f"{opening}, beyond regression to the mean. {means[0].upper()}{means[1:]}."
    if who:
        return f"{opening}{who}: {span} its mean {size}. {_differences(facts)}".strip()
    return f"{opening} {span}. The mean of all {fit.n_persons:,} persons {size}."


def _differences(facts: JointFacts) -> str:
    """Each other group's change against the reference group's: in a trial, the treatment effect."""
    fit, last, clauses = facts.final, len(facts.final.codebook.waves) - 1, []
    for g, group in list(enumerate(fit.codebook.groups))[1:]:
        parameter = Parameter(Kind.DIFFERENCE, wave=last, group=group)
        difference = fit.reported[parameter]
        if difference.estimate is None or not difference.se:
            own = fit.reported[parameter._replace(kind=Kind.CHANGE)]
            alone = f", though its own change is {stated(own, unit(fit.model))}" if own.se else ""
            clauses.append(f"group {group} cannot be compared{alone}")
            continue
        points = _points(fit, g, difference.estimate)
        clauses.append(
            f"the change of group {group} differs by {stated(difference, unit(fit.model))}, "
            f"or about {points:.1f} points {'higher' if difference.estimate > 0 else 'lower'}, which is "
            f"{facts.verdict_on(parameter, OF_DIFFERENCE)}"
        )
    return f"Against group {fit.codebook.groups[0]}, {'; '.join(clauses)}." if clauses else ""


def _points(fit: Calibration, group: int, rise: float) -> float:
    """The size of what this rise has added to the group's sum at the last wave."""
    last = trial.level_of(fit, group, len(fit.codebook.waves) - 1)
    return abs(expected_sum(fit, last) - expected_sum(fit, last - rise))


def _persons(facts: JointFacts) -> str:
    counts, waves = facts.persons, facts.final.codebook.waves
    if not (scored := counts["rose"] + counts["fell"] + counts["unclear"]):
        return ""
    return (
        f"Of {scored:,} persons with a score at both wave {waves[0]} and wave {waves[-1]}, "
        f"{counts['rose']:,} rose and {counts['fell']:,} fell significantly."
    )


def _dependence(facts: JointFacts) -> str:
    if not facts.final.strengths:
        return "No item has answers at neighbouring waves that vary, so dependence could not be tested."
    total = len(facts.final.codebook.items)
    if facts.alternating:
        text = flagged_items(
            facts.repeating, total, "repeats its earlier answer", "repeat their earlier answer"
        )
    else:
        text = dependent_items(facts.repeating, total)
    if facts.verdict != "none":
        if not facts.repeating:
            text += " Taken together, the items do."
        text += f" {CAUSES[facts.verdict]}"
    if facts.alternating:
        away = "turns away from its earlier answer", "turn away from their earlier answer"
        text += (
            f" {flagged_items(facts.alternating, total, *away)} The answer changes more often than the trait "
            "explains, so check that its coding and wording are the same at every wave."
        )
    name = f"mu{len(facts.final.codebook.waves)}"
    if (naive := facts.unsplit.population[name]).estimate is None:
        return text
    also = ", and the drift below," if facts.drifting or facts.final.group_drift else ""
    return (
        f"{text} The answer above allows for memory and stable effects on every item. "
        f"A model that ignores them{also} gives a change of {stated(naive)}{in_reference(facts.final)}."
    )


def _drift(facts: JointFacts) -> str:
    fit, total = facts.final, len(facts.final.codebook.items)
    if len(facts.untested) == total:
        return "No item could be tested for drift."
    text = drifting_items(facts.drifting, total)
    if facts.drifting:
        text += " The change rests on the others."
    if len(fit.codebook.groups) > 1:
        how = "differently from group to group"
        text += " " + flagged_items(list(fit.group_drift), total, f"works {how}", f"work {how}")
        if fit.group_drift:
            text += " The groups are compared on the others."
    if facts.untested:
        text += f" These could not be tested: {listing(facts.untested)}."
    if (se := fit.population[f"mu{len(fit.codebook.waves)}"].se) and facts.linking_error**2 > NOTABLE * se**2:
        text += (
            " The items disagree about the change, so its interval includes a linking error "
            f"with an SD of {number(facts.linking_error)}."
        )
    return text
