import io
import time

import pytest

from itemsplit import progress


class Stream(io.StringIO):
    terminal = False

    def isatty(self):
        return self.terminal


@pytest.mark.parametrize(
    ("terminal", "patience", "shown"), [(True, 0, True), (True, 60, False), (False, 0, False)]
)
def test_only_long_work_on_a_terminal_is_shown(monkeypatch, terminal, patience, shown):
    stream = Stream()
    stream.terminal = terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(progress, "PATIENCE", patience)
    monkeypatch.setenv("TERM", "xterm")
    with progress.working("Outer"):
        for _ in progress.track(range(200 if shown else 5), "Inner", 200):
            if "Inner" not in stream.getvalue():
                time.sleep(0.05)
    assert ("Outer" in stream.getvalue() and "Inner" in stream.getvalue()) if shown else not stream.getvalue()
