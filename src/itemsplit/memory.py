"""Settings of the memory's management that save a tenth of a short program's time."""

import atexit
import gc

NEW_OBJECTS = 100_000  # between collections. By default it searches the libraries often as they load


def keep_large_blocks() -> None:
    """glibc hands large blocks back to the system, so that each of a kernel's arrays would cost its page
    faults anew. It keeps blocks up to the size of the largest that it has freed."""
    bytes(24 << 20)


def collect_seldom() -> None:
    """For a process that is ours alone. Nor does it take every library's objects apart at its end."""
    gc.set_threshold(NEW_OBJECTS)
    atexit.register(gc.freeze)
