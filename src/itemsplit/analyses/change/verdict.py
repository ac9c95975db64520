"""The finding of an analysis, in plain words."""

import pandas as pd

from itemsplit.analyses.change.selection import Selection
from itemsplit.data.names import listing
from itemsplit.marginal.estimates import Estimate
from itemsplit.marginal.results import Fit
from itemsplit.model.names import correlation_name

ASSUMPTIONS = {
    "unsplit": "no item depends on its earlier answer or drifts",
    "least_dependent_anchors": "the items with the weakest signs of dependence or drift are sound anchors",
    "symmetric_shift": "an earlier answer pulls equally hard either way and split items do not drift",
}


def verdict(selection: Selection, unsplit: Fit, agreement: pd.DataFrame, assumption: str | None) -> list[str]:
    """Paragraphs on the change from the first wave to the last, the items, rho, and the persons."""
    change = _competing_changes(selection) if assumption else _change(selection, unsplit)
    paragraphs = [change, _groups(selection.final), _items(selection), _correlation(selection, unsplit)]
    paragraphs.append(_persons(agreement.iloc[-1], assumption, bool(selection.split or selection.drift)))
    if assumption and selection.split:
        paragraphs.append(
            "A stable person-by-item effect would look the same as this dependence: a person may simply "
            "endorse one item more than their trait implies, at every wave. If that is the cause, splitting "
            "overcorrects."
        )
    explained = ("too_few_anchors", "not_identified") if assumption else ()
    if troubles := [flag.replace("_", " ") for flag in selection.final.flags if flag not in explained]:
        paragraphs.append(
            f"The final fit is flagged ({', '.join(troubles)}). Read its warnings before you quote it."
        )
    return [paragraph for paragraph in paragraphs if paragraph]


def _change(selection: Selection, unsplit: Fit) -> str:
    fit, waves = selection.final, selection.final.data.waves
    change, naive = fit.population[f"mu{len(waves)}"], unsplit.population[f"mu{len(waves)}"]
    if change.estimate is None or change.se is None:
        return "The data do not determine the mean change."
    unit = "baseline SDs" if fit.solution.design.model.has_slopes else "logits"
    who = f" of group {fit.data.groups[0]}" if fit.groups else ""
    text = "The change is real" if _excludes_zero(change) else "There is no clear change"
    text += ", with the flagged items allowed for. " if selection.split or selection.drift else ". "
    text += f"From wave {waves[0]} to wave {waves[-1]} the mean{who} moved by {_stated(change, unit)}."
    if (selection.split or selection.drift) and naive.estimate is not None:
        text += f" The unsplit model, which treats every item as an anchor, gives {_stated(naive)}."
    return text


def _competing_changes(selection: Selection) -> str:
    name = f"mu{len(selection.final.data.waves)}"
    changes = {key: fit.population[name] for key, fit in selection.model.alternatives.items()}
    cases = [f"{_stated(change)} if {ASSUMPTIONS[key]}" for key, change in changes.items() if change.se]
    flagged = [key.replace("_", " ") for key, fit in selection.model.alternatives.items() if fit.flags]
    text = f"There is no single mean change to report: {selection.model.shortage}."
    text += f" The mean change is {'; '.join(cases)}." if cases else ""
    return text + (f" These fits are flagged: {listing(flagged)}." if flagged else "")


def _groups(fit: Fit) -> str:
    sentences = []
    for group, estimates in fit.groups.items():
        difference = estimates.get(f"difference{len(fit.data.waves)}")
        if difference and difference.se:
            clear = "a clear" if _excludes_zero(difference) else "no clear"
            sentences.append(
                f"The change of group {group} less that of group {fit.data.groups[0]} is "
                f"{_stated(difference)}, which is {clear} difference."
            )
    return " ".join(sentences)


def _items(selection: Selection) -> str:
    total = len(selection.final.data.items)

    def sentence(items: list[str], one: str, many: str) -> str:
        if not items:
            return f"No item clearly {one}."
        if len(items) == total:
            return f"All {total} items {many}."
        return f"{len(items)} of the {total} items {one if len(items) == 1 else many}: {listing(items)}."

    text = sentence(selection.split, "depends on its earlier answer", "depend on their earlier answer")
    if len(selection.split) < total:
        text += " " + sentence(selection.drift, "drifts between waves", "drift between waves")
    return text


def _correlation(selection: Selection, unsplit: Fit) -> str:
    name, waves = correlation_name(0, 1), unsplit.data.waves
    rho, naive = selection.final.population[name], unsplit.population[name]
    if rho.estimate is None:
        return ""
    text = f"The latent correlation rho between waves {waves[0]} and {waves[1]} is {_stated(rho)}."
    if selection.split and naive.estimate is not None:
        text += f" Ignoring the dependence gives {_number(naive.estimate)}."
    return text


def _persons(counts: pd.Series, assumption: str | None, models_differ: bool) -> str:
    if not (scored := counts[["both", "unsplit_only", "final_only", "neither"]].sum()):
        return ""
    text = f"{counts['both'] + counts['final_only']:,} of {scored:,} scored persons changed significantly"
    text += f", if {ASSUMPTIONS[assumption]}." if assumption else "."
    if models_differ:
        disputed = counts["unsplit_only"] + counts["final_only"]
        text += f" The unsplit model disagrees on {disputed:,} of the {scored:,}."
    return text


def _excludes_zero(value: Estimate) -> bool:
    return (value.lower or 0) > 0 or (value.upper or 0) < 0


def _stated(value: Estimate, unit: str = "") -> str:
    text = f"{_number(value.estimate)} {unit}".strip()
    return (
        text
        if value.lower is None
        else f"{text} (95% interval {_number(value.lower)} to {_number(value.upper)})"
    )


def _number(value: float | None) -> str:
    return f"{value:z.2f}"
