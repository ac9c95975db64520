"""The finding of the paper's procedure, in plain words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from itemsplit.data.names import listing
from itemsplit.model.calibration import Calibration
from itemsplit.model.estimates import Estimate
from itemsplit.model.names import correlation_name

ASSUMPTIONS = {
    "unsplit": "no item depends on its earlier answer or drifts",
    "least_dependent_anchors": "the items with the weakest signs of dependence or drift are sound anchors",
    "symmetric_shift": "an earlier answer pulls equally hard either way and split items do not drift",
}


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

    @property
    def frees_items(self) -> bool:
        return bool(self.split or self.drift)


def finding(facts: Facts) -> list[str]:
    """Paragraphs on the change from the first wave to the last, the items, rho, and the persons."""
    change = _competing_changes(facts) if facts.assumption else _change(facts)
    paragraphs = [change, _groups(facts.final), _items(facts), _correlation(facts), _persons(facts)]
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
    text = "The change is real" if change.excludes_zero else "There is no clear change"
    text += ", with the flagged items allowed for. " if facts.frees_items else ". "
    text += f"From wave {waves[0]} to wave {waves[-1]} the mean{who} moved by {stated(change, unit(fit))}."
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


def _groups(fit: Calibration) -> str:
    sentences = []
    for group, estimates in fit.groups.items():
        difference = estimates.get(f"difference{len(fit.codebook.waves)}")
        if difference and difference.se:
            clear = "a clear" if difference.excludes_zero else "no clear"
            sentences.append(
                f"The change of group {group} less that of group {fit.codebook.groups[0]} is "
                f"{stated(difference)}, which is {clear} difference."
            )
    return " ".join(sentences)


def _items(facts: Facts) -> str:
    total = len(facts.final.codebook.items)
    text = dependent_items(facts.split, total)
    if len(facts.split) < total:
        text += " " + flagged_items(facts.drift, total, "drifts between waves", "drift between waves")
    return text


def flagged_fit(flags: Sequence[str]) -> str:
    troubles = ", ".join(flags).replace("_", " ")
    return f"The final fit is flagged ({troubles}). Read its warnings before you quote it." if flags else ""


def dependent_items(items: list[str], total: int) -> str:
    return flagged_items(items, total, "depends on its earlier answer", "depend on their earlier answer")


def flagged_items(items: list[str], total: int, one: str, many: str) -> str:
    if not items:
        return f"No item clearly {one}."
    if len(items) == total:
        return f"All {total} items {many}."
    return f"{len(items)} of the {total} items {one if len(items) == 1 else many}: {listing(items)}."


def _correlation(facts: Facts) -> str:
    name, waves = correlation_name(0, 1), facts.unsplit.codebook.waves
    rho, naive = facts.final.population[name], facts.unsplit.population[name]
    if rho.estimate is None:
        return ""
    text = f"The latent correlation rho between waves {waves[0]} and {waves[1]} is {stated(rho)}."
    if facts.split and naive.estimate is not None:
        text += f" Ignoring the dependence gives {number(naive.estimate)}."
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


def unit(fit: Calibration) -> str:
    model = fit.model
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
