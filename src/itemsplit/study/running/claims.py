"""Which config stored what. Configs of the same name share a store, and none may clean away another's."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from itemsplit import atomic
from itemsplit.study.design import sources
from itemsplit.study.design.config import Study
from itemsplit.study.running import store
from itemsplit.study.running.store import Stored


class Unused(NamedTuple):
    """The blocks that a config does not ask for."""

    own: list[Path]  # that it alone has stored
    others: list[Path]  # that another config stored, or one that is not known


class Claims:
    def __init__(self, study: Study, config: Path, layout: Iterable[Stored]) -> None:
        self.root = store.root(study)
        self.file = self.root.parent / "configs" / f"{sources.key(os.path.relpath(config.resolve()))}.json"
        shelves = (shelf for each in layout for shelf in (each.data, *(cell.fits for cell in each.cells)))
        self.used = {self._name(shelf.folder) for shelf in shelves}

    def add(self) -> None:
        if not self.used <= (claimed := _read(self.file)):
            atomic.write(self.file, json.dumps(sorted(claimed | self.used)))

    def unused(self) -> Unused:
        by_others = set().union(
            *(_read(path) for path in self.file.parent.glob("*.json") if path != self.file)
        )
        own_alone, found = _read(self.file) - by_others, Unused([], [])
        for path in sorted(self.root.glob("*/*/*.parquet")):
            shelf = self._name(path.parent)
            is_block = store.BLOCK_NAME.fullmatch(path.name) and shelf.startswith(("data/", "fits/"))
            is_here = path.resolve() == self.root.resolve() / shelf / path.name  # and not behind a link
            if is_block and is_here and shelf not in self.used:
                (found.own if shelf in own_alone else found.others).append(path)
        return found

    def remove(self, blocks: Iterable[Path]) -> None:
        for path in blocks:
            path.unlink()
            with suppress(OSError):  # a folder that holds anything else stays
                path.parent.rmdir()
        if self.file.exists():
            atomic.write(self.file, json.dumps(sorted(self.used)))

    def _name(self, shelf: Path) -> str:
        return shelf.relative_to(self.root).as_posix()


def _read(file: Path) -> set[str]:
    try:
        return set(json.loads(file.read_bytes()))
    except FileNotFoundError, ValueError:
        return set()
