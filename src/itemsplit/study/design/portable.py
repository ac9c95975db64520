"""A study's config and functions as its results folder keeps them, with no path of this machine."""

import os
from pathlib import Path
from typing import Any

from itemsplit.study.design import catalogue, sources
from itemsplit.study.design.config import Study
from itemsplit.study.design.files import short_path

FUNCTIONS = "functions"
_PATHS = ("generator", "methods", "measures", "inputs", "file", "labels", "codebook", "pilot")  # keys


def functions(study: Study) -> dict[str, bytes]:
    """The user's code, by its path in the results folder. Other inputs may be private, and are not copied."""
    return {place: sources.source(file) for file, place in _places(study).items() if file.suffix == ".py"}


def config(study: Study) -> dict[str, Any]:
    """As it was written, but with paths that lead to the copies."""
    written, places = dict(study.written), _places(study)
    if not study.generator.family:
        written["generator"] = f"{places[study.generator.file]}:{study.generator.function}"
    if not all(method.family for method in study.methods):
        entries = catalogue.entries(study.settings.methods)
        written["methods"] = []
        for method, (name, options) in zip(study.methods, entries, strict=True):
            name = name if method.family else f"{places[method.file]}:{method.function}"
            written["methods"].append(catalogue.entry(name, options))
    if study.measures:
        written["measures"] = [f"{places[each.file]}:{each.function}" for each in study.measures]
    if written.pop("manuscript", None):  # it is not the folder's to publish
        written.setdefault("numbers", {})
    if study.inputs:
        written["inputs"] = [places.get(file, file.name) for file in study.inputs]
    return without_folders(written)


def without_folders(written: dict[str, Any]) -> dict[str, Any]:
    """A config in which each path that leads out of the config's folder is cut to its last name."""

    def cut(value: Any, key: str) -> Any:
        if isinstance(value, list):
            return [cut(entry, key) for entry in value]
        if not isinstance(value, dict):
            return short_path(value) if key in _PATHS else value
        if key == "methods":
            return {short_path(name): options for name, options in value.items()}
        if key == "setups":  # the keys of a user's generator may have any meaning
            has_pilots = written.get("generator", "longitudinal") in catalogue.GENERATORS
            return (
                value | {"pilot": cut(value["pilot"], "pilot")} if has_pilots and "pilot" in value else value
            )
        inner = {"analyses": "file", "pilot": "pilot"}.get(key)
        return {name: cut(entry, inner or name) for name, entry in value.items()}

    return {key: value if key == "from_files" else cut(value, key) for key, value in written.items()}


def _places(study: Study) -> dict[Path, str]:
    """The files keep their places relative to each other, so imports and relative paths still work."""
    if not study.own_files:
        return {}
    files = sorted({*study.own_files, *study.inputs})
    root = os.path.commonpath([file.parent for file in study.own_files])
    return {
        file: f"{FUNCTIONS}/{file.relative_to(root).as_posix()}"
        for file in files
        if file.is_relative_to(root)
    }
