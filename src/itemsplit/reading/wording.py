"""The wording of items, from variable labels or from a table of names and texts."""

from collections.abc import Mapping, Sequence

from itemsplit.data.cells import as_text, fold
from itemsplit.data.names import listing
from itemsplit.data.responses import MAX_PERSONS
from itemsplit.errors import InputError
from itemsplit.reading.formats import load
from itemsplit.reading.items import Item
lazy from itemsplit.reading.formats import Source


def find_wording(
    items: Sequence[Item], labels: Source | Mapping[str, str] | None, encoding: str | None, notes: list[str]
) -> dict[str, str]:
    """A label may be given for an item or for any of its columns. It overrides the file's own."""
    given = {} if labels is None else {fold(as_text(k)): as_text(v) for k, v in _pairs(labels, encoding)}
    wording, unmatched = {}, []
    for item in items:
        columns = item.columns.values()
        stated = [given.get(fold(name)) for name in (item.name, *(column.name for column in columns))]
        if not any(stated):
            unmatched.append(item.name)
        own = [column.wording for column in columns if column.wording != column.name]
        if text := next(filter(None, stated + own), None):
            wording[item.name] = text
    if labels is not None and len(unmatched) == len(items):
        raise InputError(
            f"--labels names none of the items ({listing(unmatched, 6)}). It is a table with the item's name "
            "in the first column and its wording in the second."
        )
    if labels is not None and unmatched:
        notes.append(f"Items that --labels does not name: {listing(unmatched)}.")
    return wording


def _pairs(labels: Source | Mapping[str, str], encoding: str | None) -> list[tuple[str, str]]:
    if isinstance(labels, Mapping):
        return list(labels.items())
    try:
        table, _ = load(labels, None, encoding, MAX_PERSONS)
    except InputError as error:
        raise InputError(f"--labels: {error}") from error
    if len(table.columns) < 2:
        return []
    names, texts = table.columns[:2]
    # The first row counts too, since such a table often has no header.
    return [(names.name, texts.name), *((names.cell(row), texts.cell(row)) for row in range(len(table.rows)))]
