"""Progress on a terminal, for work that turns out to be long."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

PATIENCE = 1.0  # seconds before anything is shown
_displays: list[Progress] = []  # the one that is open, if any


@contextmanager
def working(description: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Show a piece of work on standard error, under any that it is part of. Also a decorator.

    The value is called once per finished step.
    """
    if not (sys.stderr and sys.stderr.isatty() and threading.current_thread() is threading.main_thread()):
        yield lambda: None
        return
    with ExitStack() as stack:
        display = _displays[0] if _displays else stack.enter_context(_display())
        task = display.add_task(description, total=total)
        stack.callback(display.remove_task, task)
        yield lambda: display.advance(task)


@contextmanager
def _display() -> Iterator[Progress]:
    columns = "{task.description}", BarColumn(), TimeElapsedColumn()
    _displays.append(Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False))
    timer = threading.Timer(PATIENCE, show, _displays[:1])
    timer.start()
    try:
        yield _displays[0]
    finally:
        timer.cancel()
        timer.join()
        _displays.pop().live.stop()


def counter(terminal: IO[str]) -> Progress:
    """A started display with the time left, for work that other processes do."""
    columns = "{task.description}", BarColumn(), TimeRemainingColumn(), "left"
    display = Progress(
        *columns,
        console=Console(file=terminal),
        transient=True,
        speed_estimate_period=300,  # seconds; setups differ in cost
        redirect_stdout=False,
        redirect_stderr=False,
    )
    show(display)
    return display


def show(display: Progress) -> None:
    display.start()
    display.console.show_cursor()  # Ctrl-C leaves no time to bring it back


def track[Step](steps: Iterable[Step], description: str, total: int) -> Iterator[Step]:
    """The steps, with a bar that follows them."""
    with working(description, total) as advance:
        for step in steps:
            yield step
            advance()
