"""What a finished job leaves for Snakemake: what it made, from what, and at what cost."""

import json
import resource
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from itemsplit import atomic
from itemsplit.study.store import checksum


def write(path: Path, files: Iterable[Path], **facts: Any) -> None:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    cost = {"cpu_seconds": round(time.process_time(), 3), "peak_mb": round(peak)}
    made = {str(file): checksum(file.read_bytes()) for file in files}
    atomic.write(path, json.dumps(facts | cost | {"files": made}, indent=1) + "\n")


def valid(path: Path, key: str) -> dict[str, Any] | None:
    """The receipt, if it is for this key and every file that it names is still as the job left it."""
    try:
        receipt = json.loads(path.read_bytes())
        whole = (checksum(Path(file).read_bytes()) == made for file, made in receipt["files"].items())
        return receipt if receipt["key"] == key and all(whole) else None
    except (FileNotFoundError, ValueError):
        return None
