"""From the grids under a config's `setups` to the rows of its design."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from itemsplit.errors import InputError
from itemsplit.study.design import pilots
from itemsplit.study.design.basics import listed
from itemsplit.study.design.files import Default, short_path
from itemsplit.study.design.setups import Setup

MAX_SETUPS = 10_000
LABEL = "label"  # names setups of a built-in generator in the results, and changes nothing in their data


@dataclass(frozen=True)
class Condition:
    """A setup, as one row of the design."""

    labels: dict[str, Any]  # its columns in the results
    values: dict[str, Any]  # canonical: they key its random stream
    setup: Setup | None  # none under a user's generator


def conditions(
    grids: Sequence[dict[str, Any]],
    kind: type[Setup] | None,
    defaults: Mapping[str, Default],
    pilot: Callable[[Any], dict[str, Any]],
) -> list[Condition]:
    """Without a `kind` the generator is a user's, with these `defaults`. `pilot` gives a file's values."""
    factors = [{key: _levels(key, value, kind) for key, value in grid.items()} for grid in grids]
    if (count := sum(math.prod(map(len, grid.values())) for grid in factors)) > MAX_SETUPS:
        raise InputError(f"setups: {count:,} are more than the limit of {MAX_SETUPS:,}.")
    columns = dict.fromkeys([*(kind.always_shown if kind else ()), *(key for grid in grids for key in grid)])
    default_labels = {key: _label(default, key, factors) for key, default in defaults.items()}

    found: dict[str, Condition] = {}
    for grid in factors:
        for levels in product(*grid.values()):
            labels = {key: label for key, (label, _) in zip(grid, levels, strict=True)}
            values = {key: value for key, (_, value) in zip(grid, levels, strict=True)}
            if kind:
                values.pop(LABEL, None)
                setup = stated(kind, values, pilot, "setups: ")
                values = setup.canonical()
                shown = {key: setup.shown(key) for key in columns if key in kind.model_fields}
            else:
                setup, shown = None, default_labels
                values = {key: value for key, value in values.items() if not _is(defaults.get(key), value)}
            condition = Condition({key: labels.get(key, shown.get(key)) for key in columns}, values, setup)
            if found.setdefault(repr(condition.labels), condition).values != values:
                raise InputError(
                    f"setups: two different setups are both {labels}. Give their levels other names."
                )
    return list(found.values())


def stated(
    kind: type[Setup], values: dict[str, Any], pilot: Callable[[Any], dict[str, Any]], where: str
) -> Setup:
    if "pilot" not in kind.model_fields or values.get("pilot") is None:
        return kind.stated(values, where)
    return pilots.like(pilot(values["pilot"]), values | {"pilot": None}, where)


def _is(default: Default | None, value: Any) -> bool:
    """As JSON, in which true is not 1."""
    return default is not None and default.code is None and json.dumps(default.value) == json.dumps(value)


def _label(default: Default, key: str, factors: list[dict[str, list[tuple[Any, Any]]]]) -> Any:
    """The name of a level that equals it, or else the default as it is written."""
    named = [label for grid in factors for label, value in grid.get(key, ()) if _is(default, value)]
    written = str(default.value) if isinstance(default.value, list | dict) else default.value
    return named[0] if named else default.code or written


def _levels(key: str, value: Any, kind: type[Setup] | None) -> list[tuple[Any, Any]]:
    """Each level's label and value."""
    if value in ([], {}):
        raise InputError(f"setups: {key}: has no levels.")
    if isinstance(value, dict):
        return list(value.items())
    levels = listed(value)
    is_vector = kind is not None and key in kind.vectors and value is not None
    if is_vector or any(isinstance(level, list | dict) for level in levels):
        vector = levels[0] if isinstance(levels[0], list) and key != "correlations" else levels
        raise InputError(
            f"setups: {key}: a list is a factor, so a vector needs a name, as in `{key}: {{mine: {vector}}}`."
        )
    if repeated := [level for at, level in enumerate(levels[:1000]) if level in levels[:at]]:
        raise InputError(f"setups: {key}: lists {repeated[0]!r} twice.")
    return [(short_path(level) if kind and key == "pilot" else level, level) for level in levels]
