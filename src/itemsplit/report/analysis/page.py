"""Everything that `itemsplit analyze` writes."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from itemsplit import atomic
from itemsplit.analyses.change.analysis import Analysis
from itemsplit.analyses.change.final_model import OWN_SLOPE
from itemsplit.data.responses import MAX_ITEMS
from itemsplit.marginal.results import MODEL_NAMES
from itemsplit.progress import working
from itemsplit.report import escape, figure, page
from itemsplit.report.analysis import figures, tables

LISTED = 50  # of the persons on whom the models disagree
_TABLES = ("table3", "table4", "drift", "table5", "assumptions", "table6", "agreement", "items")
_FIGURES = (
    "figure2",
    "figure3",
    *(f"curves{k + 1}" for k in range(MAX_ITEMS // figures.CURVES_PER_FIGURE + 1)),
)
FILES = (
    *("report.html", "analysis.json", "persons.csv"),
    *(f"tables/{name}.{suffix}" for name in _TABLES for suffix in ("csv", "tex")),
    *(f"figures/{name}.{suffix}" for name in _FIGURES for suffix in ("png", "pdf")),
)


@working("Writing the report")
def write_analysis(analysis: Analysis, folder: str | Path, title: str | None = None) -> Path:
    """Write report.html, analysis.json, persons.csv, tables/ and figures/. Returns the page's path."""
    folder = Path(folder)
    atomic.write(folder / "analysis.json", json.dumps(analysis.to_dict(), indent=1, allow_nan=False))
    _write_persons(analysis, folder / "persons.csv")

    made = {
        "table4": tables.table4(analysis),
        "drift": tables.drift_table(analysis),
        "table5": tables.table5(analysis),
        "table6": tables.table6(analysis),
        "agreement": tables.agreement_table(analysis),
        "items": tables.items_table(analysis),
    }
    if analysis.waves:
        made["table3"] = tables.table3(analysis)
    if analysis.alternatives:
        made["assumptions"] = tables.assumptions_table(analysis)
    drawn = {
        "figure2": figures.stability_figure(analysis, "threshold"),
        "figure3": figures.stability_figure(analysis, "slope"),
    }
    curves = figures.curve_figures(analysis.scoring_fit, analysis.scoring_fit.split)
    drawn |= {f"curves{number}": drawing for number, drawing in enumerate(curves, start=1)}

    for name, table in made.items():
        table.write(folder / "tables" / name, ["csv", "tex"])
    images = {
        name: figure.save(drawing, folder / "figures" / name) for name, drawing in drawn.items() if drawing
    }
    for path in (folder / name for name in FILES if "/" in name):
        if path.stem not in made and path.stem not in images:  # left by an earlier analysis
            path.unlink(missing_ok=True)

    forms: dict[str, list[str]] = {}
    for item, form in analysis.final.split_forms.items():
        forms.setdefault(tables.FORMS[form], []).append(item)
    disagreeing = analysis.persons.index[analysis.persons["disagree"].fillna(False)]
    text = page.render(
        "analysis.html.j2",
        title=title or "Is the measured change real?",
        analysis=analysis,
        model=MODEL_NAMES[analysis.final.model],
        tables=made,
        images=images,
        forms=forms,
        own_slope=OWN_SLOPE,
        disagreeing=[" / ".join(map(str, row)) for row in disagreeing[:LISTED].to_frame().to_numpy()],
        n_disagreeing=len(disagreeing),
    )
    atomic.write(folder / "report.html", text)
    return folder / "report.html"


def _write_persons(analysis: Analysis, path: Path) -> None:
    persons = analysis.persons
    ids = persons.index.to_frame(index=False)
    names = [f"id_{name}" if name in persons else str(name) for name in ids] + list(persons)
    columns: list[pa.Array] = []
    for _, values in (*ids.items(), *persons.items()):
        column = pa.array(values, from_pandas=True)
        if values.dtype.kind == "f" and len(columns) >= ids.shape[1]:
            column = pc.round(column, 6)
        elif values.dtype.kind == "O":
            column = pa.array(
                values.astype("str").map(escape.spreadsheet, na_action="ignore"), from_pandas=True
            )
        columns.append(column)
    with atomic.replacing(path) as temporary:
        csv.write_csv(pa.table(columns, names=[*map(escape.spreadsheet, names)]), temporary)
