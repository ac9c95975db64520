"""What the Snakefile asks: each rule's inputs and resources, from the plan.

The plan is made when Snakemake builds its graph of jobs, since only then is it known whether the run is dry,
forced or on a cluster.
"""

import logging
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from snakemake.io import ancient, report
from snakemake.logging import logger

from itemsplit.errors import InputError, WorkError
from itemsplit.outputs.folder import Folder
from itemsplit.planning import lock, slurm, tidy
from itemsplit.planning.keys import Keys
from itemsplit.planning.orders import COMMAND, Orders
from itemsplit.planning.plan import Plan, require_free
from itemsplit.report.analysis.files import STEP as ANALYSIS
from itemsplit.report.study import contents
from itemsplit.study.design import config
from itemsplit.study.design.checked import naming
from itemsplit.study.running.claims import Claims
from itemsplit.study.summary import requests

Inputs = Callable[[Any], list[str]]  # of a job's wildcards
# What is made again when a rule is forced.
REDO = {"fit": "fits", "summarise": "summary"}


class Listener:
    """Whoever started Snakemake. `itemsplit run` puts its own in `Rules.listener`."""

    study: config.Study | None = None  # if it has one, the config file is not loaded

    def say(self, message: str) -> None:
        print(f"itemsplit: {message}", file=sys.stderr)

    def refuse(self, error: Exception) -> None:
        self.say(str(error))

    def begin(self, rules: Rules) -> None:
        """Jobs may start from now on."""


def _require_a_plain_path(python: str) -> None:
    """Snakemake writes it into a submitted job's script without quotes."""
    if len(python.split()) > 1:
        raise InputError(
            f"Snakemake cannot submit jobs from {python}, since that path has a space. "
            "Install itemsplit in an environment whose path has none."
        )


def _is_unexplained(record: logging.LogRecord) -> bool:
    """A job in this process fails by raising. Its log says why, so Snakemake's traceback adds nothing."""
    return not str(record.msg).startswith(f"RuleException:\n{WorkError.__name__} ")


class Rules:
    listener = Listener()

    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        self.lock: IO[str] | None = None
        with self._refusing():
            self._read_config()
        self.folder = self.study.folder
        self.job = shlex.join([*COMMAND, str(self.orders)])

    def _read_config(self) -> None:
        """A `--configfile` replaces the paper's; the two never merge."""
        given = self.workflow.config_settings
        if not self.workflow.is_main_process:  # on a cluster's node, where the config is the run's orders
            self.orders = Path(given.configfiles[0])
            orders = Orders.load(self.orders)
            self.study, self.run = orders.study(), Path(orders.run)
            return
        if len(given.configfiles) > 1:
            raise InputError(f"a study has one config, not {len(given.configfiles)}.")
        self.config = Path(
            given.configfiles[0] if given.configfiles else f"{self.workflow.basedir}/config.yaml"
        )
        self.study = self.listener.study or config.load(self.config, given.config_args or ())
        with naming(self.config):
            requests.check(self.study)
        require_free(self.study)
        self.keys = Keys(self.study)
        numbers = (path.name.removeprefix("run-") for path in self.study.folder.glob("jobs/run-*"))
        name = f"run-{max(map(int, filter(str.isdecimal, numbers)), default=0) + 1:04d}"
        self.run = self.study.folder / "jobs" / name
        # The orders name paths of this machine, so they stay out of the results.
        self.orders = Path(".snakemake", "itemsplit", self.study.settings.name, name, "orders.json")

    @cached_property
    def plan(self) -> Plan:
        workflow = self.workflow
        will_run = workflow.executor_plugin is not None and not (workflow.dryrun or workflow.touch)
        redo = {REDO[rule] for rule in workflow.dag_settings.forcerun if rule in REDO}
        redo |= {"data", "fits"} if workflow.dag_settings.forceall else set()
        limits = workflow.resource_settings
        is_local = workflow.local_exec if will_run else not limits.nodes
        workers, where = (limits.cores, "local") if is_local else (limits.nodes, "cluster")
        with self._refusing():
            if will_run:
                self.lock = lock.acquire(self.folder)
                if self.run.exists():  # another run came and went since the Snakefile was read
                    raise lock.is_busy(self.folder)
            plan = self.__dict__["plan"] = Plan(self.keys, workers or 1, where, redo)
            if why := plan.why_refit():
                self.listener.say(why)
            if will_run:
                self._begin(plan)
        return plan

    def _begin(self, plan: Plan) -> None:
        shutil.rmtree(self.orders.parent, ignore_errors=True)
        plan.orders(self.run).save(self.orders)
        if plan.stored:
            Claims(self.study, self.config, plan.stored).add()
        if plan.batches:
            self.run.mkdir()
        # Snakemake hands its config files to the jobs that it submits, and reads them again there.
        self.workflow.config_settings.configfiles = [self.orders.absolute()]
        self.workflow.execution_settings.use_threads = True  # or each `run:` would start another Snakemake
        logger.addFilter(_is_unexplained)
        if self.workflow.local_exec:  # the timer of that limit would hold the process for a second at its end
            self.workflow.scheduling_settings.max_jobs_per_timespan = None
        if self.workflow.executor_plugin.name == "slurm":
            _require_a_plain_path(sys.executable)
            slurm.install(self.orders.parent)
        self.listener.begin(self)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        """Snakemake would bury the message in a traceback."""
        try:
            yield
        except (InputError, WorkError, OSError) as error:
            self.listener.refuse(error)
            raise SystemExit(2 if isinstance(error, InputError) else 1) from None

    # Inputs

    def targets(self, _: Any) -> list[str]:
        """Those that follow from the config."""
        files = [self.study.analysis_folder(label) / "report.html" for label in self.study.analyses]
        files += [self.folder / "report.html"] if self.plan.stored else []
        files += [self.folder / contents.MANUSCRIPT] if "manuscript" in self.keys.steps else []
        files += [self.run / "tidy.json"] if tidy.obsolete(self.study) else []
        return [*map(str, files), *(path for label in self.study.analyses for path in self._figures(label))]

    def _figures(self, label: str) -> list[str]:
        """Those of a finished analysis, for Snakemake's `--report`."""
        folder = Folder(self.study.analysis_folder(label))
        names = [] if self._is_forced or self.plan.needs("analyse", label) else folder.files_of(ANALYSIS)
        pictures = [str(folder.path / name) for name in names if name.endswith(".png")]
        return [report(path, category=f"Analysis: {label}") for path in pictures]

    def targets_after(self, summarise: Any) -> Inputs:
        """Which tables there are follows from the results, so this waits for the checkpoint."""

        def targets(_: Any) -> list[str]:
            if not self.plan.stored:
                return []
            summarise.get()
            found = self.plan.contents()
            files = [self.folder / f"{name}.csv" for name in found["tables"]]
            return [*map(str, files + [self.run / "check.json"] * bool(found["failure"]))]

        return targets

    def fits(self, _: Any) -> list[str]:
        if self.plan.needs_summary:
            self._force(contents.ESTIMATES)
        return [str(self.run / f"fit-{number + 1}.json") for number in range(len(self.plan.batches))]

    def summary_for(self, rule: str) -> Inputs:
        """For a table, a figure or the page."""

        def summary(wildcards: Any) -> list[str]:
            part = wildcards.get("part", "")
            outputs = {"tables": f"{part}.csv", "figures": f"figures/{part}.png", "report": "report.html"}
            if self.plan.needs(rule, part):
                self._force(outputs.get(rule, contents.MANUSCRIPT))
            return self._made([self.folder / contents.FINDINGS], rule, part)

        return summary

    def drawn_after(self, summarise: Any, rule: str) -> Inputs:
        """The page shows the figures. A manuscript may quote anything, and comes last, since it may fail."""

        def drawn(_: Any) -> list[str]:
            summarise.get()
            found = self.plan.contents()
            files = [f"figures/{name}.png" for name in found["figures"]]
            if rule == "manuscript":
                files += [*(f"{name}.csv" for name in found["tables"]), "report.html"]
            return self._made([self.folder / name for name in files], rule)

        return drawn

    def data_of_analysis(self, wildcards: Any) -> list[str]:
        """The file's content is in the key, so its time does not count."""
        if self.workflow.is_main_process and self.plan.needs("analyse", wildcards.part):
            self._force(f"analyses/{wildcards.part}/report.html")
        file = self.study.analyses[wildcards.part].file
        return [ancient(str(self.study.path(file)))] if file else []

    def page_of_analysis(self, wildcards: Any) -> list[str]:
        return self._made(
            [self.study.analysis_folder(wildcards.part) / "report.html"], "analyse", wildcards.part
        )

    def _force(self, output: str) -> None:
        """Snakemake sees a changed key only through its own records, and never sees a damaged file."""
        if (path := self.folder / output).exists():
            self.workflow.dag.forcefiles.add(str(path))

    def _made(self, inputs: list[Path], rule: str, part: str = "") -> list[str]:
        """A folder that was copied has new file times, and is up to date all the same."""
        is_current = not self._is_forced and not self.plan.needs(rule, part)
        return [ancient(str(path)) if is_current else str(path) for path in inputs]

    @property
    def _is_forced(self) -> bool:
        settings = self.workflow.dag_settings
        return bool(settings.forceall or settings.forcerun or settings.forcetargets)

    # Parameters and resources. On a node the job has its allocation, and nothing is planned.

    def key(self, rule: str) -> Callable[[Any], str]:
        def key(wildcards: Any) -> str:
            step = f"analyse-{wildcards.part}" if rule == "analyse" else rule
            return self.keys.steps[step].key if self.workflow.is_main_process else ""

        return key

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        return self.plan.mem_mb(int(wildcards.batch) - 1, attempt) if self.workflow.is_main_process else 500

    def minutes(self, wildcards: Any, attempt: int) -> int:
        return self.plan.minutes(int(wildcards.batch) - 1, attempt) if self.workflow.is_main_process else 1
