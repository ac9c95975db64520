"""CSV and its kin: the separator, the header row, and rows of the wrong length."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from itemsplit.data.cells import as_number
from itemsplit.errors import InputError
from itemsplit.reading.formats.sheet import HEAD_ROWS, find_header, is_remark
from itemsplit.reading.table import RawColumn, RawTable, require_size

_SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = 1 << 21
_WORD = re.compile(r'(?:"[^"]*"|[^ "])+')
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*[\r\n]', re.IGNORECASE)


def read_text(path: Path, encoding: str | None) -> str:
    encoding = encoding or "utf-8-sig"
    try:
        with pa.input_stream(path) as stream:  # unpacks .gz and .bz2
            return str(stream.read(), encoding)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not text in the encoding {encoding.removesuffix('-sig')} ({error}). Save it as "
            "CSV UTF-8, or name its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error
    except LookupError as error:
        raise InputError(f"--encoding: {encoding!r} is not a text encoding.") from error


def _split(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows of a text, and the position at which each ends."""
    stream = io.StringIO(text, newline="")
    rows, ends = [], []
    try:
        for row in islice(csv.reader(iter(stream.readline, ""), delimiter=separator), HEAD_ROWS):
            rows.append([cell.strip() for cell in row])
            ends.append(stream.tell())
    except csv.Error:
        pass  # a quote that never closes under this separator: the rows before it are the evidence
    return rows, ends


def _separator(head: str) -> str:
    """Of those that cut most rows into equally many cells, the one that gives the most cells."""
    if hint := _EXCEL_HINT.match(head):
        return hint[1]
    even: dict[str, int] = {}
    cells: dict[str, float] = {}
    for separator in _SEPARATORS:
        widths = Counter(len(row) for row in _split(head, separator)[0] if len(row) > 1)
        if widths:
            cells[separator] = width = widths.most_common(1)[0][0]
            even[separator] = sum(widths[near] for near in (width - 1, width, width + 1))
    if "," in cells:
        cells[","] -= 1.5  # n cells with a decimal comma each look like n + 1 cells
    if not even:
        return " "
    return max((each for each in even if even[each] >= 0.7 * max(even.values())), key=cells.__getitem__)


def _is_aligned(head: str) -> bool:
    """Whether runs of spaces pad the columns. Otherwise two spaces enclose an empty cell."""
    rows = [row for row in _split(head, " ")[0] if any(row)]
    as_cells, as_padding = (
        Counter(map(len, each)) for each in (rows, ([*filter(None, row)] for row in rows))
    )
    if not rows or "" not in (cell for row in rows for cell in row):
        return False
    return max(as_padding.values()) >= max(as_cells.values()) or "" in rows[0][1:]


def _names(header: list[str], body: list[list[str]], numbered: bool) -> list[str]:
    """The header, made as long as the rows where the difference has only one reading."""
    body = [row for row in body if len(row) > 1 and any(row)]
    if not body:
        return header
    width = Counter(map(len, body)).most_common(1)[0][0]
    if width <= len(header):
        return header if any(header[width:]) else header[:width]
    if not any(any(row[len(header) :]) for row in body):  # a separator ends each row
        return header + [""] * (width - len(header))
    if width == len(header) + 1 and numbered and all(row[0].isdigit() for row in body):
        return ["", *header]  # R quotes or aligns its row numbers, and gives them no header cell
    return header


def read_delimited(path: Path, encoding: str | None, max_rows: int) -> RawTable:
    text = read_text(path, encoding)
    head = text[:_HEAD_CHARACTERS]
    if "\0" in head[:16]:
        raise InputError(
            f"{path} is not a text table. If it is a workbook or a statistics file, give it its usual "
            "extension. If it is UTF-16 text, add --encoding utf-16."
        )
    separator = _separator(head)
    if is_aligned := separator == " " and _is_aligned(head):
        text = "\n".join(" ".join(_WORD.findall(line)) for line in text.splitlines())
        head = text[:_HEAD_CHARACTERS]
    rows, ends = _split(head, separator)
    at, header = find_header(rows)
    names = _names(header, rows[at + 1 :], numbered=is_aligned or head.startswith('"', ends[at]))
    require_size(text.count("\n") - at - 1, len(names), max_rows)
    body = pa.py_buffer(text.encode())[len(head[: ends[at]].encode()) :]
    del text
    pa.default_memory_pool().release_unused()
    if not body.size:
        return RawTable([RawColumn.of_values(name, []) for name in names], np.arange(0))
    table = _parse(body, names, _types(len(names), rows[at + 1 :]), separator, first_row=at + 2)
    table.separator = separator
    _require_closed_quotes(table, separator)
    return table


def _types(width: int, first_rows: list[list[str]]) -> list[pa.DataType]:
    """Each block of the file gets its own dictionaries, which only pays for columns whose values recur."""
    rows = [row for row in first_rows if len(row) == width]
    are_varied = [2 * len({row[k] for row in rows}) > len(rows) for k in range(width)]
    return [pa.string() if is_varied else pa.dictionary(pa.int32(), pa.string()) for is_varied in are_varied]


def _parse(
    body: pa.Buffer, names: list[str], types: list[pa.DataType], separator: str, first_row: int
) -> RawTable:
    skipped: list[int] = []
    notes: list[str] = []
    faults: list[str] = []

    def uneven(row: pyarrow.csv.InvalidRow) -> str:
        number, content = first_row + row.number - 1, row.text.strip(separator + ' \t"\x1a')
        # A remark may hold a comma or two. A row of answers that was cut short must not pass for one.
        first, *others = (cell.strip() for cell in content.split(separator))
        answers = sum(as_number(cell) is not None for cell in others)
        remark = is_remark(first) and 2 * row.actual_columns <= len(names) and answers < 2
        if content and not remark:
            faults.append(
                f"The header has {len(names)} cells, but row {number} has {row.actual_columns}: "
                f"{row.text[:60]!r}. Look for a lost or extra {separator!r}, or a quote that is not closed."
            )
            return "error"
        if content:
            notes.append(f"Row {number} ({content[:40]!r}) was not read as a person.")
        skipped.append(row.number - 1)
        return "skip"

    keys = [str(position) for position in range(len(names))]
    try:
        parsed = pyarrow.csv.read_csv(
            body,
            # Arrow numbers the uneven rows only when it reads on one thread.
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=1 << 22),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=uneven,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict(zip(keys, types, strict=True))),
        )
    except pa.ArrowInvalid as error:
        raise InputError(faults[0] if faults else f"A quote seems not to be closed ({error}).") from error
    rows = first_row + np.delete(np.arange(parsed.num_rows + len(skipped)), skipped)
    cells = parsed.columns
    columns: list[RawColumn] = []
    del parsed
    while cells:  # each is freed once it is narrowed, and ids, which usually come first, are done last
        columns.insert(0, RawColumn.of_arrow(names[len(cells) - 1], cells.pop().dictionary_encode()))
        pa.default_memory_pool().release_unused()
    return RawTable(columns, rows, notes)


def _require_closed_quotes(table: RawTable, separator: str) -> None:
    """An open quote swallows the rows below it, and may still leave a row of the right length."""
    cuts = max(len(table.columns) - 1, 2)
    for column in table.columns:
        for value in column.values:
            if "\n" in value and _is_rows(value.partition("\n")[2].split(separator), cuts):
                row = table.rows[column.holds(value).argmax()]
                raise InputError(f"Column {column.name!r}, row {row}: a quote opens and is not closed.")


def _is_rows(pieces: list[str], cuts: int) -> bool:
    """And not a long comment with many commas, which a space follows."""
    return len(pieces) > cuts and 2 * sum(piece.startswith(" ") for piece in pieces) < len(pieces)
