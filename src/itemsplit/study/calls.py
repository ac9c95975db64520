"""Loads generators and methods, ours or a user's, and calls them for one replication."""

import copy
import importlib
import random
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from itemsplit.errors import InputError
from itemsplit.study import own_generator, sources
from itemsplit.study.catalogue import Function
from itemsplit.study.config import Condition, Study
from itemsplit.study.datasets import DataSet, stream


def draw(study: Study, condition: Condition, replication: int) -> DataSet:
    generator = study.generator
    rng = stream(study.settings.seed, condition.values, replication)
    if generator.family:
        return loaded(generator)(condition.setup, rng)
    _seed_globals(rng)
    result = loaded(generator)(rng=rng, **copy.deepcopy(condition.values))
    try:
        return own_generator.data_set(result)
    except InputError as error:
        raise InputError(f"generator: {generator.name}: {error}") from None


def apply(
    study: Study, condition: Condition, replication: int, method: Function, model: str, data: DataSet
) -> Any:
    if method.family:
        return loaded(method)(data, model, *method.arguments)
    # A stream apart from the generator's, and copies, so that no method changes what the next one sees.
    rng = stream(study.settings.seed, condition.values, replication).spawn(1)[0]
    _seed_globals(rng)
    setup = condition.setup.model_dump() if condition.setup else copy.deepcopy(condition.values)
    offered = {"data": copy.deepcopy(data), "model": model, "setup": setup, "rng": rng}
    names, _, takes_any = sources.signature(method.file, method.function)
    return loaded(method)(**{name: value for name, value in offered.items() if takes_any or name in names})


def loaded(function: Function) -> Callable[..., Any]:
    return getattr(module(function.file), function.function)


@cache
def module(file: Path) -> ModuleType:
    if file.is_relative_to(sources.PACKAGE):
        return importlib.import_module(
            ".".join(file.relative_to(sources.PACKAGE.parent).with_suffix("").parts)
        )
    # Python's bytecode cache goes by size and second, and would hide a quick edit from us.
    sys.dont_write_bytecode = True
    sys.path.append(str(file.parent))
    found = ModuleType(f"itemsplit_user_{sources.key(str(file))}")
    found.__file__ = str(file)
    sys.modules[found.__name__] = found
    exec(compile(file.read_bytes(), file, "exec"), found.__dict__)
    return found


def _seed_globals(rng: np.random.Generator) -> None:
    """A function that draws from the global generators is then reproducible too."""
    seed = int(rng.spawn(1)[0].integers(2**32))
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
