"""A codebook as a user has edited it, or as a model keeps it."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from itemsplit.data.cells import answer_code
from itemsplit.data.codebook import FORMAT, FORMAT_VERSION, Codebook, Coding, FileLayout
from itemsplit.data.names import listing, repeated
from itemsplit.data.responses import MAX_CATEGORIES, MAX_GROUPS, MAX_ITEMS, MAX_WAVES
from itemsplit.errors import InputError, did_you_mean

_Texts = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str | int | float) else v)]


class _Keys(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known(cls, values: Any) -> Any:
        """A name alone will do for its mapping, and a key without a value is left out."""
        values = {"name": values} if isinstance(values, str) else values
        if not isinstance(values, Mapping):
            return values
        for key in values:
            if key not in cls.model_fields:
                raise ValueError(f"there is no key {key!r}. {did_you_mean(key, cls.model_fields)}")
        return {key: value for key, value in values.items() if value not in ("", None)}


class _Covariate(_Keys):
    name: str
    missing: _Texts = ()


class _Item(_Covariate):
    column: str | None = None
    columns: dict[str, str] = {}
    scores: dict[str, int] = Field(min_length=1)
    labels: dict[str, str] = {}
    reversed: bool = False
    recode: dict[str, dict[str, str]] = {}
    blank: str | None = None

    def coding(self) -> Coding:
        return Coding(self.scores, self.reversed, self.labels, self.missing, self.recode, self.blank)


class _Document(_Keys):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    questions: _Texts = ()
    id: _Texts = ()
    wave_column: str | None = None
    item_column: str | None = None
    answer_column: str | None = None
    waves: _Texts = Field(min_length=1, max_length=MAX_WAVES)
    wave_codes: dict[str, str] = {}
    waves_chosen: bool = False
    missing: _Texts = ()
    items: list[_Item] = Field(min_length=1, max_length=MAX_ITEMS)
    group_column: str | None = None
    groups: _Texts = Field((), max_length=MAX_GROUPS)
    group_codes: dict[str, str] = {}
    covariates: list[_Covariate] = []
    decimal: Literal[".", ","] | None = None
    cluster_column: str | None = None
    drop_bad_rows: bool = False
    odd_ids: Literal["keep", "drop"] | None = None
    blank_waves: Literal["missing", "lowest"] | None = None
    unused: _Texts = ()


class _Loader(yaml.BaseLoader):
    """Every value is a text, so `No` and `01` stay as written."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        if twice := repeated(str(key.value) for key, _ in node.value):
            raise InputError(f"line {node.start_mark.line + 1}: {twice!r} is given twice.")
        return super().construct_mapping(node, deep)


def load_codebook(source: Codebook | Mapping[str, Any] | str | os.PathLike[str]) -> Codebook:
    """From a codebook's YAML, its keys, or the JSON of a saved model or an analysis."""
    if isinstance(source, Codebook):
        return source
    if isinstance(source, Mapping):
        return from_dict(source)
    path = Path(source).expanduser()
    try:
        found = yaml.load(path.read_text(encoding="utf-8-sig"), _Loader)
        return from_dict(found.get("codebook", found) if isinstance(found, dict) else found)
    except OSError as error:
        raise InputError(f"--codebook: {path} cannot be read: {error.strerror}.") from None
    except (UnicodeError, yaml.YAMLError, RecursionError) as error:
        raise InputError(f"--codebook: {path} is not YAML in UTF-8: {error}") from None
    except InputError as error:
        raise InputError(f"--codebook: {path}: {error}") from None


def from_dict(values: Any) -> Codebook:
    if not isinstance(values, Mapping) or values.get("format", FORMAT) != FORMAT:
        raise InputError("This is not a codebook. `itemsplit codebook FILE` prints one.")
    if (version := str(values.get("format_version", FORMAT_VERSION))) != str(FORMAT_VERSION):
        raise InputError(
            f"The codebook has format {version}, and this itemsplit reads {FORMAT_VERSION}. Upgrade it."
        )
    try:
        book = _Document.model_validate(values)
    except ValidationError as error:
        raise InputError("\n".join(map(_explained, error.errors()[:10]))) from None
    if faults := list(_faults(book)):
        raise InputError("\n".join(faults[:10]))
    codings = {item.name: item.coding() for item in book.items}
    columns = {item.name: {"": item.column} if item.column else item.columns for item in book.items}
    layout = FileLayout(
        id_columns=book.id,
        columns={item: own for item, own in columns.items() if own},
        codings=codings,
        covariates={each.name: each.missing for each in book.covariates},
        **book.model_dump(include=vars(FileLayout()).keys() - {"covariates"}),
    )
    codes = tuple(coding.written() for coding in codings.values())
    return Codebook(tuple(codings), book.waves, codes, book.groups, layout)


def _explained(error: Any) -> str:
    where = [f"entry {part + 1}" if isinstance(part, int) else part for part in error["loc"]]
    return ": ".join([*where, error["msg"].removeprefix("Value error, ")])


def _faults(book: _Document) -> Iterator[str]:
    names = {"waves": book.waves, "groups": book.groups, "items": [item.name for item in book.items]}
    for key, listed in names.items():
        if twice := repeated(listed):
            yield f"{key}: lists {twice!r} twice."
    if bool(book.item_column) != bool(book.answer_column):
        yield "item_column and answer_column go together."
    if book.groups and (unknown := set(book.group_codes.values()) - set(book.groups)):
        yield f"group_codes: {listing(sorted(unknown))} is not among the groups."
    for item in book.items:
        scores, codes = sorted(set(item.scores.values())), list(map(answer_code, item.scores))
        if scores != list(range(len(scores))) or len(scores) > MAX_CATEGORIES:
            yield (
                f"items: {item.name}: the scores are 0, 1, 2 and so on without a gap, and at most "
                f"{MAX_CATEGORIES}, not {listing(map(str, scores))}."
            )
        if len(set(codes)) < len(codes):
            yield f"items: {item.name}: scores: one code is listed in two spellings."
        if item.column and item.columns:
            yield f"items: {item.name}: give `column` or `columns`, not both."
        if item.blank is not None and answer_code(item.blank) not in codes:
            yield f"items: {item.name}: blank: {item.blank!r} has no score."
