"""One run at a time in a results folder. Snakemake's own lock is cleared by whichever study ends first."""

import fcntl
from pathlib import Path
from typing import IO

from itemsplit.errors import WorkError


def acquire(folder: Path) -> IO[str]:
    """Held until the file is closed or the process ends, however it ends."""
    (folder / "jobs").mkdir(parents=True, exist_ok=True)
    file = (folder / "jobs" / "lock").open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise is_busy(folder) from None
    except OSError:  # some cluster file systems have no locks; the store is safe without
        pass
    return file


def is_busy(folder: Path) -> WorkError:
    return WorkError(
        f"another run holds the lock on {folder}. Wait for it, or give this study another `name`."
    )
