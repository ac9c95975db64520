"""What the workflow's rules run: `python -m itemsplit.job ORDERS RULE [PART]`, or `in_this_process`.

Each rule imports only what it uses, since starts are many. PART is a batch's number, or the name of a table,
a figure or an analysis.
"""

import json
import os
import resource
import subprocess
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from itemsplit import atomic, interrupts, memory
from itemsplit.errors import InputError, WorkError, did_you_mean
from itemsplit.outputs.folder import Files, Folder
from itemsplit.planning.orders import COMMAND, Orders, Watch
from itemsplit.study.design import catalogue
from itemsplit.study.running import store, supervision
lazy from itemsplit.cli import listed
lazy from itemsplit.planning import tidy
lazy from itemsplit.report.study import contents, figures, manuscript, page, summary, tables
lazy from itemsplit.study.running.calls import our_module
lazy from itemsplit.study.running.work import Worker
lazy from itemsplit.study.summary.precision import refine

PROGRESS_SECONDS = 0.5
_one_at_a_time = threading.Lock()  # Matplotlib's settings, and standard error, are the whole process's


class FitCount:
    """A job's count of fits, in a file that the progress bar reads."""

    def __init__(self, file: Path) -> None:
        self.file, self.count, self.due = file, 0, 0.0

    def add(self) -> None:
        self.count += 1
        if time.monotonic() >= self.due:
            self.write()

    def write(self) -> None:
        self.file.write_text(str(self.count))
        self.due = time.monotonic() + PROGRESS_SECONDS


class Job:
    def __init__(self, orders: Path, rule: str, part: str = "", cpu_before: float = 0.0) -> None:
        self.cpu_before = cpu_before
        self.orders, self.scratch = Orders.load(orders), orders.parent
        self.rule, self.part, self.name = rule, part, f"{rule}-{part}" if part else rule
        self.study = self.orders.study()
        self.folder = Folder(self.study.folder)
        self.step = self.name if rule == "analyse" else rule  # as in the keys
        self.facts: dict[str, Any] = {}
        self.stopped = self.scratch / f"{self.name.replace('/', ' ')}.stopped"

    def fit(self) -> None:
        layout, batch = store.layout(self.study, self.orders.shelves), self.orders.batches[int(self.part) - 1]
        tasks = [(layout[index], range(first, last + 1)) for index, first, last in batch]
        self._discard_what_is_forced(tasks)
        self._compile(self.study.methods)
        progress = FitCount(self.scratch / f"{self.name}.{os.getpid()}.progress")
        worker = Worker(self.study, self.watch.check, progress.add)
        for stored, block in tasks:
            worker.fit(stored, block)
            if self.study.settings.target_mcse and block[-1] == self.study.settings.replications:
                refine(worker, stored)
        progress.write()
        self.facts = {**worker.done, "seconds_in_fits": round(worker.seconds_in_fits, 3)}

    def _discard_what_is_forced(self, tasks: list[tuple[store.Stored, range]]) -> None:
        """Once: a retry goes on from what its first attempt stored."""
        if "fits" not in self.orders.redo or (done := self.scratch / f"{self.name}.discarded").exists():
            return
        for stored, block in tasks:
            is_last = block[-1] == self.study.settings.replications
            replications = range(block.start, self.study.max_replications + 1) if is_last else block
            for shelf in [cell.fits for cell in stored.cells] + [stored.data] * ("data" in self.orders.redo):
                shelf.discard(replications)
        done.touch()

    def _compile(self, methods: list[catalogue.Function]) -> None:
        """The first job compiles the kernels, or finds them compiled. The others wait for it."""
        for file in dict.fromkeys(method.file for method in methods if method.family and method.fits_model):
            module, done = our_module(file), self.scratch / f"{file.stem}.compiled"
            with atomic.turn(self.scratch / "compile.lock"):
                if not done.exists():
                    module.compile_kernels()
                    done.touch()

    def summarise(self) -> None:
        steps = summary.from_store(
            self.study, store.layout(self.study, self.orders.shelves), self.orders.code
        )
        self.watch.check()
        summary.publish(self.folder, steps, self.orders.keys[self.step])

    def tables(self) -> None:
        self._draw(tables.files)

    def figures(self) -> None:
        self._draw(figures.files)

    def report(self) -> None:
        self._draw(
            lambda findings, _: page.files(findings, lambda name: (self.folder.path / name).read_bytes())
        )

    def manuscript(self) -> None:
        pdf = manuscript.compiled(self.study.path(self.study.settings.manuscript or ""), self.folder.path)
        self._publish(self.folder, self.rule, {contents.MANUSCRIPT: pdf})

    def _draw(self, draw: Callable[[Any, str], Files]) -> None:
        findings = contents.read_findings(self.folder.path)
        if self.part and self.part not in (known := contents.of(findings)[self.rule]):
            raise InputError(
                f"this study has no {self.part!r} among its {self.rule}. {did_you_mean(self.part, known)}"
            )
        self._publish(self.folder, contents.step(self.rule, self.part), draw(findings, self.part))

    def analyse(self) -> None:
        self._publish(
            Folder(self.study.analysis_folder(self.part)), listed.STEP, listed.files(self.study, self.part)
        )

    def _publish(self, folder: Folder, step: str, files: Files) -> None:
        self.watch.check()
        folder.publish({step: files}, self.orders.keys[self.step])

    def locate(self) -> None:
        """A table or a figure of an analysis, which made all that it has."""
        if not Path(self.part).exists():
            raise InputError(f"the analysis has no {self.part}, since its results do not call for it.")

    def tidy(self) -> None:
        tidy.remove_obsolete(self.study)

    def check(self) -> None:
        raise WorkError(contents.read_findings(self.folder.path).failure)

    def run(self) -> int:
        self.watch = Watch(self.orders.watched.get(self.step, {}))
        getattr(self, self.rule)()
        if self.rule != "locate":
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
                2**20 if sys.platform == "darwin" else 2**10
            )
            cost = {"cpu_seconds": round(time.process_time() - self.cpu_before, 3), "peak_mb": round(peak)}
            atomic.write(Path(self.orders.run, f"{self.name}.json"), json.dumps(self.facts | cost, indent=1))
        return 0

    def explained(self, work: Callable[[], int]) -> int:
        """The exit status. An error's message goes to the log, and to `itemsplit run`."""
        self.stopped.unlink(missing_ok=True)
        described = warnings.formatwarning
        warnings.formatwarning = lambda *facts, **more: self.study.without_paths(described(*facts, **more))
        try:
            return work()
        except Exception as error:
            is_explained = isinstance(error, InputError | WorkError | OSError)
            cause = error.__cause__ if is_explained else error
            status = 2 if isinstance(error, InputError) else 1
            text = str(error) if is_explained else repr(error)
            message = f"analyses: {self.part}: {text}" if self.rule == "analyse" else text
            details = traceback.format_exception(cause) if cause else []
            print(self.study.without_paths("".join([*details, message])), file=sys.stderr)
            atomic.write(self.stopped, json.dumps([status, message]))
            return status
        finally:
            warnings.formatwarning = described


def in_this_process(orders: Path, log: str, rule: str, part: str = "") -> None:
    """A user's own measures still get a process, since they may do anything to it."""
    with _one_at_a_time, open(log, "w", encoding="utf-8") as file, redirect_stderr(file):
        job = Job(orders, rule, part, cpu_before=time.process_time())
        if rule == "summarise" and job.study.settings.measures:
            status = subprocess.run([*COMMAND, orders, rule], stdout=file, stderr=file).returncode
        else:
            status = job.explained(job.run)
    if status:
        raise WorkError(f"{job.name} failed. The reason is in {log}.")


def main(orders: str, rule: str, part: str = "") -> int:
    interrupts.end_the_process()
    job = Job(Path(orders), rule, part)
    if rule == "fit" and job.study.own_functions:
        return job.explained(lambda: supervision.supervised(lambda: job.explained(job.run)))
    return job.explained(job.run)


if __name__ == "__main__":
    memory.collect_seldom()
    raise SystemExit(main(*sys.argv[1:]))
