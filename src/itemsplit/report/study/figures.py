"""A study's figures, by name."""

from typing import Any

import matplotlib

from itemsplit.report import figure, latex
from itemsplit.report.study import contents, overviews, specs, trends
from itemsplit.report.study.findings import Findings
from itemsplit.report.study.panels import Drawn
from itemsplit.study.design.checked import naming
from itemsplit.study.design.reporting import FigureSpec

_KINDS = {
    "trend": trends.trends,
    "zip": overviews.zip_plot,
    "nested_loop": overviews.nested_loop,
    "item_parameters": overviews.item_parameters,
    "sample_size": overviews.power_curve,
}


@figure.style()
def draw(findings: Findings, spec: FigureSpec) -> Drawn:
    sizes: dict[Any, Any] = (
        dict.fromkeys(["font.size", "axes.titlesize"], spec.font_size) if spec.font_size else {}
    )
    with matplotlib.rc_context(sizes):
        drawn = _KINDS[spec.kind](findings, spec)
    for axes in drawn.figure.axes if spec.font_size else ():
        axes.tick_params(labelsize=spec.font_size)  # ticks are made late, when the figure is saved
    return drawn


def files(findings: Findings, name: str) -> dict[str, bytes | str]:
    spec = specs.figures(findings)[name]
    with naming(f"figures: {name}"):
        drawn = draw(findings, spec)
    opening = spec.caption or drawn.caption
    caption = " ".join([opening + "." * opening[-1].isalnum(), *drawn.notes, *spec.notes])
    found: dict[str, bytes | str] = {**figure.files(drawn.figure, f"figures/{name}")}
    if name in findings.study.settings.figures:
        label, inches = spec.label or f"fig:{name}", drawn.figure.get_figwidth()
        found[f"figures/{name}.tex"] = latex.figure(f"figures/{name}.pdf", caption, label, inches)
    return found | {contents.CAPTION.format(name): caption}
