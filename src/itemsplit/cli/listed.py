"""The analyses that a config lists. Their options are those of `itemsplit analyze`."""

import inspect
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter, ValidationError

from itemsplit.atomic import Content
from itemsplit.cli import analyze
from itemsplit.errors import InputError, did_you_mean
from itemsplit.report.analysis.files import STEP
from itemsplit.report.study.contents import SIMULATED
from itemsplit.study.design.config import Study

__all__ = ["STEP", "files", "keywords"]


def keywords(study: Study, label: str) -> dict[str, Any]:
    """The checked options, as the command passes them to `analyze.analysed`. Nothing is run."""
    entry, where = study.analyses[label], f"analyses: {label}: options: "
    given = {name.replace("-", "_"): value for name, value in entry.options.items() if value is not None}
    if "model" in given:
        raise InputError(f"{where}model: belongs beside `options`, not under it.")
    if isinstance(given.get("labels"), str):
        given["labels"] = str(study.path(given["labels"]))
    given["model"], known = entry.model, []

    def take(function: Any) -> dict[str, Any]:
        """Those of a function's keywords that are given. A group of options is a dataclass."""
        found, hints = {}, get_type_hints(function)
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind is not parameter.KEYWORD_ONLY:
                continue
            kinds: list[Any] = [hints[name], *get_args(hints[name])]
            if group := next((kind for kind in kinds if hasattr(kind, "__dataclass_fields__")), None):
                found[name] = group(**take(group))
                continue
            known.append(name)
            if name in given:
                found[name] = _checked(given[name], hints[name], f"{where}{name}: ")
        return found

    found = take(analyze.analysed)
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"{where}{unknown[0]}: unknown option. {did_you_mean(unknown[0], known)}")
    return found


def _checked(value: Any, kind: Any, where: str) -> Any:
    """A list is what the command line writes with commas, and a list of lists an option that is repeated."""
    if any(get_origin(each) is list for each in (kind, *get_args(kind))):
        values = value if isinstance(value, list) else [value]
        lists = values if any(isinstance(entry, list) for entry in values) else [values]
        value = [",".join(map(str, entry)) if isinstance(entry, list) else str(entry) for entry in lists]
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise InputError(
            f"{where}{error.errors()[0]['msg'].removeprefix('Input ')}, not {value!r}."
        ) from None


def files(study: Study, label: str) -> dict[str, Content]:
    from itemsplit.report.analysis.page import files_of

    entry, title = study.analyses[label], study.analyses[label].title or label
    if entry.file:
        return files_of(analyze.analysed(study.path(entry.file), **keywords(study, label)), title)

    from itemsplit.study.generators.longitudinal import simulate
    from itemsplit.study.running.replay import as_frame

    frame = as_frame(simulate(seed=study.settings.seed, **entry.simulate or {}), {})
    title += "" if "simulated" in title.lower() else " (simulated data)"
    analysis = analyze.analysed(frame, **keywords(study, label))
    return files_of(analysis, title) | {SIMULATED: frame.to_csv(index=False)}
