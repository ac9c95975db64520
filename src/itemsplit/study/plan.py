"""The jobs that a study still needs. The Snakefile asks this module, which imports no numerical library.

What is done is judged by content, never by a file's time or by `.snakemake/`. Work that is missing gets
jobs in a new folder, `results/<name>/jobs/run-NNNN/`, and each job's output there is its receipt. A step
that is up to date keeps the receipt of the run that did it, so Snakemake finds nothing to do.
"""

import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from itemsplit import __version__, atomic
from itemsplit.errors import InputError
from itemsplit.study import catalogue, config, receipts, sizes, sources, store
from itemsplit.study.config import Analysis, Study

REPORT = sources.PACKAGE / "report"
FIGURE_SETS = ("trends", "overviews")
# Newer than any output whenever a step is stale, so that Snakemake also redoes a file asked for by name.
MARKER = Path(".snakemake", "itemsplit-planned")

Task = tuple[int, int, int]  # a setup's index, and the first and last replication of a block


class Step(NamedTuple):
    receipt: str
    key: str
    inputs: list[str]
    stale: bool


class Plan:
    def __init__(
        self, study: Study, workers: int = 1, where: str = "local", inside_job: bool = False
    ) -> None:
        """Snakemake reads the Snakefile again `inside_job` on a cluster. Nothing is planned there."""
        self.study, self.workers, self.where, self.inside_job = study, workers, where, inside_job
        self.folder, self.jobs = study.folder, study.folder / "jobs"
        self.earlier = sorted(self.jobs.glob("run-[0-9]*[0-9]"), key=_run_number)
        self.run = self.jobs / f"run-{_run_number(self.earlier[-1]) + 1 if self.earlier else 1:04d}"
        self.stored = [] if inside_job else store.layout(study)
        self.batches: list[list[Task]] = []
        self.steps: dict[str, Step] = {}
        if self.stored:
            self._plan_study()
        for name, analysis in {} if inside_job else study.analyses.items():
            self._plan_step(f"analyse-{name}", self._analysis_key(analysis), list)
        if not inside_job and (not MARKER.exists() or any(step.stale for step in self.steps.values())):
            atomic.write(MARKER, str(time.time_ns()))

    def _plan_study(self) -> None:
        study, settings = self.study, self.study.settings
        design = [
            [each.condition.labels, [[cell.method.name, cell.fits.folder.name] for cell in each.cells]]
            for each in self.stored
        ]
        length = [settings.replications, settings.target_mcse, study.max_replications]
        source = sources.digest(catalogue.HERE / "summary.py")
        summary = self._plan_step("summarise", [design, list(study.factors), length, source], self._plan_fits)

        def plan_drawing(name: str, source: str, *more: Step, content: object = None) -> Step:
            inputs = [step.receipt for step in (summary, *more)]
            key = [inputs, sources.digest(REPORT / "study" / source), content]
            return self._plan_step(name, key, inputs.copy)

        plan_drawing("tables", "tables.py")
        figures = [plan_drawing(f"figures-{name}", f"{name}.py") for name in FIGURE_SETS]
        templates = [sources.content(REPORT / "templates" / f"{name}.html.j2") for name in ("base", "study")]
        plan_drawing("report", "page.py", *figures, content=[templates, study.written, __version__])

    def _plan_step(self, name: str, depends_on: object, inputs: Callable[[], list[str]]) -> Step:
        key = sources.key(depends_on)
        latest = next((path for run in self.earlier[::-1] if (path := run / f"{name}.json").exists()), None)
        if latest and (receipt := receipts.valid(latest, key)):
            self.steps[name] = Step(str(latest), key, receipt["inputs"], stale=False)
        else:
            self.steps[name] = Step(str(self.run / f"{name}.json"), key, inputs(), stale=True)
        return self.steps[name]

    def _plan_fits(self) -> list[str]:
        """Share out the blocks that are not stored. Returns the receipts that the summary waits for."""
        study, settings = self.study, self.study.settings
        pieces: list[tuple[float, list[Task]]] = []
        for index in {each.data: index for index, each in enumerate(self.stored)}.values():
            blocks = sizes.blocks(study, self.stored[index], range(1, settings.replications + 1))
            tasks = [(index, block[0], block[-1]) for block in blocks]
            if settings.target_mcse:  # one job follows a setup, and needs some of the way to the maximum
                seconds = sum(map(self._seconds, tasks)) + self._seconds_to_refine(index) / 4
                pieces.append((seconds, tasks))
            else:
                pieces += [(seconds, [task]) for task in tasks if (seconds := self._seconds(task))]
        shared = sizes.share_out(study, pieces, self.workers, self.where)
        self.batches = [sorted(task for tasks in batch for task in tasks) for batch in shared]
        last = "refine" if settings.target_mcse else "fit"
        return [str(self.run / f"{last}-{number + 1}.json") for number in range(len(self.batches))]

    def _seconds(self, task: Task) -> float:
        stored, block = self.stored[task[0]], range(task[1], task[2] + 1)
        return sum(
            sizes.seconds(stored, cell) * len(gap)
            for cell in stored.cells
            for gap in cell.fits.missing(block)
        )

    def _seconds_to_refine(self, index: int) -> float:
        """At most."""
        more, stored = self.study.max_replications - self.study.settings.replications, self.stored[index]
        return more * sum(sizes.seconds(stored, cell) for cell in stored.cells)

    def _analysis_key(self, analysis: Analysis) -> object:
        named = [analysis.file, *(value for value in analysis.options.values() if isinstance(value, str))]
        files = [path for name in named if name and (path := self.study.source / name).is_file()]
        files += [REPORT / "templates" / f"{name}.html.j2" for name in ("base", "analysis")]
        code = sources.digest(sources.PACKAGE / "cli" / "analyze.py", sources.READER)
        drawn = (
            None if analysis.file else [self.study.settings.seed, catalogue.GENERATORS["longitudinal"].digest]
        )
        return [analysis.model_dump(), list(map(sources.content, files)), code, drawn]

    # What the rules ask.

    @property
    def targets(self) -> list[str]:
        return [step.receipt for step in self.steps.values()]

    def receipt(self, name: str) -> str:
        return self.steps[name].receipt if name in self.steps else str(self.run / f"{name}.json")

    def beside(self, name: str, suffix: str) -> str:
        """A file next to a step's receipt."""
        return self.receipt(name).removesuffix("json") + suffix

    def inputs(self, name: str) -> list[str]:
        return self.steps[name].inputs if name in self.steps else []

    def marker(self, name: str, ancient: Callable[[str], str]) -> str:
        return str(MARKER) if name in self.steps and self.steps[name].stale else ancient(str(MARKER))

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        setups = {task[0] for task in self._batch(wildcards)}
        return attempt * max(
            (sizes.memory_mb(self.study, self.stored[index]) for index in setups), default=500
        )

    def minutes_to_fit(self, wildcards: Any, attempt: int) -> int:
        return _minutes(sum(map(self._seconds, self._batch(wildcards))), attempt)

    def minutes_to_generate(self, wildcards: Any, attempt: int) -> int:
        return math.ceil(self.minutes_to_fit(wildcards, attempt) / 4)

    def minutes_to_refine(self, wildcards: Any, attempt: int) -> int:
        setups = {task[0] for task in self._batch(wildcards)}
        return _minutes(sum(map(self._seconds_to_refine, setups)), attempt)

    def _batch(self, wildcards: Any) -> list[Task]:
        is_ours = wildcards.run == self.run.name and int(wildcards.batch) <= len(self.batches)
        return self.batches[int(wildcards.batch) - 1] if is_ours else []

    def save(self) -> None:
        """When the run starts. Jobs read this, so a later edit to the config cannot reach them."""
        steps = {name: {"key": step.key, "inputs": step.inputs} for name, step in self.steps.items()}
        orders = {"config": self.study.written, "source": str(self.study.source), "steps": steps}
        atomic.write(self.run / "plan.json", json.dumps(orders | {"batches": self.batches}))


def _minutes(seconds: float, attempt: int) -> int:
    """Room for a slow node. A job that runs out of time keeps its blocks, and its retry gets more."""
    return math.ceil(5 + 4 * seconds / 60) * 2 ** (attempt - 1)


def _run_number(run: Path) -> int:
    return int(run.name.removeprefix("run-"))


def plan_for(workflow: Any) -> Plan:
    """The plan for Snakemake's command line. A `--configfile` replaces the paper's; the two never merge."""
    files, limits = workflow.config_settings.configfiles, workflow.resource_settings
    try:
        if len(files) > 1:
            raise InputError(f"a study has one config, not {len(files)}.")
        path = files[0] if files else Path(workflow.basedir, "config.yaml")
        study = config.load(path, workflow.config_settings.config_args or ())
        on_cluster = bool(limits.nodes)  # Snakemake sets it only for an executor that submits jobs
        workers = limits.nodes if on_cluster else limits.cores or 1
        return Plan(study, workers, "cluster" if on_cluster else "local", not workflow.is_main_process)
    except InputError as error:
        print(f"itemsplit: {error}", file=sys.stderr)
        raise SystemExit(2) from None
