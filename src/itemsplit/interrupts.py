"""Ctrl-C. A command ends at once, even inside a kernel, except while it replaces files."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_replacing = threading.RLock()  # held by the thread that must not stop halfway


def are_heard() -> bool:
    """Whether this thread may choose what Ctrl-C does. A shell's background job is meant to ignore it."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    return in_main_thread and signal.getsignal(signal.SIGINT) not in (signal.SIG_IGN, None)


def end_the_process() -> None:
    """From now on. No exception is raised, so no code can mistake Ctrl-C for a failure of its own."""
    if are_heard():
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def end_now() -> None:
    """As Ctrl-C does, once no other thread is in a deferred step."""
    with _replacing:
        end_the_process()
        signal.raise_signal(signal.SIGINT)


@contextmanager
def handled_by(handler: Callable[..., Any] | signal.Handlers) -> Iterator[None]:
    if not are_heard():
        yield
        return
    before = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def deferred() -> Iterator[None]:
    """For a short step that must not stop halfway."""
    heard = []
    try:
        with _replacing, handled_by(lambda number, _: heard.append(number)):
            yield
    finally:
        if heard:
            signal.raise_signal(signal.SIGINT)


@contextmanager
def unmasked() -> Iterator[None]:
    """In a user's Python, Ctrl-C is an exception, which Numba wraps in a SystemError as a kernel returns."""
    try:
        yield
    except Exception as error:
        cause = error.__cause__ or error.__context__
        while cause is not None and not isinstance(cause, KeyboardInterrupt):
            cause = cause.__cause__ or cause.__context__
        if cause is None:
            raise
        raise KeyboardInterrupt from None
