"""Loads generators and methods, ours or a user's, and calls them for one replication."""

import copy
import importlib
import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from itemsplit import interrupts
from itemsplit.errors import InputError, WorkError
from itemsplit.study.design import sources
from itemsplit.study.design.catalogue import Function
from itemsplit.study.design.config import Condition, Study
from itemsplit.study.design.setups import fitted_model
from itemsplit.study.generators import own, truth
from itemsplit.study.generators.datasets import DataSet, stream
from itemsplit.study.methods import outcomes
from itemsplit.study.running import supervision
from itemsplit.study.running.own_code import OwnModules

# These say nothing about the data set. Stored as failed fits, they would outlive their cause.
NOT_THE_FITS_FAULT = (MemoryError, OSError, ImportError)
# These speak of the code, not of a fit, and come once a process or whenever garbage is collected.
NOT_ABOUT_THE_FIT = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)
MAX_REASON = 500  # characters


class Attempt(NamedTuple):
    row: dict[str, Any]  # as it is stored
    result: Any  # what the method returned
    error: BaseException | None  # or what it raised


class Caller:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.folders = {
            function.file.parent: OwnModules(function.file.parent, study.own_files)
            for function in study.own_functions
        }

    def draw(self, condition: Condition, replication: int) -> DataSet:
        generator = self.study.generator
        rng = stream(self.study.settings.seed, condition.values, replication)
        if generator.family:
            return getattr(our_module(generator.file), generator.function)(condition.setup, rng)
        call = f"generator: {generator.name}, in replication {replication} of {condition.labels},"
        with self._loaded(generator, call) as function, _stopping(call):
            _seed_globals(rng)
            result = function(rng=rng, **copy.deepcopy(condition.values))
        try:
            return own.data_set(result)
        except InputError as error:
            raise InputError(f"generator: {generator.name}: {error}") from None

    def attempt(
        self, condition: Condition, replication: int, method: Function, model: str, data: DataSet
    ) -> Attempt:
        """A fit that fails is a row with its reason. It is never dropped or redrawn."""
        call = f"methods: {method.name}, in replication {replication} of {condition.labels},"
        model = fitted_model(model, condition.setup)
        if data.setup:
            data = replace(data, truth=truth.population(data.setup, model) | dict(data.truth))
        result = error = None
        with self._loaded(method, call) as function, _caught_warnings() as warned:
            try:
                with interrupts.unmasked():
                    if method.family:
                        result = function(data, model, *method.arguments)
                    else:
                        result = function(**self._offer(condition, replication, method, model, data))
                    row = outcomes.row_of(outcomes.outcome_of(result), self.study.settings.item_parameters)
            except NOT_THE_FITS_FAULT as raised:
                raise WorkError(f"{call} {_described(raised)}") from raised
            except (Exception, SystemExit) as raised:
                row, error = {"status": "failed", "reason": _reason(raised)[:MAX_REASON]}, raised
        if not method.family:
            texts = dict.fromkeys(f"{each.category.__name__}: {each.message}" for each in warned)
            reason = " ".join([row["reason"], " ".join(texts)[:MAX_REASON]]).strip()
            row["reason"] = self.study.without_paths(reason).encode(errors="replace").decode()
        known = truth.of_items(data.setup, model, row) if data.setup else {}
        row |= {f"{name}_truth": value for name, value in (known | dict(data.truth)).items()}
        return Attempt(row, result, error)

    def load(self, function: Function) -> None:
        with self._loaded(function, f"{function.file.name}, as it was imported,"):
            pass

    def _offer(
        self, condition: Condition, replication: int, method: Function, model: str, data: DataSet
    ) -> dict[str, Any]:
        """A stream apart from the generator's, and copies, so that no method changes what the next sees."""
        rng = stream(self.study.settings.seed, condition.values, replication).spawn(1)[0]
        _seed_globals(rng)
        setup = condition.setup.model_dump() if condition.setup else copy.deepcopy(condition.values)
        offered = {"data": copy.deepcopy(data), "model": model, "setup": setup, "rng": rng}
        names, _, takes_any = sources.signature(method.file, method.function)
        return {name: value for name, value in offered.items() if takes_any or name in names}

    @contextmanager
    def _loaded(self, function: Function, call: str) -> Iterator[Any]:
        """Ready to be called. A file that cannot be imported stops the job: it is no failed fit."""
        if function.family:
            yield getattr(our_module(function.file), function.function)
            return
        modules = self.folders[function.file.parent]
        supervision.announce(call)
        try:
            with modules.active():
                with _stopping(f"{function.file.name}, as it was imported,"):
                    loaded = getattr(modules.load(function.file), function.function)
                yield loaded
        finally:
            supervision.announce("")


def our_module(file: Path) -> ModuleType:
    return importlib.import_module(".".join(file.relative_to(sources.PACKAGE.parent).with_suffix("").parts))


@contextmanager
def _stopping(call: str) -> Iterator[None]:
    """Names the user's code as the cause of whatever it raises."""
    try:
        with interrupts.unmasked():
            yield
    except NOT_THE_FITS_FAULT as raised:
        raise WorkError(f"{call} {_described(raised)}") from raised
    except (Exception, SystemExit) as raised:
        raise InputError(f"{call} {_described(raised)}") from raised


@contextmanager
def _caught_warnings() -> Iterator[list[warnings.WarningMessage]]:
    """Each time they come, or a row would depend on which replications its job saw before."""
    with warnings.catch_warnings(record=True) as warned:
        warnings.filterwarnings("always", append=True)  # a filter that the user's file set comes first
        for category in NOT_ABOUT_THE_FIT:
            warnings.simplefilter("ignore", category)
        yield warned


def _reason(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"SystemExit: the function called sys.exit({error.code!r})"
    return f"{type(error).__name__}: {error}"


def _described(error: BaseException) -> str:
    return f"stopped with {_reason(error)}"


def _seed_globals(rng: np.random.Generator) -> None:
    """A function that draws from the global generators is then reproducible too."""
    seed = int(rng.spawn(1)[0].integers(2**32))
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
