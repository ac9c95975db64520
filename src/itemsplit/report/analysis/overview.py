"""What a reader needs first: the means over time, and the persons at each wave."""

import numpy as np
from matplotlib.figure import Figure

from itemsplit.analyses.change.analysis import Analysis
from itemsplit.model.calibration import Calibration
from itemsplit.model.estimates import Estimate
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.model.points import expected_sum
from itemsplit.prose.finding import unit
from itemsplit.report.figure import COLOURS, GREY, MARKERS, new_figure, style
from itemsplit.report.table import Block, Cell, Column, Interval, Table

ORIGIN = Estimate(0.0)  # the first group at the first wave


def waves_table(analysis: Analysis) -> Table:
    data, fit = analysis.data, analysis.scoring_fit.calibration
    present = data.answers.max(axis=2) >= 0
    counts = analysis.directions[["rose", "fell", "unclear"]].to_numpy().reshape(-1, len(data.waves) - 1, 3)
    blocks = []
    for g, group in enumerate(data.groups or [None]):
        persons = (present if data.group is None else present[data.group == g]).sum(axis=0)
        rows: list[list[Cell]] = []
        for t, mean in enumerate(_means(fit, group)):
            points = None if mean.estimate is None else expected_sum(fit, mean.estimate)
            level = mean.estimate, Interval(mean.lower, mean.upper), points
            changes = counts[g, t - 1].tolist() if t else [None] * 3
            rows.append([data.waves[t], int(persons[t]), *level, *changes])
        blocks.append(Block(rows, "" if group is None else f"Group {group}"))
    columns = [Column("Wave"), Column("Persons")]
    columns += [Column("Estimate", "Mean", 2), Column("95% interval", "Mean", 2), Column("Points", "Mean", 1)]
    columns += [Column(name, f"Persons since wave {data.waves[0]}") for name in ("Rose", "Fell", "Unclear")]
    notes = [
        f"Means are in {unit(fit.model)}. Points are the average sum score that goes with that mean, with "
        "each item scored from 0 and as it was at the first wave. A person rose or fell if their change is "
        "significant at 5%."
    ]
    if fit.model.entry:
        notes.append("The means are the admitted persons'. That of the population which was screened is 0.")
        notes.append("A person's change counts only as far as it goes beyond regression to the mean.")
    return Table("The mean and the persons at each wave", columns, blocks, notes)


@style()
def means_figure(analysis: Analysis) -> Figure:
    fit, waves = analysis.scoring_fit.calibration, analysis.data.waves
    groups = analysis.data.groups or [None]
    figure = new_figure(7.0, 3.4)
    axes = figure.add_subplot()
    axes.axhline(0, color=GREY, linewidth=0.6)
    for g, group in enumerate(groups):
        known = {t: mean for t, mean in enumerate(_means(fit, group)) if mean.estimate is not None}
        x = [t + 0.12 * (g - (len(groups) - 1) / 2) / len(groups) for t in known]  # so that no bar hides one
        means, _, lower, upper = np.array(list(known.values()), float).reshape(-1, 4).T
        colour, marker = COLOURS[g % len(COLOURS)], MARKERS[g % len(MARKERS)]
        axes.plot(x, means, marker=marker, color=colour, label=f"Group {group}")
        axes.vlines(x, lower, upper, color=colour)
    axes.set_xticks(range(len(waves)), waves)
    axes.set(xlabel="Wave", ylabel=f"Mean, in {unit(fit.model)}", xlim=(-0.3, len(waves) - 0.7))
    if analysis.data.groups:
        figure.legend(loc="outside upper center", ncols=min(len(groups), 4))
    return figure


def _means(fit: Calibration, group: str | None) -> list[Estimate]:
    waves = range(len(fit.codebook.waves))
    kind = Kind.ENTRANT_MEAN if fit.model.entry else Kind.MEAN
    return [fit.reported.get(Parameter(kind, wave=t, group=group), ORIGIN) for t in waves]
