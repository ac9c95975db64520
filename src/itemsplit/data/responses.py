"""Checked answers, as every estimator takes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
lazy import pandas as pd

from itemsplit.data.codebook import Codebook, FileLayout
from itemsplit.data.columns import checked_columns, describe, is_numeric
from itemsplit.data.entry import Entry, apparent_entry
from itemsplit.data.names import listing
from itemsplit.errors import InputError

MISSING = -1

MAX_PERSONS = 10_000_000
MAX_ITEMS = 500
MAX_CATEGORIES = 20
MAX_WAVES = 12
MAX_GROUPS = 50


@dataclass(frozen=True, eq=False, repr=False)
class Responses:
    """Scores 0, 1, ... by person, wave and item. Every person of the input has a row."""

    answers: np.ndarray  # int8 and read-only, (persons, waves, items); MISSING where there is none
    items: tuple[str, ...]
    waves: tuple[str, ...]
    codes: tuple[tuple[str, ...], ...]  # codes[i][k] is how the file writes score k of item i
    ids: Mapping[str, np.ndarray] = field(default_factory=dict)  # id columns; none if rows are numbered
    groups: tuple[str, ...] = ()  # treatment arms, the reference first
    group: np.ndarray | None = None  # each person's index into `groups`
    wording: Mapping[str, str] = field(default_factory=dict)  # item -> its text
    notes: tuple[str, ...] = ()  # what the reader decided, such as the columns it did not use
    layout: FileLayout = field(default_factory=FileLayout)  # of the file that they were read from
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)  # floats and NaN, or texts and None
    cluster: np.ndarray | None = None  # each person's index, from 0
    unused: Mapping[str, np.ndarray] = field(default_factory=dict)  # columns that may be clusters; as above
    merged_entry: Entry | None = None  # a cut-off that the answers showed before categories were merged

    def __post_init__(self) -> None:
        """Kernels trust the scores, and a fit keeps them, so they are checked, copied and locked."""
        object.__setattr__(self, "answers", self._checked_answers())
        if self.group is not None:
            self._lock_index("group", len(self.groups), f"index into the {len(self.groups)} `groups`")
        if self.cluster is not None:
            self._lock_index("cluster", MAX_PERSONS, "cluster, as a whole number from 0")
        for name in ("covariates", "unused"):
            object.__setattr__(self, name, checked_columns(getattr(self, name), len(self.answers), name))

    def _lock_index(self, name: str, end: int, meaning: str) -> None:
        index = np.array(getattr(self, name))
        is_index = index.dtype.kind in "iu" and ((index >= 0) & (index < end)).all()
        if index.shape != self.answers.shape[:1] or not is_index:
            raise InputError(f"`{name}` needs each person's {meaning}.")
        index.flags.writeable = False
        object.__setattr__(self, name, index)

    def _checked_answers(self) -> np.ndarray:
        given = np.ma.filled(self.answers.astype(float), np.nan) if np.ma.isMA(self.answers) else self.answers
        given = np.asarray(given)
        if given.shape[1:] != (len(self.waves), len(self.items)) or len(self.codes) != len(self.items):
            raise InputError(
                f"Answers are by person, wave and item, but their shape is {given.shape}, for "
                f"{len(self.waves)} waves, {len(self.items)} items and the codes of {len(self.codes)}."
            )
        if given.dtype.kind not in "biuf":
            raise InputError(f"Answers are numbers, with NaN or -1 for no answer, not of type {given.dtype}.")
        if max(map(len, self.codes), default=0) > MAX_CATEGORIES:
            raise InputError(f"An item may have {MAX_CATEGORIES} codes at most.")
        if given.dtype.kind == "f":
            given = np.where(np.isnan(given), MISSING, given)
        is_plainly_right = given.dtype.kind != "f" and given.size and given.min() >= MISSING
        if not (is_plainly_right and self._is_below_the_top(given)):
            wrong = (given < MISSING) | (given >= self.categories) | (given != np.trunc(given))
            for person, wave, item in np.argwhere(wrong)[:1]:
                raise InputError(
                    f"Item {self.items[item]!r} has the scores 0 to {len(self.codes[item]) - 1}, but person "
                    f"{person + 1} has {given[person, wave, item]} at wave {self.waves[wave]}. "
                    "No answer is NaN or -1."
                )
        answers = np.array(given, np.int8, order="C")
        answers.flags.writeable = False
        return answers

    def _is_below_the_top(self, scores: np.ndarray) -> bool:
        """Mostly the highest of all scores tells, and that is far quicker to find than each item's."""
        return bool(scores.max() < min(map(len, self.codes)) or (scores.max(axis=0) < self.categories).all())

    def locked(self) -> Responses:
        """These answers, for a result to keep. A deep copy or a pickle can be edited, and may have been."""
        return replace(self) if self.answers.flags.writeable else self

    @property
    def codebook(self) -> Codebook:
        groups = () if self.group is None else tuple(self.groups)
        return Codebook(tuple(self.items), tuple(self.waves), tuple(self.codes), groups, self.layout)

    @property
    def members(self) -> dict[str, np.ndarray]:
        """By group: whether each person is in it."""
        return {} if self.group is None else {name: self.group == g for g, name in enumerate(self.groups)}

    @cached_property
    def apparent_entry(self) -> Entry | None:
        """The cut-off that the first wave's sums show."""
        return apparent_entry(self.answers[:, 0], self.members)

    @property
    def categories(self) -> np.ndarray:
        """The number of scores that each item can take."""
        return np.array([len(codes) for codes in self.codes])

    @property
    def has_answers(self) -> np.ndarray:
        """By person."""
        return np.asarray((self.answers != MISSING).any(axis=(1, 2)))

    def __repr__(self) -> str:
        """What was read, for the user to check: sizes, the scoring of each item, and the reader's notes."""
        waves = f", {len(self.waves)} waves ({', '.join(self.waves)})" if len(self.waves) > 1 else ""
        absent = np.count_nonzero(self.answers == MISSING) / max(self.answers.size, 1)
        lines = [
            f"{len(self.answers):,} persons, {len(self.items)} items{waves}, {absent:.1%} of answers missing"
        ]
        by_codes: dict[tuple[str, ...], list[str]] = {}
        for item, coding in zip(self.items, self.codebook.codings, strict=True):
            by_codes.setdefault(coding.written(labelled=True), []).append(item)
        for codes, items in by_codes.items():
            mapping = ", ".join(f"{code} -> {score}" for score, code in enumerate(codes))
            lines.append(f"Scores {mapping}: {listing(items, 8 if len(by_codes) == 1 else 30)}")
        if self.group is not None:
            sizes = np.bincount(self.group, minlength=len(self.groups))
            arms = ", ".join(f"{name} ({size:,})" for name, size in zip(self.groups, sizes, strict=True))
            lines.append(f"Groups, the reference first: {arms}")
        lines += [f"Covariate {name}: {describe(values)}" for name, values in self.covariates.items()]
        if self.cluster is not None and (answered := self.has_answers).any():
            sizes = np.unique(self.cluster[answered], return_counts=True)[1]
            where = f" in {self.layout.cluster_column}" if self.layout.cluster_column else ""
            span = " to ".join(f"{size:,}" for size in sorted({sizes.min(), sizes.max()}))
            lines.append(f"Clusters{where}: {len(sizes):,}, of {span} persons")
        return "\n".join([*lines, *self.notes])

    def to_frame(self) -> pd.DataFrame:
        """A wide table: ids, group, covariates, cluster, then scores `item_t1`, ..., with NA for none."""
        columns: dict[str, object] = dict(self.ids)
        if self.group is not None:
            is_taken = "group" in (*self.ids, *self.covariates, self.layout.cluster_column)
            name = (self.layout.group_column or "arm") if is_taken else "group"
            columns[name] = pd.Categorical.from_codes(self.group, self.groups)
        for name, values in self.covariates.items():
            columns.setdefault(name, values if is_numeric(values) else pd.Categorical(values))
        if self.cluster is not None:
            unknown = (self.cluster == 0) & ~self.has_answers  # where the reader puts those who have none
            numbers = pd.arrays.IntegerArray(self.cluster.astype(np.int64) + 1, unknown)
            columns.setdefault(self.layout.cluster_column or "cluster", numbers)
        for wave in range(len(self.waves)):
            suffix = f"_t{wave + 1}" if len(self.waves) > 1 else ""
            for item, scores in zip(self.items, self.answers[:, wave].T, strict=True):
                columns[item + suffix] = pd.arrays.IntegerArray(scores.copy(), scores == MISSING)
        return pd.DataFrame(columns)
