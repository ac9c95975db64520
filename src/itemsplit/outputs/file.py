"""One file that the user names, such as a saved model. Its folder's record tells ours from theirs."""

import os
from collections.abc import Iterable
from pathlib import Path

from itemsplit.atomic import Content
from itemsplit.errors import InputError
from itemsplit.outputs.folder import RECORD, Folder


class OutputFile:
    """It replaces only an earlier file of its own `kind`, and only one that nobody has edited."""

    def __init__(self, path: str | os.PathLike[str], kind: str) -> None:
        self.path = Path(path).expanduser()
        self.step = f"{kind} {self.path.name}"

    def require_free(self, inputs: Iterable[str | Path] = ()) -> None:
        """Refuse before any work."""
        if self.path.is_dir():
            raise InputError(f"{self.path} is a folder. Name a file.")
        if self.path.name == RECORD:
            raise InputError(f"{RECORD} is the name of the folder's record. Choose another.")
        inputs = [Path(path).expanduser() for path in inputs]
        Folder(self.path.parent).require_free([self.path.name], inputs, self.step)

    def write(self, content: Content) -> None:
        self.require_free()
        Folder(self.path.parent).publish({self.step: {self.path.name: content}})
