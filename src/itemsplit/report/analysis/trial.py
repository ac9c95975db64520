"""The tables that only some designs have: groups, covariates, an entry cut-off, drop-out and many waves."""

import math

from itemsplit.analyses.change.analysis import Analysis
from itemsplit.model.estimates import Estimate
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.prose.finding import unit
from itemsplit.prose.fits import TRAITS
from itemsplit.report.analysis.tables import cells_of_test, columns_of_test, population_table
from itemsplit.report.table import Block, Cell, Column, Interval, Table


def tables(analysis: Analysis) -> dict[str, Table]:
    final, made = analysis.final, {}
    if final.group_tests:
        made["groups"] = _groups(analysis)
    if final.covariates:
        made["covariates"] = _covariates(analysis)
    if analysis.ignoring_entry:
        fits = {"With the cut-off": final, "Ignoring it": analysis.ignoring_entry}
        note = "With the cut-off, the population is all who were screened. Without, it is those admitted."
        made["entry"] = population_table("The final model, with and without the entry cut-off", fits, [note])
    if analysis.leavers:
        made["dropout"] = _dropout(analysis)
    if analysis.selection.group_drift_tests:
        made["group_drift"] = _group_drift(analysis)
    if analysis.structures:
        made["structures"] = _structures(analysis)
    return made


def _groups(analysis: Analysis) -> Table:
    fit, data = analysis.final.calibration, analysis.data
    tests = {test.estimand: test for test in analysis.final.group_tests}
    kinds = {Kind.DIFFERENCE: "Difference in change", Kind.ADJUSTED: "Adjusted for baseline"}
    columns = [Column("Wave", once=True), Column("Group")]
    for heading in kinds.values():
        columns += [*_estimate_columns(heading, 2), Column("p", heading, p_value=True)]
    blocks = []
    for t in range(1, len(data.waves)):
        rows: dict[str | None, list[Cell]] = {group: [data.waves[t], group] for group in data.groups[1:]}
        overall: list[Cell] = [data.waves[t], "Any of them"]
        for kind in kinds:
            test = tests.get(str(Parameter(kind, wave=t)))
            overall += [None, None, test and test.p]
            for group, row in rows.items():
                value = fit.reported[Parameter(kind, wave=t, group=group)]
                row += [*_estimate_cells(value), test.p_holm.get(str(group)) if test else None]
        blocks.append(Block([*rows.values(), *[overall] * (len(rows) > 1)]))
    notes = [
        f"Each group's change from wave {data.waves[0]}, less that of group {data.groups[0]}, "
        f"in {unit(fit.model)}. Adjust for baseline only if the groups were randomised."
    ]
    if len(data.groups) > 2:
        notes.append(
            "A group's p allows for the other groups at that wave, by Holm's method. Its interval does not."
        )
    return Table("The groups' effects", columns, blocks, notes)


def _covariates(analysis: Analysis) -> Table:
    fit, waves = analysis.final.calibration, analysis.data.waves
    least = min(
        (value.se for own in fit.covariates.values() for value in own.values() if value.se), default=1
    )
    digits = max(3, 1 - math.floor(math.log10(least)))  # a covariate may come in small units, such as dollars
    labels = [f"Level at wave {waves[0]}", *(f"Change to wave {wave}" for wave in waves[1:])]
    blocks = [
        Block(
            [
                [name, label, *_estimate_cells(value), value.se]
                for label, value in zip(labels, own.values(), strict=True)
            ]
        )
        for name, own in fit.covariates.items()
    ]
    columns = [
        Column("Covariate", once=True),
        Column("Predicts"),
        *_estimate_columns("", digits),
        Column("SE", digits=digits),
    ]
    notes = [
        f"In {unit(fit.model)}, for one unit of a covariate or for a level against the most frequent one."
    ]
    return Table(
        "The covariates' effects",
        columns,
        blocks,
        notes + list(analysis.final.evidence.sample.predictors.notes),
    )


def _dropout(analysis: Analysis) -> Table:
    groups, heading = analysis.data.groups or ["All"], "Not clear if they deviated"
    kinds = "Difference", "Adjusted difference"
    rows: list[list[Cell]] = [
        [
            f"{kinds[each.adjusted]} of group {groups[each.contrast]}" if each.contrast else "Change",
            "yes" if each.is_clear else "no",
            groups[each.group],
            *(each.gone, each.persons, each.lowest, each.highest),
        ]
        for each in analysis.leavers
    ]
    columns = [
        Column("Result"),
        Column("Clear"),
        *(Column(name, "Those who left") for name in ("Group", "Gone", "Of")),
    ]
    columns += [Column("From", heading, 2), Column("To", heading, 2)]
    notes = [
        "The leavers' deviation is how far they ended above what their earlier answers predict, in "
        f"{unit(analysis.final.calibration.model)}. The model takes it to be 0."
    ]
    return Table("What the leavers could overturn", columns, [Block(rows)], notes)


def _group_drift(analysis: Analysis) -> Table:
    selection = analysis.selection
    rows: list[list[Cell]] = [
        [item, *cells_of_test(test), "differs" if item in selection.group_drift else ""]
        for item, test in selection.group_drift_tests.items()
    ]
    columns = [Column("Item"), *columns_of_test("Later waves, by group", "Score"), Column("Finding")]
    notes = [
        "A flagged item gets an offset for each group and wave, so the groups are compared on the others. "
        "It may also have differed between them from the start."
    ]
    return Table("Tests of response shift", columns, [Block(rows)], notes)


def _structures(analysis: Analysis) -> Table:
    rows: list[list[Cell]] = [
        [name, TRAITS[name].capitalize(), *test] for name, test in analysis.structures.items()
    ]
    columns = [
        Column("--trait"),
        Column("Structure", wrap_cm=6.0),
        *columns_of_test("Test", "Wald", adjusted=False),
    ]
    notes = ["A small p speaks against the structure. The final model's correlations are free in any case."]
    return Table("Simpler structures of the correlations", columns, [Block(rows)], notes)


def _estimate_columns(heading: str, digits: int) -> list[Column]:
    return [Column("Estimate", heading, digits), Column("95% interval", heading, digits)]


def _estimate_cells(value: Estimate) -> list[Cell]:
    return [value.estimate, Interval(value.lower, value.upper)]
