"""Reads tables and sentences back from what itemsplit writes, and compares them with expected values.

A shown number must be the expected one, rounded. `within` is the error of the expected value itself.
"""

import csv
import math
import re
from base64 import b64decode
from html import unescape
from numbers import Integral
from typing import NamedTuple

from quoted.drawings import Drawing

DECIMAL = r"-?\d+\.\d+(?:e-\d+)?"
LATEX = {r"$-$": "-", r"$\rho$": "ρ", r"$\mu$": "μ", r"$<$": "<", r"\textless{}": "<", r"\%": "%", r"\_": "_"}


class Interval(NamedTuple):
    """A cell such as [0.41, 0.58]. A plain pair stands for a cell such as 0.503 (0.004)."""

    lower: float | None
    upper: float | None


def plain(html):
    text = unescape(re.sub(r"<[^>]*>", "", html))
    return " ".join(text.replace("\N{MINUS SIGN}", "-").split())


class Page:
    def __init__(self, path):
        self.html = path.read_text(encoding="utf-8")
        self.paragraphs = [
            plain(text) for _, text in re.findall(r"<(p|li|pre|h3)\b[^>]*>(.*?)</\1>", self.html, re.S)
        ]
        self._tables = re.findall(
            r"<figcaption>([^<]*)</figcaption>\s*(?:<div[^>]*>)?(<table.*?</table>)", self.html, re.S
        )

    def paragraph(self, start):
        (found,) = {text for text in self.paragraphs if text.startswith(start)}
        return found

    def tables(self, caption):
        return [_html_grid(table) for own, table in self._tables if plain(own) == caption]

    def table(self, caption):
        (found,) = self.tables(caption)
        return found

    def figure(self, caption):
        images = re.findall(r'base64,([^"]*)"[^>]*>\s*<figcaption>([^<]*)', self.html)
        (found,) = (image for image, own in images if plain(own).startswith(caption))
        return Drawing(b64decode(found))


def saved_figure(page, caption, stem):
    """The figure in the files `stem`.png and .pdf, which the page must show under this caption."""
    drawing = page.figure(caption)
    for suffix in ".png", ".pdf":
        assert stem.with_suffix(suffix).read_bytes() == drawing.content
    return drawing


# A grid is a list of rows of texts. The first row has the headings, as "group: heading".


def _headed(groups, headings):
    return [
        f"{group}: {heading}" if group else heading for group, heading in zip(groups, headings, strict=True)
    ]


def _html_grid(table):
    def rows(part):
        return [
            re.findall(r"<t[hd]\b([^>]*)>(.*?)</t[hd]>", row, re.S)
            for row in re.findall(r"<tr.*?</tr>", part, re.S)
        ]

    def width(attributes):
        return int(span[1]) if (span := re.search(r'colspan="(\d+)"', attributes)) else 1

    head, body = table.split("</thead>")
    *above, headings = ([plain(text) for tag, text in row for _ in range(width(tag))] for row in rows(head))
    for groups in reversed(above):
        headings = _headed(groups, headings)
    return [headings, *([plain(text) for _, text in row] for row in rows(body))]


def _latex_grid(text):
    def cells(line, spread):
        found = []
        for cell in re.sub(r" \\\\\*?$", "", line).split("&"):
            span = re.fullmatch(r"\\multicolumn\{(\d+)\}\{.\}\{(?:\\emph\{(.*)\}|(.*))\}", cell.strip())
            found += [span[2] or span[3]] * (int(span[1]) if spread else 1) if span else [cell.strip()]
        return [cell.replace("{[}", "[").replace("{]}", "]") for cell in found]

    def rows(part, spread):
        return [cells(line, spread) for line in part.splitlines() if line.endswith((r"\\", r"\\*"))]

    for written, meant in LATEX.items():
        text = text.replace(written, meant)

    def grid(part):
        head, body = part.split(r"\toprule")[-1].split(r"\midrule")  # a long table has its head twice
        *above, headings = rows(head, spread=True)
        for groups in reversed(above):
            headings = _headed(groups, headings)
        return [headings, *rows(body, spread=False)]

    whole, *others = map(grid, text.split(r"\addtocounter"))  # a wide table goes on in further ones
    for part in others:
        own = [at for at, heading in enumerate(part[0]) if heading not in whole[0]]
        whole = [row + [more[at] for at in own] for row, more in zip(whole, part, strict=True)]
    return whole


def _markdown_grid(text):
    lines = [line for line in text.replace("\N{MINUS SIGN}", "-").splitlines() if line.startswith("|")]
    headings, _, *rows = (
        [re.sub(r"\\(.)", r"\1", cell.strip()) for cell in line.split("|")[1:-1]] for line in lines
    )
    return [headings, *([row[0].strip("*")] if row[0].startswith("**") else row for row in rows)]


def _is_blank(value):
    return value is None or value != value


def _shows(text, value, within):
    if isinstance(value, Interval):
        ends = re.fullmatch(r"\[(.*), (.*)\]", text)
        return not text if _is_blank(value.lower) else ends and _show(ends.groups(), value, within)
    if isinstance(value, tuple):
        return _show(re.fullmatch(r"(\S*)(?: \((.*)\))?", text).groups(""), value, within)
    if _is_blank(value) or isinstance(value, str):
        return text == ("" if _is_blank(value) else value)
    if isinstance(value, Integral):
        return text == f"{value:,}"
    if text.startswith("<"):
        return 0 <= value < float(text[1:]) <= 0.001
    if not re.fullmatch(DECIMAL, text):
        return False
    return abs(float(text) - value) <= 0.5 * 10 ** -len(text.split(".")[1]) + within


def _show(texts, values, within):
    return all(_shows(text, value, within) for text, value in zip(texts, values, strict=True))


def assert_grid(grid, headings, rows, within, repeated=0):
    """A row that is one text is a title. The first `repeated` cells may be left to the row above."""
    assert grid[0] == headings, grid[0]
    above = [""] * repeated
    for texts, row in zip(grid[1:], filter(None, rows), strict=True):
        if isinstance(row, str):
            assert texts == [row], texts
            continue
        if repeated:
            above = texts[:repeated] if any(texts[:repeated]) else above
        for heading, text, value in zip(headings, above + texts[repeated:], row, strict=True):
            assert _shows(text, value, within), f"{heading!r} shows {text!r} for {value} in {texts}"


def assert_csv(path, headings, rows, within):
    """Numbers are unrounded, a pair takes two columns, and the titles of blocks become a first column."""
    with path.open(encoding="utf-8", newline="") as file:
        first, *lines = csv.reader(file)
    assert first == headings, first
    title = [""] if any(isinstance(row, str) for row in rows) else []
    expected = []
    for row in rows:
        if isinstance(row, str):
            title = [row]
        else:
            expected.append(
                title + [part for cell in row for part in (cell if isinstance(cell, tuple) else [cell])]
            )
    for line, values in zip(lines, expected, strict=True):
        for heading, text, value in zip(headings, line, values, strict=True):
            if _is_blank(value) or isinstance(value, str):
                assert _shows(text, value, 0), f"{heading!r} has {text!r} for {value!r} in {line}"
            else:
                assert math.isclose(float(text), value, abs_tol=within), (
                    f"{heading!r} has {text} for {value} in {line}"
                )


def assert_table(grid, stem, headings, rows, within, *, names=None, repeated=0):
    """One table in all its forms: the page's `grid`, and the files `stem`.*. `names` head the CSV."""
    grids = [grid, _latex_grid(stem.with_suffix(".tex").read_text(encoding="utf-8"))]
    if (
        stem.parents[1] / "summary.csv"
    ).exists() or stem.parent.name != "tables":  # those of an analysis have no Markdown
        grids.append(_markdown_grid(stem.with_suffix(".md").read_text(encoding="utf-8")))
    for shown in grids:
        assert_grid(shown, headings, rows, within, repeated)
    names = names or [heading.replace(": ", " ") for heading in headings]
    assert_csv(stem.with_suffix(".csv"), names, rows, within)


def assert_says(text, expected, within, digits=2):
    """The same words and counts. Where `expected` has a decimal number, `text` has it to `digits` places."""
    assert re.sub(DECIMAL, "#", text) == re.sub(DECIMAL, "#", expected), f"{text}\nshould be\n{expected}"
    for shown, value in zip(re.findall(DECIMAL, text), re.findall(DECIMAL, expected), strict=True):
        assert abs(float(shown) - float(value)) <= 0.5 * 10**-digits + within, (
            f"{text}\nshould be\n{expected}"
        )
