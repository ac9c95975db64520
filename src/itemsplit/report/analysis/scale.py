"""The section of an analysis that asks whether the scale is fit for use. `scale.html.j2` lays it out."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from itemsplit.analyses.change import scale
from itemsplit.analyses.change.scale import ScaleCheck
from itemsplit.prose.scale import NOTHING_SERIOUS, merge_option, not_judged
from itemsplit.report.escape import shortened
from itemsplit.report.figure import COLOURS, new_figure, style
from itemsplit.report.table import Block, Cell, Column, Table, WithError

OPEN_ROWS = 12  # a longer table is folded away
PANELS_ACROSS = 3
LONGEST_TITLE = 30
SERIOUS = {
    "two_traits": "two traits",
    "crowded": "floor or ceiling",
    "unreliable": "unreliable",
    "unrelated": "unrelated",
    "misfits": "misfit",
    "dependent": "dependent",
}


def scale_tables(check: ScaleCheck) -> dict[str, Table]:
    """By the stems of their files. A table without rows is left out."""
    tables = {
        "scale_waves": _waves(check),
        "scale_items": _items(check),
        "scale_pairs": _pairs(check),
        "scale_categories": _categories(check),
    }
    return {stem: table for stem, table in tables.items() if any(block.rows for block in table.blocks)}


def scale_context(check: ScaleCheck) -> dict[str, Any]:
    """What the template takes as `scale`, beside `tables` and `images`."""
    items = check.items
    serious = items[items["unrelated"].astype(bool) | items["misfits"].astype(bool)]
    return {
        "remarks": check.remarks,
        "all_clear": NOTHING_SERIOUS if len(check.waves) else "The scale could not be checked.",
        "not_judged": not_judged(check.unjudged),
        "serious_items": list(serious["item"].unique()),
        "open_rows": OPEN_ROWS,
    }


def _waves(check: ScaleCheck) -> Table:
    columns = [
        Column("Wave"),
        Column("Persons"),
        Column("Marginal", "Reliability", 2),
        Column("Alpha", "Reliability", 2),
        Column("Floor, %", "Targeting", 0),
        Column("Ceiling, %", "Targeting", 0),
        Column("Offset", "Targeting", 1),
        Column("Correlation (SE)", "Two sets of items", 2, names=("Correlation", "SE")),
        Column("Serious"),
    ]
    rows: list[list[Cell]] = [
        [
            *(w.wave, w.persons, w.reliability, w.alpha, 100 * w.floor, 100 * w.ceiling, w.offset),
            *(WithError(w.between, w.between_se), _serious(w)),
        ]
        for w in check.waves.itertuples()
    ]
    notes = [
        "Single persons are usually judged only with a reliability of 0.7 or more. Under "
        f"{scale.LOW_RELIABILITY} in both columns can be serious.",
        "Floor and ceiling are the persons with only the lowest, or only the highest, answers. Over "
        f"{scale.CROWDED_END:.0%} can be serious. The offset is how many SDs the median threshold lies "
        "above the persons' mean.",
        "The items are split into the two sets that differ most. If they measure one thing, the traits of "
        "the sets correlate 1, or by chance some SEs less. "
        f"Under {scale.TWO_TRAITS} can be serious.",
    ]
    return Table("The scale at each wave by itself", columns, [Block(rows)], notes)


def _items(check: ScaleCheck) -> Table:
    columns = [
        Column("Item", once=True),
        Column("Wave"),
        Column("Loading (SE)", digits=2, names=("Loading", "SE")),
        Column("S-X²", "Item fit", 1),
        Column("df", "Item fit", 0),
        Column("p", "Item fit", p_value=True),
        Column("Misfit", "Item fit", 2),
        Column("Set"),
        Column("Serious"),
    ]
    split = {w.wave for w in check.waves.itertuples() if w.two_traits}

    def row(r: Any) -> list[Cell]:
        side = "AB"[r.second_set] if r.wave in split and not math.isnan(r.loading) else ""
        loading = WithError(r.loading, r.loading_se)
        return [r.item, r.wave, loading, r.s_x2, r.df, r.p, r.misfit, side, _serious(r)]

    blocks = [Block(list(map(row, own.itertuples()))) for _, own in check.items.groupby("item", sort=False)]
    notes = [
        "The loading is the item's correlation with the trait of the others. "
        f"Under {scale.NO_LOADING} can be serious.",
        "S-X² compares the answers of persons with each sum score with what the model expects, "
        "among those who answered every item. Its p is not adjusted. The misfit is the typical gap, in SDs "
        f"of the item, and is rough in small samples. Over {scale.LARGE_MISFIT} can be serious.",
        "Sets are shown where the items measure two things.",
    ]
    return Table("Each item's loading and fit", columns, blocks, notes)


def _pairs(check: ScaleCheck) -> Table:
    columns = [
        Column("Item", once=True),
        Column("Other item", once=True),
        Column("Wave"),
        Column("Correlation (SE)", digits=2, names=("Correlation", "SE")),
        Column("Serious"),
    ]
    pairs = [own for _, own in check.pairs.groupby(["item", "other"], sort=False)]
    pairs.sort(key=lambda own: (not own["dependent"].any(), -own["correlation"].max()))
    blocks = [
        Block(
            [[r.item, r.other, r.wave, WithError(r.correlation, r.se), _serious(r)] for r in own.itertuples()]
        )
        for own in pairs
    ]
    notes = [
        f"The correlation is among persons with the same trait. Pairs over {scale.LISTED_PAIR} are listed, "
        f"up to {scale.MOST_PAIRS} a wave, and a few may be chance. Over {scale.CLOSE_PAIR} can be serious. "
        "Among only four items, a dependent pair makes the other two look dependent as well."
    ]
    return Table("Items that are answered more alike than the trait explains", columns, blocks, notes)


def _categories(check: ScaleCheck) -> Table:
    columns = [
        Column("Item"),
        Column("Answer"),
        Column("Waves", wrap_cm=3),
        Column("Times given"),
        Column("Lowest peak", digits=2),
        Column("Serious"),
        Column("To merge it"),
    ]
    rows: list[list[Cell]] = []
    for (item, code), own in _in_item_order(check).groupby(["item", "code"], sort=False):
        serious = "yes" if own["rare"].any() else ""
        merge = merge_option(code, own["merge_with"].mode()[0], item)
        waves = ", ".join(own["wave"])
        rows.append([item, code, waves, int(own["n"].sum()), own["peak"].min(), serious, merge])
    notes = [
        "In a partial credit model these are the disordered thresholds. They are common in rating scales. "
        "The peak is the most that the answer's probability reaches, as a share of the likeliest "
        f"answer's. Under {scale.LOW_PEAK} can be serious, and is remarked on if most items show it."
    ]
    return Table("Answers that are nowhere the most likely one", columns, [Block(rows)], notes)


def _in_item_order(check: ScaleCheck) -> pd.DataFrame:
    place = {item: i for i, item in enumerate(check.items["item"].unique())}
    return check.categories.sort_values("item", key=lambda items: items.map(place), kind="stable")


def _serious(row: Any) -> str:
    return ", ".join(words for column, words in SERIOUS.items() if getattr(row, column, False))


@style()
def targeting_figure(check: ScaleCheck) -> Figure | None:
    """A panel for each wave: where the persons and the thresholds lie, and the reliability there."""
    if check.targeting.empty:
        return None
    waves = check.targeting.groupby("wave", sort=False)
    across = 2 if len(waves) == 4 else min(len(waves), PANELS_ACROSS)
    down = math.ceil(len(waves) / across)
    figure = new_figure(max(3.1 * across + 0.5, 5.5), 2.2 * down + 0.7)
    ends, tallest = scale.EDGES[[0, -1]], check.targeting["share"].max()
    for k, (wave, own) in enumerate(waves):
        axes = figure.add_subplot(down, across, k + 1)
        heights = 0.8 * own["share"] / tallest  # only their shape matters, so they need no axis
        axes.stairs(heights, scale.EDGES, fill=True, color=COLOURS[5], alpha=0.6, label="Persons")
        axes.plot(own["trait"], own["reliability"], color=COLOURS[6], label="Reliability")
        thresholds = check.thresholds["trait"][check.thresholds["wave"] == wave].to_numpy(float).clip(*ends)
        low = np.full(len(thresholds), -0.06)
        axes.plot(thresholds, low, "|", color=COLOURS[1], markersize=8, clip_on=False, label="Thresholds")
        axes.set(
            title=f"Wave {shortened(wave, LONGEST_TITLE)}", xlim=ends, ylim=(-0.12, 1), yticks=[0, 0.5, 1]
        )
    figure.supxlabel("Trait, in SDs from the wave's mean", fontsize=9)
    figure.supylabel("Reliability", fontsize=9)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure
