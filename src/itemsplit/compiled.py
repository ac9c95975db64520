"""How kernels are compiled, and where the machine code is kept."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding as llvm
from numba.core import event
from numba.core.codegen import get_host_cpu_features
from platformdirs import user_cache_path

from itemsplit import caches, memory

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_FASTMATH = {"reassoc", "contract", "nsz", "arcp"}

memory.keep_large_blocks()


def inner_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """One that makes no array. It counts no references, which in a short call cost more than the sums."""
    return kernel(function, _nrt=False)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """An inner kernel that is so short that even to pass its arguments would cost more than the sums."""
    return kernel(function, _nrt=False, forceinline=True)


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile a function on first use. It may call the other kernels of its own folder."""
    users_folder = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = str(_cache_folder(Path(inspect.getfile(function)).parent))  # type: ignore[attr-defined]
    try:
        return numba.njit(cache=True, nogil=True, fastmath=_FASTMATH, error_model="numpy", **options)(
            function
        )
    finally:
        numba.config.CACHE_DIR = users_folder  # type: ignore[attr-defined]


@cache
def _cache_folder(kernels: Path) -> Path:
    """One that can be written, or Numba would fall back on a cache of its own, which lacks our key."""
    settings: Any = numba.config
    # Numba notices only edits to a kernel's own file, so the key has all that it may call. And processors
    # that share a folder race for its files' names, so each kind has its own.
    sources = [path.read_bytes() for path in (Path(__file__), *sorted(kernels.glob("*.py")))]
    processor = settings.CPU_NAME or llvm.get_host_cpu_name(), settings.CPU_FEATURES, get_host_cpu_features()
    causes = [sources, str(kernels), processor, numba.__version__]
    key = hashlib.sha256(repr(causes).encode()).hexdigest()[:16]
    folder = Path(settings.CACHE_DIR or user_cache_path("itemsplit")) / key
    return folder if caches.is_writable(folder) else caches.stand_in() / "itemsplit" / key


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
