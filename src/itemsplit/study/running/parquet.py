"""Blocks of data sets and of fits, as Parquet."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from itemsplit.data.responses import MISSING
from itemsplit.errors import InputError
from itemsplit.study.design.pilots import restored
from itemsplit.study.generators.datasets import DataSet, scored
from itemsplit.study.running.store import FORMAT, Shelf

Columns = dict[str, np.ndarray]


def table(arrays: Mapping[str, Any], **facts: Any) -> pa.Table:
    return pa.table(arrays, metadata={"itemsplit": json.dumps({"format": FORMAT, **facts})})


def facts_of(schema: pa.Schema) -> dict[str, Any]:
    return json.loads(schema.metadata[b"itemsplit"])


def columns_of(read: pa.Table) -> Columns:
    """No answer is MISSING, and no other number NaN."""
    return {
        name: (
            column.fill_null(MISSING) if column.type == pa.int8() and column.null_count else column
        ).to_numpy()
        for name, column in zip(read.column_names, read.columns, strict=True)
    }


def _encoded(arrays: Mapping[str, Any], **facts: Any) -> bytes:
    block, sink = table(arrays, **facts), pa.BufferOutputStream()
    # Deltas pack small integers four times as fast as a dictionary does.
    packed = {field.name: "DELTA_BINARY_PACKED" for field in block.schema if pa.types.is_integer(field.type)}
    options = {"compression": "zstd", "use_dictionary": False, "write_statistics": False}
    pq.write_table(block, sink, column_encoding=packed, **options)
    return sink.getvalue().to_pybytes()


def _decoded(path: Path) -> tuple[Columns, dict[str, Any]]:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        read = file.read(use_threads=False)
    return columns_of(read), facts_of(read.schema)


def data_block(data_sets: Sequence[DataSet], replications: range, **facts: Any) -> bytes:
    """A row per replication and person, and a column per item and wave, as in a user's wide file."""
    first = data_sets[0]
    persons = [len(data.responses.answers) for data in data_sets]
    arrays = {"replication": np.repeat(np.array(replications, np.int32), persons)}
    by_column = np.concatenate(
        [data.responses.answers.reshape(len(data.responses.answers), -1).T for data in data_sets], axis=1
    )
    headers = answer_columns(first.responses.items, first.responses.answers.shape[1])
    for name, column in zip(headers, np.ascontiguousarray(by_column), strict=True):
        arrays[name] = pa.array(column, mask=column == MISSING if column.min() == MISSING else None)
    by_person = list(map(_person_columns, data_sets))
    if any(columns.keys() != by_person[0].keys() for columns in by_person):
        raise InputError(
            "generator: must give all of a setup's data sets `theta`, arms and clusters, or none."
        )
    for name in by_person[0]:
        arrays[name] = np.concatenate([columns[name] for columns in by_person])
    each = [
        {
            "persons": count,
            "categories": [len(codes) for codes in data.responses.codes],
            "groups": data.responses.groups,
            "setup": data.setup and data.setup.canonical(),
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
    names = {"covariates": list(first.covariates), "predictors": list(first.responses.covariates)}
    return _encoded(arrays, **shape, **names, each=each, **facts)


def get_data(shelf: Shelf, wanted: range) -> dict[int, DataSet]:
    data_sets = {}
    for block in shelf.blocks(wanted):
        columns, facts = _decoded(block.path)
        by_column = np.stack([columns.pop(name) for name in answer_columns(facts["items"], facts["waves"])])
        traits, end = [name for name in columns if name.startswith("theta")], 0
        for replication, each in enumerate(facts["each"], start=block.first):
            start, end = end, end + each["persons"]
            if replication in wanted:
                answers = by_column[:, start:end].T.reshape(each["persons"], facts["waves"], -1)
                own = {name: values[start:end] for name, values in columns.items()}
                by_person: dict[str, Any] = {
                    "groups": tuple(each.get("groups", ())),
                    "group": own.get("arm"),
                    "cluster": own.get("cluster"),
                    "covariates": {name: own[f"predictor_{name}"] for name in facts.get("predictors", ())},
                }
                data_sets[replication] = DataSet(
                    scored(answers, facts["items"], each["categories"], **by_person),
                    covariates={name: own[f"covariate_{name}"] for name in facts["covariates"]},
                    true_group=own.get("true_group"),
                    setup=None if each["setup"] is None else restored(each["setup"]),
                    theta=np.column_stack([own[name] for name in traits]) if traits else None,
                    **each["known"],
                )
    return data_sets


def answer_columns(items: Sequence[str], waves: int) -> list[str]:
    return [f"{item}_t{wave + 1}" for wave in range(waves) for item in items]


def _person_columns(data: DataSet) -> Columns:
    columns = {f"covariate_{name}": values for name, values in data.covariates.items()}
    columns |= {f"predictor_{name}": values for name, values in data.responses.covariates.items()}
    if data.theta is not None:
        columns |= {f"theta{wave}": values for wave, values in enumerate(data.theta.T, start=1)}
    others = {"true_group": data.true_group, "arm": data.responses.group, "cluster": data.responses.cluster}
    return columns | {name: values for name, values in others.items() if values is not None}


def fits_block(columns: Columns, **facts: Any) -> bytes:
    return _encoded(columns, **facts)


def get_fits(shelf: Shelf, count: int) -> tuple[Columns, Counter[str]]:
    """Replications 1 to `count`, however they were cut into blocks, and how many each version made."""
    merged: Columns = {}
    made_with = np.empty(count, object)
    for first, last, path in shelf.blocks(range(1, count + 1)):
        columns, facts = _decoded(path)
        made_with[first - 1 : last] = facts["made_with"]
        for name, values in columns.items():
            if name not in merged:
                merged[name] = np.full(count, "" if values.dtype == object else np.nan, values.dtype)
            merged[name][first - 1 : last] = values[: count - first + 1]
    return merged, Counter(made_with)
