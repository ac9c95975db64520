"""Between NumPy and Parquet through bare buffers, since `pyarrow.array` and `to_numpy` import pandas."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from itemsplit.data.responses import MISSING
from itemsplit.study.datasets import DataSet, scored
from itemsplit.study.store import FORMAT, Shelf

Columns = dict[str, np.ndarray]


def arrow(values: np.ndarray, absent: np.ndarray | None = None) -> pa.Array:
    """Numbers, or strings in an array of objects."""
    valid = None if absent is None or not absent.any() else np.packbits(~absent, bitorder="little")
    if values.dtype.kind in "iuf":
        kind, buffers = pa.from_numpy_dtype(values.dtype), [np.ascontiguousarray(values)]
    else:
        texts = [text.encode(errors="replace") for text in values]
        offsets = np.cumsum([0, *map(len, texts)], dtype=np.int32)
        kind, buffers = pa.string(), [offsets, np.frombuffer(b"".join(texts), np.uint8)]
    return pa.Array.from_buffers(
        kind, len(values), [b if b is None else pa.py_buffer(b) for b in [valid, *buffers]]
    )


def numpy(column: pa.ChunkedArray) -> np.ndarray:
    """Nulls occur only among answers, and become MISSING."""
    if pa.types.is_string(column.type):
        return np.array(column.to_pylist(), object)
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    valid, content = array.buffers()
    values = np.from_dlpack(pa.Array.from_buffers(array.type, len(array), [None, content]))
    if not array.null_count:
        return values
    return np.where(
        np.unpackbits(np.frombuffer(valid, np.uint8), count=len(array), bitorder="little"), values, MISSING
    )


def table(arrays: Mapping[str, pa.Array], **facts: Any) -> pa.Table:
    metadata = {"itemsplit": json.dumps({"format": FORMAT, **facts})}
    return pa.Table.from_arrays(list(arrays.values()), names=list(arrays), metadata=metadata)


def _encoded(arrays: Mapping[str, pa.Array], **facts: Any) -> bytes:
    # Deltas pack small integers four times as fast as a dictionary does.
    packed = {
        name: "DELTA_BINARY_PACKED" for name, array in arrays.items() if pa.types.is_integer(array.type)
    }
    sink = pa.BufferOutputStream()
    options = {"compression": "zstd", "use_dictionary": False, "write_statistics": False}
    pq.write_table(table(arrays, **facts), sink, column_encoding=packed, **options)
    return sink.getvalue().to_pybytes()


def _decoded(path: Path) -> tuple[Columns, dict[str, Any]]:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        read = file.read(use_threads=False)
    columns = dict(zip(read.column_names, map(numpy, read.columns), strict=True))
    return columns, json.loads(read.schema.metadata[b"itemsplit"])


def put_data(shelf: Shelf, replications: range, data_sets: Sequence[DataSet], **facts: Any) -> None:
    """A row per replication and person, and a column per item and wave, as in a user's wide file."""
    first = data_sets[0]
    persons = [len(data.responses.answers) for data in data_sets]
    arrays = {"replication": arrow(np.repeat(np.array(replications, np.int32), persons))}
    by_column = np.concatenate(
        [data.responses.answers.reshape(len(data.responses.answers), -1).T for data in data_sets], axis=1
    )
    names = answer_columns(first.responses.items, first.responses.answers.shape[1])
    arrays |= {name: arrow(column, column < 0) for name, column in zip(names, by_column, strict=True)}
    for name in _person_columns(first):
        arrays[name] = arrow(np.concatenate([_person_columns(data)[name] for data in data_sets]))
    each = [
        {
            "persons": count,
            "categories": [len(codes) for codes in data.responses.codes],
            "known": {
                "dependent": list(data.dependent),
                "drifting": list(data.drifting),
                "inert": bool(data.inert),
                "truth": dict(data.truth),
            },
        }
        for count, data in zip(persons, data_sets, strict=True)
    ]
    shape = {"items": first.responses.items, "waves": first.responses.answers.shape[1]}
    shelf.put(replications, _encoded(arrays, **shape, covariates=list(first.covariates), each=each, **facts))


def get_data(shelf: Shelf, wanted: range) -> dict[int, DataSet]:
    data_sets = {}
    for block in shelf.blocks(wanted):
        columns, facts = _decoded(block.path)
        by_column = np.stack([columns.pop(name) for name in answer_columns(facts["items"], facts["waves"])])
        end = 0
        for replication, each in enumerate(facts["each"], start=block.first):
            rows = slice(end, end := end + each["persons"])
            if replication in wanted:
                answers = by_column[:, rows].T.reshape(each["persons"], facts["waves"], -1)
                data_sets[replication] = DataSet(
                    scored(answers, facts["items"], each["categories"]),
                    covariates={name: columns[f"covariate_{name}"][rows] for name in facts["covariates"]},
                    true_group=columns["true_group"][rows] if "true_group" in columns else None,
                    **each["known"],
                )
    return data_sets


def answer_columns(items: Sequence[str], waves: int) -> list[str]:
    return [f"{item}_t{wave + 1}" for wave in range(waves) for item in items]


def _person_columns(data: DataSet) -> Columns:
    columns = {f"covariate_{name}": values for name, values in data.covariates.items()}
    return columns if data.true_group is None else columns | {"true_group": data.true_group}


def put_fits(shelf: Shelf, replications: range, columns: Columns, **facts: Any) -> None:
    shelf.put(replications, _encoded({name: arrow(values) for name, values in columns.items()}, **facts))


def get_fits(shelf: Shelf, count: int) -> Columns:
    """Replications 1 to `count` in order, the same however they were cut into blocks."""
    merged: Columns = {}
    for first, last, path in shelf.blocks(range(1, count + 1)):
        for name, values in _decoded(path)[0].items():
            if name not in merged:
                merged[name] = np.full(count, "" if values.dtype == object else np.nan, values.dtype)
            merged[name][first - 1 : last] = values[: count - first + 1]
    # A column may owe its presence to a replication beyond `count`.
    return {
        name: values
        for name, values in merged.items()
        if values.dtype == object or not np.isnan(values).all()
    }
