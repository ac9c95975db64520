"""Files that are whole or absent, whenever the program is stopped."""

import fcntl
import os
import secrets
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from itemsplit import interrupts

Content = str | bytes  # text is written as UTF-8


def as_bytes(content: Content) -> bytes:
    return content.encode() if isinstance(content, str) else content


def checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def write(path: str | Path, content: Content) -> None:
    """Write one file, making its folder if need be."""
    write_together({Path(path): content})


def write_together(files: Mapping[Path, Content]) -> None:
    """Every file is written under a temporary name before any takes its own, in the order given."""
    staged = {path: path.with_name(f".{path.name}.{secrets.token_hex(4)}.part") for path in files}
    with interrupts.deferred():
        try:
            for path, temporary in staged.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                temporary.write_bytes(as_bytes(files[path]))
            for path, temporary in staged.items():
                os.replace(temporary, path)
        finally:
            for temporary in filter(os.path.exists, staged.values()):
                temporary.unlink()


@contextmanager
def turn(path: Path) -> Iterator[None]:
    """Processes that name the same file or folder take turns, where the file system has locks."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o666)
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
