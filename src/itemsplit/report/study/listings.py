"""The tables of a study that are no selection of its measures."""

import math
from collections.abc import Sequence
from typing import Any

from itemsplit.report.latex import Typesetting
from itemsplit.report.study import specs
from itemsplit.report.study.findings import Findings
from itemsplit.report.study.names import level_name
from itemsplit.report.study.notes import from_pilots, trouble_in
from itemsplit.report.table import Block, Cell, Column, Interval, Table, WithError
from itemsplit.study.design import catalogue
from itemsplit.study.design.basics import listed
from itemsplit.study.summary.conclusions import RULES
from itemsplit.study.summary.rows import STREAM, Row
from itemsplit.study.summary.sample_size import reached


def design(findings: Findings) -> Table:
    """The paper's Table 1. Each grid of the config is a block, since only its own levels are crossed."""
    study, names = findings.study, findings.names
    labels, grids = study.conditions[0].labels, study.settings.setups

    def line(key: str, given: Any) -> list[Cell]:
        meaning = catalogue.describe_key(study.generator, key).removesuffix(".")
        if not isinstance(given, dict):
            return [names.key(key), ", ".join(names.level(key, level) for level in listed(given)), meaning]
        texts = [f"{names.level(key, name)} ({_value(value)})" for name, value in given.items()]
        return [names.key(key), "; ".join(texts), meaning]

    shared = {key: level for key, level in labels.items() if key not in study.factors and level is not None}
    if len(grids) == 1:
        blocks = [Block([line(*pair) for pair in (study.factors | shared | grids[0]).items()])]
    else:
        shared |= {key: grids[0][key] for key in shared if key in grids[0]}
        blocks = [Block([line(*pair) for pair in shared.items()], "All setups")]
        for number, grid in enumerate(grids, start=1):
            rows = [line(key, given) for key, given in grid.items() if key not in shared]
            blocks.append(Block(rows or [["", "the defaults", ""]], f"Grid {number}"))
    fitted: list[list[Cell]] = [
        [names.key(key), ", ".join(names.level(key, level) for level in levels), meaning]
        for key, levels, meaning in (
            ("model", study.settings.model, "The item response model that is fitted"),
            ("method", [method.name for method in study.methods], "How each data set is analysed"),
        )
    ]
    count = len(study.conditions)
    size = f"{count:,} setup{'s' * (count > 1)}, and {specs.per_setup(findings.replications)}."
    crossed = "Levels are crossed. " if len(grids) == 1 else "Levels are crossed within a grid. "
    columns = [Column("Factor"), Column("Levels", wrap_cm=3.2), Column("Meaning", wrap_cm=5.2)]
    blocks.append(Block(fitted, "Analysis" * (len(grids) > 1)))
    if not study.generator.family:  # what its keys mean, only its author knows
        columns = [columns[0], Column("Levels", wrap_cm=5)]
        blocks = [Block([row[:2] for row in block.rows], block.title) for block in blocks]
    notes = [crossed * (count > 1) + size, *from_pilots(findings.study)]
    return Table("Overview of the simulation study", columns, blocks, notes, Typesetting("tab:table1"))


def _value(value: Any) -> str:
    return ", ".join(map(_value, value)) if isinstance(value, list) else level_name(value)


def sample_size(findings: Findings) -> Table:
    names, (goal, scenario, *_) = findings.names, findings.curves[0]
    keys = [key for key in scenario if key != "model" or len(findings.study.settings.model) > 1]
    columns = [Column(names.key(key), names=(key,)) for key in keys]
    columns += [Column("Persons", names=("persons",)), Column("95% interval", names=("lower", "upper"))]
    columns += [Column(name.capitalize(), names=(name, f"{name}_mcse")) for name in ("bias", "coverage")]
    setups = [findings.study.conditions[curve.nearest[STREAM]].setup for curve in findings.curves]
    sizes = [getattr(setup, "cluster_size", None) for setup in setups]
    columns += [Column("Clusters needed", names=("clusters_needed",))] * any(sizes)
    rows: list[list[Cell]] = []
    for curve, size in zip(findings.curves, sizes, strict=True):
        persons, lower, upper = curve.needed or (None, None, None)
        near = [
            WithError(curve.nearest[name], curve.nearest[f"{name}_mcse"]) for name in ("bias", "coverage")
        ]
        levels = [names.level(key, curve.scenario[key]) for key in keys]
        clusters = [math.ceil(persons / size) if persons and size else None] * any(sizes)
        rows.append([*levels, persons, Interval(lower, upper), *near, *clusters])
    aim = (
        f"a power of {goal.power:.0%} at the two-sided 5% level"
        if goal.power
        else f"a mean 95% interval of width {goal.width:g}"
    )
    notes = [
        "Persons are those of all arms together, at the first wave. The interval is for Monte Carlo error. "
        "Bias and coverage are at the nearest simulated size, with their Monte Carlo standard errors."
    ]
    for curve in (curve for curve in findings.curves if not curve.needed):
        least, most = (
            f"{reached(goal, row)[0]:.2f} with {row['persons']:,}" for row in (curve.rows[0], curve.rows[-1])
        )
        where = names.headings(keys, [curve.scenario[key] for key in keys])
        notes.append(
            f"No answer lies among the simulated sizes ({where}), which give {least} persons and {most}."
        )
    notes += from_pilots(findings.study) + trouble_in(
        findings, [row for curve in findings.curves for row in curve.rows]
    )
    caption = f"The persons needed for {aim}: {names.level('estimand', goal.estimand)}"
    return Table(caption, columns, [Block(rows)], notes, Typesetting("tab:sample_size"))


def conclusions(findings: Findings) -> Table:
    columns = [Column("Conclusion", wrap_cm=5.5), Column("Verdict"), Column("Contrast")]
    columns += [Column("Value"), Column("99% interval"), Column("Setups")]
    models = findings.study.settings.model
    blocks = [
        Block(
            [
                [
                    row["claim"],
                    row["verdict"],
                    row["contrast"],
                    row["value"],
                    Interval(*row["interval"]),
                    row["setups"],
                ]
                for row in findings.conclusions
                if row["model"] == model
            ],
            title=model if len(models) > 1 else "",
        )
        for model in models
    ]
    caption = "The conclusions of Olsbjerg and Christensen (2015), judged from this run"
    return Table(caption, columns, blocks, [RULES], Typesetting("tab:conclusions"))


def trouble(findings: Findings, kinds: Sequence[Row], caption: str) -> Table:
    columns = [Column("Method"), Column("Status"), Column("Fits"), Column("First in", wrap_cm=4)]
    rows = [
        [
            findings.arm_name(row),
            row["status"],
            row["count"],
            ", ".join(filter(None, [findings.setup_name(row["setup"]), f"replication {row['replication']}"])),
            row["reason"],
        ]
        for row in kinds
    ]
    return Table(caption, [*columns, Column("Its reason", wrap_cm=6)], [Block(rows)])
