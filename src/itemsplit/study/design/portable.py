"""A study's config and functions as its results folder keeps them, with no path of this machine."""

import os
from pathlib import Path
from typing import Any

from itemsplit.study.design import sources
from itemsplit.study.design.config import Study

FUNCTIONS = "functions"


def functions(study: Study) -> dict[str, bytes]:
    """The user's code, by its path in the results folder. Other inputs may be private, and are not copied."""
    return {place: sources.source(file) for file, place in _places(study).items() if file.suffix == ".py"}


def config(study: Study) -> dict[str, Any]:
    """As it was written, but with paths that lead to the copies."""
    written, places = dict(study.written), _places(study)
    if not study.generator.family:
        written["generator"] = f"{places[study.generator.file]}:{study.generator.function}"
    if not all(method.family for method in study.methods):
        written["methods"] = [
            method.name if method.family else f"{places[method.file]}:{method.function}"
            for method in study.methods
        ]
    if study.inputs:
        written["inputs"] = [places.get(file, file.name) for file in study.inputs]
    return without_folders(written)


def without_folders(written: dict[str, Any]) -> dict[str, Any]:
    """A config in which each path that leads out of the config's folder is cut to its last name."""

    def cut(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: cut(entry, name if key != "analyses" else "file") for name, entry in value.items()}
        if isinstance(value, list):
            return [cut(entry, key) for entry in value]
        is_path = isinstance(value, str) and key in ("generator", "methods", "inputs", "file", "labels")
        return Path(value).name if is_path and value.startswith(("/", "~", "..")) else value

    return {key: value if key == "setups" else cut(value, key) for key, value in written.items()}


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
