"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
lazy from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from itemsplit.data.cells import as_text
from itemsplit.data.names import choose, listing, lookup, option
from itemsplit.errors import InputError
from itemsplit.reading.formats.sheet import HEAD_ROWS, find_header
from itemsplit.reading.headers import disputed_order
from itemsplit.reading.table import RawColumn, RawTable, require_size

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# A formula with no stored value. One whose value is an empty text has t="str".
_UNCOMPUTED = re.compile(
    rb'<c (?![^>]*t="str")[^>]*?\br="([A-Z]+)(\d+)"[^>]*>'
    rb"\s*<f\b[^>]*?(?:/>|>[^<]*</f>)\s*(?:<v ?/>|<v></v>)?\s*</c>"
)


def has_sheet(path: Path, name: str) -> bool:
    try:
        with CalamineWorkbook.from_path(path) as book:
            return lookup(name, book.sheet_names) is not None
    except CalamineError, OSError:
        return False


def read_workbook(path: Path, sheet: str | None, max_rows: int) -> RawTable:
    suffix = path.suffix.lower()
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            if sheet is not None:
                names = choose([sheet], book.sheet_names, "--sheet", "sheet")
            sheets = [book.get_sheet_by_name(name, load_merged_cells=suffix != ".ods") for name in names]
            sheets = [each for each in sheets if each.height]
            chosen = _only_table(path, sheets)
            require_size(chosen.height - 1, chosen.width, max_rows)
            # An error such as #DIV/0! must not pass for an empty cell.
            rows = chosen.to_python(skip_empty_area=False, preserve_errors=True)
            merged = _merged_in_ods(path, chosen.name) if suffix == ".ods" else chosen.merged_cell_ranges
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {_cause(path) or error}") from error
    at, header = find_header([list(map(as_text, row)) for row in rows[:HEAD_ROWS]])
    for (top, left), (bottom, right) in merged:
        if top > at and left == right < len(header):  # such as an id over the rows of its waves
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    body = rows[at + 1 :]
    columns = [RawColumn.of_values(name, (row[k] for row in body)) for k, name in enumerate(header)]
    for k, row_number in _uncomputed(path, chosen.name) if suffix in (".xlsx", ".xlsm") else ():
        if k < len(columns) and row_number > at + 1 and not columns[k].fault and _is_among(rows, row_number):
            columns[k].fault = (
                f"has formulas without a stored value, first in row {row_number}. Open the workbook in a "
                "spreadsheet program, and save it."
            )
    notes = [f"The sheet {chosen.name!r} was read."] if len(sheets) > 1 else []
    return RawTable(columns, np.arange(at + 2, len(rows) + 1), notes)


def _is_among(rows: list[list[Any]], number: int) -> bool:
    """Whether a row holds values of its own. A row of totals has only its name."""
    return number <= len(rows) and sum(cell != "" for cell in rows[number - 1]) > 1


def _only_table(path: Path, sheets: list[Any]) -> Any:
    # A cover sheet with a few lines of text is no rival to the data.
    tables = [each for each in sheets if each.height > 1 and each.width > 2] or sheets
    if not tables:
        raise InputError(f"{path} is empty.")
    if len(tables) > 1:
        names = [each.name for each in tables]
        advice = option("--sheet", names) + f" {option('--waves', names)}" * bool(disputed_order(names))
        raise InputError(
            f"{path} has several sheets: {listing(map(repr, names))}. Name one with --sheet. If each is a "
            f"wave, list them earliest first, as in {advice}."
        )
    return tables[0]


def _cause(path: Path) -> str:
    """For the message alone: programs give the extension .xls to anything that Excel opens."""
    with path.open("rb") as file:
        start = file.read(512)
    if start.startswith(b"PK") and path.suffix.lower() == ".xls":
        return "it is a newer workbook under the old extension. Rename it to .xlsx."
    if start.startswith((b"PK", b"\xd0\xcf")) or not start:
        return ""
    if start.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"<"):
        return "it is HTML or XML under a workbook's extension. Open it, and save it as .xlsx or CSV."
    return "it seems to be text under a workbook's extension. Rename it to .txt or .csv."


def _uncomputed(path: Path, sheet: str) -> list[tuple[int, int]]:
    """The column's position and the row's number of each such formula. The library reads them as empty."""
    with zipfile.ZipFile(path) as package:
        if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(package.namelist()):
            return []
        book = ElementTree.fromstring(package.read("xl/workbook.xml"))
        entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
        target = next(each.get("Target", "") for each in links if each.get("Id") == link)
        content = package.read(target[1:] if target.startswith("/") else f"xl/{target}")
    cells = _UNCOMPUTED.findall(content) if b"<f" in content else []
    return [(_position(letters), int(number)) for letters, number in cells]


def _merged_in_ods(path: Path, sheet: str) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """The first and the last cell of each range that spans rows. The library gives these only for Excel."""
    with zipfile.ZipFile(path) as package:
        content = package.read("content.xml")
    if not re.search(rb"number-rows-spanned=.(?!1\D)", content):
        return []

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_ODS}number-{what}", 1))

    sheets = ElementTree.fromstring(content).iter(f"{_ODS}table")
    ranges, top = [], 0
    for row in next(each for each in sheets if each.get(f"{_ODS}name") == sheet).iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            if (height := count(cell, "rows-spanned")) > 1:
                ranges.append(((top, left), (top + height - 1, left + count(cell, "columns-spanned") - 1)))
            left += count(cell, "columns-repeated")
        top += count(row, "rows-repeated")
    return ranges


def _position(letters: bytes) -> int:
    """A is 0, and AA is 26."""
    return sum((letter - ord("A") + 1) * 26**k for k, letter in enumerate(reversed(letters))) - 1
