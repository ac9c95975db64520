"""A user's function may crash its process. A parent then says which call it was."""

import mmap
import os
import signal
import sys
from collections.abc import Callable

from itemsplit.errors import WorkError

_SIZE = 2000
_call = mmap.mmap(-1, _SIZE)  # shared with the child


def announce(call: str) -> None:
    """What is about to run; or nothing, once it has ended."""
    _call[:] = call.encode()[:_SIZE].ljust(_SIZE, b"\0")


def supervised(work: Callable[[], int]) -> int:
    """Do the work in a child process, and return its exit status."""
    if (child := os.fork()) == 0:
        sys.exit(work())
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    call = _call[:].decode(errors="ignore").rstrip("\0")
    if not call or -status in (signal.SIGINT, signal.SIGTERM):
        return status
    if status == -signal.SIGKILL:
        raise WorkError(f"{call} was killed, perhaps for lack of memory.")
    how = (
        f"crashed ({signal.strsignal(-status)})" if status < 0 else f"ended its process with status {status}"
    )
    raise WorkError(f"{call} {how}. Its output is in the job's log.")
