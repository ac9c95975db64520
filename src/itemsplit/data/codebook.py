"""What is needed to read further answers in the same way. It holds names and codes, and nothing by person."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class FileLayout:
    """Where a file had its answers, and how it wrote them."""

    id_columns: tuple[str, ...] = ()
    wave_column: str | None = None  # of a long file
    group_column: str | None = None
    columns: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # of a wide file, by item and wave
    missing: tuple[str, ...] = ()  # the codes that were declared to mean no answer
    wave_codes: Mapping[str, str] = field(default_factory=dict)  # a cell of the wave column -> its wave
    group_codes: Mapping[str, str] = field(default_factory=dict)  # a cell of the group column -> its group
    answer_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by item and code, if any
    waves_chosen: bool = False  # the user listed the waves, so that a file may have others
    cluster_column: str | None = None
    merged: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by item: a code -> its merged one


@dataclass(frozen=True)
class Codebook:
    items: tuple[str, ...]
    waves: tuple[str, ...]  # earliest first
    codes: tuple[tuple[str, ...], ...]  # codes[i][k] stands for score k of item i, so a reversed item's fall
    groups: tuple[str, ...]  # the reference first
    layout: FileLayout
