"""The work that a study still needs, judged by content: never by a file's time, nor by `.snakemake/`."""

import json
import math
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any

from itemsplit.outputs.folder import Folder
from itemsplit.planning import orders
from itemsplit.planning.keys import Keys
from itemsplit.planning.orders import Orders, Task
from itemsplit.report.analysis import files as analysis_files
from itemsplit.report.study import contents
from itemsplit.study.design.config import Study
from itemsplit.study.running import sizes, store


class Plan:
    def __init__(
        self, keys: Keys, workers: int = 1, where: str = "local", redo: Collection[str] = ()
    ) -> None:
        """`redo` names what is to be made again although it is there: "data", "fits" or "summary"."""
        self.study, self.keys, self.workers, self.where, self.redo = keys.study, keys, workers, where, redo
        self.folder = Folder(self.study.folder)
        self.stored = store.layout(self.study, keys.shelves)

    def contents(self) -> dict[str, Any]:
        """What the latest summary says of itself."""
        return json.loads((self.folder.path / contents.FILE).read_bytes())

    @cached_property
    def needs_summary(self) -> bool:
        if not self.stored:
            return False
        key = self.keys.steps["summarise"].key
        if self.redo or not all(self.folder.is_current(step, key) for step in contents.SUMMARY_STEPS):
            return True
        return any(
            next(cell.fits.missing(range(1, count + 1)), None)
            for stored, count in zip(self.stored, self.contents()["replications"], strict=True)
            for cell in stored.cells
        )

    def needs(self, rule: str, part: str = "") -> bool:
        """Whether a table, a figure, the page or an analysis is absent, damaged or out of date."""
        if rule == "analyse":
            folder = Folder(self.study.analysis_folder(part))
            return not folder.is_current(analysis_files.STEP, self.keys.steps[f"analyse-{part}"].key)
        return self.needs_summary or not self.folder.is_current(
            contents.step(rule, part), self.keys.steps[rule].key
        )

    @cached_property
    def batches(self) -> list[list[Task]]:
        """The blocks that are not stored, shared out among jobs."""
        study, settings = self.study, self.study.settings
        pieces: list[tuple[float, list[Task]]] = []
        distinct = {each.data: index for index, each in enumerate(self.stored)}
        for index in distinct.values() if self.needs_summary else ():
            blocks = sizes.blocks(study, self.stored[index], range(1, settings.replications + 1))
            tasks = [(index, block[0], block[-1]) for block in blocks]
            if settings.target_mcse:  # one job follows a setup, and needs some of the way to the maximum
                seconds = sum(map(self._seconds, tasks)) + self._seconds_to_refine(index) / 4
                pieces.append((seconds, tasks))
            else:
                pieces += [(seconds, [task]) for task in tasks if (seconds := self._seconds(task))]
        shared = sizes.share_out(study, pieces, self.workers, self.where)
        return [sorted(task for tasks in batch for task in tasks) for batch in shared]

    @property
    def n_fits(self) -> int:
        """To be computed, without those that `target_mcse` may add."""
        return sum(sum(self._missing(task)) for batch in self.batches for task in batch)

    def _missing(self, task: Task) -> list[int]:
        """How many fits each of the setup's cells needs."""
        index, first, last = task
        block = range(first, last + 1)
        return [
            len(block) if "fits" in self.redo else sum(map(len, cell.fits.missing(block)))
            for cell in self.stored[index].cells
        ]

    def _seconds(self, task: Task) -> float:
        stored = self.stored[task[0]]
        return sum(
            sizes.seconds(stored, cell) * count
            for cell, count in zip(stored.cells, self._missing(task), strict=True)
        )

    def _seconds_to_refine(self, index: int) -> float:
        """At most."""
        more, stored = self.study.max_replications - self.study.settings.replications, self.stored[index]
        return more * sum(sizes.seconds(stored, cell) for cell in stored.cells)

    def mem_mb(self, batch: int, attempt: int) -> int:
        setups = {task[0] for task in self.batches[batch]}
        return attempt * max(sizes.memory_mb(self.study, self.stored[index]) for index in setups)

    def minutes(self, batch: int, attempt: int) -> int:
        """Room for a slow node. A job that runs out of time keeps its blocks, and its retry gets more."""
        seconds = sum(map(self._seconds, self.batches[batch]))
        seconds += sum(map(self._seconds_to_refine, {task[0] for task in self.batches[batch]}))
        return math.ceil(5 + 4 * seconds / 60) * 2 ** (attempt - 1)

    def why_refit(self) -> str | None:
        """Where fits are there, and are made again all the same."""
        if not self.batches or self.redo:
            return None
        if self.folder.files_of("estimates") and not self.folder.entries[contents.ESTIMATES].key:
            return (
                f"the fits in {self.folder.path} were made by itemsplit 0.1.0, whose code differs from this "
                f"version's, so the study is fitted again. They stay in the store, and their estimates and "
                f"tables go to {self.folder.path / 'earlier' / '0.1.0'}. To draw new tables from them "
                "without a fit, use `itemsplit report`."
            )
        if not self.folder.is_whole(contents.FILE):
            return None
        before = self.contents()["code"]
        if changed := [name for name, key in self.keys.code.items() if before.get(name, key) != key]:
            return f"the code or inputs of {', '.join(changed)} have changed, so they run again."
        return None

    def orders(self, run: Path) -> Orders:
        study, steps = self.study, self.keys.steps
        return Orders(
            config=study.written,
            source=str(study.source),
            run=str(run),
            own_files=Orders.freeze(study),
            shelves=self.keys.shelves,
            batches=self.batches,
            redo=sorted(self.redo),
            keys={name: causes.key for name, causes in steps.items()},
            watched={
                name: {str(file): orders.mark(file) for file in causes.files}
                for name, causes in steps.items()
            },
            code=self.keys.code if study.conditions else {},
        )


def require_free(study: Study) -> None:
    """Refuse a study that would overwrite a file of the user's."""
    named = [
        value
        for each in study.analyses.values()
        for value in (each.file, *map(each.options.get, ("labels", "codebook")))
    ]
    inputs = [study.path(name) for name in named if isinstance(name, str)]
    if study.conditions:
        Folder(study.folder).require_free(contents.possible_files(study), [*inputs, *study.inputs])
    for label, analysis in study.analyses.items():
        names = [*analysis_files.FILES, *([] if analysis.file else [contents.SIMULATED])]
        Folder(study.analysis_folder(label)).require_free(names, inputs)
