"""Recognises what version 0.1.0 wrote. Its folders have no record."""

import json
import re
import statistics
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from itemsplit.atomic import checksum
from itemsplit.outputs.record import Entry

# A file that is newer than most of the others, by more than the time that a copy takes, has been edited.
COPY_SECONDS = 60
_LATEX = rb"% Needs \\usepackage\{booktabs"
_TABLES = ("table3", "table4", "drift", "table5", "assumptions", "table6", "agreement", "items")
# How each file starts.
_ANALYSIS = {
    "analysis.json": rb'\{\s*"format_version": 1,',
    "persons.csv": rb'.*"disagree"',
    "simulated.csv": rb"id,item01_t1,",
    **{f"tables/{name}.tex": _LATEX for name in _TABLES},
}
_TREE = {
    "tree.json": rb'\{.*"nodes": \[',
    "persons.csv": rb".*,leaf\n",
    "items.csv": rb"node,item,",
    "difficulties.tex": _LATEX,
    "difficulties.md": rb"\*\*Difficulties \(standard errors\)\*\*",
}


def entries(folder: Path) -> Iterator[tuple[str, Entry]]:
    yield from _study(folder).items()
    page = folder / "report.html"
    if page.is_file() and b"<footer>Made by itemsplit 0.1.0.</footer>" in (html := page.read_bytes()):
        for step, starts, figures in (("analysis", _ANALYSIS, "figures/*.png"), ("tree", _TREE, "tree.png")):
            if (folder / f"{step}.json").is_file():
                paths = [page, *_beside(folder, html, starts, figures)]
                written = statistics.median(path.stat().st_mtime for path in paths)
                for path in paths:
                    is_edited = path.stat().st_mtime >= written + COPY_SECONDS
                    checksums = [] if is_edited else [checksum(path.read_bytes())]
                    yield path.relative_to(folder).as_posix(), Entry(step, checksums)


def receipts(folder: Path) -> Iterator[tuple[Path, dict[str, str]]]:
    """Each job's receipt, the newest first, with its files' checksums by their path in `folder`."""
    for path in sorted(folder.glob("jobs/run-*/*.json"), reverse=True):
        try:
            files: dict[str, Any] = json.loads(path.read_bytes())["files"]
        except ValueError, KeyError, TypeError:
            continue
        yield path, {"/".join(Path(name).parts[2:]): made for name, made in files.items()}  # results/NAME/...


def _study(folder: Path) -> dict[str, Entry]:
    found: dict[str, Entry] = {}
    for _, files in receipts(folder):
        for name, made in files.items():
            if not name.startswith(("store/", "analyses/")):
                step = "estimates" if name == "estimates.parquet" else "summary"
                found.setdefault(name, Entry(step, [])).checksums.append(made)
    return found


def _beside(folder: Path, html: bytes, starts: dict[str, bytes], figures: str) -> Iterator[Path]:
    """The files that go with a page: they start as ours do, or the page holds the very picture."""
    for name, start in starts.items():
        if (path := folder / name).is_file() and re.match(start, path.read_bytes()):
            yield path
            if path.suffix == ".tex" and path.with_suffix(".csv").is_file():
                yield path.with_suffix(".csv")
    for path in filter(Path.is_file, folder.glob(figures)):
        if b64encode(path.read_bytes()) in html:
            yield path
            if (pdf := path.with_suffix(".pdf")).is_file() and b"Matplotlib pdf backend" in pdf.read_bytes():
                yield pdf
