"""Where a table has its items and waves: in the columns' names, or in columns of their own."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from itemsplit.data.cells import Code, fold
from itemsplit.data.names import as_range, choose, listing, option, repeated
from itemsplit.data.responses import MAX_CATEGORIES, MAX_ITEMS, MAX_WAVES
from itemsplit.errors import InputError
from itemsplit.reading.headers import item_key
from itemsplit.reading.infer import columns, long, wide
from itemsplit.reading.infer.copies import find_copies
from itemsplit.reading.infer.roles import require_a_second_wave, require_no_response_strings
from itemsplit.reading.items import Item, answered_rows
from itemsplit.reading.request import Request
from itemsplit.reading.rows import Placed, Roles, item_names, place_answers, place_items
from itemsplit.reading.table import RawColumn, RawTable

# What R, pandas and Parquet call a column that had no name.
_UNNAMED = re.compile(r"|Unnamed: \d+|\.\.\.\d+|__index_level_\d+__")
_ROW_NUMBERS = ("x", "index", "row", "rownames", "#")
ONLY_WAVE = "t1"


def find_layout(table: RawTable, roles: Roles, request: Request, missing: Collection[Code]) -> Placed:
    layout = _Layout(table, roles, request, missing)
    placed = layout.of_answers() if roles.item else layout.of_columns()
    if not placed.items:
        raise InputError("No column looks like an item: answers in a few codes. Name them with --items.")
    if len(placed.items) > MAX_ITEMS:
        raise InputError(
            f"There are {len(placed.items)} items, and the limit is {MAX_ITEMS}. Choose some with --items."
        )
    layout.ask_about(placed.items)
    return placed


class _Layout:
    def __init__(self, table: RawTable, roles: Roles, request: Request, missing: Collection[Code]) -> None:
        self.table, self.roles, self.request, self.missing = table, roles, request, missing
        self.wanted, self.stated = request.listed("items"), request.listed("waves")
        self.is_chosen = bool(self.wanted or request.columns)
        self.known: Sequence[str] = table.names  # the names among which --items chooses

    def of_columns(self) -> Placed:
        """A wide file, a long one, or a single wave."""
        table, roles, free = self.table, self.roles, self._free_columns()
        wave_of_row = None
        if not roles.wave and not self.request.single_wave:
            items, waves = self._by_names(table, free)
        else:
            items, waves = self._named_columns(free), [ONLY_WAVE]
        sources = {item.name: list(item.columns.values()) for item in items}
        if both := [column for own in sources.values() for column in own if column in roles.taken]:
            raise InputError(
                f"Column {both[0].name!r} cannot be an item as well as an id, wave, group, cluster "
                "or covariate."
            )
        if roles.wave:
            sure = [column for item in items if not item.doubtful for column in item.columns.values()]
            waves, wave_of_row = long.find_waves(table, roles, self.stated, self._answered(sure))
        elif self.request.single_wave:
            for item in items:
                item.columns = {ONLY_WAVE: item.columns[""]}
        persons, items = place_items(table, roles, items, waves, wave_of_row, self.missing, self.request)
        if roles.wave:
            require_a_second_wave(table, roles, len(persons), len(waves))
        if (roles.wave or self.request.single_wave) and not self.wanted:
            items = columns.confirmed_items(items, self.missing)
        return Placed(persons, waves, items, {column for item in items for column in sources[item.name]})

    def of_answers(self) -> Placed:
        """The item column's values stand for the names of columns."""
        table, roles = self.table, self.roles
        assert roles.item
        assert roles.answer
        has_waves = bool(roles.wave or self.request.single_wave)
        names = self.known = item_names(roles.item)
        if self.wanted and has_waves:
            names = choose(self.wanted, names, "--items", "item")
        if len(names) > MAX_ITEMS * (1 if has_waves else MAX_WAVES):
            raise InputError(
                f"Column {roles.item.name!r} names {len(names):,} items, and the limit is {MAX_ITEMS}. "
                "Choose some with --items."
            )
        waves, wave_of_row = [ONLY_WAVE], None
        if roles.wave:
            chosen = set(map(fold, names))
            answered = self._answered([roles.answer]) & roles.item.spread(
                [fold(v) in chosen for v in roles.item.values]
            )
            waves, wave_of_row = long.find_waves(table, roles, self.stated, answered)
        persons, items = place_answers(table, roles, names, waves, wave_of_row, self.missing, self.request)
        if not has_waves:
            own = [item.columns[ONLY_WAVE] for item in items]
            items, waves = self._by_names(RawTable(own, table.rows, table.notes, table.questions), own)
        elif not self.wanted:
            items = self._pick(items)
        return Placed(persons, waves, items, set())

    def _answered(self, answers: Sequence[RawColumn]) -> np.ndarray:
        return answered_rows(answers, self.missing, len(self.table.rows)) | self.request.blank_is_lowest

    def _free_columns(self) -> list[RawColumn]:
        """The columns that could be items."""
        table, taken = self.table, self.roles.taken
        free = [c for c in table.columns if c not in taken and not _UNNAMED.fullmatch(c.name)]
        first = table.columns[0]
        row_numbers = (
            fold(first.name) in _ROW_NUMBERS and len(first.counts) == len(table.rows) > MAX_CATEGORIES
        )
        return [column for column in free if not (row_numbers and column is first)]

    def _named_columns(self, free: Sequence[RawColumn]) -> list[Item]:
        if self.wanted:
            return [Item(column.name, {"": column}) for column in self.table.find(self.wanted, "--items")]
        items = columns.likely_items([Item(column.name, {"": column}) for column in free], self.missing)
        if len(items) < columns.FAMILY:
            require_no_response_strings(free)
        if twice := repeated(fold(item.name) for item in items):
            raise InputError(
                f"Several columns are named {twice!r}. Rename them, or list the items with --items."
            )
        return items

    def _pick(self, candidates: Sequence[Item]) -> list[Item]:
        return columns.confirmed_items(columns.likely_items(candidates, self.missing), self.missing)

    def _by_names(self, table: RawTable, free: Sequence[RawColumn]) -> tuple[list[Item], list[str]]:
        if self.request.columns:
            return wide.by_lists(table, self.request.columns, self.wanted, self.stated)
        if len(free) < columns.FAMILY:
            require_no_response_strings(free)

        def pick(candidates: Sequence[Item]) -> list[Item]:
            self.known = [item.name for item in candidates]
            return self._pick(candidates)

        return wide.by_names(table, free, self.wanted, self.stated, pick)

    def ask_about(self, items: Sequence[Item]) -> None:
        """Items that may not belong together."""
        table, copies = self.table, find_copies(items, self.missing)
        if self.roles.item and (left := self._other_values(items)):
            table.notes.append(f"Values of {self.roles.item.name} that were not used: {listing(left, 100)}.")
        pairs = listing(f"{copy.name} of {original.name}" for copy, original in copies.items())
        originals = [item for item in items if item not in copies]
        are_files = table.files and self.roles.wave is table.files and len(items[0].columns) > 1
        if are_files and all(columns.waves_answered(item, self.missing) < 2 for item in items):
            raise InputError(
                f"No item stands in two of the files or sheets: {listing(item.name for item in items)}. "
                "Columns are matched by name, so give each item the same name in all."
            )
        if self.is_chosen:
            if copies:
                table.notes.append(f"Items that only recode another: {pairs}.")
            self._ask_about_totals(items)
            return
        columns.note_strangers(originals, table.notes)
        together = self._items(originals)
        copied = f"Columns that are a recoding of another: {pairs}. " if copies else ""
        if len(scales := columns.questionnaires(originals, self.missing)) > 1:
            choices = " or ".join(option("--items", as_range(names, self.known)) for names in scales[:12])
            table.ask(
                f"{copied}The names of the items show {len(scales)} questionnaires. Choose one: {choices}. "
                f"If all measure one trait, add {together}."
            )
        elif unclear := columns.unclear_items(originals, self.missing, by_rows=bool(self.roles.wave)):
            sure = self._items([item for item in originals if item not in unclear])
            advice = [f"If they are, add {sure}.", f"If they are items, add {together}."]
            if all(unclear.values()):
                advice = [advice[1], f"If not, add {sure}."]
            elif likely := listing(item.name for item in unclear if unclear[item]):
                kept = self._items([item for item in originals if unclear.get(item, True)])
                advice = [f"To keep just {likely}, add {kept}.", f"To keep none, add {sure}.", advice[1]]
            table.ask(
                f"{copied}These columns hold the items' codes, but seem to be something else: "
                f"{listing(item.name for item in unclear)}. {' '.join(advice)}"
            )
        elif copies:
            table.ask(f"{copied}To leave them out, add {together}.")

    def _ask_about_totals(self, items: Sequence[Item]) -> None:
        """A pattern or a range may take in a total. One that the user has named is meant."""
        if self.request.columns:
            return
        typed = {fold(end) for name in self.wanted for end in (name, *name.split(":"))}
        totals = [
            item
            for item in columns.totals(items, self.missing)
            if typed.isdisjoint(map(fold, [item.name, *(column.name for column in item.columns.values())]))
        ]
        if totals:
            without = self._items([item for item in items if item not in totals])
            self.table.ask(
                f"--items takes in columns that seem to be totals: {listing(item.name for item in totals)}. "
                f"In place of your --items, add {without}. If they are items, name them in --items too."
            )

    def _items(self, items: Sequence[Item]) -> str:
        return option("--items", as_range([item.name for item in items], self.known))

    def _other_values(self, items: Sequence[Item]) -> list[str]:
        assert self.roles.item
        used = {item_key(column.name) for item in items for column in item.columns.values()}
        return [name for name in item_names(self.roles.item) if item_key(name) not in used]
