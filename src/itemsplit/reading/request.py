"""What the user has said about a file."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeGuard

from itemsplit.data.cells import Code, answer_code, as_code, as_text
from itemsplit.data.names import Listed, as_list, choose, listing, matches, repeated
from itemsplit.errors import InputError, require_choice

ByItem = Listed | Mapping[str, Listed]
WaveColumns = Mapping[str, Listed] | Sequence[Listed]

_FOR_SOME = re.compile(r".+:\S.*")


@dataclass(frozen=True, kw_only=True)
class Request:
    """The keywords of `read`, which explains them."""

    items: Listed = None
    id: Listed = None
    wave: str | None = None
    item_column: str | None = None
    answer_column: str | None = None
    missing: ByItem = None
    reverse: Listed = None
    group: str | None = None
    reference: object = None
    covariates: Listed = None
    cluster: str | None = None
    merge: ByItem = None
    single_wave: bool = False
    waves: Listed = None
    columns: WaveColumns | None = None
    codes: Listed = None
    blank_is_lowest: bool = False
    blank_waves: str | None = None
    decimal: str | None = None
    drop_bad_rows: bool = False
    odd_ids: str | None = None
    codebook: Any = None
    labels: Any = None
    sheet: Listed = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.wave is not None and self.columns:
            raise InputError("--wave is for a long file and --columns for a wide one. Give only one of them.")
        if self.single_wave and (self.wave or self.columns or self.waves):
            raise InputError(
                "--single-wave is for a file without waves. Choose one of several with --waves alone."
            )
        if self.reference is not None and self.group is None:
            raise InputError("--reference names a group, so it needs --group.")
        if (self.item_column is None) != (self.answer_column is None):
            raise InputError("A file with one row per answer needs both --item-column and --answer-column.")
        if self.decimal is not None:
            require_choice("decimal mark", self.decimal, (".", ","))
        if self.blank_waves is not None:
            require_choice("meaning of an empty wave", self.blank_waves, ("missing", "lowest"))
        if self.odd_ids is not None:
            require_choice("treatment of odd ids", self.odd_ids, ("keep", "drop"))

    def listed(self, name: str) -> list[str]:
        return as_list(getattr(self, name))

    def code_lists(self) -> list[list[str]]:
        """One list of codes, or several."""
        given = list(self.codes) if _is_list(self.codes) else [as_list(self.codes)]
        lists = list(filter(None, map(as_list, given if all(map(_is_list, given)) else [given])))
        for each in lists:
            if len(each) < 2 or repeated(as_text(answer_code(text)) for text in each):
                raise InputError(
                    f"--codes lists two or more different answers, lowest first, not {listing(each)}."
                )
        return lists

    def missing_codes(self, names: Sequence[str] = ()) -> tuple[list[str], dict[str, list[str]]]:
        """The codes for every column, and those for some of these items and covariates, as in `q5,q6:5`."""
        everywhere: list[str] = []
        own: dict[str, list[str]] = {}
        entries: list[tuple[list[str], Listed]] = []
        if isinstance(self.missing, Mapping):
            entries = [(as_list(key), codes) for key, codes in self.missing.items() if names or key == "*"]
        else:
            for text in [self.missing] if isinstance(self.missing, str) else as_list(self.missing):
                wanted, rest = _by_name(text, names)
                if not names and _FOR_SOME.fullmatch(text):  # its turn comes when the items are known
                    continue
                entries.append((wanted, rest if wanted or isinstance(self.missing, str) else [text]))
        for wanted, codes in entries:
            if wanted in ([], ["*"]):
                everywhere += as_list(codes)
            else:
                for name in choose(wanted, names, "--missing", "item or covariate"):
                    own.setdefault(name, []).extend(as_list(codes))
        return list(dict.fromkeys(everywhere)), own


def _is_list(value: object) -> TypeGuard[Iterable[Any]]:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _by_name(text: str, names: Sequence[str]) -> tuple[list[str], str]:
    """The names before a colon, and the codes after it. A range has a colon too, and so may a code."""
    for at in (at for at in reversed(range(len(text))) if text[at] == ":"):
        wanted = as_list(text[:at])
        if wanted and all(matches(name, names) for name in wanted):
            return wanted, text[at + 1 :]
    if names and (typed := re.fullmatch(r"(\D\S*):(-?\d[-\d,]*)", text)):  # a slip in a name is no code
        return as_list(typed[1]), typed[2]
    return [], text


def as_codes(texts: Iterable[str]) -> set[Code]:
    return {code for text in texts for code in (as_code(text), answer_code(text))}
