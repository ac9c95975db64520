"""Work shared among threads. The kernels release the interpreter's lock."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from itemsplit import interrupts

_this_thread = threading.local()
_limit_lock = threading.Lock()
_limits: list[Any] = []  # the limit on BLAS, once for each holder


def thread_count() -> int:
    """The cores this process may use, or fewer if OMP_NUM_THREADS or NUMBA_NUM_THREADS says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limits = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    return max(1, min([cores, *(int(limit) for limit in limits if limit.isdigit())]))


def thread_map[Task, Result](function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """Results in the order of the tasks. Within a task, a further `thread_map` stays on its thread."""
    tasks = list(tasks)
    threads = 1 if len(tasks) < 2 or hasattr(_this_thread, "works") else min(len(tasks), thread_count())
    if threads == 1:
        yield from map(function, tasks)
        return
    with ThreadPoolExecutor(threads, initializer=setattr, initargs=(_this_thread, "works", True)) as pool:
        yield from pool.map(function, tasks)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Our matrices are small: BLAS's own threads slow them, and make rounding depend on the cores.

    The limit is the whole process's, so the first thread to come sets it and the last to leave lifts it.
    """
    with _limit_lock:
        _limits.append(_limits[0] if _limits else _blas().limit(limits=1))
    try:
        with interrupts.unmasked():  # every kernel runs in here
            yield
    finally:
        with _limit_lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (the controller sees only loaded libraries, and SciPy has its own BLAS)

    return ThreadpoolController().select(user_api="blas")
