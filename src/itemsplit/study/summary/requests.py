"""Refuses, before any job, a table, a figure or a number that the study cannot give."""

import math
from collections.abc import Iterator, Mapping
from itertools import product

from itemsplit.data.names import repeated
from itemsplit.errors import InputError, did_you_mean
from itemsplit.study.design import catalogue
from itemsplit.study.design.checked import naming
from itemsplit.study.design.config import Study
from itemsplit.study.design.reporting import LAYOUT, Choice, FigureSpec, Goal, NumberSpec, TableSpec
from itemsplit.study.design.setups import LongitudinalSetup, fitted_model
from itemsplit.study.generators import truth
from itemsplit.study.summary import rows, selection
from itemsplit.study.summary.measures import COUNTS, MEASURES, PAIRED, TIME
from itemsplit.study.summary.rows import Row
from itemsplit.study.summary.selection import EXPLAINED_BY, MEASURE

MOST_PANELS = 120  # in a figure
DASHES = ("-", "--", ":", "-.")
KINDS = {name: {"kind": name} for name in ("zip", "nested_loop", "item_parameters", "sample_size")}
LISTINGS = ("table1", "conclusions", "sample_size")  # tables of which only the looks can be specified
OF_LISTINGS = {"caption", "label", "notes", "layout", "span", "size", "width"}
OURS = ("truth", *MEASURES, *PAIRED, *COUNTS, rows.N_PAIRS, TIME)


def check(study: Study) -> None:
    settings = study.settings
    asked: dict[str, Mapping[str, Choice]] = {
        "tables": settings.specs("tables", TableSpec, {}),
        "figures": settings.specs("figures", FigureSpec, KINDS),
        "numbers": settings.specs("numbers", NumberSpec, {}),
    }
    if not study.conditions:
        if given := [key for key in (*asked, "measures", "sample_size") if getattr(settings, key)]:
            raise InputError(f"{given[0]}: needs a simulation, and this config has only `analyses`.")
        return
    _require(rows.reference(study), [method.name for method in study.methods], "reference")
    for name in settings.own_measures:
        taken = (*OURS, *study.conditions[0].labels, "model", "method", "estimand")
        if name in taken or name.endswith("_mcse") or settings.own_measures.count(name) > 1:
            raise InputError(f"measures: the name {name} is taken. Give the function another.")
    names_estimands = settings.labels or settings.goal or any(getattr(settings, key) for key in asked)
    known = estimands(study) if names_estimands else None  # it takes long with many setups
    _check_labels(study, settings.labels, known)
    for key, specs in asked.items():
        for name in getattr(settings, key):
            with naming(f"{key}: {name}"):
                check_choice(study, specs[name], known)
                keys = specs[name].model_fields_set - OF_LISTINGS
                if key == "tables" and name in LISTINGS and keys:
                    raise InputError(f"{min(keys)}: this table has contents of its own. Choose another name.")
    labels = [getattr(spec, "label", None) for specs in asked.values() for spec in specs.values()]
    if twice := repeated(filter(None, labels)):
        raise InputError(f"label: {twice} is given twice.")
    if goal := settings.goal:
        with naming("sample_size"):
            _check_goal(study, goal, known)


def estimands(study: Study) -> list[str] | None:
    """Nothing where only the fits can tell: under a user's functions."""
    if not all(function.family for function in (study.generator, *study.methods)):
        return None
    return list(dict.fromkeys(name for *_, names in foreseen(study) for name in names))


def foreseen(study: Study) -> Iterator[tuple[Row, list[str]]]:
    """Each setup's models and methods, with the estimands that they will give beside the items'."""
    for condition, model in product(study.conditions, study.settings.model):
        population = []
        if isinstance(setup := condition.setup, LongitudinalSetup):
            population = [*truth.population(setup, fitted_model(model, setup))]
        population = [name for name in population if name != "sigma1" or study.settings.item_parameters]
        for method in study.methods:
            rates = catalogue.rates(method, getattr(setup, "waves", 2))
            yield condition.labels | {"model": model, "method": method.name}, population + rates


def _rehearse(study: Study, choice: Choice, known: list[str] | None) -> None:
    """Gather the cells from rows that have no values yet."""
    named = [name for name in choice.estimands if known is not None and not _may_be_of_items(study, name)]
    blank = [
        labels | {"estimand": name, "mean": 0}
        for labels, names in foreseen(study)
        for name in (names if named else ["any"])
    ]
    selection.gather(
        study, blank, choice.model_copy(update={"estimands": named or ["any"], "measures": ["mean"]})
    )


def check_choice(study: Study, choice: Choice, known: list[str] | None) -> None:
    levels = selection.design_levels(study, choice)
    if known is not None:
        patterns = [name for name in choice.estimands if not _may_be_of_items(study, name)]
        levels["estimand"] = selection.estimands_among(known, patterns)
    else:
        levels["estimand"] = choice.estimands
    levels[MEASURE] = choice.measures

    measures = (*OURS, *study.settings.own_measures)
    if "power" in set(choice.measures) - set(measures):
        raise InputError("measures: 'power' is unknown. Power and type I error are the measure `rejection`.")
    for key in "measures", "digits", "mcse", "percent":
        for name in given if isinstance(given := getattr(choice, key, None), list | dict) else ():
            _require(name, choice.measures if key != "measures" and choice.measures else measures, key)
    if repeated(choice.measures):
        raise InputError("measures: lists one twice.")
    if set(choice.measures) & set(PAIRED) and levels["method"] == [rows.reference(study)]:
        raise InputError(
            f"measures: a comparison needs a method other than the reference, {levels['method'][0]}."
        )

    dimensions = ["measure" if name == MEASURE else name for name in levels]
    for key in sorted(LAYOUT):
        given = getattr(choice, key, None) or []
        for name in [given] if isinstance(given, str) else given:
            _require(name, dimensions + [EXPLAINED_BY] * (key != "average"), key)
            if (choice.placed + choice.average).count(name) > 1:
                raise InputError(f"{key}: {name} can stand in only one place.")
    _check_average(study, choice)
    _check_labels(study, getattr(choice, "labels", {}), known)

    _rehearse(study, choice, known)

    left = {name: found for name, found in levels.items() if name not in choice.average and len(found) > 1}
    if EXPLAINED_BY in choice.placed and not (left.keys() & study.factors.keys()) - set(choice.placed):
        raise InputError(f"{EXPLAINED_BY}: needs a factor that varies, and is neither placed nor averaged.")
    if isinstance(choice, NumberSpec):
        _check_number(choice, list(left))
    if isinstance(choice, FigureSpec):
        _check_figure(study, choice, {name: len(found) for name, found in left.items()})


def _may_be_of_items(study: Study, pattern: str) -> bool:
    """Which versions of an item there are, only the fits can tell."""
    is_like = "*" in pattern or truth.ITEM_PARAMETER.fullmatch(pattern)
    return study.settings.item_parameters and bool(is_like)


def _check_average(study: Study, choice: Choice) -> None:
    if MEASURE in (selection.dimension(study, name) for name in choice.average):
        raise InputError("average: different measures cannot be averaged.")
    correlated = [name for name in choice.average if name in ("model", "method", "estimand")]
    if correlated and (stored := [name for name in choice.measures if name == TIME or name not in OURS]):
        raise InputError(
            f"average: the Monte Carlo SE of {stored[0]} is not known for an average over {correlated[0]}s, "
            "which share their data sets."
        )


def _check_number(number: NumberSpec, varying: list[str]) -> None:
    if len(number.measures) != 1 or not number.estimands:
        raise InputError("needs one measure under `measures`, and `estimands`.")
    if varying and not number.take:
        raise InputError(several(varying))


def several(varying: list[str]) -> str:
    return (
        f"is a number for each level of {', '.join(varying)}. "
        "Choose one, list it under `average`, or add `take: min` or `take: max`."
    )


def _check_figure(study: Study, figure: FigureSpec, counts: dict[str, int]) -> None:
    if figure.kind == "sample_size" and not study.settings.goal:
        raise InputError("kind: sample_size needs the key `sample_size` at the top of the config.")
    if figure.kind == "item_parameters" and not (study.settings.item_parameters or study.own_functions):
        raise InputError("kind: item_parameters needs `item_parameters: true` at the top of the config.")
    require_few_dashes(counts.get(selection.dimension(study, figure.dashes or ""), 1))
    facets = [selection.dimension(study, name) for name in (*figure.rows, *figure.columns, *figure.panels)]
    require_few_panels(math.prod(counts.get(name, 1) for name in facets))


def require_few_dashes(count: int) -> None:
    if count > len(DASHES):
        raise InputError(f"dashes: there are {len(DASHES)} kinds of line, and {count} levels.")


def require_few_panels(count: int) -> None:
    if count > MOST_PANELS:
        raise InputError(
            f"would have {count:,} panels, and the limit is {MOST_PANELS}. Narrow `setups`, or `average`."
        )


def _check_labels(study: Study, labels: dict[str, str], known: list[str] | None) -> None:
    levels = selection.design_levels(study, Choice.checked({}))
    names = [
        *levels,
        "estimand",
        "measure",
        EXPLAINED_BY,
        *OURS,
        *study.settings.own_measures,
        *(known or ()),
    ]
    for key, found in levels.items():
        names += [*map(str, found), *(f"{key}={level}" for level in found)]
    for name in labels:
        if "=" in name or not (known is None or _may_be_of_items(study, name)):
            _require(name, names, "labels")


def _check_goal(study: Study, goal: Goal, known: list[str] | None) -> None:
    if any(type(condition.labels.get("persons")) is not int for condition in study.conditions):
        raise InputError("needs setups with the key `persons`, as plain numbers.")
    if known is not None and not _may_be_of_items(study, goal.estimand):
        _require(goal.estimand, known, "estimand")
    if goal.power and "sigma" in goal.estimand:
        raise InputError(f"the interval of {goal.estimand} always excludes 0. Ask for a width.")
    for condition, model in product(study.conditions, study.settings.model):
        if goal.power and truth.true_value(condition.setup, model, goal.estimand) == 0:
            key = "effect" if "difference" in goal.estimand else "mu"
            raise InputError(
                f"the true {goal.estimand} is 0, so no number of persons has power. Give the setup's `{key}`."
            )


def _require(name: str, known: list[str] | tuple[str, ...], key: str) -> None:
    if name not in known:
        raise InputError(f"{key}: {name!r} is unknown. {did_you_mean(name, known)}")
