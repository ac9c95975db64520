"""The options that several commands share. Each class holds the keywords of a Python function."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from itemsplit.cli.arguments import Flag
from itemsplit.data.names import as_list

_READING = Group("Reading the file")


def split_list(values: str | list[str] | None) -> list[str]:
    """The names in `--option a,b`, also where the option is given several times."""
    return [
        name for value in ([values] if isinstance(values, str) else values or []) for name in as_list(value)
    ]


def sources(file: Path, more: Sequence[Path]) -> Path | list[Path]:
    return [file, *more] if more else file


def _option(text: str, **settings: Any) -> Parameter:
    return Parameter(help=text, group=_READING, negative=(), json_list=False, **settings)


def _names_items(text: str) -> bool:
    return re.search(r":\S", text) is not None and not text.endswith('"')


@dataclass(kw_only=True)
class _Options:
    def keywords(self) -> dict[str, Any]:
        """The options that were given, as Python takes them."""
        given = {f.name: value for f in fields(self) if (value := getattr(self, f.name)) is not f.default}
        for name, value in given.items():
            if name in ("codes", "columns"):
                given[name] = list(map(as_list, value))
            elif name == "missing":  # the reader parses what names items, as it does a merge
                given[name] = [
                    code for each in value for code in ([each] if _names_items(each) else as_list(each))
                ]
            elif isinstance(value, list) and name != "merge":
                given[name] = split_list(value)
        return given


@dataclass(kw_only=True)
class _FileOptions(_Options):
    """How a file is opened, and what its rows hold."""

    item_column: Annotated[
        str | None, _option("With one row per answer: the column that names the item.")
    ] = None
    answer_column: Annotated[str | None, _option("With one row per answer: the column of the answers.")] = (
        None
    )
    drop_bad_rows: Annotated[
        Flag, _option("Leave out rows that lack an id, wave or item, or that repeat another.")
    ] = False
    odd_ids: Annotated[
        Literal["keep", "drop"] | None, _option("What to do with rows whose id is unlike the rest.")
    ] = None
    sheet: Annotated[str | None, _option("The sheet of a workbook, or one for each wave: Pre,Post.")] = None
    encoding: Annotated[
        str | None, _option("The encoding of a text file, such as cp1252. Default: UTF-8.")
    ] = None


@Parameter(name="*")
@dataclass(kw_only=True)
class SingleWaveOptions(_FileOptions):
    """The keywords of `read_single_wave`."""

    items: Annotated[
        list[str] | None,
        _option("The items: a,b or first:last or 'q*'. In a wide file, their names without the wave."),
    ] = None
    id: Annotated[list[str] | None, _option("The column or columns that identify a person. Default: id.")] = (
        None
    )
    missing: Annotated[
        list[str] | None,
        _option(
            "Codes that mean no answer, besides an empty cell and NA: -99,9, or for some items q5,q6:5.",
            allow_leading_hyphen=True,
        ),
    ] = None
    reverse: Annotated[list[str] | None, _option("Items whose highest code is the lowest score.")] = None
    codes: Annotated[
        list[str] | None,
        _option(
            "The answers from lowest to highest, such as never,sometimes,often. Repeat it for another scale.",
            allow_leading_hyphen=True,
        ),
    ] = None
    labels: Annotated[Path | None, _option("A table of item names and their wording.")] = None
    blank_is_lowest: Annotated[
        Flag, _option("An empty cell is the lowest answer, like a box not ticked.")
    ] = False
    blank_waves: Annotated[
        Literal["missing", "lowest"] | None, _option("What a person's wholly empty wave then is.")
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, _option("The decimal mark of covariates, where 1,900 could be either.")
    ] = None
    codebook: Annotated[
        Path | None, _option("Read the file as this says: what `itemsplit codebook` printed, edited or not.")
    ] = None

    def files(self) -> list[Path]:
        """Those that the options name."""
        return [path for path in (self.labels, self.codebook) if path]


@Parameter(name="*")
@dataclass(kw_only=True)
class ReadOptions(SingleWaveOptions):
    """The keywords of `read`."""

    wave: Annotated[str | None, _option("The column that holds the wave, in a long file.")] = None
    waves: Annotated[
        list[str] | None, _option("The waves to use, earliest first.", allow_leading_hyphen=True)
    ] = None
    columns: Annotated[
        list[str] | None,
        _option(
            "The columns of one wave, where names follow no rule. Repeat it for each wave, earliest first.",
            allow_leading_hyphen=True,
        ),
    ] = None
    single_wave: Annotated[Flag, _option("The file has one wave: a row by person, a column by item.")] = False
    group: Annotated[str | None, _option("The column that holds the treatment arm.")] = None
    reference: Annotated[str | None, _option("The group with which the others are compared.")] = None
    covariates: Annotated[
        list[str] | None, _option("Columns that predict level and change, such as age,sex.")
    ] = None
    cluster: Annotated[str | None, _option("The column of sites, classes or therapists.")] = None
    merge: Annotated[
        list[str] | None,
        _option(
            "Neighbouring answers that get one score: 2,3, or for some items q4,q5:2,3. Repeat it for more.",
            allow_leading_hyphen=True,
        ),
    ] = None


@Parameter(name="*")
@dataclass(kw_only=True)
class CodebookOptions(_FileOptions):
    """The keywords of `score`, for a file that differs from the one that the model was fitted to."""

    id: Annotated[list[str] | None, _option("The column or columns that identify a person.")] = None
    wave: Annotated[str | None, _option("The column that holds the wave, in a long file.")] = None
    waves: Annotated[
        list[str] | None,
        _option(
            "The model's waves to read; or what the file calls them, from the first on.",
            allow_leading_hyphen=True,
        ),
    ] = None
    group: Annotated[str | None, _option("The column that holds the treatment arm.")] = None
    items: Annotated[list[str] | None, _option("The model's items to read, if the file lacks some.")] = None
    missing: Annotated[
        list[str] | None, _option("Further codes that mean no answer.", allow_leading_hyphen=True)
    ] = None


@Parameter(name="*")
@dataclass(kw_only=True)
class ModelOptions(_Options):
    """The keywords of `fit` that `analyze` shares: the model, and the fields of `FitOptions`."""

    model: Annotated[
        str | None,
        Parameter(help="rasch or 2pl; pcm, gpcm or grm for ordered categories. Default: 2pl or gpcm."),
    ] = None
    trait: Annotated[
        Literal["free", "markov", "level", "growth"] | None,
        Parameter(
            help="The correlations over waves. Default: free. level is a stable level and a Markov part."
        ),
    ] = None
    complete_cases: Annotated[Flag, Parameter(help="Use only persons who gave every answer.")] = False
    shared_covariance: Annotated[Flag, Parameter(help="Give all groups the same SDs and correlations.")] = (
        False
    )
    entry: Annotated[
        str | None,
        Parameter(
            help="The first sum score that admitted a person, with items scored from 0: 10 or more as 10, "
            "10:20, :20, or none. Default: analyze and tree allow for one that the data clearly show, "
            "and fit flags it."
        ),
    ] = None
