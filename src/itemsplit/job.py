"""What the workflow's rules run: `python -m itemsplit.job STEP RECEIPT`.

The receipt's folder holds the plan. Each step imports only what it uses, since starts are many.
"""

import csv
import gc
import io
import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from itemsplit import atomic
from itemsplit.errors import InputError
from itemsplit.study import catalogue, config, receipts, store

PROGRESS_SECONDS = 5


class Job:
    def __init__(self, receipt: Path) -> None:
        self.receipt = receipt
        self.plan = json.loads(receipt.with_name("plan.json").read_bytes())
        self.study = config.build(self.plan["config"], Path(self.plan["source"]))
        self.part = receipt.stem.partition("-")[2]  # a batch's number, a set of figures, or an analysis
        self.facts = self.plan["steps"].get(receipt.stem, {})

    def compile(self) -> list[Path]:
        """Once, before parallel jobs would each do it."""
        from itemsplit.study import calls

        methods = self.study.methods + [catalogue.METHODS["selected"]] * bool(self.study.analyses)
        for file in dict.fromkeys(method.file for method in methods):
            getattr(calls.module(file), "compile_kernels", lambda: None)()
        return []

    def generate(self) -> list[Path]:
        return self._work(lambda worker, stored, block: worker.generate(stored, block))

    def fit(self) -> list[Path]:
        return self._work(lambda worker, stored, block: worker.fit(stored, block))

    def refine(self) -> list[Path]:
        return self._work(lambda worker, stored, block: block.start == 1 and worker.refine(stored))

    def _work(self, do: Callable[..., object]) -> list[Path]:
        from itemsplit.study.work import Worker

        worker, layout = Worker(self.study), store.layout(self.study)
        for index, first, last in self._with_progress(self.plan["batches"][int(self.part) - 1]):
            do(worker, layout[index], range(first, last + 1))
        self.facts = {**worker.done, "seconds_in_fits": round(worker.seconds_in_fits, 3)}
        return []

    def _with_progress(self, blocks: Sequence[Any]) -> Iterator[Any]:
        """Standard error is the job's log. Standard output is still the user's terminal."""
        said = time.monotonic()
        for done, block in enumerate(blocks):
            if sys.stdout.isatty() and time.monotonic() > said + PROGRESS_SECONDS:
                print(f"{self.receipt.stem}: {done} of {len(blocks)} blocks", flush=True)
                said = time.monotonic()
            yield block

    def summarise(self) -> list[Path]:
        from itemsplit.report.escape import spreadsheet
        from itemsplit.study.summary import summarise

        def cell(value: Any) -> Any:
            return spreadsheet(value) if isinstance(value, str) else None if value != value else value

        findings, blocks = summarise(self.study)
        text = io.StringIO()
        rows = [findings["rows"][0].keys(), *(row.values() for row in findings["rows"])]
        csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in rows)
        summary, details = self.study.folder / "summary.csv", self.study.folder / "jobs" / "findings.json"
        atomic.write(summary, text.getvalue())
        atomic.write(details, json.dumps(findings))
        return [summary, details, self.study.folder / "estimates.parquet", *blocks]

    def _findings(self) -> Any:
        from itemsplit.report.study.findings import Findings

        return Findings(self.study, **json.loads((self.study.folder / "jobs" / "findings.json").read_bytes()))

    def tables(self) -> list[Path]:
        from itemsplit.report.study import tables

        return tables.write(self._findings(), self.study.folder)

    def figures(self) -> list[Path]:
        from itemsplit.report.study import overviews, panels, trends

        drawings = {"trends": trends, "overviews": overviews}[self.part].DRAWINGS
        return panels.write(drawings, self._findings(), self.study.folder / "figures")

    def report(self) -> list[Path]:
        from itemsplit.report.study import page

        return [page.write(self._findings(), self.study.folder)]

    def analyse(self) -> list[Path]:
        from itemsplit.cli.listed import analyse

        return analyse(self.study, self.part)


def main(step: str, receipt: Path) -> int:
    try:
        job = Job(receipt)
        files = getattr(job, step)()
    except InputError as error:
        message = f"{receipt.stem}: {error}"
        print(message, file=sys.stderr)
        atomic.write(receipt.with_name("refused.txt"), f"{message}\n")  # so that `itemsplit run` exits with 2
        return 2
    except KeyboardInterrupt:
        print("Interrupted. Finished blocks are kept.", file=sys.stderr)
        return 130
    receipts.write(receipt, files, **job.facts)
    print(f"{receipt.stem} is done.", file=sys.stderr)
    gc.freeze()  # or Python takes every library's objects apart before the next job may start
    return 0


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1], Path(sys.argv[2])))
