"""Progress on a terminal, for work that turns out to be long."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Step = TypeVar("Step")

PATIENCE = 1.0  # seconds before anything is shown
_display = threading.Lock()


@contextmanager
def working(description: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Show the outermost piece of work on standard error. The value is called once per finished step."""
    if not (sys.stderr and sys.stderr.isatty() and _display.acquire(blocking=False)):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn(description, markup=False), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(description, total=total)
    timer = threading.Timer(PATIENCE, bar.start)
    timer.start()
    try:
        yield lambda: bar.advance(task)
    finally:
        timer.cancel()
        timer.join()
        bar.stop()
        _display.release()


def track(steps: Iterable[Step], description: str, total: int) -> Iterator[Step]:
    """The steps, with a bar that follows them."""
    with working(description, total) as advance:
        for step in steps:
            yield step
            advance()
