"""`itemsplit codebook`."""

import sys
from pathlib import Path

from itemsplit.cli.options import ReadOptions, sources
from itemsplit.errors import InputError
lazy from itemsplit.reading import reader


def codebook(file: Path, /, *more: Path, out: Path | None = None, reading: ReadOptions | None = None) -> None:
    """Print how a file is read, as YAML that you can edit and pass back with --codebook.

    Parameters
    ----------
    file
        A table of answers, as for fit.
    more
        Further files, if each wave has its own.
    out
        A new file to write it to. Default: standard output.
    """
    if out is not None and out.expanduser().exists():
        raise InputError(f"--out: {out} exists, and a codebook may hold your edits. Choose another name.")
    found = reader.codebook(sources(file, more), **(reading or ReadOptions()).keywords())
    if out is None:
        sys.stdout.buffer.write(found.to_yaml().encode())
    else:
        with out.expanduser().open("xb") as target:
            target.write(found.to_yaml().encode())
    if found.layout.questions:
        print("itemsplit: this is a draft. Settle its `questions`, and then delete them.", file=sys.stderr)
