"""The tables of an analysis, numbered as in Olsbjerg and Christensen (2015)."""

from itemsplit.analyses.change.analysis import Analysis
from itemsplit.inference.item_tests import ItemTest
from itemsplit.inference.persons import quantities
from itemsplit.marginal.results import Fit
from itemsplit.model.estimates import Estimate
from itemsplit.model.parameters import Kind, Parameter, Place
from itemsplit.model.versions import Version
from itemsplit.prose.finding import ASSUMPTIONS, in_words
from itemsplit.report.table import Block, Cell, Column, Interval, Table, WithError

FITS = {
    "unsplit": "Unsplit",
    "least_dependent_anchors": "Least dependent anchors",
    "symmetric_shift": "Symmetric shift",
}
SPREAD = Kind.SD, Kind.CORRELATION
SCORES = {"wle": "weighted likelihood", "ml": "maximum likelihood", "eap": "posterior mean"}
FORMS = {
    "free": ("own slopes", "own thresholds"),
    "shared_slope": ("the first wave's slope", "own thresholds"),
    "shifted": ("the first wave's slope", "each wave's thresholds moved by one shift"),
    "penalised": ("the first wave's slope", "each wave's thresholds moved by a shift with a weak prior"),
}
SHIFT = (
    "Each test compares fits of identical answers, and both of its models allow the item to drift. "
    "The shift is the change in log-odds towards the previous answer: at a given trait, the odds ratio "
    "between the two answers to a binary item is exp(2 x shift). It is empty where it is infinite, as "
    "when nobody changes their answer in one direction."
)
STRENGTH = (
    "The strength is the dependence of either kind, in logits: at a given trait, the odds ratio between the "
    "two answers to a binary item is about exp(2 x strength), unless that is large. The final model gives "
    "every item its strength, flagged or not. Above a strength of 1.5, the test may be a likelihood ratio."
)


def table3(analysis: Analysis) -> Table:
    first = analysis.waves[0]
    equal, free = (fit.calibration.model.family.title for fit in (first.rasch, first.two_pl))
    columns = [
        Column("Wave"),
        Column("Persons"),
        *(
            Column(name, group, 1)
            for group in ("Equal slopes", "Free slopes")
            for name in ("Log-likelihood", "BIC")
        ),
        *columns_of_test("Likelihood ratio", "LR", adjusted=False),
    ]
    rows: list[list[Cell]] = [
        [w.wave, w.rasch.n_persons, w.rasch.loglik, w.rasch.bic, w.two_pl.loglik, w.two_pl.bic, *w.test]
        for w in analysis.waves
    ]
    notes = ["A small p speaks for free slopes."]
    notes += [
        f"At wave {wave.wave} the {free} fit is flagged ({in_words(wave.two_pl.flags)}), so p is rough."
        for wave in analysis.waves
        if wave.two_pl.flags
    ]
    return Table(
        f"The {equal} model against the {free} model, at each wave by itself", columns, [Block(rows)], notes
    )


def table4(analysis: Analysis) -> Table:
    procedure, fit = analysis.selection.procedure, analysis.scoring_fit
    # Larger sets of versions would not fit across a page. The table of item parameters has them all.
    is_small = max(fit.data.categories) == 2 and len(fit.data.waves) == 2
    previous = (0, 1) if analysis.remembering and is_small else ()
    columns = [
        *_item_columns(analysis),
        Column("Slope", "First wave", 2),
        Column("Location", "First wave", 2),
        *(Column(f"After {score}", "Later location", 2) for score in previous),
        *columns_of_test("Test of dependence", "Wald" if analysis.joint else "LR"),
        Column("Strength" if analysis.joint else "Shift", "Size", 2),
        Column("95% interval", "Size", 2),
        Column("Finding"),
    ]
    rows: list[list[Cell]] = []
    for item, test in analysis.selection.dependence.items():
        version, size = fit.versions.get(item), test.size
        first = [version.slope.estimate, version.location] if version else [None, None]
        later = [
            getattr(fit.versions.get(Place(1, score).name(item)), "location", None) for score in previous
        ]
        cells = *first, *later, *cells_of_test(test), size.estimate, Interval(size.lower, size.upper)
        rows.append([*_item_cells(analysis, item), *cells, _item_finding(analysis, item)])
    notes = [
        STRENGTH if analysis.joint else SHIFT,
        "A location is a threshold, or the mean of an item's thresholds.",
        f"Items are flagged at {'p' if procedure.one_pass else 'a Benjamini-Hochberg adjusted p'} of at most "
        f"{procedure.alpha:g}. Item parameters are from the {_scoring_name(analysis)}.",
    ]
    return Table("Tests of local dependence across waves", columns, [Block(rows)], notes)


def drift_table(analysis: Analysis) -> Table:
    procedure = analysis.selection.procedure
    statistics = {"All answers": "Score"} if analysis.joint else {}
    kinds = {"One wave per person": analysis.one_wave_drift}
    if procedure.drift_test == "full" and analysis.selection.drift_tests:
        kinds = {"All answers": analysis.selection.drift_tests} | kinds
    columns = [
        Column("Item"),
        *(column for kind in kinds for column in columns_of_test(kind, statistics.get(kind, "LR"))),
        Column("Finding"),
    ]
    rows: list[list[Cell]] = []
    for item in analysis.data.items:
        cells = [cell for tests in kinds.values() for cell in cells_of_test(tests.get(item))]
        rows.append([item, *cells, _item_finding(analysis, item)])
    notes = [
        "The paper's test keeps one randomly chosen wave of each person, which leaves no dependence but less "
        f"power (seed {procedure.seed})."
    ]
    if analysis.joint:
        notes.append("The score test on all answers decides. It allows for dependence, and tests thresholds.")
    elif procedure.drift_test == "full":
        notes.append(
            "The test on all answers decides. Dependence would pass for drift there, so it skips split items."
        )
    return Table("Tests of drift", columns, [Block(rows)], notes)


def table5(analysis: Analysis) -> Table:
    fits = {"Unsplit": analysis.unsplit, "Final": analysis.final}
    notes = ["The unsplit model treats every item as an anchor. The final model frees the flagged items."]
    if analysis.split_only:
        fits = {"Unsplit": analysis.unsplit, "Split only": analysis.split_only, "Final": analysis.final}
        notes = [
            "The unsplit model treats every item as an anchor. Split only gives the flagged items memory or "
            "drift. The final model gives every item memory and a stable effect, and the flagged ones drift."
        ]
    if analysis.alternatives:
        notes.append("Too few anchors remain for a mean change under the final model.")
    return population_table("The population under the unsplit and the final model", fits, notes)


def assumptions_table(analysis: Analysis) -> Table:
    fits = {FITS[key]: fit for key, fit in analysis.alternatives.items()}
    notes = [f"{FITS[key]} assumes that {ASSUMPTIONS[key]}." for key in analysis.alternatives]
    least = analysis.alternatives["least_dependent_anchors"]
    anchors = [item for item in least.data.items if item not in least.split + least.drift]
    notes.append(f"The least dependent anchors are {', '.join(anchors)}.")
    return population_table("The mean change under each assumption", fits, notes)


def table6(analysis: Analysis) -> Table:
    columns = [Column("Quantity", once=True), Column("Model"), Column("Persons")]
    columns += [Column(name, digits=2) for name in ("Mean", "SD", "Lowest", "Median", "Highest")]
    models = {
        "unsplit": "Unsplit",
        "final": FITS.get(analysis.assumption or "", "Final"),
        "difference": "Difference",
    }
    blocks = []
    for quantity in quantities(len(analysis.data.waves)):
        label, rows = _label(quantity, analysis.data.waves), analysis.person_summary.loc[str(quantity)]
        blocks.append(Block([[label, models[model], *row] for model, *row in rows.itertuples()]))
    notes = [
        f"Scores are {SCORES[analysis.scores]} estimates. Differences are by person, from the unsplit model."
    ]
    if analysis.assumption:
        notes.append(f"Individual change rests on the assumption that {ASSUMPTIONS[analysis.assumption]}.")
    return Table("Person locations and individual change", columns, blocks, notes)


def agreement_table(analysis: Analysis) -> Table:
    group, other = "Significant at 5% under", FITS.get(analysis.assumption or "", "Final")
    columns = [Column("Change to wave")]
    columns += [Column(name, group) for name in ("Both", "Unsplit only", f"{other} only", "Neither")]
    rows = [
        [analysis.data.waves[t - 1], *counts] for t, *counts in analysis.agreement.itertuples(index=False)
    ]
    return Table("Persons with a significant change", [*columns, Column("No score")], [Block(rows)])


def items_table(analysis: Analysis) -> Table:
    fit = analysis.scoring_fit
    steps = max(len(version.thresholds) for version in fit.versions.values())
    columns = [Column("Item", once=True), Column("Version"), Column("Answers"), Column("Slope", digits=2)]
    columns += [Column(f"Threshold {k + 1}" if steps > 1 else "Threshold", digits=2) for k in range(steps)]
    rows: dict[str, list[list[Cell]]] = {}
    for version in fit.versions.values():
        thresholds = version.thresholds + [Estimate()] * (steps - len(version.thresholds))
        cells = [_with_se(value) for value in (version.slope, *thresholds)]
        rows.setdefault(version.item, []).append(
            [version.item, version_label(version, fit), version.n, *cells]
        )
    notes = ["Standard errors are in brackets."]
    return Table(
        f"Item parameters of the {_scoring_name(analysis)}", columns, [*map(Block, rows.values())], notes
    )


def version_label(version: Version, fit: Fit) -> str:
    if version.wave is None:
        return "first wave" if version.item in fit.split + fit.drift else "every wave"
    label = f"wave {fit.data.waves[version.wave - 1]}"
    if version.previous is None:
        return label
    return f"{label}, after {fit.data.codes[fit.data.items.index(version.item)][version.previous]}"


def population_table(caption: str, fits: dict[str, Fit], notes: list[str]) -> Table:
    brief = len(fits) > 2  # three fits with their standard errors would not fit across a page
    columns = [Column("Parameter")]
    for name in fits:
        heading, names = "Estimate" if brief else "Estimate (SE)", (f"{name} estimate", f"{name} SE")
        columns += [Column(heading, name, 2 if brief else 3, names=names), Column("95% interval", name, 2)]

    def block(group: str | None) -> Block:
        rows: list[list[Cell]] = []
        # Adjusted differences have their own table, and the first block has the reference group's spread.
        elsewhere = [Kind.ADJUSTED, *(SPREAD if group and group == first.data.groups[0] else ())]
        for parameter in (p for p in first.calibration.reported_for(group) if p.kind not in elsewhere):
            row: list[Cell] = [_label(parameter, first.data.waves)]
            for value in (fit.calibration.reported.get(parameter, Estimate()) for fit in fits.values()):
                row += [value.estimate if brief else _with_se(value), Interval(value.lower, value.upper)]
            rows.append(row)
        return Block(rows, "" if group is None else f"Group {group}")

    first = next(iter(fits.values()))
    blocks = [block(group) for group in (None, *first.groups)]
    counts = {"Log-likelihood": "loglik", "Parameters": "n_parameters", "Answers used": "n_responses"}
    totals: list[list[Cell]] = [
        [label, *(cell for fit in fits.values() for cell in (getattr(fit, key), None))]
        for label, key in counts.items()
    ]
    notes = list(notes)
    if len({fit.n_responses for fit in fits.values()}) > 1:
        notes.append(
            "Splitting leaves out answers that have no previous one, so the log-likelihoods do not compare."
        )
    if first.groups:
        notes.append(f"The first rows are those of the reference group, {first.data.groups[0]}.")
    notes += [f"{name}: flagged as {in_words(fit.flags)}." for name, fit in fits.items() if fit.flags]
    return Table(caption, columns, [*blocks, Block(totals)], notes)


def _label(parameter: Parameter, waves: tuple[str, ...]) -> str:
    """mu2 -> Mean change, wave post."""
    phrase = {
        Kind.MEAN: "Mean change, wave {}" if parameter.group is None else "Mean at wave {}",
        Kind.SD: "SD at wave {}",
        Kind.CORRELATION: "ρ, waves {} and {}",
        Kind.LOCATION: "Location at wave {}",
        Kind.CHANGE: "Change to wave {}",
        Kind.DIFFERENCE: "Difference in change to wave {}",
        Kind.ENTRANT_MEAN: "Admitted persons' mean, wave {}",
        Kind.ENTRANT_CHANGE: "Admitted persons' change to wave {}",
    }[parameter.kind]
    return phrase.format(*(waves[t] for t in (parameter.earlier, parameter.wave) if t is not None))


def _item_columns(analysis: Analysis) -> list[Column]:
    return [Column("Item"), Column("Wording", wrap_cm=3.0)] if analysis.data.wording else [Column("Item")]


def _item_cells(analysis: Analysis, item: str) -> list[Cell]:
    return [item, analysis.data.wording.get(item, "")] if analysis.data.wording else [item]


def _item_finding(analysis: Analysis, item: str) -> str:
    dependence = "alternates" if item in analysis.alternating else "dependent" if analysis.joint else "split"
    found = {dependence: analysis.split, "drifts": analysis.drift}
    found["differs by group"] = analysis.selection.group_drift
    return ", ".join(word for word, items in found.items() if item in items)


def columns_of_test(group: str, statistic: str, adjusted: bool = True) -> list[Column]:
    columns = [Column(statistic, group, 1), Column("df", group), Column("p", group, p_value=True)]
    return [*columns, Column("Adj. p", group, p_value=True)] if adjusted else columns


def cells_of_test(test: ItemTest | None) -> list[Cell]:
    return [test.statistic, test.df, test.p, test.p_adjusted] if test and test.df else [None] * 4


def _with_se(value: Estimate) -> WithError:
    return WithError(value.estimate, value.se)


def _scoring_name(analysis: Analysis) -> str:
    return f"{FITS[analysis.assumption].lower()} model" if analysis.assumption else "final model"
