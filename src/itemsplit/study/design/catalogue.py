"""The generators and methods that a config can name. Each says where its code is, without importing it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from itemsplit.errors import InputError, did_you_mean
from itemsplit.model.names import correlation_name
from itemsplit.study.design import options, sources
from itemsplit.study.design.grids import LABEL
from itemsplit.study.design.setups import LongitudinalSetup, Setup
from itemsplit.study.design.tree_setups import TreeSetup, WaveTreeSetup

STUDY = sources.PACKAGE / "study"


@dataclass(frozen=True)
class Function:
    """A generator or a method."""

    name: str  # as the results show it
    file: Path
    function: str
    cost: float = 10  # of a call, in two-wave fits of the same data; only sizes blocks and jobs
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)  # its keywords
    family: str | None = None  # a key of SETUPS; none for a user's function

    @property
    def fits_model(self) -> bool:
        """If not, the config's `model` is nothing to it, and its unit is the trait's first SD."""
        return not (self.family and self.function == "sum_scores")


SETUPS: dict[str, type[Setup]] = {
    "longitudinal": LongitudinalSetup,
    "trees": TreeSetup,
    "wave_trees": WaveTreeSetup,
}

GENERATORS = {
    "longitudinal": Function(
        "longitudinal", STUDY / "generators/longitudinal.py", "longitudinal", family="longitudinal"
    ),
    "trees": Function("trees", STUDY / "generators/groups.py", "groups", family="trees"),
    "wave_trees": Function(
        "wave_trees", STUDY / "generators/wave_groups.py", "wave_groups", family="wave_trees"
    ),
}


def _methods(file: str, family: str, **costs: float) -> dict[str, Function]:
    path = STUDY / "methods" / file
    return {name: Function(name, path, name, cost, family=family) for name, cost in costs.items()}


METHODS = {
    **_methods("fits.py", "longitudinal", unsplit=1, split=1.3, oversplit=1.5, split_drift=1.4),
    **_methods("fits.py", "longitudinal", split_shared_slope=1.3, split_symmetric=1.3),
    **_methods("selected.py", "longitudinal", selected=40, selected_one_pass=25),
    **_methods("causes.py", "longitudinal", stable=15, joint=35, as_pilot=15),
    **_methods("sums.py", "longitudinal", sum_scores=0.5),
    **_methods("trees.py", "trees", tree=4, andersen_binary=1, andersen_median=1),
    **_methods("wave_trees.py", "wave_trees", change_tree=40, item_tree=30),
}

# A method that is not listed here takes none.
OPTIONS: dict[str, type[options.Options]] = {
    **dict.fromkeys(("unsplit", "split_shared_slope", "split_symmetric", "stable"), options.Fitted),
    **dict.fromkeys(("split", "split_drift", "as_pilot"), options.Split),
    **dict.fromkeys(("andersen_binary", "andersen_median"), options.Test),
    "oversplit": options.Oversplit,
    "selected": options.Selected,
    "selected_one_pass": options.OnePass,
    "joint": options.Joint,
    "sum_scores": options.Sums,
    "tree": options.Tree,
    **dict.fromkeys(("change_tree", "item_tree"), options.Growth),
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


RATES["change_tree"] = RATES["item_tree"] = RATES["tree"]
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
    return population + rates(method, waves)


def rates(method: Function, waves: int = 2) -> list[str]:
    """Those of its estimands that have no true value."""
    if not method.family:
        return []
    scores = [f"score{t + 1}" for t in range(waves)] + [f"change_score{t + 1}" for t in range(1, waves)]
    judged = [f"{score}_{measure}" for score in scores for measure in _OF_SCORES]
    return [*RATES.get(method.function, ()), *(judged if method.options.get("scores") else ())]


_OF_SCORES = {
    "bias": "The mean error of",
    "rmse": "The root mean square error of",
    "coverage": "The share of 95% intervals that hold the true value, among",
    "correlation": "The correlation of the true values with",
    "share": "The share of persons who have one of",
}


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
    **{rf"score(\d+)_{name}": rf"{text} the scores at wave \1" for name, text in _OF_SCORES.items()},
    **{
        rf"change_score(\d+)_{name}": rf"{text} the changes in score to wave \1"
        for name, text in _OF_SCORES.items()
    },
    r"(x\d+)_level": r"What one unit of \1 adds to the trait at wave 1",
    r"(x\d+)_change(\d+)": r"What one unit of \1 adds to the change to wave \2",
    r"(.+?)_((?:rho|mu|sigma|change|(?:adjusted_)?difference)[\d_]+)": r"The \2 of the arm \1",
}


def describe_estimand(name: str) -> str:
    matches = ((re.fullmatch(pattern, name), meaning) for pattern, meaning in _MEANINGS.items())
    return next(
        (match.expand(meaning) for match, meaning in matches if match), "Defined by the study's own method"
    )


def describe_key(generator: Function, key: str) -> str:
    if not generator.family:
        return f"An argument of the generator {generator.name}."
    if key == LABEL:
        return "The setup's name."
    return f"{SETUPS[generator.family].model_fields[key].description}."


def generator(name: str, folder: Path) -> Function:
    return _find(name, GENERATORS, folder, "generator")


def methods(listed: Sequence[str | dict[str, Any]], folder: Path) -> list[Function]:
    return [method(name, folder, given) for name, given in entries(listed)]


def entries(listed: Sequence[str | dict[str, Any]]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each method that a config lists, and its options."""
    for each in listed:
        if not each:
            raise InputError("methods: has an empty entry.")
        for name, given in each.items() if isinstance(each, dict) else [(each, None)]:
            if not isinstance(given, dict | None):
                raise InputError(
                    f"methods: {name}: options go under their method, as in {{split: {{se: sandwich}}}}."
                )
            yield name, given or {}


def entry(name: str, given: dict[str, Any]) -> str | dict[str, Any]:
    """As a config lists a method with these options."""
    return {name: given} if given else name


def method(name: str, folder: Path, given: Mapping[str, Any] | None = None) -> Function:
    """The option `name` is what the results call it. By default that shows its other options."""
    where, chosen = f"methods: {name}: ", dict(given or {})
    own_name = chosen.pop("name", None)
    extra = re.fullmatch(r"oversplit_([1-9][0-9]{0,2})", name)
    found = replace(METHODS["oversplit"], name=name) if extra else _find(name, METHODS, folder, "methods")
    shown = f"{found.name}({options.spelt(chosen)})" if chosen else found.name
    if own_name is not None:
        if not (isinstance(own_name, str) and own_name.strip() and own_name.isprintable()):
            raise InputError(f"{where}name: should be a line of text, not {own_name!r}.")
        if own_name in METHODS and own_name != found.function:
            raise InputError(f"{where}name: {own_name!r} is another method's. Choose another.")
    if extra and chosen.setdefault("extra", int(extra[1])) != int(extra[1]):
        raise InputError(f"{where}extra: contradicts the method's name. Use `oversplit`.")
    if found.family and chosen:
        if found.function not in OPTIONS:
            raise InputError(f"{where}{next(iter(chosen))}: unknown key. This method takes only `name`.")
        chosen = OPTIONS[found.function].checked(chosen, where).model_dump(exclude_unset=True)
    return replace(found, name=own_name or shown, options=chosen)


def measure(name: str, folder: Path) -> Function:
    if ".py:" not in name:
        raise InputError(
            f"measures: {name!r} is not written file.py:function. The built-in ones need no listing."
        )
    return _find(name, {}, folder, "measures")


def _find(name: str, known: dict[str, Function], folder: Path, key: str) -> Function:
    if name in known:
        return known[name]
    path, _, function = name.rpartition(":")
    if not path.endswith(".py"):
        raise InputError(
            f"{key}: {name!r} is unknown. {did_you_mean(name, known)} Your own is written file.py:function."
        )
    return Function(function, (folder / Path(path).expanduser()).resolve(), function)
