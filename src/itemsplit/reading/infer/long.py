"""The waves of a column, and their order."""

from collections.abc import Sequence

import numpy as np

from itemsplit.data.cells import as_number, as_text, is_missing
from itemsplit.data.names import listing, option
from itemsplit.data.responses import MAX_WAVES
from itemsplit.reading.headers import disputed_order
from itemsplit.reading.order import has_two_orders, natural_order, order_waves, wave_key
from itemsplit.reading.persons import name_row
from itemsplit.reading.redcap import EVENT_ARM
from itemsplit.reading.rows import Roles
from itemsplit.reading.table import RawColumn, RawTable


def find_waves(
    table: RawTable, roles: Roles, stated: Sequence[str], answered: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """The waves in order, and the wave of each row, -1 where it is not read."""
    assert roles.wave
    column, where = roles.wave, f"column {roles.wave.name!r}"
    if column is table.files:
        where = "the files or sheets"
        are_new = set(map(wave_key, stated)).isdisjoint(map(wave_key, column.values))
        if are_new and len(stated) == len(column.values):
            column.value_labels = dict(zip(column.values, stated, strict=True))  # names for them, in order
    names = _wave_names(column, always_labels=column is table.files)
    by_code = {wave_key(value): name for value, name in names.items()}
    by_code |= {wave_key(column.value_labels.get(value, name)): name for value, name in names.items()}
    stated = [by_code.get(wave_key(label), label) for label in stated]
    if table.arms:  # one event of two arms is one wave
        stated = list(dict.fromkeys(stated))
    labels = list(dict.fromkeys(names.values()))
    asked = {names.get(value) for value in column.take(answered).counts}
    if not stated and len(asked - {None}) > 1:  # such as an event at which another form is filled in
        labels = [label for label in labels if label in asked]
    waves = order_waves(labels, stated, where, table.ask, known=column.ordered)
    if column is table.files and not stated and (by_name := disputed_order(column.levels)):
        waves = [names[name] for name in column.levels if names[name] in waves]
        table.ask(
            "The numbers in the names of the files or sheets run in another order than you gave. If yours is "
            f"the order in time, add {option('--waves', waves)}. Otherwise add {option('--waves', by_name)}."
        )
    if unused := [label for label in dict.fromkeys(names.values()) if label not in waves]:
        table.notes.append(
            f"Waves not used{'' if stated else ', since they have no answers'}: {listing(unused)}."
        )
    rank = {label: k for k, label in enumerate(waves)}
    wave = column.spread([rank.get(names.get(value, ""), -1) for value in column.values], np.int8)
    sizes = np.bincount(wave[wave >= 0])
    if not stated and sizes.min() <= 2 and sizes.max() >= 20 * sizes.min():  # a slip, more likely than a wave
        row = name_row(table, roles.ids, int((wave == sizes.argmin()).argmax()))
        table.ask(
            f"Column {column.name!r}, {row}: almost no other row has the wave {waves[sizes.argmin()]!r}. "
            f"Correct it, or keep it with {option('--waves', waves)}, from which you may also leave it out."
        )
    return waves, wave


def wave_codes(column: RawColumn, waves: Sequence[str]) -> dict[str, str]:
    """The values that stand for one of the waves without being its name."""
    return {value: wave for value, wave in _wave_names(column).items() if wave in waves and value != wave}


def _wave_names(column: RawColumn, always_labels: bool = False) -> dict[str, str]:
    """The wave that each value stands for."""
    values = [
        value
        for value in (column.levels if column.ordered else sorted(column.counts))
        if value in column.counts and not is_missing(value)
    ]
    # Factors are often numbered by the alphabet (1 = post, 2 = pre), so labels that show an order win.
    labels = [column.value_labels.get(value, "") for value in values]
    if len(values) <= MAX_WAVES and all(labels) and (always_labels or natural_order(labels)):
        return dict(zip(values, labels, strict=True))
    usual = {wave_key(value): value for value in sorted(values, key=column.counts.__getitem__)}
    if has_two_orders(values):  # then 03.2020 is no number
        return {value: usual[wave_key(value)] for value in values}
    if len({found[0].lower() for value in values if (found := EVENT_ARM.search(value))}) > 1:
        usual = {key: EVENT_ARM.sub("", value) for key, value in usual.items()}
    return {
        value: usual[wave_key(value)] if (number := as_number(value)) is None else as_text(number)
        for value in values
    }
