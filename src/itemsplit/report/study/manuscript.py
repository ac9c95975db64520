"""A user's LaTeX manuscript, compiled against a study's tables, figures and numbers."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from itemsplit.errors import InputError, WorkError

_NAMING = (
    r"input|include|includegraphics|bibliography|bibliographystyle|addbibresource|usepackage|documentclass"
)
_NAMES = re.compile(rf"\\(?:{_NAMING})\*?\s*(?:\[[^\]]*\])?\s*\{{([^}}]+)\}}")
_SUFFIXES = ("", ".tex", ".bib", ".bst", ".sty", ".cls", ".pdf", ".png", ".jpg")
MOST_PASSES = 5


def sources(manuscript: Path, results: Path) -> list[Path]:
    """The manuscript and the user's files that it names. An edit to one of them compiles it again."""
    if not manuscript.is_file():
        raise InputError(f"manuscript: {manuscript} is not a file.")
    found = [manuscript]
    for file in found:
        text = file.read_bytes().decode("latin-1") if file.suffix in (".tex", ".sty", ".cls") else ""
        names = (name.strip() for listed in _NAMES.findall(text) for name in listed.split(","))
        for path in (manuscript.parent / (name + suffix) for name in names for suffix in _SUFFIXES):
            if (
                os.path.isfile(path)
                and path not in found
                and not path.resolve().is_relative_to(results.resolve())
            ):
                found.append(path)
    return found


def compiled(manuscript: Path, results: Path) -> bytes:
    """`\\input{table2}` finds the study's file before any copy that lies beside the manuscript."""
    if not shutil.which("pdflatex"):
        raise WorkError(
            "manuscript: needs pdflatex, which is not installed. The tables and figures are made."
        )
    with tempfile.TemporaryDirectory() as folder:
        # Links, since TeX gives a meaning to many of the signs that a path may hold.
        (scratch := Path(folder)).joinpath("results").symlink_to(results.absolute())
        (scratch / "source").symlink_to(manuscript.absolute().parent)
        (scratch / "itemsplit-main.tex").symlink_to(manuscript.absolute())
        places = os.pathsep.join([f"{folder}/results", f"{folder}/source", folder])
        searched = {
            name: places + os.pathsep + os.environ.get(name, "")
            for name in ("TEXINPUTS", "BIBINPUTS", "BSTINPUTS")
        }

        def run(*command: str, where: Path) -> str:
            done = subprocess.run(
                command, cwd=where, env=os.environ | searched, stdin=subprocess.DEVNULL, capture_output=True
            )
            said = done.stdout.decode(errors="replace")
            if done.returncode:
                error = re.search(r"^!.*(\n.*){0,6}", said, re.MULTILINE)
                raise InputError(
                    f"manuscript: {command[0]} stopped.\n{error[0] if error else said[-600:]}".strip()
                )
            return said

        options = "-halt-on-error", "-no-shell-escape", f"-output-directory={folder}", "-jobname=manuscript"
        start = r"\pdfsuppressptexinfo=-1\input{itemsplit-main}"  # or the PDF would hold this machine's paths
        for number in range(MOST_PASSES):
            said = run("pdflatex", *options, start, where=manuscript.parent)
            if number == 0 and (scratch / "manuscript.bcf").exists():
                run("biber", "manuscript", where=scratch)
            elif number == 0 and b"\\bibdata" in (scratch / "manuscript.aux").read_bytes():
                run("bibtex", "manuscript", where=scratch)
            elif number and "rerun" not in said.lower().replace("rerunfilecheck", ""):
                break
        return (scratch / "manuscript.pdf").read_bytes()
