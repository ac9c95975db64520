"""Whether a study's functions can be called as its config asks, and its methods fitted to its setups."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from itemsplit.data.names import repeated
from itemsplit.errors import InputError, did_you_mean
from itemsplit.model.families import FAMILIES, Family
from itemsplit.study.design import sources
from itemsplit.study.design.catalogue import Function
from itemsplit.study.design.checked import naming
from itemsplit.study.design.grids import Condition
from itemsplit.study.design.pilots import PilotSetup
from itemsplit.study.design.setups import LongitudinalSetup, Setup, fitted_model

METHOD_PARAMETERS = ("data", "model", "setup", "rng")
MEASURE_PARAMETERS = ("estimate", "se", "lower", "upper", "truth")
# What a user's generator cannot call a setup key: its own `rng`, and the other columns of the results.
RESERVED = re.compile(
    r"rng|model|method|estimand|status|reason|replications?|n_(ok|flagged|failed|interval)"
    r"|truth|mean|bias|rmse|coverage|rejection|relative_bias|relative_se_error|interval_width|median_bias"
    r"|.*_(se|mcse|lower|upper|truth)"
)


def signature(function: Function, key: str) -> sources.Signature:
    with naming(key):
        return sources.signature(function.file, function.function)


def own_generator(generator: Function, conditions: Sequence[Condition]) -> None:
    """It takes `rng`, and the setup's keys as keywords."""
    found = signature(generator, "generator")
    if "rng" not in found.names:
        raise InputError(f"generator: {generator.name} needs a parameter `rng`, to draw its numbers from.")
    for key in filter(RESERVED.fullmatch, conditions[0].labels):
        raise InputError(f"setups: {key}: this name is taken. Choose another.")
    _require_parameters(generator, found, conditions[0].labels, "setups: ")
    for condition in conditions:
        if absent := [name for name in found.required if name not in (*condition.values, "rng")]:
            raise InputError(f"setups: {absent[0]}: {generator.name} needs a value for it.")


def own_method(method: Function) -> None:
    found, where = signature(method, "methods"), f"methods: {method.function}: "
    for key in method.options.keys() & set(METHOD_PARAMETERS):
        raise InputError(f"{where}{key}: is the study's to give, and cannot be an option.")
    _require_parameters(method, found, method.options, where)
    if unknown := [name for name in found.required if name not in (*METHOD_PARAMETERS, *method.options)]:
        raise InputError(
            f"methods: {method.name} asks for {unknown[0]!r}, "
            f"but a method can be given only {', '.join(METHOD_PARAMETERS)} and its options."
        )


def _require_parameters(
    function: Function, found: sources.Signature, keys: Iterable[str], where: str
) -> None:
    for key in keys:
        if key not in found.names and not found.takes_any:
            hint = did_you_mean(key, found.names) if found.names else ""
            raise InputError(f"{where}{key}: {function.function} has no such parameter. {hint}")


def methods(
    listed: Sequence[Function], models: Sequence[str], generator: Function, conditions: Sequence[Condition]
) -> None:
    for key, names in ("methods", [method.name for method in listed]), ("model", list(models)):
        if twice := repeated(names):
            raise InputError(f"{key}: lists {twice!r} twice.")
    setups = [condition.setup for condition in conditions]
    for method in (method for method in listed if method.family):
        if generator.family not in (None, method.family):
            raise InputError(f"methods: {method.name} needs `generator: {method.family}`.")
        for model, setup in product(models, setups):
            for problem in _impossible(method, FAMILIES[fitted_model(model, setup)], setup):
                raise InputError(problem)
        if designs := [setup for setup in setups if isinstance(setup, LongitudinalSetup)]:
            for option, needed in _without_effect(method, designs):
                raise InputError(
                    f"methods: {method.name}: {option}: has no effect, as no setup has {needed}."
                )


def _impossible(method: Function, family: Family, setup: Setup | None) -> Iterator[str]:
    usable = [each for each in FAMILIES.values() if each.has_sufficient_sum or method.family != "trees"]
    if family not in usable:
        yield f"model: {method.name} needs {' or '.join(each.name for each in usable)}, not {family.name}."
    if setup and setup.categories > 2 and not family.polytomous and method.fits_model:
        other = " or ".join(each.name for each in usable if each.polytomous)
        yield f"model: {family.name} cannot fit `categories: {setup.categories}`. Use {other}."
    if method.function == "as_pilot" and setup and not isinstance(setup, PilotSetup):
        yield f"methods: {method.name} needs a `pilot` in every setup."
    if isinstance(setup, LongitudinalSetup) and "extra" in method.options:
        clean = setup.items - len(setup.dependent_items)
        if method.options["extra"] >= clean:
            yield f"methods: {method.name} would leave no anchor among the {clean} items without dependence."


def _without_effect(method: Function, setups: list[LongitudinalSetup]) -> Iterator[tuple[str, str]]:
    needs = {
        "trait": ("more than two waves", any(setup.waves > 2 for setup in setups)),
        "shared_covariance": ("arms", any(setup.arms for setup in setups)),
    }
    return ((key, needed) for key, (needed, is_met) in needs.items() if key in method.options and not is_met)


def own_measure(measure: Function) -> None:
    required = signature(measure, "measures").required
    if unknown := [name for name in required if name not in MEASURE_PARAMETERS]:
        raise InputError(
            f"measures: {measure.name} asks for {unknown[0]!r}, "
            f"but a measure can be given only {', '.join(MEASURE_PARAMETERS)}."
        )
