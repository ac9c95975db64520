"""The columns that say whose row it is, and of which wave and item. What is only guessed is asked about."""

import re
import shlex
from collections.abc import Sequence
from itertools import product

import numpy as np

from itemsplit.data.cells import is_missing
from itemsplit.data.names import as_list, listing, option
from itemsplit.data.responses import MAX_ITEMS, MAX_WAVES
from itemsplit.errors import InputError
from itemsplit.reading.headers import ID_NAME, WAVE_NAME, no_id_error
from itemsplit.reading.infer.columns import FAMILY
from itemsplit.reading.request import Request
from itemsplit.reading.rows import Roles
from itemsplit.reading.table import RawColumn, RawTable, combine

_PERSON = r"record|subj(ect)?|participant|patient|person|respondent|student|pupil|user|case"
_USUAL_ID = re.compile(
    rf"(({_PERSON})[\W_]?(id|nr|no|number|code)?|id[\W_]?(nr|no|number|code)|[pu]id|usubjid)", re.I
)
_SITE = re.compile(".*(site|study|cent|school|class|clinic|cohort|sample|country).*", re.I)
_ITEM = re.compile(
    r"(item|question|variable|measure)([\W_]?(id|name|code|nr|no))?|(qs|rs|ft)testcd|paramcd|name", re.I
)
_ANSWERS = (
    r"(qs|rs|ft)stresn|aval|resp(onse)?|answer",
    r"value|score|rating|correct|(qs|rs|ft)(stresc|orres)",
)
_MOST_TRIED = 3  # columns of each kind


def complete_roles(table: RawTable, roles: Roles, request: Request) -> None:
    """Where the stated columns leave rows alike, find those that tell them apart, and ask."""
    needs_id = bool(roles.keys)
    stated = roles.ids
    if not stated and (needs_id or not as_list(request.id)):
        roles.ids = _likely_id(table, roles, needs_id)
    if not roles.ids:
        if needs_id:
            raise no_id_error(None)
        return
    repeats = _repeats(table, [*roles.ids, *roles.keys])
    wave, item, site = _additions(table, roles, request, repeats) if repeats else (None, None, None)
    is_long = bool(wave or item)
    if not stated and not needs_id and not is_long and not 0 < 2 * repeats < len(table.rows):
        roles.ids = []  # rows are numbered
        return
    roles.ids = [site, *roles.ids] if site else roles.ids
    ids = option("--id", (column.name for column in roles.ids))
    if not stated and needs_id:
        table.ask(str(no_id_error(ids)))
    elif not stated and not is_long:
        table.ask(
            f"Column {roles.ids[-1].name!r} seems to be the id, and has repeats. If it is, add {ids}. If "
            "rows are different persons all the same, add --id none."
        )
    elif is_long or site:
        roles.wave = roles.wave or wave
        advice = [ids] if roles.ids != stated else []
        if wave:
            advice.append(f"--wave {shlex.quote(wave.name)}")
        if item:
            roles.item, roles.answer = item, _answer_column(table, roles, item)
            assert roles.answer
            advice += [
                f"--item-column {shlex.quote(item.name)} --answer-column {shlex.quote(roles.answer.name)}"
            ]
        row = "one answer" if roles.item else "one wave of a person" if roles.wave else "one person"
        which = f", and it takes {site.name!r} too to tell persons apart" if site else ""
        table.ask(
            f"{repeats:,} rows have the same id as an earlier one. If each row is {row}{which}, add "
            f"{' '.join(advice)}."
        )


def _repeats(table: RawTable, columns: Sequence[RawColumn]) -> int:
    """The rows that agree with an earlier one in all these columns, of those that have them all."""
    key, size = combine(columns, len(table.rows))
    seen = np.zeros(size, bool)
    seen[key] = True
    if seen.sum() == len(key):
        return 0
    given, seen[:] = np.logical_and.reduce([column.given() for column in columns]), False
    seen[key[given]] = True
    return int(given.sum() - seen.sum())


def _likely_id(table: RawTable, roles: Roles, is_long: bool) -> list[RawColumn]:
    free = [column for column in table.columns if column not in roles.taken]
    named = [column for column in free if _USUAL_ID.fullmatch(column.name)]
    if not is_long:  # any name that ends in `id` will do, if nearly every row has its own value
        named += [
            c
            for c in free
            if re.search(r"[\W_]p?id$", c.name, re.I) and len(c.counts) > 0.9 * len(table.rows)
        ]
    else:  # the id of a response, which no other row has, ties no rows together
        named += [column for column in free if ID_NAME.fullmatch(column.name) and column not in named]
        named = [column for column in named if _repeats(table, [column])]
        named.sort(key=lambda column: _repeats(table, [column, *roles.keys]))
    return named[:1]


def _additions(
    table: RawTable, roles: Roles, request: Request, repeats: int
) -> tuple[RawColumn | None, RawColumn | None, RawColumn | None]:
    """The fewest of a wave, an item and a site column that leave the fewest rows alike."""
    free = [column for column in table.columns if column.name and column not in roles.taken]
    sites = [c for c in table.columns if c not in (*roles.ids, *roles.keys) and _SITE.fullmatch(c.name)]
    waves: list[RawColumn] = []
    items: list[RawColumn] = []
    if 10 * repeats >= len(table.rows) and not request.columns:
        if not roles.item:
            items = [c for c in free if _ITEM.fullmatch(c.name) and 1 < len(c.counts) <= 10 * MAX_ITEMS]
            if not items and (roles.wave or request.single_wave):
                items = [
                    c
                    for c in free[:100]
                    if FAMILY <= len(c.counts) <= MAX_ITEMS
                    and not _repeats(table, [*roles.ids, *roles.keys, c])
                ]
            items = [c for c in items if _answer_column(table, roles, c)]
        if not roles.wave and not request.single_wave:
            few = [
                column for column in free if 1 < len(column.counts) <= 2 * MAX_WAVES and column not in items
            ]
            waves = [column for column in few if WAVE_NAME.fullmatch(column.name)]
            waves = waves or [c for c in few[:100] if not _repeats(table, [*roles.ids, *roles.keys, c])]
    left = {
        added: _repeats(table, [*roles.ids, *roles.keys, *filter(None, added)])
        for added in product(*([None, *columns[:_MOST_TRIED]] for columns in (waves, items, sites)))
        if all(column.given().mean() > 0.8 for column in filter(None, added))
    }
    best = min(left, key=lambda added: (left[added], sum(map(bool, added))))
    wave, item, site = best
    if site and not (wave or item) and left[best] > repeats / 5:
        return None, None, None
    return (wave, item, site) if left[best] <= repeats / 2 else (None, None, None)


def _answer_column(table: RawTable, roles: Roles, item: RawColumn) -> RawColumn | None:
    """By its name, or as the only column that is left."""
    free = [column for column in table.columns if column not in (*roles.taken, item)]
    named = [column for names in _ANSWERS for column in free if re.fullmatch(names, column.name, re.I)]
    return named[0] if named else free[0] if len(free) == 1 else None


def require_a_second_wave(table: RawTable, roles: Roles, persons: int, n_waves: int) -> None:
    """An id that no two rows share is that of a response."""
    if n_waves > 1 and not roles.item and persons == len(table.rows):
        others = _likely_id(table, roles, is_long=True)
        such = f", such as {option('--id', [others[0].name])}" if others else " with --id"
        names = listing(repr(column.name) for column in roles.ids)
        if roles.wave is table.files:
            raise InputError(
                f"Each file or sheet is read as a wave, but no id in {names} occurs in two. Write the ids "
                f"alike, or name the column of persons{such}. If the files hold different persons, join them."
            )
        raise InputError(f"No id in {names} occurs at two waves. Name the column of persons{such}.")


def require_no_response_strings(columns: Sequence[RawColumn]) -> None:
    """Winsteps and RUMM keep all of a person's answers in one field."""
    for column in columns:
        values = [value for value in column.counts if not is_missing(value)]
        is_even = len(values) > 2 and len({len(value) for value in values}) == 1 and len(values[0]) > 3
        if is_even and all(re.fullmatch(r"[\d.]+", value) for value in values):
            digits = set("".join(values)) - {"."}
            if len(digits) <= 6 and (any(value[0] == "0" for value in values) or len(values) > 20):
                raise InputError(
                    f"Column {column.name!r} seems to hold all of a person's answers as one string, such as "
                    f"{values[0][:40]!r}. Split it into a column for each item."
                )
