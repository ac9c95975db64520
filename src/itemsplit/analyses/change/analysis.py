"""The whole applied analysis of Olsbjerg and Christensen (2015), on any data."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from itemsplit.analyses.change.selection import Selection, select
from itemsplit.analyses.change.separate_waves import WaveComparison, compare_waves, item_stability
from itemsplit.analyses.change.verdict import verdict
from itemsplit.data.responses import Responses
from itemsplit.errors import require_choice
from itemsplit.inference.item_tests import ItemTest, by_name, one_wave_scan, without_splits
from itemsplit.inference.persons import METHODS, person_scores
from itemsplit.marginal.design import Design
from itemsplit.marginal.fitting import as_responses, fit_design
from itemsplit.marginal.results import Fit
from itemsplit.model.model import ANCHOR
from itemsplit.parallel import serial_blas
from itemsplit.progress import working


@dataclass(frozen=True, repr=False)
class Analysis:
    data: Responses
    waves: list[WaveComparison]  # Table 3
    stability: pd.DataFrame  # Figures 2 and 3
    selection: Selection  # Table 4
    one_wave_drift: dict[str, ItemTest]  # the paper's test of drift
    unsplit: Fit  # Table 5, with `final`
    assumption: str | None  # the alternative that scores persons, where too few anchors remain
    scores: str
    persons: pd.DataFrame
    person_summary: pd.DataFrame  # Table 6
    agreement: (
        pd.DataFrame
    )  # persons by later wave, and by the models under which their change is significant

    @property
    def split(self) -> list[str]:
        return self.selection.split

    @property
    def drift(self) -> list[str]:
        return self.selection.drift

    @property
    def final(self) -> Fit:
        return self.selection.final

    @property
    def alternatives(self) -> dict[str, Fit]:
        return self.selection.model.alternatives

    @property
    def scoring_fit(self) -> Fit:
        return self.alternatives[self.assumption] if self.assumption else self.final

    @property
    def finding(self) -> list[str]:
        """The answer in plain words, as paragraphs."""
        return verdict(self.selection, self.unsplit, self.agreement, self.assumption)

    def __repr__(self) -> str:
        return "\n\n".join(self.finding)

    def to_dict(self) -> dict[str, Any]:
        """What `analysis.json` holds."""
        selection = self.selection
        return {
            "format_version": 1,
            "finding": self.finding,
            "split": self.split,
            "drift": self.drift,
            "anchors": selection.model.anchors,
            "unsplit": self.unsplit.to_dict(),
            "final": self.final.to_dict(),
            "alternatives": {name: fit.to_dict() for name, fit in self.alternatives.items()},
            "procedure": asdict(selection.procedure)
            | {"passes": selection.passes, "settled": selection.settled},
            "waves": [
                {
                    "wave": wave.wave,
                    "loglik_equal_slopes": wave.rasch.loglik,
                    "loglik_free_slopes": wave.two_pl.loglik,
                }
                | wave.test._asdict()
                for wave in self.waves
            ],
            "dependence_tests": {
                item: test._asdict() | {"size": test.size._asdict()}
                for item, test in selection.dependence.items()
            },
            "drift_tests": _without_size(selection.drift_tests),
            "one_wave_drift_tests": _without_size(self.one_wave_drift),
            "scores": {"method": self.scores, "assumption": self.assumption},
            "significant_changes": self.agreement.to_dict("records"),
        }


@working("Analysing")
def analyze(
    data: Responses | Any,
    model: str = "2pl",
    *,
    scores: str = "wle",
    trait: str | None = None,
    complete_cases: bool = False,
    **procedure: Any,
) -> Analysis:
    """Is the measured change real, once items that remember their earlier answer are allowed for?

    Parameters
    ----------
    data
        What `read` returns, or a path or a DataFrame that it can read without options.
    model, trait, complete_cases
        As in `fit`.
    scores
        How persons are scored: "wle", "ml" (the paper's) or "eap".
    procedure
        test, drift_test, one_pass, alpha and seed: see `selection.Procedure`.
    """
    data = as_responses(data)
    require_choice("scoring method", scores, METHODS)
    selection = select(data, model, trait=trait, complete_cases=complete_cases, sizes=True, **procedure)
    design, alternatives = selection.final.solution.design, selection.model.alternatives
    with serial_blas():
        anchored = design.model.treating(dict.fromkeys(range(len(data.items)), ANCHOR))
        unsplit = alternatives.get("unsplit") or fit_design(Design(design.sample, anchored))
        one_wave = selection.drift_tests
        if selection.procedure.drift_test != "one_wave":
            scan = one_wave_scan(design.sample, selection.procedure.seed)
            one_wave = by_name(data, scan.drift(without_splits(anchored)))
    waves = compare_waves(data, model, complete_cases=complete_cases)

    assumption = None
    if alternatives:  # the shift ties every split item to wave 1; without any, only anchors can
        assumption = "symmetric_shift" if selection.split else "least_dependent_anchors"
    persons = _both_models(unsplit, alternatives[assumption] if assumption else selection.final, scores)
    if assumption:
        persons.insert(0, "assumption", assumption)
    later = range(2, len(data.waves) + 1)
    tables = _summary(persons, later), _agreement(persons, later)
    stability = item_stability(waves, model)
    return Analysis(
        data, waves, stability, selection, one_wave, unsplit, assumption, scores, persons, *tables
    )


def _both_models(unsplit: Fit, final: Fit, method: str) -> pd.DataFrame:
    """The scores side by side, with whether the models disagree on the significance of any change."""
    plain, freed = person_scores(unsplit, method), person_scores(final, method)
    differs = freed.filter(like="significant") != plain.filter(like="significant")
    columns = {
        f"{name}_{key}": values.array
        for name, own in (("unsplit", plain), ("final", freed))
        for key, values in own.items()
    }
    persons = pd.DataFrame(
        columns | {"disagree": differs.astype("Float64").max(axis=1).astype("boolean").array}, plain.index
    )
    if final.data.group is not None:
        persons.insert(0, "group", pd.Categorical.from_codes(final.data.group, final.data.groups))
    reasons = persons.pop("final_reason"), persons.pop("unsplit_reason")
    return persons.assign(method=method, reason=reasons[0].where(reasons[0] != "", reasons[1]))


def _summary(persons: pd.DataFrame, later: range) -> pd.DataFrame:
    rows = {}
    for quantity in ["theta1", *(f"theta{t}" for t in later), *(f"change{t}" for t in later)]:
        plain, freed = persons[f"unsplit_{quantity}"].to_numpy(), persons[f"final_{quantity}"].to_numpy()
        for model, values in {"unsplit": plain, "final": freed, "difference": freed - plain}.items():
            rows[quantity, model] = (
                pd.Series(values).dropna().agg(["count", "mean", "std", "min", "median", "max"])
            )
    return pd.DataFrame(rows).T.astype({"count": int}).rename_axis(["quantity", "model"])


def _agreement(persons: pd.DataFrame, later: range) -> pd.DataFrame:
    rows = []
    for t in later:
        plain, freed = (persons[f"{model}_significant{t}"].array for model in ("unsplit", "final"))
        scored = ~(plain.isna() | freed.isna())
        plain, freed = plain[scored], freed[scored]
        counts = plain & freed, plain & ~freed, ~plain & freed, ~plain & ~freed
        rows.append([t, *(int(count.sum()) for count in counts), int((~scored).sum())])
    return pd.DataFrame(rows, columns=["wave", "both", "unsplit_only", "final_only", "neither", "no_score"])


def _without_size(tests: dict[str, ItemTest]) -> dict[str, dict]:
    return {item: dict(zip(ItemTest._fields[:-1], test, strict=False)) for item, test in tests.items()}
