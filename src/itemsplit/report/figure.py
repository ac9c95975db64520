"""The look of every figure, and how it reaches a file or a page.

Draw inside `with style():`, or in a function decorated with `@style()`. Labels are then plain text.
Text in any script is drawn with the fonts that the machine has.
"""

import io
import logging
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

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
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the figure itself says so
        yield


@cache
def _font_files() -> list[str]:
    """Plain sans faces first. Matplotlib's own list lacks the fonts that were installed after it was made."""
    styles = ("bold", "italic", "oblique", "light", "thin", "black", "serif", "mono", "emoji")
    paths = [path for path in font_manager.findSystemFonts() if "lastresort" not in path.lower()]
    return sorted(paths, key=lambda path: (sum(style in path.lower() for style in styles), path))


def _has(path: str, character: str) -> bool:
    with suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps
        return bool(font_manager.get_font(path).get_char_index(ord(character)))
    return False


_fallbacks: dict[str, str] = {}  # the files that have served, and their families


@cache
def _family_for(character: str) -> str | None:
    """Of a font that has the character: "" for the usual one, and None if there is none."""
    is_invisible = unicodedata.category(character) in ("Cc", "Cf")
    if is_invisible or _has(font_manager.findfont("DejaVu Sans"), character):
        return ""
    path = next((path for path in (*_fallbacks, *_font_files()) if _has(path, character)), None)
    if path and path not in _fallbacks:
        font_manager.fontManager.addfont(path)
        _fallbacks[path] = font_manager.get_font(path).family_name
    return _fallbacks[path] if path else None


@cache
def _warn_once(note: str) -> None:
    logging.getLogger("itemsplit").warning("%s Install one, such as Noto Sans for that script.", note)


class _Figure(Figure):
    """It finds its fonts when it is drawn, wherever that is."""

    def draw(self, renderer: Any) -> None:
        for axis in (axis for axes in self.axes for axis in (axes.xaxis, axes.yaxis) if axis.have_units()):
            axis.get_majorticklabels()  # categories get their texts only now
        texts = self.findobj(Text)
        families = {c: _family_for(c) for text in texts for c in text.get_text() if not c.isascii()}
        if further := sorted(set(filter(None, families.values()))):
            for text in texts:
                text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *further])))
        if lacking := [character for character, family in families.items() if family is None]:
            scripts = sorted({unicodedata.name(c, "unnamed").split()[0].capitalize() for c in lacking})
            note = (
                f"This machine has no font for some characters ({', '.join(scripts)}), which show as boxes."
            )
            _warn_once(note)
            if note not in self.get_supxlabel():
                self.supxlabel(f"{self.get_supxlabel()}\n{note}".strip(), fontsize=8)
        super().draw(renderer)


def new_figure(width: float = 7.0, height: float = 4.0) -> Figure:
    """Sizes in inches. It needs no screen, and pyplot keeps no hold on it."""
    return _Figure(figsize=(width, height), dpi=DPI, layout="constrained")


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
