"""Finished blocks of replications, kept under a hash of all that they depend on.

    results/<name>/store/v1/data/<key>/000001-000100.<checksum>.parquet
    results/<name>/store/v1/fits/<key>/000001-000100.<checksum>.parquet

A changed seed, setup or source gives another key, so nothing is stale, and nothing is overwritten.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, product
from pathlib import Path
from typing import NamedTuple

from itemsplit import atomic
from itemsplit.study.design.catalogue import Function
from itemsplit.study.design.config import Condition, Study

FORMAT = 1  # of the stored files. It is in their path and in their metadata.
BLOCK_NAME = re.compile(r"(\d{6})-(\d{6})\.([0-9a-f]{8})\.parquet")
SECONDS = "(seconds)"  # the column of a block of fits that says how long each took
PAGE = 32  # replications. Blocks are indexed by the pages that they touch, so a look-up never scans them all.


class StoredBlock(NamedTuple):
    first: int
    last: int
    path: Path


class Shelf:
    """The blocks of one key. A file that is cut off or altered counts as absent."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._whole: dict[StoredBlock, bool] = {}

    @cached_property
    def _by_page(self) -> dict[int, set[StoredBlock]]:
        pages = defaultdict(set)
        names = os.listdir(self.folder) if self.folder.is_dir() else []
        for match in filter(None, map(BLOCK_NAME.fullmatch, names)):
            block = StoredBlock(int(match[1]), int(match[2]), self.folder / match[0])
            for page in _pages(range(block.first, block.last + 1)):
                pages[page].add(block)
        return pages

    def _near(self, wanted: range) -> list[StoredBlock]:
        listed = {block for page in _pages(wanted) for block in self._by_page[page]}
        return sorted(block for block in listed if block.first < wanted.stop and block.last >= wanted.start)

    def blocks(self, wanted: range) -> list[StoredBlock]:
        """Those that hold any of these replications. They may hold others too, and may overlap."""
        return [block for block in self._near(wanted) if self._is_whole(block)]

    def _is_whole(self, block: StoredBlock) -> bool:
        if block not in self._whole:
            try:
                self._whole[block] = atomic.checksum(block.path.read_bytes()) == block.path.name.split(".")[1]
            except FileNotFoundError:  # another job discarded it
                self._whole[block] = False
        return self._whole[block]

    def missing(self, wanted: range) -> Iterator[range]:
        """The runs of these replications that no block holds."""
        held = (
            range(max(first, wanted.start), min(last + 1, wanted.stop))
            for first, last, _ in self.blocks(wanted)
        )
        absent = set(wanted).difference(*held)
        for is_absent, run in groupby(wanted, absent.__contains__):
            if is_absent:
                numbers = list(run)
                yield range(numbers[0], numbers[-1] + 1)

    def put(self, replications: range, content: bytes) -> None:
        first, last = replications[0], replications[-1]
        block = StoredBlock(
            first, last, self.folder / f"{first:06d}-{last:06d}.{atomic.checksum(content)}.parquet"
        )
        atomic.write(block.path, content)
        self._whole[block] = True
        for page in _pages(replications):
            self._by_page[page].add(block)

    def discard(self, replications: range) -> None:
        """So that they are computed again."""
        for block in self._near(replications):
            block.path.unlink(missing_ok=True)
            self._whole[block] = False


def _pages(replications: range) -> range:
    return range(replications.start // PAGE, (replications.stop - 1) // PAGE + 1)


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


def layout(study: Study, keys: Sequence[Sequence[str]]) -> list[Stored]:
    """`keys` has for each setup the key of its data sets, and then those of its fits by model and method."""
    shelves: dict[Path, Shelf] = {}  # levels that differ only in name share their results

    def shelf(kind: str, key: str) -> Shelf:
        folder = root(study) / kind / key
        return shelves.setdefault(folder, Shelf(folder))

    arms = list(product(study.settings.model, study.methods))
    return [
        Stored(
            condition,
            shelf("data", data),
            [
                Cell(model, method, shelf("fits", key))
                for (model, method), key in zip(arms, fits, strict=True)
            ],
        )
        for condition, (data, *fits) in zip(study.conditions, keys, strict=True)
    ]
