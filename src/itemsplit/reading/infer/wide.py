"""Wide files: which item and which wave each column holds."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from itemsplit.data.cells import fold
from itemsplit.data.names import as_list, as_range, choose, listing, matches, option, repeated
from itemsplit.data.responses import MAX_CATEGORIES, MAX_WAVES
from itemsplit.errors import InputError
from itemsplit.reading.headers import RULES, WAVE_NAME, Rule, clash_error, item_key
from itemsplit.reading.infer.columns import likely_items
from itemsplit.reading.items import Item, as_numbers
from itemsplit.reading.order import order_waves, wave_key
from itemsplit.reading.request import WaveColumns
from itemsplit.reading.table import RawColumn, RawTable

Pick = Callable[[Sequence[Item]], list[Item]]

_UNSUFFIXED = "base"  # the label of the wave whose columns are the bare item names
_YEAR = re.compile(r"(19|20)\d\d")
_SAMPLE = 5000  # persons are enough to compare two readings


@dataclass
class _Reading:
    """The columns as one rule understands them."""

    rule: Rule
    items: list[Item]
    clashes: list[tuple[Item, RawColumn, RawColumn]]  # two columns for one item at one wave

    def strength(self, wanted: Sequence[str]) -> tuple[int, int]:
        """Waves of one item in two columns are the evidence for a rule."""
        names = [item.name for item in self.items]
        chosen = {match for name in wanted for match in matches(name, names)} if wanted else set(names)
        sizes = [len(item.columns) for item in self.items if item.name in chosen and len(item.columns) > 1]
        return len(sizes), sum(sizes)


def _apply(rule: Rule, columns: Sequence[RawColumn]) -> _Reading:
    parts = {column: part for column in columns if (part := rule.split(column.name))}
    stems = Counter(fold(stem) for stem, _ in parts.values())
    # R and pandas rename a repeated header q1 to q1.1, and people add only `_post`.
    bare = [column for column in columns if fold(column.name) in stems]
    if 2 * len(bare) > sum(count > 1 for count in stems.values()):
        parts |= {column: (column.name, _UNSUFFIXED) for column in bare}
    items: dict[str, Item] = {}
    labels: dict[str, str] = {}
    clashes = []
    for column in filter(parts.__contains__, columns):
        stem, label = parts[column]
        item = items.setdefault(item_key(stem), Item(stem))
        held = item.columns.setdefault(labels.setdefault(wave_key(label), label), column)
        if held is not column:
            clashes.append((item, held, column))
    return _Reading(rule, list(items.values()), clashes)


def _best_reading(columns: Sequence[RawColumn], wanted: Sequence[str], listed: bool) -> _Reading:
    marked = [_apply(rule, columns) for rule in RULES if rule.marked]
    # Where `t1_q1` and `t2_q1` pair up, `t1_q1` and `t1_q2` are not two waves of an item `t1_q`.
    paired = {
        column
        for reading in marked
        for item in reading.items
        if len(item.columns) > 1
        for label, column in item.columns.items()
        if label != _UNSUFFIXED and not column.name.casefold().endswith(label.casefold())
    }
    free = [column for column in columns if wanted or column not in paired]
    unmarked = [_apply(rule, free) for rule in RULES if not rule.marked and (listed or not rule.listed_only)]
    best = max(marked + unmarked, key=lambda reading: reading.strength(wanted))
    rival = max(marked, key=lambda reading: reading.strength(wanted))
    if best is not rival and not wanted and rival.strength(())[0]:
        # Beside `tot1` and `tot2`, which are no items, `q1_t1` is not an item `q1_t` at wave 1.
        sure = [item for item in likely_items(best.items, ()) if not item.doubtful]
        return rival if rival.strength(()) >= replace(best, items=sure).strength(()) else best
    return best


def by_names(
    table: RawTable,
    free: Sequence[RawColumn],
    wanted: Sequence[str],
    waves: Sequence[str],
    pick: Pick,
) -> tuple[list[Item], list[str]]:
    """Items and waves from the names of the columns. `wanted` lists items, or else all their columns."""
    reading = _best_reading(free, wanted, listed=bool(wanted))
    stems = [item.name for item in reading.items]
    lists_items = bool(wanted) and all(matches(name, stems) for name in wanted)
    lists_columns = bool(wanted) and not lists_items and all(matches(name, table.names) for name in wanted)
    if lists_columns:
        picked = set(table.find(wanted, "--items"))
        free = [column for column in free if column in picked]
        reading = _best_reading(free, (), listed=True)
    elif wanted and not reading.strength(wanted)[0]:
        reading = _best_reading(free, (), listed=False)  # for the names to suggest
    items = reading.items if wanted else pick(reading.items)
    is_unclear = not wanted and not waves and not reading.rule.marked and _too_many_waves(items)
    if (
        not wanted
        and (is_unclear or not reading.strength(())[0])
        and (listed := _waves_within_numbers(table, free))
    ):
        return by_names(table, free, listed, waves, pick)
    if not reading.strength(())[0]:
        raise _no_waves(free)
    if wanted and not lists_columns:
        by_name = {item.name: item for item in items}
        items = [by_name[name] for name in choose(wanted, list(by_name), "--items", "item")]
    for item, first, second in reading.clashes:
        if item in items and first.name == second.name:
            raise _no_waves([first, second])
        if item in items:
            raise clash_error(item.name, first.name, second.name)
    placed = {column for item in items for column in item.columns.values()}
    if lists_columns and (lost := [column for column in free if column not in placed]):
        raise _no_waves(lost)

    shared = Counter(label for item in items for label in item.columns)
    labels = list(shared)
    numbers_only = not reading.rule.marked or all(item.name.isdigit() for item in items)
    # A pattern such as `mood*` does not say which number of `mood1_2` belongs to the item.
    is_open = numbers_only and not (waves or reading.rule.listed_only)
    is_open = is_open and not (lists_items and not any("*" in name for name in wanted))
    is_asked = is_open and _ask_which_number(table, items, labels)
    if numbers_only and not (lists_items or waves or is_asked):
        labels = [label for label in labels if shared[label] > 1 or lists_columns]
        if len(labels) < 2 or (_too_many_waves(items) and len(labels) > MAX_WAVES):
            raise _no_waves(free)
        if _too_many_waves(items):
            confirm = f" If the numbers in these names are the waves, add {option('--waves', labels)}."
            table.ask(str(_no_waves(free, confirm)))
    if not waves and len(items) > 3 and (lone := [label for label in labels if shared[label] == 1]):
        name = next(item.columns[lone[0]].name for item in items if lone[0] in item.columns)
        raise InputError(
            f"Column {name!r} is the only one of a wave {lone[0]!r}. Correct its name, or list the waves to "
            "use with --waves."
        )
    order = order_waves(labels, waves, "the column names", table.ask) if items else []
    for item in items:
        item.columns = {label: item.columns[label] for label in order if label in item.columns}
    return [item for item in items if item.columns], order


def _too_many_waves(items: Sequence[Item]) -> bool:
    """phq1 ... phq9 and gad1 ... gad7 are two scales at one wave, not two items at nine."""
    labels = {label for item in items for label in item.columns}
    return len(labels) > len(items) and not all(map(_YEAR.fullmatch, labels))


def _ask_which_number(table: RawTable, items: Sequence[Item], labels: Sequence[str]) -> bool:
    """In `mood1_2` either number may be the wave. Whether that had to be asked."""
    stems = {re.sub(r"\d+$", "#", fold(item.name)) for item in items}
    is_grid = (
        len(stems) == 1 and 1 < len(items) <= MAX_WAVES and all(len(i.columns) == len(labels) for i in items)
    )
    if (
        not is_grid
        or len(labels) < 2
        or not all(label.isdigit() and not _YEAR.fullmatch(label) for label in labels)
    ):
        return False
    seems_first = len(labels) > len(items) or (len(labels) > 2 and _closer_within_items(items))
    if len(labels) < len(items) and not seems_first:
        return False
    by_first = sorted(items, key=lambda item: int(re.findall(r"\d+", item.name)[-1]))
    labels = sorted(labels, key=int)
    lists = (as_range([item.columns[label].name for label in labels], table.names) for item in by_first)
    first = f"If it is the first, add {' '.join(option('--columns', each) for each in lists)}."
    last = f"If it is the last, add {option('--waves', labels)}."
    table.ask(
        f"In names such as {by_first[0].columns[labels[-1]].name!r}, either number may be the wave. "
        f"{' '.join((first, last) if seems_first else (last, first))} For one wave only, say --single-wave."
    )
    return True


def _closer_within_items(items: Sequence[Item]) -> bool:
    """Answers of one wave mostly go together more closely than those to one item. Whether these do not."""
    cells = np.array(
        [[as_numbers(c, rows=_SAMPLE) for _, c in sorted(item.columns.items())] for item in items]
    )
    cells = cells[:, :, ~np.isnan(cells).any(axis=(0, 1))]
    if cells.shape[2] < 30 or not cells.std(axis=2).all():
        return False
    z = (cells - cells.mean(axis=2, keepdims=True)) / cells.std(axis=2, keepdims=True)
    within_wave, within_item = (
        np.mean([first * second for first, second in combinations(each, 2)]) for each in (z, z.swapaxes(0, 1))
    )
    return bool(within_item > max(within_wave, 0.2))


def _waves_within_numbers(table: RawTable, free: Sequence[RawColumn]) -> list[str]:
    """The columns to suggest, where names such as b101 and b201 show waves only by a loose rule."""
    by_stem: dict[str, list[RawColumn]] = {}
    for column in free:
        by_stem.setdefault(re.sub(r"\d.*", "", fold(column.name)), []).append(column)
    lists = []
    for columns in by_stem.values():
        if all(len(column.counts) <= MAX_CATEGORIES for column in columns):
            items = _best_reading(columns, (), listed=True).items
            sizes = {len(item.columns) for item in items}
            if len(sizes) == 1 and 1 < min(sizes) < len(items) and min(sizes) * len(items) == len(columns):
                lists.append((as_range([column.name for column in columns], table.names), items[0]))
    if not lists:
        return []
    example = listing(repr(column.name) for column in lists[0][1].columns.values())
    table.ask(
        f"The column names do not plainly show waves. If {example} are the waves of one item, add "
        f"{' or '.join(option('--items', listed) for listed, _ in lists)}. Otherwise list the columns of "
        "each wave with --columns, or for one wave only say --single-wave."
    )
    return lists[0][0]


def _no_waves(columns: Sequence[RawColumn], advice: str = "") -> InputError:
    if twice := repeated(column.name for column in columns):
        return InputError(f"Several columns are named {twice!r}. Give each a name of its own, with its wave.")
    if wave := next((column.name for column in columns if WAVE_NAME.fullmatch(column.name)), None):
        advice += f" If {wave!r} holds the wave, the file also needs an id for each person."
    return InputError(
        f"The column names do not show two or more waves of the same items: "
        f"{listing((column.name for column in columns), 8)}. For a long file, name the column that holds the "
        "wave with --wave. For a wide file, name the columns like item05_t1, or list those of each wave: "
        f"--columns a1,b1,c1 --columns a2,b2,c2. For one wave only, say --single-wave.{advice}"
    )


def by_lists(
    table: RawTable, lists: WaveColumns, names: Sequence[str], waves: Sequence[str]
) -> tuple[list[Item], list[str]]:
    """Items and waves from a list of columns for each wave, in which `-` is an item that was not asked."""
    if isinstance(lists, str) or len(lists) < 2:
        raise InputError(
            "--columns lists the columns of one wave. Give it once for each of two or more waves."
        )
    if isinstance(lists, Mapping):
        by_wave = {str(label): listed for label, listed in lists.items()}
    elif waves and len(set(waves)) != len(lists):
        raise InputError(f"--waves must give a name to each of the {len(lists)} lists of --columns.")
    else:
        by_wave = dict(zip(waves or [f"t{k + 1}" for k in range(len(lists))], lists, strict=True))
    order = order_waves(list(by_wave), waves, "--columns", table.ask, known=True)

    grid: list[list[RawColumn | None]] = [[] for _ in order]
    for row, label in zip(grid, order, strict=True):
        for name in as_list(by_wave[label]):
            row += [None] if name in ("-", "") else table.find([name], "--columns")
    if len({len(row) for row in grid}) > 1:
        raise InputError(
            f"The lists of --columns have {listing(str(len(row)) for row in grid)} columns. Each needs one "
            "for every item, in the same order, with - where an item was not asked."
        )
    if twice := repeated(column.name for row in grid for column in row if column):
        raise InputError(f"--columns names {twice!r} twice.")
    found = [
        asked
        for columns in zip(*grid, strict=True)
        if (asked := {label: column for label, column in zip(order, columns, strict=True) if column})
    ]
    if names and (len(names) != len(found) or repeated(names)):
        raise InputError(f"Beside --columns, --items must give a name to each of the {len(found)} items.")
    names = names or [next(iter(columns.values())).name for columns in found]
    return list(map(Item, names, found, strict=True)), order
