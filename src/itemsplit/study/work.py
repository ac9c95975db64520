"""What the generate, fit and refine jobs do. Each works through its blocks and skips what is stored."""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial

from itemsplit.errors import InputError
from itemsplit.study import calls, outcomes, parquet, results, sizes
from itemsplit.study.config import Study
from itemsplit.study.datasets import DataSet
from itemsplit.study.store import Stored


class Worker:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.done = Counter(data_sets=0, fits=0)
        self.seconds_in_fits = 0.0

    def generate(self, stored: Stored, block: range) -> None:
        """The data sets that some method still needs."""
        for cell in stored.cells:
            for needed in cell.fits.missing(block):
                for absent in stored.data.missing(needed):
                    data_sets = [calls.draw(self.study, stored.condition, number) for number in absent]
                    _require_one_shape(data_sets, self.study.generator.name)
                    parquet.put_data(stored.data, absent, data_sets, **self._facts(stored))
                    self.done["data_sets"] += len(absent)
                    _log("generated", absent, stored)

    def fit(self, stored: Stored, block: range) -> None:
        self.generate(stored, block)  # nothing, unless this job adds replications or a file was damaged
        data_sets: dict[int, DataSet] = {}
        for cell in stored.cells:
            for absent in cell.fits.missing(block):
                data_sets = data_sets or parquet.get_data(stored.data, block)
                calls.loaded(cell.method)  # a file that cannot be imported stops the job; it is no failed fit
                started, rows = time.process_time(), []
                for number in absent:
                    data = data_sets[number]
                    call = partial(
                        calls.apply, self.study, stored.condition, number, cell.method, cell.model, data
                    )
                    rows.append(outcomes.attempt(call, data, self.study.settings.item_parameters))
                self.seconds_in_fits += time.process_time() - started
                facts = self._facts(stored) | {"model": cell.model, "method": cell.method.name}
                parquet.put_fits(cell.fits, absent, outcomes.columns(rows), **facts)
                self.done["fits"] += len(absent)
                _log(f"fitted {cell.method.name} ({cell.model}) to", absent, stored)

    def refine(self, stored: Stored) -> None:
        """Add replications until the setup is as precise as the config asks."""
        reached = 0
        for count in results.counts(self.study, stored):
            for block in sizes.blocks(self.study, stored, range(reached + 1, count + 1)):
                self.fit(stored, block)
            reached = count

    def _facts(self, stored: Stored) -> dict[str, object]:
        """A block says what it holds, to a reader who has no config."""
        return {"seed": self.study.settings.seed, "setup": stored.condition.values}


def _require_one_shape(data_sets: Sequence[DataSet], generator: str) -> None:
    shapes = {
        (data.responses.items, data.responses.waves, tuple(data.covariates), data.true_group is None)
        for data in data_sets
    }
    if len(shapes) > 1:
        raise InputError(
            f"generator: {generator} must give a setup's data sets the same items, waves and covariates."
        )


def _log(what: str, replications: range, stored: Stored) -> None:
    print(
        f"{what} replications {replications[0]}-{replications[-1]} of {stored.condition.values}",
        file=sys.stderr,
    )
