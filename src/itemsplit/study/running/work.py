"""What a job does with its batch: it works through its blocks and skips what is stored."""

import platform
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from itemsplit import __version__
from itemsplit.errors import InputError
from itemsplit.parallel import serial_blas
from itemsplit.study.design.config import Condition, Study
from itemsplit.study.generators.datasets import DataSet
from itemsplit.study.methods import outcomes
from itemsplit.study.running import parquet
from itemsplit.study.running.calls import Caller
from itemsplit.study.running.store import SECONDS, Cell, Stored

# Tiny data sets may coincide by chance, but not this many in a row.
SAME_BY_CHANCE = 20


class Worker:
    def __init__(
        self, study: Study, before_storing: Callable[[], None], after_fit: Callable[[], None]
    ) -> None:
        """`before_storing` raises if a file in the results' key has changed."""
        self.study, self.caller = study, Caller(study)
        self.before_storing, self.after_fit = before_storing, after_fit
        self.done = Counter(data_sets=0, fits=0)
        self.seconds_in_fits = 0.0

    def _generate(self, stored: Stored, block: range) -> None:
        """The data sets that some method still needs."""
        for cell in stored.cells:
            for needed in cell.fits.missing(block):
                for absent in stored.data.missing(needed):
                    data_sets = [self.caller.draw(stored.condition, number) for number in absent]
                    if not self.study.generator.family:
                        self._require_one_shape(data_sets)
                        self._require_variety(stored.condition, data_sets, absent.stop)
                    content = parquet.data_block(data_sets, absent, **self._facts(stored))
                    self.before_storing()
                    stored.data.put(absent, content)
                    self.done["data_sets"] += len(absent)
                    _log("generated", absent, stored)

    def fit(self, stored: Stored, block: range) -> None:
        self._generate(stored, block)
        data_sets: dict[int, DataSet] = {}
        for cell in stored.cells:
            for absent in cell.fits.missing(block):
                data_sets = data_sets or parquet.get_data(stored.data, block)
                for method in self.study.methods:  # all, since a file's import may change what others do
                    self.caller.load(method)
                started = time.process_time()
                with serial_blas() if cell.method.family else nullcontext():  # once, and not in each fit
                    rows = [self._row(stored.condition, cell, number, data_sets[number]) for number in absent]
                self.seconds_in_fits += time.process_time() - started
                facts = self._facts(stored) | {"model": cell.model, "method": cell.method.name}
                content = parquet.fits_block(outcomes.columns(rows), **facts)
                self.before_storing()
                cell.fits.put(absent, content)
                self.done["fits"] += len(absent)
                _log(f"fitted {cell.method.name} ({cell.model}) to", absent, stored)

    def _row(self, condition: Condition, cell: Cell, number: int, data: DataSet) -> dict[str, Any]:
        begun = time.perf_counter()
        row = self.caller.attempt(condition, number, cell.method, cell.model, data).row
        self.after_fit()
        return row | {SECONDS: time.perf_counter() - begun}

    def _facts(self, stored: Stored) -> dict[str, object]:
        """A block says what it holds and what made it, to a reader who has no config."""
        return {"seed": self.study.settings.seed, "setup": stored.condition.values, "made_with": _versions()}

    def _require_one_shape(self, data_sets: Sequence[DataSet]) -> None:
        shapes = {
            (data.responses.items, data.responses.waves, tuple(data.covariates), data.true_group is None)
            for data in data_sets
        }
        if len(shapes) > 1:
            raise InputError(
                f"generator: {self.study.generator.name} must give a setup's data sets the same items, "
                "waves and covariates."
            )

    def _are_same(self, one: DataSet, other: DataSet) -> bool:
        """Fixed answers with random covariates are a fair design, but not for a method that ignores these."""

        def covariates(data: DataSet) -> list[str]:
            return [repr(values.tolist()) for values in data.covariates.values()]  # NaN equals NaN as text

        if not np.array_equal(one.responses.answers, other.responses.answers):
            return False
        is_longitudinal = any(method.family == "longitudinal" for method in self.study.methods)
        return bool(one.setup) or is_longitudinal or covariates(one) == covariates(other)

    def _require_variety(self, condition: Condition, data_sets: Sequence[DataSet], next_number: int) -> None:
        """Identical replications would give Monte Carlo errors of 0. A short block draws more to see."""
        first, *others = data_sets
        if self.study.max_replications == 1 or not all(self._are_same(first, other) for other in others):
            return
        further = range(next_number, next_number + SAME_BY_CHANCE - len(data_sets))
        if all(self._are_same(first, self.caller.draw(condition, number)) for number in further):
            raise InputError(
                f"generator: {self.study.generator.name} gives identical data sets in the replications of "
                f"{condition.labels}. Draw from its `rng`, as in itemsplit.simulate(rng=rng, ...)."
            )


@cache
def _versions() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba"))
    machine = f"{platform.system()} {platform.machine()}"
    return f"itemsplit {__version__}, Python {platform.python_version()}, {libraries}, on {machine}"


def _log(what: str, replications: range, stored: Stored) -> None:
    print(
        f"{what} replications {replications[0]}-{replications[-1]} of {stored.condition.values}",
        file=sys.stderr,
    )
