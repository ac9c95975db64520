"""How a file's answers are read. It holds names and codes, and nothing by person."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

lazy import yaml

FORMAT = "itemsplit codebook"
FORMAT_VERSION = 1

_HEAD = """\
# How itemsplit reads a file. Edit it, and pass it back with --codebook.
# Waves are listed earliest first. `scores` gives each code its score, before the item is `reversed`.
"""


@dataclass(frozen=True)
class Coding:
    """What the cells of one item mean."""

    scores: Mapping[str, int]  # by code, before any reversal; merged codes share one
    reversed: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)  # by code
    missing: tuple[str, ...] = ()  # for this item alone
    recode: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by wave: its code -> the item's
    blank: str | None = None  # the code that an empty cell stands for

    @property
    def final_scores(self) -> dict[str, int]:
        top = max(self.scores.values())
        return {code: top - score if self.reversed else score for code, score in self.scores.items()}

    def written(self, labelled: bool = False) -> tuple[str, ...]:
        """The codes of each score."""
        held: dict[int, list[str]] = {}
        for code, score in self.final_scores.items():
            label = f" ({self.labels[code]})" if labelled and code in self.labels else ""
            held.setdefault(score, []).append(code + label)
        return tuple(" or ".join(held[score]) for score in sorted(held))


@dataclass(frozen=True)
class FileLayout:
    """Where a file had its answers, and how it wrote them."""

    id_columns: tuple[str, ...] = ()
    wave_column: str | None = None  # of a long file
    item_column: str | None = None  # this and the next, of a file with one row per answer
    answer_column: str | None = None
    group_column: str | None = None
    cluster_column: str | None = None
    # By item and wave. Where the rows give the wave, an item has one column, under "".
    columns: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    codings: Mapping[str, Coding] = field(default_factory=dict)  # by item
    missing: tuple[str, ...] = ()  # the codes that mean no answer in any column
    wave_codes: Mapping[str, str] = field(default_factory=dict)  # a cell of the wave column -> its wave
    group_codes: Mapping[str, str] = field(default_factory=dict)  # a cell of the group column -> its group
    waves_chosen: bool = False  # the user listed the waves, so that a file may have others
    covariates: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # each with its own missing codes
    decimal: str | None = None  # the covariates' decimal mark
    drop_bad_rows: bool = False
    odd_ids: str | None = None  # "keep" or "drop"
    blank_waves: str | None = None  # "missing" if a person's wholly empty wave gets no `blank` codes
    unused: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()  # of a draft: what the file left open


@dataclass(frozen=True, eq=False)
class Codebook:
    items: tuple[str, ...]
    waves: tuple[str, ...]  # earliest first
    codes: tuple[tuple[str, ...], ...]  # codes[i][k] stands for score k of item i, so a reversed item's fall
    groups: tuple[str, ...]  # the reference first
    layout: FileLayout

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Codebook) and self.to_dict() == other.to_dict()

    @property
    def codings(self) -> list[Coding]:
        """By item. Answers that came from no file, or were edited since, have only their codes."""
        codings = []
        for item, codes in zip(self.items, self.codes, strict=True):
            coding = self.layout.codings.get(item)
            if coding is None or coding.written() != tuple(codes):
                coding = Coding({str(code): score for score, code in enumerate(codes)})
            codings.append(coding)
        return codings

    def to_dict(self) -> dict[str, Any]:
        """The keys of docs/files.md. `codebook_file` reads them back."""
        layout = self.layout
        document = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "questions": list(layout.questions),
            "id": list(layout.id_columns),
            "wave_column": layout.wave_column,
            "item_column": layout.item_column,
            "answer_column": layout.answer_column,
            "waves": list(self.waves),
            "wave_codes": dict(layout.wave_codes),
            "waves_chosen": layout.waves_chosen,
            "missing": list(layout.missing),
            "items": list(map(self._entry, self.items, self.codings, strict=True)),
            "group_column": layout.group_column,
            "groups": list(self.groups),
            "group_codes": dict(layout.group_codes),
            "covariates": [{"name": name, "missing": list(own)} for name, own in layout.covariates.items()],
            "decimal": layout.decimal,
            "cluster_column": layout.cluster_column,
            "drop_bad_rows": layout.drop_bad_rows,
            "odd_ids": layout.odd_ids,
            "blank_waves": layout.blank_waves,
            "unused": list(layout.unused),
        }
        return _given(document, always=("id", "missing", "covariates", "unused"))

    def _entry(self, item: str, coding: Coding) -> dict[str, Any]:
        columns = dict(self.layout.columns.get(item, {}))
        entry = {
            "name": item,
            "column": columns.pop("", None),
            "columns": columns,
            "scores": dict(coding.scores),
            "labels": dict(coding.labels),
            "missing": list(coding.missing),
            "reversed": coding.reversed,
            "recode": {wave: dict(codes) for wave, codes in coding.recode.items()},
            "blank": coding.blank,
        }
        return _given(entry, always=("missing", "reversed"))

    def to_yaml(self) -> str:
        document = self.to_dict()
        head = {
            key: document.pop(key) for key in ("format", "format_version", "questions") if key in document
        }
        style: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 110}
        body = yaml.safe_dump(document, default_flow_style=None, **style)
        return _HEAD + yaml.safe_dump(head, default_flow_style=False, **style) + body


def _given(values: dict[str, Any], always: tuple[str, ...]) -> dict[str, Any]:
    """`always` are the keys that a user is likely to fill in."""
    return {key: value for key, value in values.items() if value or key in always}
