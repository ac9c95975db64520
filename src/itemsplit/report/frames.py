"""A frame with a row for each person, as CSV. There may be millions."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from itemsplit.report import escape

DECIMALS = 6


def as_csv(frame: pd.DataFrame) -> bytes:
    """The index comes first. Users' text stays text in a spreadsheet."""
    ids = frame.index.to_frame(index=False)
    names = [f"id_{name}" if name in frame else str(name) for name in ids] + list(frame)
    columns: list[pa.Array] = []
    for _, values in (*ids.items(), *frame.items()):
        column = pa.array(values, from_pandas=True)
        if values.dtype.kind == "f" and len(columns) >= ids.shape[1]:
            column = pc.round(column, DECIMALS)
        elif values.dtype.kind == "O":
            column = pa.array(
                values.astype("str").map(escape.spreadsheet, na_action="ignore"), from_pandas=True
            )
        columns.append(column)
    text = pa.BufferOutputStream()
    csv.write_csv(pa.table(columns, names=[*map(escape.spreadsheet, names)]), text)
    return text.getvalue().to_pybytes()
