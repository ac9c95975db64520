"""Checked answers, as every estimator takes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

MISSING = -1

MAX_PERSONS = 10_000_000
MAX_ITEMS = 500
MAX_CATEGORIES = 20
MAX_WAVES = 12
MAX_GROUPS = 50


@dataclass(frozen=True, eq=False)
class Responses:
    """Scores 0, 1, ... by person, wave and item. Every person of the input has a row."""

    answers: np.ndarray  # int8 and C-contiguous, (persons, waves, items); MISSING where there is none
    items: tuple[str, ...]
    waves: tuple[str, ...]
    codes: tuple[tuple[str, ...], ...]  # codes[i][k] is how the file writes score k of item i
    ids: Mapping[str, np.ndarray] = field(default_factory=dict)  # id columns; none if rows are numbered
    groups: tuple[str, ...] = ()  # treatment arms, the reference first
    group: np.ndarray | None = None  # each person's index into `groups`
    wording: Mapping[str, str] = field(default_factory=dict)  # item -> its text
    notes: tuple[str, ...] = ()  # what the reader decided, such as the columns it did not use

    @property
    def categories(self) -> np.ndarray:
        """The number of scores that each item can take."""
        return np.array([len(codes) for codes in self.codes])
