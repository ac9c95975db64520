"""Each step's key: a hash of all that shapes what it makes. While it stays, the step is not run again."""

from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

from itemsplit import __version__
from itemsplit.report.study import manuscript
from itemsplit.study.design import sources
from itemsplit.study.design.catalogue import Function
from itemsplit.study.design.config import Study

PACKAGE = sources.PACKAGE
TEMPLATES = PACKAGE / "report" / "templates"
# The module that does each step's work. The step depends on all that it imports.
MODULES = {
    "fit": PACKAGE / "study/running/work.py",
    "refine": PACKAGE / "study/summary/precision.py",
    "summarise": PACKAGE / "report/study/summary.py",
    "tables": PACKAGE / "report/study/tables.py",
    "figures": PACKAGE / "report/study/figures.py",
    "report": PACKAGE / "report/study/page.py",
    "manuscript": PACKAGE / "report/study/manuscript.py",
    "analyse": PACKAGE / "cli/listed.py",
}


class Causes(NamedTuple):
    key: str
    files: set[Path]  # that must not change before the step is done


def _causes(
    modules: list[Path], other_files: list[Path], *values: object, without: frozenset[Path] = frozenset()
) -> Causes:
    code = [sources.digest(module, without) for module in modules]
    key = sources.key(code, list(map(sources.content, other_files)), *values)
    return Causes(key, set(other_files).union(*(sources.closure(module, without) for module in modules)))


class Keys:
    def __init__(self, study: Study) -> None:
        self.study = study

    def of_function(self, function: Function) -> Causes:
        """The code around a generator or a method shapes what is stored, too."""
        inputs = [] if function.family else self.study.inputs
        code, data = (
            [file for file in inputs if (file.suffix == ".py") == wanted] for wanted in (True, False)
        )
        call = function.function, function.options
        return _causes([function.file, MODULES["fit"], *code], data, call, without=sources.BY_VALUE)

    @cached_property
    def code(self) -> dict[str, str]:
        """For a reader: a hash of each function's code."""
        named = [("generator", self.study.generator), *(("method", each) for each in self.study.methods)]
        return {f"{role} {function.name}": self.of_function(function).key for role, function in named}

    @cached_property
    def shelves(self) -> list[list[str]]:
        """For each setup the key of its data sets, and then those of its fits by model and method."""
        if not self.study.conditions:
            return []
        settings, (generator, *methods) = self.study.settings, self.code.values()
        keys = []
        for condition in self.study.conditions:
            data = sources.key(settings.seed, condition.values, generator)
            arms = product(settings.model, methods)
            keys.append([data, *(sources.key(data, *arm, settings.item_parameters) for arm in arms)])
        return keys

    @cached_property
    def steps(self) -> dict[str, Causes]:
        steps = {f"analyse-{label}": self._analysis(label) for label in self.study.analyses}
        study = self.study
        if not study.conditions:
            return steps
        files = set().union(*(self.of_function(each).files for each in (study.generator, *study.methods)))
        # Jobs import the user's modules from a copy. One that is an input may be read in other ways.
        watched = (files | sources.closure(MODULES["refine"])) - (study.own_files - set(study.inputs))
        steps["fit"] = Causes("", watched)
        copies = sorted(map(sources.content, study.own_files))  # the folder keeps them, comments and all
        steps["summarise"] = _causes(
            [MODULES["summarise"]],
            study.inputs * bool(study.measures),
            repr(study.written),
            self.shelves,
            copies,
            __version__,
        )
        for name in "tables", "figures":
            steps[name] = _causes([MODULES[name]], [], steps["summarise"].key)
        templates = [TEMPLATES / f"{name}.html.j2" for name in ("base", "study")]
        steps["report"] = _causes([MODULES["report"]], templates, steps["figures"].key)
        if study.settings.manuscript:
            written = manuscript.sources(study.path(study.settings.manuscript), study.folder)
            key = _causes([MODULES["manuscript"]], written, steps["figures"].key, steps["tables"].key).key
            steps["manuscript"] = Causes(key, set())  # it may be edited while the fits run
        return steps

    def _analysis(self, label: str) -> Causes:
        analysis = self.study.analyses[label]
        named = [analysis.file, *(value for value in analysis.options.values() if isinstance(value, str))]
        files = [path for name in named if name and (path := self.study.path(name)).is_file()]
        files += [TEMPLATES / f"{name}.html.j2" for name in ("base", "analysis", "scale")]
        seed = None if analysis.file else self.study.settings.seed
        return _causes([MODULES["analyse"]], files, analysis.model_dump(), seed, __version__)
