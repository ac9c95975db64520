"""Everything that `itemsplit analyze` writes."""

import json
from pathlib import Path

from itemsplit.analyses.change.analysis import Analysis
from itemsplit.analyses.change.final_model import OWN_SLOPE
from itemsplit.atomic import Content
from itemsplit.outputs.folder import Folder
from itemsplit.progress import working
from itemsplit.prose.finding import ASSUMPTIONS
from itemsplit.prose.fits import TRAITS
from itemsplit.report import figure, page
from itemsplit.report.analysis import figures, overview, scale, tables, trial
from itemsplit.report.analysis.files import STEP
from itemsplit.report.frames import as_csv

LISTED = 50  # of the persons on whom the models disagree


def write_analysis(analysis: Analysis, folder: str | Path, title: str | None = None) -> Path:
    """Write report.html, analysis.json, persons.csv, codebook.yaml, tables/ and figures/.

    Returns the page's path.
    """
    Folder(folder).require_free(["report.html"], step=STEP)
    Folder(folder).publish({STEP: files_of(analysis, title)})
    return Path(folder, "report.html")


@working("Writing the report")
def files_of(analysis: Analysis, title: str | None) -> dict[str, Content]:
    files: dict[str, Content] = {
        "analysis.json": json.dumps(analysis.to_dict(), indent=1, allow_nan=False),
        "persons.csv": as_csv(analysis.persons),
        "codebook.yaml": analysis.data.codebook.to_yaml(),
    }
    made = {
        "waves": overview.waves_table(analysis),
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
    made |= trial.tables(analysis) | scale.scale_tables(analysis.scale)
    drawn = {
        "targeting": scale.targeting_figure(analysis.scale),
        "means": overview.means_figure(analysis),
        "figure2": figures.stability_figure(analysis, "threshold"),
        "figure3": figures.stability_figure(analysis, "slope"),
    }
    curves = figures.curve_figures(analysis.scoring_fit, analysis.remembering)
    drawn |= {f"curves{number}": drawing for number, drawing in enumerate(curves, start=1)}

    for name, table in made.items():
        files |= table.files(f"tables/{name}", ["csv", "tex"])
    for name, drawing in drawn.items():
        files |= figure.files(drawing, f"figures/{name}") if drawing else {}
    images = {name: files[f"figures/{name}.png"] for name, drawing in drawn.items() if drawing}

    forms: dict[str, list[str]] = {}
    family = analysis.final.calibration.model.family
    split_forms = {} if analysis.joint else analysis.final.split_forms
    for item, form in split_forms.items():
        slopes, thresholds = tables.FORMS[form]
        forms.setdefault(f"{slopes} and {thresholds}" if family.has_slopes else thresholds, []).append(item)
    disagreeing = analysis.persons.index[analysis.persons["disagree"].fillna(False)]
    files["report.html"] = page.render(
        "analysis.html.j2",
        title=title or "Is the measured change real?",
        analysis=analysis,
        family=family,
        trait=TRAITS[analysis.final.trait],
        assumption=ASSUMPTIONS.get(analysis.assumption or ""),
        tables=made,
        scale=scale.scale_context(analysis.scale),
        images=images,
        forms=forms,
        own_slope=OWN_SLOPE,
        disagreeing=[" / ".join(map(str, row)) for row in disagreeing[:LISTED].to_frame().to_numpy()],
        n_disagreeing=len(disagreeing),
    )
    return files
