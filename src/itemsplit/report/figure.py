"""The look of every figure, and how it reaches a file or a page.

Draw inside `with style():`, or in a function decorated with `@style()`. Labels are then plain text.
"""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure

# Okabe and Ito's colours, which readers with any colour vision tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
GREY = "#666666"
DPI = 150

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the figure shows a box there
        yield


def new_figure(width: float = 7.0, height: float = 4.0) -> Figure:
    """Sizes in inches. It needs no screen, and pyplot keeps no hold on it."""
    return Figure(figsize=(width, height), dpi=DPI, layout="constrained")


@style()
def png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=figure.dpi)
    return image.getvalue()


@style()
def files(figure: Figure, stem: str) -> dict[str, bytes]:
    """`stem.png` and `stem.pdf`."""
    image, pdf = png(figure), io.BytesIO()
    figure.set_layout_engine("none")  # the layout is done, and is the dearest step
    figure.savefig(pdf, format="pdf", dpi=max(figure.dpi, 2 * DPI), metadata={"CreationDate": None})
    return {f"{stem}.png": image, f"{stem}.pdf": pdf.getvalue()}
