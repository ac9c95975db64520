"""What a run hands its jobs. They read nothing else of the config, so a later edit cannot reach them."""

import json
import os
import sys
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from itemsplit import atomic
from itemsplit.errors import WorkError
from itemsplit.study.design import config, sources
from itemsplit.study.design.config import Study

COMMAND = sys.executable, "-P", "-m", "itemsplit.job"  # which the orders and a rule follow
Task = tuple[int, int, int]  # a setup's index, and the first and last replication of a block


@dataclass(frozen=True)
class Orders:
    config: dict[str, Any]
    source: str  # the config's folder
    run: str  # the folder for receipts
    own_files: dict[str, str]  # the user's code, in base 64
    shelves: list[list[str]]
    batches: list[list[Task]]
    redo: list[str]  # what is to be computed again although it is stored: "data" or "fits"
    keys: dict[str, str]  # by step
    watched: dict[str, dict[str, list[str]]]  # by step and file: see `mark`
    code: dict[str, str]

    @staticmethod
    def freeze(study: Study) -> dict[str, str]:
        return {str(file): b64encode(sources.source(file)).decode() for file in study.own_files}

    def save(self, path: Path) -> None:
        atomic.write(path, json.dumps(asdict(self)))

    @classmethod
    def load(cls, path: Path) -> Orders:
        return cls(**json.loads(path.read_bytes()))

    def study(self) -> Study:
        files = {Path(file): b64decode(text) for file, text in self.own_files.items()}
        sources.freeze(files)
        return replace(config.describe(self.config, Path(self.source)), frozen_files=frozenset(files))


def mark(file: Path) -> list[str]:
    """Hashes of a file's bytes, which is quick to check, and of what counts in it."""
    return [sources.content(file), sources.fingerprint(file)]


class Watch:
    """Stops a job before it stores anything, if a file in its key is not as the plan found it."""

    def __init__(self, marks: Mapping[str, list[str]]) -> None:
        self.stamps = {file: _stamp(file) for file in marks}
        for file, (content, fingerprint) in marks.items():
            if not self.stamps[file] or not sources.is_still(Path(file), content, fingerprint):
                raise _changed(file)

    def check(self) -> None:
        """By the time of the last change, which also shows an edit that has been undone."""
        for file, stamp in self.stamps.items():
            if _stamp(file) != stamp:
                raise _changed(file)


def _stamp(file: str) -> tuple[int, ...] | None:
    try:
        status, link = os.stat(file), os.lstat(file)
    except FileNotFoundError:
        return None
    return status.st_ctime_ns, status.st_size, link.st_ctime_ns


def _changed(file: str) -> WorkError:
    return WorkError(
        f"{file} changed while the study ran. Nothing that depends on the change was stored. Run it again."
    )
