"""The finding of the paper's procedure, in plain words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from itemsplit.data.names import listing
from itemsplit.model.calibration import Calibration
from itemsplit.model.estimates import Estimate
from itemsplit.model.model import Model
from itemsplit.model.names import correlation_name
from itemsplit.model.parameters import Kind, Parameter

ASSUMPTIONS = {
    "unsplit": "no item depends on its earlier answer or drifts",
    "least_dependent_anchors": "the items with the weakest signs of dependence or drift are sound anchors",
    "symmetric_shift": "an earlier answer pulls equally hard either way and split items do not drift",
}
# Words for a result that is clear, doubtful or unclear.
OF_CHANGE = "The change is real", "The change is in doubt", "There is no clear change"
OF_DIFFERENCE = "a clear difference", "a doubtful difference", "no clear difference"


@dataclass(frozen=True, kw_only=True)
class Facts:
    """What an analysis found."""

    final: Calibration
    unsplit: Calibration
    split: list[str]
    drift: list[str]
    alternatives: Mapping[str, Calibration]  # by assumption, where too few anchors remain
    shortage: str  # why they are too few
    assumption: str | None  # the alternative that scores persons
    persons: Mapping[str, int]  # by the models under which their change to the last wave is significant
    with_entry: Calibration | None  # the final model with a cut-off that the data hint at
    own_spreads: Calibration | None  # and with each group's own SDs and correlations

    @property
    def frees_items(self) -> bool:
        return bool(self.split or self.drift)

    def verdict_on(self, parameter: Parameter, words: Sequence[str]) -> str:
        return verdict(parameter, self.final, [self.with_entry, self.own_spreads], words)


def verdict(
    parameter: Parameter, fit: Calibration, rivals: Sequence[Calibration | None], words: Sequence[str]
) -> str:
    """A clear result is doubtful unless every rival model makes it clear too, and with the same sign."""
    clear, doubtful, unclear = words
    own, *others = (each.reported[parameter] for each in (fit, *rivals) if each)
    if not own.excludes_zero:
        return unclear
    agree = (each.excludes_zero and (each.estimate or 0) * (own.estimate or 0) > 0 for each in others)
    return clear if all(agree) else doubtful


def finding(facts: Facts) -> list[str]:
    """Paragraphs on the change from the first wave to the last, the items, rho, and the persons."""
    change = _competing_changes(facts) if facts.assumption else _change(facts)
    rho = correlation(facts.final, facts.unsplit if facts.split else None, wave=1)
    paragraphs = [change, _groups(facts), _items(facts), rho, _persons(facts)]
    if facts.assumption and facts.split:
        paragraphs.append(
            "A stable person-by-item effect would look the same as this dependence: a person may simply "
            "endorse one item more than their trait implies, at every wave. If that is the cause, splitting "
            "overcorrects. The default analysis, without --test, --one-pass or --drift-test, allows for both."
        )
    explained = ("too_few_anchors", "not_identified") if facts.assumption else ()
    paragraphs.append(flagged_fit([flag for flag in facts.final.flags if flag not in explained]))
    return [paragraph for paragraph in paragraphs if paragraph]


def _change(facts: Facts) -> str:
    fit, waves = facts.final, facts.final.codebook.waves
    change, naive = fit.population[f"mu{len(waves)}"], facts.unsplit.population[f"mu{len(waves)}"]
    if change.estimate is None or change.se is None:
        return "The data do not determine the mean change."
    who = f" of group {fit.codebook.groups[0]}" if fit.groups else ""
    text = facts.verdict_on(Parameter(Kind.MEAN, wave=len(waves) - 1), OF_CHANGE)
    text += ", with the flagged items allowed for. " if facts.frees_items else ". "
    text += f"From wave {waves[0]} to wave {waves[-1]} the mean{who} "
    text += f"moved by {stated(change, unit(fit.model))}."
    if facts.frees_items and naive.estimate is not None:
        text += f" The unsplit model, which treats every item as an anchor, gives {stated(naive)}."
    return text


def _competing_changes(facts: Facts) -> str:
    name = f"mu{len(facts.final.codebook.waves)}"
    changes = {key: fit.population[name] for key, fit in facts.alternatives.items()}
    cases = [f"{stated(change)} if {ASSUMPTIONS[key]}" for key, change in changes.items() if change.se]
    flagged = [key.replace("_", " ") for key, fit in facts.alternatives.items() if fit.flags]
    text = f"There is no single mean change to report: {facts.shortage}."
    text += f" The mean change is {'; '.join(cases)}." if cases else ""
    return text + (f" These fits are flagged: {listing(flagged)}." if flagged else "")


def _groups(facts: Facts) -> str:
    fit, sentences = facts.final, []
    groups, last = fit.codebook.groups, len(fit.codebook.waves) - 1
    differences = [Parameter(Kind.DIFFERENCE, wave=last, group=group) for group in groups[1:]]
    for parameter in (each for each in differences if fit.reported[each].se):
        sentences.append(
            f"The change of group {parameter.group} less that of group {groups[0]} is "
            f"{stated(fit.reported[parameter])}, which is {facts.verdict_on(parameter, OF_DIFFERENCE)}."
        )
    results = Parameter(Kind.MEAN, wave=last), *differences
    rivals = [facts.own_spreads]
    if rivals[0] and any(verdict(each, fit, rivals, OF_CHANGE) == OF_CHANGE[1] for each in results):
        sentences.append(
            "This procedure gives all groups the same SDs and correlations. With their own, as in the "
            f"default analysis, {main_results(rivals[0])}."
        )
    return " ".join(sentences)


def main_results(fit: Calibration) -> str:
    """The change and the groups' differences in it, as a clause."""
    last = len(fit.codebook.waves)
    results = {f"the change{in_reference(fit)} is": fit.population[f"mu{last}"]}
    results |= {f"group {g} differs by": fit.groups[g][f"difference{last}"] for g in fit.codebook.groups[1:]}
    known = [f"{subject} {stated(value)}" for subject, value in results.items() if value.se]
    return ", and ".join(known) or "the change is not known"


def in_reference(fit: Calibration) -> str:
    return f" in group {fit.codebook.groups[0]}" if fit.codebook.groups else ""


def _items(facts: Facts) -> str:
    total = len(facts.final.codebook.items)
    text = dependent_items(facts.split, total)
    if len(facts.split) < total:
        text += " " + drifting_items(facts.drift, total)
    return text


def flagged_fit(flags: Sequence[str]) -> str:
    if not flags:
        return ""
    return f"The final fit is flagged ({in_words(flags)}). Read its warnings before you quote it."


def in_words(flags: Sequence[str]) -> str:
    return ", ".join(flags).replace("_", " ")


def dependent_items(items: list[str], total: int) -> str:
    return flagged_items(items, total, "depends on its earlier answer", "depend on their earlier answer")


def drifting_items(items: list[str], total: int) -> str:
    return flagged_items(items, total, "drifts between waves", "drift between waves")


def flagged_items(items: list[str], total: int, one: str, many: str) -> str:
    if not items:
        return f"No item clearly {one}."
    if len(items) == total:
        return f"All {total} items {many}."
    return f"{len(items)} of the {total} items {one if len(items) == 1 else many}: {listing(items)}."


def correlation(final: Calibration, unsplit: Calibration | None, wave: int) -> str:
    """Between the first wave and this one. `unsplit` is given where there is dependence to ignore."""
    name, waves = correlation_name(0, wave), final.codebook.waves
    if (rho := final.population[name]).estimate is None:
        return ""
    where = "" if final.model.trait.shared else in_reference(final)
    text = f"The latent correlation rho between waves {waves[0]} and {waves[wave]} is {stated(rho)}{where}."
    if unsplit and (naive := unsplit.population[name].estimate) is not None:
        text += f" Ignoring the dependence gives {number(naive)}."
    return text


def _persons(facts: Facts) -> str:
    counts, assumption = facts.persons, facts.assumption
    if not (scored := sum(counts[key] for key in ("both", "unsplit_only", "final_only", "neither"))):
        return ""
    text = f"{counts['both'] + counts['final_only']:,} of {scored:,} scored persons changed significantly"
    text += f", if {ASSUMPTIONS[assumption]}." if assumption else "."
    if facts.frees_items:
        disputed = counts["unsplit_only"] + counts["final_only"]
        text += f" The unsplit model disagrees on {disputed:,} of the {scored:,}."
    return text


def unit(model: Model) -> str:
    if not model.family.has_slopes:
        return "logits"
    if model.known:
        return "units of the known items"
    return "residual SDs" if model.trait.covariates else "population SDs" if model.entry else "baseline SDs"


def stated(value: Estimate, unit: str = "") -> str:
    text = f"{number(value.estimate)} {unit}".strip()
    if value.lower is None:
        return text
    return f"{text} (95% interval {number(value.lower)} to {number(value.upper)})"


def number(value: float | None) -> str:
    return f"{value:z.2f}"
