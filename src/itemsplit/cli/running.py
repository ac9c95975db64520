"""Snakemake, as `itemsplit run` runs it: in this process, so that whatever stops the command stops it too."""

import io
import json
import logging
import os
import signal
import sys
import threading
from contextlib import ExitStack, redirect_stderr, suppress
from typing import Any

import psutil
from snakemake import cli

from itemsplit import interrupts, progress
from itemsplit.errors import InputError, WorkError
from itemsplit.planning import slurm
from itemsplit.planning.rules import Listener, Rules
from itemsplit.study.design.config import Study

REFRESH_SECONDS = 0.25
LAST_LINES = 30  # of Snakemake's own, shown when it fails for a reason that no job gave


class Run(Listener):
    def __init__(self, study: Study | None, is_step: bool) -> None:
        self.study, self.is_step = study, is_step
        self.terminal, self.is_terminal = sys.stderr, sys.stderr.isatty()
        self.chatter = io.StringIO()  # on a terminal. Snakemake's log has it too.
        self.rules: Rules | None = None
        self.refusal: Exception | None = None
        self.ended, self.cleanup = threading.Event(), ExitStack()
        self.display: Any = None
        self.noted: set[str] = set()

    def execute(self, arguments: list[str]) -> int:
        """Snakemake's exit status. An error that a job or the plan explained is raised."""
        status, path, Rules.listener = 0, os.environ["PATH"], self
        is_quiet = self.is_terminal or self.is_step
        try:
            with self.cleanup, redirect_stderr(self.chatter if is_quiet else self.terminal):
                cli.main(arguments)
        except SystemExit as stopped:
            status = stopped.code if isinstance(stopped.code, int) else int(bool(stopped.code))
        finally:
            os.environ["PATH"], Rules.listener = path, Listener()
        if self.refusal:
            raise self.refusal
        if not self.rules:  # a dry run, or another of Snakemake's reports
            self.terminal.write(self.chatter.getvalue())
        elif status:
            for file in sorted(self.rules.orders.parent.glob("*.stopped")):
                code, message = json.loads(file.read_bytes())
                raise (InputError if code == 2 else WorkError)(message)
            self.terminal.writelines(self.chatter.getvalue().splitlines(keepends=True)[-LAST_LINES:])
        elif "Nothing to be done" in self.chatter.getvalue() and not self.is_step:
            self.say("Nothing to be done.")
        return status

    def say(self, message: str) -> None:
        if self.display:
            self.display.console.print(f"itemsplit: {message}", markup=False, highlight=False)
        else:
            print(f"itemsplit: {message}", file=self.terminal)

    def refuse(self, error: Exception) -> None:
        self.refusal = error

    def begin(self, rules: Rules) -> None:
        self.rules = rules
        self.cleanup.enter_context(rules.lock or ExitStack())
        self.cleanup.enter_context(interrupts.handled_by(self._interrupt))
        follower = threading.Thread(target=self._follow, args=(rules, rules.plan.n_fits), daemon=True)
        follower.start()
        self.cleanup.callback(follower.join)
        self.cleanup.callback(self.ended.set)

    def _follow(self, rules: Rules, planned: int) -> None:
        """Show the fits that the jobs have done, and pass on what was noted of a cluster."""
        scratch, counts = rules.orders.parent, {}
        while not self.ended.wait(REFRESH_SECONDS):
            self._pass_on_notes(rules)
            if not self.is_terminal:
                continue
            if not self.display:
                self.display = progress.counter(self.terminal)
                bar = self.display.add_task("", total=None)
            for file in scratch.glob("*.progress"):
                with suppress(ValueError):  # it is being written
                    counts[file] = int(file.read_text())
            done = sum(counts.values())
            if done < planned:
                doing = "Fitting" if done else "Starting (a first run compiles)"
                self.display.update(
                    bar, description=f"{doing}: {done:,} of {planned:,} fits", total=planned, completed=done
                )
            else:
                doing = "Adding replications" if done > planned else "Writing the results"
                self.display.update(
                    bar,
                    description=f"{doing}: {done:,} fits" if done else doing,
                    total=planned or None,
                    completed=planned,
                )
        self._pass_on_notes(rules)
        if self.display:
            self.display.live.stop()

    def _pass_on_notes(self, rules: Rules) -> None:
        with suppress(FileNotFoundError):
            for note in (rules.orders.parent / slurm.NOTES).read_text().splitlines():
                if note not in self.noted:
                    self.noted.add(note)
                    self.say(note)

    def _interrupt(self, *_: object) -> None:
        """Snakemake would wait for its jobs, and report each one that Ctrl-C ended as an error."""
        assert self.rules
        workflow = self.rules.workflow
        if not workflow.local_exec and workflow.executor_plugin.name != "slurm":
            raise KeyboardInterrupt  # only its plugin knows how to cancel the jobs
        logging.disable()
        self.rules.orders.unlink(missing_ok=True)  # so a job that is just starting does nothing
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                child.send_signal(signal.SIGINT)
        slurm.cancel(self.rules.orders.parent)
        os.write(
            2, b"\nitemsplit: interrupted. Finished blocks are kept, and the next run goes on from them.\n"
        )
        interrupts.end_now()
