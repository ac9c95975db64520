"""A table's texts as LaTeX: a float, a long table or a bare tabular, for one column or two."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import NamedTuple

from itemsplit.report.escape import latex

# In points. A page is that of LaTeX's own article class, which is about the smallest in use.
PAGE_WIDTH, COLUMN_WIDTH, PAGE_HEIGHT, CM = 345, 229, 510, 28.45
WIDEST_PAGE = 455  # A4 with usual margins. Beyond this, the columns go to several tables.
# By size: the width of an average letter, the height of a row, and the space beside a cell.
SIZES = {
    "normalsize": (4.8, 12, 6),
    "small": (4.45, 11, 5),
    "footnotesize": (4.1, 9.5, 4),
    "scriptsize": (3.85, 8, 2.5),
    "tiny": (3.3, 6, 2),
}
WIDE = 10  # columns, with which long text goes under its row
_FIT_WIDTH = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
_FIT_HEIGHT = r"\resizebox{!}{\ifdim\height>0.8\textheight 0.8\textheight\else\height\fi}{%"


@dataclass(frozen=True)
class Typesetting:
    """What is not stated follows from the table's size."""

    label: str | None = None
    layout: str | None = None  # float, long or tabular
    span: str | None = None  # column or page
    size: str | None = None
    inches: float | None = None  # the text's width
    stub: int = 0  # the first columns, which name a row. With them, a wide table can be cut in parts.


class Head(NamedTuple):
    groups: tuple[str, ...]  # from the outermost
    text: str
    is_numeric: bool
    wrap_cm: float | None


class Rows(NamedTuple):
    title: str
    texts: list[list[str]]


def spans(groups: Sequence[tuple[str, ...]]) -> list[list[tuple[str, int, int]]]:
    """For each line above the columns' own headings: every heading, its first column, and its width."""
    depth, lines = max(map(len, groups)), []
    padded = [("",) * (depth - len(each)) + each for each in groups]
    for level in range(depth):
        runs = [list(run) for _, run in groupby(range(len(groups)), lambda at: padded[at][: level + 1])]  # noqa: B023
        lines.append([(padded[run[0]][level], run[0], len(run)) for run in runs])
    return lines


@dataclass(frozen=True)
class Grid:
    caption: str
    heads: list[Head]
    blocks: list[Rows]
    notes: Sequence[str]
    how: Typesetting
    continues: bool = False  # the table before it, whose number it shares

    def text(self) -> str:
        is_long = self.how.layout == "long" or (not self.how.layout and self._height() > PAGE_HEIGHT)
        if self.how.layout == "tabular":
            return "\n".join([r"% Needs \usepackage{booktabs}", *self._tabular(), ""])
        parts = [self] if self.how.layout == "float" else self._parts()
        if not is_long:
            needs = r"% Needs \usepackage{booktabs}. With graphicx too, it shrinks to fit."
            return "\n".join([needs, *(line for part in parts for line in part._float()), ""])
        # longtable knows only one column.
        enter = (
            r"\def\afterlongtable{}\csname if@twocolumn\endcsname\onecolumn\def\afterlongtable{\twocolumn}\fi"
        )
        lines = [line for part in parts for line in part._long()]
        return "\n".join([r"% Needs \usepackage{booktabs,longtable}", enter, *lines, r"\afterlongtable", ""])

    def _float(self) -> list[str]:
        is_wide = self.how.span == "page" or (not self.how.span and self._width() > COLUMN_WIDTH)
        name, places = ("table*", "tbp") if is_wide else ("table", "htbp")
        fits = [_FIT_HEIGHT, _FIT_WIDTH] if self._height() > PAGE_HEIGHT else [_FIT_WIDTH]
        start = r"{\centering" + self._font() + r"\providecommand{\resizebox}[3]{#3}%"
        *tabular, end = self._tabular("[b]")
        lines = [
            rf"\begin{{{name}}}[{places}]{self._number()}",
            self._caption() + r"\smallskip",
            start,
            *fits,
            *tabular,
        ]
        return [*lines, end + "}" * len(fits) + r"\par}\smallskip", *self._notes(), rf"\end{{{name}}}"]

    def _long(self) -> list[str]:
        lines = [
            r"\begingroup" + self._number() + self._font(),
            rf"\begin{{longtable}}{{{self._alignment()}}}",
        ]
        lines += [self._caption() + r" \\", *self._head(), r"\endfirsthead"]
        lines += [r"\caption[]{(continued)} \\", *self._head(), r"\endhead"]
        lines += [r"\bottomrule", r"\endfoot", *self._body(), r"\end{longtable}"]
        return [*lines, *self._notes(), r"\endgroup"]

    def _tabular(self, position: str = "") -> list[str]:
        start = rf"\begin{{tabular}}{position}{{{self._alignment()}}}"
        return [start, *self._head(), *self._body(), r"\bottomrule", r"\end{tabular}"]

    def _parts(self) -> list[Grid]:
        """Cut between groups of columns, so that each part fits the page."""
        stub, count = self.how.stub, len(self.heads)
        most = self._room() if self.how.inches else WIDEST_PAGE
        if not stub or self._width() <= most:
            return [self]
        starts = [at for at in range(stub + 1, count) if self.heads[at].groups != self.heads[at - 1].groups]
        cuts = [stub]
        for start, end in pairwise([*(starts or range(stub + 1, count)), count]):
            if self._part(cuts[-1], end)._width() > most:
                cuts.append(start)
        first, *others = (self._part(start, end) for start, end in pairwise([*cuts, count]))
        return [first, *(replace(each, continues=True) for each in others)]

    def _part(self, start: int, end: int) -> Grid:
        kept = [*range(self.how.stub), *range(start, end)]
        blocks = [Rows(title, [[row[at] for at in kept] for row in texts]) for title, texts in self.blocks]
        return replace(self, heads=[self.heads[at] for at in kept], blocks=blocks)

    def _under(self) -> int | None:
        """A wide table has no room for a column of long text, so that goes under its row."""
        wrapped = (at for at, head in enumerate(self.heads) if head.wrap_cm and len(self.heads) > WIDE)
        return next(wrapped, None)

    def _inline(self) -> list[int]:
        return [at for at in range(len(self.heads)) if at != self._under()]

    def _room(self) -> float:
        return self.how.inches * 72.27 if self.how.inches else PAGE_WIDTH

    def _size(self) -> str:
        return self.how.size or (
            "footnotesize" if self._width("footnotesize") <= self._room() else "scriptsize"
        )

    def _font(self) -> str:
        return rf"\{self._size()}\setlength{{\tabcolsep}}{{{SIZES[self._size()][2]}pt}}"

    def _width(self, size: str | None = None) -> float:
        letter, _, gap = SIZES[size or self._size()]
        rows = [[head.text for head in self.heads], *(row for block in self.blocks for row in block.texts)]
        widths = [
            2 * gap
            + (CM * cm if (cm := self.heads[at].wrap_cm) else letter * max(len(row[at]) for row in rows))
            for at in self._inline()
        ]
        lines = [*spans([self.heads[at].groups for at in self._inline()]), [("", 0, len(widths))]]
        return max(
            sum(max(letter * len(text) + 2 * gap, sum(widths[first : first + n])) for text, first, n in line)
            for line in lines
        )

    def _height(self) -> float:
        letter, row_height, _ = SIZES[self._size()]
        under, lines = self._under(), 3 + sum(math.ceil(len(note) / 70) for note in self.notes)
        per_line = {at: CM * (self.heads[at].wrap_cm or math.inf) / letter / 1.3 for at in self._inline()}
        for block in self.blocks:
            lines += bool(block.title)
            for row in block.texts:
                lines += max(1, *(math.ceil(len(row[at]) / letters) for at, letters in per_line.items()))
                lines += 0 if under is None else math.ceil(len(row[under]) / 70)
        return lines * row_height + 5 * len(self.blocks)

    def _alignment(self) -> str:
        heads = (self.heads[at] for at in self._inline())
        return "".join(rf"p{{{h.wrap_cm}cm}}" if h.wrap_cm else "r" if h.is_numeric else "l" for h in heads)

    def _caption(self) -> str:
        return (
            caption(f"{self.caption} (continued)", None)
            if self.continues
            else caption(self.caption, self.how.label)
        )

    def _number(self) -> str:
        return r"\addtocounter{table}{-1}" * self.continues

    def _notes(self) -> list[str]:
        return [rf"\par\noindent{{\footnotesize {latex(note)}\par}}" for note in self.notes]

    def _row(self, texts: Sequence[str]) -> str:
        return " & ".join(latex(texts[at]) for at in self._inline()) + r" \\"

    def _head(self) -> list[str]:
        lines = [r"\toprule"]
        for line in spans([self.heads[at].groups for at in self._inline()]):
            groups = (rf"\multicolumn{{{width}}}{{c}}{{{latex(text)}}}" for text, _, width in line)
            rules = (rf"\cmidrule(lr){{{at + 1}-{at + width}}}" for text, at, width in line if text)
            lines += [" & ".join(groups) + r" \\", " ".join(rules)]
        return [*lines, self._row([head.text for head in self.heads]), r"\midrule"]

    def _body(self) -> list[str]:
        under, across, body = self._under(), rf"\multicolumn{{{len(self._inline())}}}", list[str]()
        for title, texts in self.blocks:
            lines = [rf"{across}{{l}}{{\emph{{{latex(title)}}}}} \\"] if title else []
            for row in texts:
                lines.append(self._row(row))
                if under is not None and row[under]:
                    lines[-1] += rf"* {across}{{p{{0.9\linewidth}}}}{{\quad\emph{{{latex(row[under])}}}}} \\"
            if len(lines) <= 8:  # a short block stays on one page
                lines = [f"{line}*" for line in lines[:-1]] + lines[-1:]
            body += [r"\addlinespace", *lines] if body else lines
        return body


def caption(text: str, label: str | None) -> str:
    return rf"\caption{{{latex(text)}}}" + (rf"\label{{{label}}}" if label else "")


def figure(file: str, text: str, label: str, inches: float) -> str:
    """A float that shows the figure at its own size, unless the page is narrower."""
    name, places = ("figure*", "tbp") if inches * 72.27 > 1.15 * COLUMN_WIDTH else ("figure", "htbp")
    lines = [
        r"% Needs \usepackage{graphicx}",
        rf"\begin{{{name}}}[{places}]\centering",
        _FIT_HEIGHT,
        _FIT_WIDTH,
    ]
    return "\n".join(
        [*lines, rf"\includegraphics{{{file}}}}}}}", caption(text, label), rf"\end{{{name}}}", ""]
    )
