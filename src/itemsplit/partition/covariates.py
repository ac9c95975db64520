"""Covariates as integer codes, with their kind: numeric, ordered or nominal."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from itemsplit.data.cells import as_text
from itemsplit.data.names import as_list, choose, listing, lookup, repeated
from itemsplit.errors import InputError, did_you_mean

MAX_LEVELS = 100

Kind = Literal["numeric", "ordered", "nominal"]
Ordered = Iterable[str] | Mapping[str, Sequence[Any] | None]

_NUMBER = r"-?\d+(?:\.\d+)?"
_BAND = re.compile(
    rf"(?P<prefix>\D*?)(?P<number>{_NUMBER})(?:\s*(?:-|\u2013|to|, )\s*{_NUMBER})?(?P<suffix>\D*)"
)
_BELOW = re.compile(r"<=?|≤|\b(?:under|below|up to|less than|(?:or|and) (?:less|younger|under))\b")
_ABOVE = re.compile(r">=?|≥|\+|\b(?:over|above|more than|(?:or|and) (?:more|older|over))\b")
_LADDERS = (
    ("none", "very low", "low", "mid|middle|medium|moderate", "high", "very high"),
    ("never", "rarely|seldom", "sometimes", "often", "very often", "always"),
)
_PER_YEAR = {"year": 1, "month": 12, "week": 52, "day": 365}
_RATES = {"never": "0/year", "yearly": "1/year", "monthly": "1/month", "weekly": "1/week", "daily": "1/day"}
_RATE = re.compile(
    rf"(?P<side>[<>]?) ?(?P<times>\d+)(?: ?- ?\d+)?(?: ?/ ?| per | times a )(?P<unit>{'|'.join(_PER_YEAR)})"
)


@dataclass(frozen=True, eq=False)
class Grouping:
    """The persons who have a covariate, by its levels: level c is order[ends[c - 1] : ends[c]]."""

    order: np.ndarray
    ends: np.ndarray
    codes: np.ndarray  # of each level that is present

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.ends, prepend=0)


@dataclass(frozen=True, eq=False)
class Covariate:
    name: str
    kind: Kind
    levels: np.ndarray  # ascending numbers if numeric, else text
    codes: np.ndarray  # each person's index into `levels`, or -1

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, codes=self.codes[rows])

    def grouping(self) -> Grouping:
        narrow = self.codes.astype(np.int16) if len(self.levels) < 2**15 else self.codes  # sorts by radix
        counts = np.bincount(self.codes + 1, minlength=1)
        present = np.flatnonzero(counts[1:])
        return Grouping(np.argsort(narrow, kind="stable")[counts[0] :], counts[1:][present].cumsum(), present)

    def positions(self, column: pd.Series) -> np.ndarray:
        """New values as `Split.goes_left` takes them: numbers, or else codes. NaN where there is none."""
        if self.kind == "numeric":
            return _numbers(self.name, column)
        codes, labels = _labelled(column)
        levels, places = self.levels.tolist(), []
        for text in labels:
            if (level := lookup(text, levels)) is None:
                raise InputError(
                    f"{self.name} has no level {text!r} in the tree. {did_you_mean(text, levels)}"
                )
            places.append(levels.index(level))
        return np.array([*places, np.nan])[codes]

    def to_dict(self) -> dict[str, Any]:
        levels = {} if self.kind == "numeric" else {"levels": self.levels.tolist()}
        return {"type": self.kind, **levels, "n_missing": int((self.codes < 0).sum())}


def encode(frame: pd.DataFrame, ordered: Ordered = (), nominal: Iterable[str] = ()) -> list[Covariate]:
    """Every column. By default numbers are numeric, ordered categoricals ordered, and the rest nominal."""
    names = [str(name) for name in frame.columns]
    if not names:
        raise InputError("A tree needs at least one covariate.")
    if twice := repeated(names):
        raise InputError(f"Two covariates are named {twice!r}.")
    stated = ordered if isinstance(ordered, Mapping) else dict.fromkeys(as_list(ordered))
    orders = {name: stated[key] for key in stated for name in choose([key], names, "--ordered", "covariate")}
    unordered = choose(as_list(nominal), names, "--nominal", "covariate")
    if both := repeated([*orders, *unordered]):
        raise InputError(f"{both!r} cannot be both ordered and nominal.")

    covariates = []
    for name, (_, column) in zip(names, frame.items(), strict=True):
        if name in orders or (name not in unordered and _is_ordered(column)):
            covariates.append(factor(name, column, "ordered", orders.get(name)))
        elif name in unordered or column.dtype.kind not in "iuf":
            covariates.append(factor(name, column, "nominal"))
        else:
            numbers = _numbers(name, column)
            levels, codes = np.unique(numbers + 0.0, return_inverse=True)
            covariates.append(
                Covariate(name, "numeric", levels[~np.isnan(levels)], np.where(np.isnan(numbers), -1, codes))
            )
    return covariates


def factor(name: str, column: pd.Series, kind: Kind, stated: Sequence[Any] | None = None) -> Covariate:
    """A column whose values are levels."""
    codes, labels = _labelled(column)
    present = list(dict.fromkeys(labels))
    if len(present) > MAX_LEVELS or (len(present) > 20 and 2 * len(present) > len(codes)):
        raise InputError(
            f"The covariate {name!r} has {len(present):,} levels among {len(codes):,} persons, such as "
            f"{present[0]!r}. Leave it out if it is an id; otherwise give it as numbers, or merge its levels "
            f"(at most {MAX_LEVELS}, with two or more persons to a level on average)."
        )
    if stated is not None:
        levels = [lookup(level, present) or level for level in as_list(stated)]
        if twice := repeated(levels):
            raise InputError(f"The order of {name!r} names {twice!r} twice.")
        if lacking := sorted(set(present) - set(levels)):
            raise InputError(f"The order of {name!r} lacks {', '.join(map(repr, lacking))}.")
    elif _is_ordered(column) or (kind == "nominal" and isinstance(column.dtype, pd.CategoricalDtype)):
        levels = [text for text in dict.fromkeys(map(as_text, column.cat.categories)) if text in present]
    elif by_number := _by_number(present, column):
        levels = by_number
    elif kind == "ordered" and (by_word := _by_word(present) or _by_rate(present)):
        levels = by_word
    elif kind == "nominal" or len(present) <= 2:
        levels = sorted(present)
    else:
        raise InputError(
            f"The order of the levels of {name!r} cannot be told from their text: "
            f"{listing(map(repr, sorted(present)))}. State it with --levels '{name}=LOWEST,...,HIGHEST', "
            f"or in Python with ordered={{{name!r}: [LOWEST, ..., HIGHEST]}}."
        )
    recode = np.array([*(levels.index(text) for text in labels), -1])
    return Covariate(name, kind, np.array(levels, dtype=object), recode[codes])


def _is_ordered(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) and bool(column.dtype.ordered)


def _labelled(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, values = pd.factorize(column)
    return codes, [as_text(value) for value in values.tolist()]


def _numbers(name: str, column: pd.Series) -> np.ndarray:
    try:
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The covariate {name!r} should hold numbers: {error}.") from None
    if np.isinf(numbers).any():
        raise InputError(f"The covariate {name!r} has an infinite value.")
    return numbers


def _by_number(levels: list[str], column: pd.Series) -> list[str] | None:
    """The levels in order, if they are numbers or bands in one unit, such as <18, 18-25, 26-64 and 65+."""
    if column.dtype.kind in "iufM":
        return sorted(levels, key=str if column.dtype.kind == "M" else float)
    places, units = {}, set()
    for level in levels:
        text = level.lower()
        side = bool(_ABOVE.search(text)) - bool(_BELOW.search(text))
        band = _BAND.fullmatch(_BELOW.sub("", _ABOVE.sub("", text)))
        if band is None:
            return None
        places[level] = float(band["number"]), side
        units.add(re.sub(r"[\s()\[\]]|s\b|^(?:st|nd|rd|th)\b", "", band["prefix"] + band["suffix"]))
    if len(units - {""}) > 1 or len(set(places.values())) < len(levels):
        return None
    return sorted(levels, key=places.__getitem__)


def _by_word(levels: list[str]) -> list[str] | None:
    """The levels in order, if they are the first letters of the alphabet or rungs of one common scale."""
    for ladder in (*_LADDERS, ascii_lowercase[: len(levels)]):
        rungs = {word: rung for rung, words in enumerate(ladder) for word in words.split("|")}
        places = {level: rungs[level.lower()] for level in levels if level.lower() in rungs}
        if len(set(places.values())) == len(levels):
            return sorted(levels, key=places.__getitem__)
    return None


def _by_rate(levels: list[str]) -> list[str] | None:
    """The levels in order, if they say how often, such as never, <1/month, 2-3/week and daily."""
    places = {}
    for level in levels:
        if not (rate := _RATE.fullmatch(_RATES.get(level.lower(), level.lower()))):
            return None
        places[level] = int(rate["times"]) * _PER_YEAR[rate["unit"]], {"<": -1, "": 0, ">": 1}[rate["side"]]
    return sorted(levels, key=places.__getitem__) if len(set(places.values())) == len(levels) else None
