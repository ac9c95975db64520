"""Put the measured tables into the manual. `make validation` and `make benchmarks` end with this.

A table stands between `<!-- results/PATH.md -->` and `<!-- end -->`. One whose file is absent stays.
"""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PLACE = re.compile(r"(<!-- (results/\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
SIZE = re.compile(r"[\d,]+(?: to [\d,]+)? simulated data sets per setup")


def pasted(place: re.Match) -> str:
    """The caption and the rows. The page explains the design, so of the notes only the study's size stays."""
    if not (file := ROOT / place[2]).exists():
        return place[0]
    caption, rows, *notes = file.read_text(encoding="utf-8").strip().split("\n\n")
    size = SIZE.search(" ".join(notes))
    rows = re.sub(r"-{3,}", "---", re.sub(r" {2,}", " ", rows))
    return f"{place[1]}{caption}{f' ({size[0]})' if size else ''}\n\n{rows}\n{place[3]}"


if __name__ == "__main__":
    for page in ROOT / "README.md", *(ROOT / "docs").glob("*.md"):
        page.write_text(PLACE.sub(pasted, page.read_text(encoding="utf-8")), encoding="utf-8")
