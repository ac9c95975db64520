"""The finding of an analysis by the joint model, for a reader who is no psychometrician."""

from collections.abc import Mapping
from dataclasses import dataclass

from itemsplit.data.names import listing
from itemsplit.model.calibration import Calibration
from itemsplit.model.estimates import Estimate
from itemsplit.model.names import correlation_name
from itemsplit.model.points import expected_sum
from itemsplit.prose.finding import flagged_items, number, stated, unit

_MEMORY = "memory (an earlier answer pulls the later one)"
_STABLE = "a stable effect (a person favours an item at every wave)"
CAUSES = {
    "memory": f"The data favour {_MEMORY} over {_STABLE}.",
    "stable": f"The data favour {_STABLE} over {_MEMORY}.",
    "both": f"The data show both {_MEMORY} and {_STABLE}.",
    "undecided": f"The data cannot decide between {_MEMORY} and {_STABLE}.",
}
NOTABLE = 0.1  # a linking error is mentioned if it is this share of the variance


@dataclass(frozen=True, kw_only=True)
class JointFacts:
    final: Calibration
    unsplit: Calibration
    verdict: str
    dependent: list[str]
    drifting: list[str]
    untested: list[str]  # for drift
    linking_error: float
    persons: Mapping[str, int]  # by their change to the last wave: rose, fell or unclear


def answer(facts: JointFacts) -> list[str]:
    """The first paragraph is the answer, in two sentences."""
    fit = facts.final
    paragraphs = [_change(fit), _persons(facts), _dependence(facts), _drift(facts), _correlation(facts)]
    if fit.flags:
        troubles = ", ".join(flag.replace("_", " ") for flag in fit.flags)
        paragraphs.append(f"The final fit is flagged ({troubles}). Read its warnings before you quote it.")
    return [paragraph for paragraph in paragraphs if paragraph]


def _change(fit: Calibration) -> str:
    waves, groups = fit.codebook.waves, fit.codebook.groups
    change, span = fit.population[f"mu{len(waves)}"], f"from wave {waves[0]} to wave {waves[-1]}"
    who = f" in group {groups[0]}" if groups else ""
    if change.estimate is None or change.se is None:
        return f"The data do not determine the mean change{who} {span}. {_differences(fit)}".strip()
    verdict = "The change is real" if change.excludes_zero else "There is no clear change"
    top = sum(len(codes) - 1 for codes in fit.codebook.codes)
    moved = "rose" if change.estimate > 0 else "fell"
    size = (
        f"{moved} by {stated(_signed(change), unit(fit))}, which is about "
        f"{abs(_points(fit, 0)):.1f} points on the sum score of 0 to {top}"
    )
    if groups:
        return f"{verdict}{who}: {span} its mean {size}. {_differences(fit)}".strip()
    return f"{verdict} {span}. The mean of all {fit.n_persons:,} persons {size}."


def _differences(fit: Calibration) -> str:
    """Each other group's change against the reference group's: in a trial, the treatment effect."""
    clauses = []
    for g, (group, estimates) in list(enumerate(fit.groups.items()))[1:]:
        difference = estimates[f"difference{len(fit.codebook.waves)}"]
        if difference.estimate is None or not difference.se:
            own = estimates[f"change{len(fit.codebook.waves)}"]
            alone = f", though its own change is {stated(own, unit(fit))}" if own.se else ""
            clauses.append(f"group {group} cannot be compared{alone}")
            continue
        side, clear = (
            "higher" if difference.estimate > 0 else "lower",
            "a clear" if difference.excludes_zero else "no clear",
        )
        points = _points(fit, g, by=difference.estimate)
        clauses.append(
            f"the change of group {group} is {side} by {stated(_signed(difference), unit(fit))}, or about "
            f"{abs(points):.1f} points, which is {clear} difference"
        )
    return f"Against group {fit.codebook.groups[0]}, {'; '.join(clauses)}." if clauses else ""


def _signed(value: Estimate) -> Estimate:
    """In the direction that the sentence names."""
    if value.estimate is None or value.estimate > 0 or value.lower is None or value.upper is None:
        return value
    return Estimate(-value.estimate, value.se, -value.upper, -value.lower)


def _points(fit: Calibration, group: int, by: float | None = None) -> float:
    """What a rise `by` this much adds to the group's sum at the last wave. By default, its own change."""
    first, *_, last = fit.x[fit.model.trait.means[group]]
    return expected_sum(fit, last) - expected_sum(fit, first if by is None else last - by)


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
    text = flagged_items(
        facts.dependent, total, "depends on its earlier answer", "depend on their earlier answer"
    )
    if facts.verdict != "none":
        text += " Taken together, the items do." * (not facts.dependent) + f" {CAUSES[facts.verdict]}"
    name = f"mu{len(facts.final.codebook.waves)}"
    if (naive := facts.unsplit.population[name]).estimate is None:
        return text
    who = f" in group {facts.final.codebook.groups[0]}" if facts.final.groups else ""
    moved = "a rise" if naive.estimate > 0 else "a fall"
    return (
        f"{text} The answer above allows for memory and stable effects on every item. "
        f"A model that ignores them gives {moved}{who} of {stated(_signed(naive))}."
    )


def _drift(facts: JointFacts) -> str:
    fit, total = facts.final, len(facts.final.codebook.items)
    if len(facts.untested) == total:
        return "No item could be tested for drift."
    text = flagged_items(facts.drifting, total, "drifts between waves", "drift between waves")
    if facts.drifting:
        text += " The change rests on the others."
    if facts.untested:
        text += f" These could not be tested: {listing(facts.untested)}."
    if (se := fit.population[f"mu{len(fit.codebook.waves)}"].se) and facts.linking_error**2 > NOTABLE * se**2:
        text += (
            " The items disagree about the change, so its interval includes a linking error "
            f"with an SD of {number(facts.linking_error)}."
        )
    return text


def _correlation(facts: JointFacts) -> str:
    waves = facts.final.codebook.waves
    name = correlation_name(0, len(waves) - 1)
    rho, naive = facts.final.population[name], facts.unsplit.population[name]
    if rho.estimate is None:
        return ""
    text = f"The latent correlation rho between waves {waves[0]} and {waves[-1]} is {stated(rho)}."
    if facts.verdict != "none" and naive.estimate is not None:
        text += f" Ignoring the dependence gives {number(naive.estimate)}."
    return text
