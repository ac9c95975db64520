"""The whole applied analysis of Olsbjerg and Christensen (2015), on any data."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from itemsplit.analyses.change.selection import Selection, select
from itemsplit.analyses.change.separate_waves import WaveComparison, compare_sample_waves, item_stability
from itemsplit.data.responses import Responses
from itemsplit.errors import require_choice
from itemsplit.inference.item_tests import ItemTest, by_name, one_wave_scan, without_splits
from itemsplit.inference.persons import METHODS, person_scores, quantities
from itemsplit.marginal.design import Design
from itemsplit.marginal.fitting import fit_design
from itemsplit.marginal.results import Fit
from itemsplit.model.parameters import Parameter
from itemsplit.model.treatments import ANCHOR
from itemsplit.parallel import serial_blas
from itemsplit.progress import working
from itemsplit.prose.finding import Facts, finding


@dataclass(frozen=True, repr=False, kw_only=True)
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
    agreement: pd.DataFrame  # persons by later wave, and by the models under which they changed significantly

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
        facts = Facts(
            final=self.final.calibration,
            unsplit=self.unsplit.calibration,
            split=self.split,
            drift=self.drift,
            alternatives={name: fit.calibration for name, fit in self.alternatives.items()},
            shortage=self.selection.model.shortage,
            assumption=self.assumption,
            persons=self.agreement.iloc[-1].to_dict(),
        )
        return finding(facts)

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
            "dependence_tests": _plain(selection.dependence, with_size=True),
            "drift_tests": _plain(selection.drift_tests, with_size=False),
            "one_wave_drift_tests": _plain(self.one_wave_drift, with_size=False),
            "scores": {"method": self.scores, "assumption": self.assumption},
            "significant_changes": self.agreement.to_dict("records"),
        }


@working("Analysing")
def analyze(
    data: Responses | Any,
    model: str = "2pl",
    *,
    scores: str = "wle",
    **options: Any,
) -> Analysis:
    """Is the measured change real, once items that remember their earlier answer are allowed for?

    Parameters
    ----------
    data
        What `read` returns, or a path or a DataFrame that it can read without options.
    model
        As in `fit`.
    scores
        How persons are scored: "wle", "ml" (the paper's) or "eap".
    options
        trait and complete_cases, as in `fit`.
        test, drift_test, one_pass, alpha and seed: see `selection.Procedure`.
    """
    require_choice("scoring method", scores, METHODS)
    selection = select(data, model, sizes=True, **options)
    final, alternatives = selection.final, selection.model.alternatives
    data, sample = final.data, final.evidence.sample
    with serial_blas():
        anchored = final.calibration.model.treating(dict.fromkeys(range(len(data.items)), ANCHOR))
        unsplit = alternatives.get("unsplit") or fit_design(Design(sample, anchored))
        one_wave = selection.drift_tests
        if selection.procedure.drift_test != "one_wave":
            scan = one_wave_scan(sample, selection.procedure.seed)
            one_wave = by_name(data, scan.drift(without_splits(anchored)))
    waves = compare_sample_waves(sample, anchored.family)

    assumption = None
    if alternatives:  # the shift ties every split item to wave 1; without any, only anchors can
        assumption = "symmetric_shift" if selection.split else "least_dependent_anchors"
    persons = _both_models(unsplit, alternatives[assumption] if assumption else final, scores)
    if assumption:
        persons.insert(0, "assumption", assumption)
    return Analysis(
        data=data,
        waves=waves,
        stability=item_stability(waves, model),
        selection=selection,
        one_wave_drift=one_wave,
        unsplit=unsplit,
        assumption=assumption,
        scores=scores,
        persons=persons,
        person_summary=_summary(persons, quantities(len(data.waves))),
        agreement=_agreement(persons, range(2, len(data.waves) + 1)),
    )


def _both_models(unsplit: Fit, final: Fit, method: str) -> pd.DataFrame:
    """The scores side by side, with whether the models disagree on the significance of any change."""
    plain, freed = person_scores(unsplit, method), person_scores(final, method)
    tests = [f"significant{t + 1}" for t in range(1, len(final.data.waves))]
    differs = freed[tests] != plain[tests]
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
    reason, fallback = persons.pop("final_reason"), persons.pop("unsplit_reason")
    return persons.assign(method=method, reason=reason.where(reason != "", fallback))


def _summary(persons: pd.DataFrame, estimated: list[Parameter]) -> pd.DataFrame:
    rows = {}
    for quantity in map(str, estimated):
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


def _plain(tests: dict[str, ItemTest], with_size: bool) -> dict[str, dict]:
    return {item: test.to_dict(with_size) for item, test in tests.items()}
