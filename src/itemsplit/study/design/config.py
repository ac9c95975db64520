"""From a config file to a checked study. It loads no estimator."""

import re
import sys
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from itemsplit.errors import InputError, did_you_mean
from itemsplit.model.families import FAMILIES
from itemsplit.study.design import catalogue, checks, grids, sources, yamlfile
from itemsplit.study.design.catalogue import Function
from itemsplit.study.design.checked import Checked, Listed, Text, naming, one_of, plain
from itemsplit.study.design.files import Default, FromFiles, Pilots
from itemsplit.study.design.grids import Condition
from itemsplit.study.design.pilots import PilotSetup
from itemsplit.study.design.reporting import Reporting
from itemsplit.study.design.setups import GENERATING, LongitudinalSetup, fitted_model

FOLDERS = re.compile(r"""(?<![^\s"'(\[=])/(?:[^\s"'/]+/)+""")  # of an absolute path in a text
MAX_REPLICATIONS = 999_999
PAPER = {"mu": [0, 0.5], "n_dependent": [2, 4, 6, 8, 10], "location": ["middle", "easy", "hard"]}

Model = Annotated[str, one_of(FAMILIES)]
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
    methods: Annotated[list[str | dict[str, Any]], Listed] = Field(["unsplit", "split"], min_length=1)
    item_parameters: bool = False
    inputs: Annotated[list[str], Listed] = Field([])  # files that a user's functions read
    analyses: dict[str, Any] = Field({})
    block_size: Replications | None = None
    job_seconds: Positive | None = None
    from_files: FromFiles = FromFiles()  # written by `describe`, and not by hand


@dataclass(frozen=True)
class Study:
    settings: Settings
    written: dict[str, Any]  # the config as it was given, with what it takes from other files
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
    def measures(self) -> list[Function]:
        return [catalogue.measure(name, self.source) for name in self.settings.measures]

    @property
    def own_functions(self) -> list[Function]:
        functions = [self.generator, *self.methods, *self.measures] if self.conditions else []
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

    @property
    def is_labelled(self) -> bool:
        """To a user's generator, `label` is an argument like any other."""
        return bool(self.generator.family) and grids.LABEL in self.conditions[0].labels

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
    with naming(path):
        return opened(yamlfile.read(path) | yamlfile.overrides(overrides), path.absolute().parent)


def opened(written: Mapping[str, Any], source: Path) -> Study:
    """With the files that it names read and checked."""
    study = describe(written, source, afresh=True)
    _check_files(study)
    return study


def describe(written: Mapping[str, Any], source: Path = Path(), *, afresh: bool = False) -> Study:
    """A study's own `written` opens no file unless `afresh`, so it can be reported where those are absent."""
    written = plain(written)
    if misplaced := [key for key in written if key in LongitudinalSetup.model_fields]:
        raise InputError(f"{misplaced[0]}: unknown key here. Indent it under `setups`.")
    defaults: dict[str, Any] = {}
    if written.get("generator", "longitudinal") == "longitudinal":
        defaults = {"setups": PAPER}
    elif written["generator"] == "trees":
        defaults = {"model": "rasch", "methods": ["tree", "andersen_binary"]}
    elif written["generator"] == "wave_trees":
        defaults = {"methods": ["change_tree", "item_tree"]}
    settings = Settings.checked(defaults | dict(written))
    _check_folder_name(settings.name, "name")
    if settings.name.lower() == "reference":
        raise InputError("name: results/reference/ holds the published results. Choose another name.")

    generator = catalogue.generator(settings.generator, source)
    methods = catalogue.methods(settings.methods, source)
    only_analyses = settings.analyses and not written.keys() & {"setups", "generator", "methods"}

    pilots, own_defaults = Pilots(source, settings.from_files.pilots, afresh), settings.from_files.defaults
    if afresh:
        own_defaults = {} if generator.family else _defaults(generator, settings.setups)
    kind = catalogue.SETUPS.get(generator.family or "")
    conditions = [] if only_analyses else grids.conditions(settings.setups, kind, own_defaults, pilots)
    analyses = {name: _analysis(name, values, pilots) for name, values in settings.analyses.items()}

    found: dict[str, Any] = {"from_files": FromFiles(pilots=pilots.found, defaults=own_defaults)}
    written.pop("from_files", None)
    if kept := found["from_files"].model_dump(exclude_defaults=True):
        written["from_files"] = kept
    if "model" not in written and (families := _families_of_pilots(conditions)):
        found["model"] = families if len(families) == 1 else [GENERATING]
    study = Study(
        settings.model_copy(update=found), written, source, generator, methods, conditions, analyses
    )
    checks.methods(methods, study.settings.model, generator, conditions)
    _check_precision(study)
    return study


def _defaults(generator: Function, setups: Sequence[dict[str, Any]]) -> dict[str, Default]:
    """Of a user's generator, for the keys that the config names."""
    found = checks.signature(generator, "generator").defaults
    return {key: Default.of(found[key]) for grid in setups for key in grid if key in found}


def _families_of_pilots(conditions: Sequence[Condition]) -> list[str]:
    """A study with a pilot fits the generating model, unless it names one."""
    if not any(isinstance(each.setup, PilotSetup) for each in conditions):
        return []
    return sorted({fitted_model(GENERATING, each.setup) for each in conditions})


def _check_files(study: Study) -> None:
    for name in study.settings.inputs:
        if not study.path(name).is_file():
            raise InputError(f"inputs: {study.path(name)} is not a file.")
    for label, analysis in study.analyses.items():
        if analysis.file and not study.path(analysis.file).is_file():
            raise InputError(f"analyses: {label}: file: {study.path(analysis.file)} does not exist.")
    for function in study.own_functions:
        if function is study.generator:
            checks.own_generator(function, study.conditions)
        elif function in study.measures:
            checks.own_measure(function)
        else:
            checks.own_method(function)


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


def _analysis(name: str, values: Any, pilots: Pilots) -> ListedAnalysis:
    _check_folder_name(name, "analyses")
    where = f"analyses: {name}: "
    if not isinstance(values, str | dict):
        raise InputError(f"{where}needs a file's path, or keys such as `file` and `model`.")
    analysis = ListedAnalysis.checked({"file": values} if isinstance(values, str) else values, where)
    if (analysis.file is None) == (analysis.simulate is None):
        raise InputError(f"{where}needs either `file` or `simulate`.")
    if (setup := analysis.simulate) is None:
        return analysis
    grids.stated(LongitudinalSetup, setup, pilots, f"{where}simulate: ")
    # A pilot's values take the place of its path, so that they are in the analysis's key.
    pilot = {"pilot": pilots(setup["pilot"])} if setup.get("pilot") else {}
    return analysis.model_copy(update={"simulate": setup | pilot})


def _check_folder_name(name: str, key: str) -> None:
    # Many scripts write vowels as marks, which are letters for this purpose.
    letters = "".join("a" if unicodedata.category(c)[0] == "M" or c in "\u200c\u200d" else c for c in name)
    if not re.fullmatch(r"\w([\w .+-]{0,58}\w)?", letters):
        raise InputError(
            f"{key}: {name!r} cannot name a folder under results/. "
            "Use up to 60 letters and digits, with spaces, dots or hyphens between them."
        )
