"""One description of a table, written as HTML, LaTeX, Markdown or CSV. Every string is plain text."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple

from markupsafe import Markup
lazy import pandas as pd

from itemsplit.report import escape
from itemsplit.report.latex import Grid, Head, Rows, Typesetting, spans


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
    group: str | tuple[str, ...] = ""  # a heading over neighbouring columns that share it, or several
    digits: int = 3  # decimals of a float; CSV keeps them all
    p_value: bool = False  # what would round to 0 is shown as <0.001
    once: bool = False  # shown in a block's first row only; CSV has it in every row
    wrap_cm: float | None = None  # long text, wrapped to this width in LaTeX
    names: tuple[str, ...] = ()  # the heading in CSV, or the two of a pair; by default from the above

    @property
    def groups(self) -> tuple[str, ...]:
        return self.group if isinstance(self.group, tuple) else (self.group,) * bool(self.group)


@dataclass(frozen=True)
class Block:
    """Rows that belong together."""

    rows: Sequence[Sequence[Cell]]
    title: str = ""
    digits: Sequence[int] = ()  # by row, in place of the columns'


@dataclass(frozen=True)
class Table:
    """`{{ table }}` in a template gives its HTML."""

    caption: str
    columns: Sequence[Column]
    blocks: Sequence[Block]
    notes: Sequence[str] = ()
    typesetting: Typesetting = field(default_factory=Typesetting)

    def files(self, stem: str, formats: Sequence[str] = ("csv", "tex", "md")) -> dict[str, str]:
        writers = {"csv": self.csv, "tex": self.latex, "md": self.markdown}
        return {f"{stem}.{suffix}": writers[suffix]() for suffix in formats}

    def frame(self) -> Any:
        """As a DataFrame with the columns of its CSV."""
        headings, *rows = self._plain()
        return pd.DataFrame(rows, columns=headings)

    def __str__(self) -> str:
        return self.markdown()

    def _repr_html_(self) -> str:
        return self.html()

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
        for line in spans([column.groups for column in self.columns]):
            heading = Markup('<th colspan="{}" class="group"><span>{}</span></th>')
            groups = (heading.format(width, group) for group, _, width in line)
            lines.append(Markup("<tr>{}</tr>").format(Markup().join(groups)))
        lines += [row("th", [column.heading for column in self.columns]), Markup("</thead>")]
        for block in self._texts():
            lines.append(Markup("<tbody>"))
            if block.title:
                title = Markup('<tr><th colspan="{}" class="block">{}</th></tr>')
                lines.append(title.format(len(self.columns), block.title))
            lines += [*(row("td", cells) for cells in block.texts), Markup("</tbody>")]
        lines.append(Markup("</table></div>"))
        lines += [Markup('<p class="note">{}</p>').format(note) for note in self.notes]
        return Markup("\n").join([*lines, Markup("</figure>")])

    def latex(self) -> str:
        heads = [
            Head(column.groups, column.heading, is_numeric, column.wrap_cm)
            for column, is_numeric in zip(self.columns, self._numeric(), strict=True)
        ]
        return Grid(self.caption, heads, self._texts(), self.notes, self.typesetting).text()

    def markdown(self) -> str:
        rows = [[escape.markdown(_full_heading(column, ": ")) for column in self.columns]]
        for block in self._texts():
            if block.title:
                rows.append([f"**{escape.markdown(block.title)}**", *[""] * (len(self.columns) - 1)])
            rows += [list(map(escape.markdown, cells)) for cells in block.texts]
        widths = [max(3, *map(len, cells)) for cells in zip(*rows, strict=True)]
        layout = list(zip(widths, self._numeric(), strict=True))
        rows.insert(1, ["-" * (width - 1) + (":" if numeric else "-") for width, numeric in layout])
        pattern = " | ".join(f"{{:{'>' if numeric else '<'}{width}}}" for width, numeric in layout)
        grid = "\n".join(f"| {pattern.format(*cells)} |" for cells in rows)
        paragraphs = [f"**{escape.markdown(self.caption)}**", grid, *map(escape.markdown, self.notes)]
        return "\n\n".join(paragraphs) + "\n"

    def csv(self) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_stored, row) for row in self._plain())
        return text.getvalue()

    def _plain(self) -> list[list[Cell]]:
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
        return rows

    def _cells(self) -> list[list[Cell]]:
        """By column."""
        return [[row[at] for block in self.blocks for row in block.rows] for at in range(len(self.columns))]

    def _numeric(self) -> list[bool]:
        return [any(not isinstance(cell, str | None) for cell in cells) for cells in self._cells()]

    def _texts(self) -> list[Rows]:
        """As a reader sees them. A title that goes on from the block before is not repeated."""
        titles = ["", *(block.title for block in self.blocks)]
        return [
            Rows("" if block.title == before else block.title, list(self._shown(block)))
            for block, before in zip(self.blocks, titles, strict=False)
        ]

    def _shown(self, block: Block) -> Iterator[list[str]]:
        for number, row in enumerate(block.rows):
            digits = [block.digits[number] if block.digits else column.digits for column in self.columns]
            yield [
                "" if column.once and number else shown(cell, decimals, column.p_value)
                for column, cell, decimals in zip(self.columns, row, digits, strict=True)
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
    return separator.join(filter(None, [*column.groups, column.heading]))
