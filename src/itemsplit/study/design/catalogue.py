"""The generators and methods that a config can name. Each says where its code is, without importing it."""

import re
from dataclasses import dataclass
from pathlib import Path

from itemsplit.errors import InputError, did_you_mean
from itemsplit.model.names import correlation_name
from itemsplit.study.design import sources
from itemsplit.study.design.setups import LongitudinalSetup, Setup
from itemsplit.study.design.tree_setups import TreeSetup

STUDY = sources.PACKAGE / "study"


@dataclass(frozen=True)
class Function:
    """A generator or a method."""

    name: str  # as the results show it
    file: Path
    function: str
    cost: float = 10  # of a call, in two-wave fits of the same data; only sizes blocks and jobs
    arguments: tuple[int, ...] = ()
    family: str | None = None  # "longitudinal" or "trees"; none for a user's function


SETUPS: dict[str, type[Setup]] = {"longitudinal": LongitudinalSetup, "trees": TreeSetup}

GENERATORS = {
    "longitudinal": Function(
        "longitudinal", STUDY / "generators/longitudinal.py", "longitudinal", family="longitudinal"
    ),
    "trees": Function("trees", STUDY / "generators/groups.py", "groups", family="trees"),
}


def _methods(file: str, family: str, **costs: float) -> dict[str, Function]:
    path = STUDY / "methods" / file
    return {name: Function(name, path, name, cost, family=family) for name, cost in costs.items()}


METHODS = {
    **_methods("fits.py", "longitudinal", unsplit=1, split=1.3, oversplit=1.5, split_drift=1.4),
    **_methods("fits.py", "longitudinal", split_shared_slope=1.3, split_symmetric=1.3),
    **_methods("selected.py", "longitudinal", selected=40, selected_one_pass=25),
    **_methods("causes.py", "longitudinal", stable=15, joint=35),
    **_methods("trees.py", "trees", tree=4, andersen_binary=1, andersen_median=1),
}

# What a method reports beside the population. Each is a share or a count, and has no true value.
RATES = {
    "selected": (
        *("power", "false_positive_rate", "any_false_positive", "false_discovery_rate", "exact_selection"),
        *("test_size", "drift_power", "drift_false_positive_rate"),
    ),
    "tree": ("detected", "recovery", "adjusted_rand", "leaves"),
    "andersen_binary": ("detected",),
    "andersen_median": ("detected",),
}


RATES["selected_one_pass"] = RATES["selected"]
RATES["joint"] = (
    *(f"cause_{name}" for name in ("none", "memory", "stable", "both", "undecided")),
    *RATES["selected"],
    *("arm_drift_share", "entry_found", "unchanged_flagged"),
)


def estimands(method: Function, waves: int) -> list[str]:
    """What a built-in method can estimate, in the order of the results."""
    later = range(2, waves + 1) if method.family == "longitudinal" else range(0)
    population = [correlation_name(earlier - 1, wave - 1) for wave in later for earlier in range(1, wave)]
    population += [f"{name}{wave}" for name in ("mu", "sigma") for wave in later]
    population += [f"{name}{wave}" for name in ("difference", "adjusted_difference") for wave in later]
    return population + list(RATES.get(method.name, ()) if method.family else ())


_MEANINGS = {
    "power": "The share of the dependent items that are flagged as dependent",
    "false_positive_rate": "The share of the other items that are flagged as dependent",
    "any_false_positive": "Whether an item is flagged wrongly",
    "false_discovery_rate": "The share of flagged items that are not dependent, or 0 if none is flagged",
    "exact_selection": "Whether exactly the dependent items are flagged",
    "test_size": "The share of items without dependence whose unadjusted p-value is at most 0.05",
    "drift_power": "The share of the drifting items that are flagged as drifting",
    "drift_false_positive_rate": "The share of the sound items that are flagged as drifting",
    "arm_drift_share": "The share of the items that are flagged as drifting otherwise in one arm",
    "entry_found": "Whether an entry cut-off is found",
    "unchanged_flagged": "The share of persons with a significant change, where nobody's trait changes",
    "detected": "Whether the tree splits, or the test rejects",
    "leaves": "The number of the tree's leaves",
    "adjusted_rand": "The adjusted Rand index of the leaves and the true groups",
    "recovery": "That index when each leaf stands for the group of most of its persons",
    r"cause_(\w+)": r"Whether the verdict on the cause of dependence is: \1",
    "none": "Stands in where a method gave no estimate at all",
    r"rho(\d)_?(\d+)": r"The correlation of the trait at waves \1 and \2",
    r"mu(\d+)": r"The mean of the trait at wave \1, less that at wave 1",
    r"sigma(\d+)": r"The SD of the trait at wave \1",
    r"difference(\d+)": r"The second arm's change to wave \1, less the first arm's",
    r"adjusted_difference(\d+)": r"The arms' difference in change to wave \1, adjusted for baseline",
    r"treated_(\w+)": r"The second arm's own \1",
    r"(x\d+)_level": r"What one unit of \1 adds to the trait at wave 1",
    r"(x\d+)_change(\d+)": r"What one unit of \1 adds to the change to wave \2",
}


def describe_estimand(name: str) -> str:
    matches = ((re.fullmatch(pattern, name), meaning) for pattern, meaning in _MEANINGS.items())
    return next(
        (match.expand(meaning) for match, meaning in matches if match), "Defined by the study's own method"
    )


def describe_key(generator: Function, key: str) -> str:
    if not generator.family:
        return f"An argument of the generator {generator.name}."
    return f"{SETUPS[generator.family].model_fields[key].description}."


def generator(name: str, folder: Path) -> Function:
    return _find(name, GENERATORS, folder, "generator")


def method(name: str, folder: Path) -> Function:
    if extra := re.fullmatch(r"oversplit_([1-9][0-9]{0,2})", name):
        base = METHODS["oversplit"]
        return Function(name, base.file, base.function, base.cost, (int(extra[1]),), base.family)
    return _find(name, METHODS, folder, "methods")


def _find(name: str, known: dict[str, Function], folder: Path, key: str) -> Function:
    if name in known:
        return known[name]
    path, _, function = name.rpartition(":")
    if not path.endswith(".py"):
        raise InputError(
            f"{key}: {name!r} is unknown. {did_you_mean(name, known)} Your own is written file.py:function."
        )
    return Function(function, (folder / Path(path).expanduser()).resolve(), function)
