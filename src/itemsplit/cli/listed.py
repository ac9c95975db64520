"""The analyses that a config lists, as calls of `itemsplit analyze`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from cyclopts import CycloptsError

from itemsplit import atomic
from itemsplit.errors import InputError
from itemsplit.study.config import Study


def folder_of(study: Study, label: str) -> Path:
    return study.folder / "analyses" / label


def command(study: Study, label: str) -> Callable[[], object]:
    """The options are checked here, and nothing is run."""
    from itemsplit.cli.commands import app

    analysis, folder = study.analyses[label], folder_of(study, label)
    title = analysis.title or label
    if analysis.file is None and "simulated" not in title.lower():
        title += " (simulated data)"
    words = ["analyze", analysis.file or str(folder / "simulated.csv")]
    words += [f"--out={folder}", f"--model={analysis.model}", f"--title={title}"]
    for name, value in analysis.options.items():
        words += _words(name, str(study.source / str(value)) if name == "labels" else value)
    try:
        function, bound, _ = app.parse_args(words, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        raise InputError(f"analyses: {label}: options: {error}") from None
    return partial(function, *bound.args, **bound.kwargs)


def _words(name: str, value: Any) -> Iterator[str]:
    option = name.replace("_", "-")
    if isinstance(value, bool):
        yield from [f"--{option}"] * value  # every flag is off by default
        return
    values = value if isinstance(value, list) else [value]
    for entries in values if any(isinstance(entry, list) for entry in values) else [values]:
        yield f"--{option}=" + ",".join(map(str, entries if isinstance(entries, list) else [entries]))


def analyse(study: Study, label: str) -> list[Path]:
    """Returns the files that it wrote."""
    analysis, folder = study.analyses[label], folder_of(study, label)
    before = _times(folder)
    if analysis.file is None:
        from itemsplit.study.generate import simulate
        from itemsplit.study.replay import as_frame

        data = simulate(seed=study.settings.seed, **analysis.simulate or {})
        atomic.write(folder / "simulated.csv", as_frame(data, {}).to_csv(index=False))
    command(study, label)()
    return sorted(path for path, _ in _times(folder) - before)


def _times(folder: Path) -> set[tuple[Path, int]]:
    return {(path, path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}
