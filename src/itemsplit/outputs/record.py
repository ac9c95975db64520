"""What a folder's record says of one file."""

from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from itemsplit.atomic import checksum

HEAD = 64  # bytes by which a file that was cut off is told from one that was replaced


class Entry(NamedTuple):
    step: str  # what made the file; empty once that no longer makes it
    checksums: list[str]  # of its content, and of the one before, which an interruption may leave in place
    key: str = ""  # of all that the step depended on
    size: int = 0
    head: str = ""


class State(Enum):
    ABSENT = auto()
    CURRENT = auto()
    OUTDATED = auto()
    CUT_OFF = auto()  # by the look of it. It is replaced only by a file that starts with all of it.
    EDITED = auto()
    FOREIGN = auto()


def state_of(path: Path, entry: Entry | None) -> State:
    if not path.exists() and not path.is_symlink():
        return State.ABSENT
    if entry is None or path.is_symlink() or not path.is_file():
        return State.FOREIGN
    content = path.read_bytes()
    if (found := checksum(content)) in entry.checksums:
        return State.CURRENT if found == entry.checksums[0] else State.OUTDATED
    if not content or (len(content) < entry.size and checksum(content[:HEAD]) == entry.head):
        return State.CUT_OFF
    return State.EDITED
