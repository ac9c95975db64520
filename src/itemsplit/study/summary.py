"""From the stored fits to `estimates.parquet`, and to the rows and details that the report shows."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from itemsplit import atomic
from itemsplit.errors import InputError, did_you_mean
from itemsplit.study import conclusions, parquet, results, store
from itemsplit.study.config import Study
from itemsplit.study.measures import performance
from itemsplit.study.outcomes import PARTS
from itemsplit.study.results import Fits, Series
from itemsplit.study.store import Cell, Stored
from itemsplit.study.truth import ITEM_PARAMETER

ZIP_LINES = 250


class Part(NamedTuple):
    """One method and model in one setup, with the number of replications that count."""

    stored: Stored
    cell: Cell
    replications: int

    @property
    def labels(self) -> dict[str, Any]:
        return self.stored.condition.labels | {"model": self.cell.model, "method": self.cell.method.name}


def summarise(study: Study) -> tuple[dict[str, Any], list[Path]]:
    """Writes the estimates, one part at a time. Returns the findings, and the blocks that they rest on."""
    parts, imprecise = [], []
    for stored in store.layout(study):
        *_, count = results.counts(study, stored)
        parts += [Part(stored, cell, count) for cell in stored.cells]
        if study.settings.target_mcse and results.imprecision(study, stored, count) > 1:
            imprecise.append(stored.condition.labels)

    rows: list[dict[str, Any]] = []
    trouble: dict[tuple[str, ...], dict[str, Any]] = {}
    errors: dict[tuple[str, str, str], list[np.ndarray]] = defaultdict(list)
    for part in parts:
        fits = results.read(*part)
        for name, series in fits.estimands.items():
            rows.append(part.labels | _measures(name, series, fits))
            if _is_headline(name) and not math.isnan(rows[-1]["coverage"]):
                errors[part.cell.model, part.cell.method.name, name].append(_intervals(series))
        _note_trouble(trouble, part, fits)

    estimands = list(dict.fromkeys(row["estimand"] for row in rows))
    for name in study.settings.target_mcse if isinstance(study.settings.target_mcse, dict) else ():
        if name not in estimands:
            raise InputError(f"target_mcse: {name}: no method estimates it. {did_you_mean(name, estimands)}")

    _write_estimates(study.folder / "estimates.parquet", parts, estimands)
    with_truth = {row["estimand"] for row in rows if not math.isnan(row["truth"])}
    findings = {
        "rows": rows,
        "factors": study.factors,
        "headline": [name for name in estimands if name in with_truth and _is_headline(name)],
        "item_parameters": list(filter(ITEM_PARAMETER.fullmatch, estimands)),
        "conclusions": conclusions.judge(study, rows),
        "trouble": list(trouble.values()),
        "zips": [_zip(*key, np.concatenate(found, axis=1)) for key, found in errors.items()],
        "imprecise": imprecise,
        "fits": sum(part.replications for part in parts),
    }
    blocks = {
        block.path for part in parts for block in part.cell.fits.blocks(range(1, part.replications + 1))
    }
    return findings, sorted(blocks)


def _is_headline(estimand: str) -> bool:
    return not (estimand.startswith("sigma") or ITEM_PARAMETER.fullmatch(estimand))


def _measures(name: str, series: Series, fits: Fits) -> dict[str, Any]:
    usable = np.isfinite(series.estimate)
    truths = series.truth[np.isfinite(series.truth)]  # a user's generator may draw them
    row = {
        "estimand": name,
        "truth": float(truths.mean()) if len(truths) else math.nan,
        "n_ok": int(usable.sum()),
    }
    row |= performance(*series)
    row |= {
        "n_flagged": int((usable & (fits.status != "ok")).sum()),
        "n_failed": int((~usable).sum()),
        "n_interval": int((usable & ~np.isnan(series.lower)).sum()),
        "replications": len(usable),
    }
    # Ten digits are far beyond Monte Carlo error, and spare the reader 0.30000000000000004.
    return {key: float(f"{value:.10g}") if isinstance(value, float) else value for key, value in row.items()}


def _note_trouble(trouble: dict[tuple[str, ...], dict[str, Any]], part: Part, fits: Fits) -> None:
    """Count the fits of each status other than `ok`, and keep the first as an example."""
    for at in np.flatnonzero(fits.status != "ok").tolist():
        kind = {"model": part.cell.model, "method": part.cell.method.name, "status": fits.status[at]}
        example = {"setup": part.stored.condition.labels, "replication": at + 1, "reason": fits.reason[at]}
        trouble.setdefault(tuple(kind.values()), kind | example | {"count": 0})["count"] += 1


def _intervals(series: Series) -> np.ndarray:
    """Each interval's ends less the truth, and how far off its estimate is in units of its reach."""
    lower, upper = series.lower - series.truth, series.upper - series.truth
    error = series.estimate - series.truth
    with np.errstate(all="ignore"):
        distance = np.abs(error / (error - np.where(error > 0, lower, upper)))
    found = np.array([lower, upper, distance])
    return found[:, np.isfinite(found).all(axis=0)]


def _zip(model: str, method: str, estimand: str, intervals: np.ndarray) -> dict[str, Any]:
    """A zip plot's lines: evenly spaced ranks of the intervals of all setups."""
    count = intervals.shape[1]
    ranks = np.linspace(0, count - 1, min(count, ZIP_LINES)).round().astype(int)
    lower, upper, _ = intervals[:, np.argsort(intervals[2], kind="stable")[ranks]].round(5).tolist()
    return {"model": model, "method": method, "estimand": estimand, "lower": lower, "upper": upper}


def _write_estimates(path: Path, parts: list[Part], estimands: list[str]) -> None:
    tables = _tables(parts, estimands)
    first = next(tables)
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
    atomic.write(path, sink.getvalue().to_pybytes())


def _tables(parts: list[Part], estimands: list[str]) -> Iterator[pa.Table]:
    types = {key: {type(part.labels[key]) for part in parts} - {type(None)} for key in parts[0].labels}
    for part in parts:
        fits, count, arrays = results.read(*part), part.replications, {}
        for key, label in part.labels.items():
            if types[key] and types[key] <= {int, float}:
                values = np.full(count, label or 0, float if float in types[key] else int)
            else:
                values = np.full(count, str(label), object)
            arrays[key] = parquet.arrow(values, np.full(count, label is None))
        arrays["replication"] = parquet.arrow(np.arange(1, count + 1))
        arrays |= {"status": parquet.arrow(fits.status), "reason": parquet.arrow(fits.reason)}
        nothing = [np.full(count, np.nan)] * len(Series._fields)
        for name in estimands:
            stem = f"{name}_estimate" if name in (*types, "replication") else name  # a user may estimate `mu`
            for end, values in zip((*PARTS, "_truth"), fits.estimands.get(name, nothing), strict=True):
                arrays[stem + end] = parquet.arrow(values, np.isnan(values))
        yield parquet.table(arrays)
