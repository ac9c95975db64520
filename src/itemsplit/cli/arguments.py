"""Kinds of argument that several commands take."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from itemsplit.errors import InputError

Flag = Annotated[bool, Parameter(negative=(), show_default=False)]
Names = Annotated[list[str] | None, Parameter(negative=(), json_list=False)]


def require_folder(out: Path) -> None:
    """Refuse a place that cannot hold results, before the work is done."""
    if (obstacle := next(path for path in (out, *out.parents) if path.exists())).is_file():
        raise InputError(f"--out needs a folder, and {obstacle} is a file.")
