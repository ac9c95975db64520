"""How kernels are compiled, and where the machine code is kept."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from platformdirs import user_cache_path

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_FASTMATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on first use. It may call the other kernels of its own folder."""
    users_folder = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    folder = Path(users_folder or user_cache_path("itemsplit")) / _digest(
        Path(inspect.getfile(function)).parent
    )
    numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
    try:
        return numba.njit(cache=True, nogil=True, fastmath=_FASTMATH, error_model="numpy")(function)
    finally:
        numba.config.CACHE_DIR = users_folder  # type: ignore[attr-defined]


@cache
def _digest(folder: Path) -> str:
    """Numba notices only edits to a kernel's own file, so the cache is keyed by all that it may call."""
    sources = [Path(__file__), *sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


class _Announcer(event.Listener):
    """Explains the one long wait that a new installation has."""

    announced = False

    def on_start(self, started: event.Event) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith("itemsplit."):
            self.announced = True
            print("itemsplit: compiling kernels for this machine. Later runs reuse them.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
