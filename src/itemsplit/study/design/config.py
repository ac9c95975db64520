"""From a config file to a checked study. It loads no estimator."""

import json
import math
import re
import sys
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from itemsplit.errors import InputError, did_you_mean
from itemsplit.model.families import FAMILIES, Family
from itemsplit.study.design import catalogue, sources, yamlfile
from itemsplit.study.design.catalogue import Function
from itemsplit.study.design.checked import Checked, Listed, Text, plain
from itemsplit.study.design.reporting import Reporting
from itemsplit.study.design.setups import LongitudinalSetup, Setup, fitted_model

FOLDERS = re.compile(r"""(?<![^\s"'(\[=])/(?:[^\s"'/]+/)+""")  # of an absolute path in a text
MAX_SETUPS = 10_000
MAX_REPLICATIONS = 999_999
PAPER = {"mu": [0, 0.5], "n_dependent": [2, 4, 6, 8, 10], "location": ["middle", "easy", "hard"]}
METHOD_PARAMETERS = ("data", "model", "setup", "rng")
# What a user's generator cannot call a setup key: its own `rng`, and the other columns of the results.
RESERVED = re.compile(
    r"rng|model|method|estimand|status|reason|replications?|n_(ok|flagged|failed|interval)"
    r"|truth|mean|bias|rmse|coverage|.*_(se|mcse|lower|upper|truth)"
)


def _known_family(name: str) -> str:
    if name not in FAMILIES:
        raise PydanticCustomError("model", f"should be one of {', '.join(FAMILIES)}")
    return name


Model = Annotated[str, AfterValidator(_known_family)]
Positive = Annotated[float, Field(gt=0)]
Replications = Annotated[int, Field(ge=1, le=MAX_REPLICATIONS)]


class ListedAnalysis(Checked):
    """A data set for `itemsplit analyze`: a file with its reading options, or a simulated setup."""

    file: str | None = None
    simulate: dict[str, Any] | None = None
    model: Model | None = None
    title: Annotated[str, Text] | None = None
    options: dict[str, Any] = Field({})  # further options of the command, without their dashes


class Settings(Reporting):
    """The keys at the top of a config."""

    name: Annotated[str, Text] = "paper"
    seed: int = Field(2015, ge=0)
    replications: Replications = 100
    target_mcse: Positive | dict[str, Positive] | None = None
    max_replications: Replications | None = None
    generator: str = "longitudinal"
    setups: Annotated[list[dict[str, Any]], Listed] = Field([{}], min_length=1)
    model: Annotated[list[Model | Literal["generating"]], Listed] = Field(["2pl"], min_length=1)
    methods: Annotated[list[str], Listed] = Field(["unsplit", "split"], min_length=1)
    item_parameters: bool = False
    inputs: Annotated[list[str], Listed] = Field([])  # files that a user's functions read
    analyses: dict[str, Any] = Field({})
    block_size: Replications | None = None
    job_seconds: Positive | None = None


@dataclass(frozen=True)
class Condition:
    """A setup, as one row of the design."""

    labels: dict[str, Any]  # its columns in the results
    values: dict[str, Any]  # canonical: they key its random stream
    setup: Setup | None  # none under a user's generator


@dataclass(frozen=True)
class Study:
    settings: Settings
    written: dict[str, Any]  # the config as it was given
    source: Path  # its folder, from which its relative paths start
    generator: Function
    methods: list[Function]
    conditions: list[Condition]
    analyses: dict[str, ListedAnalysis]
    frozen_files: frozenset[Path] | None = None  # in a job: the user's files, as the plan found them

    @property
    def folder(self) -> Path:
        return Path("results", self.settings.name)

    @property
    def max_replications(self) -> int:
        settings = self.settings
        if not settings.target_mcse:
            return settings.replications
        return settings.max_replications or min(MAX_REPLICATIONS, 20 * settings.replications)

    @property
    def own_functions(self) -> list[Function]:
        functions = [self.generator, *self.methods] if self.conditions else []
        return [function for function in functions if not function.family]

    @property
    def inputs(self) -> list[Path]:
        """A link to data stays a link, since it may be turned to another file."""
        paths = map(self.path, self.settings.inputs)
        return [
            path.resolve() if path.suffix == ".py" else path.parent.resolve() / path.name for path in paths
        ]

    @cached_property
    def own_files(self) -> frozenset[Path]:
        """The user's Python files: those of the functions, those among `inputs`, and all that they import."""
        if self.frozen_files is not None:
            return self.frozen_files
        named = [function.file for function in self.own_functions]
        named += [file for file in self.inputs if file.suffix == ".py" and named]
        return frozenset(
            file for root in named for file in sources.closure(root) if not sources.is_ours(file)
        )

    def analysis_folder(self, label: str) -> Path:
        return self.folder / "analyses" / label

    def path(self, name: str) -> Path:
        return self.source / Path(name).expanduser()

    def without_paths(self, text: str) -> str:
        """For what goes into the results folder, which may be published."""
        folders = {
            self.source,
            self.source.resolve(),
            *(function.file.parent for function in self.own_functions),
        }
        folders |= {sources.PACKAGE.parent, Path(sys.prefix), Path(sys.base_prefix), Path.cwd()}
        for folder in sorted(map(str, folders), key=len, reverse=True) if "/" in text else ():
            text = text.replace(f"{folder}/", "") if Path(folder).is_absolute() else text
        return FOLDERS.sub("", text)

    @cached_property
    def factors(self) -> dict[str, list[Any]]:
        """The keys that vary, in the config's order, with their levels."""
        given = dict.fromkeys(key for grid in self.settings.setups for key in grid)
        keys = {**given, **self.conditions[0].labels}
        levels = {key: list(dict.fromkeys(each.labels[key] for each in self.conditions)) for key in keys}
        return {key: found for key, found in levels.items() if len(found) > 1}


def load(path: Path, overrides: Sequence[str] = ()) -> Study:
    """`overrides` are Snakemake's `--config key=value` entries."""
    sources.forget()
    try:
        written = yamlfile.read(path)
        for key, _, value in (entry.partition("=") for entry in overrides):
            written |= yamlfile.parse(f"{json.dumps(key)}: {value}")
        study = describe(written, path.absolute().parent)
        _check_files(study)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return study


def describe(written: Mapping[str, Any], source: Path = Path()) -> Study:
    """No file is opened, so a study can be reported where its functions and data are absent."""
    written = plain(written)
    if misplaced := [key for key in written if key in LongitudinalSetup.model_fields]:
        raise InputError(f"{misplaced[0]}: unknown key here. Indent it under `setups`.")
    defaults: dict[str, Any] = {}
    if written.get("generator", "longitudinal") == "longitudinal":
        defaults = {"setups": PAPER}
    elif written["generator"] == "trees":
        defaults = {"model": "rasch", "methods": ["tree", "andersen_binary"]}
    settings = Settings.checked(defaults | dict(written))
    _check_folder_name(settings.name, "name")
    if settings.name.lower() == "reference":
        raise InputError("name: results/reference/ holds the published results. Choose another name.")

    generator = catalogue.generator(settings.generator, source)
    methods = [catalogue.method(name, source) for name in settings.methods]
    only_analyses = settings.analyses and not written.keys() & {"setups", "generator", "methods"}
    conditions = [] if only_analyses else _conditions(settings.setups, generator)
    analyses = {name: _analysis(name, values) for name, values in settings.analyses.items()}
    study = Study(settings, dict(written), source, generator, methods, conditions, analyses)
    _check_methods(study)
    _check_precision(study)
    return study


def _conditions(grids: Sequence[dict[str, Any]], generator: Function) -> list[Condition]:
    kind = catalogue.SETUPS.get(generator.family or "")
    factors = [{key: _levels(key, value, kind) for key, value in grid.items()} for grid in grids]
    if (count := sum(math.prod(map(len, grid.values())) for grid in factors)) > MAX_SETUPS:
        raise InputError(f"setups: {count:,} are more than the limit of {MAX_SETUPS:,}.")
    columns = dict.fromkeys([*(kind.always_shown if kind else ()), *(key for grid in grids for key in grid)])

    conditions: dict[str, Condition] = {}
    for grid in factors:
        for levels in product(*grid.values()):
            labels = {key: label for key, (label, _) in zip(grid, levels, strict=True)}
            values = {key: value for key, (_, value) in zip(grid, levels, strict=True)}
            setup = kind.checked(values, "setups: ") if kind else None
            if setup is not None:
                values = setup.canonical()
                labels = {
                    key: setup.shown(key) for key in columns if key in type(setup).model_fields
                } | labels
            condition = Condition({key: labels.get(key) for key in columns}, values, setup)
            if conditions.setdefault(repr(condition.labels), condition).values != values:
                raise InputError(
                    f"setups: two different setups are both {labels}. Give their levels other names."
                )
    return list(conditions.values())


def _levels(key: str, value: Any, kind: type[Setup] | None) -> list[tuple[Any, Any]]:
    """Each level's label and value."""
    if value in ([], {}):
        raise InputError(f"setups: {key}: has no levels.")
    if isinstance(value, dict):
        return list(value.items())
    levels = value if isinstance(value, list) else [value]
    is_vector = kind is not None and key in kind.vectors and value is not None
    if is_vector or any(isinstance(level, list | dict) for level in levels):
        vector = levels[0] if isinstance(levels[0], list) else levels
        raise InputError(
            f"setups: {key}: a list is a factor, so a vector needs a name, as in `{key}: {{mine: {vector}}}`."
        )
    if repeated := [level for at, level in enumerate(levels[:1000]) if level in levels[:at]]:
        raise InputError(f"setups: {key}: lists {repeated[0]!r} twice.")
    return [(level, level) for level in levels]


def _check_files(study: Study) -> None:
    for name in study.settings.inputs:
        if not study.path(name).is_file():
            raise InputError(f"inputs: {study.path(name)} is not a file.")
    for label, analysis in study.analyses.items():
        if analysis.file and not study.path(analysis.file).is_file():
            raise InputError(f"analyses: {label}: file: {study.path(analysis.file)} does not exist.")
    for function in study.own_functions:
        is_generator = function is study.generator
        try:
            signature = sources.signature(function.file, function.function)
        except InputError as error:
            raise InputError(f"{'generator' if is_generator else 'methods'}: {error}") from None
        if is_generator:
            for condition in study.conditions:
                _check_call(function, signature, condition.values)
        elif unknown := [name for name in signature.required if name not in METHOD_PARAMETERS]:
            raise InputError(
                f"methods: {function.name} asks for {unknown[0]!r}, "
                f"but a method can be given only {', '.join(METHOD_PARAMETERS)}."
            )


def _check_call(generator: Function, signature: sources.Signature, values: dict[str, Any]) -> None:
    """A user's generator takes `rng`, and the setup's keys as keywords."""
    names, required, takes_any = signature
    if "rng" not in names:
        raise InputError(f"generator: {generator.name} needs a parameter `rng`, to draw its numbers from.")
    for key in values:
        if RESERVED.fullmatch(key):
            raise InputError(f"setups: {key}: this name is taken. Choose another.")
        if key not in names and not takes_any:
            raise InputError(
                f"setups: {key}: {generator.name} has no such parameter. {did_you_mean(key, names)}"
            )
    if absent := [name for name in required if name not in (*values, "rng")]:
        raise InputError(f"setups: {absent[0]}: {generator.name} needs a value for it.")


def _check_methods(study: Study) -> None:
    for key, names in (
        ("methods", [method.name for method in study.methods]),
        ("model", list(map(str, study.settings.model))),
    ):
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"{key}: lists {repeated[0]!r} twice.")
    for method in study.methods:
        if method.family is None:
            continue
        if study.generator.family not in (None, method.family):
            raise InputError(f"methods: {method.name} needs `generator: {method.family}`.")
        for model, condition in product(study.settings.model, study.conditions):
            if problem := next(
                _impossible(method, FAMILIES[fitted_model(model, condition.setup)], condition.setup), None
            ):
                raise InputError(problem)


def _impossible(method: Function, family: Family, setup: Setup | None) -> Iterator[str]:
    usable = [each for each in FAMILIES.values() if each.has_sufficient_sum or method.family != "trees"]
    if family not in usable:
        yield f"model: {method.name} needs {' or '.join(each.name for each in usable)}, not {family.name}."
    if setup and setup.categories > 2 and not family.polytomous:
        other = " or ".join(each.name for each in usable if each.polytomous)
        yield f"model: {family.name} cannot fit `categories: {setup.categories}`. Use {other}."
    if isinstance(setup, LongitudinalSetup) and method.arguments:
        clean = setup.items - len(setup.dependent_items)
        if method.arguments[0] >= clean:
            yield f"methods: {method.name} would leave no anchor among the {clean} items without dependence."


def _check_precision(study: Study) -> None:
    settings = study.settings
    if settings.max_replications and not settings.target_mcse:
        raise InputError("max_replications: has no effect without `target_mcse`.")
    if study.max_replications < settings.replications:
        raise InputError(
            f"max_replications: is below the {settings.replications} replications to start with."
        )
    if settings.target_mcse and settings.replications < 10:
        raise InputError("replications: at least 10 are needed to judge `target_mcse`.")
    if isinstance(settings.target_mcse, dict) and all(method.family for method in study.methods):
        known = dict.fromkeys(name for method in study.methods for name in catalogue.estimands(method, 12))
        for name in settings.target_mcse:
            if name not in known:
                raise InputError(f"target_mcse: {name}: no method estimates it. {did_you_mean(name, known)}")


def _analysis(name: str, values: Any) -> ListedAnalysis:
    _check_folder_name(name, "analyses")
    where = f"analyses: {name}: "
    if not isinstance(values, str | dict):
        raise InputError(f"{where}needs a file's path, or keys such as `file` and `model`.")
    analysis = ListedAnalysis.checked({"file": values} if isinstance(values, str) else values, where)
    if (analysis.file is None) == (analysis.simulate is None):
        raise InputError(f"{where}needs either `file` or `simulate`.")
    if analysis.file is None:
        LongitudinalSetup.checked(analysis.simulate or {}, f"{where}simulate: ")
    return analysis


def _check_folder_name(name: str, key: str) -> None:
    if not re.fullmatch(r"\w([\w .+-]{0,58}\w)?", unicodedata.normalize("NFC", name)):
        raise InputError(
            f"{key}: {name!r} cannot name a folder under results/. "
            "Use up to 60 letters and digits, with spaces, dots or hyphens between them."
        )
