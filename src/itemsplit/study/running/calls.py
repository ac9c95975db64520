"""Loads generators and methods, ours or a user's, and calls them for one replication."""

import copy
import importlib
import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from itemsplit import interrupts
from itemsplit.errors import InputError, WorkError
from itemsplit.model.families import GPCM
from itemsplit.study.design import sources
from itemsplit.study.design.basics import numbered
from itemsplit.study.design.catalogue import Function
from itemsplit.study.design.config import Condition, Study
from itemsplit.study.design.setups import LongitudinalSetup, fitted_model
from itemsplit.study.generators import own, truth
from itemsplit.study.generators.datasets import DataSet, stream
from itemsplit.study.methods import outcomes, scores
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
        # The summary takes the truth from the design, unless this data set or method has its own.
        scale, has_own_truth = model if method.fits_model else GPCM.name, data.setup or not method.fits_model
        stated = dict(data.truth)
        if isinstance(setup := data.setup or condition.setup, LongitudinalSetup):
            data = replace(data, setup=setup, truth=truth.population(setup, scale) | stated)
        result = error = None
        with self._loaded(method, call) as function, _caught_warnings() as warned:
            try:
                with interrupts.unmasked():
                    if method.family:
                        result = function(data, model, **method.options)
                    else:
                        result = function(**self._offer(condition, replication, method, model, data))
                    row = self._row(outcomes.outcome_of(result), data, scale)
            except NOT_THE_FITS_FAULT as raised:
                raise WorkError(f"{call} {_described(raised)}") from raised
            except (Exception, SystemExit) as raised:
                row, error = {"status": "failed", "reason": _reason(raised)[:MAX_REASON]}, raised
        if not method.family:
            texts = dict.fromkeys(f"{each.category.__name__}: {each.message}" for each in warned)
            reason = " ".join([row["reason"], " ".join(texts)[:MAX_REASON]]).strip()
            row["reason"] = self.study.without_paths(reason).encode(errors="replace").decode()
        if data.setup and has_own_truth:
            stated = truth.of_items(data.setup, scale, row) | dict(data.truth)
        row |= {f"{name}_truth": value for name, value in stated.items()}
        return Attempt(row, result, error)

    def _row(self, outcome: outcomes.Outcome, data: DataSet, scale: str) -> dict[str, Any]:
        """`scale` names the model on whose scale the estimates are."""
        setup, theta = data.setup, data.theta
        if outcome.scores is not None:
            on_scale = truth.of_persons(setup, scale, theta) if setup and theta is not None else theta
            judged = scores.judged(outcome.scores, theta, on_scale)
            outcome = replace(outcome, estimates=judged | dict(outcome.estimates))
        wanted = self.study.settings.item_parameters
        numbers = dict(zip(setup.item_names, numbered(setup.items), strict=True)) if setup and wanted else {}
        return outcomes.row_of(outcome, wanted, numbers)

    @contextmanager
    def calling(self, function: Function, call: str) -> Iterator[Any]:
        """A user's function, whose errors stop the run."""
        with self._loaded(function, call) as loaded, _stopping(call):
            yield loaded

    def load(self, function: Function) -> None:
        with self._loaded(function, f"{function.file.name}, as it was imported,"):
            pass

    def _offer(
        self, condition: Condition, replication: int, method: Function, model: str, data: DataSet
    ) -> dict[str, Any]:
        """A stream apart from the generator's, and copies, so that no method changes what the next sees."""
        rng = stream(self.study.settings.seed, condition.values, replication).spawn(1)[0]
        _seed_globals(rng)
        defaults = self.study.settings.from_files.defaults
        setup = {key: default.value for key, default in defaults.items() if not default.code}
        setup = condition.setup.model_dump() if condition.setup else copy.deepcopy(setup | condition.values)
        offered = {"data": copy.deepcopy(data), "model": model, "setup": setup, "rng": rng}
        found = sources.signature(method.file, method.function)
        wanted = {name: value for name, value in offered.items() if found.takes_any or name in found.names}
        return wanted | copy.deepcopy(dict(method.options))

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


@cache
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
