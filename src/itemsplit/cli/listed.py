"""The analyses that a config lists. Their options are those of `itemsplit analyze`."""

import inspect
import io
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter, ValidationError

from itemsplit.atomic import Content
from itemsplit.cli import analyze
from itemsplit.data.names import as_list, joined
from itemsplit.errors import InputError, did_you_mean
from itemsplit.outputs.folder import Folder
from itemsplit.report.analysis.files import STEP
from itemsplit.report.study.contents import SIMULATED
from itemsplit.study.design.config import Study
lazy from itemsplit.study.generators.longitudinal import simulate
lazy from itemsplit.study.running.replay import as_frame

__all__ = ["STEP", "files", "keywords"]


def keywords(study: Study, label: str) -> dict[str, Any]:
    """The checked options, as the command gets them. Nothing is run."""
    entry, where = study.analyses[label], f"analyses: {label}: options: "
    given = {name.replace("-", "_"): value for name, value in entry.options.items() if value is not None}
    if "model" in given:
        raise InputError(f"{where}model: belongs beside `options`, not under it.")
    for name in ("labels", "codebook"):
        if isinstance(given.get(name), str):
            given[name] = str(study.path(given[name]))
    given["model"], known = entry.model, []

    def take(function: Any) -> dict[str, Any]:
        """Those of a function's keywords that are given. A group of options is a dataclass."""
        found, hints = {}, get_type_hints(function)
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind is not parameter.KEYWORD_ONLY or name in ("out", "title", "save"):
                continue
            kinds: list[Any] = [hints[name], *get_args(hints[name])]
            if group := next((kind for kind in kinds if hasattr(kind, "__dataclass_fields__")), None):
                found[name] = group(**take(group))
                continue
            known.append(name)
            if name in given:
                found[name] = _checked(name, given[name], hints[name], f"{where}{name}: ")
        return found

    found = take(analyze.analyze)
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"{where}{unknown[0]}: unknown option. {did_you_mean(unknown[0], known)}")
    return found


def _checked(name: str, value: Any, kind: Any, where: str) -> Any:
    """A list is what the command line writes with commas, and a list of such a repeated option."""
    if any(get_origin(each) is list for each in (kind, *get_args(kind))):
        if isinstance(value, dict):  # codes by item
            value = [f"{name}:{joined(as_list(codes))}" for name, codes in value.items()]
        values = value if isinstance(value, list) else [value]
        is_repeated = any(isinstance(entry, list) or "," in str(entry) for entry in values)
        is_repeated |= name == "missing"  # an entry may name items
        lists = values if is_repeated else [values]
        value = [joined(map(str, entry)) if isinstance(entry, list) else str(entry) for entry in lists]
    elif name == "sheet" and isinstance(value, list):
        value = joined(map(str, value))
    elif str in get_args(kind) and type(value) is int:  # as YAML reads `entry: 10`
        value = str(value)
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise InputError(
            f"{where}{error.errors()[0]['msg'].removeprefix('Input ')}, not {value!r}."
        ) from None


def files(study: Study, label: str) -> dict[str, Content]:
    """From a scratch folder, so that the job can check its inputs before it publishes them."""
    entry, title = study.analyses[label], study.analyses[label].title or label
    made: dict[str, Content] = {}
    with TemporaryDirectory() as scratch, redirect_stdout(io.StringIO()):
        file, out = study.path(entry.file) if entry.file else Path(scratch, SIMULATED), Path(scratch, "out")
        if not entry.file:
            data = simulate(seed=study.settings.seed, **entry.simulate or {})
            made[SIMULATED] = text = as_frame(data, {}).to_csv(index=False)
            file.write_text(text)
            title += "" if "simulated" in title.lower() else " (simulated data)"
        analyze.analyze(file, out=out, title=title, **keywords(study, label))
        return made | {name: (out / name).read_bytes() for name in Folder(out).files_of(STEP)}
