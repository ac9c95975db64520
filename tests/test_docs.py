"""The manual's examples run as written, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def script(page):
    """A page's blocks as one program. `sh` and `python` run; a block with title="NAME" is saved as that file.

    Commands that need a clone or a cluster are marked `console`.
    """
    steps = []
    for language, info, text in BLOCK.findall(page.read_text()):
        if title := re.search(r'title="(.+)"', info):
            steps.append(f"__import__('pathlib').Path({title[1]!r}).write_text({text!r})")
        elif language == "sh":
            steps.append(f"__import__('subprocess').run(['sh', '-ec', {text!r}], check=True)")
        elif language == "python":
            steps.append(text)
    return "\n".join(steps)


@pytest.mark.parametrize("page", [*filter(script, PAGES)], ids=lambda page: page.name)
def test_examples_run_in_an_empty_folder(page, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [sys.executable, "-c", script(page)]
    run = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
