"""Is the measured change real? By the joint model, or by the procedure of Olsbjerg and Christensen (2015)."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any

import pandas as pd

from itemsplit.analyses.change import threats
from itemsplit.analyses.change.individuals import agreement, both_models, directions, summary
from itemsplit.analyses.change.joint_model import Cause, JointModel
from itemsplit.analyses.change.scale import ScaleCheck, judge_scale
from itemsplit.analyses.change.selection import Selection, select, select_jointly
from itemsplit.analyses.change.separate_waves import WaveComparison, compare_sample_waves, item_stability
from itemsplit.data.responses import Responses
from itemsplit.errors import require_choice
from itemsplit.inference.comparison import LikelihoodRatio
from itemsplit.inference.item_tests import ItemTest, by_name, one_wave_scan, without_splits
from itemsplit.inference.persons import METHODS, quantities
from itemsplit.inference.trait_structures import structure_tests
from itemsplit.marginal.clusters import Clusters
from itemsplit.marginal.design import Design
from itemsplit.marginal.fitting import fit_design
from itemsplit.marginal.results import Fit
from itemsplit.model.estimates import Estimate
from itemsplit.model.families import GPCM, GRM
from itemsplit.model.model import Model
from itemsplit.model.parameters import Kind
from itemsplit.model.treatments import ANCHOR, DRIFT, SPLIT_FORMS
from itemsplit.parallel import serial_blas
from itemsplit.progress import working
from itemsplit.prose import trial
from itemsplit.prose.answer import JointFacts, answer
from itemsplit.prose.finding import Facts, finding
from itemsplit.prose.trial import EntryFacts, Leavers


@dataclass(frozen=True, repr=False, kw_only=True)
class Analysis:
    data: Responses
    waves: list[WaveComparison]  # Table 3
    stability: pd.DataFrame  # Figures 2 and 3
    selection: Selection  # Table 4
    one_wave_drift: dict[str, ItemTest]  # the paper's test of drift
    unsplit: Fit  # Table 5, with `final`
    joint: JointModel | None  # this and the next are absent under the paper's procedure
    split_only: Fit | None  # the clearly dependent items split by a shift, and no stable effects
    ignoring_entry: Fit | None  # the final model without its entry cut-off, if it has one
    entry: EntryFacts
    unstated_clusters: threats.UnstatedClusters | None  # the fits allow for them
    own_spreads: Fit | None  # the paper's final model, with each group's own SDs and correlations
    leavers: list[Leavers]
    structures: dict[str, LikelihoodRatio]  # tests of simpler correlations against the free ones
    scale: ScaleCheck
    assumption: str | None  # the alternative that scores persons, where too few anchors remain
    scores: str
    persons: pd.DataFrame
    person_summary: pd.DataFrame  # Table 6
    agreement: pd.DataFrame  # persons by later wave, and by the models under which they changed significantly
    directions: pd.DataFrame  # persons by group and later wave who rose or fell significantly, or neither

    @property
    def split(self) -> list[str]:
        return self.selection.split

    @property
    def alternating(self) -> list[str]:
        """The items of `split` whose answers turn away from the earlier one, under the joint model."""
        return [self.data.items[i] for i in self.joint.alternating] if self.joint else []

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
    def cause(self) -> Cause:
        if not self.joint:  # the paper's procedure does not ask
            return Cause("undecided" if self.split else "none", Estimate())
        return self.joint.cause

    @property
    def scoring_fit(self) -> Fit:
        return self.alternatives[self.assumption] if self.assumption else self.final

    @property
    def remembering(self) -> list[str]:
        """The items whose dependence the scoring fit clearly puts down to the previous answer."""
        if self.joint:
            return self.split if self.cause.verdict in ("memory", "both") else []
        return self.scoring_fit.split

    @property
    def warnings(self) -> list[str]:
        """About the final fit. The finding itself explains a shortage of anchors, which is the first."""
        return list(self.final.warnings[1:] if self.alternatives else self.final.warnings)

    @cached_property
    def finding(self) -> list[str]:
        """The answer in plain words, as paragraphs."""
        if not self.joint:  # its groups share their spreads, so none is too thin
            return [*self._papers_finding(), *self.scale.remarks]
        first, *rest = answer(self._joint_facts(self.joint))
        return [first, *self.joint.best.design.follow_up.shortfalls(), *rest, *self.scale.remarks]

    def _joint_facts(self, joint: JointModel) -> JointFacts:
        last, sample = len(self.data.waves), self.final.evidence.sample
        tests, clusters = {test.estimand: test for test in self.final.group_tests}, self.unstated_clusters
        adjusted = tests.get(f"adjusted_difference{last}")
        at_last = self.directions[self.directions["wave"] == last]
        return JointFacts(
            final=self.final.calibration,
            unsplit=self.unsplit.calibration,
            verdict=self.cause.verdict,
            repeating=[item for item in self.split if item not in self.alternating],
            alternating=self.alternating,
            drifting=self.drift,
            untested=[item for item, test in self.selection.drift_tests.items() if not test.df],
            linking_error=joint.linking_error,
            persons=at_last[["rose", "fell", "unclear"]].sum().to_dict(),
            entry=self.entry,
            clusters=clusters and (clusters.column, clusters.n_clusters, joint.independent.calibration),
            overall={name: test.p for name, test in tests.items()},
            p_holm=adjusted.p_holm if adjusted else {},
            leavers=self.leavers,
            gone=int(threats.have_left(sample).sum()),
        )

    def _papers_finding(self) -> list[str]:
        facts = Facts(
            final=self.final.calibration,
            unsplit=self.unsplit.calibration,
            split=self.split,
            drift=self.drift,
            alternatives={name: fit.calibration for name, fit in self.alternatives.items()},
            shortage=self.selection.model.shortage,
            assumption=self.assumption,
            persons=self.agreement.iloc[-1].to_dict(),
            with_entry=self.entry.possible,
            own_spreads=self.own_spreads.calibration if self.own_spreads else None,
        )
        return [*finding(facts), *filter(None, [trial.entry(self.final.calibration, self.entry)])]

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, [*self.finding, "\n".join(self.data.notes)]))

    def to_dict(self) -> dict[str, Any]:
        """What `analysis.json` holds."""
        selection, clusters = self.selection, None
        if self.joint and (found := self.unstated_clusters):
            clusters = {"column": found.column, "n_clusters": found.n_clusters, "p": found.p}
            clusters["ignoring"] = self.joint.independent.to_dict()
        return {
            "format_version": 2,
            "finding": self.finding,
            "codebook": self.data.codebook.to_dict(),
            "split": self.split,
            "alternating": self.alternating,
            "drift": self.drift,
            "group_drift": selection.group_drift,
            "anchors": selection.model.anchors,
            "unsplit": self.unsplit.to_dict(),
            "final": self.final.to_dict(),
            "split_only": self.split_only and self.split_only.to_dict(),
            "ignoring_entry": self.ignoring_entry and self.ignoring_entry.to_dict(),
            "unstated_clusters": clusters,
            "leavers": [each._asdict() for each in self.leavers],
            "structure_tests": {name: test._asdict() for name, test in self.structures.items()},
            "scale": self.scale.to_dict(),
            "cause": {"verdict": self.cause.verdict, "stable_share": self.cause.stable_share._asdict()},
            "linking_error": self.joint and self.joint.linking_error,
            "alternatives": {name: fit.to_dict() for name, fit in self.alternatives.items()},
            "procedure": asdict(selection.procedure)
            | {"passes": selection.passes, "settled": selection.settled, "joint": bool(self.joint)},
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
            "group_drift_tests": _plain(selection.group_drift_tests, with_size=False),
            "one_wave_drift_tests": _plain(self.one_wave_drift, with_size=False),
            "scores": {"method": self.scores, "assumption": self.assumption},
            "directions": self.directions.to_dict("records"),
            "significant_changes": self.agreement.to_dict("records"),
        }


@working("Analysing")
def analyze(
    data: Responses | Any,
    model: str | None = None,
    *,
    scores: str = "wle",
    **options: Any,
) -> Analysis:
    """Is the measured change real, once memory and stable effects are allowed for on every item?

    Parameters
    ----------
    data
        What `read` returns, or a path or a DataFrame that it can read without options.
    model
        As in `fit`.
    scores
        How persons are scored: "wle", "ml" (the paper's) or "eap".
    options
        trait, complete_cases, shared_covariance and entry, as in `fit`.
        alpha and seed: see `selection.Procedure`.
        test, drift_test or one_pass: any of these chooses the paper's procedure, which splits flagged items.
    """
    require_choice("scoring method", scores, METHODS)
    options = {name: value for name, value in options.items() if value is not None}
    joint = None
    if options.keys() & {"test", "drift_test"} or options.get("one_pass"):
        selection = select(data, model, sizes=True, **options)
    else:
        joint, selection = select_jointly(data, model, **options)
    data, sample = selection.final.data, selection.final.evidence.sample
    with serial_blas():
        unstated = threats.unstated_clusters(joint) if joint else None
        clusters = unstated.clusters if unstated else None
        if joint and clusters:
            joint = joint.with_clusters(clusters)
            selection = replace(selection, model=replace(selection.model, fit=joint.fit))
        final, alternatives = selection.final, selection.model.alternatives
        fit = partial(fit_design, clusters=clusters)

        anchored = final.calibration.model.treating(dict.fromkeys(range(len(data.items)), ANCHOR))
        unsplit = alternatives.get("unsplit") or fit(Design(sample, anchored))
        split_only = ignoring_entry = other_family = possible_entry = own_spreads = None
        if joint:
            flagged = _split_only(anchored, joint)
            split_only = unsplit if flagged == anchored else fit(Design(sample, flagged))
        elif not options.get("shared_covariance"):
            own_spreads = threats.with_own_spreads(final)
        if joint and anchored.entry:
            ignoring_entry, other_family = _beside_an_entry(joint, clusters)
        elif "entry" not in options:
            linking, complete_cases = joint.linking if joint else None, options.get("complete_cases", False)
            possible_entry = threats.with_possible_entry(final, complete_cases, linking, clusters)

        one_wave = selection.drift_tests
        if selection.procedure.drift_test != "one_wave":
            scan = one_wave_scan(sample, selection.procedure.seed)
            one_wave = by_name(data, scan.drift(without_splits(anchored)))
    waves = compare_sample_waves(sample, anchored.family, anchored.entry)

    beside = (each.calibration if each else None for each in (ignoring_entry, other_family, possible_entry))
    entry = EntryFacts("entry" in options, *beside)

    assumption = None
    if alternatives:  # the shift ties every split item to wave 1; without any, only anchors can
        assumption = "symmetric_shift" if selection.split else "least_dependent_anchors"
    persons = both_models(unsplit, alternatives[assumption] if assumption else final, scores)
    if assumption:
        persons.insert(0, "assumption", assumption)
    return Analysis(
        data=data,
        waves=waves,
        stability=item_stability(waves, anchored.family.name),
        selection=selection,
        one_wave_drift=one_wave,
        unsplit=unsplit,
        joint=joint,
        split_only=split_only,
        ignoring_entry=ignoring_entry,
        entry=entry,
        unstated_clusters=unstated,
        own_spreads=own_spreads,
        leavers=threats.leavers(sample, final.calibration) if joint else [],
        structures=structure_tests(final.calibration),
        scale=judge_scale(waves, data.waves),
        assumption=assumption,
        scores=scores,
        persons=persons,
        person_summary=summary(persons, quantities(len(data.waves))),
        directions=directions(persons, data),
        agreement=agreement(persons, range(2, len(data.waves) + 1)),
    )


def _split_only(anchored: Model, joint: JointModel) -> Model:
    forms = dict.fromkeys(joint.anchoring.items(Kind.DRIFT), DRIFT)
    forms |= {i: SPLIT_FORMS["shifted" if i in forms else "symmetric"] for i in joint.dependent}
    return anchored.treating(forms)


def _beside_an_entry(joint: JointModel, clusters: Clusters | None) -> tuple[Fit, Fit | None]:
    """The final model without its cut-off. And with the other family, since the persons who were not seen
    follow from the items' curves."""
    sample, model = joint.best.design.sample, joint.best.design.model
    ignoring = fit_design(Design(sample, replace(model, entry=None)), clusters=clusters)
    if not (model.family.has_slopes and (sample.data.categories > 2).any()):
        return ignoring, None
    other = replace(model, family=GPCM if model.family.cumulative else GRM)
    return ignoring, fit_design(Design(sample, other), linking=joint.linking, clusters=clusters)


def _plain(tests: dict[str, ItemTest], with_size: bool) -> dict[str, dict]:
    return {item: test.to_dict(with_size) for item, test in tests.items()}
