"""One description of a table, written as HTML, LaTeX, Markdown or CSV. Every string is plain text."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, groupby
from numbers import Integral
from typing import NamedTuple

from markupsafe import Markup

from itemsplit.report import escape

ROWS_ON_A_PAGE = 36
COLUMNS_ON_A_PAGE = 10


class WithError(NamedTuple):
    """Shown as 0.503 (0.004). CSV gives it two columns."""

    value: float | None
    error: float | None


class Interval(NamedTuple):
    """Shown as [0.41, 0.58]. CSV gives it two columns."""

    lower: float | None
    upper: float | None


Cell = str | int | float | WithError | Interval | None


@dataclass(frozen=True)
class Column:
    heading: str
    group: str = ""  # a heading over neighbouring columns that share it
    digits: int = 3  # decimals of a float; CSV keeps them all
    p_value: bool = False  # what would round to 0 is shown as <0.001
    once: bool = False  # shown in a block's first row only; CSV has it in every row
    wrap_cm: float | None = None  # long text, wrapped to this width in LaTeX
    names: tuple[str, ...] = ()  # the heading in CSV, or the two of a pair; by default from the above


@dataclass(frozen=True)
class Block:
    """Rows that belong together."""

    rows: Sequence[Sequence[Cell]]
    title: str = ""


@dataclass(frozen=True)
class Table:
    """`{{ table }}` in a template gives its HTML."""

    caption: str
    columns: Sequence[Column]
    blocks: Sequence[Block]
    notes: Sequence[str] = ()

    def files(self, stem: str, formats: Sequence[str] = ("csv", "tex", "md")) -> dict[str, str]:
        writers = {"csv": self.csv, "tex": self.latex, "md": self.markdown}
        return {f"{stem}.{suffix}": writers[suffix]() for suffix in formats}

    def __html__(self) -> str:
        return self.html()

    def html(self) -> Markup:
        styles = [
            "wrap" if column.wrap_cm else "number" if numeric else "text"
            for column, numeric in zip(self.columns, self._numeric(), strict=True)
        ]

        def row(tag: str, cells: Sequence[str]) -> Markup:
            cell = Markup('<{0} class="{1}">{2}</{0}>')
            pairs = zip(styles, cells, strict=True)
            return Markup("<tr>{}</tr>").format(Markup().join(cell.format(tag, *pair) for pair in pairs))

        lines = [Markup('<figure class="table"><figcaption>{}</figcaption>').format(self.caption)]
        lines.append(Markup('<div class="scroll"><table><thead>'))
        if spans := self._spans():
            heading = Markup('<th colspan="{}" class="group"><span>{}</span></th>')
            groups = (heading.format(width, group) for group, _, width in spans)
            lines.append(Markup("<tr>{}</tr>").format(Markup().join(groups)))
        lines += [row("th", [column.heading for column in self.columns]), Markup("</thead>")]
        for block in self.blocks:
            lines.append(Markup("<tbody>"))
            if block.title:
                title = Markup('<tr><th colspan="{}" class="block">{}</th></tr>')
                lines.append(title.format(len(self.columns), block.title))
            lines += [*(row("td", cells) for cells in self._shown(block)), Markup("</tbody>")]
        lines.append(Markup("</table></div>"))
        lines += [Markup('<p class="note">{}</p>').format(note) for note in self.notes]
        return Markup("\n").join([*lines, Markup("</figure>")])

    def latex(self) -> str:
        """A float, or a longtable if it would not fit on a page."""
        wide = len(self.columns) > COLUMNS_ON_A_PAGE
        wrapped = [at for at, column in enumerate(self.columns) if column.wrap_cm]
        if not (wide and wrapped):
            return self._latex(wide, {})
        # A wide table has no room for a column of long text, so that goes under its row.
        at, rows = wrapped[0], [row for block in self.blocks for row in block.rows]
        blocks = [replace(b, rows=[[*row[:at], *row[at + 1 :]] for row in b.rows]) for b in self.blocks]
        narrower = replace(self, columns=[*self.columns[:at], *self.columns[at + 1 :]], blocks=blocks)
        return narrower._latex(wide, {number: shown(row[at]) for number, row in enumerate(rows) if row[at]})

    def _latex(self, wide: bool, under: dict[int, str]) -> str:
        """`under` holds the text that follows a row, by the row's number."""

        def row(cells: Sequence[str]) -> str:
            return " & ".join(map(escape.latex, cells)) + r" \\"

        alignment = "".join(
            rf"p{{{column.wrap_cm}cm}}" if column.wrap_cm else "r" if numeric else "l"
            for column, numeric in zip(self.columns, self._numeric(), strict=True)
        )
        head = [r"\toprule"]
        if spans := self._spans():
            groups = (rf"\multicolumn{{{width}}}{{c}}{{{escape.latex(group)}}}" for group, _, width in spans)
            rules = (rf"\cmidrule(lr){{{at + 1}-{at + width}}}" for group, at, width in spans if group)
            head += [" & ".join(groups) + r" \\", " ".join(rules)]
        head += [row([column.heading for column in self.columns]), r"\midrule"]

        body: list[str] = []
        numbers, height = count(), sum(math.ceil(len(text) / 80) for text in (*under.values(), *self.notes))
        for block in self.blocks:
            lines = []
            for cells, number in zip(self._shown(block), numbers, strict=False):
                lines.append(row(cells))
                if text := under.get(number):
                    span = rf"\multicolumn{{{len(cells)}}}{{p{{0.9\linewidth}}}}"
                    lines[-1] += rf"* {span}{{\quad\emph{{{escape.latex(text)}}}}} \\"
                widths = (
                    len(cell) / 5 / c.wrap_cm
                    for c, cell in zip(self.columns, cells, strict=True)
                    if c.wrap_cm
                )
                height += math.ceil(max([1, *widths]))  # a centimetre holds about five letters
            if block.title:
                title = escape.latex(block.title)
                lines.insert(0, rf"\multicolumn{{{len(self.columns)}}}{{l}}{{\emph{{{title}}}}} \\")
            if len(lines) <= 8:  # a short block stays on one page
                lines = [f"{line}*" for line in lines[:-1]] + lines[-1:]
            body += [r"\addlinespace", *lines] if body else lines

        caption = rf"\caption{{{escape.latex(self.caption)}}}"
        notes = [rf"\par\noindent{{\footnotesize {escape.latex(note)}\par}}" for note in self.notes]
        size = (
            r"\scriptsize\setlength{\tabcolsep}{2.5pt}"
            if wide
            else r"\footnotesize\setlength{\tabcolsep}{4pt}"
        )
        if height + sum(bool(block.title) for block in self.blocks) > ROWS_ON_A_PAGE:
            lines = [r"% Needs \usepackage{booktabs,longtable}", r"\begingroup" + size]
            lines += [rf"\begin{{longtable}}{{{alignment}}}", caption + r" \\", *head, r"\endfirsthead"]
            lines += [*head, r"\endhead", r"\bottomrule", r"\endfoot", *body, r"\end{longtable}"]
            lines += [*notes, r"\endgroup"]
        else:
            lines = [r"% Needs \usepackage{booktabs}", r"\begin{table}[htbp]", caption + r"\smallskip"]
            lines += [r"{\centering" + size, rf"\begin{{tabular}}{{{alignment}}}", *head, *body]
            lines += [r"\bottomrule", r"\end{tabular}\par}\smallskip", *notes, r"\end{table}"]
        return "\n".join(lines) + "\n"

    def markdown(self) -> str:
        rows = [[escape.markdown(_full_heading(column, ": ")) for column in self.columns]]
        for block in self.blocks:
            if block.title:
                rows.append([f"**{escape.markdown(block.title)}**", *[""] * (len(self.columns) - 1)])
            rows += [list(map(escape.markdown, cells)) for cells in self._shown(block)]
        widths = [max(3, *map(len, cells)) for cells in zip(*rows, strict=True)]
        layout = list(zip(widths, self._numeric(), strict=True))
        rows.insert(1, ["-" * (width - 1) + (":" if numeric else "-") for width, numeric in layout])
        pattern = " | ".join(f"{{:{'>' if numeric else '<'}{width}}}" for width, numeric in layout)
        grid = "\n".join(f"| {pattern.format(*cells)} |" for cells in rows)
        paragraphs = [f"**{escape.markdown(self.caption)}**", grid, *map(escape.markdown, self.notes)]
        return "\n\n".join(paragraphs) + "\n"

    def csv(self) -> str:
        """One heading row and unrounded numbers. The titles of blocks become a first column."""
        titled = any(block.title for block in self.blocks)
        headings = ["block"] if titled else []
        paired = []
        for column, cells in zip(self.columns, self._cells(), strict=True):
            name = _full_heading(column, " ")
            names: Sequence[str] = [name]
            if any(isinstance(cell, WithError) for cell in cells):
                names = [name, f"{name} error"]
            elif any(isinstance(cell, Interval) for cell in cells):
                names = [f"{name} lower", f"{name} upper"]
            headings += (column.names or names)[: len(names)]
            paired.append(len(names) == 2)

        rows: list[list[Cell]] = [[*headings]]
        for block in self.blocks:
            for given in block.rows:
                row: list[Cell] = [block.title] if titled else []
                for cell, pair in zip(given, paired, strict=True):
                    row += cell if isinstance(cell, tuple) else (cell, None) if pair else (cell,)
                rows.append(row)
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_stored, row) for row in rows)
        return text.getvalue()

    def _cells(self) -> list[list[Cell]]:
        """By column."""
        return [[row[at] for block in self.blocks for row in block.rows] for at in range(len(self.columns))]

    def _numeric(self) -> list[bool]:
        return [any(not isinstance(cell, str | None) for cell in cells) for cells in self._cells()]

    def _spans(self) -> list[tuple[str, int, int]]:
        """Each group's heading, first column and width; nothing if no column is in a group."""
        spans, first = [], 0
        for group, columns in groupby(self.columns, lambda column: column.group):
            spans.append((group, first, len(list(columns))))
            first += spans[-1][2]
        return spans if any(column.group for column in self.columns) else []

    def _shown(self, block: Block) -> Iterator[list[str]]:
        for number, row in enumerate(block.rows):
            yield [
                "" if column.once and number else shown(cell, column.digits, column.p_value)
                for column, cell in zip(self.columns, row, strict=True)
            ]


def shown(cell: Cell, digits: int = 3, p_value: bool = False) -> str:
    """A cell as a reader sees it: a true minus sign, none on a rounded zero, and nothing for no value."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, WithError):
        value, error = (shown(part, digits) for part in cell)
        return f"{value} ({error})" if value and error else value
    if isinstance(cell, Interval):
        lower, upper = (shown(part, digits) for part in cell)
        return f"[{lower}, {upper}]" if lower and upper else ""
    if cell is None or math.isnan(cell):
        return ""
    if p_value and cell < 10.0**-digits:
        return f"<{10.0**-digits:.{digits}f}"
    text = f"{cell:,d}" if isinstance(cell, Integral) else f"{cell:z.{digits}f}"
    return text.replace("-", "\N{MINUS SIGN}").replace("inf", "∞")


def _stored(cell: Cell) -> str:
    if isinstance(cell, str):
        return escape.spreadsheet(cell)
    return "" if cell is None or cell != cell else str(cell)


def _full_heading(column: Column, separator: str) -> str:
    return separator.join(filter(None, [column.group, column.heading]))
