"""`estimates.parquet`: a row for every fit. With the config in its metadata, all else follows from it."""

import json
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from itemsplit.atomic import checksum
from itemsplit.errors import InputError, did_you_mean
from itemsplit.outputs import unrecorded
from itemsplit.study.design import portable
from itemsplit.study.design.config import Study
from itemsplit.study.methods.outcomes import PARTS
from itemsplit.study.running import parquet
from itemsplit.study.running.calls import Caller
from itemsplit.study.running.store import FORMAT, Stored
from itemsplit.study.summary import own_measures, precision, series
from itemsplit.study.summary.series import Fits, Series

FILE = "estimates.parquet"
ENDS = (*PARTS, "_truth")  # of an estimand's columns, in the order of a Series


def collect(study: Study, layout: list[Stored], **facts: Any) -> tuple[bytes, list[np.ndarray]]:
    """The file's content, from the store, and the seconds that each row group's fits took.

    Each method and model in each setup is a row group.
    """
    parts = []
    for stored in layout:
        *_, count = precision.counts(study, stored)
        parts += [(stored, cell, count) for cell in stored.cells]

    # The store is read twice, since the columns must be known first and all fits might not fit in memory.
    estimands: dict[str, Any] = {}
    made_with: Counter[str] = Counter()
    caller, own, times = Caller(study), [], []
    for part in parts:
        fits, versions, seconds = series.from_store(*part)
        estimands |= dict.fromkeys(fits.estimands)
        made_with += versions
        times.append(seconds)
        own.append(own_measures.compute(caller, study, fits))
    facts |= {"measures": own} if study.measures else {}
    for name in study.settings.target_mcse if isinstance(study.settings.target_mcse, dict) else ():
        if name not in estimands:
            raise InputError(f"target_mcse: {name}: no method estimates it. {did_you_mean(name, estimands)}")

    types = {
        key: _type([each.labels[key] for each in study.conditions]) for key in study.conditions[0].labels
    }
    tables = (
        parquet.table(
            _arrays(series.from_store(*part)[0], types, list(estimands)), made_with=made_with, **facts
        )
        for part in parts
    )
    first, sink = next(tables), pa.BufferOutputStream()
    with pq.ParquetWriter(sink, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
    return sink.getvalue().to_pybytes(), times


def _type(levels: list[Any]) -> pa.DataType:
    kinds = set(map(type, levels)) - {type(None)}
    return pa.int64() if kinds == {int} else pa.float64() if kinds and kinds <= {int, float} else pa.string()


def _arrays(fits: Fits, types: dict[str, pa.DataType], estimands: list[str]) -> dict[str, Any]:
    count, arrays = len(fits.status), {}
    for key, label in fits.labels.items():
        kind = types.get(key, pa.string())
        level = str(label) if kind == pa.string() and label is not None else label
        arrays[key] = pa.repeat(pa.scalar(level, kind), count)
    arrays |= {"replication": np.arange(1, count + 1), "status": fits.status, "reason": fits.reason}
    nothing = [np.full(count, np.nan)] * len(Series._fields)
    for name in estimands:
        is_taken = name in (*fits.labels, "replication")  # a user may estimate `mu`
        stem = f"{name}_estimate" if is_taken else name
        for end, values in zip(ENDS, fits.estimands.get(name, nothing), strict=True):
            arrays[stem + end] = pa.array(values, mask=np.isnan(values))
    return arrays


class Estimates:
    """The file, as any version wrote it."""

    def __init__(self, content: bytes) -> None:
        try:
            self.file = pq.ParquetFile(pa.BufferReader(content))
            self.facts = parquet.facts_of(self.file.schema_arrow)
        except pa.ArrowException, OSError, KeyError, TypeError:
            raise InputError(f"{FILE} is damaged, or was not written by itemsplit.") from None
        if self.facts["format"] > FORMAT:
            raise InputError(f"{FILE} is in a newer format ({self.facts['format']}). Upgrade itemsplit.")
        self.checksum = checksum(content)
        self.version: str = self.facts.get("version", "0.1.0")

    def config(self, folder: Path) -> dict[str, Any] | None:
        """The one that was run. Version 0.1.0 kept it in the plan of the run that wrote this very file."""
        if "config" in self.facts:
            return self.facts["config"]
        for receipt, files in unrecorded.receipts(folder):
            if files.get(FILE) == self.checksum and (plan := receipt.with_name("plan.json")).is_file():
                return portable.without_folders(json.loads(plan.read_bytes())["config"])
        return None

    def of_setup(self, study: Study, index: int) -> list[Fits]:
        """Its fits, by model and method."""
        arms, condition = list(product(study.settings.model, study.methods)), study.conditions[index]
        if self.file.num_row_groups != len(study.conditions) * len(arms):
            raise InputError(f"{FILE} holds other setups, models or methods than the config has.")
        found = []
        for at, (model, method) in enumerate(arms, start=index * len(arms)):
            group = self.file.read_row_group(at, use_threads=False)
            labels = condition.labels | {"model": model, "method": method.name}
            _require_labels(group, labels)
            columns = parquet.columns_of(group.drop_columns([*labels, "replication"]))
            for key, end in product([*labels, "replication"], ENDS):
                if f"{key}_estimate{end}" in columns:
                    columns[key + end] = columns.pop(f"{key}_estimate{end}")
            found.append(series.from_columns(condition, model, method, columns))
        return found


def _require_labels(group: pa.Table, labels: dict[str, Any]) -> None:
    for key, label in labels.items():
        if key not in group.column_names or group[key][0].as_py() not in (label, str(label)):
            raise InputError(f"{FILE} does not hold the config's setups: it lacks {key} = {label}.")
