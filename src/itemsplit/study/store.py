"""Finished blocks of replications, kept under a hash of all that they depend on.

    results/<name>/store/v1/data/<key>/000001-000100.<checksum>.parquet
    results/<name>/store/v1/fits/<key>/000001-000100.<checksum>.parquet

A changed seed, setup or source gives another key, so nothing is stale, and nothing is overwritten.
"""

import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, product
from pathlib import Path
from typing import NamedTuple

from itemsplit import atomic
from itemsplit.study import sources
from itemsplit.study.catalogue import HERE, Function
from itemsplit.study.config import Condition, Study

FORMAT = 1  # of the stored files. It is in their path and in their metadata.


def checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


class Block(NamedTuple):
    first: int
    last: int
    path: Path


class Shelf:
    """The blocks of one key. A file that is cut off or altered counts as absent."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._whole: dict[Path, bool] = {}

    @cached_property
    def _blocks(self) -> list[Block]:
        names = sorted(os.listdir(self.folder)) if self.folder.is_dir() else []
        matches = filter(None, (re.fullmatch(r"(\d+)-(\d+)\.\w{8}\.parquet", name) for name in names))
        return [Block(int(match[1]), int(match[2]), self.folder / match[0]) for match in matches]

    def blocks(self, wanted: range) -> list[Block]:
        """Those that hold any of these replications. They may hold others too, and may overlap."""
        near = [block for block in self._blocks if block.first < wanted.stop and block.last >= wanted.start]
        for _, _, path in near:
            if path not in self._whole:
                self._whole[path] = checksum(path.read_bytes()) == path.name.split(".")[1]
        return [block for block in near if self._whole[block.path]]

    def missing(self, wanted: range) -> Iterator[range]:
        """The runs of these replications that no block holds."""
        absent = set(wanted).difference(*(range(first, last + 1) for first, last, _ in self.blocks(wanted)))
        for is_absent, run in groupby(wanted, absent.__contains__):
            if is_absent:
                numbers = list(run)
                yield range(numbers[0], numbers[-1] + 1)

    def put(self, replications: range, content: bytes) -> None:
        first, last = replications[0], replications[-1]
        path = self.folder / f"{first:06d}-{last:06d}.{checksum(content)}.parquet"
        known = self._blocks  # listed before the new file is there
        atomic.write(path, content)
        self._whole[path] = True
        if (block := Block(first, last, path)) not in known:
            known.append(block)


@dataclass(frozen=True)
class Cell:
    """One method and model in one setup."""

    model: str
    method: Function
    fits: Shelf


@dataclass(frozen=True)
class Stored:
    """Where a setup's data sets and fits are."""

    condition: Condition
    data: Shelf
    cells: list[Cell]


def root(study: Study) -> Path:
    return study.folder / "store" / f"v{FORMAT}"


def layout(study: Study) -> list[Stored]:
    settings, generator = study.settings, study.generator
    # The code around a generator or a method shapes what is stored, too.
    around_users = [sources.content(HERE / name) for name in ("calls.py", "datasets.py", "own_generator.py")]
    around_users += [sources.content(study.source / name) for name in settings.inputs]
    drawing = [
        generator.function,
        generator.digest,
        generator.family or [around_users, sources.digest(sources.READER)],
    ]
    recording = [settings.item_parameters, sources.content(HERE / "outcomes.py")]
    shelves: dict[Path, Shelf] = {}  # levels that differ only in name share their results

    def shelf(kind: str, *parts: object) -> Shelf:
        folder = root(study) / kind / sources.key(*parts)
        return shelves.setdefault(folder, Shelf(folder))

    stored = []
    for condition in study.conditions:
        data = shelf("data", settings.seed, condition.values, drawing)
        cells = []
        for model, method in product(settings.model, study.methods):
            call = [model, method.function, method.arguments, method.digest, method.family or around_users]
            cells.append(Cell(model, method, shelf("fits", data.folder.name, call, recording)))
        stored.append(Stored(condition, data, cells))
    return stored


def unused(study: Study) -> list[Path]:
    """The folders of results that this config, with today's code, does not ask for."""
    used = {
        shelf.folder for each in layout(study) for shelf in (each.data, *(cell.fits for cell in each.cells))
    }
    return sorted(
        folder for folder in root(study).parent.glob("v*/*/*") if folder.is_dir() and folder not in used
    )
