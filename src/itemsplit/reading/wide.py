"""Wide files: which item and which wave each column holds."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from itemsplit.data.cells import Code, fold
from itemsplit.data.names import Listed, as_list, choose, listing, matches, repeated
from itemsplit.errors import InputError
from itemsplit.reading.items import Item, is_fixed, numbered_codes, pick_items
from itemsplit.reading.order import PHASES, UNITS, order_waves, wave_key
from itemsplit.reading.table import RawColumn, RawTable

WaveColumns = Mapping[str, Listed] | Sequence[Listed]

_GAP = r"[\s_.:-]"
_WORD = "|".join(PHASES)
_COUNTED = rf"(?:wave|timepoint|time|visit|session|round|week|month|year|day|tp|t|w){_GAP}?\d+"
_TIMED = rf"(?:{UNITS}|v)\d+|\d+{_GAP}?(?:{UNITS})"
_PLAIN = rf"{_COUNTED}|{_WORD}"
_ANY = rf"{_COUNTED}|(?:{PHASES[-1]}){_GAP}?\d+(?:{UNITS})?|(?:{_WORD})\d*|{_TIMED}"
# Without a gap, a label must start where a digit ends or a capital begins: `upset1` is not `upse` at `t1`.
_JOINT = r"(?<=\d)(?=[a-z])|(?-i:(?<=[a-z])(?=[A-Z]))"
_UNSUFFIXED = "base"  # the label of the wave whose columns are the bare item names


@dataclass(frozen=True)
class _Rule:
    pattern: str
    marked: bool = False  # the label says that it is a wave, as `t1` and `post` do and `1` does not
    listed_only: bool = False  # too loose to try on columns that the user has not picked

    def split(self, name: str) -> tuple[str, str] | None:
        found = re.fullmatch(self.pattern, name, re.IGNORECASE)
        return found and (found["item"] + found.groupdict().get("rest", ""), found["wave"])


_RULES = (  # among rules that explain as much, the earlier wins
    _Rule(rf"(?P<item>.+?)(?:{_GAP}*[(\[]|{_GAP}+|{_JOINT})(?P<wave>{_ANY})[)\]]?", marked=True),
    _Rule(rf"(?P<wave>{_PLAIN}|(?:{_WORD})\d+(?={_GAP}))(?:{_GAP}+|(?<=\d)(?=\D))(?P<item>.+)", marked=True),
    _Rule(rf"(?P<item>.+?){_GAP}(?P<wave>{_PLAIN})(?P<rest>{_GAP}.+)", marked=True),
    _Rule(rf"(?P<item>.+?){_GAP}+(?P<wave>[^\W_]+)"),
    _Rule(r"(?P<item>.*[^\d\s_.:-])(?P<wave>\d+)"),
    _Rule(r"(?P<item>.+?)(?P<wave>pre|post)", marked=True),
    _Rule(r"(?P<wave>pre|post)(?P<item>.+)", marked=True),
    _Rule(r"(?P<item>\D+)(?P<wave>\d)(?P<rest>\d\d)", listed_only=True),  # b101, b201
    _Rule(r"(?P<item>.*\d)(?P<wave>\d|[a-z])", listed_only=True),  # q11, q12 and q1a, q1b
)


def item_key(name: str) -> str:
    """One key for all spellings of an item: Q06 is q6."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", fold(name))


def readings(name: str) -> list[tuple[str, str]]:
    """The items and waves that a column's name can stand for, the likeliest first."""
    return [parts for rule in _RULES if not rule.listed_only and (parts := rule.split(name))]


@dataclass
class _Reading:
    """The columns as one rule understands them."""

    rule: _Rule
    items: list[Item]
    clashes: list[tuple[Item, RawColumn, RawColumn]]  # two columns for one item at one wave

    def strength(self, wanted: Sequence[str]) -> tuple[int, int]:
        """Waves of one item in two columns are the evidence for a rule."""
        names = [item.name for item in self.items]
        chosen = {match for name in wanted for match in matches(name, names)} if wanted else set(names)
        sizes = [len(item.columns) for item in self.items if item.name in chosen and len(item.columns) > 1]
        return len(sizes), sum(sizes)


def _apply(rule: _Rule, columns: Sequence[RawColumn]) -> _Reading:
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
    marked = [_apply(rule, columns) for rule in _RULES if rule.marked]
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
    unmarked = [_apply(rule, free) for rule in _RULES if not rule.marked and (listed or not rule.listed_only)]
    return max(marked + unmarked, key=lambda reading: reading.strength(wanted))


def _is_fixed(item: Item) -> bool:
    return is_fixed(numbered_codes(list(item.columns.values())))


def by_names(
    table: RawTable,
    free: Sequence[RawColumn],
    wanted: Sequence[str],
    waves: Sequence[str],
    missing: Collection[Code],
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
    if not reading.strength(())[0]:
        raise _no_waves(free)

    items = reading.items
    if not wanted:
        items = pick_items(items, missing, _is_fixed)
    elif not lists_columns:
        by_name = {item.name: item for item in items}
        items = [by_name[name] for name in choose(wanted, list(by_name), "--items", "item")]
    for item, first, second in reading.clashes:
        if item in items and first.name == second.name:
            raise _no_waves([first, second])
        if item in items:
            raise InputError(
                f"The columns {first.name!r} and {second.name!r} both hold item {item.name!r} at the same "
                "wave. Rename or remove one."
            )
    placed = {column for item in items for column in item.columns.values()}
    if lists_columns and (lost := [column for column in free if column not in placed]):
        raise _no_waves(lost)

    shared = Counter(label for item in items for label in item.columns)
    labels = list(shared)
    numbers_only = not reading.rule.marked or all(item.name.isdigit() for item in items)
    if numbers_only and not (lists_items or waves):
        labels = [label for label in labels if shared[label] > 1 or lists_columns]
        # phq1 ... phq9 and gad1 ... gad7 are two scales at one wave, not two items at nine.
        if len(labels) < 2 or len(shared) > len(items):
            raise _no_waves(free, "If the numbers in these names are the waves, confirm that with --waves.")
    if not waves and len(items) > 3 and (lone := [label for label in labels if shared[label] == 1]):
        name = next(item.columns[lone[0]].name for item in items if lone[0] in item.columns)
        raise InputError(
            f"Column {name!r} is the only one of a wave {lone[0]!r}. Correct its name, or list the waves to "
            "use with --waves."
        )
    order = order_waves(labels, waves, "the column names") if items else []
    for item in items:
        item.columns = {label: item.columns[label] for label in order if label in item.columns}
    return [item for item in items if item.columns], order


def _no_waves(columns: Sequence[RawColumn], advice: str = "") -> InputError:
    if twice := repeated(column.name for column in columns):
        return InputError(f"Several columns are named {twice!r}. Give each a name of its own, with its wave.")
    return InputError(
        f"The column names do not show two or more waves of the same items: "
        f"{listing((column.name for column in columns), 8)}. For a long file, name the column that holds the "
        "wave with --wave. For a wide file, name the columns like item05_t1, or list those of each wave: "
        f"--columns a1,b1,c1 --columns a2,b2,c2. For one wave only, say --single-wave. {advice}".strip()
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
    order = order_waves(list(by_wave), waves, "--columns", known=True)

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
    return list(map(Item, names, found)), order
