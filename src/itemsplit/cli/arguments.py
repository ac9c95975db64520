"""Kinds of argument that several commands take."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from itemsplit.errors import InputError

Flag = Annotated[bool, Parameter(negative=(), show_default=False)]
Names = Annotated[list[str] | None, Parameter(negative=(), json_list=False)]


def require_folder(out: Path, file: Path, written: Iterable[str]) -> None:
    """Refuse at once a place that cannot hold the results, or where they would replace the input."""
    if not (nearest := next(path for path in (out, *out.parents) if path.exists())).is_dir():
        raise InputError(f"--out needs a folder, and {nearest} is a file.")
    if file.resolve() in [(out / name).resolve() for name in written]:
        raise InputError(f"The report would overwrite {file}. Choose another folder for --out.")
