"""What REDCap writes that is no answer, and what it hides in the name of an event."""

import re

import numpy as np

from itemsplit.data.cells import as_code, is_missing
from itemsplit.reading.table import RawColumn, RawTable

EVENT_ARM = re.compile(r"_arm_(\d+)$| \(arm (\d+): .*\)$", re.IGNORECASE)
_CHECKBOX = re.compile(r".+___\w+|.+\(choice=.*\)")
_FORM_STATUS = re.compile(r".+_complete([_.].+)?|Complete\?")


def blank_unopened_forms(table: RawTable) -> None:
    """Every checkbox of a form that nobody opened is 0, and the form's status, which follows them, is 0."""
    boxes: list[RawColumn] = []
    for column in table.columns:
        if _CHECKBOX.fullmatch(column.name):
            boxes.append(column)
        elif boxes and _FORM_STATUS.fullmatch(column.name):
            _blank(table, boxes, column)
            boxes = []


def _is_zero(column: RawColumn) -> np.ndarray:
    return column.spread(
        [is_missing(v) or as_code(v) in (0, "unchecked", "incomplete") for v in column.values]
    )


def _blank(table: RawTable, boxes: list[RawColumn], status: RawColumn) -> None:
    incomplete, unticked = _is_zero(status), np.logical_and.reduce(list(map(_is_zero, boxes)))
    if not (rows := incomplete & unticked & boxes[0].given()).any():
        return
    which = f"Rows in which {status.name!r} is incomplete and no box is ticked: {table.first_rows(rows)}."
    if 2 * (incomplete & ~unticked).sum() > (~unticked).sum():
        table.notes.append(f"{which} They count as answers, since most forms with ticks are incomplete too.")
        return
    table.notes.append(f"{which} Their boxes were read as missing.")
    for column in boxes:
        column.blank(rows)


def add_arms(table: RawTable, events: RawColumn) -> None:
    """A column for the arm of each row, where the events' names show several."""
    found = [EVENT_ARM.search(value) for value in events.values]
    arms = [f"arm_{each[1] or each[2]}" if each else "" for each in found]
    if len(set(arms) - {""}) > 1:
        name = "redcap_arm" if "arm" in map(as_code, table.names) else "arm"
        table.arms = RawColumn.of_values(name, arms, events.index)
        table.columns.append(table.arms)
