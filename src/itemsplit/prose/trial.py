"""The paragraphs of a finding on a study's design: entry, clusters, arms, covariates and drop-out."""

import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from itemsplit.data.names import listing
from itemsplit.model.calibration import Calibration
from itemsplit.model.estimates import Estimate
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.prose.finding import in_reference, main_results, number, stated, unit


class Leavers(NamedTuple):
    """How far from their predicted level those who left may have ended, while a contrast stays unclear."""

    contrast: int  # the group whose change it is, or beyond the first its difference in change
    group: int  # whose leavers
    gone: int
    persons: int
    lowest: float
    highest: float
    adjusted: bool  # whether the difference is that adjusted for baseline

    @property
    def is_clear(self) -> bool:
        return self.lowest > 0 or self.highest < 0


class EntryFacts(NamedTuple):
    was_stated: bool
    ignoring: Calibration | None  # the same model without the cut-off
    other_family: Calibration | None  # and with it, but with other curves of ordered items
    possible: Calibration | None  # a model that has none, with one that the data hint at


def entry(fit: Calibration, facts: EntryFacts) -> str:
    waves, cutoff = fit.codebook.waves, fit.model.entry
    regression = "Persons who are chosen so move back towards the average by themselves"
    if facts.possible and (hinted := facts.possible.model.entry):
        return (
            f"Persons may have been admitted by a sum score of {hinted} at wave {waves[0]}, with "
            f"items scored from 0. {regression}, and the change above includes that. If there was such a "
            f"cut-off, add --entry {hinted.option}: then {main_results(facts.possible)}."
        )
    if not cutoff:
        return ""
    name = f"mu{len(waves)}"
    sentences = [
        f"Persons {'were' if facts.was_stated else 'seem to have been'} admitted by a sum score of {cutoff} "
        f"at wave {waves[0]}, with items scored from 0. {regression}. The change in the population that was "
        "screened is what goes beyond that, and it rests on the trait being normal there."
    ]
    if facts.other_family and (other := facts.other_family.population[name]).se:
        sentences.append(f"With --model {facts.other_family.model.family.name} it is {stated(other)}.")
    if facts.ignoring and (naive := facts.ignoring.population[name]).se:
        change = stated(naive, unit(facts.ignoring.model))
        sentences.append(f"A model that ignores the cut-off gives a change of {change}.")
    if fit.codebook.groups and not cutoff.groups:
        sentences.append("The groups are compared among the admitted persons.")
    sentences.append("A single person's change is tested against what regression would give them.")
    sentences.append("An analysis of fewer items would miss the cut-off.")
    if not facts.was_stated:
        sentences.append("If there was none, say --entry none.")
    return " ".join(sentences)


def unstated_clusters(column: str, count: int, ignoring: Calibration) -> str:
    name = shlex.quote(column)
    return (
        f"The column {column} puts the persons in {count} sets whose change clearly differs. They are taken "
        f"for classes, sites or the like, so all intervals allow for them, as with --cluster {name}. If the "
        f"persons were independent, {main_results(ignoring)}. If the sets are fixed kinds of person, such as "
        f"diagnoses, say --covariates {name} instead."
    )


def arms(fit: Calibration, overall: Mapping[str, float], p_holm: Mapping[str, float]) -> str:
    """`overall` has the p of each test of all groups, and `p_holm` those of the adjusted differences."""
    groups, last = fit.codebook.groups, len(fit.codebook.waves)
    adjusted = {group: fit.groups[group][f"adjusted_difference{last}"] for group in p_holm}
    if not adjusted:
        return ""
    text = "If the groups were randomised, it is better to adjust for their chance gaps at baseline."
    if len(adjusted) == 1:
        ((group, difference),) = adjusted.items()
        return f"{text} The change of group {group} then differs by {stated(difference, unit(fit.model))}."
    p = overall[f"adjusted_difference{last}"]
    each = [f"{group} {stated(value)}, {_p(p_holm[group])}" for group, value in adjusted.items()]
    return (
        f"{text} The groups then {'differ' if p <= 0.05 else 'do not clearly differ'} in their change "
        f"({_p(p)}). Their differences from group {groups[0]} are: {'; '.join(each)}. "
        f"Those p-values allow for the {len(adjusted)} comparisons, by Holm's method."
    )


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def covariates(fit: Calibration) -> str:
    if not fit.covariates:
        return ""
    last, sentences = len(fit.codebook.waves), []
    for key, what in ("level", f"the level at wave {fit.codebook.waves[0]}"), (f"change{last}", "the change"):
        clear = [
            f"{name} ({own[key].estimate:+.2g}{'' if '=' in name else ' per unit'})"
            for name, own in fit.covariates.items()
            if own[key].excludes_zero
        ]
        sentences.append(
            f"These clearly predict {what}: {listing(clear)}." if clear else f"None clearly predicts {what}."
        )
    return (
        f"The model allows for {listing(fit.covariates)}. Changes are at the covariates' average, and SDs "
        "and correlations are among persons who have the same covariates. " + " ".join(sentences)
    )


def dropout(fit: Calibration, found: Sequence[Leavers], gone: int) -> str:
    if not found:
        return ""
    groups, sentences = fit.codebook.groups, []
    for each in found:
        if each.contrast and not each.is_clear and (each.adjusted or len(groups) > 2):
            continue  # the page has a table of all
        subject = f"The change{in_reference(fit)}"
        if each.contrast:
            subject = f"The {'adjusted ' * each.adjusted}difference of group {groups[each.contrast]}"
        who = (
            f"the {each.gone:,} of {each.persons:,} who left group {groups[each.group]}" if groups else "they"
        )
        if each.is_clear:
            least = min(each.lowest, each.highest, key=abs)
            needed = f"{number(abs(least))} {unit(fit.model)} {'higher' if least > 0 else 'lower'}"
            sentences.append(
                f"{subject} would no longer be clear if {who} had ended {needed} than that, on average."
            )
        else:
            needed = f"{number(-each.lowest)} {unit(fit.model)} lower or {number(each.highest)} higher"
            sentences.append(
                f"{subject} would become clear if {who} had ended {needed} than that, on average."
            )
    worst = max(found, key=lambda each: each.gone / each.persons)
    most = (
        f", and {worst.gone / worst.persons:.0%} of group {groups[worst.group]} have none" if groups else ""
    )
    return (
        f"Of the {fit.n_persons:,} persons, {gone:,} ({gone / fit.n_persons:.0%}) have no answers at wave "
        f"{fit.codebook.waves[-1]}{most}. The model takes them to have gone on like others with the same "
        "earlier answers. " + " ".join(sentences)
    ).strip()


def level_of(fit: Calibration, group: int, wave: int) -> float:
    """The mean of the group's persons in the data."""
    name = fit.codebook.groups[group] if fit.codebook.groups else None
    admitted = fit.reported.get(Parameter(Kind.ENTRANT_MEAN, wave=wave, group=name), Estimate()).estimate
    return fit.x.item(fit.model.trait.means[group][wave]) if admitted is None else admitted
